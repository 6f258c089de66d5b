"""Which fields follow which, where the config does not say; and what is refused."""

import json
import re
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import stoker
import torch
from objects_rig import Reference, encoded, load, python_dataset, run, scene, write_coco
from torchvision import tv_tensors
from torchvision.transforms.v2 import functional as F

CROP = [{"center_crop": 15}]
FOLLOW = {"follow": "image"}


def cropped(sample):
    return Reference(sample).apply(F.center_crop, [15])


def test_declared_objects_follow_the_only_image_unless_told_not_to(tmp_path):
    dataset = write_coco(tmp_path, [scene(0)])
    assert not cropped(scene(0)).check(load(dataset=dataset, transforms={"image": CROP})[0]).all()
    still = {name: {"follow": "off"} for name in ("boxes", "keypoints", "masks")}
    (row,) = load(dataset=dataset, transforms={"image": CROP, **still})
    Reference(scene(0)).check(row | {"image": scene(0)["image"]})


def test_the_files_own_boxes_can_come_beside_the_moved_ones(tmp_path):
    extra = {f"true_{name}": {"from": name, "follow": "off"} for name in ("boxes", "labels")}
    transforms = {"image": CROP, "boxes": FOLLOW, "labels": {"follow": "boxes"}, **extra}
    (row,) = load(dataset=write_coco(tmp_path, [scene(0)]), transforms=transforms)
    cropped(scene(0)).check(row)
    np.testing.assert_allclose(row["true_boxes"], scene(0)["boxes"], atol=1e-4)
    assert row["true_labels"].tolist() == scene(0)["labels"].tolist()


def test_a_torchvision_target_follows_in_any_format():
    def as_torchvision(sample):
        boxes = F.convert_bounding_box_format(Reference(sample).boxes, new_format="CXCYWH")
        target = {"boxes": boxes, "masks": tv_tensors.Mask(sample["masks"]), "image_id": 5}
        others = {"labels": sample["labels"], "keypoints": sample["keypoints"]}
        return sample["image"], target | {name: torch.tensor(v) for name, v in others.items()}

    samples = [scene(0), scene(1, count=3, width=40)]
    dataset = [as_torchvision(sample) for sample in samples]
    with stoker.Loader(
        dataset=dataset, transforms={"0": CROP, "1.boxes": {"follow": "0"}}
    ) as loader:
        for sample, batch in zip(samples, loader, strict=True):
            cropped(sample).check({"image": batch["0"][0], **batch["1"]})


def test_the_members_of_a_tables_struct_leave_together(tmp_path):
    samples = [scene(0), scene(1, count=0), scene(2, count=5)]
    kinds = {"bbox": pa.list_(pa.list_(pa.float64(), 4)), "category": pa.list_(pa.int64())}
    objects = [{"bbox": s["boxes"].tolist(), "category": s["labels"].tolist()} for s in samples]
    table = {"image": [encoded(s["image"]) for s in samples]}
    table["objects"] = pa.array(objects, pa.struct(kinds))
    pq.write_table(pa.table(table), tmp_path / "x.parquet")
    fields = {"image": {"as": "image"}, "objects.bbox": {}, "objects.category": {}}
    dataset = {"type": "table", "path": tmp_path / "x.parquet", "fields": fields}
    transforms = {"image": CROP, "objects.bbox": FOLLOW}
    with stoker.Loader(dataset=dataset, transforms=transforms, workers=0) as loader:
        for batch, row in zip(loader, run(samples, CROP), strict=True):
            assert np.array_equal(batch["objects.bbox"], row["boxes"])
            assert np.array_equal(batch["objects.category"], row["labels"])


def test_fractions_stay_fractions_through_a_function_that_comes_first(tmp_path):
    for folder in "images", "labels":
        (tmp_path / folder).mkdir()
    (tmp_path / "images/a.png").write_bytes(encoded(scene(0, width=40, height=20)["image"]))
    (tmp_path / "labels/a.txt").write_text("3 0.5 0.5 0.25 0.5\n4 0.05 0.5 0.1 0.5\n")
    config = {"dataset": {"type": "yolo", "path": tmp_path / "images"}}
    for function in None, stoker.Map(lambda sample: sample, first=True):
        (row,) = load(**config, transforms={"image": [{"center_crop": 20}]}, map=function)
        assert (row["boxes"].tolist(), row["labels"].tolist()) == ([[5, 5, 15, 15]], [3])


def test_one_box_and_one_set_of_points_need_no_axis_of_objects():
    sample = {"image": scene(0)["image"], "face": [20, 15, 30, 25], "landmarks": [[24, 17], [1, 2]]}
    transforms = {"image": CROP, "face": FOLLOW | {"as": "boxes"}, "landmarks": FOLLOW}
    (row,) = load(dataset=[sample], transforms=transforms)
    assert row["face"].tolist() == [[0, 0, 7, 9]]
    assert row["landmarks"].tolist() == [[1, 1], [-22, -14]]


def test_boxes_can_be_padded_and_bucketed(tmp_path):
    dataset = write_coco(tmp_path, [scene(n, count=n) for n in range(6)])
    options = {"collate": {"boxes": "pad"}, "bucket": {"by": "boxes", "budget": 6}}
    with stoker.Loader(
        dataset=dataset, transforms={"image": [{"letterbox": 32}]}, **options
    ) as loader:
        for batch in loader:
            assert batch["boxes"].shape == (len(batch.index), batch.index.max(), 4)


@pytest.mark.parametrize(
    ("transforms", "message"),
    [
        ({"image": CROP}, "'boxes' does not follow 'image'"),
        ({"image": CROP, "boxes": FOLLOW}, "'depths' keeps its entries"),
    ],
)
def test_what_seems_to_be_left_behind_is_named(transforms, message):
    samples = [
        {k: scene(0, n)[k] for k in ("image", "boxes")} | {"depths": [1] * n} for n in (2, 3)
    ]
    with pytest.warns(match=message):
        load(dataset=samples, transforms=transforms)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        load(dataset=samples, transforms=transforms | {message.split("'")[1]: {"follow": "off"}})


def test_left_points_that_no_flip_would_swap_are_named(tmp_path):
    dataset, flips = write_coco(tmp_path, [scene(0, 1)]), {"image": ["random_flip"]}
    with pytest.warns(match="the left points of 'keypoints'"):
        load(dataset=dataset, transforms=flips)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        load(dataset=dataset, transforms=flips | {"keypoints": {"flip_pairs": "off"}})


VIEWS = {name: {"from": "image", "steps": CROP} for name in "ab"}
BOXES = {f"{name}_boxes": {"from": "boxes", "follow": name} for name in "ab"}
NO_OTHERS = {name: {"keep": False} for name in ("keypoints", "masks")}
MISTAKES = [
    (VIEWS, "'boxes' may lie on 'a' or on 'b'; say which"),
    (VIEWS | BOXES | NO_OTHERS, "'labels' may go with 'a_boxes' or with 'b_boxes'"),
    ({"image": {"count": 2, "steps": CROP}}, "`count` would stack copies of 'boxes'"),
    ({"image": ["aug_mix"]}, "so 'boxes' cannot follow it"),
    ({"image": [np.fliplr]}, "'boxes' cannot follow your step"),
    ({"image": ["iou_crop"], "boxes": {"follow": "off"}}, "iou_crop goes by boxes"),
    ({"image": [{"iou_crop": {"overlaps": [2]}}]}, "from 0 to 1"),
    ({"image": [{"zoom_out": {"scale": [0.5, 2]}}]}, "from 1 to 100"),
    ({"image": ["invert", {"mosaic": 9}]}, "must be the first step"),
    ({"image": [{"one_of": [{"mosaic": 9}]}]}, "must be the first step"),
    ({"image": [{"mosaic": 1}]}, "at least 2 pixels"),
    ({"image": [{"mosaic": 9}], "x": {"from": "image", "as": "image"} | FOLLOW}, "follow a mosaic"),
    ({"boxes": {"follow": "labels"}}, "'labels' is no image"),
    ({"boxes": {"follow": "boxes"}}, "'boxes' is no image"),
    ({"boxes": FOLLOW | {"fill": 1}}, "`fill` is for a mask"),
    ({"boxes": {"flip_pairs": "names"}}, "`flip_pairs` is for keypoints"),
    ({"labels": {"min_size": 2}}, "`min_size` is for boxes"),
    ({"labels": FOLLOW | {"as": "boxes"}}, "boxes are numbers of the shape [objects, 4]"),
    ({"boxes": CROP}, "which no step takes"),
    ({"keypoints": {"flip_pairs": [1, 2]}}, "pairs of numbers"),
    ({"keypoints": {"flip_pairs": [[1, 5]]}}, "from 0 to 4"),
    ({"keypoints": {"flip_pairs": [[1, 2], [2, 3]]}}, "only once"),
]


@pytest.mark.parametrize(("transforms", "message"), MISTAKES, ids=[m for _, m in MISTAKES])
def test_a_mistake_is_refused_at_open(tmp_path, transforms, message):
    with pytest.raises(stoker.ConfigError, match=re.escape(message)):
        stoker.Loader(dataset=write_coco(tmp_path, [scene(0, 2)]), transforms=transforms, workers=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"boxes": np.float32([[20, 20, 5, 5]] * 2)}, "box 0 is [20, 20, 5, 5], and a box is [x0,"),
        ({"boxes": np.float32([[0, 0, np.nan, 5]] * 2)}, "box 0 is [0, 0, nan, 5]"),
        ({"labels": np.arange(3)}, "field 'labels': it has 3 entries, and 'boxes' has 2"),
        ({"masks": np.ones((2, 5, 6), np.uint8)}, "picture of 6x5, and the image is 61x47"),
    ],
)
def test_objects_that_do_not_fit_make_a_bad_sample(change, message):
    samples = [scene(0), scene(1, 2) | change]
    with pytest.raises(stoker.DataError, match=f"sample 1: .*{re.escape(message)}"):
        run(samples, CROP)
    options = {"transforms": {"image": CROP, "boxes": FOLLOW}, "on_error": "replace"}
    for row in load(dataset=python_dataset(samples), **options):
        cropped(samples[0]).check(row)


def test_an_image_of_another_size_than_its_annotations_is_a_bad_sample(tmp_path):
    dataset = write_coco(tmp_path, [scene(0)]) | {"masks": False}
    content = json.loads(dataset["path"].read_text())
    content["images"][0]["width"] = 122
    dataset["path"].write_text(json.dumps(content))
    with pytest.raises(stoker.DataError, match=r"0\.png: .*122x47, and the image is 61x47"):
        load(dataset=dataset)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_transforms": ["cutmix"]}, "cutmix would not mix 'boxes'"),
        ({"bucket": {"by": "boxes", "budget": 9}}, "`bucket` cannot go by their sizes"),
    ],
)
def test_what_would_part_them_from_a_batchs_images_is_refused(tmp_path, options, message):
    dataset, transforms = write_coco(tmp_path, [scene(0, 2)]), {"image": [{"mosaic": 8}]}
    with pytest.raises(stoker.ConfigError, match=message):
        stoker.Loader(dataset=dataset, transforms=transforms, workers=0, **options)
