"""Builds the package's compiled parts through the Makefile, which alone knows the flags."""

import os
import re
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
BUILD = os.environ.get("STOKER_BUILD", "build/pip")
ADVICE = """stoker could not be built. It needs GNU make, a C compiler, pkg-config, and the headers
of Python, libyaml, jansson, zlib, xxhash and utf8proc; for images and sound, also those of
libjpeg-turbo, libspng, libwebp and libsndfile; docs/installing.md lists the others. On Debian or
Ubuntu, `scripts/packages build python` installs all but make."""


def read_version() -> str:
    header = (ROOT / "include/stoker.h").read_text()
    return str(re.findall(r'#define STOKER_VERSION "(.+)"', header)[0])


class BuildWithMake(build_ext):
    def build_extension(self, extension: Extension) -> None:
        jobs = len(os.sched_getaffinity(0))
        command = ["make", f"-j{jobs}", f"BUILD={BUILD}", "python-parts"]
        try:
            subprocess.run(
                command, cwd=ROOT, env=os.environ | {"PYTHON": sys.executable}, check=True
            )
        except (OSError, subprocess.CalledProcessError):
            sys.exit(ADVICE)
        self.copy_parts(Path(self.get_ext_fullpath(extension.name)).parent)

    def copy_extensions_to_source(self) -> None:
        self.copy_parts(ROOT / "python/stoker")

    def copy_parts(self, package: Path) -> None:
        parts = self.copy_tree(str(ROOT / BUILD / "python"), str(package))
        subprocess.run(["strip", "--strip-debug", *parts], check=True)


setup(
    version=read_version(),
    ext_modules=[Extension("stoker._native", sources=[], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithMake},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
