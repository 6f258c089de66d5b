"""Each way for a test to get lost is noticed by test/census.py."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CENSUS = Path(__file__).parents[1] / "census.py"
C_FILE = "START_TEST(first)\n{}\n#ifdef HAVE_JPEG\nSTART_TEST(second)\n{}\n#endif\n"
TAP = "build/results/test/a/test_c.tap"
FIRST = "ok 1 - test/support/support.c:all:first: Passed\n"
SECOND = "ok 2 - test/support/support.c:all:second: Passed\n"
PYTHON_FILE = "import pytest\ndef test_one(): pass\n"
WHOLE = {
    "pytest.ini": "",
    "may-skip": "",
    "source/jpeg.c": "#ifdef HAVE_JPEG\n#endif\n",
    "build/flags": "cc -DHAVE_JPEG -O2",
    "test/a/test_c.c": C_FILE,
    TAP: FIRST + SECOND,
    "test/a/test_p.py": PYTHON_FILE,
}


@pytest.fixture
def census(tmp_path):
    def python(*arguments):
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env={**os.environ, "PYTEST_ADDOPTS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            capture_output=True,
            text=True,
        )

    def run(changes, *arguments):
        for name, text in (WHOLE | changes).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        python("-mpytest", "--junitxml=build/results/p.xml", "-ojunit_family=xunit1", "test/a")
        result = python(CENSUS, "build/results", *arguments)
        assert result.stderr == ""
        return result.returncode, result.stdout

    return run


def test_a_whole_run_passes(census):
    assert census({}, "--strict=may-skip") == (0, "3 passed, 0 failed, 0 skipped\n")


def test_a_user_is_told_what_was_left_out(census):
    skipping = PYTHON_FILE + "def test_two(): pytest.skip('no real data')"
    status, output = census({TAP: FIRST, "test/a/test_p.py": skipping})
    assert status == 0
    assert "skipped: test/a/test_c.c::second" in output
    assert "skipped: test/a/test_p.py::test_two: no real data" in output
    assert output.endswith("2 passed, 0 failed, 2 skipped\n")


def test_failures_are_counted(census):
    status, output = census({TAP: FIRST + "not " + SECOND, "test/a/test_p.py": "def test_one(): x"})
    assert (status, output.splitlines()[-1]) == (1, "1 passed, 2 failed, 0 skipped")


SOME_CASES = "@pytest.mark.parametrize('n', [0, 1])\ndef test_two(n): n or pytest.skip('why')"
LOSSES = [
    ({TAP: FIRST}, "does not allow: test/a/test_c.c::second"),
    ({TAP: "1..0\n"}, "test/a/test_c.c::first ran in no build"),
    ({TAP: FIRST, "may-skip": "* test/"}, "test/a/test_c.c::second ran in no build"),
    ({"test/a/test_empty.c": ""}, "test/a/test_empty.c holds no test"),
    ({"test/a/b/misnamed.c": C_FILE}, "test/a/b/misnamed.c::first ran in no build"),
    ({"source/test_far.py": PYTHON_FILE}, "source/test_far.py::test_one ran in no build"),
    ({"test/fuzz/f.c": "int LLVMFuzzerTestOneInput()"}, "f.c::LLVMFuzzerTestOneInput ran in no"),
    ({"test/a/test_p.py": PYTHON_FILE + SOME_CASES}, "test/a/test_p.py::test_two[0]: why"),
    ({"test/a/test_p.py": PYTHON_FILE + "pytest.importorskip('lost')"}, "could not import 'lost'"),
    (
        {"test/a/test_p.py": PYTHON_FILE + "class Odd:\n def test_two(s): pass"},
        "test_two ran in no",
    ),
    ({"build/flags": "cc -O2"}, "build was made without HAVE_JPEG"),
]


@pytest.mark.parametrize(("changes", "message"), LOSSES)
def test_a_lost_test_fails_a_strict_run(census, changes, message):
    status, output = census(changes, "--strict=may-skip")
    assert status == 1
    assert message in output


@pytest.mark.parametrize(("build", "status"), [("build/bare", 0), ("build/other", 1)])
def test_a_skip_is_allowed_only_in_the_build_that_declares_it(census, build, status):
    changes = {"build/bare/results/test/a/test_c.tap": FIRST, "may-skip": f"{build} */test_c.c"}
    assert census(changes, "build/bare/results", "--strict=may-skip")[0] == status


def test_a_build_without_results_fails_a_strict_run(census):
    status, output = census({}, "build/asan/results", "--strict=may-skip")
    assert status == 1
    assert "build/asan/results holds no result" in output
