import runpy
import sys
from pathlib import Path

runpy.run_path(str(Path(__file__).with_name("seeds_sound_parts.py")))
# Frames of 24 bytes, at 8 kbit/s and 24 kHz, that borrow from those before.
Path(sys.argv[1], "many-frames").write_bytes((b"\xff\xf3\x14\xc0\x30" + bytes(19)) * 100)
