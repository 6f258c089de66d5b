"""A dataset's transforms at work: native where they can be, and Python in between."""

import os
from typing import Any

import numpy as np
import torch

from stoker._errors import Error
from stoker.torch.native._forms import (
    DECODED,
    FileInfo,
    Form,
    Kind,
    form_of,
    pillow_image,
    pixels_of,
    tv_image_type,
)
from stoker.torch.native._rows import Rows
from stoker.torch.native._translate import Run, flatten, longest_run
from stoker.torch.native._watch import watch_transform

_FIXED_STEPS = {"resize", "center_crop", "pad", "grayscale", "normalize", "output"}


def _is_random(run: Run) -> bool:
    steps = (item for step in run.draft.steps for item in step.items())
    return any(
        name not in _FIXED_STEPS or options.get("interpolation") == "random"
        for name, options in steps
    )


class Undecoded(Exception):
    """The native steps could not take a file. Nothing else has run yet."""


class _Stage:
    """A run, ready to be called."""

    def __init__(self, run: Run, rows: Rows | None) -> None:
        """`rows` is given if it makes the sample's final value."""
        self.length = len(run.notes)
        self._steps, self._form, self._rows = run.steps, run.draft.form, rows
        self._seed = torch.empty((), dtype=torch.int64, device="cpu") if _is_random(run) else None
        self._made: Any = None

    def _allocate(self, shape: tuple[int, ...]) -> int:
        form = self._form
        if form.kind in (Kind.PILLOW, Kind.ARRAY):
            self._made = np.empty(shape, np.uint8)
            return int(self._made.ctypes.data)
        row = self._rows.take(shape, form.dtype) if self._rows else None
        self._made = torch.empty(shape, dtype=form.dtype, device="cpu") if row is None else row
        return int(self._made.data_ptr())

    def __call__(self, source: bytes, size: tuple[int, int], info: Any) -> Any:
        # From torch's generator, as torchvision's choices are, so every way of seeding reaches it.
        seed = 0 if self._seed is None else self._seed.random_().item()
        try:
            self._steps.run(source, size, seed, self._allocate)
            made = self._made
        finally:
            self._made = None
        if self._form.kind is Kind.PILLOW:
            return pillow_image(made, info)
        if self._form.kind is Kind.TV_IMAGE and not (self._rows and self._rows.is_newest(made)):
            return made.as_subclass(tv_image_type())
        return made


class Chain:
    def __init__(self, transform: Any, rows: Rows, caches: Any) -> None:
        self.transform = transform
        self._rows, self._caches = rows, caches
        self._translate()

    def _translate(self) -> None:
        self._watch = watch_transform(self.transform)
        self._transforms = [] if self.transform is None else flatten(self.transform)
        self._first = self._stage(longest_run(self._transforms, DECODED, True, self._caches), 0)
        # What a Python transform gives is known only once it has run, and may vary.
        self._later: dict[tuple[int, Form], _Stage | None] = {}

    def _follow_changes(self) -> None:
        if self._watch.has_changed():
            self._translate()

    def _stage(self, run: Run, start: int) -> _Stage:
        is_last = start + len(run.notes) == len(self._transforms)
        return _Stage(run, self._rows if is_last else None)

    def _stage_at(self, start: int, form: Form) -> _Stage | None:
        if (start, form) not in self._later:
            run = longest_run(self._transforms[start:], form, False, None)
            self._later[start, form] = self._stage(run, start) if run.steps else None
        return self._later[start, form]

    def _advance(self, start: int, value: Any) -> tuple[int, Any]:
        if (form := form_of(value)) and (stage := self._stage_at(start, form)):
            info = value.info.copy() if form.kind is Kind.PILLOW else None
            try:
                return start + stage.length, stage(*pixels_of(value, form), info)
            except Error:
                pass  # such as for a crop that does not fit, of which the transform will tell
        value = self._transforms[start](value)
        self._follow_changes()
        return start + 1, value

    def read(self, path: Any) -> Any:
        self._follow_changes()
        try:
            # With "./" before it, no name is taken for a URL.
            source = os.fsencode(path)
            source = source if source.startswith(b"/") else b"./" + source
            value = self._first(source, (0, 0), FileInfo(path))
        except (Error, TypeError, ValueError) as error:
            raise Undecoded(error) from None
        position = self._first.length
        while position < len(self._transforms):
            position, value = self._advance(position, value)
        return value
