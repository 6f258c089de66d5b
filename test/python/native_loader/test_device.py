"""The GPU paths, on the test double of the driver. This shows nothing about hardware."""

import functools

import numpy as np
import pytest
import stoker
from cuda_rig import Double
from native_rig import in_own_process, numbers, open_capsule, texts, wait_until


def late_read_is_right(double, handle, loader, tell_stream):
    """Reads the first batch's x on the stream, once the rest of the epoch has passed."""
    seen = np.zeros(16, "float32")
    loader.seek(0)
    batches = iter(loader)
    batch = next(batches)
    tell_stream(batch)
    address = open_capsule(capsule := batch["x"].__dlpack__())[2].data
    for _ in range(7):  # the pool grows now, since that waits for every stream
        _ = next(batches), next(batches), next(batches)
    double.read_when_let_go(handle, seen, address)
    del batch, capsule, _
    assert sum(1 for _ in batches) == len(loader) - 22
    double.let_go()
    return seen.tolist() == list(range(16))


@in_own_process
def test_memory_is_kept_for_the_consumers_stream(tmp_path):
    double = Double()
    handle = double.new_stream()
    is_right = functools.partial(late_read_is_right, double, handle)
    config = numbers(tmp_path, 200) | {"framework": "dlpack", "prefetch": 2}
    with stoker.Loader(**config, device="cuda") as loader:
        assert "device='cuda:0', pin='register'" in repr(loader)
        assert is_right(loader, lambda b: b["x"].__dlpack__(stream=handle))
        assert is_right(loader, lambda b: b.record_stream(handle))
        wait_until(lambda: not is_right(loader, lambda b: None))  # the control
    for pin in "register", "staging":
        with stoker.Loader(**config, pin=pin) as loader:
            assert is_right(loader, lambda b: b.record_stream(handle))
            # A framework's current stream needs no call.
            streams = [handle]
            loader._framework.stream = lambda _, streams=streams: streams.pop() if streams else 0
            assert is_right(loader, lambda b: None)
    leaks = b"context references: 1, streams: 1"  # the test's own
    wait_until(lambda: double.leaks() == leaks)


@in_own_process
def test_what_the_host_can_do_with_a_device_batch(tmp_path):
    Double()
    config = texts(tmp_path, ["one", "two"]) | {"device": "cuda", "batch_size": 2}
    with pytest.raises(stoker.ConfigError, match="framework"):
        stoker.Loader(config)
    with stoker.Loader(config, framework="dlpack") as loader:
        (batch,) = loader
    n = batch["n"]
    assert batch["text"] == ["one", "two"] and batch.index.tolist() == [0, 1]
    assert n.device == "cuda:0" and n.__dlpack_device__() == (2, 0)
    assert list(open_capsule(capsule := n.__dlpack__(stream=1))[2].device) == [2, 0] and capsule
    assert np.from_dlpack(n, device="cpu").tolist() == [0, 1]
    for refused in memoryview, lambda n: n.__dlpack__(dl_device=(1, 0), copy=False):
        with pytest.raises(BufferError):
            refused(n)
    with pytest.raises(ValueError, match="stream"):
        n.__dlpack__(stream=0)


@in_own_process
def test_a_missing_gpu_is_a_device_error(tmp_path):
    Double()
    with pytest.raises(stoker.DeviceError, match="device"):
        stoker.Loader(numbers(tmp_path), device="cuda:63", framework="dlpack")
