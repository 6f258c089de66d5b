"""The GPU kit's checks of stoker.torch.DataLoader.

Usage: torch_loader.py CHECK prints lines of the table, and torch_loader.py --list names the checks.
With KIT_DEVICE=cpu, what can do without a GPU runs on the CPU, to try this file out.
"""

import itertools
import os
import sys
import time
import types
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import frameworks
from frameworks import (
    BATCH_SIZE,
    BATCHES,
    DEVICE,
    HAS_GPU,
    ROW_BYTES,
    TABLE_ROWS,
    WIDTH,
    Checks,
    keep_busy,
    need_torch,
    new_matrix,
    on_stream,
    report,
)

torch = need_torch()

from stoker.torch import DataLoader  # noqa: E402

ROWS_IN_BATCH, SECONDS = 64, 2
SENT_EVENTS: list[Any] = []


class Rows:
    """Row i is all i."""

    def __init__(self, device: str = "cpu") -> None:
        self.device = device

    def __len__(self) -> int:
        return BATCHES * ROWS_IN_BATCH

    def __getitem__(self, index: int) -> Any:
        return torch.full((WIDTH,), index, dtype=torch.int32, device=self.device)


class Custom:
    def __init__(self, rows: Any) -> None:
        self.rows = rows

    def pin_memory(self) -> "Custom":
        return Custom(self.rows.pin_memory())

    def to(self, device: Any) -> "Custom":
        return Custom(self.rows.to(device, non_blocking=True))


def nested(samples: list[Any]) -> Any:
    rows = torch.utils.data.default_collate(samples)
    return {"pair": (rows, ["text", rows[:, 0].clone()]), "custom": Custom(rows + 0)}


def opaque(samples: list[Any]) -> Any:
    """Something that device= cannot look into, so that its rows stay on the host."""
    return types.SimpleNamespace(rows=torch.utils.data.default_collate(samples))


def open_rows(workers: int = 2, made_on: str = "cpu", **options: Any) -> Any:
    return DataLoader(Rows(made_on), ROWS_IN_BATCH, num_workers=workers, **options)


def report_sums(name: str, sums: list[Any]) -> None:
    expected = torch.arange(len(Rows())).view(BATCHES, -1).sum(1) * WIDTH
    frameworks.report_sums(name, sums, expected.tolist())


def copy(rows: Any) -> Any:
    return rows.to(DEVICE, non_blocking=True)


def check_late_reads(name: str, take: Callable[[Any], Any], **options: Any) -> None:
    """Queues long work and then a sum of the batch, drops the batch, and goes on."""
    for side in False, True:
        with on_stream(torch, side):
            matrix, sums = new_matrix(torch), []
            for batch in open_rows(**options):
                keep_busy(matrix)
                sums.append(take(batch).sum())
                del batch
            report_sums(f"{name}, {'side' if side else 'default'} stream", sums)


def check_capture(name: str, **options: Any) -> None:
    """Forking is no part of it, so the workers start first."""
    counter, batches = torch.zeros(1, device=DEVICE) + 1, iter(open_rows(**options))
    with torch.cuda.graph(torch.cuda.CUDAGraph(), capture_error_mode="global"):
        kept = list(itertools.islice(batches, BATCHES // 2))
        counter += 1
    report_sums(f"graph capture, {name}", [rows.sum() for rows in (*kept, *batches)])


def check_epochs() -> None:
    """Memory that is stranded on an old stream shows as growth with every epoch."""
    loader, reserved = open_rows(device=DEVICE), []
    for _ in range(12):
        sum(int(rows.sum()) for rows in loader)
        reserved.append(torch.cuda.memory_reserved() >> 20)
    verdict = "ok" if reserved[-1] <= 2 * reserved[1] else "FAILED"
    report(verdict, "device=, memory over epochs", f"MiB reserved: {reserved}")


def check_arrival(name: str, has_arrived: Callable[[Any], bool], **options: Any) -> None:
    """Also keeps every batch, and sees the thread end."""
    batches = iter(open_rows(collate_fn=nested, **options))
    thread, kept = batches._pin_memory_thread, list(batches)
    tensors = [t for b in kept for t in (b["pair"][0], b["pair"][1][1], b["custom"].rows)]
    count = sum(map(has_arrived, tensors))
    verdict = "ok" if count == len(tensors) and not thread.is_alive() else "FAILED"
    details = f"{count} of {len(tensors)} tensors; the thread lives on: {thread.is_alive()}"
    report(verdict, f"{name}, nested batches", details)
    report_sums(f"{name}, every batch kept", [batch["pair"][0].sum() for batch in kept])


def with_event(samples: list[Any]) -> Any:
    rows, event = torch.utils.data.default_collate(samples), torch.cuda.Event(interprocess=True)
    event.record()
    SENT_EVENTS.append(event)  # the trainer can open one only while it lives here
    return rows, event


def check_workers_on_the_gpu() -> None:
    sums = []
    for rows, event in open_rows(1, DEVICE, multiprocessing_context="spawn", collate_fn=with_event):
        event.wait()
        sums.append(int(rows.sum()))
        del rows, event
    report_sums("a worker's CUDA tensors and events", sums)


def gigabytes_per_second(batches: Iterator[Any]) -> float:
    finish = torch.cuda.synchronize if HAS_GPU else torch.cpu.synchronize
    for _ in range(2):  # the first round warms up, and uses up what was fetched ahead
        count, start = 0, time.monotonic()
        while time.monotonic() - start < SECONDS:
            copy(next(batches))
            count += 1
        finish()
    return count * BATCH_SIZE * ROW_BYTES / 1e9 / (time.monotonic() - start)


def measure(name: str, **options: Any) -> None:
    """The rows of benchmarks.c, which frameworks.py also puts through PyTorch's loader."""
    table = torch.ones(TABLE_ROWS, ROW_BYTES, dtype=torch.uint8)
    order = itertools.cycle(torch.randperm(TABLE_ROWS).tolist())
    workers = min(len(os.sched_getaffinity(0)), 32)
    batches = iter(DataLoader(table, BATCH_SIZE, sampler=order, num_workers=workers, **options))
    next(batches)
    report("-", f"to the device, {name}", f"{gigabytes_per_second(batches):.2f} GB/s")


late = partial(partial, check_late_reads, device=DEVICE)
CHECKS: Checks = {
    "late-pinned": late("pin_memory", copy, device=None, pin_memory=HAS_GPU),
    "late": late("device=", lambda rows: rows),
    "late-no-workers": late("device=, no workers", lambda rows: rows, workers=0),
    "late-own-type": late("device=, own type", lambda b: b["custom"].rows, collate_fn=nested),
    "late-not-moved": late("device=, not moved", lambda b: copy(b.rows), collate_fn=opaque),
    "rate-pinned": partial(measure, "pin_memory", pin_memory=HAS_GPU),
    "rate": partial(measure, "device=", device=DEVICE),
}
GPU_CHECKS: Checks = {
    "nested-pinned": partial(check_arrival, "pin_memory", lambda t: t.is_pinned(), pin_memory=True),
    "nested": partial(check_arrival, "device=", lambda t: t.is_cuda, device=DEVICE),
    "capture-pinned": partial(check_capture, "pin_memory", pin_memory=True),
    "capture": partial(check_capture, "device=", device=DEVICE),
    "epochs": check_epochs,
    "workers-on-gpu": check_workers_on_the_gpu,
}

if __name__ == "__main__":
    frameworks.run({**CHECKS, **(GPU_CHECKS if HAS_GPU else {})}, sys.argv[1])
