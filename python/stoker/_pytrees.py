"""Lets the tree_map of torch and of JAX see into a batch."""

import functools
import sys
from typing import Any

_ROWS = ("index", "valid")


def register(kind: type) -> None:
    """With those of the two that the program has imported."""
    if pytree := sys.modules.get("torch.utils._pytree"):
        _register_with_torch(pytree, kind)
    if jax := sys.modules.get("jax"):
        _register_with_jax(jax, kind)


@functools.cache
def _register_with_torch(pytree: Any, kind: type) -> None:
    """As a dict is. `index` and `valid` are no leaves, since a cast would spoil them."""
    if kind in pytree.SUPPORTED_NODES:  # a program may have done it
        return
    pytree.register_pytree_node(
        kind,
        lambda batch: (list(batch.values()), list(batch)),
        lambda values, names: kind(zip(names, values, strict=True)),
        serialized_type_name="stoker.Batch",
        flatten_with_keys_fn=lambda batch: (
            [(pytree.MappingKey(name), value) for name, value in batch.items()],
            list(batch),
        ),
    )


@functools.cache
def _register_with_jax(jax: Any, kind: type) -> None:
    """`index` and `valid` are leaves too, or a compiled function could not read them."""
    tree = jax.tree_util

    def flatten(batch: Any) -> tuple[list[tuple[Any, Any]], tuple[str, ...]]:
        names = tuple(sorted(batch))
        leaves = [(tree.DictKey(name), batch[name]) for name in names]
        leaves += [(tree.GetAttrKey(name), getattr(batch, name, None)) for name in _ROWS]
        return leaves, names

    def unflatten(names: tuple[str, ...], leaves: Any) -> Any:
        *values, index, valid = leaves
        batch = kind(zip(names, values, strict=True))
        if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(leaves)):
            batch.epoch = batch.step = -1  # or the first batch's would be compiled in
        vars(batch).update(index=index, valid=valid)
        return batch

    try:
        tree.register_pytree_with_keys(kind, flatten, unflatten)
    except ValueError:  # a program may have done it
        return
