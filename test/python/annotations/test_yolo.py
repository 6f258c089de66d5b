"""The `yolo` dataset's layouts and lines."""

import numpy as np
import pytest
import stoker
from annotated_data import lists, open_loader, read, small_yolo, write_image, write_text

LABELS = [[], [0], [0, 1]] * 2


def classes_of(dataset):
    with open_loader(dataset) as loader:
        return loader.dataset.classes


def one_sample(folder, text, **options):
    write_image(folder / "0.jpg", 40, 20)
    write_text(folder / "0.txt", text)
    return read({"type": "yolo", "path": str(folder), **options})[0]


@pytest.mark.parametrize(
    ("images", "labels"),
    [
        ("images/train", "labels/train"),
        ("train/images", "train/labels"),
        ("images/set/images/a", "images/set/labels/a"),
        ("JPEGImages", "labels"),
        ("images", "images"),
        ("obj", "obj"),
    ],
)
def test_label_files_are_found(tmp_path, images, labels):
    samples = read(small_yolo(tmp_path, images=images, labels=labels))
    assert [s["labels"].tolist() for s in samples] == LABELS
    assert list(samples[0]) == ["image", "boxes", "labels"] and samples[0]["boxes"].shape == (0, 4)
    assert np.allclose(samples[2]["boxes"], [[15.75, 12, 26.25, 18], [15.75, 9, 26.25, 21]])


def test_label_files_elsewhere_and_behind_a_link(tmp_path):
    dataset = small_yolo(tmp_path, images="photos", labels="set/labels")
    with pytest.raises(stoker.Error, match=r"no image in .*photos has a label file.*set `labels`"):
        read(dataset)
    assert lists({**dataset, "labels": str(tmp_path / "set/labels")}) == LABELS
    (tmp_path / "set/images").symlink_to(tmp_path / "photos")
    assert lists({**dataset, "path": str(tmp_path / "set/images")}) == LABELS


def test_what_is_left_over_is_told(tmp_path):
    dataset = small_yolo(tmp_path)
    (tmp_path / "labels/train/1.txt").rename(tmp_path / "labels/train/1.jpg.txt")
    with pytest.warns(match=r"1 of the label files belong to no image.*1\.jpg\.txt"):
        read(dataset)
    dataset = small_yolo(tmp_path / "b")
    small_yolo(tmp_path / "b", images="images/val", labels="labels/val")
    with pytest.warns(match="those that are held out"):
        read({**dataset, "path": str(tmp_path / "b")})


@pytest.mark.parametrize(
    "text",
    [
        "path: .\ntrain: images/train\nval: images/val\nnames: {1: dog, 0: cat}",
        "train: ../images/train\nval: ../images/val\nnc: 2\nnames: ['cat', 'dog']",
        "path: ../datasets/gone\ntrain: [images/train]\nvalid: images/val/\nnames: [cat, dog]",
        "path: D:\\data\ntrain: images\\train\nval: val.txt\nnames: [cat, dog]",
    ],
)
def test_data_yaml(tmp_path, text):
    folder = small_yolo(tmp_path)
    small_yolo(tmp_path, 3, "images/val", "labels/val")
    write_text(tmp_path / "val.txt", "".join(f"./images/val/{i}.jpg\r\n" for i in range(3)))
    dataset = {"type": "yolo", "path": str(write_text(tmp_path / "data.yaml", text))}
    assert lists(dataset) == LABELS and lists({**dataset, "split": "val"}) == LABELS[:3]
    assert classes_of(dataset) == classes_of(folder) == ["cat", "dog"]
    assert lists({**dataset, "classes": ["background", "dog"]}) == [[], [], [1]] * 2
    with pytest.raises(stoker.Error, match="has no `test`"):
        read({**dataset, "split": "test"})


def test_darknets_lists(tmp_path):
    dataset = small_yolo(tmp_path, images="obj", labels="obj")
    assert classes_of(dataset) is None
    assert classes_of({**dataset, "names": ["a", "b"]}) == ["a", "b"]
    write_text(tmp_path / "obj.names", "\ufeffcat\r\nsea lion\r\n\r\n")
    listed = write_text(tmp_path / "train.txt", "data/obj/2.jpg\n\ndata/obj/0.jpg\n")
    assert lists({**dataset, "path": str(listed)}) == [[0, 1], []]
    assert classes_of({**dataset, "path": str(listed)}) == ["cat", "sea lion"]


@pytest.mark.parametrize(
    "text",
    [
        "1 0.5 0.5 0.25 0.5",
        "\ufeff\r\n  1\t0.5  .5 2.5e-01 0.5 \r\n\r\n",
        "1.0 0,5 0,5 0,25 0,5\r",
        "1 0.5 0.5 0.25 0.5\n".encode("utf-16"),
        "# a polygon\n1 0.375 0.25 0.625 0.25 0.5 0.75",
    ],
)
def test_lines_as_they_are_saved(tmp_path, text):
    sample = one_sample(tmp_path, text)
    assert sample["labels"].tolist() == [1] and sample["boxes"].tolist() == [[15, 5, 25, 15]]


def test_poses(tmp_path):
    write_text(tmp_path / "data.yaml", "kpt_shape: [2, 3]\nnames: [person]")
    line = "0 0.5 0.5 0.25 0.5 0.25 0.5 2 0 0 0"
    assert one_sample(tmp_path, line)["boxes"].tolist() == [[15, 5, 25, 15]]
    points = one_sample(tmp_path, line, keypoints=True)["keypoints"]
    assert points.tolist() == [[[10, 10, 2], [0, 0, 0]]]
    flat = one_sample(tmp_path, "0 0.5 0.5 1 1 0.25 0.5 -1 -1", keypoints=True, points=[2, 2])
    assert flat["keypoints"][0, 0].tolist() == [10, 10, 1] and flat["keypoints"][0, 1, 2] == 0


@pytest.mark.parametrize(
    ("line", "options", "message"),
    [
        ("cat 0.5 0.5 0.1 0.1", {}, "'cat' is not a number"),
        ("0,0.5,0.5,0.1,0.1", {}, "with spaces between them"),
        ("0.5 0.5 0.1 0.1 1", {}, "0.5 is not a class's number"),
        ("0 20 10 8 8", {}, "20 is no fraction"),
        ("0 0.5 0.5 -0.1 0.1", {}, "negative"),
        ("0 0.5 0.5 0.1 nan", {}, "not a number"),
        ("0 0.5 0.5 0.1 0.1 0.93", {}, "confidence"),
        ("0 0.5 0.5 0.1 0.1 0.5 0.5 2 0.5 0.5 2", {}, "need `points`"),
        ("0 0.5 0.5 0.1 0.1", {"points": [2, 3]}, "2 keypoints"),
        ("0 0.5 0.5 0.1 0.1", {"masks": True}, "needs a polygon"),
        ("2 0.5 0.5 0.1 0.1", {"names": ["a", "b"]}, "no class 2"),
    ],
)
def test_a_wrong_line_is_named(tmp_path, line, options, message):
    with pytest.raises(stoker.Error, match=rf"0\.txt:2: .*{message}"):
        one_sample(tmp_path, f"\n{line}\n", **options)


def test_a_label_file_that_goes_is_no_empty_one(tmp_path):
    with open_loader(small_yolo(tmp_path)) as loader:
        (tmp_path / "labels/train/4.txt").unlink()
        with pytest.raises(stoker.Error, match=r"4\.txt"):
            list(loader)


@pytest.mark.parametrize(
    ("options", "box"),
    [
        ({"exif": "apply"}, [0, 0, 10, 10]),
        ({}, [0, 10, 10, 20]),
        ({"upright": False}, [0, 0, 20, 5]),
        ({"upright": False, "exif": "apply"}, [15, 0, 20, 20]),
    ],
)
def test_turned_photos(tmp_path, options, box):
    write_image(tmp_path / "0.jpg", 40, 20, orientation=6)
    write_text(tmp_path / "0.txt", "0 0.25 0.125 0.5 0.25")
    assert lists({"type": "yolo", "path": str(tmp_path), **options}, "boxes") == [[box]]
