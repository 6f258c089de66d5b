"""The usual batch, a list or a dict of tensors that were stacked in the slot, needs no pickle.

For small rows, pickling and unpickling it would cost more than reading the samples.
"""

import ctypes
from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch
from torch.multiprocessing.reductions import reduce_tensor

from stoker.torch import _wire
from stoker.torch._slot import Slot, is_plain

_DTYPES = {str(kind): kind for kind in vars(torch).values() if isinstance(kind, torch.dtype)}
_NAMES = {kind: name for name, kind in _DTYPES.items()}
_REDUCERS: dict[type, Any] = vars(ForkingPickler)["_extra_reducers"]
_CPU = torch.device("cpu")


def describe(batch: Any, slot: Slot) -> _wire.FlatLayout | None:
    """None for any other batch."""
    if type(batch) is list:
        keys, tensors = None, batch
    elif type(batch) is dict and set(map(type, batch)) == {str}:
        keys, tensors = list(batch), list(batch.values())
    else:
        return None
    pieces = {}
    for tensor in tensors:
        if not is_plain(tensor) or not tensor.is_contiguous():
            return None
        size = tensor.nbytes
        offset = slot.offset_of(tensor.data_ptr(), size)
        if offset is None or offset in pieces or tensor.storage_offset() != 0:
            return None
        geometry = tuple(tensor.shape), tensor.stride()
        pieces[offset] = _wire.STORAGE, offset, size, _NAMES[tensor.dtype], *geometry
    if _REDUCERS.get(torch.Tensor) is not reduce_tensor:
        return None
    return keys, list(pieces.values())


def rebuild(region: Any, layout: _wire.FlatLayout, least_lent: float) -> Any:
    keys, pieces = layout
    tensors = []
    for _, offset, size, name, shape, stride in pieces:
        if size >= least_lent:
            memory = torch.frombuffer(region, dtype=torch.uint8, count=size, offset=offset)
            tensor = torch.empty(0, dtype=_DTYPES[name], device=_CPU)
            tensor.set_(memory.untyped_storage(), 0, shape, stride)
        else:
            tensor = torch.empty_strided(shape, stride, dtype=_DTYPES[name], device=_CPU)
            ctypes.memmove(tensor.data_ptr(), region.address + offset, size)
        tensors.append(tensor)
    return tensors if keys is None else dict(zip(keys, tensors, strict=True))
