"""`init`, `check`, `index` and `preview` on images with objects."""

import json

import numpy as np
import pytest
from PIL import Image

GAP = 4
GREY = (100, 100, 100)


def write(path, text=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    if text is None:
        Image.new("RGB", (200, 100), GREY).save(path)
    else:
        path.write_text(text)


def write_coco(folder, document="a.json", images="images", count=2):
    listed = [{"id": i, "file_name": f"{i}.bmp", "width": 200, "height": 100} for i in range(count)]
    for image in listed:
        write(folder / images / image["file_name"])
    annotation = {
        "image_id": 1,
        "category_id": 3,
        "bbox": [20, 30, 100, 50],
        "segmentation": [[30, 40, 60, 40, 60, 70, 30, 70]],
        "keypoints": [90, 50, 2, 160, 50, 0],
    }
    lists = {"annotations": [annotation], "categories": [{"id": 3, "name": "cat"}]}
    write(folder / document, json.dumps({**lists, "images": listed}))
    return {"type": "coco", "path": folder / document}


def write_yolo(folder, images, labels, count=2):
    for i in range(count):
        write(folder / images / f"{i}.bmp")
    write(folder / labels / "1.txt", "0 0.35 0.55 0.5 0.5\n")
    write(folder / labels / "classes.txt", "cat\n")
    return {"type": "yolo", "path": folder / images}


def as_downloaded(folder):
    for part, count in ("train2017", 3), ("val2017", 2):
        write_coco(folder, f"annotations/instances_{part}.json", part, count)
        write_coco(folder, f"annotations/captions_{part}.json", part, 1)


def as_roboflow_coco(folder):
    for part, count in ("train", 3), ("valid", 2):
        write_coco(folder, f"{part}/_annotations.coco.json", part, count)


def as_ultralytics(folder):
    for part, count in ("train", 3), ("val", 2):
        write_yolo(folder, f"images/{part}", f"labels/{part}", count)


def as_roboflow_yolo(folder):
    for part, count in ("train", 3), ("valid", 2):
        write_yolo(folder, f"{part}/images", f"{part}/labels", count)
    write(folder / "data.yaml", "train: ../train/images\nval: ../valid/images\nnames: [cat]")


@pytest.mark.parametrize(
    ("layout", "path", "counts"),
    [
        (as_downloaded, "", [3, 2]),
        (as_downloaded, "/annotations/instances_val2017.json", [2]),
        (as_roboflow_coco, "", [3, 2]),
        (as_ultralytics, "", [3, 2]),
        (as_ultralytics, "/images/val", [2]),
        (as_roboflow_yolo, "", [3, 2]),
        (as_roboflow_yolo, "/data.yaml", [3, 2]),
    ],
)
def test_a_config_is_guessed(stoker, layout, path, counts):
    layout(stoker.folder / "set")
    result = stoker.run("check", f"set{path}", "workers=0")
    assert result.returncode == 0, result.stdout + result.stderr
    lines = [line.split(None, 1) for line in result.stdout.splitlines() if line]
    assert [line[1] for line in lines if line[0] == "samples"] == [
        f"{count} read, 0 bad" for count in counts
    ]
    assert ["classes", "labels: 1 'cat'"] in lines


def test_captions_are_not_taken_for_labels(stoker):
    write(stoker.folder / "set/0.bmp")
    write(stoker.folder / "set/0.txt", "a grey wall on a dull day")
    assert "yolo" not in stoker.run("init", "set").stdout


@pytest.mark.parametrize("kind", ["coco", "yolo"])
def test_a_web_server_with_a_published_index(stoker, server, kind):
    folder = stoker.folder / "set"
    local = write_coco(folder) if kind == "coco" else write_yolo(folder, "images", "labels")
    assert stoker.run("index", {"dataset": local}, "--out", "set/index").returncode == 0
    url = str(local["path"]).replace(str(stoker.folder), server.url)
    remote = {"type": kind, "path": url, "index": f"{server.url}/set/index"}
    assert stoker.lines({"dataset": remote}) == stoker.lines({"dataset": local})


@pytest.mark.parametrize("collate", ["ragged", "pad"])
def test_preview_draws_the_objects(stoker, collate):
    def second_cell(*arguments):
        result = stoker.run("preview", config, "--out", "sheet.png", *arguments)
        assert result.returncode == 0, result.stderr
        sheet = np.asarray(Image.open(stoker.folder / "sheet.png"))
        return sheet[GAP:-GAP, 200 + 2 * GAP : -GAP], result.stdout

    config = {
        "dataset": {**write_coco(stoker.folder), "masks": True, "keypoints": True},
        "collate": dict.fromkeys(["boxes", "labels", "masks", "keypoints"], collate),
        "batch_size": 2,
    }
    cell, legend = second_cell()
    drawn = np.zeros((100, 200), bool)
    drawn[30:80, 20:120] = True
    drawn[32:78, 22:118] = False
    drawn[40:70, 30:60] = drawn[48:53, 88:93] = drawn[21:30, 20:39] = True
    assert np.array_equal((cell != GREY).any(2), drawn)
    letter_t = (cell[22:29, 33:38] == 0).all(2)
    assert letter_t[0].all() and letter_t[:, 2].all() and letter_t.sum() == 11
    assert "sample 0, 0 objects\n" in legend and "sample 1, 1 object: cat\n" in legend
    assert (second_cell("--plain")[0] == GREY).all()


def test_preview_tints_a_mask_of_classes(stoker):
    ids = np.array([0, 1, 2, 255], "uint8").repeat(24)
    np.save(stoker.folder / "mask.npy", np.tile(ids, (1, 96, 1)))
    np.save(stoker.folder / "image.npy", np.full((1, 96, 96, 3), 100, "uint8"))
    config = {
        "dataset": {"type": "arrays", "fields": {"image": "image.npy", "mask": "mask.npy"}},
        "transforms": {"image": [{"center_crop": 96}], "mask": {"follow": "image"}},
    }
    assert stoker.run("preview", config, "--out", "sheet.png").returncode == 0
    colours = np.asarray(Image.open(stoker.folder / "sheet.png"))[GAP, GAP:-GAP:24].tolist()
    assert colours[0] == colours[3] == list(GREY) and len(set(map(tuple, colours))) == 3
