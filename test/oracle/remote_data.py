"""A small dataset of each type, under one folder that a test then serves."""

import io
import struct
import tarfile

import numpy as np
from PIL import Image

COUNT = 96
SHARDS = 4
EOS = 7


def jpeg(number):
    out = io.BytesIO()
    pixels = np.random.default_rng(number).integers(256, size=(8 + number % 3, 8, 3), dtype="uint8")
    Image.fromarray(pixels).save(out, "JPEG")
    return out.getvalue()


def image_name(number):
    return f"photos/class {number % 3}/{'deep/' * (number % 5 == 0)}{number}+#.jpg"


def write_shard(path, numbers, size=1000):
    with tarfile.open(path, "w") as tar:
        for n in numbers:
            for extension, content in ("jpg", jpeg(n).ljust(size, b"\0")), ("cls", b"%d" % (n % 3)):
                member = tarfile.TarInfo(f"{n:03}.{extension}")
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))


def write_megatron(stem, lengths, tokens):
    header = struct.pack("<9sQBQQ", b"MMIDIDX", 1, 8, len(lengths), len(lengths) + 1)
    lists = lengths.astype("<i4"), 2 * (lengths.cumsum() - lengths), np.arange(len(lengths) + 1)
    stem.with_suffix(".idx").write_bytes(header + b"".join(part.tobytes() for part in lists))
    tokens.tofile(stem.with_suffix(".bin"))


def write_all(folder):
    for n in range(COUNT):
        (folder / image_name(n)).parent.mkdir(parents=True, exist_ok=True)
        (folder / image_name(n)).write_bytes(jpeg(n))
    rows = (f"./{image_name(n)},{n % 3}\n" for n in range(COUNT))
    (folder / "table.csv").write_text("file,label\n" + "".join(rows))
    np.save(folder / "weights.npy", np.arange(COUNT) % 4.0)
    for shard, numbers in enumerate(np.array_split(np.arange(COUNT), SHARDS)):
        choose = np.random.default_rng(shard)
        write_shard(folder / f"{shard}.tar", numbers)
        x = choose.random((len(numbers), 3, 2))
        np.save(folder / f"x{shard}.npy", np.asfortranarray(x) if shard % 2 else x)
        (np.savez_compressed if shard % 2 else np.savez)(folder / f"{shard}.npz", x=x, y=numbers)
        lengths = choose.integers(2, 40, len(numbers))
        tokens = choose.integers(EOS + 1, 5000, lengths.sum()).astype("<u2")
        tokens[lengths.cumsum() - 1] = EOS
        write_megatron(folder / f"web{shard}", lengths, tokens)
        tokens.tofile(folder / f"plain{shard}.bin")


def configs(root):
    """The options of each case, for data that lies under `root`."""
    small = {"transforms": {"image": [{"resize": [4, 4]}]}}
    images = {"type": "images", "path": f"{root}/photos"}
    tar = {
        "type": "tar",
        "path": f"{root}/{{0..3}}.tar",
        "fields": {"image": "jpg", "label": "cls"},
    }
    fields = {"image": {"from": "file", "as": "image"}, "label": {"as": "int"}}
    table = {"type": "table", "path": f"{root}/table.csv", "fields": fields}
    documents = {"type": "tokens", "path": f"{root}/web{{0..3}}", "documents": True}
    plain = {"type": "tokens", "path": f"{root}/plain{{0..3}}.bin", "dtype": "uint16"}
    indexed = {**tar, "stream": False}
    sources = [{**source, "weight": 1} for source in (indexed, table)]
    cases = {
        "images": {"dataset": images},
        "weights": {
            "dataset": images,
            "weights": f"{root}/weights.npy",
            "job_lanes": "off",
            **small,
        },
        "tar": {"dataset": indexed, **small},
        "tar stream": {"dataset": {**tar, "stream": True}, **small},
        "table": {"dataset": table, "job_lanes": "off", **small},
        "table stream": {"dataset": {**table, "stream": True}, "job_lanes": 1, **small},
        "npy": {"dataset": {"type": "arrays", "fields": {"x": f"{root}/x{{0..3}}.npy"}}},
        "npz": {"dataset": {"type": "arrays", "path": f"{root}/{{0..3}}.npz"}},
        "windows": {"dataset": {**plain, "seq_len": 16}},
        "packs": {"dataset": documents, "pack": {"length": 64}},
        "eos": {"dataset": {**plain, "documents": True, "eos": EOS}},
        "buckets": {"dataset": documents, "bucket": {"budget": 128}, "batch_size": None},
        "mix": {"dataset": {"type": "mix", "datasets": sources}, **small},
    }
    common = {"batch_size": 8, "shuffle": True, "job_lanes": 4, "workers": 2}
    return {name: {**common, **case} for name, case in cases.items()}
