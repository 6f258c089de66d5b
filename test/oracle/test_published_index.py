"""`stoker index`, and what `dataset.index` does with an index that fits or does not."""

import shutil

import numpy as np
import pytest
import remote_data
from remote_data import configs, image_name


@pytest.fixture
def data(tmp_path):
    remote_data.write_all(tmp_path / "data")
    return tmp_path / "data"


def publish(stoker, config, *arguments):
    result = stoker.run("index", config, *arguments, "--out=data/index")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("case", ["images", "tar", "table", "eos", "mix"])
def test_an_index_of_a_local_copy_serves_the_uploaded_one(stoker, data, server, case):
    stoker.needs("CURL")
    publish(stoker, configs(data)[case])
    expected = stoker.lines(configs(data)[case])
    for root in "s3://data", f"{server.url}/data":
        assert stoker.lines(configs(root)[case], f"dataset.index={root}/index") == expected
    for kept in (stoker.folder / ".cache").glob("**/*.index"):
        kept.unlink()
    assert stoker.lines(configs(data)[case], "dataset.index=data/index") == expected
    assert not list((stoker.folder / ".cache").glob("**/*.index"))


def test_an_index_can_be_built_from_the_bucket(stoker, data, server):
    stoker.needs("CURL")
    config = configs("s3://data")["tar"]
    del config["dataset"]["stream"]
    config["dataset"]["index"] = "s3://data/index"
    publish(stoker, config)
    assert stoker.lines(config) == stoker.lines(configs(data)["tar"])


def test_it_holds_measured_sizes_and_the_validation_data(stoker, data):
    (data / "held out.csv").write_text("file\n" + "some text\n" * 32)
    table = {"type": "table", "path": "data/table.csv", "fields": {"file": {"as": "text"}}}
    config = {
        "dataset": {**table, "index": "data/index"},
        "bucket": {"budget": 256},
        "validation": {"dataset": {"path": "data/held out.csv"}},
    }
    publish(stoker, config)
    for part, count in ("train", 96), ("validation", 32):
        batches = stoker.batches(config, f"part={part}")
        assert sum(len(batch["_index"]) for batch in batches) == count
    assert not list((stoker.folder / ".cache").glob("**/*.index"))


def relabel(data):
    table = data / "table.csv"
    table.write_text(table.read_text().replace("50+#.jpg,2", "50+#.jpg,0"))


MISFITS = {
    "longer shard": ("tar", lambda d: remote_data.write_shard(d / "1.tar", range(40)), "and had"),
    "other shard": ("tar", lambda d: shutil.copy(d / "0.tar", d / "1.tar"), "other bytes"),
    "other label": ("table", relabel, "other bytes"),
    "lost image": ("images", lambda d: (d / image_name(12)).unlink(), "12+#.jpg"),
    "new class": ("images", lambda d: shutil.copytree(d / "photos/class 1", d / "photos/x"), "/x"),
    "no index": ("tar", lambda d: shutil.copy(d / "0.tar", d / "index"), "not an index"),
    "absent": ("tar", lambda d: (d / "index").unlink(), "data/index"),
}


@pytest.mark.parametrize(("case", "change", "cause"), MISFITS.values(), ids=MISFITS)
def test_an_index_that_does_not_fit_is_refused(stoker, data, case, change, cause):
    publish(stoker, configs(data)[case])
    change(data)
    assert cause in stoker.error(configs(data)[case], "dataset.index=data/index")


def test_other_fields_and_other_files_are_refused(stoker, data):
    config = configs(data)["tar"]
    publish(stoker, config)
    config["dataset"]["index"] = "data/index"
    assert "other `fields`" in stoker.error(config, "dataset.fields.key=__key__")
    assert "of 4 files" in stoker.error(config, "dataset.path=data/[01].tar")
    assert "uses no index" in stoker.error(config, "dataset.stream=true")


def test_a_change_in_the_middle_of_a_shard_is_noticed_at_its_sample(stoker, data):
    config = configs(data)["tar"]
    publish(stoker, config)
    numbers = list(range(24))
    numbers[8:10] = 9, 8
    remote_data.write_shard(data / "0.tar", numbers)
    message = stoker.error(config, "dataset.index=data/index", "shuffle=false")
    assert "'008' is not where it was" in message


def test_moved_document_ends_are_noticed(stoker, data):
    tokens = np.tile(np.array([9, 9, 9, remote_data.EOS], "<u2"), 5000)
    tokens.tofile(data / "plain0.bin")
    publish(stoker, configs(data)["eos"])
    tokens[4002:4004] = remote_data.EOS, 9
    tokens.tofile(data / "plain0.bin")
    assert "does not end with `eos`" in stoker.error(
        configs(data)["eos"], "dataset.index=data/index"
    )


def test_any_damage_is_refused(stoker, data):
    config = configs(data)["tar"]
    publish(stoker, config)
    whole = (data / "index").read_bytes()
    for at in [*range(0, 80, 8), len(whole) // 2, len(whole) - 1]:
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]:
            (data / "index").write_bytes(damaged)
            assert "`stoker index`" in stoker.error(config, "dataset.index=data/index")


def test_a_dataset_without_one_says_so(stoker, data):
    for case in "npy", "tar stream":
        result = stoker.run("index", configs(data)[case], "--out=index")
        assert (result.returncode, "has no index" in result.stderr) == (2, True)
    assert not (stoker.folder / "index").exists()
