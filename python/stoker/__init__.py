"""A multiprocess data loader in C, for PyTorch, JAX and NumPy."""

import importlib
from typing import TYPE_CHECKING

from stoker import _native
from stoker._batch import Batch, Field
from stoker._errors import (
    BatchTimeoutError,
    ConfigError,
    DataError,
    DeviceError,
    Error,
    FileError,
    LoaderWarning,
    OutageError,
    OutOfMemoryError,
    StateError,
    UnsupportedError,
    WorkerError,
)
from stoker._loader import Loader
from stoker._native import Tensor
from stoker._own.arguments import Map

__all__ = [
    "Batch",
    "BatchTimeoutError",
    "ConfigError",
    "DataError",
    "DeviceError",
    "Error",
    "Field",
    "FileError",
    "Loader",
    "LoaderWarning",
    "Map",
    "OutOfMemoryError",
    "OutageError",
    "StateError",
    "Tensor",
    "UnsupportedError",
    "WorkerError",
]
__version__: str = _native.version

# Tracebacks and pickles then use the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__

if TYPE_CHECKING:
    from stoker import torch as torch
else:

    def __getattr__(name: str) -> object:
        # On first use only, so that torch stays optional.
        if name == "torch":
            return importlib.import_module("stoker.torch")
        raise AttributeError(f"module 'stoker' has no attribute {name!r}")
