import os
import shutil
from pathlib import Path

import pytest
from video_files import decode_plainly, write_videos

BUILD = Path(os.environ.get("STOKER_BUILD", Path(__file__).resolve().parents[3] / "build"))


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    if not shutil.which("ffmpeg") or not any(BUILD.glob("libexec/stoker-ffmpeg-*.so")):
        pytest.skip("built without FFmpeg, or its command is missing")
    folder = tmp_path_factory.mktemp("videos")
    write_videos(folder)
    return folder


@pytest.fixture(scope="session")
def frames(videos, tmp_path_factory):
    """Of each of those videos, by name."""
    return decode_plainly(sorted(videos.iterdir()), tmp_path_factory.mktemp("frames"))
