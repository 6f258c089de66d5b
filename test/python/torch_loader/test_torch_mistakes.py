"""What happens to people at a prompt, and to those who forget to share out a stream."""

import itertools
import multiprocessing
import os
import random
import signal
import sys
import time
import warnings

import pytest
import torch
from stoker.torch import DataLoader
from torch.utils.data import IterableDataset, get_worker_info
from torch_kit import Items


class Made(IterableDataset):
    def __init__(self, make):
        self.make = make

    def __iter__(self):
        return iter(self.make())


def shuffled():
    return random.sample(range(40), 40)


def seeded_by_id():
    random.seed(get_worker_info().id)
    return range(40)


REPEATED = {
    "the same": lambda: ({"x": torch.full((3,), i), "t": str(i)} for i in range(40)),
    "short": lambda: range(3),
    "endless": itertools.count,
    "shuffled": shuffled,
    "the id is read in vain": seeded_by_id,
}
SHARED_OUT = {
    "by id": lambda: range(get_worker_info().id, 40, 2),
    "after a header": lambda: [-1, -1, *range(get_worker_info().id, 40, 2)],
    "endless and random": lambda: iter(random.random, None),
    "empty": list,
}


@pytest.mark.parametrize("name", REPEATED | SHARED_OUT)
@pytest.mark.parametrize("workers", [1, 2])
def test_a_stream_that_every_worker_repeats_draws_a_warning(name, workers):
    loader = DataLoader(Made((REPEATED | SHARED_OUT)[name]), 2, num_workers=workers)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        list(itertools.islice(loader, 100))
    said = [warning for warning in caught if "comes 2 times in an epoch" in str(warning.message)]
    assert len(said) == (name in REPEATED and workers > 1)


@pytest.mark.filterwarnings("error:the IterableDataset")
def test_a_worker_init_fn_may_share_the_stream_out():
    def take_share(id):
        get_worker_info().dataset.make = lambda: range(id, 8, 2)

    assert list(DataLoader(Made(list), None, num_workers=2, worker_init_fn=take_share)) == [
        *range(8)
    ]


def interrupting(index):
    if index == 3:
        time.sleep(0.1)  # so that the trainer is probably waiting, though it need not be
        os.kill(os.getppid(), signal.SIGINT)
    return index


def test_a_kept_traceback_keeps_no_workers():
    with pytest.raises(KeyboardInterrupt) as kept:
        for _ in DataLoader(Items(9, interrupting), num_workers=2):
            pass
    assert multiprocessing.active_children() == [] and kept.traceback


@pytest.fixture
def shell(monkeypatch, tmp_path):
    kind = pytest.importorskip("IPython").InteractiveShell
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    shell = kind.instance(user_ns={"DataLoader": DataLoader, "signal": signal})
    yield shell
    shell.reset()
    kind.clear_instance()


TRAIN = """
def train():
    batches = enumerate(DataLoader(range(9), num_workers=2, persistent_workers={}))
    for _ in batches:
        signal.raise_signal(signal.SIGINT)

train()
"""


@pytest.mark.parametrize("persistent", [False, True])
def test_ctrl_c_in_ipython_ends_the_cells_workers(shell, persistent):
    result = shell.run_cell(TRAIN.format(persistent))
    assert isinstance(result.error_in_exec, KeyboardInterrupt)
    assert multiprocessing.active_children() == []


def test_an_iterator_that_has_a_name_goes_on_in_the_next_cell(shell):
    start = "batches = iter(DataLoader(range(3), None, num_workers=1)); next(batches)"
    assert not shell.run_cell(f"{start}; signal.raise_signal(signal.SIGINT)").success
    assert shell.run_cell("list(batches)").result == [1, 2]
