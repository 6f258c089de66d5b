"""Writes the data that the kept loaders read. Add files freely, but never change one.

A state's fingerprint covers the files' sizes, so nothing here goes through a compressor.
"""

import io
import json
import struct
import tarfile
import wave

import numpy as np
import sample_tables
from PIL import Image

COUNT = 24


def numbers(count, salt, limit):
    return (np.arange(count, dtype=np.int64) * 7919 + salt * 104729) % limit


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def image(number):
    height, width = 12 + number % 5, 16 + number % 3
    pixels = numbers(height * width * 3, number, 251).astype(np.uint8).reshape(height, width, 3)
    out = io.BytesIO()
    Image.fromarray(pixels).save(out, "BMP")
    return out.getvalue()


def sound(number):
    out = io.BytesIO()
    with wave.open(out, "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(numbers(100 + 9 * number, number, 30011).astype("<i2").tobytes())
    return out.getvalue()


def caption(number):
    return f"sample {number}" + " and more" * (number % 4)


def files_and_tables(folder):
    rows = []
    for n in range(COUNT):
        row = {"picture": f"images/class{n % 3}/{n:02}.bmp", "sound": f"sounds/{n:02}.wav"}
        write(folder / row["picture"], image(n))
        write(folder / row["sound"], sound(n))
        rows.append({**row, "caption": caption(n), "kind": "abc"[n % 3], "number": n * n})
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    (folder / "table.csv").write_text("".join(",".join(map(str, x)) + "\n" for x in lines))
    (folder / "table.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def shards(folder):
    for shard in range(4):
        with tarfile.open(folder / f"shard-{shard}.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
            for n in range(shard, COUNT, 4):
                parts = {"bmp": image(n), "cls": b"%d" % (n % 3), "txt": caption(n).encode()}
                for extension, content in parts.items():
                    member = tarfile.TarInfo(f"{n:02}.{extension}")
                    member.size = len(content)
                    tar.addfile(member, io.BytesIO(content))


def arrays(folder):
    np.save(folder / "x.npy", numbers(COUNT * 5, 1, 1009).astype("<i4").reshape(COUNT, 5))
    np.save(folder / "y.npy", numbers(COUNT, 2, 10).astype("<i8"))
    np.save(folder / "weights.npy", 1.0 + numbers(COUNT, 3, 5))


def tokens(folder):
    """Headerless files, and Megatron documents of 3 to 21 tokens."""
    for salt, name in enumerate(["tokens-0.bin", "tokens-1.bin"]):
        write(folder / name, numbers(101 + 40 * salt, salt, 50257).astype("<u2").tobytes())
    sizes = 3 + numbers(COUNT, 4, 19)
    write(folder / "documents.bin", numbers(sizes.sum(), 5, 50257).astype("<u2").tobytes())
    uint16_code = 8
    index = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, uint16_code, COUNT, COUNT + 1)
    for column in sizes.astype("<i4"), 2 * (sizes.cumsum() - sizes), np.arange(COUNT + 1):
        index += column.tobytes()
    write(folder / "documents.idx", index)


def stories(folder):
    """Headerless files of documents that end with the token 0."""
    for file in range(2):
        documents = [[*1 + numbers(2 + (n * 7 + file) % 23, n, 999), 0] for n in range(COUNT)]
        write(folder / f"stories-{file}.bin", np.concatenate(documents).astype("<u2").tobytes())


def tokenizer(folder):
    merges = ["a t", "t h", "th e", "c at", "o n"]
    pieces = ["<end>", *"acdehmnost", *(merge.replace(" ", "") for merge in merges)]
    end = {"id": 0, "content": "<end>", "special": True}
    end |= dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    model = {"type": "BPE", "vocab": {p: n for n, p in enumerate(pieces)}, "merges": merges}
    whole = {"added_tokens": [end], "pre_tokenizer": {"type": "WhitespaceSplit"}, "model": model}
    (folder / "tokenizer.json").write_text(json.dumps(whole))


def objects(folder):
    """The same images and boxes for COCO and for YOLO. Some images have none."""
    images, boxes = [], []
    for n in range(COUNT):
        name, kinds = f"objects/images/{n:02}.bmp", [(n + k) % 3 for k in range(n % 4)]
        write(folder / name, image(n))
        lines = "".join(f"{kind} 0.5 0.5 0.{kind + 4} 0.5\n" for kind in kinds)
        write(folder / f"objects/labels/{n:02}.txt", lines.encode())
        images.append({"id": 50 - n, "file_name": name, "height": 12 + n % 5, "width": 16 + n % 3})
        boxes += [{"image_id": 50 - n, "category_id": k + 1, "bbox": [k, 2, 9, 8]} for k in kinds]
    boxes = [{"id": number, **box} for number, box in enumerate(boxes)]
    categories = [{"id": k + 1, "name": name} for k, name in enumerate("abc")]
    coco = {"images": images, "annotations": boxes, "categories": categories}
    (folder / "coco.json").write_text(json.dumps(coco))


def captioned(folder):
    """Classes of 4, 8 and 12 images, whose captions have two lines."""
    for n in range(COUNT):
        stem = f"captioned/class{(n >= 4) + (n >= 12)}/{n:02}"
        write(folder / f"{stem}.bmp", image(n))
        write(folder / f"{stem}.txt", f"{caption(n)}\nanother for {n}\n".encode())


def frames(folder):
    pixels = numbers(COUNT * 9 * 2 * 2 * 3, 6, 251).astype(np.uint8)
    np.save(folder / "frames.npy", pixels.reshape(COUNT, 9, 2, 2, 3))
    for n in range(COUNT):
        film = b"YUV4MPEG2 W2 H2 F25:1 Cmono\n" + (b"FRAME\n" + bytes([n] * 4)) * (2 + n % 3)
        write(folder / f"videos/class{n % 3}/{n:02}.y4m", film)


def write_all(folder):
    for part in (
        *(files_and_tables, shards, arrays, tokens),
        *(stories, tokenizer, objects, captioned, frames, sample_tables.write_all),
    ):
        part(folder)
    for shard in folder.glob("shard-*.tar"):
        write(shard.with_suffix(".tar.zst"), sample_tables.zstd(shard.read_bytes()))
