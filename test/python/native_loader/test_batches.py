import copy
import gc
import hashlib
import pickle
import threading

import ml_dtypes
import numpy as np
import pytest
import stoker
import torch
from native_rig import (
    arrays,
    in_own_process,
    lies_in_a_slot,
    numbers,
    open_capsule,
    pictures,
    safetensors,
    texts,
)

DTYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64
float16 float32 float64 complex64 complex128"""
LINES = ["plain", "", "größer \U0001f525", "two\nlines", "nul \0 inside"]


def first(config, **options):
    with stoker.Loader(config, **options) as loader:
        return next(iter(loader))


@pytest.mark.parametrize("framework", ["numpy", "torch", "dlpack"])
def test_every_dtype_arrives_in_its_slot(tmp_path, framework):
    values = np.random.default_rng(0).integers(100, size=(5, 2, 3))
    fields = {dtype: values.astype(dtype) for dtype in DTYPES.split()}
    batch = first(arrays(tmp_path, **fields), framework=framework, batch_size=5)
    kind = {"numpy": np.ndarray, "torch": torch.Tensor, "dlpack": stoker.Tensor}[framework]
    assert list(batch) == list(fields)
    for name, expected in fields.items():
        assert type(batch[name]) is kind
        for view in np.asarray(batch[name]), np.from_dlpack(batch[name]):
            np.testing.assert_array_equal(view, expected, strict=True)
            assert lies_in_a_slot(view.ctypes.data) and view.flags.writeable


@pytest.mark.parametrize(
    ("code", "name"),
    [("BF16", "bfloat16"), ("F8_E4M3", "float8_e4m3fn"), ("F8_E5M2", "float8_e5m2")],
)
def test_dtypes_that_numpy_lacks(tmp_path, code, name):
    values = [[0.5, -2.0], [3.0, 8.0]]
    expected = np.array(values, getattr(ml_dtypes, name))
    config = safetensors(tmp_path, code, [2, 2], expected.tobytes())
    array, tensor = first(config)["x"], first(config, framework="torch")["x"]
    assert array.dtype == expected.dtype and array.astype(float).tolist() == values
    assert tensor.dtype == getattr(torch, name) and tensor.float().tolist() == values


@in_own_process
def test_jax(tmp_path):
    import jax
    from stoker._jax import Jax

    @jax.jit
    def slow_sum(batch):
        busy = jax.lax.fori_loop(
            0, 20, lambda _, m: m @ m, jax.numpy.zeros((128, 128)) * batch["y"][0]
        )
        return jax.numpy.where(batch.valid, (batch["x"] + busy[0, 0]).sum(axis=1), 0).sum()

    config = numbers(tmp_path, 202) | {"prefetch": 2, "tail": "pad"}
    with stoker.Loader(config, framework="jax") as loader:
        batch = next(iter(loader))
        assert isinstance(batch["x"], jax.Array) and isinstance(batch.index, jax.Array)
        assert lies_in_a_slot(batch["x"].unsafe_buffer_pointer()) and not batch["x"].committed
        assert batch["y"].tolist() == [0, 1, 2, 3]
        # Each batch is dropped while JAX still has to read it.
        sums = [slow_sum(batch) for batch in loader]
    x = np.load(tmp_path / "x.npy")
    assert [float(s) for s in sums] == [x[i : i + 4].sum() for i in range(0, 202, 4)]

    # What a GPU batch goes through.
    framework = Jax()
    with stoker.Loader(config, framework="dlpack") as loader:
        copies = [framework.own_copy(batch["x"]) for batch in loader]
        framework.close()
        assert loader.stats["slots"] < len(copies)
    assert not lies_in_a_slot(copies[0].unsafe_buffer_pointer())
    np.testing.assert_array_equal(np.concatenate(copies)[:202], x)


def test_images_and_their_classes(tmp_path):
    config, pixels = pictures(tmp_path)
    with stoker.Loader(config, batch_size=6) as loader:
        (batch,) = loader
        assert loader.class_names() == ["cat", "dog"] and loader.class_names("image") is None
        assert loader.schema == {
            "image": stoker.Field("uint8", (6, 8, 10, 3)),
            "label": stoker.Field("int64", (6,)),
        }
    np.testing.assert_array_equal(batch["image"], pixels)
    assert batch["label"].tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("collate", ["ragged", "pad"])
def test_text_is_a_list_of_str(tmp_path, collate):
    config = texts(tmp_path, LINES) | {"collate": {"text": collate}, "tail": "pad"}
    with stoker.Loader(config, batch_size=6, framework="torch") as loader:
        (batch,) = loader
        assert loader.schema == {
            "text": stoker.Field("text", (6,)),
            "n": stoker.Field("int64", (6,)),
        }
    assert list(batch) == ["text", "n"] and batch["text"] == [*LINES, ""]
    assert batch.index.tolist() == [0, 1, 2, 3, 4, -1] and batch.index.dtype == torch.int64
    assert batch.valid.tolist() == [True] * 5 + [False] and batch.valid.dtype == torch.bool


def test_dots_nest(tmp_path):
    batch = first(arrays(tmp_path, **{"meta.a.b": [7], "meta.c": [8]}))
    assert list(batch) == ["meta"] and batch["meta"]["c"] == 8
    assert batch["meta.a.b"] is batch["meta"]["a"]["b"]
    for missing in "meta.d", "meta.c.d", "d", 0:
        with pytest.raises(KeyError):
            batch[missing]


@pytest.mark.parametrize(
    "twin", [copy.copy, copy.deepcopy, lambda b: pickle.loads(pickle.dumps(b)), lambda b: b.copy()]
)
def test_copies_keep_the_attributes(tmp_path, twin):
    batch = twin(first(numbers(tmp_path), framework="torch", subset=[5, 3]))
    assert type(batch) is stoker.Batch and (batch.epoch, batch.step) == (0, 0)
    assert batch["y"].tolist() == batch.index.tolist() == [5, 3] and batch.valid.all()


def test_to_moves_every_tensor(tmp_path):
    batch = first(texts(tmp_path, ["a"]), framework="torch").to("meta", non_blocking=True)
    assert batch["text"] == ["a"] and batch.step == 0
    assert batch["n"].is_meta and batch.index.is_meta and batch.valid.is_meta


VIEWS = {
    "a slice": lambda tensor: np.asarray(tensor)[1:],
    "a memoryview": memoryview,
    "a torch view": lambda tensor: torch.from_dlpack(tensor).t(),
    "an unused legacy capsule": lambda tensor: tensor.__dlpack__(),
    "an unused versioned capsule": lambda tensor: tensor.__dlpack__(max_version=(1, 0)),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_slot_returns_when_its_last_view_dies(tmp_path, view):
    config = arrays(tmp_path, x=np.zeros((2, 1 << 18), "uint8")) | {"epoch_steps": 1000}
    with stoker.Loader(config, framework="dlpack", batch_size=2, memory_limit="4MiB") as loader:
        batches, held, indices = iter(loader), [], []
        with pytest.raises(stoker.OutOfMemoryError, match="release some"):
            while True:
                held.append(view(next(batches)["x"]))
        step = loader.stats["step"]
        assert step == len(held) <= 8
        dropper = threading.Thread(target=held.pop)
        dropper.start()
        dropper.join()
        for _ in range(20):
            indices.append(next(batches).index)
        assert loader.stats["step"] == step + 20


@pytest.mark.parametrize("framework", ["numpy", "torch"])
def test_views_are_never_overwritten_and_outlive_the_loader(tmp_path, framework):
    loader = stoker.Loader(numbers(tmp_path, 400), framework=framework, prefetch=2)
    kept = [batch["y"][1:] for batch in loader][::7]
    for _ in loader:
        pass
    del loader, _
    gc.collect()
    assert [view.tolist() for view in kept] == [[i + 1, i + 2, i + 3] for i in range(0, 400, 28)]
    address = np.asarray(kept[0]).ctypes.data
    kept.clear()
    assert not lies_in_a_slot(address)


def test_capsules_follow_the_protocol(tmp_path):
    tensor = first(numbers(tmp_path), framework="dlpack")["x"]
    address = np.asarray(tensor).ctypes.data
    assert (tensor.shape, tensor.dtype, tensor.device) == ((4, 4), "float32", "cpu")
    assert tensor.__dlpack_device__() == (1, 0) and "float32 (4, 4)" in repr(tensor)
    for version, kind in (
        (None, b"dltensor"),
        ((0, 8), b"dltensor"),
        ((2, 0), b"dltensor_versioned"),
    ):
        view = tensor.__dlpack__(max_version=version, dl_device=(1, 0), copy=False)
        name, flags, inner = open_capsule(view)
        assert (name, inner.data, inner.ndim) == (kind, address, 2) and not flags
        copied = tensor.__dlpack__(max_version=version, copy=True)
        name, flags, inner = open_capsule(copied)
        assert name == kind and flags in (None, 2) and not lies_in_a_slot(inner.data)
        assert torch.from_dlpack(copied).flatten().tolist() == list(range(16))
    with pytest.raises(BufferError):
        tensor.__dlpack__(dl_device=(2, 0))
    with pytest.raises(ValueError, match="stream"):
        tensor.__dlpack__(stream=1)
    expected = np.arange(16, dtype="float32").tobytes()
    assert hashlib.md5(tensor).digest() == hashlib.md5(expected).digest()
