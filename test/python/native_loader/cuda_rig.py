"""The test double of the CUDA driver, and stand-ins for the frameworks' streams on it."""

import contextlib
import ctypes
import threading
from ctypes import byref, c_bool, c_int, c_int64, c_size_t, c_uint, c_void_p

from native_rig import BUILD

CONTROLS = """machine set_machine set_fault faults_struck calls
hold read_later let_go peek expect_misuse leaks"""
NON_BLOCKING, CAPTURE_GLOBAL, MEMORY_TYPE = 1, 0, 2


class Machine(ctypes.Structure):
    _fields_ = (
        ("devices", c_int),
        ("devices_per_node", c_int),
        ("copy_time", c_int64),
        ("flaws", c_bool * 3),
    )


class Fault(ctypes.Structure):
    _fields_ = (
        ("function", ctypes.c_char_p),
        ("skip", c_int64),
        ("lasting", c_bool),
        ("error", c_uint),
        ("hook", c_void_p),
    )


class Double:
    def __init__(self, gpus=1):
        self.driver = ctypes.CDLL(str(BUILD / "test/fake-cuda/libcuda.so.1"))
        table = (c_void_p * len(CONTROLS.split())).in_dll(self.driver, "fake_cuda_control")
        self.controls = dict(zip(CONTROLS.split(), table, strict=True))
        self.control("set_machine", Machine(gpus, copy_time=1_000_000))
        self.call("cuInit", 0)
        self.contexts = [c_void_p() for _ in range(gpus)]
        for gpu, context in enumerate(self.contexts):
            self.call("cuDevicePrimaryCtxRetain", byref(context), gpu)
        self.call("cuCtxSetCurrent", self.contexts[0])

    def call(self, function, *arguments):
        result = getattr(self.driver, function)(*arguments)
        assert result == 0, f"{function} gave {result}"

    def control(self, name, *arguments, returns=None):
        return ctypes.CFUNCTYPE(returns)(self.controls[name])(*arguments)

    def leaks(self):
        return self.control("leaks", returns=ctypes.c_char_p)

    def count_calls(self, function):
        return self.control("calls", function.encode(), returns=c_int64)

    @contextlib.contextmanager
    def on(self, gpu):
        self.call("cuCtxPushCurrent_v2", self.contexts[gpu])
        try:
            yield
        finally:
            self.call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def new_stream(self, gpu=0):
        stream = c_void_p()
        with self.on(gpu):
            self.call("cuStreamCreate", byref(stream), NON_BLOCKING)
        return stream.value

    def read_when_let_go(self, handle, array, address, gpu=0):
        room, size = c_void_p(array.ctypes.data), c_size_t(array.nbytes)
        with self.on(gpu):
            self.control("hold", c_void_p(handle))
            self.control("read_later", c_void_p(handle), room, c_void_p(address), size)

    def let_go(self):
        """Lets every GPU finish."""
        self.control("let_go")
        for gpu in range(len(self.contexts)):
            with self.on(gpu):
                self.call("cuCtxSynchronize")

    def is_pinned(self, address):
        with self.on(0):
            kind, address = byref(c_uint()), c_void_p(address)
            return self.driver.cuPointerGetAttribute(kind, MEMORY_TYPE, address) == 0

    @contextlib.contextmanager
    def capture(self, handle):
        """In global mode, as torch.cuda.graph does it. Fails if anything breaks it."""
        self.call("cuStreamBeginCapture_v2", c_void_p(handle), CAPTURE_GLOBAL)
        yield
        self.call("cuStreamEndCapture", c_void_p(handle), byref(c_void_p()))


def give_torch_streams(torch, double):
    """Puts torch.cuda's devices and streams on the double. Its tensors stay on the host."""

    class Thread(threading.local):
        def __init__(self):
            self.gpu, self.streams = 0, {}

    thread = Thread()

    def index_of(device):
        index = device if device is None or isinstance(device, int) else torch.device(device).index
        return thread.gpu if index is None else index

    class Stream:
        def __init__(self, device=None, priority=0, handle=None):
            self.device_index, self.stream_id = index_of(device), 1 if handle is None else handle
            self.cuda_stream = double.new_stream(self.device_index) if handle is None else handle

        def synchronize(self):
            with double.on(self.device_index):
                double.call("cuStreamSynchronize", c_void_p(self.cuda_stream))

    def current_stream(device=None):
        return thread.streams.get(index_of(device)) or Stream(device, handle=0)

    @contextlib.contextmanager
    def use(stream):
        before = thread.gpu, thread.streams
        thread.gpu = stream.device_index
        thread.streams = thread.streams | {thread.gpu: stream}
        try:
            yield
        finally:
            thread.gpu, thread.streams = before

    vars(torch.cuda).update(
        Stream=Stream,
        ExternalStream=lambda handle, device=None: Stream(device, handle=handle),
        stream=use,
        current_stream=current_stream,
        current_device=lambda: thread.gpu,
        set_device=lambda device: setattr(thread, "gpu", index_of(device)),
        device_count=lambda: len(double.contexts),
        is_initialized=lambda: True,
    )
