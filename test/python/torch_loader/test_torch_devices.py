"""The logic of pin_memory and device=, on stand-ins for a GPU. bench/gpu/torch_loader.py checks the
real thing."""

import dataclasses
import itertools
import os
import threading
import types

import pytest
import torch
from native_rig import call_apart
from stoker.torch import DataLoader
from torch_kit import Items, Pair, assert_like_torch, is_in_slot, same


class Pinned(torch.Tensor):
    pass


@pytest.fixture
def accelerator(monkeypatch):
    """Has torch believe in a GPU, whose pinned tensors are copies of the type Pinned."""
    for module in (torch.cuda, getattr(torch, "accelerator", torch.cuda)):
        for name, answer in [
            ("is_available", True),
            ("current_accelerator", torch.device("cuda")),
            *itertools.product(["current_device", "current_device_index"], [0]),
            *itertools.product(["set_device", "set_device_index"], [None]),
        ]:
            monkeypatch.setattr(module, name, lambda *_, x=answer, **__: x, raising=False)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda t, *_: t.clone().as_subclass(Pinned))


@dataclasses.dataclass
class Custom:
    tensor: torch.Tensor
    thread: str = ""

    def pin_memory(self):
        if self.tensor.numel() == 0:
            raise MemoryError("cannot pin")
        is_main = threading.current_thread() is threading.main_thread()
        return Custom(self.tensor.pin_memory(), "main" if is_main else "other")

    def to(self, device):
        return Custom(self.tensor.to(device), "moved")


@dataclasses.dataclass(frozen=True)
class Plain:
    tensor: torch.Tensor


def nested(index):
    return {"a": Pair(torch.full((50_000,), index), ["text", Custom(torch.rand(2))]), "n": index}


@pytest.mark.parametrize("workers", [0, 2])
def test_pinning_walks_batches_as_torch_does(accelerator, workers):
    options = {"num_workers": workers, "pin_memory": True, "collate_fn": same}
    batches = assert_like_torch(lambda kind: list(kind(Items(9, nested), 2, **options)))
    left, (_, custom) = batches[0][0]["a"]
    assert type(left) is type(custom.tensor) is Pinned and not is_in_slot(left)
    assert custom.thread == ("other" if workers else "main")


def test_the_pin_thread_reports_errors_and_ends_with_its_iterator(accelerator):
    samples = [Custom(torch.ones(size)) for size in (1, 0, 1, 1, 1, 1)]
    batches = iter(DataLoader(samples, None, num_workers=1, pin_memory=True))
    thread = batches._pin_memory_thread
    next(batches)
    with pytest.raises(MemoryError, match="in pin memory thread for device 0"):
        next(batches)
    assert next(batches).thread == "other" and thread.is_alive()
    del batches
    thread.join(60)
    assert not thread.is_alive()


def test_deaths_and_epochs_with_a_pin_thread(accelerator):
    options = {"num_workers": 2, "pin_memory": True, "persistent_workers": True}
    loader = DataLoader(range(40), sample_seed=0, max_restarts=1, **options)
    next(iter(loader))
    loader._iterator._workers[0].kill()
    with pytest.warns(UserWarning, match="new worker"):
        assert [int(batch) for batch in loader] == list(range(40))
    with pytest.raises(RuntimeError, match="exit code 5"):
        list(DataLoader(Items(4, lambda _: os._exit(5)), **options))


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_pinning_with_no_gpu_changes_nothing():
    assert_like_torch(lambda kind: list(kind(range(4), num_workers=1, pin_memory=True)))


@pytest.mark.parametrize("workers", [0, 1])
def test_device_moves_what_it_can_reach(workers):
    def make(index):
        return nested(index), Plain(torch.ones(1)), types.SimpleNamespace(x=torch.ones(1))

    loader = DataLoader(Items(3, make), None, num_workers=workers, collate_fn=same, device="meta")
    for index, (mapping, plain, opaque) in enumerate(loader):
        left, (text, custom) = mapping["a"]
        assert left.is_meta and custom.tensor.is_meta and plain.tensor.is_meta and opaque.x.is_cpu
        assert (mapping["n"], text, custom.thread) == (index, "text", "moved")
    assert index == 2


def test_a_subclass_may_have_a_device_of_its_own():
    class Own(DataLoader):
        def __init__(self, dataset):
            super().__init__(dataset)
            self.device = "meta"

    assert next(iter(Own([1]))).is_cpu


@pytest.mark.parametrize(
    "case",
    [
        "copies_come_from_registered_slots",
        "what_stays_on_the_host_may_be_copied_and_dropped",
        "the_same_where_the_driver_will_not_register",
        "one_stream_serves_every_epoch",
        "a_capture_is_not_disturbed",
        "a_type_s_own_copy_to_another_gpu_is_waited_for",
    ],
)
def test_on_the_driver_double(case):
    call_apart("on_the_double", case)
