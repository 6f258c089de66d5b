"""`native=True` among other loaders of the machine."""

import logging
import time

import numpy as np
import pytest
import stoker
import torch
from PIL import Image
from stoker.torch import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder

FILES = 8


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "images/a").mkdir(parents=True)
    noise = np.random.default_rng(0).integers(0, 256, (FILES, 96, 128, 3), dtype=np.uint8)
    for number, pixels in enumerate(noise):
        Image.fromarray(pixels).save(tmp_path / f"images/a/{number}.jpg")
    return tmp_path / "images"


def native(folder, **options):
    return DataLoader(ImageFolder(folder, transforms.PILToTensor()), 4, native=True, **options)


def check_pixels(loader):
    wanted = [image for image, _ in loader.dataset]
    assert torch.equal(torch.cat([images for images, _ in loader]), torch.stack(wanted))


def pixels_added(loader):
    return loader._stoker_caches.memory.used()[1]


@pytest.mark.parametrize("scope", [None, "loader"])
def test_a_second_loader_finds_the_first_ones_pixels(folder, scope):
    first = native(folder, pixel_cache="4MiB", num_workers=1)
    second = native(folder, pixel_cache="4MiB", cache_scope=scope)
    check_pixels(first)
    check_pixels(second)
    assert pixels_added(first) > FILES * 96 * 128 * 3
    assert (pixels_added(second) > 96 * 128 * 3) == (scope == "loader")


@pytest.mark.parametrize("workers", [0, 1])
def test_its_seek_tables_serve_a_later_run(folder, workers):
    check_pixels(native(folder, num_workers=workers))
    with stoker.Loader(
        dataset={"type": "images", "path": str(folder), "flat": True}, workers=0
    ) as later:
        list(later)
        assert later.stats["seek_cache_hits"] == FILES
        assert later.info["cache_scope"] == "machine"


def test_a_file_that_is_left_to_pillow_is_not_taken_from_another_loader(folder):
    Image.fromarray(np.full((96, 128), 1000, np.uint16)).save(folder / "a/deep.png")
    time.sleep(0.05)  # until its time of change can be trusted
    dataset = {"type": "images", "path": str(folder), "flat": True}
    with stoker.Loader(dataset=dataset, workers=0, pixel_cache="4MiB") as other:
        list(other)
        check_pixels(native(folder, pixel_cache="4MiB"))


def test_it_says_what_it_cannot_keep(folder, caplog):
    (folder.parent / "cache").write_text("no folder")
    with caplog.at_level(logging.INFO, "stoker"):
        check_pixels(native(folder))
    assert "seek tables cannot be kept under cache_dir" in caplog.text


def test_a_wrong_scope_is_refused_at_once(folder):
    with pytest.raises(ValueError, match="'machine' or 'loader', not 'node'"):
        native(folder, cache_scope="node")
