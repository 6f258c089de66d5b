"""The iterator of a StatefulDataLoader with workers."""

from collections.abc import Mapping
from typing import Any

from torch.utils.data import DataLoader, IterableDataset
from torch.utils.data import dataloader as stock

from stoker.torch import _wire
from stoker.torch._dataset_states import BATCH_ALONE, BATCH_AND_STATE, STATE_ALONE, Reporter, State
from stoker.torch._options import Options
from stoker.torch._team_iterator import TeamIterator
from stoker.torch._unpack import Delivery
from stoker.torch.stateful._in_process import (
    FINISHED,
    describe_short_stream,
    starting_from,
    warn_of_replay,
)
from stoker.torch.stateful._ledger import Ledger, saved_by_workers, unordered_part
from stoker.torch.stateful._order import Order


class WorkerIterator(TeamIterator):
    def __init__(
        self, loader: DataLoader[Any], options: Options, epoch: int, saved: Mapping[str, Any] | None
    ) -> None:
        with starting_from(saved):
            stock._BaseDataLoaderIter.__init__(self, loader)
        self._interval: int = getattr(loader, "snapshot_every_n_steps", None) or 0
        self._is_stream = isinstance(self._dataset, IterableDataset)
        self._saved, self._next_epoch = saved, epoch
        if saved is not None:
            self._base_seed = saved["_snapshot"]["_main_snapshot"]["_base_seed"]
            self._shared_seed = saved["_snapshot"]["_main_snapshot"]["_shared_seed"]
        self._open(loader, options)

    def _reset(self, loader: DataLoader[Any], first_iter: bool = False) -> None:
        saved, self._saved = self._saved, None
        positions = saved_by_workers(saved) if saved else {}
        self._ready_workers(loader, first_iter, Reporter(positions))
        epoch = self._next_epoch if first_iter else self.order.epoch + 1
        self.order: Order = Order(loader, epoch, self._options.sample_seed is not None)
        with starting_from(saved):
            stock._BaseDataLoaderIter._reset(self, loader, first_iter)
        self.order.begin(self._sampler_iter)
        self.finished = False
        self._sent: dict[int, State | None] = {}  # the sampler's state after each ticket under way
        self._left_out: set[int] = set()
        self._to_drop = [0] * self._num_workers
        states = self._ask_for_states()
        if saved is None:
            self._open_ledger(main := self._main_state(), states)
            self._top_up()
            self.order.complete(main)
        elif self._is_stream and not positions:
            self.order.restore_generators(saved["_snapshot"]["_main_snapshot"])
            self._open_ledger(self._main_state(), states)
            self._read_again(saved)
        else:
            self._go_on_from(saved, list(positions.values()) or states)

    def _ask_for_states(self) -> list[bytes]:
        """This is also where a worker that could not start says so."""
        for worker in range(self._num_workers):
            self._submit(worker, 0, None, (STATE_ALONE, None))
        answers = sorted(iter(lambda: self._team.receive(self._timeout), None), key=lambda a: a[1])
        for answer in answers:
            if answer.outcome != _wire.BATCH:
                answer.value.reraise()
        return [answer.value[1] for answer in answers]

    def _open_ledger(self, main: State, states: list[bytes]) -> None:
        self._ledger = Ledger(main, states, self._interval, self._in_order)
        if self._ledger.has_positions and self._options.max_restarts:
            raise ValueError(
                "max_restarts needs a dataset without state_dict: a new worker would not have the "
                "state of the one that died"
            )

    def _go_on_from(self, saved: Mapping[str, Any], states: list[bytes]) -> None:
        main = saved["_snapshot"]["_main_snapshot"]
        self.order.restore(main, saved[FINISHED])
        self._open_ledger(main, states)
        self._ledger.go_on_from(saved, self._is_stream)
        self._left_out = set(self._ledger.ahead)
        self._turn = self._ledger.last_worker + 1
        self._top_up()
        self._replay(saved["_steps_since_snapshot"], saved[FINISHED])

    def _read_again(self, saved: Mapping[str, Any]) -> None:
        """For a stream that has no state."""
        steps = saved["_snapshot"]["_snapshot_step"] + saved["_steps_since_snapshot"]
        steps = 0 if saved[FINISHED] else steps
        warn_of_replay(steps)
        if steps and (counts := unordered_part(saved).get("counts")):
            self._to_drop, self._ledger.counts = list(counts), list(counts)
            self._ledger.steps, steps = steps, 0
        self._top_up()
        self._replay(steps, saved[FINISHED])

    def _replay(self, steps: int, is_finished: bool) -> None:
        wanted = self._ledger.steps + steps
        while self._ledger.steps < wanted:
            if self._step() is None:
                raise ValueError(describe_short_stream(self._ledger.steps, wanted))
        self._num_yielded, self.finished = wanted, is_finished

    def _main_state(self) -> State:
        return {
            **self.order.state(),
            "_num_workers": self._num_workers,
            "_IterableDataset_len_called": self._IterableDataset_len_called,
            "_shared_seed": self._shared_seed,
            "_base_seed": self._base_seed,
        }

    def _order_from(self, worker: int) -> bool:
        while (drawn := self.order.draw()) is not None:
            number, (index, seed_key) = self.order.count - 1, drawn
            wanted = self._ledger.wants_state(self._team.outstanding)
            main = self._main_state() if wanted else None
            if number in self._left_out:
                self._ledger.note_left_out(number, main)
                continue
            self._sent[number] = main
            asked = BATCH_AND_STATE if wanted and self._ledger.has_positions else BATCH_ALONE
            self._submit(worker, number, seed_key, (asked, index))
            return True
        return False

    def _step(self) -> Delivery | None:
        """The next batch or failure, or None at the epoch's end."""
        while (delivery := self._team.receive(self._timeout)) is not None:
            number, worker, outcome, value = delivery
            batch, state, id_was_read = value if outcome == _wire.BATCH else (value, None, None)
            main = self._sent.pop(number)
            is_step = id_was_read is None and self._to_drop[worker] == 0
            if is_step:
                self._ledger.note_step(number, worker, main, state)
            elif id_was_read is None:
                self._to_drop[worker] -= 1
                self._ledger.note_left_out(number, main)
            else:
                self._ledger.note_end(number, worker, main, state or b"")
                self._retire(worker, id_was_read)
            self._top_up()
            if is_step:
                return delivery._replace(value=batch)
        return None

    def _next_data(self) -> Any:
        if (delivery := self._step()) is not None:
            return self._hand_out(delivery)
        if not self.finished:
            self._ledger.note_finish(self._main_state())
        self.finished = True
        raise self._end()

    def state_dict(self) -> State:
        return {**self._ledger.state(), FINISHED: self.finished}
