"""A list of paths for `images`, `classes` on a folder that lacks one, and balanced weights."""

import numpy as np
import pytest
from PIL import Image

FILES = ["a/dog/0.bmp", "a/dog/1.bmp", "a/emu/2.bmp", "b/cat/3.bmp", "b/emu/4.bmp", "fox/5.bmp"]


@pytest.fixture(autouse=True)
def files(tmp_path):
    for shade, name in enumerate(FILES):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (2, 2), (shade,) * 3).save(tmp_path / name)


def config(**dataset):
    return {"dataset": {"type": "images", **dataset}, "batch_size": 9, "workers": 0}


@pytest.mark.parametrize(
    ("dataset", "shades", "labels"),
    [
        ({"path": ["b", "a"]}, [3, 4, 0, 1, 2], [0, 2, 1, 1, 2]),
        ({"path": ["fox", "a/dog"]}, [5, 0, 1], [1, 0, 0]),
        ({"path": [FILES[4], FILES[0], FILES[4]]}, [4, 0, 4], [1, 0, 1]),
        ({"path": "*/emu/*.bmp"}, [2, 4], [0, 0]),
        ({"path": FILES[5]}, [5], [0]),
        ({"path": ["a", FILES[5]], "flat": True}, [0, 1, 2, 5], [0] * 4),
        ({"path": ["a", "b"], "classes": ["emu", "ant", "cat"]}, [2, 3, 4], [0, 2, 0]),
        ({"path": FILES[:2], "labels": [7, -1]}, [0, 1], [7, -1]),
        ({"path": "b", "classes": ["cat", "dog", "emu"]}, [3, 4], [0, 2]),
    ],
)
def test_files_and_labels(stoker, dataset, shades, labels):
    (batch,) = stoker.batches(config(**dataset))
    assert (batch["image"][:, 0, 0, 0].tolist(), batch["label"].tolist()) == (shades, labels)


@pytest.mark.parametrize(
    ("dataset", "words"),
    [
        ({"path": []}, "empty"),
        ({"path": ["a", "gone.jpg"]}, "gone.jpg"),
        ({"path": [{"a": 1}]}, "expected a path"),
        ({"path": FILES, "labels": [1]}, "each of the 6 images"),
        ({"path": FILES[:1], "labels": [2], "classes": ["x", "y"]}, "labels"),
        ({"path": FILES, "classes": ["x"]}, "set `labels` too"),
        ({"path": FILES, "classes": ["dog", "dog"]}, "twice"),
        ({"path": "a", "labels": [1]}, "list of files"),
        ({"path": ["a", "b"], "index": "x"}, "one folder"),
    ],
)
def test_mistakes(stoker, dataset, words):
    assert words in stoker.error(config(**dataset))


def test_a_list_of_urls(stoker, tmp_path, start_server):
    stoker.needs("CURL")
    stoker.environment |= start_server(root=tmp_path).variables
    (batch,) = stoker.batches(config(path=["s3://a/emu/2.bmp", "s3://b", "s3://a/dog/*.bmp"]))
    assert batch["image"][:, 0, 0, 0].tolist() == [2, 3, 4, 0, 1]
    assert batch["label"].tolist() == [2, 0, 2, 1, 1]


def shares(stoker, config, field="label"):
    (batch,) = stoker.batches(config | {"batch_size": 6000, "epoch_steps": 1})
    values, counts = np.unique(batch[field], return_counts=True)
    return dict(zip(values.tolist(), counts / 6000, strict=True))


def test_balanced_folders(stoker):
    found = shares(stoker, config(path="a") | {"weights": "balanced"})
    assert found == pytest.approx({0: 0.5, 1: 0.5}, abs=0.03)


@pytest.mark.parametrize("options", [{}, {"subset": {"start": 80}}, {"split": {"validation": 0.5}}])
def test_the_samples_that_are_drawn_from_are_balanced(stoker, tmp_path, options):
    rows = [f"{n % 2},{-5 if n < 85 else 10**12 if n < 92 else 3}\n" for n in range(100)]
    (tmp_path / "a.csv").write_text("odd,kind\n" + "".join(rows))
    fields = {name: {"from": name, "as": "int"} for name in ("odd", "kind")}
    table = {"dataset": {"type": "table", "path": "a.csv", "fields": fields}, **options}
    found = shares(stoker, table | {"weights": {"balanced": "kind"}}, "kind")
    assert found == pytest.approx(dict.fromkeys([-5, 3, 10**12], 1 / 3), abs=0.03)
    assert "either 'odd' or 'kind'" in stoker.error(table | {"weights": "balanced"})
    assert "no field 'x'" in stoker.error(table | {"weights": {"balanced": "x"}})
