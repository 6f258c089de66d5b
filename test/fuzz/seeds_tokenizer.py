"""Writes small tokenizers with every kind of component, each with a text, into the folder given."""

import base64
import itertools
import json
import struct
import sys
from pathlib import Path

TEXT = " It's <s>1234 abab\r\n  ...\n\u00e9e\u0301\u0323 \u4eca\u3000\ud55c \U0001f44d'LL\t" * 2
VOCAB = {t: i for i, t in enumerate(["?", "a", "b", "ab", "abab", "\u2581", "##b", "<0x49>"])}
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# A trie in which the byte 1 leads to the replacement "x".
CHARSMAP = struct.pack("<4I", 12, 0, 3 << 10 | 0x101, 1 << 31) + b"x\0"


def part(kind, **settings):
    return {"type": kind, **settings}


def split(regex, behavior):
    return part("Split", pattern={"Regex": regex}, behavior=behavior, invert=False)


MODELS = [
    part("BPE", vocab=VOCAB, merges=["a b", ["ab", "ab"]], ignore_merges=True),
    part("BPE", vocab=VOCAB, merges=[], unk_token="?", byte_fallback=True, end_of_word_suffix="b"),
    part("WordPiece", vocab=VOCAB, unk_token="?", max_input_chars_per_word=9),
    part("Unigram", vocab=[[t, -1.5e-1 * i] for t, i in VOCAB.items()], unk_id=0),
]
NORMALIZERS = [
    part("BertNormalizer", lowercase=True),
    part("Precompiled", precompiled_charsmap=base64.b64encode(CHARSMAP).decode()),
    part("Sequence", normalizers=[part("NFKC"), part("Strip", strip_left=True), part("Nmt")]),
    part("Replace", pattern={"Regex": r"\s*|(?i)[^\W&&[a-c]]{,2}+\b"}, content="\u2581"),
    part("Prepend", prepend="\u2581"),
]
PRE_TOKENIZERS = [
    part("ByteLevel", add_prefix_space=True),
    part("Sequence", pretokenizers=[part("Digits", individual_digits=True), part("ByteLevel")]),
    part("Metaspace", replacement="\u2581", prepend_scheme="first"),
    part("BertPreTokenizer"),
    part("Whitespace"),
    split(LLAMA3, "Isolated"),
    split(r"(?<n>\x{41}|\p{Han})+?(?=\h)", "MergedWithNext"),
]
FRAMES = [
    {"post_processor": part("BertProcessing", cls=["a", 1], sep=["b", 2])},
    {"truncation": {"max_length": 9, "direction": "Left"}},
    {"padding": {"strategy": {"Fixed": 99}, "pad_id": 1}},
]
ADDED = [
    {"content": "<s>", "special": True, "lstrip": True, "rstrip": True},
    {"content": "It", "single_word": True},
]

choices = map(itertools.cycle, (MODELS, NORMALIZERS, PRE_TOKENIZERS, FRAMES))
for number, model, normalizer, pre_tokenizer, frame in zip(range(28), *choices, strict=False):
    spec = {"model": model, "normalizer": normalizer, "pre_tokenizer": pre_tokenizer, **frame}
    text = json.dumps(spec | {"added_tokens": ADDED}) + "\0" + TEXT
    Path(sys.argv[1], f"seed-{number}").write_bytes(text.encode())
