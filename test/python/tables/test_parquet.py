"""What is particular to Parquet: other writers' files, old shapes, and files that lie."""

import datetime
import decimal
import json
import os
import struct
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import stoker
from table_rig import column, open_table, read

sys.path.append(str(Path(__file__).parents[2] / "support"))
import parquet_by_hand as hand

REAL = Path(os.environ.get("STOKER_TEST_DATA", "../shared/data")) / "parquet"
NUMBERS = hand.plain([5, 6, 7])


def saved(tmp_path, data):
    (tmp_path / "t.parquet").write_bytes(data)
    return tmp_path / "t.parquet"


def numbers(page=None, element=None, rows=3, **footer):
    return hand.file_of(
        [element or hand.leaf()], [page or hand.data_page(NUMBERS, 3)], rows, **footer
    )


def check_column(path, name, values):
    """Everything is read as text, in which numbers and lists are spelt as JSON."""
    if pa.types.is_timestamp(values.type):
        values = values.cast(pa.int64())
    expected = values.to_pylist()
    if pa.types.is_binary(values.type):
        found = column(path, "x", fields={"x": {"from": name, "as": "bytes"}})
        assert list(map(bytes, found)) == expected, (path, name)
        return
    fields = {"x": {"from": name, "as": "text", "default": "null"}}
    with open_table(path, {"fields": fields}, batch_size=1000) as loader:
        found = [text for batch in loader for text in batch["x"]]
    if pa.types.is_string(values.type):
        assert found == ["null" if value is None else value for value in expected], (path, name)
    else:
        spelt = [json.dumps(value, default=float) for value in expected]
        parse = {"parse_constant": str}
        assert [json.loads(t, **parse) for t in found] == [json.loads(t, **parse) for t in spelt]


def test_the_public_files_hold_what_pyarrow_finds():
    if not REAL.is_dir():
        pytest.skip("needs the real files")
    files = [
        file for file in sorted(REAL.glob("*.parquet")) if pq.read_metadata(file).num_row_groups
    ]
    assert len(files) > 20
    for file in files:
        table = pq.ParquetFile(file).read()
        for name in table.column_names if len(table) else []:
            check_column(file, name, table[name])


@pytest.mark.parametrize("writer", ["duckdb V1", "duckdb V2", "polars"])
def test_files_of_other_writers(tmp_path, writer):
    def values(make):
        return [None if i % 11 == 3 else make(i) for i in range(2500)]

    table = pa.table(
        {
            "number": values(lambda i: i * 7919 - 10**6),
            "real": values(lambda i: i / 7),
            "flag": values(lambda i: i % 3 == 0),
            "few": values(lambda i: "ab"[: i % 3]),
            "text": values(lambda i: f"é{i}"),
            "money": values(lambda i: decimal.Decimal(i - 900) / 100),
            "list": values(lambda i: [i, None, 2][: i % 4]),
            "chat": values(lambda i: [{"role": "user", "content": str(i)}] * (i % 3)),
        }
    )
    path = tmp_path / "t.parquet"
    if writer == "polars":
        import polars

        polars.from_arrow(table).write_parquet(path, row_group_size=2000, data_page_size=3000)
    else:
        import duckdb

        options = f"format parquet, parquet_version {writer[-2:]}, row_group_size 2048"
        duckdb.from_arrow(table).query("t", f"copy t to '{path}' ({options})")
    for name in table.column_names:
        check_column(path, name, table[name])


@pytest.mark.parametrize("version", [1, 2])
def test_a_row_may_run_over_pages(tmp_path, version):
    path = saved(tmp_path, hand.rows_over_pages(version))
    assert (
        column(path, "x") == pq.read_table(path)["x"].to_pylist() == [[1, 2, 3, 4, 5], [], [6, 7]]
    )
    path = saved(tmp_path, hand.rows_over_pages(version, b"a bb c d ee f g".split(), hand.BYTES))
    assert (
        bytes(
            column(path, "x", fields={"x": {"from": "x.-1", "default": "-", "as": "text"}})[0],
            "ascii",
        )
        == b"ee"
    )


def test_levels_may_be_packed_in_the_old_way(tmp_path):
    page = hand.data_page(bytes([0b10110000]) + NUMBERS, 4, levels=hand.BIT_PACKED)
    path = saved(tmp_path, numbers(page, hand.leaf(repetition=hand.OPTIONAL), rows=4))
    assert column(path, "x", fields={"x": {"default": -1}}) == [5, -1, 6, 7]


@pytest.mark.parametrize(
    "name, expected",
    [
        (b"bag", [5, 6, 7]),
        (b"array", [{"x": 5}, {"x": 6}, {"x": 7}]),
        (b"l_tuple", [{"x": 5}, {"x": 6}, {"x": 7}]),
    ],
)
def test_the_name_of_an_old_list_tells_whether_it_holds_structs(tmp_path, name, expected):
    elements = [{3: hand.REQUIRED, 4: b"l", 5: 1, 6: 3}, {3: hand.REPEATED, 4: name, 5: 1}]
    page = hand.data_page(NUMBERS, 3, [0, 1, 1], [1, 1, 1])
    path = saved(tmp_path, hand.file_of([*elements, hand.leaf()], [page], rows=1, entries=3))
    assert pq.read_table(path)["l"].to_pylist() == [expected]
    check_column(path, "l", pa.array([expected]))


def bounds(low, high, fields=(6, 5), form="<i"):
    return {12: dict(zip(fields, (struct.pack(form, low), struct.pack(form, high)), strict=True))}


ORDERED, UNSIGNED = {7: [{1: {}}]}, hand.leaf(more={6: 13})
REALS = hand.data_page(struct.pack("<3d", 5, 6, 7), 3)


@pytest.mark.parametrize(
    "data, is_trusted",
    [
        (numbers(meta=bounds(1, 2), top=ORDERED), True),
        (numbers(meta=bounds(1, 2, (2, 1))), True),
        (numbers(meta=bounds(1, 2)), False),  # the order is not stated
        (numbers(meta=bounds(2, 1), top=ORDERED), False),
        (numbers(element=UNSIGNED, meta=bounds(1, 2, (2, 1))), False),
        (
            numbers(REALS, hand.leaf(hand.DOUBLE), meta=bounds(np.nan, 2, form="<d"), top=ORDERED),
            False,
        ),
    ],
    ids=range(6),
)
def test_statistics_count_only_where_writers_agree_on_them(tmp_path, data, is_trusted):
    """These all deny the rows that the file holds."""
    if is_trusted:
        with pytest.raises(stoker.Error, match="where"):
            read(saved(tmp_path, data), where={"x": {"min": 6}})
    else:
        assert column(saved(tmp_path, data), "x", where={"x": {"min": 6}}) == [6, 7]


def nested(depth):
    return hand.file_of([{3: 0, 4: b"s", 5: 1}] * depth + [hand.leaf()], [], 0)


INDICES = hand.data_page(bytes([2, 6, 2]), 3, encoding=hand.DICTIONARY)
REFUSED = {
    "it may be cut short": numbers()[:-1],
    "it is encrypted": numbers()[:-4] + b"PARE",
    "encryption is not supported": numbers(chunk={8: {1: {}}}),
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\nsize 5\n",
    "larger than the file": numbers()[:-8] + b"\xff\xff\xff\x7fPAR1",
    "limit of 32 levels": nested(40),
    "compressed with LZO": numbers(meta={4: 3}),
    "encoding ALP": numbers(meta={2: [10]}),
    "another file, 'part-0'": numbers(chunk={1: b"part-0"}),
    "pages outside the file": numbers(meta={7: hand.Long(2**62)}),
    "4 values for 3 rows": numbers(entries=4),
    "do not hold the 4 values": numbers(rows=4),
    "checksum does not match": numbers(hand.data_page(NUMBERS, 3, checksum=1)),
    "runs past the column's end": numbers(hand.data_page(NUMBERS, 3, stored=99)),
    "past the limit of 1": numbers(hand.data_page(NUMBERS, 3, unpacked=2**31 - 1)),
    "3 values are cut short": numbers(hand.data_page(NUMBERS[:-1], 3)),
    "Snappy data is damaged": numbers(meta={4: 1}),
    "needs a dictionary": numbers(INDICES),
    "entry 2 of a dictionary of 2": hand.file_of(
        [hand.leaf()], [hand.dictionary_page([1, 2]), INDICES], 3
    ),
    "page index is damaged": numbers(first_rows=[1]),
    "not hold the 2 whole rows": hand.file_of(
        [hand.leaf()], [hand.data_page(NUMBERS, 3)] * 2, 6, first_rows=[0, 2]
    ),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_read_is_named_with_its_file(tmp_path, message):
    with pytest.raises(stoker.Error, match=f"t.parquet.*{message}"):
        read(saved(tmp_path, REFUSED[message]), fields=["x"])


def test_an_int96_time_that_does_not_fit_is_not_wrapped(tmp_path):
    times = pa.table({"x": pa.array([datetime.datetime(9999, 12, 31)], pa.timestamp("us"))})
    pq.write_table(times, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    with pytest.raises(stoker.Error, match="outside the years 1678 to 2261"):
        read(tmp_path / "t.parquet")


@pytest.mark.filterwarnings("ignore::stoker.LoaderWarning")
@pytest.mark.parametrize("first_rows", [None, [0, 3, 6]])
def test_a_damaged_page_costs_only_its_own_rows(tmp_path, first_rows):
    bodies = [(NUMBERS, 0), (bytes(12), 1), (hand.plain([1, 2, 3]), 0)]
    pages = [hand.data_page(body, 3, checksum=wrong) for body, wrong in bodies]
    path = saved(tmp_path, hand.file_of([hand.leaf()], pages, 9, first_rows=first_rows))
    with pytest.raises(stoker.DataError, match=r"row 3 \(row group 0\).*checksum"):
        read(path)
    with open_table(path, workers=2, batch_size=9, on_error="replace", max_errors=9) as loader:
        (batch,) = loader
    assert batch["x"][[0, 1, 2, 6, 7, 8]].tolist() == [5, 6, 7, 1, 2, 3]
    assert 0 not in batch["x"]
