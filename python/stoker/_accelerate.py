"""Makes Accelerate's gather_for_metrics right for a stoker.Loader's batches.

That method takes every rank's tensor to have the same rows, which at an epoch's end or with buckets
they do not, and knows padding only from loaders that Accelerate has built. It has no hook, so it is
wrapped. The wrapper acts while a loader is open, unless one of Accelerate's has started since.
"""

import dataclasses
import functools
import itertools
import sys
import weakref
from collections.abc import Callable
from typing import Any

from stoker._batch import Batch
from stoker._events import warn


@dataclasses.dataclass
class _Step:
    """It lives as long as its batch does, or one that was made from that."""

    valid: list[bool]
    before: "weakref.ref[_Step] | None"


class Watch:
    """Follows one loader's batches."""

    def __init__(self, iterator: object, ranks: int) -> None:
        self.step: _Step | None = None
        self._iterator, self._ranks = weakref.ref(iterator), ranks
        self._outer_loop = id(_accelerates_loader())

    def concerns(self, accelerator: Any) -> bool:
        """Whether what is being gathered comes from this loader, and needs more than usual."""
        if accelerator.gradient_state.in_dataloader and not (
            self.step and self._iterator() and id(_accelerates_loader()) == self._outer_loop
        ):
            return False
        if accelerator.num_processes == 1:
            return self.step is not None and not all(self.step.valid)
        return self._ranks > 1

    def note(self, batch: Batch | None) -> None:
        """None is an epoch's end."""
        global _newest
        before, self.step = self.step, None
        if batch is not None:
            valid = list(map(bool, batch._rows[2]))
            self.step = batch._step = _Step(valid, weakref.ref(before) if before else None)
        _newest = weakref.ref(self)


_newest: Callable[[], Watch | None] = lambda: None  # noqa: E731


def join() -> bool:
    """False in a program that does not use Accelerate."""
    kind: Any = getattr(sys.modules.get("accelerate"), "Accelerator", None)
    if kind is not None and not hasattr(kind, "_stoker_joined"):
        kind._stoker_joined = True
        kind.gather_for_metrics = _gathering(kind.gather_for_metrics)
    return kind is not None


def watch(iterator: object, ranks: int) -> Watch | None:
    return Watch(iterator, ranks) if join() else None


def _accelerates_loader() -> Any:
    """The one that is running, if any."""
    kind = sys.modules["accelerate.state"].GradientState
    return kind().active_dataloader if kind._shared_state else None


def _valid_rows(step: _Step | None) -> list[bool] | None:
    if step is not None and step.before and step.before() and not all(step.valid):
        warn(
            "gather_for_metrics cannot tell which batch is meant while an earlier one is held, so "
            "it keeps rows of padding; gather `batch.valid` too, and count only those rows"
        )
        return None
    return step.valid if step else None


def _rows_to_keep(lengths: list[int], valid: list[list[bool] | None]) -> list[bool]:
    """Of all ranks' rows. What has another length than the batch on any rank is kept whole."""
    if any(rows is None or len(rows) != n for n, rows in zip(lengths, valid, strict=True)):
        return [True] * sum(lengths)
    return [keep for rows in valid for keep in rows or ()]


def _gather_tensor(accelerator: Any, valid: list[bool] | None, tensor: Any) -> Any:
    if tensor.ndim == 0:
        return accelerator.gather(tensor)
    gather_object = sys.modules["accelerate.utils"].gather_object
    lengths, flags = map(list, zip(*gather_object([(len(tensor), valid)]), strict=True))
    longest = max(lengths)
    padded = tensor.new_zeros(longest, *tensor.shape[1:])
    padded[: len(tensor)] = tensor
    positions = [rank * longest + row for rank, n in enumerate(lengths) for row in range(n)]
    kept = list(itertools.compress(positions, _rows_to_keep(lengths, flags)))
    return accelerator.gather(padded)[kept]


def _gather_objects(valid: list[bool] | None, objects: Any) -> list[Any]:
    gather_object = sys.modules["accelerate.utils"].gather_object
    parts, flags = map(list, zip(*gather_object([(list(objects), valid)]), strict=True))
    keeps = _rows_to_keep([len(part) for part in parts], flags)
    return list(itertools.compress(itertools.chain(*parts), keeps))


def _holds_only_tensors(data: Any) -> bool:
    try:
        sys.modules["accelerate.utils"].recursively_apply(id, data, error_on_other_type=True)
    except TypeError:
        return False
    return True


def _gathering(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def gather(self: Any, input_data: Any, use_gather_object: bool = False) -> Any:
        watched = _newest()
        if watched is None or not watched.concerns(self):
            return original(self, input_data, use_gather_object)
        valid = _valid_rows(watched.step)
        if use_gather_object or not _holds_only_tensors(input_data):
            return _gather_objects(valid, input_data)
        one = functools.partial(_gather_tensor, self, valid)
        return sys.modules["accelerate.utils"].recursively_apply(one, input_data)

    return gather
