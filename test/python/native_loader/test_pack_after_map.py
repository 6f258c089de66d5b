"""`pack` after a Python function, with the sizes measured first or found as the data is read."""

import json
import multiprocessing

import pytest
import stoker


@pytest.fixture
def corpus(tmp_path):
    def write(lengths, **more):
        path = tmp_path / "corpus.jsonl"
        if not path.exists():
            path.write_text("".join(json.dumps({"text": "x" * n}) + "\n" for n in lengths))
        return {"type": "table", "path": str(path), "fields": {"text": {"as": "text"}}, **more}

    return write


def count_tokens(dataset, function, **options):
    options = {"pack": {"length": 32}, "batch_size": 2, "workers": 2, **options}
    with stoker.Loader(dataset=dataset, map={"text": function}, **options) as loader:
        return sum(int((batch["segment_ids"] > 0).sum()) for batch in loader)


@pytest.mark.parametrize("stream", [False, True])
def test_the_lengths_that_the_trial_saw_do_not_matter(corpus, stream):
    dataset = corpus([5] * 900 + [9], stream=stream)
    assert count_tokens(dataset, lambda text: [1] * len(text)) == 4509


def test_sizes_from_another_function_are_not_used(corpus):
    dataset = corpus([5, 6, 7] * 100 + [9])
    assert count_tokens(dataset, lambda text: [1] * len(text)) == 1809
    assert count_tokens(dataset, lambda text: [1] * min(len(text), 8)) == 1808


@pytest.mark.parametrize(("options", "calls_each"), [({}, 2), ({"job_lanes": 4}, 1)])
def test_a_long_document_is_not_made_again_for_each_piece(corpus, options, calls_each):
    calls = multiprocessing.Value("i", 0)

    def encode(text):
        with calls.get_lock():
            calls.value += 1
        return [1] * len(text)

    function = stoker.Map(encode, stoker.Field("int64", (None,)))
    assert count_tokens(corpus([250] * 200), function, workers=0, **options) == 250 * 200
    assert calls.value == 200 * calls_each
