"""Fetching batches from a dataset's stand-in."""

import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.data._utils import collate as stock

from stoker.torch._slot import Collation
from stoker.torch.native._caches import Caches
from stoker.torch.native._datasets import Chains, stand_in
from stoker.torch.native._rows import Allocate, Rows, allocate_on_heap

Collate = Callable[[Any], Any]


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


class _Fetcher:
    def __init__(self, inner: Any, rows: Rows) -> None:
        self._inner, self._rows = inner, rows

    def fetch(self, index: Any, *seed_key: Any) -> Any:
        index = index if isinstance(index, list) else list(index)
        self._rows.expect(len(index))
        try:
            return self._inner.fetch(index, *seed_key)
        finally:
            self._rows.expect(0)


def make_fetcher(
    make: Callable[[Any, Collate], Any],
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
    if caches is None:
        return make(dataset, collate)
    rows = Rows(allocate)
    twin = stand_in(dataset, Chains(rows, caches.memory))
    if twin is dataset or not (batched and _only_stacks(collate_fn)):
        return make(twin, collate)

    def collate_rows(samples: Any) -> Any:
        if (images := rows.batch_of(samples)) is None:
            return collate(samples)
        return [images, collate([label for _, label in samples])]

    return _Fetcher(make(twin, collate_rows), rows)
