"""StatefulDataLoader at the edges of epochs. The reference is a run that was never stopped."""

import copy
import random

import pytest
import torch
from stoker.torch import StatefulDataLoader
from stoker.torch.stateful import StatefulDistributedSampler
from torch.utils import data

ROWS = range(6)


def share():
    info = data.get_worker_info()
    return ROWS[info.id :: info.num_workers] if info else ROWS


class Counter(data.IterableDataset):
    """It takes up a loaded position, or starts again, only when it is read."""

    given = start = 0

    def __iter__(self):
        self.given, self.start = self.start, 0
        for row in share()[self.given :]:
            self.given += 1
            yield row

    def state_dict(self):
        return {"given": self.given}

    def load_state_dict(self, state):
        self.start = state["given"]


class ShuffledByWorker(data.IterableDataset):
    def __iter__(self):
        return iter(random.sample(ROWS, len(ROWS)))


def hugging_face():
    datasets = pytest.importorskip("datasets")
    return datasets.Dataset.from_dict({"x": ROWS}).to_iterable_dataset()


def seeded():
    return torch.Generator().manual_seed(9)


CASES = {
    "own generator": lambda: {"shuffle": True, "generator": seeded()},
    "global generator": lambda: {"sampler": data.RandomSampler(ROWS)},
    "distributed": lambda: {"sampler": StatefulDistributedSampler(ROWS, 1, 0)},
    "counter": lambda: {"dataset": Counter()},
    "seeded stream": lambda: {"dataset": ShuffledByWorker(), "generator": seeded()},
    "hugging face": lambda: {"dataset": hugging_face()},
}


def train(case, options, checkpoint=None):
    """Yields each batch of three epochs, or None at their edges, and a checkpoint from after it."""

    def save(epoch):
        return epoch, copy.deepcopy(loader.state_dict()), torch.get_rng_state()

    torch.manual_seed(0)
    arguments = {"dataset": ROWS, "batch_size": 3, "collate_fn": list} | CASES[case]()
    loader = StatefulDataLoader(**arguments, **options)
    if checkpoint:
        loader.load_state_dict(checkpoint[1])
        torch.set_rng_state(checkpoint[2])
    for epoch in range(checkpoint[0] if checkpoint else 0, 3):
        batches = iter(loader)
        yield None, save(epoch)
        for batch in batches:
            yield batch, save(epoch)
        yield None, save(epoch + 1)


def batches_of(run):
    return [batch for batch, _ in run if batch]


START, FIRST, LAST, END = range(4, 8)  # of the second epoch


@pytest.mark.parametrize("case", [case for case in CASES if case != "seeded stream"])
@pytest.mark.parametrize("stop", [START, FIRST, LAST, END])
def test_resuming_without_workers(case, stop):
    run = list(train(case, {}))
    resumed = list(train(case, {}, run[stop][1]))
    assert batches_of(resumed) == batches_of(run[stop + 1 :])
    saved_before_reading = resumed[0][1]
    assert batches_of(train(case, {}, saved_before_reading)) == batches_of(resumed)


@pytest.mark.filterwarnings("ignore:neither the IterableDataset")
@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("global generator", {"snapshot_every_n_steps": 2}),
        ("distributed", {"snapshot_every_n_steps": 2}),
        ("counter", {"persistent_workers": True, "num_workers": 2}),
        ("seeded stream", {}),
        ("hugging face", {"persistent_workers": True}),
    ],
)
def test_resuming_with_workers_after_an_epochs_first_batch(case, options):
    options = {"num_workers": 1} | options
    run = list(train(case, options))
    assert batches_of(train(case, options, run[FIRST][1])) == batches_of(run[FIRST + 1 :])
