"""Takes functions and datasets out of a loader's arguments, since a config holds only text."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from stoker._batch import Field
from stoker._errors import ConfigError
from stoker._frameworks import FrameworkName


@dataclasses.dataclass(frozen=True)
class Map:
    """A function, with what stoker would otherwise find out or assume about it.

    `returns` spares it a trial. `framework` is whose arrays it gets. With `first`, a function of
    the whole sample runs before `transforms`, and not after them. `keeps_places` promises that it
    leaves every pixel of an image in its place, so that a mask or boxes may follow that image.
    """

    function: Callable[[Any], Any]
    returns: Field | Mapping[str, Field] | None = None
    _: dataclasses.KW_ONLY
    framework: FrameworkName | None = None
    first: bool = False
    keeps_places: bool = False


@dataclasses.dataclass(frozen=True)
class GivenDataset:
    rows: Any
    fields: Any = None
    version: object = None


def is_dataset(value: Any) -> bool:
    is_indexed = hasattr(type(value), "__len__") and hasattr(type(value), "__getitem__")
    return is_indexed and not isinstance(value, Mapping | str | bytes)


def _is_function(value: Any) -> bool:
    return callable(value) or isinstance(value, Map)


def _holds_a_function(value: Any) -> bool:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(map(_holds_a_function, value))
    return _is_function(value)


class Arguments:
    """Puts a name in each function's place, and a number in each dataset's."""

    def __init__(self) -> None:
        self.functions: dict[str, Any] = {}
        self.datasets: list[GivenDataset] = []

    def take(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {key: self._take_at(str(key).split("."), value) for key, value in options.items()}

    def main_dataset(self, config: Any, options: Mapping[str, Any]) -> Any:
        """Of what `take` has given: the object outside `validation` and any mix, or None."""
        taken = {**config, **options} if isinstance(config, Mapping) else options
        dataset = taken.get("dataset")
        if isinstance(dataset, dict) and dataset.get("type") == "python":
            return self.datasets[dataset.get("number", 0)].rows if self.datasets else None
        return None

    def _take_at(self, path: list[str], value: Any) -> Any:
        match path:
            case ["validation"] if isinstance(value, Mapping):
                return self.take(value)
            case ["validation", *rest]:
                return self._take_at(rest, value)
            case ["dataset"] | ["dataset", *_, "datasets", _]:
                return self._take_dataset(value)
            case ["dataset", *_, "datasets"] if isinstance(value, list | tuple):
                return [self._take_dataset(source) for source in value]
            case ["transforms"] if isinstance(value, Mapping):
                return {str(field): self._take_entry(entry) for field, entry in value.items()}
            case ["transforms", _, *_, last] if last == "+" or last.isdigit():
                return self._take_step(value)
            case ["transforms", *_]:
                return self._take_entry(value)
        return value

    def _take_entry(self, entry: Any) -> Any:
        if isinstance(entry, Mapping) and "steps" in entry:
            return {**entry, "steps": self._take_entry(entry["steps"])}
        if isinstance(entry, list | tuple):
            return [self._take_step(step) for step in entry]
        return [self._take_step(entry)] if _is_function(entry) else entry

    def _take_step(self, step: Any) -> Any:
        if isinstance(step, Mapping) and _holds_a_function(step.get("one_of")):
            raise ConfigError(
                "one_of chooses among built-in steps only; let one function of yours make the "
                "choice, as with `random.choice`"
            )
        if not _is_function(step):
            return step
        name = f"function {len(self.functions) + 1}"
        self.functions[name] = step
        return name

    def _take_dataset(self, value: Any) -> Any:
        if is_dataset(value):
            value = {"dataset": value}
        if not isinstance(value, Mapping):
            if hasattr(value, "__iter__") and not isinstance(value, str | bytes):
                raise ConfigError(
                    f"dataset: a {type(value).__name__} lacks `__len__` or `__getitem__`; one that "
                    "can only be iterated goes to stoker.torch.DataLoader"
                )
            return value
        if type(value).__name__.endswith("DatasetDict"):
            raise ConfigError(f"dataset: choose one of its splits, which are {list(value)}")
        if isinstance(value.get("datasets"), list | tuple):
            return {**value, "datasets": [self._take_dataset(each) for each in value["datasets"]]}
        if "dataset" not in value:
            return value
        rest = dict(value)
        rows = rest.pop("dataset")
        if not is_dataset(rows):
            raise ConfigError(
                f"dataset: under the key `dataset`, a {type(rows).__name__} is not an object with "
                "`__len__` and `__getitem__`"
            )
        self.datasets.append(
            GivenDataset(rows, rest.pop("fields", None), rest.pop("version", None))
        )
        return {"type": "python", **rest, "number": len(self.datasets) - 1}
