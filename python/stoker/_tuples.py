"""`as_tuple`."""

import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

from stoker._batch import Batch
from stoker._errors import ConfigError


def _getter(name: Any, fields: Collection[str]) -> Callable[[Batch], Any]:
    if name in fields or any(field.startswith(f"{name}.") for field in fields):
        return operator.itemgetter(name)
    if name in ("index", "valid"):
        return operator.attrgetter(name)
    raise ConfigError(f"as_tuple: a batch has no {name!r}; it has {', '.join(fields)}")


def tuple_maker(
    names: Sequence[str] | bool | None, fields: Collection[str]
) -> Callable[[Batch], tuple[Any, ...]] | None:
    """True stands for all the fields. None if batches stay as they are."""
    if names is None or names is False:
        return None
    if names is not True and not (isinstance(names, list | tuple) and names):
        raise ConfigError(f'as_tuple: expected names, as in ("image", "label"), and got {names!r}')
    getters = [_getter(str(name), fields) for name in (fields if names is True else names)]
    return lambda batch: tuple([get(batch) for get in getters])
