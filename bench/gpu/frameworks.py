"""The GPU kit's checks of stoker.Loader with PyTorch, JAX and CuPy, and PyTorch's own loader.

Usage: frameworks.py GROUP CHECK prints lines of the table, and frameworks.py GROUP --list names the
checks. With KIT_DEVICE=cpu, those that can do without a GPU run on the CPU, to try this file out.
"""

import contextlib
import ctypes
import importlib
import importlib.util
import itertools
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import stoker

DEVICE = os.environ.get("KIT_DEVICE", "cuda:0")
HAS_GPU = DEVICE != "cpu"
ROWS, WIDTH, BATCHES = 4096, 4096, 40
MATRIX = 4096 if HAS_GPU else 64
# As in kit.c.
ROW_BYTES, BATCH_SIZE, TABLE_ROWS, SECONDS = 3 * 224 * 224, 256, 4096, 4
STEP_SECONDS = 0.010
NON_BLOCKING = 1

Checks = Mapping[str, Callable[[], object]]


def report(verdict: str, name: str, details: str) -> None:
    print(verdict, name, details, sep="\t", flush=True)


def skip(name: str, why: str) -> None:
    report("skipped", name, why)
    sys.exit(0)


def need(module: str, has_gpu: Callable[[Any], object]) -> Any:
    """Ends the process if the framework is absent or sees no GPU. One that is broken raises."""
    if importlib.util.find_spec(module) is None:
        skip(module, f"{sys.executable} does not have it")
    framework = importlib.import_module(module)
    if HAS_GPU and not has_gpu(framework):
        skip(module, f"version {framework.__version__} sees no GPU")
    if sys.argv[-1] == "--list":
        report("-", module, f"version {framework.__version__}")
    return framework


def need_torch() -> Any:
    return need("torch", lambda torch: torch.cuda.device_count())


def run(checks: Checks, name: str) -> None:
    if name == "--list":
        print(*checks, sep="\n")
    else:
        checks[name]()


@contextlib.contextmanager
def open_rows(framework: Any, device: str, pin: str = "auto") -> Iterator[stoker.Loader]:
    """Row i of the field x is all i."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "x.npy"
        np.save(path, np.arange(ROWS, dtype="int32").repeat(WIDTH).reshape(ROWS, WIDTH))
        config = {"dataset": {"type": "arrays", "fields": {"x": path}}, "batch_size": 64}
        config |= {"shuffle": True, "device": device, "pin": pin, "timeout": "20s"}
        with stoker.Loader(config, framework=framework) as loader:
            yield loader


def report_sums(name: str, got: list[Any], expected: list[int], promised: bool = True) -> None:
    """One number for each batch."""
    pairs = enumerate(zip(map(int, got), expected, strict=True))
    wrong = [f"batch {n} gave {a}, not {b}" for n, (a, b) in pairs if a != b]
    verdict = "-" if not promised else "FAILED" if wrong else "ok"
    report(verdict, name, "; ".join([f"{len(wrong)} of {len(got)} wrong", *wrong[:3]]))


def expected_sum(batch: stoker.Batch) -> int:
    return int(sum(batch.index.tolist())) * WIDTH


class Driver:
    def __init__(self) -> None:
        self.library, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, function: str, *arguments: object) -> None:
        if result := getattr(self.library, function)(*arguments):
            name = ctypes.c_char_p()
            self.library.cuGetErrorName(result, ctypes.byref(name))
            raise RuntimeError(f"{function} gave {name.value!r} ({result})")

    def read_bytes(self, tensor: Any, size: int, stream: int | None = None) -> bytes:
        """Through a legacy capsule, whose struct begins with the tensor's address."""
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        capsule = tensor.__dlpack__(stream=stream)
        address = ctypes.c_void_p.from_address(pointer_of(capsule, b"dltensor"))
        seen, on = ctypes.create_string_buffer(size), ctypes.c_void_p(stream)
        self.call("cuMemcpyDtoHAsync_v2", seen, address, ctypes.c_size_t(size), on)
        self.call("cuStreamSynchronize", on)
        return seen.raw


def check_package(name: str, destroys_streams: bool) -> None:
    wrong_values, stream = [], ctypes.c_void_p()
    with open_rows("dlpack", "cuda:0") as loader:
        driver = Driver()
        for batch in itertools.islice(loader, BATCHES):
            if destroys_streams:
                driver.call("cuStreamCreate", ctypes.byref(stream), NON_BLOCKING)
            wanted = batch.index.astype("int32").repeat(WIDTH)
            seen = driver.read_bytes(batch["x"], wanted.nbytes, stream.value)
            wrong_values.append((np.frombuffer(seen, "int32") != wanted).sum())
            if destroys_streams:
                driver.call("cuStreamDestroy_v2", stream)
    report_sums(name, wrong_values, [0] * BATCHES)


def package_checks() -> Checks:
    """With the driver alone."""
    return {
        "bytes": partial(check_package, "device batches, Python", False),
        "destroyed-streams": partial(check_package, "streams destroyed early", True),
    }


def keep_busy(matrix: Any) -> None:
    busy = matrix
    for _ in range(8):
        busy = busy @ matrix


def read_late(
    name: str,
    rows: contextlib.AbstractContextManager[stoker.Loader],
    matrix: Any,
    take: Callable[[stoker.Batch], Any] = lambda batch: batch["x"],
    *,
    promised: bool = True,
    step_on: Callable[[], Any] = contextlib.nullcontext,
) -> None:
    """Queues long work and then a sum of the batch, drops the batch, and goes on."""
    sums, expected = [], []
    with rows as loader:
        for batch in itertools.islice(loader, BATCHES):
            expected.append(expected_sum(batch))
            with step_on():
                keep_busy(matrix)
                sums.append(take(batch).sum())
        report_sums(f"late read, {name}", sums, expected, promised)


def new_matrix(torch: Any, device: str = DEVICE) -> Any:
    return torch.zeros(MATRIX, MATRIX, device=device)


def on_stream(torch: Any, side: bool) -> Any:
    return torch.cuda.stream(torch.cuda.Stream()) if side and HAS_GPU else contextlib.nullcontext()


def check_is_pinned(torch: Any) -> None:
    with open_rows("torch", "cpu") as loader:
        x = next(iter(loader))["x"]
        before = x.is_pinned()
        new_matrix(torch)
        details = f"{before} before torch starts CUDA, {x.is_pinned()} after; {loader!r}"
        report("ok" if x.is_pinned() or not HAS_GPU else "FAILED", "torch's is_pinned", details)


def check_late_read(torch: Any, source: str, side: bool) -> None:
    def take(batch: stoker.Batch) -> Any:
        return batch["x"].to(DEVICE, non_blocking=True)

    name = f"torch, {source}, {'side' if side else 'default'} stream"
    with on_stream(torch, side):
        read_late(name, open_rows("torch", source), new_matrix(torch), take)


def check_other_gpu(torch: Any, source: str) -> None:
    """The GPU whose stream makes the copy is busy, and is not the current one."""
    name = f"torch, {source} to cuda:1"
    if torch.cuda.device_count() < 2:
        skip(f"late read, {name}", "there is one GPU")
    copying = 1 if source == "cpu" else 0
    streams, matrix = (
        [torch.cuda.Stream(gpu) for gpu in (0, 1)],
        new_matrix(torch, f"cuda:{copying}"),
    )

    @contextlib.contextmanager
    def step_on() -> Iterator[None]:
        with torch.cuda.stream(streams[copying]), torch.cuda.stream(streams[1 - copying]):
            yield
        torch.cuda.current_stream(1).wait_stream(streams[1])  # where the sums are read

    def take(batch: stoker.Batch) -> Any:
        batch.index = batch.valid = None  # a copy of pageable tensors could wait for the stream
        return batch.to("cuda:1", non_blocking=True)["x"]

    read_late(name, open_rows("torch", source), matrix, take, step_on=step_on)


def check_capture(torch: Any) -> None:
    matrix = new_matrix(torch)
    with open_rows("torch", DEVICE) as loader:
        matrix += 1
        with torch.cuda.graph(torch.cuda.CUDAGraph(), capture_error_mode="global"):
            # Few, since a slot that the capturing stream was given returns only afterwards.
            for _ in itertools.islice(loader, 2):
                matrix += 1
    report("ok", "graph capture, torch", "with batches taken meanwhile")


LEFT_OPEN = contextlib.ExitStack()


def check_exit(torch: Any) -> None:
    """Ends with a loader open, and a fence behind long work."""
    batches = iter(LEFT_OPEN.enter_context(open_rows("torch", DEVICE)))
    keep_busy(new_matrix(torch))
    next(batches)["x"].sum()


def torch_checks() -> Checks:
    torch = need_torch()
    checks: dict[str, Callable[..., None]] = {
        "is-pinned": check_is_pinned,
        "late": partial(check_late_read, source=DEVICE, side=False),
        "late-side-stream": partial(check_late_read, source=DEVICE, side=True),
        "late-pinned": partial(check_late_read, source="cpu", side=False),
        "late-pinned-side-stream": partial(check_late_read, source="cpu", side=True),
        "exit": check_exit,
        "stock-loader": measure_torch,
    }
    if HAS_GPU:
        checks["late-other-gpu"] = partial(check_other_gpu, source=DEVICE)
        checks["late-pinned-other-gpu"] = partial(check_other_gpu, source="cpu")
        checks["capture"] = check_capture
    return {name: partial(check, torch) for name, check in checks.items()}


def cupy_checks() -> Checks:
    cupy = need("cupy", lambda cupy: cupy.is_available())

    def check(name: str, step_on: Callable[[], Any]) -> None:
        rows, matrix = open_rows("dlpack", DEVICE), cupy.zeros((MATRIX // 2,) * 2, "float32")
        read_late(name, rows, matrix, lambda b: cupy.from_dlpack(b["x"]), step_on=step_on)

    return {
        "late": partial(check, "CuPy", contextlib.nullcontext),
        "late-brief-streams": partial(check, "CuPy, a stream for each step", cupy.cuda.Stream),
    }


def jax_checks() -> Checks:
    """JAX does not name the stream that it computes on, so only a copy of its own is promised."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax = need("jax", lambda jax: jax.default_backend() == "gpu")

    def check(name: str, *options: str, **how: Any) -> None:
        read_late(name, open_rows(*options), jax.numpy.zeros((MATRIX, MATRIX)), **how)

    def view(batch: stoker.Batch) -> Any:
        return jax.numpy.from_dlpack(batch["x"])

    return {
        "late": partial(check, "JAX", "jax", DEVICE),
        "late-host": partial(check, "JAX, from the host", "jax", "cpu", "off"),
        "late-view": partial(check, "JAX, no copy", "dlpack", DEVICE, take=view, promised=False),
    }


def torch_batches(torch: Any) -> Iterator[Any]:
    """The rows of benchmarks.c, from a DataLoader with pin_memory and non_blocking."""
    table = torch.ones(TABLE_ROWS, ROW_BYTES, dtype=torch.uint8)
    order = torch.randint(TABLE_ROWS, (1 << 22,)).tolist()
    workers = min(len(os.sched_getaffinity(0)), 32)
    loader = torch.utils.data.DataLoader(
        table, BATCH_SIZE, sampler=order, num_workers=workers, pin_memory=HAS_GPU
    )
    return (batch.to(DEVICE, non_blocking=True) for batch in loader)


def seconds_per_call(step: Callable[[], object], finish: Callable[[], object]) -> float:
    """After as long again to warm up, which also uses up what was fetched ahead."""
    for _ in range(2):
        finish()
        calls, start = 0, time.monotonic()
        while time.monotonic() - start < SECONDS:
            step()
            calls += 1
    finish()
    return (time.monotonic() - start) / calls


def measure_torch(torch: Any) -> None:
    finish = torch.cuda.synchronize if HAS_GPU else torch.cpu.synchronize
    batches = torch_batches(torch)
    next(batches)
    rate = ROW_BYTES * BATCH_SIZE / 1e9 / seconds_per_call(lambda: next(batches), finish)
    verdict, details = "-", f"{rate:.2f} GB/s"
    if ratio := float(os.environ.get("KIT_RATE") or 0) / rate:
        verdict = "met" if ratio >= 5 else "missed"
        details += f"; stoker is {ratio:.1f}x that (target 5x)"
    report(verdict, "to the device, PyTorch's loader", details)

    def step(fetch: bool) -> None:
        if fetch:
            next(batches)
        finish()
        time.sleep(STEP_SECONDS)

    alone = seconds_per_call(lambda: step(False), finish)
    fed = seconds_per_call(lambda: step(True), finish)
    details = f"waits {1 - alone / fed:.2%} of its time, with a sleep for the step"
    report("-", "a 10 ms step, PyTorch's loader", details)


GROUPS = {"package": package_checks, "torch": torch_checks, "cupy": cupy_checks, "jax": jax_checks}

if __name__ == "__main__":
    run(GROUPS[sys.argv[1]](), sys.argv[2])
