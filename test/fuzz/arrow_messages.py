"""Makes Arrow's messages with just enough of FlatBuffers.

test/compatibility keeps states of files that are made here, so the bytes must not change.
"""

import struct

INT, UTF8, BOOL, LIST, STRUCT, FIXED_LIST, UTF8_VIEW = 2, 5, 6, 12, 13, 16, 24
SCHEMA, DICTIONARY, BATCH = 1, 2, 3
END = b"\xff\xff\xff\xff\0\0\0\0"


def put(out, item):
    """Appends a table (a tuple), a list of tables, a text, or structs (a count and their bytes)."""
    vtable = 4 + 2 * len(item) if isinstance(item, tuple) else 0
    out += bytes(-(len(out) + vtable + 4) % 8)  # aligns what follows the item's first word
    if isinstance(item, tuple):
        out += struct.pack(
            f"<HH{len(item)}H",
            4 + 2 * len(item),
            4 + 8 * len(item),
            *(4 + 8 * i if field is not None else 0 for i, field in enumerate(item)),
        )
        start, slots = len(out), [(4 + 8 * i, field) for i, field in enumerate(item)]
        out += struct.pack("<i", 4 + 2 * len(item))
        out += b"".join(struct.pack("<q", f if isinstance(f, int) else 0) for f in item)
    elif isinstance(item, list):
        start, slots = len(out), [(4 + 4 * i, table) for i, table in enumerate(item)]
        out += struct.pack("<I", len(item)) + bytes(4 * len(item))
    else:
        count, data = (len(item), f"{item}\0".encode()) if isinstance(item, str) else item.values()
        start, slots = len(out), []
        out += struct.pack("<I", count) + data
    for offset, child in slots:
        if child is not None and not isinstance(child, int):
            struct.pack_into("<I", out, start + offset, put(out, child) - start - offset)
    return start


def flat(table):
    out = bytearray(4)
    struct.pack_into("<I", out, 0, put(out, table))
    return bytes(out + bytes(-len(out) % 8))


def structs(rows):
    return {"count": len(rows), "data": b"".join(struct.pack(f"<{len(r)}q", *r) for r in rows)}


def message(kind, content, body=b""):
    header = flat((4, kind, content, len(body)))
    return END[:4] + struct.pack("<I", len(header)) + header + body


def batch(nodes, buffers, compressed, data_counts=()):
    body, places = b"", []
    for plain in buffers:
        data = struct.pack("<q", -1) + plain if compressed and plain else plain
        places.append((len(body), len(data)))
        body += data + bytes(-len(data) % 8)
    codec = (1,) if compressed else None
    return (nodes[0][0], structs(nodes), structs(places), codec, structs(data_counts)), body


def field(name, kind, details=(), children=(), dictionary=None):
    return (name, 1, kind, details, dictionary, list(children))


def ints(*numbers):
    return struct.pack(f"<{len(numbers)}i", *numbers)


def fixed_list(name, size, item):
    return field(name, FIXED_LIST, (size,), [item])


def tensor(name, size, details):
    keys = [
        ("ARROW:extension:name", "arrow.fixed_shape_tensor"),
        ("ARROW:extension:metadata", details),
    ]
    return (*fixed_list(name, size, field("item", INT, (32, 1))), keys)
