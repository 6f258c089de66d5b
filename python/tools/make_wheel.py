"""Builds a wheel that carries its shared libraries, but for FFmpeg's, and their licences.

Usage: make_wheel.py FOLDER. The wheel runs where the C library is at least as new as here.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NOTICE = """stoker.libs holds the shared libraries of these packages of {system}, changed only in
their names and search paths. Each keeps its own licence, which is in this folder. You may replace
any with another build. `apt-get source NAME=VERSION` on that system fetches its source.

This software is based in part on the work of the Independent JPEG Group.

"""


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def tool(*arguments: str | Path) -> None:
    """Runs a module of this environment, with its programs in reach. Speaks only if it fails."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        [sys.executable, "-m", *arguments],
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if result.returncode:
        sys.exit(result.stdout)


def only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def package_of(library: Path) -> str:
    """auditwheel names its copy of libx.so.1.2 libx-0123abcd.so.1.2."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", library.name)
    return output("dpkg-query", "--search", f"*/{name}").split(": ")[0]


def add_licences(unpacked: Path) -> None:
    folder = only(unpacked, "*.dist-info") / "licenses/libraries"
    folder.mkdir(parents=True)
    system = re.findall(r'PRETTY_NAME="(.*)"', Path("/etc/os-release").read_text())[0]
    notice = NOTICE.format(system=system)
    for library in sorted((unpacked / "stoker.libs").iterdir()):
        package = package_of(library)
        source = output("dpkg-query", "-Wf", "${source:Package}=${source:Version}", package)
        notice += f"{library.name}: {source}\n"
        name = package.split(":")[0]
        terms = Path(f"/usr/share/doc/{name}/copyright").read_text()
        (folder / f"{name}.txt").write_text(terms)
        for common in re.findall(r"/usr/share/common-licenses/[\w.-]*\w", terms):
            if os.path.exists(common):
                shutil.copy(common, folder)
    (folder / "NOTICE").write_text(notice)


def set_aside_ffmpeg_modules(unpacked: Path, folder: Path) -> list[Path]:
    """auditwheel would copy FFmpeg into the wheel, and they are to use the user's own."""
    return [path.rename(folder / path.name) for path in unpacked.glob("*/*/stoker-ffmpeg-*.so")]


def main(destination: Path) -> None:
    if not shutil.which("dpkg-query"):
        sys.exit(
            "The libraries' licences are taken from Debian's or Ubuntu's packages; build there."
        )
    # setuptools never clears this, and would pack a module that has since been deleted.
    for stale in [*ROOT.glob("build/lib.linux-*"), destination]:
        shutil.rmtree(stale, ignore_errors=True)
    destination.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        tool("build", "--wheel", "--no-isolation", "--outdir", scratch / "bare", ROOT)
        tool("wheel", "unpack", "-d", scratch / "bare", only(scratch, "bare/*.whl"))
        modules = set_aside_ffmpeg_modules(only(scratch, "bare/*/"), scratch)
        tool("wheel", "pack", "-d", scratch / "bare", only(scratch, "bare/*/"))
        tool("auditwheel", "repair", "-w", scratch / "repaired", only(scratch, "bare/*.whl"))
        tool("wheel", "unpack", "-d", scratch / "unpacked", only(scratch, "repaired/*.whl"))
        add_licences(only(scratch, "unpacked/*"))
        for module in modules:
            shutil.move(module, only(scratch, "unpacked/*/stoker/libexec"))
        tool("wheel", "pack", "-d", destination, only(scratch, "unpacked/*"))
    print(only(destination, "*.whl"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
