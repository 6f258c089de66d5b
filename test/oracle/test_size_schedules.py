"""In each epoch, a loader with a schedule gives what one with that epoch's size gives."""

import tarfile

import numpy as np
import pytest
from PIL import Image

SCHEDULE = {"by_epoch": {"3": 6, "0": 8, "1": [20, 14]}}
SIZES = [8, [20, 14], [20, 14], 6]
FLOATS = {"output": {"dtype": "float32", "layout": "chw"}}


@pytest.fixture
def photos(stoker):
    stoker.needs("JPEG")
    for i in range(7):
        folder = stoker.folder / "photos" / f"class{i % 2}"
        folder.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(i).integers(0, 256, (24 + i, 32 - i, 3), np.uint8)
        Image.fromarray(pixels).save(folder / f"{i}.jpg")
    with tarfile.open(stoker.folder / "photos.tar", "w") as tar:
        for path in sorted(stoker.folder.glob("photos/*/*")):
            tar.add(path, path.name)
    return {"dataset": {"type": "images", "path": "photos"}, "batch_size": 3, "shuffle": True}


def by_epoch(stoker, config):
    """For each epoch the lines of the dump, which have each batch's digest."""
    lines = stoker.lines(config, "--batches", 4 * len(SIZES))
    epochs = [[x for x in lines if int(x.split()[0]) == epoch] for epoch in range(len(SIZES))]
    assert all(epochs)
    return epochs


def crop(size):
    return {"image": [{"random_resized_crop": {"size": size}}, "random_flip", FLOATS]}


def views(size):
    return {
        "a": {"from": "image", "count": 2, "steps": crop(size)["image"]},
        "b": {"from": "a", "steps": [{"pad": 1}]},
        "c": {"from": "image", "follow": "b", "as": "image", "scale": 2, "fit": True},
    }


def choices(size):
    return {"image": [{"one_of": [{"center_crop": {"size": size}}, {"fit": {"size": size}}]}]}


STREAM = {"type": "tar", "path": "photos.tar", "stream": True, "fields": {"image": "jpg"}}


@pytest.mark.parametrize(
    ("transforms", "options"),
    [
        (crop, {"workers": 0}),
        (crop, {"workers": 2, "prefetch": 8, "pixel_cache": "1MiB", "tail": "pad"}),
        (crop, {"workers": 2, "start": "spawn", "rank": 1, "world_size": 2}),
        (crop, {"workers": 2, "batch_transforms": ["mixup_or_cutmix"]}),
        (crop, {"workers": 2, "dataset": STREAM}),
        (crop, {"workers": 2, "dataset": STREAM, "epoch_steps": 4}),
        (crop, {"workers": 2, "dataset": STREAM, "epoch_steps": 4, "job_lanes": 1}),
        (views, {"workers": 2}),
        (choices, {"workers": 1}),
    ],
)
def test_each_epoch_has_its_size(stoker, photos, transforms, options):
    got = by_epoch(stoker, photos | options | {"transforms": transforms(SCHEDULE)})
    for epoch, size in enumerate(SIZES):
        plain = photos | options | {"transforms": transforms(size), "start": "fork"}
        assert got[epoch] == by_epoch(stoker, plain)[epoch]


def test_a_shorter_side_and_a_crop_have_schedules_of_their_own(stoker, photos):
    def steps(side, kept):
        transforms = {"image": [{"resize": {"size": side}}, {"center_crop": {"size": kept}}]}
        return by_epoch(stoker, photos | {"transforms": transforms})

    got = steps({"by_epoch": {"0": 10, "1": 16}}, {"by_epoch": {"0": 8, "2": 14}})
    assert got == [steps(10, 8)[0], steps(16, 8)[1], *steps(16, 14)[2:]]


@pytest.mark.parametrize("taken", [2, 3, 4])
def test_a_run_resumes_at_the_size_of_its_epoch(stoker, photos, taken):
    config = photos | {"transforms": crop(SCHEDULE), "workers": 2}
    whole = stoker.lines(config, "--batches", 12)
    before = stoker.lines(config, "--batches", taken, "--save-state", "state.json")
    after = stoker.lines(config, "workers=1", "--batches", 12 - taken, "--resume", "state.json")
    assert before + after == whole


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([{"center_crop": {"size": {"0": 8}}}], "such as {by_epoch: {0: 128, 10: 224}}"),
        ([{"center_crop": {"size": {"by_epoch": [8, 9]}}}], "such as {by_epoch"),
        ([{"center_crop": {"size": {"by_epoch": {"1": 8}}}}], "give epoch 0 a size"),
        ([{"center_crop": {"size": {"by_epoch": {"0": 8, "x": 9}}}}], "the number of an epoch"),
        ([{"center_crop": {"size": {"by_epoch": {"0": 8, "00": 9}}}}], "epoch 0 has two sizes"),
        ([{"center_crop": {"size": {"by_epoch": {"0": 8, "5": 0}}}}], "size.by_epoch.5"),
        ([{"resize": {"size": SCHEDULE}}], "in one of these ways"),
        ([{"resize": {"size": {"by_epoch": {"0": 8, "1": 12}}, "max_size": 10}}], "greater than"),
        ([{"center_crop": 10}, {"random_crop": {"size": SCHEDULE}}], "from epoch 1"),
    ],
)
def test_mistakes_show_at_the_start(stoker, photos, steps, message):
    assert message in stoker.error(photos | {"transforms": {"image": steps}}, "--batches", 1)


def test_buckets_by_length_in_a_stream(stoker, photos):
    rows = [f"{path},{'x' * n}" for n, path in enumerate(stoker.folder.glob("photos/*/*"), 1)]
    (stoker.folder / "rows.csv").write_text("\n".join(["image,text", *rows]))
    fields = {name: {"from": name, "as": name} for name in ("image", "text")}
    dataset = {"type": "table", "path": "rows.csv", "stream": True, "fields": fields}
    config = photos | {"dataset": dataset, "bucket": {"by": "text", "budget": 99}}
    got = by_epoch(stoker, config | {"transforms": crop(SCHEDULE)})
    assert got[1] == by_epoch(stoker, config | {"transforms": crop(SIZES[1])})[1]
    endless = config | {"transforms": crop(SCHEDULE), "epoch_steps": 2}
    assert "across the ends of epochs" in stoker.error(endless)


def test_validation_is_warned_of_a_schedule(stoker, photos):
    transforms = {"image": [{"center_crop": {"size": SCHEDULE}}]}
    config = photos | {"transforms": transforms, "validation": {"shuffle": False}}
    assert "still runs with `by_epoch`" in stoker.run("dump", config, "part=validation").stderr
