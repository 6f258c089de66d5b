"""Saving and restoring a dataset that has `state_dict`, in the process that reads it.

The states have the layout of torchdata's, so that either loader resumes the other's checkpoints.
"""

import copy
import inspect
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol, runtime_checkable

from stoker.torch._repeats import WatchedInfo

State = dict[str, Any]
_END = object()
_UNREAD = "_stoker_unread"


@runtime_checkable
class Stateful(Protocol):
    """A dataset, a sampler or an iterator of either, whose position a loader saves with its own."""

    def state_dict(self) -> State: ...

    def load_state_dict(self, state_dict: State) -> None: ...


def is_stateful(thing: Any) -> bool:
    """As isinstance(thing, Stateful), which is too slow to ask for each batch."""
    return hasattr(thing, "state_dict") and hasattr(thing, "load_state_dict")


def state_of(thing: Any) -> Any:
    return thing.state_dict() if is_stateful(thing) else None


def load_into(thing: Any, state: Any) -> None:
    if state is not None and is_stateful(thing):
        thing.load_state_dict(state)


def starts_over(iterator: Iterator[Any]) -> bool:
    """For an iterator that was restored to its end. Some objects hold a loaded position until they
    are read, and would keep it for the next epoch. Others save their end as the next epoch's start,
    and this read has spoilt that: they must be restored again."""
    return next(iterator, _END) is not _END


def goes_on_across_epochs(
    restore: Callable[[], Iterator[Any]],
    begin: Callable[[], Iterator[Any]],
    position: Callable[[], Any],
) -> bool:
    """Whether a new iterator takes up where an unfinished one stood. Restore again afterwards."""

    def after_two_reads(begins_between: bool) -> bytes:
        starts_over(iterator := restore())
        starts_over(begin() if begins_between else iterator)
        return pickle.dumps(position())

    return after_two_reads(True) == after_two_reads(False)


def has_position(state: Mapping[str, Any]) -> bool:
    """Whether the dataset or its iterator had anything to save."""
    of_iterator = (state["fetcher_state"] or {}).get("dataset_iter_state")
    return state["dataset_state"] is not None or of_iterator is not None


class Reading:
    """One epoch's fetcher, with the dataset and the iterator behind it."""

    def __init__(
        self, dataset: Any, make_fetcher: Callable[[], Any], saved: Mapping[str, Any] | None
    ) -> None:
        self._dataset, self._make_fetcher = dataset, make_fetcher
        self._start(saved or {})
        # A generator resets its position only when it is read, so a state from before that holds
        # the last epoch's end.
        self._may_be_stale = _UNREAD in ((saved or {}).get("fetcher_state") or {})
        self._is_unread = not saved or self._may_be_stale
        self._has_loaded = bool(saved)
        if self._ended:
            if starts_over(self._stream):
                self._start(saved or {})
            self._unload()

    def _start(self, saved: Mapping[str, Any]) -> Any:
        load_into(self._dataset, saved.get("dataset_state"))
        self._fetcher = self._make_fetcher()
        self._stream: Any = getattr(self._fetcher, "dataset_iter", None)
        of_fetcher = saved.get("fetcher_state") or {}
        load_into(self._stream, of_fetcher.get("dataset_iter_state"))
        self._ended = bool(of_fetcher.get("fetcher_ended"))
        return self._stream

    def _unload(self) -> None:
        """Hugging Face's stream would start from a loaded position in every later epoch too."""
        if self._has_loaded:
            self._has_loaded = False
            kind: Any = getattr(sys.modules.get("datasets"), "IterableDataset", ())
            if isinstance(self._dataset, kind):
                self._dataset.load_state_dict({})

    def abandon(self, saved: Mapping[str, Any]) -> None:
        """Leaves the dataset as an epoch that was cut short at the saved position would."""

        def restore() -> Any:
            return self._start(copy.deepcopy(saved))

        if self.is_stream and not self._ended:
            goes_on = goes_on_across_epochs(
                restore, lambda: self._start({}), lambda: state_of(self._dataset)
            )
            restore()
            if not goes_on:
                starts_over(self._stream)
            self._unload()

    @property
    def is_stream(self) -> bool:
        return self._stream is not None

    @property
    def is_generator(self) -> bool:
        return inspect.isgenerator(self._stream)

    def fetch(self, index: Any, *seed_key: Any) -> Any:
        if self._ended:
            raise StopIteration
        may_be_stale, self._may_be_stale, self._is_unread = self._may_be_stale, False, False
        try:
            return self._fetcher.fetch(index, *seed_key)
        except StopIteration:
            if not may_be_stale:
                self._ended = self.is_stream
                raise
        finally:
            self._unload()
        self._start({})
        return self.fetch(index, *seed_key)

    def state(self) -> State:
        """It may share objects with the dataset."""
        if not self.is_stream:
            return {"fetcher_state": None, "dataset_state": state_of(self._dataset)}
        ended = self._ended or self._fetcher.ended
        of_fetcher = {"dataset_iter_state": state_of(self._stream), "fetcher_ended": ended}
        return {
            "fetcher_state": of_fetcher | ({_UNREAD: True} if self._is_unread else {}),
            "dataset_state": None if self._stream is self._dataset else state_of(self._dataset),
        }


# What a ticket asks of a worker that reports states.
BATCH_ALONE, BATCH_AND_STATE, STATE_ALONE = range(3)


class Reporter:
    """Stands in a worker's fetcher's place. It takes (what is asked, index), and gives the batch,
    the pickled state or None, and at a stream's end whether the worker's id was read, else None."""

    def __init__(self, saved: Mapping[int, bytes]) -> None:
        self._saved = dict(saved)  # by worker, for the first epoch

    def begin(self, worker: int, dataset: Any, make_fetcher: Callable[[], Any]) -> "Reporter":
        saved = self._saved.pop(worker, None)
        self._worker = worker
        self._reading = Reading(dataset, make_fetcher, pickle.loads(saved) if saved else None)
        return self

    def _state(self) -> bytes:
        return pickle.dumps({"worker_id": self._worker, **self._reading.state()})

    def fetch(self, request: tuple[int, Any], *seed_key: Any) -> list[Any]:
        asked, index = request
        try:
            batch = None if asked == STATE_ALONE else self._reading.fetch(index, *seed_key)
        except StopIteration:
            if not self._reading.is_stream:
                raise
            return [None, self._state(), WatchedInfo.id_was_read]
        return [batch, None if asked == BATCH_ALONE else self._state(), None]
