"""How each framework takes a batch's tensors."""

import collections
import importlib
import sys
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from stoker._errors import ConfigError
from stoker._native import Tensor
from stoker._streams import describe, torch_stream

FrameworkName: TypeAlias = Literal["numpy", "torch", "jax", "dlpack"]
Converter: TypeAlias = Callable[[Tensor], Any]

BEYOND_NUMPY = ("bfloat16", "float8_e4m3fn", "float8_e5m2")


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name not in BEYOND_NUMPY:
        return np.dtype(name)
    try:
        ml_dtypes = importlib.import_module("ml_dtypes")
    except ImportError:
        raise ConfigError(f"NumPy has no {name} until ml_dtypes is installed") from None
    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return dtype


class Framework:
    """Hands out stoker.Tensor as it is. `device` is "cpu" or "cuda:N"."""

    def converter(self, dtype: str, device: str) -> Converter:
        return lambda tensor: tensor

    def from_numpy(self, array: np.ndarray[Any, Any]) -> Any:
        return array

    def stream(self, device: str) -> Any:
        """The CUDA stream on which this thread's work goes now."""
        return 0

    def close(self) -> None:
        pass


class NumPy(Framework):
    def converter(self, dtype: str, device: str) -> Converter:
        if device != "cpu":
            raise ConfigError(
                f'NumPy cannot hold batches on {device}; set framework="torch", "jax" or "dlpack"'
            )
        if dtype not in BEYOND_NUMPY:
            return np.asarray
        real = numpy_dtype(dtype)
        return lambda tensor: np.asarray(tensor).view(real)


def guard_for_stream(pinned: Tensor, stream: Any) -> None:
    """Keeps a batch's memory until a framework's stream, or a bare handle's, is done with it."""
    pinned.record_stream(*describe(stream))


def guard_for_copy(pinned: Tensor, target: Any) -> None:
    """After torch's `to(target)`. That copies from a GPU on the source's current stream, wherever
    it goes, and from the host on the target's."""
    torch = sys.modules.get("torch")
    if torch is None or not torch.cuda.is_initialized():
        return
    gpu = getattr(target, "device", target) if pinned.device == "cpu" else pinned.device
    if isinstance(gpu, int) or str(gpu).startswith("cuda"):
        guard_for_stream(pinned, torch_stream(gpu))


class Torch(Framework):
    def __init__(self) -> None:
        self.torch = importlib.import_module("torch")

    def converter(self, dtype: str, device: str) -> Converter:
        take: Converter = self.torch.from_dlpack
        if device == "cpu":  # a bare capsule spares torch its questions
            return lambda tensor: take(tensor.__dlpack__())
        self.torch.cuda.init()
        return take

    def from_numpy(self, array: np.ndarray[Any, Any]) -> Any:
        return self.torch.from_numpy(array)

    def stream(self, device: str) -> Any:
        return torch_stream(None if device == "cpu" else device)


class Jax(NumPy):
    MAX_COPIES_UNDER_WAY = 32

    def __init__(self) -> None:
        self.jax = importlib.import_module("jax")
        self.under_way: collections.deque[tuple[Any, Tensor]] = collections.deque()

    def converter(self, dtype: str, device: str) -> Converter:
        if device != "cpu":
            return self.own_copy
        # from_dlpack would commit the array to the CPU, and draw computations there with it.
        to_numpy, put = super().converter(dtype, device), self.jax.device_put
        return lambda tensor: put(to_numpy(tensor))

    def own_copy(self, tensor: Tensor) -> Any:
        """JAX never names the stream that it computes on, so nothing else can guard its reads."""
        copy = self.jax.numpy.array(self.jax.numpy.from_dlpack(tensor), copy=True)
        # The copy itself may be donated, so what is watched is a value that follows from it.
        self.under_way.append((copy.ravel()[:1].copy(), tensor))
        self.let_go(keep=self.MAX_COPIES_UNDER_WAY)
        return copy

    def let_go(self, keep: int) -> None:
        while self.under_way and (len(self.under_way) > keep or self.under_way[0][0].is_ready()):
            self.under_way[0][0].block_until_ready()
            self.under_way.popleft()

    def from_numpy(self, array: np.ndarray[Any, Any]) -> Any:
        return self.jax.device_put(array)

    def close(self) -> None:
        self.let_go(keep=0)

    __del__ = close


def make_framework(name: str) -> Framework:
    kinds = {"numpy": NumPy, "torch": Torch, "jax": Jax, "dlpack": Framework}
    if name not in kinds:
        raise ConfigError(f"framework: expected one of {', '.join(kinds)}, and got {name!r}")
    return kinds[name]()
