"""Puts stoker under the stock loader that Accelerate builds from one of stoker's."""

from typing import Any

from torch.utils.data import DataLoader

from stoker.torch._iterators import make_iterator
from stoker.torch._options import Options


class Rebuilt(DataLoader[Any]):
    """Unlike stoker's class it has no state_dict, which Accelerate would call after each batch."""

    _stoker_options: Options

    def _options(self) -> Options:
        return self._stoker_options

    def _get_iterator(self) -> Any:
        return make_iterator(self, self._stoker_options)


def base_of(loader: Any) -> Any:
    """The loader inside Accelerate's wrapper, if there is one."""
    return getattr(loader, "base_dataloader", loader)


def adopt(built: Any, options: Options) -> None:
    base = base_of(built)
    if type(base) is DataLoader:
        base.__class__ = Rebuilt
        vars(base)["_stoker_options"] = options
