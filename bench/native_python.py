"""What stoker.Loader costs on top of the library, in alternating runs.

Prints its share of the C rate on images (the target is 95%), the trainer's processor time for a
cheap batch, and how soon Ctrl-C ends a wait (the target is 100 ms). Run it with PYTHONPATH=python.
"""

import argparse
import itertools
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import stoker

RECIPE = Path(__file__).resolve().parents[1] / "examples/imagenet.yaml"


def endless(loader: stoker.Loader) -> Iterator[stoker.Batch]:
    return itertools.chain.from_iterable(itertools.repeat(loader))


def python_rate(options: dict[str, Any], framework: Any, seconds: float) -> float:
    """Samples a second, after the warm-up of `stoker bench`."""
    with stoker.Loader(RECIPE, framework=framework, **options) as loader:
        batches = endless(loader)
        for duration in min(seconds / 4, 2), seconds:
            samples, start = 0, time.monotonic()
            while (elapsed := time.monotonic() - start) < duration:
                samples += len(next(batches)["label"])
        return samples / elapsed


def c_rate(options: dict[str, Any], seconds: float) -> float:
    command = [
        sys.executable,
        "-m",
        "stoker",
        "bench",
        str(RECIPE),
        f"--seconds={seconds}",
        "--json",
    ]
    command += [f"{key}={value}" for key, value in options.items()]
    return float(json.loads(subprocess.check_output(command))["samples_per_s"])


def cheap_batch_cost(dataset: dict[str, Any], framework: Any, count: int = 20_000) -> float:
    """Microseconds of this thread's processor time."""
    with stoker.Loader(dataset=dataset, framework=framework, batch_size=64, workers=1) as loader:
        batches = endless(loader)
        for _ in range(2):
            start = time.thread_time()
            for _ in range(count):
                next(batches)
        return (time.thread_time() - start) / count * 1e6


def ctrl_c_delay(dataset: dict[str, Any], after: float) -> float:
    """Milliseconds, with a worker that never answers."""
    hang = stoker.Map(lambda _: time.sleep(3600), stoker.Field("int64"))
    sent: list[float] = []

    def press() -> None:
        sent.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    with stoker.Loader(dataset=dataset, map={"y": hang}, workers=1, shutdown_grace="1ms") as loader:
        try:
            threading.Timer(after, press).start()
            next(iter(loader))
        except KeyboardInterrupt:
            pass
        return (time.monotonic() - sent[0]) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="a folder of class folders")
    parser.add_argument("--frameworks", nargs="+", default=["numpy", "torch", "jax"])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        fields = {"x": f"{folder}/x.npy", "y": f"{folder}/y.npy"}
        np.save(fields["x"], np.zeros((60_000, 784), "uint8"))
        np.save(fields["y"], np.zeros(60_000, "int64"))
        rows = {"type": "arrays", "fields": fields}
        slowest = max(ctrl_c_delay(rows, 0.1 + 0.003 * turn) for turn in range(20))
        print(f"Ctrl-C: {slowest:.0f} ms, the slowest of 20\n")
        options = {"dataset.path": given.images, "workers": given.workers, "cache_dir": folder}
        options["cache_scope"] = "loader"  # or each run would warm the next
        print(
            "| framework | images, share of the C rate | a batch of 64 x 784 bytes |\n|---|---|---|"
        )
        for framework in given.frameworks:
            share = statistics.median(
                python_rate(options, framework, given.seconds) / c_rate(options, given.seconds)
                for _ in range(given.rounds)
            )
            cost = cheap_batch_cost(rows, framework)
            print(f"| {framework} | {share:.1%} | {cost:.1f} us |", flush=True)


if __name__ == "__main__":
    main()
