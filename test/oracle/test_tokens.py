"""The `tokens` dataset against NumPy."""

import struct

import numpy as np
import pytest


def config(**keys):
    return {"dataset": {"type": "tokens", **keys}, "batch_size": 64, "shuffle": True}


def tokens(count, dtype):
    return np.random.default_rng(count).integers(0, min(np.iinfo(dtype).max, 128256), count, dtype)


def check_windows(stoker, files, **keys):
    n = keys["seq_len"]
    windows = np.array([t[i : i + n + 1] for t in files for i in range(0, len(t) - n, n)])
    batches = stoker.batches(config(**keys))
    order = np.concatenate([batch["_index"] for batch in batches])
    assert sorted(order) == list(range(len(windows)))
    for name, expected in [("input", windows[order, :-1]), ("target", windows[order, 1:])]:
        got = np.concatenate([batch[name] for batch in batches])
        assert got.dtype == keys.get("output_dtype", "int64")
        np.testing.assert_array_equal(got, expected)


def check_documents(stoker, documents, **keys):
    seen = []
    for batch in stoker.batches(config(documents=True, **keys)):
        rows = np.split(batch["tokens"], batch["tokens_offsets"][1:-1])
        for index, row in zip(batch["_index"], rows, strict=True):
            np.testing.assert_array_equal(row, documents[index])
            seen.append(index)
    assert sorted(seen) == list(range(len(documents)))


def write_megatron(prefix, data, lengths, document_starts):
    code = {"uint16": 8, "int32": 4}[data.dtype.name]
    offsets = np.cumsum([0, *lengths[:-1]]) * data.itemsize
    header = struct.pack("<9sQBQQ", b"MMIDIDX", 1, code, len(lengths), len(document_starts))
    lists = np.int32(lengths).tobytes() + np.int64([*offsets, *document_starts]).tobytes()
    prefix.with_suffix(".idx").write_bytes(header + lists)
    data.tofile(prefix.with_suffix(".bin"))


@pytest.mark.parametrize("output_dtype", ["int64", "int32", "uint16"])
def test_headerless_files(stoker, tmp_path, output_dtype):
    files = [tokens(count, "uint16") for count in (7000, 70, 71, 3333)]
    for i, data in enumerate(files):
        data.tofile(tmp_path / f"{i}.bin")
    keys = {"seq_len": 70, "dtype": "uint16", "output_dtype": output_dtype}
    check_windows(stoker, files, path="*.bin", **keys)


def test_files_with_headers_need_no_dtype(stoker, tmp_path):
    files = [tokens(1000, "uint16"), tokens(1001, "uint32"), tokens(1002, "int32")]
    for i, (magic, version) in enumerate([(20240520, 1), (20240801, 7)]):
        header = np.int32([magic, version, len(files[i])] + [0] * 253)
        (tmp_path / f"{i}.bin").write_bytes(header.tobytes() + files[i].tobytes())
    np.save(tmp_path / "2.npy", files[2].astype(">i4"))
    check_windows(stoker, files, path=["{0,1}.bin", "2.npy"], seq_len=33)


def test_a_token_that_does_not_fit_is_an_error(stoker, tmp_path):
    np.uint16([1, 2, 3, 40000, 5]).tofile(tmp_path / "a.bin")
    error = stoker.error(config(path="a.bin", seq_len=2, dtype="uint16", output_dtype="int16"))
    assert "a.bin: token 3 is 40000, which does not fit int16" in error


@pytest.mark.parametrize("path", ["*.bin", "*.idx", "[ab].*", "{a,b}"])
def test_megatron(stoker, tmp_path, path):
    a, b = tokens(20, "uint16"), tokens(9, "int32")
    write_megatron(tmp_path / "a", a, [3, 5, 0, 12], [0, 2, 3, 3, 4])
    write_megatron(tmp_path / "b", b, [9], [0, 1])
    check_documents(stoker, [a[:8], [], [], a[8:], b], path=path)
    check_windows(stoker, [a, b], path=path, seq_len=4)


def test_damaged_megatron_files_are_named(stoker, tmp_path):
    data, documents = tokens(10, "uint16"), config(path="a.bin", documents=True)
    write_megatron(tmp_path / "a", data[:9], [4, 6], [0, 1, 2])
    assert "a.bin: truncated: its .idx file declares 10" in stoker.error(documents)
    write_megatron(tmp_path / "a", data, [4, 6], [0, 1, 3])
    assert "a.idx: the entries of document 1 are damaged" in stoker.error(documents)
    (tmp_path / "a.idx").write_bytes((tmp_path / "a.idx").read_bytes()[:-1])
    assert "a.idx: truncated" in stoker.error(documents)


def test_real_nanogpt_files(stoker, real_data):
    paths = sorted((real_data / "arrays/tokens/nanogpt-bpe").glob("*.bin"))
    files = [np.fromfile(path, "uint16") for path in paths]
    check_windows(stoker, files, path=paths, seq_len=1024, dtype="uint16", output_dtype="int32")


def test_real_megatron_files(stoker, real_data):
    (path,) = (real_data / "arrays/tokens/megatron").glob("*.bin")
    data = np.fromfile(path, "uint16")
    lengths = np.fromfile(path.with_suffix(".idx"), "int32", count=1000, offset=34)
    assert lengths.sum() == len(data) == 1361845
    check_documents(stoker, np.split(data, lengths.cumsum()[:-1]), path=path)
    check_windows(stoker, [data], path=path, seq_len=2048)


def split_after(data, eos):
    return [d for d in np.split(data, np.flatnonzero(data == eos) + 1) if len(d)]


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32", "int64", ">u2"])
def test_eos_finds_the_documents(stoker, tmp_path, dtype):
    random = np.random.default_rng(0)
    files = [random.integers(0, 250, count).astype(dtype) for count in (140000, 1, 700, 64)]
    files[0][:131000][files[0][:131000] == 7] = 8
    files[0][[0, 131071, 131072]] = files[2][-1] = 7
    for i, data in enumerate(files):
        np.save(tmp_path / f"{i}.npy", data)
    documents = [d for data in files for d in split_after(data, 7)]
    check_documents(stoker, documents, path="*.npy", eos=7)
    check_documents(stoker, documents, path="*.npy", eos=7)  # from the kept index
    files[2][100:200] = 7
    np.save(tmp_path / "2.npy", files[2])
    check_documents(stoker, [d for f in files for d in split_after(f, 7)], path="*.npy", eos=7)
    assert "nowhere" in stoker.error(config(path="*.npy", documents=True, eos=65536 + 7))


def test_documents_found_by_eos_pack_as_megatrons_do(stoker, tmp_path):
    data = tokens(5000, "uint16") % 90
    lengths = [len(d) for d in split_after(data, 3)]
    data.tofile(tmp_path / "bare.bin")
    write_megatron(tmp_path / "m", data, lengths, range(len(lengths) + 1))
    found = config(path="bare.bin", dtype="uint16", documents=True, eos=3)
    listed = config(path="m", documents=True)
    for workers in 0, 2:
        keys = "pack.length=128", f"workers={workers}"
        assert stoker.lines(found, *keys) == stoker.lines(listed, *keys)
    assert "needs `eos`" in stoker.error(found, "dataset.eos=off")
    assert "pay no heed" in stoker.error(config(path="m", seq_len=8, eos=3))


@pytest.mark.parametrize("stored", ["uint16", "uint32", "int64"])
@pytest.mark.parametrize("claimed", ["uint8", "int16", "uint16", "uint32", "int64"])
def test_vocab_size_makes_a_wrong_dtype_an_error(stoker, tmp_path, stored, claimed):
    data = (tokens(4000, "uint16") % 50257).astype(stored)
    data.tofile(tmp_path / "t.bin")
    keys = {"path": "t.bin", "seq_len": 70, "dtype": claimed, "vocab_size": 50257}
    if stored == claimed:
        check_windows(stoker, [data], **keys)
    else:
        message = stoker.error(config(**keys))
        assert "t.bin" in message
        assert "`dtype`" in message


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("stranger", [1000, -100])
def test_a_late_token_outside_the_vocabulary_is_found(stoker, tmp_path, workers, stranger):
    data = tokens(9001, "int32") % 1000
    data[9000] = stranger
    np.save(tmp_path / "t.npy", data)
    message = stoker.error(config(path="t.npy", seq_len=300, vocab_size=1000), f"workers={workers}")
    assert f"token 9000 is {stranger}" in message


@pytest.mark.parametrize("mixed", [False, True])
def test_rows_of_padding_have_no_targets(stoker, tmp_path, mixed):
    np.save(tmp_path / "t.npy", tokens(31, "uint16"))
    plain = config(path="t.npy", seq_len=10) | {"tail": "pad", "batch_size": 5}
    if mixed:
        plain["dataset"] = {"type": "mix", "datasets": [plain["dataset"] | {"weight": 1}]}
    [batch] = stoker.batches(plain)
    assert (batch["target"][3:] == -100).all()
    assert (batch["input"][3:] == 0).all()
    if not mixed:
        assert (stoker.batches(plain, "dataset.ignore=-1")[0]["target"][3:] == -1).all()
        assert "set `ignore`" in stoker.run("dump", plain, "dataset.output_dtype=uint16").stderr
