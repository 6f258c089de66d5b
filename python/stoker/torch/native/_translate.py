"""From a dataset's transform to runs of native steps."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from typing import Any

import torch

from stoker import _native
from stoker._errors import ConfigError
from stoker.torch.native import _timm, _torchvision
from stoker.torch.native._draft import Draft, Step, require
from stoker.torch.native._forms import Form
from stoker.torch.native._stock import NotNative, attributes_of, identify

_LISTS = ("v1.Compose", "v2.Compose", "torch.Sequential")


def flatten(transform: Any) -> list[Any]:
    try:
        is_sequential = identify(transform, _LISTS) == "torch.Sequential"
    except NotNative:
        return [transform]
    parts = transform if is_sequential else transform.transforms
    return [inner for part in parts for inner in flatten(part)]


def _as_choice(draft: Draft, transforms: Any) -> tuple[list[Step], list[str]]:
    """The steps of transforms that may be left out, and the notes on them."""
    after, notes = draft, []
    for transform in (inner for each in transforms for inner in flatten(each)):
        try:
            after = _translate(after, transform)
        except NotNative as reason:
            raise NotNative(f"of what it holds, {reason}") from None
        notes.append(after.note)
    require(after.form == draft.form, "what it holds changes the image's type")
    is_on_pixels = (after.normalize, after.on_values) == (draft.normalize, draft.on_values)
    require(is_on_pixels, "what it holds works on floats")
    return list(after.on_pixels[len(draft.on_pixels) :]), notes


def _with_step(draft: Draft, step: Step, notes: list[str]) -> Draft:
    note = "; ".join(dict.fromkeys(filter(None, notes)))
    return dataclasses.replace(draft, on_pixels=(*draft.on_pixels, step), note=note)


def _random_apply(draft: Draft, transforms: Any, p: Any) -> Draft:
    steps, notes = _as_choice(draft, transforms)
    return _with_step(draft, {"one_of": {"choices": [steps], "p": min(p, 1)}}, notes)


def _random_choice(draft: Draft, transforms: Any, p: Any) -> Draft:
    choices = [_as_choice(draft, [transform]) for transform in transforms]
    weights = [1] * len(choices) if p is None else p
    options = {"choices": [steps for steps, _ in choices], "weights": weights, "p": 1}
    return _with_step(draft, {"one_of": options}, [note for _, notes in choices for note in notes])


_TRANSLATIONS: dict[str, Callable[..., Draft]] = {
    **_torchvision.TRANSLATIONS,
    **_timm.TRANSLATIONS,
    "v1.RandomApply": _random_apply,
    "v2.RandomApply": _random_apply,
    "v1.RandomChoice": _random_choice,
    "v2.RandomChoice": _random_choice,
}


def _settings_of(transform: Any) -> dict[str, Any]:
    """v2 goes by private copies of `fill` and `ratio`."""
    settings = attributes_of(transform) | getattr(transform, "_modules", {})
    if (fills := settings.pop("_fill", None)) is not None:
        require(fills.keys() == {"others"}, "it has a fill for each type")
        settings["fill"] = fills["others"]
    if (logs := settings.pop("_log_ratio", None)) is not None:
        is_same = torch.equal(logs, torch.log(torch.tensor(settings["ratio"])))
        require(is_same, "its `ratio` has been changed, which it only partly follows")
    return settings


def _translate(draft: Draft, transform: Any) -> Draft:
    name = identify(transform, _TRANSLATIONS)
    draft = dataclasses.replace(draft, library=name.partition(".")[0], note="")
    try:
        return _TRANSLATIONS[name](draft, **_settings_of(transform))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise NotNative(f"stoker does not know its settings ({error})") from None


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"a setting is a {type(value).__name__}")
    return value.tolist()


def _open(draft: Draft, channels: int, caches: Any) -> Any:
    try:
        return _native.ImageSteps(json.dumps(draft.steps, default=_plain), channels, caches)
    except (ConfigError, TypeError) as error:
        raise NotNative(f"the native step refuses it ({error})") from None


@dataclasses.dataclass
class Run:
    """The first of some transforms, for as far as they can be native."""

    steps: Any  # an ImageSteps; None if it would do nothing
    draft: Draft
    notes: list[str]  # one for each transform that it stands for
    reason: str  # why the next one is not among them


def longest_run(transforms: Sequence[Any], form: Form, from_file: bool, caches: Any) -> Run:
    drafts, reason = [Draft(form)], ""
    for transform in transforms:
        try:
            drafts.append(_translate(drafts[-1], transform))
        except NotNative as error:
            reason = str(error)
            break
    # The library has limits of its own, and some depend on what follows a step.
    steps = None
    while steps is None and (from_file or len(drafts) > 1):
        try:
            steps = _open(drafts[-1], 0 if from_file else form.channels, caches)
        except NotNative as error:
            reason = str(error)
            drafts.pop()
    return Run(steps, drafts[-1], [draft.note for draft in drafts[1:]], reason)
