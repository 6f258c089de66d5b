"""The slot that a worker is filling, and default collation straight into it."""

import math
import operator
import struct
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data._utils import collate as stock

from stoker import _native

ALIGNMENT = 64
# Through which C can look at a tensor. An older torch lacks it.
_EXCHANGE_API = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
# From this size on, looking at each tensor from Python costs less than the better copy saves.
_LARGE_ROW = 32 << 10
_requires_grad = operator.attrgetter("requires_grad")


def align(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


class Slot:
    """Hands out the slot's bytes from its start. It can move only before the first are given out,
    and in finish()."""

    def __init__(self, task: Any, expected: int) -> None:
        self.task = task
        self.used = 0
        self._expected = expected
        self._region: Any = None
        self._offsets: dict[tuple[int, int], int] = {}

    def allocate(self, count: int, dtype: torch.dtype, size: int) -> torch.Tensor | None:
        if self._region is None:
            self._region = self.task.reserve(max(size, self._expected))
        if self.used + size > self._region.size:
            return None
        offset = self.set_aside(size)
        self._offsets[self._region.address + offset, size] = offset
        return torch.frombuffer(self._region, dtype=dtype, count=count, offset=offset)

    def store_integers(self, values: Sequence[int]) -> torch.Tensor | None:
        offset = self.used
        out = self.allocate(len(values), torch.int64, 8 * len(values))
        if out is not None:
            struct.pack_into(f"{len(values)}q", self._region, offset, *values)
        return out

    def offset_of(self, address: int, size: int) -> int | None:
        """As claim, which may still follow."""
        return self._offsets.get((address, size))

    def claim(self, address: int, size: int) -> int | None:
        """The offset of a storage that allocate() made."""
        return self._offsets.pop((address, size), None)

    def set_aside(self, size: int) -> int:
        """The offset of bytes that can be written after finish()."""
        offset = self.used
        self.used += align(size)
        return offset

    def finish(self) -> int:
        """The slot's final address."""
        return int(self.task.reserve(self.used).address)

    def let_go(self) -> bool:
        """False if the user's code has kept a tensor that lies in the slot."""
        if self._region is None:
            return True
        region = weakref.ref(self._region)
        self._region = None
        if region() is not None:
            self.task.keep_slot()
        return region() is None


def empty_in(slot: Slot | None, shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    """On the heap if the slot has no room."""
    count = math.prod(shape)
    out = slot.allocate(count, dtype, count * dtype.itemsize) if slot and count else None
    return torch.empty(shape, dtype=dtype, device="cpu") if out is None else out.view(shape)


class Collation(threading.local):
    """Takes over the stacking in default_collate, which would make a file in /dev/shm each time."""

    slot: Slot | None = None
    _is_default = False  # no code of the user's sees what is being collated
    _table: dict[Any, Any] | None = None  # as installed, unless it says how to collate tuples

    def install(self) -> None:
        table = stock.default_collate_fn_map
        if table.get(torch.Tensor) is not stock.collate_tensor_fn:
            return
        table[torch.Tensor] = self._stack_tensors
        if table.get(np.ndarray) is stock.collate_numpy_array_fn:
            table[np.ndarray] = self._stack_arrays
        if table.get(int) is stock.collate_int_fn:
            table[int] = self._stack_integers
        if not any(isinstance((), kind) for kind in table):
            self._table = dict(table)

    def run(self, collate_fn: Callable[[Any], Any], samples: Any, slot: Slot | None) -> Any:
        self.slot, self._is_default = slot, collate_fn is stock.default_collate
        try:
            if self._is_default and (columns := self._columns_of(samples)):
                table: dict[Any, Any] = stock.default_collate_fn_map
                return [
                    table.get(type(column[0]), stock.collate)(column, collate_fn_map=table)
                    for column in columns
                ]
            return collate_fn(samples)
        finally:
            self.slot = None

    def _columns_of(self, samples: Any) -> list[tuple[Any, ...]] | None:
        """Of plain tuples. default_collate is slow to find out that this is what they are."""
        if type(samples) is not list or stock.default_collate_fn_map != self._table:
            return None
        if set(map(type, samples)) != {tuple} or len(set(map(len, samples))) != 1:
            return None
        return list(zip(*samples, strict=True))

    def _stack_integers(self, batch: Sequence[Any], *, collate_fn_map: Any = None) -> Any:
        if self._is_default and self.slot is not None and set(map(type, batch)) == {int}:
            try:
                if (out := self.slot.store_integers(batch)) is not None:
                    return out
            except struct.error:
                pass  # one is too large, which torch says in its own words
        return stock.collate_int_fn(batch, collate_fn_map=collate_fn_map)

    def _allocate(self, rows: int, row: torch.Tensor) -> torch.Tensor:
        return empty_in(self.slot, (rows, *row.shape), row.dtype)

    def _stack_tensors(self, batch: Sequence[Any], *, collate_fn_map: Any = None) -> Any:
        first = batch[0]
        if not is_dense_on_cpu(first):
            return stock.collate_tensor_fn(batch, collate_fn_map=collate_fn_map)
        out = self._allocate(len(batch), first)
        row_size = first.numel() * first.element_size()
        if type(first) is not torch.Tensor:
            out = first.new(out._typed_storage()).resize_(out.shape)
        elif rows := _locate_plain(batch, row_size):
            _native.stack_memory(rows, row_size, out.data_ptr())
            return out
        return torch.stack(batch, 0, out=out)  # type: ignore[arg-type]

    def _stack_arrays(self, batch: Sequence[Any], *, collate_fn_map: Any = None) -> Any:
        first = batch[0]
        stacking = collate_fn_map and collate_fn_map.get(torch.Tensor) == self._stack_tensors
        rows = _native.locate_arrays(tuple(batch)) if stacking else None
        if rows is None or first.dtype.kind not in "biufc":
            return stock.collate_numpy_array_fn(batch, collate_fn_map=collate_fn_map)
        out = self._allocate(len(batch), torch.from_numpy(np.empty(first.shape, first.dtype)))
        _native.stack_memory(rows, first.nbytes, out.data_ptr())
        return out


def is_dense_on_cpu(tensor: torch.Tensor) -> bool:
    return (
        tensor.is_cpu
        and tensor.layout is torch.strided
        and not (tensor.is_nested or tensor.is_quantized)
    )


def is_plain(tensor: Any) -> bool:
    """Whether its storage and geometry say all that there is to say."""
    return (
        type(tensor) is torch.Tensor
        and is_dense_on_cpu(tensor)
        and not (tensor.requires_grad or tensor.is_conj() or tensor.is_neg())
    )


def _locate_plain(batch: Sequence[Any], row_size: int) -> list[int] | None:
    """The addresses of the rows, if copying their bytes is all that torch.stack would do."""
    first = batch[0]
    if _EXCHANGE_API is None or first.is_complex():
        are_plain = row_size >= _LARGE_ROW and all(_is_plain_like(first, row) for row in batch)
        return [row.data_ptr() for row in batch] if are_plain else None
    rows: list[int] | None = _native.locate_tensors(tuple(batch), _EXCHANGE_API)
    if rows is None or any(map(torch.Tensor.is_neg, batch)):
        return None
    return None if first.is_floating_point() and any(map(_requires_grad, batch)) else rows


def _is_plain_like(model: torch.Tensor, row: Any) -> bool:
    return (
        is_plain(row)
        and row.dtype is model.dtype
        and row.shape == model.shape
        and row.is_contiguous()
        and row.data_ptr() != 0
    )
