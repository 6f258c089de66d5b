"""Per-sample seeds, and going on from a state. The reference is a run that was never stopped."""

import copy
import itertools
import json
import multiprocessing
import pickle
import random

import numpy as np
import pytest
import torch
from stoker.torch import DataLoader
from torch.utils import data
from torch_kit import Items, Stream, TorchLoader, assert_same, ids, noisy, same, seed_all

DATASET = Items(22, noisy)


def noises(batches):
    return [
        row for batch in batches for row in zip(*(p.tolist() for p in batch["noise"]), strict=True)
    ]


def test_sample_seeds_depend_on_nothing_but_seed_epoch_and_place():
    def two_epochs(dataset=DATASET, batch_size=4, sample_seed=1, **options):
        loader = DataLoader(dataset, batch_size, sample_seed=sample_seed, **options)
        return noises(loader) + noises(loader)

    expected = two_epochs()
    assert len({str(part) for row in expected for part in row}) == 3 * 44
    assert two_epochs(num_workers=1) == expected
    assert two_epochs(num_workers=3, batch_size=5, persistent_workers=True) == expected
    assert two_epochs(data.Subset(DATASET, range(22)), 3) == expected
    assert two_epochs(batch_size=1, batch_sampler=[[0], range(1, 22)], num_workers=2) == expected
    assert not set(map(str, two_epochs(sample_seed=2))) & set(map(str, expected))


def test_seeding_samples_leaves_the_trainers_generators_alone():
    def draws_after(loader):
        seed_all(0)
        list(loader)
        return noisy(0)

    assert_same(draws_after(DataLoader(DATASET, sample_seed=1)), draws_after(TorchLoader(range(3))))


@pytest.mark.parametrize(
    ("dataset", "options", "kind", "words"),
    [
        (DATASET, {"max_restarts": 1}, ValueError, "needs sample_seed"),
        (DATASET, {"max_restarts": -1, "sample_seed": 0}, ValueError, "max_restarts should"),
        (DATASET, {"sample_seed": True}, TypeError, "sample_seed should be an integer"),
        (DATASET, {"device": "abacus"}, RuntimeError, "abacus"),
        (Stream(1), {"sample_seed": 0}, ValueError, "map-style"),
    ],
)
def test_wrong_keywords(dataset, options, kind, words):
    with pytest.raises(kind, match=words):
        DataLoader(dataset, **options)


class Shuffled:
    """Draws in iter() itself, from `source` or else from Python's global generator."""

    def __init__(self, source=None):
        self.source = source

    def __len__(self):
        return 22

    def __iter__(self):
        order = list(range(22))
        (self.source or random).shuffle(order)
        return iter(order)


class Batches:
    def __iter__(self):
        yield from (part.tolist() for part in np.array_split(np.random.permutation(22), 6))


def seeded():
    return torch.Generator().manual_seed(9)


SAMPLING = {
    "sequential": lambda: {"batch_size": 4, "drop_last": True},
    "shuffle": lambda: {"batch_size": 4, "shuffle": True},
    "generator": lambda: {"batch_size": 4, "shuffle": True, "generator": seeded()},
    "whole batches": lambda: {"batch_size": 11, "shuffle": True, "generator": seeded()},
    "weighted": lambda: {
        "batch_size": 4,
        "sampler": data.WeightedRandomSampler(range(1, 23), 22, generator=seeded()),
    },
    "distributed": lambda: {"batch_size": 2, "sampler": data.DistributedSampler(DATASET, 2, 1)},
    "python": lambda: {"batch_size": None, "sampler": Shuffled()},
    "numpy": lambda: {"batch_size": 4, "sampler": Shuffled(np.random.default_rng(1))},
    "batches": lambda: {"batch_sampler": Batches()},
}


def train(loader):
    """Three epochs' batches, each with the state after it. The steps draw numbers too."""
    for epoch in range(loader.state_dict()["epoch"], 3):
        if hasattr(loader.sampler, "set_epoch"):
            loader.sampler.set_epoch(epoch)
        for batch in loader:
            torch.rand(1)
            yield batch, json.dumps(loader.state_dict())


@pytest.mark.parametrize(
    ("name", "workers", "persistent"),
    [
        *itertools.product(SAMPLING, [0], [False]),
        *itertools.product(["shuffle", "distributed", "batches"], [2], [False]),
        *itertools.product(["shuffle", "generator", "python"], [2], [True]),
    ],
)
def test_resuming_repeats_the_rest_of_the_run(name, workers, persistent):
    def make(seed):
        seed_all(seed)
        options = {"num_workers": workers, "persistent_workers": persistent, "sample_seed": 4}
        return DataLoader(DATASET, **options, **SAMPLING[name]())

    batches, states = zip(*train(make(0)), strict=True)
    epoch = len(batches) // 3
    edges = 0, epoch - 1, epoch, 2 * epoch - 2, 3 * epoch - 1
    for stop in (epoch + 1, 2 * epoch - 1, *(edges if workers == 0 else ())):
        loader = make(1)
        loader.load_state_dict(json.loads(states[stop]))
        assert json.dumps(loader.state_dict()) == states[stop]
        assert_same(tuple(batch for batch, _ in train(loader)), batches[stop + 1 :])


@pytest.mark.parametrize("name", ["shuffle", "generator", "whole batches"])
@pytest.mark.parametrize(("before", "after"), [(0, 1), (1, 0)])
def test_later_epochs_keep_their_order_with_and_without_workers(name, before, after):
    def make(seed, workers):
        seed_all(seed)
        return DataLoader(DATASET, num_workers=workers, sample_seed=4, **SAMPLING[name]())

    batches, states = zip(*train(make(0, before)), strict=True)
    for stop in 0, len(batches) // 3 - 1:
        loader = make(1, after)
        loader.load_state_dict(json.loads(states[stop]))
        assert_same(tuple(batch for batch, _ in train(loader)), batches[stop + 1 :])


def test_saving_after_the_last_batch_leaves_the_order_as_in_torch():
    options = SAMPLING["whole batches"]
    theirs = TorchLoader(DATASET, **options())
    ours = [batch for batch, _ in train(DataLoader(DATASET, **options()))]
    assert ids(ours) == ids([*theirs, *theirs, *theirs])


def test_resuming_twice_with_other_workers_and_batch_sizes():
    def make(**options):
        return DataLoader(DATASET, shuffle=True, sample_seed=0, **options)

    seed_all(0)
    expected = list(make(batch_size=22))
    seed_all(0)
    seen, state = [], None
    for batch_size, workers, taken in [(3, 2, 2), (5, 0, 1), (2, 1, 0), (4, 0, None)]:
        loader = make(batch_size=batch_size, num_workers=workers)
        if state:
            loader.load_state_dict(state)
        seen += itertools.islice(iter(loader), taken)
        state = loader.state_dict()
    assert (ids(seen), noises(seen)) == (ids(expected), noises(expected))


def test_skipped_samples_are_not_read_and_the_state_stays_small():
    read = []
    first = DataLoader(range(1_000_000), 1000, shuffle=True)
    list(itertools.islice(first, 3))
    second = DataLoader(Items(1_000_000, lambda i: read.append(i) or i), 1000, shuffle=True)
    second.load_state_dict(first.state_dict())
    assert next(iter(second)).tolist() == read and len(json.dumps(first.state_dict())) < 25_000


def dealt(rank, ranks, batch_size):
    sampler = data.DistributedSampler(range(48), ranks, rank)
    return DataLoader(Items(48, noisy), batch_size, sampler=sampler, sample_seed=0)


@pytest.mark.parametrize("ranks", [1, 3, 4])
def test_resuming_on_other_ranks(ranks):
    def start(*arguments):
        loader = dealt(*arguments)
        loader.sampler.set_epoch(5)
        return loader

    before, whole = [start(rank, 2, 3) for rank in range(2)], list(start(0, 1, 48))
    seen = [batch for loader in before for batch in itertools.islice(loader, 2)]
    for rank in range(ranks):
        loader = dealt(rank, ranks, 2)  # whose sampler is at epoch 0
        torch.manual_seed(rank)
        loader.load_state_dict(before[0].state_dict())
        assert rank == 0 or torch.initial_seed() == rank
        seen += loader
    rows = [sorted(zip(ids(run), noises(run), strict=True)) for run in (seen, whole)]
    assert rows[0] == rows[1]


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize(
    ("taken", "set_to", "rows", "epoch"),
    [(1, 0, 32, 2), (1, 3, 48, 3), (3, None, 48, 3), (3, 2, 0, 3), (3, 3, 48, 3), (4, 2, 48, 2)],
)
def test_the_samplers_epoch_decides_what_follows(workers, taken, set_to, rows, epoch):
    first, second, reference = (dealt(0, 1, 16) for _ in range(3))
    first.sampler.set_epoch(2)
    list(itertools.islice(first, taken))
    second.num_workers, second.prefetch_factor = workers, 2
    second.load_state_dict(first.state_dict())
    if set_to is not None:
        second.sampler.set_epoch(set_to)
    reference.sampler.set_epoch(epoch)
    assert ids(second) == list(reference.sampler)[48 - rows :]


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("batch_size", [None, 4])
def test_with_sample_seed_set_epoch_may_follow_iter(workers, batch_size):
    def make():
        sampler = data.DistributedSampler(DATASET, 1, 0)
        return DataLoader(DATASET, batch_size, sampler=sampler, num_workers=workers, sample_seed=0)

    early, late, resumed = make(), make(), make()
    early.sampler.set_epoch(3)
    batches = iter(late)
    late.sampler.set_epoch(3)
    seen = [next(batches)]
    resumed.load_state_dict(late.state_dict())
    assert_same(seen + list(batches), whole := list(early))
    assert_same(seen + list(resumed), whole)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_stream_is_replayed(workers):
    seed_all(0)
    loader = DataLoader(Stream(9, 3), 2, num_workers=workers)
    batches = iter(loader)
    list(itertools.islice(batches, 4))
    state, rest = loader.state_dict(), list(batches)
    seed_all(1)
    with pytest.warns(UserWarning, match="first 4 batches are read again"):
        loader.load_state_dict(state)
    assert_same(list(loader), rest)


def test_batches_that_came_out_of_order_are_not_repeated():
    go = multiprocessing.Event()
    dataset = Items(8, lambda i: i if i != 2 or go.wait(60) else None)
    loader = DataLoader(dataset, None, num_workers=2, in_order=False)
    batches = iter(loader)
    seen = list(itertools.islice(batches, 4))
    state = loader.state_dict()
    go.set()
    loader.load_state_dict(state)
    assert sorted(seen + list(loader)) == list(range(8))


def test_states_that_do_not_fit():
    loader = DataLoader(range(9))
    next(iter(loader))
    state = loader.state_dict()
    for wrong, words in [
        ({}, "not the state_dict"),
        ({**state, "stoker_data_loader": 2}, "format 2"),
        ({**state, "position": -1}, "damaged: 'position'"),
        ({**state, "now": {"torch": "AAAA"}}, "damaged: 'torch'"),
    ]:
        with pytest.raises(ValueError, match=words):
            loader.load_state_dict(wrong)
    other = DataLoader(range(5), None)
    with pytest.warns(UserWarning, match="starts again"):
        other.load_state_dict(state)
    assert list(other) == list(range(5))


def test_a_loader_that_has_run_can_be_copied():
    loader = DataLoader(Items(3, same), None, num_workers=1)
    list(loader)
    for twin in (pickle.loads(pickle.dumps(loader)), copy.deepcopy(loader), copy.copy(loader)):
        assert list(twin) == [0, 1, 2]
    assert loader.state_dict()["epoch"] == 1
