"""A mosaic's other images are fetched ahead with their batch."""

import io
from pathlib import Path

from PIL import Image


def test_they_are_asked_for_before_their_turn(stoker, server, tmp_path):
    """The first rows lie at the start of the folder, and their partners anywhere."""
    stoker.needs("CURL")
    (tmp_path / "data/a").mkdir(parents=True)
    for number in range(600):
        out = io.BytesIO()
        Image.new("RGB", (4, 4), (number % 256, number // 256, 0)).save(out, "BMP")
        (tmp_path / f"data/a/{number:03}.bmp").write_bytes(out.getvalue())
    config = {"transforms": {"image": [{"mosaic": 8}]}, "workers": 1, "prefetch": 1}
    local, remote = ({"type": "images", "path": path} for path in (tmp_path / "data", "s3://data"))
    server.set(delay_ms=20)
    lines = stoker.lines(config | {"dataset": remote}, "--batches=4")
    assert lines == stoker.lines(config | {"dataset": local}, "--batches=4")
    fetched = {int(Path(each.target).stem) for each in server.log() if each.target.endswith(".bmp")}
    assert sum(number >= 300 for number in fetched) > 3 * 6
