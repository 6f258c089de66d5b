"""Lets a trial meet the sizes that change from batch to batch, with the epoch or the bucket."""

from collections.abc import Iterator
from typing import Any

from stoker import _native
from stoker._options import set_option


def _nodes(path: str, node: Any) -> Iterator[tuple[str, Any]]:
    yield path, node
    if isinstance(node, dict | list):
        for key, item in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _nodes(f"{path}.{key}", item)


def _two_shapes(bucket: dict[str, Any]) -> list[list[int]]:
    """One that is real, and one whose sides both differ from it. The loader reports bad keys."""
    try:
        sides = bucket["shapes"][0] if bucket.get("shapes") else [bucket["resolution"]] * 2
        return [[int(side) * factor for side in sides] for factor in (1, 2)]
    except (LookupError, TypeError, ValueError):
        return []


def _schedule_buckets(config: _native.Config) -> None:
    """A trial has no buckets, since they would have it measure the whole dataset."""
    tree = config.tree()
    if not isinstance(bucket := tree.get("bucket"), dict) or not (shapes := _two_shapes(bucket)):
        return
    schedule: dict[str, Any] = {"by_epoch": dict(enumerate(shapes))}
    transforms = tree.get("transforms")
    places = [
        (f"{path}.{key}", node, key)
        for path, node in _nodes("transforms", transforms)
        if isinstance(node, dict)
        for key, item in node.items()
        if item == "bucket" and (key == "size" or path.rpartition(".")[2].isdigit())
    ]
    for _, node, key in places:
        node[key] = schedule if key == "size" else {"size": schedule}
    if isinstance(transforms, dict) and any("." in name for name in transforms):
        set_option(config, "transforms", transforms)  # since no key can name such a field
    else:
        for path, node, key in places:
            set_option(config, path, node[key])


def epochs_to_try(config: _native.Config) -> list[int]:
    """Those in which some size begins, once the config has been changed to suit."""
    _schedule_buckets(config)
    nodes = _nodes("transforms", config.tree().get("transforms"))
    schedules = [n for path, n in nodes if path.endswith(".size.by_epoch") and isinstance(n, dict)]
    return sorted({0, *(int(key) for each in schedules for key in each if key.isdecimal())})
