"""Buckets by aspect ratio, against Pillow and a plain model of the grouping."""

import io
import json
import math
import random
import shutil
import tarfile
from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageOps

SHAPES = [[16, 16], [12, 20], [20, 12], [8, 32]]
COUNT = 61


def nearest(size):
    width, height = size
    return tuple(min(SHAPES, key=lambda s: abs(math.log(s[1] / s[0] * height / width))))


def fitted(image, shape, corner=None):
    height, width = shape
    scale = max(height / image.height, width / image.width)
    size = int(image.width * scale + 0.5), int(image.height * scale + 0.5)
    top, left = corner or ((size[1] - height) // 2, (size[0] - width) // 2)
    resized = image.convert("RGB").resize(size, Image.BILINEAR)
    return np.asarray(resized)[top : top + height, left : left + width]


def turned(orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    return exif


@pytest.fixture(scope="module")
def made_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    rng, upright, rows = random.Random(1), [], ["file,height,width,number"]
    (folder / "data").mkdir()
    shards = [tarfile.open(folder / f"{k}.tar", "w") for k in range(2)]  # noqa: SIM115
    for number in range(COUNT):
        pixels = np.random.default_rng(number).integers(0, 256, (3, 3, 3), np.uint8)
        image = Image.fromarray(pixels).resize((rng.randint(17, 70), rng.randint(17, 40)))
        path = folder / f"data/{number:02}.jpg"
        image.save(path, exif=turned(rng.choice([1, 1, 3, 6, 8])))
        upright.append(ImageOps.exif_transpose(Image.open(path)))
        shards[2 * number // COUNT].add(path, path.name)
        label = tarfile.TarInfo(f"{number:02}.cls")
        label.size = 2
        shards[2 * number // COUNT].addfile(label, io.BytesIO(b"%02d" % number))
        rows.append(f"data/{path.name},{upright[-1].height},{upright[-1].width},{number}")
    for shard in shards:
        shard.close()
    (folder / "table.csv").write_text("\n".join(rows))
    return folder, upright


@pytest.fixture
def images(stoker, made_once):
    """Upright. They lie in the folder `data`, in `0.tar` and `1.tar`, and are listed in a table."""
    stoker.needs("JPEG")
    shutil.copytree(made_once[0], stoker.folder, dirs_exist_ok=True)
    return made_once[1]


FOLDER = {"type": "images", "path": "data", "flat": True}
TAR = {"type": "tar", "path": "{0,1}.tar", "fields": {"image": "jpg", "number": "cls"}}
NUMBERS = {name: {"as": "int"} for name in ("height", "width", "number")}
TABLE = {
    "type": "table",
    "path": "table.csv",
    "fields": {"image": {"from": "file", "as": "image"}, **NUMBERS},
}
COLUMNS = {"height": "height", "width": "width"}
STREAM = {**TAR, "stream": True}


def job(dataset, bucket=(), **options):
    return {
        "dataset": {**dataset, "exif": "apply"},
        "bucket": {"shapes": SHAPES, **dict(bucket)},
        "transforms": {"image": [{"fit": {"size": "bucket"}}]},
        "batch_size": 4,
        "shuffle": True,
        "workers": 2,
        **options,
    }


def numbers(batch):
    return batch.get("number", batch["_index"])[batch["_valid"]].tolist()


def check_pixels(batch, images):
    for number, pixels in zip(numbers(batch), batch["image"][batch["_valid"]], strict=True):
        assert np.abs(pixels.astype(int) - fitted(images[number], pixels.shape[:2])).max() <= 2


@pytest.mark.parametrize(
    ("dataset", "bucket"), [(FOLDER, {}), (TAR, {}), (TABLE, {}), (TABLE, COLUMNS), (STREAM, {})]
)
def test_each_image_comes_once_in_its_nearest_shape(stoker, images, dataset, bucket):
    batches = stoker.batches(job(dataset, bucket))
    assert sorted(n for batch in batches for n in numbers(batch)) == list(range(COUNT))
    for batch in batches:
        assert "image_shapes" not in batch
        assert {nearest(images[n].size) for n in numbers(batch)} == {batch["image"].shape[1:3]}
        check_pixels(batch, images)
    sizes = Counter(nearest(image.size) for image in images)
    assert len(sizes) == len(SHAPES)
    if dataset is not STREAM:
        assert len(batches) == sum(-(-count // 4) for count in sizes.values())


@pytest.mark.parametrize("dataset", [FOLDER, STREAM])
def test_leftovers_are_padded_or_merged(stoker, images, dataset):
    padded = stoker.batches(job(dataset, tail="pad"))
    assert {len(batch["image"]) for batch in padded} == {4}
    assert sum(len(numbers(batch)) for batch in padded) == COUNT
    assert not any(batch["image"][~batch["_valid"]].any() for batch in padded)

    merged = stoker.batches(job(dataset, {"leftovers": "merge"}))
    windows = 2 if dataset is STREAM else 1
    assert sum(len(batch["image"]) < 4 for batch in merged) == windows
    assert sorted(n for batch in merged for n in numbers(batch)) == list(range(COUNT))
    strays = 0
    for batch in merged:
        check_pixels(batch, images)
        strays += sum(nearest(images[n].size) != batch["image"].shape[1:3] for n in numbers(batch))
    assert 0 < strays <= windows * len(SHAPES) * 2

    full = stoker.batches(job(dataset, {"leftovers": "merge"}, tail="drop"))
    assert {len(batch["image"]) for batch in full} == {4}
    assert len(full) == (14 if dataset is STREAM else 15)


def test_an_endless_stream_fills_its_last_batch_from_the_next_pass(stoker, images):
    config = job(STREAM, {"leftovers": "merge"}, tail="drop", epoch_steps=5, batch_size=40)
    assert [len(batch["image"]) for batch in stoker.batches(config)] == [40] * 5


def test_dropping_leftovers_says_how_many_are_lost(stoker, images):
    lost = sum(count % 8 for count in Counter(nearest(image.size) for image in images).values())
    result = stoker.run("dump", job(FOLDER, tail="drop", batch_size=8))
    assert f"leaves out {lost} of {COUNT} images" in result.stderr
    assert len(result.stdout.splitlines()) == (COUNT - lost) // 8


@pytest.mark.parametrize("config", [job(FOLDER), job(TABLE, COLUMNS, job_lanes=6)])
def test_ranks_take_the_same_number_of_steps_and_share_nothing(stoker, images, config):
    ranks = [stoker.batches({**config, "rank": rank, "world_size": 3}) for rank in range(3)]
    assert len({len(batches) for batches in ranks}) == 1
    short = [batch for batches in ranks for batch in batches if 0 < len(numbers(batch)) < 4]
    assert len(short) <= len(SHAPES)
    seen = [n for batches in ranks for batch in batches for n in numbers(batch)]
    assert sorted(seen) == list(range(COUNT))


@pytest.mark.parametrize(("dataset", "options"), [(FOLDER, {}), (STREAM, {"epoch_steps": 30})])
def test_the_bytes_survive_other_workers_and_a_resume(stoker, images, dataset, options):
    config = job(dataset, **options)
    config["transforms"]["image"] = [{"fit": {"size": "bucket", "crop": "random"}}, "random_flip"]
    whole = stoker.lines(config, "--batches", 40)
    assert stoker.lines({**config, "workers": 0}, "--batches", 40) == whole
    assert (
        stoker.lines({**config, "start": "spawn", "pixel_cache": "8MiB"}, "--batches", 40) == whole
    )
    stoker.lines(config, "--batches", 7, "--save-state", "state.json")
    rest = stoker.lines({**config, "workers": 1}, "--resume", "state.json", "--batches", 20)
    assert rest == whole[7:27]
    config["bucket"]["shapes"] = SHAPES[:3]
    assert "bucket.shapes" in stoker.error(config, "--resume", "state.json")


@pytest.mark.parametrize("lanes", ["auto", 1])
def test_a_bad_image_keeps_its_batch_whole(stoker, images, lanes):
    (stoker.folder / "data/05.jpg").write_text("<html>")
    cut = stoker.folder / "data/09.jpg"
    cut.write_bytes(cut.read_bytes()[:-20])
    config = job(FOLDER, job_lanes=lanes)
    assert ".jpg: field 'image'" in stoker.error(config)
    batches = stoker.batches({**config, "on_error": "replace", "max_errors": 2})
    assert sum(len(batch["image"]) for batch in batches) == COUNT
    assert set(range(COUNT)) - {n for batch in batches for n in numbers(batch)} == {5, 9}
    checked = stoker.run("check", config)
    assert "05.jpg" in checked.stdout + checked.stderr
    assert "09.jpg" in checked.stdout + checked.stderr


def test_columns_that_contradict_the_image_make_it_bad(stoker, images):
    swapped = job(TABLE, {"height": "width", "width": "height"})
    assert "must give the size after any EXIF turn" in stoker.error(swapped)


def test_a_size_or_a_turn_far_into_the_file_is_found(stoker):
    stoker.needs("JPEG")
    stoker.needs("WEBP")
    (stoker.folder / "data").mkdir()
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (90, 360, 3), np.uint8))
    noise.save(stoker.folder / "data/a.webp", lossless=True, method=0, exif=turned(6))
    noise.save(stoker.folder / "data/b.jpg", icc_profile=bytes(100_000))
    batches = stoker.batches(job(FOLDER))
    assert {b["_index"][0]: b["image"].shape[1:3] for b in batches} == {0: (20, 12), 1: (8, 32)}


def test_a_resolution_gives_the_shapes_that_sdxl_was_trained_on(stoker):
    """At a 32nd of the size."""
    stoker.needs("SPNG")
    shapes = [(512, 2048), (640, 1536), (768, 1344), (832, 1216), (896, 1152), (1024, 1024)]
    shapes = [(a // 32, b // 32) for shape in shapes for a, b in (shape, shape[::-1])]
    (stoker.folder / "data").mkdir()
    for number, (height, width) in enumerate(shapes):
        Image.new("L", (3 * width, 3 * height)).save(stoker.folder / f"data/{number:02}.png")
    config = {**job(FOLDER, batch_size=1), "bucket": {"resolution": 32, "multiple": 2}}
    found = {b["_index"][0]: b["image"].shape[1:3] for b in stoker.batches(config)}
    assert found == dict(enumerate(shapes))


def test_views_and_masks_take_the_shape_too(stoker, images):
    stoker.needs("SPNG")
    rows = []
    for number, image in enumerate(images[:12]):
        Image.new("L", image.size, number).save(stoker.folder / f"{number}.png")
        rows.append(json.dumps({"image": f"data/{number:02}.jpg", "mask": f"{number}.png"}))
    (stoker.folder / "pairs.jsonl").write_text("\n".join(rows))
    fields = {"image": {"as": "image"}, "mask": {"as": "image"}}
    config = job({"type": "table", "path": "pairs.jsonl", "fields": fields})
    config["transforms"] = {
        "image": [{"random_resized_crop": "bucket"}, {"pad": 1}, {"output": {"layout": "chw"}}],
        "small": {"from": "image", "steps": [{"fit": 5}]},
        "mask": {"follow": "image"},
    }
    for batch in stoker.batches(config):
        height, width = nearest(images[batch["_index"][0]].size)
        assert batch["image"].shape[1:] == (3, height + 2, width + 2)
        assert batch["small"].shape[1:] == (5, 5, 3)
        assert batch["mask"].shape[1:] == (height + 2, width + 2)
        assert (batch["mask"][:, 1:-1, 1:-1] == batch["_index"][:, None, None]).all()


@pytest.mark.parametrize("steps", ["fit, flip", "flip, fit", "view"])
def test_the_framing_says_where_the_pixels_came_from(stoker, images, steps):
    fit, flip = {"fit": {"size": "bucket", "crop": "random"}}, {"random_flip": {"p": 1}}
    config = job(FOLDER, subset={"stop": 20})
    config["transforms"] = {
        "image": [flip, fit] if steps == "flip, fit" else [fit, flip],
        **({"small": {"from": "image", "steps": [{"fit": 2}]}} if steps == "view" else {}),
        "time_ids": {"follow": "image", "as": "framing"},
    }
    corners = set()
    for batch in stoker.batches(config):
        for n, pixels, ids in zip(numbers(batch), batch["image"], batch["time_ids"], strict=True):
            *original, top, left, height, width = ids.tolist()
            assert (*original, height, width) == (*images[n].size[::-1], *pixels.shape[:2])
            expected = fitted(ImageOps.mirror(images[n]), (height, width), (top, left))
            assert np.abs(pixels.astype(int) - expected).max() <= 2
            corners.add((top, left))
    assert len(corners) > 4


def test_a_crop_before_a_resize_is_counted_in_pixels_of_the_result(stoker):
    np.save(stoker.folder / "x.npy", np.zeros((1, 40, 100), np.uint8))
    transforms = {
        "x": [{"center_crop": [20, 20]}, {"resize": [10, 40]}, {"pad": [0, 7]}],
        "ids": {"follow": "x", "as": "framing", "steps": [{"output": "float32"}]},
    }
    dataset = {"type": "arrays", "fields": {"x": "x.npy"}}
    (batch,) = stoker.batches({"dataset": dataset, "transforms": transforms})
    assert batch["ids"].dtype == np.float32
    assert batch["ids"].tolist() == [[40, 100, 5 - 7, 80, 24, 40]]


def test_one_shape_keeps_the_plain_order(stoker, images):
    plain = {**job(FOLDER), "bucket": None, "transforms": {"image": [{"fit": [12, 20]}]}}
    assert stoker.lines(job(FOLDER, {"shapes": [[12, 20]]})) == stoker.lines(plain)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bucket": None}, "`size: bucket` needs buckets by aspect ratio"),
        ({"transforms": {"image": [{"fit": 8}]}}, "add `fit: {size: bucket}`"),
        ({"bucket": {"resolution": 100}}, "no multiple of 64"),
        ({"bucket": {"resolution": 64, "shapes": SHAPES}}, "lists the buckets already"),
        ({"bucket": {"resolution": 64, "budget": 9}}, "have `batch_size` rows"),
        ({"bucket": {"multiple": 8}}, "add `resolution` or `shapes`"),
        ({"bucket": {"shapes": [[8, 8], [16, 16]]}}, "has the same ratio"),
        ({"bucket": {"shapes": [8, 8]}}, "expected [height, width]"),
        ({"bucket": {"shapes": SHAPES, "by": "label"}}, "'label' holds numbers"),
        ({"bucket": {"shapes": SHAPES, "height": "label"}}, "name both"),
        ({"bucket": {"shapes": SHAPES, "window": 2}}, "no batch would be full"),
        ({"transforms": {"ids": {"as": "framing"}}}, "name an image under `follow`"),
        ({"transforms": {"ids": {"as": "framing", "follow": "label"}}}, "no image steps"),
        ({"batch_size": 50, "tail": "drop"}, "no bucket has `batch_size` images"),
        ({"job_lanes": 1, "tail": "drop"}, "set `leftovers: merge`"),
        (
            {"transforms": {"image": [{"fit": "bucket"}, {"random_crop": 10}]}},
            "in the bucket [8, 32]",
        ),
    ],
)
def test_a_wrong_config_names_its_cure(stoker, images, change, message):
    assert message in stoker.error({**job(FOLDER), **change})


def test_a_remote_folder_is_measured_by_the_starts_of_its_files(stoker, images, server):
    stoker.needs("CURL")
    for path in sorted((stoker.folder / "data").iterdir()):
        path.write_bytes(path.read_bytes().ljust(150_000, b"\0"))
        path.with_suffix(".txt").write_text(path.stem)
    local = job({**FOLDER, "captions": "txt"})
    remote = job({**FOLDER, "captions": "txt", "path": "s3://data"})
    expected = stoker.lines(local)
    assert stoker.run("index", remote, "--out", "remote.index").returncode == 0
    assert server.counters()["body_bytes"] < COUNT * 100_000
    assert stoker.lines(remote) == expected
    assert stoker.run("index", local, "--out", "local.index").returncode == 0
    remote["dataset"] |= {"path": f"{server.url}/data", "index": "local.index"}
    assert stoker.lines(remote, "cache_dir=off") == expected
