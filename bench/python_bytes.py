"""Times stoker.Loader on a folder's JPEGs: read natively, or returned as bytes by a Python dataset.

Usage: python_bytes.py native|python FOLDER WORKERS SECONDS [--cpu]
It prints images a second, or with --cpu images for each second of all processes' processor time.
"""

import itertools
import sys
import time
from pathlib import Path
from typing import Any

import stoker

RECIPE = Path(__file__).resolve().parents[1] / "examples/imagenet.yaml"


class Files:
    def __init__(self, paths: list[str], labels: list[int]) -> None:
        self.paths, self.labels = paths, labels

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> dict[str, object]:
        with open(self.paths[index], "rb") as file:
            return {"image": file.read(), "label": self.labels[index]}


def processor_time(loader: stoker.Loader) -> float:
    times = (Path(f"/proc/{pid}/schedstat").read_text().split()[0] for pid in loader.worker_pids)
    return time.process_time() + sum(map(int, times)) / 1e9


def rate(kind: str, folder: str, workers: int, seconds: float, by_cpu: bool) -> float:
    dataset: object = {"type": "images", "path": folder}
    if kind == "python":
        with stoker.Loader(dataset=dataset, workers=0, cache_dir="off") as listing:
            dataset = Files(listing.dataset.paths or [], listing.dataset.targets or [])
    options: dict[str, Any] = {"workers": workers, "seek_cache": "off", "cache_dir": "off"}
    with stoker.Loader(RECIPE, dataset=dataset, **options) as loader:
        clock = (lambda: processor_time(loader)) if by_cpu else time.monotonic
        batches = itertools.chain.from_iterable(itertools.repeat(loader))
        while not all(loader.worker_pids):
            next(batches)
        for duration in seconds / 4, seconds:
            samples, start = 0, clock()
            while (elapsed := clock() - start) < duration:
                samples += len(next(batches)["label"])
        return samples / elapsed


if __name__ == "__main__":
    kind, folder, workers, seconds = sys.argv[1:5]
    print(rate(kind, folder, int(workers), float(seconds), "--cpu" in sys.argv))
