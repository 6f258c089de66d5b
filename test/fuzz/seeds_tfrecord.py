import struct
import sys
from pathlib import Path


def part(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def example(**features):
    entries = (part(1, name.encode()) + part(2, values) for name, values in features.items())
    record = part(1, b"".join(part(1, entry) for entry in entries))
    return bytes([len(record)]) + record


PACKED = example(
    b=part(1, part(1, b"cat") + part(1, b"dog")),
    f=part(2, part(1, struct.pack("<2f", 1.5, -2))),
    i=part(3, part(1, b"\x01\xac\x02")),
)
UNPACKED = example(b=part(1, part(1, b"\xff\0")), f=part(2, b"\r\0\0\0?"), i=part(3, b"\x08\x07"))
Path(sys.argv[1], "packed").write_bytes(PACKED * 2)
Path(sys.argv[1], "both").write_bytes(UNPACKED + PACKED + example(b=b""))
