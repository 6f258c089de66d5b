"""Small videos of many sorts, and their frames as ffmpeg decodes them from the start."""

import itertools
import struct
import subprocess

import numpy as np

WIDTH, HEIGHT, FRAMES = 80, 48, 50
PATTERN = f"testsrc2=size={WIDTH}x{HEIGHT}:rate=25:duration={FRAMES / 25}"
SOURCE = ["-f", "lavfi", "-i", f"{PATTERN},scroll=h=0.015"]  # so that no two frames are equal
GROUPS = "keyint=12:min-keyint=12:scenecut=0:bframes=3:b-adapt=0"
H264 = f"-c:v libx264 -preset veryfast -x264-params {GROUPS}"
HEVC = f"-c:v libx265 -preset ultrafast -x265-params log-level=none:pools=none:{GROUPS}"
UNEVEN = "-vf setpts=(N+trunc(N/7)*3)/25/TB -fps_mode passthrough"

ENCODED = {
    "plain.mp4": f"{H264} -movflags faststart",
    "open.mp4": f"{H264}:open-gop=1",
    "joined-late.ts": f"{H264}:open-gop=1:repeat-headers=1",
    "refresh.mp4": "-c:v libx264 -preset veryfast -x264-params intra-refresh=1:keyint=12:bframes=0",
    "interlaced.mp4": f"{H264}:tff=1",
    "uneven.mp4": f"{UNEVEN} {H264}",
    "bt709.mp4": f"{H264} -colorspace bt709 -color_range tv",
    "bt709-full.mp4": f"{H264} -colorspace bt709 -color_range pc",
    "bt2020-10.mp4": f"{H264} -pix_fmt yuv420p10le -colorspace bt2020nc",
    "444.mp4": f"{H264} -pix_fmt yuv444p",
    "hevc.mp4": HEVC,
    "hevc-layers.mp4": f"{HEVC}:temporal-layers=1",
    "vp9.webm": "-c:v libvpx-vp9 -g 12 -deadline realtime -colorspace bt709 -color_range pc",
    "vp9-odd.webm": "-vf scale=79:47 -c:v libvpx-vp9 -g 12 -deadline realtime",
    "vp8.webm": "-c:v libvpx -g 12 -deadline realtime",
    "mpeg4.avi": "-c:v mpeg4 -g 12",
    "mpeg4-b.avi": "-c:v mpeg4 -g 12 -bf 2",
    "mpeg4-b.mp4": "-c:v mpeg4 -g 12 -bf 2",
    "mpeg2.mpg": "-c:v mpeg2video -g 12 -bf 2",
    "mjpeg.mov": "-c:v mjpeg",
    "grey.mkv": "-c:v ffv1 -pix_fmt gray",
}
# Each is a copy of a stream, with the options before and after its input.
COPIED = {
    "open.mkv": ("", "open.mp4", ""),
    "uneven.mkv": ("", "uneven.mp4", ""),
    "open.ts": ("", "open.mp4", ""),
    "mpeg2.ts": ("", "mpeg2.mpg", ""),
    "hevc.ts": ("", "hevc.mp4", ""),
    "plain.flv": ("", "plain.mp4", ""),
    "plain.h264": ("", "plain.mp4", ""),
    "plain.avi": ("", "plain.mp4", ""),
    "fragments.mp4": ("", "plain.mp4", "-movflags frag_keyframe+empty_moov"),
    "edited.mp4": ("-ss 0.7", "plain.mp4", ""),
}
TURNS = [(a, 0, 0, d) for a in (1, -1) for d in (1, -1)][1:]
TURNS += [(0, b, c, 0) for b in (1, -1) for c in (1, -1)]


def ffmpeg(folder, *arguments):
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)]
    result = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    assert result.returncode == 0, result.stderr[-500:]
    return result.stdout


def turned(data, a, b, c, d):
    at = data.index(b"tkhd") + 44
    matrix = struct.pack(">5i", *(round(x * 65536) for x in (a, b, 0, c, d)))
    return data[:at] + matrix + data[at + 20 :]


def with_box(data, path, content):
    """Replaces a box's content, in an MP4 whose header comes last."""
    data = bytearray(data)
    starts = [data.rindex(name) - 4 for name in path]
    (old,) = struct.unpack_from(">I", data, starts[-1])
    data[starts[-1] + 8 : starts[-1] + old] = content
    for start in starts:
        struct.pack_into(
            ">I",
            data,
            start,
            int.from_bytes(data[start : start + 4], "big") + 8 + len(content) - old,
        )
    return bytes(data)


def write_videos(folder):
    outputs = ([*options.split(), "-threads", "1", name] for name, options in ENCODED.items())
    ffmpeg(folder, *SOURCE, *itertools.chain(*outputs))
    inputs = ([*before.split(), "-i", source] for before, source, _ in COPIED.values())
    outputs = (
        ["-map", i, "-c", "copy", *COPIED[name][2].split(), name] for i, name in enumerate(COPIED)
    )
    ffmpeg(folder, *itertools.chain(*inputs, *outputs))
    for number, turn in enumerate(TURNS):
        (folder / f"turned-{number}.mp4").write_bytes(
            turned((folder / "plain.mp4").read_bytes(), *turn)
        )
    stream = folder / "joined-late.ts"
    stream.write_bytes(stream.read_bytes()[188 * 24 :])
    data = (folder / "bt709.mp4").read_bytes()
    edits = struct.pack(">II", 0, 2) + b"".join(
        struct.pack(">III", ms, 1024 + 512 * frame, 1 << 16) for ms, frame in [(600, 28), (800, 3)]
    )
    (folder / "two-edits.mp4").write_bytes(
        with_box(data, [b"moov", b"trak", b"edts", b"elst"], edits)
    )
    (folder / "all-marked-key.mp4").write_bytes(data.replace(b"stss", b"free"))


def frames_of_ppm(data):
    _, width, height, _ = data[:20].split(maxsplit=3)
    size = int(width) * int(height) * 3
    rows = np.frombuffer(data, "uint8").reshape(-1, data.index(b"255\n") + 4 + size)
    return rows[:, -size:].reshape(-1, int(height), int(width), 3)


def decode_plainly(files, scratch):
    """The frames of each, by its name."""
    options = (
        "-fps_mode passthrough -sws_flags bilinear -pix_fmt rgb24 -c:v ppm -f rawvideo".split()
    )
    inputs = (["-threads", "1", "-i", file] for file in files)
    outputs = (["-map", f"{i}:v", *options, f"{i}.ppm"] for i in range(len(files)))
    ffmpeg(scratch, *itertools.chain(*inputs, *outputs))
    return {f.name: frames_of_ppm((scratch / f"{i}.ppm").read_bytes()) for i, f in enumerate(files)}


def config(paths, transforms, **options):
    """A sample to a batch. `transforms` holds each view's steps."""
    views = {name: {"from": "video", "steps": steps} for name, steps in transforms.items()}
    dataset = {"type": "videos", "path": paths, "flat": True}
    return {"dataset": dataset, "transforms": views, "batch_size": 1, "workers": 0, **options}


def clip_in(batch, name):
    """Of the batch's only sample."""
    if f"{name}_shapes" in batch:
        return batch[name].reshape(batch[f"{name}_shapes"][0])
    return batch[name][0]


def numbers_of(clip, frames):
    """Fails unless each is exactly one of the frames."""
    known = {frame.tobytes(): number for number, frame in enumerate(frames)}
    assert len(known) == len(frames) and clip.shape[1:] == frames.shape[1:]
    numbers = [known.get(frame.tobytes()) for frame in clip]
    assert None not in numbers, numbers
    return numbers
