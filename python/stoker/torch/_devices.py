"""The last step of a batch, if it has one: into pinned memory, or onto a device."""

import contextlib
import copy
import ctypes
import dataclasses
import functools
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.data._utils import pin_memory as stock

_CAPTURE_RELAXED = 2


@functools.cache
def _cuda_driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:  # the accelerator is of another make
        return None


@contextlib.contextmanager
def beside_captures() -> Iterator[None]:
    """While torch.cuda.graph captures, an allocation or a wait on any thread breaks the capture,
    unless that thread is in relaxed mode. Torch has no call to set it."""
    driver, mode = _cuda_driver(), ctypes.byref(ctypes.c_uint(_CAPTURE_RELAXED))
    relaxed = driver is not None and driver.cuThreadExchangeStreamCaptureMode(mode) == 0
    try:
        yield
    finally:
        if driver is not None and relaxed:
            driver.cuThreadExchangeStreamCaptureMode(mode)


@functools.cache
def _copy_stream(gpu: int) -> torch.cuda.Stream:
    """One for good, since torch reuses memory only on the stream that allocated it. Its streams are
    dealt out in turn from a small pool for each priority, and captures use the ordinary one."""
    return torch.cuda.Stream(gpu, priority=-1)


class Pinning:
    """Copies into memory that torch has pinned. Only for its own does torch wait for a non-blocking
    copy before it reuses the memory, so a pinned slot would not be safe."""

    gpu = None  # that reads the slots

    def __init__(self, device_type: str | None) -> None:
        self._type = device_type
        self._is_generic = hasattr(getattr(torch, "accelerator", None), "current_device_index")
        if self._is_generic:
            self._index = torch.accelerator.current_device_index()
        else:
            self._index = getattr(torch, device_type or "cuda").current_device()
        self.where = f"in pin memory thread for device {self._index}"

    def enter_thread(self) -> None:
        if self._is_generic:
            torch.accelerator.set_device_index(self._index)
        else:
            getattr(torch, self._type or "cuda").set_device(self._index)

    def prepare(self, batch: Any) -> Any:
        return stock.pin_memory(batch, self._type)

    def hand_over(self, prepared: Any) -> Any:
        return prepared


def move(value: Any, device: torch.device) -> Any:
    """Calls `to` on what has it, inside containers and dataclasses. The rest stays as it is."""
    if callable(getattr(value, "to", None)) and not isinstance(value, type):
        moved = value.to(device)
        return value if moved is None else moved
    if isinstance(value, Mapping):
        items = {key: move(item, device) for key, item in value.items()}
        if isinstance(value, MutableMapping):
            value = copy.copy(value)
            value.update(items)
            return value
        return _rebuild(value, items)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*(move(item, device) for item in value))
    if isinstance(value, list | tuple):
        return _rebuild(value, [move(item, device) for item in value])
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = copy.copy(value)
        for field in dataclasses.fields(value):
            if hasattr(value, field.name):
                object.__setattr__(value, field.name, move(getattr(value, field.name), device))
    return value


def _rebuild(original: Any, items: Any) -> Any:
    try:
        return type(original)(items)
    except TypeError:
        return items


def _dense_parts(tensor: torch.Tensor) -> list[torch.Tensor]:
    if tensor.is_sparse:
        return [tensor._indices(), tensor._values()]
    if tensor.layout in (torch.sparse_csr, torch.sparse_bsr):
        return [tensor.crow_indices(), tensor.col_indices(), tensor.values()]
    if tensor.layout in (torch.sparse_csc, torch.sparse_bsc):
        return [tensor.ccol_indices(), tensor.row_indices(), tensor.values()]
    if tensor.is_nested:
        jagged = tensor.layout is not torch.strided
        return [tensor.values(), *([tensor.offsets()] if jagged else [])]  # type: ignore[attr-defined]
    return [tensor]


class _Arrivals(TorchFunctionMode):
    """Collects the tensors that are made on a device, also inside a custom type's `to`; and the
    streams of other GPUs that such a type copies to."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self._device = device
        self.tensors: list[torch.Tensor] = []
        self.other_streams: set[torch.cuda.Stream] = set()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        for value in result if isinstance(result, tuple | list) else (result,):
            if not isinstance(value, torch.Tensor):
                continue
            if value.device == self._device:
                self.tensors += _dense_parts(value)
            elif value.device.type == "cuda":
                self.other_streams.add(torch.cuda.current_stream(value.device))
        return result


class Moving:
    """Copies to a device; to a GPU on a stream of its own, so that training need not wait."""

    def __init__(self, device: torch.device | str | int) -> None:
        self.device = torch.device(device)
        self.gpu: int | None = None
        if self.device.type == "cuda":
            index = self.device.index
            self.gpu = torch.cuda.current_device() if index is None else index
            self.device = torch.device("cuda", self.gpu)
            self._stream = _copy_stream(self.gpu)
        self.where = f"in copying a batch to {self.device}"

    def enter_thread(self) -> None:
        if self.gpu is not None:
            torch.cuda.set_device(self.gpu)

    def prepare(self, batch: Any) -> tuple[Any, list[torch.Tensor]]:
        if self.gpu is None:
            return move(batch, self.device), []
        arrivals = _Arrivals(self.device)
        with beside_captures():
            try:
                with torch.cuda.stream(self._stream), arrivals:
                    return move(batch, self.device), arrivals.tensors
            finally:
                for stream in (self._stream, *arrivals.other_streams):
                    stream.synchronize()  # the slot is refilled next

    def hand_over(self, prepared: tuple[Any, list[torch.Tensor]]) -> Any:
        batch, tensors = prepared
        for tensor in tensors:  # or a later copy could get their memory while a step still reads it
            tensor.record_stream(torch.cuda.current_stream(self.device))
        return batch


Finish = Pinning | Moving


def moving_to(device: torch.device | str | int | None) -> Moving | None:
    """None if batches are to stay on the host."""
    return None if device is None or torch.device(device).type == "cpu" else Moving(device)
