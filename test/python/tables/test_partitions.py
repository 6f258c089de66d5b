"""Folders such as `lang=en`, as pyarrow, DuckDB and Polars write them."""

from urllib.parse import quote

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import stoker
from table_rig import EVERY_FORMAT, column, read, write

LANGUAGES = ["en", "test", "a/b c=é%", None, "12"]
ROWS = [{"id": i, "lang": LANGUAGES[i % 5], "year": 2020 + i % 2} for i in range(20)]


def by_id(rows):
    return sorted(rows, key=lambda row: row["id"])


def write_with_duckdb(table, path):
    duckdb.from_arrow(table).write_parquet(str(path), partition_by=["lang", "year"])


WRITERS = {
    "pyarrow": lambda table, path: pq.write_to_dataset(table, path, ["lang", "year"]),
    "duckdb": write_with_duckdb,
    "polars": lambda t, path: polars.from_arrow(t).write_parquet(
        path, partition_by=["lang", "year"]
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_partitions_are_columns(tmp_path, writer):
    path = tmp_path / "out"
    WRITERS[writer](pa.Table.from_pylist(ROWS), path)
    assert by_id(read(path, where={"lang": {"not": None}})) == [r for r in ROWS if r["lang"]]
    fields = {"id": "id", "lang": {"default": "?"}}
    found = read(path, workers=2, fields=fields, where={"year": {"min": 2021}})
    assert by_id(found) == [{"id": r["id"], "lang": r["lang"] or "?"} for r in ROWS[1::2]]
    assert sorted(column(path, fields=["id"], where={"lang": [None, 12], "year": 2020})) == [
        4, 8, 14, 18
    ]  # fmt: skip


@pytest.mark.parametrize("ending", EVERY_FORMAT)
def test_partitions_mean_the_same_in_every_format(tmp_path, ending):
    for i, folder in enumerate(["_kind=cat/n=01", "_kind=dog/n=-2", "_kind=dog/n=3"]):
        write(tmp_path / folder / f"part-0.{ending}", {"id": [i, i + 10], "x": [1, 2]})
    fields = {
        "id": {"as": "int"},
        "kind": {"from": "_kind", "as": "class"},
        "both": {"from": ["x", "n"], "as": "int"},
    }
    assert read(tmp_path, fields=fields, where={"n": {"max": 1}, "x": 2}) == [
        {"id": 10, "kind": 0, "both": [2, 1]},
        {"id": 11, "kind": 1, "both": [2, -2]},
    ]
    assert column(tmp_path, "n", fields={"n": {"as": "int"}}) == [1, 1, -2, -2, 3, 3]


@pytest.mark.parametrize("ending", EVERY_FORMAT)
def test_a_files_own_column_wins_and_folders_further_up_are_no_columns(tmp_path, ending):
    path = write(tmp_path / "run=1/data/id=7" / f"a.{ending}", {"id": [1], "x": [2]})
    assert read(path, fields={"id": {"as": "int"}}) == [{"id": 1}]
    with pytest.raises(stoker.Error, match="no (column|key) 'run'"):
        read(path, fields={"run": {"as": "int"}})


def test_only_a_partition_named_split_makes_splits(tmp_path):
    for i, name in enumerate(["train", "test"]):
        write(tmp_path / "a" / f"split={name}/0.parquet", {"id": [i]})
        write(tmp_path / "b" / f"vehicle={name}/0.parquet", {"id": [i]})
    assert column(tmp_path / "a") == [0]
    assert column(tmp_path / "b") == [1, 0]


@pytest.mark.parametrize("scheme", ["s3", "http"])
def test_partitions_at_a_url(tmp_path, server, scheme):
    folder = tmp_path / "data/out"
    WRITERS["pyarrow"](pa.Table.from_pylist(ROWS), folder)
    files = sorted(file.relative_to(tmp_path) for file in folder.rglob("*.parquet"))
    path = "s3://data/out" if scheme == "s3" else [f"{server.url}/{quote(str(f))}" for f in files]
    fields = {"id": "id", "lang": {"default": "?"}, "year": "year"}
    expected = [r | {"lang": r["lang"] or "?"} for r in ROWS]
    assert by_id(read(path, workers=2, fields=fields)) == expected
    assert sorted(column(path, fields=["id"], where={"lang": "a/b c=é%", "year": 2020})) == [2, 12]


@pytest.mark.parametrize("ending", EVERY_FORMAT)
@pytest.mark.parametrize(
    "path", ["s3://data", "s3://data/*/*", "{url}/data/n={{1,2}}/0.{ending}?a=b/c=d"]
)
def test_partitions_at_a_url_in_every_format(tmp_path, server, ending, path):
    for n in 1, 2:
        write(tmp_path / f"data/n={n}/0.{ending}", {"id": [10 * n], "x": [0]})
    fields = {"id": {"as": "int"}, "n": {"as": "int"}}
    path = path.format(url=server.url, ending=ending)
    assert read(path, fields=fields, where={"n": 2}) == [{"id": 20, "n": 2}]
