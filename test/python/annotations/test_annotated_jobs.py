"""Both datasets with the loader's other features."""

import json
import shutil

import pytest
import stoker
from annotated_data import coco_dataset, lists, open_loader, small_coco, small_yolo

STEPS = {"image": [{"random_resized_crop": 16}, "random_flip"]}


@pytest.fixture(params=["coco", "yolo"])
def dataset(request, tmp_path):
    if request.param == "yolo":
        return small_yolo(tmp_path / "data", 12)
    return coco_dataset(tmp_path / "data", small_coco(tmp_path / "data", 12), masks=True)


def job(dataset, **options):
    return open_loader(dataset, transforms=STEPS, shuffle=True, batch_size=3, **options)


def epoch(loader):
    return [
        {"index": batch.index.tolist(), **{name: value.tolist() for name, value in batch.items()}}
        for batch in loader
    ]


def whole(dataset, **options):
    with job(dataset, **options) as loader:
        return epoch(loader)


def indices(batches):
    return [i for batch in batches for i in batch["index"]]


@pytest.mark.filterwarnings("ignore:validation still runs")
def test_workers_ranks_and_parts(dataset):
    assert whole(dataset) == whole(dataset, workers=2) == whole(dataset, workers=1, start="spawn")
    ranks = [whole(dataset, rank=rank, world_size=2) for rank in range(2)]
    split = {"validation": 0.25}
    parts = [whole(dataset, split=split, part=part) for part in ("train", "validation")]
    for first, second in ranks, parts:
        assert sorted(indices(first + second)) == list(range(12))
    assert sorted(indices(whole(dataset, subset=[7, 2]))) == [2, 7]


def test_a_state_resumes_on_a_copy_in_a_bucket(dataset, tmp_path, server):
    with job(dataset) as loader:
        next(iter(loader))
        state = loader.state_dict()
    remote = {**dataset, "path": dataset["path"].replace(f"{tmp_path}/", "s3://")}
    with job(remote, workers=2) as loader:
        loader.load_state_dict(state)
        assert epoch(loader) == whole(dataset)[1:]


def test_a_state_of_other_data_is_refused(dataset, tmp_path):
    with job(dataset) as loader:
        state = loader.state_dict()
    if dataset["type"] == "yolo":
        shutil.move(f"{dataset['path']}/0.jpg", f"{dataset['path']}/00.jpg")
    else:
        document = small_coco(tmp_path / "data", 12)
        document["images"].reverse()
        coco_dataset(tmp_path / "data", document)
    with job(dataset) as loader, pytest.raises(stoker.Error, match="data"):
        loader.load_state_dict(state)


@pytest.mark.filterwarnings("ignore:.*no field 'image_id'")
def test_a_mix_gives_each_name_one_label(tmp_path):
    coco = coco_dataset(tmp_path, small_coco(tmp_path, 3))
    yolo = {**small_yolo(tmp_path / "yolo", 3), "names": ["cat", "ant"]}
    mix = {"type": "mix", "datasets": [{**source, "weight": 1} for source in (coco, yolo)]}
    with open_loader(mix) as loader:
        names = loader.dataset.classes
    found = sorted([names[label] for label in labels] for labels in lists(mix))
    assert found == [[], [], ["cat"], ["cat", "ant"], ["dog"], ["dog", "cat"]]
    assert sorted(lists(mix, "boxes")) == sorted(lists(coco, "boxes") + lists(yolo, "boxes"))


def test_a_mix_refuses_points_that_are_named_differently(tmp_path):
    sources = []
    for names in "ab", "ba":
        document = small_coco(tmp_path / names, 2)
        document["categories"] = [{"id": 7, "name": "dog", "keypoints": list(names)}]
        sources.append(coco_dataset(tmp_path / names, document, keypoints=True, weight=1))
    with pytest.raises(stoker.Error, match="name the points of 'keypoints' differently"):
        open_loader({"type": "mix", "datasets": sources})


@pytest.mark.parametrize(
    "options",
    [
        {"transforms": {"image": [{"resize": 8}], "boxes": {"follow": "off"}}},
        {"map": lambda sample: sample},
        {"transforms": {"boxes": [lambda boxes: boxes]}},
        {"pixel_cache": "16MiB"},
    ],
)
def test_fractions_never_reach_the_user(tmp_path, options):
    dataset = small_yolo(tmp_path)
    assert lists(dataset, "boxes", **options) == lists(dataset, "boxes")


def mix_of(*sources):
    return {"type": "mix", "datasets": [{**source, "weight": 1} for source in sources]}


@pytest.mark.parametrize("order", [1, -1])
def test_a_table_mixes_with_yolo(tmp_path, order):
    yolo = {**small_yolo(tmp_path, 3), "names": ["cat", "ant"]}
    row = {"image": f"{yolo['path']}/0.jpg", "boxes": [[1, 1, 5, 5]], "labels": ["bee"]}
    (tmp_path / "t.jsonl").write_text(json.dumps(row))
    kinds = {"image": "image", "boxes": "boxes", "labels": "class_list"}
    fields = {name: {"as": kind} for name, kind in kinds.items()}
    fields["boxes"]["format"] = "xyxy"
    table = {"type": "table", "path": str(tmp_path / "t.jsonl"), "fields": fields}
    mix = mix_of(*[yolo, table][::order])
    assert sorted(lists(mix, weights="off")) == [[], [1], [2], [2, 0]]


@pytest.mark.parametrize(
    ("second", "message"),
    [({"names": ["background", "ant"]}, "label 0 is 'ant'"), ({}, "only some sources")],
)
def test_a_mix_says_when_labels_lose_their_meaning(tmp_path, second, message):
    yolo = small_yolo(tmp_path, 3)
    with pytest.warns(match=message):
        lists(mix_of({**yolo, "names": ["background", "cat"]}, {**yolo, **second}))


def test_max_length_does_not_part_boxes_from_labels_in_silence(tmp_path):
    yolo, one = small_yolo(tmp_path, 3), {"pad": {"max_length": 1}}
    with pytest.raises(stoker.ConfigError, match="'boxes' with fewer objects than 'labels'"):
        open_loader(yolo, collate={"boxes": one})
    with open_loader(yolo, collate={"boxes": one, "labels": one}, batch_size=3) as loader:
        (batch,) = loader
        assert batch["boxes"].shape[:2] == batch["labels"].shape == (3, 1)


@pytest.mark.parametrize("options", [{}, {"workers": 2}, {"map": dict}])
def test_max_length_that_cuts_an_image_under_its_objects_is_an_error(tmp_path, options):
    yolo = small_yolo(tmp_path, 3)  # 40, 41 and 42 pixels wide
    assert len(lists(yolo, collate={"image": {"pad": {"max_length": 42}}}, **options)) == 3
    with pytest.raises(stoker.DataError, match=r"2.jpg.* would cut it, and 'boxes' would not"):
        lists(yolo, collate={"image": {"pad": {"max_length": 41}}}, **options)


def test_max_length_may_cut_a_view_that_no_objects_follow(tmp_path):
    views = {"image": [], "other": {"from": "image", "steps": []}, "boxes": {"follow": "image"}}
    cut = {"other": {"pad": {"max_length": 8}}}
    assert len(lists(small_yolo(tmp_path, 3), transforms=views, collate=cut)) == 3


def test_a_stray_file_brings_advice_that_yolo_can_take(tmp_path):
    yolo = small_yolo(tmp_path, 3)
    shutil.copy(f"{yolo['path']}/0.jpg", f"{yolo['path']}/0.xml")
    with pytest.warns(match="0.xml; move them elsewhere"):
        lists(yolo)


def test_a_format_that_cannot_be_decoded_brings_such_advice_too(tmp_path):
    yolo = small_yolo(tmp_path, 3)
    shutil.copy(f"{yolo['path']}/1.jpg", f"{yolo['path']}/1.avif")
    with pytest.warns(match="convert them, or move them elsewhere to leave them out"):
        open_loader(yolo).close()


def test_a_first_function_that_turns_fractions_into_pixels_is_caught(tmp_path):
    in_pixels = stoker.Map(lambda sample: sample | {"boxes": sample["boxes"] * 64}, first=True)
    with pytest.raises(stoker.DataError, match="as fractions of the image"):
        lists(small_yolo(tmp_path), "boxes", map=in_pixels)


def test_so_is_one_that_does_that_to_keypoints(tmp_path):
    yolo = small_yolo(tmp_path, 2) | {"keypoints": True, "points": [2, 3]}
    (tmp_path / "labels/train/1.txt").write_text("0 0.5 0.5 0.2 0.2 0.5 0.5 2 99 99 0\n")
    assert lists(yolo, "keypoints", map=stoker.Map(dict, first=True))[1][0][0] == [20.5, 15, 2]
    in_pixels = stoker.Map(lambda s: s | {"keypoints": s["keypoints"] * 30}, first=True)
    with pytest.raises(stoker.DataError, match="keypoints as fractions of the image"):
        lists(yolo, "keypoints", map=in_pixels)
