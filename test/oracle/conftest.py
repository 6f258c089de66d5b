"""Runs the stoker command, so that tests can compare its output with other libraries'."""

import collections
import itertools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STOKER_BUILD", ROOT / "build"))
REAL_DATA = Path(os.environ.get("STOKER_TEST_DATA", ROOT.parent / "shared/data"))


def pytest_collection_modifyitems(items):
    """FEWER_CASES leaves every fourth case of each test, from its first."""
    if "FEWER_CASES" in os.environ:
        numbers = collections.defaultdict(itertools.count)
        items[:] = [item for item in items if next(numbers[item.function]) % 4 == 0]


class Stoker:
    """The command, at work in one test's own folder. A config is a dict or a file's path."""

    def __init__(self, folder):
        self.folder = folder
        self.build = BUILD
        self.environment = {**os.environ, "XDG_CACHE_HOME": str(folder / ".cache")}
        self._dumps = 0

    def needs(self, library):
        """Skips the test in a build without, say, SPNG or SNDFILE."""
        if f"-DHAVE_{library}" not in (BUILD / "flags").read_text():
            pytest.skip(f"built without {library}")

    def config(self, config):
        if not isinstance(config, dict):
            return config
        path = self.folder / "config.json"
        path.write_text(json.dumps(config, default=str, ensure_ascii=False), encoding="utf-8")
        return path

    def run(self, *arguments):
        command = [BUILD / "bin/stoker", *(str(self.config(a)) for a in arguments)]
        return subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            errors="replace",
            timeout=120,
            check=False,
        )

    def lines(self, config, *arguments):
        """What `stoker dump` prints, a line a batch."""
        result = self.run("dump", config, *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    def batches(self, config, *arguments):
        """Each batch as a dict of arrays, with `_index` and `_valid`."""
        self._dumps += 1
        out = self.folder / f".dump{self._dumps}"
        self.lines(config, *arguments, "--out", out)
        return [{f.stem: np.load(f) for f in batch.iterdir()} for batch in sorted(out.iterdir())]

    def error(self, config, *arguments):
        """The message of a dump that must fail cleanly."""
        result = self.run("dump", config, *arguments)
        assert result.returncode in (1, 2), (result.returncode, result.stderr)
        return result.stderr


@pytest.fixture
def stoker(tmp_path):
    return Stoker(tmp_path)


@pytest.fixture
def real_data():
    if not (REAL_DATA / "photos").is_dir():
        pytest.skip("no real data here")
    return REAL_DATA
