"""Brings exceptions of datasets and functions from the workers to the trainer.

The library carries only a short message. So a worker appends the rest to a file in memory, which
needs no lock, and the trainer finds it there by that message.
"""

import base64
import contextlib
import fcntl
import json
import os
import pickle
import traceback
import weakref
from typing import NoReturn

from stoker._errors import Error
from stoker._native import memory_file

_MAX_SUMMARY = 400
_MAX_BYTES = 64 << 20  # past this, failures come with their message alone


class Failures:
    def __init__(self) -> None:
        self._file = -1
        self._recorded: set[str] = set()

    def open(self) -> None:
        """Before the workers are forked."""
        if self._file < 0:
            self._file = memory_file("map-failures")  # workers close those named "stoker-"
            weakref.finalize(self, os.close, self._file)
            fcntl.fcntl(self._file, fcntl.F_SETFL, os.O_APPEND)

    def record(self, title: str, error: BaseException) -> bytes:
        """In a worker. Returns the message."""
        said = traceback.format_exception_only(error)[0].strip()
        text = f"{title} raised {said}"
        # Or the library would escape it, and the message would not hold it as it is.
        printable = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
        summary = printable.encode()[:_MAX_SUMMARY].decode(errors="ignore")
        if summary not in self._recorded and os.fstat(self._file).st_size < _MAX_BYTES:
            self._recorded.add(summary)
            entry = [summary, "".join(traceback.format_exception(error)), _pickled(error)]
            os.write(self._file, f"\n{json.dumps(entry)}\n".encode())
        return summary.encode()

    def raise_original(self, error: Error) -> NoReturn:
        """In the trainer: the function's own exception, caused by `error`; or else `error`."""
        found = self._find(str(error))
        if found is None:
            raise error
        _, trace, pickled = found
        error.args = (f"{error}\n\nIn the worker:\n{trace.rstrip()}",)
        original = None
        with contextlib.suppress(Exception):
            original = pickle.loads(base64.b64decode(pickled))
        # The one would end the loop in silence, and the likes of SystemExit the program.
        if isinstance(original, StopIteration) or not isinstance(original, Exception):
            raise error
        raise original from error

    def _find(self, message: str) -> list[str] | None:
        if self._file < 0:
            return None
        matches: list[list[str]] = []
        for line in os.pread(self._file, os.fstat(self._file).st_size, 0).splitlines():
            with contextlib.suppress(ValueError):  # a worker may die as it writes
                if (entry := json.loads(line))[0] in message:
                    matches.append(entry)
        return max(matches, key=lambda entry: len(entry[0])) if matches else None


def _pickled(error: BaseException) -> str:
    try:
        return base64.b64encode(pickle.dumps(error)).decode()
    except Exception:
        return ""
