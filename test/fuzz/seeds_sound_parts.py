import io
import sys
from pathlib import Path

import numpy as np
import soundfile

TAGS = b"ID3\3\0\0\0\0\0\1xLYRICSBEGINLYRICS200APETAGEX" + bytes(24) + b"TAG" + bytes(125)

for name in ["WAV", "RF64", "W64", "AIFF", "CAF", "AU", "NIST", "VOC", "FLAC", "OGG", "MP3"]:
    if name in soundfile.available_formats():
        file = io.BytesIO()
        soundfile.write(file, np.zeros(20), 16000, format=name)
        Path(sys.argv[1], name).write_bytes(file.getvalue())
        Path(sys.argv[1], f"{name}-joined").write_bytes((file.getvalue() + TAGS) * 2)
