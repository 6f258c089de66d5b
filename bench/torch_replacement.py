#!/usr/bin/env python3
"""stoker.torch.DataLoader against torch's, on the same Python dataset with the same arguments.

Runs alternate, and each ratio is the median of those of the pairs. The targets are for the steady
rate. "Whole run" also counts starting and stopping the workers, and the first touch of memory.
"""

import argparse
import io
import resource
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import stoker.torch
import torch
import torch.utils.data

WARM_UP = 12


class Rows(torch.utils.data.Dataset[Any]):
    """`length` rows, which go round a table of `distinct` ones."""

    def __init__(self, length: int, distinct: int, shape: tuple[int, ...], tensors: bool) -> None:
        table = np.random.default_rng(0).integers(0, 256, (distinct, *shape), dtype=np.uint8)
        self.table: Any = torch.from_numpy(table) if tensors else table
        self.length = length
        self.distinct = distinct

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> tuple[Any, int]:
        return self.table[index % self.distinct], index % 1000


class Photographs(torch.utils.data.Dataset[Any]):
    """JPEGs in memory, through Pillow and torchvision's usual training recipe."""

    def __init__(self, length: int) -> None:
        from PIL import Image
        from torchvision import transforms

        self.files = []
        for seed in range(32):
            blots = np.random.default_rng(seed).integers(0, 256, (94, 125, 3), dtype=np.uint8)
            file = io.BytesIO()
            Image.fromarray(blots).resize((500, 375)).save(file, "JPEG", quality=90)
            self.files.append(file.getvalue())
        self.open = Image.open
        self.length = length
        self.transform = transforms.Compose(
            [
                transforms.RandomResizedCrop(224),
                transforms.RandomHorizontalFlip(),
                transforms.ToTensor(),
                transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
            ]
        )

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> tuple[Any, int]:
        image = self.open(io.BytesIO(self.files[index % len(self.files)])).convert("RGB")
        return self.transform(image), index % 1000


# The dataset, the batch size and the ratio to reach.
CASES: dict[str, tuple[Callable[[], Any], int, float]] = {
    "150KB-arrays": (lambda: Rows(25600, 4096, (224, 224, 3), False), 256, 4),
    "150KB-tensors": (lambda: Rows(25600, 4096, (224, 224, 3), True), 256, 4),
    "784B-arrays": (lambda: Rows(120000, 60000, (28, 28), False), 64, 3),
    "784B-tensors": (lambda: Rows(120000, 60000, (28, 28), True), 64, 6),
    "decoding": (lambda: Photographs(3072), 64, 1),
}


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


class Run(NamedTuple):
    steady: float  # rows a second, after the first WARM_UP batches
    whole: float  # the same from building the loader to its workers' end
    per_cpu_second: float


def run(kind: Any, dataset: Any, batch_size: int, options: Any) -> Run:
    start, cpu = time.perf_counter(), cpu_seconds()
    loader = kind(
        dataset,
        batch_size,
        shuffle=True,
        num_workers=options.workers,
        persistent_workers=options.persistent,
    )
    arrivals = [
        (time.perf_counter(), len(labels)) for _ in range(options.epochs) for _, labels in loader
    ]
    del loader
    rows = sum(size for _, size in arrivals)
    assert rows == options.epochs * len(dataset)
    return Run(
        sum(size for _, size in arrivals[WARM_UP:]) / (arrivals[-1][0] - arrivals[WARM_UP - 1][0]),
        rows / (time.perf_counter() - start),
        rows / (cpu_seconds() - cpu),
    )


def compare(name: str, options: Any) -> bool:
    make, batch_size, target = CASES[name]
    dataset = make()
    theirs, ours = [], []
    for _ in range(options.runs):
        theirs.append(run(torch.utils.data.DataLoader, dataset, batch_size, options))
        ours.append(run(stoker.torch.DataLoader, dataset, batch_size, options))
    ratios = np.array(ours) / np.array(theirs)
    ratio = Run(*np.median(ratios, axis=0))
    rates = [statistics.median(one.steady for one in side) for side in (theirs, ours)]
    print(
        f"{name:14} torch {rates[0]:8,.0f}/s  stoker {rates[1]:8,.0f}/s  {ratio.steady:5.2f}x "
        f"({ratios[:, 0].min():.2f} to {ratios[:, 0].max():.2f}; target {target}x)  "
        f"whole run {ratio.whole:5.2f}x  per CPU second {ratio.per_cpu_second:5.2f}x",
        flush=True,
    )
    return bool(ratio.steady >= target)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--persistent", action="store_true")
    options = parser.parse_args()
    for name in set(options.cases) - set(CASES):
        parser.error(f"there is no case {name!r}")
    print(f"torch {torch.__version__}, {options.workers} workers")
    return 0 if all([compare(name, options) for name in options.cases or CASES]) else 1


if __name__ == "__main__":
    sys.exit(main())
