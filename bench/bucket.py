"""The suites that read from a bucket: a server on this machine that is slowed to S3's pace."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import workloads
from contenders import CannotRun, Contender, Figure, Stoker, Suite, output_of

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))
from servers.store_server import StoreServer

DELAY_MS, BYTES_PER_S = 30, 80e6
IMAGES, SHARDS, RANKS = 8192, 64, 8
TAR = "dataset={type: tar, fields: {image: jpg, label: cls}}"
UNDECODED = "dataset.fields.image={from: jpg, as: bytes}", "transforms.image=null"


@contextlib.contextmanager
def serving(build: Path, root: Path) -> Iterator[Any]:
    """Meanwhile every S3 client that is started knows of this server alone."""
    with StoreServer(build, root=root, delay_ms=DELAY_MS, rate=BYTES_PER_S) as server:
        variables = {k: v for k, v in os.environ.items() if not k.startswith("AWS_")}
        variables |= server.variables | {
            "S3_ENDPOINT_URL": server.url,
            "AWS_ACCESS_KEY_ID": "bench",
            "AWS_SECRET_ACCESS_KEY": "bench",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        with mock.patch.dict(os.environ, variables, clear=True):
            yield server


@dataclass
class Epoch(Stoker):
    """The rate of one whole epoch, from its first batch on."""

    cache: Path = field(kw_only=True)
    server: Any = None  # for a second epoch, which must fetch nothing

    def start(self, expected: dict[str, Any] | None, seconds: float) -> None:
        self.stop()
        if self.server:
            super().measure(seconds)
            os.sync()

    def measure(self, seconds: float) -> float:
        if self.server:
            self.server.clear()
            workloads.read_into_page_cache(self.cache)  # as the local files are
        rate = super().measure(seconds)
        if not self.server:
            self.stop()
        elif gets := self.server.counters()["gets"]:
            raise CannotRun(f"it fetched {gets} bodies")
        return rate

    def stop(self) -> None:
        shutil.rmtree(self.cache, ignore_errors=True)


class Bucket:
    def __init__(self, suites: Any) -> None:
        self.suites = suites
        self.folder = suites.photo_folder(IMAGES)
        self.shards = workloads.class_shards_of(self.folder, SHARDS)
        self.cache = suites.data / f"bucket-cache-{os.getpid()}"
        self.local = {
            "shards": [TAR, f"dataset.path={self.shards}/*.tar"],
            "folder": [f"dataset.path={self.folder}"],
        }
        self.local["bytes"] = [*self.local["shards"], *UNDECODED]
        self.remote = {
            "shards": [TAR, f"dataset.path=s3://{self.shards.name}/*.tar"],
            "folder": [f"dataset.path=s3://{self.folder.name}"],
        }
        self.remote["bytes"] = [*self.remote["shards"], *UNDECODED]
        self.indexed = {kind: [*self.remote[kind], self.publish(kind)] for kind in self.local}
        self.resources = contextlib.ExitStack()
        self.resources.callback(shutil.rmtree, self.cache, ignore_errors=True)
        self.server = self.resources.enter_context(serving(suites.build, suites.data))

    def recipe(self, *settings: str, cache: Path | None = None) -> Stoker:
        stoker: Stoker = self.suites.recipe(*settings, "seek_cache=off")
        later = [word for word in settings if word.startswith("batch_size=")]
        arguments = [*stoker.arguments, *later, *[f"cache_dir={cache}"] * bool(cache)]
        return Stoker(stoker.program, arguments, ["--epochs=1"])

    def command(self, name: str, *words: str) -> list[str]:
        """Starts with an empty cache."""
        shutil.rmtree(self.cache, ignore_errors=True)
        stoker = self.recipe(*words, cache=self.cache)
        return output_of([stoker.program, name, *stoker.arguments]).splitlines()

    def publish(self, kind: str) -> str:
        (self.suites.data / "indexes").mkdir(exist_ok=True)
        self.command("index", *self.local[kind], f"--out={self.suites.data}/indexes/{kind}")
        return f"dataset.index=s3://indexes/{kind}"

    def epoch(self, settings: list[str], kept_as: str = "") -> Epoch:
        cache = self.cache.with_name(self.cache.name + kept_as)
        stoker = self.recipe(*settings, cache=cache)
        server = self.server if kept_as else None
        return Epoch(stoker.program, stoker.arguments, stoker.flags, server, cache=cache)

    def rates(self) -> Suite:
        contenders: dict[str, Contender] = {
            "local shards": self.recipe(*self.local["shards"]),
            "shards": self.epoch(self.indexed["shards"]),
            "shards again": self.epoch(self.indexed["shards"], "-of-shards"),
            "stream": self.epoch(self.remote["shards"]),
            "folder": self.epoch(self.remote["folder"]),
            "local folder": self.recipe(*self.local["folder"]),
            "folder again": self.epoch(self.remote["folder"], "-of-folder"),
        }
        return Suite(contenders, data=self.folder, resources=self.resources)

    def peers(self) -> Suite:
        def peer(name: str, package: str) -> Contender:
            return self.suites.peer(name, f"{name}_from_bucket", package, self.shards)

        contenders: dict[str, Contender] = {
            "stoker": self.epoch(self.indexed["shards"]),
            "webdataset": peer("webdataset", "webdataset"),
            "MosaicML streaming": peer("streaming", "mosaicml-streaming"),
            "litdata": peer("litdata", "litdata"),
        }
        return Suite(contenders, "image", self.folder, self.resources)

    def first_batch(self, settings: list[str], resumed: bool = False) -> Figure:
        """Seconds for the whole command, from its start to its exit."""
        state = self.suites.data / "bucket-state.json"
        state.unlink(missing_ok=True)

        def take(_seconds: float) -> float:
            if resumed and not state.exists():
                steps = self.suites.scaled(IMAGES) * 3 // 4 // 64
                light = "transforms.image=[{resize: [8, 8]}]"
                self.command(
                    "dump", *settings, light, f"--batches={steps}", f"--save-state={state}"
                )
            shutil.rmtree(self.cache, ignore_errors=True)
            start = time.monotonic()
            self.command("dump", *settings, "--batches=1", *[f"--resume={state}"] * resumed)
            return time.monotonic() - start

        return Figure(take)

    def fetched_by_ranks(self, *settings: str) -> Figure:
        def take(_seconds: float) -> float:
            self.server.clear()
            for rank in range(RANKS):
                self.command("dump", *settings, f"rank={rank}", f"world_size={RANKS}")
            size = sum(shard.stat().st_size for shard in self.shards.iterdir())
            return float(self.server.counters()["body_bytes"] / size)

        return Figure(take)

    def fewest_classes(self, *settings: str) -> Figure:
        """In any global batch of the epoch."""

        def take(_seconds: float) -> float:
            out = self.suites.data / "bucket-labels"
            shutil.rmtree(out, ignore_errors=True)
            self.command("dump", *settings, "batch_size=256", f"--out={out}")
            fewest = min(len(set(np.load(file))) for file in out.glob("*/label.npy"))
            shutil.rmtree(out)
            return fewest

        return Figure(take)

    def changed_by_faults(self, _seconds: float) -> float:
        expected = self.command("dump", *self.local["bytes"], f"job_lanes={SHARDS}")
        stoker = self.recipe(*self.indexed["bytes"], f"job_lanes={SHARDS}", cache=self.cache)
        command = list(map(str, [stoker.program, "dump", *stoker.arguments]))
        self.server.set(faults="reset,stall,short,429,500,503,slow", fault_share=0.2, clear=1)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            while process.poll() is None and self.server.counters()["gets"] < 200:
                time.sleep(0.01)
            self.server.set(outage="reset", outage_ms=20_000)
            found = process.communicate()[0].splitlines()
        self.server.set(fault_share=0, outage="off")
        return len(set(expected) ^ set(found))

    def starts(self) -> Suite:
        contenders: dict[str, Contender] = {
            "shards": self.first_batch(self.indexed["shards"]),
            "resumed": self.first_batch(self.indexed["shards"], resumed=True),
            "folder": self.first_batch(self.indexed["folder"]),
            "stream": self.first_batch(self.remote["shards"]),
        }
        return Suite(contenders, data=self.folder, resources=self.resources)

    def counts(self) -> Suite:
        steps = f"epoch_steps={self.suites.scaled(IMAGES) // 64 // RANKS}"
        contenders: dict[str, Contender] = {
            "ranks": self.fetched_by_ranks(*self.indexed["bytes"]),
            "ranks of a stream": self.fetched_by_ranks(*self.remote["bytes"], steps),
            "classes": self.fewest_classes(*self.indexed["bytes"]),
            "classes of a stream": self.fewest_classes(*self.remote["bytes"]),
            "faults": Figure(self.changed_by_faults),
        }
        return Suite(contenders, resources=self.resources, rounds=1)
