import numpy as np
import pytest
import stoker
from native_rig import arrays, numbers, pictures


def test_as_tuple(tmp_path):
    with stoker.Loader(numbers(tmp_path, 3), as_tuple=("y", "valid", "x")) as loader:
        ((y, valid, x),) = loader
    assert y.tolist() == [0, 1, 2] and valid.all() and x.shape == (3, 4)
    (batch,) = stoker.Loader(dataset=[(1, 2.5)], as_tuple=True, workers=0)
    assert type(batch) is tuple and [column.tolist() for column in batch] == [[1], [2.5]]
    for wrong, words in (("x", "z"), "no 'z'; it has x, y"), ("xy", "expected names"):
        with pytest.raises(stoker.ConfigError, match=words):
            stoker.Loader(numbers(tmp_path), as_tuple=wrong)


def test_a_folder_is_described_as_torchvision_describes_it(tmp_path):
    from torchvision.datasets import ImageFolder

    config, _ = pictures(tmp_path)
    theirs = ImageFolder(tmp_path.resolve() / "pictures")
    for dataset in config["dataset"], theirs:
        ours = stoker.Loader(dataset=dataset, workers=0, subset=[1]).dataset
        assert (len(ours), ours.classes, ours.targets) == (6, theirs.classes, theirs.targets)
        assert ours.class_to_idx == theirs.class_to_idx
        assert ours.paths == [path for path, _ in theirs.samples]


@pytest.mark.parametrize("workers", [0, 2])
def test_targets_are_read_where_nothing_lists_them(tmp_path, workers):
    config = arrays(tmp_path, x=np.zeros((3, 2)), y=np.array([7, -100, 2], "int16"))
    with stoker.Loader(config, workers=workers, map={"y": abs}) as loader:
        assert loader.dataset.targets == [7, -100, 2] and loader.dataset.classes is None
        assert [batch["y"].tolist() for batch in loader] == [[7], [100], [2]]
    facts = stoker.Loader(dataset=[{"x": 0.5}], workers=workers).dataset
    assert (facts.targets, facts.paths) == (None, None)


def test_the_targets_of_a_mix_are_its_labels(tmp_path):
    config, _ = pictures(tmp_path)
    sources = [
        config["dataset"] | {"weight": 1, "classes": c} for c in (["dog", "cat"], ["cat", "dog"])
    ]
    mix = {"type": "mix", "datasets": sources}
    with stoker.Loader(dataset=mix, weights="off", batch_size=12, workers=0) as loader:
        assert (
            loader.dataset.targets == next(iter(loader))["label"].tolist() == [0, 0, 0, 1, 1, 1] * 2
        )


def test_a_stream_has_no_length(tmp_path):
    (tmp_path / "a.csv").write_text("label\n1\n")
    fields = {"label": {"from": "label", "as": "int"}}
    dataset = {"type": "table", "path": tmp_path / "a.csv", "fields": fields, "stream": True}
    facts = stoker.Loader(dataset=dataset, workers=0).dataset
    assert facts.targets is None and facts.paths is None
    with pytest.raises(TypeError, match="stream"):
        len(facts)


def test_a_python_dataset_is_balanced():
    rows = [(0.5, int(i < 5)) for i in range(100)]
    with stoker.Loader(dataset=rows, weights="balanced", batch_size=4000, epoch_steps=1) as loader:
        assert abs(next(iter(loader))["1"].mean() - 0.5) < 0.04
