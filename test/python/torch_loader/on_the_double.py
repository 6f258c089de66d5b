"""Cases of device= on the driver's test double, one to a process."""

import ctypes
import types

import numpy as np
import torch
from cuda_rig import Double, Fault, give_torch_streams
from stoker.torch import DataLoader

BATCHES, WIDTH = 40, 100_000
double = Double(gpus=2)
give_torch_streams(torch, double)


class Probe:
    """Its `to` tells how the copy would have gone."""

    def __init__(self, rows):
        self.rows = rows

    def to(self, device):
        address, stream = self.rows.data_ptr(), torch.cuda.current_stream(device).cuda_stream
        return int(self.rows[-1]), address, double.is_pinned(address), stream


def open_rows(wrap, workers=2):
    rows = [wrap(torch.full((WIDTH,), i)) for i in range(BATCHES)]
    context = "fork" if workers else None  # the default here is that of this process's own start
    return DataLoader(
        rows, None, num_workers=workers, multiprocessing_context=context, device="cuda:0"
    )


def copy_later(rows, gpu):
    """As a non-blocking copy on a busy stream. The driver reads pageable memory at once."""
    if not double.is_pinned(rows.data_ptr()):
        return rows.numpy().copy()
    seen = np.full(WIDTH, -1)
    double.read_when_let_go(0, seen, rows.data_ptr(), gpu)
    return seen


def copies_come_from_registered_slots():
    values, addresses, pinned, _ = zip(*open_rows(Probe), strict=True)
    assert values == tuple(range(BATCHES)) and len(set(addresses)) < 12 and all(pinned)


def what_stays_on_the_host_may_be_copied_and_dropped():
    for gpu in 0, 1:
        loader = open_rows(lambda rows: types.SimpleNamespace(rows=rows))
        seen = [copy_later(batch.rows, gpu) for batch in loader]
        double.let_go()
        assert [set(rows[::1000]) for rows in seen] == [{i} for i in range(BATCHES)]


def the_same_where_the_driver_will_not_register():
    double.control("set_fault", Fault(b"cuMemHostRegister_v2", lasting=True, error=801))
    what_stays_on_the_host_may_be_copied_and_dropped()


def one_stream_serves_every_epoch():
    loaders = open_rows(Probe), open_rows(Probe, workers=0)
    streams = {batch[-1] for loader in loaders for _ in range(2) for batch in loader}
    assert len(streams) == 1 and streams != {0}


def a_capture_is_not_disturbed():
    for workers in 2, 0:
        with double.capture(double.new_stream()):
            assert [batch[0] for batch in open_rows(Probe, workers)] == list(range(BATCHES))
    mode = ctypes.c_uint()
    double.call("cuThreadExchangeStreamCaptureMode", ctypes.byref(mode))
    assert mode.value == 0


class OnSecondGpu(torch.Tensor):
    device = torch.device("cuda", 1)


class Elsewhere(Probe):
    """Goes to a GPU of its own choice, with a slow copy that does not block."""

    def to(self, device):
        seen = np.full(1, -1)
        room, source = ctypes.c_void_p(seen.ctypes.data), ctypes.c_void_p(self.rows.data_ptr())
        with double.on(1):
            double.call("cuLaunchKernel", *[1] * 7, 0, None, ctypes.byref(self.DELAY), None)
            double.control("read_later", None, room, source, ctypes.c_size_t(seen.nbytes))
        return seen, torch.zeros(1).as_subclass(OnSecondGpu).clone()

    DELAY = ctypes.pointer(ctypes.c_int64(10_000_000))


def a_type_s_own_copy_to_another_gpu_is_waited_for():
    assert [int(seen[0]) for seen, _ in open_rows(Elsewhere)] == list(range(BATCHES))
