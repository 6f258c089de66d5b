"""The folds of `split`."""

import numpy as np
import pytest


def read(stoker, part, *arguments, **split):
    config = {"dataset": {"type": "arrays", "path": "x.npy"}, "batch_size": 8, "shuffle": True}
    batches = stoker.batches({**config, "split": split, "part": part}, *arguments)
    return sorted(np.concatenate([batch["_index"] for batch in batches]).tolist())


@pytest.mark.parametrize(("count", "folds"), [(43, 5), (3, 3), (9, 2)])
def test_each_sample_is_held_out_by_exactly_one_fold(stoker, count, folds):
    np.save(stoker.folder / "x.npy", np.arange(count))
    held = [read(stoker, "validation", folds=folds, fold=fold) for fold in range(folds)]
    assert sorted(n for part in held for n in part) == list(range(count))
    for fold, part in enumerate(held):
        assert len(part) in (count // folds, count // folds + 1)
        assert len({n // folds for n in part}) == len(part)
        assert sorted(part + read(stoker, "train", folds=folds, fold=fold)) == list(range(count))


def test_the_seed_makes_other_folds_and_a_state_keeps_to_its_own(stoker):
    np.save(stoker.folder / "x.npy", np.arange(40))
    first = read(stoker, "validation", folds=4, fold=0)
    assert len({n % 4 for n in first}) > 1
    assert read(stoker, "validation", folds=4, fold=0, seed=1) != first
    read(stoker, "train", "--batches", 1, "--save-state", "state.json", folds=4, fold=0)
    with pytest.raises(AssertionError, match=r"split\.fold"):
        read(stoker, "train", "--resume", "state.json", folds=4, fold=1)


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ({"folds": 5}, "from 0 to 4"),
        ({"folds": 5, "fold": 5}, "from 0 to 4"),
        ({"fold": 1}, "{folds: 5, fold: 0}"),
        ({"folds": 5, "fold": 0, "validation": 0.1}, "remove `validation`"),
        ({"folds": 11, "fold": 0}, "10 samples are too few for 11 folds"),
    ],
)
def test_a_wrong_fold_is_refused(stoker, split, message):
    np.save(stoker.folder / "x.npy", np.arange(10))
    assert message in stoker.error({"dataset": {"type": "arrays", "path": "x.npy"}, "split": split})
