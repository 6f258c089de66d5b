"""Is copied beside PyTorch's test_dataloader.py, which rules.mk fetches and points at stoker."""

import gc

import pytest
import stoker.torch
import torch.utils.data
from stoker.torch._repeats import RepeatCheck


def pytest_collection_modifyitems(items):
    for item in items:
        assert item.module.DataLoader is stoker.torch.DataLoader
    gc.freeze()  # or each collection would walk all that is imported


@pytest.fixture(autouse=True)
def stock_iterators_are_not_used(monkeypatch):
    def refuse(loader):
        pytest.fail("this test iterates over torch's own DataLoader")

    monkeypatch.setattr(torch.utils.data.DataLoader, "_get_iterator", refuse)


@pytest.fixture(autouse=True)
def repeats_are_meant(request, monkeypatch):
    """One test has every worker repeat a dataset, which stoker warns of, and forbids warnings."""
    if request.node.name == "test_iterable_style_dataset":
        monkeypatch.setattr(RepeatCheck, "_warn", lambda self, evidence: None)
