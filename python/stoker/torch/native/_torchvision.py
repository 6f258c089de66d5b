"""What torchvision's transforms are as native steps.

Each function takes a draft and all the attributes of a transform. One with an attribute that is
not named here, as from a later release, is therefore not taken for known.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch

from stoker.torch.native._draft import Draft, require
from stoker.torch.native._forms import Kind

Translation = Callable[..., Draft]

_PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}
_V1_SOLARIZE = "Solarize takes its thresholds from v2, up to a level higher"
_FLOATS = (torch.float32, torch.float16, torch.bfloat16)


def filter_name(interpolation: Any) -> str:
    """Of an InterpolationMode, a name, or one of Pillow's numbers; or of timm's pair of them."""
    if isinstance(interpolation, list | tuple):
        names = sorted(map(filter_name, interpolation))
        require(names == ["bicubic", "bilinear"], f"it chooses among {', '.join(names)}")
        return "random"
    name = getattr(interpolation, "value", interpolation)
    name = _PILLOW_FILTERS.get(name, name)
    require(name in _PILLOW_FILTERS.values(), f"there is no native {name} interpolation")
    return str(name)


# ---- Geometry ------------------------------------------------------------------------------------


def _resizing(draft: Draft, name: str, interpolation: Any, antialias: Any, **options: Any) -> Draft:
    method = filter_name(interpolation)
    if draft.is_tensor:
        require(antialias is True, "it resizes a tensor without antialiasing")
        # Only v2 has a bicubic filter for uint8 that clips where Pillow's does.
        is_alike = method == "bilinear" or (method == "bicubic" and draft.library == "v2")
        require(is_alike, f"{method} interpolation gives other pixels on a tensor")
    return draft.add(name, scales=method == "bilinear", interpolation=method, **options)


def resize(draft: Draft, size: Any, interpolation: Any, max_size: Any, antialias: Any) -> Draft:
    require(size is not None, "it sets only the longer side")
    return _resizing(draft, "resize", interpolation, antialias, size=size, max_size=max_size)


def random_resize(
    draft: Draft, min_size: Any, max_size: Any, interpolation: Any, antialias: Any
) -> Draft:
    sizes = {"min_size": min_size, "max_size": max_size}
    return _resizing(draft, "random_resize", interpolation, antialias, **sizes)


def random_resized_crop(
    draft: Draft, size: Any, scale: Any, ratio: Any, interpolation: Any, antialias: Any = True
) -> Draft:
    options = {"size": size, "scale": scale, "ratio": ratio}
    return _resizing(draft, "random_resized_crop", interpolation, antialias, **options)


def center_crop(draft: Draft, size: Any) -> Draft:
    return draft.add("center_crop", scales=True, size=size)


def pad(draft: Draft, padding: Any, fill: Any, padding_mode: Any) -> Draft:
    return draft.add("pad", scales=fill == 0, padding=padding, fill=fill, padding_mode=padding_mode)


def random_crop(
    draft: Draft, size: Any, padding: Any, pad_if_needed: Any, fill: Any, padding_mode: Any
) -> Draft:
    if padding is not None and draft.library == "v2":
        left, right, top, bottom = padding
        padding = left, top, right, bottom
    elif padding is not None and pad_if_needed:
        require(padding_mode in ("constant", "edge"), "it mirrors its own padding")
    options = {"padding": padding, "fill": fill, "padding_mode": padding_mode}
    return draft.add(
        "random_crop", scales=fill == 0, size=size, pad_if_needed=bool(pad_if_needed), **options
    )


def flip(direction: str, draft: Draft, p: Any) -> Draft:
    return draft.add_flip(direction=direction, p=p)


def _warping(draft: Draft, name: str, interpolation: Any, fill: Any, **options: Any) -> Draft:
    method = filter_name(interpolation)
    if draft.is_tensor:
        require(method == "nearest", f"a {method} warp gives other pixels on a tensor")
        draft = draft.noting("in a warp, under 1% of the pixels take a neighbour")
    return draft.add(name, interpolation=method, fill=fill, p=1, **options)


def random_rotation(
    draft: Draft, degrees: Any, interpolation: Any, expand: Any, center: Any, fill: Any
) -> Draft:
    require(not expand and center is None, "it has `expand` or `center`")
    return _warping(draft, "random_rotation", interpolation, fill, degrees=degrees)


def random_affine(
    draft: Draft,
    degrees: Any,
    translate: Any,
    scale: Any,
    shear: Any,
    interpolation: Any,
    fill: Any,
    center: Any,
) -> Draft:
    require(center is None, "it has `center`")
    options = {"degrees": degrees, "translate": translate, "scale": scale, "shear": shear}
    return _warping(draft, "random_affine", interpolation, fill, **options)


# ---- Colours and policies ------------------------------------------------------------------------


def color_jitter(draft: Draft, brightness: Any, contrast: Any, saturation: Any, hue: Any) -> Draft:
    if hue is not None and not draft.is_tensor:
        draft = draft.noting("the hue is not rounded to 8 bits, as it is by Pillow")
    options = {"brightness": brightness, "contrast": contrast, "saturation": saturation, "hue": hue}
    return draft.add("color_jitter", p=1, **options)


def grayscale(draft: Draft, num_output_channels: Any) -> Draft:
    added = draft.add("grayscale", num_output_channels=num_output_channels)
    return added.as_form(channels=num_output_channels)


def to_rgb(draft: Draft) -> Draft:
    return draft if draft.form.channels == 3 else grayscale(draft, 3)


def gaussian_blur(draft: Draft, kernel_size: Any, sigma: Any) -> Draft:
    return draft.add("gaussian_blur", kernel_size=kernel_size, sigma=sigma, p=1)


def _same_keys(name: str) -> Translation:
    """For a step that has the transform's own keys, and itself refuses any other."""
    return lambda draft, **options: draft.add(name, **options)


def _policy(name: str, draft: Draft, interpolation: Any, fill: Any, **options: Any) -> Draft:
    if draft.library == "v1":
        draft = draft.noting(_V1_SOLARIZE)
    return _warping(draft, name, interpolation, fill, **options)


def auto_augment(draft: Draft, policy: Any, interpolation: Any, fill: Any, **tables: Any) -> Draft:
    """v1 keeps the pairs of operations as `policies`, and v2 as `_policies`."""
    (table,) = tables.values()
    stock = sys.modules["torchvision.transforms"].AutoAugment(policy)
    require(table == stock.policies, "it has its own pairs of operations")
    return _policy("auto_augment", draft, interpolation, fill, policy=policy.value)


def aug_mix(
    draft: Draft, interpolation: Any, fill: Any, _PARAMETER_MAX: Any, **options: Any
) -> Draft:
    """It makes a tensor of any image, so its warps are always those of tensors."""
    method = filter_name(interpolation)
    require(method in ("nearest", "bilinear"), f"tensors have no {method} warp")
    require(_PARAMETER_MAX == 10, "it has its own number of magnitudes")
    if method == "nearest":
        draft = draft.noting("in a warp, under 1% of the pixels take a neighbour")
    elif fill is not None:
        draft = draft.noting("a warped image's edge fades into the fill without darkening")
    if draft.library == "v1":
        draft = draft.noting(_V1_SOLARIZE)
    return draft.add("aug_mix", interpolation=method, fill=fill, p=1, **options)


def random_erasing(draft: Draft, p: Any, scale: Any, ratio: Any, value: Any, inplace: Any) -> Draft:
    return draft.add_erasing(
        p=p, scale=scale, ratio=ratio, value="random" if value is None else value
    )


# ---- Types ---------------------------------------------------------------------------------------


def to_tensor(draft: Draft) -> Draft:
    draft.check_kind(Kind.PILLOW, Kind.ARRAY)
    require(torch.get_default_dtype() is torch.float32, "torch's default dtype is not float32")
    return draft.as_form(kind=Kind.TENSOR, dtype=torch.float32)


def pil_to_tensor(draft: Draft) -> Draft:
    draft.check_kind(Kind.PILLOW)
    return draft.as_form(kind=Kind.TENSOR)


def to_image(draft: Draft) -> Draft:
    return draft.as_form(kind=Kind.TV_IMAGE)


def to_pure_tensor(draft: Draft) -> Draft:
    return draft.as_form(kind=Kind.TENSOR) if draft.is_tensor else draft


def to_dtype(draft: Draft, dtype: Any, scale: Any = True) -> Draft:
    draft.check_kind(Kind.TENSOR, Kind.TV_IMAGE)
    require(isinstance(dtype, torch.dtype), "it has a dtype for each type")
    if dtype is draft.form.dtype:
        return draft
    is_offered = dtype in _FLOATS and draft.form.dtype in (torch.uint8, torch.float32)
    require(is_offered, f"no native step turns {draft.form.dtype} into {dtype}")
    require(scale or draft.is_float, "it does not scale")
    return draft.as_form(dtype=dtype)


def normalize(draft: Draft, mean: Any, std: Any, inplace: Any) -> Draft:
    return draft.add_normalize(mean=mean, std=std)


def image_classification(
    draft: Draft,
    crop_size: Any,
    resize_size: Any,
    mean: Any,
    std: Any,
    interpolation: Any,
    antialias: Any,
) -> Draft:
    """What the weights of a classifier give as their `transforms()`."""
    draft = center_crop(resize(draft, resize_size, interpolation, None, antialias), crop_size)
    draft = to_dtype(draft.as_form(kind=Kind.TENSOR), torch.float32)
    return draft.add_normalize(mean=mean, std=std)


_IN_BOTH: dict[str, Translation] = {
    "Resize": resize,
    "RandomResizedCrop": random_resized_crop,
    "CenterCrop": center_crop,
    "RandomCrop": random_crop,
    "Pad": pad,
    "RandomHorizontalFlip": functools.partial(flip, "horizontal"),
    "RandomVerticalFlip": functools.partial(flip, "vertical"),
    "RandomRotation": random_rotation,
    "RandomAffine": random_affine,
    "ColorJitter": color_jitter,
    "Grayscale": grayscale,
    "RandomGrayscale": _same_keys("random_grayscale"),
    "GaussianBlur": gaussian_blur,
    "RandomInvert": _same_keys("invert"),
    "RandomPosterize": _same_keys("posterize"),
    "RandomSolarize": _same_keys("solarize"),
    "RandomAdjustSharpness": _same_keys("adjust_sharpness"),
    "RandomAutocontrast": _same_keys("autocontrast"),
    "RandomEqualize": _same_keys("equalize"),
    "RandAugment": functools.partial(_policy, "rand_augment"),
    "TrivialAugmentWide": functools.partial(_policy, "trivial_augment"),
    "AutoAugment": auto_augment,
    "AugMix": aug_mix,
    "RandomErasing": random_erasing,
    "ToTensor": to_tensor,
    "PILToTensor": pil_to_tensor,
    "ConvertImageDtype": to_dtype,
    "Normalize": normalize,
}

TRANSLATIONS: dict[str, Translation] = {
    **{f"{library}.{name}": f for library in ("v1", "v2") for name, f in _IN_BOTH.items()},
    "v1.ImageClassification": image_classification,
    "v2.RandomResize": random_resize,
    "v2.ToImage": to_image,
    "v2.ToPureTensor": to_pure_tensor,
    "v2.ToDtype": to_dtype,
    "v2.RGB": to_rgb,
    "v2.Identity": lambda draft: draft,
    "torch.Identity": lambda draft: draft,
}
