import collections
import errno
import os
import random
import signal
import traceback

import numpy as np
import pytest
import stoker
import torch
from native_rig import arrays, in_own_process, numbers, order, pictures, run_python, texts
from PIL import Image

LINES = ["a bb ccc", "", "größer", "dddd e"]


def only_batch(config, function, field="text", **options):
    with stoker.Loader(config, map={field: function}, batch_size=64, **options) as loader:
        (batch,) = loader
    return batch


def word_lengths(text):
    return [len(word) for word in text.split()]


@pytest.mark.parametrize("workers", [0, 2])
def test_lists_are_ragged_or_padded(tmp_path, workers):
    config = texts(tmp_path, LINES) | {"workers": workers}
    batch = only_batch(config, word_lengths)
    assert batch["text"].tolist() == [1, 2, 3, 6, 4, 1] and batch["text"].dtype == np.int64
    assert batch["text_offsets"].tolist() == [0, 3, 3, 4, 6] and batch["n"].tolist() == [0, 1, 2, 3]
    batch = only_batch(config, word_lengths, collate={"text": "pad"})
    assert batch["text"].tolist() == [[1, 2, 3], [0, 0, 0], [6, 0, 0], [4, 1, 0]]


def test_all_that_a_function_may_return(tmp_path):
    def everything(text):
        n = len(text)
        return collections.UserDict(
            integer=n,
            mixed=n / 4 if n % 4 else n // 4,
            flag=n > 6,
            upper=text.upper(),
            raw=text.encode()[:1],
            scalar=np.float64(n),
            swapped=np.array([n], ">i2"),
            strided=np.full((3, 2), [n, 0], "int32").T,
            half=torch.full((2,), n, dtype=torch.bfloat16, requires_grad=True),
            pairs=[(i, n) for i in range(n // 4)],
            meta={"pid": os.getpid()},
        )

    batch = only_batch(texts(tmp_path, LINES), everything, framework="torch")
    lengths = torch.tensor([8, 0, 6, 6])
    expected = {
        "integer": lengths,
        "mixed": lengths / 4,
        "flag": lengths > 6,
        "raw": torch.tensor(list(b"agd"), dtype=torch.uint8),
        "scalar": lengths.double(),
        "swapped": lengths.short()[:, None],
        "strided": torch.tensor([[[n] * 3, [0] * 3] for n in lengths], dtype=torch.int32),
        "half": lengths.bfloat16()[:, None].repeat(1, 2),
        "pairs": torch.tensor([[0, 8], [1, 8], [0, 6], [0, 6]]),
    }
    torch.testing.assert_close({name: batch[name] for name in expected}, expected, rtol=0, atol=0)
    assert batch["upper"] == [line.upper() for line in LINES] and "text" not in batch
    assert os.getpid() not in batch["meta"]["pid"]


def test_it_follows_native_decoding_and_steps(tmp_path):
    config, pixels = pictures(tmp_path)
    config["transforms"] = {"image": [{"center_crop": {"size": [4, 6]}}]}
    functions = {
        "image": lambda image: Image.fromarray(image).convert("L"),
        "label": "ab".__getitem__,
    }
    with stoker.Loader(config, map=functions, batch_size=6) as loader:
        (batch,) = loader
    expected = [Image.fromarray(image[2:6, 2:8]).convert("L") for image in pixels]
    np.testing.assert_array_equal(batch["image"], np.array(expected), strict=True)
    assert batch["label"] == list("aaabbb")


def test_a_nested_field(tmp_path):
    batch = only_batch(arrays(tmp_path, **{"a.b": [1, 2]}), lambda b: -b, "a.b")
    assert batch["a"]["b"].tolist() == [-1, -2]


@in_own_process
def test_a_hugging_face_tokenizer(tmp_path):
    import tokenizers
    from transformers import PreTrainedTokenizerFast

    words = {word: i for i, word in enumerate(["?", "a", "bb", "ccc", "e"])}
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "?"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, pad_token="?")
    expected = tokenizer(LINES, padding=True)  # this starts its threads before the fork
    batch = only_batch(texts(tmp_path, LINES), tokenizer, collate=dict.fromkeys(expected, "pad"))
    assert "input_ids" in expected
    assert {name: batch[name].tolist() for name in expected} == dict(expected)


def draw(_):
    return [random.random(), np.random.rand(), torch.rand(()).item()]


def test_random_numbers_follow_the_position_and_spare_the_trainers(tmp_path):
    def run(**options):
        with stoker.Loader(numbers(tmp_path), map={"y": draw}, **options) as loader:
            return np.concatenate([batch["y"] for _ in range(2) for batch in loader])

    def seed():
        random.seed(1), np.random.seed(1), torch.manual_seed(1)

    seed()
    expected = draw(0)
    seed()
    alone = run(workers=0)
    assert draw(0) == expected
    assert len(np.unique(alone)) == alone.size
    np.testing.assert_array_equal(run(workers=3), alone)
    assert not (run(seed=1) == alone).any()


def fail_deep(y, depth=40):
    if depth:
        return (lambda: fail_deep(y, depth - 1))()
    if y == 5:
        raise KeyError("five " * 400)
    return y


@pytest.mark.parametrize("workers", [0, 2])
def test_an_exception_keeps_its_type_and_traceback(tmp_path, workers):
    with stoker.Loader(numbers(tmp_path), map={"y": fail_deep}, workers=workers) as loader:
        for _ in range(2):
            batches = iter(loader)
            next(batches)
            with pytest.raises(KeyError) as caught:
                next(batches)
            assert order(batches) == list(range(8, 20))
            assert caught.value.args == ("five " * 400,) and caught.value.__cause__.sample == 5
            shown = "".join(traceback.format_exception(caught.value))
            assert shown.count("in fail_deep") == 41 and 'raise KeyError("five "' in shown


class Picky(Exception):
    def __init__(self, one, two):
        super().__init__(one + two)


@pytest.mark.parametrize("error", [StopIteration(), SystemExit(0), Picky("a", "b")], ids=repr)
def test_exceptions_that_cannot_be_raised_again_are_data_errors(tmp_path, error):
    def fail(y):
        if y == 5:
            raise error
        return y

    with pytest.raises(stoker.DataError, match=f"(?s){type(error).__name__}.*raise error"):
        only_batch(numbers(tmp_path), fail, "y")


@pytest.mark.parametrize(
    "error", [MemoryError("two\nlines"), OSError(errno.EMFILE, "none left")], ids=repr
)
def test_a_lack_of_resources_is_no_bad_sample(tmp_path, error):
    def fail(y):
        if y == 5:
            raise error
        return y

    function = stoker.Map(fail, stoker.Field("int64"))
    with pytest.raises(type(error)) as caught:
        only_batch(numbers(tmp_path), function, "y", on_error="replace")
    assert type(caught.value) is type(error) and caught.value.args == error.args


def test_a_function_that_never_works_fails_at_open(tmp_path):
    with pytest.raises(ZeroDivisionError):
        stoker.Loader(numbers(tmp_path), map={"y": lambda y: y / 0})
    with pytest.raises(TypeError, match="'y' is None"):
        stoker.Loader(numbers(tmp_path), map={"y": lambda y: None})
    with pytest.raises(stoker.ConfigError, match="sometimes"):
        stoker.Loader(numbers(tmp_path), map={"y": lambda y: y if y % 2 else "even"})


def test_on_error_and_restarts_apply(tmp_path, caplog):
    def flaky(y):
        if y == 9 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return fail_deep(y)

    function = stoker.Map(flaky, stoker.Field("int64"))
    batch = only_batch(numbers(tmp_path), function, "y", on_error="replace")
    assert batch["y"].tolist() == batch.index.tolist()
    assert np.flatnonzero(~batch.valid).tolist() == [5]
    assert "KeyError" in caplog.text and "SIGKILL" in caplog.text


@pytest.mark.parametrize(
    ("odd", "kind", "words"),
    [
        ([1, 2, 3], ValueError, "collate"),
        ([1.5, 2], TypeError, "int8"),
        ([1, 300], TypeError, "int8"),
        ("12", TypeError, "text"),
        ({"z": [1, 2]}, ValueError, "'z'"),
    ],
)
def test_a_result_that_does_not_fit_is_an_error(tmp_path, odd, kind, words):
    function = stoker.Map(lambda y: odd if y == 7 else [1, 2], stoker.Field("int8", (2,)))
    with pytest.raises(kind, match=words) as caught:
        only_batch(numbers(tmp_path), function, "y")
    assert caught.value.__cause__.sample == 7


def test_naming_a_field_under_collate_lets_its_length_vary(tmp_path):
    assert "y_lengths" not in only_batch(numbers(tmp_path), lambda y: [y], "y")
    assert "y_lengths" in only_batch(numbers(tmp_path), lambda y: [y], "y", collate={"y": "pad"})


def test_workers_can_print_and_use_threads(tmp_path):
    numbers(tmp_path, 2)
    code = f"""
import concurrent.futures, stoker, threading
def loud(y):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(print, "worker").result()
    return y
def spin():
    while True:
        sum(range(1000))
threading.Thread(target=spin, daemon=True).start()
print("trainer")
dataset = dict(type="arrays", fields=dict(y={str(tmp_path / "y.npy")!r}))
list(stoker.Loader(dataset=dataset, workers=1, map=dict(y=stoker.Map(loud, stoker.Field("int8")))))
"""
    lines = run_python("-c", code, PYTHONUNBUFFERED="").split()
    assert lines.count("trainer") == 1 and lines.count("worker") >= 2
