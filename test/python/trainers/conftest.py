import gc
import os
import sys
from pathlib import Path
from unittest import mock

import pytest
import stoker.torch

ROOT = Path(__file__).resolve().parents[3]
for folder in (
    "examples/python",
    "examples/pytorch",
    "test/python/native_loader",
    "test/python/torch_loader",
):
    sys.path.append(str(ROOT / folder))
os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "GLOO_SOCKET_IFNAME": "lo"}


@pytest.fixture(autouse=True, scope="module")
def cheap_runs():
    """Each run of a framework would visit every imported object, and every installed package."""
    gc.freeze()
    with mock.patch("lightning.fabric.utilities.registry.entry_points", return_value=[]):
        yield
    gc.unfreeze()


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    stoker.torch.uninstall()
