"""Samplers that can say where they stand."""

import itertools
from collections.abc import Iterator, Mapping, Sized
from typing import Any

import torch
from torch.utils import data

from stoker.torch._dataset_states import State, is_stateful, load_into

ENDED = "_stoker_ended"
_DRAWN_AT_ONCE = 32  # with replacement, as in torch


class _Shuffled(Iterator[int]):
    """Its state is the generator's from before the first draw, and a count."""

    def __init__(self, sampler: "RandomSampler") -> None:
        self._sampler = sampler
        self._start(0)

    def _start(self, given: int) -> None:
        self._origin, self._given = self._sampler.generator.get_state(), given
        draws = itertools.chain([self._draw()], iter(self._draw, None))
        indices = itertools.chain.from_iterable(draws)
        self._rest = itertools.islice(indices, given, self._sampler.num_samples)

    def _draw(self) -> list[int]:
        count, generator = len(self._sampler.data_source), self._sampler.generator
        if self._sampler.replacement:
            return torch.randint(count, (_DRAWN_AT_ONCE,), generator=generator).tolist()
        return torch.randperm(count, generator=generator).tolist()

    def __next__(self) -> int:
        index = next(self._rest)
        self._given += 1
        return index

    def state_dict(self) -> State:
        return {"yielded": self._given, "generator": self._origin}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self._sampler.generator.set_state(state_dict["generator"].cpu())
        self._start(state_dict["yielded"])


class RandomSampler(data.RandomSampler):
    """It always has a generator of its own, which torch's global one seeds if none is given."""

    generator: torch.Generator

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: torch.Generator | None = None,
    ) -> None:
        if generator is None:
            seed = torch.empty((), dtype=torch.int64).random_()
            generator = torch.Generator().manual_seed(int(seed))
        super().__init__(data_source, replacement, num_samples, generator)

    def __iter__(self) -> Iterator[int]:
        return _Shuffled(self)


class _Batches(Iterator[list[int]]):
    def __init__(self, batcher: "BatchSampler") -> None:
        self._batcher, self._sampler = batcher, batcher.sampler
        self._indices = iter(self._sampler)
        self._given, self._ended = 0, False

    def __next__(self) -> list[int]:
        size = self._batcher.batch_size
        batch = list(itertools.islice(self._indices, size))
        self._given += len(batch)
        self._ended = len(batch) < size
        if not batch or (self._ended and self._batcher.drop_last):
            raise StopIteration
        return batch

    def _parts(self) -> dict[str, Any]:
        parts = {"sampler_state": self._sampler, "sampler_iter_state": self._indices}
        return {key: part for key, part in parts.items() if is_stateful(part)}

    def state_dict(self) -> State:
        state = {key: part.state_dict() for key, part in self._parts().items()}
        return {"samples_yielded": self._given, **state} | ({ENDED: True} if self._ended else {})

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if "sampler_state" in state_dict:
            load_into(self._sampler, state_dict["sampler_state"])
            self._indices = iter(self._sampler)
        load_into(self._indices, state_dict.get("sampler_iter_state"))
        self._given = state_dict["samples_yielded"]
        is_endless = isinstance(self._sampler, data.dataloader._InfiniteConstantSampler)
        if not self._parts() and not is_endless:
            skip(self._indices, self._given)


def skip(iterator: Iterator[Any], count: int) -> None:
    next(itertools.islice(iterator, count, count), None)


class BatchSampler(data.BatchSampler):
    """Its iterators save the state of the sampler inside, or else count its indices."""

    def __iter__(self) -> Iterator[list[int]]:
        return _Batches(self)


class StatefulDistributedSampler(data.DistributedSampler[int]):
    """A DistributedSampler whose state is the number of indices that this rank has had."""

    _YIELDED = "yielded"
    yielded = 0
    next_yielded: int | None = None  # where the next pass starts

    def __iter__(self) -> Iterator[int]:
        self.yielded = 0  # at once, since a state may be taken before the first index
        return self._indices()

    def _indices(self) -> Iterator[int]:
        self.yielded, self.next_yielded = self.next_yielded or 0, None
        for index in list(super().__iter__())[self.yielded :]:
            self.yielded += 1
            yield index

    def state_dict(self) -> State:
        return {self._YIELDED: self.yielded if self.next_yielded is None else self.next_yielded}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        count = state_dict.get(self._YIELDED)
        if not isinstance(count, int) or count < 0:
            raise ValueError(f"the sampler's state needs a count under 'yielded', not {count!r}")
        self.next_yielded = count
