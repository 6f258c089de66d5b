"""Does what native/tokenize_texts.c does, with another tokenizer, through its fastest call.

text_peers.py PEER TOKENIZER TEXTS BATCH_SIZE
"""

import ctypes
import importlib
import importlib.metadata
import os
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

# What is timed, and what then turns its result into flat ids.
Calls = tuple[Callable[[list[str]], Any], Callable[[Any], Any]]


def tokenizers(module: Any, file: str) -> Calls:
    module.set_max_threads(1)
    encode = module.Tokenizer.from_file(file).compile().encode_batch
    return (
        lambda texts: encode(texts, add_special_tokens=False),
        lambda result: np.concatenate([encoding.ids for encoding in result]),
    )


def gigatoken(module: Any, file: str) -> Calls:
    encode = module.Tokenizer(file).encode_batch
    return lambda texts: encode(texts, parallel=False), lambda rows: np.concatenate(rows.to_list())


def fastokens(module: Any, file: str) -> Calls:
    encode = module.Tokenizer.from_file(file).encode_batch_flat
    return encode, lambda result: np.frombuffer(result[0], np.uint32)


def tokie(module: Any, file: str) -> Calls:
    encode = module.Tokenizer.from_json(file).encode_batch_flat
    return lambda texts: encode(texts, add_special_tokens=False), lambda result: result[0]


def kitoken(module: Any, file: str) -> Calls:
    encode = module.Kitoken.from_tokenizers_file(file).encode_all
    return lambda texts: encode(texts, True), np.concatenate


def main() -> None:
    peer, file, corpus, batch_size = sys.argv[1:]
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # so that no pool has more threads
    encode, flatten = globals()[peer](importlib.import_module(peer), file)
    data, size = Path(corpus).read_bytes(), int(batch_size)
    texts = data.decode().split("\0")[:-1]
    batches = [texts[i : i + size] for i in range(0, len(texts), size)]
    for text in texts:  # Python keeps the UTF-8, so that no peer pays for making it
        ctypes.pythonapi.PyUnicode_AsUTF8(ctypes.py_object(text))
    encode(["a"] * size)  # some build their tables at the first call
    for _ in range(2):
        start = time.process_time()
        for batch in batches:
            encode(batch)
        print(f"{(len(data) - len(texts)) / 1e6 / (time.process_time() - start):.1f}", end=" ")
    ids = np.concatenate([flatten(encode(batch)) for batch in batches]).astype(np.int64)
    print(len(ids), zlib.crc32(ids.tobytes()), f"{peer} {importlib.metadata.version(peer)}")


if __name__ == "__main__":
    main()
