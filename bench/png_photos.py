"""The ImageNet recipe on photographs that are kept as PNG."""

import io
import struct
import zlib
from pathlib import Path
from typing import Any

import workloads
from contenders import Contender, Suite
from PIL import Image

HEADER_END = 33


def as_png(jpeg: bytes) -> bytes:
    """With Pillow's default filters and compression."""
    out = io.BytesIO()
    Image.open(io.BytesIO(jpeg)).convert("RGB").save(out, "PNG", icc_profile=None)
    return out.getvalue()


def with_comment(png: bytes, number: int) -> bytes:
    body = b"tEXtComment\0%08d" % number
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    return png[:HEADER_END] + chunk + png[HEADER_END:]


def png_folder(data: Path, photos: Path, count: int) -> Path:
    jpegs = workloads.photos_in(photos)

    def write(folder: Path) -> None:
        images = [as_png(jpeg) for jpeg in jpegs[:count]]
        for number in range(count):
            copy = folder / f"class{number % workloads.CLASSES}" / f"{number:05}.png"
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(with_comment(images[number % len(images)], number))

    return workloads.made_once(data / workloads.name_for("png", count, jpegs), write)


def png_photos(suites: Any) -> Suite:
    folder = png_folder(suites.data, suites.options.photos, suites.scaled(1024))
    path, peer = f"dataset.path={folder}", suites.peer
    contenders: dict[str, Contender] = {
        "no cache": suites.recipe(path, "seek_cache=off"),
        "DALI": peer("dali", "dali_images", "nvidia.dali", folder),
        "seek tables": suites.recipe(path, warm=True),
        "SPDL": peer("spdl", "spdl_images", "spdl", folder, "OpenCV", "FFmpeg"),
        "PyTorch": peer(
            "pytorch", "torch_images", "torch,torchvision", folder, "tensors", "Pillow"
        ),
    }
    return Suite(contenders, "image", folder)
