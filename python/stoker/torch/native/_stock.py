"""Telling an object that behaves as its library wrote it from one that only looks so."""

import inspect
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch.nn.modules import module as modules

# By how the name of a class's module begins. The first that fits counts.
_LIBRARIES = {
    "torchvision.transforms.v2.": "v2",
    "torchvision.transforms.": "v1",
    "torchvision.datasets.": "torchvision",
    "timm.data.": "timm",
    "torch.": "torch",
}
_PACKAGES = ("torch", "torchvision", "timm", "typing_extensions")
_MODULE_ATTRIBUTES = frozenset(vars(torch.nn.Module()))


class NotNative(Exception):
    """Its message says why."""


def name_of(thing: Any) -> str:
    return str(getattr(thing, "__name__", type(thing).__name__))


def library_of(kind: type) -> str:
    if getattr(sys.modules.get(kind.__module__), kind.__name__, None) is not kind:
        return ""
    found = (name for start, name in _LIBRARIES.items() if kind.__module__.startswith(start))
    return next(found, "")


def is_foreign(function: Any) -> bool:
    """By where it was defined, since functools.wraps gives it the name of the original."""
    if not inspect.isfunction(function):
        return True
    return str(function.__globals__.get("__name__")).partition(".")[0] not in _PACKAGES


def _replaced_members(thing: Any) -> Iterator[str]:
    kind = type(thing)
    yield from (name for name in vars(thing) if hasattr(kind, name))
    for base in filter(library_of, kind.__mro__):
        for name, member in vars(base).items():
            member = getattr(member, "__func__", member)
            # Profilers and frameworks wrap much of Module that has no part in a call.
            matters = base is not torch.nn.Module or name == "__call__"
            if matters and callable(member) and not isinstance(member, type) and is_foreign(member):
                yield name


def _has_hooks(thing: Any) -> bool:
    return isinstance(thing, torch.nn.Module) and bool(
        thing._forward_hooks
        or thing._forward_pre_hooks
        or modules._global_forward_hooks
        or modules._global_forward_pre_hooks
    )


def identify(thing: Any, known: Any) -> str:
    """Its name among `known`, such as "v2.Resize", if it is exactly that."""
    for kind in type(thing).__mro__:
        if (name := f"{library_of(kind)}.{kind.__name__}") in known:
            break
    else:
        raise NotNative("stoker does not know it")
    if kind is not type(thing):
        raise NotNative(f"it is a subclass of {kind.__name__}, and may behave differently")
    if replaced := next(_replaced_members(thing), None):
        raise NotNative(f"its `{replaced}` has been replaced")
    if _has_hooks(thing):
        raise NotNative("it has forward hooks")
    return name


def attributes_of(thing: Any) -> dict[str, Any]:
    """Those that its own class has set."""
    return {name: value for name, value in vars(thing).items() if name not in _MODULE_ATTRIBUTES}
