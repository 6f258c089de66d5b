"""Exact resuming under Lightning, from every kind of checkpoint.

Lightning saves a loader's state in each checkpoint, but loads it only in mid-epoch, and tells the
loader nothing when it takes the saved epoch for finished. It also keeps only rank 0's state. It has
no hook for any of this, so two methods of its loop are wrapped. They do nothing more than before
for loaders that are not stoker's.
"""

import functools
import math
import sys
from collections.abc import Callable
from typing import Any, Protocol

from stoker._errors import StateError
from stoker._events import warn

State = dict[str, Any]
# Of an entry after the loaders' states, which has all ranks' states by each loader's number.
_ALL_RANKS = "stoker_all_ranks"


class Resumable(Protocol):
    """What Lightning's loop needs of a loader."""

    def begin_at(self, epoch: int) -> None:
        """Makes a loader that was never used start with this epoch."""

    def differs_by_rank(self) -> bool:
        """Whether one rank's state is not enough for the others."""

    def choose(self, states: list[State], rank: int, ranks: int) -> Any:
        """What this rank loads, given those of all the ranks that saved."""

    def resume(self, state: Any, epoch_is_over: bool) -> None:
        """The next iter() gives the next epoch, or else what is left of the saved one."""

    def expect_lookahead(self) -> None:
        """Lightning will fetch one batch ahead, as it does from a loader with no len()."""

    def state_before_lookahead(self, fetched_ahead: bool) -> State: ...


# Each wraps a loader of its own kind, and gives None for any other.
finders: list[Callable[[Any], Resumable | None]] = []


def join() -> None:
    """For a loader to call from a method that Lightning uses before it loads states."""
    for package in "lightning.pytorch", "pytorch_lightning":
        kind: Any = getattr(sys.modules.get(f"{package}.loops.fit_loop"), "_FitLoop", None)
        if hasattr(kind, "_load_combined_loader_states") and not hasattr(kind, "_stoker_joined"):
            kind._stoker_joined = True
            kind._load_combined_loader_states = _loading(kind._load_combined_loader_states)
            kind.on_save_checkpoint = _saving(kind.on_save_checkpoint)


def _resumable_for(loader: Any) -> Resumable | None:
    return next(filter(None, (find(loader) for find in finders)), None)


def _is_stateful(loader: Any) -> bool:
    return hasattr(loader, "state_dict") and hasattr(loader, "load_state_dict")


def _our_loaders(loop: Any) -> tuple[dict[int, Resumable], int]:
    """By the number of each one's state in a checkpoint; and how many states that has."""
    loaders = loop._combined_loader.flattened if loop._combined_loader is not None else []
    found = [_resumable_for(loader) for loader in filter(_is_stateful, loaders)]
    return {number: each for number, each in enumerate(found) if each}, len(found)


def _lend_state_methods(loop: Any) -> None:
    """To torch's own loaders under install(), unless the checkpoint was made without them."""
    loaders = loop._combined_loader.flattened
    saved = loop._combined_loader_states_to_load
    if saved and len(saved) == sum(map(_is_stateful, loaders)):
        return
    for loader in loaders:
        if not _is_stateful(loader) and (resumable := _resumable_for(loader)):
            vars(loader).update(resumable.state_methods())  # type: ignore[attr-defined]


def _add_other_ranks(loop: Any, states: list[State]) -> None:
    """Lightning needs all ranks to save together, but after an exception one may save alone."""
    distributed, trainer = sys.modules["torch"].distributed, loop.trainer
    own = {n: states[n] for n, each in _our_loaders(loop)[0].items() if each.differs_by_rank()}
    if own and trainer.world_size > 1 and distributed.is_initialized() and not trainer.interrupted:
        ranks: list[Any] = [None] * distributed.get_world_size()
        distributed.all_gather_object(ranks, own)
        states.append({_ALL_RANKS: {number: [rank[number] for rank in ranks] for number in own}})


def _take_all_ranks(states: list[State]) -> dict[int, list[State]]:
    has_them = states and isinstance(states[-1], dict) and _ALL_RANKS in states[-1]
    return states.pop()[_ALL_RANKS] if has_them else {}


def _starts_an_epoch(loop: Any) -> bool:
    """Whether Lightning will go on with an epoch's first batch."""
    progress = loop.epoch_loop.batch_progress
    in_batch_end_hook = progress.total.completed == progress.total.processed - 1
    return (
        not loop.restarting
        or progress.current.ready == 0
        or (progress.is_last_batch and in_batch_end_hook)
    )


def _leave_finished_epoch(loop: Any) -> None:
    """From two kinds of checkpoint, Lightning would enter it again and count it as one more."""
    epochs, batches = loop.epoch_progress.current, loop.epoch_loop.batch_progress
    if epochs.started < epochs.ready:  # made in on_train_epoch_start
        batches.reset_on_run()
    elif epochs.processed == epochs.ready and batches.is_last_batch:  # at the end, with max_steps
        super(type(loop), type(loop)).restarting.fset(loop, False)


def _resume(loop: Any, resumable: Resumable, state: Any) -> None:
    try:
        resumable.resume(state, _starts_an_epoch(loop))
    except StateError as error:  # Lightning has loaded those that it cannot do without
        epoch = loop.epoch_progress.current.processed
        warn(f"{error}. The loader begins epoch {epoch} afresh")
        resumable.begin_at(epoch)


def _loading(original: Callable[[Any], None]) -> Callable[[Any], None]:
    @functools.wraps(original)
    def load(loop: Any) -> None:
        states = loop._combined_loader_states_to_load = list(loop._combined_loader_states_to_load)
        of_all_ranks = _take_all_ranks(states)
        _lend_state_methods(loop)
        resumables, count = _our_loaders(loop)
        resumes = bool(resumables) and len(states) == count
        if resumes:
            _leave_finished_epoch(loop)
            place = loop.trainer.global_rank, loop.trainer.world_size
            for number in resumables.keys() & of_all_ranks.keys():
                states[number] = resumables[number].choose(of_all_ranks[number], *place)
        original(loop)
        for number, resumable in resumables.items():
            if math.inf in loop._combined_loader.limits:
                resumable.expect_lookahead()
            if resumes:
                _resume(loop, resumable, states[number])
            else:  # as with reload_dataloaders_every_n_epochs, which makes new loaders
                resumable.begin_at(loop.epoch_progress.current.processed)
        if resumes:
            loop._combined_loader_states_to_load = []

    return load


def _saving(original: Callable[[Any], State]) -> Callable[[Any], State]:
    @functools.wraps(original)
    def save(loop: Any) -> State:
        saved = original(loop)
        fetcher = loop._data_fetcher
        if hasattr(fetcher, "batches") and fetcher.length is None:
            for number, resumable in _our_loaders(loop)[0].items():
                state = resumable.state_before_lookahead(bool(fetcher.batches))
                saved["combined_loader"][number] = state
        _add_other_ranks(loop, saved.get("combined_loader", []))
        return saved

    return save
