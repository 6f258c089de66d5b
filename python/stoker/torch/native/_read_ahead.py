"""Asking for all of a batch's files at once, while they have to come from storage."""

import contextlib
import os
import resource
from collections.abc import Iterable
from typing import Any


def _blocks_read() -> int:
    return resource.getrusage(resource.RUSAGE_THREAD).ru_inblock


class ReadAhead:
    def __init__(self, paths: Any) -> None:
        """`paths` gives a sample's path by its index, or None."""
        self._paths = paths
        self._blocks = _blocks_read()

    def begin_batch(self, indices: Iterable[Any]) -> None:
        """Does nothing if the last batch found all of its files in memory."""
        before, self._blocks = self._blocks, _blocks_read()
        if self._blocks == before:
            return
        for index in indices:
            # Fetching the sample tells what is wrong with its index or its file.
            with contextlib.suppress(Exception):
                file = os.open(self._paths[index], os.O_RDONLY | os.O_NONBLOCK)
                try:
                    os.posix_fadvise(file, 0, 0, os.POSIX_FADV_WILLNEED)
                finally:
                    os.close(file)
