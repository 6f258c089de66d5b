"""Writes the Parquet files of the benchmarks. It runs in the environment that has `datasets`.

parquet_data.py KIND OUT ARGUMENT...
"""

import json
import sys
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FILES = 4
GROUP_BYTES = 100 * 10**6


def write_as_the_hub(table: Any, out: Path, **options: Any) -> None:
    """With the row groups and the page index of `datasets` 5."""
    rows = -(-len(table) // FILES)
    group_rows = len(table) * GROUP_BYTES // table.nbytes
    for number in range(FILES):
        file = out / f"train-{number:05}-of-{FILES:05}.parquet"
        part = table.slice(number * rows, rows)
        pq.write_table(part, file, group_rows, write_page_index=True, **options)


def documents(sources: str) -> Iterator[str]:
    """No passage comes again before all the others have, so no page holds one twice."""
    found = (file for folder in sources.split(":") for file in sorted(Path(folder).rglob("*")))
    files = [file for file in found if file.suffix in (".txt", ".pod")]
    if sum(file.stat().st_size for file in files) < 10**7:
        sys.exit(
            f"{sources}: too little text; install python3.11-doc and perl-doc, or give --texts"
        )
    corpus = "".join(file.read_text(errors="replace") for file in files)
    choose = np.random.default_rng(0)
    while True:
        cuts = np.cumsum(choose.lognormal(7.76, 0.7, len(corpus) // 2000).astype(int) + 1)
        pieces = [corpus[a:b] for a, b in pairwise(cuts[cuts < len(corpus)].tolist())]
        yield from (pieces[i] for i in choose.permutation(len(pieces)))


def text_table(sources: str, count: int) -> Any:
    texts = pa.array(islice(documents(sources), count), pa.string())
    return pa.table({"text": texts, "id": np.arange(count)})


def text(out: Path, sources: str, count: str, codec: str) -> None:
    write_as_the_hub(text_table(sources, int(count)), out, compression=codec)


def many(out: Path, sources: str, count: str) -> None:
    """Each file has 10 row groups of 9 columns, and little in them."""
    table = text_table(sources, 10)
    for number in range(7):
        table = table.append_column(f"extra{number}", table["id"].cast(pa.string()))
    for number in range(int(count)):
        pq.write_table(table, out / f"{number:05}.parquet", 1, write_page_index=True)


def images(out: Path, folder: str) -> None:
    files = sorted(Path(folder).glob("*/*.jpg"))
    names = sorted({file.parent.name for file in files})
    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": names}}
    columns = {
        "image": [{"bytes": file.read_bytes(), "path": file.name} for file in files],
        "label": [names.index(file.parent.name) for file in files],
    }
    table = pa.table(
        columns, metadata={"huggingface": json.dumps({"info": {"features": features}})}
    )
    # `datasets` cuts pages by their content, which makes them about 1 MB.
    options = {"compression": "none", "use_dictionary": False, "use_content_defined_chunking": True}
    write_as_the_hub(table, out, **options)


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir()
    globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
