"""What runs natively, and why the rest does not."""

import collections
import os
from collections.abc import Iterator
from typing import Any

from stoker.torch.native._datasets import leaves_of, listing_of, reason_against
from stoker.torch.native._forms import DECODED
from stoker.torch.native._stock import name_of
from stoker.torch.native._translate import flatten, longest_run

_DECODED_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp")


def is_native(dataset: Any) -> bool:
    """Whether any of its files would be decoded natively."""
    return not all(map(reason_against, leaves_of(dataset)))


def verdicts_on(transform: Any) -> Iterator[tuple[str, bool, str]]:
    """Each transform's name, whether it is native, and a remark. No code of the user's runs, so a
    Python transform is taken to give the kind of image that it got."""
    rest = [] if transform is None else flatten(transform)
    form, from_file = DECODED, True
    while rest:
        run = longest_run(rest, form, from_file, None)
        for note in run.notes:
            yield name_of(rest.pop(0)), True, note
        if rest:
            yield name_of(rest.pop(0)), False, run.reason
        form, from_file = run.draft.form, False
        while rest and run.draft.is_float:
            alone = longest_run(rest[:1], form, False, None)
            reason = "it gets floats from Python" if alone.notes else alone.reason
            yield name_of(rest.pop(0)), False, reason


def _describe_files(listing: Any) -> str:
    suffixes = (os.path.splitext(str(path))[1].lower() for path, _ in listing.samples)
    others = collections.Counter(s or "unnamed" for s in suffixes if s not in _DECODED_SUFFIXES)
    counts = ", ".join(f"{count} {suffix}" for suffix, count in sorted(others.items()))
    return f", but Pillow decodes some of the files ({counts})" if others else ""


def _describe(leaf: Any) -> Iterator[str]:
    if reason := reason_against(leaf):
        yield f"{name_of(leaf)}: Python, since {reason}"
        return
    yield f"{name_of(leaf)}: native{_describe_files(listing_of(leaf))}"
    condition = ""
    for name, is_ours, remark in verdicts_on(leaf.transform):
        if is_ours:
            yield f"  {name}: native{condition}" + (f" ({remark})" if remark else "")
        else:
            yield f"  {name}: Python, since {remark}"
        condition = "" if is_ours else ", if it gets an 8-bit RGB or grey image"
    if leaf.target_transform is not None:
        yield "  target_transform: Python, as it always is"


def explain(dataset: Any, is_asked: bool) -> str:
    leaves = {id(leaf): leaf for leaf in leaves_of(dataset)}.values()
    parts = dict.fromkeys("\n".join(_describe(leaf)) for leaf in leaves)
    head = [] if is_asked else ["All runs as Python. With native=True, it would be:"]
    return "\n".join([*head, *parts])
