"""Small datasets, and ways to run a test apart from the others."""

import atexit
import ctypes
import functools
import gc
import importlib
import inspect
import json
import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("STOKER_BUILD", ROOT / "build"))
DEADLINE = 150


def arrays(folder, **fields):
    for name, values in fields.items():
        np.save(folder / f"{name}.npy", values)
    paths = {name: folder / f"{name}.npy" for name in fields}
    return {"dataset": {"type": "arrays", "fields": paths}, "workers": 2}


def numbers(folder, count=20):
    """Row i is x = [4i, 4i + 1, 4i + 2, 4i + 3] and y = i."""
    x = np.arange(count * 4, dtype="float32").reshape(count, 4)
    return arrays(folder, x=x, y=np.arange(count)) | {"batch_size": 4}


def texts(folder, lines):
    path = folder / "rows.jsonl"
    path.write_text("".join(json.dumps({"text": t, "n": n}) + "\n" for n, t in enumerate(lines)))
    fields = {"text": {"from": "text", "as": "text"}, "n": {"from": "n", "as": "int"}}
    return {"dataset": {"type": "table", "path": path, "fields": fields}, "workers": 2}


def pictures(folder, count=6):
    from PIL import Image

    pixels = np.random.default_rng(0).integers(256, size=(count, 8, 10, 3), dtype="uint8")
    for i, image in enumerate(pixels):
        place = folder / "pictures" / ("cat" if i < count // 2 else "dog")
        place.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(place / f"{i:03}.png")
    return {"dataset": {"type": "images", "path": folder / "pictures"}, "workers": 2}, pixels


def safetensors(folder, dtype, shape, data):
    header = json.dumps({"x": {"dtype": dtype, "shape": shape, "data_offsets": [0, len(data)]}})
    path = folder / "x.safetensors"
    path.write_bytes(len(header).to_bytes(8, "little") + header.encode() + data)
    return {"dataset": {"type": "arrays", "path": path}, "workers": 1, "batch_size": shape[0]}


def order(batches):
    return [index for batch in batches for index in batch.index.tolist()]


def lies_in_a_slot(address):
    for line in Path("/proc/self/maps").read_text().splitlines():
        start, end = (int(bound, 16) for bound in line.split()[0].split("-"))
        if start <= address < end:
            return "memfd:stoker" in line
    return False


def wait_until(condition):
    deadline = time.monotonic() + DEADLINE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except OSError:
        return True


def run_python(*arguments, **environment):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=DEADLINE,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def _call_and_exit(module, name, *arguments):
    inspect.unwrap(getattr(importlib.import_module(module), name))(*arguments)
    # multiprocessing would skip these, and the driver's double gives its verdict in the last.
    gc.collect()
    atexit._run_exitfuncs()
    ctypes.CDLL(None).exit(0)


def call_apart(module, name, *arguments):
    """In a child of the fork server, which has imported torch once for all."""
    multiprocessing.set_forkserver_preload(["stoker.torch"])
    context = multiprocessing.get_context("forkserver")
    child = context.Process(target=_call_and_exit, args=(module, name, *arguments))
    child.start()
    child.join(DEADLINE)
    child.kill()
    child.join()
    assert child.exitcode == 0


def in_own_process(test):
    """For a test that starts threads or a driver which the others' forks should not meet."""

    @functools.wraps(test)
    def run(tmp_path):
        call_apart(test.__module__, test.__name__, tmp_path)

    return run


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
    )


def open_capsule(capsule):
    """Its name, flags and tensor, by the offsets of dlpack.h."""
    api = ctypes.PyDLL(None)
    api.PyCapsule_GetName.restype = ctypes.c_char_p
    api.PyCapsule_GetPointer.restype = ctypes.c_void_p
    name = api.PyCapsule_GetName(ctypes.py_object(capsule))
    address = api.PyCapsule_GetPointer(ctypes.py_object(capsule), name)
    if name == b"dltensor":
        return name, None, DLTensor.from_address(address)
    flags = ctypes.c_uint64.from_address(address + 24).value
    return name, flags, DLTensor.from_address(address + 32)
