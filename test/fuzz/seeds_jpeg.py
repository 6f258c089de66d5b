"""Writes small JPEG files of the kinds that our own decoder takes into the folder given."""

import io
import itertools
import struct
import sys
from pathlib import Path

import numpy as np
from PIL import Image

MCU_SIZES = {"grey": (8, 8), "4:4:4": (8, 8), "4:2:2": (16, 8), "4:2:0": (16, 16)}
random = np.random.default_rng(0)


def jpeg(size, sampling, **options):
    image = Image.fromarray(random.integers(0, 256, (9, 7, 3), dtype=np.uint8)).resize(size)
    file = io.BytesIO()
    if sampling == "grey":
        image.convert("L").save(file, "JPEG", **options)
    else:
        image.save(file, "JPEG", subsampling=sampling, **options)
    return file.getvalue()


def turned(sampling, quality):
    exif = Image.Exif()
    exif[0x0112] = int(random.integers(1, 9))
    return jpeg((37, 35), sampling, quality=quality, optimize=True, exif=exif)


def seekable(sampling, quality):
    """Wide enough for a seek table to reach every row, so that rows are decoded at once."""
    return jpeg((75, 43), sampling, quality=quality, optimize=True)


def tall(sampling, quality):
    """With more rows of MCUs than the decoder keeps."""
    return jpeg((66, 10 * MCU_SIZES[sampling][1]), sampling, quality=quality // 2)


def surveyed(sampling, quality):
    """At the higher qualities, long enough for scouts to be sent."""
    return jpeg((90, 80), sampling, quality=quality, optimize=quality > 80)


def progressive(sampling, quality):
    """With enough blocks for a seek table."""
    return jpeg((75, 35), sampling, quality=quality, progressive=True)


def with_restarts(sampling, quality):
    """Not every Pillow writes restart markers, so this joins three images of two MCUs each."""
    width, height = MCU_SIZES[sampling]
    file = jpeg((3 * width - 1, 2 * height - 1), sampling, quality=quality)
    start = file.index(b"\xff\xda")
    end = start + 2 + file[start + 3]
    out = file[:start] + b"\xff\xdd" + struct.pack(">HH", 4, 2) + file[start:end]
    for marker in (b"\xff\xd0", b"\xff\xd1", b"\xff\xd9"):
        out += jpeg((2 * width, height), sampling, quality=quality)[end:-2] + marker
    return out


makers = [turned, seekable, tall, surveyed, progressive, with_restarts]
kinds = itertools.product(makers, MCU_SIZES, [10, 75, 100])
for number, (make, sampling, quality) in enumerate(kinds):
    (Path(sys.argv[1]) / f"{number}.jpg").write_bytes(make(sampling, quality))
