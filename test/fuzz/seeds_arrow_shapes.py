"""Writes Arrow schemas with shapes, as a Parquet file holds them under `ARROW:schema`."""

import json
import sys
from pathlib import Path

from arrow_messages import INT, LIST, SCHEMA, STRUCT, field, fixed_list, message, tensor

NUMBER = field("item", INT, (32, 1))
MATRIX = fixed_list("matrix", 2, fixed_list("item", 3, NUMBER))
TURNED = tensor("turned", 24, '{"shape": [2, 3, 4], "permutation": [2, 0, 1]}')
FEATURES = {
    "matrix": {"_type": "Array2D", "shape": [2, 3]},
    "objects": {"_type": "Sequence", "length": 2, "feature": {"id": {"_type": "Value"}}},
    "labels": [{"_type": "ClassLabel", "names": ["x", "y"]}],
}
DESCRIBED = [
    MATRIX,
    field("objects", STRUCT, children=[field("id", LIST, children=[NUMBER])]),
    field("labels", LIST, children=[NUMBER]),
]
SCHEMAS = {
    "lists": (0, [MATRIX, field("ragged", LIST, children=[MATRIX])]),
    "tensors": (0, [TURNED, tensor("plain", 6, '{"shape": [2, 3]}')]),
    "nested": (0, [field("s", STRUCT, children=[field("l", LIST, children=[TURNED]), MATRIX])]),
    "features": (0, DESCRIBED, [("huggingface", json.dumps({"info": {"features": FEATURES}}))]),
}

for name, schema in SCHEMAS.items():
    Path(sys.argv[1], name).write_bytes(message(SCHEMA, schema))
Path(sys.argv[1], "before-0.15").write_bytes(message(SCHEMA, SCHEMAS["lists"])[4:])
