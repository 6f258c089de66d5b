"""How each framework takes a batch's tensors."""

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

    def varying_converter(self, name: str, dtype: str, device: str, is_ragged: bool) -> Converter:
        """For a field whose shape differs between batches. A ragged one has offsets."""
        return self.converter(dtype, device)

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


def make_framework(name: str, round_ragged: bool | None = None) -> Framework:
    if name == "jax":
        from stoker._jax import Jax  # which stands on this module

        return Jax(round_ragged)
    kinds = {"numpy": NumPy, "torch": Torch, "dlpack": Framework}
    if name not in kinds:
        raise ConfigError(f"framework: expected one of numpy, torch, jax, dlpack, and got {name!r}")
    if round_ragged:
        raise ConfigError('round_ragged needs framework="jax"; see `multiple` under `collate`')
    return kinds[name]()
