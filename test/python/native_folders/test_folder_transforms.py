"""Under native=True, transforms give what torchvision's and timm's do, or are left to them."""

import functools
import random

import numpy as np
import pytest
import timm.data
import torch
from folder_rig import LEVEL, MEAN, STD, compare, exact, in_python
from PIL import Image, ImageOps
from stoker.torch import DataLoader
from timm.data.auto_augment import rand_augment_transform
from timm.data.random_erasing import RandomErasing
from torch.utils.data import Subset
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.datasets import ImageFolder
from torchvision.models import MobileNet_V2_Weights
from torchvision.transforms import InterpolationMode as Mode
from torchvision.transforms import v2

# What has no random outcome, with the levels by which it may differ on a PIL image and a tensor.
FIXED = {
    "shorter side": (lambda t: t.Resize(30, max_size=33), 2, 2),
    "enlarged": (lambda t: t.Resize((81, 90)), 2, 2),
    "whole crop": (lambda t: t.RandomResizedCrop((9, 12), (9, 9), (0.1, 10)), 2, 2),
    "centre": (lambda t: t.CenterCrop((51, 21)), 0, 0),
    "pad": (lambda t: t.Pad([1, 2, 3, 4], fill=9), 0, 0),
    "reflect": (lambda t: t.Pad([3, 5], padding_mode="reflect"), 0, 0),
    "padded crop": (
        lambda t: t.Compose([t.CenterCrop(20), t.RandomCrop((26, 24), [1, 2, 3, 4], fill=7)]),
        0,
        0,
    ),
    "flips": (lambda t: t.Compose([t.RandomHorizontalFlip(1), t.RandomVerticalFlip(1)]), 0, 0),
    "no flip": (lambda t: t.RandomHorizontalFlip(0), 0, 0),
    "brightness": (lambda t: t.ColorJitter(brightness=(1.3, 1.3)), 0, 1),
    "contrast": (lambda t: t.ColorJitter(contrast=(0.6, 0.6)), 0, 2),
    "saturation": (lambda t: t.ColorJitter(saturation=(1.5, 1.5)), 0, 1),
    "hue": (lambda t: t.ColorJitter(hue=(0.2, 0.2)), 13, 1),
    "grey": (lambda t: t.Compose([t.Grayscale(), t.RandomInvert(1), t.Pad(1, fill=5)]), 0, 1),
    "grey of three": (lambda t: t.Grayscale(3), 0, 1),
    "random grey": (lambda t: t.RandomGrayscale(1), 0, 1),
    "blur": (lambda t: t.GaussianBlur((3, 7), 1.5), 1, 1),
    "posterize": (lambda t: t.RandomPosterize(3, 1), 0, 0),
    "solarize": (lambda t: t.RandomSolarize(100, 1), 0, 0),
    "sharpness": (lambda t: t.RandomAdjustSharpness(2, 1), 0, 1),
    "autocontrast": (lambda t: t.RandomAutocontrast(1), 0, 1),
    "equalize": (lambda t: t.RandomEqualize(1), 0, 0),
    "applied": (lambda t: t.RandomApply(torch.nn.ModuleList([t.RandomInvert(1)]), 1), 0, 0),
    "bicubic": (lambda t: t.Resize(30, Mode.BICUBIC), 2, None),
    "nearest": (lambda t: t.Resize(30, Mode.NEAREST), 0, None),
    "rotation": (lambda t: t.RandomRotation((20, 20), Mode.BILINEAR, fill=99), 1, None),
    "affine": (
        lambda t: t.RandomAffine((20, 20), None, (1.25, 1.25), (5, 5, 8, 8), Mode.BILINEAR),
        1,
        None,
    ),
}


@pytest.mark.parametrize("library", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("name", FIXED)
def test_fixed_transforms(root, library, name):
    make, on_pillow, on_tensor = FIXED[name]
    loader = compare(ImageFolder(root, make(library)), on_pillow, batch_size=None)
    assert loader.native and in_python(loader) == []
    recipe = library.Compose([library.PILToTensor(), make(library)])
    loader = compare(
        ImageFolder(root, recipe), on_tensor or 2 * (name == "bicubic"), batch_size=None
    )
    assert on_tensor is None or in_python(loader) == []


def scaled(dtype=torch.float32):
    return [v2.ToImage(), v2.ToDtype(dtype, scale=True)]


NORMALIZE = v2.Normalize(MEAN, STD)


@pytest.mark.parametrize("batch_size", [None, 5])
@pytest.mark.parametrize(
    ("ending", "within", "python"),
    [
        ([v1.ToTensor(), v1.Normalize(MEAN, STD)], 1e-5, []),
        ([v1.ToTensor(), v1.Normalize(0.5, 0.5), v1.RandomVerticalFlip(1)], 1e-5, []),
        ([v1.Grayscale(), v1.ToTensor(), v1.Normalize((0.1,), (0.3,))], 1e-5, []),
        ([v1.PILToTensor(), v1.ConvertImageDtype(torch.float16)], 1e-3, []),
        ([*scaled(), NORMALIZE], 1e-5, []),
        ([*scaled(), NORMALIZE, v2.ToPureTensor(), v2.ToDtype(torch.bfloat16)], 2**-6, []),
        ([*scaled(), v2.Resize(17), v2.CenterCrop(19), NORMALIZE], 2 * LEVEL, []),
        ([v2.ToImage(), v2.ToDtype(torch.uint8, scale=True), v2.Identity()], 0, []),
        ([v2.RGB(), v2.Grayscale(), v2.RGB(), v2.ToImage()], 0, []),
        ([MobileNet_V2_Weights.DEFAULT.transforms(resize_size=30, crop_size=9)], 2 * LEVEL, []),
        ([v2.ToImage(), v2.ToDtype(torch.float32)], 0, ["ToDtype"]),
        ([*scaled(torch.float64)], 0, ["ToDtype"]),
        ([*scaled(), NORMALIZE, v2.CenterCrop(30)], 1e-5, ["CenterCrop"]),
        ([*scaled(), NORMALIZE, NORMALIZE], 1e-4, ["Normalize"]),
        ([*scaled(), v2.Resize(50, Mode.BICUBIC), NORMALIZE], 1e-5, ["Resize", "Normalize"]),
        ([*scaled(), v2.RandomSolarize(0.5, 1)], 1e-5, ["RandomSolarize"]),
        ([v1.ToTensor(), v1.Normalize([120.0] * 3, [60.0] * 3)], 1e-5, ["Normalize"]),
        ([v1.PILToTensor(), v1.Resize(9, antialias=False)], 0, ["Resize"]),
        ([v1.Resize(9, Mode.LANCZOS), v1.ToTensor()], 2 / 255, []),
        ([v1.Resize(9, Mode.HAMMING), v1.ToTensor()], 1e-6, ["Resize"]),
        ([v1.Pad(-2), v1.ToTensor()], 1e-6, ["Pad"]),
        ([v1.RandomRotation((9, 9), expand=True), v1.PILToTensor()], 0, ["RandomRotation"]),
        ([v2.ToImage(), v2.Pad(1, fill={tv_tensors.Image: 3, "others": 9})], 0, ["Pad"]),
        ([v1.FiveCrop(8), lambda crops: crops[1], v1.PILToTensor()], 0, ["FiveCrop", "<lambda>"]),
        ([np.array, v1.ToTensor(), v1.Normalize(MEAN, STD)], 1e-5, ["array"]),
        ([lambda image: image.convert("RGBA"), v1.Pad(1), v1.ToTensor()], 1e-6, ["<lambda>"]),
        ([lambda image: image.convert("L"), v1.Pad(1), v1.PILToTensor()], 0, ["<lambda>"]),
        ([lambda image: {"a": image}, v2.ToImage()], 0, ["<lambda>"]),
    ],
)
def test_endings_and_what_is_left_to_python(root, ending, within, python, batch_size):
    dataset = ImageFolder(root, v1.Compose([v1.CenterCrop(24), *ending]))
    assert in_python(compare(dataset, within, batch_size=batch_size)) == python


def test_timms_recipe_for_validation(root):
    dataset = timm.data.ImageDataset(str(root), transform=timm.data.create_transform(24))
    loader = compare(dataset, 2 * LEVEL, batch_size=5)
    assert loader.native and in_python(loader) == []


def test_a_python_step_gets_what_it_would_have_got(root):
    seen = []

    def note(value):
        seen.append(
            (
                type(value),
                getattr(value, "mode", None) if not torch.is_tensor(value) else value.dtype,
            )
        )
        return value

    steps = [v2.CenterCrop(9), v2.Grayscale(), v2.PILToTensor(), *scaled()]
    recipe = v2.Compose([note, *(each for step in steps for each in (step, note))])
    compare(Subset(ImageFolder(root, recipe), [0]), 1e-6)
    assert len(seen) == 12 and seen[:6] == seen[6:]


def test_the_known_transforms_are_not_called(root, monkeypatch):
    dataset = ImageFolder(root, exact(ImageOps.mirror, v1.Pad(1)))
    expected = list(torch.utils.data.DataLoader(dataset, 12))
    for name in "center_crop", "pad", "pil_to_tensor":
        monkeypatch.delattr(v1.functional, name)
    monkeypatch.delattr(Image.Image, "convert")
    assert torch.equal(next(iter(DataLoader(dataset, 12, native=True)))[0], expected[0][0])


def test_a_python_step_can_read_the_exif(root, tmp_path):
    (tmp_path / "a").mkdir()
    exif = Image.Exif()
    exif[0x112] = 6
    Image.open(root / "c/0.jpg").save(tmp_path / "a/turned.jpg", exif=exif)
    recipe = v1.Compose([v1.CenterCrop((20, 30)), ImageOps.exif_transpose, v1.PILToTensor()])
    loader = compare(ImageFolder(tmp_path, recipe))
    assert next(iter(loader))[0].shape == (1, 3, 30, 20)


def inverted(self, image):
    return ImageOps.invert(image)


def changed(transform, /, **attributes):
    vars(transform).update(attributes)
    return transform


def hooked(transform):
    transform.register_forward_hook(lambda module, inputs, output: ImageOps.invert(output))
    return transform


@pytest.mark.parametrize(
    ("transform", "reason"),
    [
        (
            type("Pad", (v1.Pad,), {"forward": inverted, "__module__": v1.Pad.__module__})(1),
            "subclass",
        ),
        (type("Own", (v1.Compose,), {"__call__": inverted})([]), "does not know"),
        (changed(v1.Pad(1), forward=ImageOps.invert), "`forward` has been replaced"),
        (changed(v2.Pad(1), transform=lambda image, _: image), "`transform` has been replaced"),
        (changed(v1.Pad(1), from_a_later_release=1), "from_a_later_release"),
        (changed(v1.RandomInvert(1), from_a_later_release=1), "from_a_later_release"),
        (hooked(v1.Pad(1)), "hooks"),
        (hooked(v2.Compose([v2.Pad(1)])), "does not know"),
    ],
)
def test_what_overrides_anything_is_not_taken_for_its_base(root, transform, reason):
    loader = compare(ImageFolder(root, exact(transform)), batch_size=4)
    assert len(in_python(loader)) == 1 and reason in loader.explain()


def test_a_patched_class_is_not_taken_for_the_original(root, monkeypatch):
    monkeypatch.setattr(v1.Pad, "forward", functools.wraps(v1.Pad.forward)(lambda _, x: x))
    assert in_python(compare(ImageFolder(root, exact(v1.Pad(1))))) == ["Pad"]


@pytest.mark.parametrize(
    "transform",
    [
        rand_augment_transform("rand-m9-mstd101", {}),
        rand_augment_transform("rand-m9-t3a", {}),
        rand_augment_transform("rand-m9-tweights", {}),
        rand_augment_transform("rand-m9", {"translate_pct": 0.2}),
        v1.RandomChoice([v1.RandomInvert(), ImageOps.mirror]),
        v2.RandomChoice([v2.RandomInvert(), v2.Grayscale()]),
        v1.AugMix(interpolation=Mode.BICUBIC),
        v1.RandomApply([v1.Pad(1)]),
        changed(v1.AutoAugment(), policies=v1.AutoAugment().policies[:5]),
    ],
)
def test_policies_that_the_native_steps_lack(root, transform):
    loader = DataLoader(ImageFolder(root, exact(transform)), native=True)
    assert in_python(loader) == [type(transform).__name__]


def test_a_crop_that_does_not_fit_raises_torchvisions_error(root):
    for steps in [v1.RandomCrop(99)], [ImageOps.mirror, v1.RandomCrop(99)]:
        with pytest.raises(ValueError, match="Required crop size"):
            next(iter(DataLoader(ImageFolder(root, v1.Compose(steps)), native=True)))


OUR_DRAWS, THEIR_DRAWS = 1000, 250


def our_draws(root, transform):
    loader = DataLoader(ImageFolder(root, transform), batch_sampler=[[0] * OUR_DRAWS], native=True)
    assert in_python(loader) == []
    torch.manual_seed(0)
    return next(iter(loader))[0]


def their_draws(root, transform):
    image, _ = ImageFolder(root)[0]
    for seed in torch.manual_seed, random.seed, np.random.seed:
        seed(0)
    return torch.stack([transform(image) for _ in range(THEIR_DRAWS)])


def features(images):
    """Of each image: its mean, spread and steepness, and some random projections."""
    images = images.float()
    flat = images.flatten(1)
    directions = torch.randn(flat.shape[1], 5, generator=torch.Generator().manual_seed(1))
    steepness = images.diff(dim=-1).mean((1, 2, 3))
    return torch.column_stack([flat.mean(1), flat.std(1), steepness, flat @ directions]).numpy()


def distance(ours, theirs):
    """Kolmogorov and Smirnov's, scaled. Rounding must not set two equal outcomes apart."""
    slack = 0.01 * theirs.std()
    points = np.concatenate([ours, theirs])
    a, b = np.sort(ours), np.sort(theirs)
    gaps = [
        np.searchsorted(x, points) / len(x) - np.searchsorted(y, points + slack) / len(y)
        for x, y in [(a, b), (b, a)]
    ]
    return np.max(gaps) / np.sqrt(1 / len(ours) + 1 / len(theirs))


def small(*steps):
    return v1.Compose([v1.CenterCrop((20, 24)), *steps])


TO_TENSOR = v1.ToTensor()
AUGMENTED = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.25, "re_mode": "pixel"}
RANDOM = {
    "imagenet": v1.Compose([v1.RandomResizedCrop(16), v1.RandomHorizontalFlip(0.2), TO_TENSOR]),
    "v2": v2.Compose([v2.ToImage(), v2.RandomResizedCrop(16, (0.05, 0.2), (2, 4)), *scaled()]),
    "timm": timm.data.create_transform(16, is_training=True),
    "timm's RandAugment": timm.data.create_transform(16, is_training=True, **AUGMENTED),
    "timm's other": small(rand_augment_transform("rand-m3-n3-p0.9", {}), TO_TENSOR),
    "timm's erasing": small(
        TO_TENSOR, RandomErasing(0.8, 0.2, 0.5, 0.7, mode="pixel", device="cpu")
    ),
    "erasing": small(TO_TENSOR, v1.RandomErasing(0.7, (0.2, 0.4), (2, 3), value=(1, 2, 3))),
    "v2 erasing": small(*scaled(), v2.RandomErasing(value="random")),
    "crop": small(v1.RandomCrop((24, 10), [0, 1], True), TO_TENSOR),
    "resize": v2.Compose([v2.RandomResize(17, 60), v2.RandomCrop(16), *scaled()]),
    "jitter": small(v1.RandomApply([v1.ColorJitter(0.4, 0.2, 0.8)], 0.7), TO_TENSOR),
    "affine": small(v2.RandomAffine(30, (0.4, 0.1), (0.5, 1), 20, fill=200), TO_TENSOR),
    "trivial": small(v1.TrivialAugmentWide(fill=255), TO_TENSOR),
    "rand": small(v2.ToImage(), v2.RandAugment(3, 20)),
    "auto": small(v1.AutoAugment(v1.AutoAugmentPolicy.SVHN), TO_TENSOR),
    "v2 auto": small(v2.ToImage(), v2.AutoAugment()),
    "mix": small(v1.AugMix(8, 1, all_ops=False), TO_TENSOR),
    "v2 mix": small(v2.ToImage(), v2.AugMix(mixture_width=1)),
    "choice": small(v1.RandomChoice([v1.RandomInvert(1), v1.Grayscale(3)]), TO_TENSOR),
    "v2 choice": small(
        v2.RandomChoice([v2.Identity(), v2.Compose([v2.Pad(4), v2.Resize((20, 24))])], [1, 4]),
        v2.RandomApply([v2.RandomInvert(), v2.RandomVerticalFlip(1)], 0.3),
        v2.CenterCrop((20, 24)),
        TO_TENSOR,
    ),
}


@pytest.mark.parametrize("name", RANDOM)
def test_random_choices_have_the_same_distribution(root, name):
    ours, theirs = (features(draws(root, RANDOM[name])) for draws in (our_draws, their_draws))
    assert max(map(distance, ours.T, theirs.T)) < 2.2  # by chance, once in 8,000 for each feature


def test_that_comparison_can_tell_distributions_apart(root):
    ours = features(our_draws(root, small(v1.RandomHorizontalFlip(0.5), TO_TENSOR)))
    theirs = features(their_draws(root, small(v1.RandomHorizontalFlip(0.3), TO_TENSOR)))
    assert max(map(distance, ours.T, theirs.T)) > 2.2
