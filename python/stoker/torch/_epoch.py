"""One pass over a loader: the orders for its batches, and how far the trainer has come."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sized
from typing import Any

import torch.distributed
from torch.utils.data import BatchSampler, DataLoader, DistributedSampler, IterableDataset

from stoker.torch._randomness import GLOBALS, Randomness, Snapshot, epoch_in, samplers_of

# A batch's number in the pass, its seed key (or None), and its index.
Order = tuple[int, Any, Any]


def _length(sized: Any) -> int | None:
    try:
        return len(sized)
    except (TypeError, NotImplementedError):
        return None


class Sampling:
    """How a loader's position is counted: in samples where torch's BatchSampler makes the batches,
    and else in batches; over all ranks where a DistributedSampler deals them out."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        self.dataset = loader.dataset
        self.is_stream = isinstance(loader.dataset, IterableDataset)
        self.batched = loader._auto_collation
        self.counted: Any = loader._index_sampler
        self.batcher: BatchSampler | None = None
        if type(self.counted) is BatchSampler and not self.is_stream:
            self.batcher, self.counted = self.counted, self.counted.sampler
        self.step = 1 if self.batcher is None else self.batcher.batch_size
        self.is_dealt = getattr(type(self.counted), "__iter__", None) is DistributedSampler.__iter__
        self.rank, self.world_size = 0, 1
        if self.is_dealt:
            self.rank, self.world_size = self.counted.rank, self.counted.num_replicas
        elif torch.distributed.is_available() and torch.distributed.is_initialized():
            self.rank = torch.distributed.get_rank()
            self.world_size = torch.distributed.get_world_size()
        self.ranks_counted = self.world_size if self.is_dealt else 1
        # Whether ranks cut their shares from one order, which they draw alike.
        self.draws_alike = not self.is_dealt and any(
            hasattr(sampler, name)
            for sampler in samplers_of(loader)
            for name in ("num_replicas", "num_processes", "world_size")
        )
        self._stream_shape = [loader.num_workers, loader.batch_size]
        self._drops_last = (loader if self.batcher is None else self.batcher).drop_last

    @functools.cached_property
    def identity(self) -> dict[str, Any]:
        """What must be the same for a saved position to mean anything."""
        if self.is_stream:
            return {"workers_and_batch_size": self._stream_shape}
        length = _length(self.counted.dataset if self.is_dealt else self.counted)
        return {"sampler": type(self.counted).__name__, "length": length}

    @functools.cached_property
    def _own_length(self) -> int | None:
        return _length(self.dataset if self.is_stream else self.counted)

    def is_end(self, own_position: int) -> bool:
        if self._own_length is None:
            return False
        if self.is_stream:
            whole, rest = divmod(self._own_length, self._stream_shape[1] or 1)
            return own_position == whole + (rest > 0 and not self._drops_last)
        return self._own_length - own_position < (self.step if self._drops_last else 1)


class Epoch:
    def __init__(self, loader: DataLoader[Any], number: int, saved: Mapping[str, Any]) -> None:
        """`saved` is a state to go on from, or empty."""
        self.number = number
        self.sampling = Sampling(loader)
        self.randomness = Randomness(loader)
        self.randomness.write(saved.get("at_start", {}))
        self.at_start = self.randomness.read()
        self.at_first_draw: Snapshot = {}
        self.untouched = set(GLOBALS) - ({"torch"} if loader.generator is None else set())
        if self.sampling.is_stream and loader.num_workers == 0:
            self.untouched = set()  # the stream draws from the trainer's generators, at any time
        self.seeds: list[Any] | None = None
        self.ended = False
        self.orders: Iterator[Order] = iter(())
        self._saved = saved
        position = saved.get("position", 0) // self.sampling.ranks_counted
        self.to_replay = position if self.sampling.is_stream else 0
        self._skipped: int = position - self.to_replay
        self._done = 0  # batches, with none missing between
        self._ahead: set[int] = set()  # those handed out before their turn
        if saved.get("stride") == self.stride:
            self._ahead.update(saved["ahead"])
        self._left_out = frozenset(self._ahead)

    @property
    def stride(self) -> int:
        return self.sampling.step * self.sampling.ranks_counted

    @property
    def position(self) -> int:
        return (self._skipped + self._done * self.sampling.step) * self.sampling.ranks_counted

    @property
    def ahead(self) -> list[int]:
        return sorted(number - self._done for number in self._ahead)

    @property
    def is_complete(self) -> bool:
        own_position = self.position // self.sampling.ranks_counted
        return self.ended or (own_position > 0 and self.sampling.is_end(own_position))

    def count(self, number: int) -> None:
        self._ahead.add(self._done if self.sampling.is_stream else number)
        while self._done in self._ahead:
            self._ahead.remove(self._done)
            self._done += 1

    def follow_sampler(self) -> bool:
        """Before the first batch. True if set_epoch has come since iter(), as it does from
        Lightning, so that the orders must be drawn again. A resumed pass keeps its epoch."""
        if self._saved.get("at_start") or self._saved.get("is_over"):
            return False
        if epoch_in(self.randomness.read(GLOBALS)) == epoch_in(self.at_start):
            return False
        self.at_start = self.randomness.read()
        return True

    def draw_from(self, indices: Iterator[Any], with_seed_keys: bool) -> None:
        if self._saved.get("is_over"):
            return
        self.orders = self._make_orders(indices, with_seed_keys)
        if self._saved.get("at_first_draw"):  # now, while the generators are ours
            self.draw_one_ahead()

    def draw_one_ahead(self) -> None:
        self.orders = itertools.chain(list(itertools.islice(self.orders, 1)), self.orders)

    def _skip(self, indices: Iterator[Any], with_seed_keys: bool) -> tuple[Iterator[Any], int]:
        """What is left of the indices, and the number of samples before them."""
        batcher = self.sampling.batcher
        if batcher is not None and self._skipped > 0:
            rest = itertools.islice(batcher.sampler, self._skipped, None)
            return iter(BatchSampler(rest, batcher.batch_size, batcher.drop_last)), self._skipped
        skipped = itertools.islice(indices, self._skipped)
        return indices, sum(self._size(index)[1] if with_seed_keys else 1 for index in skipped)

    def _size(self, index: Any) -> tuple[Any, int]:
        if not self.sampling.batched:
            return index, 1
        index = index if isinstance(index, Sized) else list(index)
        return index, len(index)

    def _make_orders(self, indices: Iterator[Any], with_seed_keys: bool) -> Iterator[Order]:
        # Most samplers draw at their first index, which without workers is long after iter().
        self.randomness.write(self._saved.get("at_first_draw", {}))
        self.at_first_draw = self.randomness.read()
        epoch = epoch_in(self.at_first_draw) or self.number
        indices, samples = self._skip(indices, with_seed_keys)
        first = list(itertools.islice(indices, 1))
        drawn = self.randomness.read()
        self.untouched = {name for name in self.untouched if drawn[name] == self.at_start[name]}
        rank, world_size = self.sampling.rank, self.sampling.world_size
        seed_key = None
        for number, index in enumerate(itertools.chain(first, indices)):
            if with_seed_keys:
                index, size = self._size(index)
                seed_key = epoch, samples * world_size + rank, world_size
                samples += size
            if number not in self._left_out:
                yield number, seed_key, index
