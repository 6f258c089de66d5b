"""The parts of tokenizer.json files, and small tokenizers that are trained with them."""

import json

from text_rig import PROSE, library_for, texts
from tokenizers import pre_tokenizers, trainers

CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
PREFIX, SPACES = r"[^\r\n\p{L}\p{N}]?", r"\s*[\r\n]+|\s+(?!\S)|\s+"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
THREE_DIGITS = r"\p{N}{1,3}"


def cl100k(digits):
    return rf"{CONTRACTION}|{PREFIX}\p{{L}}+|{digits}|{SYMBOLS}[\r\n]*|{SPACES}"


def o200k(ending, digits):
    words = f"{PREFIX}{UPPER}*{LOWER}+{ending}|{PREFIX}{UPPER}+{LOWER}*{ending}"
    return rf"{words}|{digits}|{SYMBOLS}[\r\n/]*|{SPACES}"


TUNED_PATTERNS = {
    "gpt2": rf"'s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?\p{{N}}+|{SYMBOLS}|\s+(?!\S)|\s+",
    "llama3": cl100k(THREE_DIGITS),
    "qwen": cl100k(r"\p{N}"),
    "o200k": o200k(CONTRACTION + "?", THREE_DIGITS),
    "tekken": o200k("", r"\p{N}"),
    "deepseek digits": THREE_DIGITS,
    "deepseek han": "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    "deepseek words": "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|"
    "[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*|"
    "\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
    "blanks": " {2,}",
}


def part(kind, **settings):
    return {"type": kind, **settings}


def split(regex=None, behavior="Isolated", invert=False, string=None):
    pattern = {"Regex": regex} if string is None else {"String": string}
    return part("Split", pattern=pattern, behavior=behavior, invert=invert)


def replace(content, **pattern):
    return part("Replace", pattern=pattern, content=content)


def byte_level(use_regex=False, add_prefix_space=False):
    settings = {"add_prefix_space": add_prefix_space, "use_regex": use_regex}
    return part("ByteLevel", trim_offsets=True, **settings)


def metaspace(scheme="always", split=True, replacement="▁"):
    return part("Metaspace", replacement=replacement, prepend_scheme=scheme, split=split)


def cutters(*items):
    return part("Sequence", pretokenizers=list(items))


def normalizers(*items):
    return part("Sequence", normalizers=list(items))


def added(content, *flags):
    names = ("single_word", "lstrip", "rstrip", "normalized", "special")
    return {"id": 0, "content": content, **{name: name in flags for name in names}}


def template(*items):
    """Each is "A" or an id."""
    single = [
        {"Sequence" if item == "A" else "SpecialToken": {"id": str(item), "type_id": 0}}
        for item in items
    ]
    specials = {str(i): {"id": str(i), "ids": [i], "tokens": [str(i)]} for i in items if i != "A"}
    return part("TemplateProcessing", single=single, pair=single, special_tokens=specials)


def tokenizer(model, **parts):
    return {"version": "1.0", "added_tokens": [], "model": model, **parts}


def trained(model, is_byte_level=False, **parts):
    """A BPE model of 1,500 tokens, whose merges cross spaces unless the parts cut there."""
    library = library_for(tokenizer(part("BPE", vocab={}, merges=[], **model), **parts))
    affixes = {k: v for k, v in model.items() if k.endswith(("_prefix", "_suffix"))}
    fallback = [f"<0x{byte:02X}>" for byte in range(256)] if model.get("byte_fallback") else []
    trainer = trainers.BpeTrainer(
        vocab_size=1500,
        limit_alphabet=300,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet() if is_byte_level else [],
        special_tokens=["<unk>", "<s>", *fallback],
        show_progress=False,
        **affixes,
    )
    library.train_from_iterator([*PROSE * 5, *texts("training", 40)], trainer)
    spec = json.loads(library.to_str())
    spec["added_tokens"] = [added("<s>", "special"), *parts.get("added_tokens", [])]
    return spec


def shows_its_words(**parts):
    """Its ids are the bytes of each word, and then a bar."""
    vocab = [f"<0x{byte:02X}>" for byte in range(256)]
    model = part(
        "BPE",
        vocab={token: i for i, token in enumerate(vocab)},
        merges=[],
        byte_fallback=True,
        end_of_word_suffix="|",
    )
    return tokenizer(model, **parts)
