"""`native=True`: see docs/reference/native.md.

The loader keeps its own sampler, workers and states. Only the dataset that they fetch from is
replaced, by a stand-in that reads the same files through the library's image steps. Each worker
makes its stand-in at the start of an epoch, and again if the program changes a setting.
"""

from stoker.torch.native._caches import Caches, caches_of
from stoker.torch.native._explain import explain, is_native
from stoker.torch.native._fetcher import make_fetcher
from stoker.torch.native._hints import stopwatch_for, warn_if_unused

__all__ = [
    "Caches",
    "caches_of",
    "explain",
    "is_native",
    "make_fetcher",
    "stopwatch_for",
    "warn_if_unused",
]
