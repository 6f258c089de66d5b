"""Audio against soundfile, and resampling against its definition."""

import json

import numpy as np
import pytest
import soundfile
from PIL import Image

FORMATS = [
    ("WAV", "PCM_U8"),
    ("WAV", "PCM_24"),
    ("WAV", "ULAW"),
    ("WAVEX", "DOUBLE"),
    ("RF64", "PCM_16"),
    ("W64", "FLOAT"),
    ("AIFF", "PCM_16"),
    ("AU", "PCM_16"),
    ("NIST", "PCM_16"),
    ("FLAC", "PCM_24"),
    ("OGG", "VORBIS"),
    ("OGG", "OPUS"),
    ("MP3", "MPEG_LAYER_III"),
]


@pytest.fixture(autouse=True)
def _needs_libsndfile(stoker):
    if "HAVE_SNDFILE" not in (stoker.build / "flags").read_text():
        pytest.skip("built without libsndfile")


def noise(frames, channels):
    return np.random.default_rng(frames).uniform(-0.5, 0.5, (frames, channels))


def config(stoker, paths, *steps):
    lines = [json.dumps({"file": str(path)}) + "\n" for path in paths]
    (stoker.folder / "list.jsonl").write_text("".join(lines))
    fields = {"sound": {"from": "file", "as": "audio"}}
    dataset = {"type": "table", "path": "list.jsonl", "fields": fields}
    return {"dataset": dataset, "transforms": {"sound": list(steps)}}


def read(path):
    return soundfile.read(path, dtype="float32", always_2d=True)[0]


def check_decoding(stoker, paths):
    batches = stoker.batches(config(stoker, paths))
    assert len(batches) == len(paths) > 0
    for path, batch in zip(paths, batches, strict=True):
        assert batch["sound"].dtype == np.float32
        rounding = 1e-6 if path.suffix == ".MP3" else 0
        np.testing.assert_allclose(batch["sound"].ravel(), read(path).ravel(), 0, rounding)


def write_formats(folder):
    paths = []
    for name, subtype in FORMATS:
        if soundfile.check_format(name, subtype):
            paths.append(folder / f"{subtype}.{name}")
            soundfile.write(paths[-1], noise(20001, 2), 16000, subtype, format=name)
    return paths


def resampled(x, old, new):
    """Each output frame as a sum over all input frames, in float64."""
    cutoff = 0.99 * min(old, new)
    times = np.arange(-(-len(x) * new // old))[:, None] / new
    t = np.clip((np.arange(len(x)) / old - times) * cutoff, -6, 6)
    return (np.sinc(t) * np.cos(t * np.pi / 12) ** 2 * cutoff / old) @ x


def test_formats(stoker, tmp_path):
    check_decoding(stoker, write_formats(tmp_path))


def test_a_sound_longer_than_one_read(stoker, tmp_path):
    soundfile.write(tmp_path / "long.wav", noise(400000, 3), 16000)
    check_decoding(stoker, [tmp_path / "long.wav"])


def test_truncated_files_are_errors(stoker, tmp_path):
    for path in write_formats(tmp_path):
        content = path.read_bytes()
        for size in [len(content) // 2, len(content) - 3]:
            path.write_bytes(content[:size])
            error = stoker.error(config(stoker, [path]))
            assert path.name in error and "is truncated" in error


@pytest.mark.parametrize("rate", [8000, 16001, 22050, 44100, 48000])
def test_resampling(stoker, tmp_path, rate):
    path = tmp_path / "a.wav"
    soundfile.write(path, noise(1500, 2), rate, "FLOAT")
    (batch,) = stoker.batches(config(stoker, [path], {"resample": {"rate": 16000}}))
    expected = resampled(read(path), rate, 16000)
    np.testing.assert_allclose(batch["sound"].ravel(), expected.ravel(), atol=1e-6)


def test_real_files(stoker, real_data):
    audio = real_data / "audio"
    check_decoding(stoker, sorted([*audio.rglob("*.wav"), *audio.rglob("*.flac")]))


def test_a_speech_recipe_on_real_files(stoker, real_data):
    paths = sorted((real_data / "audio").rglob("*.wav"))[-8:]
    steps = ["mono", {"resample": 16000}, {"fixed_length": {"seconds": 0.25}}]
    (batch,) = stoker.batches(config(stoker, paths, *steps), "batch_size=8")
    assert batch["sound"].shape == (8, 4000)
    for path, row in zip(paths, batch["sound"], strict=True):
        expected = resampled(read(path).mean(1)[:4500], soundfile.info(path).samplerate, 16000)
        np.testing.assert_allclose(row, np.pad(expected, (0, 4000))[:4000], atol=1e-6)


def test_a_preview_shows_features_at_full_size(stoker):
    soundfile.write(stoker.folder / "a.wav", noise(8000, 1), 16000)
    job = config(stoker, ["a.wav"] * 3, {"fixed_length": 160_000}, "log_mel") | {"batch_size": 3}
    assert stoker.run("preview", job, "--out", "sheet.png").returncode == 0
    sheet, gap = np.asarray(Image.open(stoker.folder / "sheet.png"))[..., 0], 4
    assert sheet.shape == (3 * (80 + gap) + gap, 1000 + 2 * gap)
    first = sheet[gap : gap + 80, gap:-gap]
    assert first[:, :50].min() > 100 and first[:, 55:].max() == 0
