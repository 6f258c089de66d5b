"""Seeded sounds, manifests of them, and loaders for those."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
import stoker

ROOT = Path(__file__).resolve().parents[3]
REAL_DATA = Path(os.environ.get("STOKER_TEST_DATA") or ROOT.parent / "shared/data")


def voice(frames, seed=0, rate=16000):
    """A gliding tone with overtones, that swells and fades over a little noise."""
    rng, t = np.random.default_rng(seed), np.arange(frames) / rate
    phase = 2 * np.pi * np.cumsum(rng.uniform(90, 250) + 30 * np.sin(3 * t)) / rate
    tone = sum(np.sin(k * phase) / k**2 for k in (1, 2, 3, 7))
    sound = 0.4 * tone * np.sin(5 * t + seed) ** 2 + rng.normal(0, 0.003, frames)
    return sound.astype(np.float32)


def recordings():
    found = sorted((REAL_DATA / "audio/librispeech").glob("*.flac"))
    if not found:
        pytest.skip("no real data here")
    return [soundfile.read(path, dtype="float32")[0] for path in found]


def table_of(folder, rows, **keys):
    (folder / "manifest.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    fields = {"audio": {"from": "file", "as": "audio", **keys}}
    return {"type": "table", "path": str(folder / "manifest.jsonl"), "fields": fields}


def dataset_of(folder, sounds, rate=16000):
    for number, sound in enumerate(sounds):
        soundfile.write(folder / f"{number}.wav", sound, rate, "FLOAT")
    return table_of(folder, [{"file": f"{number}.wav"} for number in range(len(sounds))])


def open_loader(dataset, steps, **options):
    defaults = {"batch_size": 1, "workers": 0, "shuffle": False, "cache_dir": "off"}
    return stoker.Loader(
        dataset=dataset, transforms={"audio": steps}, framework="numpy", **defaults | options
    )


def copied(batch):
    return {name: np.array(value) for name, value in batch.items()}


def batches(dataset, steps, **options):
    with open_loader(dataset, steps, **options) as loader:
        return [copied(batch) for batch in loader]


def samples(dataset, steps, **options):
    """Each sample's value, in its own shape."""
    return [batch["audio"][0] for batch in batches(dataset, steps, collate=PAD, **options)]


PAD = {"audio": "pad"}
