"""A mosaic shows four samples, whose objects it joins, and keeps the loader's guarantees."""

import io
import re
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import stoker
from objects_rig import (
    Reference,
    encoded,
    load,
    python_dataset,
    rows_of,
    run,
    scene,
    write_coco,
)
from torchvision.transforms.v2 import functional as F

MOSAIC = {"mosaic": {"size": 62, "fill": 0, "interpolation": "nearest"}}


def scenes(count):
    """The blue of sample n is n + 1."""
    return [scene(n, n % 4, *[(61, 47), (23, 41)][n % 2], blue=n + 1) for n in range(count)]


def shown_in(row):
    return set((np.unique(row["image"][..., 2]).astype(int) - 1).tolist()) - {-1}


def assert_same(rows, others):
    assert len(rows) == len(others) > 0
    for row, other in zip(rows, others, strict=True):
        assert all(np.array_equal(row[name], other[name]) for name in row)


def as_tile(sample, row):
    """Finds where a sample lies in the mosaic, and takes it there with torchvision."""
    height, width = (24, 31) if sample["image"].shape[1] == 61 else (31, 17)
    ys, xs = np.nonzero(row["image"][..., 2] == sample["image"][0, 0, 2])
    top, left, bottom, right = int(ys[0]), int(xs[0]), int(ys[-1]) + 1, int(xs[-1]) + 1
    start = [height - bottom if top == 0 else 0, width - right if left == 0 else 0]
    reference = Reference(sample).apply(F.resize, [height, width])
    reference.apply(F.crop, *start, bottom - top, right - left)
    return reference.apply(F.pad, [left, top, 62 - right, 62 - bottom])


def test_each_tile_brings_its_objects():
    samples, checked = scenes(40), 0
    for row in run(samples, [MOSAIC, {"random_flip": 0}]):
        assert row["index"] in shown_in(row)
        assert set(row["labels"] // 100) <= shown_in(row)
        for n in shown_in(row) if len(shown_in(row)) == 4 else ():
            own = row["labels"] // 100 == n
            part = {name: row[name][own] for name in ("boxes", "labels", "keypoints", "masks")}
            checked += as_tile(samples[n], row).check(row | part, 0.002).sum()
    assert checked > 100


def test_later_steps_and_a_mask_of_ids_follow():
    samples = [each | {"ids": each["image"][..., 2].copy()} for each in scenes(12)]
    ids = {"follow": "image"}
    later = [{"random_flip": 1}, {"center_crop": 30}]
    plain, moved = (run(samples, [MOSAIC, *steps], ids=ids) for steps in ([], later))
    for before, row in zip(plain, moved, strict=True):
        assert np.array_equal(row["ids"], row["image"][..., 2])
        assert np.array_equal(row["image"], before["image"][16:46, ::-1][:, 16:46])
        assert len(row["boxes"]) == len(row["labels"]) <= len(before["boxes"])


@pytest.fixture
def config(tmp_path):
    steps = [MOSAIC, "iou_crop", "random_flip", {"letterbox": {"size": 48, "fill": 0}}]
    dataset = write_coco(tmp_path, scenes(30))
    transforms = {"image": steps, "keypoints": {"flip_pairs": "names"}}
    return {"dataset": dataset, "transforms": transforms, "shuffle": True, "batch_size": 4}


def test_the_same_bytes_for_any_workers_ranks_and_batch_size(config):
    rows = load(**config)
    assert_same(rows, load(**config, workers=3))
    assert_same(rows, load(**config, workers=1, start="spawn", pixel_cache="8MiB"))
    halves = [load(**config | {"batch_size": 5}, rank=n, world_size=2) for n in (0, 1)]
    by_index = [sorted(each, key=lambda row: row["index"]) for each in (rows, sum(halves, []))]
    assert_same(*by_index)


def test_it_resumes_exactly(config):
    with stoker.Loader(**config, workers=2) as loader:
        batches = iter(loader)
        next(batches), next(batches)
        state = loader.state_dict()
        rest = [row for batch in batches for row in rows_of(batch)]
    with stoker.Loader(**config, workers=0) as loader:
        loader.load_state_dict(state)
        assert_same(rest, [row for batch in loader for row in rows_of(batch)])


@pytest.mark.parametrize(
    "options",
    [
        {"split": {"validation": 0.4}},
        {"subset": [3, 5, 8, 13, 21]},
        {"weights": [0, 1, 0] * 10},
        {"split": {"validation": 0.4}, "job_lanes": 2},
    ],
    ids=str,
)
def test_it_shows_only_samples_that_the_loader_could_draw(config, options):
    rows = load(**config | {"transforms": {"image": [MOSAIC]}}, **options)
    allowed = set(range(1, 30, 3)) if "weights" in options else {row["index"] for row in rows}
    assert set.union(*map(shown_in, rows)) <= allowed
    assert max(len(shown_in(row)) for row in rows) > 2


def test_p_and_until_epoch_leave_images_alone(config):
    config["transforms"] = {"image": [{"mosaic": {"size": 62, "p": 0.5, "until_epoch": 1}}]}
    with stoker.Loader(**config, workers=0) as loader:
        first, second = ([len(r["image"]) for b in loader for r in rows_of(b)] for _ in range(2))
    assert 5 < first.count(62) < 25
    assert set(second) == {41, 47}


@pytest.mark.parametrize("damage", ["missing", "cut", "other size"])
def test_a_bad_sample_is_left_out_of_the_others_mosaics(config, tmp_path, caplog, damage):
    file = tmp_path / "7.png"
    if damage == "missing":
        file.unlink()
    else:
        smaller = encoded(scene(0, width=9, height=9, blue=8)["image"])
        file.write_bytes(file.read_bytes()[:-30] if damage == "cut" else smaller)
    config["transforms"] = {"image": [MOSAIC]}
    with pytest.raises(stoker.Error, match=r"sample 7: .*7\.png"):
        load(**config)
    rows = load(**config, on_error="replace")
    assert [re.findall(r"sample \d+", line) for line in caplog.messages] == [["sample 7"]]
    assert_same(rows, load(**config, on_error="replace", workers=2))
    assert {row["index"] for row in rows} == set.union(*map(shown_in, rows)) == set(range(30)) - {7}


def test_a_function_that_comes_first_sees_all_four():
    def keep_even(sample):
        return None if sample["image"][0, 0, 2] % 2 == 0 else sample | {"labels": -sample["labels"]}

    transforms = {"image": [MOSAIC], "boxes": {"follow": "image"}}
    dataset = python_dataset(scenes(24))
    rows = load(dataset=dataset, transforms=transforms, map=stoker.Map(keep_even, first=True))
    assert set.union(*map(shown_in, rows)) == set(range(0, 24, 2))
    assert np.concatenate([row["labels"] for row in rows]).max() < 0


def test_in_lanes_it_keeps_to_the_window(tmp_path):
    images = [{"bytes": encoded(each["image"]), "path": ""} for each in scenes(120)]
    pq.write_table(pa.table({"image": images}), tmp_path / "x.parquet", row_group_size=10)
    dataset = {
        "type": "table",
        "path": tmp_path / "x.parquet",
        "fields": {"image": {"as": "image"}},
    }
    order = {"shuffle": True, "job_lanes": 4, "shuffle_window": 10, "world_size": 2}
    for rank in 0, 1:
        rows = load(dataset=dataset, transforms={"image": [MOSAIC]}, rank=rank, **order)
        assert set.union(*map(shown_in, rows)) == {row["index"] for row in rows}
        assert np.mean([len(shown_in(row)) for row in rows]) > 3


def test_tar_shards_are_indexed_for_it(tmp_path):
    with tarfile.open(tmp_path / "x.tar", "w") as tar:
        for n, each in enumerate(scenes(9)):
            member, data = tarfile.TarInfo(f"{n}.png"), encoded(each["image"])
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    dataset = {"type": "tar", "path": tmp_path / "x.tar", "fields": {"image": {"from": "png"}}}
    assert len(load(dataset=dataset, transforms={"image": [MOSAIC]})) == 9
    with pytest.raises(stoker.ConfigError, match="stream"):
        load(dataset=dataset | {"stream": True}, transforms={"image": [MOSAIC]})
