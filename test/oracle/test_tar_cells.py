"""Keys inside a shard's JSON members, and classes from its members, against Python's json."""

import gzip
import io
import itertools
import json
import tarfile

import numpy as np
import pytest

both_ways = pytest.mark.parametrize("stream", [False, True])


def shard(stoker, members, stream=False, **fields):
    """A text in place of a member's bytes makes it a hard link to the member of that name."""
    with tarfile.open(stoker.folder / "a.tar", "w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname, content = tarfile.LNKTYPE, content, b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    dataset = {"type": "tar", "path": "a.tar", "fields": fields, "stream": stream}
    return {"dataset": dataset, "batch_size": 64}


def texts(batch, name):
    joined = batch[name].tobytes()
    return [joined[a:b].decode() for a, b in itertools.pairwise(batch[f"{name}_offsets"])]


@both_ways
def test_keys_of_a_real_shard(stoker, real_data, stream):
    path = real_data / "tar/cc12m/cc12m-train-0000.tar"
    with tarfile.open(path) as archive:
        stored = [archive.extractfile(m).read() for m in archive if m.name.endswith(".json")]
    rows = [json.loads(text) for text in stored]
    fields = {"url": "json.url", "width": {"from": "json.width", "as": "int"}, "whole": "json"}
    dataset = {"type": "tar", "path": path, "fields": fields, "stream": stream}
    (batch,) = stoker.batches({"dataset": dataset, "batch_size": 1000})
    assert texts(batch, "url") == [row["url"] for row in rows]
    assert batch["width"].tolist() == [row["width"] for row in rows]
    assert texts(batch, "whole") == [text.decode() for text in stored]


@both_ways
def test_a_key_is_the_same_however_its_member_was_written(stoker, stream):
    row = {"a b": {"c": ["é😀", 2]}, "score": 0.1, "box": [[1, 2], [3, 4.5]], "odd": float("nan")}
    plain = json.dumps(row).encode()
    members = {
        "0.json": plain,
        "1.json": json.dumps(row, indent=2, ensure_ascii=False).encode("utf-8-sig"),
        "2.JSON": json.dumps(row, indent=1).replace("\n", "\r\n").encode() + b"\r\n",
        "3.json.gz": gzip.compress(plain),
        **({} if stream else {"4.json": "0.json"}),
    }
    config = shard(
        stoker,
        members,
        stream,
        text="json.a b.c.0",
        last={"from": "json.a b.c.-1", "as": "int"},
        score={"from": "json.score", "as": "float"},
        box={"from": "json.box", "as": "array"},
    )
    (batch,) = stoker.batches(config)
    assert texts(batch, "text") == ["é😀"] * len(members)
    assert batch["last"].tolist() == [2] * len(members)
    assert batch["score"].tolist() == [np.float32(0.1)] * len(members)
    assert batch["box"].tolist() == [row["box"]] * len(members)


@both_ways
def test_the_first_choice_that_is_there_wins_and_then_the_default(stoker, stream):
    members = {
        "0.json": b'{"long": "a", "short": "x"}',
        "0.txt": b"x",
        "1.json": b'{"long": null, "short": "x"}',
        "1.txt": b"b",
        "2.json": b'{"short": "c"}',
        "3.json": b"{}",
        "4.cls": b"1",
        "5.json": b'{"long": "x"}',
        "5.json.long": b"d",
    }
    caption = {"from": "json.long;txt;json.short", "default": "none"}
    config = shard(stoker, members, stream, caption=caption, label={"from": "cls", "default": -1})
    (batch,) = stoker.batches(config)
    assert texts(batch, "caption") == ["a", "b", "c", "none", "none", "d"]
    assert batch["label"].tolist() == [-1, -1, -1, -1, 1, -1]


@both_ways
@pytest.mark.parametrize(
    ("member", "message"),
    [
        ({"1.json": b'{"m": 1}'}, "1.json: the key 'n' is missing, null or empty"),
        ({"1.json": b'{"n": 1'}, "1.json: it is not a JSON object or list"),
        ({"1.json": b""}, "1.json: it is not a JSON object or list"),
        ({"1.json": '{"n": 1}'.encode("utf-16")}, "1.json: the text is not UTF-8"),
        ({"1.json.gz": b"\x1f\x8bxx"}, "1.json.gz: "),
        ({"1.json": b'{"n": 1.5}'}, "'1.5' in column 'json.n' is not a whole number"),
        ({"1.txt": b""}, "no member '1.json' for field 'n'"),
    ],
)
def test_a_bad_member_makes_one_bad_sample(stoker, stream, member, message):
    members = {"0.json": b'{"n": 7}', **member, "2.json": b'{"n": 9}'}
    config = shard(stoker, members, stream, n={"from": "json.n", "as": "int"})
    assert message in stoker.error(config)
    (batch,) = stoker.batches({**config, "on_error": "replace", "max_errors": 1})
    assert batch["n"][batch["_valid"]].tolist() == [7, 9]


@both_ways
def test_classes_come_from_keys_and_from_members(stoker, stream):
    rows = [["dog", "cat"], [], ["owl"]]
    members = {}
    for number, tags in enumerate(rows):
        members[f"{number}.json"] = json.dumps({"tags": tags, "kind": f"k{number % 2}"}).encode()
        members[f"{number}.txt"] = ", ".join(tags).encode() + b"\r\n"
        members[f"{number}.labels.json"] = json.dumps(tags).encode()
    named = {"classes": ["cat", "dog", "owl"]} if stream else {}
    config = shard(
        stoker,
        members,
        stream,
        key={"from": "json.tags", "as": "classes", **named},
        text={"from": "txt", "as": "classes", "separator": ",", **named},
        whole={"from": "labels.json", "as": "classes", **named},
        kind={"from": "json.kind", "as": "class", "classes": ["k1", "k0"]},
    )
    (batch,) = stoker.batches(config)
    for name in ("key", "text", "whole"):
        assert batch[name].tolist() == [[1, 1, 0], [0, 0, 0], [0, 0, 1]]
    assert batch["kind"].tolist() == [1, 0, 1]


def test_wrong_fields_are_refused(stoker):
    members = {"0.json": b"{}"}
    tags = {"from": "json.tags", "as": "classes"}
    assert "list them under `classes`" in stoker.error(shard(stoker, members, True, tags=tags))
    image = {"from": "jpg", "default": "x"}
    assert "cannot stand for a file" in stoker.error(shard(stoker, members, image=image))
