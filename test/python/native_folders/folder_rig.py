"""Runs one dataset through torch's DataLoader, and through stoker's with native=True."""

import numpy as np
import torch
from stoker.torch import DataLoader
from torch.utils.data import DataLoader as TorchLoader
from torchvision import transforms as v1

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
LEVEL = 1 / 255 / min(STD)  # once normalized


def exact(*own):
    """Its pixels are the same in both loaders."""
    return v1.Compose([v1.CenterCrop(24), *own, v1.PILToTensor()])


def training():
    geometry = v1.RandomResizedCrop(16), v1.RandomHorizontalFlip()
    return v1.Compose([*geometry, v1.ToTensor(), v1.Normalize(MEAN, STD)])


def assert_alike(ours, theirs, within=0):
    assert type(ours) is type(theirs)
    if isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair, within)
    elif isinstance(theirs, dict):
        assert_alike(list(ours.items()), list(theirs.items()), within)
    elif isinstance(theirs, torch.Tensor):
        slack = 0 if theirs.dtype is torch.int64 else within
        torch.testing.assert_close(ours, theirs, rtol=0, atol=slack)
    elif hasattr(theirs, "mode"):
        assert (ours.mode, ours.size) == (theirs.mode, theirs.size)
        assert np.abs(np.asarray(ours, int) - np.asarray(theirs)).max() <= within
    else:
        assert np.array_equal(ours, theirs)


def compare(dataset, within=0, epochs=1, **options):
    """Returns stoker's loader."""
    results = []
    for make, more in (TorchLoader, {}), (DataLoader, {"native": True}):
        torch.manual_seed(0)
        loader = make(dataset, **options, **more)
        results.append([list(loader) for _ in range(epochs)])
    assert_alike(results[1], results[0], within)
    return loader


def in_python(loader):
    """The names of the parts that explain() says are not native."""
    lines = loader.explain().splitlines()
    return [line.split(":")[0].strip() for line in lines if ": Python" in line]
