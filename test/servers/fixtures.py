"""The servers as fixtures. Each sets the variables that lead stoker to it, for one test."""

import itertools
import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from servers.hub import Hub
from servers.minio import KEY, REGION, SECRET, Bucket, Minio
from servers.stand_in import StandIn
from servers.store_server import StoreServer

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STOKER_BUILD", ROOT / "build"))
_numbers = itertools.count()


@pytest.fixture
def setenv(request, monkeypatch):
    """Sets variables for this process and for the `stoker` fixture; None removes one."""
    command = request.getfixturevalue("stoker") if "stoker" in request.fixturenames else None

    def set_all(**variables):
        for name, text in variables.items():
            for environment in (os.environ, getattr(command, "environment", {})):
                if text is None:
                    monkeypatch.delitem(environment, name, raising=False)
                else:
                    monkeypatch.setitem(environment, name, str(text))

    return set_all


@pytest.fixture
def start_server(tmp_path_factory):
    """Starts a StoreServer that keeps a log, with `root=` or `upstream=` and any settings."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            StoreServer(BUILD, log=tmp_path_factory.mktemp("server") / "log", **settings)
        )


@pytest.fixture
def stand_in():
    """Starts a StandIn."""
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(closing(StandIn(*arguments)))


@pytest.fixture
def server(tmp_path, start_server, setenv):
    """Serves the test's folder: tmp_path/data/x is {server.url}/data/x, and s3://data/x."""
    started = start_server(root=tmp_path)
    setenv(**started.variables)
    return started


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    program = Path(os.environ.get("MINIO", ROOT / "build/minio/bin/minio"))
    if not program.exists():
        pytest.skip("no MinIO: `make servers` installs it with micromamba, or set MINIO to it")
    with closing(Minio(program, tmp_path_factory.mktemp("minio"))) as started:
        yield started


@pytest.fixture
def bucket(minio, start_server, setenv):
    """An empty bucket of MinIO's. `bucket.proxy` adds faults, and counts."""
    proxy = start_server(upstream=minio.port)
    setenv(AWS_ENDPOINT_URL=proxy.url, AWS_REGION=REGION)
    setenv(AWS_ACCESS_KEY_ID=KEY, AWS_SECRET_ACCESS_KEY=SECRET)
    return Bucket(minio, f"bucket-{next(_numbers)}", proxy)


@pytest.fixture
def hub(setenv, tmp_path):
    with closing(Hub()) as started:
        setenv(HF_ENDPOINT=started.url, HF_HUB_OFFLINE=None, HF_HOME=tmp_path / ".huggingface")
        yield started
