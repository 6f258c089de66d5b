"""`tokenize` against the `tokenizers` library, on seeded texts."""

import json
import random

import pytest
from components import (
    TUNED_PATTERNS,
    added,
    byte_level,
    cutters,
    metaspace,
    normalizers,
    part,
    replace,
    shows_its_words,
    split,
    template,
    tokenizer,
    trained,
)
from text_rig import ROUNDS, SEED, assert_same_ids, library_for, our_ids, real_tokenizer, texts

pytestmark = pytest.mark.filterwarnings("ignore:.*was saved to")

REAL = ["gpt2", "smollm2", "roberta", "whisper", "mistral", "bert", "minilm", "t5", "xlm-roberta"]
FALLBACK = {"byte_fallback": True, "fuse_unk": True, "unk_token": "<unk>"}
MARK_SPACES = replace("▁", String=" ")
BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]


def contents(spec):
    return [token["content"] for token in spec["added_tokens"]]


@pytest.mark.parametrize("name", REAL)
def test_real_tokenizers(tmp_path, name):
    spec = real_tokenizer(name)
    library = library_for(spec)
    specials = [token.content for token in library.get_added_tokens_decoder().values()]
    assert_same_ids(tmp_path, spec, texts(name, 400 * ROUNDS, specials), library=library)


def byte_level_with(*names, **model):
    passes = cutters(*(split(TUNED_PATTERNS[name]) for name in names), byte_level())
    return {"model": model, "is_byte_level": True, "pre_tokenizer": passes}


FAMILIES = {
    "llama3": byte_level_with("llama3", ignore_merges=True)
    | {"post_processor": part("Sequence", processors=[byte_level(), template(1, "A")])},
    "qwen": byte_level_with("qwen") | {"normalizer": part("NFC")},
    "tekken": byte_level_with("tekken", ignore_merges=True),
    "deepseek": byte_level_with("deepseek digits", "deepseek han", "deepseek words")
    | {"normalizer": normalizers()},
    "llama2": {
        "model": FALLBACK,
        "normalizer": normalizers(part("Prepend", prepend="▁"), MARK_SPACES),
        "added_tokens": [added("</s>", "normalized", "special")],
    },
    "gemma": {
        "model": FALLBACK,
        "normalizer": MARK_SPACES,
        "pre_tokenizer": split(string=" ", behavior="MergedWithPrevious"),
        "added_tokens": [added(text) for text in ("\n", "\n\n", "▁▁", "<div", "</b>")],
    },
    "clip": {
        "model": {"end_of_word_suffix": "</w>", "unk_token": "<unk>"},
        "normalizer": normalizers(part("NFC"), replace(" ", Regex=r"\s+"), part("Lowercase")),
        "pre_tokenizer": cutters(
            split(r"\p{L}+|\p{N}|[^\s\p{L}\p{N}]+", "Removed", True), byte_level()
        ),
    },
    "prefixes": {
        "model": {"continuing_subword_prefix": "##", "unk_token": "<unk>"},
        "pre_tokenizer": part("Whitespace"),
    },
    "no unknown token": {"model": {}, "pre_tokenizer": metaspace(split=False)},
}


@pytest.mark.parametrize("name", FAMILIES)
def test_small_tokenizers_of_each_family(tmp_path, name):
    spec = trained(**FAMILIES[name])
    if spec["model"]["ignore_merges"]:  # so that some tokens are out of the merges' reach
        del spec["model"]["merges"][::7]
    assert_same_ids(tmp_path, spec, texts(name, 250 * ROUNDS, contents(spec)))


def test_bytes_that_fallback_lacks(tmp_path):
    spec = trained(FALLBACK, pre_tokenizer=metaspace("first", split=False))
    vocab = spec["model"]["vocab"]
    vocab["<none>"] = vocab.pop("<0xE0>")
    assert_same_ids(tmp_path, spec, texts("lacking", 200 * ROUNDS))


@pytest.mark.parametrize("byte_fallback", [False, True])
def test_unigram_with_ties_and_unknown_characters(tmp_path, byte_fallback):
    rng = random.Random(SEED)
    pieces = trained(FALLBACK, pre_tokenizer=metaspace())["model"]["vocab"]
    vocab = [[p, rng.choice([-2.0, -4.0, -10 * rng.random()])] for p in pieces if p != "<0xF0>"]
    model = part("Unigram", vocab=vocab, unk_id=0, byte_fallback=byte_fallback)
    spec = tokenizer(model, pre_tokenizer=metaspace(split=byte_fallback))
    assert_same_ids(tmp_path, spec, texts("unigram", 200 * ROUNDS))


def test_whole_words(tmp_path):
    model = part("WordLevel", vocab={"?": 0, "The": 5, "it": 2}, unk_token="?")
    assert_same_ids(tmp_path, tokenizer(model, pre_tokenizer=part("Whitespace")), texts(0, 20))


@pytest.mark.parametrize("name", TUNED_PATTERNS)
def test_tuned_splitters_cut_as_both_regex_libraries(tmp_path, name):
    documents = texts(name, 400 * ROUNDS)
    tuned, general = (
        shows_its_words(pre_tokenizer=split(form.format(TUNED_PATTERNS[name])))
        for form in ("{}", "(?:{})")
    )
    assert_same_ids(tmp_path, tuned, documents)
    assert our_ids(tmp_path, general, documents) == our_ids(tmp_path, tuned, documents)


DIALECT = [
    r" ?[^(\s|[.,!?…。，、।۔،])]+",
    r"[\p{Han}]+|[\p{Lu}\p{Lo}&&[^\p{Han}]]+|\p{Katakana}",
    r"\p{N}{1,3}+|\p{L}++",
    r"\d{2}?a|e{,2}s|t{1,2}?|x{a}",
    r"\w+|\W\S",
    r"[\w-]+|[^\W\d]|[\S&&\H]",
    r"\b.|\B\h",
    r"^.|.$|\A..|.\z|.\Z",
    r"(?m:a.)|e(?i)R|T",
    r"(?<x>\u00e9|\x41|\x{4eca})|\v|\p{^L}\P{N}",
    r"(.)\1|(?<=a)n|(?<!e)(?>r+)",
    r"[]^:.]|\s*",
    r"(?=(\d{3})+(?!\d))",
    "",
]


@pytest.mark.parametrize("pattern", DIALECT)
def test_patterns_mean_what_they_do_to_oniguruma(tmp_path, pattern):
    spec = shows_its_words(pre_tokenizer=split(pattern))
    assert_same_ids(tmp_path, spec, texts(pattern, 100 * ROUNDS))


def any_normalizer(rng, precompiled):
    flags = ("clean_text", "handle_chinese_chars", "lowercase")
    bert = {name: rng.random() < 0.7 for name in flags}
    simple = ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel"]
    return rng.choice(
        [
            *map(part, simple),
            part("BertNormalizer", strip_accents=rng.choice([None, False, True]), **bert),
            part("Strip", strip_left=rng.random() < 0.7, strip_right=rng.random() < 0.7),
            part("Prepend", prepend=rng.choice(["▁", "a "])),
            replace(rng.choice(["", "▁", "a longer text"]), String=rng.choice([" ", "''", "é"])),
            replace(rng.choice(["", " ", "▁"]), Regex=rng.choice([" {2,}", r"\s+", r"\d"])),
            precompiled,
        ]
    )


def any_pre_tokenizer(rng):
    behavior, coin = rng.choice(BEHAVIORS), rng.random() < 0.5
    return rng.choice(
        [
            *map(part, ["BertPreTokenizer", "Whitespace", "WhitespaceSplit"]),
            byte_level(coin, rng.random() < 0.5),
            cutters(part("Digits", individual_digits=True), byte_level(True)),
            metaspace(rng.choice(["always", "never"]), coin, rng.choice("▁_ ")),
            metaspace("first", coin),
            part("CharDelimiterSplit", delimiter=rng.choice(" é")),
            part("Digits", individual_digits=coin),
            part("Punctuation", behavior=behavior),
            split(rng.choice([r"\s", r"\d*", *TUNED_PATTERNS.values()]), behavior, coin),
            split(string=rng.choice([" ", "  ", "e"]), behavior=behavior, invert=coin),
        ]
    )


def any_added_tokens(rng):
    flags = ("single_word", "lstrip", "rstrip", "normalized", "special")
    names = rng.choices(["<s>", "<s>x", "<S>", "[M]", "it", "e", "<0x41>", "x y", "日本"], k=4)
    return [added(name, *(flag for flag in flags if rng.random() < 0.3)) for name in names]


def test_any_mixture_of_components(tmp_path):
    precompiled = json.loads(real_tokenizer("t5"))["normalizer"]
    for number in range(120 * ROUNDS):
        rng = random.Random(f"{SEED} {number}")
        changes = [any_normalizer(rng, precompiled) for _ in range(rng.randrange(4))]
        passes = [any_pre_tokenizer(rng) for _ in range(rng.randrange(4))]
        spec = shows_its_words(
            normalizer=normalizers(*changes),
            pre_tokenizer=cutters(*passes),
            added_tokens=any_added_tokens(rng),
        )
        assert_same_ids(tmp_path, spec, texts(number, 25, contents(spec)))


@pytest.mark.parametrize("special_tokens", [False, True])
@pytest.mark.parametrize("side", ["Left", "Right"])
@pytest.mark.parametrize("padding", [("BatchLongest", 8), ({"Fixed": 10}, None), ({"Fixed": 9}, 7)])
def test_saved_truncation_and_padding(tmp_path, special_tokens, side, padding):
    spec = shows_its_words(
        post_processor=part("BertProcessing", cls=["a", 1], sep=["b", 2]),
        truncation={"max_length": 20, "strategy": "LongestFirst", "stride": 0, "direction": side},
        padding={"strategy": padding[0], "pad_to_multiple_of": padding[1], "direction": side}
        | {"pad_id": 7, "pad_type_id": 0, "pad_token": "c"},
    )
    assert_same_ids(tmp_path, spec, ["x" * n for n in range(24)], special_tokens)
