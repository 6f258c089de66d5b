"""The class that users meet."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from torch.utils.data import IterableDataset

from stoker import _lightning
from stoker._errors import StateError
from stoker.torch._dataset_states import State
from stoker.torch._loader import DataLoader
from stoker.torch._randomness import epoch_in, samplers_of
from stoker.torch.stateful._in_process import FINISHED, InProcessIterator
from stoker.torch.stateful._samplers import BatchSampler, RandomSampler
from stoker.torch.stateful._with_workers import WorkerIterator

T_co = TypeVar("T_co", covariant=True)

_INHERITED = inspect.signature(DataLoader.__init__)


def _sampler_part(state: Mapping[str, Any]) -> Mapping[str, Any]:
    part: Mapping[str, Any] = state.get("_snapshot", {}).get("_main_snapshot", state)
    return part


def _steps_in(state: Mapping[str, Any]) -> int:
    if "_snapshot" not in state:
        return int(state["_num_yielded"])
    return int(state["_snapshot"]["_snapshot_step"] + state["_steps_since_snapshot"])


class StatefulDataLoader(DataLoader[T_co]):
    """stoker's DataLoader, with the interface and the states of torchdata's class of this name.

    Its state includes those of the dataset, the sampler and their iterators, wherever they have
    `state_dict` and `load_state_dict`.

    snapshot_every_n_steps: how often the workers send their states. Resuming reads the batches
        since the last time again.
    """

    _iterator: Any

    def __init__(self, *args: Any, snapshot_every_n_steps: int | None = 1, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if (snapshot_every_n_steps or 0) < 0:
            raise ValueError(f"snapshot_every_n_steps is negative: {snapshot_every_n_steps}")
        self.snapshot_every_n_steps = snapshot_every_n_steps
        self.next_iter_state: Mapping[str, Any] | None = None
        self._is_waiting = False  # state_dict() made the iterator, and iter() has yet to give it
        self._next_epoch = 0
        self._may_skip_the_rest = False  # of a resumed epoch, as Lightning does after validating
        self._keeps_last_state = False
        self._last_state: State | None = None  # from before the newest batch
        given = _INHERITED.bind(self, *args, **kwargs).arguments
        # Through __dict__, since torch forbids setting these by now.
        if given.get("shuffle") and not isinstance(self.dataset, IterableDataset):
            self.__dict__["sampler"] = RandomSampler(self.dataset, generator=self.generator)  # type: ignore[arg-type]
        if self.batch_size is not None:
            batches = BatchSampler(self.sampler, self.batch_size, self.drop_last)
            self.__dict__["batch_sampler"] = batches

    # Frameworks rebuild a loader from its signature.
    __init__.__signature__ = _INHERITED.replace(  # type: ignore[attr-defined]
        parameters=[
            *_INHERITED.parameters.values(),
            inspect.signature(__init__).parameters["snapshot_every_n_steps"],
        ]
    )

    def _get_iterator(self) -> Any:
        saved = self.next_iter_state
        if saved is not None:
            workers = _sampler_part(saved).get("_num_workers", 0)
            if workers != self.num_workers:  # of the type that torchdata raises
                raise AssertionError(
                    f"the state was saved with num_workers={workers}, and this loader has "
                    f"{self.num_workers}; stoker.torch.DataLoader can resume with another number"
                )
        if self.num_workers > 0:
            self.check_worker_number_rationality()
        kind = WorkerIterator if self.num_workers > 0 else InProcessIterator
        iterator = kind(self, self._options(), self._next_epoch, saved)
        self.next_iter_state = None
        return iterator

    def _begin_epoch(self) -> None:
        if self._iterator is None:
            self._iterator = self._get_iterator()
        elif self.persistent_workers:
            self._iterator._reset(self)
        else:
            if self._may_skip_the_rest and isinstance(self._iterator, InProcessIterator):
                self._iterator.cut_short()
            self._next_epoch, self._iterator = self._iterator.order.epoch + 1, None
            self._iterator = self._get_iterator()

    def __iter__(self) -> Any:
        _lightning.join()
        if not self._is_waiting:
            self._begin_epoch()
        self._is_waiting = False
        if self._iterator.finished:  # a state from an epoch's end leads to the next
            self._begin_epoch()
        return self._noting_states(self._iterator) if self._keeps_last_state else self._iterator

    def _noting_states(self, iterator: Any) -> Iterator[Any]:
        self._last_state = iterator.state_dict()
        for batch in iterator:
            yield batch
            self._last_state = iterator.state_dict()

    def state_dict(self) -> State:
        """The place after the last batch that was handed out. Before the first iter(), this starts
        the workers, to ask them."""
        if self._iterator is None:
            self._begin_epoch()
            self._is_waiting = True
        state: State = self._iterator.state_dict()
        return state

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Makes the next iter() go on from there. An empty state starts afresh."""
        if not isinstance(state_dict, Mapping) or (state_dict and FINISHED not in state_dict):
            raise ValueError("this is not the state_dict of a StatefulDataLoader")
        self._iterator, self._is_waiting = None, False
        self.next_iter_state = state_dict or None


class _Resumable:
    """The loader, as Lightning's loop needs it. That calls iter() before it sets the epoch."""

    def __init__(self, loader: StatefulDataLoader[Any]) -> None:
        self._loader = loader

    def begin_at(self, epoch: int) -> None:
        self._loader._next_epoch = epoch
        for sampler in samplers_of(self._loader):
            if hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)

    def differs_by_rank(self) -> bool:
        return True

    def choose(self, states: list[State], rank: int, ranks: int) -> State:
        if len(states) != ranks:
            raise StateError(
                f"the StatefulDataLoader's states are from {len(states)} ranks, and there are now "
                f"{ranks}; stoker.torch.DataLoader can resume with another number"
            )
        return states[rank]

    def resume(self, state: State, epoch_is_over: bool) -> None:
        epoch_is_over = epoch_is_over and _steps_in(state) > 0
        self._loader.load_state_dict({**state, FINISHED: epoch_is_over})
        self._loader._may_skip_the_rest = True
        ours = _sampler_part(state).get("_stoker_order", {})
        if epoch_is_over and (epoch := epoch_in(ours.get("at_first_draw") or {})) is not None:
            self.begin_at(epoch + 1)

    def expect_lookahead(self) -> None:
        self._loader._keeps_last_state = True

    def state_before_lookahead(self, fetched_ahead: bool) -> State:
        return (fetched_ahead and self._loader._last_state) or self._loader.state_dict()


_lightning.finders.append(
    lambda loader: _Resumable(loader) if isinstance(loader, StatefulDataLoader) else None
)
