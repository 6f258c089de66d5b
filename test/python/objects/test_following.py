"""Boxes, keypoints and masks go where torchvision v2 takes them."""

import io

import numpy as np
import pytest
import stoker
import torch
from objects_rig import (
    HEIGHT,
    SEEDS,
    WIDTH,
    Reference,
    encoded,
    load,
    python_dataset,
    run,
    scene,
    write_coco,
)
from PIL import Image, ImageOps
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

FLIP, UPSIDE_DOWN = {"random_flip": 1}, {"random_flip": {"p": 1, "direction": "vertical"}}
STILL = {"angle": 0, "translate": [0, 0], "scale": 1, "shear": [0, 0]}
AFFINE = {"degrees": [25, 25], "scale": [1.4, 1.4], "shear": [9, 9, -14, -14]}
SLANT = float(np.degrees(np.arctan(0.3)))


def padded_middle(value, size):
    """`center_crop` pads an image by half, rounded down, but its boxes by half, rounded to even."""
    lacking = [max(wanted - has, 0) for wanted, has in zip(size, F.get_size(value), strict=True)]
    padding = [lacking[1] // 2, lacking[0] // 2, (lacking[1] + 1) // 2, (lacking[0] + 1) // 2]
    return F.center_crop(F.pad(value, padding), size)


MOVES = [
    ({"resize": 35}, F.resize, {"size": 35}),
    ({"resize": [89, 23]}, F.resize, {"size": [89, 23]}),
    ({"center_crop": [20, 32]}, padded_middle, {"size": [20, 32]}),
    ({"center_crop": [30, 90]}, padded_middle, {"size": [30, 90]}),
    ({"pad": [1, 2, 3, 4]}, F.pad, {"padding": [1, 2, 3, 4]}),
    (FLIP, F.horizontal_flip, {}),
    (UPSIDE_DOWN, F.vertical_flip, {}),
    ({"rotate": 37}, F.rotate, {"angle": 37}),
    ({"translate": {"x": 25, "y": -9}}, F.affine, STILL | {"translate": [25, -9]}),
    ({"shear": {"x": 0.3}}, F.affine, STILL | {"shear": [SLANT, 0], "center": [0, 0]}),
    ({"random_affine": AFFINE}, F.affine, STILL | {"angle": 25, "scale": 1.4, "shear": [9, -14]}),
]


@pytest.mark.parametrize("move", MOVES, ids=lambda move: str(move[0]))
def test_each_step_moves_objects_as_torchvision_does(move):
    step, function, options = move
    samples = [scene(0), scene(1, count=0), scene(2, width=39, height=53)]
    for sample, row in zip(samples, run(samples, [step]), strict=True):
        is_warp = function in (F.rotate, F.affine)  # a centre on an edge may fall either way
        Reference(sample).apply(function, **options).check(row, 0.002 * is_warp)


@pytest.mark.parametrize("seed", range(12 * SEEDS))
def test_any_list_of_steps_does(seed):
    picks = [MOVES[i] for i in np.random.default_rng(seed).integers(len(MOVES), size=4)]
    reference = Reference(scene(seed))
    for _, function, options in picks:
        reference.apply(function, **options)
    steps, boxes = [step for step, *_ in picks], {"follow": "image", "min_size": 1}
    reference.check(run([scene(seed)], steps, boxes=boxes)[0], 0.03)


def test_random_crops_and_flips_take_objects_along():
    sample, dropped = scene(3), 0
    for row in run([sample] * 24, [{"random_crop": [20, 25]}, "random_flip"]):
        left, top = row["image"][0, :, 0].min(), row["image"][0, 0, 1]
        reference = Reference(sample).apply(F.crop, int(top), int(left), 20, 25)
        if row["image"][0, 0, 0] != left:
            reference.apply(F.horizontal_flip)
        dropped += (~reference.check(row)).sum()
    assert dropped > 24


def test_a_random_resized_crop_does():
    sample = scene(4)
    step = {"random_resized_crop": {"size": [101, 127], "interpolation": "nearest"}}
    for row in run([sample] * 12, [step]):
        (left, top), (right, bottom) = row["image"][[0, -1], [0, -1], :2].tolist()
        reference = Reference(sample).apply(F.crop, top, left, bottom + 1 - top, right + 1 - left)
        reference.apply(F.resize, [101, 127]).check(row, 0.01)


@pytest.mark.parametrize(
    "step",
    [
        "rand_augment",
        "trivial_augment",
        "timm_rand_augment",
        "auto_augment",
        {"one_of": [{"random_rotation": 90}, "random_flip", [{"translate": {"x": 9}}, "invert"]]},
    ],
    ids=str,
)
def test_the_moves_inside_a_policy_do(step):
    """The mask is moved as pixels are, and its box and its middle point by arithmetic."""
    mask = np.zeros((1, HEIGHT, WIDTH), np.uint8)
    mask[0, 17:27, 20:36] = 1
    sample = scene(0, count=1) | {"masks": mask, "boxes": np.float32([[20, 17, 36, 27]])}
    sample["keypoints"][0, 0, :2] = 28, 22
    moved = 0
    for row in run([sample] * 100, [step]):
        box = row["boxes"][0] if len(row["boxes"]) else np.zeros(4)
        if box.min() > 0 and box[2] < WIDTH and box[3] < HEIGHT:
            ys, xs = np.nonzero(row["masks"][0])
            np.testing.assert_allclose(
                [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], box, atol=2
            )
            middle = xs.mean() + 0.5, ys.mean() + 0.5
            np.testing.assert_allclose(row["keypoints"][0, 0, :2], middle, atol=1.5)
            moved += np.abs(box - sample["boxes"][0]).max() > 2
    assert moved > 5


def test_min_size_is_sanitizing_and_min_visible_goes_by_area():
    sample, steps = scene(5, count=40), [{"center_crop": 30}, {"resize": 9}]
    reference = Reference(sample).apply(F.center_crop, [30])
    shares = reference.sides().prod(1) / Reference(sample).sides().prod(1)
    target = {"boxes": reference.apply(F.resize, [9]).boxes, "labels": torch.arange(40) + 500}
    for least in 1, 3:
        (row,) = run([sample], steps, boxes={"follow": "image", "min_size": least})
        assert row["labels"].tolist() == v2.SanitizeBoundingBoxes(least)(target)["labels"].tolist()
    (row,) = run([sample], steps, boxes={"follow": "image", "min_size": 0, "min_visible": 0.4})
    assert row["labels"].tolist() == sample["labels"][shares >= 0.4].tolist()


def test_a_box_that_only_shrinks_stays():
    assert len(run([scene(0)], [{"resize": 2}])[0]["boxes"]) == 11


@pytest.mark.parametrize(
    ("steps", "order"),
    [
        ([FLIP], [0, 2, 1, 4, 3]),
        ([UPSIDE_DOWN], [0, 2, 1, 4, 3]),
        ([FLIP, UPSIDE_DOWN], [0, 1, 2, 3, 4]),
        ([{"rotate": 180}], [0, 1, 2, 3, 4]),
    ],
)
def test_a_mirror_swaps_left_and_right_points(tmp_path, steps, order):
    sample = scene(1)
    sample["keypoints"][0, 1] = 0  # never labelled
    expected = run([sample], steps)[0]["keypoints"]
    assert not expected[0, 1].any()
    pairs = {"follow": "image", "flip_pairs": [[1, 2], [4, 3]]}
    assert np.array_equal(run([sample], steps, keypoints=pairs)[0]["keypoints"], expected[:, order])
    transforms = {"image": steps, "keypoints": {"flip_pairs": "names"}}
    (row,) = load(dataset=write_coco(tmp_path, [sample]), transforms=transforms)
    np.testing.assert_allclose(row["keypoints"], expected[:, order], atol=1e-4)


def turned(sample, orientation):
    """Its objects as Pillow turns pixels. A point is a pixel, and a box lies around some."""

    def turn(plane):
        file = io.BytesIO(encoded(plane, orientation))
        return np.asarray(ImageOps.exif_transpose(Image.open(file)))

    chart = turn(sample["image"]).astype(int)
    origin, down, across = chart[0, 0, :2], chart[1, 0, :2], chart[0, 1, :2]
    axes = np.array([across - origin, down - origin]).T
    corners = (sample["boxes"].reshape(-1, 2, 2) - 0.5 - origin) @ axes + 0.5
    points = sample["keypoints"].copy()
    points[..., :2] = (points[..., :2] - origin) @ axes
    return sample | {
        "image": chart.astype(np.uint8),
        "boxes": np.sort(corners, 1).reshape(-1, 4).astype(np.float32),
        "keypoints": points,
        "masks": np.stack([turn(mask) for mask in sample["masks"]]),
    }


@pytest.mark.parametrize("options", [{}, {"pixel_cache": "8MiB"}], ids=str)
def test_objects_turn_with_exif(tmp_path, options):
    stored = scene(0)
    files = [stored | {"image": encoded(stored["image"], n)} for n in range(1, 9)]
    dataset = write_coco(tmp_path, files) | {"exif": "apply"}
    views = {} if options else {"other": {"from": "image"}}  # which share the decoding
    objects = {name: {"follow": "image"} for name in ("boxes", "keypoints", "masks")}
    transforms = {"image": [{"center_crop": 31}], **views, **objects}
    rows = load(dataset=dataset, transforms=transforms, subset=[*range(8)] * 3, **options)
    for row in rows:
        reference = Reference(turned(stored, row["index"] + 1)).apply(F.center_crop, [31])
        reference.check(row)
        assert np.array_equal(row["image"], reference.image.permute(1, 2, 0))
        assert row["area"].tolist() == row["labels"].tolist()
        assert row["crowd"].tolist() == (row["labels"] % 2).tolist()


@pytest.mark.parametrize("exif", ["apply", "ignore"])
def test_objects_that_were_drawn_upright_lie_on_the_image_either_way(tmp_path, exif):
    stored = scene(0)
    upright = [turned(stored, n) for n in range(1, 9)]
    files = [each | {"image": encoded(stored["image"], n + 1)} for n, each in enumerate(upright)]
    told = {name: {"follow": "image", "upright": True} for name in ("boxes", "keypoints", "masks")}
    rows = load(dataset=python_dataset(files, exif=exif), transforms=told)
    by_size = load(dataset=write_coco(tmp_path, files) | {"exif": exif})[4:]
    for row in rows + by_size:
        Reference(upright[row["index"]] if exif == "apply" else stored).check(row)


def test_each_view_has_objects_of_its_own():
    sample = scene(6)
    transforms = {
        "big": {"from": "image", "steps": [{"center_crop": 33}]},
        "small": {"from": "big", "steps": [FLIP, {"center_crop": 11}]},
    }
    for view in "big", "small":
        transforms[f"{view}_boxes"] = {"from": "boxes", "follow": view}
        for name in "labels", "keypoints", "masks":
            transforms[f"{view}_{name}"] = {"from": name, "follow": f"{view}_boxes"}
    (row,) = load(dataset=python_dataset([sample]), transforms=transforms)

    def of(view):
        return {name: row.get(f"{view}_{name}", row[view]) for name in sample}

    reference = Reference(sample).apply(F.center_crop, [33])
    many = reference.check(of("big"))
    few = reference.apply(F.horizontal_flip).apply(F.center_crop, [11]).check(of("small"))
    assert 0 < few.sum() < many.sum()


def test_they_follow_past_a_function_that_keeps_places():
    sample, negative = scene(7), stoker.Map(lambda image: 255 - image, keeps_places=True)
    (row,) = run([sample], [{"resize": 35}, negative, {"center_crop": 21}])
    Reference(sample).apply(F.resize, [35]).apply(F.center_crop, [21]).check(row)
