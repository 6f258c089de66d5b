"""What the frameworks' CUDA streams are, and what keeps them alive.

The loader uses a stream after the batch is gone, and a destroyed one crashes the driver. So it
holds the stream's owner until then. For a stream with no known owner it waits for the whole GPU.
"""

import sys
from typing import Any, NamedTuple

UNNAMED_GPU = -1


class Stream(NamedTuple):
    handle: int
    gpu: int = UNNAMED_GPU  # every GPU's default stream has the same handle
    owner: object = None


def describe(stream: Any) -> Stream:
    """Takes a stream of torch or CuPy, or a bare handle."""
    if hasattr(stream, "cuda_stream"):
        handle, gpu = stream.cuda_stream, getattr(stream, "device_index", UNNAMED_GPU)
        # torch never destroys its own streams. One that it only wraps has its handle for an id.
        is_wrapped = getattr(stream, "stream_id", None) == handle
        return Stream(handle, gpu, None if is_wrapped else stream)
    if hasattr(stream, "ptr"):
        cupy = sys.modules.get("cupy")
        is_owner = cupy is not None and isinstance(stream, cupy.cuda.Stream)
        gpu = getattr(stream, "device_id", UNNAMED_GPU)
        return Stream(stream.ptr, gpu, stream if is_owner else None)
    return Stream(stream)


def torch_stream(device: Any = None) -> Any:
    """The device's current stream. Until torch has started CUDA there is only the default one."""
    torch = sys.modules.get("torch")
    return torch.cuda.current_stream(device) if torch and torch.cuda.is_initialized() else 0


def _streams_in_use() -> list[Stream]:
    streams: list[Stream] = []
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        streams += map(describe, map(torch.cuda.current_stream, range(torch.cuda.device_count())))
    if cupy := sys.modules.get("cupy"):
        streams.append(describe(cupy.cuda.get_current_stream()))
    return streams


def _jax_owner(handle: int) -> object:
    """JAX's streams last as long as its devices. To ask for those would start an idle JAX."""
    bridge = sys.modules.get("jax._src.xla_bridge")
    if bridge is None or not bridge.backends_are_initialized():
        return None
    gpus = (device for device in bridge.local_devices() if device.platform == "gpu")
    return next((gpu for gpu in gpus if gpu.get_stream_for_external_ready_events() == handle), None)


def find_owner(handle: int) -> object:
    """For DLPack, whose consumer names its current stream by the handle alone."""
    for stream in _streams_in_use():
        if stream.handle == handle and stream.owner is not None:
            return stream.owner
    return _jax_owner(handle)
