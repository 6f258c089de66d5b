"""Writes EXIF blocks that hold an orientation, in both byte orders, into the folder given."""

import struct
import sys
from pathlib import Path

ORIENTATION, SHORT = 0x0112, 3

for order, mark in (("<", b"II"), (">", b"MM")):
    block = mark + struct.pack(order + "HIH", 42, 8, 1)
    block += struct.pack(order + "HHIHHI", ORIENTATION, SHORT, 1, 6, 0, 0)
    Path(sys.argv[1], mark.decode()).write_bytes(block)
