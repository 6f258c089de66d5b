"""The configs in examples/. test/oracle/test_sequences.py has pretraining and speech."""

import json
from pathlib import Path

import numpy as np
import pytest
import stoker
from manual_data import COUNT, shard, write
from manual_pages import ROOT
from PIL import Image

pytestmark = pytest.mark.usefixtures("among_the_data")


def epoch_of(name, path, **options):
    config = ROOT / f"examples/{name}.yaml"
    with stoker.Loader(config, **{"dataset.path": path}, **options) as loader:
        return list(loader)


@pytest.mark.parametrize(("name", "labels"), [("imagenet", (5,)), ("imagenet_augmented", (5, 2))])
def test_imagenet_training(name, labels):
    batches = epoch_of(name, "data/train", batch_size=5)
    shapes = [(batch["image"].shape, batch["label"].shape) for batch in batches]
    assert shapes == [((5, 3, 224, 224), labels)] * 2
    indices = [index for batch in batches for index in batch.index]
    assert len(set(indices)) == 10 and indices != sorted(indices)


def test_multi_crop():
    batch = epoch_of("multi_crop", "data/train", batch_size=5)[0]
    shapes = {name: batch[name].shape for name in batch if name != "label"}
    large = (5, 3, 224, 224)
    assert shapes == {"global_1": large, "global_2": large, "local": (5, 8, 3, 96, 96)}


def test_imagenet_validation_gives_pillows_pixels_once_across_ranks(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    seen = {}
    for rank in "01":
        monkeypatch.setenv("RANK", rank)
        for batch in epoch_of("imagenet_validation", "data/val", batch_size=4):
            assert not seen.keys() & set(batch.index)
            seen |= dict(zip(batch.index, batch["image"], strict=True))
    assert sorted(seen) == list(range(COUNT))
    resized = Image.open("data/val/cat/0.jpg").resize((341, 256), Image.BILINEAR)
    pixels = np.asarray(resized)[16:240, 58:282] / 255
    expected = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    np.testing.assert_allclose(seen[0].transpose(1, 2, 0), expected, atol=2 / 255 / 0.224)


@pytest.mark.parametrize("options", [{}, {"dataset.stream": True, "epoch_steps": 4}])
def test_webdataset_keeps_each_caption_with_its_image(options):
    for half in 0, 1:
        write(Path(f"captioned/{half}.tar"), shard(range(half, COUNT, 2)))
    batches = epoch_of("webdataset", "captioned/*.tar", batch_size=3, **options)
    pairs = [pair for b in batches for pair in zip(b["image"], b["text"], strict=True)]
    by_brightness = [text for _, text in sorted(pairs, key=lambda pair: pair[0].mean())]
    assert by_brightness == [f"caption {n}" for n in range(COUNT)]


def test_detection_keeps_boxes_within_the_images():
    document = "coco/annotations/instances_train2017.json"
    (batch,) = epoch_of("detection", document, batch_size=4, workers=0)
    boxes = batch["boxes"]
    assert batch["image"].shape == (4, 3, 640, 640) and len(boxes) == len(batch["labels"]) == 4
    assert (boxes >= 0).all() and (boxes <= 640).all() and (boxes[:, 2:] > boxes[:, :2]).all()


def test_whisper_gets_its_segments_and_the_labels_of_its_own_tokenizer():
    tokenizer = str(ROOT / "build/tokenizers/whisper.json")
    row = {"audio_filepath": "../clip.wav", "offset": 0.02, "duration": 0.05, "text": " Hello"}
    rows = [row, row | {"text": ""}, row | {"duration": 31}]
    write(Path("data/validation.jsonl"), "".join(json.dumps(each) + "\n" for each in rows))
    options = {"transforms.labels.0.tokenize.tokenizer": tokenizer, "part": "validation"}
    write(Path("whisper.yaml"), (ROOT / "examples/whisper.yaml").read_text())
    with stoker.Loader("whisper.yaml", **options) as loader:
        [batch] = loader
        assert batch["input_features"].shape == (2, 80, 3000)
        assert batch["input_features_lengths"].tolist() == [5, 5]
        start, end = [50259, 50359, 50363], 50257
        assert batch["labels"].tolist() == [[*start, 2425, end], [*start, end, -100]]


def test_text_to_image_keeps_each_caption_with_its_image():
    batches = epoch_of("text_to_image", "data/captioned", subset={"stop": 4})
    ((image, captions, numbers, index),) = [
        (b["image"], b["caption"], b["time_ids"], b.index) for b in batches
    ]
    assert image.shape == (4, 3, 896, 1152)
    assert numbers[:, [0, 1, 2, 4, 5]].tolist() == [[24, 32, 0, 896, 1152]] * 4
    stems = sorted(range(COUNT), key=lambda n: f"{n}.jpg")
    for row, stem in enumerate(stems[i] for i in index):
        assert captions[row] in (f"caption {stem}", "")
        assert (image[row].mean() + 1) * 127.5 == pytest.approx(15 * stem + 9.5, abs=2)
