"""One pass over a loader's sampler, which can be saved and taken up again."""

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sized
from typing import Any

from torch.utils.data import DataLoader

from stoker.torch._dataset_states import (
    State,
    goes_on_across_epochs,
    is_stateful,
    load_into,
    starts_over,
    state_of,
)
from stoker.torch._epoch import Sampling
from stoker.torch._randomness import (
    GLOBALS,
    Randomness,
    Snapshot,
    epoch_in,
    globals_preserved,
    is_epoch,
    samplers_of,
)
from stoker.torch.stateful._samplers import ENDED, BatchSampler, RandomSampler, skip

_OURS = "_stoker_order"


def _detached(state: Any) -> Any:
    """A sampler runs ahead of its saved states, and may go on changing what it gave."""
    if type(state) is dict:
        return {key: _detached(value) for key, value in state.items()}
    return copy.copy(state) if isinstance(state, list | set | dict) else state


class Order:
    """Make it before the sampler's iter(), and then call `begin` or `restore`."""

    def __init__(self, loader: DataLoader[Any], epoch: int, seeded: bool) -> None:
        self.epoch = epoch
        self.count = 0  # of batches
        self._sampler: Any = loader._index_sampler
        self._samplers, self._sampling = samplers_of(loader), Sampling(loader)
        self._seeded = seeded
        self._samples = 0
        self._ended = False
        self._randomness = Randomness(loader)
        self._at_start = self._read()
        self._at_first_draw: Snapshot | None = None

    def _read(self) -> Snapshot:
        return self._randomness.read(leaving_out=GLOBALS if self._sampling.is_stream else ())

    def begin(self, indices: Iterator[Any]) -> None:
        self._indices = indices

    def draw(self) -> tuple[Any, Any] | None:
        """A batch's index and its seed key, or None at the end."""
        if self._ended:
            return None
        is_first = self.count == 0 or self._at_first_draw is None
        try:
            index = self._first() if is_first else next(self._indices)
        except StopIteration:
            self._ended = True
            return None
        self.count += 1
        if not self._seeded:
            return index, None
        if self._sampling.batched and not isinstance(index, Sized):
            index = list(index)
        ranks = self._sampling.world_size
        seed_key = self.epoch, self._samples * ranks + self._sampling.rank, ranks
        self._samples += len(index) if self._sampling.batched else 1
        return index, seed_key

    def _first(self) -> Any:
        """Notes the generators from which a sampler that has no state makes its order."""
        saved = {name: v for name, v in (self._at_first_draw or {}).items() if name in GLOBALS}
        with globals_preserved() if saved else contextlib.nullcontext():
            self._randomness.write(saved)
            self._at_first_draw = before = self._read()
            self.epoch = epoch_in(before) or self.epoch
            index = next(self._indices)
            unused = {name for name, now in self._read().items() if now == self._at_start[name]}
        for name in unused & set(GLOBALS):
            del self._at_start[name], before[name]
        return index

    def state(self) -> State:
        ours = {"epoch": self.epoch, "samples": self._samples, "ended": self._ended}
        return {
            "_index_sampler_state": _detached(state_of(self._sampler)),
            "_sampler_iter_state": _detached(state_of(self._indices)),
            "_sampler_iter_yielded": self.count,
            _OURS: ours | self._generators(),
        }

    def _generators(self) -> State:
        if self._at_first_draw is not None:
            return {"at_start": self._at_start, "at_first_draw": self._at_first_draw}
        at_start = {name: v for name, v in self._at_start.items() if name not in GLOBALS}
        return {"at_start": at_start, "at_first_draw": self._randomness.read(leaving_out=GLOBALS)}

    def complete(self, state: State) -> None:
        """Tells a state from just before the first draw which generators that has used."""
        state[_OURS] |= self._generators()

    def restore_generators(self, saved: Mapping[str, Any]) -> None:
        """In place of `restore`, for a stream that is read again from its start."""
        self._randomness.write(saved.get(_OURS, {}).get("at_first_draw") or {})

    def restore(self, saved: Mapping[str, Any], is_finished: bool) -> None:
        """If the epoch was finished, the sampler stays at the one that the program has set."""
        self.count = saved["_sampler_iter_yielded"]
        ours = saved.get(_OURS, {})
        self.epoch = ours.get("epoch", self.epoch)
        self._samples = ours.get("samples", self.count * self._batch_size())
        epochs = {name: value for name, value in self._read().items() if is_epoch(name)}
        self._at_start = self._read() | ours.get("at_start", {})
        self._at_first_draw = ours.get("at_first_draw")
        if self._at_first_draw is not None and self.count > 0:
            self._at_start = dict(ours["at_start"])
        of_batches = saved["_sampler_iter_state"] if type(self._sampler) is BatchSampler else None
        self._ended = ours.get("ended", False) or ENDED in (of_batches or {})
        self._goes_on = is_finished and not self._ended and self._is_continuous(saved)
        self._load(saved)
        if self._ended and starts_over(self._indices):
            self._load(saved)
        if is_finished:
            self._randomness.write(epochs)

    def _is_continuous(self, saved: Mapping[str, Any]) -> bool:
        with globals_preserved():
            return any(map(is_stateful, self._samplers)) and goes_on_across_epochs(
                lambda: self._load(copy.deepcopy(saved)),
                lambda: iter(self._sampler),
                lambda: [state_of(sampler) for sampler in self._samplers],
            )

    def _batch_size(self) -> int:
        return int(getattr(self._sampler, "batch_size", None) or 1)

    def _load(self, saved: Mapping[str, Any]) -> Any:
        of_iterator = saved["_sampler_iter_state"]
        first_draw = self._at_first_draw or {}
        with globals_preserved():
            self._randomness.write(self._at_start)
            load_into(self._sampler, saved["_index_sampler_state"])
            self._indices = iter(self._sampler)
            self._randomness.write(first_draw)
            load_into(self._indices, of_iterator)
            if isinstance(self._samplers[-1], RandomSampler):  # which has set its generator back
                self._randomness.write(first_draw)
            is_restored = is_stateful(self._sampler) or of_iterator is not None
            if not is_restored and not self._sampling.is_stream:
                skip(self._indices, self.count)
        return self._indices

    def abandon(self) -> None:
        """After `restore`, so that a sampler keeps its loaded position only if it would have."""
        if not self._ended and not self._goes_on:
            starts_over(self._indices)
        self._ended = True
