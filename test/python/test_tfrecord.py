"""TFRecord files as the `tfrecord` package writes them, through Google's protocol buffers."""

import gzip
import io
import os
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
import stoker
from PIL import Image
from tfrecord.writer import TFRecordWriter


def png(n):
    file = io.BytesIO()
    Image.new("RGB", (5, 4), (n, 2 * n, 7)).save(file, "PNG")
    return file.getvalue()


def example(n):
    return {
        "image/encoded": (png(n), "byte"),
        "label": (n - 20, "int"),
        "score": (n / 3, "float"),
        "text": (f"größe {n}".encode(), "byte"),
        "ids": ([2**63 - 1, -(2**63), *range(n % 4)], "int"),
        "box": ([0.5, n, -1.25], "float"),
        "tags": ([b"a", b"b", b"c"][: n % 4], "byte"),
    }


def write(path, examples):
    writer = TFRecordWriter(path)
    for one in examples:
        writer.write(one)
    writer.close()
    return path


def framed(record):
    length = struct.pack("<Q", len(record))
    return length + TFRecordWriter.masked_crc(length) + record + TFRecordWriter.masked_crc(record)


def read(path, options=(), **keys):
    config = {"dataset": {"type": "table", "path": str(path), **keys}, "batch_size": 64}
    with stoker.Loader(config | {"workers": 0} | dict(options), framework="numpy") as loader:
        [batch] = loader
        return batch


@pytest.fixture
def shard(tmp_path):
    return write(tmp_path / "train-00000-of-00001", map(example, range(40)))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("compress", [False, True])
def test_every_feature_comes_without_any_fields(shard, stream, compress):
    if compress:
        shard.write_bytes(gzip.compress(shard.read_bytes()))
    batch = read(shard, {"workers": 1}, stream=stream)
    numbers = np.arange(40)
    assert batch["image/encoded"].reshape(40, 4, 5, 3)[:, 0, 0].tolist() == [
        [n, 2 * n, 7] for n in numbers
    ]
    assert batch["label"].tolist() == list(numbers - 20)
    np.testing.assert_array_equal(batch["score"], np.float32(numbers / 3))
    assert batch["text"] == [f"größe {n}" for n in numbers]
    assert batch["ids"].tolist() == [i for n in range(40) for i in example(n)["ids"][0]]
    assert batch["box"].reshape(40, 3).tolist() == [[0.5, n, -1.25] for n in numbers]
    assert batch["tags"][:4] == ["[]", '["a"]', '["a", "b"]', '["a", "b", "c"]']


def test_fields_filters_vectors_and_defaults(shard):
    assert list(read(shard, fields=["text", "label"])) == ["text", "label"]
    fields = {
        "n": "box.1",
        "tags": {"as": "classes"},
        "pair": {"from": ["score", "label"], "as": "float"},
        "absent": {"as": "int", "default": 9},
        "raw": {"from": "image/encoded", "as": "bytes"},
    }
    batch = read(shard, fields=fields, where={"label": {"min": 17}})
    assert batch["n"].tolist() == [37, 38, 39]
    assert batch["tags"].tolist() == [[1, 0, 0], [1, 1, 0], [1, 1, 1]]
    assert batch["pair"][2].tolist() == [13, 19]
    assert batch["absent"].tolist() == [9, 9, 9]
    assert batch["raw"].tobytes() == png(37) + png(38) + png(39)


def test_numbers_need_not_be_packed(tmp_path):
    def entry(name, kind, values):
        feature = bytes([kind << 3 | 2, len(values)]) + values
        pair = b"\n\1" + name + bytes([0x12, len(feature)]) + feature
        return bytes([10, len(pair)]) + pair

    floats = b"".join(b"\r" + struct.pack("<f", x) for x in (1.5, 2.5))
    features = entry(b"i", 3, b"\x08\x01\x08\xac\x02") + entry(b"f", 2, floats)
    (tmp_path / "a.tfrecord").write_bytes(framed(bytes([10, len(features)]) + features))
    batch = read(tmp_path / "a.tfrecord")
    assert (batch["i"].ravel().tolist(), batch["f"].ravel().tolist()) == ([1, 300], [1.5, 2.5])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_record_is_a_bad_sample(shard, stream):
    shard.write_bytes(shard.read_bytes().replace("größe 7".encode(), "größe 8".encode()))
    with pytest.raises(stoker.Error, match=r"00001: the record at byte \d+.*its checksum"):
        read(shard, stream=stream)
    batch = read(shard, {"on_error": "replace"}, stream=stream)
    assert np.flatnonzero(~batch.valid).tolist() == [7]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-1], "truncated"),
        (lambda data: data + b"\0" * 12, "length of the record"),
        (lambda data: data + framed(b"")[:8], "truncated"),
        (zlib.compress, "ZLIB"),
        (lambda data: framed(b"\xff\xff\xff"), "no tf.Example"),
    ],
)
def test_a_damaged_file_is_named(shard, spoil, cause):
    path = shard.with_name("a.tfrecord")
    path.write_bytes(spoil(shard.read_bytes()))
    with pytest.raises(stoker.Error, match=f"a.tfrecord.*{cause}"):
        read(path)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (["lable"], "no feature 'lable', only .*'label'"),
        ({"box": {"as": "float"}}, "holds 3 numbers.*`as: array`"),
        ({"label": {"as": "image"}}, "holds 1 numbers"),
    ],
)
def test_wrong_fields_are_explained(shard, fields, message):
    with pytest.raises(stoker.Error, match=message):
        read(shard, fields=fields)


def test_a_stream_resumes(shard):
    dataset = {"type": "table", "path": str(shard), "stream": True, "shuffle_buffer": 8}
    config = {"dataset": dataset | {"fields": ["label"]}, "batch_size": 5, "shuffle": True}
    with stoker.Loader(config, framework="numpy") as loader:
        seen = [(batch["label"].tolist(), loader.state_dict()) for batch in loader]
    with stoker.Loader(config, framework="numpy") as loader:
        loader.load_state_dict(seen[3][1])
        assert [batch["label"].tolist() for batch in loader] == [labels for labels, _ in seen[4:]]


def init(path, folder):
    command = [Path(os.environ["STOKER_BUILD"], "bin/stoker"), "init", path]
    config = folder / "config.yaml"
    config.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
    return config


def test_init_finds_the_images(shard):
    with stoker.Loader(init(shard, shard.parent), framework="numpy") as loader:
        assert next(iter(loader))["image/encoded"].shape == (32, 3, 224, 224)


def read_as_init_does(path, folder):
    options = {"workers": 0, "shuffle": False, "tail": "keep", "batch_size": 300}
    with stoker.Loader(init(path, folder), framework="numpy", **options) as loader:
        return next(iter(loader))


@pytest.mark.parametrize("later", ["0.tfrecord", "1.tfrecord"])
def test_init_provides_for_features_that_some_records_lack(tmp_path, later):
    whole = example(3) | {"raw": (b"\0\xff", "byte")}
    lacking = [{k: v for k, v in whole.items() if k != name} for name in whole]
    write(tmp_path / "0.tfrecord", [whole])
    write(tmp_path / later, lacking)
    batch = read_as_init_does(tmp_path, tmp_path)
    assert len(batch["label"]) == len(whole) - 2 + (later != "0.tfrecord")  # with both files
    assert -1 in batch["label"] and np.isnan(batch["score"]).sum() == 1
    assert "" in batch["text"] and "[]" in batch["tags"]
    assert 0 in np.diff(batch["ids_offsets"]) and 0 in np.diff(batch["box_offsets"])


def test_init_sees_what_comes_after_the_first_records(tmp_path):
    last = {"x": ([1, 2], "int"), "text": ([], "byte"), "late": (1, "int")}
    path = write(
        tmp_path / "a.tfrecord", [{"x": (1, "int"), "text": (b"a", "byte")}] * 260 + [last]
    )
    batch = read_as_init_does(path, tmp_path)
    assert (len(batch["x"]), batch["text"][-1]) == (262, "")
    assert batch["late"].tolist() == [-1] * 260 + [1]


def test_init_does_not_drop_most_records_for_an_image_that_few_have(tmp_path):
    records = [{"id": (1, "int")}] * 2 + [{"id": (2, "int"), "image": (png(1), "byte")}]
    batch = read_as_init_does(write(tmp_path / "a.tfrecord", records), tmp_path)
    assert {name: value.tolist() for name, value in batch.items()} == {"id": [1, 1, 2]}


def test_init_makes_one_vector_of_very_many_features(tmp_path):
    record = {f"x{i}": (i, "int") for i in range(1100)} | {"label": (5, "int")}
    batch = read_as_init_does(write(tmp_path / "a.tfrecord", [record]), tmp_path)
    assert (sorted(batch["features"][0]), batch["label"][0]) == (list(range(1100)), 5)


@pytest.mark.parametrize("name", ["train-00000-of-00001", "a-train.tfrecord-00000-of-00001"])
def test_a_folder_of_shards_and_a_bound_on_a_float(tmp_path, name):
    write(tmp_path / name, ({"id": (n, "int"), "x": (n / 10, "float")} for n in range(9)))
    (tmp_path / "features.json").write_text("{}")
    assert read(tmp_path, where={"x": {"min": 0.2, "max": 0.4}})["id"].tolist() == [2, 3, 4]
