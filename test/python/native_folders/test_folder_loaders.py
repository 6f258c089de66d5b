"""Under native=True, datasets, samplers, collation, seeds and states work as they do without it."""

import copy
import functools
import itertools
import os
import pickle
import shutil
import types
import warnings
from multiprocessing import context, popen_spawn_posix, reduction

import numpy as np
import pytest
import stoker.torch
import timm.data
import torch
from folder_rig import assert_alike, compare, exact, in_python, training
from PIL import Image, ImageFile, ImageOps
from stoker import ConfigError, LoaderWarning
from stoker.torch import DataLoader, StatefulDataLoader
from stoker.torch.native import _caches, _hints, _read_ahead
from torch.utils import data
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder, folder
from torchvision.transforms import v2


def as_dict(samples):
    images, labels = zip(*samples, strict=True)
    return {"pixels": torch.stack(images), "labels": labels, "first": images[0]}


def arguments(dataset):
    return {
        "shuffle": {"batch_size": 5, "shuffle": True},
        "drop_last": {"batch_size": 5, "drop_last": True, "pin_memory": True},
        "no batches": {"batch_size": None},
        "batch_sampler": {"batch_sampler": [[3, 3, -1], [np.int64(2)], torch.tensor([7, 0])]},
        "weights": {"batch_size": 4, "sampler": data.WeightedRandomSampler(range(12), 9)},
        "ranks": {"batch_size": 2, "sampler": data.DistributedSampler(dataset, 5, 1)},
        "collate_fn": {"batch_size": 5, "collate_fn": as_dict},
    }


@pytest.mark.filterwarnings("ignore:.*pin_memory")
@pytest.mark.parametrize(
    ("name", "workers"),
    [
        *((name, 0) for name in arguments(range(12))),
        ("shuffle", 2),
        ("no batches", 1),
        ("collate_fn", 1),
    ],
)
def test_the_loaders_arguments_still_decide(root, name, workers):
    dataset = ImageFolder(root, exact())
    options = {"num_workers": workers, "persistent_workers": workers > 0}
    assert compare(dataset, epochs=2, **options, **arguments(dataset)[name]).native


@pytest.mark.parametrize("workers", [0, 1])
def test_subsets_and_concatenations(root, workers):
    relabelled = ImageFolder(root, exact(ImageOps.flip), target_transform=lambda label: label + 10)
    part, _ = data.random_split(ImageFolder(root, exact()), [0.75, 0.25])
    other = [(torch.full((3, 24, 24), 7, dtype=torch.uint8), 99)] * 3
    dataset = data.Subset(part + relabelled + other, torch.arange(23, 1, -1))
    loader = compare(dataset, batch_size=4, shuffle=True, num_workers=workers)
    assert loader.native and loader.dataset is dataset
    assert in_python(loader) == ["flip", "target_transform", "list"]


def test_edited_samples_and_labels_of_any_type(root):
    dataset = ImageFolder(root, v2.Compose([v2.CenterCrop(9), v2.ToImage()]))
    dataset.samples = [(root / path, {"name": path, "x": 0.5}) for path, _ in dataset.samples[::-2]]
    assert compare(dataset, batch_size=4, num_workers=1).native


class Shifted(ImageFolder):
    def __getitem__(self, index):
        image, label = super().__getitem__(index)
        return image, label + 1


class Reversed(data.Subset):
    def __getitems__(self, indices):
        return super().__getitems__(indices[::-1])


def grey_loader(path):
    return Image.open(path).convert("L")


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda root: Shifted(root, training()), "subclass of ImageFolder"),
        (lambda root: Reversed(ImageFolder(root, training()), range(5)), "subclass of Subset"),
        (lambda root: ImageFolder(root, exact(), loader=grey_loader), "grey_loader"),
        (lambda root: data.TensorDataset(torch.arange(5)), "does not know"),
        (lambda root: data.ChainDataset([]), "does not know"),
    ],
)
def test_other_datasets_run_as_they_did_and_say_so_once(root, make, reason):
    with pytest.warns(LoaderWarning, match=reason) as said:
        loader = compare(make(root), epochs=2, batch_size=4)
    assert len(said) == 1 and loader.native is False and reason in loader.explain()


def test_a_patched_reader_is_used(root, monkeypatch):
    monkeypatch.setattr(folder, "pil_loader", grey_loader)
    with pytest.warns(LoaderWarning):
        assert not compare(ImageFolder(root, exact())).native


def test_files_of_every_kind_have_pillows_pixels(root, tmp_path):
    (tmp_path / "a").mkdir()
    image = Image.open(root / "c/0.jpg")
    names = "RGB.tif RGB.ppm RGB.bmp RGB.webp RGBA.png P.png LA.png L.jpg CMYK.jpg 1.png"
    for name in names.split():
        image.convert(name.partition(".")[0]).save(tmp_path / "a" / name)
    image.save(tmp_path / "a/turned.tif", tiffinfo={0x112: 3})
    image.save(tmp_path / "a/really a gif \udcff.jpg", "GIF")
    for name in "deep.png", "deep.tif", "deep.pgm":
        Image.fromarray(np.arange(900, dtype=np.uint16).reshape(30, 30)).save(tmp_path / "a" / name)
    loader = compare(ImageFolder(tmp_path, exact()), batch_size=5, num_workers=1)
    assert "1 .pgm, 1 .ppm, 3 .tif" in loader.explain()


def test_bad_files_are_pillows_to_judge(root, tmp_path, monkeypatch):
    shutil.copytree(root, tmp_path / "copy")
    dataset = ImageFolder(tmp_path / "copy", exact())
    file = tmp_path / "copy/a/1.jpg"
    file.write_bytes(file.read_bytes()[:-200])
    batches = iter(DataLoader(dataset, 4, num_workers=1, native=True))
    with pytest.raises(OSError, match="truncated"):
        next(batches)
    assert len(list(batches)) == 2
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    compare(dataset, batch_size=4)
    file.unlink()
    with pytest.raises(FileNotFoundError, match="1.jpg"):
        list(DataLoader(dataset, native=True))


@pytest.mark.parametrize("workers", [0, 1])
def test_images_of_different_sizes_raise_torchs_error(root, workers):
    loader = DataLoader(ImageFolder(root, v1.ToTensor()), 4, num_workers=workers, native=True)
    with pytest.raises(RuntimeError, match="equal size"):
        list(loader)


def shrink(worker):
    data.get_worker_info().dataset.transform.transforms[0].size = 5, 5


def test_changes_to_the_transform_are_seen(root):
    dataset = ImageFolder(root, exact())
    loader = DataLoader(dataset, 12, num_workers=1, native=True)
    for side in 24, 11:
        dataset.transform.transforms[0].size = side, side
        assert [images.shape for images, _ in loader] == [(12, 3, side, side)]
    compare(dataset, batch_size=12, num_workers=1, worker_init_fn=shrink)


def test_changes_within_an_epoch_are_seen_as_soon_as_torch_sees_them(root):
    def run(make):
        crop, pad, recipe = v1.CenterCrop(24), v1.Pad([0]), v1.Compose([])

        def widen(image):
            pad.padding[0] = len(seen) % 2
            return image

        recipe.transforms += crop, widen, pad, v1.PILToTensor()
        subset, seen = data.Subset(ImageFolder(root, recipe), range(12)), []
        changes = [
            lambda: setattr(crop, "size", (9, 9)),
            lambda: recipe.transforms.insert(0, v1.RandomVerticalFlip(1)),
            lambda: setattr(subset, "indices", range(11, -1, -1)),
            lambda: crop.register_forward_hook(lambda *call: ImageOps.invert(call[2])),
            lambda: setattr(subset.dataset, "transform", exact()),
            lambda: None,
        ]
        for batch, change in zip(make(subset, 2), changes, strict=True):
            seen.append(batch)
            change()
        return seen

    assert_alike(run(functools.partial(DataLoader, native=True)), run(data.DataLoader))


@pytest.mark.parametrize("is_cold", [False, True])
def test_files_are_asked_for_ahead_only_while_they_come_from_storage(root, monkeypatch, is_cold):
    asked, images = [], ImageFolder(root, exact())
    dataset = data.Subset(images + [images[0]], [5, 12, 3, 7])
    monkeypatch.setattr(_read_ahead, "_blocks_read", itertools.count(0, is_cold).__next__)
    monkeypatch.setattr(os, "posix_fadvise", lambda file, *_: asked.append(os.fstat(file).st_ino))
    compare(dataset, batch_size=2)
    assert asked == [os.stat(images.samples[i][0]).st_ino for i in (5, 3, 7) if is_cold]


@pytest.mark.parametrize("workers", [0, 2])
def test_torchs_seed_decides_the_random_choices(root, workers):
    def epochs(seed):
        torch.manual_seed(seed)
        dataset = data.Subset(ImageFolder(root, training()), [0] * 4)
        options = {"num_workers": workers, "persistent_workers": workers > 0}
        loader = DataLoader(dataset, 2, native=True, **options)
        return torch.cat([images for _ in range(2) for images, _ in loader])

    first = epochs(1)
    assert torch.equal(first, epochs(1))
    assert len(torch.cat([first, epochs(2)]).unique(dim=0)) == 16


@pytest.mark.parametrize(("kind", "workers"), [(DataLoader, 2), (StatefulDataLoader, 0)])
def test_a_resumed_run_equals_an_unbroken_one(root, kind, workers):
    recipe = v1.Compose([v1.RandomCrop(30), v1.RandomPerspective(), training()])

    def make(workers):
        options = {"generator": torch.Generator().manual_seed(3), "num_workers": workers}
        return kind(ImageFolder(root, recipe), 4, True, sample_seed=1, native=True, **options)

    loader = make(workers)
    batches = iter(loader)
    next(batches)
    resumed = make(0)
    resumed.load_state_dict(loader.state_dict())
    assert_alike(list(resumed), list(batches))
    assert_alike(list(resumed), list(loader))


@pytest.mark.filterwarnings("ignore:.*takes its place")
def test_a_replaced_worker_changes_no_batch(root):
    make = functools.partial(DataLoader, ImageFolder(root, training()), sample_seed=1, native=True)
    batches = iter(make(num_workers=1, max_restarts=1, device="cpu"))
    first = next(batches)
    batches._workers[0].kill()
    assert_alike([first, *batches], list(make()))


class AsIfSpawned(context.ForkContext):
    """Its workers get their setup pickled, but are spared importing torchvision again."""

    class Process(context.ForkProcess):
        def start(self):
            popen = types.SimpleNamespace(duplicate_for_child=int, DupFd=popen_spawn_posix._DupFd)
            context.set_spawning_popen(popen)
            try:
                self.setup = reduction.ForkingPickler.dumps(self._args[0])
            finally:
                context.set_spawning_popen(None)
            super().start()

        def run(self):
            self._target(pickle.loads(self.setup), *self._args[1:])


@pytest.mark.parametrize("start", [None, "fork", AsIfSpawned()], ids=["none", "fork", "pickled"])
def test_caches_outlast_the_workers(root, start, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))  # apart from other tests' loaders
    options = {"num_workers": 1, "multiprocessing_context": start} if start else {}
    dataset = ImageFolder(root, exact())
    loader = DataLoader(dataset, 4, native=True, pixel_cache="1MiB", **options)
    expected = list(data.DataLoader(dataset, 4))
    assert_alike(list(loader), expected)
    used = loader._stoker_caches.memory.used()
    assert used[1] > sum(3 * np.prod(Image.open(path).size) for path, _ in dataset.samples)
    assert_alike(list(loader), expected)
    assert loader._stoker_caches.memory.used() == used


def test_a_forked_rank_does_not_count_on_its_parents_caches(root, monkeypatch):
    loader = DataLoader(ImageFolder(root, exact()), 4, native=True, pixel_cache="1MiB")
    list(loader)
    parents = loader._stoker_caches
    monkeypatch.setattr(_caches, "os", types.SimpleNamespace(getpid=os.getppid))
    list(loader)
    assert loader._stoker_caches.memory is not parents.memory


def test_a_used_loader_can_be_copied(root):
    loader = DataLoader(ImageFolder(root, exact()), 4, native=True)
    expected = list(loader)
    for twin in copy.copy(loader), copy.deepcopy(loader), pickle.loads(pickle.dumps(loader)):
        assert twin.native
        assert_alike(list(twin), expected)


def test_install_reaches_the_loader_that_timm_builds(root, monkeypatch):
    def make():
        options = {"num_workers": 1, "use_prefetcher": False, "persistent_workers": False}
        return timm.data.create_loader(timm.data.ImageDataset(str(root)), 24, 5, **options)

    expected = list(make())
    monkeypatch.delattr(v1.functional, "resize")
    with stoker.torch.install(native=True):
        loader = make()
        assert loader.native is True and "Resize: native" in loader.explain()
        assert_alike(list(loader), expected, 0.04)
        assert not DataLoader(loader.dataset, native=False).native
    assert not hasattr(loader, "native") and not hasattr(loader, "explain")


def test_without_the_argument_nothing_changes(root):
    dataset = ImageFolder(root, training())
    results = []
    for loader in data.DataLoader(dataset, 4), DataLoader(dataset, 4):
        torch.manual_seed(0)
        results.append(list(loader))
    assert_alike(*results)
    assert loader.native is False and "With native=True" in loader.explain()


@pytest.mark.parametrize(
    ("kind", "native", "workers", "step_seconds", "hints"),
    [
        (ImageFolder, None, 0, 0, 1),
        (ImageFolder, None, 1, 0, 1),
        (ImageFolder, None, 0, 9, 0),
        (ImageFolder, False, 0, 0, 0),
        (ImageFolder, True, 0, 0, 0),
        (Shifted, None, 0, 0, 0),
    ],
)
def test_a_slow_loader_that_would_qualify_says_so_once(
    root, monkeypatch, workers, kind, native, step_seconds, hints
):
    times = itertools.accumulate(itertools.cycle([step_seconds, 0.4]))  # a step, and then a wait
    monkeypatch.setattr(_hints, "time", types.SimpleNamespace(monotonic=times.__next__))
    loader = DataLoader(kind(root, exact()), 2, num_workers=workers, native=native)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        assert len([*loader, *loader]) == 12
    assert [w.filename for w in said if "native=True" in str(w.message)] == [__file__] * hints


def test_wrong_arguments(root):
    dataset = ImageFolder(root, exact())
    with pytest.raises(TypeError, match="native should be"):
        DataLoader(dataset, native="yes")
    with pytest.raises(ValueError, match="needs native=True"):
        DataLoader(dataset, pixel_cache="1GiB")
    with pytest.raises(ConfigError, match="pixel_cache"):
        iter(DataLoader(dataset, native=True, pixel_cache="much"))
