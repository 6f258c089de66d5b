"""Putting stoker under the loaders that frameworks build for themselves.

Torch's class is changed in place. That reaches every name it was imported under, its subclasses,
and loaders that exist already.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from torch.utils.data import DataLoader

from stoker import _lightning
from stoker.torch import _options, native
from stoker.torch._iterators import make_iterator
from stoker.torch._resumable import ResumableLoader

# Torch's arguments that may be given defaults. The others say what a loader's batches are.
_FOR_WORKERS = (
    "prefetch_factor",
    "persistent_workers",
    "multiprocessing_context",
    "timeout",
    "worker_init_fn",
    "in_order",
)
_TORCH_NAMES = ("num_workers", "pin_memory", *_FOR_WORKERS)

_originals: dict[str, Any] = {}  # None for what torch's class lacks


def _get_iterator(loader: DataLoader[Any]) -> Any:
    options = _options.options_of(loader, {})
    if loader.num_workers == 0 and options == _options.Options():
        return _originals["_get_iterator"](loader)
    return make_iterator(loader, options)


def _length(loader: DataLoader[Any]) -> int:
    _lightning.join()
    return int(_originals["__len__"](loader))


def _explain(loader: DataLoader[Any]) -> str:
    return native.explain(loader.dataset, is_asked=bool(_options.installed.get("native")))


class _IsNative:
    """Unlike a property, it gives way to a subclass's attribute of the same name."""

    def __get__(self, loader: DataLoader[Any] | None, kind: type) -> Any:
        if loader is None:
            return self
        is_served = getattr(kind, "_get_iterator", None) is _get_iterator
        is_asked = bool(_options.installed.get("native"))
        return is_served and is_asked and native.is_native(loader.dataset)


def _find_resumable(loader: Any) -> ResumableLoader | None:
    """For a loader that has no states of its own, and that stoker's iterators serve."""
    kind = type(loader)
    if getattr(kind, "_get_iterator", None) is not _get_iterator or hasattr(kind, "state_dict"):
        return None
    is_seeded = _options.options_of(loader, {}).sample_seed is not None
    return ResumableLoader(loader) if is_seeded and kind.__iter__ is DataLoader.__iter__ else None


_lightning.finders.append(_find_resumable)


def _with_defaults(init: Callable[..., None], defaults: dict[str, Any]) -> Callable[..., None]:
    signature = inspect.signature(init)

    @functools.wraps(init)
    def wrapper(*args: Any, **kwargs: Any) -> None:
        given = signature.bind(*args, **kwargs).arguments
        has_workers = {**defaults, **given}.get("num_workers", 0) > 0
        for name, value in defaults.items():
            if name not in given and (has_workers or name not in _FOR_WORKERS):
                kwargs[name] = value
        init(*args, **kwargs)

    return wrapper


class Installation:
    """Lets install() head a `with` block, at whose end it is undone."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        uninstall()


def install(**defaults: Any) -> Installation:
    """Makes every torch DataLoader in this process use stoker, until uninstall().

    `defaults` apply where a loader does not say otherwise: sample_seed, max_restarts, device,
    native, pixel_cache, cache_scope, and of torch's arguments num_workers, pin_memory and those
    that concern workers. A second call replaces the first.
    """
    ours = {name: defaults.pop(name) for name in _options.NAMES if name in defaults}
    for name in defaults:
        if name not in _TORCH_NAMES:
            known = ", ".join(_options.NAMES + _TORCH_NAMES)
            raise TypeError(f"install() cannot set a default for {name!r}; it takes {known}")
    _options.Options(**ours).check()
    uninstall()
    _options.installed.update(ours)
    replacements: dict[str, Any] = {
        "_get_iterator": _get_iterator,
        "__len__": _length,
        "native": _IsNative(),
        "explain": _explain,
    }
    if defaults:
        replacements["__init__"] = _with_defaults(DataLoader.__init__, defaults)
    for name, replacement in replacements.items():
        _originals[name] = getattr(DataLoader, name, None)
        setattr(DataLoader, name, replacement)
    return Installation()


def uninstall() -> None:
    """Undoes install(). Workers that are running carry on."""
    for name, original in _originals.items():
        if original is None:
            delattr(DataLoader, name)
        else:
            setattr(DataLoader, name, original)
    _originals.clear()
    _options.installed.clear()
