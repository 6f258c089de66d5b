"""What timm's transforms are as native steps, written as torchvision's are."""

import math
import sys
from typing import Any

from stoker.torch.native import _torchvision
from stoker.torch.native._draft import Draft, require
from stoker.torch.native._forms import Kind
from stoker.torch.native._stock import identify, is_foreign
from stoker.torch.native._torchvision import Translation, filter_name

# The operations of the native step. The six in the second list have two variants each.
_FIXED = "AutoContrast Equalize Invert Rotate SolarizeAdd ShearX ShearY TranslateXRel TranslateYRel"
_VARYING = "Posterize Solarize Color Contrast Brightness Sharpness"


def _operations(suffix: str) -> list[str]:
    return sorted([*_FIXED.split(), *(name + suffix for name in _VARYING.split())])


def _options_of(op: Any) -> dict[str, Any]:
    identify(op, ["timm.AugmentOp"])
    timm = sys.modules[type(op).__module__]
    functions = op.aug_fn, op.level_fn
    is_own = functions == (timm.NAME_TO_OP[op.name], timm.LEVEL_TO_ARG[op.name])
    require(is_own and not any(map(is_foreign, filter(None, functions))), f"{op.name} is changed")
    require(op.hparams.get("translate_pct", 0.45) == 0.45, "it has its own `translate_pct`")
    require(math.isfinite(op.magnitude_std), "its magnitudes are uniform")
    require(op.kwargs.keys() == {"fillcolor", "resample"}, f"{op.name} is changed")
    require(isinstance(op.kwargs["fillcolor"], tuple), "its fill is not a tuple")
    return {
        "magnitude": op.magnitude,
        "magnitude_std": op.magnitude_std,
        "magnitude_max": op.magnitude_max or 10,
        "prob": op.prob,
        "interpolation": filter_name(op.kwargs["resample"]),
        "fill": op.kwargs["fillcolor"],
    }


def rand_augment(draft: Draft, ops: Any, num_layers: Any, choice_weights: Any) -> Draft:
    draft.check_kind(Kind.PILLOW)
    require(choice_weights is None, "it has weighted choices")
    names = sorted(getattr(op, "name", "") for op in ops)
    increasing = names == _operations("Increasing")
    require(increasing or names == _operations(""), "it has its own list of operations")
    first, *others = map(_options_of, ops)
    require(all(other == first for other in others), "its operations have different settings")
    return draft.add("timm_rand_augment", num_layers=num_layers, increasing=increasing, **first)


def random_erasing(
    draft: Draft,
    probability: Any,
    min_area: Any,
    max_area: Any,
    log_aspect_ratio: Any,
    min_count: Any,
    max_count: Any,
    num_splits: Any,  # only for batches
    mode: Any,  # which the next two follow from
    rand_color: Any,
    per_pixel: Any,
    device: Any,
) -> Draft:
    require(min_count == max_count == 1, "it erases several rectangles")
    require(not rand_color, "it erases with one random colour")
    require(str(device) == "cpu", f"it draws its noise on {device}")
    ratio = [math.exp(end) for end in log_aspect_ratio]
    value = "random" if per_pixel else 0
    return draft.add_erasing(p=probability, scale=[min_area, max_area], ratio=ratio, value=value)


def _unless_tensor(convert: Translation) -> Translation:
    return lambda draft: draft if draft.is_tensor else convert(draft)


TRANSLATIONS: dict[str, Translation] = {
    "timm.RandomResizedCropAndInterpolation": _torchvision.random_resized_crop,
    "timm.RandAugment": rand_augment,
    "timm.RandomErasing": random_erasing,
    "timm.MaybeToTensor": _unless_tensor(_torchvision.to_tensor),
    "timm.MaybePILToTensor": _unless_tensor(_torchvision.pil_to_tensor),
}
