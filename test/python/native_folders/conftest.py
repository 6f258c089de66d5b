import numpy as np
import pytest
import stoker.torch
import torch
from PIL import Image


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore:This DataLoader will create")


@pytest.fixture(autouse=True)
def as_found():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # more only get in each other's way on images this small
    yield
    torch.set_num_threads(threads)
    stoker.torch.uninstall()


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    """Twelve grainy images of different sizes, in three classes."""
    folder = tmp_path_factory.mktemp("photos")
    for number in range(12):
        y, x = np.mgrid[: 40 + 3 * number, : 70 - 2 * number]
        levels = np.stack([3 * x, 220 - 3 * y, x + y + 7 * number], axis=-1)
        levels += np.random.default_rng(number).integers(0, 30, levels.shape)
        path = folder / "cab"[number % 3] / f"{number}.{'png' if number % 4 == 3 else 'jpg'}"
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(levels.astype(np.uint8)).save(path)
    return folder
