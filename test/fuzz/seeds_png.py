"""Writes a PNG of every kind. The last byte chooses how the fuzz target reads it."""

import itertools
import random
import struct
import sys
import zlib
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "oracle"))

import numpy as np
from image_files import png_chunk, rows_in_passes

DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}
CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
KINDS = [(colours, depth) for colours, depths in DEPTHS.items() for depth in depths]
choose = random.Random(0)

for number, ((colours, depth), interlaced) in enumerate(itertools.product(KINDS, (0, 1))):
    width, height = choose.choice([(3, 35), (11, 7)])
    rows = rows_in_passes(np.zeros((height, width)), interlaced)
    size = sum(1 + (row.size * CHANNELS[colours] * depth + 7) // 8 for row in rows)
    packed = zlib.compress(bytes(choose.choices(range(5), k=size)), choose.choice([0, 6]))
    chunks = [(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colours, 0, 0, interlaced))]
    if colours == 3:
        chunks += [(b"PLTE", choose.randbytes(6)), (b"tRNS", b"\x80")]
    elif colours < 3:
        chunks.append((b"tRNS", b"\0\1" * CHANNELS[colours]))
    pieces = [packed] if number % 5 else [packed[:9], b"", packed[9:]]
    chunks += [*((b"IDAT", piece) for piece in pieces), (b"IEND", b"")]
    file = b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks)
    Path(sys.argv[1], f"{number}.png").write_bytes(file + bytes([number + 1]))
