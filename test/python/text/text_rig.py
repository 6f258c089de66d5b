"""Seeded texts, and the ids that stoker and `tokenizers` give for them."""

import functools
import gzip
import json
import os
import random
import unicodedata
from pathlib import Path

import pytest
import stoker
from tokenizers import Tokenizer

ROOT = Path(__file__).resolve().parents[3]
REAL_DATA = Path(os.environ.get("STOKER_TEST_DATA") or ROOT.parent / "shared/data")
# A longer run by hand: TEXT_ROUNDS=100 TEXT_SEED=7 pytest test/python/text
ROUNDS = int(os.environ.get("TEXT_ROUNDS", "1"))
SEED = int(os.environ.get("TEXT_SEED", "0"))

PROSE = [
    "The committee's view, as they'd put it, isn't that we'll administer 1,250.75 units; I'M SURE.",
    "Übermäßige Größe: İstanbul'da ıslak ǅ, l'été à Noël, Việt Nam, ſtraße ﬁne ½ x² Ⅻ ™.",
    "Съешь же ещё этих мягких булок. ΟΔΟΣ οδός ᾍδης.",
    "今天天气很好，我们去公园散步。日本語のテキスト、カタカナｶﾞ！ＡＢＣ１２３",
    "한국어 문장입니다. 한글 ㄱㅏ",
    "مرحبا بالعالم ١٢٣٤٥ ﷺ שָׁלוֹם עוֹלָם",
    "नमस्ते दुनिया क्षत्रिय १२३ தமிழ் ภาษาไทยง่ายนิดเดียว น้ำ",
    "👩‍👩‍👧‍👦 🇩🇪🇫🇷 👍🏽 ❤️ 1️⃣ 𝒳𝓎 𠀋",
    "def parseHTTPResponse(x):\n\tif x[0] != \"a/b\":\r\n        return {**y, 's': 0x1F}  # ok\n\n",
    "<div class='a'>\n  <b>bold</b> </div>\n// https://example.org/a_b?c=1&d=2;\n/\n",
]
SPACES = [
    " ",
    " ",
    " ",
    "\n",
    "\r\n",
    "\r",
    "\t",
    "\v",
    "\x85",
    "\xa0",
    "\u2003",
    "\u2028",
    "\u3000",
]
ODD = [
    *"\0\x01\x1c\x7f\xad\u180e\u200b\u200d\ufeff\ufffd\ue000\u0600\u11a7▁Ġ'''.,-_/#<>[]",
    *"\u0301\u0323\u0327\u0345\u05b0\u093c\u3099",
    *["'s", "'T", "'re", "'LL", "'ve", "'ſ", "##", "<0x41>", "<unk>", "[UNK]", "▁▁", "> </"],
]


@functools.cache
def old_characters():
    """Those that every version of Unicode in use agrees on."""
    old = unicodedata.ucd_3_2_0
    assigned = (c for c in map(chr, range(0x20000)) if old.category(c) not in ("Cn", "Cs", "Co"))
    return [c for c in assigned if old.category(c) == unicodedata.category(c)]


def fragment(rng, specials):
    prose = rng.choice(PROSE)
    start = rng.randrange(len(prose))
    match rng.randrange(12):
        case 0 | 1 | 2:
            return prose[start : start + rng.randint(1, 40)]
        case 3:
            return rng.choice(prose.split())
        case 4 | 5:
            return rng.choice(SPACES) * rng.choice([1, 1, 1, 2, 3, rng.randint(4, 140)])
        case 6:
            return "".join(rng.choices("0123456789٣²", k=rng.choice([1, 2, 3, 4, 7, 70])))
        case 7 | 8:
            return rng.choice(ODD)
        case 9:
            token = rng.choice(specials or ["<s>"])
            return token[: rng.choice([None, None, None, -1])]
        case 10:
            return "".join(rng.choices(old_characters(), k=rng.randint(1, 3)))
    return prose[start : start + rng.randint(1, 3)] * rng.choice([2, 5, rng.randint(6, 200)])


def texts(seed, count, specials=()):
    rng = random.Random(f"{SEED} {seed}")
    sizes = (rng.choice([1, 2, 3, 8, 30]) for _ in range(count))
    made = ["".join(fragment(rng, specials) for _ in range(size)) for size in sizes]
    return ["", " ", *PROSE, *made]


def real_tokenizer(name):
    """Its JSON."""
    if name == "mistral":
        file = REAL_DATA / "tokenizers/mistral-7b-v0.1.json.gz"
        if not file.exists():
            pytest.skip("needs the real files")
        return gzip.decompress(file.read_bytes()).decode()
    return (ROOT / f"build/tokenizers/{name}.json").read_text()


def write_texts(file, documents):
    file.write_text("".join(json.dumps({"text": text}) + "\n" for text in documents))
    return {"type": "table", "path": str(file), "fields": {"text": {"as": "text"}}}


def rows_of(loader, field="text"):
    rows = []
    for batch in loader:
        ids, offsets = batch[field].tolist(), batch[f"{field}_offsets"].tolist()
        rows += [ids[a:b] for a, b in zip(offsets, offsets[1:], strict=False)]
    return rows


def config_for(folder, spec, documents, **options):
    (folder / "tokenizer.json").write_text(spec if isinstance(spec, str) else json.dumps(spec))
    return {
        "dataset": write_texts(folder / "texts.jsonl", documents),
        "transforms": {"text": [{"tokenize": {"tokenizer": str(folder), **options}}]},
        "collate": {"text": "ragged"},
        "batch_size": 64,
        "shuffle": False,
        "workers": 0,
        "cache_dir": "off",
    }


def our_ids(folder, spec, documents, **options):
    with stoker.Loader(config_for(folder, spec, documents, **options)) as loader:
        return rows_of(loader)


def library_for(spec):
    return Tokenizer.from_str(spec if isinstance(spec, str) else json.dumps(spec))


def assert_same_ids(folder, spec, documents, special_tokens=True, library=None, **options):
    library = library or library_for(spec)
    ours = our_ids(folder, spec, documents, special_tokens=special_tokens, **options)
    theirs = [library.encode(text, add_special_tokens=special_tokens).ids for text in documents]
    if wrong := [row for row in zip(documents, ours, theirs, strict=True) if row[1] != row[2]]:
        text, *both = min(wrong, key=lambda row: len(row[0]))
        shown = [ascii([library.id_to_token(i) for i in ids])[:1500] for ids in both]
        pytest.fail(f"{len(wrong)} differ in {folder}: {text!a:.1500}\n{shown[0]}\n{shown[1]}")
