"""Writes one table in each binary format, by hand, so that no library's version changes a byte."""

import json
import struct
import sys
from pathlib import Path

sys.path += [str(Path(__file__).resolve().parents[1] / name) for name in ("support", "fuzz")]

import arrow_messages as arrow  # noqa: E402
import parquet_by_hand as parquet  # noqa: E402
from parquet_by_hand import Long  # noqa: E402

WORDS = ["the", "cat", "sat", "on", "a", "mat", "and", "then", "ate"]
FILES, GROUPS, GROUP_ROWS = 4, 2, 6


def row(number):
    text = " ".join(WORDS[(number + i * i) % len(WORDS)] for i in range(1 + number * 5 % 7))
    return {"number": number, "text": text}


def columns_of(rows):
    return {"number": [r["number"] for r in rows], "text": [r["text"].encode() for r in rows]}


def parquet_file(groups):
    """Each chunk has two pages."""
    kinds = {"number": parquet.INT32, "text": parquet.BYTES}
    data, described = b"PAR1", []
    for rows in groups:
        chunks, count = [], Long(len(rows))
        for name, values in columns_of(rows).items():
            pages = b"".join(
                parquet.data_page(parquet.plain(v), len(v)) for v in (values[:4], values[4:])
            )
            start, size = Long(len(data)), Long(len(pages))
            meta = {1: kinds[name], 2: [parquet.PLAIN], 3: [name.encode()], 4: 0, 5: count}
            chunks.append({2: start, 3: {**meta, 6: size, 7: size, 9: start}})
            data += pages
        described.append({1: chunks, 2: Long(len(data) - chunks[0][2]), 3: count})
    utf8 = {6: 0}
    schema = [
        {4: b"schema", 5: 2},
        parquet.leaf(name=b"number"),
        parquet.leaf(parquet.BYTES, name=b"text", more=utf8),
    ]
    footer = parquet.thrift({1: 1, 2: schema, 3: Long(sum(map(len, groups))), 4: described})
    return data + footer + struct.pack("<I", len(footer)) + b"PAR1"


def arrow_stream(groups):
    fields = [arrow.field("number", arrow.INT, (32, 1)), arrow.field("text", arrow.UTF8)]
    data = arrow.message(arrow.SCHEMA, (0, fields))
    for rows in groups:
        numbers, texts = columns_of(rows).values()
        offsets = [sum(map(len, texts[:i])) for i in range(len(rows) + 1)]
        buffers = [b"", arrow.ints(*numbers), b"", arrow.ints(*offsets), b"".join(texts)]
        data += arrow.message(arrow.BATCH, *arrow.batch([(len(rows), 0)] * 2, buffers, False))
    return data + arrow.END


def with_masked_crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", (crc >> 15 | crc << 17) + 0xA282EAD8 & 0xFFFFFFFF)


def tfrecord(row):
    def part(number, content):
        return bytes([number << 3 | 2]) + parquet.varint(len(content)) + content

    features = {
        b"number": part(3, part(1, parquet.varint(row["number"]))),
        b"text": part(1, part(1, row["text"].encode())),
    }
    example = part(1, b"".join(part(1, part(1, k) + part(2, v)) for k, v in features.items()))
    return with_masked_crc32c(struct.pack("<Q", len(example))) + with_masked_crc32c(example)


def zstd(data):
    """One frame, with one block that is stored as it is."""
    header = struct.pack("<IBI", 0xFD2FB528, 0b10100000, len(data))
    return header + (len(data) << 3 | 1).to_bytes(3, "little") + data


def write_all(folder):
    for file in range(FILES):
        first = file * GROUPS * GROUP_ROWS
        rows = [row(first + n) for n in range(GROUPS * GROUP_ROWS)]
        groups = [rows[n : n + GROUP_ROWS] for n in range(0, len(rows), GROUP_ROWS)]
        lines = "".join(json.dumps(r) + "\n" for r in rows).encode()
        cells = "number,text\n" + "".join(f"{r['number']},{r['text']}\n" for r in rows)
        formats = {
            "parquet": parquet_file(groups),
            "arrow": arrow_stream(groups),
            "tfrecord": b"".join(map(tfrecord, rows)),
            "csv": cells.encode(),
            "jsonl": lines,
            "jsonl.zst": zstd(lines),
        }
        for ending, content in formats.items():
            (folder / f"rows-{file}.{ending}").write_bytes(content)
