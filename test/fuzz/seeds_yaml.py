"""Copies the example configs into the folder given."""

import shutil
import sys
from pathlib import Path

for config in (Path(__file__).resolve().parents[2] / "examples").rglob("*.yaml"):
    shutil.copy(config, sys.argv[1])
