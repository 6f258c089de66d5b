"""The iterators. Torch's base classes draw the seeds and start the sampler, as they always do."""

import contextlib
from typing import Any

import torch
from torch.utils.data import DataLoader
from torch.utils.data import dataloader as stock

from stoker.torch import _skipping, _wire, native
from stoker.torch._devices import moving_to
from stoker.torch._epoch import Epoch
from stoker.torch._options import Options
from stoker.torch._progress import progress_of
from stoker.torch._randomness import GLOBALS, epoch_in, globals_preserved
from stoker.torch._seeding import SeededFetcher
from stoker.torch._team_iterator import TeamIterator


def make_iterator(loader: DataLoader[Any], options: Options) -> Any:
    progress_of(loader).begin_at(_skipping.epoch_set_for(loader))
    if loader.num_workers == 0:
        return InProcessIterator(loader, options)
    loader.check_worker_number_rationality()
    return WorkerIterator(loader, options)


def _replay(iterator: Any, epoch: Epoch) -> None:
    with contextlib.suppress(StopIteration):
        for _ in range(epoch.to_replay):
            iterator._next_data()


class InProcessIterator(stock._SingleProcessDataLoaderIter):
    def __init__(self, loader: DataLoader[Any], options: Options) -> None:
        self._moving = moving_to(options.device)
        self._sample_seed = options.sample_seed
        self._stopwatch = native.stopwatch_for(loader, options)
        caches = native.caches_of(loader, options)
        with progress_of(loader).begin(loader) as self._epoch:
            super().__init__(loader)
            self._dataset_fetcher = native.make_fetcher(
                self._make_fetcher,
                self._dataset,
                caches,
                batched=self._auto_collation,
                collate_fn=self._collate_fn,
                collate=self._collate_fn,
            )
            self._may_follow = seeded = self._sample_seed is not None
            _skipping.draw(self._epoch, self._index_sampler, self._sampler_iter, seeded)
            _replay(self, self._epoch)

    def _make_fetcher(self, dataset: Any, collate: Any) -> Any:
        if self._sample_seed is not None:
            return SeededFetcher(self._sample_seed, dataset, self._auto_collation, collate)
        if dataset is self._dataset:
            return self._dataset_fetcher  # torch's own, which has begun a stream already
        return stock._DatasetKind.create_fetcher(
            self._dataset_kind, dataset, self._auto_collation, collate, self._drop_last
        )

    def _fetch(self) -> Any:
        if self._may_follow:
            self._may_follow = False
            if self._epoch.follow_sampler():
                _skipping.draw(self._epoch, self._index_sampler, iter(self._index_sampler), True)
        number, seed_key, index = next(self._epoch.orders)
        self._epoch.count(number)
        if self._sample_seed is None:
            return self._dataset_fetcher.fetch(index)
        with globals_preserved():
            return self._dataset_fetcher.fetch(index, seed_key)

    def _next_data(self) -> Any:
        try:
            with self._stopwatch:
                batch = self._fetch()
        except StopIteration:
            self._epoch.ended = True
            raise
        if self._moving:
            return self._moving.hand_over(self._moving.prepare(batch))
        if self._pin_memory:
            return torch.utils.data._utils.pin_memory.pin_memory(batch, self._pin_memory_device)
        return batch


class WorkerIterator(TeamIterator):
    def __init__(self, loader: DataLoader[Any], options: Options) -> None:
        with progress_of(loader).first_seeds(loader) as saved:
            stock._BaseDataLoaderIter.__init__(self, loader)
        if saved is not None:
            self._base_seed, self._shared_seed = saved
        self._open(loader, options)

    def _reset(self, loader: DataLoader[Any], first_iter: bool = False) -> None:
        restarted = self._ready_workers(loader, first_iter)
        workers_seed = self._shared_seed
        with progress_of(loader).begin(loader) as self._epoch:
            stock._BaseDataLoaderIter._reset(self, loader, first_iter)
            self._epoch.seeds = [self._base_seed, workers_seed if restarted else self._shared_seed]
            seeded = self._options.sample_seed is not None
            _skipping.draw(self._epoch, self._index_sampler, self._sampler_iter, seeded)
            self._may_follow = seeded
            self._top_up()
        # Accelerate's sampler sets the next epoch itself if fetching ahead has used it up.
        self._epoch_after_iter = self._sampler_epoch()
        _replay(self, self._epoch)

    def _sampler_epoch(self) -> int | None:
        return epoch_in(self._epoch.randomness.read(leaving_out=GLOBALS))

    def _follow_sampler(self) -> None:
        """Only with sample_seed, under which fetching ahead must not show. In torch it does."""
        self._may_follow = False
        if self._sampler_epoch() != self._epoch_after_iter and self._epoch.follow_sampler():
            self._drain()
            _skipping.draw(self._epoch, self._index_sampler, iter(self._index_sampler), True)
            self._top_up()

    def _order_from(self, worker: int) -> bool:
        order = next(self._epoch.orders, None)
        if order is not None:
            self._submit(worker, *order)
        return order is not None

    def _next_data(self) -> Any:
        if self._may_follow:
            self._follow_sampler()
        while (delivery := self._team.receive(self._timeout)) is not None:
            if delivery.outcome != _wire.EXHAUSTED:
                self._epoch.count(delivery.number)
                self._top_up()
                return self._hand_out(delivery)
            self._retire(delivery.worker, id_was_read=delivery.value)
            self._top_up()
        self._epoch.ended = True
        raise self._end()
