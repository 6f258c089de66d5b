"""Small COCO and YOLO datasets, and reading them a sample at a time."""

import json

import numpy as np
import stoker
from PIL import Image

CATEGORIES = [{"id": 7, "name": "dog"}, {"id": 2, "name": "cat"}, {"id": 4, "name": "émeu"}]


def write_image(path, width=40, height=30, orientation=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    if orientation:
        exif[0x112] = orientation
    Image.new("RGB", (width, height), (width, height, len(path.name))).save(path, exif=exif)


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def small_coco(folder, count=6):
    """Image i has i % 3 objects. The lists are in no order, as in COCO's own files."""
    images, annotations = [], []
    for i in range(count):
        write_image(folder / f"images/{i}.jpg", 40 + i, 30)
        images.append({"id": 100 - i, "file_name": f"{i}.jpg", "width": 40 + i, "height": 30})
    for k in range(2):
        for i in range(count):
            if k < i % 3:
                x, y = 2 + i, 3.5 + k
                annotations.append(
                    {
                        "id": len(annotations) + 1,
                        "image_id": 100 - i,
                        "category_id": (7, 2)[k],
                        "bbox": [x, y, 20, 10.25],
                        "iscrowd": k,
                        "area": 90 + i,
                        "segmentation": [[x, y, x + 20, y, x, y + 10]],
                        "keypoints": [x, y, 2, 0, 0, 0],
                    }
                )
    return {"images": images, "annotations": annotations, "categories": CATEGORIES}


def coco_dataset(folder, document, **options):
    text = document if isinstance(document, str | bytes) else json.dumps(document)
    return {"type": "coco", "path": str(write_text(folder / "a.json", text)), **options}


def small_yolo(folder, count=6, images="images/train", labels="labels/train"):
    """The same objects, though image 0 has no label file and image 3 an empty one."""
    for i in range(count):
        write_image(folder / images / f"{i}.jpg", 40 + i, 30)
        lines = [f"{k} 0.5 0.5 0.25 {0.2 * (k + 1)}\n" for k in range(i % 3)]
        if i > 0:
            write_text(folder / labels / f"{i}.txt", "".join(lines))
    return {"type": "yolo", "path": str(folder / images)}


def open_loader(dataset, **options):
    return stoker.Loader(dataset=dataset, **{"workers": 0, "batch_size": 1, **options})


def sample_of(batch):
    sample = {}
    for name, value in batch.items():
        if f"{name}_shapes" in batch:
            sample[name] = value.reshape(batch[f"{name}_shapes"][0]).copy()
        elif not name.endswith(("_offsets", "_shapes")):
            sample[name] = np.array(value if f"{name}_offsets" in batch else value[0])
    return sample


def read(dataset, **options):
    with open_loader(dataset, **options) as loader:
        return [sample_of(batch) for batch in loader]


def lists(dataset, field="labels", **options):
    return [sample[field].tolist() for sample in read(dataset, **options)]
