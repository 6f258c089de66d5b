"""What check_wheel.py runs in each environment, beside a copy of imagenet.yaml."""

import re
import subprocess
import sys
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import stoker
from PIL import Image

PREFIX = Path(sys.prefix).resolve()
PACKAGE = Path(stoker.__file__).resolve().parent
# What the manylinux policy lets a wheel count on.
SYSTEM_LIBRARIES = re.compile(r"lib(c|m|mvec|dl|rt|pthread|z|expat|stdc\+\+|gcc_s)\.so")
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
COLOURS = {"jpg": (200, 30, 30), "png": (30, 200, 30), "webp": (30, 30, 200)}


def draw_images() -> None:
    for suffix, colour in COLOURS.items():
        folder = Path("imagenet/train") / suffix
        folder.mkdir(parents=True)
        for number in range(4):
            Image.new("RGB", (300, 260), colour).save(folder / f"{number}.{suffix}", quality=95)


def check_job(start: str) -> None:
    options = ["batch_size=12", "workers=2", f"start={start}"]
    command = [f"{PREFIX}/bin/stoker", "dump", "imagenet.yaml", *options, "--out", start]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    with stoker.Loader("imagenet.yaml", batch_size=12, workers=2, start=start) as loader:
        (batch,) = loader
        program = Path(f"/proc/{max(loader.worker_pids)}/exe").resolve()
    assert (program == PACKAGE / "libexec/stoker-server") == (start == "spawn"), program
    assert batch["image"].shape == (12, 3, 224, 224)
    colours = (batch["image"].mean(axis=(2, 3)) * STD + MEAN) * 255
    np.testing.assert_allclose(colours, np.array([*COLOURS.values()])[batch["label"]], atol=4)
    np.testing.assert_array_equal(batch["image"], np.load(f"{start}/000000/image.npy"))


def check_video() -> None:
    """The module is found in the package, and FFmpeg on the system."""
    Path("videos").mkdir()
    frames = b"".join(b"FRAME\n" + bytes([y]) * 256 + b"\x80" * 128 for y in (16, 235))
    Path("videos/0.y4m").write_bytes(b"YUV4MPEG2 W16 H16 F25:1\n" + frames)
    with stoker.Loader(
        dataset={"type": "videos", "path": "videos"}, collate={"video": "pad"}
    ) as loader:
        (batch,) = loader
    np.testing.assert_allclose(batch["video"].mean(axis=(0, 2, 3, 4)), [0, 255], atol=2)
    maps = Path("/proc/self/maps").read_text()
    assert f"{PACKAGE}/libexec/stoker-ffmpeg-" in maps and not [*PREFIX.rglob("libavcodec*")]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments: object) -> None:
        pass


def check_url() -> None:
    """libcurl is found on the system."""
    with tarfile.open("shard.tar.gz", "w:gz") as shard:
        shard.add("imagenet/train/png/0.png", "0.png")
    with ThreadingHTTPServer(("127.0.0.1", 0), QuietHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/shard.tar.gz"
        dataset = {"type": "tar", "path": url, "fields": {"image": "png"}}
        with stoker.Loader(dataset=dataset, collate={"image": "pad"}) as loader:
            (batch,) = loader
        server.shutdown()
    assert batch["image"].shape == (1, 260, 300, 3) and (batch["image"] == COLOURS["png"]).all()


def check_libraries() -> None:
    for part in "_native.abi3.so", "bin/stoker", "libexec/stoker-server":
        found = subprocess.check_output(["ldd", PACKAGE / part], text=True)
        for name, path in re.findall(r"(\S+) => (\S+)", found):
            inside = Path(path).resolve().is_relative_to(PREFIX)
            assert inside or SYSTEM_LIBRARIES.match(name), f"{part} needs {name} from outside"


if __name__ == "__main__":
    assert PACKAGE.is_relative_to(PREFIX) and (PACKAGE / "py.typed").exists()
    assert (PACKAGE / "torch/__init__.py").exists()
    draw_images()
    check_job("fork")
    check_job("spawn")
    check_video()
    check_url()
    if "--carries-libraries" in sys.argv:
        check_libraries()
