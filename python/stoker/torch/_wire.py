"""What the trainer and its workers say to each other, inside the engine's tickets and replies.

A ticket is its number, and a pickle of (epoch's serial, datapipe's seed, key, index). A reply is
a marshalled (number, worker, outcome, detail), where the detail of a BATCH is its Layout, that of a
FAILURE a pickled ExceptionWrapper, and that of EXHAUSTED whether the worker's id was read, pickled.
FLAT is a batch too, with a FlatLayout.
"""

import io
import pickle
from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch

BATCH, FAILURE, EXHAUSTED, FLAT = range(4)

# The kinds of piece, each the first entry of a tuple:
STORAGE = 0  # offset, size: a tensor's storage in the slot
ARRAY = 1  # offset, size: a NumPy array's bytes
EXCERPT = 2  # size, [(start, offset, size)]: the parts of a large storage that its views cover
SHARED = 3  # key, size, index among the reply's descriptors or None if it was sent before

# The pickle's offset and size; the pieces; the piece for each of the pickle's buffers; and the keys
# of the shared storages that later batches may name without a descriptor.
Layout = tuple[int, int, list[tuple[Any, ...]], list[int], list[tuple[int, int]]]
# A dict's keys, or None for a list; and a STORAGE piece for each tensor, followed by the name of
# its dtype, its shape and its strides.
FlatLayout = tuple[list[str] | None, list[tuple[Any, ...]]]


def _rebuild_index(values: Any, dtype: torch.dtype, shape: tuple[int, ...]) -> torch.Tensor:
    return torch.tensor(values, dtype=dtype, device="cpu").reshape(shape)


class _TicketPickler(ForkingPickler):
    def reducer_override(self, obj: Any) -> Any:
        # Torch's reducer would move all of the permutation that an index is cut from to /dev/shm.
        if type(obj) is torch.Tensor and obj.is_cpu and obj.layout is torch.strided:
            return _rebuild_index, (obj.tolist(), obj.dtype, tuple(obj.shape))
        return NotImplemented


def split_ticket(payload: bytes) -> tuple[int, memoryview]:
    return int.from_bytes(payload[:8]), memoryview(payload)[8:]


def dump_ticket(number: int, ticket: tuple[Any, ...]) -> bytes:
    index = ticket[-1]
    if type(index) is list and set(map(type, index)) == {int}:  # no reducer has a say
        return number.to_bytes(8) + pickle.dumps(ticket)
    file = io.BytesIO()
    file.write(number.to_bytes(8))
    _TicketPickler(file, pickle.HIGHEST_PROTOCOL).dump(ticket)
    return file.getvalue()
