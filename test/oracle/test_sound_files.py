"""Sound files that are joined, unfinished, tagged or damaged give the whole sound or an error."""

import io
import json
import struct

import numpy as np
import pytest
import soundfile
from ogg_files import changed_page, ogg_pages

RATE = 16000
KINDS = {
    "wav": ("WAV", "PCM_16"),
    "rifx": ("WAV", "PCM_16", "BIG"),
    "rf64": ("RF64", "PCM_16"),
    "w64": ("W64", "PCM_16"),
    "aiff": ("AIFF", "PCM_16"),
    "caf": ("CAF", "PCM_16"),
    "au": ("AU", "PCM_16"),
    "sph": ("NIST", "PCM_16"),
    "flac": ("FLAC", "PCM_16"),
    "ogg": ("OGG", "VORBIS"),
    "opus": ("OGG", "OPUS"),
    "mp3": ("MP3", "MPEG_LAYER_III"),
}
# Where the size of the samples is: after which mark, how far after its start, and in what form.
SIZE_FIELDS = {
    "wav": (b"data", 4, "<I"),
    "rifx": (b"data", 4, ">I"),
    "rf64": (b"ds64", 16, "<Q"),
    "w64": (b"data", 16, "<Q"),
    "aiff": (b"SSND", 4, ">I"),
    "caf": (b"data", 4, ">Q"),
    "au": (b".snd", 8, ">I"),
}

ID3V1 = b"TAG" + b"A".ljust(124, b"\0") + b"\xff"
ID3V2 = b"ID3\3\0\0\0\0\0\x10TIT2\0\0\0\6\0\0\0title"
APE_ITEM = struct.pack("<II", 1, 0) + b"Title\0x"
LYRICS = b"LYRICSBEGININD0000210000021LYRICS200"
LIST = b"LIST\x0e\0\0\0INFOINAM\2\0\0\0x\0"


def ape_mark(flags):
    return b"APETAGEX" + struct.pack("<4I8x", 2000, 32 + len(APE_ITEM), 1, flags << 24)


APE = ape_mark(0xA0) + APE_ITEM + ape_mark(0x80)
TRAILERS = [ID3V1, ID3V2, APE + ID3V1, APE_ITEM + ape_mark(0), LYRICS + ID3V1, bytes(3001)]


def encode(kind, frames=20001, rate=RATE, channels=2):
    """Noise and then near silence, so that an MP3's first frames are its largest."""
    samples = np.random.default_rng(frames).uniform(-0.5, 0.5, (frames, channels))
    samples[frames // 4 :] = 0.1 * np.sin(np.arange(frames - frames // 4) / 9)[:, None]
    name, *subtype = KINDS.get(kind, kind)
    file = io.BytesIO()
    soundfile.write(file, samples, rate, *subtype, format=name)
    return file.getvalue()


def decode(*contents):
    parts = [soundfile.read(io.BytesIO(c), dtype="float32", always_2d=True)[0] for c in contents]
    return np.concatenate(parts)


def with_size(kind, content, size):
    mark, offset, form = SIZE_FIELDS[kind]
    content = bytearray(content)
    struct.pack_into(
        form, content, content.index(mark) + offset, size % 256 ** struct.calcsize(form)
    )
    return bytes(content)


def with_total(flac, total):
    return flac[:22] + struct.pack(">I", total) + flac[26:]


def without_end_mark(ogg):
    *pages, last = ogg_pages(ogg)
    return b"".join([*pages, changed_page(last, 5, bytes([last[5] & ~4]))])


def mp3_frames(content):
    """Of MPEG-2 layer III at 16 kHz. The first has the Xing header."""
    kilobits = [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160]
    frames = []
    while content:
        size = 72000 * kilobits[content[2] >> 4] // RATE + (content[2] >> 1 & 1)
        frames.append(content[:size])
        content = content[size:]
    return frames


def mp3_in_wav(mp3):
    form = struct.pack("<HHIIHHHHIHHH", 0x55, 2, RATE, 4000, 1, 0, 12, 1, 2, 576, 1, 0)
    body = b"WAVEfmt \x1e\0\0\0" + form + b"data" + struct.pack("<I", len(mp3)) + mp3
    body += bytes(len(mp3) % 2) + LIST
    return b"RIFF" + struct.pack("<I", len(body)) + body


class Sounds:
    def __init__(self, stoker):
        self.stoker = stoker

    def config(self, contents):
        rows = []
        for i, content in enumerate(contents):
            (self.stoker.folder / f"{i}.sound").write_bytes(content)
            rows.append(json.dumps({"file": f"{i}.sound"}) + "\n")
        (self.stoker.folder / "list.jsonl").write_text("".join(rows))
        fields = {"sound": {"from": "file", "as": "audio"}}
        return {"dataset": {"type": "table", "path": "list.jsonl", "fields": fields}, "workers": 0}

    def read(self, *contents):
        return [batch["sound"].ravel() for batch in self.stoker.batches(self.config(contents))]

    def check(self, contents, expected):
        for i, (_, sound) in enumerate(zip(contents, self.read(*contents), strict=True)):
            np.testing.assert_allclose(sound, expected.ravel(), 0, 1e-6, err_msg=f"file {i}")

    def error(self, content):
        message = self.stoker.error(self.config([content]))
        assert "0.sound" in message
        return message


@pytest.fixture
def sounds(stoker):
    stoker.needs("SNDFILE")
    return Sounds(stoker)


def test_every_format_and_encoding_of_libsndfile(sounds):
    contents = []
    # Two need more than a file, and libsndfile leaves the last block of an SDS file unread.
    for name in sorted(soundfile.available_formats().keys() - {"RAW", "SD2", "SDS"}):
        for subtype in soundfile.available_subtypes(name):
            try:
                content = encode((name, subtype), 2001, 8000, 1)
                contents.append((f"{name} {subtype}", content, decode(content)))
            except (soundfile.LibsndfileError, ValueError):
                pass  # It lists some that it cannot write or read.
    assert len(contents) > 100
    found = sounds.read(*(content for _, content, _ in contents))
    for (name, _, expected), sound in zip(contents, found, strict=True):
        np.testing.assert_allclose(sound, expected.ravel(), 0, 1e-6, err_msg=name)


@pytest.mark.parametrize("kind", KINDS)
def test_joined_files(sounds, kind):
    a, b = encode(kind), encode(kind, 7000)
    sounds.check([a + b + a, ID3V2 + a + ID3V1 + ID3V2 + b + a + ID3V1], decode(a, b, a))
    sounds.check([a + a], decode(a, a))


@pytest.mark.parametrize("name", ["IRCAM", "PAF", "PVF", "AVR", "VOC", "MAT5"])
def test_joined_files_of_rare_formats(sounds, name):
    a, b = encode((name, "PCM_16")), encode((name, "PCM_16"), 7000)
    sounds.check([a + b, a + ID3V1 + b + ID3V1], decode(a, b))


def test_a_voc_in_several_blocks_is_refused(sounds):
    assert "several blocks" in sounds.error(encode(("VOC", "PCM_16"))[:-1] + b"\2\4\0\0more\0")


def test_joined_files_of_different_formats(sounds):
    odd = encode(("WAV", "PCM_U8"), 301)
    parts = [odd, *(encode(kind, 3000) for kind in ["mp3", "ogg", "aiff", "opus", "au", "flac"])]
    sounds.check([b"".join(parts)], decode(*parts))


@pytest.mark.parametrize("kind", ["wav", "flac", "ogg", "opus", "mp3"])
def test_parts_that_differ_are_refused(sounds, kind):
    first = encode(kind, 3000)
    message = sounds.error(first + encode(kind, 3000, rate=24000))
    assert f"part 2, from byte {len(first)}" in message and "from 16000 to 24000 Hz" in message
    assert "channels changes from 2 to 1" in sounds.error(first + encode(kind, 3000, channels=1))


@pytest.mark.parametrize("kind", KINDS)
def test_tags_and_zeros_are_passed_over(sounds, kind):
    content = encode(kind)
    leaders = [bytes(5000), ID3V2, ID3V2 + bytes(7) + ID3V2]
    files = [content + trailer for trailer in TRAILERS] + [leader + content for leader in leaders]
    sounds.check(files, decode(content))


@pytest.mark.parametrize("kind", KINDS)
def test_an_end_that_can_hold_no_sound_is_passed_over(sounds, kind):
    content = encode(kind)
    ends = [b"\n", b"\r\n", b" \t\r\n" * 9, b"\xff" * 300, b"U" * 100, ID3V1 + b"\n"]
    if kind in ("wav", "flac", "ogg", "opus", "mp3"):
        ends.append(b"end")
    sounds.check([content + end for end in ends], decode(content))
    assert "unknown data" in sounds.error(content + bytes(range(1, 40)) + b"U" * 100)


@pytest.mark.parametrize("kind", [*KINDS, ("MAT4", "PCM_16"), ("MAT5", "PCM_16")])
def test_unknown_data_is_refused(sounds, kind):
    assert "unknown data" in sounds.error(encode(kind) + bytes(range(1, 200)))


def test_chunks_after_the_samples(sounds):
    wav = encode("wav")
    unknown = [with_size("wav", wav, size) + LIST for size in [0, 0x7FFF0000]]
    sounds.check([wav + LIST + b"abcd\1\0\0\0x", wav + LIST[:-3], *unknown], decode(wav))
    odd = encode(("WAV", "PCM_U8"), 301, channels=1)
    sounds.check([odd + LIST, odd[:-1] + LIST, odd[:-1], odd[:-1] + ID3V1], decode(odd))
    empty = encode("wav", 0)
    sounds.check([empty, empty + LIST, empty + ID3V1], decode(empty))
    assert "unknown data" in sounds.error(wav + b"data\4\0\0\0more")


@pytest.mark.parametrize("kind", SIZE_FIELDS)
def test_headers_that_were_never_finished(sounds, kind):
    whole = encode(kind)
    files = [with_size(kind, whole, size) for size in [0, -1, 0xFFFFFFFF, 0x7FFFF000]]
    sounds.check([*files, files[0] + APE + ID3V1], decode(whole))
    sounds.check([files[0] + files[1], files[1] + whole], decode(whole, whole))
    assert "too short a length" in sounds.error(with_size(kind, whole, 4000))
    assert "truncated" in sounds.error(files[1][: len(whole) - 4 * 20001 - 1])


def test_a_sphere_header_with_a_wrong_count(sounds):
    whole = encode("sph")
    sounds.check([whole.replace(b"count -i 20001", b"count -i 00000")], decode(whole))
    assert "too short a length" in sounds.error(whole.replace(b"-i 20001", b"-i 10001"))


def test_a_flac_with_a_wrong_total(sounds):
    whole = encode("flac")
    piped = with_total(whole, 0)
    files = [piped, with_total(whole, 5000), with_total(whole, 4096)]
    sounds.check(files + [piped + trailer for trailer in TRAILERS], decode(whole))
    sounds.check([piped + piped], decode(whole, whole))
    assert "20001 of 30000" in sounds.error(with_total(whole, 30000))
    for size in [60, len(piped) // 2, len(piped) - 1]:
        assert "truncated" in sounds.error(piped[:size])


@pytest.mark.parametrize("kind", ["ogg", "opus"])
def test_an_ogg_with_no_end_mark(sounds, kind):
    whole = encode(kind, 80000)
    unmarked = without_end_mark(whole)
    sounds.check([unmarked], decode(whole))
    (start,) = sounds.read(b"".join(ogg_pages(whole)[:-1]))
    assert start.size > 40000
    np.testing.assert_array_equal(start, decode(whole).ravel()[: start.size])
    sounds.check([unmarked + whole], decode(whole, whole))
    assert "truncated" in sounds.error(b"".join(ogg_pages(whole)[:2]))
    assert "truncated" in sounds.error(unmarked[:-1])


@pytest.mark.parametrize("kind", ["ogg", "opus"])
def test_a_damaged_ogg(sounds, kind):
    pages = ogg_pages(encode(kind, 120000))
    assert len(pages) > 5
    for i in [2, 3, len(pages) - 1]:
        damaged = pages[i][:-1] + bytes([pages[i][-1] ^ 1])
        message = sounds.error(b"".join([*pages[:i], damaged, *pages[i + 1 :]]))
        assert "truncated" in message or "damaged" in message
    assert "truncated" in sounds.error(b"".join(pages[:3] + pages[4:]))
    assert "outside of their stream" in sounds.error(b"".join(pages + pages[2:]))
    other = ogg_pages(encode(kind))
    assert "2 tracks" in sounds.error(b"".join([pages[0], other[0], *pages[1:], *other[1:]]))


def test_an_mp3_with_no_xing_header(sounds):
    whole = encode("mp3", 80000)
    frames = mp3_frames(whole)[1:]
    bare = b"".join(frames)
    assert len(decode(bare)) < 80000, "libsndfile's guess should be too short for this test"
    (sound,) = sounds.read(bare)
    sound = sound.reshape(len(frames) * 576, 2)
    delay = 576 + 529
    np.testing.assert_allclose(sound[delay : delay + 80000], decode(whole), 0, 1e-6)

    vbri = frames[0][:4] + bytes(32) + b"VBRI" + struct.pack(">6xII", len(bare), len(frames))
    vbri = vbri.ljust(len(frames[0]), b"\0")
    middle = next(i for i in range(20, len(frames)) if frames[i][4])  # it uses earlier frames
    head, tail = b"".join(frames[:middle]), b"".join(frames[middle:])
    same = [bytes(999) + bare, ID3V2 + bare + ID3V1, mp3_in_wav(bare), vbri + bare]
    sounds.check([*same, head + ID3V2 + tail], sound)
    sounds.check([whole + bare], np.concatenate([decode(whole), sound]))
    sounds.check([bare + whole], np.concatenate([sound, decode(whole)]))
    assert "truncated" in sounds.error(bare[:-5])
    assert "too few" in sounds.error(b"\xff\xf3\x08" + bytes(100))
    assert "truncated" in sounds.error(vbri + head)
    assert "damaged" in sounds.error(head + bytes(100) + tail)
    assert "damaged" in sounds.error(head + b"junk" + tail)


def test_an_mp3_with_a_wrong_count(sounds):
    whole = encode("mp3")
    frames = mp3_frames(whole)
    at = whole.index(b"Xing") + 8
    counts = [0, 10, len(frames) - 2, len(frames)]
    files = [whole[:at] + struct.pack(">I", count) + whole[at + 4 :] for count in counts]
    sounds.check([*files, mp3_in_wav(whole)], decode(whole))
    for kept in [1, 10, len(frames) - 1]:
        assert "truncated" in sounds.error(ID3V2 + b"".join(frames[:kept]) + APE)


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"\0\0\0\x1cftypM4A \0\0\2\0", "M4A"),
        (b"\0\0\0\x20ftypisom\0\0\2\0", "MP4"),
        (b"\x1a\x45\xdf\xa3\x9f\x42\x82\x84webm", "WebM"),
        (b"\x1a\x45\xdf\xa3\xa3\x42\x82\x88matroska", "Matroska"),
        (b"\xff\xf1\x50\x80", "AAC"),
        (ID3V2 + b"\xff\xf9\x50\x80", "AAC"),
        (b"#!AMR\n", "AMR"),
        (b"\x30\x26\xb2\x75\x8e\x66\xcf\x11", "WMA"),
        (b"RIFF\xff\xff\xff\xffWAVEfmt \x10\0\0\0\xff\0", "AAC in WAV"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(sounds, start, name):
    assert f"it is {name}" in sounds.error(start + bytes(range(200)))


def test_the_number_of_parts_has_a_limit(sounds):
    part = encode("au", 1)
    sounds.check([part * 10000], np.tile(decode(part), (10000, 1)))
    assert "limit of 10000 parts" in sounds.error(part * 10001)


def test_buckets_go_by_the_whole_sound(sounds, stoker):
    bare = mp3_frames(encode("mp3"))[1:]
    files = [b"".join(bare), encode("ogg") * 2, with_size("wav", encode("wav", 30000), 0)]
    config = sounds.config([*files, encode("wav", 15000)])
    config |= {"transforms": {"sound": ["mono"]}, "bucket": {"budget": 80004}}
    batches = {tuple(sorted(batch["_index"])) for batch in stoker.batches(config)}
    assert batches == {(0, 3), (1, 2)}
    config["bucket"] = {"budget": 40001}
    assert "40002" in stoker.error(config)
