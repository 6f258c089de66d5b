"""Python functions as steps: of one field, or of the whole sample."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stoker._errors import ConfigError
from stoker._frameworks import make_framework
from stoker._own.arguments import Map
from stoker._own.call import Call
from stoker._own.failures import Failures
from stoker._own.values import argument_from, declared_field, named_values, nested

Input = tuple[str, bytearray, str, tuple[int, ...]]


def _first_torchvision_transform(function: Any) -> str | None:
    """The name of its class, if that is what the value meets first."""
    kind = type(function)
    if not kind.__module__.startswith("torchvision.transforms") or kind.__name__ == "Lambda":
        return None
    if kind.__name__ == "Compose" and function.transforms:
        return _first_torchvision_transform(function.transforms[0])
    return kind.__name__


def _check_for_torchvision(name: str, shape: tuple[int, ...], is_tensor: bool) -> None:
    """They would take the width for the channels, or pass an array through, and say nothing."""
    if not is_tensor and name not in ("ToTensor", "ToImage", "ToPILImage"):
        raise TypeError(f'torchvision\'s {name} needs a tensor; set framework="torch"')
    if is_tensor and shape[2] <= 4 < shape[0]:
        raise TypeError(
            f"torchvision's {name} needs the channels first, and the image is {list(shape)}; put "
            '{"output": {"layout": "chw"}} before it'
        )


def _keeping_doubles(results: dict[str, Any], doubles: list[float]) -> dict[str, Any]:
    """A float64 that is only passed on, such as a time, must not become float32 as floats do."""
    given = set(map(id, doubles))
    return {name: np.float64(v) if id(v) in given else v for name, v in results.items()}


class Step(Call):
    """`field` is None for the whole sample. `name` is what the library calls it."""

    def __init__(
        self, name: str, field: str | None, given: Any, framework: str, sink: Failures
    ) -> None:
        use = given if isinstance(given, Map) else Map(given)
        title = "the `map` function" if field is None else f"the function for '{field}'"
        if not callable(use.function):
            raise ConfigError(f"map: '{field or 'map'}' needs a function, and has {use.function!r}")
        if use.first and field is not None:
            raise ConfigError(f"{title}: `first` is for a function of the whole sample")
        super().__init__(title, (name, field is None, use.first, use.keeps_places), sink)
        self.name, self.field, self.function, self.is_first = name, field, use.function, use.first
        if use.framework and use.framework not in ("numpy", "jax"):
            make_framework(use.framework)
        # JAX cannot run in a forked process, so its users get NumPy's arrays.
        self.for_torch = (use.framework or framework) == "torch"
        self.of_torchvision = _first_torchvision_transform(use.function)
        if use.returns is not None:
            self._declare(use.returns)

    def _declare(self, returns: Any) -> None:
        if self.field is None and not isinstance(returns, Mapping):
            raise ConfigError(f"{self.title}: `returns` needs a dict, with a Field for each entry")
        fields = named_values(returns, self.field or "")
        if not fields:
            raise ConfigError(f"{self.title} returns an empty dict")
        self.outputs = {name: declared_field(self.title, name, f) for name, f in fields.items()}

    def run(self, given: tuple[Input, ...]) -> dict[str, Any] | None:
        if self.field is not None:
            _, data, dtype, shape = given[0]
            if self.of_torchvision and len(shape) == 3:
                _check_for_torchvision(self.of_torchvision, shape, self.for_torch)
            result = self.function(argument_from(data, dtype, shape, self.for_torch))
            return named_values(result, self.field)
        values = {each[0]: argument_from(*each[1:], self.for_torch) for each in given}
        result = self.function(nested(values))
        if result is not None and not isinstance(result, Mapping):
            raise TypeError(f"it must return a dict or None, and gave a {type(result).__name__}")
        if result is None:
            return None
        results = named_values(result, "")
        doubles = [
            values[name] for name, _, dtype, shape in given if dtype == "float64" and not shape
        ]
        return _keeping_doubles(results, doubles) if doubles else results
