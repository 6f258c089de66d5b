"""The suites that tokenize web text: alone on one core, and from Parquet to packed rows."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from contenders import HERE, CannotRun, Contender, Figure, Peer, Suite, output_of
from parquet import repeated
from targets import TOKENIZERS

BATCH_SIZES = 8, 256
LLAMA3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


@dataclass
class Passes(Contender):
    """A new process for each round. Its first pass is the figure, and its second is kept."""

    command: list[object]  # all but the batch size
    reference: "Passes | None" = None  # whose ids it must give
    is_exact: bool = True  # or else only about as many
    batch_size: int = 0
    ids: list[str] = field(default_factory=list)  # their count and checksum
    unused: dict[int, str] = field(default_factory=dict)

    def run(self, batch_size: int, *variables: str) -> list[str]:
        return output_of(["env", *variables, *self.command, batch_size]).split(maxsplit=4)

    def start(self, expected: dict[str, Any] | None, seconds: float) -> None:
        trials = {size: self.run(size) for size in BATCH_SIZES}
        best = min(trials, key=lambda size: sum(1 / float(rate) for rate in trials[size][:2]))
        self.ids, self.note = trials[best][2:4], "".join(trials[best][4:]).strip()
        ours = (self.reference or self).ids or self.ids
        if self.is_exact and self.ids != ours:
            raise CannotRun("its ids are not stoker's")
        if abs(int(self.ids[0]) / int(ours[0]) - 1) > 0.01:
            raise CannotRun(f"it gives {self.ids[0]} ids, and stoker {ours[0]}")
        self.batch_size = best

    def figure(self, which: int) -> float:
        """The two passes of a round are from one run, whichever is asked for first."""
        if not self.batch_size:
            raise CannotRun("its first pass did not run")
        if which not in self.unused:
            self.unused = dict(enumerate(self.run(self.batch_size, "TIMES_ONLY=1")[:2]))
        return float(self.unused.pop(which))

    def measure(self, seconds: float) -> float:
        return self.figure(0)

    def second_pass(self, seconds: float) -> float:
        return self.figure(1)


class Text:
    def __init__(self, suites: Any) -> None:
        self.suites = suites
        self.environment: Path = suites.options.peers.resolve() / "tokenizers"
        self.python = [self.environment / "bin/python", "-B"]
        self.folder: Path = suites.data / "text"
        self.texts = self.folder / "texts"
        if not self.texts.exists():
            self.prepare(suites.options.real_data)

    def prepare(self, real: Path) -> None:
        output_of([*self.python, HERE.parent / "test/python/text/fetch_tokenizers.py", self.folder])
        mistral = output_of(["gzip", "-dc", real / "tokenizers/mistral-7b-v0.1.json.gz"])
        (self.folder / "mistral.json").write_text(mistral)
        gpt2 = json.loads((self.folder / "gpt2.json").read_text())
        split = {"type": "Split", "pattern": {"Regex": LLAMA3_PATTERN}, "behavior": "Isolated"}
        passes = [split | {"invert": False}, gpt2["pre_tokenizer"] | {"use_regex": False}]
        gpt2["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": passes}
        (self.folder / "llama3.json").write_text(json.dumps(gpt2))
        tokens = next((real / "arrays/tokens/megatron").glob("*.bin"))
        documents = decoded(tokens, gpt2["model"]["vocab"])
        self.texts.write_text("".join(text.replace("\0", "") + "\0" for text in documents))

    def alone(self, name: str) -> Suite:
        files = [self.folder / f"{name}.json", self.texts]
        ours = Passes([self.suites.build / "bench/tokenize_texts", *files])
        runs = {"stoker": ours}
        for peer in "tokenizers", *TOKENIZERS[name].peers:
            command = [*self.python, HERE / "text_peers.py", peer, *files]
            runs[peer] = Passes(command, ours, is_exact=peer == "tokenizers")
        warm = {f"{peer}, warm": Figure(run.second_pass) for peer, run in runs.items()}
        return Suite({**runs, **warm})

    def packed(self) -> Suite:
        corpus, tokenizer = self.folder / "parquet", self.folder / "gpt2.json"
        if not corpus.exists():
            write = f"import text_peers; text_peers.write_parquet({str(corpus)!r})"
            output_of([*self.python, "-c", f"import sys; sys.path[0] = {str(HERE)!r}; {write}"])
        corpus = repeated(corpus)
        step = {"tokenize": {"tokenizer": str(tokenizer), "eos": "<|endoftext|>"}}
        ours = self.suites.stoker(
            {"type": "table", "path": corpus / "*.parquet", "fields": ["text"]},
            f"transforms={json.dumps({'text': [step]})}",
            "pack={length: 2048, method: split}",
            "shuffle=true",
            "batch_size=32",
            f"workers={self.suites.workers}",
            "cache_dir=off",
        )
        arguments = ["packed_text", "datasets,tokenizers", corpus, 32, self.suites.workers]
        peer = Peer(self.environment, arguments, ["map", "arrays"])
        return Suite({"stoker": ours, "datasets": peer}, "input", corpus, least_seconds=6)


def decoded(tokens: Path, vocab: dict[str, int]) -> list[str]:
    """The documents of a Megatron file of GPT-2's ids."""
    printing = [b for b in range(256) if chr(b).isprintable() and b != ord(" ")]
    others = (b for b in range(256) if b not in printing)
    byte_of = {chr(b): b for b in printing} | {chr(256 + i): b for i, b in enumerate(others)}
    pieces = {i: bytes(byte_of[c] for c in token) for token, i in vocab.items()}
    index = tokens.with_suffix(".idx").read_bytes()
    lengths = np.frombuffer(index, np.int32, int.from_bytes(index[18:26], sys.byteorder), 34)
    rows = np.split(np.fromfile(tokens, np.uint16), np.cumsum(lengths)[:-1])
    return [
        b"".join(map(pieces.__getitem__, row.tolist())).decode(errors="replace") for row in rows
    ]
