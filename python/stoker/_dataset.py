"""`loader.dataset`."""

import functools
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker import _native
from stoker._events import warn
from stoker._own.call import Call
from stoker._own.source import Source, classes_of

_UNKNOWN_LABEL = -(2**63)


class DatasetInfo:
    """All the samples that `batch.index` can name, whichever of them the loader draws."""

    def __init__(
        self, native: _native.Loader, lock: threading.RLock, calls: Sequence[Call]
    ) -> None:
        self._native, self._lock = native, lock
        self._sources = [call for call in calls if isinstance(call, Source)]
        self._length: int = native.info()["samples"]
        self.classes: list[str] | None = native.dataset_classes()

    def __len__(self) -> int:
        if self._length < 0:
            raise TypeError("a stream has no len()")
        return self._length

    def __bool__(self) -> bool:
        return True

    @property
    def class_to_idx(self) -> dict[str, int] | None:
        if self.classes is None:
            return None
        return {name: label for label, name in enumerate(self.classes) if name}

    @functools.cached_property
    def targets(self) -> list[int] | None:
        """Each sample's label, or -1 for a bad one. Some datasets are read once for this."""
        with self._lock:
            data = self._native.dataset_labels()
        if data is None:
            return None
        labels = np.frombuffer(data, np.int64)
        targets: list[int] = np.where(labels == _UNKNOWN_LABEL, -1, labels).tolist()
        return targets

    @functools.cached_property
    def paths(self) -> list[str] | None:
        """Each sample's file, or its place in one, as messages name it."""
        with self._lock:
            names = self._native.dataset_names()
        return self._sources[0].paths() if names is None and self._sources else names

    def _compare_classes(self, training: Any) -> None:
        """In validation. The library does this itself where training's dataset is built in."""
        ours, theirs = self.classes or [], classes_of(training)
        if theirs and ours != theirs[: len(ours)]:
            n = next((n for n, name in enumerate(theirs) if name != ours[n]), len(theirs))
            warn(
                f"class {n} is {ours[n]!r} in validation and {[*theirs, '(none)'][n]!r} in "
                "training, so their labels disagree; give both datasets the same `classes`"
            )

    def __repr__(self) -> str:
        size = f"{self._length} samples" if self._length >= 0 else "a stream"
        return f"<stoker dataset: {size}, {len(self.classes or ())} named classes>"


def warn_of_twins(sources: list[dict[str, Any]]) -> None:
    """Of a state's sources. Had these been reordered, each would go on from the other's place."""
    first: dict[str, int] = {}
    for number, source in enumerate(sources):
        if "data" not in source or "name" in source or source.get("removed"):
            continue
        if (twin := first.setdefault(source["data"], number)) != number:
            warn(
                f"the state tells sources {twin} and {number} of the mix apart only by their "
                "order; keep the order that they were saved in, and give each a `name`"
            )
