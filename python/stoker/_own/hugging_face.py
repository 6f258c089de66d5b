"""What a Hugging Face dataset knows of itself, and how its files come undecoded."""

import os
import sys
from collections.abc import Collection, Mapping
from typing import Any

from stoker._batch import Field
from stoker._own.call import Meaning


def is_plain(rows: Any) -> bool:
    """With a transform, or in a subclass, the samples may be anything."""
    kind = getattr(sys.modules.get("datasets"), "Dataset", None)
    return type(rows) is kind and rows.format["type"] != "custom"


def narrowed(rows: Any, names: Collection[str] | None, as_pixels: Collection[str]) -> Any:
    """With only the wanted columns, and with files left for the native decoders."""
    datasets = sys.modules["datasets"]
    wanted = {name.partition(".")[0] for name in names or ()}
    if wanted and wanted <= set(rows.column_names):
        rows = rows.select_columns([name for name in rows.column_names if name in wanted])
    for name, feature in rows.features.items():
        is_file = isinstance(feature, datasets.Image | datasets.Audio) and name not in as_pixels
        # Any other `mode` is a conversion that only its own decoder makes.
        if is_file and getattr(feature, "mode", None) in (None, "RGB"):
            rows = rows.cast_column(name, type(feature)(decode=False))
    return rows


def with_files(rows: Any, found: Mapping[str, Field]) -> dict[str, Field]:
    """A format that stoker does not know must be an error, and not come as bytes."""
    datasets, fields = sys.modules["datasets"], dict(found)
    for name, feature in rows.features.items():
        is_decoded = isinstance(feature, datasets.Image | datasets.Audio) and feature.decode
        if is_decoded and name in found and found[name].dtype == "bytes":
            fields[name] = Field(type(feature).__name__.lower(), (None,))
    return fields


def meanings(rows: Any) -> dict[str, Meaning]:
    """Its own decoders turn an image as its EXIF says, and resample a sound."""
    datasets = sys.modules["datasets"]
    found = {}
    for name, feature in rows.features.items():
        if isinstance(feature, datasets.ClassLabel):
            found[name] = Meaning(classes=tuple(map(os.fsencode, feature.names)))
        elif isinstance(feature, datasets.Image):
            found[name] = Meaning(applies_exif=True)
        elif isinstance(feature, datasets.Audio):
            found[name] = Meaning(rate=feature.sampling_rate or 0)
    return found


def column(rows: Any, name: str) -> Any:
    if name not in rows.column_names:
        return None
    return rows.select_columns([name]).with_format("numpy")[:][name]


def is_undecoded_file(value: Mapping[Any, Any]) -> bool:
    return len(value) == 2 and "bytes" in value and "path" in value
