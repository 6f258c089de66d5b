"""What web servers do: redirects, TLS, signed URLs, odd headers, outages."""

import base64
import json
import signal
import ssl
import subprocess
import tarfile
import time

import pytest
from servers.stand_in import file_answer

ROWS = "".join(json.dumps({"n": n, "pad": "x" * 900}) + "\n" for n in range(200)).encode()
SECRET = "hunter2"


def table(path, **options):
    dataset = {"type": "table", "path": path, "fields": {"n": {"as": "int"}, "pad": {"as": "text"}}}
    return {"dataset": dataset, "batch_size": 50, "workers": 0, "retry_for": "20s", **options}


def serve_rows(request):
    return file_answer(request, ROWS, "one")


def without_version(data):
    def answer(request):
        status, headers, body = file_answer(request, data, "")
        return status, {k: v for k, v in headers.items() if k != "ETag"}, body

    return answer


@pytest.fixture(autouse=True)
def expected(stoker):
    stoker.needs("CURL")
    (stoker.folder / "t.jsonl").write_bytes(ROWS)
    return stoker.lines(table("t.jsonl"))


def with_password(url):
    return url.replace("://", f"://me:{SECRET}@")


def test_a_password_follows_a_redirect_only_on_its_own_host(stoker, stand_in, expected):
    other = stand_in(serve_rows)
    places = {"/t.jsonl": "moved/t.jsonl", "/moved/t.jsonl": f"{other.url}/a b?sig=%2F"}
    first = stand_in(lambda request: (302, {"Location": places[request.path]}, b""))
    assert stoker.lines(table(with_password(first.url) + "/t.jsonl")) == expected
    basic = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
    assert {r.headers["Authorization"] for r in first.requests} == {basic}
    assert {(r.headers["Authorization"], r.query["sig"]) for r in other.requests} == {(None, "/")}


@pytest.mark.parametrize(
    "location, message", [("/t.jsonl", "more than 10 times"), ("ftp://127.0.0.1:{}/t", "not https")]
)
def test_a_bad_redirect_is_refused(stoker, stand_in, location, message):
    web = stand_in(lambda _: (302, {"Location": location.format(web.port)}, b""))
    assert message in stoker.error(table(web.url + "/t.jsonl"))


def test_a_signed_url_that_refuses_head_is_read_and_never_shown(stoker, stand_in, expected):
    def answer(request):
        allowed = request.method == "GET" and request.query == {"sig": SECRET}
        return serve_rows(request) if allowed else (403, {}, b"")

    url = with_password(stand_in(answer).url) + f"/t.jsonl?sig={SECRET}"
    assert stoker.lines(table(url, workers=1, trace="trace.json")) == expected
    said = stoker.error(table(url + "x"))
    assert "/t.jsonl?...: access is denied" in said and SECRET not in said
    kept = [f for f in stoker.folder.rglob("*") if f.is_file() and f.name != "config.json"]
    assert len(kept) > 3 and not [f for f in kept if SECRET.encode() in f.read_bytes()]


def test_a_name_stays_a_name(stoker, stand_in, expected):
    web = stand_in(serve_rows)
    assert stoker.lines(table(web.url + "/é #1%20%\r\nX: y.jsonl")) == expected
    assert {r.path for r in web.requests} == {"/%C3%A9%20%231%20%25%0D%0AX:%20y.jsonl"}


def test_certificates_are_verified(stoker, stand_in, setenv, expected):
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
    command = ["openssl", "req", "-x509", *key, *subject, "-out", "cert.pem"]
    subprocess.run(command, cwd=stoker.folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(stoker.folder / "cert.pem", stoker.folder / "key.pem")
    plain = stand_in(serve_rows)
    web = stand_in(
        lambda r: serve_rows(r) if r.path == "/t.jsonl" else (302, {"Location": plain.url}, b"")
    )
    accept = web.get_request
    web.get_request = lambda: (context.wrap_socket(accept()[0], server_side=True), ("", 0))
    url = f"https://127.0.0.1:{web.port}/t.jsonl"
    names = ["CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"]
    setenv(**dict.fromkeys(names))
    assert "name its certificate in SSL_CERT_FILE" in stoker.error(table(url))
    assert not web.requests
    for name in names:
        setenv(**{**dict.fromkeys(names), name: stoker.folder / "cert.pem"})
        assert stoker.lines(table(url, workers=1, disk_cache="off")) == expected
    assert "not https" in stoker.error(table(url.replace("t.jsonl", "down.jsonl")))
    assert not plain.requests


def test_without_a_version_nothing_is_trusted_from_an_earlier_run(stoker, stand_in, expected):
    web = stand_in(without_version(ROWS))
    assert stoker.lines(table(web.url + "/t.jsonl")) == expected
    changed = ROWS.replace(b"0,", b"7,", 1).replace(b'x"}\n{', b'"}\n{ ', 1)
    (stoker.folder / "t.jsonl").write_bytes(changed)
    web.answer = without_version(changed)
    assert stoker.lines(table(web.url + "/t.jsonl")) == stoker.lines(table("t.jsonl")) != expected


def test_retry_after_is_obeyed(stoker, stand_in, expected):
    times = []

    def answer(request):
        times.append(time.monotonic())
        return (429, {"Retry-After": 1}, b"") if len(times) == 1 else serve_rows(request)

    assert stoker.lines(table(stand_in(answer).url + "/t.jsonl")) == expected
    assert times[1] - times[0] >= 1


def test_bytes_from_another_place_are_refused(stoker, stand_in):
    def answer(request):
        if request.method == "HEAD":
            return serve_rows(request)
        return 206, {"Content-Range": f"bytes 1-5000/{len(ROWS)}"}, ROWS[1:5001]

    assert "answers with the range" in stoker.error(table(stand_in(answer).url + "/t.jsonl"))


def test_a_server_may_give_less_than_was_asked_for(stoker, stand_in, expected):
    def answer(request):
        if asked := request.headers["Range"]:
            first, last = map(int, asked[6:].split("-"))
            request.headers.replace_header("Range", f"bytes={first}-{min(last, first + 9999)}")
        return serve_rows(request)

    assert stoker.lines(table(stand_in(answer).url + "/t.jsonl")) == expected


@pytest.fixture
def shard(stoker, stand_in):
    """A server, and the config of a shard that only the workers read, since its index is kept."""
    with tarfile.open(stoker.folder / "s.tar", "w") as tar:
        for n in range(20):
            tar.add(stoker.folder / "t.jsonl", f"{n}.bin")
    data = (stoker.folder / "s.tar").read_bytes()
    web = stand_in(lambda request: file_answer(request, data, "one"))
    dataset = {"type": "tar", "path": web.url + "/s.tar", "stream": False, "fields": {"x": "bin"}}
    config = {"dataset": dataset, "batch_size": 5}
    lines = stoker.lines({**config, "disk_cache": "off"})
    web.requests.clear()
    return web, config, lines


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_wait_out_an_outage_and_fill_the_cache(stoker, shard, start):
    web, config, lines = shard
    serve, gets = web.answer, []

    def answer(request):
        if request.method == "GET":
            gets.append(time.monotonic())
            if gets[-1] < gets[0] + 1.5:
                return 503, {}, b""
        return serve(request)

    web.answer = answer
    config |= {"workers": 2, "start": start, "sample_timeout": "1s", "max_restarts": 0}
    assert stoker.lines(config) == lines
    assert len(gets) > 3
    web.requests.clear()
    assert stoker.lines(config) == lines
    assert {r.method for r in web.requests} == {"HEAD"}


@pytest.mark.parametrize("workers, hangs", [(0, "HEAD"), (0, "GET"), (2, "GET")])
def test_ctrl_c_ends_any_request(stoker, shard, workers, hangs):
    web, config, _ = shard
    serve = web.answer
    web.answer = lambda r: (503, {"Retry-After": 600}, b"") if r.method == hangs else serve(r)
    config |= {"workers": workers, "retry_for": "1h", "shutdown_grace": "1h"}
    command = [stoker.build / "bin/stoker", "dump", stoker.config(config)]
    with subprocess.Popen(command, env=stoker.environment, stderr=subprocess.PIPE) as process:
        try:
            while not any(r.method == hangs for r in web.requests):
                assert process.poll() is None
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) in (130, -signal.SIGINT)
        finally:
            process.kill()
