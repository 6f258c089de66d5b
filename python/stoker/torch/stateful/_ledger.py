"""Where the trainer stands, while the sampler and the workers run ahead of it.

A snapshot holds the sampler's state and each worker's, as they were after one batch. A loader's
state is its newest snapshot and the number of batches since, which resuming reads again and drops.
"""

import pickle
from collections.abc import Mapping
from typing import Any

from stoker.torch._dataset_states import State, has_position

_UNORDERED = "_stoker_unordered"


def saved_by_workers(saved: Mapping[str, Any]) -> dict[int, bytes]:
    """Nothing if the dataset has no state."""
    states = saved["_snapshot"]["_worker_snapshots"]
    if not any(map(has_position, states.values())):
        return {}
    return {worker: pickle.dumps(states[f"worker_{worker}"]) for worker in range(len(states))}


class Ledger:
    """For one epoch. A step is a batch, or an exception in a batch's place."""

    def __init__(self, main: State, workers: list[bytes], interval: int, in_order: bool) -> None:
        """`main` is the sampler's state, and `interval` 0 means no snapshot after this one."""
        self.steps = 0
        self.last_worker = len(workers) - 1
        self.has_positions = any(has_position(pickle.loads(state)) for state in workers)
        self.counts = [0] * len(workers)  # of each worker's steps
        self.ahead: dict[int, State | None] = {}  # tickets that were answered before their turn
        self._interval, self._in_order = interval if in_order else 1, in_order
        self._main: State | None = main  # None, as a worker's, if the last step brought no state
        self._workers: list[bytes | None] = list(workers)
        self._in_turn = 0  # tickets answered, with none missing between
        self._take_snapshot()

    def wants_state(self, outstanding: int) -> bool:
        """For the next ticket: whether it may be its worker's last before a snapshot."""
        reach = outstanding + len(self._workers) + 1
        return self._interval > 0 and self.steps % self._interval + reach >= self._interval

    def note_step(self, number: int, worker: int, main: State | None, own: bytes | None) -> None:
        self.steps += 1
        self.counts[worker] += 1
        self.last_worker = worker
        # After an exception a worker says nothing, and out of order no step can be repeated.
        if own is not None or (self.has_positions and self._in_order):
            self._workers[worker] = own
        self._note_answer(number, main)
        if self._interval and self.steps % self._interval == 0:
            self._take_snapshot()

    def note_end(self, number: int, worker: int, main: State | None, own: bytes) -> None:
        self._workers[worker] = own
        self._note_answer(number, main or self._main)

    def _note_answer(self, number: int, main: State | None) -> None:
        self.ahead[number] = main
        self._catch_up()

    def _catch_up(self) -> None:
        while self._in_turn in self.ahead:
            self._main = self.ahead.pop(self._in_turn)
            self._in_turn += 1

    def note_left_out(self, number: int, main: State | None) -> None:
        """A ticket that the saved run had answered before its turn."""
        self._note_answer(number, main)

    def note_finish(self, main: State) -> None:
        self._main = main
        self._take_snapshot()

    def _take_snapshot(self) -> None:
        if self._main is not None and None not in self._workers:
            self._snapshot = self.steps, self.last_worker, self._main, tuple(self._workers)

    def state(self) -> State:
        step, last_worker, main, workers = self._snapshot
        of_workers = {f"worker_{n}": pickle.loads(own or b"") for n, own in enumerate(workers)}
        state: State = {
            "_snapshot": {
                "_snapshot_step": step,
                "_last_yielded_worker_id": last_worker,
                "_main_snapshot": main,
                "_worker_snapshots": of_workers,
            },
            "_steps_since_snapshot": self.steps - step,
        }
        if not self._in_order:
            state[_UNORDERED] = {"ahead": sorted(self.ahead), "counts": list(self.counts)}
        return state

    def go_on_from(self, saved: Mapping[str, Any], is_stream: bool) -> None:
        """On a new ledger that was given the saved states."""
        snapshot, unordered = saved["_snapshot"], unordered_part(saved)
        self.steps = snapshot["_snapshot_step"]
        self.last_worker = snapshot["_last_yielded_worker_id"]
        self._in_turn = snapshot["_main_snapshot"]["_sampler_iter_yielded"]
        self.counts = list(unordered.get("counts", self.counts))
        if not is_stream:
            self.ahead = dict.fromkeys(unordered.get("ahead", ()))
        self._take_snapshot()


def unordered_part(saved: Mapping[str, Any]) -> Mapping[str, Any]:
    """Under in_order=False: the tickets answered early, and how many steps each worker gave."""
    part: Mapping[str, Any] = saved.get(_UNORDERED, {})
    return part
