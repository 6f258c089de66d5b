"""States to and from any file object, however few bytes it moves at a time."""

import errno
import io
from typing import Any

from stoker._errors import StateError

_MAX_BYTES = 64 << 20
_CHUNK = 1 << 16


def _would_block() -> BlockingIOError:
    return BlockingIOError(errno.EAGAIN, "a state needs a file that blocks")


def write_all(file: Any, data: bytes) -> None:
    rest = data.decode("ascii") if isinstance(file, io.TextIOBase) else data
    while rest:
        count = file.write(rest)
        if count is None and isinstance(file, io.RawIOBase):
            raise _would_block()
        if count is None:  # simple writers take all, and say nothing
            return
        if not 0 < count <= len(rest):
            raise OSError(errno.EIO, f"write() returned {count} for {len(rest)} bytes")
        rest = rest[count:]


def _read_some(file: Any) -> bytes | str | None:
    if hasattr(file, "readinto"):
        chunk = bytearray(_CHUNK)
        try:
            count = file.readinto(chunk)
        except (NotImplementedError, io.UnsupportedOperation):  # inherited, and only `read` works
            pass
        else:
            return None if count is None else bytes(chunk[:count])
    some: bytes | str | None = file.read(_CHUNK)
    return some


def read_all(file: Any) -> bytes:
    data = bytearray()
    while some := _read_some(file):
        data += some.encode() if isinstance(some, str) else some
        if len(data) > _MAX_BYTES:
            raise StateError("cannot resume from this state: it is far too large to be one")
    if some is None:
        raise _would_block()
    return bytes(data)
