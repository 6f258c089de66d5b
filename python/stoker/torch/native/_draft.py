"""A run of neighbouring transforms on its way to being a list of native steps."""

import dataclasses
from typing import Any

import torch

from stoker.torch.native._forms import Form, Kind
from stoker.torch.native._stock import NotNative

Step = dict[str, dict[str, Any]]


def require(condition: Any, reason: str) -> None:
    if not condition:
        raise NotNative(reason)


@dataclasses.dataclass(frozen=True)
class Draft:
    """Each method gives a new draft, or raises NotNative."""

    form: Form  # of the result so far
    on_pixels: tuple[Step, ...] = ()
    normalize: tuple[Step, ...] = ()
    on_values: tuple[Step, ...] = ()
    # These two concern the newest transform.
    library: str = ""
    note: str = ""

    @property
    def steps(self) -> list[Step]:
        dtype = str(self.form.dtype).removeprefix("torch.")
        output = {"output": {"dtype": dtype, "layout": "chw" if self.is_tensor else "hwc"}}
        return [*self.on_pixels, *self.normalize, output, *self.on_values]

    @property
    def is_tensor(self) -> bool:
        return self.form.kind in (Kind.TENSOR, Kind.TV_IMAGE)

    @property
    def is_float(self) -> bool:
        return self.form.dtype is not torch.uint8

    def as_form(self, **changes: Any) -> "Draft":
        return dataclasses.replace(self, form=self.form._replace(**changes))

    def noting(self, note: str) -> "Draft":
        return dataclasses.replace(self, note="; ".join(filter(None, [self.note, note])))

    def check_kind(self, *kinds: Kind) -> None:
        # Whether a transform of v1 gives a tv_tensors.Image back can depend on its random choice.
        is_mixed = self.form.kind is Kind.TV_IMAGE and self.library != "v2"
        require(self.form.kind in kinds and not is_mixed, f"it gets {self.form.kind.value}")

    def add(self, name: str, *, scales: bool = False, **options: Any) -> "Draft":
        """A step on 8-bit pixels. If it `scales` with them, it may stand among floats from 0 to 1,
        since it does the same before their conversion."""
        self.check_kind(Kind.PILLOW, Kind.TENSOR, Kind.TV_IMAGE)
        is_scaled = self.form.dtype is torch.float32 and not (self.normalize or self.on_values)
        require(not self.is_float or (scales and is_scaled), "it gets floats, not 8-bit pixels")
        return dataclasses.replace(self, on_pixels=(*self.on_pixels, _step(name, options)))

    def add_flip(self, **options: Any) -> "Draft":
        """It does the same before `normalize` as after it."""
        self.check_kind(Kind.PILLOW, Kind.TENSOR, Kind.TV_IMAGE)
        require(not self.on_values, "it follows the erasing of floats")
        return dataclasses.replace(self, on_pixels=(*self.on_pixels, _step("random_flip", options)))

    def add_normalize(self, **options: Any) -> "Draft":
        self.check_kind(Kind.TENSOR, Kind.TV_IMAGE)
        require(self.form.dtype is torch.float32, f"it gets {self.form.dtype}")
        require(not (self.normalize or self.on_values), "it follows normalizing or erasing")
        return dataclasses.replace(self, normalize=(_step("normalize", options),))

    def add_erasing(self, **options: Any) -> "Draft":
        self.check_kind(Kind.TENSOR, Kind.TV_IMAGE)
        if self.is_float:
            step = _step("random_erasing", options)
            return dataclasses.replace(self, on_values=(*self.on_values, step))
        require(options["value"] != "random", "it would put normal noise into 8-bit pixels")
        return self.add("random_erasing", **options)


def _step(name: str, options: dict[str, Any]) -> Step:
    return {name: {key: value for key, value in options.items() if value is not None}}
