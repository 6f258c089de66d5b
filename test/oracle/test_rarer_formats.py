"""TIFF, GIF and Netpbm files, against Pillow."""

import json

import numpy as np
import pytest
from image_files import decode, decode_over, encode, scene
from PIL import Image, ImageOps
from rarer_image_files import gifs, netpbms, noise, tiff, tiffs
from test_images import TEAL, center_crop, folder_config, load


@pytest.fixture(autouse=True)
def libraries(stoker):
    stoker.needs("TIFF")
    stoker.needs("GIF")


@pytest.mark.parametrize("make", [tiffs, gifs, netpbms])
def test_every_kind_decodes_as_in_pillow_whole_or_cropped(stoker, make):
    files = make(53, 38)
    whole, part = load(stoker, files), load(stoker, files, [{"center_crop": [9, 15]}])
    assert [n for n in files if not np.array_equal(whole[n], decode(files[n]))] == []
    assert [n for n in files if (part[n] != center_crop(decode(files[n]), 9, 15)).any()] == []


def test_transparent_files_are_laid_over_the_background(stoker):
    files = {**tiffs(21, 18), **gifs(21, 18)}
    files = {name: data for name, data in files.items() if not name.startswith("deep")}
    got = load(stoker, files, background=TEAL)
    assert [n for n in files if not np.array_equal(got[n], decode_over(files[n], TEAL))] == []


def test_a_tiff_is_always_turned_upright(stoker):
    for photometric, tags in ((2, {}), (6, {530: [1, 1]})):
        pixels = noise(7, 12, 3)
        files = {
            f"{n}.tif": tiff(pixels, photometric, tags={274: [n], **tags}) for n in range(1, 9)
        }
        got = load(stoker, files)
        for n in range(2, 9):
            stored = Image.fromarray(got["1.tif"])
            stored.getexif()[0x112] = n
            assert np.array_equal(got[f"{n}.tif"], ImageOps.exif_transpose(stored)), n


def test_a_netpbm_header_from_windows_shifts_no_colour(stoker):
    image = scene(5, 4)
    data = b"P6\r\n5 4\r\n255\r\n" + image.tobytes()
    assert np.array_equal(load(stoker, {"a.ppm": data})["a.ppm"], image)


@pytest.mark.parametrize(
    ("make", "name"), [(tiffs, "tiles.tif"), (gifs, "plain.gif"), (netpbms, "raw.ppm")]
)
def test_a_truncated_file_is_named_or_gives_what_it_has(stoker, make, name):
    whole = make(64, 96)[name]
    files = {name: whole[: len(whole) * 7 // 8]}
    message = stoker.error(folder_config(stoker, files, [{"center_crop": 2}]))
    assert "truncated; set allow_truncated: true" in message
    got = load(stoker, files, allow_truncated=True)[name]
    assert np.array_equal(got[:60], np.asarray(decode(whole))[:60])
    assert not got[-4:].any()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (encode(Image.new("F", (4, 4)), "TIFF"), "holds real numbers of 32 bits"),
        (encode(Image.new("LAB", (4, 4)), "TIFF"), "colours are not grey, RGB"),
        (tiff(noise(4, 4, 13), 1), "has 13 bands"),
        (tiff(noise(4, 4, 3), 1), "has 3 bands"),
        (tiff(noise(4, 4, 3), 2, tags={259: [12345]}), "compression, 12345"),
        (tiff(noise(4, 4, 3), 2)[:-20] + bytes(20), "cannot decode the TIFF file: "),
        (encode(scene(9, 9), "TIFF", compression="tiff_lzw")[:99], "before its first pixel"),
        (b"GIF89a\1\0\1\0\0\0\0;", "the GIF file: it has no image"),
    ],
    ids=range(8),
)
def test_what_is_no_picture_is_named_and_libtiff_prints_nothing(stoker, data, message):
    (line,) = stoker.error(folder_config(stoker, {"a.tif": data}, flat=True)).splitlines()
    assert message in line


FORMATS = {"bmp": "BMP", "tif": "TIFF", "gif": "GIF", "ppm": "PPM", "TIFF": "TIFF"}
# Written by the first release, to which all but the BMP files were bad samples.
OLD_STATE = {
    "format": "stoker-state",
    "version": 1,
    "order_version": 1,
    "data": "065976e4b2fefb2e",
    "seed": "0",
    "shuffle": True,
    "sampler": "6e135cd1e0ef9a01",
    "errors": 5,
    "place": {"epoch": 0, "position": 6, "origin": 0, "ended": False},
    "checksum": "2ade5fdcf1d1515e",
}
OLD_ORDER = [9, 15, 1, 2, 7, 11, 0, 8, 3, 10, 18, 17, 14, 4, 16]


def write_mixed_folder(folder, formats):
    for number, ending in enumerate([*formats, "txt", "psd"] * 3):
        data = encode(Image.new("RGB", (1, 1), (number,) * 3), formats.get(ending, "BMP"))
        path = folder / f"data/{'ab'[number % 2]}/{number}.{ending}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.ljust(1000, b"\0"))
    dataset = {"type": "images", "path": "data"}
    options = {"batch_size": 3, "shuffle": True, "on_error": "replace", "max_errors": 99}
    return {"dataset": dataset, "transforms": {"image": [{"center_crop": 1}]}, **options}


def test_a_state_from_before_these_formats_resumes_in_the_same_order(stoker):
    config = write_mixed_folder(stoker.folder, FORMATS)
    (stoker.folder / "state.json").write_text(json.dumps(OLD_STATE))
    for arguments, expected in ((), OLD_ORDER), (("--resume", "state.json"), OLD_ORDER[6:]):
        batches = stoker.batches(config, *arguments)
        assert [n for batch in batches for n in batch["image"][:, 0, 0, 0]] == expected
