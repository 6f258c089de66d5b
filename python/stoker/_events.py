"""What the library's hooks call: its log events, and what is due around a fork."""

import contextlib
import gc
import logging
import sys
import warnings
from types import FrameType

from stoker._errors import LoaderWarning

logger = logging.getLogger("stoker")


def warn(message: str) -> None:
    """Blames the first caller outside stoker and torch, whose DataLoader may lie between."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("stoker", "torch"):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, LoaderWarning, stacklevel=level)


class Listener:
    def log(self, kind: str, message: str, done: int, total: int) -> None:
        if kind == "warning":
            warn(message)
        elif kind == "progress":
            level = logging.INFO if done == total else logging.DEBUG
            logger.log(level, "%s: %d of %s", message, done, total or "?")
        elif kind == "replaced":
            logger.warning("a bad sample was replaced: %s", message)
        else:
            logger.log(logging.WARNING if kind == "restart" else logging.INFO, "%s", message)

    def flush(self) -> None:
        """Before a fork, or the child would print it again; and before a worker leaves."""
        for stream in sys.stdout, sys.stderr:
            with contextlib.suppress(AttributeError, OSError, ValueError):
                stream.flush()

    def forked(self) -> None:
        # The trainer's garbage is not the child's to finalise, or to copy by visiting it.
        gc.freeze()
        # Its thread pool is gone, and would be waited for.
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)
