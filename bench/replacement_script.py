"""The same Python dataset and arguments, under torch's DataLoader or under stoker's.

    replacement_script.py CASE WORKERS

It first answers with its version. For each line `torch` or `stoker` that it then reads, it runs an
epoch of a new loader and answers with the rates.
"""

import io
import json
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import stoker.torch
import torch
import torch.utils.data
from peer_process import version_of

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


# The dataset and the batch size.
CASES: dict[str, tuple[Callable[[], Any], int]] = {
    "large-arrays": (lambda: Rows(25600, 4096, (224, 224, 3), False), 256),
    "large-tensors": (lambda: Rows(25600, 4096, (224, 224, 3), True), 256),
    "small-arrays": (lambda: Rows(120000, 60000, (28, 28), False), 64),
    "small-tensors": (lambda: Rows(120000, 60000, (28, 28), True), 64),
    "decoding": (lambda: Photographs(3072), 64),
}
LOADERS = {"torch": torch.utils.data.DataLoader, "stoker": stoker.torch.DataLoader}


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def run(kind: Any, dataset: Any, batch_size: int, workers: int) -> dict[str, float]:
    start, cpu = time.perf_counter(), cpu_seconds()
    loader = kind(dataset, batch_size, shuffle=True, num_workers=workers)
    arrivals = [(time.perf_counter(), len(labels)) for _, labels in loader]
    del loader
    rows = sum(size for _, size in arrivals)
    assert rows == len(dataset)
    later_rows = sum(size for _, size in arrivals[WARM_UP:])
    return {
        "steady": later_rows / (arrivals[-1][0] - arrivals[WARM_UP - 1][0]),
        "whole": rows / (time.perf_counter() - start),
        "per_cpu_second": rows / (cpu_seconds() - cpu),
    }


def main() -> None:
    make, batch_size = CASES[sys.argv[1]]
    dataset = make()
    print(json.dumps(version_of("torch")), flush=True)
    for line in sys.stdin:
        rates = run(LOADERS[line.strip()], dataset, batch_size, int(sys.argv[2]))
        print(json.dumps(rates), flush=True)


if __name__ == "__main__":
    main()
