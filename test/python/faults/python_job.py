"""Sweeps a Python dataset with Python steps. It needs libsweep.so to be preloaded."""

import ctypes
import gc
import sys
import zlib
from errno import EMFILE, ENOMEM
from pathlib import Path

import stoker
from batch_digest import digest_of

library = ctypes.CDLL(None)
library.sweep_note_result.argtypes = ctypes.c_int64, ctypes.c_uint64
SHORTAGES = MemoryError, stoker.OutOfMemoryError, stoker.Error, stoker.WorkerError
ERROR_DATA, ERROR_SYSTEM = -4, -6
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
        library.sweep_note_result(-1, zlib.crc32(repr([loader.schema, len(loader)]).encode()))
        library.sweep_note_result(0, digest_of(next(iter(loader))))
        loader.load_state_dict(loader.state_dict())
        for batch in loader:
            library.sweep_note_result(batch.step, digest_of(batch))


@ctypes.CFUNCTYPE(None)
def job():
    try:
        read_and_resume()
    except Exception as error:
        is_shortage = type(error) in SHORTAGES or getattr(error, "errno", 0) in (EMFILE, ENOMEM)
        library.sweep_note_error(ERROR_SYSTEM if is_shortage else ERROR_DATA, repr(error).encode())
    gc.collect()


gc.freeze()
sys.exit(library.sweep(job, sys.argv[1].encode()) > 0)
