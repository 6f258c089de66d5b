"""Writes every kind of data: `fault_data.py FOLDER sweep|kills`.

It is a program, since the threads and the memory of its libraries are no good to one that forks.
"""

import gzip
import io
import json
import os
import struct
import subprocess
import sys
import tarfile
from pathlib import Path

import crc32c
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile
from PIL import Image
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

WORDS = "it's a cat and the Dog runs 1234 times größe \ufb01ne \u4eca\u65e5 , . \n".split(" ")


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


class Samples:
    """`size` is about the side of a picture, and the words of a text."""

    def __init__(self, count, size):
        self.numbers, self.size = range(count), size

    def picture(self, n, kind="JPEG", mode="RGB", **options):
        coarse = np.random.default_rng(n).integers(256, size=(9, 9, 3), dtype="uint8")
        image = Image.fromarray(coarse).resize((self.size + 8 * (n % 3), self.size))
        out = io.BytesIO()
        image.convert(mode).save(out, kind, **options)
        return out.getvalue()

    def text(self, n):
        return " ".join(np.random.default_rng(n).choice(WORDS, 2 + n * 7 % self.size))

    def row(self, n):
        return {"text": self.text(n), "kind": "abc"[n % 3], "number": n, "ids": [n] * (1 + n % 4)}


def folders(folder, samples):
    for n in samples.numbers:
        kind = "PNG" if n % 4 == 3 else "JPEG"
        content = samples.picture(n, kind, progressive=n % 4 == 2)
        write(folder / f"photos/{'ab'[n % 2]}/{n}.{kind.lower()}", content)


def shards(folder, samples):
    for shard in range(2):
        out = io.BytesIO()
        with tarfile.open(fileobj=out, mode="w") as tar:
            for n in samples.numbers[shard::2]:
                parts = {"jpg": samples.picture(n), "cls": b"%d" % (n % 3)}
                parts["json"] = json.dumps(samples.row(n)).encode()
                for extension, content in parts.items():
                    member = tarfile.TarInfo(f"{n}.{extension}")
                    member.size = len(content)
                    tar.addfile(member, io.BytesIO(content))
        write(folder / f"shards/{shard}.tar", out.getvalue())
        write(folder / f"packed/{shard}.tar.zst", zstd(out.getvalue()))


def columns(folder, samples):
    rows = [
        samples.row(n) | {"image": {"bytes": samples.picture(n), "path": None}, "box": {"x": [n]}}
        for n in samples.numbers
    ]
    features = {"image": {"_type": "Image"}, "number": {"_type": "Value", "dtype": "int64"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table, half = pa.Table.from_pylist(rows, metadata=metadata), len(rows) // 2
    codecs = {"text": "zstd", "kind": "gzip", "number": "brotli", "ids.list.element": "lz4"}
    codecs |= {"image.bytes": "snappy", "image.path": "none", "box.x.list.element": "none"}
    pages = {"row_group_size": 100, "data_page_size": 4096, "write_batch_size": 8}
    for part in range(2):
        path = folder / f"parquet/year={2020 + part}/0.parquet"
        write(path, "")
        some = table.slice(part * half, half)
        pq.write_table(some, path, compression=codecs, write_page_index=part == 0, **pages)
    table = table.set_column(1, "kind", table["kind"].dictionary_encode())
    for name, begin, codec in ("0", pa.ipc.new_file, "lz4"), ("1", pa.ipc.new_stream, "zstd"):
        out = io.BytesIO()
        with begin(out, table.schema, options=pa.ipc.IpcWriteOptions(compression=codec)) as writer:
            writer.write_table(table.slice(int(name) * half, half), max_chunksize=100)
        write(folder / f"arrow/{name}.arrow", out.getvalue())


def texts(folder, samples):
    rows = [samples.row(n) for n in samples.numbers]
    write(folder / "web.jsonl", json_lines(rows))
    write(folder / "code.jsonl.zst", zstd(json_lines(rows[::-1])))
    ids = np.arange(len(rows) * samples.size, dtype="<u2") % 11
    write(folder / "tokens.bin", ids.tobytes())

    def train(name, model, trainer, normalizer, pre_tokenizer):
        tokenizer = Tokenizer(model)
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
        tokenizer.train_from_iterator([" ".join(WORDS)], trainer)
        tokenizer.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", 1)])
        write(folder / f"{name}/tokenizer.json", tokenizer.to_str())

    few = {"vocab_size": 40, "special_tokens": ["?", "<s>"], "show_progress": False}
    split = pre_tokenizers.Split(Regex(r"\p{L}+|\d{1,2}"), "isolated")
    squeeze = normalizers.Sequence([normalizers.NFKC(), normalizers.Replace(Regex(" +"), " ")])
    by_bytes = pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel()])
    train("bpe", models.BPE(), trainers.BpeTrainer(**few), normalizers.NFC(), by_bytes)
    pieces = models.WordPiece(unk_token="?"), trainers.WordPieceTrainer(**few)
    train("wordpiece", *pieces, normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer())
    unigram = models.Unigram(), trainers.UnigramTrainer(unk_token="?", **few)
    train("unigram", *unigram, squeeze, pre_tokenizers.Metaspace())


def rarer_images(folder, samples):
    kinds = [("TIFF", "RGB", {"compression": "tiff_lzw"}), ("GIF", "P", {}), ("WEBP", "RGBA", {})]
    kinds += [("PNG", "P", {}), ("JPEG", "CMYK", {}), ("BMP", "RGB", {})]
    for n, (kind, mode, options) in enumerate(kinds):
        write(folder / f"rare/{n}.{kind.lower()}", samples.picture(n, kind, mode, **options))
        write(folder / f"rare/{n}.txt", samples.text(n))


def tfrecords(folder, samples):
    """By hand, since the `tfrecord` package imports torch."""

    def part(number, content):
        size = len(content)
        return bytes([number << 3 | 2, size & 127 | 128, size >> 7]) + content

    def checked(content):
        crc = crc32c.crc32c(content)
        return content + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    file = b""
    for n in samples.numbers:
        features = {b"image": (1, samples.picture(n)), b"text": (1, samples.text(n).encode())}
        features[b"ids"] = 3, bytes(samples.row(n)["ids"])
        entries = (
            part(1, k) + part(2, part(kind, part(1, v))) for k, (kind, v) in features.items()
        )
        record = part(1, b"".join(part(1, entry) for entry in entries))
        file += checked(struct.pack("<Q", len(record))) + checked(record)
    write(folder / "a.tfrecord", file)
    write(folder / "a.tfrecord.gz", gzip.compress(file))


def other_tables(folder, samples):
    lines = "".join(f"{n}.jpg;{'aé'[n % 2]};{n},5\n" for n in samples.numbers)
    write(folder / "pairs/train/metadata.csv", f"file_name;kind;size\n{lines}".encode("utf-16"))
    for n in samples.numbers:
        write(folder / f"pairs/train/{n}.jpg", samples.picture(n))
    config = {"config_name": "default", "data_files": [{"split": "train", "path": "data/train-*"}]}
    write(folder / "repository/README.md", f"---\nconfigs: [{json.dumps(config)}]\n---\n")
    write(folder / "repository/data/train-0.parquet", "")
    rows = [samples.row(n) for n in samples.numbers]
    pq.write_table(pa.Table.from_pylist(rows), folder / "repository/data/train-0.parquet")
    (folder / "arrays").mkdir()
    np.savez_compressed(folder / "arrays/a.npz", x=np.eye(len(rows)), y=np.array(samples.numbers))


def annotations(folder, samples):
    images, objects = [], []
    for n in samples.numbers:
        width, height = samples.size + 8 * (n % 3), samples.size
        images.append({"id": n, "file_name": f"{n}.jpg", "width": width, "height": height})
        runs = {"size": [height, width], "counts": [height + 2, 9, (width - 1) * height - 11]}
        for kind, outline in enumerate([[[2, 2, 12, 2, 12, 12]], runs]):
            shape = {"bbox": [2, 2, 10, 10], "segmentation": outline, "keypoints": [4, 4, 2] * 2}
            objects.append({"image_id": n, "category_id": kind, "iscrowd": kind, **shape})
        write(folder / f"coco/train/{n}.jpg", samples.picture(n))
        write(folder / f"yolo/images/train/{n}.jpg", samples.picture(n))
        if n > 0:
            write(folder / f"yolo/labels/train/{n}.txt", f"{n % 2} 0.2 0.2 0.8 0.2 0.8 0.8\n")
    points = ["left_eye", "right_eye"]
    kinds = [{"id": n, "name": name, "keypoints": points} for n, name in enumerate("ab")]
    coco = {"images": images, "annotations": objects, "categories": kinds}
    write(folder / "coco/annotations/instances_train.json", json.dumps(coco))
    write(folder / "yolo/data.yaml", "train: images/train\nnames: [cat, dog]\n")


def sounds(folder, samples):
    wave = np.random.default_rng(0).uniform(-0.3, 0.3, (4000, 2))
    names = ["a.wav", "a.flac", "a.ogg", "a.mp3"]
    (folder / "sounds").mkdir()
    for name in names:
        soundfile.write(folder / "sounds" / name, wave, 8000)
    rows = [{"file": name, "offset": 0.3, "duration": 0.1} for name in names]
    write(folder / "sounds/segments.jsonl", json_lines(rows))


def videos(folder, samples):
    (folder / "videos/a").mkdir(parents=True)
    sources = "-f lavfi -i testsrc=size=32x32:rate=10:duration=1"
    command = f"ffmpeg -v error {sources} -c:v mpeg4 -g 4 0.mp4 -c:v mpeg4 -g 4 1.mkv"
    subprocess.run(command.split(), cwd=folder / "videos/a", check=True)


def main(folder, purpose):
    parts, samples = [folders, shards, columns, texts], Samples(600, 96)
    if purpose == "sweep":
        parts += [rarer_images, tfrecords, other_tables, annotations, sounds, videos]
        samples = Samples(6, 24)
    for part in parts:
        part(folder, samples)
    for path in folder.rglob("*"):  # the caches do not trust what has only just changed
        os.utime(path, (1e9, 1e9))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
