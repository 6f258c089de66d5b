"""Turns a loader's arguments into a config of the library."""

import ctypes
import datetime
import json
import os
import re
import sys
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._errors import ConfigError
from stoker._events import Listener, warn

ConfigLike: TypeAlias = str | bytes | os.PathLike[str] | Mapping[str, Any] | None

# JSON leaves these as they are, and YAML refuses them or takes them for line breaks.
_UNSAFE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")

# Keywords of torch's DataLoader that the nearest option would not stand in for.
_INSTEAD = {
    "drop_last": 'set tail="drop"',
    "sampler": "see the options `shuffle`, `subset`, `weights` and `rank`",
    "batch_sampler": "see the options `bucket` and `pack`",
    "collate_fn": "see the options `collate` and `batch_transforms`, and `map=`",
    "generator": "set `seed`",
    "persistent_workers": "the workers always persist",
}


def _plain(value: Any) -> Any:
    """What JSON has no form for."""
    if isinstance(value, os.PathLike | bytes):
        return os.fsdecode(value)
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds():f}s"
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if type(value).__module__ in ("torch", "numpy.dtypes"):  # a device or a dtype
        return str(value).removeprefix("torch.")
    hint = (
        "; a function goes in `map=`, or among the steps of `transforms`" if callable(value) else ""
    )
    raise TypeError(f"an option cannot hold {value!r}{hint}")


def _text_of(key: str, value: Any) -> bytes:
    if key == "pin" and isinstance(value, bool):
        value = "auto" if value else "off"
    try:
        if not isinstance(value, str | int | float | dict | list | tuple | None):
            value = _plain(value)
        if not isinstance(value, str):
            text = json.dumps(value, default=_plain, ensure_ascii=False)
            value = _UNSAFE_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    except TypeError as error:
        raise ConfigError(f"{key}: {error}") from None
    return os.fsencode(value)


def as_indices(values: Any) -> NDArray[np.int64]:
    array = np.asarray(values)
    if array.ndim != 1 or array.size == 0 or array.dtype.kind not in "iu":
        raise ConfigError(f"expected a list of indices, and got {array.dtype} {list(array.shape)}")
    return np.ascontiguousarray(array, np.int64)


def _as_weights(values: Any) -> NDArray[np.float64]:
    array = np.asarray(values)
    if array.ndim != 1 or array.size == 0 or array.dtype.kind not in "iufb":
        raise ConfigError(f"expected a list of weights, and got {array.dtype} {list(array.shape)}")
    return np.ascontiguousarray(array, np.float64)


def set_option(config: _native.Config, key: str, value: Any) -> None:
    if key in _INSTEAD:
        raise ConfigError(f"{key} belongs to stoker.torch.DataLoader; here, {_INSTEAD[key]}")
    is_array = isinstance(value, list | tuple | range) or hasattr(value, "__array__")
    if key == "subset" and is_array:
        config.set_indices(as_indices(value))
    elif key == "weights" and is_array:
        config.set_weights(_as_weights(value))
    else:
        config.set(key, _text_of(key, value))


def append_step(config: _native.Config, field: str, step: str) -> None:
    if "." not in field:
        set_option(config, f"transforms.{field}.+", step)
        return
    # No key can name this field, so all the transforms are set anew.
    transforms = config.tree().get("transforms") or {}
    entry = transforms.get(field) or []
    if isinstance(entry, dict):
        entry["steps"] = [*(entry.get("steps") or []), step]
    else:
        entry = [*entry, step]
    set_option(config, "transforms", transforms | {field: entry})


def make_config(
    given: ConfigLike, keywords: Mapping[str, Any], listener: Listener
) -> _native.Config:
    """With `part` applied, so that its tree says what the loader will do."""
    if given is None:
        config = _native.Config()
    elif isinstance(given, Mapping):
        config = _native.Config()
        for key, value in given.items():
            if key not in keywords:
                set_option(config, key, value)
        config.mark_as_whole()
    elif isinstance(given, str | bytes | os.PathLike):
        config = _native.Config(os.fsencode(given))
    else:
        raise TypeError(
            f"expected a config's path or a dict, and got {type(given).__name__}; "
            "a Python dataset goes under `dataset=`, or to stoker.torch.DataLoader"
        )
    for key, value in keywords.items():
        set_option(config, key, value)
    config.apply_part(listener)
    if _names_a_plugin(config.tree()):
        # Python loads extensions privately, and a plugin looks for the library's functions.
        ctypes.CDLL(_native.__file__, ctypes.RTLD_GLOBAL)
    return config


def _names_a_plugin(tree: Any) -> bool:
    if isinstance(tree, dict):
        here = tree.get("type") == "plugin" or bool(tree.get("plugins"))
        return here or _names_a_plugin(list(tree.values()))
    return isinstance(tree, list) and any(map(_names_a_plugin, tree))


def follow_torch(config: _native.Config) -> None:
    """Takes the ranks and the GPU from torch, where the program has told them to it."""
    if not (torch := sys.modules.get("torch")):
        return
    tree = config.tree()
    if tree.get("device") == "cuda" and torch.cuda.is_initialized() and torch.cuda.current_device():
        set_option(config, "device", f"cuda:{torch.cuda.current_device()}")
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        _follow_group(config, torch.distributed.get_rank(), torch.distributed.get_world_size())


def _follow_group(config: _native.Config, rank: int, size: int) -> None:
    tree = config.tree()
    given_rank, given_size = tree.get("rank"), tree.get("world_size")
    if "auto" not in (given_rank, given_size):
        # Under a launcher the library gives this warning itself.
        if given_rank is None and given_size is None and size > 1 and "RANK" not in os.environ:
            warn(
                f"torch.distributed has {size} processes, but `rank` is not set, so all will read "
                'the same samples; set rank="auto", or rank=0 if that is meant'
            )
        return
    if given_size not in (None, "auto", str(size)):
        raise ConfigError(
            f"world_size: this is {given_size}, but torch.distributed has {size}; leave it out"
        )
    set_option(config, "world_size", size)
    if given_rank in (None, "auto"):
        set_option(config, "rank", rank)
