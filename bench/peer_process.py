"""Runs one of the loaders in peers.py, whenever it is asked to.

    peer_process.py LOADER PACKAGE PATH BATCH_SIZE WORKERS SETTING

It answers in lines of JSON: first with what its batches hold, and then, for each number of seconds
that it reads, with its samples a second over that time.
"""

import importlib.metadata
import json
import os
import sys
import time
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import bucket_peers
import detection_peers
import numpy as np
import parquet_peers
import peers
import speech_peers
import text_peers
import video_peers

BATCHES_DESCRIBED = 6


def describe(batches: Iterable[Any]) -> dict[str, Any]:
    """Shape, dtype, and the mean and deviation of each channel of images, or else of everything."""
    means, squares = [], []
    for batch in batches:
        array = np.asarray(batch.as_array() if hasattr(batch, "as_array") else batch)
        axes = (0, 2, 3) if array.ndim == 4 else None
        means.append(array.mean(axes, dtype=np.float64))
        squares.append(np.square(array, dtype=np.float32).mean(axes, dtype=np.float64))
    mean = np.atleast_1d(np.mean(means, 0))
    deviation = np.sqrt(np.mean(squares, 0) - mean**2)
    return {
        "type": f"{array.dtype}{list(array.shape)}",
        "mean": mean.tolist(),
        "deviation": deviation.tolist(),
    }


def rate(batches: peers.Batches, job: peers.Job, seconds: float) -> float:
    """Workers deliver in bursts, so the clock is read after a batch from each."""
    burst, samples, start = max(job.workers, 1), 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        samples += sum(len(next(batches)) for _ in range(burst))
    return samples / elapsed


def version_of(packages: str) -> str:
    def version(name: str) -> str:
        try:
            return importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            return str(importlib.import_module(name).__version__)

    return ", ".join(f"{name} {version(name)}" for name in packages.split(","))


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what the libraries print is no answer
    loader, packages, path, batch_size, workers, setting = sys.argv[1:]
    job = peers.Job(Path(path), int(batch_size), int(workers), setting)
    sys.argv[1:] = []  # Grain parses them
    loaders = vars(text_peers) | vars(peers) | vars(bucket_peers) | vars(parquet_peers)
    loaders |= vars(speech_peers) | vars(detection_peers)
    loaders |= video_peers.LOADERS
    batches = loaders[loader](job)
    description = describe(islice(batches, BATCHES_DESCRIBED))
    # What was prefetched meanwhile must not count.
    for _ in range(4 * job.workers):
        next(batches)
    print(json.dumps({**description, "version": version_of(packages)}), file=answers)
    for line in sys.stdin:
        rate(batches, job, float(line) / 8)
        print(rate(batches, job, float(line)), file=answers)


if __name__ == "__main__":
    main()
