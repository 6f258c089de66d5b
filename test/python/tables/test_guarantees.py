"""Order, resuming, stores and damage, for tables that are read where they lie."""

import os
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import stoker
from table_rig import TYPED, column, open_table, read, write, write_arrow

typed = pytest.mark.parametrize("ending", TYPED)
WHERE = {"where": {"keep": True}}


def corpus(count=3000):
    ids = np.arange(count)
    return pa.table(
        {"id": ids, "text": [f"{i} " * 20 for i in ids], "keep": (ids % 7 < 3) & (ids // 500 != 2)}
    )


def write_packed(path, table, rows):
    is_arrow = path.suffix == ".arrow"
    return (
        write_arrow(path, table, rows, compression="zstd") if is_arrow else write(path, table, rows)
    )


def ids_of(batches):
    ids = []
    for batch in batches:
        assert batch["text"] == [f"{i} " * 20 for i in batch["id"]]
        ids += batch["id"].tolist()
    return ids


@typed
def test_the_rows_that_pass_are_shuffled_split_dealt_and_resumed(tmp_path, ending):
    path = write_packed(tmp_path / f"t.{ending}", table := corpus(), 700)
    passing = table.filter(table["keep"])["id"].to_pylist()
    options = {"shuffle": True, "batch_size": 10}
    order = ids_of(loader := open_table(path, WHERE, **options))
    assert len(loader) == -(-len(passing) // 10)
    assert order != passing == sorted(order)
    assert ids_of(open_table(path, WHERE, workers=2, start="spawn", **options)) == order

    ranks = [open_table(path, WHERE, rank=rank, world_size=2, **options) for rank in (0, 1)]
    seen = ids_of(next(batches) for batches in map(iter, ranks) for _ in range(9))
    for rank in range(3):
        resumed = open_table(
            path, WHERE, rank=rank, world_size=3, workers=rank, tail="pad", **options
        )
        resumed.load_state_dict(ranks[0].state_dict())
        seen += [i for batch in resumed for i in batch["id"][batch.valid]]
    assert sorted(seen) == passing

    split = {"split": {"validation": 0.25}, "batch_size": 100}
    parts = [
        ids_of(open_table(path, WHERE, part=part, **split)) for part in ("train", "validation")
    ]
    assert sorted(parts[0] + parts[1]) == passing


@typed
def test_a_store_is_asked_only_for_the_wanted_columns(tmp_path, server, ending):
    noise = [np.random.default_rng(i).bytes(4000) for i in range(3000)]
    (tmp_path / "data").mkdir()
    path = write(
        tmp_path / f"data/t.{ending}", corpus().append_column("noise", pa.array(noise)), 1000
    )
    dataset, options = {"fields": ["id", "text"], **WHERE}, {"batch_size": 50, "workers": 2}
    assert ids_of(open_table("s3://data", dataset, **options)) == ids_of(
        open_table(path, dataset, **options)
    )
    assert server.counters()["body_bytes"] < path.stat().st_size / 5


def damage_group(path, group, name):
    chunks = pq.ParquetFile(path).metadata.row_group(group)
    chunk = next(
        c for c in map(chunks.column, range(chunks.num_columns)) if c.path_in_schema == name
    )
    with path.open("r+b") as file:
        file.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
        file.write(b"\xff" * chunk.total_compressed_size)


def test_statistics_spare_the_groups_that_they_decide(tmp_path):
    path = write(tmp_path / "t.parquet", {"id": range(9), "n": range(9)}, rows=3)
    damage_group(path, 0, "n")
    damage_group(path, 2, "n")
    assert column(path, fields=["id"], where={"n": {"min": 4}}) == [4, 5, 6, 7, 8]


def damaged_arrow(path):
    write_arrow(path, corpus(90), 30, compression="zstd")
    data = bytearray(path.read_bytes())
    frames = [i for i in range(len(data)) if data.startswith(b"\x28\xb5\x2f\xfd", i)]
    for frame in frames[len(frames) // 3 : 2 * len(frames) // 3]:
        data[frame] = 0
    path.write_bytes(data)


@typed
@pytest.mark.parametrize("where", [None, {"keep": [True, False]}])
@pytest.mark.filterwarnings("ignore:.*some samples cannot be read")
def test_a_damaged_group_makes_bad_samples(tmp_path, ending, where):
    path = tmp_path / f"t.{ending}"
    if ending == "arrow":
        damaged_arrow(path)
    else:
        damage_group(write(path, corpus(90), 30), 1, "keep")
    with pytest.raises(
        stoker.DataError, match=rf"t\.{ending}: row 30 \((row group|record batch) 1\): column"
    ):
        read(path, where=where)
    loader = open_table(
        path, {"where": where}, on_error="replace", max_errors=99, batch_size=90, workers=1
    )
    assert set(ids_of(loader)) == set(range(30)) | set(range(60, 90))


@pytest.mark.parametrize("stream", [False, True])
def test_an_arrow_file_that_is_cut_anywhere_is_refused_or_warned_of(tmp_path, stream):
    whole = write_arrow(tmp_path / "whole.arrow", corpus(4), 2, stream).read_bytes()
    for size in [*range(0, len(whole), 8), len(whole) - 1]:
        (path := tmp_path / f"{size}.arrow").write_bytes(whole[:size])
        with (
            pytest.raises((stoker.DataError, stoker.LoaderWarning), match=path.name),
            warnings.catch_warnings(action="error"),
        ):
            open_table(path, cache_dir="off")


def test_a_worker_maps_a_plain_arrow_file_and_notices_a_change(tmp_path):
    path = write(tmp_path / "t.arrow", corpus(), 100)
    loader = open_table(path, workers=1, batch_size=10)
    batches = iter(loader)
    next(batches)
    assert str(path) in Path(f"/proc/{loader.worker_pids[0]}/maps").read_text()
    os.truncate(path, 100)
    with pytest.raises(stoker.FileError, match="has changed since"):
        list(batches)


@typed
def test_a_kept_index_serves_until_a_file_changes(tmp_path, ending):
    path = write(tmp_path / f"t.{ending}", {"id": [1, 2], "kind": ["b", "a"]})
    fields = {"kind": {"as": "class"}}
    assert column(path, "kind", fields=fields) == column(path, "kind", fields=fields) == [1, 0]
    write(path, {"id": [1, 2], "kind": ["b", "c"]})
    assert list(open_table(path, {"fields": fields}).class_names("kind")) == ["b", "c"]


def test_files_that_a_column_names_by_url_are_fetched_side_by_side(tmp_path, server):
    for i in range(40):
        (tmp_path / f"{i}.bin").write_bytes(bytes([i]))
    path = write(tmp_path / "t.parquet", {"url": [f"{server.url}/{i}.bin" for i in range(40)]})
    server.set(delay_ms=20)
    loader = open_table(path, {"fields": {"url": {"as": "bytes"}}}, workers=1, batch_size=8)
    assert [byte for batch in loader for byte in batch["url"]] == list(range(40))
    assert server.counters()["most_in_flight"] > 1


@typed
def test_buckets_follow_a_folder_whose_file_was_rewritten(tmp_path, ending):
    for lengths in ([1, 9, 1, 9], [9, 9, 1, 1]):
        write(tmp_path / f"data/t.{ending}", {"id": range(4), "ids": [[7] * n for n in lengths]})
        loader = open_table(tmp_path / "data", bucket={"by": "ids", "budget": 18}, batch_size=2)
        assert sorted(np.ravel(batch["ids"]).tolist() for batch in loader) == [[7] * 2, [7] * 18]


def test_remote_streams_are_indexed_side_by_side(tmp_path, server):
    table = pa.table({"id": range(6), "noise": [bytes(100_000)] * 6})
    for i in range(8):
        write_arrow(tmp_path / f"{i}.arrow", table, 1, stream=True)
    loader = open_table(f"{server.url}/{{0..7}}.arrow", {"fields": ["id"]}, batch_size=48)
    asked = [entry[1] for entry in server.log()]
    assert len(set(asked[-12:])) > 4  # one file after another would leave the last two here
    assert next(iter(loader))["id"].tolist() == list(range(6)) * 8


def test_pages_keep_to_memory_limit(tmp_path):
    texts = [f"{i:8}" * 512 for i in range(6000)]
    path = write(tmp_path / "t.parquet", {"text": texts}, rows=50)
    options = {"shuffle": True, "batch_size": 50, "memory_limit": "4MiB"}

    def shared_bytes():
        return 1024 * int(Path("/proc/self/status").read_text().split("RssShmem:")[1].split()[0])

    before = shared_bytes()
    with pytest.warns(stoker.LoaderWarning, match="half of memory_limit"):
        loader = open_table(path, **options)
    with loader:
        assert sorted(text for batch in loader for text in batch["text"]) == texts
        assert shared_bytes() - before < 12 << 20
