"""zstd wherever gzip works, on what the zstd command writes."""

import io
import json
import subprocess
import tarfile

import numpy as np
import pytest

ROWS = [{"n": n, "text": f"row {n} " * (n % 50)} for n in range(3000)]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS).encode()


@pytest.fixture(autouse=True)
def _needs_zstd(stoker):
    stoker.needs("ZSTD")


def zstd(data, *flags, program="zstd"):
    return subprocess.run(
        [program, "-c", *flags], input=data, capture_output=True, check=True
    ).stdout


def table(path, **keys):
    fields = {"n": {"as": "int"}, "text": {"as": "text"}}
    return {"dataset": {"type": "table", "path": path, "fields": fields, **keys}, "batch_size": 500}


def tar_of(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return file.getvalue()


WRITERS = {
    "plainly": lambda: zstd(LINES),
    "in many frames": lambda: zstd(LINES[:1001]) + zstd(b"") + zstd(LINES[1001:]),
    "with the longest window": lambda: zstd(LINES, "--long=31"),
    "by pzstd": lambda: zstd(LINES, program="pzstd"),
}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("how", WRITERS)
def test_json_lines(stoker, how, stream):
    (stoker.folder / "a.jsonl").write_bytes(LINES)
    (stoker.folder / "a.jsonl.zst").write_bytes(WRITERS[how]())
    expected = stoker.lines(table("a.jsonl", stream=stream))
    assert stoker.lines(table("a.jsonl.zst", stream=stream)) == expected


def test_a_stream_resumes_within_a_file(stoker):
    (stoker.folder / "a.jsonl.zst").write_bytes(zstd(LINES))
    config = table("a.jsonl.zst", stream=True, shuffle_buffer=100) | {"shuffle": True}
    first = stoker.lines(config, "--batches", 3, "--save-state", "state")
    assert first + stoker.lines(config, "--resume", "state") == stoker.lines(config)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-2], "truncated"),
        (lambda data: data[: len(data) // 2], "truncated"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (lambda data: data + b"trailing", "damaged"),
    ],
)
def test_damage_is_an_error(stoker, spoil, cause):
    (stoker.folder / "a.jsonl.zst").write_bytes(spoil(zstd(LINES)))
    message = stoker.error(table("a.jsonl.zst"))
    assert "a.jsonl.zst" in message
    assert cause in message


def test_shards_and_their_members(stoker):
    packed = zstd(b"7")
    (stoker.folder / "a.tar.zst").write_bytes(zstd(tar_of({"k.cls.zst": packed})))
    dataset = {"type": "tar", "path": "a.tar.zst", "fields": {"x": "cls"}}
    assert stoker.batches({"dataset": dataset})[0]["x"].tolist() == [7]
    as_stored = dataset | {"fields": {"x": "cls.zst"}}
    assert stoker.batches({"dataset": as_stored})[0]["x"].tobytes() == packed


def test_arrays(stoker):
    values, file = np.arange(60).reshape(20, 3), io.BytesIO()
    np.save(file, values)
    (stoker.folder / "x.npy.zst").write_bytes(zstd(file.getvalue()))
    config = {"dataset": {"type": "arrays", "fields": {"x": "x.npy.zst"}}, "batch_size": 20}
    np.testing.assert_array_equal(stoker.batches(config)[0]["x"], values)
