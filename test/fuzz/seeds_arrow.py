"""Writes small Arrow streams and files."""

import sys
from pathlib import Path

from arrow_messages import (
    BATCH,
    BOOL,
    DICTIONARY,
    END,
    INT,
    LIST,
    SCHEMA,
    STRUCT,
    UTF8,
    UTF8_VIEW,
    batch,
    field,
    fixed_list,
    flat,
    ints,
    message,
    structs,
    tensor,
)

LABELS = '{"info": {"features": {"a": {"_type": "ClassLabel", "names": ["x", "y"]}}}}'
FIELDS = [
    field("a", INT, (32, 1)),
    field(
        "b", LIST, children=[field("item", STRUCT, children=[field("c", UTF8), field("d", BOOL)])]
    ),
    field("e", UTF8, dictionary=(7,)),
    field("f", UTF8_VIEW),
]
NODES = [(2, 1), (2, 0), (2, 0), (2, 0), (2, 0), (2, 0), (2, 0)]
VIEWS = ints(1, 0x78, 0, 0, 13, 0, 0, 0)
BUFFERS = [b"\1", ints(1, 0), b"", ints(0, 2, 2), b"", b"", ints(0, 1, 2), b"pq", b"", b"\2"]
BUFFERS += [b"", ints(0, 0), b"", VIEWS, b"thirteen long"]

for packed in False, True:
    schema = (0, FIELDS, [("huggingface", LABELS)])
    words, words_body = batch([(1, 0)], [b"", ints(0, 2), b"hi"], packed)
    parts = [
        message(SCHEMA, schema),
        message(DICTIONARY, (7, words), words_body),
        message(BATCH, *batch(NODES, BUFFERS, packed, [(1,)])),
    ]
    Path(sys.argv[1], f"stream-{packed}").write_bytes(b"".join(parts) + END)
    blocks = [structs([(8 + sum(map(len, parts[:i])), 8, 0)]) for i in (1, 2)]
    footer = flat((4, schema, *blocks))
    whole = b"ARROW1\0\0" + b"".join(parts) + END + footer + ints(len(footer)) + b"ARROW1"
    Path(sys.argv[1], f"file-{packed}").write_bytes(whole)

SHAPED = [
    tensor("a", 6, '{"shape": [2, 3], "permutation": [1, 0]}'),
    fixed_list("b", 2, field("item", INT, (32, 1))),
]
rows = batch(
    [(1, 0), (6, 0), (1, 0), (2, 0)], [b"", b"", ints(*range(6)), b"", b"", ints(7, 8)], False
)
Path(sys.argv[1], "shaped").write_bytes(message(SCHEMA, (0, SHAPED)) + message(BATCH, *rows) + END)
