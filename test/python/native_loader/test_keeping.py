"""What the trainer, or a child of it, keeps of a batch."""

import multiprocessing
import os
from unittest import mock

import numpy as np
import pytest
import stoker
from cuda_rig import Double
from native_rig import DEADLINE, arrays, in_own_process, lies_in_a_slot


def heavy(folder, count, **small):
    """Row i of x is 256 KiB of i."""
    x = np.broadcast_to(np.arange(count, dtype="uint8")[:, None], (count, 1 << 18))
    return arrays(folder, x=x, **small) | {"batch_size": 4, "prefetch": 2}


@pytest.mark.parametrize("framework", ["numpy", "torch", "dlpack"])
def test_kept_labels_hold_no_slot(tmp_path, framework):
    config = heavy(tmp_path, 40, a=np.arange(40)) | {"epoch_steps": 100}
    with stoker.Loader(config, framework=framework, memory_limit="8MiB") as loader:
        labels = []
        for batch in loader:
            assert lies_in_a_slot(np.asarray(batch["x"]).ctypes.data)
            labels.append(batch["a"])
    views = [np.from_dlpack(label) for label in labels]
    assert np.concatenate(views).tolist() == list(range(40)) * 10
    assert all(view.flags.writeable and not lies_in_a_slot(view.ctypes.data) for view in views)


def test_a_larger_field_is_copied_only_for_a_trainer_that_collects_it(tmp_path):
    masks = np.broadcast_to(np.arange(40, dtype="uint8")[:, None], (40, 1 << 16))
    config = heavy(tmp_path, 40, mask=masks) | {"epoch_steps": 100}
    with stoker.Loader(config, memory_limit="16MiB") as loader:
        assert all(lies_in_a_slot(batch["mask"].ctypes.data) for batch in loader)
        kept = [batch["mask"] for batch in loader]
    np.testing.assert_array_equal(np.concatenate(kept), np.tile(masks, (10, 1)))


@in_own_process
def test_kept_labels_on_a_gpu_are_cloned(tmp_path):
    """With stand-ins for the driver and for torch, so this shows nothing about hardware."""

    class Clone(list):
        def record_stream(self, stream):
            self.stream = stream

    class View:
        def __init__(self, tensor):
            self.tensor = tensor

        def clone(self):
            return Clone(np.from_dlpack(self.tensor, device="cpu").tolist())

    handle = Double().new_stream()
    torch = mock.Mock(from_dlpack=View)
    torch.cuda.is_initialized.return_value = torch.distributed.is_available.return_value = False
    config = heavy(tmp_path, 40, a=np.arange(40)) | {"epoch_steps": 50, "memory_limit": "16MiB"}
    with (
        mock.patch.dict("sys.modules", torch=torch),
        stoker.Loader(config, framework="torch", device="cuda") as loader,
    ):
        assert all(type(batch["a"]) is View for batch in loader)
        labels = [(last := batch)["a"] for batch in loader]
        last.record_stream(handle)
    values = [label.clone() if type(label) is View else label for label in labels]
    assert sum(values, []) == list(range(40)) * 5 and type(last["x"]) is View
    assert labels[-1].stream is torch.cuda.ExternalStream(handle)
    labels[-1].stream.wait_event.assert_called_once_with(torch.cuda.current_stream().record_event())


def test_a_forked_child_keeps_the_batch_that_its_parent_drops(tmp_path):
    def check(x):
        os._exit(0 if go.wait(DEADLINE) and (x.T == [0, 1, 2, 3]).all() else 1)

    context = multiprocessing.get_context("fork")
    go = context.Event()
    with stoker.Loader(heavy(tmp_path, 80)) as loader:
        batches = iter(loader)
        child = context.Process(target=check, args=(next(batches)["x"],))
        child.start()  # which drops the arguments
        assert sum(1 for _ in batches) == 19
    go.set()
    child.join()
    assert child.exitcode == 0
