"""An object with `__len__` and `__getitem__` as a dataset."""

import dataclasses
import hashlib
import numbers
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from stoker._batch import Field
from stoker._errors import ConfigError
from stoker._own import hugging_face
from stoker._own.arguments import GivenDataset
from stoker._own.call import Call, Meaning
from stoker._own.failures import Failures
from stoker._own.trial import Results
from stoker._own.values import FILES, Array, declared_field

TITLE = "the dataset"


def _entries(sample: Any) -> Any:
    if isinstance(sample, Mapping):
        return sample.items()
    if sample is None:
        raise TypeError(
            'the sample is None; to leave one out, raise an exception under on_error="replace", '
            "or return None from `map`"
        )
    if dataclasses.is_dataclass(sample):
        return [(each.name, getattr(sample, each.name)) for each in dataclasses.fields(sample)]
    if isinstance(sample, np.void) and sample.dtype.names:  # as from a table in HDF5
        return [(name, sample[name]) for name in sample.dtype.names]
    if isinstance(sample, tuple):
        return zip(getattr(sample, "_fields", range(len(sample))), sample, strict=True)
    if isinstance(sample, list) and not all(isinstance(x, numbers.Number) for x in sample):
        return enumerate(sample)
    return [(0, sample)]


def _flattened(entries: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in entries:
        if not isinstance(value, Mapping):
            yield f"{prefix}{key}", value
        elif not hugging_face.is_undecoded_file(value):
            yield from _flattened(value.items(), f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value["bytes"] or Path(value["path"])


def _read_fields(fields: Any) -> dict[str, Field | None] | None:
    """None stands for all of them, and for one whose type is to be found."""
    if fields is None:
        return None
    if isinstance(fields, list | tuple):
        fields = dict.fromkeys(fields)
    if not isinstance(fields, Mapping) or not fields:
        raise ConfigError("dataset.fields: expected a list of names, or a dict with their types")
    return {
        str(name): None if field is None else declared_field("dataset.fields", name, field)
        for name, field in fields.items()
    }


def classes_of(rows: Any) -> list[str]:
    """Those that a dataset lists, without reading it."""
    if hugging_face.is_plain(rows):
        classes = getattr(rows.features.get("label"), "names", None)
    else:
        classes = getattr(rows, "classes", None)
    is_list = isinstance(classes, list | tuple) and all(isinstance(c, str) for c in classes)
    return list(classes or ()) if is_list else []


class Source(Call):
    is_dataset = True

    def __init__(self, number: int, given: GivenDataset, sink: Failures) -> None:
        self.number, self.original, self.length = number, given.rows, len(given.rows)
        version = hashlib.blake2b(str(given.version).encode(), digest_size=8).digest()
        super().__init__(TITLE, (number, self.length, int.from_bytes(version)), sink)
        self.wanted = _read_fields(given.fields)
        self.declared = {name: field for name, field in (self.wanted or {}).items() if field}
        self.is_hugging_face = hugging_face.is_plain(given.rows)
        self.label: str | None = None
        self.rows = given.rows
        if self.is_hugging_face:
            arrays = [name for name, f in self.declared.items() if f.dtype not in (*FILES, "bytes")]
            self.rows = hugging_face.narrowed(given.rows, self.wanted, arrays)
        if self.wanted and len(self.declared) == len(self.wanted):
            self.settle({}, [])

    def settle(self, found: dict[str, Field], results: Results) -> None:
        """Takes the fields that a trial found in these results."""
        if self.is_hugging_face:
            found = hugging_face.with_files(self.original, found)
            self.meanings = hugging_face.meanings(self.original)
        self.outputs = found | self.declared
        self.label = None if self.is_hugging_face else self._find_label(results)
        if self.label:
            self.meanings = {
                self.label: Meaning(tuple(map(os.fsencode, classes_of(self.original))))
            }

    def run(self, given: int) -> dict[str, Any]:
        values = dict(_flattened(_entries(self.rows[given]), ""))
        if self.wanted:
            if missing := self.wanted.keys() - values.keys():
                raise ValueError(f"the sample has {list(values)}, and lacks {sorted(missing)}")
            values = {name: values[name] for name in self.wanted}
        for name, value in values.items():
            if isinstance(value, Path):
                values[name] = value.read_bytes()
        return values

    def _find_label(self, results: Results) -> str | None:
        """The field that torchvision's attributes `classes` and `targets` describe."""
        if getattr(self.original, "target_transform", None) is None:
            for name in "label", "target", "1":
                field = self.outputs.get(name)
                if field and not field.shape and "int" in field.dtype:
                    return name if self._has_targets(name, results) else None
        return None

    def _has_targets(self, name: str, results: Results) -> bool:
        """A subclass may give other labels than those that its base lists."""
        targets = self._as_labels(getattr(self.original, "targets", None))
        seen = (result[name] for result in results if name in result)
        return targets is None or all(targets[each.sample] == each.number for each in seen)

    def labels(self, name: str) -> bytes | None:
        """For the extension: a field's values in all samples, if they need not be read."""
        if self.is_hugging_face:
            known = hugging_face.column(self.original, name)
        else:
            known = getattr(self.original, "targets", None) if name == self.label else None
        labels = self._as_labels(known)
        return None if labels is None else labels.astype(np.int64).tobytes()

    def _as_labels(self, known: Any) -> Array | None:
        try:
            labels = np.asarray(known)
        except ValueError:  # they are of several shapes
            return None
        is_fit = labels.shape == (self.length,) and labels.dtype.kind in "biu"
        return labels if is_fit else None

    def paths(self) -> list[str] | None:
        """From the attribute `paths`, or torchvision's `samples`."""
        for attribute in "paths", "samples":
            items = getattr(self.original, attribute, None)
            if isinstance(items, list | tuple) and len(items) == self.length:
                paths = [item[0] if isinstance(item, tuple) else item for item in items]
                if all(isinstance(path, str | os.PathLike) for path in paths):
                    return list(map(os.fspath, paths))
        return None
