"""The same arguments and seeds give torch's batches and torch's errors."""

import inspect
import itertools
import multiprocessing
import random
import traceback

import numpy as np
import pytest
import torch
from stoker.torch import DataLoader
from torch.utils import data
from torch_kit import (
    Items,
    Pair,
    Stream,
    TorchLoader,
    assert_like_torch,
    assert_same,
    noisy,
    process_name,
    same,
)


class Bulk(Items):
    def __getitems__(self, indices):
        return [self.make(1000 + index) for index in indices]


def mixed(i):
    array = np.arange(6, dtype=np.int16).reshape(2, 3) + i
    return Pair([array, array.T, np.float32(i), i % 2 == 0], {"text": str(i), "raw": b"%d" % i})


def large(i):
    return torch.full((9000,), float(i)), np.full(5000, i, np.float64)


def pipe():
    return data.datapipes.iter.IterableWrapper(range(23)).shuffle(buffer_size=5).sharding_filter()


MAPS = {
    "noisy": lambda: Items(23, noisy),
    "mixed": lambda: Items(11, mixed),
    "bulk": lambda: data.Subset(Bulk(30, noisy), range(3, 20)),
    "tensors": lambda: data.TensorDataset(torch.randn(13, 2, 3), torch.arange(13)),
    "large": lambda: Items(9, large),
}
STREAMS = {"even": lambda: Stream(7, 7, 7), "uneven": lambda: Stream(1, 0, 14), "pipe": pipe}


def grid(count, **axes):
    """A seeded choice from the product, in which every value occurs."""
    product = [dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values())]
    chooser = random.Random(1)
    chosen = []
    while any({case[name] for case in chosen} != set(axes[name]) for name in axes):
        chosen = chooser.sample(product, count)
    return [pytest.param(case, id="-".join(map(str, case.values()))) for case in chosen]


def three_epochs(kind, make_dataset, case):
    """The second is left early."""
    case = dict(case)
    del case["dataset"]
    case["generator"] = torch.Generator().manual_seed(3) if case["generator"] else None
    if case["num_workers"] == 0:
        case |= {"persistent_workers": False, "prefetch_factor": None}
    case["drop_last"] &= case["batch_size"] is not None
    loader = kind(make_dataset(), **case)
    # How far persistent workers got in a stream that was left is a matter of timing, also in torch.
    timing_shows = isinstance(loader.dataset, Stream) and loader.persistent_workers
    return [list(loader), list(itertools.islice(loader, None if timing_shows else 2)), list(loader)]


COMMON = {
    "batch_size": [None, 1, 4],
    "num_workers": [0, 1, 2, 3],
    "drop_last": [False, True],
    "persistent_workers": [False, True],
    "prefetch_factor": [None, 1, 3],
    "generator": [False, True],
}


@pytest.mark.parametrize("case", grid(18, dataset=list(MAPS), shuffle=[False, True], **COMMON))
def test_map_datasets(case):
    assert_like_torch(lambda kind: three_epochs(kind, MAPS[case["dataset"]], case))


@pytest.mark.parametrize("case", grid(12, dataset=list(STREAMS), **COMMON))
def test_iterable_datasets(case):
    assert_like_torch(lambda kind: three_epochs(kind, STREAMS[case["dataset"]], case))


class Interleaved:
    """Draws from the generator that the training loop uses too, so read-ahead shows."""

    def __iter__(self):
        return (int(torch.randint(99, ())) for _ in range(20))


SAMPLING = {
    "weighted": lambda: {"sampler": data.WeightedRandomSampler([1, 5, 2], 9), "batch_size": 2},
    "distributed": lambda: {"sampler": data.DistributedSampler(range(9), 2, 1), "batch_size": 2},
    "interleaved": lambda: {"sampler": Interleaved(), "batch_size": 2},
    "ragged": lambda: {"batch_sampler": [(1,), [2, 3, 4], range(5, 7)]},
    "objects": lambda: {"sampler": ["a", (1, 2), slice(3), None, Pair(1, 2)], "collate_fn": same},
    "arrays": lambda: {"sampler": np.arange(6).reshape(3, 2), "batch_size": None},
    "scalars": lambda: {"sampler": torch.randperm(6), "batch_size": 2},
    "tensors": lambda: {"batch_sampler": torch.randperm(7).split(3)},
}


@pytest.mark.parametrize("name", SAMPLING)
def test_samplers(name):
    def run(kind):
        loader = kind(Items(99, same), num_workers=2, **SAMPLING[name]())
        return [(batch, torch.rand(1)) for batch in loader]

    assert_like_torch(run)


def describe_worker(_):
    info = data.get_worker_info()
    seeds = info.seed, torch.initial_seed()
    return info.id, info.num_workers, seeds, info.dataset.mark, torch.get_num_threads()


def mark_dataset(worker):
    data.get_worker_info().dataset.mark = worker, random.random()


def test_worker_info_and_init():
    dataset = Items(6, describe_worker)
    options = {"num_workers": 3, "worker_init_fn": mark_dataset, "batch_size": None}
    batches = assert_like_torch(lambda kind: list(kind(dataset, **options)))
    assert [(batch[0], batch[-1]) for batch in batches] == [(0, 1), (1, 1), (2, 1)] * 2


@pytest.mark.parametrize("context", ["fork", "forkserver", multiprocessing.get_context("spawn")])
def test_start_methods(context):
    workers = 2 if isinstance(context, str) else 1  # each spawned one imports torch

    def run(kind, context):
        dataset = data.ConcatDataset([Items(6, noisy), Items(2, process_name)])
        generator = torch.Generator().manual_seed(1)
        options = {"multiprocessing_context": context, "generator": generator}
        return list(kind(dataset, 2, num_workers=workers, **options))

    ours = run(DataLoader, context)
    assert_same(ours[:-1], run(TorchLoader, "fork")[:-1])
    assert ours[-1] == [f"stoker-w{workers - 1}"] * 2


@pytest.mark.parametrize("stream", [False, True])
def test_out_of_order(stream):
    go = multiprocessing.Event()

    def make(index):
        assert index != 0 or go.wait(60)
        return index

    class Halves(data.IterableDataset):
        def __iter__(self):
            return map(make, range(data.get_worker_info().id, 10, 2))

    dataset = Halves() if stream else Items(10, make)
    batches = iter(DataLoader(dataset, None, num_workers=2, in_order=False))
    early = [1, 3, 5, 7, 9] if stream else [1, 3, 4, 5, 6, 7, 8, 9]
    assert [next(batches) for _ in early] == early
    go.set()
    assert list(batches) == [index for index in range(10) if index not in early]


def test_the_signature_begins_with_torchs():
    def parameters(kind):
        return [(p.name, p.default, p.kind) for p in inspect.signature(kind).parameters.values()]

    assert issubclass(DataLoader, TorchLoader)
    assert parameters(DataLoader)[: len(parameters(TorchLoader))] == parameters(TorchLoader)


def outcome(action):
    try:
        return action()
    except Exception as error:
        traceback.clear_frames(
            error.__traceback__
        )  # collected in a cycle, torch's takes 5 s to end
        lines = str(error).strip().splitlines()
        return type(error), lines[:1], lines[-1:]


@pytest.mark.parametrize(
    "options",
    [
        {"num_workers": -1},
        {"timeout": -1},
        {"prefetch_factor": 2},
        {"persistent_workers": True},
        {"batch_size": 0},
        {"batch_size": None, "drop_last": True},
        {"sampler": [0], "shuffle": True},
        {"batch_sampler": [[0]], "batch_size": 2},
        {"num_workers": 1, "multiprocessing_context": "thread"},
        {"timeout": 1},
    ],
    ids=str,
)
def test_wrong_arguments(options):
    error = assert_like_torch(lambda kind: outcome(lambda: iter(kind([1], **options))))
    assert issubclass(error[0], ValueError | AssertionError)


class Picky(Exception):
    def __init__(self, one, other):
        super().__init__(one, other)


def fail(index):
    errors = {1: KeyError("k"), 2: Picky(1, 2), 4: FileNotFoundError(2, "gone"), 5: StopIteration()}
    if index in errors:
        raise errors[index]
    return index


def test_a_failed_batch_raises_in_its_turn_and_the_rest_follow():
    def run(kind):
        batches = iter(kind(Items(7, fail), num_workers=2))
        return [outcome(lambda: next(batches)) for _ in range(7)]

    assert assert_like_torch(run)[1][0] is KeyError
    with pytest.raises(KeyError, match=r"(?s)worker process 1.*in fail\n"):
        list(DataLoader(Items(7, fail), num_workers=2))


@pytest.mark.parametrize(
    "samples",
    [
        [torch.zeros(2), torch.zeros(3)],
        [torch.zeros(9000), torch.zeros(9001)],
        [np.zeros((2, 3)), np.zeros((3, 2))],
        [np.zeros(2, np.int32), np.ones(2, np.float32)],
        [np.zeros(2, np.float32), np.ones(2, np.int32)],
        [torch.zeros(9000), torch.ones(9000, dtype=torch.int32)],
        [torch.rand(90, 100).T, torch.rand(100, 90)],
        [torch.zeros(2, requires_grad=True)] * 2,
        [torch.rand(1, 2, 3, 4).contiguous(memory_format=torch.channels_last)[0]] * 2,
        [np.zeros(2, ">f4")] * 2,
        [np.array(["a"])] * 2,
        [np.array(1.5), np.array(2.5)],
        [torch.empty(0, 3)] * 2,
        [np.empty((3, 0))] * 2,
        [torch.eye(2).to_sparse()] * 2,
        [torch.ones(2, dtype=torch.bfloat16)] * 2,
        [torch.nn.Parameter(torch.ones(2), requires_grad=False)] * 2,
        [None, None],
        [torch.zeros(2), torch.ones(2, requires_grad=True)],
        [torch.ones(2), torch._neg_view(torch.ones(2))],
        [torch.tensor([1j]), torch.tensor([1j]).conj()],
        [torch.arange(9)[3:5], torch.arange(9)[5::2]],
        [torch.tensor(True), torch.tensor(2, dtype=torch.uint8)],
        [torch.arange(9)[4], torch.arange(9)[7]],
        [torch.ones(2), torch.ones(2).to_sparse()],
    ],
)
def test_default_collation_at_its_edges(samples):
    assert_like_torch(lambda kind: outcome(lambda: list(kind(samples, 2, num_workers=1))))


def test_warnings():
    class Longer(Stream):
        def __len__(self):
            return 1

    with pytest.warns(UserWarning, match="excessive worker creation"):
        DataLoader([1], num_workers=10000)
    loader = DataLoader(Longer(2), num_workers=1)
    assert len(loader) == 1
    with pytest.warns(UserWarning, match="but 2 samples have been fetched"):
        list(loader)
