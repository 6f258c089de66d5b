"""Small files under the names that the manual and the ready configs use."""

import gzip
import io
import json
import struct
import tarfile
import wave

import numpy as np
import pyarrow.parquet
from manual_pages import BUILD, ROOT, blocks_of
from PIL import Image

COUNT = 12
# Stands in for the real command, and reaches no network.
AWS = '#!/bin/sh\nexec cat "shards/${3##*/}"\n'


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def picture(number, kind="JPEG", channels=(3,)):
    pixels = np.random.default_rng(number).integers(20, size=(24, 32, *channels), dtype="uint8")
    out = io.BytesIO()
    Image.fromarray(pixels + 15 * number).save(out, kind)
    return out.getvalue()


def shard(numbers):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as tar:
        for n in numbers:
            parts = {"jpg": picture(n), "cls": b"%d" % (n % 2), "txt": b"caption %d" % n}
            parts["json"] = b'{"height": 24, "width": 32, "tags": ["small"]}'
            for extension, content in parts.items():
                member = tarfile.TarInfo(f"{n}.{extension}")
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    return out.getvalue()


def images(folder):
    for n in range(COUNT):
        for part in "train", "val":
            write(folder / f"data/{part}/{'cat' if n < COUNT // 2 else 'dog'}/{n}.jpg", picture(n))
        write(folder / f"data/captioned/{n}.jpg", picture(n))
        write(folder / f"data/captioned/{n}.txt", f"caption {n}\n")
    one_shard = shard([0, 1])
    for n in range(100):
        write(folder / f"shards/train-{n:04}.tar", one_shard)


def videos(folder):
    frames = b"".join(b"FRAME\n" + bytes([n]) * 384 for n in range(40))
    for name in "ab":
        write(folder / f"videos/{name}/0.y4m", b"YUV4MPEG2 W16 H16 F25:1\n" + frames)


def tables(folder):
    write(folder / "mask.png", picture(0, "PNG", channels=()))
    with wave.open(str(folder / "clip.wav"), "wb") as clip:
        clip.setparams((1, 2, 8000, 0, "NONE", ""))
        clip.writeframes(bytes(1600))
    write(folder / "train.csv", "file_name,breed,caption\ndata/train/cat/0.jpg,tabby,a cat\n")
    write(folder / "pairs.csv", "photo,labels\ndata/train/cat/0.jpg,mask.png\n")
    write(folder / "clips.csv", "file,speaker\nclip.wav,1\n")
    segment = {"audio_filepath": "clip.wav", "offset": 0.02, "duration": 0.05}
    write(folder / "segments.jsonl", json.dumps(segment) + "\n")
    write(folder / "chats.jsonl", '{"input_ids": [1, 2, 3], "labels": [-100, -100, 3]}\n')
    write(folder / "reviews.csv", "text,stars\ngood and short,5\nbad,1\n")
    write(folder / "houses.csv", "area,rooms,tax1,tax2,tax3,town,price\n,4,1,2,3,Bern,9\n")
    (folder / "reviews").mkdir()
    for name in "reviews", "reviews/train", "reviews/test":
        reviews = pyarrow.table({"text": ["good and short", "bad"], "stars": [5, 1]})
        pyarrow.parquet.write_table(reviews, folder / f"{name}.parquet")


def annotations(folder):
    listed = [{"id": n, "file_name": f"{n}.jpg", "width": 32, "height": 24} for n in range(4)]
    shape = {"category_id": 1, "bbox": [8, 4, 16, 16], "segmentation": [[8, 4, 24, 4, 24, 20]]}
    objects = [{"image_id": n, **shape} for n in range(4)]
    coco = json.dumps({"images": listed, "annotations": objects})
    for part in "train", "val":
        write(folder / f"coco/annotations/instances_{part}2017.json", coco)
        for n in range(4):
            write(folder / f"coco/{part}2017/{n}.jpg", picture(n))
        write(folder / f"pets/images/{part}/0.jpg", picture(0))
        write(folder / f"pets/labels/{part}/0.txt", "0 0.5 0.5 0.2 0.2\n")
    write(folder / "pets/data.yaml", "train: images/train\nval: images/val\nnames: [cat, dog]\n")
    objects = {"bbox": [[8, 4, 16, 16]], "category": ["cat"]}
    write(folder / "objects.jsonl", json.dumps({"file_name": "mask.png", "objects": objects}))


def arrays(folder):
    digits, labels = np.zeros((16, 4, 4), "uint8"), np.arange(16)
    idx = struct.pack(">4I", 0x803, *digits.shape) + digits.tobytes()
    write(folder / "train-images-idx3-ubyte.gz", gzip.compress(idx))
    for n in labels:
        np.save(folder / f"labels-{n:02}.npy", labels[n : n + 1])
    np.savez(folder / "mnist.npz", x_train=digits, y_train=labels)
    np.save(folder / "x.npy", np.arange(6.0))


def tokens(folder):
    stream = np.arange(3000, dtype="<u2").tobytes()
    header, eos = struct.pack("<3i1012x", 20240520, 1, 3001), struct.pack("<H", 50256)
    write(folder / "fineweb/train_0.bin", header + eos + stream)
    sizes, uint16_code = np.full(30, 100), 8
    index = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, uint16_code, 30, 31)
    for column in sizes.astype("<i4"), 2 * (sizes.cumsum() - sizes), np.arange(31):
        index += column.tobytes()
    for name in "web", "code":
        write(folder / f"{name}.bin", stream)
        write(folder / f"{name}.idx", index)


def texts(folder):
    write(folder / "notes.jsonl", '{"text": "a few words"}\n' * COUNT)
    model = {"type": "WordLevel", "vocab": {"?": 0, "words": 1}, "unk_token": "?"}
    parts = {
        "pre_tokenizer": {"type": "Whitespace"},
        "added_tokens": [{"content": "<|endoftext|>"}],
    }
    write(folder / "tokenizer.json", json.dumps({"model": model, **parts}))
    write(folder / "text.yaml", dict(blocks_of(ROOT / "docs/reference/text.md"))["yaml"])


def programs(folder):
    write(folder / "bin/aws", AWS)
    (folder / "bin/aws").chmod(0o755)
    (folder / "bin/stoker").symlink_to(BUILD / "bin/stoker")
    (folder / "squares.so").write_bytes((BUILD / "lib/squares.so").read_bytes())
    for name in "include", "examples":
        (folder / name).symlink_to(ROOT / name)


def write_all(folder):
    for part in images, videos, tables, annotations, arrays, tokens, texts, programs:
        part(folder)
    write(folder / "train.yaml", dict(blocks_of(ROOT / "README.md"))["yaml"])
