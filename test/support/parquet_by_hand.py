"""Writes Parquet files of one column with no library, so that every field can be chosen.

A Thrift struct is a dict by field number. This makes what today's writers do not: rows that run
over pages, old encodings of levels, and sizes that lie.

test/compatibility keeps states of files that are made here, so the bytes must not change.
"""

import struct
import zlib

INT32, INT64, DOUBLE, BYTES = 1, 2, 5, 6
REQUIRED, OPTIONAL, REPEATED = range(3)
PLAIN, RLE, BIT_PACKED, DELTAS, DELTA_LENGTHS, DELTA_TEXTS, DICTIONARY, STREAM_SPLIT = (
    0,
    *range(3, 10),
)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


class Long(int):
    pass


def type_of(value):
    return {int: 5, Long: 6, bytes: 8, list: 9, dict: 12}[type(value)]


def thrift(value):
    if isinstance(value, int):
        return varint(value << 1 ^ value >> 63)
    if isinstance(value, bytes):
        return varint(len(value)) + value
    if isinstance(value, list):
        head = bytes([0xF0 | type_of(value[0])]) + varint(len(value))
        return head + b"".join(map(thrift, value))
    fields = (bytes([type_of(v)]) + thrift(k) + thrift(v) for k, v in sorted(value.items()))
    return b"".join(fields) + b"\0"


def runs(levels):
    return b"".join(bytes([2, level]) for level in levels)


def plain(values):
    return b"".join(
        struct.pack("<i", len(v)) + v if isinstance(v, bytes) else struct.pack("<i", v)
        for v in values
    )


def page(body, kind, own, **lies):
    header = {1: kind, 2: lies.get("unpacked", len(body)), 3: lies.get("stored", len(body))}
    if "checksum" in lies:
        header[4] = struct.unpack("i", struct.pack("I", zlib.crc32(body) ^ lies["checksum"]))[0]
    return thrift({**header, {0: 5, 2: 7, 3: 8}[kind]: own}) + body


def dictionary_page(values):
    return page(plain(values), 2, {1: len(values), 2: PLAIN})


def data_page(body, count, repetitions=(), definitions=(), encoding=PLAIN, version=1, **lies):
    levels = [runs(repetitions), runs(definitions)]
    if version == 2:  # with a wrong count of rows, as old writers had
        own = {1: count, 2: 0, 3: count, 4: encoding, 5: len(levels[1]), 6: len(levels[0])}
        return page(b"".join(levels) + body, 3, own, **lies)
    own = {1: count, 2: encoding, 3: lies.get("levels", RLE), 4: RLE}
    return page(plain(filter(None, levels)) + body, 0, own, **lies)


def leaf(kind=INT32, repetition=REQUIRED, name=b"x", more=None):
    return {1: kind, 3: repetition, 4: name, **(more or {})}


def file_of(elements, pages, rows, entries=None, first_rows=None, meta=None, chunk=None, top=None):
    """`first_rows` makes a page index. The last three replace fields of the footer's structs."""
    data, locations = b"PAR1", []
    for number, one in enumerate(pages):
        if first_rows:
            locations.append({1: Long(len(data)), 2: len(one), 3: Long(first_rows[number])})
        data += one
    size = Long(len(data) - 4)
    described = {1: elements[-1][1], 2: [PLAIN], 3: [b"x"], 4: 0, 5: Long(entries or rows)}
    column = {2: Long(0), 3: {**described, 6: size, 7: size, 9: Long(4), **(meta or {})}}
    if first_rows:
        column |= {4: Long(len(data)), 5: len(thrift({1: locations}))}
        data += thrift({1: locations})
    group = {1: [column | (chunk or {})], 2: size, 3: Long(rows)}
    schema = [{4: b"schema", 5: 1}, *elements]
    footer = thrift({1: 1, 2: schema, 3: Long(rows), 4: [group], **(top or {})})
    return data + footer + struct.pack("<I", len(footer)) + b"PAR1"


def rows_over_pages(version, values=(1, 2, 3, 4, 5, 6, 7), kind=INT32):
    """The rows [1, 2, 3, 4, 5], [] and [6, 7], in four pages."""
    v = list(values)
    parts = [
        (v[:2], [0, 1], [1, 1]),
        (v[2:4], [1, 1], [1, 1]),
        (v[4:6], [1, 0, 0], [1, 0, 1]),
        (v[6:], [1], [1]),
    ]
    pages = [data_page(plain(some), len(r), r, d, version=version) for some, r, d in parts]
    return file_of([leaf(kind, REPEATED)], pages, rows=3, entries=8)
