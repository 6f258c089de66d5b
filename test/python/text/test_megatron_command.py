"""`stoker tokenize`, and reading back what it writes."""

import gzip
import io
import json
import os
import struct
import subprocess
import tarfile
import time
from pathlib import Path

import numpy as np
import pytest
import stoker
from components import added, shows_its_words
from text_rig import ROOT, config_for, rows_of

STOKER = Path(os.environ.get("STOKER_BUILD", ROOT / "build")) / "bin/stoker"
TEXTS = [f"text {i} " * (i % 7) for i in range(1000)]
IDS = [[*f"{text}|".encode()] if text else [] for text in TEXTS]


def command(folder, config, *arguments):
    (folder / "job.json").write_text(json.dumps(config))
    return [STOKER, "tokenize", folder / "job.json", "--out", folder / "out/corpus", *arguments]


def run(folder, config, *arguments, status=0):
    words = command(folder, config, *arguments)
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


def documents_in(folder, dtype="<u2"):
    """As Megatron's own reader takes them apart."""
    documents = []
    for file in sorted(folder.glob("out/*.idx")):
        index, tokens = file.read_bytes(), np.fromfile(file.with_suffix(".bin"), dtype)
        magic, version, code, count, starts = struct.unpack_from("<9sQBQQ", index)
        assert (magic, version, code) == (b"MMIDIDX\0\0", 1, {"<u2": 8, "<i4": 4}[dtype])
        lengths = np.frombuffer(index, "<i4", count, 34)
        offsets = np.frombuffer(index, "<i8", count, 34 + 4 * count) // tokens.itemsize
        assert np.frombuffer(index, "<i8", -1, 34 + 12 * count).tolist() == list(range(starts))
        assert (starts, lengths.sum()) == (count + 1, len(tokens))
        documents += [tokens[a : a + n].tolist() for a, n in zip(offsets, lengths, strict=True)]
    return documents


@pytest.fixture
def indexed(tmp_path):
    return config_for(tmp_path, shows_its_words(), TEXTS) | {"workers": 2}


@pytest.fixture
def streamed(tmp_path, indexed):
    lines = (tmp_path / "texts.jsonl").read_bytes().splitlines(True)
    for shard in range(5):
        part = b"".join(lines[200 * shard :][:200])
        (tmp_path / f"{shard}.jsonl.gz").write_bytes(gzip.compress(part))
    return indexed | {"dataset": indexed["dataset"] | {"path": str(tmp_path / "*.jsonl.gz")}}


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("kind", ["indexed", "streamed"])
def test_a_training_config_is_written_in_the_datasets_order(tmp_path, request, kind, ranks):
    training = {"shuffle": True, "pack": {"length": 64}, "epoch_steps": 3, "collate": None}
    config = request.getfixturevalue(kind) | training
    for rank in range(ranks):
        run(tmp_path, config, f"rank={rank}", f"world_size={ranks}")
    assert documents_in(tmp_path) == IDS
    assert len(list(tmp_path.glob("out/*"))) == 2 * ranks


def test_a_mix_of_streams_is_written_source_after_source(tmp_path, indexed):
    source = indexed["dataset"] | {"stream": True}
    sources = [source | {"name": "a", "weight": 3}, source | {"name": "b", "weight": 1}]
    run(tmp_path, indexed | {"dataset": {"type": "mix", "datasets": sources}, "epoch_steps": 3})
    assert documents_in(tmp_path) == IDS + IDS


def test_the_tokens_dataset_reads_it_back(tmp_path, indexed):
    summary = run(tmp_path, indexed, "--dtype=int32", "subset={start: 1, stop: 7}")
    assert f"corpus.bin: 6 documents, {sum(map(len, IDS[1:7]))} tokens, int32" in summary
    assert documents_in(tmp_path, "<i4") == IDS[1:7]
    dataset = {"type": "tokens", "path": tmp_path / "out/corpus", "documents": True}
    with stoker.Loader(dataset=dataset, workers=0) as loader:
        assert rows_of(loader, "tokens") == IDS[1:7]


def test_a_large_vocabulary_needs_int32(tmp_path):
    spec = shows_its_words()
    spec["model"]["vocab"]["<0x61>"] = 70_000
    config = config_for(tmp_path, spec, ["b", "a"])
    assert "sample 1 has an id that is" in run(tmp_path, config, "--dtype=uint16", status=1)
    assert not documents_in(tmp_path)
    run(tmp_path, config)
    assert documents_in(tmp_path, "<i4") == [[98, 124], [70_000, 124]]


def test_a_prefix_does_not_widen_the_vocabulary(tmp_path):
    """Its last word is met again, and has as many ids as an entry of the word cache holds."""
    spec = shows_its_words(added_tokens=[added("<s>", "special")])
    run(tmp_path, config_for(tmp_path, spec, ["d"], prefix="abc<s>abc"))
    assert documents_in(tmp_path) == [[*b"abc|", 256, *b"abc|d|"]]


def test_bad_samples_stop_it_or_are_left_out(tmp_path, indexed):
    lines = (tmp_path / "texts.jsonl").read_text().splitlines(True)
    lines[500] = '{"text": [1]\n'
    (tmp_path / "texts.jsonl").write_text("".join(lines))
    assert "texts.jsonl" in run(tmp_path, indexed, status=1)
    assert not documents_in(tmp_path)
    assert "1 bad samples were left out" in run(tmp_path, indexed, "on_error=replace")
    assert documents_in(tmp_path) == IDS[:500] + IDS[501:]


def write_tar(file, texts):
    with tarfile.open(file, "w") as tar:
        for number, text in enumerate(texts):
            member = tarfile.TarInfo(f"{number}.txt")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))


def test_it_goes_on_after_a_kill_but_not_with_another_job(tmp_path, indexed):
    """The last shard does not come until the gate is there."""
    for shard in range(5):
        write_tar(tmp_path / f"{shard}.tar", TEXTS[200 * shard :][:200])
    gate, script = tmp_path / "gate", tmp_path / "slow.sh"
    script.write_text(f'case $1 in */4.tar) until [ -e {gate} ]; do sleep .1; done; esac; cat "$1"')
    dataset = {"type": "tar", "path": str(tmp_path / "{0..4}.tar"), "fields": {"text": "txt"}}
    config = indexed | {"dataset": dataset | {"pipe": f"sh {script} {{}}"}}
    with subprocess.Popen(command(tmp_path, config)) as process:
        while not (tmp_path / "out/corpus.partial/checkpoint").exists():
            assert process.poll() is None
            time.sleep(0.01)
        assert "another process is writing" in run(tmp_path, config, status=1)
        process.kill()
    assert [file.name for file in tmp_path.glob("out/*")] == ["corpus.partial"]
    with (tmp_path / "out/corpus.partial/tokens-0").open("ab") as file:
        file.write(b"half a document")
    gate.touch()
    other = run(tmp_path, config, "transforms.text.0.tokenize.eos=3", status=1)
    assert "is from another job" in other
    assert "going on after" in run(tmp_path, config)
    assert documents_in(tmp_path) == IDS


def test_the_field_must_be_clear(tmp_path, indexed):
    steps = indexed["transforms"]["text"]
    assert "no field holds tokens" in run(tmp_path, indexed, "transforms=null", status=2)
    indexed["transforms"]["copy"] = {"from": "text", "steps": steps}
    assert "choose one with --field" in run(tmp_path, indexed, status=2)
    run(tmp_path, indexed, "--field=copy")
    assert documents_in(tmp_path) == IDS
