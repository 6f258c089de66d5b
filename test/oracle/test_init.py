"""`stoker init`, whose configs must work as they are, and `stoker check` on bare data."""

import gzip
import json
import wave

import numpy as np
import pytest
from PIL import Image


def init(stoker, path):
    """The config's file, in another folder than the data's."""
    result = stoker.run("init", path)
    assert result.returncode == 0, result.stderr
    config = stoker.folder / ".elsewhere/config.yaml"
    config.parent.mkdir(exist_ok=True)
    config.write_text(result.stdout)
    return config


def check(stoker, *arguments):
    result = stoker.run("check", *arguments, "--json", "workers=1")
    found = json.loads(result.stdout)
    assert found["ok"] == (result.returncode == 0)
    return found


def tensors(found):
    return {t["name"]: (t["dtype"], t["shape"][1:]) for t in found["batch"]}


def save_images(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (30, 20)).save(folder / name)


PHOTO = ("float32", [3, 224, 224])


@pytest.mark.parametrize(
    ("path", "samples", "some"),
    [
        ("photos", 125, {"image": PHOTO, "label": ("int64", [])}),
        ("images/pngsuite", 43, {"image": PHOTO}),
        ("tar/clip-retrieval", None, {"image": PHOTO}),
        ("tar/clip-retrieval/image{1..2}.tar", None, {"image": PHOTO}),
        ("tar/cc12m", None, {"image": PHOTO, "text": ("uint8", [])}),
        ("tar/webdataset/sample.tgz", None, {"image": PHOTO, "label": ("int64", [])}),
        ("tar/webdataset/compressed.tar", None, {"text": ("uint8", [])}),
        ("tables/hf-imagefolder", None, {"image": PHOTO}),
        ("tables/manifests/tacotron2/*.txt", 100, {"column1": ("uint8", [])}),
        ("tables/manifests/common-voice", None, {"sentence": ("uint8", [])}),
        ("arrays/idx/mnist", 10000, {"images": ("uint8", [28, 28]), "labels": ("uint8", [])}),
        ("arrays/safetensors", None, {}),
        ("arrays/tokens/megatron", 1000, {"segment_ids": ("int32", [2048])}),
        ("arrays/tokens/nanogpt-bpe", None, {"target": ("int64", [1024])}),
        ("parquet/alltypes_plain.snappy.parquet", 2, {"id": ("int32", [])}),
    ],
)
def test_real_data(stoker, real_data, path, samples, some):
    stoker.needs("SPNG")
    found = check(stoker, init(stoker, real_data / path))
    assert found["ok"], found
    assert found["samples"] == samples or (samples is None and found["samples"] > 0)
    assert some.items() <= tensors(found).items()
    assert check(stoker, real_data / path) == found


def test_parts_and_classes_of_images(stoker):
    names = ["train/cat/1.png", "train/cat/2.png", "train/dog/3.png", "val/cat/4.png"]
    save_images(stoker.folder / "pets [v2]", *names, "val/dog/5.png", "test/6.png")
    (stoker.folder / "pets [v2]/notes.csv").write_text("a,b\n1,2\n")
    found = check(stoker, "pets [v2]")
    assert found["classes"] == {"label": {"cat": 2, "dog": 1}}
    assert found["validation"]["classes"] == {"label": {"cat": 1, "dog": 1}}
    assert "classes       label: 2 'cat', 1 'dog'\n" in stoker.run("check", "pets [v2]").stdout
    assert f'path: "{stoker.folder}/pets [v2]/train"' in init(stoker, "pets [v2]").read_text()


def test_a_train_is_also_a_class(stoker):
    save_images(stoker.folder / "d", "bus/1.png", "car/2.png", "train/3.png")
    assert check(stoker, "d")["classes"] == {"label": {"bus": 1, "car": 1, "train": 1}}


def test_a_table_of_images_in_a_folder_beside_it(stoker):
    save_images(stoker.folder / "d/images", "a.png", "b.png")
    (stoker.folder / "d/labels.csv").write_text(",file,label\n0,a.png,cat\n1,b.png,dog\n")
    found = check(stoker, "d")
    assert tensors(found) == {"image": PHOTO, "label": ("int64", [])}


def test_a_manifest_of_sounds(stoker):
    stoker.needs("SNDFILE")
    with wave.open(str(stoker.folder / "a.wav"), "w") as sound:
        sound.setparams((2, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(400))
    (stoker.folder / "m.json").write_text('{"audio_filepath": "a.wav", "text": "hi"}\n' * 2)
    assert stoker.batches(init(stoker, "m.json"))[0]["audio"].shape == (2, 200)
    row = '{"audio_filepath": "a.wav", "offset": 0.005, "duration": 0.0025}\n'
    (stoker.folder / "parts.json").write_text(row * 2)
    assert stoker.batches(init(stoker, "parts.json"))[0]["audio"].shape == (2, 40)


@pytest.mark.parametrize(
    "spell",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: text.replace(",", ";").replace(".", ",").encode("cp1252"),
        lambda text: gzip.compress(("Exported today\n\n" + text).encode()),
    ],
)
def test_numbers_become_one_vector_however_they_are_saved(stoker, spell):
    rows = [f"{n},{n}.5,{'' if n == 3 else 7},-{n}.25,{'äb'[n % 2]}" for n in range(8)]
    (stoker.folder / "t.csv").write_bytes(spell("a,größe,c,d,species\n" + "\n".join(rows) + "\n"))
    [batch] = stoker.batches(init(stoker, "t.csv"), "shuffle=false")
    np.testing.assert_array_equal(batch["features"][3], [3, 3.5, np.nan, -3.25])
    assert batch["species"].tolist() == [1, 0] * 4


def test_names_stay_text(stoker):
    names = ["null", "a: b # c", "\x1b[31m\x7f\u202e", "{x}", "7", "写真"]
    (stoker.folder / "t.jsonl").write_text(json.dumps(dict.fromkeys(names, "some words")) + "\n")
    config = init(stoker, "t.jsonl")
    assert all(c.isprintable() or c == "\n" for c in config.read_text())
    assert "写真" in config.read_text()
    assert check(stoker, config)["samples"] == 1


def test_shards_of_arrays_pair_up_by_their_names(stoker):
    for name, rows in [("train_0", 3), ("train_1", 4), ("val", 2)]:
        np.save(stoker.folder / f"x_{name}.npy", np.zeros((rows, 5), np.float32))
        np.save(stoker.folder / f"y_{name}.npy", np.zeros(rows, np.int64))
    found = check(stoker, ".")
    assert tensors(found) == {"x": ("float32", [5]), "y": ("int64", [])}
    assert (found["samples"], found["validation"]["samples"]) == (7, 2)


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "int64"])
def test_the_width_of_bare_tokens(stoker, dtype):
    np.random.default_rng(0).integers(0, 50257, 5000).astype(dtype).tofile(stoker.folder / "t.bin")
    assert f"dtype: {dtype} " in init(stoker, "t.bin").read_text()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("absent", None, "absent"),
        ("d/readme.md", b"hello", "holds no data"),
        ("a.json", b'[\n{"a": 1}\n]', "jq -c"),
        ("a.exe", b"\x7fELF\0\0\1", "no data that stoker reads"),
        ("a.csv", b"", "no rows"),
        ("a.tar", b"x" * 2000, "not a tar archive"),
    ],
)
def test_what_is_no_data_is_refused(stoker, name, content, message):
    if content is not None:
        (stoker.folder / name).parent.mkdir(exist_ok=True)
        (stoker.folder / name).write_bytes(content)
    result = stoker.run("init", name.split("/")[0])
    assert (result.returncode != 0, result.stdout) == (True, "")
    assert message in result.stderr


def test_json_lists_the_bad_samples_and_counts_only_the_others(stoker):
    save_images(stoker.folder / "d", "a/1.png", "b/2.png")
    (stoker.folder / "d/b/3.png").write_bytes(b"not a picture")
    found = check(stoker, "d")
    assert not found["ok"]
    assert ["3.png" in message for message in found["bad"]] == [True]
    assert found["classes"] == {"label": {"a": 1, "b": 1}}


def test_a_wrong_config_is_not_taken_for_data(stoker):
    for name in "c.yaml", "c.json", "config":
        (stoker.folder / name).write_text('{"dataset": {"type": "images"}, "batch_sise": 3}\n')
        assert "batch_sise" in stoker.run("check", name).stderr
