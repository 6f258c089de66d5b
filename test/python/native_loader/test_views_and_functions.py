"""Python functions among views, followers and sizes that change."""

import numpy as np
import pytest
import stoker
from native_rig import arrays, pictures

IDS = np.arange(120, dtype="uint8").reshape(10, 12)
INVERT = stoker.Map(np.invert, keeps_places=True)
SCHEDULE = {"by_epoch": {0: 4, 2: [8, 6]}}


@pytest.fixture
def config(tmp_path):
    masks = np.stack([IDS] * 4)
    return arrays(tmp_path, image=np.stack([masks] * 3, -1), mask=masks) | {"batch_size": 4}


def epochs(config, count=1, **options):
    """The first batch of each."""
    with stoker.Loader(config, **options) as loader:
        return [list(loader)[0] for _ in range(count)]


@pytest.mark.parametrize("follower", [{}, {"as": "image"}])
def test_nothing_follows_a_function_between_steps_without_a_promise(config, follower):
    steps = [{"random_crop": 8}, np.fliplr, {"random_crop": 5}]
    with pytest.raises(stoker.ConfigError, match="misaligned if that flips or moves 'image'"):
        epochs(config, transforms={"image": steps, "mask": {"follow": "image", **follower}})


def test_a_last_function_gives_a_warning_unless_it_promises(config, recwarn):
    transforms = {"image": [{"random_crop": 8}], "mask": {"follow": "image"}}
    (batch,) = epochs(config, transforms=transforms, map={"image": INVERT})
    assert np.array_equal(batch["mask"], 255 - batch["image"][..., 0]) and not recwarn
    with pytest.warns(stoker.LoaderWarning, match="keeps_places=True") as warnings:
        epochs(config, transforms=transforms, map={"image": np.fliplr})
    assert len(warnings) == 1


def test_a_function_in_the_view_that_the_image_comes_from_counts_too(config):
    transforms = {
        "weak": {"from": "image", "steps": ["random_flip", np.fliplr]},
        "strong": {"from": "weak", "steps": ["invert"]},
        "mask": {"follow": "strong"},
    }
    with pytest.raises(stoker.ConfigError, match="cannot follow your step"):
        epochs(config, transforms=transforms)


def test_functions_run_for_each_copy_and_in_views_of_views(config):
    def noise(image):
        return np.random.randint(0, 256, image.shape, "uint8")

    transforms = {
        "last": {"from": "first", "steps": [{"center_crop": 2}, np.invert]},
        "first": {"from": "image", "count": 3, "steps": [{"random_crop": 4}, noise]},
    }
    (batch,) = epochs(config, transforms=transforms)
    assert batch["first"].shape == (4, 3, 4, 4, 3)
    assert len({copy.tobytes() for row in batch["first"] for copy in row}) == 12
    assert np.array_equal(batch["last"], 255 - batch["first"][:, :, 1:3, 1:3])


def test_a_schedule_goes_past_a_function_that_keeps_places(config):
    planar = stoker.Map(lambda image: image.transpose(2, 0, 1), keeps_places=True)
    steps = [{"random_crop": {"size": SCHEDULE}}, planar]
    batches = epochs(config, 3, transforms={"image": steps, "mask": {"follow": "image"}})
    assert [b["image"].shape for b in batches] == [(4, 3, 4, 4), (4, 3, 4, 4), (4, 3, 8, 6)]
    assert all(np.array_equal(b["mask"], b["image"][:, 0]) for b in batches)


def test_a_schedule_goes_past_a_function_of_the_whole_sample(config):
    def flip_both(sample):
        return {name: np.fliplr(value) for name, value in sample.items()}

    transforms = {"image": [{"random_crop": {"size": SCHEDULE}}], "mask": {"follow": "image"}}
    batches = epochs(config, 3, transforms=transforms, map=flip_both)
    assert [b["mask"].shape for b in batches] == [(4, 4, 4), (4, 4, 4), (4, 8, 6)]
    assert all(np.array_equal(b["mask"], b["image"][..., 0]) for b in batches)


def test_a_function_that_changes_a_scheduled_size_needs_collating(config):
    transforms = {"image": [{"random_crop": {"size": SCHEDULE}}, lambda image: image[::2, ::2]]}
    with pytest.raises(stoker.DataError, match="`collate` that field with `pad`"):
        epochs(config, transforms=transforms)
    batches = epochs(config, 3, transforms=transforms, collate={"image": "pad"})
    assert [b["image"].shape for b in batches] == [(4, 2, 2, 3), (4, 2, 2, 3), (4, 4, 3, 3)]
    transforms = {"image": [{"random_crop": {"size": SCHEDULE}}, lambda image: image.ravel()]}
    with pytest.raises(stoker.ConfigError, match="changes `by_epoch`"):
        epochs(config, transforms=transforms, bucket={"by": "image", "budget": 999})


@pytest.mark.parametrize("step", [{"fit": "bucket"}, {"fit": {"size": "bucket"}}])
def test_a_function_after_a_buckets_size(tmp_path, step):
    config, _ = pictures(tmp_path)
    config |= {"bucket": {"shapes": [[8, 4], [4, 5]]}, "batch_size": 3}
    (plain,) = epochs(config, transforms={"image": [step]})
    (batch,) = epochs(config, transforms={"image": [step, INVERT]})
    assert batch["image"].shape == (3, 4, 5, 3)
    assert np.array_equal(batch["image"], 255 - plain["image"])


def test_one_of_takes_no_function(config):
    with pytest.raises(stoker.ConfigError, match="among built-in steps only"):
        epochs(config, transforms={"image": [{"one_of": ["invert", [np.invert]]}]})


def test_boxes_and_masks_follow_a_scheduled_view_of_a_larger_second_image():
    mask = np.zeros((20, 24), "uint8")
    mask[8:12, 8:16] = 1
    large = np.dstack([mask] * 3)
    rows = [{"small": large[::2, ::2], "large": large, "mask": mask, "boxes": [[8.0, 8, 16, 12]]}]
    crop = {"random_crop": {"size": {"by_epoch": {0: 8, 1: [9, 11]}}}}
    transforms = {
        "small": [crop, INVERT, {"one_of": ["random_flip", {"pad": 1}]}],
        "pair": {"from": "large", "follow": "small", "as": "image", "scale": 2},
        "view": {"from": "pair", "steps": [{"random_flip": {"direction": "vertical"}}]},
        "mask": {"follow": "view"},
        "boxes": {"follow": "view"},
    }
    collate = dict.fromkeys(["small", "pair", "view", "mask"], "pad")
    options = {"transforms": transforms, "collate": collate, "batch_size": 16, "workers": 0}
    for batch in epochs({"dataset": rows * 16}, 2, **options):
        assert len({tuple(shape) for shape in batch["view_shapes"]}) == 2
        assert np.array_equal(batch["mask"], batch["view"][..., 0])
        for box, ids in zip(batch["boxes"].reshape(-1, 4), batch["mask"], strict=True):
            y, x = np.nonzero(ids)
            assert box.tolist() == [x.min(), y.min(), x.max() + 1, y.max() + 1]


def test_boxes_never_follow_a_function_without_a_promise():
    rows = [{"image": np.dstack([IDS] * 3), "boxes": [[1.0, 1, 4, 4]]}]
    transforms = {"image": [{"center_crop": 8}], "boxes": {"follow": "image"}}
    with pytest.raises(stoker.ConfigError, match="'boxes' cannot follow your step"):
        epochs({"dataset": rows}, transforms=transforms, map={"image": np.fliplr})


def test_a_function_stands_beside_buckets_in_a_field_with_a_dotted_name():
    samples = [{"a": {"b": np.zeros((9, 12, 3), "uint8")}}] * 2
    options = {"bucket": {"shapes": [[8, 8], [6, 8]]}, "batch_size": 2, "workers": 0}
    transforms = {"a.b": [{"fit": "bucket"}, np.invert]}
    with stoker.Loader(dataset=samples, transforms=transforms, **options) as loader:
        (batch,) = loader
        assert np.array_equal(batch["a"]["b"], np.full((2, 6, 8, 3), 255))
