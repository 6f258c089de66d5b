"""Notices an IterableDataset that does not share its samples among the workers."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch.utils.data._utils.worker import WorkerInfo

# One equal batch may be a header that every shard has.
_BATCHES_COMPARED = 4
_ELEMENTS_COMPARED = 256


class WatchedInfo(WorkerInfo):
    """In a worker. Code that never reads `id`, nor is given it, cannot be taking a share."""

    id_was_read = False

    def __getattribute__(self, name: str) -> Any:
        if name == "id":
            WatchedInfo.id_was_read = True
        return super().__getattribute__(name)


def _sketch(value: Any) -> Any:
    """Is equal for equal batches, and is cheap. Objects of other types equal nothing."""
    if isinstance(value, Mapping):
        return [(key, _sketch(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [_sketch(item) for item in value]
    if isinstance(value, str | bytes | int | float | np.number | None):
        return value
    is_dense = type(value) is torch.Tensor and value.layout is torch.strided
    if (is_dense and not (value.is_nested or value.is_meta or value.is_quantized)) or (
        type(value) is np.ndarray and not value.dtype.hasobject
    ):
        flat = value.reshape(-1)
        return value.shape, flat[:: len(flat) // _ELEMENTS_COMPARED | 1].tolist()
    return object()


class RepeatCheck:
    """Compares workers 0 and 1 over one epoch."""

    def __init__(self, dataset: Any, workers: int) -> None:
        self._name, self._workers = type(dataset).__name__, workers
        self._sketches: tuple[list[Any], list[Any]] = [], []
        self._differ = self._warned = False
        self._counts = [0, 0]
        self._knew_their_id: dict[int, bool] = {}

    def note_batch(self, worker: int, batch: Any) -> None:
        if worker > 1:
            return
        self._counts[worker] += 1
        if self._differ or self._counts[worker] > _BATCHES_COMPARED:
            return
        self._sketches[worker].append(_sketch(batch))
        self._differ = any(a != b for a, b in zip(*self._sketches, strict=False))
        if not self._differ and min(self._counts) == _BATCHES_COMPARED:
            self._warn("gave the same batches in two workers")

    def note_end(self, worker: int, id_was_read: bool) -> None:
        if worker > 1:
            return
        self._knew_their_id[worker] = id_was_read
        if len(self._knew_their_id) < 2 or not 0 < self._counts[0] == self._counts[1]:
            return
        if not self._differ:
            self._warn("gave the same batches in two workers")
        elif not any(self._knew_their_id.values()):
            self._warn("ran as long in two workers, and never asked which worker it is in")

    def _warn(self, evidence: str) -> None:
        if not self._warned:
            self._warned = True
            warnings.warn(
                f"the IterableDataset {self._name} {evidence}, so each sample probably comes "
                f"{self._workers} times in an epoch. Let its __iter__ take a share by "
                "torch.utils.data.get_worker_info().id, or set num_workers=1",
                stacklevel=2,
            )
