import gc
import multiprocessing
import sys
from pathlib import Path

import pytest
import stoker.torch

sys.path.append(str(Path(__file__).parents[1] / "native_loader"))

# Saves each of the fork server's children the import of torch.
multiprocessing.set_forkserver_preload(["stoker.torch"])


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore:This DataLoader will create")


@pytest.fixture(autouse=True)
def no_worker_left():
    yield
    stoker.torch.uninstall()
    if multiprocessing.active_children():
        gc.collect()
    assert multiprocessing.active_children() == []
