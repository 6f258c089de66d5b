"""Streams of other GPUs, and streams that their owners destroy, on the driver's test double."""

import sys
import threading
import types
import weakref
from ctypes import c_void_p

import numpy as np
import stoker
from cuda_rig import Double, give_torch_streams
from native_rig import arrays, in_own_process, open_capsule, wait_until

WIDTH = 50_000


def open_rows(folder, **options):
    """Row i is all i."""
    x = np.arange(30, dtype="int32").repeat(WIDTH).reshape(-1, WIDTH)
    return stoker.Loader(arrays(folder, x=x), batch_size=1, prefetch=3, timeout="60s", **options)


def address_of(batch):
    return open_capsule(_capsule := batch._pinned.__dlpack__())[2].data


def assert_late_read_is_right(double, loader, guard):
    """`guard` takes a batch and a function that queues a slow read of it on a stream."""
    seen = np.full(WIDTH, -1, "int32")
    loader.seek(0)
    batches = iter(loader)
    batch = next(batches)
    address = address_of(batch)
    guard(batch, lambda handle, gpu: double.read_when_let_go(handle, seen, address, gpu))
    del batch
    assert sum(1 for _ in batches) == len(loader) - 1
    double.let_go()
    assert not seen.any()


def with_torch(gpus):
    import torch

    double = Double(gpus)
    give_torch_streams(torch, double)
    torch.Tensor.to = lambda tensor, *_, **__: tensor
    return torch, double


@in_own_process
def test_a_copy_to_another_gpu_is_guarded_on_the_stream_that_makes_it(tmp_path):
    torch, double = with_torch(gpus=2)
    streams = [torch.cuda.Stream(gpu) for gpu in (0, 1)]

    def copy(target, copying_gpu):
        def guard(batch, read):
            # The other GPU comes last, and so is the current one.
            with torch.cuda.stream(streams[copying_gpu]), torch.cuda.stream(streams[~copying_gpu]):
                read(streams[copying_gpu].cuda_stream, copying_gpu)
                batch.to(target, non_blocking=True)

        return guard

    with open_rows(tmp_path, framework="torch", pin="register") as loader:
        for target in "cuda:1", 1, torch.device("cuda", 1):
            assert_late_read_is_right(double, loader, copy(target, 1))
    with open_rows(tmp_path, framework="dlpack", device="cuda:0") as loader:
        for target in "cuda:1", "cpu", torch.float16:
            assert_late_read_is_right(double, loader, copy(target, 0))
    assert double.count_calls("cuCtxSynchronize") == 6 * 2  # those of let_go alone


@in_own_process
def test_a_pinned_batch_is_guarded_on_any_gpu(tmp_path):
    torch, double = with_torch(gpus=2)
    side = torch.cuda.Stream(1)

    def on_the_default_stream(batch, read):
        read(0, 1)
        threading.Timer(1, double.control, ["let_go"]).start()  # every batch waits for that stream

    with open_rows(tmp_path, framework="torch", pin="register") as loader:
        assert_late_read_is_right(double, loader, on_the_default_stream)
        for stream in side, side.cuda_stream:

            def guard(batch, read, stream=stream):
                batch.record_stream(stream)
                read(side.cuda_stream, 1)

            assert_late_read_is_right(double, loader, guard)


def with_cupy(double):
    """As much of CuPy as shows: a stream is destroyed with its object."""

    class Stream:
        def __init__(self):
            self.ptr, self.device_id = double.new_stream(), 0
            weakref.finalize(self, double.call, "cuStreamDestroy_v2", c_void_p(self.ptr))

    current = []
    cuda = types.SimpleNamespace(Stream=Stream, get_current_stream=lambda: current[-1])
    sys.modules["cupy"] = types.SimpleNamespace(cuda=cuda)
    return Stream, current


@in_own_process
def test_cupy_s_streams_are_kept_until_they_are_fenced(tmp_path):
    double = Double()
    Stream, current = with_cupy(double)

    def export(batch, read):
        current.append(Stream())
        batch["x"].__dlpack__(stream=current[-1].ptr)
        read(current[-1].ptr, 0)
        current.pop()

    def record(batch, read):
        batch.record_stream(stream := Stream())
        read(stream.ptr, 0)

    with open_rows(tmp_path, framework="dlpack", device="cuda") as loader:
        for guard in export, record, export:
            assert_late_read_is_right(double, loader, guard)
        assert double.count_calls("cuCtxSynchronize") == 3  # those of let_go alone
        assert double.count_calls("cuStreamDestroy_v2") == 2  # only the last is still held


@in_own_process
def test_a_stream_with_no_known_owner_may_be_destroyed_at_any_time(tmp_path):
    import jax

    torch, double = with_torch(gpus=2)

    def export(batch, handle, gpu):
        batch["x"].__dlpack__(stream=handle)

    def record(batch, handle, gpu):
        batch.record_stream(handle)

    def wrap(batch, handle, gpu):
        with torch.cuda.stream(stream := torch.cuda.ExternalStream(handle, gpu)):
            batch.record_stream(stream)
            export(batch, handle, gpu)

    with open_rows(tmp_path, framework="dlpack", device="cuda:0") as loader:
        for tell, gpu in (export, 0), (record, 0), (record, 1), (wrap, 0):

            def guard(batch, read, tell=tell, gpu=gpu):
                tell(batch, handle := double.new_stream(gpu), gpu)
                read(handle, gpu)
                double.call("cuStreamDestroy_v2", c_void_p(handle))

            assert_late_read_is_right(double, loader, guard)
    assert not jax._src.xla_bridge.backends_are_initialized()


@in_own_process
def test_streams_of_torch_and_jax_leave_a_capture_alone(tmp_path):
    import jax

    torch, double = with_torch(gpus=1)
    of_torch, of_jax = torch.cuda.Stream(), double.new_stream()
    jax.local_devices()
    gpu = types.SimpleNamespace(platform="gpu", get_stream_for_external_ready_events=lambda: of_jax)
    jax._src.xla_bridge.local_devices = lambda: [gpu]
    with double.capture(double.new_stream()), torch.cuda.stream(of_torch):
        with open_rows(tmp_path, framework="dlpack", device="cuda") as loader:
            for batch in loader:
                for handle in of_torch.cuda_stream, of_jax:
                    batch["x"].__dlpack__(stream=handle)
            del batch
        wait_until(lambda: b"events" not in double.leaks())
