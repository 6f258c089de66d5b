"""Writes random bytes into the folder given. The target reads them as a series of choices."""

import random
import sys
from pathlib import Path

choices = random.Random(0)
for number in range(400):
    Path(sys.argv[1], str(number)).write_bytes(choices.randbytes(256))
