"""For all tests in Python."""

import faulthandler
import gc
import os
import signal
import subprocess

import pytest
from servers.fixtures import (  # noqa: F401
    BUILD,
    ROOT,
    bucket,
    hub,
    minio,
    server,
    setenv,
    stand_in,
    start_server,
)

DEADLINE_SECONDS = 300


def isolate():
    command = [ROOT / "test/isolated", BUILD.resolve() / "test/home", "env", "-0"]
    lines = os.fsdecode(subprocess.check_output(command)).split("\0")[:-1]
    os.environ.clear()
    os.environ.update(line.split("=", 1) for line in lines)


def pytest_configure(config):
    isolate()
    # A shell starts background jobs with SIGINT ignored, and then Python leaves it so.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.real_stderr = os.dup(2)  # before it is captured


@pytest.fixture(autouse=True, scope="module")
def quick_collections():
    """Or each collection of garbage, in each forked worker too, would walk all that is imported."""
    gc.collect()
    gc.freeze()


def pytest_unconfigure():
    gc.unfreeze()  # or extensions would report leaks as the interpreter ends


@pytest.fixture(autouse=True)
def no_hang(pytestconfig):
    faulthandler.dump_traceback_later(DEADLINE_SECONDS, exit=True, file=pytestconfig.real_stderr)
    yield
    faulthandler.cancel_dump_traceback_later()
