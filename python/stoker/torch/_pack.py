"""A batch on its way out of a worker: a pickle, with its tensors and arrays left out as pieces."""

import ctypes
import io
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from pickle import PickleBuffer
from typing import Any

import numpy as np
import torch
from torch.multiprocessing import reductions

from stoker.torch import _wire
from stoker.torch._shared import SharedSender, descriptor_of
from stoker.torch._slot import Slot, is_dense_on_cpu, is_plain
from stoker.torch._unpack import rebuild_array, rebuild_storage, rebuild_tensor

# A storage travels whole unless its views leave out this much, and most of it.
_WORTH_LEAVING = 256 << 10

Span = tuple[int, int]


def register_reducer(kind: type, reducer: Callable[[Any], Any]) -> None:
    """Says how objects of exactly this type leave a worker. `reducer` returns what `__reduce__`
    would. Workers that are not forked must register it too, as by importing the same module."""
    ForkingPickler.register(kind, reducer)


class _Piece:
    def __init__(self, content: Any) -> None:
        self.content = content  # an UntypedStorage or a contiguous array
        self.spans: list[Span] = []
        # Stands for the piece in the pickle. Loading puts any object in a buffer's place.
        self.marker = PickleBuffer(bytearray())


class _Pieces:
    def __init__(self) -> None:
        self.all: list[_Piece] = []
        self.order: list[int] = []
        self._of_storage: dict[int, _Piece] = {}
        self._numbers: dict[int, int] = {}

    def add(self, content: Any) -> _Piece:
        piece = _Piece(content)
        self._numbers[id(piece.marker)] = len(self.all)
        self.all.append(piece)
        return piece

    def mark_storage(self, storage: torch.UntypedStorage, span: Span) -> PickleBuffer:
        piece = self._of_storage.get(storage._cdata)
        if piece is None:
            piece = self._of_storage[storage._cdata] = self.add(storage)
        piece.spans.append(span)
        return piece.marker

    def stays_in_pickle(self, buffer: PickleBuffer) -> bool:
        number = self._numbers.get(id(buffer))
        if number is not None:
            self.order.append(number)
        return number is None


def _span_of(tensor: torch.Tensor) -> Span:
    """The bytes of its storage that a tensor reaches."""
    first = int(tensor.storage_offset())
    if tensor.numel() == 0:
        return 0, 0
    reach = sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
    return first * tensor.element_size(), (first + reach + 1) * tensor.element_size()


def _is_ours_to_send(storage: torch.UntypedStorage) -> bool:
    """Not for what torch has shared by a file's name."""
    return storage.device.type == "cpu" and not (
        storage.is_shared()
        and descriptor_of(storage) is None
        and torch.multiprocessing.get_sharing_strategy() == "file_system"
    )


class _Pickler(ForkingPickler):
    """Steps in only where no one but torch has registered a reducer."""

    def __init__(self, file: io.BytesIO, pieces: _Pieces) -> None:
        arguments: Any = file, 5, True, pieces.stays_in_pickle  # it takes no keywords
        super().__init__(*arguments)
        self._pieces = pieces
        self._viewed: dict[int, Span] = {}  # by the tensor that torch is now taking apart

    def reducer_override(self, obj: Any) -> Any:
        registered = self.dispatch_table.get(type(obj))
        if isinstance(obj, torch.Tensor):
            self._viewed.clear()
            if registered is reductions.reduce_tensor or _pickles_as(obj, torch.Tensor, registered):
                return self._reduce_tensor(obj)
        elif isinstance(obj, np.ndarray):
            if _pickles_as(obj, np.ndarray, registered) and not obj.dtype.hasobject:
                return self._reduce_array(obj)
        elif registered is reductions.reduce_typed_storage:
            storage = obj._untyped_storage
            if (span := self._viewed.pop(storage._cdata, None)) and _is_ours_to_send(storage):
                marker = self._pieces.mark_storage(storage, span)
                return reductions.rebuild_typed_storage, (marker, obj.dtype)
        elif registered is reductions.reduce_storage and _is_ours_to_send(obj):
            return rebuild_storage, (self._pieces.mark_storage(obj, (0, obj.nbytes())),)
        return NotImplemented

    def _reduce_tensor(self, tensor: torch.Tensor) -> Any:
        if is_plain(tensor) and _is_ours_to_send(storage := tensor.untyped_storage()):
            marker = self._pieces.mark_storage(storage, _span_of(tensor))
            geometry = tensor.storage_offset(), tuple(tensor.shape), tensor.stride()
            return rebuild_tensor, (marker, tensor.dtype, *geometry)
        if is_dense_on_cpu(tensor):
            self._viewed[tensor.untyped_storage()._cdata] = _span_of(tensor)
        # Torch's reducer for processes loses these three; the one for files keeps them.
        if tensor.is_cpu and (tensor.is_quantized or tensor.is_conj() or tensor.is_neg()):
            return tensor.__reduce_ex__(5)
        return NotImplemented

    def _reduce_array(self, array: np.ndarray[Any, Any]) -> Any:
        order = "F" if array.flags.fnc else "C"
        marker = self._pieces.add(np.asarray(array, order=order)).marker  # type: ignore[call-overload]
        return rebuild_array, (type(array), marker, array.shape, array.dtype, order)


def _pickles_as(obj: Any, base: type, registered: Any) -> bool:
    methods = ("__reduce_ex__", "__reduce__", "__setstate__")
    kind = type(obj)
    return registered is None and (
        kind is base or all(getattr(kind, name) is getattr(base, name) for name in methods)
    )


def _merge(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


class _Placement:
    """Gives pieces their places in the slot, and then copies those that are not there yet."""

    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self._copies: list[tuple[int, Any, int]] = []

    def add_bytes(self, content: Any, size: int) -> int:
        offset = self._slot.set_aside(size)
        self._copies.append((offset, content, size))
        return offset

    def add_array(self, array: np.ndarray[Any, Any]) -> tuple[Any, ...]:
        return _wire.ARRAY, self.add_bytes(array.ctypes.data, array.nbytes), array.nbytes

    def add_storage(self, storage: torch.UntypedStorage, spans: list[Span]) -> tuple[Any, ...]:
        address, size = storage.data_ptr(), storage.nbytes()
        if (offset := self._slot.claim(address, size)) is not None:
            return _wire.STORAGE, offset, size
        if size > 0 and address == 0:
            raise RuntimeError("a tensor in the batch has no memory")
        if size > _WORTH_LEAVING:
            spans = _merge([(min(start, size), min(end, size)) for start, end in spans])
            covered = sum(end - start for start, end in spans)
            if size - covered > max(covered, _WORTH_LEAVING):
                parts = [(a, self.add_bytes(address + a, b - a), b - a) for a, b in spans]
                return _wire.EXCERPT, size, parts
        return _wire.STORAGE, self.add_bytes(address, size), size

    def copy(self) -> None:
        address = self._slot.finish()
        for offset, content, size in self._copies:
            ctypes.memmove(address + offset, content, size)


def pack(holder: list[Any], slot: Slot, sender: SharedSender) -> _wire.Layout:
    """Takes the batch out of `holder`, so that it can tell what else the worker keeps alive."""
    file, pieces = io.BytesIO(), _Pieces()
    _Pickler(file, pieces).dump(holder.pop())
    placement = _Placement(slot)
    entries: list[tuple[Any, ...]] = []
    shared: dict[int, torch.UntypedStorage] = {}
    for piece in pieces.all:
        if isinstance(piece.content, np.ndarray):
            entries.append(placement.add_array(piece.content))
        elif sender.lives_on(piece):
            shared[len(entries)] = piece.content
            entries.append(())
        else:
            entries.append(placement.add_storage(piece.content, piece.spans))
    body = file.getvalue()
    offset = placement.add_bytes(body, len(body))
    placement.copy()
    sent, remembered = sender.send(list(shared.values()), slot.task)
    for number, entry in zip(shared, sent, strict=True):
        entries[number] = entry
    return offset, len(body), entries, pieces.order, remembered
