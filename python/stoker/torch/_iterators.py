"""The iterators. Torch's base classes draw the seeds and start the sampler, as they always do."""

import contextlib
import functools
import os
import traceback
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset, IterDataPipe, MapDataPipe
from torch.utils.data import dataloader as stock

from stoker.torch import _interactive, _skipping, _wire, native
from stoker.torch._devices import Finish, Moving, Pinning
from stoker.torch._epoch import Epoch
from stoker.torch._options import Options
from stoker.torch._progress import progress_of
from stoker.torch._randomness import GLOBALS, epoch_in, globals_preserved
from stoker.torch._repeats import RepeatCheck
from stoker.torch._seeding import SeededFetcher
from stoker.torch._team import Team
from stoker.torch._worker import Setup


def make_iterator(loader: DataLoader[Any], options: Options) -> Any:
    progress_of(loader).begin_at(_skipping.epoch_set_for(loader))
    if loader.num_workers == 0:
        return InProcessIterator(loader, options)
    loader.check_worker_number_rationality()
    return WorkerIterator(loader, options)


def _moving_for(options: Options) -> Moving | None:
    if options.device is None or torch.device(options.device).type == "cpu":
        return None
    return Moving(options.device)


def _replay(iterator: Any, epoch: Epoch) -> None:
    with contextlib.suppress(StopIteration):
        for _ in range(epoch.to_replay):
            iterator._next_data()


class InProcessIterator(stock._SingleProcessDataLoaderIter):
    def __init__(self, loader: DataLoader[Any], options: Options) -> None:
        self._moving = _moving_for(options)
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


class WorkerIterator(stock._MultiProcessingDataLoaderIter):
    """It shares no code with its base class, which is there for the frameworks that test for it."""

    _team: Team

    def __init__(self, loader: DataLoader[Any], options: Options) -> None:
        with progress_of(loader).first_seeds(loader) as saved:
            stock._BaseDataLoaderIter.__init__(self, loader)
        if saved is not None:
            self._base_seed, self._shared_seed = saved
        if not loader.prefetch_factor or loader.prefetch_factor < 0:
            raise AssertionError("prefetch_factor must be greater than 0")
        self._prefetch_factor = loader.prefetch_factor
        self._depth = loader.prefetch_factor * self._num_workers
        self._in_order = getattr(loader, "in_order", True)
        self._options = options
        self._repeats: RepeatCheck | None = None
        if isinstance(self._dataset, IterableDataset) and self._num_workers > 1:
            self._repeats = RepeatCheck(self._dataset, self._num_workers)
        try:
            self._reset(loader, first_iter=True)
        except BaseException:  # nobody gets this iterator, but the traceback may keep it
            if hasattr(self, "_team"):
                self._team.close()
            raise

    def _start_workers(self, loader: DataLoader[Any]) -> None:
        init_fn = loader.worker_init_fn
        if isinstance(self._dataset, IterDataPipe | MapDataPipe):
            init_fn = functools.partial(
                stock._sharding_worker_init_fn, init_fn, self._world_size, self._rank
            )
        self._setup = setup = Setup(
            dataset=self._dataset,
            kind=self._dataset_kind,
            batched=self._auto_collation,
            collate_fn=self._collate_fn,
            drop_last=self._drop_last,
            init_fn=init_fn,
            count=self._num_workers,
            base_seed=int(self._base_seed),
            pipe_seed=self._shared_seed,
            sample_seed=self._options.sample_seed,
            shows_stack=self._timeout > 0,
            trainer=os.getpid(),
            caches=native.caches_of(loader, self._options),
        )
        finish: Finish | None = _moving_for(self._options)
        if finish is None and self._pin_memory:
            finish = Pinning(self._pin_memory_device)
        self._team = Team(self, loader.multiprocessing_context or torch.multiprocessing, setup)
        self._team.open(self._depth, self._in_order, self._options.max_restarts or 0, finish)
        _interactive.note_start(self)
        self._serial = 0
        self._workers: list[Any] = self._team.crew.processes
        if self._team.pin_thread is not None:
            self._pin_memory_thread = self._team.pin_thread

    def _reset(self, loader: DataLoader[Any], first_iter: bool = False) -> None:
        self._stopwatch = native.stopwatch_for(loader, self._options)
        restarted = first_iter or not self._team.is_open
        if restarted:
            self._start_workers(loader)
        else:
            # Torch's workers finish what was fetched ahead, and so use up its random numbers.
            self._drain()
            self._serial += 1
            self._repeats = self._repeats and RepeatCheck(self._dataset, self._num_workers)
        workers_seed = self._shared_seed
        with progress_of(loader).begin(loader) as self._epoch:
            stock._BaseDataLoaderIter._reset(self, loader, first_iter)
            self._epoch.seeds = [self._base_seed, workers_seed if restarted else self._shared_seed]
            seeded = self._options.sample_seed is not None
            _skipping.draw(self._epoch, self._index_sampler, self._sampler_iter, seeded)
            self._may_follow = seeded
            self._active = self._num_workers
            self._workers_status = [True] * self._num_workers
            self._turn = 0
            self._top_up()
        # Accelerate's sampler sets the next epoch itself if fetching ahead has used it up.
        self._epoch_after_iter = self._sampler_epoch()
        _replay(self, self._epoch)

    def _sampler_epoch(self) -> int | None:
        return epoch_in(self._epoch.randomness.read(leaving_out=GLOBALS))

    def _drain(self) -> None:
        while self._team.receive(self._timeout):
            pass

    def _follow_sampler(self) -> None:
        """Only with sample_seed, under which fetching ahead must not show. In torch it does."""
        self._may_follow = False
        if self._sampler_epoch() != self._epoch_after_iter and self._epoch.follow_sampler():
            self._drain()
            _skipping.draw(self._epoch, self._index_sampler, iter(self._index_sampler), True)
            self._top_up()

    def _choose_worker(self) -> int | None:
        for step in range(self._num_workers):
            worker = (self._turn + step) % self._num_workers
            if self._workers_status[worker] and (
                self._in_order or len(self._team.owed[worker]) < self._depth // self._active
            ):
                return worker
        return None

    def _top_up(self) -> None:
        while (
            self._team.outstanding < self._depth and (worker := self._choose_worker()) is not None
        ):
            order = next(self._epoch.orders, None)
            if order is None:
                return
            number, seed_key, index = order
            self._team.submit(worker, number, (self._serial, self._shared_seed, seed_key, index))
            self._turn = worker + 1

    def __next__(self) -> Any:
        try:
            with self._stopwatch:
                return super().__next__()
        except BaseException as error:
            # These frames would keep the workers: a shell holds on to the last traceback, and
            # reraise() leaves the error in a cycle with its own.
            traceback.clear_frames(error.__traceback__)
            del self
            raise

    def _next_data(self) -> Any:
        if self._may_follow:
            self._follow_sampler()
        while (delivery := self._team.receive(self._timeout)) is not None:
            number, worker, outcome, value = delivery
            if outcome != _wire.EXHAUSTED:
                self._epoch.count(number)
            elif self._workers_status[worker]:
                self._workers_status[worker] = False
                self._active -= 1
                if self._repeats:
                    self._repeats.note_end(worker, id_was_read=value)
            self._top_up()
            if outcome == _wire.BATCH:
                if self._repeats:
                    self._repeats.note_batch(worker, value)
                return value
            if outcome == _wire.FAILURE:
                value.reraise()
        self._epoch.ended = True
        if not self._persistent_workers:
            self._shutdown_workers()
        raise StopIteration

    @property
    def _shutdown(self) -> bool:  # type: ignore[override]
        return not self._team.is_open

    def _shutdown_workers(self) -> None:
        self._team.close()

    def __del__(self) -> None:
        """The team closes itself."""
