"""Keeps stoker's loaders through the two functions with which Accelerate rebuilds a loader.

Both take a torch DataLoader apart and build a stock one. Neither has a hook, and programs import
them by name, so they are replaced in every module that holds them.
"""

import functools
import itertools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import stoker

# Each is told of (the loader given, the loader built).
on_rebuild: list[Callable[[Any, Any], None]] = []


class Skipping:
    """A stoker.Loader, of which each iter() gives an epoch without its first batches."""

    def __init__(self, loader: "stoker.Loader", count: int) -> None:
        self._loader, self._count = loader, count

    def __iter__(self) -> Iterator[Any]:
        loader = self._loader
        batches = iter(loader)
        missing = self._count - loader.stats["step"]  # a loaded state may have done the job
        if missing != 0 and not loader.info["lanes"]:
            loader.seek(loader.epoch, min(self._count, len(loader)))
        elif missing > 0:  # lanes can only be read on
            next(itertools.islice(batches, missing, missing), None)
        return batches

    def __len__(self) -> int:
        return max(len(self._loader) - self._count, 0)

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_loader"), name)


class Resumed:
    """A stoker.Loader that a state has put in its place, which nothing is to skip or to set."""

    def __init__(self, loader: "stoker.Loader") -> None:
        self._loader = loader

    def __iter__(self) -> Iterator[Any]:
        return iter(self._loader)


def _noting_rebuilds(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def rebuild(dataloader: Any, *args: Any, **kwargs: Any) -> Any:
        built = original(dataloader, *args, **kwargs)
        for note in on_rebuild:
            note(dataloader, built)
        return built

    return rebuild


def _skipping(original: Callable[..., Any]) -> Callable[..., Any]:
    for_others = _noting_rebuilds(original)

    @functools.wraps(original)
    def skip_first_batches(dataloader: Any, num_batches: int = 0) -> Any:
        if isinstance(dataloader, Skipping):
            return Skipping(dataloader._loader, dataloader._count + num_batches)
        if isinstance(dataloader, stoker.Loader):
            return Skipping(dataloader, num_batches)
        return (
            dataloader if isinstance(dataloader, Resumed) else for_others(dataloader, num_batches)
        )

    return skip_first_batches


def join() -> None:
    """Does nothing in a program that has not imported Accelerate."""
    home: Any = sys.modules.get("accelerate.data_loader")
    if not hasattr(home, "skip_first_batches") or hasattr(home, "_stoker_joined"):
        return
    home._stoker_joined = True
    for name, wrap in ("skip_first_batches", _skipping), ("prepare_data_loader", _noting_rebuilds):
        original = getattr(home, name)
        wrapper = wrap(original)
        for module in list(sys.modules.values()):
            names = getattr(module, "__dict__", {})
            if names.get(name) is original:
                names[name] = wrapper
