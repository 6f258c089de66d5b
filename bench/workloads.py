"""Makes the benchmarks' data, once, and returns where it is."""

import hashlib
import io
import os
import random
import shutil
import struct
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, JpegImagePlugin

CLASSES = 10
SHARDS = 8
TILE = (480, 360)
MOSAICS = 128


def made_once(path: Path, make: Callable[[Path], object]) -> Path:
    """Nothing is ever found half made."""
    if not path.exists():
        partial = path.with_name(f"partial-{path.name}")
        shutil.rmtree(partial, ignore_errors=True)
        make(partial)
        partial.rename(path)
        os.sync()  # so that no writing goes on during a run
    return path


def descriptors_of(prefix: Path) -> Iterator[int]:
    """Opens in turn the files, and those in the folders, whose names begin so."""
    for path in prefix.parent.glob(f"{prefix.name}*"):
        for file in filter(Path.is_file, [path, *path.rglob("*")]):
            with file.open("rb") as source:
                yield source.fileno()


def read_into_page_cache(prefix: Path) -> None:
    """A virtual machine may drop pages that lie idle."""
    with open(os.devnull, "wb") as sink:
        for source in descriptors_of(prefix):
            while os.sendfile(sink.fileno(), source, None, 2**30):
                pass


def drop_from_page_cache(prefix: Path) -> None:
    for source in descriptors_of(prefix):
        os.posix_fadvise(source, 0, 0, os.POSIX_FADV_DONTNEED)


def name_for(kind: str, count: int, sources: list[bytes]) -> str:
    return f"{kind}-{count}-{hashlib.sha256(b''.join(sources)).hexdigest()[:8]}"


def photos_in(folder: Path) -> list[bytes]:
    files = sorted(f for f in folder.rglob("*") if f.suffix.lower() in (".jpg", ".jpeg"))
    if not files:
        raise FileNotFoundError(f"{folder}: no JPEG files; set PHOTOS to a folder of photographs")
    return [file.read_bytes() for file in files]


def photos_in_shard(shard: Path) -> list[bytes]:
    if not shard.is_file():
        raise FileNotFoundError(f"{shard}: no such file; set WEB_SHARD to a tar of web photographs")
    with tarfile.open(shard) as tar:
        members = (tar.extractfile(m) for m in tar if m.name.endswith((".jpg", ".jpeg")))
        return [member.read() for member in members if member]


def with_comment(jpeg: bytes, number: int) -> bytes:
    has_app0 = jpeg[2:4] == b"\xff\xe0"
    place = 4 + int.from_bytes(jpeg[4:6], "big") if has_app0 else 2
    return jpeg[:place] + b"\xff\xfe\x00\x0a%08d" % number + jpeg[place:]


def write_copies(folder: Path, images: list[bytes], count: int) -> None:
    """No two files have the same bytes, so that no cache can serve one from another."""
    for number in range(count):
        copy = folder / f"class{number % CLASSES}" / f"{number:05}.jpg"
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(with_comment(images[number % len(images)], number))


def photo_folder(data: Path, photos: Path, count: int) -> Path:
    images = photos_in(photos)
    folder = data / name_for("photos", count, images)
    return made_once(folder, lambda path: write_copies(path, images, count))


def mosaic(tiles: list[Any], model: Any) -> bytes:
    """Four tiles, encoded with the model's tables, chroma sampling and kind of scan."""
    whole = Image.new("RGB", (2 * TILE[0], 2 * TILE[1]))
    for place, tile in enumerate(tiles):
        whole.paste(tile, (place % 2 * TILE[0], place // 2 * TILE[1]))
    out = io.BytesIO()
    whole.save(
        out,
        "JPEG",
        qtables=model.quantization,
        subsampling=JpegImagePlugin.get_sampling(model),
        progressive="progressive" in model.info,
    )
    return out.getvalue()


def tiles_from(sources: list[Any]) -> list[Any]:
    """Tiles are cut, not scaled: an enlarged image would be too smooth, and so too cheap."""
    large = [image for image in sources if image.width >= TILE[0] and image.height >= TILE[1]]
    return [image.convert("RGB").crop((0, 0, *TILE)) for image in large]


def mosaics(photos: list[bytes], web_photos: list[bytes]) -> list[bytes]:
    models = [Image.open(io.BytesIO(jpeg)) for jpeg in web_photos]
    tiles = tiles_from(models + [Image.open(io.BytesIO(jpeg)) for jpeg in photos])
    choose = random.Random(0).choices
    return [mosaic(choose(tiles, k=4), models[i % len(models)]) for i in range(MOSAICS)]


def web_folder(data: Path, photos: Path, shard: Path, count: int) -> Path:
    images, web_images = photos_in(photos), photos_in_shard(shard)
    folder = data / name_for("web", count, images + web_images)
    return made_once(folder, lambda path: write_copies(path, mosaics(images, web_images), count))


def add_member(shard: tarfile.TarFile, name: str, content: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(content)
    shard.addfile(member, io.BytesIO(content))


def shards_of(folder: Path) -> Path:
    """The same images as WebDataset shards."""
    files = sorted(folder.glob("*/*.jpg"))

    def write(path: Path) -> None:
        path.mkdir()
        for number in range(SHARDS):
            with tarfile.open(path / f"{number}.tar", "w") as shard:
                for file in files[number::SHARDS]:
                    add_member(shard, f"{file.stem}.jpg", file.read_bytes())
                    add_member(shard, f"{file.stem}.cls", file.parent.name[-1].encode())

    return made_once(folder.with_name(f"{folder.name}-shards"), write)


def class_shards_of(folder: Path, count: int) -> Path:
    """The same images as shards of one class each, which is the worst case for shuffling."""
    files = sorted(folder.glob("*/*.jpg"))

    def write(path: Path) -> None:
        path.mkdir()
        for number in range(count):
            with tarfile.open(path / f"{number:02}.tar", "w") as shard:
                for file in files[number::count]:
                    add_member(shard, f"{file.stem}.jpg", file.read_bytes())
                    add_member(shard, f"{file.stem}.cls", b"%d" % number)

    return made_once(folder.with_name(f"{folder.name}-class-shards"), write)


def random_rows(data: Path, count: int, row_bytes: int) -> Path:
    def write(path: Path) -> None:
        np.save(path, np.random.default_rng(0).integers(0, 256, (count, row_bytes), np.uint8))

    return made_once(data / f"rows-{count}x{row_bytes}.npy", write)


def random_tokens(data: Path, count: int) -> Path:
    def write(path: Path) -> None:
        np.random.default_rng(0).integers(0, 50257, count, np.uint16).tofile(path)

    return made_once(data / f"tokens-{count}.bin", write)


def random_documents(data: Path, tokens: int) -> Path:
    """A Megatron pair of about that many tokens, with lengths like those of web text."""

    def write(folder: Path) -> None:
        choose = np.random.default_rng(0)
        lengths = choose.lognormal(6.7, 0.9, tokens // 1200).astype(np.int32) + 1
        offsets = 2 * (np.cumsum(lengths, dtype=np.int64) - lengths)
        header = struct.pack("<9sQBQQ", b"MMIDIDX", 1, 8, len(lengths), len(lengths) + 1)
        lists = lengths, offsets, np.arange(len(lengths) + 1, dtype=np.int64)
        folder.mkdir()
        (folder / "corpus.idx").write_bytes(header + b"".join(part.tobytes() for part in lists))
        choose.integers(0, 50257, lengths.sum(), np.uint16).tofile(folder / "corpus.bin")

    return made_once(data / f"documents-{tokens}", write) / "corpus"
