"""A loader's position across epochs, and the state that saves it."""

import contextlib
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from torch.utils.data import DataLoader

from stoker.torch._epoch import Epoch, Sampling
from stoker.torch._randomness import (
    GLOBALS,
    Randomness,
    Snapshot,
    epoch_in,
    globals_preserved,
    is_epoch,
)

_VERSION = 1
_MARK = "stoker_data_loader"
_SNAPSHOTS = ("now", "at_start", "at_first_draw")
_KINDS: dict[str, Any] = {
    "epoch": int,
    "position": int,
    "stride": int,
    "ahead": list,
    "rank": int,
    "identity": dict,
    "seeds": list | None,
    "last_of": int | None,
    **dict.fromkeys(_SNAPSHOTS, dict),
}


def _without(snapshot: Snapshot, names: set[str]) -> Snapshot:
    return {name: value for name, value in snapshot.items() if name not in names}


def _save_epoch(epoch: Epoch, was_over: bool, unused_batches: int) -> dict[str, Any]:
    now = epoch.randomness.read(leaving_out=epoch.untouched)
    if unused_batches or not (epoch.is_complete or was_over):
        return {
            "epoch": epoch.number,
            "position": epoch.position - unused_batches * epoch.stride,
            "stride": epoch.stride,
            "ahead": epoch.ahead,
            "seeds": epoch.seeds,
            "now": now,
            "at_start": _without(epoch.at_start, epoch.untouched),
            "at_first_draw": _without(epoch.at_first_draw, epoch.untouched),
        }
    # The next epoch's start, with the sampler's epoch moved on: Lightning calls iter() first.
    for name, value in now.items():
        if is_epoch(name) and value == epoch.at_start[name]:
            now[name] += 1
    last_of = None if epoch.ended else epoch_in(epoch.at_start)
    return {"epoch": epoch.number + 1, "seeds": epoch.seeds, "now": now, "last_of": last_of}


def _at_epoch_start(state: Mapping[str, Any]) -> dict[str, Any]:
    return {**state, "position": 0, "ahead": [], "at_start": {}, "at_first_draw": {}}


def _with_epochs_moved(state: Mapping[str, Any], by: int) -> dict[str, Any]:
    now = {name: value + by if is_epoch(name) else value for name, value in state["now"].items()}
    return {**state, "epoch": state["epoch"] + by, "now": now, "last_of": None}


def _check(state: Any) -> None:
    if not isinstance(state, Mapping) or _MARK not in state:
        raise ValueError("this is not the state_dict of a stoker.torch.DataLoader")
    if state[_MARK] != _VERSION:
        raise ValueError(
            f"the DataLoader's state has format {state[_MARK]!r}, and this stoker reads {_VERSION}"
        )
    for name, kind in _KINDS.items():
        value = state.get(name, ...)
        if not isinstance(value, kind) or (kind is int and value < 0):
            raise ValueError(f"the DataLoader's state is damaged: {name!r} is missing or wrong")


class Progress:
    # A `for` loop asks for one batch more than there is. Lightning stops at len().
    loop_exhausts_sampler = True

    def __init__(self) -> None:
        self._next_number = 0
        self._current: Epoch | None = None
        self._was_over = False  # the current epoch had ended when its state was saved
        self._loaded: dict[str, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_current": None}  # a copy of a loader has no iterator

    def save(self, loader: DataLoader[Any], unused_batches: int = 0) -> dict[str, Any]:
        """The newest `unused_batches` count as not handed out."""
        if self._loaded:
            return dict(self._loaded)
        if self._current is None:
            sampling = Sampling(loader)
            unused = set(GLOBALS) - ({"torch"} if loader.generator is None else set())
            state = {"epoch": self._next_number, "now": Randomness(loader).read(unused)}
        else:
            sampling = self._current.sampling
            # Samplers may draw once more as they end, and the next epoch's order follows from that.
            if self.loop_exhausts_sampler and self._current.is_complete and not sampling.is_stream:
                self._current.draw_one_ahead()
            state = _save_epoch(self._current, self._was_over, unused_batches)
        blank = _at_epoch_start({_MARK: _VERSION, "stride": 1, "seeds": None, "last_of": None})
        return {**blank, "rank": sampling.rank, "identity": sampling.identity, **state}

    def load(self, loader: DataLoader[Any], state: Mapping[str, Any]) -> None:
        _check(state)
        loaded, sampling = dict(state), Sampling(loader)
        if loaded["at_start"] and loaded["identity"] != sampling.identity:
            warnings.warn(
                f"the DataLoader's state was saved with {loaded['identity']}, and this loader has "
                f"{sampling.identity}, so the epoch starts again",
                stacklevel=3,
            )
            loaded = _at_epoch_start(loaded)
        if loaded["rank"] != sampling.rank:
            # Ranks that were seeded apart must not all get the generators of the one that saved.
            loaded |= {"rank": sampling.rank, "seeds": None, "ahead": []}
            for key in () if sampling.draws_alike else _SNAPSHOTS:
                loaded[key] = {name: v for name, v in loaded[key].items() if is_epoch(name)}
        if sampling.is_stream and loaded["position"] > 0:
            warnings.warn(
                f"to resume an IterableDataset, its first {loaded['position']} batches are read "
                "again and dropped",
                stacklevel=3,
            )
        Randomness(loader).write(loaded["now"])
        self._loaded, self._current = loaded, None

    def begin_at(self, epoch: int) -> None:
        """Numbers the first epoch of a loader that was never used."""
        if self._next_number == 0 and not self._loaded:
            self._next_number = epoch

    def resume(self, loader: DataLoader[Any], state: Mapping[str, Any], is_over: bool) -> None:
        """As load, for a trainer that says whether it takes the saved epoch for finished."""
        if not self._loaded:
            self.load(loader, state)
        loaded: dict[str, Any] = {**self._loaded, "last_of": None}
        if is_over and loaded["position"] > 0:
            loaded = _at_epoch_start(_with_epochs_moved(loaded, 1))
        elif not is_over and not state["at_start"] and loaded["epoch"] > 0:
            loaded = {**_with_epochs_moved(loaded, -1), "is_over": True}
        Randomness(loader).write(loaded["now"])
        self._loaded = loaded

    def _settle(self, loader: DataLoader[Any]) -> dict[str, Any]:
        """What is left of the loaded state, given the epoch that the sampler has been set to."""
        loaded = self._loaded
        saved = epoch_in(loaded.get("now", {}))
        actual = None if saved is None else epoch_in(Randomness(loader).read(GLOBALS))
        if saved is None or actual is None:
            return loaded
        if actual == loaded["last_of"]:
            return {**loaded, "epoch": loaded["epoch"] - 1, "is_over": True}
        if actual > saved and loaded["at_start"]:
            return _at_epoch_start({**loaded, "epoch": loaded["epoch"] + actual - saved})
        return loaded

    @contextlib.contextmanager
    def first_seeds(self, loader: DataLoader[Any]) -> Iterator[list[Any] | None]:
        """Around the drawing of workers' seeds. Gives any saved ones instead, and takes the draw
        back, where the run that saved them would not have drawn now."""
        loaded = self._settle(loader)
        goes_on = loaded.get("at_start") or loaded.get("is_over")
        if not (goes_on or (loader.persistent_workers and loaded.get("seeds"))):
            yield None
            return
        randomness = Randomness(loader)
        before = randomness.read()
        yield loaded["seeds"]
        randomness.write(before)

    @contextlib.contextmanager
    def begin(self, loader: DataLoader[Any]) -> Iterator[Epoch]:
        """Around the start of the sampler, which a resumed epoch repeats with the saved numbers."""
        loaded = self._settle(loader)
        self._loaded, self._was_over = {}, bool(loaded.get("is_over"))
        number = loaded.get("epoch", self._next_number)
        self._next_number = number + 1
        with globals_preserved() if loaded.get("at_start") else contextlib.nullcontext():
            self._current = epoch = Epoch(loader, number, loaded)
            yield epoch
        if loaded.get("is_over"):
            epoch.randomness.write(epoch.at_start)


def progress_of(loader: DataLoader[Any]) -> Progress:
    # Not by assignment, which Lightning would record and repeat on the loader that it rebuilds.
    progress: Progress = vars(loader).setdefault("_stoker_progress", Progress())
    return progress
