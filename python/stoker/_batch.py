"""A batch as the trainer gets it."""

import dataclasses
import functools
import itertools
import operator
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from stoker._clones import Clones
from stoker._frameworks import Framework, Torch, guard_for_copy, guard_for_stream
from stoker._lineage import own_key, owner_of
from stoker._native import Tensor, holds_slot, worth_cloning


@dataclasses.dataclass(frozen=True)
class Field:
    """A dtype's name or "text", and a shape in which None is an axis that varies."""

    dtype: str
    shape: tuple[int | None, ...] = ()


class Batch(dict[str, Any]):
    """A dict of arrays, and of lists of str for text. Dots in the fields' names nest it."""

    epoch: int = -1
    step: int = -1
    _pinned: Tensor | None = None
    _clones: Clones | None = None
    _step: object = None  # under Accelerate, which watches how long these rows are held

    def __init__(self, *entries: Any, **more: Any) -> None:
        """As for a dict. Entries taken from a batch bring its attributes with them."""
        given = dict(*entries, **more)
        origin = owner_of(given)
        if origin is not None:
            vars(self).update(vars(origin))
            if _has_other_rows(given, origin):
                for name in "_rows", "_step", "index", "valid":
                    vars(self).pop(name, None)
        if type(first := next(iter(given), None)) is str:
            self._claim(first)
        self.update(given)

    def _claim(self, first_name: str) -> None:
        """On an empty batch. Setting the entry later keeps this key."""
        self._key = key = own_key(first_name, self)
        self[key] = None

    @functools.cached_property
    def _rows(self) -> tuple[Framework, bytes, bytes]:
        raise AttributeError(
            "this batch has no `index` or `valid`: it was not made from a loader's batch with the "
            "same rows, or that was gone by then"
        )

    @functools.cached_property
    def index(self) -> Any:
        """Each row's index in the dataset, and -1 for padding. On the host."""
        return self._rows[0].from_numpy(np.frombuffer(self._rows[1], np.int64).copy())

    @functools.cached_property
    def valid(self) -> Any:
        """False for padding and for a bad sample's stand-in. On the host."""
        return self._rows[0].from_numpy(np.frombuffer(self._rows[2], np.bool_).copy())

    def __missing__(self, key: str) -> Any:
        node: Any = self
        for part in key.split(".") if isinstance(key, str) else [key]:
            if not isinstance(node, dict) or part not in node:
                raise KeyError(key)
            node = node[part]
        return node

    def record_stream(self, stream: Any) -> None:
        """Keeps a pinned or GPU batch's memory until one more CUDA stream is done with it."""
        if self._pinned is not None:
            guard_for_stream(self._pinned, stream)
        if self._clones is not None:
            self._clones.record_stream(stream)

    def to(self, device: Any, non_blocking: bool = False) -> Self:
        """A batch whose torch tensors, `index` and `valid` too, are on `device`."""

        def move(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: move(item) for key, item in value.items()}
            return value.to(device, non_blocking=non_blocking) if hasattr(value, "to") else value

        if self._clones is not None:
            self._clones.record_current_stream()
        moved = type(self)(move(self))
        vars(moved).update(move(self.__getstate__()), _pinned=None)
        if self._pinned is not None:
            guard_for_copy(self._pinned, device)
            if self._pinned.device != "cpu":  # a tensor that stays where it is has not been copied
                moved._pinned = self._pinned
        return moved

    def copy(self) -> Self:
        twin = type(self)(self)
        vars(twin).update({name: value for name, value in vars(self).items() if name != "_key"})
        return twin

    __copy__ = copy

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),), self.__getstate__() | {"_pinned": None, "_clones": None}

    def __getstate__(self) -> dict[str, Any]:
        names = ("epoch", "step", "index", "valid")
        return {name: getattr(self, name) for name in names if hasattr(self, name)}


def _count_rows(entries: Mapping[Any, Any]) -> dict[Any, int]:
    """Of each array, by its path."""
    counts: dict[Any, int] = {}
    for name, value in entries.items():
        if isinstance(value, dict):
            counts |= {(name, path): rows for path, rows in _count_rows(value).items()}
        elif shape := getattr(value, "shape", None):
            counts[name] = shape[0]
    return counts


def _has_other_rows(entries: Mapping[str, Any], origin: Batch) -> bool:
    """As after slicing, gathering or joining."""
    new, old = _count_rows(entries), _count_rows(origin)
    return bool(old) and not any(new.get(name) == rows for name, rows in old.items())


def _ragged_texts(text: Tensor, offsets: Tensor) -> list[str]:
    data, bounds = text.tobytes(), memoryview(offsets.tobytes()).cast("q")
    return [data[start:end].decode(errors="replace") for start, end in itertools.pairwise(bounds)]


def _padded_texts(text: Tensor, lengths: Tensor) -> list[str]:
    data, width = text.tobytes(), text.shape[1]
    return [
        data[row * width : row * width + length].decode(errors="replace")
        for row, length in enumerate(memoryview(lengths.tobytes()).cast("q"))
    ]


def _number(tensor: Tensor) -> int:
    """Such as `max_seqlen`, which attention kernels take as a plain number."""
    return int.from_bytes(tensor.tobytes(), sys.byteorder, signed=True)


class _Part(NamedTuple):
    """One entry of a batch, and the tensors that it is made from."""

    parents: list[str]
    key: str
    convert: Callable[..., Any]
    tensor: int
    companion: int | None


class BatchMaker:
    """Works out once how the library's tensors become a Batch."""

    def __init__(
        self, tensors: Mapping[str, Field], framework: Framework, device: str, pinned: bool
    ) -> None:
        self.framework, self.device, self.pinned = framework, device, pinned
        self.schema = dict(tensors)
        self.parts: list[_Part] = []
        numbers = {name: number for number, name in enumerate(tensors)}
        for name, field in tensors.items():
            if name in self.schema:
                self.parts.append(self._plan(name, field, numbers))
        # JAX's arrays on a GPU are copies anyway.
        self.cloner = framework.torch if isinstance(framework, Torch) and device != "cpu" else None
        first = self.parts[0]
        self.first_name = (first.parents or [first.key])[0]

    def _plan(self, name: str, field: Field, numbers: Mapping[str, int]) -> _Part:
        *parents, key = name.split(".")
        if not field.shape:
            return _Part(parents, key, _number, numbers[name], None)
        if field.dtype != "text" and None in field.shape:
            is_ragged = f"{name}_offsets" in numbers
            convert = self.framework.varying_converter(name, field.dtype, self.device, is_ragged)
            return _Part(parents, key, convert, numbers[name], None)
        if field.dtype != "text":
            convert = self.framework.converter(field.dtype, self.device)
            return _Part(parents, key, convert, numbers[name], None)
        ragged = len(field.shape) == 1
        companion = name + ("_offsets" if ragged else "_lengths")
        rows = self.schema.pop(companion).shape[0]
        self.schema[name] = Field("text", (rows - ragged if rows else None,))
        decode = _ragged_texts if ragged else _padded_texts
        return _Part(parents, key, decode, numbers[name], numbers[companion])

    def make(
        self, tensors: tuple[Tensor, ...], index: bytes, valid: bytes, epoch: int, step: int
    ) -> Batch:
        batch = Batch.__new__(Batch)
        batch._claim(self.first_name)
        batch.epoch, batch.step = epoch, step
        batch._rows = self.framework, index, valid
        if self.pinned:
            batch._pinned = next(filter(holds_slot, tensors))
            batch.record_stream(self.framework.stream(self.device))
        for parents, key, convert, tensor, companion in self.parts:
            node: dict[str, Any] = batch
            for parent in parents:
                node[parent] = inner = node.get(parent) or {}
                node = inner
            if companion is None:
                node[key] = convert(tensors[tensor])
            else:
                node[key] = convert(tensors[tensor], tensors[companion])
        if self.cloner and (numbers := worth_cloning(tensors[0])):
            self._clone(batch, numbers)
        return batch

    def _clone(self, batch: Batch, numbers: list[int]) -> None:
        parts = [part for part in self.parts if part.tensor in numbers and part.companion is None]
        nodes = [functools.reduce(operator.getitem, part.parents, batch) for part in parts]
        originals = [node[part.key] for node, part in zip(nodes, parts, strict=True)]
        batch._clones = Clones(self.cloner, self.device, originals)
        for node, part, clone in zip(nodes, parts, batch._clones.tensors, strict=True):
            node[part.key] = clone
