"""The batch's tensor, into whose rows the last native steps write, so that nothing is stacked."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

# Gives an empty tensor of this shape and dtype.
Allocate = Callable[[tuple[int, ...], torch.dtype], torch.Tensor]


def allocate_on_heap(shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    return torch.empty(shape, dtype=dtype, device="cpu")


class Rows:
    def __init__(self, allocate: Allocate = allocate_on_heap) -> None:
        self._allocate = allocate
        self.expect(0)

    def expect(self, count: int) -> None:
        """Lets go of the last batch. With 0, no rows are given out."""
        self._count = count
        self._batch: torch.Tensor | None = None
        self._rows: Sequence[torch.Tensor] = ()
        self._given = 0

    def take(self, shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor | None:
        """The next row, if there is one and it is of this type."""
        if self._given == self._count:
            return None
        if self._batch is None:
            self._batch = self._allocate((self._count, *shape), dtype)
            self._rows = self._batch.unbind()
        row = self._rows[self._given]
        if row.dtype is not dtype or row.shape != shape:
            return None
        self._given += 1
        return row

    def is_newest(self, tensor: torch.Tensor) -> bool:
        return self._given > 0 and self._rows[self._given - 1] is tensor

    def batch_of(self, samples: Sequence[Any]) -> torch.Tensor | None:
        """The batch, if its rows are the first items of these samples, in order."""
        is_whole = self._given == len(samples) and all(
            type(sample) is tuple and sample[0] is row
            for sample, row in zip(samples, self._rows, strict=False)
        )
        return self._batch if is_whole else None
