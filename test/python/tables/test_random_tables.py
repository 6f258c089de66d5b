"""Random schemas, values and writers' options. pyarrow says what every value is."""

import base64
import decimal
import json
import math
import os
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_rig import read, write_arrow

SEEDS = int(os.environ.get("TABLE_SEEDS", "80"))
types = pa.types

INTEGERS = [getattr(pa, f"{sign}int{bits}")() for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = [*INTEGERS, pa.bool_(), pa.float16(), pa.float32(), pa.float64()]
TIMES = [pa.date32(), pa.time32("ms"), pa.time64("us"), pa.timestamp("us"), pa.duration("ms")]
DECIMALS = [pa.decimal128(5, 2), pa.decimal128(15, 4), pa.decimal256(40, 3)]
TEXTS = [pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int16(), pa.string())]
BYTES = [pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(3)]
WORDS = [
    "",
    "a",
    "b",
    "é😀",
    'say "x"\\\n\t\x01',
    "longer than the twelve bytes of a view",
    "z" * 300,
]


def random_type(rng, for_arrow, depth=0):
    kind = rng.random() if depth < 3 else 1
    if kind < 0.25:
        item = random_type(rng, for_arrow, depth + 1)
        makers = [pa.list_, pa.list_, pa.large_list]
        makers += [pa.list_view, pa.large_list_view, lambda t: pa.list_(t, 2)] * for_arrow
        return rng.choice(makers)(item)
    if kind < 0.4:
        count = rng.randint(1, 3)
        return pa.struct([random_field(rng, f"m{i}", for_arrow, depth + 1) for i in range(count)])
    if kind < 0.45:
        return pa.map_(pa.string(), random_type(rng, for_arrow, depth + 1))
    leaves = rng.choice([NUMBERS, NUMBERS, TEXTS, TEXTS, BYTES, TIMES, DECIMALS])
    leaf = rng.choice(leaves + [pa.null()] * (depth > 0 and rng.random() < 0.2))
    is_view = types.is_string_view(leaf) or types.is_binary_view(leaf)
    return (
        pa.string() if is_view and depth > 0 and not for_arrow else leaf
    )  # pyarrow cannot write it


def random_field(rng, name, for_arrow, depth=0):
    kind = random_type(rng, for_arrow, depth)
    return pa.field(name, kind, nullable=types.is_null(kind) or rng.random() < 0.8)


def is_list(kind):
    return types.is_nested(kind) and not types.is_struct(kind) and not types.is_map(kind)


def random_value(rng, field, nulls):
    """Gives what pyarrow takes, and what that is in JSON."""
    kind = field.type
    if types.is_null(kind) or (field.nullable and rng.random() < nulls):
        return None, None
    if types.is_struct(kind):
        members = {member.name: random_value(rng, member, nulls) for member in kind}
        return tuple({name: pair[i] for name, pair in members.items()} for i in (0, 1))
    if types.is_map(kind):
        items = {
            key: random_value(rng, kind.item_field, nulls) for key in "kl"[: rng.randint(0, 2)]
        }
        pairs = [{"key": key, "value": pair[1]} for key, pair in items.items()]
        return [(key, pair[0]) for key, pair in items.items()], pairs
    if is_list(kind):
        count = getattr(kind, "list_size", rng.choice([0, 1, 2, 2, 2, 9]))
        items = [random_value(rng, kind.value_field, nulls) for _ in range(count)]
        return [item[0] for item in items], [item[1] for item in items]
    if kind in BYTES:
        data = rng.randbytes(3 if types.is_fixed_size_binary(kind) else rng.choice([0, 2, 4, 20]))
        return data, base64.b64encode(data).decode()
    if kind in DECIMALS:
        exact = decimal.Decimal(rng.randint(-99999, 99999)).scaleb(-kind.scale)
        return exact, float(exact)
    if types.is_floating(kind):
        real = rng.choice([rng.uniform(-9, 9)] * 6 + [0.0, 1.0, math.nan, math.inf])
        stored = np.dtype(f"f{kind.byte_width}").type(real)
        return stored, float(stored)
    if kind in INTEGERS:
        ends = np.iinfo(str(kind))
        plain = rng.choice([ends.min, ends.max, *range(9)])
    else:
        plain = rng.choice(
            WORDS if kind in TEXTS else range(99) if kind in TIMES else [False, True]
        )
    return plain, plain


def write_randomly(rng, path, table):
    rows = rng.choice([3, 17, 1000])
    if path.suffix == ".arrow":
        codec, stream = rng.choice([None, None, "lz4", "zstd"]), rng.random() < 0.5
        legacy = stream and rng.random() < 0.2
        write_arrow(path, table, rows, stream, compression=codec, use_legacy_format=legacy)
        return
    pq.write_table(
        table,
        path,
        row_group_size=rows,
        compression=rng.choice(["none", "snappy", "gzip", "zstd", "lz4", "brotli"]),
        data_page_version=rng.choice(["1.0", "2.0"]),
        use_dictionary=rng.random() < 0.5,
        data_page_size=rng.choice([1, 100, 1 << 20]),
        write_batch_size=rng.choice([2, 1000]),
        write_page_index=rng.random() < 0.5,
        write_page_checksum=rng.random() < 0.5,
        write_statistics=rng.random() < 0.8,
        store_decimal_as_integer=rng.random() < 0.5,
        use_compliant_nested_type=rng.random() < 0.5,
    )


def random_path(rng, field):
    """Steps into a column, and the type that they lead to."""
    steps, kind = [field.name], field.type
    while (types.is_struct(kind) or is_list(kind)) and rng.random() < 0.7:
        member = rng.choice(list(kind)) if types.is_struct(kind) else None
        steps.append(member.name if member else rng.choice([0, 1, -1]))
        kind = member.type if member else kind.value_type
    return steps, kind


def follow(value, steps):
    for step in steps:
        if value is None or (isinstance(step, int) and not -len(value) <= step < len(value)):
            return None
        value = value[step]
    return value


def array_of(values, kind):
    """Whether these are lists that stoker must give as arrays."""
    axes = 0
    while is_list(kind):
        kind, axes = kind.value_type, axes + 1
    try:
        arrays = [np.array(value, object) for value in values]
    except ValueError:
        return False
    is_whole = all(
        a.ndim == axes and a.size and not any(x is None or isinstance(x, list) for x in a.flat)
        for a in arrays
    )
    return axes and kind in NUMBERS + DECIMALS + TIMES and is_whole


def field_for(kind, values):
    """A field's keys, and what its values mean in JSON."""
    if kind in NUMBERS + DECIMALS + TIMES:
        return {"default": 1}, lambda got: got, lambda value: 1 if value is None else value
    if kind in TEXTS:
        return {"default": "?"}, lambda got: got, lambda value: "?" if value is None else value
    if kind in BYTES and None not in values:
        return {}, lambda got: base64.b64encode(bytes(got)).decode(), lambda value: value
    if array_of(values, kind):
        return {}, lambda got: got, lambda value: value
    if kind not in BYTES:
        return {"as": "text", "default": "null"}, json.loads, lambda value: value
    return None


def random_condition(rng, kind, values):
    if kind not in NUMBERS + DECIMALS + TEXTS:
        return None
    present = [value for value in values if value is not None and value == value]
    usable = [value for value in present if isinstance(value, str) or abs(value) < 2**63]
    if not usable:
        return None
    low, high = sorted(rng.choices(usable, k=2))
    return rng.choice(
        [
            ({"min": low}, lambda x: x is not None and x >= low),
            ({"min": low, "max": high}, lambda x: x is not None and low <= x <= high),
            ([low, high], lambda x: x in (low, high)),
            ([low, None], lambda x: x in (low, None)),
            ({"not": [high]}, lambda x: x not in (high, None)),
        ]
    )


def same(a, b):
    if isinstance(a, list | dict):
        keys = list(a) if isinstance(a, dict) else range(len(a))
        return type(a) is type(b) and len(a) == len(b) and all(same(a[k], b[k]) for k in keys)
    return a == b or (a != a and b != b)


@pytest.mark.parametrize("ending", ["arrow", "parquet"])
def test_every_value_is_what_was_written(tmp_path, ending):
    compared = 0
    for seed in range(SEEDS):
        rng = random.Random(f"{ending} {seed}")
        schema = pa.schema(random_field(rng, f"c{i}", ending == "arrow") for i in range(4))
        whole, nulls = pa.field("", pa.struct(schema), False), rng.choice([0, 0.1, 0.5])
        pairs = [random_value(rng, whole, nulls) for _ in range(rng.randint(1, 40))]
        table = pa.Table.from_pylist([pair[0] for pair in pairs], schema)
        write_randomly(rng, path := tmp_path / f"{seed}.{ending}", table)

        rows, where = [pair[1] for pair in pairs], {}
        steps, kind = random_path(rng, rng.choice(list(schema)))
        if found := random_condition(rng, kind, [follow(row, steps) for row in rows]):
            where = {".".join(map(str, steps)): found[0]}
            rows = [row for row in rows if found[1](follow(row, steps))]
        fields, checks = {}, {}
        paths = [([f.name], f.type) for f in schema] + [random_path(rng, f) for f in schema]
        for steps, kind in paths:
            values = [follow(row, steps) for row in rows]
            if found := field_for(kind, values):
                name = f"f{len(fields)}"
                fields[name] = {"from": ".".join(map(str, steps)), **found[0]}
                checks[name] = found[1], [found[2](value) for value in values]
        if not rows or not fields:
            continue
        got = read(path, workers=int(seed % 4 == 0), fields=fields, where=where)
        for name, (meaning, expected) in checks.items():
            values = [meaning(row[name]) for row in got]
            assert same(values, expected), (seed, schema, where, fields[name], values, expected)
            compared += len(values)
    assert compared > 50 * SEEDS
