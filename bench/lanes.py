"""Measures the lane order on Parquet: how well it mixes, and how much 8 ranks fetch.

    python bench/lanes.py BUILD FOLDER

It needs pyarrow, and writes about 3 GB into FOLDER. Nothing in it is timed.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))
from servers.store_server import StoreServer

ROWS, ROW_BYTES, CLASSES, RANKS, GLOBAL_BATCH = 340_000, 3000, 340, 8, 256
ROW_GROUPS = {"340 row groups of 3 MB": ROWS // CLASSES, "one row group of 1 GB": ROWS}


def write(path: Path, group_rows: int) -> None:
    """Sorted by class, which is the worst case for mixing."""
    rng = np.random.default_rng(0)
    words = rng.integers(97, 123, (4096, 40), dtype="uint8")
    data = words[rng.integers(len(words), size=ROWS * ROW_BYTES // 40)].reshape(-1)
    offsets = np.arange(ROWS + 1, dtype="int32") * ROW_BYTES
    text = pa.StringArray.from_buffers(ROWS, pa.py_buffer(offsets), pa.py_buffer(data))
    table = pa.table({"text": text, "label": np.arange(ROWS) * CLASSES // ROWS})
    pq.write_table(table, path, row_group_size=group_rows)


def dump(build: Path, folder: Path, *settings: str) -> None:
    """One shuffled epoch, with an empty cache."""
    shutil.rmtree(folder / "cache", ignore_errors=True)
    (folder / "config.yaml").write_text("dataset: {type: table}\nshuffle: true\nworkers: 2\n")
    command = [build / "bin/stoker", "dump", folder / "config.yaml", f"cache_dir={folder}/cache"]
    subprocess.run([*map(str, command), *settings], check=True, stdout=subprocess.DEVNULL)


def mixing(build: Path, folder: Path, path: Path, *settings: str) -> str:
    out = folder / "epoch"
    shutil.rmtree(out, ignore_errors=True)
    dump(build, folder, f"dataset.path={path}", f"batch_size={ROWS}", f"--out={out}", *settings)
    labels = np.load(next(out.glob("*/label.npy")))
    batches = labels[: ROWS // GLOBAL_BATCH * GLOBAL_BATCH].reshape(-1, GLOBAL_BATCH)
    classes = [len(set(batch)) for batch in batches]
    drift = np.corrcoef(np.arange(ROWS), labels)[0, 1]
    return f"{np.mean(classes):.0f} classes a batch, at least {min(classes)}; drift {drift:+.3f}"


def main(build: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, group_rows in ROW_GROUPS.items():
        path = folder / f"{group_rows}.parquet"
        if not path.exists():
            write(path, group_rows)
        print(f"{name}: {mixing(build, folder, path)}")
        with StoreServer(build, root=folder) as server:
            for rank in range(RANKS):
                place = f"rank={rank}", f"world_size={RANKS}", f"batch_size={GLOBAL_BATCH // RANKS}"
                dump(build, folder, f"dataset.path={server.url}/{path.name}", *place)
            times = server.counters()["body_bytes"] / path.stat().st_size
        print(f"{name}: {RANKS} ranks fetch {times:.2f} times the file", flush=True)
    whole = "job_lanes=off", "dataset.fields=[label]"
    print(f"a full shuffle: {mixing(build, folder, path, *whole)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
