"""A loader's seek tables and pixels, which outlast its workers."""

import os
from multiprocessing import context, reduction
from typing import Any

from torch.utils.data import DataLoader

from stoker import _native
from stoker._options import set_option
from stoker.torch._options import Options
from stoker.torch.native._explain import is_native


class Caches:
    def __init__(self, memory: Any = None, pixel_cache: Any = None, opener: int = 0) -> None:
        self.memory = memory  # an ImageCaches, or None
        self.pixel_cache = pixel_cache
        self.opener = opener  # the process that empties them when it is done

    def __reduce__(self) -> Any:
        """A worker that is being started joins them. A copy of the loader makes its own."""
        invitation = context.get_spawning_popen() and self.memory and self.memory.invitation()
        if not invitation:
            return Caches, ()
        *files, seed = invitation
        shared = [reduction.DupFd(fd) if fd >= 0 else None for fd in files]
        return _join, (shared, seed, self.pixel_cache, self.opener)


def _join(files: list[Any], seed: int, pixel_cache: Any, opener: int) -> Caches:
    memory = _native.ImageCaches.join(*(file.detach() if file else -1 for file in files), seed)
    return Caches(memory, pixel_cache, opener)


def caches_of(loader: DataLoader[Any], options: Options) -> Caches | None:
    """None unless the loader was asked to be native. They take no room until it is."""
    if not options.native:
        return None
    caches: Caches = vars(loader).get("_stoker_caches") or Caches()
    is_due = caches.opener != os.getpid() or caches.pixel_cache != options.pixel_cache
    if is_due and is_native(loader.dataset):
        config = _native.Config()
        set_option(config, "pixel_cache", options.pixel_cache or "off")
        caches = Caches(_native.ImageCaches(config), options.pixel_cache, os.getpid())
        vars(loader)["_stoker_caches"] = caches
    return caches
