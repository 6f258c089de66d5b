"""Frameworks take a batch apart, and build another of its type."""

import gc
import weakref

import numpy as np
import pytest
import stoker
import torch
from native_rig import arrays, in_own_process, numbers
from torch.utils import _pytree


def two_batches(folder, **options):
    with stoker.Loader(numbers(folder, 8), **{"framework": "torch"} | options) as loader:
        return list(loader)


def by_lightning(batch, function):
    tools = pytest.importorskip("lightning_utilities")
    return tools.apply_to_collection(batch, torch.Tensor, function)


def by_accelerate(batch, function):
    return pytest.importorskip("accelerate").utils.recursively_apply(function, batch)


def by_pytree(batch, function):
    return _pytree.tree_map(function, batch)


REBUILDERS = [by_lightning, by_accelerate, by_pytree]


@pytest.mark.parametrize("rebuild", REBUILDERS)
def test_a_rebuilt_batch_has_its_own_origins_attributes(tmp_path, rebuild):
    batches = rebuild(two_batches(tmp_path), torch.neg)
    batches = rebuild([batch.to("cpu") for batch in batches], torch.Tensor.bfloat16)
    for step, batch in enumerate(batches):
        rows = list(range(4 * step, 4 * step + 4))
        assert type(batch) is stoker.Batch and [type(key) for key in batch] == [str, str]
        assert batch["y"].dtype == torch.bfloat16 and batch["y"].neg().tolist() == rows
        assert batch.index.tolist() == rows and batch.index.dtype == torch.int64
        assert batch.valid.all() and (batch.epoch, batch.step) == (0, step)


@pytest.mark.parametrize("rebuild", REBUILDERS)
def test_one_with_other_rows_does_not_claim_the_old_indices(tmp_path, rebuild):
    _, batch = two_batches(tmp_path)
    assert batch.index.tolist() == [4, 5, 6, 7]
    half = rebuild(batch, lambda tensor: tensor[:2])
    assert half.step == 1 and half.to("cpu")["y"].tolist() == [4, 5]
    with pytest.raises(AttributeError, match="same rows"):
        _ = half.index


def test_nested_fields_and_moved_indices(tmp_path):
    config = arrays(tmp_path, **{"meta.a": [7, 8], "meta.b": [1, 2]}) | {"batch_size": 2}
    with stoker.Loader(config, framework="torch") as loader:
        (batch,) = loader
    assert by_pytree(batch, torch.neg)["meta.a"].tolist() == [-7, -8]
    assert by_pytree(batch.to("meta"), torch.neg).index.is_meta
    assert not hasattr(by_pytree(batch, lambda tensor: tensor[:1]), "index")


def test_a_batch_made_by_hand_takes_from_no_other(tmp_path):
    batches = two_batches(tmp_path)
    made = stoker.Batch(x=batches[0]["x"], y=batches[1]["y"])
    assert made.step == -1 and not hasattr(made, "index") and stoker.Batch() == {}


def test_a_batch_is_freed_without_the_collector(tmp_path):
    batch = by_pytree(two_batches(tmp_path)[0], torch.neg)
    gc.disable()
    watched = weakref.ref(batch)
    del batch
    gc.enable()
    assert watched() is None


@in_own_process
def test_jax_sees_into_any_frameworks_batch(tmp_path):
    import jax

    first, second = two_batches(tmp_path, framework="numpy")
    moved = jax.tree.map(jax.numpy.asarray, second)
    assert isinstance(moved["x"], jax.Array) and moved.step == 1
    same = jax.jit(lambda batch: batch)
    results = [same(first), same(second)]
    assert [result.step for result in results] == [-1, -1]
    np.testing.assert_array_equal(results[1].index, [4, 5, 6, 7])


@in_own_process
def test_torch_compiles_a_step_once(tmp_path):
    graphs = []

    @torch.compile(backend=lambda graph, _: graphs.append(graph) or graph, fullgraph=True)
    def step(batch):
        return sum(value.sum() for _, value in batch.items())

    assert [float(step(batch)) for batch in two_batches(tmp_path)] == [126, 398]
    assert len(graphs) == 1
