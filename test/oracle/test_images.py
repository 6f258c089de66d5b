"""Decoding and transforms against Pillow."""

import itertools
import tarfile
import zlib

import numpy as np
import pytest
from image_files import (
    bmp,
    decode,
    decode_over,
    encode,
    every_kind,
    oriented,
    png,
    png_chunk,
    random_png,
    scene,
)
from PIL import Image, ImageFile, ImageOps

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
FLIP = {"random_flip": {"p": 1}}
FLIP_VERTICALLY = {"random_flip": {"p": 1, "direction": "vertical"}}


def has_media_libraries(build):
    flags = (build / "flags").read_text()
    return all(f"-DHAVE_{name}" in flags for name in ("JPEG", "SPNG", "WEBP"))


def folder_config(stoker, files, steps=(), **options):
    if not has_media_libraries(stoker.build):
        pytest.skip("built without the image libraries")
    folder = stoker.folder / f"images{len(list(stoker.folder.glob('images*')))}"
    folder.mkdir()
    for position, (name, data) in enumerate(files.items()):
        (folder / f"{position:03}_{name}").write_bytes(data)
    dataset = {"type": "images", "path": folder, **options}
    return {"dataset": dataset, "transforms": {"image": list(steps)}, "workers": 0}


def load(stoker, files, steps=(), **options):
    """Each file's result by its name."""
    config = folder_config(stoker, files, steps, **options)
    batches = stoker.batches(config, "collate.image=pad")
    return {name: batch["image"][0] for name, batch in zip(files, batches, strict=True)}


def transform(stoker, pixels, steps, copies=1):
    """The steps' results for an array's rows, which are all `pixels`."""
    np.save(stoker.folder / "x.npy", np.stack([np.asarray(pixels)] * copies))
    dataset = {"type": "arrays", "fields": {"x": "x.npy"}}
    config = {"dataset": dataset, "transforms": {"x": steps}, "batch_size": copies, "workers": 0}
    return stoker.batches(config)[0]["x"]


def assert_close(got, expected, name=""):
    expected = np.asarray(expected)
    assert got.shape == expected.shape, name
    difference = np.abs(got.astype(int) - expected)
    assert difference.max() <= 2, name
    assert difference.mean() < 0.3, name


def assert_decodes_as_pillow(stoker, files, exif="ignore", **options):
    for name, got in load(stoker, files, exif=exif, **options).items():
        assert np.array_equal(got, decode(files[name], exif == "apply")), name


@pytest.mark.parametrize("exif", ["ignore", "apply"])
def test_the_choice_of_jpeg_decoder_changes_no_digest(stoker, exif):
    files = {**every_kind(153, 138), **oriented(90, 70)}
    config = folder_config(stoker, files, [{"random_resized_crop": 40}], exif=exif)
    ours = stoker.lines(config, "--batches", 300)
    assert len(ours) == 300
    assert ours == stoker.lines(config, "jpeg_decoder=libjpeg", "--batches", 300)


def test_every_kind_of_file_decodes_as_in_pillow(stoker):
    assert_decodes_as_pillow(stoker, every_kind(53, 38))


@pytest.mark.parametrize("exif", ["ignore", "apply"])
def test_orientation_is_applied_only_when_asked(stoker, exif):
    assert_decodes_as_pillow(stoker, oriented(53, 38), exif)


@pytest.mark.parametrize("exif", ["ignore", "apply"])
def test_real_files_decode_as_in_pillow(stoker, real_data, exif):
    paths = [p for p in (real_data / "images").rglob("*.*") if p.name != "monkey12.jpg"]
    assert len(paths) > 90
    assert_decodes_as_pillow(stoker, {p.name: p.read_bytes() for p in paths}, exif)


def test_a_crop_of_any_kind_of_file_is_exact(stoker):
    files = {**every_kind(53, 38), **oriented(53, 38)}
    for name, got in load(stoker, files, [{"center_crop": [9, 14]}], exif="apply").items():
        assert np.array_equal(got, center_crop(decode(files[name], exif=True), 9, 14)), name


TEAL = (0, 128, 200)


@pytest.mark.parametrize("crop", [None, (9, 14)])
def test_transparent_files_are_laid_over_the_background(stoker, crop):
    files = every_kind(53, 38)
    del files["deep1_0.png"], files["deep1_1.png"]  # Pillow would clip them
    files["keyed.png"] = encode(scene(53, 38), "PNG", transparency=scene(53, 38).getpixel((26, 19)))
    files["lossless_alpha.webp"] = encode(
        Image.merge("RGBA", [*scene(53, 38).split(), scene(53, 38, 1).getchannel(0)]),
        "WEBP",
        lossless=True,
    )
    files["v5.bmp"] = bmp(53, 38, 32, None, 3, (0xFF0000, 0xFF00, 0xFF, 0xFF000000), 124)
    steps = [{"center_crop": crop}] if crop else []
    for name, got in load(stoker, files, steps, background=TEAL).items():
        expected = decode_over(files[name], TEAL)
        assert np.array_equal(got, center_crop(expected, *crop) if crop else expected), name


def test_all_sixteen_bits_decide_whether_a_grey_is_transparent(stoker):
    data = png(2, 1, 16, 0, 0, [b"\x12\x34\x12\x35"], [(b"tRNS", b"\x12\x34")])
    got = load(stoker, {"a.png": data}, background="white")["a.png"]
    assert got.tolist() == [[[255] * 3, [0x12] * 3]]


@pytest.mark.parametrize("background", [None, TEAL])
@pytest.mark.parametrize(("width", "crop"), [(1, 1), (3, 3), (37, 37), (37, 11), (40, 6)])
def test_palettes_and_greys_of_every_depth(stoker, background, width, crop):
    files, expected = {}, {}
    for depth, grey, interlaced in itertools.product((1, 2, 4, 8), (False, True), (0, 1)):
        count = 2**depth
        colours = np.random.default_rng(0).integers(0, 256, (count, 4), np.uint8)
        if grey:
            colours[:, :3] = np.arange(count)[:, None] * (255 // (count - 1))
            colours[:, 3] = np.where(np.arange(count) == 1, 0, 255)
            chunks = [(b"tRNS", b"\0\1")]
        else:  # the last index is not listed
            colours[-1] = (0, 0, 0, 255)
            chunks = [(b"PLTE", colours[:-1, :3].tobytes()), (b"tRNS", colours[:-1, 3].tobytes())]
        name = f"{depth}_{grey}_{interlaced}.png"
        files[name], indices = random_png(width, 9, depth, 0 if grey else 3, interlaced, chunks)
        plain = encode(Image.fromarray(colours[indices]), "PNG")
        expected[name] = decode_over(plain, background) if background else decode(plain)
    got = load(stoker, files, [{"center_crop": [9, crop]}], background=background)
    for name, image in expected.items():
        assert np.array_equal(got[name], center_crop(image, 9, crop)), name


@pytest.mark.parametrize("kind", ["table", "tar"])
def test_other_datasets_take_a_background_too(stoker, kind):
    stoker.needs("SPNG")
    Image.new("RGBA", (1, 1), (9, 9, 9, 0)).save(stoker.folder / "a.png")
    (stoker.folder / "t.csv").write_text("image\na.png\n")
    with tarfile.open(stoker.folder / "t.tar", "w") as shard:
        shard.add(stoker.folder / "a.png", "a.png")
    dataset = {
        "table": {"type": "table", "path": "t.csv", "fields": {"image": {"as": "image"}}},
        "tar": {"type": "tar", "path": "t.tar", "fields": {"image": "png"}},
    }[kind]
    for background, level in (("white", 255), ("black", 0), (77, 77), (None, 9)):
        config = {"dataset": {**dataset, "background": background}, "collate": {"image": "pad"}}
        assert stoker.batches(config)[0]["image"].ravel().tolist() == [level] * 3
    for wrong in ("pink", 256, [1, 2]):
        assert "dataset.background" in stoker.error({"dataset": {**dataset, "background": wrong}})


def test_bmp_headers_that_leave_things_out(stoker):
    def without_offset(data):
        return data[:10] + bytes(4) + data[14:]

    fields = bmp(5, 3, 16, compression=3, masks=(0xF800, 0x7E0, 0x1F))
    core = bmp(4, 2, 8, bytes([0, 1, 2, 1, 2, 2, 0, 1]), header_size=12)
    three_colours = core[:10] + (26 + 9).to_bytes(4, "little") + core[14 : 26 + 9] + core[-8:]
    files = {
        "no_offset.bmp": without_offset(fields),
        "no_offset_palette.bmp": without_offset(bmp(5, 3, 4)),
        "no_masks.bmp": bmp(5, 3, 32, None, 3, (0, 0, 0, 0), 124),
        "short_palette.bmp": three_colours,
    }
    got = load(stoker, files)
    expected = {**files, "short_palette.bmp": core}
    assert [n for n in files if not np.array_equal(got[n], decode(expected[n]))] == []
    assert "truncated" in stoker.error(folder_config(stoker, {"cut.bmp": core[:100]}))


def test_pixels_that_run_length_codes_skip_get_the_first_colour(stoker):
    codes = b"\2\1" + b"\0\2\1\1" + b"\1\2" + b"\0\1"
    indices = bytes([1, 1, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0])
    got = load(stoker, {"skips.bmp": bmp(4, 3, 8, codes, compression=1)})["skips.bmp"]
    assert np.array_equal(got, decode(bmp(4, 3, 8, indices)))


TRUNCATED = ["sampling2_False.jpg", "alpha.png", "lossless.webp", "top_down.bmp"]


def cut_short(name):
    data = every_kind(200, 160)[name]
    return data, data[: len(data) * 3 // 4]


@pytest.mark.parametrize("name", [*TRUNCATED, "deep3_1.png", "lossy.webp", "rle8.bmp"])
def test_a_truncated_file_is_named_even_if_the_crop_is_there(stoker, name):
    files = {name: cut_short(name)[1]}
    message = stoker.error(folder_config(stoker, files, [{"center_crop": 2}]))
    assert name in message
    assert "truncated; set allow_truncated: true" in message
    assert load(stoker, files, allow_truncated=True)[name].shape == (160, 200, 3)


@pytest.mark.parametrize("name", TRUNCATED)
def test_an_allowed_truncated_file_gives_the_rows_that_it_has(stoker, name):
    whole, cut = cut_short(name)
    got = load(stoker, {name: cut}, allow_truncated=True)[name]
    assert np.array_equal(got[:80], np.asarray(decode(whole))[:80])
    assert (got[-8:] == (128 if name.endswith("jpg") else 0)).all()


@pytest.mark.parametrize("name", ["alpha.png", "palette.png", "alpha.webp", "v5.bmp"])
def test_what_a_truncated_file_lacks_is_black_over_any_background(stoker, name):
    got = load(stoker, {name: cut_short(name)[1]}, allow_truncated=True, background="white")[name]
    assert not got[0 if name.endswith("bmp") else -1].any()


def test_an_allowed_truncated_jpeg_is_pillows(stoker, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    files = {name: cut_short(name)[1] for name in ("sampling2_False.jpg", "grey.jpg")}
    assert_decodes_as_pillow(stoker, files, allow_truncated=True)


def test_damage_outside_the_crop_of_a_png_is_an_error(stoker):
    data = bytearray(encode(scene(90, 90), "PNG"))
    data[-200] ^= 1
    config = folder_config(stoker, {"bad.png": data}, [{"center_crop": 2}])
    assert "cannot decode the PNG file" in stoker.error(config)


def test_neither_caches_nor_workers_change_what_pngs_give(stoker):
    files = {f"{mode}.png": encode(scene(150, 140).convert(mode), "PNG") for mode in ("RGB", "P")}
    files["interlaced.png"] = random_png(150, 140, 8, 0, 1)[0]
    # Its chunk's CRC is right, so only the checksum after the last row tells.
    stream = bytearray(zlib.compress(bytes(140 * 151), 0))
    stream[-9] = 1
    header = random_png(150, 140, 8, 0, 0)[0][:33]
    files["damaged.png"] = header + png_chunk(b"IDAT", bytes(stream)) + png_chunk(b"IEND", b"")
    config = folder_config(stoker, files, [{"random_crop": 20}])
    common = "on_error=replace", "max_errors=1", "batch_size=4", "--batches", 12
    plain = stoker.batches(config, "seek_cache=off", *common)
    assert all(set(batch["_index"]) == {0, 1, 2} for batch in plain)
    for setting in "seek_cache=auto", "pixel_cache=8MiB":
        cached = stoker.batches(config, setting, "workers=2", *common)
        for got, expected in zip(cached, plain, strict=True):
            assert np.array_equal(got["image"], expected["image"])


def test_an_uncompressed_png_never_shows_the_one_before_it(stoker):
    """Bars with the same area and centre have the same Adler-32."""
    bars = np.zeros((2, 128, 128), np.uint8)
    bars[0, 54:74, 59:69] = bars[1, 59:69, 54:74] = 255
    files = {}
    for number, bar in enumerate(bars):
        image = Image.fromarray(bar)
        image.putpalette([level for level in range(256) for _ in range(3)])
        files[f"{number}.png"] = encode(image, "PNG", compress_level=0)
    batches = stoker.batches(folder_config(stoker, files, [{"center_crop": 64}]), "--batches", 4)
    for number, batch in enumerate(batches):
        assert np.array_equal(batch["image"][0, ..., 0], bars[number % 2, 32:96, 32:96]), number


def png_with(chunk):
    data, header_end = encode(scene(9, 9), "PNG"), 33
    return data[:header_end] + chunk + data[header_end:]


def test_odd_png_metadata_does_not_matter(stoker):
    odd = [(b"iCCP", b"profile\0\0no zlib"), (b"gAMA", b"\0" * 4), (b"tEXt", b" "), (b"prIv", b"")]
    files = {f"{kind.decode()}.png": png_with(png_chunk(kind, content)) for kind, content in odd}
    for name, got in load(stoker, files).items():
        assert np.array_equal(got, scene(9, 9)), name


def test_png_metadata_that_inflates_without_end_is_refused(stoker):
    data = png_with(png_chunk(b"zTXt", b"key\0\0" + zlib.compress(b"x" * 70_000_000, 1)))
    assert "past the limit of 64 MiB" in stoker.error(folder_config(stoker, {"bomb.png": data}))


def test_an_animated_webp_is_refused_by_name(stoker):
    data = encode(scene(9, 9), "WEBP", save_all=True, append_images=[scene(9, 9, 1)])
    assert "animated WebP" in stoker.error(folder_config(stoker, {"film.webp": data}))


def resize(image, height, width):
    return image.resize((width, height), Image.BILINEAR)


def resize_shorter(image, size):
    longer = int(size * max(image.size) / min(image.size))
    return resize(image, *((longer, size) if image.width <= image.height else (size, longer)))


def center_crop(image, height, width):
    def start(length, kept):
        return round((length - kept) / 2) if length >= kept else -((kept - length) // 2)

    left, top = start(image.width, width), start(image.height, height)
    return image.crop((left, top, left + width, top + height))


@pytest.mark.parametrize("size", [(7, 300), (61, 45), (200, 11), (1, 1), (70, 35)])
def test_the_other_filters_are_pillows(stoker, size):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (80, 40, 3), np.uint8))

    def resized(interpolation):
        step = {"resize": {"size": size, "interpolation": interpolation}}
        kept = [(side + 1) // 2 for side in size]
        got = transform(stoker, image, [FLIP, step, FLIP_VERTICALLY, {"center_crop": kept}])[0]
        whole = ImageOps.mirror(image).resize(size[::-1], Image.Resampling[interpolation.upper()])
        return got, center_crop(ImageOps.flip(whole), *kept)

    assert_close(*resized("bicubic"))
    assert_close(*resized("lanczos"))
    assert np.array_equal(*resized("nearest"))


# Each starts from an image of height 61 and width 90.
CHAINS = [
    ([{"resize": 30}], lambda i: resize(i, 30, 44)),
    ([{"resize": {"size": 50, "max_size": 60}}], lambda i: resize(i, 41, 60)),
    ([{"resize": [200, 7]}], lambda i: resize(i, 200, 7)),
    ([{"center_crop": [60, 87]}], lambda i: i.crop((2, 0, 89, 60))),
    ([{"center_crop": [64, 10]}], lambda i: i.crop((40, -1, 50, 63))),
    ([{"center_crop": 33}, {"resize": 50}], lambda i: resize(center_crop(i, 33, 33), 50, 50)),
    ([{"resize": 40}, {"center_crop": 31}], lambda i: center_crop(resize(i, 40, 59), 31, 31)),
    ([FLIP, {"center_crop": 20}], lambda i: center_crop(ImageOps.mirror(i), 20, 20)),
    ([FLIP, FLIP_VERTICALLY, FLIP], ImageOps.flip),
    ([{"resize": [9, 9]}, {"resize": [70, 70]}], lambda i: resize(resize(i, 9, 9), 70, 70)),
    (
        [FLIP_VERTICALLY, {"resize": 25}, {"center_crop": [30, 21]}, FLIP, {"resize": [45, 33]}],
        lambda i: resize(
            ImageOps.mirror(center_crop(resize(ImageOps.flip(i), 25, 36), 30, 21)), 45, 33
        ),
    ),
    (
        [{"center_crop": 99}, {"resize": 20}, {"center_crop": 25}, {"resize": 31}, {"resize": 12}],
        lambda i: resize_shorter(
            resize_shorter(center_crop(resize_shorter(center_crop(i, 99, 99), 20), 25, 25), 31), 12
        ),
    ),
]


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize(("steps", "by_pillow"), CHAINS)
def test_steps_in_any_order_give_pillows_pixels(stoker, steps, by_pillow, mode):
    image = scene(90, 61).convert(mode)
    assert_close(transform(stoker, image, steps)[0], by_pillow(image))


def test_the_validation_recipe_on_photographs(stoker, real_data):
    files = {p.name: p.read_bytes() for p in sorted(real_data.glob("photos/*/*"))[::2]}
    for name, got in load(stoker, files, [{"resize": 256}, {"center_crop": 224}]).items():
        assert_close(got, center_crop(resize_shorter(decode(files[name]), 256), 224, 224), name)


def test_a_random_resized_crop_is_pillows_crop_then_resize(stoker):
    """The crops are not told, so each result must match one of all that the options allow."""
    data = encode(scene(40, 30), "JPEG", subsampling=2)
    step = {"random_resized_crop": {"size": 16, "scale": [0.48, 0.48], "ratio": [1, 1]}}
    places = [(x, y) for x in range(17) for y in range(7)]
    allowed = np.stack(
        [resize(decode(data).crop((x, y, x + 24, y + 24)), 16, 16) for x, y in places]
    )
    found = set()
    for got in load(stoker, {f"{i}.jpg": data for i in range(30)}, [step]).values():
        nearest = np.abs(allowed - got.astype(int)).sum(axis=(1, 2, 3)).argmin()
        assert_close(got, allowed[nearest])
        found.add(nearest)
    assert len(found) > 15


@pytest.mark.parametrize(
    ("options", "border"),
    [
        ({"size": 4, "padding": 2}, (2, 2, 2, 2)),
        ({"size": 4, "padding": [1, 0]}, (1, 0, 1, 0)),
        ({"size": 2, "padding": [3, 0, 1, 2]}, (3, 0, 1, 2)),
        ({"size": 6, "pad_if_needed": True}, (1, 2, 1, 2)),
        ({"size": 7, "padding": 1, "pad_if_needed": True}, (1, 2, 1, 2)),
    ],
)
def test_random_crops_are_all_the_windows_of_the_padded_image(stoker, options, border):
    image, side = scene(5, 4), options["size"]
    padded = np.asarray(ImageOps.expand(image, border, (9, 8, 7)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side, 3))
    got = transform(stoker, image, [{"random_crop": {**options, "fill": [9, 8, 7]}}], 1000)
    assert {x.tobytes() for x in got} == {x.tobytes() for x in windows.reshape(-1, side, side, 3)}


@pytest.mark.parametrize("layout", ["hwc", "chw"])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("normalized", [False, True])
def test_values_and_layouts(stoker, layout, dtype, normalized):
    image = scene(45, 20)
    steps = [{"output": {"dtype": dtype, "layout": layout}}]
    expected = np.asarray(image) / 255
    if normalized:
        steps.insert(0, {"normalize": {"mean": MEAN, "std": STD}})
        expected = (expected - MEAN) / STD
    got = transform(stoker, image, steps)[0]
    assert got.dtype == dtype
    got = got.transpose(1, 2, 0) if layout == "chw" else got
    np.testing.assert_allclose(got, expected, rtol=np.finfo(dtype).eps, atol=1e-6)


@pytest.mark.parametrize("stored", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "f4", "f8"])
def test_other_arrays_are_converted_as_numpy_does(stoker, stored):
    values = np.random.default_rng(0).integers(-30000, 30000, 700).astype(stored)
    got = transform(stoker, values, [{"normalize": {"mean": 3, "std": 7}}])[0]
    assert np.array_equal(got, ((values.astype(float) - 3) / 7).astype(np.float32))
    wide = "float64" if stored[0] == "f" else "int64"
    assert np.array_equal(transform(stoker, values, [{"output": wide}])[0], values)


def test_bfloat16_is_the_nearest_to_float32(stoker):
    steps = [{"normalize": {"mean": MEAN, "std": STD}}]
    exact = transform(stoker, scene(45, 20), steps)
    bits = transform(stoker, scene(45, 20), [*steps, {"output": "bfloat16"}]).astype(np.uint32)
    below, got, above = ((b << 16).view(np.float32) for b in (bits - 1, bits, bits + 1))
    assert (abs(got - exact) <= np.minimum(abs(below - exact), abs(above - exact))).all()


def test_float16_rounds_as_numpy_does(stoker):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[1:] + halves[:-1]) / 2
    extremes = np.float32([65519, 65520, 1e30, np.inf, np.nan])
    values = np.concatenate([halves, -ties, np.nextafter(ties, np.float32(9e9)), extremes])
    with np.errstate(over="ignore"):
        expected = values.astype(np.float16)
    np.testing.assert_array_equal(transform(stoker, values, [{"output": "float16"}])[0], expected)
