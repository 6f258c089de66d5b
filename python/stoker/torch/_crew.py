"""The worker processes, which multiprocessing starts and the engine supervises.

python/extension/torch/pipe_launcher.h describes the two pipes between them.
"""

import contextlib
import os
import select
import signal
import socket
import struct
import time
import warnings
import weakref
from collections.abc import Iterator
from multiprocessing.process import BaseProcess
from pickle import PicklingError
from typing import Any

from stoker import _native
from stoker.torch._worker import STACK_SIGNAL, Setup, run_worker

_REQUEST = struct.Struct("ii")
_NEWS = struct.Struct("iii")
_STARTED, _ENDED = 0, 1

# In seconds: for a worker whose channel has closed to end by itself, and for a signal to act.
_DYING_GRACE = 1.0
_SIGNAL_GRACE = 0.2
_STACK_PATIENCE = 1.0
_GLANCE = 0.02


def _has_ended(process: BaseProcess) -> bool:
    if process.exitcode is not None:
        process.join()  # or multiprocessing would keep it, and its descriptors
        return True
    try:  # there is no exit code if the program reaps children itself, or ignores SIGCHLD
        os.kill(process.pid or 0, 0)
    except OSError:
        process.join(_GLANCE)
        return True
    return False


def _outliving(processes: list[BaseProcess], seconds: float) -> list[BaseProcess]:
    deadline = time.monotonic() + seconds
    while (processes := [p for p in processes if not _has_ended(p)]) and (
        time.monotonic() < deadline
    ):
        processes[0].join(_GLANCE)
    return processes


def _describe_end(process: BaseProcess, killed_by_us: bool) -> str:
    """Begins with torch's words, which programs look for."""
    code, worker = process.exitcode, f"DataLoader worker (pid {process.pid})"
    if code is None or killed_by_us:
        return f"{worker} exited unexpectedly."
    if code >= 0:
        return f"{worker} exited unexpectedly with exit code {code}."
    hint = ", perhaps for want of memory" if code == -signal.SIGKILL else ""
    return f"{worker} is killed by signal: {signal.strsignal(-code)}. It exited unexpectedly{hint}."


def _is_readable(fd: int, seconds: float) -> bool:
    poller = select.poll()  # select() fails on descriptors past 1023
    poller.register(fd, select.POLLIN)
    return bool(poller.poll(seconds * 1000))


class Crew:
    def __init__(self, context: Any, setup: Setup) -> None:
        self.processes: list[BaseProcess] = []
        self.engine: Any = None
        self.last_death = ""
        self._context = context
        # The caller keeps it. The dataset may lead back to the iterator, whose end closes the crew.
        self._setup = weakref.ref(setup)
        self._count, self._trainer = setup.count, setup.trainer
        self._doors: dict[int, socket.socket] = {}
        self._seated: set[int] = set()  # the engine counts on these
        self._buried: set[int] = set()
        self._killed: set[int] = set()  # at the engine's request, which knows why
        self._requests: tuple[int, ...] = ()
        self._news: tuple[int, ...] = ()

    def open(self, **engine_options: Any) -> None:
        # The processes come first, so that they inherit neither the engine's thread nor its memory.
        for id in range(self._count):
            self.processes.append(self._start(id))
        self._requests = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        self._news = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        self.engine = _native.Engine(
            self._count, requests=self._requests[1], news=self._news[0], **engine_options
        )
        while len(self._seated) < self._count:
            if not _is_readable(self._requests[0], _GLANCE):
                self.engine.take(0)  # raises if no channel could be made
            self._answer_requests()

    def _start(self, id: int) -> BaseProcess:
        if id in self._doors:
            self._doors[id].close()
        self._doors[id], theirs = socket.socketpair()
        with theirs:
            process: BaseProcess = self._context.Process(
                target=run_worker,
                args=(self._setup(), id, theirs),
                name=f"stoker-w{id}",
                daemon=True,
            )
            try:
                process.start()
            except (TypeError, AttributeError, PicklingError):
                warnings.warn(
                    "Got pickle error when attempting to start a worker Process. Unless workers "
                    "are forked, the dataset, collate_fn and worker_init_fn must be picklable.",
                    stacklevel=2,
                )
                raise
        return process

    def _read_requests(self) -> Iterator[tuple[int, int]]:
        with contextlib.suppress(BlockingIOError):
            while True:
                yield _REQUEST.unpack(os.read(self._requests[0], _REQUEST.size))

    def _answer_requests(self) -> None:
        for id, channel in self._read_requests():
            if channel >= 0:
                self._seat(id, channel)
            elif id in self._seated:
                for process in _outliving([self.processes[id]], _DYING_GRACE):
                    process.kill()
                    self._killed.add(id)

    def _seat(self, id: int, channel: int) -> None:
        replaces = id in self._buried
        try:
            if replaces:
                self._buried.remove(id)
                self.processes[id] = self._start(id)
            with contextlib.suppress(ConnectionError):  # it is dead already, which will show
                socket.send_fds(self._doors[id], [b"c"], [channel], socket.MSG_NOSIGNAL)
        finally:
            os.close(channel)
            self._seated.add(id)
            os.write(self._news[1], _NEWS.pack(_STARTED, id, self.processes[id].pid))
        if replaces:
            warnings.warn(f"{self.last_death} A new worker takes its place.", stacklevel=2)

    def is_ours(self) -> bool:
        """False in a forked child."""
        return os.getpid() == self._trainer

    def attend(self) -> None:
        """Tells the engine of deaths, and starts the replacements that it asks for."""
        if not self._requests:
            return
        self._answer_requests()
        for id in [id for id in self._seated if _has_ended(self.processes[id])]:
            self._seated.remove(id)
            self._buried.add(id)
            self.last_death = _describe_end(self.processes[id], id in self._killed)
            self._killed.discard(id)
            code = self.processes[id].exitcode or 0
            os.write(self._news[1], _NEWS.pack(_ENDED, id, code << 8 if code >= 0 else -code))

    def show_stack(self, id: int) -> str:
        process, door = self.processes[id], self._doors[id]
        text = b""
        with contextlib.suppress(OSError):
            if not _has_ended(process):
                os.kill(process.pid or 0, STACK_SIGNAL)
            while _is_readable(door.fileno(), 5 * _GLANCE if text else _STACK_PATIENCE) and (
                more := door.recv(1 << 16)
            ):
                text += more
        stack = text.decode(errors="replace").rstrip()
        where = f"is at:\n{stack}" if stack else "does not answer: it is starting, or stopped."
        return f"Worker {id} (pid {process.pid}) {where}"

    def close(self, grace: float) -> None:
        """Workers share `grace` seconds to leave by themselves."""
        try:
            if self.engine is not None:
                self.engine.close()
            for door in self._doors.values():
                door.shutdown(socket.SHUT_WR)
            for process in _outliving(self.processes, grace):
                process.terminate()
        finally:
            for process in _outliving(self.processes, _SIGNAL_GRACE):
                process.kill()
            _outliving(self.processes, _DYING_GRACE)
            self._close_descriptors()

    def _close_descriptors(self) -> None:
        unread = [fd for _, fd in self._read_requests() if fd >= 0] if self._requests else []
        for fd in (*unread, *self._requests, *self._news):
            os.close(fd)
        self._requests = self._news = ()
        for door in self._doors.values():
            door.close()
