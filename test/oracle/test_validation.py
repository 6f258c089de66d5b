"""`part: validation` and the `validation` block."""

import numpy as np
import pytest


@pytest.fixture
def training(tmp_path):
    rng = np.random.default_rng(0)
    for name, count in ("train", 125), ("val", 25):
        np.save(tmp_path / f"{name}.npy", rng.integers(0, 256, (count, 12, 12, 3), np.uint8))
    return {
        "dataset": {"type": "arrays", "fields": {"image": "train.npy"}},
        "transforms": {"image": [{"random_resized_crop": 8}, "random_flip"]},
        "split": {"validation": 0.2},
        "batch_size": 8,
        "shuffle": True,
        "repeats": 3,
        "tail": "drop",
        "validation": {"transforms": {"image": [{"center_crop": 8}]}},
    }


def indices(batches):
    return sorted(int(index) for batch in batches for index in batch["_index"])


def warnings_of(stoker, *arguments):
    result = stoker.run("dump", *arguments)
    assert result.returncode == 0, result.stderr
    return result.stderr


@pytest.mark.parametrize("more", [{}, {"epoch_steps": 2}, {"weights": [1, 9] * 62 + [1]}])
def test_each_held_out_sample_comes_once_and_unaugmented(stoker, training, tmp_path, more):
    config = {**training, **more}
    batches = stoker.batches(config, "part=validation")
    rest = stoker.batches(training, "repeats=1", "tail=keep")
    assert len(indices(batches)) == 25
    assert sorted(indices(batches) + indices(rest)) == list(range(125))
    images = np.load(tmp_path / "train.npy")
    for batch in batches:
        np.testing.assert_array_equal(batch["image"], images[batch["_index"], 2:10, 2:10])
    assert warnings_of(stoker, config, "part=validation") == ""
    spawned = stoker.lines(config, "part=validation", "start=spawn")
    assert spawned == stoker.lines(config, "part=validation", "workers=0")


def test_the_block_changes_nothing_in_training(stoker, training):
    assert stoker.lines(training) == stoker.lines(training, "validation=null")
    assert warnings_of(stoker, training) == ""


def test_maps_merge_and_a_range_is_replaced(stoker, training, tmp_path):
    del training["split"]
    training["subset"] = {"stop": 10}
    training["validation"] = {
        "dataset": {"fields": {"image": "val.npy"}},
        "subset": {"start": 20},
        "transforms": {},
        "shuffle": False,
    }
    (batch,) = stoker.batches(training, "part=validation")
    np.testing.assert_array_equal(batch["image"], np.load(tmp_path / "val.npy")[20:])


def test_a_mix_is_read_end_to_end(stoker, training):
    sources = [{**training["dataset"], "weight": weight} for weight in (9, 1)]
    training["dataset"] = {"type": "mix", "datasets": sources}
    seen = indices(stoker.batches(training, "part=validation"))
    assert len(seen) == len(set(seen)) == 50


def test_an_argument_beats_the_block_aloud(stoker, training):
    training["validation"]["batch_size"] = 25
    assert len(stoker.lines(training, "part=validation")) == 1
    assert len(stoker.lines(training, "part=validation", "batch_size=5")) == 5
    said = warnings_of(stoker, training, "part=validation", "batch_size=5")
    assert "validation.batch_size: this is not applied" in said
    said = warnings_of(stoker, training, "part=validation", "transforms.image.+=invert")
    assert "validation.transforms.image: this replaces what was set on top" in said


def test_a_null_argument_beats_the_block_too(stoker, training):
    arguments = training, "part=validation", "transforms.image=null"
    assert stoker.batches(*arguments)[0]["image"].shape[1:] == (12, 12, 3)
    assert "validation.transforms.image: this is not applied" in warnings_of(stoker, *arguments)


def test_the_block_cannot_unset_itself(stoker, training):
    plain = stoker.lines(training, "part=validation")
    training["validation"] = {"validation": None, **training["validation"]}
    assert stoker.lines(training, "part=validation") == plain


def test_what_training_leaves_in_force_is_named(stoker, training):
    said = warnings_of(stoker, training, "split.part=validation")
    assert "`repeats`, `tail: drop`, `random_resized_crop`; set `part: validation`" in said
    assert len(indices(stoker.batches(training, "split.part=validation"))) == 24
    training["validation"]["dataset"] = {"type": "arrays", "fields": {"image": "val.npy"}}
    assert "still runs with `split`," in warnings_of(stoker, training, "part=validation")
    del training["validation"]
    assert "still runs with `random_resized_crop`" in warnings_of(
        stoker, training, "part=validation"
    )
    plain = {key: training[key] for key in ("dataset", "split")}
    assert warnings_of(stoker, plain, "split.part=validation") == ""


@pytest.mark.parametrize(
    ("change", "leaks"),
    [
        ({"validation": {"split": {"seed": 1}}}, True),
        ({"validation": {"split": {"validation": 0.4}}}, True),
        ({"split": None, "validation": {"split": {"validation": 0.2}}}, True),
        ({"split": None}, True),
        ({"split": None, "subset": {"stop": 100}, "validation": {"subset": {"start": 99}}}, True),
        ({"split": None, "subset": [9, 2, 5], "validation": {"subset": [7, 2]}}, True),
        ({"split": None, "subset": [9, 2, 5], "validation": {"subset": [7, 3]}}, False),
        ({"split": None, "subset": {"stop": 100}, "validation": {"subset": {"start": 100}}}, False),
        ({"split": None, "validation": {"dataset": {"fields": {"image": "train.npy"}}}}, True),
        ({"split": None, "validation": {"dataset": {"fields": {"image": "val.npy"}}}}, False),
    ],
)
def test_validating_on_training_samples_draws_a_warning(stoker, training, change, leaks):
    said = warnings_of(stoker, {**training, **change}, "part=validation")
    assert ("samples that training reads too" in said) == leaks


@pytest.mark.parametrize(
    ("kind", "rows", "warning"),
    [
        ("class", "cat\neel", "class 1 is 'eel' in validation and 'dog' in training"),
        ("class", "dog\ncat", None),
        ("classes", "dog\ncat", "class 2 is '(none)' in validation and 'eel' in training"),
    ],
)
def test_labels_that_disagree_with_trainings_are_named(stoker, tmp_path, kind, rows, warning):
    field = {"as": kind} | ({"separator": "|"} if kind == "classes" else {})
    (tmp_path / "train.csv").write_text("label\ncat\ndog\neel\n")
    (tmp_path / "val.csv").write_text(f"label\n{rows}\n")
    config = {
        "dataset": {"type": "table", "path": "train.csv", "fields": {"label": field}},
        "validation": {"dataset": {"path": "val.csv"}},
        "part": "validation",
    }
    said = warnings_of(stoker, config)
    assert warning in said if warning else said == ""
    assert warnings_of(stoker, config, "dataset.fields.label.classes=[cat, dog, eel]") == ""
    (tmp_path / "train.csv").unlink()
    assert warnings_of(stoker, config) == ""


def test_check_reads_both_parts(stoker, training):
    both = stoker.run("check", training)
    assert both.returncode == 0 and "125 read, 0 bad" in both.stdout
    assert "25 read, 0 bad" in both.stdout.partition("part          validation")[2]
    assert "  25 read" in stoker.run("check", training, "part=validation", "validation=null").stdout
    misspelt = stoker.run("check", training, "validation.transforms.image=[rezise: 3]")
    assert misspelt.returncode == 2 and "rezise" in misspelt.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"validation": {"batchsize": 1}}, "validation.batchsize: unknown key"),
        ({"validation": 0.1}, "validation: expected keys with values"),
        ({"validation": {"part": "train"}}, "this belongs at the top level"),
        ({"validation": None, "split": None, "part": "validation"}, "nothing says what to valid"),
        ({"part": "train", "split": {"validation": 0.2, "part": "validation"}}, "contradicts"),
        ({"subset": 0.1}, "subset: 0.1 is a single number; for every tenth sample write"),
        ({"subset": "10%"}, "10% is a single number"),
        ({"weights": 2}, "weights: 2 is a single number"),
    ],
)
def test_mistakes_are_named(stoker, training, change, message):
    assert message in stoker.error({**training, **change})
