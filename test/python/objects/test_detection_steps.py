"""The steps for detection give torchvision's values for their choices, and choose as it does."""

import numpy as np
import pytest
import torch
from objects_rig import HEIGHT, SEEDS, WIDTH, Reference, chart, load, python_dataset, run, scene
from PIL import Image
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

DRAWS = 300 * SEEDS


def assert_same_distribution(ours, theirs):
    """By Kolmogorov and Smirnov's test of each column, which fails by chance once in 100,000."""
    for a, b in zip(np.transpose(ours), np.transpose(theirs), strict=True):
        ranks = [np.searchsorted(np.sort(x), np.concatenate([a, b]), side="right") for x in (a, b)]
        assert np.abs(ranks[0] - ranks[1]).max() / np.sqrt(2 * len(a)) < 2.47


def their_choices(transform, sample):
    torch.manual_seed(0)
    reference = Reference(sample)
    return [transform.make_params([reference.image, reference.boxes]) for _ in range(DRAWS)]


def pixels_of(reference):
    return reference.image.permute(1, 2, 0).numpy().astype(int)


@pytest.mark.parametrize(
    ("size", "inner", "padding"),
    [
        (64, [49, 64], [0, 7, 0, 8]),
        ([47, 70], [47, 61], [4, 0, 5, 0]),
        ([31, 101], [31, 40], [30, 0, 31, 0]),
    ],
)
def test_letterbox_resizes_and_pads(size, inner, padding):
    (row,) = run([scene(0)], [{"letterbox": size}])
    reference = Reference(scene(0)).apply(F.resize, inner)
    expected = F.pad(reference.image, padding, fill=114).permute(1, 2, 0).numpy()
    reference.apply(F.pad, padding).check(row, 0.005)
    assert np.abs(row["image"].astype(int) - expected).max() <= 1


def test_letterbox_keeps_a_pixel_of_the_thinnest_image():
    (row,) = run([scene(0, 1, width=200, height=1)], [{"letterbox": {"size": 8, "fill": 0}}])
    assert row["image"][..., 2].sum(1).tolist() == [0, 0, 0, 8 * 255, 0, 0, 0, 0]


def test_scale_jitter():
    sample = scene(1, count=3)
    rows = run([sample] * DRAWS, [{"scale_jitter": 50}])
    for row in rows[:12]:
        reference = Reference(sample).apply(F.resize, list(row["image"].shape[:2]))
        reference.check(row, 0.02)
        assert np.abs(row["image"] - pixels_of(reference)).max() <= 1
    theirs = [each["size"] for each in their_choices(v2.ScaleJitter((50, 50)), sample)]
    assert_same_distribution([row["image"].shape[:2] for row in rows], theirs)


def padding_of(row):
    ys, xs = np.nonzero(row["image"][..., 2])
    height, width, _ = row["image"].shape
    return [int(n) for n in (xs[0], ys[0], width - 1 - xs[-1], height - 1 - ys[-1])]


def test_zoom_out():
    sample = scene(2, count=2)
    rows = run([sample] * DRAWS, [{"zoom_out": {"p": 1}}])
    for row in rows[:12]:
        reference = Reference(sample).apply(F.pad, padding_of(row))
        reference.check(row)
        assert np.array_equal(row["image"], pixels_of(reference))
    theirs = [each["padding"] for each in their_choices(v2.RandomZoomOut(), sample)]
    assert_same_distribution([padding_of(row) for row in rows], theirs)


def crop_of(row):
    left, top = row["image"][0, 0, :2].tolist()
    return {"top": top, "left": left, "height": len(row["image"]), "width": row["image"].shape[1]}


def test_iou_crop():
    sample, whole = scene(3, count=4), {"top": 0, "left": 0, "height": HEIGHT, "width": WIDTH}
    rows = run([sample] * DRAWS, [{"iou_crop": {"trials": 5}}])
    x, y = ((sample["boxes"][:, :2] + sample["boxes"][:, 2:]) / 2).T
    for row in rows[:40]:
        top, left, height, width = crop_of(row).values()
        reference = Reference(sample).apply(F.crop, top, left, height, width)
        reference.kept &= (x > left) & (x < left + width) & (y > top) & (y < top + height)
        assert reference.check(row).any()
    theirs = [
        [*map((whole | each).get, whole), int(sum(each.get("is_within_crop_area", [4])))]
        for each in their_choices(v2.RandomIoUCrop(trials=5), sample)
    ]
    assert_same_distribution([[*crop_of(r).values(), len(r["boxes"])] for r in rows], theirs)


def test_iou_crop_goes_by_the_boxes_as_they_lie_by_then():
    sample = scene(0, count=1) | {"boxes": np.float32([[2, 3, 32, 25]])}
    steps = [{"random_flip": 1}, {"pad": [9, 20, 0, 0]}, {"iou_crop": {"overlaps": [0.5]}}]
    for row in run([sample] * 30, steps):
        ((x0, y0, x1, y1),), crop = row["boxes"], row["image"][..., 0].size
        shared = (x1 - x0) * (y1 - y0)
        assert shared / (30 * 22 + crop - shared) >= 0.5


def test_iou_crop_leaves_an_image_that_it_cannot_crop():
    samples = [scene(0, count=0), scene(1, count=1), scene(2, 1, width=1, height=1)]
    for sample, row in zip(
        samples, run(samples, [{"iou_crop": {"overlaps": 0.9999}}]), strict=True
    ):
        assert np.array_equal(row["image"], sample["image"])


def test_photometric_distort():
    image = chart(8, 8, blue=60) * np.uint8([20, 9, 2]) + np.uint8([40, 90, 0])
    samples = [{"image": image}] * 2 * DRAWS
    rows = load(dataset=python_dataset(samples), transforms={"image": ["photometric_distort"]})
    torch.manual_seed(0)
    theirs = [np.asarray(v2.RandomPhotometricDistort()(Image.fromarray(image))) for _ in samples]

    def features(images):
        return [
            np.r_[x.mean((0, 1)), x.std((0, 1)), np.ptp(x, 2).mean()].round() // 3 for x in images
        ]

    assert_same_distribution(features(row["image"] for row in rows), features(theirs))


def test_the_reference_recipe_keeps_masks_in_their_boxes():
    steps = ["photometric_distort", "zoom_out", "iou_crop", "random_flip", {"resize": [40, 40]}]
    for row in run([scene(seed) for seed in range(40)], steps):
        assert len(row["boxes"]) == len(row["labels"]) == len(row["masks"]) > 0
        for box, mask in zip(row["boxes"], row["masks"], strict=True):
            places = np.argwhere(mask)[:, ::-1] + 0.5
            assert (places > box[:2] - 1.5).all()
            assert (places < box[2:] + 1.5).all()
