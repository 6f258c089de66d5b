"""Fields, `where`, `default` and vectors, which mean the same in every format."""

import datetime
import json
import math

import numpy as np
import pyarrow as pa
import pytest
import stoker
from table_rig import EVERY_FORMAT, TYPED, column, open_table, read, write, write_arrow

every_format = pytest.mark.parametrize("ending", EVERY_FORMAT)
typed = pytest.mark.parametrize("ending", TYPED)
ID = {"id": {"as": "int"}}
SCORES = {
    "id": range(8),
    "score": [1, 2.5, 3, None, 5, 5.5, 4, 3],
    "language": ["en", "de", "fr", "en", None, "en", "de", "007"],
    "good": [True, False] * 4,
}


@every_format
@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({"score": {"min": 3, "max": 5}, "language": ["en", "de"]}, [6]),
        ({"score": {"min": 3, "max": 5}}, [2, 4, 6, 7]),
        ({"score": 3}, [2, 7]),
        ({"score": [None, 1]}, [0, 3]),
        ({"score": {"not": None}, "language": {"not": ["en", "de"]}}, [2, 7]),
        ({"language": "007"}, [7]),
        ({"language": {"min": "e"}}, [0, 2, 3, 5]),
        ({"good": True, "id": {"max": 4}}, [0, 2, 4]),
        ({"score": None}, list(range(8))),
    ],
)
def test_where_chooses_the_rows(tmp_path, ending, where, ids):
    path = write(tmp_path / f"t.{ending}", SCORES, rows=2)
    assert column(path, fields=ID, where=where) == ids
    if ending not in TYPED:
        assert column(path, fields=ID, where=where, stream=True) == ids


@every_format
def test_a_state_is_refused_under_another_where_of_the_same_length(tmp_path, ending):
    path = write(tmp_path / f"t.{ending}", SCORES)
    state = open_table(path, {"fields": ID, "where": {"good": True}}).state_dict()
    open_table(path, {"fields": ID, "where": {"good": True}}).load_state_dict(state)
    with pytest.raises(stoker.StateError):
        open_table(path, {"fields": ID, "where": {"good": False}}).load_state_dict(state)


@every_format
@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"scroe": 1}, "scroe"),
        ({"score": {"min": 9}}, "pass"),
        ({"score": {"min": 5, "max": 3}}, "min is above max"),
        ({"score": {"least": 3}}, "unknown key 'least'"),
        ("score > 3", "expected a map"),
    ],
)
def test_a_wrong_where_is_named(tmp_path, ending, where, message):
    with pytest.raises(stoker.Error, match=message):
        read(write(tmp_path / f"t.{ending}", SCORES), fields=ID, where=where)


@typed
def test_where_speaks_in_the_terms_of_the_column(tmp_path, ending):
    days = [datetime.datetime(2024, 3, day, 12) for day in (1, 2, 3)]
    reals = pa.array([0.1, 0.2, math.nan], pa.float32())
    table = {"id": range(3), "x": reals, "at": days, "day": [day.date() for day in days]}
    path = write(tmp_path / f"t.{ending}", {**table, "tags": [["a"], ["b"], []]})
    assert column(path, where={"x": {"max": 0.1}}) == [0]
    assert column(path, where={"x": {"min": 0}}) == [0, 1]
    assert column(path, where={"at": {"min": "2024-03-02", "max": "2024-03-03T11:59:59.5"}}) == [1]
    assert column(path, where={"day": {"min": "2024-03-02T00:01"}}) == [2]
    assert column(path, where={"tags.0": "b"}) == [1]
    for where, message in [
        ({"x": "high"}, "numbers"),
        ({"at": 2024}, "dates"),
        ({"tags": "a"}, "tags.0"),
    ]:
        with pytest.raises(stoker.ConfigError, match=message):
            read(path, where=where)


@every_format
def test_a_default_fills_what_is_missing_and_without_one_the_sample_is_bad(tmp_path, ending):
    path = write(tmp_path / f"t.{ending}", SCORES)
    fields = {
        "score": {"as": "float", "default": -1},
        "text": {"from": "language", "as": "text", "default": "?"},
        "label": {"from": "language", "as": "class", "default": "unknown"},
    }
    rows = read(path, fields=fields)
    assert rows[3:5] == [
        {"score": -1, "text": "en", "label": 2},
        {"score": 5, "text": "?", "label": 4},
    ]
    with (
        pytest.warns(stoker.LoaderWarning, match="1 of 8"),
        pytest.raises(stoker.DataError, match="score"),
    ):
        read(path, fields={"score": {"as": "float"}})
    with pytest.raises(stoker.ConfigError, match="default: expected a number"):
        read(path, fields={"id": {"as": "int", "default": 0.5}})


@every_format
def test_hundreds_of_columns_make_fields_or_one_vector(tmp_path, ending):
    numbers = np.arange(3 * 700).reshape(3, 700)
    path = write(tmp_path / f"t.{ending}", {f"x{i}": numbers[:, i] for i in range(700)})
    vector = {"features": {"from": ["x{1..699}", "x0"], "as": "float"}}
    batch = next(iter(open_table(path, {"fields": vector}, batch_size=3)))
    assert batch["features"].dtype == np.float32
    assert (batch["features"] == np.roll(numbers, -1, axis=1)).all()
    each = None if ending in TYPED else {f"x{i}": {"as": "int"} for i in range(700)}
    assert [list(row.values()) for row in read(path, fields=each)] == numbers.tolist()


@every_format
@pytest.mark.filterwarnings("ignore:.*cannot be read")
def test_a_vector_takes_one_default_or_one_for_each_column(tmp_path, ending):
    path = write(tmp_path / f"t.{ending}", {"a": [1, None], "b": [None, 2.5], "c": [True, False]})
    vector = {"from": ["a", "b", "c"], "as": "float"}
    assert column(path, "v", fields={"v": {**vector, "default": 9}}) == [[1, 9, 1], [9, 2.5, 0]]
    assert column(path, "v", fields={"v": {**vector, "default": [7, 8, 9]}}) == [
        [1, 8, 1],
        [7, 2.5, 0],
    ]
    with pytest.raises(stoker.DataError, match=r"2.5'? in column 'b'"):
        read(path, fields={"v": {**vector, "as": "int", "default": 0}})
    with pytest.raises(stoker.ConfigError, match="makes a vector"):
        read(path, fields={"v": {**vector, "as": "text"}})


def test_numbers_from_braces_are_positions_once_header_is_set(tmp_path):
    (path := tmp_path / "t.csv").write_text("7,1,2\n8,3,4\n")
    assert column(path, "v", fields={"v": {"from": ["{1..2}"]}}, header=False, where={"0": 8}) == [
        [3, 4]
    ]
    path.write_text("2,1,0\n5,6,7\n")
    assert column(path, "v", fields={"v": {"from": ["{1..2}"]}}) == [[6, 5]]


CHATS = {
    "messages": [[{"role": "user", "content": "é?"}, {"role": "bot", "content": "yes"}], []],
    "meta": [{"id": 4, "box": {"x": 0.5}}, {"id": 5, "box": {"x": 1.5}}],
    "tags": [["b", "a"], ["c"]],
}


@pytest.mark.parametrize("ending", [*TYPED, "jsonl"])
def test_paths_reach_inside(tmp_path, ending):
    fields = {
        "first": {"from": "messages.0.content", "as": "text", "default": "-"},
        "last": {"from": "messages.-1.role", "as": "text", "default": "-"},
        "x": {"from": "meta.box.x", "as": "float"},
        "tags": {"as": "classes"},
    }
    assert read(write(tmp_path / f"t.{ending}", CHATS), fields=fields) == [
        {"first": "é?", "last": "bot", "x": 0.5, "tags": [1, 1, 0]},
        {"first": "-", "last": "-", "x": 1.5, "tags": [0, 0, 1]},
    ]


@typed
def test_without_fields_structs_nest_and_messages_reach_a_function_as_json(tmp_path, ending):
    path = write(tmp_path / f"t.{ending}", CHATS)
    rows = read(path)
    assert [row["meta"] for row in rows] == CHATS["meta"]
    assert [json.loads(row["messages"]) for row in rows] == CHATS["messages"]
    assert read(path, fields=["meta.id", "tags"])[1] == {"meta": {"id": 5}, "tags": '["c"]'}
    assert column(path, "r", fields={"r": "messages.role"}) == ['["user", "bot"]', "[]"]
    render = {"messages": lambda text: "|".join(turn["content"] for turn in json.loads(text))}
    assert next(iter(open_table(path, map=render, workers=1, batch_size=2)))["messages"] == [
        "é?|yes",
        "",
    ]
    with pytest.raises(stoker.ConfigError, match=r"no column 'meta\.di'; there it has 'id', 'box'"):
        read(path, fields=["meta.di"])


@typed
def test_lists_of_numbers_are_arrays_as_far_as_they_can_be(tmp_path, ending):
    table = {
        "same": pa.array([[1, 2], [3, 4]], pa.list_(pa.int16())),
        "ids": [[1], [2, 3]],
        "boxes": [[], [[1.0, 2.0], [3.0, 4.0]]],
        "jagged": [[[1], [2, 3]], []],
    }
    loader = open_table(write(tmp_path / f"t.{ending}", table), batch_size=2)
    shapes = {
        name: (field.dtype, field.shape) for name, field in loader.schema.items() if name in table
    }
    assert shapes == {
        "same": ("int16", (2, 2)),
        "ids": ("int64", (None,)),
        "boxes": ("float64", (None, 2)),
        "jagged": ("text", (2,)),
    }
    holes = write(tmp_path / f"holes.{ending}", {"x": [[1, None], None]})
    assert column(holes, "x", fields={"x": {"as": "float", "default": 9}}) == [[1, 9], [9, 9]]
    with pytest.raises(stoker.DataError, match="holds a null"):
        read(holes)


def test_files_may_differ_in_format_order_and_width_but_not_in_meaning(tmp_path):
    first = write(tmp_path / "a.parquet", {"id": pa.array([1], pa.int8()), "t": [None]})
    second = write(tmp_path / "b.arrow", {"t": ["x"], "id": [1 << 40], "new": [7]})
    fields = {"id": "id", "t": {"default": ""}, "new": {"default": 0}}
    assert read([first, second], fields=fields) == [
        {"id": 1, "t": "", "new": 0},
        {"id": 1 << 40, "t": "x", "new": 7},
    ]
    for other, message in [
        ({"id": ["1"]}, "holds numbers in .* and text in"),
        ({"di": [1]}, "no column 'id'"),
    ]:
        with pytest.raises(stoker.ConfigError, match=message):
            read([first, write(tmp_path / "c.arrow", other)], fields=["id"])
    units = [
        write(tmp_path / f"{u}.arrow", {"t": pa.array([1], pa.timestamp(u))}) for u in ("ms", "us")
    ]
    with pytest.raises(stoker.ConfigError, match="other units of time"):
        read(units)
    with pytest.raises(stoker.ConfigError, match="is Parquet or Arrow"):
        read([write(tmp_path / "d.csv", {"id": [1]}), first], fields=ID)


def test_a_column_that_cannot_be_read_is_left_out_or_refused_by_name(tmp_path):
    union = pa.UnionArray.from_dense(
        pa.array([0], pa.int8()), pa.array([0], pa.int32()), [pa.array(["x"])]
    )
    runs = pa.RunEndEncodedArray.from_arrays([1], ["x"])
    path = write_arrow(tmp_path / "no-ending", pa.table({"u": union, "r": runs, "id": [5]}))
    with pytest.warns(stoker.LoaderWarning, match="left out"):
        assert read(path) == [{"id": 5}]
    with pytest.raises(stoker.UnsupportedError, match=r"column 'r' cannot be read \(run-end"):
        read(path, fields=["r"])


@pytest.mark.parametrize("deltas", [False, True])
def test_a_streams_dictionary_may_grow_or_be_replaced(tmp_path, deltas):
    parts = [(["a", None], [0, 1, None]), (["a", None, "b"] if deltas else ["c", "a", "b"], [2, 0])]
    arrays = [pa.DictionaryArray.from_arrays(pa.array(i, pa.int8()), words) for words, i in parts]
    table = pa.table({"w": pa.chunked_array(arrays)})
    path = write_arrow(tmp_path / "t.arrow", table, stream=True, emit_dictionary_deltas=deltas)
    assert column(path, "w", fields={"w": {"default": "-"}}) == [*"a--b", "a" if deltas else "c"]


@every_format
def test_a_row_of_nothing_but_nulls_is_a_sample_under_defaults(tmp_path, ending):
    path = write(tmp_path / f"t.{ending}", {"a": [1, None], "b": [2, None]})
    assert column(path, "v", fields={"v": {"from": ["a", "b"], "default": 0}}) == [[1, 2], [0, 0]]


def test_a_column_that_only_some_files_have_is_named(tmp_path):
    old = write(tmp_path / "old.parquet", {"id": [1]})
    new = write(tmp_path / "new.parquet", {"id": [2], "score": [3]})
    with pytest.warns(stoker.LoaderWarning, match="column 'score' is left out"):
        assert read([old, new]) == [{"id": 1}, {"id": 2}]
    with pytest.raises(stoker.ConfigError, match="give the field a `default`"):
        read([new, old])


@pytest.mark.parametrize("ending", ["parquet", "arrow"])
def test_where_tells_whether_a_list_or_a_file_is_null(tmp_path, ending):
    files = [{"bytes": b"a", "path": None}, None, {"bytes": None, "path": "b"}]
    columns = {"id": [0, 1, 2], "file": files, "list": [None, [], [None, 1]]}
    path = write(tmp_path / f"t.{ending}", columns, rows=1)
    assert column(path, fields=["id"], where={"file": {"not": None}}) == [0, 2]
    assert column(path, fields=["id"], where={"list": {"not": None}}) == [1, 2]
    assert column(path, fields=["id"], where={"list": [None]}) == [0]


def test_a_uint64_beside_other_integers_stays_exact(tmp_path):
    ids = [2**62 + 1, 2**63 + 1, 7, -1]
    kinds = [pa.int64(), pa.uint64(), pa.uint8(), pa.int8()]
    paths = [
        write(tmp_path / f"{kind}.parquet", {"id": pa.array([number], kind)})
        for number, kind in zip(ids, kinds, strict=True)
    ]
    assert column(paths[:3]) == ids[:3]
    with pytest.raises(stoker.DataError, match="-1 in column 'id' does not fit"):
        column(paths)


def test_durations_in_parquet_have_their_units(tmp_path):
    first, same, other = (
        write(tmp_path / name, {"id": pa.array([1], pa.duration(unit))})
        for name, unit in [("a.parquet", "s"), ("b.arrow", "s"), ("c.parquet", "ms")]
    )
    with pytest.raises(stoker.ConfigError, match="other units of time"):
        read([first, other])
    assert column([first, same]) == [1, 1]


@pytest.mark.parametrize("step", [1, -1])
def test_a_column_of_a_like_name_does_not_stand_in_for_one_that_a_file_lacks(tmp_path, step):
    tables = [{"_id": [1], "id": [2]}, {"_id": [3]}, {"ID": [4]}]
    paths = [write(tmp_path / f"{i}.parquet", table) for i, table in enumerate(tables)][::step]
    assert column(paths, fields={"id": {"default": 0}}) == [2, 0, 4][::step]
    for keys in {"fields": ["id"]}, {"fields": {"id": {"default": 0}}, "where": {"id": [2, 3]}}:
        with pytest.raises(stoker.ConfigError, match="1.parquet has no column 'id', only '_id'"):
            read(paths, **keys)
