"""One set of workers at work: tickets go out in torch's pattern, and batches come back."""

import time
from collections import deque
from multiprocessing.util import Finalize
from typing import Any

from stoker.torch import _wire
from stoker.torch._crew import Crew
from stoker.torch._devices import Finish
from stoker.torch._pin_thread import PinThread
from stoker.torch._unpack import Delivery, Receiver
from stoker.torch._worker import Setup

# In seconds. Between two slices of a wait, Python runs signal handlers and the crew is looked at.
_SLICE = 0.05
# To leave in: busy workers may be stuck, and idle ones have only their exit handlers to run.
_BUSY_GRACE, _IDLE_GRACE = 1.0, 5.0


class Team:
    """It closes when `owner` is collected, and at the latest when the process exits."""

    def __init__(self, owner: Any, context: Any, setup: Setup) -> None:
        self.crew = Crew(context, setup)
        self.pin_thread: PinThread | None = None
        self.owed: list[deque[int]] = [deque() for _ in range(setup.count)]
        self.outstanding = 0
        self._submitted = 0
        self._inbox: Receiver | PinThread | None = None
        self._next_check = 0.0
        self._failure = ""
        # It runs before multiprocessing's own exit handler, which waits for workers without end.
        self.close = Finalize(owner, self._close, exitpriority=10)

    def open(self, depth: int, in_order: bool, max_restarts: int, finish: Finish | None) -> None:
        gpu = finish.gpu if finish else None
        try:
            self.crew.open(
                depth=depth,
                max_restarts=max_restarts,
                any_order=not in_order,
                pin_for=-1 if gpu is None else gpu,
            )
            self._inbox = receiver = Receiver(self.crew.engine, registered=gpu is not None)
            if finish:
                self._inbox = self.pin_thread = PinThread(receiver, finish)
                self.pin_thread.start()
        except BaseException:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        return self.close.still_active()

    def submit(self, worker: int, number: int, ticket: tuple[Any, ...]) -> None:
        self.crew.engine.submit(worker, _wire.dump_ticket(number, ticket))
        self._submitted += 1
        self.outstanding += 1
        self.owed[worker].append(number)

    def receive(self, timeout: float) -> Delivery | None:
        """None if nothing is outstanding."""
        waited = 0.0
        while self.outstanding > 0:
            start = time.monotonic()
            seconds = min(_SLICE, timeout - waited) if timeout else _SLICE
            if (delivery := self._receive_within(seconds, start)) is not None:
                self.outstanding -= 1
                self.owed[delivery.worker].remove(delivery.number)
                return delivery
            # A slice counts for no more than was asked, so Ctrl-Z cannot cause a timeout.
            waited += min(time.monotonic() - start, seconds)
            if timeout and waited >= timeout - 1e-6:
                raise RuntimeError(self._describe_timeout(timeout))
        return None

    def _receive_within(self, seconds: float, now: float) -> Delivery | None:
        if self._inbox is None:
            raise RuntimeError(self._failure or "the DataLoader's workers have been shut down")
        if now >= self._next_check and self.crew.is_ours():
            self._next_check = now + _SLICE / 2
            self.crew.attend()
            self._forget_lost_tickets(self._inbox)
        try:
            return self._inbox.receive(seconds if self.outstanding else 0)
        except RuntimeError as error:
            death = self.crew.last_death
            self._failure = f"{death} ({error.__cause__ or error})" if death else str(error)
            self.close()
        raise RuntimeError(self._failure)

    def _forget_lost_tickets(self, receiver: Receiver | PinThread) -> None:
        # A KeyboardInterrupt can strike between the taking of a batch and its counting.
        if receiver.has_given(self._submitted):
            self.outstanding = 0
            for numbers in self.owed:
                numbers.clear()

    def _describe_timeout(self, timeout: float) -> str:
        late = min((numbers[0], worker) for worker, numbers in enumerate(self.owed) if numbers)[1]
        return f"DataLoader timed out after {timeout} seconds. {self.crew.show_stack(late)}"

    def _close(self) -> None:
        self._inbox = None
        try:
            self.crew.close(_BUSY_GRACE if self.outstanding else _IDLE_GRACE)
        finally:
            if self.pin_thread is not None:
                self.pin_thread.close()
