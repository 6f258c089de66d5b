"""Against the real torchdata: the same batches for the same seeds, and each other's states."""

import itertools

import pytest
import stoker.torch
import torch
import torchdata.stateful_dataloader

OURS = stoker.torch.StatefulDataLoader
THEIRS = torchdata.stateful_dataloader.StatefulDataLoader


class Counter(torch.utils.data.IterableDataset):
    def __init__(self):
        self.given = self.start = 0

    def __iter__(self):
        info = torch.utils.data.get_worker_info()
        self.given, self.start = self.start, 0
        while self.given < 10:
            self.given += 1
            yield self.given + (100 * info.id if info else 0)

    def state_dict(self):
        return {"given": self.given}

    def load_state_dict(self, state):
        self.start = state["given"]


def make(kind, case, workers, seed=0):
    torch.manual_seed(seed)
    generator = torch.Generator().manual_seed(seed) if case == "generator" else None
    dataset, shuffle = (Counter(), None) if case == "stream" else (range(21), True)
    return kind(dataset, 2, shuffle, num_workers=workers, generator=generator, collate_fn=list)


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("case", ["shuffled", "generator", "stream"])
def test_the_same_batches_and_states_that_serve_both(case, workers):
    def two_epochs(kind):
        loader = make(kind, case, workers)
        return [list(loader), list(loader)]

    whole = two_epochs(THEIRS)
    assert two_epochs(OURS) == whole
    for saving, loading in (OURS, THEIRS), (THEIRS, OURS):
        stopped, resumed = make(saving, case, workers), make(loading, case, workers, seed=1)
        head = list(itertools.islice(stopped, 3))
        resumed.load_state_dict(stopped.state_dict())
        assert head + list(resumed) == whole[0]
