"""Fails the allocations and system calls of whole jobs, as test/faults/sweep/sweep.h describes."""

import faulthandler
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from fault_scenes import GUESSED, LOCAL, PUBLISHED, REMOTE
from servers.fixtures import BUILD

HERE = Path(__file__).parent
SWEEP = BUILD / "bin/sweep"
# The dynamic linker ends the program if it gets no memory.
CALLERS = "!(ld-*)"
# What these libraries do when an allocation of their own fails is not ours to mend. Even so, none
# of them may lead to a wrong result.
CARELESS = "av\\w+|swscale|sndfile|FLAC|vorbis|ogg|tiff|curl"
FAILED_IN = r".*?  after \w*(alloc|memalign) [^\n]*\n(\S*(sweep|libc\.so)\S*\n)+\S*/lib"
EXCUSED = re.compile(
    rf"FOUND a (crash|leak){FAILED_IN}({CARELESS})\.|FOUND a misleading{FAILED_IN}curl\.", re.S
)
COMMON = {"batch_size": 3, "shuffle": True, "workers": 0, "retry_for": "300ms"}
# Here a failure is easily passed over, so the usual run takes more cases than two.
CASES = {"video": "every13", "pairs": "places", "web.jsonl": "places"}
OURS = re.compile("stoker|_native")
FRAME = re.compile(r"^(/\S+)\(\+(0x\w+)\)\[\w+\]$", re.MULTILINE)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "data"
    subprocess.run([sys.executable, HERE / "fault_data.py", folder, "sweep"], check=True)
    return folder


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def with_lines(findings):
    """Names the function and the line of each frame."""
    names = {}
    for file in {file for file, _ in FRAME.findall(findings) if OURS.search(Path(file).name)}:
        offsets = sorted({offset for f, offset in FRAME.findall(findings) if f == file})
        command = ["addr2line", "-fpse", file, *(hex(int(at, 16) - 1) for at in offsets)]
        lines = subprocess.check_output(command, text=True).splitlines()
        names |= {(file, at): f"    {line}" for at, line in zip(offsets, lines, strict=True)}
    return FRAME.sub(lambda frame: names.get(frame.groups(), frame[0]), findings)


@pytest.fixture
def sweep(data, tmp_path):
    if "FAILING_CALLS" in os.environ:  # a whole sweep is long, and each case has its own deadline
        faulthandler.cancel_dump_traceback_later()

    def run(*command, cases=None, **variables):
        # With these two, the use of memory that is freed or not yet written changes the results.
        variables |= {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0", "MALLOC_PERTURB_": "165"}
        variables |= {"XDG_CACHE_HOME": str(tmp_path / "cache")}
        environment = {"FAILING_CALLS": cases or "2", **os.environ, **variables}
        done = subprocess.run(
            command, cwd=data, env=environment, capture_output=True, text=True, errors="replace"
        )
        *reports, summary = re.split(r"^(?=FOUND |\d+ calls from)", done.stdout, flags=re.M)
        findings = "".join(report for report in reports if not EXCUSED.match(report))
        print(with_lines(findings + summary), done.stderr)
        assert not findings, "the output has them"
        assert re.search(r"of which [1-9]", summary)

    return run


@pytest.fixture
def stores(data, start_server, stand_in, hub, setenv, tmp_path):
    """S3 through a web identity, GCS through a login, and the hub with a token."""
    server = start_server(root=data.parent)
    keys = {"AccessKeyId": "k", "SecretAccessKey": "s", "SessionToken": "t"}
    keys["Expiration"] = "2200-01-01T00:00:00Z"
    role = "".join(f"<{name}>{text}</{name}>" for name, text in keys.items())
    answers = {"/": f"<Response><Result><Credentials>{role}</Credentials></Result></Response>"}
    answers["/token"] = {"access_token": "t", "expires_in": 3600}
    issuer = stand_in(lambda request: (200, {}, answers[request.path]))
    write(tmp_path / "token", "t")
    profile = f"role_arn = arn:aws:iam::1:role/r\nweb_identity_token_file = {tmp_path}/token\n"
    write(tmp_path / ".aws/config", f"[default]\n{profile}")
    login = {"type": "authorized_user", "client_id": "1", "client_secret": "s"}
    login |= {"refresh_token": "r", "token_uri": f"{issuer.url}/token"}
    write(tmp_path / ".config/gcloud/application_default_credentials.json", json.dumps(login))
    setenv(**server.variables, HOME=tmp_path, AWS_ENDPOINT_URL_STS=issuer.url)
    setenv(CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE=f"{server.url}/storage/v1/")
    hub.commit("a/b", data / "repository")
    hub.commit("a/c", data / "bpe", kind="models")
    hub.tokens["datasets/a/b"] = "t"
    write(tmp_path / ".huggingface/token", "t")


def config_file(data, name):
    write(data / f"{name}.yaml", json.dumps(COMMON | (LOCAL | REMOTE)[name]))
    return f"{name}.yaml"


@pytest.mark.parametrize("name", LOCAL)
def test_reading_local_data(sweep, data, name):
    sweep(SWEEP, CALLERS, "read", config_file(data, name), cases=CASES.get(name))


@pytest.mark.parametrize("name", REMOTE)
def test_reading_remote_data(sweep, data, stores, name):
    sweep(SWEEP, CALLERS, "read", config_file(data, name))


@pytest.mark.parametrize("name", PUBLISHED)
def test_publishing_an_index(sweep, data, name):
    sweep(SWEEP, CALLERS, "index", config_file(data, name))


@pytest.mark.parametrize("path", GUESSED)
def test_guessing_a_config(sweep, request, path):
    if "://" in path:
        request.getfixturevalue("stores")
    sweep(SWEEP, CALLERS, "guess", path, cases=CASES.get(path))


def sweep_python(sweep, job, *arguments):
    preloaded = {"LD_PRELOAD": str(BUILD / "lib/libsweep.so"), "OPENBLAS_NUM_THREADS": "1"}
    sweep(sys.executable, HERE / job, "@(_native*|libjansson*|libyaml*)", *arguments, **preloaded)


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_python_dataset_with_python_steps(sweep, workers):
    sweep_python(sweep, "python_job.py", workers)


def test_the_replacement_for_torch_s_loader(sweep):
    sweep_python(sweep, "torch_job.py")
