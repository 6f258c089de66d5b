"""AutoAugment, AugMix and one_of against torchvision. Both sides are seeded."""

import itertools
import os
from collections import Counter

import numpy as np
import pytest
import torch
from augment_rig import SAME, distance, image_distance, noise, run, slopes
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as tv

# Set STOKER_TEST_DRAWS to a larger factor for a closer look.
FACTOR = int(os.environ.get("STOKER_TEST_DRAWS", "1"))


def draw(transform, image, count):
    torch.manual_seed(0)
    return np.stack([np.asarray(transform(image)) for _ in range(count)])


def results_of(policy, image, name, bins):
    """An operation's results at some of the ten magnitudes, all as likely."""
    magnitudes, signed = policy._AUGMENTATION_SPACE[name]
    amounts = magnitudes(10, *tv.get_size(image))
    apply = policy._apply_image_or_video_transform
    return [
        apply(image, name, sign * amount, policy.interpolation, policy._fill)
        for amount in ([0] if amounts is None else amounts[bins].tolist())
        for sign in ([1, -1] if signed else [1])
    ]


def assert_as_often(counts, chances):
    total = counts.total()
    assert counts.keys() <= chances.keys()
    chi_squared = sum((counts[x] - total * p) ** 2 / (total * p) for x, p in chances.items() if p)
    assert chi_squared < len(chances) + 5 * np.sqrt(2 * len(chances))


@pytest.mark.parametrize("name", ["imagenet", "cifar10", "svhn"])
def test_auto_augment_gives_torchvisions_images_as_often(name):
    image, policy = slopes(23, 17), v2.AutoAugment(v2.AutoAugmentPolicy(name), fill=9)
    chances = Counter()
    for pair in policy._policies:
        branches = [(image, 1 / 25)]
        for operation, p, magnitude in pair:
            changed = [(results_of(policy, x, operation, [magnitude]), q) for x, q in branches]
            branches = [(x, q * (1 - p)) for x, q in branches]
            branches += [(x, q * p / len(results)) for results, q in changed for x in results]
        for result, chance in branches:
            if chance > 0:
                chances[result.tobytes()] += chance
    got = run(image, [{"auto_augment": {"policy": name, "fill": 9}}], 12_000 * FACTOR)
    assert_as_often(Counter(x.tobytes() for x in got), chances)


def one_operation_each(policy, image):
    """The distinct results of one operation of AugMix, as rows."""
    names = policy._AUGMENTATION_SPACE if policy.all_ops else policy._PARTIAL_AUGMENTATION_SPACE
    tensor, bins = tv.pil_to_tensor(image), slice(policy.severity)
    results = [x for name in names for x in results_of(policy, tensor, name, bins)]
    return np.unique([x.permute(1, 2, 0).ravel().numpy() for x in results], axis=0).astype(float)


@pytest.mark.parametrize("options", [{"severity": 10}, {"all_ops": False, "alpha": 4.0}], ids=str)
def test_aug_mix_blends_torchvisions_operations(options):
    """With one chain of one operation, each result tells the operation and the weight."""
    image, options = slopes(15, 13), options | {"mixture_width": 1, "chain_depth": 1}
    policy, original = v2.AugMix(**options), np.asarray(image, float).ravel()
    results = one_operation_each(policy, image)
    changes = results - original
    got = run(image, [{"aug_mix": options}], 3000 * FACTOR).reshape(-1, original.size) - original
    got += 0.5  # both round down
    sizes = np.maximum((changes**2).sum(1), 1e-9)
    weights = np.clip(got @ changes.T / sizes, 0, 1)
    best = (weights**2 * sizes - 2 * weights * (got @ changes.T)).argmin(1)
    weights = weights[np.arange(len(got)), best]
    assert np.abs(got - weights[:, None] * changes[best]).max() < 2
    # A weak enhancement can pass for a stronger one with less weight.
    assert len(set(best)) > 0.9 * len(results)


def test_aug_mix_weighs_the_original_by_a_beta_draw():
    """Of a white row, only posterize leaves no white."""
    white = np.full((1, 40), 255, np.uint8)
    step = {"mixture_width": 1, "chain_depth": 1, "severity": 1, "alpha": 3.0, "all_ops": False}
    got = run(white, [{"aug_mix": step}], 1500)[:, 0, 0]
    theirs = draw(v2.AugMix(**step), torch.from_numpy(white)[None], 1500)[:, 0, 0, 0]
    assert distance(np.minimum(got, 254), np.minimum(theirs, 254)) < SAME


@pytest.mark.parametrize(
    ("options", "near_miss"),
    [({}, {"chain_depth": 1}), ({"alpha": 0.2, "severity": 8}, {})],
    ids=str,
)
def test_aug_mix_has_torchvisions_distribution(options, near_miss):
    image, count = slopes(12, 10), 400 * FACTOR
    ours = run(image, [{"aug_mix": options}], count)
    assert image_distance(ours, draw(v2.AugMix(**options), image, count)) < SAME
    assert image_distance(ours, run(image, [{"aug_mix": near_miss}], count)) > SAME


def test_one_of_draws_by_its_weights():
    image = noise(9, 7)
    inner = {"one_of": [{"posterize": 1}, {"posterize": 2}]}
    choices = ["invert", [{"solarize": 99}, {"random_flip": 1}], "equalize", [], inner]
    got = run(image, [{"one_of": {"choices": choices, "weights": [1, 2, 0, 3, 2], "p": 0.8}}], 8000)
    results = [tv.invert(image), tv.horizontal_flip(tv.solarize(image, 99)), image]
    results += [tv.posterize(image, 1), tv.posterize(image, 2)]
    chances = dict(zip((x.tobytes() for x in results), [0.1, 0.2, 0.5, 0.1, 0.1], strict=True))
    assert_as_often(Counter(x.tobytes() for x in got), chances)


def test_the_steps_of_a_choice_draw_apart_from_each_other():
    image = noise(4, 4)
    flips = ["random_flip", {"random_flip": {"direction": "vertical"}}, {"invert": 0.5}]
    got = run(image, [{"one_of": [flips]}], 2000)
    pixels = np.asarray(image)
    ways = itertools.product([1, -1], [1, -1], [0, 255])
    chances = {(pixels[::y, ::x] ^ bits).tobytes(): 1 / 8 for y, x, bits in ways}
    assert_as_often(Counter(x.tobytes() for x in got), chances)
