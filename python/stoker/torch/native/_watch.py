"""Noticing that the program has changed a setting since stoker read it."""

import itertools
import operator
from collections.abc import Iterable
from typing import Any

import torch

from stoker.torch.native._stock import attributes_of, library_of


class Watch:
    """Sees items come, go and be replaced. It is cheap enough to ask for each sample."""

    def __init__(self, collections: Iterable[Iterable[Any]]) -> None:
        self._collections = list(collections)
        self._items = self._look()

    def _look(self) -> list[Any]:
        return list(itertools.chain.from_iterable(self._collections))

    def has_changed(self) -> bool:
        items = self._look()
        return len(items) != len(self._items) or any(map(operator.is_not, items, self._items))


def watch_transform(transform: Any) -> Watch:
    """All that it holds at any depth, but not what lies inside the user's own objects."""
    collections: list[Iterable[Any]] = []
    rest, seen = [transform], set()
    while rest:
        thing = rest.pop()
        if id(thing) in seen:
            continue
        seen.add(id(thing))
        if isinstance(thing, list | dict):
            collections.append(thing.values() if isinstance(thing, dict) else thing)
            rest += collections[-1]
        elif isinstance(thing, tuple):
            rest += thing
        elif library_of(type(thing)) and hasattr(thing, "__dict__"):
            collections.append(vars(thing).values())
            rest += attributes_of(thing).values()
            if isinstance(thing, torch.nn.Module):
                rest += thing._modules, thing._forward_hooks, thing._forward_pre_hooks
    return Watch(collections)
