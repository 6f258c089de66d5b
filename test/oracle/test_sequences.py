"""Padding, buckets, packs and mixes on real formats, against NumPy."""

import json
import struct
import tarfile
import wave
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from test_tokens import write_megatron

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def write_documents(prefix, documents):
    prefix.parent.mkdir(exist_ok=True)
    lengths = [len(d) for d in documents]
    write_megatron(prefix, np.concatenate(documents), lengths, range(len(documents) + 1))
    return {"type": "tokens", "path": prefix, "documents": True}


def write_table(path, rows, **fields):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return {"type": "table", "path": path, "fields": fields}


def segments(batches):
    """The input and target of each, in order."""
    for batch in batches:
        names = "input", "target", "segment_ids", "positions"
        for tokens, targets, ids, positions in zip(*(batch[n] for n in names), strict=True):
            assert (targets[ids == 0] == -100).all()
            for number in range(1, ids.max() + 1):
                where = np.flatnonzero(ids == number)
                np.testing.assert_array_equal(where - where[0], positions[where])
                yield tokens[where], targets[where]


@pytest.fixture
def web(real_data):
    """The dataset, and its documents as NumPy reads them."""
    prefix = real_data / "arrays/tokens/megatron/meg-gpt2-openwebtext_text_document"
    index = prefix.with_suffix(".idx").read_bytes()
    lengths = np.frombuffer(index, np.int32, struct.unpack_from("<Q", index, 18)[0], 34)
    tokens = np.fromfile(prefix.with_suffix(".bin"), np.uint16).astype(np.int64)
    dataset = {"type": "tokens", "path": prefix, "documents": True}
    return dataset, np.split(tokens, np.cumsum(lengths)[:-1])


def test_best_fit_wastes_little_of_real_documents_and_loses_nothing(stoker, web):
    dataset, documents = web
    config = {"dataset": dataset, "pack": {"length": 2048}, "batch_size": 64, "shuffle": True}
    batches = stoker.batches(config)
    expected = Counter(
        (d[at : at + 2048].tobytes(), np.append(d, -100)[at + 1 : at + 2049].tobytes())
        for d in documents
        for at in range(0, len(d), 2048)
    )
    assert Counter((x.tobytes(), y.tobytes()) for x, y in segments(batches)) == expected
    assert np.mean(np.concatenate([b["segment_ids"] for b in batches]) == 0) < 0.02
    rooms = []
    for rest in sorted((len(d) % 2048 for d in documents), reverse=True):
        room = min((r for r in rooms if r >= rest), default=None)
        if room is not None:
            rooms.remove(room)
        rooms.append((2048 if room is None else room) - rest)
    rows = len(rooms) + sum(len(d) // 2048 for d in documents)
    assert sum(len(b["input"]) for b in batches) == rows


def test_split_is_the_shuffled_documents_end_to_end(stoker, web):
    dataset, documents = web
    config = {"dataset": dataset, "batch_size": 500, "shuffle": True}
    order = np.concatenate([b["_index"] for b in stoker.batches(config)])
    batches = stoker.batches({**config, "pack": {"length": 2048, "method": "split", "eos": 7}})
    inputs, targets = (np.concatenate(parts) for parts in zip(*segments(batches), strict=True))
    np.testing.assert_array_equal(inputs, np.concatenate([[*documents[i], 7] for i in order]))
    shifted = np.concatenate([[*documents[i][1:], 7, -100] for i in order])
    np.testing.assert_array_equal(targets, shifted)
    assert sum(len(b["input"]) for b in batches) == -(-len(inputs) // 2048)


def test_the_pretraining_example_keeps_its_shares_of_tokens_and_holds_out(stoker, tmp_path):
    random = np.random.default_rng(0)
    for k, (name, longest) in enumerate([("web", 900), ("code", 200), ("books", 6000)]):
        lengths = random.integers(1, longest, 400)
        documents = [np.full(n, 1000 * k + i + 1, np.uint16) for i, n in enumerate(lengths)]
        write_documents(tmp_path / f"data/{name}_text_document", documents)
    config = tmp_path / "pretraining.yaml"
    text = (EXAMPLES / "pretraining.yaml").read_text()
    config.write_text(text)
    batches = stoker.batches(config, "batch_size=100", "--batches", 8, "pack.window=500")
    tokens = np.concatenate([b["input"][b["segment_ids"] > 0] for b in batches])
    np.testing.assert_allclose(
        np.bincount(tokens // 1000) / len(tokens), [0.7, 0.2, 0.1], atol=0.03
    )
    held = {x[0] for x, _ in segments(stoker.batches(config, "part=validation"))}
    assert Counter(token // 1000 for token in held) == {0: 2, 1: 2, 2: 2}
    assert not held & set(np.unique(tokens))


def test_a_mix_of_formats_packs_the_same_under_spawn(stoker, tmp_path):
    documents = [np.arange(100 * i + 1, 100 * i + 2 + i, dtype=np.uint16) for i in range(20)]
    rows = [{"id": i, "ids": d.tolist()} for i, d in enumerate(documents[10:])]
    tokens = {"from": "ids", "as": "array", "dtype": "int64"}
    table = write_table(tmp_path / "a.jsonl", rows, id={"as": "int"}, tokens=tokens)
    sources = [write_documents(tmp_path / "b", documents[:10]), table]
    dataset = {"type": "mix", "datasets": [{**s, "weight": 1} for s in sources]}
    config = {"dataset": dataset, "pack": {"length": 24}, "batch_size": 3, "shuffle": True}
    got = sorted(x.tolist() for x, _ in segments(stoker.batches(config)))
    assert got == [d.tolist() for d in documents]
    assert stoker.lines(config, "start=spawn") == stoker.lines(config, "workers=0")


def test_a_mask_leaves_only_answers_as_targets(stoker, tmp_path):
    rows = [{"ids": [1, 2, 3, 4, 5], "answer": [0, 0, 1, 0, 1]}, {"ids": [6], "answer": [0]}]
    array = {"as": "array", "dtype": "int32"}
    dataset = write_table(tmp_path / "chat.jsonl", rows, ids=array, answer=array)
    pack = {"length": 3, "method": "split", "field": "ids", "mask": "answer", "eos": 9, "pad": -1}
    config = {"dataset": dataset, "pack": pack, "batch_size": 4}
    (batch,) = stoker.batches(config)
    assert batch["input"].dtype == batch["target"].dtype == np.int32
    assert batch["input"].tolist() == [[1, 2, 3], [4, 5, 9], [6, 9, -1]]
    assert batch["target"].tolist() == [[-100, 3, -100], [5, 9, -100], [-100, -100, -100]]
    write_table(dataset["path"], [{"ids": [1, 2], "answer": [1]}])
    assert "has 1 entries for the 2 tokens" in stoker.error(config)


@pytest.fixture
def chat(tmp_path):
    rows = [
        {"ids": [1, 2, 3, 4, 5], "labels": [-100, -100, 3, 44, 5]},
        {"ids": [6, 7], "labels": [6, -100]},
    ]
    array = {"as": "array", "dtype": "int64"}
    return write_table(tmp_path / "chat.jsonl", rows, ids=array, labels=array)


def test_hugging_face_labels_become_shifted_targets(stoker, chat):
    pack = {"length": 3, "method": "split", "labels": "labels", "eos": 9, "ignore": -1}
    (batch,) = stoker.batches({"dataset": chat, "pack": pack, "batch_size": 4})
    assert batch["input"].tolist() == [[1, 2, 3], [4, 5, 9], [6, 7, 9]]
    assert batch["target"].tolist() == [[-1, 3, 44], [5, 9, -1], [-1, -1, -1]]
    (batch,) = stoker.batches({"dataset": chat, "pack": {"length": 7, "labels": "labels"}})
    assert batch["target"].tolist() == [[-100, 3, 44, 5, -100, -100, -100]]


def test_a_mask_may_mark_targets_with_any_positive_number(stoker, chat):
    config = {"dataset": chat, "pack": {"length": 4, "field": "ids", "mask": "labels"}}
    write_table(chat["path"], [{"ids": [1, 2, 3, 4], "labels": [0, 255, 0, 2]}])
    assert stoker.batches(config)[0]["target"].tolist() == [[2, -100, 4, -100]]
    for wrapped in 2**16 - 100, 2**32 - 100:
        write_table(chat["path"], [{"ids": [1, 2], "labels": [wrapped, 2]}])
        assert "use `pack.labels`" in stoker.error(config)


def test_labels_are_never_taken_for_a_mask_or_passed_over(stoker, chat):
    config = {"dataset": chat, "pack": {"length": 8, "field": "ids"}}
    assert "set `pack.labels: labels`" in stoker.run("dump", config).stderr
    assert "holds -100, and `pack.mask` takes 0 for no target" in stoker.error(
        config, "pack.mask=labels"
    )
    checked = stoker.run("check", config, "pack.mask=labels")
    assert checked.returncode == 1 and "takes 0 for no target" in checked.stdout
    assert (
        "sample 0 differ from its tokens" in stoker.run("dump", config, "pack.labels=labels").stderr
    )
    assert stoker.run("dump", config, "pack.labels=labels", "subset=[1]").stderr == ""
    assert "remove `mask`" in stoker.error(config, "pack.mask=labels", "pack.labels=labels")
    write_table(chat["path"], [{"ids": [1, 2], "labels": [1, -1]}])
    assert "holds -1, and a label is a token or -100" in stoker.error(config, "pack.labels=labels")


@pytest.mark.parametrize(
    ("collate", "padding"),
    [("pad", 255), ({"pad": {"multiple": 4}}, 255), ({"pad": {"value": 7}}, 7)],
)
def test_a_mask_is_padded_with_its_fill(stoker, tmp_path, collate, padding):
    stoker.needs("SPNG")
    for side in 2, 4:
        Image.new("L", (side, side), 1).save(tmp_path / f"{side}.png")
    rows = [{"image": f"{side}.png", "mask": f"{side}.png"} for side in (2, 4)]
    dataset = write_table(tmp_path / "a.jsonl", rows, image={"as": "image"}, mask={"as": "image"})
    config = {
        "dataset": dataset,
        "transforms": {"mask": {"follow": "image", "fill": 255}},
        "collate": {"image": "pad", "mask": collate},
        "batch_size": 2,
    }
    (batch,) = stoker.batches(config)
    expected = np.ones((2, 4, 4), np.uint8)
    expected[0, 2:] = expected[0, :, 2:] = padding
    np.testing.assert_array_equal(batch["mask"], expected)


@pytest.mark.parametrize(
    ("pad", "frames"), [({"multiple": 8}, 16), ({"max_length": 1}, 1), ({}, 10)]
)
def test_a_sound_is_padded_in_time_only(stoker, tmp_path, pad, frames):
    stoker.needs("SNDFILE")
    for length in 10, 5:
        with wave.open(str(tmp_path / f"{length}.wav"), "wb") as sound:
            sound.setparams((2, 2, 8000, 0, "NONE", ""))
            sound.writeframes(np.tile(np.int16([16384, -16384]), length).tobytes())
    rows = [{"audio": "10.wav"}, {"audio": "5.wav"}]
    dataset = write_table(tmp_path / "a.jsonl", rows, audio={"as": "audio"})
    (batch,) = stoker.batches(
        {"dataset": dataset, "collate": {"audio": {"pad": pad}}, "batch_size": 2}
    )
    expected = np.zeros((2, frames, 2), np.float32)
    expected[0, :10] = expected[1, :5] = 0.5, -0.5
    np.testing.assert_array_equal(batch["audio"], expected)
    assert batch["audio_shapes"].tolist() == [[min(n, frames), 2] for n in (10, 5)]


def test_text_packs_as_its_bytes(stoker, tmp_path):
    dataset = write_table(tmp_path / "a.jsonl", [{"t": "né"}, {"t": "ab"}], t={"as": "text"})
    (batch,) = stoker.batches({"dataset": dataset, "pack": {"length": 6}})
    assert batch["input"].tolist() == [[*"néab".encode(), 0]]


@pytest.mark.parametrize(
    ("dtype", "value"), [("int16", -100), ("uint8", 255), ("float32", "-inf"), ("float16", 0.1)]
)
def test_padding_matches_numpy(stoker, tmp_path, dtype, value):
    random = np.random.default_rng(1)
    arrays = [random.integers(0, 99, random.integers(1, 12, 2)).astype(dtype) for _ in range(30)]
    for i, array in enumerate(arrays):
        np.save(tmp_path / f"{i}.npy", array)
    rows = [{"x": f"{i}.npy"} for i in range(30)]
    dataset = write_table(tmp_path / "a.jsonl", rows, x={"as": "array", "shape": [-1, -1]})
    pad = {"value": value, "multiple": 4, "max_length": 8}
    for batch in stoker.batches(
        {"dataset": dataset, "collate": {"x": {"pad": pad}}}, "batch_size=2"
    ):
        cut = [arrays[i][:8, :8] for i in batch["_index"]]
        shape = -(-np.max([a.shape for a in cut], axis=0) // 4) * 4
        margins = [[(0, n) for n in shape - a.shape] for a in cut]
        padded = [
            np.pad(a, m, constant_values=float(value)) for a, m in zip(cut, margins, strict=True)
        ]
        np.testing.assert_array_equal(batch["x"], np.stack(padded), strict=True)
        np.testing.assert_array_equal(batch["x_shapes"], [a.shape for a in cut])


def write_clip(path, frames):
    with wave.open(str(path), "wb") as clip:
        clip.setparams((2, 2, 8000, 0, "NONE", ""))
        clip.writeframes(np.full(2 * frames, 8192, np.int16).tobytes())


@pytest.fixture
def speech(stoker, tmp_path):
    """The example's config beside 120 clips at 8 kHz, and their lengths."""
    stoker.needs("SNDFILE")
    frames = np.random.default_rng(2).integers(10, 100, 120) * 80
    rows = [
        {"audio_filepath": f"{i}.wav", "text": "a" * i, "duration": n / 8000}
        for i, n in enumerate(frames)
    ]
    write_table(tmp_path / "data/train.jsonl", rows)
    for i, n in enumerate(frames):
        write_clip(tmp_path / f"data/{i}.wav", n)
    (tmp_path / "speech.yaml").write_text((EXAMPLES / "speech.yaml").read_text())
    return tmp_path / "speech.yaml", frames


def check_buckets(batches, lengths, budget, field="audio"):
    indices = np.concatenate([b["_index"] for b in batches])
    assert sorted(indices) == list(range(len(lengths)))
    got = np.concatenate([b[f"{field}_lengths"] for b in batches])
    np.testing.assert_array_equal(got, lengths[indices])
    cells = [b[field].size for b in batches]
    assert max(cells) <= budget
    assert lengths.sum() > 0.85 * sum(cells) > 0.7 * budget * (len(batches) - 1)


@pytest.mark.parametrize(
    ("bucket", "field", "budget"),
    [
        ("{by: duration, budget: 4}", "audio", 64000),
        ("{by: audio, budget: 64000}", "audio", 64000),
        ("{by: text, budget: 500}", "text", 500),
    ],
)
def test_the_speech_example_keeps_its_budget(stoker, speech, bucket, field, budget):
    config, frames = speech
    lengths = 2 * frames if field == "audio" else np.arange(120)
    check_buckets(stoker.batches(config, f"bucket={bucket}"), lengths, budget, field)


def test_durations_are_read_without_the_clips(stoker, tmp_path, speech):
    (tmp_path / "data/5.wav").unlink()
    result = stoker.run("dump", speech[0], "on_error=replace")
    assert result.returncode == 0 and "5.wav" in result.stderr
    assert "could not be measured" not in result.stderr
    result = stoker.run("dump", speech[0], "on_error=replace", "bucket={by: audio, budget: 1e5}")
    assert result.returncode == 0 and "1 of the samples could not be measured" in result.stderr


def test_a_clip_that_grew_since_it_was_measured_cannot_break_the_budget(stoker, tmp_path, speech):
    arguments = speech[0], "bucket={by: audio, budget: 64000}"
    stoker.lines(*arguments)
    write_clip(tmp_path / "data/5.wav", 30000)
    assert "delete sizes-* in cache_dir" in stoker.error(*arguments)


def test_a_tar_of_sounds_is_measured(stoker, tmp_path, speech):
    with tarfile.open(tmp_path / "clips.tar", "w") as shard:
        for i in range(120):
            shard.add(tmp_path / f"data/{i}.wav", f"{i:03}.wav")
    dataset = {"type": "tar", "path": "clips.tar", "fields": {"audio": "wav"}}
    config = {"dataset": dataset, "transforms": {"audio": ["mono"]}, "bucket": {"budget": 32000}}
    check_buckets(stoker.batches(config), speech[1], 32000)


def test_mixed_folders_get_one_list_of_classes(stoker, tmp_path):
    stoker.needs("SPNG")
    shades = {"ant": 0, "bee": 1, "cat": 2, "dog": 3}
    for folder, name in [("a", "bee"), ("a", "dog"), ("b", "ant"), ("b", "cat"), ("b", "dog")]:
        (tmp_path / folder / name).mkdir(parents=True)
        Image.new("L", (4, 4), shades[name]).save(tmp_path / folder / name / "0.png")
    a, b = ({"type": "images", "path": path, "weight": 1} for path in "ab")
    dataset = {"type": "mix", "datasets": [a, {"type": "mix", "datasets": [b, b], "weight": 3}]}
    (batch,) = stoker.batches({"dataset": dataset, "batch_size": 16, "epoch_steps": 1})
    np.testing.assert_array_equal(batch["label"], batch["image"][:, 0, 0, 0])
    assert np.histogram(batch["_index"], [0, 2, 5, 8])[0].tolist() == [4, 6, 6]


def test_a_damaged_document_is_a_bad_sample_and_named(stoker, tmp_path):
    dataset = write_documents(tmp_path / "a", [np.full(4, i + 1, np.uint16) for i in range(5)])
    index = bytearray((tmp_path / "a.idx").read_bytes())
    struct.pack_into("<i", index, 34 + 4 * 2, -1)
    (tmp_path / "a.idx").write_bytes(index)
    config = {"dataset": dataset, "pack": {"length": 32}}
    assert "a.idx: the entries of document 2 are damaged" in stoker.error(config)
    assert [x[0] for x, _ in segments(stoker.batches(config, "on_error=replace"))] == [1, 2, 4, 5]


def numbered_documents(lengths):
    return [np.arange(100 * i + 1, 100 * i + 1 + n, dtype=np.uint16) for i, n in enumerate(lengths)]


@pytest.mark.parametrize("method", ["best_fit", "split"])
@pytest.mark.parametrize("eos", [[], [9999]])
def test_long_documents_are_cut_skipped_or_refused(stoker, tmp_path, method, eos):
    documents = numbered_documents([3, 8, 20, 7, 9, 1, 5])
    whole = [[*d, *eos] for d in documents]
    pack = {"length": 8, "method": method, "eos": eos[0] if eos else "off"}
    config = {"dataset": write_documents(tmp_path / "d", documents), "pack": pack, "batch_size": 2}

    def inputs(rule):
        batches = stoker.batches(config, f"pack.too_long={rule}")
        return sorted(np.concatenate([x for x, _ in segments(batches)]))

    assert inputs("split") == sorted(t for d in whole for t in d)
    assert inputs("cut") == sorted(t for d in whole for t in d[:8])
    assert inputs("skip") == sorted(t for d in whole if len(d) <= 8 for t in d)
    message = stoker.error(config, "pack.too_long=fail")
    assert "sample 2" in message
    assert f"raise `length` to {20 + len(eos)}" in message


def test_a_cut_document_keeps_its_true_last_target(stoker, tmp_path):
    dataset = write_documents(tmp_path / "d", numbered_documents([9]))
    pack = {"length": 4, "too_long": "cut", "eos": 77}
    [(tokens, targets)] = segments(stoker.batches({"dataset": dataset, "pack": pack}))
    assert (list(tokens), list(targets)) == ([1, 2, 3, 4], [2, 3, 4, 5])


@pytest.mark.parametrize("workers", [0, 2])
def test_segments_are_listed_with_their_bounds_and_origins(stoker, tmp_path, workers):
    documents = numbered_documents(np.random.default_rng(1).integers(1, 40, 30))
    parts = [documents[:10], documents[10:]]
    sources = [write_documents(tmp_path / f"d{k}", p) | {"weight": 1} for k, p in enumerate(parts)]
    config = {
        "dataset": {"type": "mix", "datasets": sources},
        "pack": {"length": 32, "cu_seqlens": True, "origins": True},
        "batch_size": 7,
        "tail": "pad",
        "workers": workers,
    }
    for batch in stoker.batches(config):
        ids = batch["segment_ids"] + 100 * np.arange(7)[:, None]
        bounds = np.flatnonzero(np.diff(ids.ravel(), prepend=-1, append=-1))
        assert batch["cu_seqlens"].dtype == np.int32
        np.testing.assert_array_equal(batch["cu_seqlens"], bounds)
        assert batch["max_seqlen"].shape == ()
        assert batch["max_seqlen"] == np.diff(bounds).max()
        firsts = batch["input"].ravel()[bounds[:-1]]
        indices = np.where(firsts > 0, firsts // 100, -1)
        np.testing.assert_array_equal(batch["segment_indices"], indices)
        sources = np.where(firsts > 0, indices >= 10, -1)
        np.testing.assert_array_equal(batch["segment_sources"], sources)


def test_padding_on_the_left_keeps_the_start_of_what_is_cut(stoker, tmp_path):
    dataset = write_documents(tmp_path / "d", numbered_documents([2, 6, 4]))
    pad = {"side": "left", "value": -1, "max_length": 5}
    config = {"dataset": dataset, "batch_size": 3, "collate": {"tokens": {"pad": pad}}}
    [batch] = stoker.batches(config)
    expected = [[-1, -1, -1, 1, 2], [101, 102, 103, 104, 105], [-1, 201, 202, 203, 204]]
    assert batch["tokens"].tolist() == expected
    assert batch["tokens_lengths"].tolist() == [2, 5, 4]


def test_buckets_count_the_sum_of_several_fields(stoker, tmp_path):
    lengths = np.random.default_rng(2).integers(1, 30, (80, 2))
    rows = [{"a": [1] * a, "b": [2] * b} for a, b in lengths.tolist()]
    dataset = write_table(tmp_path / "t.jsonl", rows, a={"as": "array"}, b={"as": "array"})
    config = {"dataset": dataset, "bucket": {"budget": 120, "by": ["a", "b"]}}
    stoker.lines(config, "bucket.by=a")  # whose kept sizes must not be taken for the sums
    sums = sorted((lengths[b["_index"]].sum(1) for b in stoker.batches(config)), key=max)
    assert sum(map(len, sums)) == 80
    assert all(len(s) * s.max() <= 120 for s in sums)
    assert all(len(s) == 120 // s.max() for s in sums[1:] if s.max() > sums[0].max())
    assert "with the others" in stoker.error(config, "bucket.budget=40")
