"""Makes a call of each dataset and function that a config uses, in the order in which they run.

Each is tried with those before it, and with nothing that comes after it.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from stoker import _native
from stoker._batch import Field
from stoker._errors import ConfigError
from stoker._events import Listener
from stoker._options import append_step, set_option
from stoker._own.arguments import Arguments, Map
from stoker._own.call import Call
from stoker._own.failures import Failures
from stoker._own.source import Source
from stoker._own.steps import Step
from stoker._own.trial import Results, TrialListener, find_fields, try_last_call


def _python_datasets(dataset: Any) -> Iterator[int]:
    if isinstance(dataset, dict) and dataset.get("type") == "python":
        if str(number := dataset.get("number")).isdigit():
            yield int(str(number))
    elif isinstance(dataset, dict) and isinstance(dataset.get("datasets"), list):
        for source in dataset["datasets"]:
            yield from _python_datasets(source)


def _steps_of(entry: Any) -> list[Any]:
    steps = entry.get("steps") if isinstance(entry, dict) else entry
    return steps if isinstance(steps, list) else []


def _sets_the_size(step: Any) -> bool:
    name, options = next(iter(step.items())) if isinstance(step, dict) and step else (step, None)
    size = options.get("size") if isinstance(options, dict) else options
    return (
        "crop" in str(name) or name == "letterbox" or (name == "resize" and isinstance(size, list))
    )


def _with_any_size(field: Field, steps: list[Any]) -> Field:
    """Where a step gives all images one size, those of the trial need not be like the rest."""
    if "int" not in field.dtype or not any(map(_sets_the_size, steps)):
        return field
    match field.shape:
        case (_, 2 | 3 | 4):  # boxes or points
            return field
        case (_, _) | (_, _, 1 | 2 | 3):
            return Field(field.dtype, (None, None, *field.shape[2:]))
        case (_, _, _):  # a mask for each object
            return Field(field.dtype, (None, None, None))
    return field


def _no_decoding(field: str) -> list[Any] | None:
    return None


class Planner:
    """`make_config` gives the loader's config anew, for a trial."""

    def __init__(
        self,
        arguments: Arguments,
        make_config: Callable[[Listener], _native.Config],
        framework: str,
        sink: Failures,
    ) -> None:
        self.arguments, self.make_config = arguments, make_config
        self.framework, self.sink = framework, sink
        self.calls: list[Call] = []
        self.appended: list[tuple[str, str]] = []  # a field, and the name of its step from `map`

    def plan(self, config: _native.Config, functions: Any) -> tuple[Call, ...]:
        """Also names the steps of `functions`, which is the argument `map`, in `config`."""
        self.tree = config.tree()
        transforms = self.tree.get("transforms")
        entries = transforms if isinstance(transforms, dict) else {}
        self.steps = {field: _steps_of(entry) for field, entry in entries.items()}
        self.keys = {field: e if isinstance(e, dict) else {} for field, e in entries.items()}
        whole = self._whole_step(functions)
        for number in _python_datasets(self.tree.get("dataset")):
            if number < len(self.arguments.datasets):
                self._add_source(number)
        if whole and whole.is_first:
            self._add_whole(whole)
        self._add_listed()
        for field, function in functions.items() if isinstance(functions, Mapping) else ():
            self._add_last_of(str(field), function)
            append_step(config, *self.appended[-1])
        if whole and not whole.is_first:
            self._add_whole(whole)
        return tuple(self.calls)

    def _whole_step(self, function: Any) -> Step | None:
        if function is None or isinstance(function, Mapping):
            return None
        if not callable(function) and not isinstance(function, Map):
            raise ConfigError(
                "map: expected a function of the whole sample, or a function for each field, as in "
                '{"text": tokenize}'
            )
        return Step("map of the sample", None, function, self.framework, self.sink)

    def _trial_config(self) -> _native.Config:
        config = self.make_config(TrialListener())
        for field, name in self.appended:
            append_step(config, field, name)
        return config

    def _try(self, step: Step, config: _native.Config, next_steps: Any) -> dict[str, Field]:
        return self._fields(step, try_last_call(config, [*self.calls, step]), next_steps)

    def _fields(self, call: Call, results: Results, next_steps: Any) -> dict[str, Field]:
        """`next_steps` gives the steps that a field goes on to, or None if it is not decoded."""
        found = find_fields(call.title, results, self.tree, lambda f: next_steps(f) is not None)
        return {name: _with_any_size(f, next_steps(name) or []) for name, f in found.items()}

    def _lineage(self, field: str, links: tuple[str, ...] = ("from", "follow")) -> set[str]:
        """The field, and all that it comes from or follows."""
        found, more = set[str](), {field}
        while more:
            found |= more
            keys = [self.keys.get(name, {}) for name in more]
            more = {str(each[link]) for each in keys for link in links if link in each} - found
        return found

    def _first_steps(self, field: str) -> list[Any]:
        """Of all that is made from a field. A mask goes through those of its image."""
        made = [name for name in self.steps if field in self._lineage(name, ("from",))]
        leaders = set[str]().union(*(self._lineage(name, ("follow",)) for name in made))
        return [step for name in leaders for step in self.steps.get(name, [])]

    def _followers(self) -> frozenset[str]:
        return frozenset(
            str(keys.get("from", name))
            for name, keys in self.keys.items()
            if str(keys.get("follow", "off")).lower() not in ("off", "false")
        )

    def _add_source(self, number: int) -> None:
        source = Source(number, self.arguments.datasets[number], self.sink)
        source.followers = self._followers()
        if not source.outputs:
            config = self._trial_config()
            for key in "transforms", "subset":
                set_option(config, key, None)
            config.forget_arrays()
            set_option(config, "dataset", {"type": "python", "number": number})
            results = try_last_call(config, [source])
            source.settle(self._fields(source, results, self._first_steps), results)
        self.calls.append(source)

    def _add_whole(self, step: Step) -> None:
        if step.is_first:
            step.followers = self._followers()
        if not step.outputs:
            config = self._trial_config()
            if step.is_first:
                set_option(config, "transforms", None)
            next_steps = self._first_steps if step.is_first else _no_decoding
            step.outputs = self._try(step, config, next_steps)
        self.calls.append(step)

    def _add_listed(self) -> None:
        waiting = [
            (field, place, name)
            for field in sorted(self.steps, key=lambda field: len(self._lineage(field)))
            for place, name in enumerate(self.steps[field])
            if isinstance(name, str) and name in self.arguments.functions
        ]
        while waiting:
            field, place, name = waiting.pop(0)
            step = Step(name, field, self.arguments.functions[name], self.framework, self.sink)
            if not step.outputs:
                config = self._trial_config()
                config.single_out(field)
                config.cut_steps(field, place + 1)
                for later_field, later_place, _ in waiting:
                    config.cut_steps(later_field, later_place)
                rest = self.steps[field][place + 1 :]
                goes_to_native = rest and str(rest[0]) not in self.arguments.functions
                step.outputs = self._try(
                    step, config, {field: rest}.get if goes_to_native else {}.get
                )
            self.calls.append(step)

    def _add_last_of(self, field: str, function: Any) -> None:
        step = Step(f"map of {field}", field, function, "numpy", self.sink)
        self.appended.append((field, step.name))
        if not step.outputs:
            config = self._trial_config()
            config.single_out(field)
            step.outputs = self._try(step, config, lambda field: None)
        self.calls.append(step)
