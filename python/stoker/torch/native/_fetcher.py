"""Fetching batches from a dataset's stand-in."""

import functools
import sys
from collections.abc import Callable, Sized
from typing import Any

import torch
from torch.utils.data._utils import collate as stock

from stoker.torch._slot import Collation
from stoker.torch.native._caches import Caches
from stoker.torch.native._datasets import Chains, paths_of, stand_in, wrapping_of
from stoker.torch.native._explain import is_native
from stoker.torch.native._read_ahead import ReadAhead
from stoker.torch.native._rows import Allocate, Rows, allocate_on_heap
from stoker.torch.native._watch import Watch

Collate = Callable[[Any], Any]
Make = Callable[[Any, Collate], Any]


def _only_stacks(collate_fn: Collate) -> bool:
    """Whether it turns pairs of an image and a label into a plain tensor and their collation."""
    table = stock.default_collate_fn_map
    stack = table.get(torch.Tensor)
    helpers = sys.modules.get("torchvision.tv_tensors._torch_function_helpers")
    return (
        collate_fn is stock.default_collate
        and (stack is stock.collate_tensor_fn or type(getattr(stack, "__self__", 0)) is Collation)
        and not any(
            kind is not torch.Tensor and issubclass(kind, torch.Tensor) or issubclass(tuple, kind)
            for kind in table
            if isinstance(kind, type)
        )
        and not getattr(helpers, "_TORCHFUNCTION_SUBCLASS", False)
    )


def _collate_rows(rows: Rows, collate: Collate, samples: Any) -> Any:
    if (images := rows.batch_of(samples)) is None:
        return collate(samples)
    return [images, collate([label for _, label in samples])]


class _Fetcher:
    def __init__(
        self,
        make: Make,
        dataset: Any,
        caches: Caches,
        collate: Collate,
        allocate: Allocate,
        *,
        batched: bool,
        fills_rows: bool,
    ) -> None:
        self._make, self._dataset, self._caches = make, dataset, caches
        self._batched, self._fills_rows = batched, fills_rows
        self._rows = Rows(allocate)
        self._collate = (
            functools.partial(_collate_rows, self._rows, collate) if fills_rows else collate
        )
        self._open()

    def _open(self) -> None:
        self._watch = Watch(wrapping_of(self._dataset))
        twin = stand_in(self._dataset, Chains(self._rows, self._caches.memory))
        self._inner = self._make(twin, self._collate)
        self._read_ahead = ReadAhead(paths_of(self._dataset))

    def fetch(self, index: Any, *seed_key: Any) -> Any:
        if self._watch.has_changed():
            self._open()
        if not self._batched:
            return self._inner.fetch(index, *seed_key)
        index = index if isinstance(index, Sized) else list(index)
        if not self._caches.pixel_cache:  # which makes some of the files needless
            self._read_ahead.begin_batch(index)
        self._rows.expect(len(index) if self._fills_rows else 0)
        try:
            return self._inner.fetch(index, *seed_key)
        finally:
            self._rows.expect(0)


def make_fetcher(
    make: Make,
    dataset: Any,
    caches: Caches | None,
    *,
    batched: bool,
    collate_fn: Collate,
    collate: Collate,
    allocate: Allocate = allocate_on_heap,
) -> Any:
    """`make(dataset, collate)`, but native where it can be if there are `caches`. `collate` is the
    caller's way to run the user's `collate_fn`."""
    if caches is None or not is_native(dataset):
        return make(dataset, collate)
    fills_rows = batched and _only_stacks(collate_fn)
    return _Fetcher(
        make, dataset, caches, collate, allocate, batched=batched, fills_rows=fills_rows
    )
