"""Bad files, files that name others, wrong configs, and a machine without FFmpeg."""

import struct
import subprocess

import numpy as np
import pytest
from video_files import SOURCE, clip_in, config, ffmpeg, numbers_of, turned, with_box


def complaints(stoker, files, steps, **options):
    """What `stoker check` says of each file; None if it is good."""
    (stoker.folder / "bad").mkdir(exist_ok=True)
    for name, data in files.items():
        (stoker.folder / "bad" / name).write_bytes(data)
    lines = stoker.run("check", config("bad", {"video": steps}, **options))
    assert all(line.startswith("stoker: ") for line in lines.stderr.splitlines())
    said = lines.stdout.splitlines()
    return {name: next((line for line in said if f"/{name}: " in line), None) for name in files}


def test_a_cut_file_fails_wherever_the_clip_lies_unless_that_is_allowed(stoker, videos, frames):
    names = ["mpeg4.avi", "open.mkv", "plain.mp4"]
    files = {name: (data := (videos / name).read_bytes())[: len(data) * 3 // 4] for name in names}
    for said in complaints(stoker, files, [{"clip": {"frames": 2, "start": 0}}]).values():
        assert "truncated" in said and "allow_truncated" in said
    batches = stoker.batches(config("bad", {"video": []}), "dataset.allow_truncated=true")
    for batch, name in zip(batches, names, strict=True):
        numbers = numbers_of(clip_in(batch, "video"), frames[name])
        assert numbers[:18] == list(range(18)) and len(numbers) < 45


def test_files_that_are_no_videos_are_named_with_the_cause(stoker, videos):
    plain = (videos / "open.mp4").read_bytes()
    outputs = "-frames 3 short.mp4 -frames 16 -bsf:v h264_metadata=matrix_coefficients=8 ycgco.mp4"
    ffmpeg(stoker.folder, *SOURCE, *outputs.split())
    cases = {
        "empty.mp4": (b"", "the video file is empty"),
        "page.mp4": (b"<html>Not found</html>", "no video in a format that stoker reads"),
        "headless.mp4": (plain[: len(plain) // 2], "moov atom not found"),
        "huge.mp4": (plain.replace(b"\0\x50\0\x30\0\x48", b"\x30\0\x30\0\0\x48"), "past the limit"),
        "slanted.mp4": (turned(plain, 0.7, 0.7, -0.7, 0.7), "turned by 45 degrees"),
        "unknown.mp4": (plain.replace(b"avc1", b"zzzz"), "cannot decode the video's codec"),
        "short.mp4": (
            (stoker.folder / "short.mp4").read_bytes(),
            "has 3 frames, and the clip needs 16",
        ),
        "ycgco.mp4": ((stoker.folder / "ycgco.mp4").read_bytes(), "colour matrix (ycgco)"),
    }
    said = complaints(stoker, {name: data for name, (data, _) in cases.items()}, ["clip"])
    for name, (_, cause) in cases.items():
        assert cause in said[name]


def test_damage_fails_only_the_clips_that_depend_on_it(stoker, videos, frames):
    data = bytearray((videos / "plain.mp4").read_bytes())
    sizes = struct.unpack_from(">50I", data, data.index(b"stsz") + 16)
    at = data.index(b"mdat") + 4 + sum(sizes[:24]) + sizes[24] // 2  # in the third key frame
    data[at : at + 40] = b"\xff" * 40
    views = {name: [{"clip": {"frames": 3, "start": int(name[2:])}}] for name in ("at20", "at37")}
    (said,) = complaints(stoker, {"a.mp4": data}, [{"clip": {"frames": 2, "start": 30}}]).values()
    assert "damaged near frame 24, at 0.96 s" in said
    (batch,) = stoker.batches(config("bad", views))
    assert numbers_of(clip_in(batch, "at20"), frames["plain.mp4"]) == [20, 21, 22]
    assert numbers_of(clip_in(batch, "at37"), frames["plain.mp4"]) == [37, 38, 39]


def test_random_damage_never_crashes_prints_or_depends_on_the_workers(stoker, videos):
    rng = np.random.default_rng(0)
    (stoker.folder / "bad").mkdir()
    for file in 2 * sorted(videos.iterdir()):
        data = np.fromfile(file, "uint8")
        data[rng.integers(len(data), size=6)] = rng.integers(256, size=6)
        data.tofile(stoker.folder / f"bad/{rng.integers(10**9)}-{file.name}")
    steps = [{"clip": {"frames": 3, "stride": 4}}, {"resize": [8, 8]}]
    job = config("bad", {"video": steps}, batch_size=8, on_error="replace", max_errors="100%")
    results = [stoker.run("dump", job, f"workers={workers}") for workers in (0, 2)]
    assert [r.returncode for r in results] == [0, 0], results[0].stderr
    assert results[0].stdout == results[1].stdout
    assert all(line.startswith("stoker") for line in results[1].stderr.splitlines())
    assert "died" not in results[1].stderr


def with_reference_to(data, path):
    """A QuickTime file whose frames lie in another, by an alias record."""
    alias = (
        bytes(10)
        + bytes(28)
        + bytes(12)
        + bytes([len(path.name)])
        + path.name.encode().ljust(63, b"\0")
    )
    alias += bytes(16) + struct.pack(">HH", 1, 1) + bytes(16)
    name = bytes(path).ljust(len(bytes(path)) + 1 & ~1, b"\0")
    alias += struct.pack(">HH", 2, len(name)) + name + struct.pack(">hH", -1, 0)
    entry = struct.pack(">I4sI", 12 + len(alias), b"alis", 0) + alias
    boxes = [b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"]
    return with_box(data, boxes, struct.pack(">II", 0, 1) + entry)


def test_ffmpeg_follows_no_name_of_another_file(stoker, videos):
    (stoker.folder / "bad").mkdir()
    for place in stoker.folder, stoker.folder / "bad":
        (place / "other.bin").write_bytes((videos / "open.mp4").read_bytes())
    files = {
        "concat.mp4": b"ffconcat version 1.0\nfile other.bin\n",
        "playlist.mp4": b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n%s\n#EXT-X-ENDLIST\n"
        % bytes(videos / "open.ts"),
        "reference.mov": with_reference_to(
            (videos / "open.mp4").read_bytes(), stoker.folder / "other.bin"
        ),
    }
    said = complaints(stoker, files, ["clip"])
    assert "the format 'concat'" in said["concat.mp4"]
    assert "format" in said["playlist.mp4"]
    assert "keeps them in another file" in said["reference.mov"]
    # The command does follow them.
    inputs = "-i bad/concat.mp4 -f hls -i bad/playlist.mp4 -enable_drefs 1 -i bad/reference.mov"
    sums = ffmpeg(stoker.folder, *inputs.split(), *"-map 0 -map 1 -map 2 -f framecrc -".split())
    assert [sums.count(b"\n%d," % stream) for stream in range(3)] == [50] * 3


def test_frames_that_change_their_size_need_a_resize(stoker, videos):
    ffmpeg(
        stoker.folder,
        *SOURCE,
        "-s",
        "32x32",
        "-c:v",
        "libx264",
        "-preset",
        "ultrafast",
        "small.h264",
    )
    files = {
        "a.h264": (videos / "plain.h264").read_bytes() + (stoker.folder / "small.h264").read_bytes()
    }
    clip = {"clip": {"frames": 4, "stride": "spread"}}
    assert "change from 80x48 to 32x32" in complaints(stoker, files, [clip])["a.h264"]
    assert complaints(stoker, files, [clip, {"resize": [8, 8]}])["a.h264"] is None


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([{"resize": 8}, "clip"], "it is the first step"),
        ([{"clip": {"stride": 2, "fps": 5}}], "keep one of them"),
        ([{"clip": {"start": 50}}], "has 50 frames, and the clip starts at frame 50"),
        ([{"clip": {"fps": 1}}], "lasts 2 s, and the clip needs a frame at 15 s"),
        ([{"resize": [8000, 8000]}], "more than the limit of 4.0 GiB"),
    ],
)
def test_wrong_steps(stoker, videos, steps, message):
    assert message in stoker.error(config([videos / "plain.mp4"], {"video": steps}))


def test_without_the_module_only_video_fails_and_says_what_to_install(stoker, videos):
    for part in "bin/stoker", "libexec/stoker-server":
        needed = subprocess.check_output(["ldd", stoker.build / part], text=True)
        assert "libav" not in needed and "libsw" not in needed
    tree = stoker.folder / "tree"
    subprocess.run(["mkdir", "-p", tree / "libexec"], check=True)
    subprocess.run(
        ["cp", "-rL", "--parents", "bin/stoker", "lib/libstoker.so", tree],
        cwd=stoker.build,
        check=True,
    )
    (tree / "libexec/stoker-server").touch(0o755)

    def error():
        job = stoker.config(config([videos / "plain.mp4"], {"video": []}))
        return subprocess.run(
            [tree / "bin/stoker", "dump", job], capture_output=True, text=True, check=False
        ).stderr

    assert "has no module for it; install FFmpeg 5.1 or later with its headers" in error()
    module = min(stoker.build.glob("libexec/stoker-ffmpeg-*.so"))
    (tree / "libexec" / module.name).write_bytes(
        module.read_bytes().replace(b"libavformat.so", b"libavabsent.so")
    )
    assert "libavabsent.so" in (said := error()) and "install FFmpeg" in said
