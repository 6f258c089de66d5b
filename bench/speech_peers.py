"""The peers for speech. As a program it writes their data.

speech_peers.py RECORDINGS FOLDER
"""

import importlib
import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

RATE, CLIPS, FULL_SOUNDS = 16000, 1024, 8
SECONDS = 9, 16.4  # of a clip; their mean is that of LibriSpeech's training sets


def whisper_from_flac(job: Any) -> Iterator[Any]:
    """The extractor runs in the dataset, or else in `collate_fn` on a whole batch."""
    import torch

    soundfile = importlib.import_module("soundfile")
    extractor = importlib.import_module("transformers").WhisperFeatureExtractor()
    lines = job.path.read_text().splitlines()
    files = [job.path.parent / json.loads(line)["audio_filepath"] for line in lines]
    each_batch = job.setting == "each batch"

    def extract(sound: Any) -> Any:
        return extractor(sound, sampling_rate=RATE, return_tensors="pt").input_features

    class Clips(torch.utils.data.Dataset):  # type: ignore[misc]
        def __len__(self) -> int:
            return 1000 * len(files)

        def __getitem__(self, index: int) -> Any:
            sound = soundfile.read(files[index % len(files)], dtype="float32")[0]
            return sound if each_batch else extract(sound)[0]

    loader = torch.utils.data.DataLoader(
        Clips(),
        job.batch_size,
        shuffle=True,
        num_workers=job.workers,
        collate_fn=extract if each_batch else None,
        persistent_workers=True,
    )
    return (batch for _ in itertools.count() for batch in loader)


def stft_features(job: Any) -> Iterator[Any]:
    """Whisper's own recipe, or the same without the square root that `abs` takes."""
    import torch

    torch.set_num_threads(1)
    filters = importlib.import_module("transformers").WhisperFeatureExtractor().mel_filters
    filters = torch.from_numpy(filters.T.astype(np.float32, order="C"))
    window = torch.hann_window(400)
    for sound in itertools.cycle(torch.from_numpy(np.load(job.path))):
        bins = torch.stft(sound, 400, 160, window=window, return_complex=True)[:, :-1]
        power = bins.abs() ** 2 if job.setting == "abs" else bins.real**2 + bins.imag**2
        logs = (filters @ power).clamp_(min=1e-10).log10_()
        yield logs.clamp_(min=logs.max() - 8).add_(4).div_(4)[None]


def main() -> None:
    soundfile = importlib.import_module("soundfile")
    recordings, folder = map(Path, sys.argv[1:])
    files = sorted(recordings.glob("*.flac"))
    speech = np.concatenate([soundfile.read(file, dtype="float32")[0] for file in files])
    rng = np.random.default_rng(0)

    def stretch(seconds: float) -> Any:
        return np.resize(np.roll(speech, rng.integers(len(speech))), round(seconds * RATE))

    folder.mkdir(exist_ok=True)
    np.save(folder / "sounds.npy", [stretch(30) for _ in range(FULL_SOUNDS)])
    for number in range(CLIPS):
        soundfile.write(folder / f"{number}.flac", stretch(rng.uniform(*SECONDS)), RATE)
    rows = (json.dumps({"audio_filepath": f"{number}.flac"}) + "\n" for number in range(CLIPS))
    (folder / "manifest.jsonl").write_text("".join(rows))


if __name__ == "__main__":
    main()
