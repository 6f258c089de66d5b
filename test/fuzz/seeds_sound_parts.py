import io
import sys
from pathlib import Path

import numpy as np
import soundfile

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "oracle"))

from ogg_files import changed_page, ogg_pages

TAGS = b"ID3\3\0\0\0\0\0\1xLYRICSBEGINLYRICS200APETAGEX" + bytes(24) + b"TAG" + bytes(125)

for name in ["WAV", "RF64", "W64", "AIFF", "CAF", "AU", "NIST", "VOC", "FLAC", "OGG", "MP3"]:
    if name in soundfile.available_formats():
        file = io.BytesIO()
        soundfile.write(file, np.zeros(20), 16000, format=name)
        content = file.getvalue()
        if name == "OGG":  # libsndfile draws the stream's serial number from the clock
            content = b"".join(changed_page(page, 14, b"same") for page in ogg_pages(content))
        Path(sys.argv[1], name).write_bytes(content)
        Path(sys.argv[1], f"{name}-joined").write_bytes((content + TAGS) * 2)
