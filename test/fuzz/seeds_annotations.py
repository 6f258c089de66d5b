import json
import sys
from pathlib import Path

OBJECT = {"id": 1, "image_id": 4, "category_id": 2, "bbox": [1, 2.5, 3e0, 4], "iscrowd": 0}
MASKS = [
    [[1, 1, 7.5, 2, -3, 6]],
    {"size": [2, 3], "counts": [1, 5]},
    {"size": [2, 3], "counts": "15"},
]
COCO = {
    "info": {"a": ['"]', None]},
    "images": [{"id": 4, "file_name": "é.jpg", "width": 3, "height": 2}],
    "annotations": [{**OBJECT, "segmentation": m, "keypoints": [1, 2, 2]} for m in MASKS],
    "categories": [{"id": 2, "name": "cat", "keypoints": ["nose"]}],
}
SEEDS = [
    json.dumps(COCO).encode(),
    json.dumps(COCO, indent=1).encode("utf-16"),
    b"0 0.1 0.1 0.9 0.2 0.5 0.8\r\n# a\n1 0,5 0.5 0.2 0.2\n",
    b"0 0.5 0.5 0.2 0.2 0.4 0.4 2 0 0 0\n",
]

for number, seed in enumerate(SEEDS):
    Path(sys.argv[1], str(number)).write_bytes(seed)
