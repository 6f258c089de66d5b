"""The class that users meet."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import torch
import torch.utils.data
from torch.utils.data import Dataset

from stoker import _accelerate_loaders, _lightning
from stoker.torch import _rebuilt
from stoker.torch import native as natively
from stoker.torch._iterators import make_iterator
from stoker.torch._options import NAMES, Options, options_of
from stoker.torch._progress import progress_of
from stoker.torch._resumable import ResumableLoader

T_co = TypeVar("T_co", covariant=True)

_TORCH_HAS_IN_ORDER = "in_order" in inspect.signature(torch.utils.data.DataLoader).parameters


class DataLoader(torch.utils.data.DataLoader[T_co]):
    """torch.utils.data.DataLoader, with stoker's workers and shared memory underneath.

    It takes all of torch's arguments, gives the same batches for the same seeds, and adds:

    sample_seed: seeds torch, NumPy and `random` before each sample, from this number, the epoch and
        the sample's place in it. Batches then do not depend on `num_workers`.
    max_restarts: how many times in a row a dead worker is replaced. It needs `sample_seed`.
    device: where batches arrive. Copies to a GPU run ahead, straight from shared memory.
    native: decodes and transforms an ImageFolder's images in C. The random choices then have the
        same distributions, but are not the same draws. explain() says what is native.
    pixel_cache: with `native`, the memory in which to keep decoded images, such as "8GiB".
    cache_scope: with `native`, who shares those and the seek tables: all of this user's loaders on
        the "machine", which is the default, or only this "loader".
    """

    # Spelt out, since frameworks rebuild a loader from its signature.
    def __init__(
        self,
        dataset: Dataset[T_co],
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[list[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: torch.Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
        sample_seed: int | None = None,
        max_restarts: int | None = None,
        device: torch.device | str | int | None = None,
        native: bool | None = None,
        pixel_cache: int | str | None = None,
        cache_scope: str | None = None,
    ) -> None:
        super().__init__(
            dataset,
            batch_size,
            shuffle,
            sampler,
            batch_sampler,
            num_workers,
            collate_fn,
            pin_memory,
            drop_last,
            timeout,
            worker_init_fn,
            multiprocessing_context,
            generator,
            prefetch_factor=prefetch_factor,
            persistent_workers=persistent_workers,
            pin_memory_device=pin_memory_device,
            **({"in_order": in_order} if _TORCH_HAS_IN_ORDER else {}),
        )
        self.in_order = in_order
        self.sample_seed = sample_seed
        self.max_restarts = max_restarts
        # Frameworks look for what was asked in vars(), where the property does not hide it.
        self.__dict__["native"] = native
        self.pixel_cache = pixel_cache
        self.cache_scope = cache_scope
        # A subclass written for torch's DataLoader may have a `device` of its own.
        self._has_device = device is not None or type(self) is DataLoader
        if self._has_device or not hasattr(self, "device"):
            self.device = device
        self._options()
        _accelerate_loaders.join()

    def _options(self) -> Options:
        names = [name for name in NAMES if name != "device" or self._has_device]
        own = {name: getattr(self, name, None) for name in names if name != "native"}
        return options_of(self, {**own, "native": vars(self).get("native")})

    @property
    def native(self) -> bool:
        """Whether images are decoded natively: it was asked for, and the dataset allows it."""
        return bool(self._options().native) and natively.is_native(self.dataset)

    @native.setter
    def native(self, value: bool | None) -> None:
        self.__dict__["native"] = value

    def explain(self) -> str:
        """What runs natively, and why the rest does not."""
        return natively.explain(self.dataset, is_asked=bool(self._options().native))

    def _get_iterator(self) -> Any:
        if vars(self).get("native"):
            natively.warn_if_unused(self)
        return make_iterator(self, self._options())

    def __len__(self) -> int:
        _lightning.join()
        return super().__len__()

    def __copy__(self) -> "DataLoader[T_co]":
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self), _stoker_progress=copy.copy(progress_of(self)))
        return twin

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that was handed out, as values that JSON can hold."""
        return progress_of(self).save(self)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next iter() go on from there, and restores the sampler's epoch and the random
        generators that the loader draws from."""
        progress_of(self).load(self, state)


def _find_resumable(loader: Any) -> ResumableLoader | None:
    """Not for a subclass with states of its own."""
    is_ours = getattr(type(loader), "state_dict", None) is DataLoader.state_dict
    return ResumableLoader(loader) if is_ours else None


def _note_rebuild(given: Any, built: Any) -> None:
    if isinstance(base := _rebuilt.base_of(given), DataLoader | _rebuilt.Rebuilt):
        _rebuilt.adopt(built, base._options())


_lightning.finders.append(_find_resumable)
_accelerate_loaders.on_rebuild.append(_note_rebuild)
