"""The GPU kit's checks of `finish: device`, which must give the bytes that the workers give.

Usage: finishing.py CHECK prints lines of the table, and finishing.py --list names the checks.
KIT_PHOTOS may name a folder of JPEGs, on which the ImageNet recipe is then timed.
"""

import itertools
import os
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import stoker
from frameworks import BATCH_SIZE, Checks, Driver, report, run, skip

Config = dict[str, Any]

NORMALIZE = {"normalize": {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}}
ROUNDS, SECONDS = 3, 1.5


def crop(size: Any) -> Config:
    return {"random_resized_crop": {"size": size}}


def ending(dtype: str = "float32", layout: str = "chw") -> list[Config]:
    return [NORMALIZE, {"output": {"dtype": dtype, "layout": layout}}]


def image(*steps: Any) -> Config:
    return {"transforms": {"image": list(steps)}}


USUAL = image(crop([61, 47]), "random_flip", *ending())
VIEWS = {
    "image": [crop(33), *ending("bfloat16")],
    "small": {"from": "image", "count": 3, "steps": [crop(9), *ending("float16")]},
    "framing": {"follow": "image", "as": "framing"},
    "whole": {"from": "image", "steps": [{"resize": 7}]},
}
CLIPS = {
    "dataset": {"type": "arrays", "fields": {"clip": "clips.npy"}},
    "transforms": {"clip": [{"clip": {"frames": 3}}, crop(15), *ending()]},
}
# Each has the number of fields that the GPU is to finish.
CASES: dict[str, tuple[int, Config]] = {
    **{
        f"{dtype} {layout}": (1, image(crop([61, 47]), *ending(dtype, layout)))
        for dtype in ("float32", "float16", "bfloat16")
        for layout in ("chw", "hwc")
    },
    "grey": (1, image("grayscale", crop(30), {"output": {"dtype": "float16"}})),
    "letterbox": (1, image({"letterbox": {"size": 128}}, *ending())),
    "padded tail": (1, USUAL | {"tail": "pad"}),
    "staging": (1, USUAL | {"pin": "staging"}),
    "no workers": (1, USUAL | {"workers": 0, "pin": "off"}),
    "views": (2, {"transforms": VIEWS}),
    "clips": (1, CLIPS),
    "schedule": (1, image(crop({"by_epoch": {"0": 8, "1": [20, 14], "2": 11}}), *ending())),
    "buckets": (1, image({"fit": {"size": "bucket"}}, *ending()) | {"bucket": {"resolution": 128}}),
    "erasing": (0, image(crop(20), *ending(), "random_erasing")),
    "mixup": (0, USUAL | {"batch_transforms": ["mixup"]}),
    "ragged": (0, image(*ending())),
}


def write_data() -> None:
    random = np.random.default_rng(0)
    np.save("clips.npy", random.integers(0, 256, (14, 5, 20, 24, 3), "uint8"))
    for number in range(22):
        path = Path(f"images/{number % 2}/{number}.ppm")
        path.parent.mkdir(parents=True, exist_ok=True)
        width, height = random.integers(40, 200, 2)
        path.write_bytes(b"P6 %d %d 255\n" % (width, height) + random.bytes(width * height * 3))


def three_epochs(loader: stoker.Loader, resizes: bool) -> Iterator[stoker.Batch]:
    for rows in 4, 9, 2:
        if resizes:
            loader.set_batch_size(rows)
        yield from loader


def find_difference(driver: Driver, config: Config, fields: int) -> str | None:
    base = {"dataset": {"type": "images", "path": "images"}, "batch_size": 4, "shuffle": True}
    config = base | {"workers": 2, "prefetch": 3, "timeout": "20s", "cache_dir": "off"} | config
    with (
        stoker.Loader(config, framework="dlpack") as on_cpu,
        stoker.Loader(config, framework="dlpack", device="cuda:0", finish="device") as on_gpu,
    ):
        if on_gpu.info["finished_fields"] != fields:
            return f"not {fields} fields: {on_gpu.info['finish_reason']}"
        both = (three_epochs(loader, "bucket" not in config) for loader in (on_cpu, on_gpu))
        for wanted, got in zip(*both, strict=True):
            for name, tensor in wanted.items():
                seen = driver.read_bytes(got[name], len(tensor.tobytes()))
                if (got[name].dtype, got[name].shape) != (tensor.dtype, tensor.shape):
                    return f"{name} is {got[name]!r}, not {tensor!r}"
                if not seen == got[name].tobytes() == tensor.tobytes():
                    return f"{name} has other bytes in epoch {got.epoch}, step {got.step}"
    return None


def check_cases(name: str, cases: dict[str, tuple[int, Config]]) -> None:
    warnings.filterwarnings("ignore", "finish: the workers finish")
    write_data()
    driver = Driver()
    found = {case: find_difference(driver, config, n) for case, (n, config) in cases.items()}
    wrong = [f"{case}: {difference}" for case, difference in found.items() if difference]
    details = "; ".join([f"{len(wrong)} of {len(cases)} configs differ from the CPU's", *wrong])
    report("FAILED" if wrong else "ok", name, details)


def check_fallback() -> None:
    """The double translates nothing, so it cannot be kept from it."""
    if os.environ.get("KIT_DOUBLE"):
        skip("finish: device, with no JIT", "this needs a real driver")
    os.environ["CUDA_DISABLE_PTX_JIT"] = os.environ["CUDA_CACHE_DISABLE"] = "1"
    check_cases("finish: device, with no JIT", {"float32 chw": (0, USUAL)})


def images_per_second(batches: Iterator[object], ahead: int) -> float:
    for _ in range(2 * ahead):
        next(batches)
    count, start = 0, time.monotonic()
    while time.monotonic() - start < SECONDS:
        next(batches)
        count += BATCH_SIZE
    return count / (time.monotonic() - start)


def measure(name: str, options: Config) -> None:
    """The two ways take turns. `next` returns only when its batch is whole on the GPU."""
    if not (photos := os.environ.get("KIT_PHOTOS")):
        skip(name, "KIT_PHOTOS names no folder of JPEGs")
    config = image(crop(224), "random_flip", *ending()) | options
    config |= {"dataset": {"type": "images", "path": photos}, "batch_size": BATCH_SIZE}
    config |= {"shuffle": True, "epoch_steps": 10**6, "device": "cuda:0", "cache_dir": "off"}
    with (
        stoker.Loader(config, framework="dlpack", finish="cpu") as on_cpu,
        stoker.Loader(config, framework="dlpack", finish="device") as on_gpu,
    ):
        turns = itertools.cycle([iter(on_cpu), iter(on_gpu)])
        rates = [images_per_second(next(turns), on_gpu.info["prefetch"]) for _ in range(2 * ROUNDS)]
        cpu, gpu = statistics.median(rates[::2]), statistics.median(rates[1::2])
        details = f"{gpu:,.0f} images/s, {gpu / cpu:.2f}x the {cpu:,.0f} of finish: cpu"
        report("-", name, f"{details}; {on_gpu.info['workers']} workers")


CHECKS: Checks = {
    "bytes": partial(check_cases, "finish: device", CASES),
    "fallback": check_fallback,
    "rate": partial(measure, "finish: device, no cache", {"seek_cache": "off"}),
    "rate-cached": partial(measure, "finish: device, pixel cache", {"pixel_cache": "4GiB"}),
}

if __name__ == "__main__":
    if "KIT_PHOTOS" in os.environ:
        os.environ["KIT_PHOTOS"] = os.path.abspath(os.environ["KIT_PHOTOS"])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run(CHECKS, sys.argv[1])
