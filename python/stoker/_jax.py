"""How JAX takes a batch's tensors.

JAX compiles every operation anew for each shape, even a copy or a cast. Only its transfers are
free of that, so nothing else touches a field whose shape varies.
"""

import collections
import functools
import importlib
from typing import Any

import numpy as np

from stoker._events import warn
from stoker._frameworks import Converter, NumPy
from stoker._native import Tensor

_WIDE = ("int64", "uint64", "float64")


def _rounded(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """With zeros after it, to a power of two."""
    length = 1 << max(len(array) - 1, 0).bit_length()
    padded = np.zeros((length, *array.shape[1:]), array.dtype)
    padded[: len(array)] = array
    return padded


class Jax(NumPy):
    MAX_COPIES_UNDER_WAY = 32
    SHAPES_WORTH_A_WARNING = 32

    def __init__(self, round_ragged: bool | None = None) -> None:
        self.under_way: collections.deque[tuple[Any, Tensor]] = collections.deque()
        self.jax = importlib.import_module("jax")
        self.round_ragged = round_ragged

    def converter(self, dtype: str, device: str) -> Converter:
        if device != "cpu":
            return self.own_copy
        # from_dlpack would commit the array to the CPU, and draw computations there with it.
        to_numpy, put = super().converter(dtype, device), self.jax.device_put
        return lambda tensor: put(to_numpy(tensor))

    def varying_converter(self, name: str, dtype: str, device: str, is_ragged: bool) -> Converter:
        rounds = is_ragged and bool(self.round_ragged)
        convert: Converter
        if device != "cpu":
            is_narrowed = dtype in _WIDE and not self.jax.config.jax_enable_x64
            on_host = functools.partial(self.through_host, rounds=rounds)
            convert = on_host if rounds or is_narrowed else self.transferred_copy
        elif rounds:
            to_numpy = super().converter(dtype, device)
            return lambda tensor: self.jax.device_put(_rounded(to_numpy(tensor)))
        else:
            convert = self.converter(dtype, device)
        return self._counting(name, convert) if is_ragged and self.round_ragged is None else convert

    def _counting(self, name: str, convert: Converter) -> Converter:
        shapes: set[tuple[int, ...]] = set()

        def count(tensor: Tensor) -> Any:
            if len(shapes) < self.SHAPES_WORTH_A_WARNING:
                shapes.add(tensor.shape)
                if len(shapes) == self.SHAPES_WORTH_A_WARNING:
                    warn(
                        f"the ragged field {name!r} has had {len(shapes)} shapes, and JAX compiles "
                        "your functions anew for each; set round_ragged=True to get only a few, "
                        "or round_ragged=False if this is meant"
                    )
            return convert(tensor)

        return count

    def own_copy(self, tensor: Tensor) -> Any:
        """JAX never names the stream that it computes on, so nothing else can guard its reads."""
        copy = self.jax.numpy.array(self.jax.numpy.from_dlpack(tensor), copy=True)
        # The copy itself may be donated, so what is watched is a value that follows from it.
        self._hold(tensor, until=copy.ravel()[:1].copy())
        return copy

    def transferred_copy(self, tensor: Tensor) -> Any:
        """As own_copy, at the price of a second copy to watch."""
        copy = self.jax.device_put(self.jax.numpy.from_dlpack(tensor), may_alias=False)
        self._hold(tensor, until=self.jax.device_put(copy, may_alias=False))
        return copy

    def through_host(self, tensor: Tensor, rounds: bool) -> Any:
        """NumPy does the padding, and the narrowing of 64-bit types."""
        with self.jax.enable_x64(True):
            view = self.jax.numpy.from_dlpack(tensor)
        array = np.array(view)
        return self.jax.device_put(_rounded(array) if rounds else array, view.sharding)

    def _hold(self, tensor: Tensor, until: Any) -> None:
        self.under_way.append((until, tensor))
        self.let_go(keep=self.MAX_COPIES_UNDER_WAY)

    def let_go(self, keep: int) -> None:
        while self.under_way and (len(self.under_way) > keep or self.under_way[0][0].is_ready()):
            self.under_way[0][0].block_until_ready()
            self.under_way.popleft()

    def from_numpy(self, array: np.ndarray[Any, Any]) -> Any:
        return self.jax.device_put(array)

    def close(self) -> None:
        self.let_go(keep=0)

    __del__ = close
