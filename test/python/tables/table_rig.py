"""Writing one table in each format, and reading it back a row at a time."""

import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import stoker

TYPED = ["parquet", "arrow"]
EVERY_FORMAT = [*TYPED, "csv", "jsonl"]


def write_arrow(path, table, rows=None, stream=False, **options):
    new = pa.ipc.new_stream if stream else pa.ipc.new_file
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=rows)
    return path


def write(path, table, rows=None):
    """The path's ending chooses the format, and `rows` is the size of a group."""
    table = table if isinstance(table, pa.Table) else pa.table(table)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=rows)
    elif path.suffix == ".arrow":
        write_arrow(path, table, rows)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    else:
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, table.column_names)
            writer.writeheader()
            writer.writerows(table.to_pylist())
    return path


def open_table(path, dataset=None, **options):
    path = [str(item) for item in path] if isinstance(path, list) else str(path)
    options = {"workers": 0, "batch_size": 1, **options}
    return stoker.Loader(dataset={"type": "table", "path": path, **(dataset or {})}, **options)


def row_of(batch):
    """Of a batch of one sample."""
    row = {}
    for name, value in batch.items():
        if name.endswith(("_offsets", "_shapes")):
            continue
        if isinstance(value, dict):
            row[name] = row_of(value)
        elif f"{name}_shapes" in batch:
            row[name] = value.reshape(batch[f"{name}_shapes"][0]).tolist()
        elif isinstance(value, list):
            row[name] = value[0]
        else:
            row[name] = (value if f"{name}_offsets" in batch else value[0]).tolist()
    return row


def read(path, workers=0, **dataset):
    with open_table(path, dataset, workers=workers) as loader:
        return [row_of(batch) for batch in loader]


def column(path, name="id", **dataset):
    return [row[name] for row in read(path, **dataset)]
