"""Python functions as steps of a field, in the workers: in its list, or last under `map=`."""

import contextlib
import dataclasses
import errno
import itertools
import json
import os
import random
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.random

from stoker import _native
from stoker._batch import Field
from stoker._errors import ConfigError, DataError, Error, FileError, UnsupportedError
from stoker._events import Listener
from stoker._listed import Listed
from stoker._map_failures import Failures
from stoker._map_values import BYTE_STRINGS, Array, argument_from, field_of, fitted, named_values
from stoker._options import append_step, set_option

TRIAL_SAMPLES = 64
# What decides the samples themselves, or guards against one that hangs.
_TRIAL_KEYS = {"dataset", "transforms", "plugins", "subset", "cache_dir", "start"}
_TRIAL_KEYS |= {"timeout", "sample_timeout", "max_restarts", "shutdown_grace"}


@dataclasses.dataclass(frozen=True)
class Map:
    """A function for `map=` and what it returns, which is otherwise found by trying it."""

    function: Callable[[Any], Any]
    returns: Field | Mapping[str, Field] | None = None


def _seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed & 0xFFFFFFFF)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


@contextlib.contextmanager
def _generators_kept() -> Iterator[None]:
    torch = sys.modules.get("torch")
    python_state, numpy_state = random.getstate(), np.random.get_state()
    torch_state = torch and torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        if torch:
            torch.set_rng_state(torch_state)


def _errno_of(error: BaseException) -> int:
    """By which the library tells a lack of resources from a bad sample."""
    if isinstance(error, MemoryError):
        return errno.ENOMEM
    number = error.errno if isinstance(error, OSError) else None
    return number if isinstance(number, int) and number in errno.errorcode else 0


class Step:
    """What the extension calls for each sample."""

    def __init__(
        self,
        field: str,
        function: Callable[[Any], Any],
        outputs: dict[str, Field],
        sink: Failures,
        name: str = "",
    ) -> None:
        self.field, self.function, self.outputs, self.sink = field, function, outputs, sink
        self.name = name or f"map of {field}"
        described = tuple((name, output.dtype, output.shape) for name, output in outputs.items())
        self.description = self.name, described
        self.trainer = os.getpid()

    def apply(
        self, data: bytearray, dtype: str, shape: tuple[int, ...], seed: int
    ) -> list[Array] | tuple[int, bytes]:
        """The outputs' values, or a failure's errno and message."""
        in_trainer = os.getpid() == self.trainer
        try:
            with _generators_kept() if in_trainer else contextlib.nullcontext():
                _seed_generators(seed)
                result = self.function(argument_from(data, dtype, shape))
            return self.store(named_values(result, self.field))
        except BaseException as error:
            if in_trainer and not isinstance(error, Exception):
                raise
            return _errno_of(error), self.sink.record(self.field, error)

    def store(self, values: dict[str, Any]) -> list[Array]:
        if values.keys() != self.outputs.keys():
            raise ValueError(f"the result has {list(values)} here, and not {list(self.outputs)}")
        return [fitted(name, values[name], field) for name, field in self.outputs.items()]


class _TrialStep(Step):
    """Gives a description of the function's result, in place of the result."""

    def store(self, values: dict[str, Any]) -> list[Array]:
        fields = {name: field_of(name, value) for name, value in values.items()}
        text = json.dumps({name: (field.dtype, field.shape) for name, field in fields.items()})
        return [np.frombuffer(text.encode(), np.uint8)]


class _TrialListener(Listener):
    def log(self, kind: str, message: str, done: int, total: int) -> None:
        if kind == "progress":  # the loader proper repeats the rest
            super().log(kind, message, done, total)


def _install(config: _native.Config, steps: tuple[Step, ...]) -> tuple[Step, ...]:
    for step in steps:
        append_step(config, step.field, step.name)
    return steps


def _open_trial(config: _native.Config, step: Step, earlier: tuple[Step, ...]) -> _native.Loader:
    """It reads the same samples on every rank, and leaves the trainer's process untouched."""
    tree = config.tree()
    for key in tree.keys() - _TRIAL_KEYS:
        set_option(config, key, None)
    dataset = tree.get("dataset")
    if isinstance(dataset, dict) and dataset.get("weigh") == "tokens":  # which may need `pack`
        set_option(config, "weights", "off")
    elif isinstance(dataset, dict) and dataset.get("type") == "mix":  # streams have no length
        set_option(config, "epoch_steps", TRIAL_SAMPLES if "epoch_steps" in tree else None)
        set_option(config, "weights", "off" if tree.get("weights") == "off" else None)
    workers = 0 if tree.get("workers") == "0" else 1
    for key, value in {"workers": workers, "shuffle": True, "rank": 0, "prefetch": 2}.items():
        set_option(config, key, value)
    return _native.Loader(config, _TrialListener(), earlier + _install(config, (step,)))


def _try_function(
    config: _native.Config, field: str, function: Any, sink: Failures, earlier: tuple[Step, ...]
) -> list[Any]:
    """Describes the results for some samples. It takes only one that works."""
    step = _TrialStep(field, function, {field: Field("text", (None,))}, sink)
    results: list[Any] = []
    errors: list[Error] = []
    with contextlib.closing(_open_trial(config, step, earlier)) as trial:
        number = list(trial.schema()).index(field)
        for _ in range(TRIAL_SAMPLES):
            try:
                if (batch := trial.next()) is None:
                    break
                results.append(json.loads(batch[0][number].tobytes()))
            except (DataError, FileError, UnsupportedError) as error:
                errors.append(error)
    if errors and not results:
        sink.raise_original(errors[0])
    if not results:
        raise ConfigError("map: the dataset gave no sample to try the function on")
    return results


def _common_field(name: str, seen: list[Field], collated: bool) -> Field:
    """What holds all of these. Naming a field under `collate` says that its length varies."""
    seen = [field for field in seen if field.dtype] or [Field("int64", (None,))]
    dtypes, ranks = {field.dtype for field in seen}, {len(field.shape) for field in seen}
    if len(ranks) > 1 or (len(dtypes) > 1 and dtypes & set(BYTE_STRINGS)):
        kinds = sorted({f"{field.dtype} with {len(field.shape)} axes" for field in seen})
        raise ConfigError(f"map: '{name}' is sometimes {' and sometimes '.join(kinds)}")
    dtype = min(dtypes) if len(dtypes) == 1 else np.result_type(*dtypes).name
    if dtype == "float64" and dtype not in dtypes:
        dtype = "float32"
    axes = zip(*(field.shape for field in seen), strict=True)
    shape = [lengths[0] if len(set(lengths)) == 1 else None for lengths in axes]
    if collated and shape and None not in shape:
        shape[0] = None
    return Field(dtype, tuple(shape))


def _named_as_varying(tree: dict[str, Any], results: list[Any]) -> set[str]:
    """What is collated, packed or bucketed varies in length, whatever the trial happened to see."""
    names = set(tree.get("collate") or ())
    grouping = tree.get("pack") or tree.get("bucket")
    if not isinstance(grouping, dict):
        return names
    names.update(name for key in ("mask", "labels") if isinstance(name := grouping.get(key), str))
    if sized := grouping.get("field") or grouping.get("by"):
        return names.union(map(str, sized if isinstance(sized, list) else [sized]))
    rows = [name for name, (_, shape) in results[0].items() if len(shape) == 1]
    rows = [name for name in rows if name not in names]
    return names.union(rows if len(rows) == 1 and "pack" in tree else ())


def _find_outputs(results: list[Any], collated: Any) -> dict[str, Field]:
    outputs = {}
    for name in dict.fromkeys(itertools.chain.from_iterable(results)):
        seen = [Field(*result[name]) for result in results if name in result]
        some_empty = any(not field.dtype for field in seen)
        outputs[name] = _common_field(name, seen, name in collated or some_empty)
    return outputs


def _checked_output(name: str, output: Any) -> Field:
    match output:
        case Field(str(dtype), [*shape]):
            return Field(dtype, (None,) if dtype in BYTE_STRINGS else tuple(shape))
    raise ConfigError(
        f"map: for '{name}', `returns` needs the like of stoker.Field(\"int64\", (None,)), "
        f"and has {output!r}"
    )


def _checked(field: str, outputs: Mapping[str, Field]) -> dict[str, Field]:
    if not outputs:
        raise ConfigError(f"map: the function for '{field}' returns an empty dict")
    return {name: _checked_output(name, output) for name, output in outputs.items()}


def add_steps(
    config: _native.Config,
    functions: Mapping[str, Callable[[Any], Any] | Map],
    sink: Failures,
    make_config: Callable[[Listener], _native.Config],
    listed: Sequence[Listed] = (),
) -> tuple[Step, ...]:
    """Gives a step for each function, and names those of `map=` in `config`.

    `make_config` gives the config anew, for a trial.
    """
    if not isinstance(functions, Mapping):
        raise ConfigError('map: expected a function for each field, as in {"text": tokenize}')
    named: tuple[Step, ...] = ()

    def step_for(field: str, given: Any, place: Listed | None = None) -> Step:
        use = given if isinstance(given, Map) else Map(given)
        if not callable(use.function):
            raise ConfigError(f"map: '{field}' needs a function, and has {use.function!r}")
        sink.open()
        if use.returns is None:
            trial = make_config(_TrialListener())
            if place:
                set_option(trial, "transforms", place.before)
            results = _try_function(trial, field, use.function, sink, named)
            outputs = _find_outputs(results, _named_as_varying(config.tree(), results))
        else:
            outputs = named_values(use.returns, field)
        return Step(
            field, use.function, _checked(field, outputs), sink, place.name if place else ""
        )

    for place in listed:
        named += (step_for(place.field, place.function, place),)
    return named + _install(config, tuple(step_for(*each) for each in functions.items()))
