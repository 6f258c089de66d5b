import collections
import dataclasses
import io
import os
import random
import signal
import wave

import numpy as np
import pytest
import stoker
from native_rig import numbers, order, pictures
from PIL import Image


class Rows:
    def __init__(self, make, length=20, **attributes):
        self.make, self.length = make, length
        vars(self).update(attributes)

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.make(index)


def row(i):
    return {"x": np.full(3, i, "float32"), "label": i % 3, "meta": {"name": f"n{i}"}}


def document(i):
    return {"ids": [i + 1] * (1 + i % 7)}


def whole(dataset, **options):
    with stoker.Loader(dataset=dataset, **{"batch_size": 500, "workers": 2, **options}) as loader:
        (batch,) = loader
    return batch


def encoded(pixels, kind="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("workers", [0, 2])
def test_a_dict_gives_its_fields(workers):
    batch = whole(Rows(row), workers=workers)
    np.testing.assert_array_equal(batch["x"], [row(i)["x"] for i in range(20)], strict=True)
    assert batch["label"].tolist() == [i % 3 for i in range(20)]
    assert batch["meta"]["name"] == [f"n{i}" for i in range(20)]


def test_other_forms_of_sample():
    import torch

    pairs = torch.utils.data.TensorDataset(torch.eye(3), torch.arange(3))
    batch = whole(pairs, framework="torch")
    assert torch.equal(batch["0"], torch.eye(3)) and batch["1"].tolist() == [0, 1, 2]
    point = collections.namedtuple("Point", "x y")
    assert whole([point(1, 2.5)])["y"].tolist() == [2.5]
    assert whole([[np.ones(2), "a"]])["1"] == ["a"]
    assert whole(np.eye(2))["0"].tolist() == whole([[1, 0], [0, 1]])["0"].tolist()


def test_the_trainer_reads_no_sample(tmp_path):
    trainer, png = os.getpid(), encoded(np.zeros((4, 5, 3), "uint8"))
    read = []

    def make(i):
        read.append(i)
        return {"image": png, "label": int(os.getpid() == trainer)}

    batch = whole(Rows(make), weights="balanced")
    assert batch["image"].shape == (20, 4, 5, 3) and not batch["label"].any() and not read


@pytest.mark.parametrize("form", [bytes, memoryview, lambda b: np.frombuffer(b, "uint8"), None])
def test_files_go_to_the_native_decoders(tmp_path, form):
    config, _ = pictures(tmp_path)
    paths = sorted(tmp_path.rglob("*.png"))
    steps = {"image": [{"random_resized_crop": 5}, "random_flip", {"output": {"layout": "chw"}}]}
    rows = Rows(lambda i: {"image": form(paths[i].read_bytes()) if form else paths[i]}, 6)
    options = {"transforms": steps, "shuffle": True}
    expected = whole(config["dataset"], **options)["image"]
    np.testing.assert_array_equal(whole(rows, **options)["image"], expected, strict=True)


def test_fields_choose_and_declare():
    png = encoded(np.zeros((4, 5, 3), "uint8"))
    rows = Rows(lambda i: {"file": png, "n": i, "junk": [None]}, 2)
    batch = whole({"dataset": rows, "fields": {"file": "bytes", "n": stoker.Field("int8")}})
    assert batch["file"].tobytes() == png * 2 and batch["n"].dtype == np.int8
    assert list(whole({"dataset": rows, "fields": ["n"]})) == ["n"]
    with pytest.raises(TypeError, match="'junk'"):
        whole(rows)
    with pytest.raises(ValueError, match="lacks .'m'"):
        whole({"dataset": rows, "fields": ["m"]})


def test_pixels_of_a_rare_size_reach_a_resize():
    rows = Rows(lambda i: (Image.new("RGB", (9 if i == 399 else 8, 8), (i % 256,) * 3),), 400)
    batch = whole(rows, transforms={"0": [{"resize": {"size": [4, 4]}}]})
    assert batch["0"][:, 0, 0, 0].tolist() == [i % 256 for i in range(400)]


def sound(frames, rate=8000):
    file = io.BytesIO()
    with wave.open(file, "wb") as out:
        out.setparams((1, 2, rate, 0, "NONE", ""))
        out.writeframes((np.sin(np.arange(frames) / 9) * 9000).astype("<i2").tobytes())
    return file.getvalue()


def test_sounds_are_decoded_and_keep_their_rate_across_a_function():
    rows = [{"sound": sound(800)}, {"sound": sound(900, 4000)}]
    after = [{"resample": 16000}, {"fixed_length": {"seconds": 0.2}}]
    plain = whole(rows, transforms={"sound": ["mono", *after]})["sound"]
    louder = whole(rows, transforms={"sound": ["mono", lambda x: 2 * x, *after]})["sound"]
    assert plain.shape == (2, 3200) and plain.any()
    np.testing.assert_array_equal(louder, 2 * plain)
    wide = whole(rows, transforms={"sound": [lambda x: x.astype("float64"), "mono", *after]})
    np.testing.assert_array_equal(wide["sound"], plain)
    with pytest.raises(stoker.ConfigError, match="needs float32"):
        whole(rows, transforms={"sound": [lambda x: x.astype("int16"), "mono"]})


def test_a_job_resumes_on_other_ranks():
    rows = Rows(lambda i: {"i": i, "noise": random.random()}, 50)

    def job(ranks, batch_size, state=None, steps=None):
        seen = []
        for rank in range(ranks):
            options = {"rank": rank, "world_size": ranks, "batch_size": batch_size, "workers": rank}
            with stoker.Loader(dataset=rows, shuffle=True, **options) as loader:
                if state:
                    loader.load_state_dict(state)
                for _, b in zip(range(steps or 99), loader, strict=False):
                    seen += zip(b["i"][b.valid].tolist(), b["noise"][b.valid].tolist(), strict=True)
                saved = loader.state_dict()
        return seen, saved

    before, state = job(2, 4, steps=3)
    assert sorted(before + job(3, 2, state)[0]) == sorted(job(1, 5)[0])
    for other in Rows(rows.make, 51), {"dataset": rows, "version": 2}:
        with pytest.raises(stoker.StateError, match="other data"):
            stoker.Loader(dataset=other, shuffle=True, workers=0).load_state_dict(state)


def test_dead_workers_and_bad_samples(tmp_path, caplog):
    def make(i):
        if i == 9 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return {"i": {}["five"] if i == 5 else i}

    rows = {"dataset": Rows(make), "fields": {"i": stoker.Field("int64")}}
    batch = whole(rows, on_error="replace", workers=1)  # a second might die in a later epoch
    assert batch["i"].tolist() == batch.index.tolist() and "SIGKILL" in caplog.text
    assert np.flatnonzero(~batch.valid).tolist() == [5]
    with pytest.raises(KeyError, match="five") as caught:
        whole(Rows(make))
    assert caught.value.__cause__.sample == 5


def test_ctrl_c_without_workers_loses_nothing():
    pending = [KeyboardInterrupt]

    def make(i):
        if i == 5 and pending:
            raise pending.pop()
        return i

    rows = {"dataset": Rows(make), "fields": {"0": stoker.Field("int64")}}
    batches = iter(stoker.Loader(dataset=rows, workers=0, batch_size=8, on_error="replace"))
    with pytest.raises(KeyboardInterrupt):
        next(batches)
    assert order(batches) == list(range(20))


def test_a_mix_with_a_built_in_dataset(tmp_path):
    ours = Rows(lambda i: {"x": np.zeros(4, "float32"), "y": -1}, 7)
    sources = [numbers(tmp_path)["dataset"] | {"weight": 1}, {"dataset": ours, "weight": 3}]
    batch = whole({"type": "mix", "datasets": sources}, batch_size=40, epoch_steps=1)
    assert (batch["y"] == -1).sum() == 30 and batch["y"].max() == 9


@pytest.mark.filterwarnings("error::stoker.LoaderWarning")
@pytest.mark.parametrize(
    "options", [{}, {"pack": {"length": 8}}, {"pack": {"length": 8}, "job_lanes": 2}]
)
def test_sources_that_only_their_order_tells_apart_are_warned_of(options):
    def resume(*extras):
        sources = [{"dataset": Rows(document), "weight": 1, **extra} for extra in extras]
        mix = {"type": "mix", "datasets": sources}
        with stoker.Loader(dataset=mix, workers=0, epoch_steps=4, **options) as loader:
            next(iter(loader))
            loader.load_state_dict(loader.state_dict())

    resume({"name": "a"}, {})
    resume({"version": 1}, {"version": 2})
    with pytest.warns(stoker.LoaderWarning, match="sources 0 and 2 .* only by their order"):
        resume({}, {"name": "a"}, {})


@pytest.mark.parametrize("lanes", ["off", 2])
def test_buckets_and_packs(lanes):
    tokens = sorted(t for i in range(40) for t in document(i)["ids"])
    options = {"dataset": Rows(document, 40), "job_lanes": lanes, "workers": 2, "shuffle": True}
    with stoker.Loader(**options, bucket={"budget": 16}, collate={"ids": "pad"}) as loader:
        rows = [batch["ids"].copy() for batch in loader]
    assert max(r.size for r in rows) <= 16
    assert sorted(t for r in rows for t in r.ravel() if t) == tokens
    with stoker.Loader(**options, pack={"length": 16}, batch_size=2) as loader:
        assert sorted(t for batch in loader for t in batch["input"].ravel() if t) == tokens


def test_sizes_are_not_kept_for_another_object(tmp_path):
    for odd in 1, 5:
        rows = Rows(lambda i, odd=odd: {"ids": [1] * (odd if i == 1 else 2 + i % 2)}, 100)
        batch = whole(rows, pack={"length": 8}, cache_dir=tmp_path)
        assert batch["input"].sum() == 247 + odd


def test_the_validation_block_may_have_its_own_object_and_functions():
    block = {"dataset": [{"x": 5}], "transforms": {"x": [lambda x: -x]}}
    config = {"dataset": [{"x": 1}], "transforms": {"x": lambda x: x + 1}, "validation": block}
    for part, x in ("train", 2), ("validation", -5):
        with stoker.Loader(config | {"part": part, "workers": 0}) as loader:
            assert [batch["x"].tolist() for batch in loader] == [[x]]


def test_hugging_face():
    import datasets

    pixels = np.random.default_rng(0).integers(256, size=(4, 6, 8, 3), dtype="uint8")
    turned = Image.Exif()
    turned[274] = 3
    features = {"image": datasets.Image(), "kind": datasets.ClassLabel(names=["b", "a"])}
    features |= {"n": datasets.Value("int64"), "words": datasets.List(datasets.Value("string"))}
    files = [{"bytes": encoded(p, "JPEG", exif=turned), "path": None} for p in pixels]
    columns = {"image": files, "kind": [1, 0, 1, 1], "n": [5, 6, 7, 8], "words": [["w"]] * 4}
    rows = datasets.Dataset.from_dict(columns, datasets.Features(features))
    chosen = {"dataset": rows, "fields": ["image", "kind", "n"]}
    with stoker.Loader(dataset=chosen, batch_size=4, workers=1) as loader:
        assert (loader.dataset.classes, loader.dataset.targets) == (["b", "a"], [1, 0, 1, 1])
        (batch,) = loader
        assert loader.stats["images"] >= 4
    np.testing.assert_array_equal(batch["image"], [np.asarray(row["image"]) for row in rows])
    widths = rows.with_transform(lambda rows: {"width": [i.width for i in rows["image"]]})
    assert whole(widths)["width"].tolist() == [8] * 4
    with pytest.raises(stoker.ConfigError, match="splits.*train"):
        whole(datasets.DatasetDict(train=rows))


@pytest.mark.parametrize(
    ("dataset", "options", "words"),
    [
        ([], {}, "no samples"),
        (iter([1]), {}, "stoker.torch.DataLoader"),
        ({"dataset": "rows"}, {}, "__getitem__"),
        ({"type": "python"}, {}, "needs an object"),
        ({"dataset": [1], "wieght": 1}, {}, "wieght"),
        ({"dataset": [1], "fields": {"0": int}}, {}, "stoker.Field"),
        ([{}], {}, "empty dict"),
        ([1], {"start": "spawn"}, "fork"),
    ],
)
def test_mistakes(dataset, options, words):
    with pytest.raises(stoker.ConfigError, match=words):
        whole(dataset, **options)


def test_pil_images_of_other_modes_become_rgb_among_those_in_colour():
    colour = Image.new("RGB", (2, 2), (255, 0, 0))
    images = [colour.convert(mode) for mode in ("RGB", "L", "P", "RGBA", "CMYK")]
    expected = [np.asarray(image.convert("RGB")) for image in images]
    np.testing.assert_array_equal(whole(images, workers=0)["0"], expected)
    late = whole([colour] * 999 + [images[1]], workers=0, batch_size=1000)
    np.testing.assert_array_equal(late["0"][-1], expected[1])
    np.testing.assert_array_equal(whole(images[2:3], workers=0)["0"][0], images[2])  # as a mask


def test_integers_beyond_int64_stay_exact():
    rows = [{"hash": 2**63 + 1, "all": [2**64 - 1, 1]}, {"hash": 3, "all": [2, 1]}]
    batch = whole(rows, workers=0)
    assert batch["hash"].tolist() == [2**63 + 1, 3] and batch["all"][0, 0] == 2**64 - 1


def test_targets_that_are_not_the_labels_are_passed_over():
    coarse = Rows(lambda i: (0.5, i // 10), targets=list(range(20)), classes=list("abcdefghij" * 2))
    facts = stoker.Loader(dataset=coarse, workers=0).dataset
    assert (facts.targets, facts.classes) == ([0] * 10 + [1] * 10, None)


def test_records_give_their_fields():
    table = np.array([(1, 2.5)], [("a", "int16"), ("b", "float64")])
    for rows in table, [dataclasses.make_dataclass("Row", "ab")(1, 2.5)]:
        batch = whole(rows, workers=0)
        assert (batch["a"].tolist(), batch["b"].tolist()) == ([1], [2.5])


def test_a_function_on_a_subset_of_a_mix():
    mix = {"type": "mix", "datasets": [{"dataset": [n, n + 1], "weight": 1} for n in (1, 5)]}
    batch = whole(mix, weights="off", subset=[1, 2], map={"0": lambda n: -n}, workers=0)
    assert batch["0"].tolist() == [-2, -5]


def test_a_random_filter_under_pack_needs_lanes():
    def thin(sample):
        return None if sample["ids"][0] > 20 and random.random() < 0.5 else sample

    options = {"map": thin, "pack": {"length": 16}, "workers": 0}
    with pytest.raises(stoker.DataError, match="at random.*job_lanes"):
        whole(Rows(document, 80), **options)
    assert 35 < len(np.unique(whole(Rows(document, 80), job_lanes=1, **options)["input"])) < 66


def test_validation_warns_if_it_numbers_the_classes_otherwise():
    train, held_out = (Rows(row, classes=names) for names in (["a", "b", "c"], ["a", "c"]))
    with pytest.warns(stoker.LoaderWarning, match="class 1 is 'c' in validation and 'b' in train"):
        whole(train, validation={"dataset": held_out}, part="validation", workers=0)
