"""Sweeps a Python dataset with Python steps. It needs libsweep.so to be preloaded."""

import sys
import zlib
from pathlib import Path

import stoker
from batch_digest import digest_of
from python_sweep import note_result, sweep

PHOTOS = [path.read_bytes() for path in sorted(Path("photos").glob("*/*"))[:4]]


class Photos:
    classes, targets = ["a", "b"], [0, 1, 0, 1]

    def __len__(self):
        return len(PHOTOS)

    def __getitem__(self, n):
        return {"image": PHOTOS[n], "label": n % 2, "meta": {"ids": [n] * (n + 1), "name": str(n)}}


def open_loader():
    steps = [{"random_resized_crop": 8}, lambda pixels: 255 - pixels, "random_flip"]
    return stoker.Loader(
        dataset=Photos(),
        transforms={"image": steps},
        map=lambda sample: sample | {"sum": int(sample["image"].sum())},
        batch_size=2,
        shuffle=True,
        workers=int(sys.argv[2]),
    )


def read_and_resume():
    with open_loader() as loader:
        note_result(-1, zlib.crc32(repr([loader.schema, len(loader)]).encode()))
        note_result(0, digest_of(next(iter(loader))))
        loader.load_state_dict(loader.state_dict())
        for batch in loader:
            note_result(batch.step, digest_of(batch))


sweep(read_and_resume)
