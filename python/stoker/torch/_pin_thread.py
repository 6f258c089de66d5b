"""The thread that pins batches, or moves them to a device, ahead of the trainer."""

import queue
import threading

import torch

from stoker.torch import _wire
from stoker.torch._devices import Finish, beside_captures
from stoker.torch._unpack import Delivery, Receiver

_LONG_WAIT = 10.0  # seconds; closing the engine cuts it short
_JOIN_PATIENCE = 1.0


class PinThread(threading.Thread):
    """Stands between a Receiver and the trainer. It ends when the engine closes or fails."""

    def __init__(self, receiver: Receiver, finish: Finish) -> None:
        super().__init__(name="stoker-pin", daemon=True)
        self._receiver = receiver
        self._finish = finish
        self._queue: queue.SimpleQueue[Delivery | BaseException] = queue.SimpleQueue()
        self._passed_on = 0

    def run(self) -> None:
        try:
            torch.set_num_threads(1)
            self._finish.enter_thread()
            with beside_captures():
                while True:
                    self._pass_on()
        except BaseException as error:
            self._queue.put(error.with_traceback(None))

    def _pass_on(self) -> None:
        delivery = self._receiver.receive(_LONG_WAIT, self._finish.prepare, self._finish.where)
        if delivery is not None:
            self._queue.put(delivery)
            self._passed_on += 1

    def has_given(self, count: int) -> bool:
        return self._passed_on >= count and self._queue.empty()

    def receive(self, seconds: float) -> Delivery | None:
        try:
            item = self._queue.get(timeout=seconds)
        except queue.Empty:
            return None
        if isinstance(item, BaseException):
            raise RuntimeError(f"Pin memory thread exited unexpectedly: {item}") from item
        if item.outcome != _wire.BATCH:
            return item
        return item._replace(value=self._finish.hand_over(item.value))

    def close(self) -> None:
        """After the engine."""
        if self.is_alive() and self is not threading.current_thread():
            self.join(_JOIN_PATIENCE)
        self._queue = queue.SimpleQueue()
