"""The suites that take clips of 16 frames from H.264 files."""

import json
import os
from pathlib import Path
from typing import Any

from contenders import HERE, Contender, Peer, Stoker, Suite, output_of

BATCH_SIZE, CUTS, CLASSES = 4, 4, 8
# Each one's environment, packages and settings.
PEERS = {
    "torchcodec": ("torchcodec", "torchcodec,torch", ["exact", "approximate"]),
    "decord": ("decord", "decord", [""]),
    "SPDL": ("spdl", "spdl-io", ["sampled", "a window"]),
    "PyAV": ("pyav", "av", [""]),
}


def clip_folder(suites: Any) -> Path:
    """Like Kinetics as it is usually kept: 10 s, 256 pixels high, with x264's defaults. There are
    so many names that what a worker remembers of a file is of no use to it."""
    folder: Path = suites.data / "videos"
    if folder.exists():
        return folder
    source, cuts = (
        suites.options.real_data / "video/bottle-detection.mp4",
        suites.data / "video-cuts",
    )
    cuts.mkdir(exist_ok=True)
    for cut in range(CUTS):
        part = ["-ss", 10 * cut, "-t", 10, "-i", source, "-vf", "setpts=PTS-STARTPTS,scale=-2:256"]
        output_of(["ffmpeg", "-y", *part, "-c:v", "libx264", cuts / f"{cut}.mp4"])
    for number in range(4096):
        name = folder / f"{number % CLASSES}/{number}.mp4"
        name.parent.mkdir(parents=True, exist_ok=True)
        os.link(cuts / f"{number % CUTS}.mp4", name)
    return folder


def clips(suites: Any, recipe: str) -> Suite:
    """The recipes are those of video_peers.py."""
    folder = clip_folder(suites)
    settings = [f"dataset.path={folder}", f"workers={suites.workers}", f"batch_size={BATCH_SIZE}"]
    if recipe == "plain":
        steps = [{"clip": {"frames": 16}}, {"resize": [224, 224]}]
        settings.append(f"transforms.video={json.dumps(steps)}")
    config = HERE.parent / "examples/kinetics.yaml"
    contenders: dict[str, Contender] = {
        "stoker": Stoker(suites.build / "bin/stoker", [config, *settings, "cache_dir=off"])
    }
    peers = suites.options.peers.resolve()
    for name, (environment, packages, ways) in PEERS.items():
        arguments = [f"{environment}_{recipe}_clips", packages, folder, BATCH_SIZE, suites.workers]
        ffmpeg = peers / "pytorch/lib" if name == "SPDL" else None
        contenders[name] = Peer(peers / environment, arguments, ways, ffmpeg)
    return Suite(contenders, "video", least_seconds=2)
