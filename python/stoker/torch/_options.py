"""The keywords that torch's DataLoader does not have."""

import dataclasses
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset

# Those given to install(), for every loader that leaves them open.
installed: dict[str, Any] = {}


@dataclasses.dataclass(frozen=True)
class Options:
    sample_seed: int | None = None
    max_restarts: int | None = None
    device: torch.device | str | int | None = None
    native: bool | None = None
    pixel_cache: int | str | None = None
    cache_scope: str | None = None

    def check(self) -> None:
        for name in ("sample_seed", "max_restarts"):
            value = getattr(self, name)
            if value is not None and (not isinstance(value, int) or isinstance(value, bool)):
                raise TypeError(f"{name} should be an integer or None, but got {value!r}")
        if self.max_restarts is not None and not 0 <= self.max_restarts < 2**31:
            raise ValueError(f"max_restarts should be from 0 to 2**31 - 1, not {self.max_restarts}")
        if self.max_restarts and self.sample_seed is None:
            raise ValueError(
                "max_restarts needs sample_seed: without it, a new worker could not repeat the "
                "random numbers of the one that died"
            )
        if self.device is not None and not isinstance(self.device, int):
            torch.device(self.device)
        if not isinstance(self.native, bool | None):
            raise TypeError(f"native should be True, False or None, but got {self.native!r}")
        if self.cache_scope not in (None, "machine", "loader"):
            raise ValueError(
                f"cache_scope should be 'machine' or 'loader', not {self.cache_scope!r}"
            )


NAMES = tuple(field.name for field in dataclasses.fields(Options))


def options_of(loader: DataLoader[Any], own: dict[str, Any]) -> Options:
    """A loader's own options, completed from the installed ones that suit its dataset."""
    own = {name: value for name, value in own.items() if value is not None}
    defaults = installed
    if isinstance(loader.dataset, IterableDataset):
        if "sample_seed" in own or own.get("max_restarts"):
            raise ValueError(
                "sample_seed and max_restarts need a map-style dataset: what an IterableDataset "
                "yields depends on the worker that runs it"
            )
        defaults = {"device": installed.get("device")}
    options = Options(**{**defaults, **own})
    if "pixel_cache" in own and not options.native:
        raise ValueError("pixel_cache needs native=True, since it holds what stoker has decoded")
    options.check()
    return options
