"""Writes a few values of masks, with a byte for each word."""

import sys
from pathlib import Path

SEEDS = [[1, 3, 4, 3, 2, 7, 3], [9, 2, 2, *[2, 0, 4] * 8, 0], [0, 5, 5]]

for number, words in enumerate(SEEDS):
    (Path(sys.argv[1]) / f"masks-{number}").write_bytes(bytes(words))
