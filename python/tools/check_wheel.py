"""Installs a wheel, and the source archive through git, each into an empty environment outside the
checkout, and runs an image job there from Python and from the command.

Usage: check_wheel.py WHEEL
"""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from make_wheel import ROOT, only, tool

# Nothing that points back at the checkout, or at the make that runs this.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("PYTHON", "STOKER_", "MAKE", "MFLAGS", "LD_LIBRARY_PATH"))
}
# The build leaves out an optional library that it cannot find, but a wheel must have them all.
CARRIED = "brotlidec deflate gif jpeg lz4 numa pcre2-8 snappy sndfile spng webp zstd"


def run(*command: str | Path, cwd: Path, **environment: str) -> None:
    subprocess.run(command, cwd=cwd, env=ENVIRONMENT | environment, check=True, timeout=900)


def install_and_run(folder: Path, requirement: str | Path, *job_arguments: str) -> None:
    python = folder / "env/bin/python"
    folder.mkdir()
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=folder)
    # Unoptimised, to be quick; it is the wheel that is built as users get it.
    pip = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        f"{python}",
        "install",
        "--quiet",
        "--no-compile",
    ]
    run(*pip, requirement, "pillow", cwd=folder, CFLAGS="-O0")
    for source in "examples/imagenet.yaml", "python/tools/installed_job.py":
        shutil.copy(ROOT / source, folder)
    run(python, "installed_job.py", *job_arguments, cwd=folder, XDG_CACHE_HOME=str(folder))


def make_repository(folder: Path) -> Path:
    """From the source archive, so that a file missing from that shows too."""
    tool("build", "--sdist", "--no-isolation", "--outdir", folder, ROOT)
    run("tar", "xf", only(folder, "*.tar.gz"), cwd=folder)
    repository = only(folder, "*/setup.py").parent
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "The source"]:
        run(*git, *command, cwd=repository)
    return repository


def check_licences(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        (notice,) = (archive.read(name).decode() for name in names if name.endswith("/NOTICE"))
    libraries = [Path(name).name for name in names if name.startswith("stoker.libs/")]
    assert libraries and all(library in notice for library in libraries), libraries
    assert "Independent JPEG Group" in notice
    for name in CARRIED.split():
        assert any(library.startswith(f"lib{name}-") for library in libraries), f"no lib{name}"
    assert not any(library.startswith(("libav", "libsw")) for library in libraries), libraries


def main(wheel: Path) -> None:
    check_licences(wheel)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        install_and_run(scratch / "wheel", wheel, "--carries-libraries")
        print("The wheel works.", flush=True)
        install_and_run(scratch / "git", f"git+{make_repository(scratch / 'source').as_uri()}")
        print("The install through git works.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
