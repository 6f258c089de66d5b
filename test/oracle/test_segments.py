"""`offset` and `duration`: a segment is a slice of the whole sound, and costs a slice of it."""

import functools
import io
import json
import os
import shutil
import subprocess

import numpy as np
import pytest
import soundfile

RATE = 48000
# A longer run by hand: SEGMENTS=300 pytest test/oracle/test_segments.py
SEGMENTS = int(os.environ.get("SEGMENTS", "1"))
TAG = b"ID3\x03\0\0\0\x18\0\0" + bytes(0x18 << 14)  # as long as a cover picture


@pytest.fixture(autouse=True)
def _needs_libsndfile(stoker):
    stoker.needs("SNDFILE")


@functools.cache
def encoded(name, subtype, seconds=3, channels=2, seed=0, rate=RATE):
    frames = round(seconds * rate)
    noise = np.random.default_rng(seed).uniform(-0.2, 0.2, (frames, channels))
    noise *= np.linspace(1, 2, frames)[:, None]
    out = io.BytesIO()
    with soundfile.SoundFile(out, "w", rate, channels, subtype, format=name) as file:
        for block in np.array_split(noise, 64):
            file.write(block)
    return out.getvalue()


def by_ffmpeg(folder, name, seconds, options):
    if not shutil.which("ffmpeg"):
        pytest.skip("no ffmpeg here")
    source = ["-f", "lavfi", "-i", f"anoisesrc=d={seconds}:c=pink:a=0.5:seed=1"]
    subprocess.run(["ffmpeg", "-v", "error", *source, *options.split(), folder / name], check=True)
    return (folder / name).read_bytes()


def config(folder, rows, **keys):
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    field = {"from": "file", "as": "audio", **keys}
    dataset = {"type": "table", "path": "rows.jsonl", "fields": {"sound": field}}
    return {"dataset": dataset, "transforms": {"sound": [{"channel": 0}]}, "workers": 0}


def segments(folder, rows):
    return config(folder, rows, offset="offset", duration="duration")


def check_slices(stoker, data, rate=RATE, tolerance=0):
    (stoker.folder / "sound").write_bytes(data)
    [whole] = (b["sound"] for b in stoker.batches(config(stoker.folder, [{"file": "sound"}])))
    rng, length = np.random.default_rng(len(data)), len(whole)
    cuts = [(1, 5000), (length - 1, 1), (length - 3000, 4000), (length // 2, None)]
    cuts += [(rng.integers(length - 9000), rng.integers(1, 9000)) for _ in range(SEGMENTS)]
    rows = [{"file": "sound", "offset": a / rate, "duration": n and n / rate} for a, n in cuts]
    for (first, count), batch in zip(
        cuts, stoker.batches(segments(stoker.folder, rows)), strict=True
    ):
        wanted = whole[first:][:count]
        assert batch["sound"].shape == wanted.shape, (first, count)
        np.testing.assert_allclose(batch["sound"], wanted, 0, tolerance, err_msg=f"{first} {count}")


@pytest.mark.parametrize(
    "form",
    "WAV:PCM_16 RF64:PCM_24 W64:FLOAT AIFF:PCM_16 CAF:PCM_16 AU:PCM_16 NIST:PCM_16 FLAC:PCM_24 "
    "WAV:IMA_ADPCM WAV:MS_ADPCM CAF:ALAC_16 IRCAM:PCM_16 OGG:VORBIS MP3:MPEG_LAYER_III".split(),
)
def test_a_segment_is_a_slice(stoker, form):
    check_slices(stoker, encoded(*form.split(":")))


def test_a_format_that_cannot_seek(stoker):
    check_slices(stoker, encoded("WAV", "GSM610", 2, 1))


def test_opus_settles_before_the_segment(stoker):
    check_slices(stoker, encoded("OGG", "OPUS", 4, 1), tolerance=1e-6)


@pytest.mark.parametrize(
    ("name", "seconds", "rate", "options"),
    [
        ("a.mp3", 14, 44100, "-b:a 320k -compression_level 9"),
        ("a.mp3", 8, 24000, "-b:a 8k"),
        ("a.mp2", 3, 44100, ""),
        ("a.wav", 4, 22050, "-c:a libmp3lame"),
    ],
)
def test_mpeg_from_another_encoder(stoker, name, seconds, rate, options):
    check_slices(stoker, by_ffmpeg(stoker.folder, name, seconds, f"-ar {rate} {options}"), rate)


def unsized(wav):
    at = wav.index(b"data") + 4
    return wav[:4] + b"\xff" * 4 + wav[8:at] + b"\xff" * 4 + wav[at + 4 :]


def uncounted(flac):
    return flac[:22] + bytes(4) + flac[26:]


def beheaded(flac):
    """As when frames are copied out of a longer file. They keep their numbers."""
    first = flac.index(b"\xff\xf8")
    return uncounted(flac[:first] + flac[flac.index(flac[first : first + 3], first + 50_000) :])


WAV, FLAC = ("WAV", "PCM_16"), ("FLAC", "PCM_24")
ODD_FILES = {
    "joined WAV": lambda: encoded(*WAV) + encoded(*WAV, 0.5),
    "joined FLAC": lambda: encoded(*FLAC) + encoded(*FLAC, 0.5),
    "joined FLAC of one length": lambda: encoded(*FLAC) + encoded(*FLAC, seed=1),
    "one Ogg twice": lambda: encoded("OGG", "VORBIS", 0.5) * 2,
    "joined MP3": lambda: encoded("MP3", "MPEG_LAYER_III", 0.5) * 2,
    "WAV with no size": lambda: unsized(encoded(*WAV)) + b"LIST\4\0\0\0INFO",
    "WAV with tags": lambda: encoded(*WAV) + b"LIST\4\0\0\0INFO",
    "FLAC with no length": lambda: uncounted(encoded(*FLAC)),
    "FLAC that starts late": lambda: beheaded(encoded(*FLAC)),
    "FLAC after a tag": lambda: TAG + encoded(*FLAC),
}


@pytest.mark.parametrize("name", ODD_FILES)
def test_files_whose_headers_mislead(stoker, name):
    check_slices(stoker, ODD_FILES[name]())


def long_mp3(folder):
    return TAG + by_ffmpeg(folder, "a.mp3", 1, "-b:a 320k -write_xing 0 -id3v2_version 0") * 240


LONG_FILES = {
    "wav": lambda folder: encoded("WAV", "DOUBLE", 12),
    "flac": lambda folder: encoded(*FLAC, 35),
    "mp3": long_mp3,
}


@pytest.mark.parametrize("name", LONG_FILES)
def test_a_long_file_is_not_fetched_whole(stoker, server, name):
    data = LONG_FILES[name](stoker.folder)
    (stoker.folder / "data").mkdir()
    (stoker.folder / "data/long").write_bytes(data)
    [local], [remote] = (
        stoker.batches(segments(stoker.folder, [{"file": file, "offset": 9, "duration": 0.5}]))
        for file in ("data/long", f"{server.url}/data/long")
    )
    np.testing.assert_array_equal(remote["sound"], local["sound"])
    assert len(local["sound"]) == RATE // 2
    assert server.counters()["body_bytes"] < 2_200_000 < len(data) / 4


def test_a_file_past_the_limit_for_whole_files(stoker):
    wav, size = encoded(*WAV, 0.5), 3 << 30
    at = wav.index(b"data") + 4
    with (stoker.folder / "sound").open("wb") as file:
        file.write(wav[:at] + size.to_bytes(4, "little"))
        file.seek(size - len(wav[at + 4 :]), os.SEEK_CUR)
        file.write(wav[at + 4 :])
    rows = [{"file": "sound", "offset": size / 4 / RATE - 0.5, "duration": 0.5}]
    [batch] = stoker.batches(segments(stoker.folder, rows))
    np.testing.assert_array_equal(batch["sound"], soundfile.read(io.BytesIO(wav))[0][:, 0])


@pytest.mark.parametrize(
    ("offset", "duration", "words"),
    [
        (1500, 200, "begins at 1500 s, and the sound ends before that"),
        (2, 2.5, "lasts from 2 to 4.5 s, and the sound ends at 3.000 s"),
        (-1, 1, "-1 in column 'offset' is no time"),
        (1, 0, "0 in column 'duration' leaves nothing"),
        ("0:01", 1, "'0:01' in column 'offset' is not a number"),
    ],
)
def test_wrong_times_make_bad_samples(stoker, offset, duration, words):
    (stoker.folder / "a.wav").write_bytes(encoded(*WAV))
    rows = [{"file": "a.wav", "offset": offset, "duration": duration}, {"file": "a.wav"}]
    message = stoker.error(segments(stoker.folder, rows))
    assert "rows.jsonl:1" in message and words in message
    batches = stoker.batches(segments(stoker.folder, rows), "on_error=replace")
    assert [batch["_valid"].item() for batch in batches] == [False, True]


@pytest.mark.parametrize("form", [WAV, FLAC])
def test_a_truncated_file_is_named_as_such(stoker, form):
    (stoker.folder / "sound").write_bytes(encoded(*form)[:-20_000])
    rows = [{"file": "sound", "offset": 2.5, "duration": 0.5}]
    assert "truncated" in stoker.error(segments(stoker.folder, rows))


def test_slips_in_the_config_are_pointed_out(stoker):
    (stoker.folder / "a.wav").write_bytes(encoded(*WAV, 0.5))
    rows = [{"file": "a.wav", "offset": 0.1, "duration": 0.2}]

    def said(**keys):
        return stoker.run("dump", config(stoker.folder, rows, **keys)).stderr

    assert said(offset="offset", duration="duration") == ""
    assert "give the field its `offset`" in said()
    assert "no field reads the column 'offset'" in said(offset="ofset", duration="duration")
    assert "no key 'duraton' for `duration`" in said(offset="offset", duration="duraton")
    assert "either `duration` or `end`" in said(duration="duration", end="duration")
    assert "expected the name of a column" in said(offset=1.5)
    assert "only `as: audio`" in said(offset="offset", **{"as": "bytes"})


@pytest.mark.parametrize("stream", [False, True])
def test_a_spreadsheet_of_starts_and_ends_in_a_mix(stoker, stream):
    (stoker.folder / "a.wav").write_bytes(encoded(*WAV, 0.5))
    (stoker.folder / "t.csv").write_text("file;start;stop\na.wav;0,25;0,3\na.wav;;0,125\n")
    field = {"from": "file", "as": "audio", "offset": "start", "end": "stop"}
    table = {"type": "table", "path": "t.csv", "fields": {"sound": field}, "stream": stream}
    job = config(stoker.folder, []) | {
        "dataset": {"type": "mix", "datasets": [table | {"weight": 1}]}
    }
    whole = soundfile.read(stoker.folder / "a.wav")[0][:, 0]
    got = [batch["sound"] for batch in stoker.batches(job, "weights=off")]
    np.testing.assert_equal(got, [whole[12000:14400], whole[:6000]])
