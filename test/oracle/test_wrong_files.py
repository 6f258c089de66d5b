"""Files that are not what the config takes them for, and names that a terminal would obey."""

import bz2
import gzip
import io
import json
import lzma
import os
import pickle
import sqlite3
import stat
import struct
import tarfile
import zipfile

import numpy as np
import pytest

IDS = np.random.default_rng(0).zipf(1.1, 40000) % 50257
RAW = IDS.astype("u2").tobytes()


def tokens(dtype, path="t.bin"):
    return {"dataset": {"type": "tokens", "path": path, "seq_len": 8, "dtype": dtype}}


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def tar_of(file):
    with tarfile.open(fileobj=file, mode="w") as tar:
        tar.addfile(tarfile.TarInfo("empty.bin"))


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table t (a)")
    return connection.serialize()


FOREIGN = {
    "Parquet": lambda: b"PAR1" + RAW + b"PAR1",
    "zstd": lambda: b"\x28\xb5\x2f\xfd" + RAW,
    "xz": lambda: lzma.compress(RAW),
    "bzip2": lambda: bz2.compress(RAW),
    "gzipped": lambda: gzip.compress(RAW),
    ".npz": lambda: written(lambda f: np.savez(f, IDS)),
    "tar archive": lambda: written(tar_of),
    "pickle": lambda: pickle.dumps(IDS),
    "SQLite": database,
    "safetensors": lambda: struct.pack("<Q", 8) + b'{"a":{}}' + RAW,
    "IDX": lambda: struct.pack(">II", 0xB01, len(IDS)) + RAW,
    "JSON Lines": lambda: (json.dumps({"input_ids": IDS[:90].tolist()}) + "\n").encode() * 4,
    "text": lambda: "Größe, 写真 and a few words more\n".encode() * 100,
    "Git LFS": lambda: b"version https://git-lfs.github.com/spec/v1\nsize 1234\n",
}


@pytest.mark.parametrize("name", FOREIGN)
def test_other_formats_are_not_tokens(stoker, name):
    (stoker.folder / "t.bin").write_bytes(FOREIGN[name]())
    for dtype in ("uint16", "uint32", None):
        message = stoker.error(tokens(dtype))
        assert "t.bin: is " in message
        assert name in message


@pytest.mark.parametrize(
    ("stored", "claimed", "warning"),
    [
        ("u4", "uint16", "looks like uint32"),
        ("i8", "uint16", "looks like int64"),
        ("i8", "int32", "looks like int64"),
        ("u2", "uint8", "looks like uint16"),
        ("u2", "uint32", "narrower"),
        ("u4", "int64", "narrower"),
        ("u2", "int16", "looks like uint16"),
        ("u2", "uint16", None),
        ("u4", "uint32", None),
        ("i8", "int64", None),
    ],
)
def test_a_wrong_dtype_draws_a_warning(stoker, stored, claimed, warning):
    # A large vocabulary where it fits, after some padding.
    ids = IDS if stored == "u2" else np.where(IDS > 3000, IDS * 3, IDS)
    np.concatenate([np.zeros(4096, int), ids]).astype(stored).tofile(stoker.folder / "t.bin")
    result = stoker.run("dump", tokens(claimed), "--batches", 1)
    assert result.returncode == 0
    assert warning in result.stderr if warning else result.stderr == ""


@pytest.mark.parametrize(
    ("content", "dtype"),
    [
        (b"Bytes are the tokens of some models.\n" * 99, "uint8"),
        (np.array([0x8B1F, 8, *IDS], "u2").tobytes(), "uint16"),
        ((IDS % 4).astype("u2").tobytes(), "uint16"),
        (np.where(IDS % 3, IDS, -100).astype("i4").tobytes(), "int32"),
        (np.arange(0x4E20, 0x4F20, dtype="u2").tobytes(), "uint16"),
        (np.full(999, 12345, "u2").tobytes(), "uint16"),
    ],
    ids=["text", "gzip's magic", "four letters", "labels", "printable run", "constant"],
)
def test_unusual_tokens_pass_without_a_word(stoker, content, dtype):
    (stoker.folder / "t.bin").write_bytes(content)
    result = stoker.run("dump", tokens(dtype), "--batches", 1)
    assert (result.returncode, result.stderr) == (0, "")


def npy_header(rows):
    header = {"descr": "|u1", "fortran_order": False, "shape": (rows,)}
    return written(lambda f: np.lib.format.write_array_header_1_0(f, header))


def zipped(content):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("data.npy", content)

    return written(write)


@pytest.mark.parametrize("compress", [gzip.compress, zipped])
@pytest.mark.parametrize(
    ("header", "message"),
    [
        (b"", "not a .npy"),
        (npy_header(1 << 40), "raise decompress_limit"),
        (npy_header(4), "has more data after its array"),
    ],
    ids=["none", "huge", "tiny"],
)
def test_a_compressed_array_is_judged_by_its_header(stoker, compress, header, message):
    """Decompressing all of it would meet the damage near its end."""
    content = bytearray(compress(header + bytes(16 << 20)))
    content[-1000:-900] = b"\xff" * 100
    (stoker.folder / "a").write_bytes(content)
    assert message in stoker.run("dump", {"dataset": {"type": "arrays", "path": "a"}}).stderr


def test_gzipped_archives_are_read_within_the_limit(stoker):
    rows = np.arange(1 << 19)
    header = json.dumps({"x": {"dtype": "I64", "shape": [1 << 19], "data_offsets": [0, 1 << 22]}})
    safetensors = struct.pack("<Q", len(header)) + header.encode() + rows.tobytes()
    config = {"dataset": {"type": "arrays", "path": "a"}, "batch_size": 1 << 19}
    for content in (safetensors, written(lambda f: np.savez(f, x=rows))):
        (stoker.folder / "a").write_bytes(gzip.compress(content, 1))
        np.testing.assert_array_equal(stoker.batches(config)[0]["x"], rows)
        assert "limit of 3" in stoker.error(config, "dataset.decompress_limit=3MiB")


def test_a_second_array_in_a_npy_file_draws_a_warning(stoker):
    (stoker.folder / "t.npy").write_bytes(written(lambda f: np.save(f, IDS)) * 2)
    for config in (tokens(None, "t.npy"), {"dataset": {"type": "arrays", "path": "t.npy"}}):
        assert "more data after its array" in stoker.run("dump", config, "--batches", 1).stderr


def test_control_characters_never_reach_the_terminal(stoker):
    name = "\x1b[2J\r\n\x9b\u202e"
    folder = stoker.folder / "photos" / name
    folder.mkdir(parents=True)
    (folder / f"{name}.jpg").write_text("no image")
    (stoker.folder / "t.csv").write_text('n\n1\n"\x1b]0;title\x07"\n')
    images = {"dataset": {"type": "images", "path": "photos"}}
    table = {"dataset": {"type": "table", "path": "t.csv", "fields": {"n": {"as": "int"}}}}
    for arguments in (["check", images], ["dump", images], ["check", table], [name]):
        result = stoker.run(*arguments)
        printed = result.stdout + result.stderr
        assert "\\x1b" in printed
        assert printed.replace("\n", "").isprintable()


def test_a_state_goes_through_a_link_or_a_fifo(stoker):
    (stoker.folder / "t.bin").write_bytes(RAW)
    state, link, fifo = (stoker.folder / name for name in ("state", "link", "fifo"))
    state.touch(0o600)
    link.symlink_to(state)
    os.mkfifo(fifo)
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for path in (link, fifo):
            stoker.lines(tokens("uint16"), "--batches", 1, "--save-state", path)
        assert json.load(reader) == json.loads(state.read_text())
    assert link.is_symlink()
    assert stat.S_IMODE(state.stat().st_mode) == 0o600
