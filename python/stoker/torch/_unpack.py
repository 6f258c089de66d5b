"""A batch on its way into the trainer: large pieces stay in the slot, and small ones are copied."""

import contextlib
import ctypes
import marshal
import mmap
import pickle
import weakref
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch._utils import ExceptionWrapper

from stoker.torch import _flat, _wire
from stoker.torch._shared import SharedReceiver

# A piece may hold its slot if it has this size, and this share of the batch's largest.
_LEAST_LENT = 64 << 10
_LEAST_SHARE = 1 / 16
# A trainer that holds this many slots is collecting batches, and gets copies.
_MOST_HELD = 8

_MAP_NORESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)


def rebuild_tensor(storage: Any, dtype: torch.dtype, *geometry: Any) -> torch.Tensor:
    return torch.empty(0, dtype=dtype, device="cpu").set_(storage, *geometry)


def rebuild_storage(storage: torch.UntypedStorage) -> torch.UntypedStorage:
    return storage


def rebuild_array(kind: Any, memory: Any, shape: tuple[int, ...], dtype: Any, order: Any) -> Any:
    return np.ndarray.__new__(kind, shape, dtype, memory, order=order)


def _lend(kind: int, region: Any, offset: int, size: int) -> Any:
    if kind == _wire.ARRAY:
        return np.frombuffer(region, np.uint8, size, offset)
    return torch.frombuffer(region, dtype=torch.uint8, count=size, offset=offset).untyped_storage()


def _copy(kind: int, region: Any, offset: int, size: int) -> Any:
    if kind == _wire.ARRAY:
        return _lend(kind, region, offset, size).copy()
    storage = torch.UntypedStorage(size)
    ctypes.memmove(storage.data_ptr(), region.address + offset, size)
    return storage


def _restore_excerpt(region: Any, size: int, parts: list[tuple[int, int, int]]) -> Any:
    """A storage of the full size, so that offsets hold. Pages that no view covers cost nothing."""
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _MAP_NORESERVE)
    with contextlib.suppress(OSError):  # from a kernel without huge pages
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    storage = torch.frombuffer(memory, dtype=torch.uint8).untyped_storage()
    for start, offset, length in parts:
        ctypes.memmove(storage.data_ptr() + start, region.address + offset, length)
    return storage


class Delivery(NamedTuple):
    number: int
    worker: int
    outcome: int
    value: Any  # the batch, or an ExceptionWrapper


class Receiver:
    """Takes batches from the engine. One thread at a time uses it."""

    def __init__(self, engine: Any, registered: bool) -> None:
        self._engine = engine
        self._registered = registered  # the GPU can read the slots
        self._shared: defaultdict[int, SharedReceiver] = defaultdict(SharedReceiver)

    def has_given(self, count: int) -> bool:
        """Whether there is nothing more to receive, after `count` tickets in all."""
        return bool(self._engine.count_jobs()[0] == 0)

    def receive(
        self, seconds: float, finish: Callable[[Any], Any] | None = None, where: str = ""
    ) -> Delivery | None:
        """The next batch, put through `finish`. Raises only if the engine has failed."""
        taken = self._engine.take(seconds)
        if taken is None:
            return None
        number, worker, outcome, detail = marshal.loads(taken[1])
        try:
            if outcome == _wire.FLAT:
                outcome = _wire.BATCH
                value = _flat.rebuild(taken[0], detail, self._least_to_lend(detail[1]))
            elif outcome == _wire.BATCH:
                value = self._unpack(taken[0], taken[2], detail, self._shared[worker])
            else:
                return Delivery(number, worker, outcome, detail and pickle.loads(detail))
            value = finish(value) if finish else value
        except Exception:
            outcome = _wire.FAILURE
            value = ExceptionWrapper(where=where or f"in unpickling a batch from worker {worker}")
        if self._registered:
            region = weakref.ref(taken[0])
            del taken
            self._guard(region())
        return Delivery(number, worker, outcome, value)

    def _guard(self, escaped: Any) -> None:
        """Part of the batch stayed on the host. A non-blocking copy from pinned memory could
        outlast it, on any stream of any GPU; one from pageable memory reads before it returns."""
        if escaped is not None:
            escaped.unpin()
            self._registered = False

    def _least_to_lend(self, entries: list[tuple[Any, ...]]) -> float:
        largest = max([0] + [entry[2] for entry in entries if entry[0] <= _wire.ARRAY])
        if largest < _LEAST_LENT or self._engine.count_jobs()[1] > _MOST_HELD:
            return largest + 1
        return _LEAST_LENT if self._registered else max(_LEAST_LENT, largest * _LEAST_SHARE)

    def _unpack(
        self, region: Any, fds: list[int], layout: _wire.Layout, shared: SharedReceiver
    ) -> Any:
        offset, size, entries, order, remembered = layout
        least = self._least_to_lend(entries)
        pieces = []
        for kind, *detail in entries:
            if kind == _wire.SHARED:
                key, length, fd_index = detail
                pieces.append(
                    shared.receive(key, length, None if fd_index is None else fds[fd_index])
                )
            elif kind == _wire.EXCERPT:
                pieces.append(_restore_excerpt(region, *detail))
            else:
                pieces.append((_lend if detail[1] >= least else _copy)(kind, region, *detail))
        shared.keep_only(remembered)
        body = memoryview(region)[offset : offset + size]
        return pickle.loads(body, buffers=[pieces[number] for number in order])
