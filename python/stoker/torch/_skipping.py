"""Keeps samples' seeds when Accelerate, and with it the Hugging Face Trainer, resumes an epoch.

It builds a new loader that leaves out the first batches, and whose count of epochs starts again.
"""

import itertools
import sys
from collections.abc import Iterator
from typing import Any

from torch.utils.data import DataLoader

from stoker.torch._epoch import Epoch, Order


def epoch_set_for(loader: DataLoader[Any]) -> int:
    """The epoch that Accelerate's wrapper of this loader is starting, or 0."""
    state = sys.modules.get("accelerate.state")
    if state is None or not state.GradientState._shared_state:
        return 0
    wrapper = state.GradientState().active_dataloader
    is_ours = getattr(wrapper, "base_dataloader", None) is loader
    return int(getattr(wrapper, "iteration", 0)) if is_ours else 0


def draw(epoch: Epoch, sampler: Any, indices: Iterator[Any], with_seed_keys: bool) -> None:
    """As Epoch.draw_from, where `indices` is a fresh iterator of `sampler`."""
    skipping = getattr(sys.modules.get("accelerate.data_loader"), "SkipBatchSampler", None)
    if not with_seed_keys or type(sampler) is not skipping:
        epoch.draw_from(indices, with_seed_keys)
        return
    skipped = 0

    def remaining() -> Iterator[Any]:
        nonlocal skipped
        batches = iter(sampler.batch_sampler)
        for batch in itertools.islice(batches, sampler.skip_batches):
            skipped += len(batch) if epoch.sampling.batched else 1
        yield from batches

    def moved_on(order: Order) -> Order:
        number, (epoch_number, position, step), index = order
        return number, (epoch_number, position + skipped * step, step), index

    epoch.draw_from(remaining(), with_seed_keys)
    epoch.orders = map(moved_on, epoch.orders)
