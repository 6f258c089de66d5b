"""A random COCO file, value by value against pycocotools. STOKER_SEEDS=200 searches longer."""

import os

import numpy as np
import pytest
from annotated_data import CATEGORIES, coco_dataset, read, write_image, write_text
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")
SEEDS = range(int(os.environ.get("STOKER_SEEDS", "2")))


def random_polygon(rng, width, height):
    """It may cross itself, repeat corners, lie on the grid's lines, and leave the image."""
    reach = rng.choice([0, 0.1, 3])
    corners = rng.uniform(-reach, 1 + reach, (rng.integers(3, 12), 2)) * (width, height)
    corners = corners.round(rng.choice([0, 1, 2, 14]))
    return corners.repeat(rng.integers(1, 3, len(corners)), 0).ravel().tolist()


def random_segmentation(rng, width, height):
    form = rng.choice(["polygons", "polygons", "packed", "runs"])
    if form == "polygons":
        return [random_polygon(rng, width, height) for _ in range(rng.integers(1, 4))]
    flat = (rng.random(width * height) < rng.choice([0, 0.01, 0.5])).cumsum() % 2 ^ rng.integers(2)
    if form == "packed":
        packed = coco_mask.encode(flat.astype("uint8").reshape(width, height).T)
        return {"counts": packed["counts"].decode(), "size": [height, width]}
    changes = np.flatnonzero(np.diff(flat, prepend=0))
    return {"size": [height, width], "counts": np.diff([0, *changes, flat.size]).tolist()}


def random_coco(folder, rng):
    images = []
    for i, number in enumerate(rng.permutation(1000)[:12].tolist()):
        width, height = rng.integers(1, 90, 2).tolist()
        write_image(folder / f"{i}.bmp", width, height)
        images.append({"file_name": f"{i}.bmp", "height": height, "width": width, "id": number})
    annotations = [
        {
            "segmentation": random_segmentation(rng, image["width"], image["height"]),
            "keypoints": (rng.integers(0, 3, (4, 1)).clip(0, 1) * rng.integers(1, 60, (4, 3)))
            .ravel()
            .tolist(),
            "area": rng.uniform(0, 1e4),
            "iscrowd": int(rng.integers(2)),
            "image_id": image["id"],
            "bbox": rng.uniform(0, 50, 4).round(rng.choice([2, 15])).tolist(),
            "category_id": int(rng.choice([2, 4, 7])),
            "id": number,
        }
        for number, image in enumerate(rng.choice(images[1:], 200))
    ]
    return {"annotations": annotations, "images": images, "categories": CATEGORIES}


@pytest.mark.parametrize("seed", SEEDS)
def test_every_value_is_that_of_pycocotools(tmp_path, seed):
    document = random_coco(tmp_path, np.random.default_rng(seed))
    dataset = coco_dataset(tmp_path, document, masks=True, keypoints=True, area=True, crowd="flag")
    reference = COCO(dataset["path"])
    for image, sample in zip(document["images"], read(dataset), strict=True):
        objects = reference.loadAnns(reference.getAnnIds(image["id"]))
        boxes = np.array([o["bbox"] for o in objects], "float32").reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        assert sample["image_id"] == image["id"]
        assert np.array_equal(sample["boxes"], boxes) and sample["boxes"].dtype == "float32"
        assert sample["labels"].tolist() == [o["category_id"] for o in objects]
        assert sample["crowd"].tolist() == [o["iscrowd"] for o in objects]
        assert sample["area"].tolist() == [np.float32(o["area"]) for o in objects]
        assert sample["keypoints"].reshape(-1, 12).tolist() == [o["keypoints"] for o in objects]
        assert sample["masks"].shape == (len(objects), image["height"], image["width"])
        for mask, annotation in zip(sample["masks"], objects, strict=True):
            assert np.array_equal(mask, reference.annToMask(annotation)), annotation


@pytest.mark.parametrize("seed", SEEDS)
def test_yolo_polygons_are_drawn_alike(tmp_path, seed):
    rng = np.random.default_rng(seed)
    width, height = rng.integers(20, 90, 2).tolist()
    polygons = [rng.random((rng.integers(3, 9), 2)).round(6) for _ in range(20)]
    write_image(tmp_path / "0.bmp", width, height)
    lines = (" ".join(map(str, [1, *polygon.ravel()])) for polygon in polygons)
    write_text(tmp_path / "0.txt", "\n".join(lines))
    (sample,) = read({"type": "yolo", "path": str(tmp_path), "masks": True})
    for polygon, box, mask in zip(polygons, sample["boxes"], sample["masks"], strict=True):
        corners = polygon * (width, height)
        drawn = coco_mask.frPyObjects([corners.ravel().tolist()], height, width)
        assert np.array_equal(mask, coco_mask.decode(drawn)[..., 0])
        assert box == pytest.approx([*corners.min(0), *corners.max(0)], abs=1e-4)
