"""A DataLoader, as Lightning's loop needs it."""

import functools
from typing import Any

from torch.utils.data import DataLoader, IterableDataset

from stoker._lightning import State
from stoker.torch._progress import progress_of


class ResumableLoader:
    def __init__(self, loader: DataLoader[Any]) -> None:
        self._loader, self._progress = loader, progress_of(loader)
        self._progress.loop_exhausts_sampler = False

    def state_methods(self) -> dict[str, Any]:
        return {
            "state_dict": functools.partial(self._progress.save, self._loader),
            "load_state_dict": functools.partial(self._progress.load, self._loader),
        }

    def begin_at(self, epoch: int) -> None:
        self._progress.begin_at(epoch)

    def differs_by_rank(self) -> bool:
        return isinstance(self._loader.dataset, IterableDataset)  # its order may follow its seeds

    def choose(self, states: list[State], rank: int, ranks: int) -> State:
        return states[rank if len(states) == ranks else 0]

    def resume(self, state: State, epoch_is_over: bool) -> None:
        self._progress.resume(self._loader, state, epoch_is_over)

    def expect_lookahead(self) -> None:
        pass

    def state_before_lookahead(self, fetched_ahead: bool) -> State:
        return self._progress.save(self._loader, unused_batches=int(fetched_ahead))
