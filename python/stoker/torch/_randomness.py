"""All that decides a loader's order: random generators and samplers' epochs, as plain values."""

import base64
import contextlib
import random
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

Snapshot = dict[str, Any]

GLOBALS = {"torch": torch.default_generator, "python": random, "numpy": np.random}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _read(part: Any) -> Any:
    if isinstance(part, torch.Generator):
        return base64.b64encode(part.get_state().numpy().tobytes()).decode()
    if part is random or isinstance(part, random.Random):
        version, words, spare = part.getstate()
        return [version, list(words), spare]
    if part is np.random or isinstance(part, np.random.RandomState):
        return _plain(part.get_state(legacy=False))
    if isinstance(part, np.random.Generator):
        return _plain(part.bit_generator.state)
    return int(part.epoch)


def _write(part: Any, value: Any) -> None:
    if isinstance(part, torch.Generator):
        part.set_state(torch.frombuffer(bytearray(base64.b64decode(value)), dtype=torch.uint8))
    elif part is random or isinstance(part, random.Random):
        part.setstate((value[0], tuple(value[1]), value[2]))
    elif part is np.random or isinstance(part, np.random.RandomState):
        part.set_state(value)
    elif isinstance(part, np.random.Generator):
        part.bit_generator.state = value
    elif part.epoch != value:
        part.set_epoch(value)


def _is_generator(value: Any) -> bool:
    kinds = torch.Generator | random.Random | np.random.RandomState | np.random.Generator
    return isinstance(value, kinds) and not isinstance(value, random.SystemRandom)


def samplers_of(loader: DataLoader[Any]) -> list[Any]:
    """The sampler that the loader iterates, and those that it wraps."""
    found = [loader._index_sampler]
    for sampler in found:
        for name in ("batch_sampler", "sampler"):
            inner = getattr(sampler, name, None)
            if isinstance(inner, Iterable) and not any(inner is known for known in found):
                found.append(inner)
    return found


def is_epoch(name: str) -> bool:
    return name.endswith(":epoch")


def epoch_in(snapshot: Snapshot) -> int | None:
    return next((value for name, value in snapshot.items() if is_epoch(name)), None)


class Randomness:
    def __init__(self, loader: DataLoader[Any]) -> None:
        self._parts: dict[str, Any] = dict(GLOBALS)
        if loader.generator is not None:
            self._parts["generator"] = loader.generator
        for depth, sampler in enumerate(samplers_of(loader)):
            epoch = getattr(sampler, "epoch", None)
            if hasattr(sampler, "set_epoch") and isinstance(epoch, int | np.integer):
                self._parts[f"{depth}:epoch"] = sampler
            for name, value in getattr(sampler, "__dict__", {}).items():
                if _is_generator(value) and value is not loader.generator:
                    self._parts[f"{depth}.{name}"] = value

    def read(self, leaving_out: Iterable[str] = ()) -> Snapshot:
        parts = self._parts.items()
        return {name: _read(part) for name, part in parts if name not in leaving_out}

    def write(self, snapshot: Snapshot) -> None:
        for name, value in snapshot.items():
            if name not in self._parts:
                continue
            try:
                _write(self._parts[name], value)
            except (LookupError, RuntimeError, TypeError, ValueError) as error:
                raise ValueError(f"the DataLoader's state is damaged: {name!r}: {error}") from error


@contextlib.contextmanager
def globals_preserved() -> Iterator[None]:
    saved = torch.get_rng_state(), random.getstate(), np.random.get_state(legacy=False)
    try:
        yield
    finally:
        torch.set_rng_state(saved[0])
        random.setstate(saved[1])
        np.random.set_state(saved[2])
