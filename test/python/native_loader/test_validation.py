"""`part="validation"`, with the config in a dict and in a file."""

import json

import pytest
import stoker
from native_rig import pictures


@pytest.fixture(params=["dict", "file"])
def configure(request, tmp_path):
    def make(**more):
        config = pictures(tmp_path, 7)[0] | {"batch_size": 2, "tail": "drop", "repeats": 2}
        config |= {"transforms": {"image": [{"random_crop": {"size": 4}}]}} | more
        (tmp_path / "job.json").write_text(json.dumps(config, default=str))
        return config if request.param == "dict" else tmp_path / "job.json"

    return make


BLOCK = {"batch_size": 4, "transforms": {"image": [{"center_crop": 6}]}}


@pytest.mark.filterwarnings("error::stoker.LoaderWarning")
def test_map_follows_the_blocks_transforms(configure):
    config = configure(validation=BLOCK)
    with stoker.Loader(config, part="validation", map={"image": lambda x: x[0]}) as loader:
        batches = list(loader)
    assert [batch["image"].shape for batch in batches] == [(4, 6, 3), (3, 6, 3)]
    assert [i for batch in batches for i in batch.index] == list(range(7))


@pytest.mark.filterwarnings("ignore::stoker.LoaderWarning")
def test_a_keyword_wins_over_the_block(configure):
    with stoker.Loader(configure(validation=BLOCK), part="validation", batch_size=7) as loader:
        assert [batch["image"].shape for batch in loader] == [(7, 6, 6, 3)]


def test_the_librarys_warning_comes_once_and_names_the_callers_line(configure):
    config = configure(validation={"batch_size": 4})
    with pytest.warns(stoker.LoaderWarning, match="still runs with `random_crop`") as caught:
        stoker.Loader(config, part="validation", map={"label": abs}).close()
    assert [w.filename for w in caught if w.category is stoker.LoaderWarning] == [__file__]


@pytest.mark.filterwarnings("ignore:validation reads samples that training")
def test_a_null_in_the_block_lifts_a_configs_own_indices(configure):
    config = configure(subset=[0, 1, 2], validation=BLOCK | {"subset": None})
    with stoker.Loader(config, part="validation") as loader:
        assert [i for batch in loader for i in batch.index] == list(range(7))


@pytest.mark.filterwarnings("error::stoker.LoaderWarning")
def test_the_block_wins_over_a_configs_own_arrays(configure):
    block = BLOCK | {"subset": [5, 6]}
    config = configure(subset=[0, 1, 2], weights=[1] * 7, validation=block)
    with stoker.Loader(config, part="validation") as loader:
        assert [i for batch in loader for i in batch.index] == [5, 6]


def test_weights_in_a_keyword_beat_the_block_aloud(configure):
    config = configure(subset=[0], validation=BLOCK | {"subset": [4, 5], "weights": "off"})
    with pytest.warns(stoker.LoaderWarning, match="validation.weights: this is not applied"):
        loader = stoker.Loader(config, part="validation", weights=[0, 0, 0, 0, 0, 1, 0])
    with loader:
        assert [i for batch in loader for i in batch.index] == [5, 5]


@pytest.mark.parametrize(
    ("keyword", "warning", "indices"),
    [({"subset": [4]}, "this is not applied", [4]), ({"tail": "drop"}, "tail: drop", [2, 3, 4, 5])],
)
def test_a_keyword_that_changes_the_samples_is_named(configure, keyword, warning, indices):
    config = configure(subset=[0, 1], validation=BLOCK | {"subset": {"start": 2}})
    with pytest.warns(stoker.LoaderWarning, match=warning):
        loader = stoker.Loader(config, part="validation", **keyword)
    with loader:
        assert [i for batch in loader for i in batch.index] == indices
