"""What datasets and steps share: seeding, the fields that they give, and their failures."""

import contextlib
import errno
import json
import os
import random
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.random

from stoker._batch import Field
from stoker._own.failures import Failures
from stoker._own.file_kinds import kind_of_file
from stoker._own.values import as_corners, field_of, fitted, picture_mode

# The one field of a call that is being tried: a description of its result, as JSON.
REPORT = "report of the trial"


class Meaning(NamedTuple):
    """What the library needs to know of a field beyond its type."""

    classes: tuple[bytes, ...] = ()
    applies_exif: bool = False
    rate: int = 0


class Seen(NamedTuple):
    """One value in a trial."""

    dtype: str  # an empty list has none
    shape: Sequence[Any]
    kind: str = ""  # of a file of a known format
    mode: str = ""  # of a PIL image
    number: int | None = None  # if it is one integer
    sample: int = -1


def _seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed & 0xFFFFFFFF)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


@contextlib.contextmanager
def _generators_kept() -> Iterator[None]:
    torch = sys.modules.get("torch")
    python_state, numpy_state = random.getstate(), np.random.get_state()
    torch_state = torch and torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        if torch:
            torch.set_rng_state(torch_state)


def _errno_of(error: BaseException) -> int:
    """By which the library tells a lack of resources from a bad sample."""
    if isinstance(error, MemoryError):
        return errno.ENOMEM
    number = error.errno if isinstance(error, OSError) else None
    return number if isinstance(number, int) and number in errno.errorcode else 0


def _see(name: str, value: Any) -> Seen:
    field = field_of(name, value)
    number = int(value) if "int" in field.dtype and not field.shape else None
    return Seen(field.dtype, field.shape, kind_of_file(value), picture_mode(value), number)


def _report(values: dict[str, Any] | None) -> bytes:
    if values is None:
        return b"null"
    return json.dumps({name: _see(name, value) for name, value in values.items()}).encode()


class Call:
    """What the extension calls for each sample. Until it has `outputs`, it is being tried."""

    is_dataset = False
    followers: frozenset[str] = frozenset()  # those of its fields that go on to follow an image

    def __init__(self, title: str, details: tuple[Any, ...], sink: Failures) -> None:
        self.title, self.details, self.sink = title, details, sink
        self.outputs: dict[str, Field] = {}
        self.meanings: dict[str, Meaning] = {}
        self._descriptions: list[tuple[Any, ...]] = []
        self.trainer = os.getpid()
        sink.open()

    def run(self, given: Any) -> dict[str, Any] | None:
        """The values by their fields' names, or None to filter the sample."""
        raise NotImplementedError

    def describe(self) -> tuple[Any, ...]:
        """For own/call.c, which keeps pointers into it."""
        outputs = self.outputs or {REPORT: Field("text", (None,))}
        fields = tuple(
            (name, field.dtype, field.shape, *self.meanings.get(name, Meaning()))
            for name, field in outputs.items()
        )
        self._descriptions.append((self.is_dataset, self.details, fields))
        return self._descriptions[-1]

    def apply(self, given: Any, seed: int) -> list[Any] | tuple[int, bytes] | None:
        """A buffer for each output; or None, as from `run`; or a failure's errno and message."""
        in_trainer = os.getpid() == self.trainer
        try:
            with _generators_kept() if in_trainer else contextlib.nullcontext():
                _seed_generators(seed)
                values = self.run(given)
            if values and self.followers:
                values = {k: as_corners(v) if k in self.followers else v for k, v in values.items()}
            return self._store(values) if self.outputs else [_report(values)]
        except BaseException as error:
            if in_trainer and not isinstance(error, Exception):
                raise
            return _errno_of(error), self.sink.record(self.title, error)

    def _store(self, values: dict[str, Any] | None) -> list[Any] | None:
        if values is None:
            return None
        if values.keys() != self.outputs.keys():
            raise ValueError(f"the result has {list(values)} here, and not {list(self.outputs)}")
        return [fitted(name, values[name], field) for name, field in self.outputs.items()]
