"""Telling the bytes of images and sounds by how they begin."""

import re
from typing import Any

import numpy as np

_SIGNATURES = {
    "image": re.compile(
        rb"\xff\xd8\xff|\x89PNG\r\n|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*|P[56]\s+[\d#]",
        re.DOTALL,
    ),
    "audio": re.compile(
        rb"(RIFF|RF64)....WAVE|FORM....AIF|fLaC|OggS|ID3[\x02-\x04]|\xff[\xfb\xfa\xf3\xf2]"
        rb"|....ftypM4A |NIST_1A\n|caff\0\x01|\.snd\0\0|riff\x2e\x91\xcf\x11",
        re.DOTALL,
    ),
}


def kind_of_file(value: Any) -> str:
    """Gives "image", "audio" or nothing. HDF5 and torchvision hold files as arrays of uint8."""
    if str(getattr(value, "dtype", "")).endswith("uint8") and value.ndim == 1:
        value = np.asarray(value[:16]).tobytes()
    if isinstance(value, np.void):
        value = value.tobytes()
    if not isinstance(value, bytes | bytearray | memoryview):
        return ""
    return next((kind for kind, start in _SIGNATURES.items() if start.match(value)), "")
