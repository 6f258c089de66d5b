"""The iterator of a StatefulDataLoader without workers."""

import contextlib
import copy
import warnings
from collections.abc import Mapping
from typing import Any

import torch
from torch.utils.data import DataLoader, IterDataPipe, MapDataPipe
from torch.utils.data import dataloader as stock

from stoker.torch import native
from stoker.torch._dataset_states import Reading, State, has_position
from stoker.torch._devices import moving_to
from stoker.torch._options import Options
from stoker.torch._randomness import globals_preserved
from stoker.torch._seeding import SeededFetcher
from stoker.torch.stateful._order import Order

FINISHED = "_iterator_finished"


def warn_of_replay(batches: int) -> None:
    if batches > 0:
        warnings.warn(
            f"neither the IterableDataset nor its iterator has state_dict and load_state_dict, so "
            f"its first {batches} batches are read again and dropped",
            stacklevel=2,
        )


def starting_from(saved: Mapping[str, Any] | None) -> contextlib.AbstractContextManager[None]:
    """Around the drawing of an epoch's seeds, which the run that was saved has done already."""
    return contextlib.nullcontext() if saved is None else globals_preserved()


class InProcessIterator(stock._BaseDataLoaderIter):
    """Torch's class for this would start a stream before its state is loaded."""

    def __init__(
        self, loader: DataLoader[Any], options: Options, epoch: int, saved: Mapping[str, Any] | None
    ) -> None:
        self.order = Order(loader, epoch, options.sample_seed is not None)
        with starting_from(saved):
            super().__init__(loader)
        if loader.timeout:
            raise AssertionError("timeout needs num_workers > 0")
        if isinstance(self._dataset, IterDataPipe | MapDataPipe):
            torch.utils.data.graph_settings.apply_sharding(
                self._dataset, self._world_size, self._rank
            )
        self._sample_seed = options.sample_seed
        self._moving = moving_to(options.device)
        self._caches = native.caches_of(loader, options)
        self.finished = False
        self._unread = saved  # until the first batch
        if saved is None:
            self.order.begin(self._sampler_iter)
            self._reading = Reading(self._dataset, self._open_fetcher, None)
        else:
            self._restore(saved)

    def _open_fetcher(self) -> Any:
        def make(dataset: Any, collate: Any) -> Any:
            if self._sample_seed is not None:
                return SeededFetcher(self._sample_seed, dataset, self._auto_collation, collate)
            return stock._DatasetKind.create_fetcher(
                self._dataset_kind, dataset, self._auto_collation, collate, self._drop_last
            )

        return native.make_fetcher(
            make,
            self._dataset,
            self._caches,
            batched=self._auto_collation,
            collate_fn=self._collate_fn,
            collate=self._collate_fn,
        )

    def _restore(self, saved: Mapping[str, Any]) -> None:
        self.finished = saved[FINISHED]
        self._num_yielded = saved["_num_yielded"]
        self._shared_seed = saved["_shared_seed"]
        self.order.restore(saved, self.finished)
        of_dataset = {key: saved[key] for key in ("dataset_state", "fetcher_state")}
        known = copy.deepcopy(of_dataset) if has_position(saved) else None
        self._reading = Reading(self._dataset, self._open_fetcher, known)
        if self.finished:
            self.order.abandon()
            if known is not None:
                self._reading.abandon(of_dataset)
        elif self._reading.is_stream and known is None:
            self._replay()

    def cut_short(self) -> None:
        """Ends a resumed epoch that was never read, whose position the next would begin with."""
        if self._unread is not None and not self.finished:
            self._restore({**self._unread, FINISHED: True})

    def _replay(self) -> None:
        warn_of_replay(self._num_yielded)
        index = next(iter(self._index_sampler))  # a stream's are all alike
        for step in range(self._num_yielded):
            try:
                self._reading.fetch(index)
            except StopIteration:
                raise ValueError(describe_short_stream(step, self._num_yielded)) from None

    def _fetch(self) -> Any:
        self._unread = None
        if (drawn := self.order.draw()) is None:
            raise StopIteration
        index, seed_key = drawn
        if seed_key is None:
            return self._reading.fetch(index)
        with globals_preserved():
            return self._reading.fetch(index, seed_key)

    def _next_data(self) -> Any:
        try:
            batch = self._fetch()
        except StopIteration:
            self.finished = True
            raise
        if self._moving:
            return self._moving.hand_over(self._moving.prepare(batch))
        if self._pin_memory:
            return torch.utils.data._utils.pin_memory.pin_memory(batch, self._pin_memory_device)
        return batch

    def state_dict(self) -> State:
        # A generator takes up a loaded position only when it is read, and may not report it before.
        if self._unread is not None and not self.finished and self._reading.is_generator:
            return copy.deepcopy(dict(self._unread))
        return {
            **self.order.state(),
            **copy.deepcopy(self._reading.state()),
            "_num_yielded": self._num_yielded,
            "_IterableDataset_len_called": self._IterableDataset_len_called,
            "_shared_seed": self._shared_seed,
            FINISHED: self.finished,
        }


def describe_short_stream(found: int, saved: int) -> str:
    return f"the state was saved after {saved} batches, but the dataset now ends after {found}"
