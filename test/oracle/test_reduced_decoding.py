"""`reduced_decoding` against Pillow's `draft`, which is libjpeg's scaled decoding."""

import io
import math

import numpy as np
import pytest
from image_files import ORIENTATION_TAG, encode, scene
from PIL import Image
from test_images import FLIP, assert_close, folder_config

ON = "reduced_decoding=true"
WAVE = 150  # pixels from crest to crest


def images(stoker, files, steps, *settings, **options):
    batches = stoker.batches(folder_config(stoker, files, steps, **options), *settings)
    return [batch["image"][0] for batch in batches]


def drafted(data, scale):
    image = Image.open(io.BytesIO(data))
    image.draft(None, (image.width // scale, image.height // scale))
    return image.convert("RGB")


def every_sampling(width, height):
    image = scene(width, height)
    files = {f"{s}.jpg": encode(image, "JPEG", subsampling=s, quality=90) for s in range(3)}
    for s in range(3):
        files[f"progressive{s}.jpg"] = encode(image, "JPEG", subsampling=s, progressive=True)
    return files | {f"{mode}.jpg": encode(image.convert(mode), "JPEG") for mode in ("L", "CMYK")}


def waves(width, height, orientation=1):
    """Red changes across and green down, so steeply that a tenth of a pixel's shift shows."""
    y, x = np.mgrid[:height, :width] * (2 * math.pi / WAVE)
    pixels = np.stack([128 + 100 * np.sin(x), 128 + 100 * np.sin(y), 128 + 0 * x], axis=-1)
    exif = Image.Exif()
    exif[ORIENTATION_TAG] = orientation
    image = Image.fromarray(pixels.round().astype(np.uint8))
    return encode(image, "JPEG", quality=98, subsampling=0, exif=exif.tobytes())


def shift_between(got, expected):
    """The larger of the two shifts, in output pixels, that best explain the difference."""
    got, expected = got.astype(float), expected.astype(float)
    slopes = np.stack([slope.ravel() for slope in np.gradient(expected, axis=(0, 1))], axis=1)
    contrast = (expected - 128).reshape(-1, 1)
    fit = np.linalg.lstsq(np.hstack([slopes, contrast]), (got - expected).ravel(), rcond=None)
    return np.abs(fit[0][:2]).max()


@pytest.mark.parametrize("scale", [2, 4, 8])
def test_a_resize_by_the_scale_gives_libjpegs_own_pixels(stoker, scale):
    files = every_sampling(200, 136)
    steps = [{"resize": [136 // scale, 200 // scale]}]
    for decoder in "auto", "libjpeg":
        results = images(stoker, files, steps, ON, f"jpeg_decoder={decoder}")
        for (name, data), got in zip(files.items(), results, strict=True):
            assert np.array_equal(got, drafted(data, scale)), name


@pytest.mark.parametrize(
    ("size", "scale"), [((11, 13), 8), ((14, 13), 4), ((13, 20), 4), ((50, 50), 2)]
)
def test_a_crop_is_resized_from_the_smallest_scale_that_covers_the_output(stoker, size, scale):
    files = every_sampling(203, 137)
    left, top, width, height = 27, 15, 149, 107
    steps = [{"center_crop": [height, width]}, {"resize": list(size)}]
    outer = left // scale, top // scale, -(-(left + width) // scale), -(-(top + height) // scale)
    x, y = left % scale, top % scale
    box = [edge / scale for edge in (x, y, x + width, y + height)]
    for (name, data), got in zip(files.items(), images(stoker, files, steps, ON), strict=True):
        expected = drafted(data, scale).crop(outer).resize(size[::-1], Image.BILINEAR, box)
        assert_close(got, expected, name)


@pytest.mark.parametrize(
    "steps",
    [
        [{"random_resized_crop": {"size": 30, "scale": [0.5, 1]}}, "random_flip"],
        [{"resize": {"size": 70, "interpolation": "bicubic"}}, {"center_crop": 60}],
        [FLIP, {"random_crop": 300}, {"resize": {"size": 100, "interpolation": "lanczos"}}],
    ],
)
def test_nothing_shifts_under_any_orientation(stoker, steps):
    files = {f"{turn}.jpg": waves(451, 386, turn) for turn in range(1, 9)}
    reduced, full = (images(stoker, files, steps, *on, exif="apply") for on in ([ON], []))
    for name, got, expected in zip(files, reduced, full, strict=True):
        assert not np.array_equal(got, expected), name
        assert shift_between(got[2:-2, 2:-2], expected[2:-2, 2:-2]) < 0.03, name
    assert shift_between(full[0][1:], full[0][:-1]) > 0.5  # the measure does see a shift


@pytest.mark.parametrize(
    "steps",
    [
        [{"resize": [69, 20]}],
        [{"resize": {"size": 17, "interpolation": "nearest"}}],
        [{"color_jitter": {"brightness": 0.5}}, {"resize": 17}],
    ],
)
def test_other_steps_and_formats_keep_their_bytes(stoker, steps):
    config = folder_config(stoker, every_sampling(200, 136), steps)
    assert stoker.lines(config, ON) == stoker.lines(config)
    config = folder_config(stoker, {"a.png": encode(scene(200, 136), "PNG")}, [{"resize": 17}])
    assert stoker.lines(config, ON) == stoker.lines(config)


def test_no_cache_worker_or_resuming_changes_a_byte(stoker):
    steps = [{"random_resized_crop": {"size": 14, "scale": [0.01, 1]}}]
    config = folder_config(stoker, every_sampling(203, 137), steps) | {"batch_size": 8}
    expected = stoker.lines(config, ON, "seek_cache=off", "--batches", 6)
    assert expected != stoker.lines(config, "--batches", 6)
    for settings in ["pixel_cache=4MiB"], ["workers=2", "start=spawn", "pixel_cache=100KiB"], []:
        assert stoker.lines(config, ON, *settings, "--batches", 6) == expected
    stoker.lines(config, "--batches", 2, "--save-state", "state.json")
    assert stoker.lines(config, ON, "--batches", 4, "--resume", "state.json") == expected[2:]


def test_views_and_what_follows_them_stay_in_place(stoker):
    stoker.needs("JPEG")
    stoker.needs("SPNG")
    (stoker.folder / "a.jpg").write_bytes(waves(451, 386))
    scene(451, 386).convert("L").save(stoker.folder / "mask.png")
    row = '{"image": "a.jpg", "twin": "a.jpg", "mask": "mask.png", "boxes": [[90, 80, 300, 310]]}\n'
    (stoker.folder / "list.jsonl").write_text(row)
    fields = {name: {"as": "image"} for name in ("image", "twin", "mask")}
    crop = {"random_resized_crop": {"size": 36, "scale": [0.5, 1]}}
    config = {
        "dataset": {
            "type": "table",
            "path": "list.jsonl",
            "fields": fields | {"boxes": {"as": "boxes"}},
        },
        "transforms": {
            "one": {"from": "image", "steps": [crop, "random_flip"]},
            "two": {"from": "image", "steps": [{"resize": [120, 120]}]},
            "twin": {"follow": "one", "as": "image"},
            "mask": {"follow": "one"},
            "boxes": {"follow": "one"},
        },
        "workers": 0,
    }
    runs = (stoker.batches(config, *on, "--batches", 3) for on in ([ON, "pixel_cache=4MiB"], []))
    for got, expected in zip(*runs, strict=True):
        assert all(np.array_equal(got[name], expected[name]) for name in ("mask", "boxes"))
        assert np.array_equal(got["twin"], got["one"])
        for name in "one", "two":
            assert not np.array_equal(got[name], expected[name])
            assert shift_between(got[name][0, 2:-2, 2:-2], expected[name][0, 2:-2, 2:-2]) < 0.03


def test_bench_suggests_it_only_where_it_would_help(stoker):
    def suggests(size, *settings):
        config = folder_config(stoker, {"a.jpg": data}, [{"resize": size}]) | {"workers": 1}
        result = stoker.run("bench", config, *settings, "--seconds", 0.05)
        assert result.returncode == 0, result.stderr
        return "`reduced_decoding: true`" in result.stdout

    data = encode(scene(800, 600), "JPEG")
    assert any(suggests(64) for _ in range(20))  # one stall can fill so short a run
    assert not suggests(64, ON)
    assert not suggests(301)
