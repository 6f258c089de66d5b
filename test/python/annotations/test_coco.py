"""The `coco` dataset's options, the files that people have, and wrong ones."""

import gzip
import json

import pytest
import stoker
from annotated_data import coco_dataset, lists, open_loader, read, small_coco, write_image

LABELS = [[], [7], [7, 2]] * 2


def test_the_fields_and_the_classes(tmp_path):
    dataset = coco_dataset(tmp_path, small_coco(tmp_path))
    samples = read(dataset)
    assert list(samples[0]) == ["image", "boxes", "labels", "image_id"]
    assert samples[0]["boxes"].shape == (0, 4)
    assert samples[2]["boxes"].tolist() == [[4, 3.5, 24, 13.75], [4, 4.5, 24, 14.75]]
    assert [s["image_id"] for s in samples] == [100, 99, 98, 97, 96, 95]
    with open_loader(dataset) as loader:
        assert loader.dataset.classes == ["", "", "cat", "", "émeu", "", "", "dog"]
        assert loader.dataset.class_to_idx == {"cat": 2, "émeu": 4, "dog": 7}
        assert loader.dataset.paths[1] == str(tmp_path / "images/1.jpg")
        assert loader.dataset.targets is None


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({}, LABELS),
        ({"crowd": "drop"}, [[], [7], [7]] * 2),
        ({"empty": "drop"}, [[7], [7, 2]] * 2),
        ({"classes": ["background", "cat", "dog"]}, [[], [2], [2, 1]] * 2),
        ({"classes": ["cat"], "empty": "drop", "masks": True}, [[0]] * 2),
    ],
)
def test_choosing_objects_and_images(tmp_path, options, labels):
    assert lists(coco_dataset(tmp_path, small_coco(tmp_path), **options)) == labels


def respell(document, change):
    for annotation in document["annotations"]:
        annotation.update(change(annotation))
    return json.dumps(document)


SPELLINGS = {
    "indented": lambda d: json.dumps(d, indent="\t", sort_keys=True).replace("\n", "\r\n"),
    "marked": lambda d: json.dumps(d, ensure_ascii=False).encode("utf-8-sig"),
    "utf-16": lambda d: json.dumps(d, ensure_ascii=False).encode("utf-16"),
    "gzipped": lambda d: gzip.compress(json.dumps(d).encode()),
    "nan elsewhere": lambda d: json.dumps({"info": {'"]}\\': [float("nan")]}, **d}),
    "reals": lambda d: respell(d, lambda a: {k: float(a[k]) for k in ("image_id", "category_id")}),
    "quoted": lambda d: respell(
        d, lambda a: {"image_id": str(a["image_id"]), "bbox": list(map(str, a["bbox"]))}
    ),
    "bools": lambda d: respell(d, lambda a: {"iscrowd": bool(a["iscrowd"])}),
    "bare polygon": lambda d: respell(d, lambda a: {"segmentation": a["segmentation"][0]}),
    "backslashes": lambda d: json.dumps(d).replace('"file_name": "', r'"file_name": "..\\images\\'),
    "lvis": lambda d: json.dumps(d).replace('"file_name": "', '"coco_url": "http://x.test/images/'),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_other_spellings_give_the_same(tmp_path, spelling):
    def everything(text):
        samples = read(coco_dataset(tmp_path, text, masks=True, crowd="flag"))
        return [{name: value.tolist() for name, value in s.items()} for s in samples]

    document = small_coco(tmp_path, 3)
    assert everything(document) == everything(SPELLINGS[spelling](document))


def test_values_that_straddle_the_pieces_in_which_the_file_is_read(tmp_path):
    document = small_coco(tmp_path, 2)
    document["images"][1]["file_name"] = "é\\.jpg"
    write_image(tmp_path / "images/é\\.jpg", 41, 30)
    text = json.dumps(document)
    for cut in [*range(65, 100, 2), *range(text.index("bbox"), text.index("iscrowd"), 2)]:
        dataset = coco_dataset(tmp_path, " " * (65536 - cut) + text)
        assert lists(dataset, "boxes", cache_dir="off") == [[], [[3, 3.5, 23, 13.75]]]


def test_the_index_is_kept_until_the_file_changes(tmp_path):
    document, cache = small_coco(tmp_path), tmp_path / "cache"
    dataset = coco_dataset(tmp_path, document)
    assert lists(dataset, cache_dir=str(cache)) == LABELS
    (index,) = cache.glob("coco-*.index")
    built = index.stat().st_ino
    assert lists(dataset, cache_dir=str(cache)) == LABELS and index.stat().st_ino == built
    document["annotations"][0]["category_id"] = 4
    assert lists(coco_dataset(tmp_path, document), cache_dir=str(cache))[1] == [4]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bbox": [1, 2, 3]}, "annotation 1 has a `bbox` that is not four numbers"),
        ({"bbox": [1, 2, 3, float("nan")]}, "not four numbers"),
        ({"bbox": [1, 2, -3, 4]}, "negative width"),
        ({"category_id": "dog"}, "no whole number as its `category_id`"),
        ({"keypoints": [1, 2]}, "a visibility for each point"),
        ({"segmentation": [[1, 2, 3]]}, "odd count"),
        ({"segmentation": [[1, 2, 3, 1e30, 5, 6]]}, "far outside"),
        ({"segmentation": {"size": [30, 41], "counts": [5, 5]}}, "do not add up"),
        ({"segmentation": {"size": [30, 41], "counts": "b'~~'"}}, "no run lengths"),
        ({"segmentation": {"size": [41, 30], "counts": [1230]}}, r"`size` is \[41, 30\]"),
    ],
)
def test_a_wrong_annotation_makes_only_its_image_bad(tmp_path, change, message):
    document = small_coco(tmp_path)
    document["annotations"][0].update(change)
    dataset = coco_dataset(tmp_path, document, masks=True, keypoints=True)
    with pytest.raises(stoker.Error, match=rf"1\.jpg.*a\.json.*{message}"):
        read(dataset)
    with open_loader(dataset, on_error="replace") as loader:
        assert [bool(batch.valid[0]) for batch in loader] == [True, False, True, True, True, True]


def test_an_image_that_was_resized_since_it_was_annotated_is_bad(tmp_path):
    dataset = coco_dataset(tmp_path, small_coco(tmp_path))
    write_image(tmp_path / "images/1.jpg", 20, 15)
    with pytest.raises(stoker.Error, match=r"1\.jpg.*41x30"):
        read(dataset)


def without(document, key):
    for annotation in document["annotations"]:
        del annotation[key]
    return document


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda d: json.dumps(d)[:-40], {}, r"a\.json:1:\d+: the file ends before"),
        (lambda d: "", {}, "the file is empty"),
        (lambda d: str(d), {}, "a key in double quotes"),
        (lambda d: json.dumps(d, indent=1).replace("30\n", "30,\n"), {}, r"a\.json:8:3: "),
        (lambda d: d["annotations"], {}, "the file is a list"),
        (lambda d: json.dumps(d) * 2, {}, "more follows"),
        (lambda d: {**d, "images": d["images"] * 2}, {}, "two images have the id 100"),
        (lambda d: {**d, "images": []}, {}, "lists no `images`"),
        (lambda d: {**d, "images": d["images"][:1]}, {}, "no annotation's `image_id`"),
        (lambda d: {**d, "categories": [{"id": 1, "name": n} for n in "ab"]}, {}, "is both"),
        (lambda d: without(d, "bbox"), {}, "no annotation has a `bbox`"),
        (lambda d: without(d, "segmentation"), {"masks": True}, "take out `masks`"),
        (lambda d: without(d, "keypoints"), {"keypoints": True}, "person_keypoints"),
        (lambda d: json.dumps(d).replace(".jpg", ".png"), {}, "set `root`"),
        (lambda d: d, {"root": "/"}, "they are in .*/images"),
        (lambda d: d, {"path": "/"}, "this is a folder"),
        (lambda d: d, {"classes": ["dgo"]}, "unknown class 'dgo'.*dog"),
        (lambda d: d, {"classes": ["émeu"], "empty": "drop"}, "none would be left"),
    ],
)
def test_a_wrong_file_or_option_is_refused_at_open(tmp_path, change, options, message):
    with pytest.raises(stoker.Error, match=message):
        open_loader(coco_dataset(tmp_path, change(small_coco(tmp_path)), **options))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: {**d, "images": d["images"][:3]}, "3 of the annotations are left out"),
        (lambda d: {**d, "categories": d["categories"][1:]}, "7, which `categories` lacks"),
        (lambda d: {"images": d["images"]}, "no image has objects"),
        (lambda d: json.dumps(d).replace('id": 99', 'id": "b"'), "each image's position"),
    ],
)
def test_what_is_doubtful_is_told(tmp_path, change, message):
    with pytest.warns(match=message):
        assert read(coco_dataset(tmp_path, change(small_coco(tmp_path))))


def test_image_ids_are_not_taken_for_classes(tmp_path):
    with pytest.raises(stoker.Error, match="none for a whole image"):
        open_loader(coco_dataset(tmp_path, small_coco(tmp_path)), weights="balanced")
