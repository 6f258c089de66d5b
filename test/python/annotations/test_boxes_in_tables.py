"""Boxes, keypoints and lists of classes in each format of table."""

import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import stoker
from annotated_data import lists, open_loader, read, write_image

FORMATS = ["jsonl", "csv", "parquet"]
BOXES = [[[4, 5, 24, 15], [30, 0, 40, 20]], []]


def table(folder, ending, rows, **fields):
    write_image(folder / "0.jpg", 40, 20)
    rows, path = [{"file": "0.jpg", **row} for row in rows], folder / f"t.{ending}"
    if ending == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif ending == "jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    fields = {"image": {"from": "file", "as": "image"}, **fields}
    return {"type": "table", "path": str(path), "fields": fields}


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (BOXES[0], {}),
        ([4, 5, 24, 15, 30, 0, 40, 20], {}),
        ([[4, 5, 20, 10], [30, 0, 10, 20]], {"format": "xywh"}),
        ([[5, 4, 15, 24], [0, 30, 20, 40]], {"format": "yxyx"}),
        ([[0.35, 0.5, 0.5, 0.5], [0.875, 0.5, 0.25, 1]], {"format": "cxcywh", "normalized": True}),
    ],
)
def test_formats_of_boxes(tmp_path, ending, stored, options):
    dataset = table(tmp_path, ending, [{"b": stored}, {"b": []}], b={"as": "boxes", **options})
    first, second = read(dataset)
    assert first["b"].round(4).tolist() == BOXES[0] and second["b"].shape == (0, 4)


@pytest.mark.parametrize("ending", FORMATS)
def test_one_box_in_four_columns(tmp_path, ending):
    rows = [dict(zip("xywh", box, strict=True)) for box in ([4, 5, 20, 10], [None] * 4)]
    field = {"from": list("xywh"), "as": "boxes", "format": "xywh", "default": "nan"}
    assert lists(table(tmp_path, ending, rows, boxes=field), "boxes") == [BOXES[0][:1], []]


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
@pytest.mark.parametrize("is_list", [False, True])
def test_objects_leave_with_their_boxes(tmp_path, ending, is_list):
    objects = {"bbox": BOXES[0], "name": ["dog", "cat"], "points": [[5, 6, 2], [35, 6, 1]]}
    columns = [objects, {key: [] for key in objects}]
    if is_list:
        columns = [[{key: objects[key][i] for key in objects} for i in range(2)], []]
    dataset = table(
        tmp_path,
        ending,
        [{"objects": column} for column in columns],
        boxes={"from": "objects.bbox", "as": "boxes"},
        labels={"from": "objects.name", "as": "class_list"},
        points={"from": "objects.points", "as": "keypoints", "points": [1, 3]},
    )
    assert lists(dataset) == [[1, 0], []]
    first, second = read(dataset, transforms={"image": [{"center_crop": 20}]})
    assert first["boxes"].tolist() == [[0, 5, 14, 15]] and first["labels"].tolist() == [1]
    assert first["points"].shape == (1, 1, 3) and second["points"].shape == (0, 1, 3)


@pytest.mark.parametrize("ending", FORMATS)
def test_nested_keypoints_tell_their_shape(tmp_path, ending):
    points = [[[1, 2], [3, 4], [5, 6]]]
    dataset = table(tmp_path, ending, [{"k": []}, {"k": points}], k={"as": "keypoints"})
    assert lists(dataset, "k") == [[], points]


def test_a_hugging_face_dataset(tmp_path):
    import datasets

    write_image(tmp_path / "0.jpg", 40, 20, orientation=6)
    objects = {"bbox": [[1.0, 22, 5, 6]], "category": [1]}
    described = {
        "bbox": datasets.List(datasets.List(datasets.Value("float32"), length=4)),
        "category": datasets.List(datasets.ClassLabel(names=["coat", "mask"])),
    }
    datasets.Dataset.from_list(
        [{"image": {"bytes": (tmp_path / "0.jpg").read_bytes()}, "objects": objects}],
        datasets.Features({"image": datasets.Image(), "objects": described}),
    ).to_parquet(tmp_path / "t.parquet")
    boxes = {"from": "objects.bbox", "as": "boxes", "format": "xywh"}
    fields = {"image": "image", "boxes": boxes, "labels": "objects.category"}
    dataset = {"type": "table", "path": str(tmp_path / "t.parquet"), "fields": fields}
    (sample,) = read(dataset)
    assert sample["image"].shape == (40, 20, 3) and sample["boxes"].tolist() == [[1, 22, 6, 28]]
    with open_loader(dataset) as loader:
        assert loader.dataset.classes == ["coat", "mask"]


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
@pytest.mark.parametrize(
    ("stored", "field", "message"),
    [
        ([[30, 5, 8, 10]], {"as": "boxes"}, "`format: xywh`"),
        ([[0.1, 0.1, 0.5, 0.5]], {"as": "boxes"}, "`normalized: true`"),
        ([[1, 1, 9, 9]], {"as": "boxes", "normalized": True}, "take out `normalized`"),
        ([[1, 1, 9, 9, 0]] * 4, {"as": "boxes"}, r"shape is \[4, 5\]"),
        ([[1, 1, 2]], {"as": "keypoints"}, r"`points: \[17, 3\]`"),
        ([[1, 1, 9, 9]], {"as": "array", "format": "xywh"}, "only for `as: boxes`"),
        ([[1, 1, 9, 9]], {"as": "boxes", "dtype": "int64"}, "are float32"),
    ],
)
def test_options_that_do_not_fit_the_data(tmp_path, ending, stored, field, message):
    with pytest.raises(stoker.Error, match=message):
        read(table(tmp_path, ending, [{"b": stored}], b=field))


@pytest.mark.parametrize(
    ("points", "normalized", "message"),
    [
        ([[10, 5], [30, 15]], True, "take out `normalized`"),
        ([[0.25, 0.25], [0.75, 0.75]], False, "give the field `normalized: true`"),
    ],
)
def test_keypoints_must_fit_normalized(tmp_path, points, normalized, message):
    def keypoints(normalized):
        field = {"as": "keypoints", "points": [2, 2], "normalized": normalized}
        return lists(table(tmp_path, "jsonl", [{"k": [points]}], k=field), "k")

    assert keypoints(not normalized) == [[[[10, 5], [30, 15]]]]
    with pytest.raises(stoker.DataError, match=message):
        keypoints(normalized)
