"""The `tokenize` step among the loader's other features, and what it refuses."""

import gzip
import json
import time

import pytest
import stoker
from components import cutters, normalizers, part, shows_its_words, split, template
from text_rig import (
    PROSE,
    assert_same_ids,
    config_for,
    library_for,
    our_ids,
    real_tokenizer,
    rows_of,
)

PLAIN = shows_its_words(pre_tokenizer=part("WhitespaceSplit"))
FRAMED = PLAIN | {"post_processor": template(1, "A", 2)}


def plain_ids(text):
    return [byte for word in text.split() for byte in f"{word}|".encode()]


def rows_with(config, **options):
    with stoker.Loader(config, **options) as loader:
        return rows_of(loader)


def naming(tokenizer):
    return {"text": [{"tokenize": str(tokenizer)}]}


@pytest.mark.parametrize("options", [{"workers": 2}, {"workers": 1, "start": "spawn"}])
def test_workers_give_the_same_ids(tmp_path, options):
    config = config_for(tmp_path, PLAIN, PROSE)
    assert rows_with(config, batch_size=3, **options) == list(map(plain_ids, PROSE))


def test_files_as_people_keep_them(tmp_path):
    config, text = config_for(tmp_path, PLAIN, ["a bc"]), json.dumps(PLAIN, indent=1)
    (tmp_path / "t.json.gz").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "windows.json").write_text(text, "utf-8-sig", newline="\r\n")
    for name in "t.json.gz", "windows.json", "tokenizer.json", "":
        assert rows_with(config, transforms=naming(tmp_path / name)) == [plain_ids("a bc")]


def test_a_model_on_the_hub(tmp_path, hub):
    hub.commit("owner/model", {"tokenizer.json": json.dumps(PLAIN).encode()}, kind="models")
    config = config_for(tmp_path, FRAMED, ["a bc"])
    assert rows_with(config, transforms=naming("owner/model")) == [plain_ids("a bc")]
    with pytest.raises(
        stoker.Error, match="there is no .*owner/other, so it was taken for a model"
    ):
        stoker.Loader(config, transforms=naming("owner/other"))


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({}, [1, *b"abc|", 2]),
        ({"special_tokens": False}, [*b"abc|"]),
        ({"max_length": 4}, [1, *b"ab", 2]),
        ({"eos": "<0x07>"}, [1, *b"abc|", 2, 7]),
        ({"eos": 2}, [1, *b"abc|", 2]),
        ({"eos": 2, "special_tokens": False, "max_length": 3}, [*b"ab", 2]),
    ],
)
def test_options(tmp_path, options, ids):
    assert our_ids(tmp_path, FRAMED, ["abc"], **options) == [ids]


def test_saved_lengths_are_warned_of_and_can_be_turned_off(tmp_path):
    spec = PLAIN | {
        "truncation": {"max_length": 2},
        "padding": {"pad_to_multiple_of": 3, "pad_id": 9},
    }
    with pytest.warns(match="was saved to") as warnings:
        assert our_ids(tmp_path, spec, ["abc"]) == [[*b"ab", 9]]
    assert len(warnings) == 2
    assert our_ids(tmp_path, spec, ["abc"], saved_lengths=False) == [[*b"abc|"]]


def test_packing_bucketing_and_a_later_step(tmp_path):
    config = config_for(tmp_path, PLAIN, PROSE, eos=0) | {"collate": None}
    config["transforms"]["text"].append({"output": "int32"})
    expected = [[*plain_ids(text), 0] for text in PROSE]
    with stoker.Loader(config, pack={"length": 2048}) as loader:
        rows = next(iter(loader))["input"]
    assert rows.dtype == "int32"
    assert sorted(rows[rows > 0].tolist()) == sorted(i for ids in expected for i in ids if i)
    with stoker.Loader(config, bucket={"budget": 400}) as loader:
        found = [
            r[:n].tolist()
            for b in loader
            for r, n in zip(b["text"], b["text_lengths"], strict=True)
        ]
    assert sorted(found) == sorted(expected)


def test_states_and_kept_sizes_belong_to_one_tokenizer(tmp_path):
    documents = ["a b", "c d e"] * 50
    documents[1] = "x,y"  # the only one that changes, and none that is looked at again
    options = {"collate": None, "bucket": {"budget": 64}, "cache_dir": tmp_path / "cache"}
    config = config_for(tmp_path, PLAIN, documents)
    with stoker.Loader(config, **options) as loader:
        state = loader.state_dict()
    with stoker.Loader(config, **options) as loader:
        loader.load_state_dict(state)
    (tmp_path / "tokenizer.json").write_text(
        json.dumps(PLAIN | {"pre_tokenizer": part("Whitespace")})
    )
    with stoker.Loader(config, **options) as loader:
        with pytest.raises(stoker.StateError, match="another `tokenize` step"):
            loader.load_state_dict(state)
        assert sum(batch["text_lengths"].sum() for batch in loader) == 50 * 4 + 50 * 6


@pytest.mark.parametrize("workers", [0, 1])
def test_text_from_a_python_function(tmp_path, workers):
    config = config_for(tmp_path, PLAIN, ["a", "b c"])
    steps = [lambda text: f"<user> {text}", str.upper, *config["transforms"]["text"]]
    expected = [plain_ids("<USER> A"), plain_ids("<USER> B C")]
    assert rows_with(config | {"transforms": {"text": steps}}, workers=workers) == expected
    view = {"ids": {"from": "text", "steps": steps}}
    with stoker.Loader(
        config, transforms=view, collate=None, map={"ids": lambda x: x[1:]}
    ) as loader:
        assert rows_of(loader, "ids") == [ids[1:] for ids in expected]


@pytest.mark.parametrize("bad", [b"\xff", b"\xed\xa0\x80", b"\xc0\x80", b"\xe2\x96"])
def test_bytes_that_are_no_text_make_a_bad_sample(tmp_path, bad):
    config = config_for(tmp_path, PLAIN, ["a"])
    config["transforms"]["text"].insert(0, lambda _: b"x" * 40 + bad)
    with pytest.raises(stoker.DataError, match="not UTF-8: its byte 40 "):
        rows_with(config)


def with_model(**settings):
    return PLAIN | {"model": PLAIN["model"] | settings}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (PLAIN | {"normalizer": normalizers(part("Rot13"))}, "normalizer 'Rot13' is not supported"),
        (PLAIN | {"pre_tokenizer": cutters(part("UnicodeScripts"))}, "'UnicodeScripts' is not"),
        (PLAIN | {"pre_tokenizer": split("a", "Sideways")}, "behavior 'Sideways' is not"),
        (PLAIN | {"pre_tokenizer": split(r"\X")}, "this escape is not supported, before 'X'"),
        (PLAIN | {"pre_tokenizer": split("[[:punct:]]")}, "a POSIX bracket is not"),
        (PLAIN | {"pre_tokenizer": split("(" * 99)}, "nested so deeply"),
        (PLAIN | {"post_processor": part("Mirror")}, "post-processor 'Mirror' is not"),
        (PLAIN | {"post_processor": template("A", "A")}, "has the text 2 times"),
        (PLAIN | {"version": "2.0"}, "version '2.0' is not"),
        (with_model(type="Morph"), "model 'Morph' is not"),
        (with_model(dropout=0.1), "`dropout` is not"),
        (with_model(merges=["a b"]), "the merge of 'a' and 'b' needs"),
        (with_model(vocab={"a": -1}), "an id must be"),
        ({"a": 1}, "it has no `model`"),
        (json.dumps(PLAIN)[:900], "cut short"),
        ("version https://git-lfs.github.com/spec/v1\n", "it is not JSON"),
        ("[" * 10**6, "it is not JSON"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_what_is_not_known_is_refused_by_name(tmp_path, spec, message):
    with pytest.raises(stoker.ConfigError, match=f"tokenizer.json: .*{message}"):
        our_ids(tmp_path, spec, ["a"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"eos": "</s>"}, "has no token '</s>'"),
        ({"eos": 256}, "255"),
        ({"max_length": 2}, "leaves no room"),
        ({"tokenizer": "absent.json"}, "absent.json: No such file"),
    ],
)
def test_wrong_options(tmp_path, options, message):
    with pytest.raises(stoker.ConfigError, match=message):
        our_ids(tmp_path, FRAMED, ["a"], **options)


@pytest.mark.parametrize("name", ["gpt2", "mistral", "bert", "t5"])
def test_a_long_line_with_no_space(tmp_path, name):
    """Quadratic time would take hours, and not the second that this does."""
    spec, line = real_tokenizer(name), "thequickbrownfox" * 25_000 + "\u0301\u0323" * 50_000
    deadline = time.monotonic() + 120
    assert our_ids(tmp_path, spec, [line])[0]
    assert time.monotonic() < deadline
    assert_same_ids(tmp_path, spec, [line[395_000:405_000]], library=library_for(spec))


def test_the_cache_of_words_overflows_without_harm(tmp_path):
    documents = [" ".join(f"{i:x}" for i in range(n, n + 5000)) for n in range(0, 700_000, 5000)]
    documents += documents[::9]
    with stoker.Loader(config_for(tmp_path, PLAIN, documents)) as loader:
        found = b"".join(batch["text"].astype("u1").tobytes() for batch in loader)
    assert found == "".join(text.replace(" ", "|") + "|" for text in documents).encode()
