"""What the trainer, or a child of it, keeps of a batch."""

import multiprocessing
import os

import numpy as np
import pytest
import stoker
from native_rig import DEADLINE, arrays, lies_in_a_slot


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
