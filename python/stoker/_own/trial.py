"""Finding the fields of a dataset or a function, by trying it on some samples in a worker."""

import collections
import contextlib
import itertools
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stoker import _native
from stoker._batch import Field
from stoker._errors import ConfigError, DataError, Error, FileError, UnsupportedError
from stoker._events import Listener
from stoker._options import set_option
from stoker._own.call import REPORT, Call, Seen
from stoker._own.changing_sizes import epochs_to_try
from stoker._own.values import BYTE_STRINGS, OTHER_COLOURS

TRIAL_SAMPLES = 64
MOST_FILTERED = 20_000
# What decides the samples themselves, or guards against one that hangs.
_TRIAL_KEYS = {"dataset", "transforms", "plugins", "subset", "cache_dir", "start"}
_TRIAL_KEYS |= {"timeout", "sample_timeout", "max_restarts", "shutdown_grace"}
_TRIAL_KEYS |= {"disk_cache", "retry_for", "cache_scope", "seek_cache"}

Results = list[dict[str, Seen]]


class TrialListener(Listener):
    def log(self, kind: str, message: str, done: int, total: int) -> None:
        if kind == "progress":  # the loader proper repeats the rest
            super().log(kind, message, done, total)


def _open(config: _native.Config, calls: Sequence[Call], steps: int) -> _native.Loader:
    """It reads the same samples on every rank, and leaves the trainer's process untouched."""
    tree = config.tree()
    for key in tree.keys() - _TRIAL_KEYS:
        set_option(config, key, None)
    workers = 0 if tree.get("workers") == "0" else 1
    for key, value in {"workers": workers, "shuffle": True, "rank": 0, "prefetch": 2}.items():
        set_option(config, key, value)
    if isinstance(dataset := tree.get("dataset"), dict) and dataset.get("type") == "mix":
        set_option(config, "dataset.weigh", None)  # which may need `pack`
        if tree.get("weights") == "off":  # without which a mix takes no `subset`
            set_option(config, "weights", "off")
        if tree.get("weights") != "off" or "epoch_steps" in tree:
            set_option(config, "epoch_steps", steps)  # which a mix of streams needs
    return _native.Loader(config, TrialListener(), tuple(calls))


def _take_results(trial: _native.Loader, wanted: int) -> tuple[Results, list[Error]]:
    results: Results = []
    errors: list[Error] = []
    number = list(trial.schema()).index(REPORT)
    for tried in range(MOST_FILTERED):
        if len(results) + len(errors) >= wanted or (results and tried >= 1024):
            break
        try:
            if (batch := trial.next()) is None:
                break
            # A sample that an earlier function filtered leaves an empty row.
            if (report := json.loads(batch[0][number].tobytes() or "null")) is not None:
                sample = memoryview(batch[1]).cast("q")[0]
                results.append({k: Seen(*v)._replace(sample=sample) for k, v in report.items()})
        except (DataError, FileError, UnsupportedError) as error:
            errors.append(error)
    return results, errors


def try_last_call(config: _native.Config, calls: Sequence[Call]) -> Results:
    """Describes its results for some samples. It takes only one that works."""
    results: Results = []
    errors: list[Error] = []
    epochs = epochs_to_try(config)
    steps = MOST_FILTERED if len(epochs) == 1 else TRIAL_SAMPLES  # a stream reads on to an epoch
    with contextlib.closing(_open(config, calls, steps)) as trial:
        for epoch in epochs:
            trial.seek(epoch, 0)
            good, bad = _take_results(trial, max(TRIAL_SAMPLES // len(epochs), 4))
            results += good
            errors += bad
    if errors and not results:
        calls[-1].sink.raise_original(errors[0])
    if not results:
        raise ConfigError(
            f"{calls[-1].title} was tried, and there was no sample or all were filtered; declare "
            "its fields, as in stoker.Map(function, returns=...)"
        )
    return results


def _common_field(title: str, name: str, seen: list[Seen], varies: bool) -> Field:
    """What holds all of these. With `varies`, some axis does, and the first if no other."""
    typed = [each for each in seen if each.dtype] or [Seen("int64", [0])]
    dtypes, ranks = {each.dtype for each in typed}, {len(each.shape) for each in typed}
    if len(ranks) > 1 or (len(dtypes) > 1 and dtypes & set(BYTE_STRINGS)):
        kinds = sorted({f"{each.dtype} with {len(each.shape)} axes" for each in typed})
        raise ConfigError(f"{title}: '{name}' is sometimes {' and sometimes '.join(kinds)}")
    dtype = min(dtypes) if len(dtypes) == 1 else np.result_type(*dtypes).name
    if dtype == "float64" and dtype not in dtypes:
        dtype = "uint64" if all("int" in each for each in dtypes) else "float32"
    axes = zip(*(each.shape for each in typed), strict=True)
    shape = [lengths[0] if len(set(lengths)) == 1 else None for lengths in axes]
    if (varies or len(typed) < len(seen) or not seen[0].dtype) and shape and None not in shape:
        shape[0] = None
    return Field(dtype, (None,) if dtype in BYTE_STRINGS else tuple(shape))


def _in_one_mode(seen: list[Seen]) -> list[Seen]:
    """A few grey or transparent PIL images are usual among those in colour."""
    if not any(each.mode == "RGB" for each in seen):
        return seen
    return [Seen("uint8", [*s.shape[:2], 3]) if s.mode in OTHER_COLOURS else s for s in seen]


def _told_to_vary(tree: dict[str, Any], sample: dict[str, Seen]) -> set[str]:
    """What is collated, packed or bucketed varies in length, whatever the trial happened to see."""
    names = set(tree["collate"]) if isinstance(tree.get("collate"), dict) else set()
    grouping = tree.get("pack") or tree.get("bucket")
    if not isinstance(grouping, dict):
        return names
    names.update(name for key in ("mask", "labels") if isinstance(name := grouping.get(key), str))
    if sized := grouping.get("field") or grouping.get("by"):
        return names.union(map(str, sized if isinstance(sized, list) else [sized]))
    rows = [name for name, seen in sample.items() if len(seen.shape) == 1 and name not in names]
    return names.union(rows if len(rows) == 1 and "pack" in tree else ())


def find_fields(
    title: str, results: Results, tree: dict[str, Any], is_decoded: Callable[[str], bool]
) -> dict[str, Field]:
    """A field whose values are mostly files of one kind holds that kind, if it `is_decoded`."""
    fields, varying = {}, _told_to_vary(tree, results[0])
    for name in dict.fromkeys(itertools.chain.from_iterable(results)):
        seen = [result[name] for result in results if name in result]
        ((kind, count),) = collections.Counter(each.kind for each in seen).most_common(1)
        if kind and 2 * count > len(seen) and is_decoded(name):
            fields[name] = Field(kind, (None,))
        else:
            fields[name] = _common_field(title, name, _in_one_mode(seen), name in varying)
    if not fields:
        raise ConfigError(f"{title} gives an empty dict")
    return fields
