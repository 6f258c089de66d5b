import io
import json
import random
import tarfile

import numpy as np
import pytest
import stoker
from native_rig import numbers, pictures, texts
from PIL import Image


def epoch(config, **options):
    with stoker.Loader(config, **options) as loader:
        return list(loader)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_function_takes_and_gives_the_sample(tmp_path, workers):
    def join(sample):
        return {"sum": sample["x"].sum() + sample["y"], "meta": {"y": str(sample["y"])}}

    (batch,) = epoch(numbers(tmp_path, 3), map=join, workers=workers)
    assert list(batch) == ["sum", "meta"] and batch["meta"]["y"] == ["0", "1", "2"]
    assert batch["sum"].tolist() == [6, 23, 40]


def test_it_follows_the_transforms_and_keeps_the_classes(tmp_path):
    config, pixels = pictures(tmp_path)
    steps = {"image": [{"center_crop": {"size": [4, 6]}}]}
    with stoker.Loader(config, transforms=steps, map=lambda s: s, batch_size=6) as loader:
        assert loader.class_names() == ["cat", "dog"]
        np.testing.assert_array_equal(next(iter(loader))["image"], pixels[:, 2:6, 2:8])


def test_a_float64_that_is_passed_on_keeps_its_digits():
    times = [1_700_000_000.25, 1_700_000_001.5]
    rows = [{"time": np.float64(time)} for time in times]
    (batch,) = epoch(None, dataset=rows, map=lambda s: s | {"new": 0.5}, batch_size=2, workers=0)
    assert batch["time"].tolist() == times and batch["new"].dtype == "float32"


def test_it_may_come_first(tmp_path):
    config, pixels = pictures(tmp_path)
    dogs = stoker.Map(lambda s: {"dog": s["image"]} if s["label"] else None, first=True)
    steps = {"dog": [{"center_crop": {"size": [4, 6]}}]}
    (batch,) = epoch(config, map=dogs, transforms=steps, batch_size=6)
    np.testing.assert_array_equal(batch["dog"], pixels[3:, 2:6, 2:8])


def keep_some(sample):
    return None if sample["y"] % 3 == 0 or 8 <= sample["y"] < 16 else sample


KEPT = [1, 2, 4, 5, 7, 16, 17, 19]


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("tail", ["keep", "pad", "drop"])
def test_filtering_leaves_all_ranks_the_same_steps(tmp_path, tail, workers):
    options = {"map": keep_some, "world_size": 2, "batch_size": 2, "tail": tail, "workers": workers}
    ranks = [epoch(numbers(tmp_path), rank=rank, **options) for rank in range(2)]
    assert [len(batches) for batches in ranks] == [5, 5]
    batches = ranks[0] + ranks[1]
    assert sorted(y for b in batches for y in b["y"][b.valid]) == KEPT
    for b in batches:
        assert len(b["x"]) == (max(b.valid.sum(), 1) if tail == "keep" else 2)
        assert (b.index >= 0).tolist() == (b.valid | (tail == "drop" and b.valid.any())).tolist()
        assert b["x"][:, 0].tolist() == (4 * np.maximum(b.index, 0)).tolist()


def test_filtering_is_no_error_and_resumes(tmp_path):
    options = {"map": keep_some, "shuffle": True, "on_error": "replace", "max_errors": 0}
    with stoker.Loader(numbers(tmp_path), **options) as loader:
        batches = iter(loader)
        next(batches)
        state = loader.state_dict()
        rest = [b.index.tolist() for b in batches]
        assert (loader.stats["samples"], loader.stats["replaced_samples"]) == (len(KEPT), 0)
        loader.load_state_dict(state)
        assert [b.index.tolist() for b in loader] == rest


def test_filtering_ragged_fields_of_a_stream_with_a_bad_sample(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        for n in range(10):
            member = tarfile.TarInfo(f"{n}.txt")
            member.size = n + 1
            tar.addfile(member, io.BytesIO(b"x" * member.size))

    def odd(sample):
        assert len(sample["t"]) != 4
        return sample if len(sample["t"]) % 2 else None

    dataset = {"type": "tar", "path": tmp_path / "a.tar", "fields": {"t": "txt"}, "stream": True}
    for lanes in "off", 1:
        options = {"on_error": "replace", "max_errors": 1, "batch_size": 4, "job_lanes": lanes}
        batches = epoch({"dataset": dataset}, map=odd, **options)
        kept = [len(t) for b in batches for t, valid in zip(b["t"], b.valid, strict=True) if valid]
        assert kept == [1, 3, 5, 7, 9]


@pytest.mark.parametrize("lanes", ["off", 2])
def test_filtered_samples_take_no_room_in_packs_and_buckets(tmp_path, lanes):
    def tokens(sample):
        return {"ids": [sample["n"]] * len(sample["text"])} if sample["n"] % 2 else None

    config = texts(tmp_path, ["x" * (1 + n % 5) for n in range(40)]) | {"job_lanes": lanes}
    expected = [n for n in range(1, 40, 2) for _ in range(1 + n % 5)]
    rows = epoch(config, map=tokens, pack={"length": 8, "eos": 99})
    assert sorted(t for b in rows for t in b["input"].ravel() if t) == expected + [99] * 20
    buckets = epoch(config, map=tokens, bucket={"budget": 12})
    assert sorted(t for b in buckets for t in b["ids"].ravel() if t) == expected
    assert all(b.valid.all() for b in buckets)


def test_mistakes(tmp_path):
    with pytest.raises(stoker.ConfigError, match="all were filtered"):
        epoch(numbers(tmp_path), map=lambda sample: None)
    with pytest.raises(TypeError, match="dict or None"):
        epoch(numbers(tmp_path), map=lambda sample: (sample["x"],))
    with pytest.raises(stoker.ConfigError, match="`first`"):
        epoch(numbers(tmp_path), map={"y": stoker.Map(abs, first=True)})
    with pytest.raises(stoker.ConfigError, match="`returns` needs a dict"):
        epoch(numbers(tmp_path), map=stoker.Map(dict, stoker.Field("int64")))


def test_functions_among_the_steps(tmp_path):
    config, _ = pictures(tmp_path)
    before, after = (
        [{"resize": 16}, {"center_crop": 12}],
        [{"center_crop": 8}, {"output": "float32"}],
    )
    (plain,) = epoch(config, transforms={"image": [*before, "invert", *after]}, batch_size=6)
    steps = [np.flipud, np.flipud, *before, lambda x: 255 - x, *after, np.negative]
    (batch,) = epoch(config, transforms={"image": steps}, batch_size=6)
    np.testing.assert_allclose(-batch["image"], plain["image"], atol=1.01 / 255)


def test_a_function_is_appended_to_a_files_steps(tmp_path):
    config, pixels = pictures(tmp_path)
    written = {
        "dataset": {"type": "images", "path": "pictures"},
        "transforms": {"image": ["invert"]},
    }
    (tmp_path / "a.json").write_text(json.dumps(written))
    (batch,) = epoch(tmp_path / "a.json", batch_size=6, **{"transforms.image.+": np.invert})
    np.testing.assert_array_equal(batch["image"], pixels)


@pytest.mark.parametrize(("framework", "kind"), [("torch", "Tensor"), ("dlpack", "ndarray")])
def test_functions_get_the_frameworks_arrays(tmp_path, framework, kind):
    def name(x):
        return type(x).__name__

    views = {"listed": name, "asked": stoker.Map(name, framework="numpy")}
    steps = {view: {"from": "x", "steps": [step]} for view, step in views.items()} | {"x": []}
    options = {"framework": framework, "transforms": steps}
    (batch,) = epoch(numbers(tmp_path, 1), map=lambda s: s | {"x": name(s["x"])}, **options)
    assert [batch[field] for field in ("listed", "asked", "x")] == [[kind], ["ndarray"], [kind]]
    (batch,) = epoch(numbers(tmp_path, 1), framework=framework, map={"x": name})
    assert batch["x"] == ["ndarray"]


def test_torch_gets_bfloat16(tmp_path):
    import torch

    steps = {"x": [{"output": "bfloat16"}, torch.neg]}
    (batch,) = epoch(numbers(tmp_path, 1), framework="torch", transforms=steps)
    assert batch["x"].dtype == torch.bfloat16 and batch["x"].tolist() == [[0, -1, -2, -3]]


def test_a_mask_follows_the_steps_on_both_sides_of_a_function():
    ids = np.arange(120, dtype="uint8").reshape(10, 12)
    rows = [{"image": np.dstack([ids] * 3), "mask": ids}] * 16
    invert = stoker.Map(np.invert, keeps_places=True)
    steps = [{"random_crop": 8}, "random_flip", invert, {"random_crop": 5}, "random_flip"]
    mask = {"follow": "image", "steps": [{"output": {"dtype": "int64", "layout": "chw"}}]}
    (batch,) = epoch({"dataset": rows}, transforms={"image": steps, "mask": mask}, batch_size=16)
    assert batch["mask"].shape == (16, 1, 5, 5) and len(set(batch["mask"][:, 0, 0, 0])) > 4
    np.testing.assert_array_equal(batch["mask"][:, 0], 255 - batch["image"][..., 0])


def test_albumentations_moves_image_mask_and_boxes_together(monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    import albumentations as A

    def scene(i):
        mask = np.zeros((40, 48), "uint8")
        boxes = np.array([[2, 3, 12, 14], [30, 20, 44, 36]], "float32")[: i % 3]
        for label, (x0, y0, x1, y1) in enumerate(boxes.astype(int), 1):
            mask[y0:y1, x0:x1] = label
        file = io.BytesIO()
        Image.fromarray(100 * mask).save(file, "PNG")
        labels = np.arange(1, len(boxes) + 1)
        return {"image": file.getvalue(), "mask": mask, "bboxes": boxes, "labels": labels}

    augment = A.Compose(
        [A.RandomCrop(24, 24), A.HorizontalFlip()],
        bbox_params=A.BboxParams("pascal_voc", label_fields=["labels"]),
    )

    def function(sample):
        augment.set_random_seed(random.getrandbits(32))
        return augment(**sample)

    config = {"dataset": [scene(i) for i in range(30)], "batch_size": 30}
    (batch,), (again,) = (epoch(config, map=function, workers=n) for n in (2, 0))
    np.testing.assert_equal(dict(batch), dict(again))
    np.testing.assert_array_equal(batch["image"][..., 0], 100 * batch["mask"])
    ends = batch["bboxes_offsets"]
    assert 5 < ends[-1] < 30 and len(np.unique(batch["bboxes"], axis=0)) > 5
    for mask, start, end in zip(batch["mask"], ends, ends[1:], strict=False):
        painted = np.zeros_like(mask)
        for box, label in zip(batch["bboxes"][start:end], batch["labels"][start:end], strict=True):
            x0, y0, x1, y1 = box.round().astype(int)
            painted[y0:y1, x0:x1] = label
        np.testing.assert_array_equal(painted, mask)


def test_torchvisions_transforms_get_only_what_they_understand(tmp_path):
    from torchvision.transforms import v2

    config, pixels = pictures(tmp_path)
    config |= {"workers": 0, "batch_size": 6}
    flip = v2.Compose([v2.RandomHorizontalFlip(1)])
    for framework, words in ("torch", "channels first"), ("numpy", "needs a tensor"):
        with pytest.raises(TypeError, match=f"RandomHorizontalFlip.* {words}"):
            epoch(config, framework=framework, transforms={"image": [flip]})
    for framework, first in ("torch", {"output": {"layout": "chw"}}), ("numpy", v2.ToImage()):
        steps = [first, stoker.Map(flip, framework="torch")]
        (batch,) = epoch(config, framework=framework, transforms={"image": steps})
        np.testing.assert_array_equal(batch["image"], pixels[:, :, ::-1].transpose(0, 3, 1, 2))
