"""Each kind of break is caught, and each kind of addition is let through."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import c_interface
import compatibility
import kept_loaders
import kept_resumes
import pytest
import python_interface
import text_interface
from compatibility import HEADER, HERE, PYTHON_SOURCE, broken_facts

BUILD = Path(os.environ.get("STOKER_BUILD", HERE.parents[1] / "build"))
STOKER = [BUILD / "bin/stoker"]


def edited(text, pattern, replacement):
    changed, count = re.subn(pattern, replacement, text, count=1, flags=re.MULTILINE)
    assert count == 1
    return changed


def assert_verdict(broken, named):
    """`named` is a part of one complaint, or None where there must be none."""
    assert any(named in line for line in broken) if named else broken == []


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    compatibility.prepare(folder)
    return folder


@pytest.fixture(scope="module")
def header_facts():
    return c_interface.header_facts(HEADER)


@pytest.mark.parametrize(
    ("pattern", "replacement", "named"),
    [
        (r"stoker_interrupt\(", "stoker_wake(", "function stoker_interrupt"),
        (r"int64_t stoker_length", "int stoker_length", "function stoker_length"),
        (r"(stoker_seek\(.*)int64_t step", r"\1int step", "function stoker_seek"),
        (r"int64_t \(\*stoker_read_fn", "int (*stoker_read_fn", "type stoker_read_fn"),
        (r"^    size_t bytes;", "size_t first, bytes;", "stoker_tensor.bytes"),
        (r"^    size_t bytes;", "double bytes;", "stoker_tensor.bytes"),
        (r"^} stoker_error;", "int more; } stoker_error;", "size of stoker_error"),
        (r"^    STOKER_INT8,", "STOKER_INT4, STOKER_INT8,", "constant STOKER_INT8"),
        (r"(define STOKER_POSITION_MAX) \d+", r"\1 1", "constant STOKER_POSITION_MAX"),
        (r"^} stoker_hooks;", "int more; } stoker_hooks; int stoker_more(void);", None),
        (r"^} stoker_dtype;", ", STOKER_MORE } stoker_dtype;", None),
        (r"int32_t reserved\[(\d+)\]", r"int32_t more, reserved[\1 - 1]", None),
        (r"(stoker_seek\(.*)int64_t step", r"\1int64_t renamed", None),
    ],
)
def test_header(header_facts, tmp_path, pattern, replacement, named):
    header = tmp_path / "stoker.h"
    header.write_text(edited(HEADER.read_text(), pattern, replacement))
    assert_verdict(broken_facts(header_facts, c_interface.header_facts(header)), named)


def test_a_symbol_that_is_no_longer_exported(tmp_path):
    library, changed = BUILD / "lib/libstoker.so", tmp_path / "libstoker.so"
    changed.write_bytes(library.read_bytes().replace(b"stoker_seek\0", b"stoker_sook\0"))
    broken = broken_facts(*map(c_interface.symbol_facts, (library, changed)))
    assert broken == ["no longer so: symbol stoker_seek"]


@pytest.mark.parametrize(
    ("pattern", "replacement", "named"),
    [
        (r"^row\tshuffle\t", "row\tshuffled\t", "shuffle exists"),
        (r"^### `tokens`", "### `words`", "datasets tokens exists"),
        (r"^### `mono`", "### `single`", "mono exists"),
        (r"^(row\tseed\t0\t)0", r"\g<1>1", "seed defaults to '0'"),
        (r"^(row\ttail\t.*)\|pad", r"\1", "tail takes pad"),
        (r"^(row\tbatch_size\t.*\t)\S+$", r"\g<1>64", "batch_size ranges"),
        (r"^(row\tsample_timeout\t.*\t)\S+$", r"\g<1>64", "sample_timeout ranges"),
        (r"^row\tangle\t", "row\tmore\t0\t\t\t0\t9\n\\g<0>", "a bare value is its angle"),
        (r"^row\tflat\t0", "row\tflat\t1", "flat is required"),
        (r"^row\tflat\t", "row\tmore\t1\t\t\t0\t9\n\\g<0>", "more is required"),
        (r"^row\tflat\t", "row\tmore\t0\t\t\t0\t9\n\\g<0>", None),
        (r"^### `mono`", "### `more`\nrow\tmore\t1\t\t\t0\t9\n\\g<0>", None),
        (r"^(row\ttail\t.*)\|pad", r"\1|more|pad", None),
        (r"^(row\tbatch_size\t.*\t)\S+$", r"\g<1>1e30", None),
        (r"^row\tlibrary\t1\t", "row\tlibrary\t0\tdefault.so", None),
    ],
)
def test_options(pattern, replacement, named):
    listing = c_interface.output_of(BUILD / "test/compatibility/list_options")
    listings = listing, edited(listing, pattern, replacement)
    assert_verdict(broken_facts(*map(text_interface.option_facts, listings)), named)


@pytest.mark.parametrize(
    ("file", "pattern", "replacement", "named"),
    [
        ("__init__.py", '"Map",', "", "stoker.Map exists"),
        ("_loader.py", "def seek", "def go", "Loader.seek exists"),
        ("_loader.py", "step: int = 0", "step: int = 1", "seek: step defaults to 0"),
        ("_loader.py", "step: int = 0", "batch: int = 0", "seek: step exists"),
        ("_loader.py", "step: int = 0", "*, step: int = 0", "seek: step is argument 2"),
        ("_loader.py", "step: int = 0", "step: int = 0, *, more", "seek: more is required"),
        ("_loader.py", r"@property\n    def stats", "def stats", "stats is an attribute"),
        ("_errors.py", r"\(Error, OSError\)", "(Error)", "FileError is a OSError"),
        ("_batch.py", "^    dtype: str", "    kind: int\n    dtype: str", "dtype is argument 0"),
        ("torch/_loader.py", "sample_seed: int", "seed: int", "sample_seed exists"),
        ("torch/stateful/__init__.py", '"Stateful",', "", "stateful.Stateful exists"),
        ("_dataset.py", r"self\.classes:", "self.names:", "dataset.classes is an attribute"),
        ("_loader.py", "step: int = 0", "step: int = 0, more=None", None),
        ("_loader.py", "epoch: int, step", "epoch: int = 0, step", None),
        ("_loader.py", "def _move", "def more(self, new): ...\n    def _shift", None),
    ],
)
def test_python(tmp_path, file, pattern, replacement, named):
    compiled = shutil.ignore_patterns("*.so", "bin", "libexec", "__pycache__")
    changed = shutil.copytree(PYTHON_SOURCE / "stoker", tmp_path / "stoker", ignore=compiled) / file
    changed.write_text(edited(changed.read_text(), pattern, replacement))
    facts = map(python_interface.package_facts, (PYTHON_SOURCE, tmp_path))
    assert_verdict(broken_facts(*facts), named)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (b"--resume\0", b"--reload\0", "flag dump --resume"),  # --help still names it
        (b"preview\0", b"display\0", "command preview"),
        (b"close_ms", b"leave_ms", "close_ms"),
    ],
)
def test_command(work, tmp_path, old, new, named):
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").symlink_to(BUILD / "lib")
    changed = Path(shutil.copy(STOKER[0], tmp_path / "bin"))
    changed.write_bytes(changed.read_bytes().replace(old, new))
    facts = [text_interface.command_facts(c, work / "defaults.yaml") for c in (STOKER, [changed])]
    assert_verdict(broken_facts(*facts), named)


@pytest.mark.parametrize(
    ("pattern", "replacement", "named"),
    [
        ("seed: 7", "seed: 8", "from the start: batch '0 0 4'"),
        ("seed: 7", "sead: 7", "sead"),
        ("x: x.npy", "x: y.npy", "had ['x int32"),
        ("seed: 7", "seed: 7", None),
    ],
)
def test_config(work, pattern, replacement, named):
    config, changed = work / "arrays.yaml", work / "changed.yml"
    changed.write_text(edited(config.read_text(), pattern, replacement))
    fault = kept_loaders.fault(STOKER, changed, kept_loaders.record(STOKER, config))
    assert_verdict([fault] if fault else [], named)


def test_a_state_that_is_refused_or_leads_elsewhere(work):
    config = work / "arrays.yaml"
    kept = kept_loaders.record(STOKER, config)
    elsewhere = work / "elsewhere.state"
    kept_loaders.dump(STOKER, config, 1, "--save-state", elsewhere)
    for state in "{}", elsewhere.read_text():
        assert "from the state" in kept_loaders.fault(STOKER, config, {**kept, "state": state})


def test_a_state_that_resumes_otherwise_on_other_ranks(work):
    config = work / "lanes.yaml"
    kept = kept_resumes.record(STOKER, config, "lanes.on_3_ranks")
    assert kept_loaders.fault(STOKER, config, kept) is None
    dealt_otherwise = {**kept, "options": kept_resumes.ranks(2, 3)}
    assert "from the state: batch" in kept_loaders.fault(STOKER, config, dealt_otherwise)


def test_freezing_cannot_hide_a_break(tmp_path):
    def run(action):
        command = [
            sys.executable,
            "-B",
            compatibility.__file__,
            action,
            BUILD,
            "--frozen",
            tmp_path,
        ]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert "make freeze" in run("check").stderr
    (tmp_path / "interface.txt").write_text("symbol stoker_gone\n")
    (tmp_path / "gone.json").write_text(json.dumps({}))
    for action in "check", "freeze":
        result = run(action)
        assert result.returncode == 1
        assert "stoker_gone" in result.stderr and "gone.yaml" in result.stderr
    assert sorted(file.name for file in tmp_path.iterdir()) == ["gone.json", "interface.txt"]
