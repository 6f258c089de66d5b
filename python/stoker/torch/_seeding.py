"""Fetching with a seed for each sample, which follows from its position, not its worker."""

import hashlib
import random
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

# An epoch; the position of a batch's first sample among all ranks'; the step to its next.
SeedKey = tuple[int, int, int]


class SeededFetcher:
    def __init__(
        self, seed: int, dataset: Any, batched: bool, collate_fn: Callable[[Any], Any]
    ) -> None:
        self._seed = seed
        self._dataset = dataset
        self._batched = batched
        self._collate_fn = collate_fn

    def _reseed(self, epoch: int, position: int) -> None:
        key = f"{self._seed} {epoch} {position}".encode()
        seeds = struct.unpack("<QQI", hashlib.blake2b(key, digest_size=20).digest())
        random.seed(seeds[0])
        torch.default_generator.manual_seed(seeds[1])
        np.random.seed(seeds[2])

    def fetch(self, index: Any, seed_key: SeedKey) -> Any:
        epoch, position, step = seed_key
        dataset = self._dataset
        if self._batched and not _reads_in_bulk(dataset):
            samples = []
            for row, key in enumerate(index):
                self._reseed(epoch, position + row * step)
                samples.append(dataset[key])
            return self._collate_fn(samples)
        self._reseed(epoch, position)
        return self._collate_fn(dataset.__getitems__(index) if self._batched else dataset[index])


def _reads_in_bulk(dataset: Any) -> bool:
    while type(dataset) is torch.utils.data.Subset:  # its __getitems__ only passes the call on
        dataset = dataset.dataset
    return bool(getattr(dataset, "__getitems__", None))
