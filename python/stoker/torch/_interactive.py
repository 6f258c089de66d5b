"""Ends the workers of a cell that Ctrl-C has stopped, in IPython and in notebooks.

The shell keeps the traceback for its debugger, and with it every iterator in those frames.
"""

import sys
import threading
import weakref
from typing import Any

from torch.utils.data import DataLoader

_of_this_cell: "weakref.WeakSet[Any]" = weakref.WeakSet()


def _shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def note_start(iterator: Any) -> None:
    """An iterator has started its workers."""
    shell = _shell()
    if shell is None or threading.current_thread() is not threading.main_thread():
        return
    if _after_cell not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("post_run_cell", _after_cell)
    _of_this_cell.add(iterator)


def _after_cell(result: Any) -> None:
    started = list(_of_this_cell)
    _of_this_cell.clear()
    if not isinstance(getattr(result, "error_in_exec", None), KeyboardInterrupt):
        return
    # What the user has a name for can go on in another cell.
    values = _shell().user_ns.values()
    named = {id(v._iterator if issubclass(type(v), DataLoader) else v) for v in values}
    for iterator in started:
        if id(iterator) not in named:
            iterator._shutdown_workers()
