"""Features and folders, against what the `datasets` library writes and reads."""

import io
import json
import wave

import numpy as np
import PIL.Image
import pyarrow as pa
import pytest
import stoker
from table_rig import column, open_table, read, row_of, write

import datasets
from datasets import Array2D, Audio, ClassLabel, Dataset, DatasetDict, Features, Image, List, Value

datasets.disable_progress_bars()


def png(seed, orientation=1):
    pixels = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    PIL.Image.fromarray(pixels).save(file, "PNG", exif=exif)
    return file.getvalue()


def with_features(columns, features):
    return pa.table(columns, Features(features).arrow_schema)


@pytest.fixture(scope="module")
def animals():
    features = {
        "image": Image(),
        "label": ClassLabel(names=["dog", "cat", "ant"]),
        "tags": List(ClassLabel(names=["x", "y"])),
        "embedding": List(Value("float32"), length=2),
        "grid": Array2D((2, 3), "int16"),
        "points": Array2D((None, 2), "float32"),
        "answers": {"start": List(Value("int32")), "text": List(Value("string"))},
    }
    rows = [
        {
            "image": {"bytes": png(i, orientation=1 + 5 * (i == 1)), "path": None},
            "label": i % 3,
            "tags": [1, 0][: i % 3],
            "embedding": [i, 0.5],
            "grid": np.arange(6).reshape(2, 3) + i,
            "points": np.full((1 + i, 2), i),
            "answers": {"start": [i] * i, "text": ["é"] * i},
        }
        for i in range(6)
    ]
    return Dataset.from_list(rows, Features(features))


@pytest.mark.parametrize("way", ["parquet", "saved"])
def test_features_mean_what_they_mean_there(tmp_path, animals, way):
    path = tmp_path / "animals"
    animals.to_parquet(path) if way == "parquet" else animals.save_to_disk(path, num_shards=2)
    for row, expected in zip(read(path, workers=1), animals, strict=True):
        row["answers"]["text"] = json.loads(row["answers"]["text"])
        assert row == {**expected, "image": np.asarray(expected["image"]).tolist()}
    loader = open_table(path, batch_size=5)
    assert list(loader.class_names("label")) == ["dog", "cat", "ant"]
    assert [loader.schema[name].shape for name in ("embedding", "grid")] == [(5, 2), (5, 2, 3)]

    fields = {
        "name": {"from": "label", "as": "text"},
        "other": {"from": "label", "as": "class", "classes": ["ant", "cat", "dog"]},
        "tags": {"as": "classes"},
    }
    assert read(path, fields=fields, where={"label": ["cat", 2]})[:2] == [
        {"name": "cat", "other": 1, "tags": [0, 1]},
        {"name": "ant", "other": 0, "tags": [1, 1]},
    ]
    assert np.shape(read(path, fields=["image"], exif="ignore")[1]["image"]) == (4, 6, 3)


def test_an_image_may_lie_in_a_file_of_its_own(tmp_path):
    (tmp_path / "a.png").write_bytes(png(1))
    cells = [
        {"path": "a.png"},
        {"path": str(tmp_path / "a.png")},
        {"bytes": png(1), "path": "gone"},
    ]
    path = write(tmp_path / "t.parquet", with_features({"i": cells}, {"i": Image()}))
    assert column(path, "i") == [np.asarray(PIL.Image.open(tmp_path / "a.png")).tolist()] * 3
    path = write(tmp_path / "u.parquet", with_features({"i": cells}, {"i": Image(decode=False)}))
    assert column(path, "i") == [list(png(1))] * 3


def test_a_sound_is_decoded_at_the_rate_of_its_feature(tmp_path):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(np.full(800, 1 << 14, np.int16).tobytes())
    for rate, frames in [(None, 800), (8000, 800), (16000, 1600)]:
        table = with_features({"a": [{"bytes": file.getvalue()}]}, {"a": Audio(sampling_rate=rate)})
        (got,) = column(write(tmp_path / f"{rate}.parquet", table), "a")
        assert np.shape(got) == (frames, 1)
        assert got[frames // 2][0] == pytest.approx(0.5, abs=0.01)


def test_messages_of_mixed_types_are_json_once(tmp_path):
    chats = [[{"role": "user", "content": "é"}, {"role": "tool", "calls": [1]}]]
    features = Features(messages=List(datasets.Json()))
    Dataset.from_dict({"messages": chats}, features).to_parquet(tmp_path / "t.parquet")
    assert list(map(json.loads, column(tmp_path / "t.parquet", "messages"))) == chats


def test_the_features_of_older_releases_are_understood(tmp_path):
    label = {"_type": "ClassLabel", "names": ["no", "yes"]}
    features = {"a": {"_type": "Sequence", "feature": {"b": label}}, "c": [label]}
    table = pa.table({"a": [{"b": [1]}], "c": [[0]]})
    table = table.replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": features}})}
    )
    loader = open_table(write(tmp_path / "t.parquet", table))
    assert [list(loader.class_names(name)) for name in ("a.b", "c")] == [["no", "yes"]] * 2


def test_features_are_found_where_only_the_arrow_schema_has_them(tmp_path):
    path = write(
        tmp_path / "t.parquet",
        with_features({"label": [1]}, {"label": ClassLabel(names=["n", "y"])}),
    )
    assert path.read_bytes().count(b"huggingface") == 1
    path.write_bytes(path.read_bytes().replace(b"huggingface", b"another key"))
    assert list(open_table(path).class_names()) == ["n", "y"]


def test_files_whose_classes_differ_are_refused(tmp_path):
    for name in ("ab", "ba"):
        write(
            tmp_path / f"{name}.parquet",
            with_features({"l": [0]}, {"l": ClassLabel(names=list(name))}),
        )
    with pytest.raises(stoker.ConfigError, match=r"other classes in .*ba\.parquet"):
        read(tmp_path)


def test_meanings_are_compared_within_a_list_of_structs_too(tmp_path):
    def objects(name, classes="ab", unit="ms", step=1):
        members = {"label": ClassLabel(names=list(classes)), "at": Value(f"timestamp[{unit}]")}
        members = dict([*members.items(), ("n", Value("int64"))][::step])
        table = with_features({"o": [[{"label": 0, "at": 5, "n": 1}]]}, {"o": List(members)})
        return write(tmp_path / f"{name}.parquet", table)

    first = objects("first")
    for keys, what in ({"classes": "ba"}, "classes"), ({"unit": "us"}, "units of time"):
        with pytest.raises(stoker.ConfigError, match=f"other {what}"):
            read([first, objects("other", **keys)])
    rows = column([first, objects("turned", step=-1)], "o")
    assert list(map(json.loads, rows)) == [[{"label": 0, "at": 5, "n": 1}]] * 2


def test_a_saved_dict_gives_one_split_also_over_plain_http(tmp_path, server):
    splits = {"test": Dataset.from_dict({"id": [9]}), "train": Dataset.from_dict({"id": range(4)})}
    DatasetDict(splits).save_to_disk(tmp_path / "saved", num_shards={"test": 1, "train": 3})
    write(tmp_path / "saved/train/cache-1.arrow", {"id": [5]})
    for path in (tmp_path / "saved", f"{server.url}/saved"):
        assert column(path) == column(f"{path}/train/") == [0, 1, 2, 3]
        assert column(path, split="test") == [9]
        with pytest.raises(stoker.ConfigError, match="no split 'dev'.* 'test', 'train'"):
            read(path, split="dev")
    (tmp_path / "saved/train/data-00001-of-00003.arrow").unlink()
    with pytest.raises(stoker.ConfigError, match="data-00001-of-00003.arrow"):
        read(tmp_path / "saved")


README = """---
license: mit
configs:
- config_name: small
  data_files: "**/few-*.parquet"
- config_name: all
  default: true
  data_files:
  - split: train
    path: [b/**, a/few-*]
  - split: held
    path: a/x.parquet
tags: [a]
---
configs: are described above.
"""
LAYOUTS = {
    "shards": [
        "data/test_sft-00000-of-00001",
        "data/train-00000-of-00002",
        "data/train-00001-of-00002",
    ],
    "folders": ["dev/train", "training/a", "training/b/test"],
    "names": ["my-val.2", "my_train1", "pretrained"],
    "none": ["b", "a/c", "_hidden/d"],
    "readme": ["a/few-1", "a/x", "b/c/few-2", "b/y"],
}


def lay_out(folder, layout):
    for number, name in enumerate(LAYOUTS[layout]):
        write(folder / f"{name}.parquet", {"id": [number]})
    (folder / "README.md").write_text(README if layout == "readme" else "# Hello\n")
    return folder


@pytest.mark.filterwarnings("ignore:.*pretrained.parquet is left out")
@pytest.mark.parametrize(
    ("layout", "config", "split"),
    [
        ("shards", None, None),
        ("shards", None, "test_sft"),
        ("folders", None, None),
        ("folders", None, "validation"),
        ("names", None, None),
        ("readme", None, None),
        ("readme", "all", "held"),
        ("readme", "small", None),
    ],
)
def test_a_folder_gives_the_rows_that_load_dataset_gives(tmp_path, layout, config, split):
    folder = lay_out(tmp_path / "repository", layout)
    theirs = datasets.load_dataset(str(folder), config, cache_dir=str(tmp_path))[split or "train"]
    assert column(folder, config=config, split=split) == [row["id"] for row in theirs]


def test_other_folders(tmp_path):
    for ending in "\r", "\r\n":
        (lay_out(tmp_path / "hub", "readme") / "README.md").write_text(README, newline=ending)
        assert column(tmp_path / "hub", split="held") == [1]
    assert column(lay_out(tmp_path / "spark", "none")) == [1, 0]
    write(tmp_path / "converted/en/test/0000.parquet", {"id": [1]})
    write(tmp_path / "converted/de/test/0000.parquet", {"id": [2]})
    assert column(tmp_path / "converted", config="de") == [2]
    write(tmp_path / "lines/train.jsonl", {"id": [3]})
    write(tmp_path / "lines/test.jsonl", {"id": [4]})
    assert column(tmp_path / "lines", fields={"id": {"as": "int"}}, split="test") == [4]
    write(tmp_path / "delta/_delta_log/0.json", {"id": [1]})
    (tmp_path / "empty").mkdir()
    for path, keys, message in [
        ("empty", {}, "holds no table"),
        ("delta", {}, "Delta Lake"),
        ("converted", {"config": "fr"}, "no config 'fr'"),
        ("spark/b.parquet", {"split": "test"}, "`path` names files"),
        ("spark", {"split": "test"}, "no split 'test'"),
    ]:
        with pytest.raises(stoker.ConfigError, match=message):
            read(tmp_path / path, **keys)


def test_a_repository_on_the_hub_with_its_validation_split(tmp_path, hub):
    url = hub.commit("owner/name", lay_out(tmp_path / "repository", "readme"))
    assert column(url) == [2, 3, 0]
    validation = {"dataset": {"split": "held"}}
    loader = open_table(url, validation=validation, part="validation", workers=1)
    assert [batch["id"][0] for batch in loader] == [1]


def test_an_image_is_grey_if_its_mode_says_so(tmp_path):
    path = tmp_path / "grey.parquet"
    files = {"image": [{"bytes": png(0), "path": None}]}
    grey = Dataset.from_dict(files, Features(image=Image(mode="L")))
    grey.to_parquet(path)
    assert column(path, "image") == [np.asarray(grey[0]["image"])[..., None].tolist()]
    write(path, with_features(files, {"image": Image(mode="RGBA")}))
    with pytest.warns(stoker.LoaderWarning, match="mode 'RGBA'"):
        read(path)


def test_a_stray_word_does_not_make_one_file_the_whole_dataset(tmp_path):
    for name in "a", "b", "test":
        write(tmp_path / f"{name}.parquet", {"id": [1]})
    with pytest.raises(stoker.ConfigError, match="a.parquet for none"), pytest.warns():
        read(tmp_path)
    write(tmp_path / "only/test.parquet", {"id": [2]})
    (tmp_path / "only/notes.json").write_text("{}")
    with pytest.warns(stoker.LoaderWarning, match="notes.json is left out"):
        assert column(tmp_path / "only") == [2]


def test_features_count_though_the_first_file_has_lost_them(tmp_path):
    labels = {"label": [0, None]}
    paths = [write(tmp_path / "bare.parquet", labels)]
    for names in ["x", "y"], ["y", "x"]:
        table = with_features(labels, {"label": ClassLabel(names=names)})
        paths.append(write(tmp_path / f"{names[0]}.parquet", table))
    fields = {"label": {"default": "y"}}
    assert column(paths[:2], "label", fields=fields) == [0, 1, 0, 1]
    with pytest.raises(stoker.ConfigError, match="other classes"):
        read(paths, fields=fields)


@pytest.mark.parametrize("kind", [int, float])
def test_a_file_that_has_lost_its_features_gives_the_same_names(tmp_path, kind):
    stars = ClassLabel(names=["1", "2", "3"])
    whole = with_features({"l": [1], "m": [[2]]}, {"l": stars, "m": List(stars)})
    bare = {"l": [kind(1)], "m": [[kind(2)]]}
    paths = [write(tmp_path / "bare.parquet", bare), write(tmp_path / "whole.parquet", whole)]
    fields = {
        "name": {"from": "l", "as": "text"},
        "other": {"from": "l", "as": "class", "classes": ["3", "2", "1"]},
        "m": {"as": "classes"},
    }
    assert read(paths, fields=fields) == [{"name": "2", "other": 1, "m": [0, 0, 1]}] * 2


def test_a_name_as_load_dataset_takes_it_is_explained():
    with pytest.raises(stoker.Error, match="write hf://datasets/owner/name"):
        read("owner/name")


def test_a_mix_reconciles_the_features_of_its_sources(tmp_path):
    sound = io.BytesIO()
    with wave.open(sound, "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(1600))
    row = {
        "tags": [[0, 1, 1]],
        "audio": [{"bytes": sound.getvalue(), "path": None}],
        "image": [{"bytes": png(0), "path": None}],
    }
    sources = []
    for names, rate, mode in (["O", "PER"], 8000, "L"), (["LOC", "O"], 16000, None):
        tags = List(ClassLabel(names=names))
        features = {"tags": tags, "audio": Audio(sampling_rate=rate), "image": Image(mode=mode)}
        path = write(tmp_path / f"{rate}.parquet", with_features(row, features))
        sources.append({"type": "table", "path": str(path), "weight": 1})
    mix = {"type": "mix", "datasets": sources}
    with stoker.Loader(dataset=mix, batch_size=1, workers=0) as loader:
        assert loader.class_names("tags") == ["LOC", "O", "PER"]
        rows = [row_of(batch) for batch in loader]
    assert sorted(row["tags"] for row in rows) == [[0, 1, 1], [1, 2, 2]]
    assert {(len(row["audio"]), np.shape(row["image"])) for row in rows} == {(1600, (4, 6, 3))}
