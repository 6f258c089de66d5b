"""Sound in M4A and WebM files, against what the ffmpeg command decodes."""

import itertools

import numpy as np
import pytest
from video_files import clip_in, ffmpeg

# Each one's options, rate and channels. Substituted noise would differ after a seek.
SOUNDS = {
    "aac.m4a": ("-c:a aac -aac_pns 0 -aac_coder fast -ac 2 -movflags faststart", 16000, 2),
    "aac.mka": ("-c:a aac -aac_pns 0 -aac_coder fast -ar 22050", 22050, 1),
    "bare.aac": ("-c:a aac -aac_coder fast", 16000, 1),
    "alac.m4a": ("-c:a alac -sample_fmt s16p", 16000, 1),
    "opus.webm": ("-c:a libopus -compression_level 0", 48000, 1),
    "vorbis.webm": ("-c:a libvorbis", 16000, 1),
    "pcm.mka": ("-c:a pcm_s24le -ac 2", 16000, 2),
}


@pytest.fixture(scope="module")
def sounds(videos, tmp_path_factory):
    """Their samples, by path."""
    folder = tmp_path_factory.mktemp("sounds")
    source = "aevalsrc=0.5*sin(t*(900+t*700)):s=16000:d=3"
    outputs = ([*options.split(), name] for name, (options, _, _) in SOUNDS.items())
    ffmpeg(folder, "-f", "lavfi", "-i", source, *itertools.chain(*outputs))
    outputs = (["-map", i, "-f", "f32le", f"{name}.raw"] for i, name in enumerate(SOUNDS))
    ffmpeg(folder, *itertools.chain(*(["-i", name] for name in SOUNDS), *outputs))
    return {
        folder / name: np.fromfile(folder / f"{name}.raw", "<f4").reshape(-1, channels)
        for name, (_, _, channels) in SOUNDS.items()
    }


def table(stoker, rows, **field):
    lines = ["sound,at,length", *(",".join(map(str, row)) for row in rows)]
    (stoker.folder / "t.csv").write_text("\n".join(lines))
    dataset = {"type": "table", "path": "t.csv", "fields": {"sound": {"as": "audio", **field}}}
    return {"dataset": dataset, "batch_size": 1, "workers": 1}


def test_whole_sounds_are_ffmpegs(stoker, sounds):
    batches = stoker.batches(table(stoker, [(path, 0, 0) for path in sounds]))
    for batch, (path, expected) in zip(batches, sounds.items(), strict=True):
        np.testing.assert_array_equal(clip_in(batch, "sound"), expected, path.name)


def test_a_segment_is_that_part_of_the_whole(stoker, sounds):
    rows = [(path, at, 0.25) for path in sounds for at in (0, 0.3, 1.777, 2.7)]
    batches = stoker.batches(table(stoker, rows, offset="at", duration="length"))
    for batch, (path, at, length) in zip(batches, rows, strict=True):
        rate = SOUNDS[path.name][1]
        expected = sounds[path][int(at * rate + 0.5) :][: int(length * rate + 0.5)]
        np.testing.assert_allclose(
            clip_in(batch, "sound"), expected, 0, 1e-4, err_msg=f"{path.name} at {at}"
        )


def test_a_cut_file_and_one_without_sound_are_bad(stoker, sounds, videos):
    cut = [stoker.folder / name for name in ("aac.m4a", "opus.webm")]
    for path in cut:
        data = (next(iter(sounds)).parent / path.name).read_bytes()
        path.write_bytes(data[: len(data) // 2])
    said = stoker.run(
        "check", table(stoker, [(p, 0, 0) for p in [*cut, videos / "plain.mp4"]])
    ).stdout
    assert said.count("truncated") == 2 and "holds no sound" in said
