"""The forms in which an image passes between transforms, and conversions to and from them."""

import collections
import enum
import functools
import sys
from typing import Any, NamedTuple

import numpy as np
import torch

from stoker.torch._slot import is_plain


class Kind(enum.Enum):
    PILLOW = "a PIL image"
    TENSOR = "a tensor"
    TV_IMAGE = "a tv_tensors.Image"
    ARRAY = "a NumPy array"


class Form(NamedTuple):
    kind: Kind
    channels: int
    dtype: torch.dtype = torch.uint8


DECODED = Form(Kind.PILLOW, 3)
_PILLOW_FORMS = {"RGB": DECODED, "L": Form(Kind.PILLOW, 1)}


def tv_image_type() -> Any:
    return getattr(sys.modules.get("torchvision.tv_tensors"), "Image", None)


def form_of(value: Any) -> Form | None:
    """None unless native steps can take it."""
    kind = type(value)
    if kind is sys.modules["PIL.Image"].Image:
        return _PILLOW_FORMS.get(value.mode)
    if kind is np.ndarray:
        is_image = value.dtype == np.uint8 and value.ndim == 3 and value.shape[2] in (1, 3)
        return Form(Kind.ARRAY, value.shape[2]) if is_image else None
    tensor = value.as_subclass(torch.Tensor) if kind is tv_image_type() else value
    if not is_plain(tensor) or tensor.dtype is not torch.uint8 or tensor.ndim != 3:
        return None
    form = Form(Kind.TENSOR if tensor is value else Kind.TV_IMAGE, len(tensor))
    return form if form.channels in (1, 3) else None


def pixels_of(value: Any, form: Form) -> tuple[bytes, tuple[int, int]]:
    """Its rows, with their height and width."""
    if form.kind is Kind.PILLOW:
        return value.tobytes(), (value.height, value.width)
    if form.kind is not Kind.ARRAY:
        value = value.numpy().transpose(1, 2, 0)
    return value.tobytes(), value.shape[:2]


def pillow_image(rows: np.ndarray[Any, Any], info: Any) -> Any:
    height, width, channels = rows.shape
    image = sys.modules["PIL.Image"].new("RGB" if channels == 3 else "L", (width, height), None)
    image.frombytes(rows)
    image.info = info
    return image


class FileInfo(collections.UserDict[Any, Any]):
    """A PIL image's `info`, with its EXIF and colour profile. The file is read only on demand."""

    def __init__(self, path: Any) -> None:
        self._path = path

    @functools.cached_property
    def data(self) -> dict[Any, Any]:  # type: ignore[override]
        with sys.modules["PIL.Image"].open(self._path) as image:
            return dict((image.convert("RGB") if "transparency" in image.info else image).info)

    def copy(self) -> Any:
        return dict(self.data) if "data" in vars(self) else FileInfo(self._path)

    def __reduce__(self) -> Any:
        return dict, (self.data,)
