"""Videos that Parquet holds or Python gives, and functions around `clip`."""

import ctypes
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import stoker
from table_rig import open_table, write

from datasets import Features, Video

# Frame n is a grey of level n, in full range.
FILE = b"YUV4MPEG2 W16 H12 F25:1 Cmono XCOLORRANGE=FULL\n" + b"".join(
    b"FRAME\n" + bytes([n]) * 192 for n in range(10)
)
CLIP = {"clip": {"frames": 3, "stride": 2, "start": 4}}


def levels_of(loader):
    with loader:
        (batch,) = loader
    clips = batch["video"]
    assert clips.dtype == np.uint8 and (clips == clips[..., :1, :1, :1]).all()
    return clips.shape[2:], clips[:, :, 0, 0, 0].tolist()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/0.y4m").write_bytes(FILE)
    return {"type": "videos", "path": str(tmp_path / "a")}


@pytest.mark.usefixtures("folder")
def test_parquet_holds_or_names_videos(tmp_path):
    cells = [{"bytes": FILE, "path": None}, {"bytes": None, "path": "a/0.y4m"}]
    featured = pa.table({"video": cells}, Features({"video": Video()}).arrow_schema)
    plain = write(tmp_path / "plain.parquet", {"video": [FILE] * 2})
    for path, dataset in [
        (write(tmp_path / "featured.parquet", featured), {}),
        (plain, {"fields": {"video": {"as": "video"}}}),
        (plain, {}),
    ]:
        loader = open_table(path, dataset, batch_size=2, transforms={"video": [CLIP]})
        assert levels_of(loader) == ((12, 16, 3), [[4, 6, 8]] * 2)


def test_a_python_dataset_gives_a_files_bytes():
    loader = stoker.Loader(dataset=[{"video": FILE}], transforms={"video": [CLIP]}, workers=1)
    assert levels_of(loader) == ((12, 16, 3), [[4, 6, 8]])


def test_a_function_may_stand_between_the_steps(folder):
    steps = [CLIP, lambda frames: frames[::-1] + 100, {"resize": [4, 5]}]
    loader = stoker.Loader(dataset=folder, transforms={"video": steps}, workers=1)
    assert levels_of(loader) == ((4, 5, 3), [[108, 106, 104]])


def test_a_function_before_the_steps_gets_the_whole_file(folder):
    def check(sample):
        assert bytes(sample["video"]) == FILE
        return sample

    options = {
        "map": stoker.Map(check, first=True),
        "transforms": {"video": [CLIP, {"resize": [4, 5]}]},
    }
    assert levels_of(stoker.Loader(dataset=folder, workers=1, **options))[1] == [[4, 6, 8]]


@pytest.fixture
def plain_ffmpeg():
    """Without its vectors, FFmpeg converts colours as it does on ARM."""
    build = Path(os.environ.get("STOKER_BUILD", Path(__file__).parents[3] / "build"))
    (module,) = build.glob("libexec/stoker-ffmpeg-*.so")
    force_cpu_flags = ctypes.CDLL(str(module)).av_force_cpu_flags
    force_cpu_flags(0)
    yield
    force_cpu_flags(-1)


@pytest.mark.usefixtures("plain_ffmpeg")
@pytest.mark.parametrize(("colours", "rows"), [(b"420jpeg", 2), (b"422", 4)])
def test_the_last_column_of_an_odd_width_is_not_left_from_another_video(colours, rows):
    def grey(width, level):
        head = b"YUV4MPEG2 W%d H4 F25:1 C%s\nFRAME\n" % (width, colours)
        return {"video": head + bytes([level]) * (width * 4) + b"\x80" * (2 * 3 * rows)}

    videos = [grey(6, 235), grey(5, 16), grey(6, 16), grey(5, 235)]
    options = {"transforms": {"video": [{"clip": 1}]}, "batch_size": 1, "shuffle": False}
    with stoker.Loader(dataset=videos, workers=0, **options) as loader:
        levels = [np.unique(batch["video"]).tolist() for batch in loader]
    assert levels == [levels[0], [0], [0], levels[0]] and min(levels[0]) > 250
