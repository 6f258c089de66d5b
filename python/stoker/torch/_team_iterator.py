"""What the iterators with workers have in common: the workers, and whose turn it is."""

import functools
import os
import traceback
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset, IterDataPipe, MapDataPipe
from torch.utils.data import dataloader as stock

from stoker.torch import _interactive, _wire, native
from stoker.torch._dataset_states import Reporter
from stoker.torch._devices import Finish, Pinning, moving_to
from stoker.torch._options import Options
from stoker.torch._repeats import RepeatCheck
from stoker.torch._team import Team
from stoker.torch._unpack import Delivery
from stoker.torch._worker import Setup


class TeamIterator(stock._MultiProcessingDataLoaderIter):
    """It shares no code with its base class, which is there for the frameworks that test for it.
    A subclass has `_reset`, `_order_from` and `_next_data`."""

    _team: Team

    def _open(self, loader: DataLoader[Any], options: Options) -> None:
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

    def _start_workers(self, loader: DataLoader[Any], reporter: Reporter | None) -> None:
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
            reporter=reporter,
            caches=native.caches_of(loader, self._options),
        )
        finish: Finish | None = moving_to(self._options.device)
        if finish is None and self._pin_memory:
            finish = Pinning(self._pin_memory_device)
        self._team = Team(self, loader.multiprocessing_context or torch.multiprocessing, setup)
        self._team.open(self._depth, self._in_order, self._options.max_restarts or 0, finish)
        _interactive.note_start(self)
        self._serial = 0
        self._workers: list[Any] = self._team.crew.processes
        if self._team.pin_thread is not None:
            self._pin_memory_thread = self._team.pin_thread

    def _ready_workers(
        self, loader: DataLoader[Any], first_iter: bool, reporter: Reporter | None = None
    ) -> bool:
        """For an epoch. True if they are new."""
        self._stopwatch = native.stopwatch_for(loader, self._options)
        restarted = first_iter or not self._team.is_open
        if restarted:
            self._start_workers(loader, reporter)
        else:
            # Torch's workers finish what was fetched ahead, and so use up its random numbers.
            self._drain()
            self._serial += 1
            self._repeats = self._repeats and RepeatCheck(self._dataset, self._num_workers)
        self._active = self._num_workers
        self._workers_status = [True] * self._num_workers
        self._turn = 0
        return restarted

    def _drain(self) -> None:
        while self._team.receive(self._timeout):
            pass

    def _choose_worker(self) -> int | None:
        for step in range(self._num_workers):
            worker = (self._turn + step) % self._num_workers
            if self._workers_status[worker] and (
                self._in_order or len(self._team.owed[worker]) < self._depth // self._active
            ):
                return worker
        return None

    def _order_from(self, worker: int) -> bool:
        """Submits the next ticket. False if there is none."""
        raise NotImplementedError

    def _next_data(self) -> Any:
        raise NotImplementedError

    def _submit(self, worker: int, number: int, seed_key: Any, index: Any) -> None:
        self._team.submit(worker, number, (self._serial, self._shared_seed, seed_key, index))

    def _top_up(self) -> None:
        while (
            self._team.outstanding < self._depth
            and (worker := self._choose_worker()) is not None
            and self._order_from(worker)
        ):
            self._turn = worker + 1

    def _retire(self, worker: int, id_was_read: bool) -> None:
        """For the rest of the epoch, since its stream has ended."""
        if self._workers_status[worker]:
            self._workers_status[worker] = False
            self._active -= 1
            if self._repeats:
                self._repeats.note_end(worker, id_was_read)

    def _hand_out(self, delivery: Delivery) -> Any:
        if delivery.outcome == _wire.FAILURE:
            delivery.value.reraise()
        if self._repeats:
            self._repeats.note_batch(delivery.worker, delivery.value)
        return delivery.value

    def _end(self) -> StopIteration:
        if not self._persistent_workers:
            self._shutdown_workers()
        return StopIteration()

    def __next__(self) -> Any:
        try:
            with self._stopwatch:
                if (
                    self._IterableDataset_len_called is not None
                    or torch._C._autograd._profiler_enabled()
                ):
                    return super().__next__()
                batch = self._next_data()  # without the profiler's mark, which is costly
                self._num_yielded += 1
                return batch
        except BaseException as error:
            # These frames would keep the workers: a shell holds on to the last traceback, and
            # reraise() leaves the error in a cycle with its own.
            traceback.clear_frames(error.__traceback__)
            del self
            raise

    @property
    def _shutdown(self) -> bool:  # type: ignore[override]
        return not self._team.is_open

    def _shutdown_workers(self) -> None:
        self._team.close()

    def __del__(self) -> None:
        """The team closes itself."""
