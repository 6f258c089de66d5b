"""stoker preview, read back with Pillow."""

import numpy as np
import pytest
from image_files import scene
from PIL import Image

GAP = 4
NORMALIZE = {"normalize": {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}}


def write_images(stoker, sizes):
    images = [scene(*size, seed) for seed, size in enumerate(sizes)]
    for image, name in zip(images, ("ant", "bee", "cat"), strict=False):
        (stoker.folder / "data" / name).mkdir(parents=True)
        image.save(stoker.folder / "data" / name / "0.bmp")
    return images, {"dataset": {"type": "images", "path": "data"}, "batch_size": 3}


def preview(stoker, config, *arguments):
    result = stoker.run("preview", config, "--out", "sheet.png", *arguments)
    assert result.returncode == 0, result.stderr
    return np.asarray(Image.open(stoker.folder / "sheet.png")).astype(int), result.stdout


@pytest.mark.parametrize("collate", ["ragged", "pad"])
@pytest.mark.parametrize(
    ("steps", "tolerance"),
    [
        ([], 0),
        ([{"output": {"dtype": "float16", "layout": "chw"}}], 0),
        ([NORMALIZE], 0),
        ([NORMALIZE, {"output": {"dtype": "bfloat16", "layout": "chw"}}], 1),
    ],
)
def test_the_sheet_shows_the_images(stoker, steps, tolerance, collate):
    images, config = write_images(stoker, [(120, 80), (50, 100), (7, 9)])
    config.update(transforms={"image": steps}, collate={"image": collate}, device="cuda")
    sheet, legend = preview(stoker, config)
    assert sheet.shape == (GAP + 2 * (100 + GAP), GAP + 2 * (120 + GAP), 3)
    for place, image in enumerate(images):
        top, left = GAP + place // 2 * (100 + GAP), GAP + place % 2 * (120 + GAP)
        shown = sheet[top : top + image.height, left : left + image.width]
        assert np.abs(shown - np.asarray(image)).max() <= tolerance
    assert "row 2, column 1: sample 2, label cat" in legend


def test_small_grey_arrays_are_enlarged_and_a_large_batch_is_cut(stoker):
    digits = np.random.default_rng(0).integers(0, 256, (100, 28, 28), dtype=np.uint8)
    np.save(stoker.folder / "x.npy", digits)
    config = {"dataset": {"type": "arrays", "fields": {"x": "x.npy"}}, "batch_size": 100}
    sheet, legend = preview(stoker, config)
    assert np.array_equal(sheet[-116:-4, -116:-4, 1], digits[63].repeat(4, 0).repeat(4, 1))
    assert "64 of the batch's 100" in legend


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_each_id_of_a_mask_has_its_own_colour(stoker, dtype):
    ids = np.array([0, 1, 2, 255, -100, 1], dtype).repeat(16)
    np.save(stoker.folder / "mask.npy", np.tile(ids, (1, 96, 1)))
    config = {"dataset": {"type": "arrays", "fields": {"mask": "mask.npy"}}}
    colours = preview(stoker, config, "--field", "mask")[0][GAP, GAP:-GAP:16].tolist()
    assert colours[0] == [0, 0, 0] and colours[1] == colours[5]
    assert len(set(map(tuple, colours))) == 5


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "needs --out"),
        (["--out", "s.png", "--field", "label"], 2, "'label' does not hold images"),
        (["--out", "s.png", "--field", "mask"], 2, "no field 'mask'"),
        (["--out", "missing/s.png"], 1, "cannot write missing/s.png"),
    ],
)
def test_mistakes_are_explained(stoker, arguments, status, message):
    result = stoker.run("preview", write_images(stoker, [(4, 4)])[1], *arguments)
    assert result.returncode == status
    assert message in result.stderr


def test_the_copies_of_a_view_stand_side_by_side(stoker):
    images, config = write_images(stoker, [(100, 100)] * 2)
    config["transforms"] = {"crop": {"from": "image", "count": 2, "steps": [{"center_crop": 100}]}}
    sheet, legend = preview(stoker, config, "--field", "crop")
    for column in range(2):
        left = GAP + column * (100 + GAP)
        assert np.array_equal(sheet[-104:-4, left : left + 100], np.asarray(images[1]))
    assert "row 2, column 1: sample 1" in legend and "column 2" not in legend


def copies_with_masks(stoker, count):
    pixels = np.random.default_rng(0).integers(0, 256, (1, 200, 200, 3), np.uint8)
    np.save(stoker.folder / "image.npy", pixels)
    np.save(stoker.folder / "mask.npy", pixels[..., 0] % 2)
    transforms = {
        "crop": {"from": "image", "count": count, "steps": [{"random_crop": 100}]},
        "ids": {"from": "mask", "follow": "crop"},
    }
    fields = {"image": "image.npy", "mask": "mask.npy"}
    return {"dataset": {"type": "arrays", "fields": fields}, "transforms": transforms}


@pytest.mark.parametrize("count", [2, 3])
def test_each_copy_has_its_own_mask(stoker, count):
    config = copies_with_masks(stoker, count)
    (batch,) = stoker.batches(config)
    second = np.s_[GAP : GAP + 100, 2 * GAP + 100 : 2 * GAP + 200]
    tinted = preview(stoker, config, "--field", "crop")[0][second] != batch["crop"][0, 1]
    assert np.array_equal(tinted.any(axis=2), batch["ids"][0, 1] == 1)
    alone = preview(stoker, config, "--field", "ids")[0][second]
    assert np.array_equal(alone.any(axis=2), batch["ids"][0, 1] == 1)


@pytest.mark.parametrize("layout", ["hwc", "chw"])
def test_the_frames_of_every_copy_of_a_clip_are_shown(stoker, layout):
    frames = np.random.default_rng(0).integers(0, 256, (1, 9, 100, 100, 3), np.uint8)
    np.save(stoker.folder / "x.npy", frames)
    steps = [{"clip": {"frames": 2, "start": "random"}}, {"output": {"layout": layout}}]
    config = {
        "dataset": {"type": "arrays", "fields": {"x": "x.npy"}},
        "transforms": {"clips": {"from": "x", "count": 2, "steps": steps}},
    }
    clips = stoker.batches(config)[0]["clips"][0]
    clips = np.moveaxis(clips, 2, -1) if layout == "chw" else clips
    sheet = preview(stoker, config, "--field", "clips")[0]
    for copy, frame in np.ndindex(2, 2):
        top, left = GAP + copy * (100 + GAP), GAP + frame * (100 + GAP)
        assert np.array_equal(sheet[top : top + 100, left : left + 100], clips[copy, frame])
