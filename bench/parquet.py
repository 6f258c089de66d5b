"""The suites that read Parquet."""

import contextlib
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import workloads
from bucket import IMAGES, Epoch, serving
from contenders import HERE, CannotRun, Contender, Figure, Peer, Stoker, Suite, output_of
from peer_process import BATCHES_DESCRIBED, describe

TEXT_ROWS, TEXT_BATCH = 400_000, 256
REPEATS = 8  # of the text files, under other names, so that a run meets no page twice
MANY_FILES = 1000


class Texts(Stoker):
    def measure(self, seconds: float) -> float:
        """For longer than the others, so that the warm-up fills the cache of unpacked pages."""
        return super().measure(5 * seconds)

    def describe(self, field: str) -> dict[str, Any]:
        """The lengths of its rows, as the peers give them."""
        with tempfile.TemporaryDirectory() as out:
            flags = [f"--batches={BATCHES_DESCRIBED}", f"--out={out}"]
            output_of([self.program, "dump", *self.arguments, *flags])
            return describe(np.diff(np.load(f)) for f in Path(out).glob(f"*/{field}_offsets.npy"))


def repeated(folder: Path) -> Path:
    def link(path: Path) -> None:
        path.mkdir()
        for number in range(REPEATS):
            for file in folder.iterdir():
                os.link(file, path / f"{number}-{file.name}")

    return workloads.made_once(folder.with_name(f"repeated-{folder.name}"), link)


class Parquet:
    def __init__(self, suites: Any) -> None:
        self.suites = suites
        self.environment: Path = suites.options.peers.resolve() / "datasets"

    def written(self, name: str, kind: str, *arguments: object) -> Path:
        if not (self.environment / "ready").exists():
            raise CannotRun("the peer `datasets`, which writes its files, is not installed")
        command = [self.environment / "bin/python", "-B", HERE / "parquet_data.py", kind]
        path = self.suites.data / f"parquet-{name}"
        return workloads.made_once(path, lambda out: output_of([*command, out, *arguments]))

    def table(self, folder: Path, *settings: str) -> Stoker:
        dataset = {"type": "table", "path": f"{folder}/*.parquet", "fields": ["text"]}
        common = f"batch_size={TEXT_BATCH}", f"workers={self.suites.workers}", "shuffle=true"
        stoker: Stoker = self.suites.stoker(dataset, *common, *settings)
        return stoker

    def text(self, codec: str) -> Suite:
        count = self.suites.scaled(TEXT_ROWS)
        folder = self.written(f"{codec}-{count}", "text", self.suites.options.texts, count, codec)
        ours = self.table(repeated(folder), f"cache_dir={self.suites.data}/cache")

        def peer(package: str, setting: str) -> Peer:
            arguments = [f"{package}_text", package, folder, TEXT_BATCH, self.suites.workers]
            return Peer(self.environment, arguments, [setting])

        contenders: dict[str, Contender] = {
            "stoker": Texts(ours.program, ours.arguments),
            "pyarrow in order, a thread a file": peer("pyarrow", "a thread a file"),
            "pyarrow in order, use_threads": peer("pyarrow", "use_threads"),
            "datasets, mapped": peer("datasets", "mapped"),
            "datasets, streaming": peer("datasets", "streaming"),
        }
        return Suite(contenders, "text", folder)

    def image_files(self) -> tuple[Path, Path]:
        photos = self.suites.photo_folder(IMAGES)
        return photos, self.written(photos.name, "images", photos)

    def epoch(self, *settings: str) -> Stoker:
        stoker: Stoker = self.suites.recipe("seek_cache=off", *settings)
        return Stoker(stoker.program, stoker.arguments, ["--epochs=1"])

    def epoch_of_table(self, folder: object) -> Stoker:
        dataset = {"type": "table", "path": f"{folder}/*.parquet"}
        return self.epoch(f"dataset={json.dumps(dataset)}")

    def images(self) -> Suite:
        photos, folder = self.image_files()

        def peer(setting: str) -> Contender:
            found: Peer = self.suites.peer(
                "datasets", "datasets_images", "datasets", folder, setting
            )
            return found

        resources = contextlib.ExitStack()
        resources.enter_context(serving(self.suites.build, self.suites.data))
        remote, cache = (
            self.epoch_of_table(f"s3://{folder.name}"),
            self.suites.data / "bucket-cache",
        )
        remote.arguments = [*remote.arguments, f"cache_dir={cache}"]
        on_folder = self.epoch(f"dataset.path={photos}")

        def from_folder(seconds: float) -> float:
            workloads.read_into_page_cache(photos)
            return on_folder.measure(seconds)

        contenders: dict[str, Contender] = {
            "local Parquet": self.epoch_of_table(folder),
            "from a bucket": Epoch(remote.program, remote.arguments, remote.flags, cache=cache),
            "stoker on a folder": Figure(from_folder),
            "datasets, mapped": peer("mapped"),
            "datasets, streaming": peer("streaming"),
        }
        return Suite(contenders, "image", folder, resources)

    def opening(self) -> Suite:
        folder = self.written(f"many-{MANY_FILES}", "many", self.suites.options.texts, MANY_FILES)
        cache = self.suites.data / "opening-cache"
        stoker = self.table(folder, f"cache_dir={cache}")

        def milliseconds(is_first: bool) -> float:
            shutil.rmtree(cache, ignore_errors=True)
            reports = [stoker.report(0.01) for _ in range(1 if is_first else 2)]
            return float(reports[-1]["open_ms"])

        contenders: dict[str, Contender] = {
            "first": Figure(lambda _: milliseconds(True)),
            "again": Figure(lambda _: milliseconds(False)),
        }
        return Suite(contenders, data=folder)
