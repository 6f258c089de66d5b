import datetime
import logging
import os
import pickle
import signal
import warnings

import numpy as np
import pytest
import stoker
import torch
from native_rig import numbers, order, pictures, wait_until


def test_keywords_override_a_file_whose_paths_are_its_own(tmp_path):
    numbers(tmp_path)
    path = tmp_path / "train.yaml"
    path.write_text("dataset: {type: arrays, fields: {y: y.npy}}\nbatch_size: 3\nshuffle: true\n")
    options = {"dataset.fields.x": tmp_path / "x.npy", "shuffle": None, "pin": False}
    with stoker.Loader(path, batch_size=np.int64(7), workers=1, **options) as loader:
        assert list(loader.schema) == ["y", "x"] and order(loader) == list(range(20))
        assert loader.stats["batches"] == len(loader) == 3 and loader.stats["samples"] == 20
        assert "batch_size=7, workers=1, rank=0, world_size=1, device='cpu', pin='off'" in repr(
            loader
        )
    assert "closed" in repr(loader)
    for use in iter, len, stoker.Loader.state_dict:
        with pytest.raises(ValueError, match="closed"):
            use(loader)


def test_a_path_stays_text(tmp_path):
    folder = tmp_path / "a: 'b\" #\\ %s \u2028 \x85 \U0001f525 null"
    folder.mkdir()
    options = {"device": torch.device("cpu"), "timeout": datetime.timedelta(minutes=5)}
    with stoker.Loader(numbers(folder), **options) as loader:
        assert len(order(loader)) == 20


@pytest.mark.parametrize("kind", [list, np.array, torch.tensor])
def test_subset_and_weights_take_arrays(tmp_path, kind):
    with stoker.Loader(numbers(tmp_path), subset=kind([7, 7, 3])) as loader:
        assert order(loader) == [7, 7, 3]
    with stoker.Loader(numbers(tmp_path), weights=kind([0] * 19 + [2])) as loader:
        assert order(loader) == [19] * 20


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"batchsize": 2}, "batch_size"),
        ({"batch_size": 0}, "batch_size"),
        ({"framework": "tensorflow"}, "numpy, torch, jax"),
        ({"subset": [0.5]}, "indices"),
        ({"subset": np.ones(20, bool)}, "indices"),
        ({"dataset": {"type": "arrays", "fields": {"x": "absent.npy"}}}, "absent.npy"),
        ({"drop_last": True}, 'tail="drop"'),
        ({"map": {"y": stoker.Map(abs, "int64")}}, "stoker.Field"),
        ({"map": {"y": stoker.Map(abs, stoker.Field(np.int64))}}, "stoker.Field"),
        ({"map": {"y": stoker.Map(abs, stoker.Field("int64", 1))}}, "stoker.Field"),
        ({"map": [abs]}, "for each field"),
        ({"map": {"x": 3}}, "needs a function"),
        ({"map": {"z": abs}}, "'z'"),
        ({"map": {"x": abs}, "start": "spawn"}, "spawn"),
    ],
)
def test_mistakes_are_config_errors(tmp_path, options, words):
    with pytest.raises(stoker.ConfigError, match=words):
        stoker.Loader(numbers(tmp_path), **options)


def test_a_python_dataset_is_sent_to_the_other_door():
    with pytest.raises(TypeError, match="stoker.torch.DataLoader"):
        stoker.Loader([1, 2, 3])


@pytest.fixture
def damaged(tmp_path):
    config, _ = pictures(tmp_path)
    (tmp_path / "pictures/dog/003.png").write_bytes(b"not a picture")
    return config | {"batch_size": 2}


def test_the_loop_can_go_on_after_a_bad_sample(damaged):
    with stoker.Loader(damaged) as loader:
        batches = iter(loader)
        next(batches)
        with pytest.raises(stoker.DataError, match="3.png") as caught:
            next(batches)
        assert order(batches) == [4, 5]
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), error.sample) == (stoker.DataError, 3) and error.worker in (0, 1)


def test_replacements_and_restarts_are_logged(damaged, caplog):
    with stoker.Loader(damaged, on_error="replace", max_errors=1) as loader:
        assert [flag for batch in loader for flag in batch.valid] == [1, 1, 1, 0, 1, 1]
        wait_until(lambda: all(loader.worker_pids))
        os.kill(loader.worker_pids[0], signal.SIGKILL)
        wait_until(lambda: loader.stats["restarts"])
        next(iter(loader))
    replaced, restarted = caplog.records
    assert {(r.name, r.levelno) for r in caplog.records} == {("stoker", logging.WARNING)}
    assert "3.png" in replaced.message and "SIGKILL" in restarted.message


def test_warnings_point_at_the_caller_and_can_be_errors(tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.warns(stoker.LoaderWarning, match="rank: auto") as caught:
        stoker.Loader(numbers(tmp_path)).close()
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        with pytest.raises(stoker.LoaderWarning):
            stoker.Loader(numbers(tmp_path))
        with stoker.Loader(numbers(tmp_path), rank="auto") as loader:
            assert (loader.rank, loader.world_size) == (1, 2)


def test_rank_auto_prefers_torch_distributed(tmp_path, monkeypatch):
    from torch.testing._internal.distributed.fake_pg import FakeStore

    config = tmp_path / "ranks.yaml"
    config.write_text("rank: auto")
    torch.distributed.init_process_group("fake", store=FakeStore(), rank=2, world_size=3)
    try:
        with pytest.warns(stoker.LoaderWarning, match="torch.distributed has 3"):
            stoker.Loader(numbers(tmp_path)).close()
        monkeypatch.setenv("RANK", "0")
        monkeypatch.setenv("WORLD_SIZE", "2")
        with stoker.Loader(config, **numbers(tmp_path)) as loader:
            assert "rank=2, world_size=3" in repr(loader) and order(loader)[:4] == [8, 9, 10, 11]
        with pytest.raises(stoker.ConfigError, match="world_size"):
            stoker.Loader(config, **numbers(tmp_path), world_size=2)
    finally:
        torch.distributed.destroy_process_group()
