"""Copies of a GPU batch's small tensors, so that keeping labels does not keep images."""

from typing import Any

from stoker._streams import describe


class Clones:
    """Made by torch on the current stream, for which the batch is guarded already."""

    def __init__(self, torch: Any, device: str, originals: list[Any]) -> None:
        self._cuda, self._device = torch.cuda, device
        self.tensors = [original.clone() for original in originals]
        self._made = self._cuda.current_stream(device).record_event()

    def record_stream(self, stream: Any) -> None:
        """Makes another stream wait for them, and keeps their memory until it is done."""
        if not hasattr(stream, "wait_event") or not hasattr(stream, "cuda_stream"):
            handle = describe(stream).handle
            stream = (
                self._cuda.ExternalStream(handle, self._device)
                if handle
                else self._cuda.default_stream(self._device)
            )
        stream.wait_event(self._made)
        for tensor in self.tensors:
            tensor.record_stream(stream)

    def record_current_stream(self) -> None:
        self.record_stream(self._cuda.current_stream(self._device))
