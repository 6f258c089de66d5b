"""Functions that stand among a field's steps, as in `transforms={"text": [render, "tokenize"]}`."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from stoker._options import ConfigLike


@dataclasses.dataclass(frozen=True)
class Listed:
    field: str
    function: Any  # or a Map
    name: str  # of the step that takes its place
    before: dict[str, Any]  # the transforms, up to this function and without any later one


def _steps_of(entry: Any) -> list[Any]:
    steps = entry.get("steps") if isinstance(entry, Mapping) else entry
    return list(steps) if isinstance(steps, list | tuple) else []


def _with_steps(entry: Any, steps: list[Any]) -> Any:
    return {**entry, "steps": steps} if isinstance(entry, Mapping) else steps


def _is_function(step: Any) -> bool:
    return callable(step) or hasattr(step, "function")


def take_functions(
    config: ConfigLike, options: dict[str, Any]
) -> tuple[ConfigLike, dict[str, Any], list[Listed]]:
    """Gives the arguments with a step's name in place of each function."""
    given = options if "transforms" in options else config
    transforms = given.get("transforms") if isinstance(given, Mapping) else None
    if not isinstance(given, Mapping) or not isinstance(transforms, Mapping):
        return config, options, []
    waiting = {
        f: entry for f, entry in transforms.items() if any(map(_is_function, _steps_of(entry)))
    }
    named = {**transforms, **{field: _with_steps(entry, []) for field, entry in waiting.items()}}
    listed = []
    for field, entry in waiting.items():
        steps = _steps_of(entry)
        for place, step in enumerate(steps):
            if _is_function(step):
                steps[place] = f"function {place} of {field}"
                before = named | {field: _with_steps(entry, steps[:place])}
                listed.append(Listed(field, step, steps[place], before))
        named[field] = _with_steps(entry, steps)
    changed = {**given, "transforms": named}
    return (config, changed, listed) if given is options else (changed, options, listed)
