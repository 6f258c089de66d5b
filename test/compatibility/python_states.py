"""Freezes the states of python_cases that have no record yet. test/python checks the records."""

import argparse
import ast
import contextlib
import pprint
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "python/trainers"))

import sample_data  # noqa: E402
import torch  # noqa: E402
from python_cases import CASES  # noqa: E402

FROZEN = HERE / "frozen/python"
TENSOR = "a tensor"


def as_literal(value):
    """JSON would lose tuples, bytes and keys that are numbers."""
    if isinstance(value, torch.Tensor):
        kind = str(value.dtype).removeprefix("torch.")
        return TENSOR, kind, list(value.shape), value.numpy().tobytes().hex()
    if isinstance(value, dict):
        return {key: as_literal(item) for key, item in value.items()}
    return type(value)(map(as_literal, value)) if isinstance(value, list | tuple) else value


def from_literal(value):
    if isinstance(value, tuple) and value[:1] == (TENSOR,):
        _, kind, shape, digits = value
        return torch.frombuffer(bytearray.fromhex(digits), dtype=getattr(torch, kind)).view(shape)
    if isinstance(value, dict):
        return {key: from_literal(item) for key, item in value.items()}
    return type(value)(map(from_literal, value)) if isinstance(value, list | tuple) else value


def record(name):
    state = as_literal(CASES[name].save())
    kept = {"state": state, "batches": CASES[name].resume(from_literal(state))}
    return pprint.pformat(kept, width=200, compact=True, sort_dicts=False) + "\n"


def kept_and_now(name, text):
    """The batches that followed the record's state then, and those that follow it now."""
    kept = ast.literal_eval(text)
    return kept["batches"], CASES[name].resume(from_literal(kept["state"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frozen", type=Path, default=FROZEN)
    folder = parser.parse_args().frozen.resolve()
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        sample_data.write_all(Path(work))
        old = {file.stem: file.read_text() for file in folder.glob("*.txt")}
        new = {name: record(name) for name in CASES if name not in old}
        for name, text in (old | new).items():
            kept, now = kept_and_now(name, text)
            if kept != now:
                sys.exit(f"The Python state {name} was followed by\n{kept}, and now by\n{now}")
    folder.mkdir(exist_ok=True)
    for name, text in new.items():
        (folder / f"{name}.txt").write_text(text)
    print(f"Added {len(new)} Python states.")


if __name__ == "__main__":
    main()
