"""The suites that make Whisper's features: from FLAC files, and alone on one core."""

import json
from pathlib import Path
from typing import Any

from contenders import HERE, Peer, Suite, output_of

BATCH_SIZE = 16


class Speech:
    def __init__(self, suites: Any) -> None:
        self.suites = suites
        self.environment: Path = suites.options.peers.resolve() / "speech"
        self.folder: Path = suites.data / "speech"
        if not (self.folder / "manifest.jsonl").exists():
            recordings = suites.options.real_data / "audio/librispeech"
            python = self.environment / "bin/python"
            output_of([python, "-B", HERE / "speech_peers.py", recordings, self.folder])

    def stoker(self, dataset: object, steps: list[object], rows: int, workers: int) -> Any:
        return self.suites.stoker(
            dataset,
            f"transforms={json.dumps({'audio': [*steps, {'log_mel': {'preset': 'whisper'}}]})}",
            "shuffle=true",
            f"batch_size={rows}",
            f"workers={workers}",
            "cache_dir=off",
        )

    def from_flac(self) -> Suite:
        manifest, workers = self.folder / "manifest.jsonl", self.suites.workers
        fields = {"audio": {"from": "audio_filepath", "as": "audio"}}
        ours = self.stoker(
            {"type": "table", "path": manifest, "fields": fields},
            ["mono", {"resample": 16000}, {"fixed_length": {"seconds": 30}}],
            BATCH_SIZE,
            workers,
        )
        arguments = ["whisper_from_flac", "soundfile,transformers", manifest, BATCH_SIZE, workers]
        peer = Peer(self.environment, arguments, ["each sample", "each batch"])
        return Suite({"stoker": ours, "transformers": peer}, "audio", self.folder, least_seconds=2)

    def features(self) -> Suite:
        """On a full 30 seconds of speech, so that there is no padding to pass over."""
        sounds = self.folder / "sounds.npy"
        ours = self.stoker(
            {"type": "arrays", "fields": {"audio": sounds}},
            [{"resample": {"from": 16000, "rate": 16000}}],
            rows=1,
            workers=0,
        )
        peer = Peer(self.environment, ["stft_features", "torch", sounds, 1, 0], ["abs", "squares"])
        return Suite({"stoker": ours, "torch.stft": peer}, "audio", sounds)
