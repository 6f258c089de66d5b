"""The peers for text. As a program it does what native/tokenize_texts.c does, with one of them.

text_peers.py PEER TOKENIZER TEXTS BATCH_SIZE
"""

import ctypes
import importlib
import importlib.metadata
import itertools
import os
import random
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

ROW, END_OF_TEXT = 2048, 50256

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


def write_parquet(folder: str) -> None:
    """8 files of 8 row groups, each of which has all the texts in an order of its own."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    texts, rng = Path(folder).with_name("texts").read_text().split("\0")[:-1], random.Random(0)
    Path(folder).mkdir()
    for number in range(8):
        table = pa.table({"text": [t for _ in range(8) for t in rng.sample(texts, len(texts))]})
        file = f"{folder}/{number}.parquet"
        pq.write_table(table, file, row_group_size=len(texts), use_dictionary=False)


def packed_text(job: Any) -> Iterator[Any]:
    """Streams and shuffles the files, and cuts the ids into rows: with `map`, or with NumPy."""
    import torch

    datasets = importlib.import_module("datasets")  # or mypy takes it for our own folder

    module = importlib.import_module("tokenizers")
    module.set_max_threads(1)
    encode = module.Tokenizer.from_file(str(job.path.with_name("gpt2.json"))).compile().encode_batch
    files = sorted(map(str, job.path.glob("*.parquet")))
    stream = datasets.load_dataset("parquet", data_files=files, split="train", streaming=True)
    end = np.array([END_OF_TEXT], np.uint32)

    def rows_of(texts: list[str]) -> Any:
        parts = [part for e in encode(texts) for part in (np.from_dlpack(e.ids_dlpack), end)]
        ids = np.concatenate(parts, dtype=np.int64)
        return ids[: len(ids) // ROW * ROW].reshape(-1, ROW)

    class Arrays(torch.utils.data.IterableDataset):  # type: ignore[misc]
        def __iter__(self) -> Iterator[Any]:
            """It shuffles only the texts of one read, which spares it `datasets`' buffer."""
            for table in stream.with_format("arrow").iter(1000):
                rows = rows_of(random.sample(table["text"].to_pylist(), len(table)))
                starts = range(0, len(rows) - job.batch_size + 1, job.batch_size)
                yield from (rows[i : i + job.batch_size] for i in starts)

    options = {"num_workers": job.workers, "persistent_workers": True}
    if job.setting == "arrays":
        loader = torch.utils.data.DataLoader(Arrays(), None, **options)
        return (batch for _ in itertools.count() for batch in loader)
    rows = stream.shuffle(seed=0).map(
        lambda batch: {"ids": list(rows_of(batch["text"]))}, batched=True, remove_columns=["text"]
    )
    loader = torch.utils.data.DataLoader(rows, job.batch_size, **options)
    return (batch["ids"] for _ in itertools.count() for batch in loader)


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
    if os.environ.get("TIMES_ONLY"):
        return
    ids = np.concatenate([flatten(encode(batch)) for batch in batches]).astype(np.int64)
    print(len(ids), zlib.crc32(ids.tobytes()), f"{peer} {importlib.metadata.version(peer)}")


if __name__ == "__main__":
    main()
