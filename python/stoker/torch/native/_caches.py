"""A loader's seek tables and pixels, which outlast its workers."""

import os
from multiprocessing import context, reduction
from typing import Any

from torch.utils.data import DataLoader

from stoker import _native
from stoker._events import logger
from stoker._options import set_option
from stoker.torch._options import Options
from stoker.torch.native._explain import is_native


class Caches:
    def __init__(
        self, memory: Any = None, pixel_cache: Any = None, scope: Any = None, opener: int = 0
    ) -> None:
        self.memory = memory  # an ImageCaches, or None
        self.pixel_cache, self.scope = pixel_cache, scope
        self.opener = opener  # the process that gives them up when it is done

    def __reduce__(self) -> Any:
        """A worker that is being started joins them. A copy of the loader opens them anew."""
        invitation = context.get_spawning_popen() and self.memory and self.memory.invitation()
        if not invitation:
            return Caches, ()
        *files, card = invitation
        shared = [reduction.DupFd(fd) if fd >= 0 else None for fd in files]
        return _join, (shared, card, self.pixel_cache, self.scope, self.opener)


def _join(files: list[Any], card: bytes, *settings: Any) -> Caches:
    memory = _native.ImageCaches.join(*(file.detach() if file else -1 for file in files), card)
    return Caches(memory, *settings)


def _open(options: Options) -> Any:
    config = _native.Config()
    set_option(config, "pixel_cache", options.pixel_cache or "off")
    set_option(config, "cache_scope", options.cache_scope or "machine")
    memory = _native.ImageCaches(config)
    if shortfall := memory.shortfall():
        logger.info("cache_scope: %s", shortfall)
    return memory


def caches_of(loader: DataLoader[Any], options: Options) -> Caches | None:
    """None unless the loader was asked to be native. They take no room until it is."""
    if not options.native:
        return None
    caches: Caches = vars(loader).get("_stoker_caches") or Caches()
    settings = options.pixel_cache, options.cache_scope, os.getpid()
    is_due = (caches.pixel_cache, caches.scope, caches.opener) != settings
    if is_due and is_native(loader.dataset):
        caches = vars(loader)["_stoker_caches"] = Caches(_open(options), *settings)
    return caches
