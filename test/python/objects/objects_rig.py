"""Samples with objects, a way to run steps on them, and torchvision's way to do the same."""

import io
import json
import os

import numpy as np
import stoker
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as F

SEEDS = int(os.environ.get("STOKER_SEEDS", "1"))
WIDTH, HEIGHT, POINTS = 61, 47, 5
FIELDS = {
    "image": stoker.Field("uint8", (None, None, 3)),
    "boxes": stoker.Field("float32", (None, 4)),
    "labels": stoker.Field("int64", (None,)),
    "keypoints": stoker.Field("float32", (None, POINTS, 3)),
    "masks": stoker.Field("uint8", (None, None, None)),
}


def chart(width=WIDTH, height=HEIGHT, blue=255):
    """Red and green are each pixel's own place, so that a result shows the choices made."""
    y, x = np.mgrid[:height, :width]
    return np.dstack([x, y, np.full_like(x, blue)]).astype(np.uint8)


def scene(seed, count=11, width=WIDTH, height=HEIGHT, blue=255):
    """Each mask fills its box, but for some holes."""
    draw = np.random.default_rng(seed)
    size = np.array([width, height])
    sides = draw.uniform(0.1, 0.6, (count, 2)) * size
    corner = draw.uniform(0, 1, (count, 2)) * (size - sides)
    boxes = np.hstack([corner, corner + sides]).astype(np.float32)
    places = draw.uniform(0, 1, (count, POINTS, 2)) * (size - 1)
    y, x = np.mgrid[:height, :width] + 0.5
    x0, y0, x1, y1 = boxes.T[:, :, None, None]
    inside = (x > x0) & (x < x1) & (y > y0) & (y < y1)
    return {
        "image": chart(width, height, blue),
        "boxes": boxes,
        "labels": np.arange(count) + 100 * seed,
        "keypoints": np.dstack([places, np.full((count, POINTS), 2)]).astype(np.float32),
        "masks": (inside & (draw.random(inside.shape) < 0.9)).astype(np.uint8),
    }


def encoded(pixels, orientation=1, kind="PNG"):
    out, exif = io.BytesIO(), Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(pixels).save(out, kind, exif=exif)
    return out.getvalue()


def rows_of(batch):
    """A dict for each row, with its index."""
    rows = [{"index": int(index)} for index in batch.index]
    for name, values in batch.items():
        if name.endswith(("_offsets", "_shapes")):
            continue
        offsets, shapes = batch.get(f"{name}_offsets"), batch.get(f"{name}_shapes")
        for i, row in enumerate(rows):
            value = values[i] if offsets is None else values[offsets[i] : offsets[i + 1]]
            row[name] = np.array(value if shapes is None else value.reshape(shapes[i]))
    return rows


def load(**options):
    with stoker.Loader(**{"workers": 0, "batch_size": 8, **options}) as loader:
        return [row for batch in loader for row in rows_of(batch)]


def python_dataset(samples, **options):
    types = FIELDS | ({"image": "image"} if isinstance(samples[0]["image"], bytes) else {})
    return {"dataset": samples, "fields": {name: types.get(name) for name in samples[0]}, **options}


def run(samples, steps, seed=0, **entries):
    transforms = {"image": steps, "boxes": {"follow": "image"}, **entries}
    return load(dataset=python_dataset(samples), transforms=transforms, seed=seed)


def runs_of(mask):
    flat = mask.T.ravel()
    edges = np.flatnonzero(np.diff(flat, prepend=0, append=1 - flat[-1]))
    return np.diff(edges, prepend=0).tolist()


def write_coco(folder, samples, sizes=None):
    """Images are arrays or files' bytes. Categories are the labels."""
    images, annotations = [], []
    for number, sample in enumerate(samples):
        image = sample["image"]
        (folder / f"{number}.png").write_bytes(image if type(image) is bytes else encoded(image))
        height, width = sizes[number] if sizes else sample["masks"].shape[1:]
        images.append(
            {"id": number, "file_name": f"{number}.png", "width": width, "height": height}
        )
        names = "boxes", "labels", "keypoints", "masks"
        for box, label, points, mask in zip(*map(sample.get, names), strict=True):
            annotations.append(
                {
                    "id": len(annotations),
                    "image_id": number,
                    "category_id": int(label),
                    "bbox": [*map(float, box[:2]), *map(float, box[2:] - box[:2])],
                    "area": float(label),
                    "iscrowd": int(label % 2),
                    "keypoints": points.ravel().tolist(),
                    "segmentation": {"size": [height, width], "counts": runs_of(mask)},
                }
            )
    names = ["nose", "left_eye", "right_eye", "Right hand", "Left hand"]
    labels = sorted({each["category_id"] for each in annotations})
    categories = [{"id": n, "name": f"kind {n}", "keypoints": names} for n in labels]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "coco.json").write_text(json.dumps(content))
    fields = {"keypoints": True, "masks": True, "area": True, "crowd": "flag"}
    return {"type": "coco", "path": folder / "coco.json", "root": folder, **fields}


class Reference:
    """A sample under torchvision's functions. An object is gone once its box has no area, or
    in the end a side below one pixel."""

    def __init__(self, sample):
        size = sample["image"].shape[:2]
        self.labels = sample["labels"]
        self.image = tv_tensors.Image(torch.tensor(sample["image"]).permute(2, 0, 1))
        self.boxes = tv_tensors.BoundingBoxes(sample["boxes"], format="XYXY", canvas_size=size)
        self.points = tv_tensors.KeyPoints(sample["keypoints"][..., :2], canvas_size=size)
        self.masks = tv_tensors.Mask(sample["masks"])
        self.kept = np.ones(len(self.labels), bool)
        self.shown = np.ones(self.points.shape[:2], bool)

    def apply(self, function, *arguments, **options):
        for_masks = (
            {"interpolation": InterpolationMode.NEAREST_EXACT} if function is F.resize else {}
        )
        moved = self.image, self.boxes, self.points
        self.image, self.boxes, self.points = (function(x, *arguments, **options) for x in moved)
        self.masks = function(self.masks, *arguments, **options | for_masks)
        self.kept &= (self.sides() > 0).all(1)
        points = self.points.numpy()
        if function not in (F.resize, F.horizontal_flip, F.vertical_flip, F.pad):
            self.shown &= ((points >= 0) & (points < self.points.canvas_size[::-1])).all(2)
        return self

    def sides(self):
        return self.boxes.numpy()[:, 2:] - self.boxes.numpy()[:, :2]

    def check(self, row, wrong_mask_pixels=0.0):
        kept = self.kept & (self.sides() >= 1).all(1)
        assert row["labels"].tolist() == self.labels[kept].tolist()
        assert row["image"].shape[:2] == self.image.shape[1:]
        np.testing.assert_allclose(row["boxes"], self.boxes.numpy()[kept], atol=1e-4)
        np.testing.assert_allclose(row["keypoints"][..., :2], self.points.numpy()[kept], atol=1e-4)
        assert np.array_equal(row["keypoints"][..., 2], 2 * self.shown[kept])
        masks = self.masks.numpy()[kept]
        assert row["masks"].shape == masks.shape
        assert (row["masks"] != masks).sum() <= wrong_mask_pixels * masks.size
        return kept
