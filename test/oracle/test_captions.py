"""Captions beside the images of a folder, and the account of a folder's other files."""

import itertools
import json

import pytest
from PIL import Image

CAPTION = "一只猫, a café"


@pytest.fixture
def folder(stoker):
    def make(files):
        for name, content in files.items():
            path = stoker.folder / "data" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                Image.new("RGB", (2, 2)).save(path, "BMP")
            else:
                path.write_bytes(content)

    return make


def config(**dataset):
    return {"dataset": {"type": "images", "path": "data", **dataset}, "batch_size": 64}


def captions(batch):
    text = batch["caption"].tobytes()
    return [text[a:b].decode() for a, b in itertools.pairwise(batch["caption_offsets"])]


def test_a_caption_is_the_same_however_it_was_saved(stoker, folder):
    saved = {
        "a.txt": CAPTION.encode(),
        "b.txt": f"{CAPTION}\n".encode(),
        "c.txt": f"\r\n {CAPTION} \r\n\r\n".encode("utf-8-sig"),
        "d.txt": f"{CAPTION}\r\n".encode("utf-16"),
        "e.txt": f"\ufeff{CAPTION}".encode("utf-16-be"),
        "f.jpg.txt": CAPTION.encode(),
        "g.TXT": CAPTION.encode(),
        "h.txt.txt": CAPTION.encode(),
        "i.caption": CAPTION.encode(),
        "j.v1.txt": CAPTION.encode(),
    }
    folder({**saved, **{f"{stem}.jpg": None for stem in [*"abcdefghi", "j.v1"]}})
    job = config(captions=[".txt", "caption"])
    for path in ("data", ["data"], "data/*.jpg"):
        job["dataset"]["path"] = path
        assert captions(stoker.batches(job)[0]) == [CAPTION] * len(saved)
        assert stoker.run("dump", job).stderr == ""


def test_lines_are_joined_or_one_is_chosen(stoker, folder):
    folder({"a.png": None, "a.txt": b"one\r\n\r\ntwo \rthree\n", "b.png": None, "b.txt": b""})
    assert captions(stoker.batches(config(captions=True))[0]) == ["one\ntwo\nthree", ""]
    assert captions(stoker.batches(config(captions={"lines": "first"}))[0]) == ["one", ""]
    job = config(captions={"lines": "random"})
    drawn = [captions(batch)[0] for batch in stoker.batches(job, "--batches", 40)]
    assert set(drawn) == {"one", "two", "three"}
    again = stoker.batches({**job, "workers": 0}, "--batches", 40)
    assert [captions(batch)[0] for batch in again] == drawn


def test_a_share_of_the_captions_is_dropped_before_they_are_tokenized(stoker, folder):
    folder({"a.png": None, "a.txt": b"cat"})
    model = {"type": "WordLevel", "vocab": {"?": 0, "cat": 1, "end": 2}, "unk_token": "?"}
    (stoker.folder / "t.json").write_text(json.dumps({"model": model}))
    job = {**config(captions="txt"), "batch_size": 400, "epoch_steps": 1}
    job["transforms"] = {"caption": [{"drop_text": 0.25}]}
    texts = captions(stoker.batches(job)[0])
    assert set(texts) == {"", "cat"}
    assert 70 < texts.count("") < 130
    job["transforms"]["caption"].append({"tokenize": {"tokenizer": "t.json", "eos": 2}})
    ids = stoker.batches(job)[0]["caption"].tolist()
    assert ids == [n for text in texts for n in ([1, 2] if text else [2])]


def test_another_encoding_must_be_named(stoker, folder):
    folder({"a.png": None, "a.txt": "café “x”".encode("cp1252")})
    assert "a.txt:1: the caption is not UTF-8" in stoker.error(config(captions="txt"))
    job = config(captions={"encoding": "windows-1252"})
    assert captions(stoker.batches(job)[0]) == ["café “x”"]


def test_missing_captions_are_counted_at_open(stoker, folder):
    folder({"loose.png": None, "x/a.png": None, "x/a.txt": b"a", "y/b.png": None, "y/B.txt": b""})
    message = stoker.error(config(captions="txt"))
    assert "no caption for 1 of its 2 images, such as y/b.png; each is a bad sample" in message
    assert "1 other file than images, left out (1 .txt), such as y/B.txt" in message
    assert "b.png: there is no caption b.txt beside it" in message
    job = config(captions={"default": ""})
    assert "each gets `captions.default`" in stoker.run("dump", job).stderr
    assert captions(stoker.batches(job)[0]) == ["a", ""]
    message = stoker.error(config(captions="caption"))
    assert "has a caption beside it, such as x/a.caption; its other files are 2 .txt" in message


def test_captions_change_neither_the_order_nor_the_state(stoker, folder):
    folder({name: None for name in ("a.png", "b.png", "c.png")})
    plain = {**config(flat=True), "batch_size": 1, "shuffle": True}
    order = [batch["_index"][0] for batch in stoker.batches(plain)]
    stoker.lines(plain, "--batches", 1, "--save-state", "state.json")
    folder({f"{stem}.txt": stem.encode() for stem in "abc"})
    plain["dataset"]["captions"] = "txt"
    rest = stoker.batches(plain, "--resume", "state.json")
    assert [captions(batch)[0] for batch in rest] == ["abc"[i] for i in order[1:]]


def test_files_that_are_not_read_are_counted_by_their_endings(stoker, folder):
    others = ["x/1.psd", "x/2.PSD", "y/3.txt", "y/README", "y/.hidden.png"]
    noise = [".DS_Store", "x/._a.png", "x/Thumbs.db", "__MACOSX/x/a.png"]
    folder({"x/a.png": None, "y/b.png": None, "y/c.heic": b"?"})
    folder(dict.fromkeys(others + noise, b""))
    job = {**config(), "on_error": "replace", "max_errors": 1}
    for _ in ("built", "kept"):
        said = stoker.run("dump", job).stderr
        assert "5 other files than images, left out (2 .psd, " in said
        assert all(f"1 {kind}" in said for kind in (".txt", "with no ending", "hidden"))
        assert "1 image in formats that stoker cannot decode (1 .heic), such as y/c.heic" in said
    quiet = config(ignore=["psd", "*.txt", "README", ".hidden.png", "HEIC"])
    assert stoker.run("dump", quiet).stderr == ""
    assert stoker.batches(quiet)[0]["label"].tolist() == [0, 1]


def test_a_folder_without_images_says_what_it_holds(stoker, folder):
    folder({"a.dcm": b"", "b.dcm": b""})
    assert "its other files are 2 .dcm" in stoker.error(config())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("a/b", "expected the ending"),
        ([], "the list is empty"),
        ({"default": [1]}, "expected a text"),
        ({"encoding": "klingon"}, "unknown encoding"),
        ({"line": "first"}, "lines"),
    ],
)
def test_a_wrong_option_is_named(stoker, folder, given, message):
    folder({"a.png": None, "a.txt": b"a"})
    assert message in stoker.error(config(captions=given))


def test_init_finds_the_captions(stoker, folder):
    folder({"a.png": None, "a.txt": b"a"})
    assert "captions: txt" in stoker.run("init", "data").stdout


@pytest.mark.parametrize("path", ["s3://data", ["s3://data"]])
def test_a_remote_caption_takes_one_request_and_a_missing_one_none(stoker, folder, server, path):
    stoker.needs("CURL")
    folder({"loose.png": None, **{f"{name}.png": None for name in ("x/a", "x/b", "y/c", "y/d")}})
    folder({"x/a.txt": b"a", "y/c.png.txt": b"c", "y/d.txt": b""})
    job = {**config(captions={"default": "-"}, path=path), "transforms": {"image": [{"fit": 1}]}}
    assert captions(stoker.batches(job)[0]) == ["a", "-", "c", ""]
    assert (server.counters()["gets"], server.counters()["heads"]) == (6, 0)
    job["dataset"]["path"] = "s3://data/y/*.png"
    assert captions(stoker.batches(job)[0]) == ["c", ""]
