"""Views with a count, views of views, and second images, against Pillow."""

import numpy as np
import pytest
from PIL import Image

ROWS = 12
MOVES = [{"random_crop": {"size": [9, 8], "padding": 2}}, "random_flip"]
FLOATS = {"output": {"dtype": "float32", "layout": "chw"}}


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (ROWS, height, width, 3), np.uint8)


def config(stoker, transforms, **fields):
    for name, rows in fields.items():
        np.save(stoker.folder / f"{name}.npy", rows)
    dataset = {"type": "arrays", "fields": {name: f"{name}.npy" for name in fields}}
    return {"dataset": dataset, "transforms": transforms, "batch_size": ROWS, "workers": 0}


def batch(stoker, transforms, **fields):
    (only,) = stoker.batches(config(stoker, transforms, **fields))
    return {name: values for name, values in only.items() if name[0] != "_"}


def files(stoker, **columns):
    """A table of PNG files."""
    stoker.needs("SPNG")
    lines = [",".join(columns)]
    for i, images in enumerate(zip(*columns.values(), strict=True)):
        for name, image in zip(columns, images, strict=True):
            Image.fromarray(image).save(stoker.folder / f"{name}{i}.png")
        lines.append(",".join(f"{name}{i}.png" for name in columns))
    (stoker.folder / "files.csv").write_text("\n".join(lines))
    fields = {name: {"from": name, "as": "image"} for name in columns}
    dataset = {"type": "table", "path": "files.csv", "fields": fields}
    return {"dataset": dataset, "batch_size": len(lines) - 1, "workers": 0}


def enlarged(images, scale):
    return images.repeat(scale, -3).repeat(scale, -2)


def resized(image, height, width, how):
    return np.asarray(Image.fromarray(image).resize((width, height), how)).astype(int)


def test_each_copy_is_a_crop_of_its_own(stoker):
    x, steps = noise(20, 24), [{"random_crop": 6}]
    got = batch(stoker, {"v": {"from": "x", "count": 5, "steps": steps}}, x=x)
    assert got.keys() == {"v"} and got["v"].shape == (ROWS, 5, 6, 6, 3)
    for image, crops in zip(x, got["v"], strict=True):
        windows = {image[t : t + 6, s : s + 6].tobytes() for t in range(15) for s in range(19)}
        assert {crop.tobytes() for crop in crops} <= windows
    assert len({crop.tobytes() for crops in got["v"] for crop in crops}) > 55
    single = batch(stoker, {"v": {"from": "x", "steps": steps}}, x=x)
    assert np.array_equal(got["v"][:, 0], single["v"])


def test_copies_of_images_that_differ_in_size(stoker):
    images = [noise(4, 5)[0], noise(6, 3)[0]]
    transforms = {"image": {"count": 3, "steps": ["invert"]}}
    options = {"transforms": transforms, "collate": {"image": "pad"}}
    (got,) = stoker.batches(files(stoker, image=images) | options)
    assert got["image_shapes"].tolist() == [[3, 4, 5, 3], [3, 6, 3, 3]]
    assert (got["image"][0, :, :4] == 255 - images[0]).all()
    assert (got["image"][1, :, :, :3] == 255 - images[1]).all()


def test_a_view_starts_from_anothers_pixels_before_its_ending(stoker):
    x = noise(20, 24)
    large = {"from": "x", "steps": [{"random_crop": 12}, "random_flip", FLOATS]}
    small = {"from": "large", "steps": [{"resize": {"size": 4, "interpolation": "bicubic"}}]}
    got = batch(stoker, {"small": small, "large": large}, x=x)
    assert np.array_equal(got["large"], batch(stoker, {"large": large}, x=x)["large"])
    crops = np.rint(got["large"] * 255).astype(np.uint8).transpose(0, 2, 3, 1)
    for crop, copy in zip(crops, got["small"], strict=True):
        assert np.abs(resized(crop, 4, 4, Image.BICUBIC) - copy).max() <= 1
    alone = batch(stoker, {"small": small, "large": large | {"keep": False}}, x=x)
    assert alone.keys() == {"small"} and np.array_equal(alone["small"], got["small"])


def test_counts_pass_to_views_and_masks(stoker):
    x = noise(20, 24)
    transforms = {
        "weak": {"from": "x", "count": 3, "steps": [*MOVES, FLOATS]},
        "strong": {"from": "weak", "steps": ["invert", {"random_crop": 5}]},
        "ids": {"follow": "weak"},
        "strong_ids": {"from": "ids", "follow": "strong"},
    }
    got = batch(stoker, transforms, x=x, ids=x[..., 0])
    assert got["ids"].shape == (ROWS, 3, 9, 8) and got["strong_ids"].shape == (ROWS, 3, 5, 5)
    assert np.array_equal(got["ids"], np.rint(got["weak"][:, :, 0] * 255))
    assert np.array_equal(got["strong_ids"], 255 - got["strong"][..., 0])


def test_a_field_can_be_left_out(stoker):
    got = batch(stoker, {"x": {"keep": False}}, x=noise(2, 2), y=np.arange(ROWS))
    assert got.keys() == {"y"} and got["y"].tolist() == list(range(ROWS))


@pytest.mark.parametrize(
    "steps",
    [
        [{"random_resized_crop": {"size": 11, "interpolation": "random"}}, "random_flip"],
        [{"random_affine": {"degrees": 40, "shear": 9, "interpolation": "bicubic"}}, *MOVES],
        [{"one_of": [{"rotate": 20}, {"translate": {"x": 3}}, []]}],
    ],
)
def test_a_second_image_gets_the_moves_and_filters_but_not_the_colours(stoker, steps):
    x = noise(20, 24)
    transforms = {"x": [*steps, "invert"], "y": {"follow": "x", "as": "image"}}
    got = batch(stoker, transforms, x=x, y=x)
    assert np.array_equal(got["y"], 255 - got["x"])


@pytest.mark.parametrize("scale", [2, 3])
def test_a_larger_second_image_shows_the_same_pixels(stoker, scale):
    small = noise(14, 14)
    turn = {"rotate": {"angle": 90, "p": 0.5}}
    mirror = {"pad": {"padding": 2, "padding_mode": "symmetric"}}
    transforms = {
        "small": [turn, mirror, *MOVES],
        "large": {"follow": "small", "as": "image", "scale": scale, "steps": ["invert"]},
    }
    pairs = files(stoker, small=small, large=enlarged(small, scale))
    (got,) = stoker.batches(pairs | {"transforms": transforms})
    assert np.array_equal(255 - got["large"], enlarged(got["small"], scale))


def test_a_second_image_is_resized_at_its_scale_with_its_own_filter_and_fill(stoker):
    x, y = noise(10, 12), noise(20, 24, 1)
    second = {"follow": "x", "as": "image", "scale": 2, "interpolation": "lanczos", "fill": 7}
    got = batch(stoker, {"x": [{"resize": [6, 7]}, {"pad": 1}], "y": second}, x=x, y=y)["y"]
    assert got.shape == (ROWS, 16, 18, 3) and (got[:, :2] == 7).all()
    assert np.abs(resized(y[0], 12, 14, Image.LANCZOS) - got[0, 2:-2, 2:-2]).max() <= 1


def test_fit_resizes_a_second_image_first(stoker):
    x = noise(10, 12)
    second = {"follow": "x", "as": "image", "fit": True, "interpolation": "nearest"}
    got = batch(stoker, {"x": MOVES, "y": second}, x=x, y=enlarged(x, 3))
    assert np.array_equal(got["y"], got["x"])


def test_pairs_of_one_size_are_stacked_without_a_crop(stoker):
    small = noise(5, 6)
    transforms = {"a": ["random_flip"], "b": {"follow": "a", "as": "image", "scale": 2}}
    pairs = files(stoker, a=small, b=enlarged(small, 2))
    (got,) = stoker.batches(pairs | {"transforms": transforms})
    assert np.array_equal(got["b"], enlarged(got["a"], 2))


SECOND = {"follow": "x", "as": "image"}
REFLECT = [{"pad": {"padding": 1, "padding_mode": "reflect"}}]


@pytest.mark.parametrize(
    ("transforms", "message"),
    [
        ({"a": {"from": "b"}, "b": {"from": "a"}}, "lead in a circle"),
        ({"x": {"follow": "x", "as": "image"}}, "lead in a circle"),
        ({"weak": {"from": "x"}, "b": {"from": "week"}}, "did you mean 'weak'"),
        ({"a": {"from": "x", "count": 2}, "b": {"from": "a", "count": 3}}, "remove a `count`"),
        ({"a": {"from": "x", "count": 0}}, "transforms.a.count"),
        ({name: {"keep": False} for name in "xyn"}, "keep one"),
        ({"x": MOVES, "y": SECOND}, "set `scale: 2`"),
        ({"y": MOVES, "x": {"follow": "y", "as": "image"}}, "let the larger image follow"),
        ({"x": MOVES, "y": {"follow": "x", "scale": 2}}, "add `as: image`"),
        ({"x": MOVES, "y": SECOND | {"fill": 256}}, "from 0 to 255"),
        ({"x": MOVES, "n": SECOND}, "cannot follow `as: image`"),
        ({"x": REFLECT, "y": SECOND | {"scale": 2}}, "use `symmetric`"),
        ({"x": [{"one_of": ["aug_mix", []]}], "y": SECOND}, "aug_mix blends copies of 'x'"),
        ({"y": {"as": "image"}}, "name an image under `follow`"),
    ],
)
def test_mistakes(stoker, transforms, message):
    fields = {"x": noise(10, 12), "y": noise(20, 24), "n": np.arange(ROWS)}
    assert message in stoker.error(config(stoker, transforms, **fields))
