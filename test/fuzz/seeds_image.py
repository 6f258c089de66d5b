"""Writes a small image of every kind that the tests know into the folder given."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "oracle"))

from image_files import every_kind, oriented
from rarer_image_files import gifs, netpbms, tiffs

for make in (every_kind, oriented, tiffs, gifs, netpbms):
    for name, data in make(19, 11).items():
        (Path(sys.argv[1]) / name).write_bytes(data)
