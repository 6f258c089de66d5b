"""Telling the user, once for a loader, that `native=True` would help or does nothing."""

import contextlib
import time
from typing import Any

from torch.utils.data import DataLoader

from stoker._errors import LoaderWarning
from stoker._events import logger, warn
from stoker.torch._options import Options
from stoker.torch.native._datasets import leaves_of, reason_against
from stoker.torch.native._explain import explain, is_native, verdicts_on

# A loader is slow once it has been waited for this long, and for this share of the time.
_SLOW_SECONDS, _SLOW_SHARE = 1.0, 0.25


def _say(message: str) -> None:
    """Advice does not end a program that turns warnings into errors."""
    try:
        warn(message)
    except LoaderWarning:
        logger.warning(message)


class _Stopwatch:
    """Stands around each wait for a batch."""

    def __init__(self) -> None:
        self.has_spoken = False
        self._waited = self._passed = 0.0
        self.begin_epoch()

    def begin_epoch(self) -> None:
        self._last_end: float | None = None

    def __enter__(self) -> None:
        self._start = time.monotonic()

    def __exit__(self, *exception: object) -> None:
        now = time.monotonic()
        if self._last_end is not None:  # the first wait is for the workers to start
            self._waited += now - self._start
            self._passed += now - self._last_end
        self._last_end = now
        if not self.has_spoken and self._waited > max(_SLOW_SECONDS, _SLOW_SHARE * self._passed):
            self.has_spoken = True
            _say(
                "the loop is waiting for this DataLoader, and native=True would decode and "
                "transform its images several times as fast. loader.explain() has the details, "
                "and native=False turns this message off"
            )


def _would_gain(leaf: Any) -> bool:
    """Most is gained where the decoder knows the crop."""
    return not reason_against(leaf) and next(verdicts_on(leaf.transform), ("", False))[1]


def stopwatch_for(loader: DataLoader[Any], options: Options) -> Any:
    """A context manager for the waits of one epoch."""
    watch = vars(loader).get("_stoker_stopwatch") or _Stopwatch()
    is_due = options.native is None and not watch.has_spoken
    if not (is_due and any(map(_would_gain, leaves_of(loader.dataset)))):
        return contextlib.nullcontext()
    vars(loader)["_stoker_stopwatch"] = watch
    watch.begin_epoch()
    return watch


def warn_if_unused(loader: DataLoader[Any]) -> None:
    """For a loader that was itself given native=True."""
    if not vars(loader).get("_stoker_warned") and not is_native(loader.dataset):
        vars(loader)["_stoker_warned"] = True
        _say(f"native=True changes nothing here. {explain(loader.dataset, True)}")
