"""Finds the batch from which a framework is building another.

Lightning, Accelerate, DistributedDataParallel and pytrees rebuild a dict as `type(old)(entries)`,
which passes on nothing of the old one but its keys. So each batch's first key is a str object of
its own, equal to the field's name and told from all others by its identity.
"""

import functools
import weakref
from collections.abc import Iterable
from typing import Any

_owners: dict[int, "weakref.ref[Any]"] = {}


def own_key(name: str, owner: Any) -> str:
    """`owner` must keep the result for as long as it lives."""
    key = "".join((name, ""))  # a new object even for one letter, of which a slice is shared
    _owners[id(key)] = weakref.ref(owner, functools.partial(_owners.pop, id(key)))
    return key


def owner_of(keys: Iterable[object]) -> Any:
    """The living owner of one of these keys, or None."""
    found = next(filter(None, map(_owners.get, map(id, keys))), None)
    return found and found()
