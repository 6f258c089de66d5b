"""The life of a worker process."""

import contextlib
import dataclasses
import faulthandler
import inspect
import marshal
import os
import pickle
import random
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import torch
from torch._utils import ExceptionWrapper
from torch.utils.data import IterDataPipe, _DatasetKind
from torch.utils.data._utils import worker as stock
from torch.utils.data.graph_settings import apply_random_seed

from stoker import _native
from stoker.torch import _flat, _wire, native
from stoker.torch._dataset_states import Reporter
from stoker.torch._pack import pack
from stoker.torch._repeats import WatchedInfo
from stoker.torch._seeding import SeededFetcher, SeedKey
from stoker.torch._shared import SharedSender
from stoker.torch._slot import Collation, Slot, empty_in

# Ignored by default, so it cannot kill a worker that is still starting.
STACK_SIGNAL = signal.SIGURG


@dataclasses.dataclass
class Setup:
    dataset: Any
    kind: int
    batched: bool
    collate_fn: Callable[[Any], Any]
    drop_last: bool
    init_fn: Callable[[int], None] | None
    count: int
    base_seed: int
    pipe_seed: int | None
    sample_seed: int | None
    shows_stack: bool
    trainer: int
    reporter: Reporter | None
    caches: native.Caches | None


class _Worker:
    def __init__(self, setup: Setup, id: int) -> None:
        self._setup = setup
        self._id = id
        self._dataset = setup.dataset
        self._collation = Collation()
        self._sender = SharedSender()
        self._slot: Slot | None = None
        self._collates_in_slot = True
        self._last_size = 0
        self._pipe_generator = torch.Generator()
        self._serial = 0
        self._exhausted = False
        self._fetcher: Any = None
        self._failure: bytes | None = None  # of the start, which every ticket then reports

    def start(self) -> None:
        setup = self._setup
        seed = setup.base_seed + self._id
        torch.set_num_threads(1)
        random.seed(seed)
        torch.manual_seed(seed)
        np.random.seed(stock._generate_state(setup.base_seed, self._id))
        self._seed_pipe(setup.pipe_seed)
        info_type = WatchedInfo if setup.kind == _DatasetKind.Iterable else stock.WorkerInfo
        stock._worker_info = info_type(
            id=self._id, num_workers=setup.count, seed=seed, dataset=self._dataset
        )
        try:
            if setup.init_fn is not None:
                WatchedInfo.id_was_read = True
                setup.init_fn(self._id)
            self._collation.install()
            self._begin_epoch()
        except Exception:
            self._failure = self._describe_exception()

    def stop(self) -> None:
        """Lets a stream's `finally` and the dataset's `__del__` run, as the exit would not."""
        self._fetcher = self._setup.reporter = None
        self._dataset = self._setup.dataset = stock._worker_info = None

    def _seed_pipe(self, seed: int | None) -> None:
        if isinstance(self._dataset, IterDataPipe) and seed is not None:
            self._pipe_generator.manual_seed(seed)
            self._dataset = apply_random_seed(self._dataset, self._pipe_generator)

    def _begin_epoch(self) -> None:
        self._exhausted = False
        if reporter := self._setup.reporter:
            self._fetcher = reporter.begin(self._id, self._dataset, self._open_fetcher)
        else:
            self._fetcher = self._open_fetcher()

    def _open_fetcher(self) -> Any:
        setup = self._setup
        return native.make_fetcher(
            self._make_fetcher,
            self._dataset,
            setup.caches,
            batched=setup.batched,
            collate_fn=setup.collate_fn,
            collate=self._collate,
            allocate=self._allocate,
        )

    def _make_fetcher(self, dataset: Any, collate: Callable[[Any], Any]) -> Any:
        setup = self._setup
        if setup.sample_seed is not None:
            return SeededFetcher(setup.sample_seed, dataset, setup.batched, collate)
        return _DatasetKind.create_fetcher(
            setup.kind, dataset, setup.batched, collate, setup.drop_last
        )

    def _allocate(self, shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
        return empty_in(self._slot if self._collates_in_slot else None, shape, dtype)

    def _collate(self, samples: Any) -> Any:
        slot = self._slot if self._collates_in_slot else None
        return self._collation.run(self._setup.collate_fn, samples, slot)

    def _describe_exception(self) -> bytes:
        wrapper: Any = ExceptionWrapper(where=f"in DataLoader worker process {self._id}")
        for kind in inspect.getmro(wrapper.exc_type):
            wrapper.exc_type = kind
            with contextlib.suppress(Exception):  # a local class goes as its nearest base
                return pickle.dumps(wrapper)
        raise AssertionError("BaseException can always be pickled")

    def _fetch(
        self, serial: int, pipe_seed: int | None, seed_key: SeedKey | None, index: Any
    ) -> Any:
        if serial != self._serial:
            self._seed_pipe(pipe_seed)
            self._begin_epoch()
            self._serial = serial
        if self._exhausted:
            raise StopIteration
        return (
            self._fetcher.fetch(index) if seed_key is None else self._fetcher.fetch(index, seed_key)
        )

    def _work(self, ticket: memoryview, slot: Slot) -> tuple[int, Any]:
        if self._failure is not None:
            return _wire.FAILURE, self._failure
        try:
            reply = self._send([self._fetch(*pickle.loads(ticket))], slot)
        except SystemExit as request:
            _leave(request.code)
        except BaseException as error:
            if isinstance(error, StopIteration) and self._setup.kind == _DatasetKind.Iterable:
                self._exhausted = True
                return _wire.EXHAUSTED, pickle.dumps(WatchedInfo.id_was_read)
            return _wire.FAILURE, self._describe_exception()
        self._last_size = slot.used
        return reply

    def _send(self, holder: list[Any], slot: Slot) -> tuple[int, Any]:
        if self._sender.is_idle and (layout := _flat.describe(holder[0], slot)):
            slot.finish()
            return _wire.FLAT, layout
        return _wire.BATCH, pack(holder, slot, self._sender)

    def reply(self, task: Any, payload: bytes) -> bytes:
        number, ticket = _wire.split_ticket(payload)
        self._slot = slot = Slot(task, self._last_size)
        outcome, detail = self._work(ticket, slot)
        if not slot.let_go():
            self._collates_in_slot = False
        return marshal.dumps((number, self._id, outcome, detail))


def _leave(code: Any) -> NoReturn:
    """As sys.exit would, from under the engine's loop."""
    if code is not None and not isinstance(code, int):
        print(code, file=sys.stderr)
        code = 1
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    os._exit(code or 0)


def run_worker(setup: Setup, id: int, door: socket.socket) -> None:
    """The engine's channel arrives through `door`, and stacks leave through it."""
    _native.watch_trainer(setup.trainer)
    if not any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ):
        _native.keep_heap()
    # Ctrl-C is the trainer's business. Unlike SIG_IGN, a handler is not passed on to programs.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    torch._C._set_worker_signal_handlers()
    door.setblocking(True)
    if setup.shows_stack:
        faulthandler.register(STACK_SIGNAL, door.fileno(), all_threads=True, chain=True)
    worker = _Worker(setup, id)
    worker.start()
    for channel in socket.recv_fds(door, 1, 1)[1]:
        os.set_inheritable(channel, False)
        if status := _native.serve(channel, worker.reply):
            sys.exit(status)
    worker.stop()
