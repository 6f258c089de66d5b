"""The suites for `cache_scope: machine`: a second run, and the ranks of one machine."""

import contextlib
import functools
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from contenders import CannotRun, Contender, Figure, Stoker, Suite, output_of

RANKS, EPOCHS = 8, 4
RUN_FILES, RANK_FILES = 16384, 4096


class MachineCaches:
    def __init__(self, suites: Any, files: int) -> None:
        self.suites, self.files = suites, suites.scaled(files)
        self.folder: Path = suites.photo_folder(files)
        self.cache: Path = suites.data / "machine-cache"
        self.resources = contextlib.ExitStack()
        self.resources.callback(shutil.rmtree, self.cache, ignore_errors=True)

    def recipe(self, *settings: str, flags: Sequence[str] = ()) -> Stoker:
        usual: Stoker = self.suites.recipe(f"dataset.path={self.folder}")
        arguments = [*usual.arguments, f"cache_dir={self.cache}", "cache_scope=machine", *settings]
        return Stoker(usual.program, arguments, flags)

    def within_an_epoch(self, stoker: Stoker, seconds: float, has_tables: bool) -> float:
        report = stoker.report(seconds)
        if report["samples_per_s"] * seconds * 1.5 > self.files:  # with the warm-up
            raise CannotRun("the run may have passed its epoch; lower --seconds")
        if round(report["seek_cache_share"]) != has_tables:
            raise CannotRun(f"seek tables served {report['seek_cache_share']:.0%} of the images")
        return float(report["samples_per_s"])

    def first_run(self, scope: str, seconds: float) -> float:
        shutil.rmtree(self.cache, ignore_errors=True)
        return self.within_an_epoch(self.recipe(f"cache_scope={scope}"), seconds, False)

    def second_run(self, seconds: float) -> float:
        """With another seed, so that its crops are no more familiar than a second epoch's."""
        shutil.rmtree(self.cache, ignore_errors=True)
        self.recipe(flags=["--epochs=1"]).report(seconds)
        return self.within_an_epoch(self.recipe("seed=1"), seconds, True)

    def runs(self) -> Suite:
        settings = "exact IDCT", "fast IDCT"
        contenders: dict[str, Contender] = {
            "second epoch": self.recipe("cache_scope=loader", flags=["--warmup-epochs=1"]),
            "second run": Figure(self.second_run),
            "DALI": self.suites.peer("dali", "dali_images", "nvidia.dali", self.folder, *settings),
            "first run": Figure(functools.partial(self.first_run, "machine")),
            "first run, keeping nothing": Figure(functools.partial(self.first_run, "loader")),
        }
        return Suite(contenders, "image", self.folder, self.resources)

    def job(self, count: int) -> dict[str, float]:
        """The global batch is the same for any number of ranks."""
        settings = "pixel_cache=4GiB", "workers=1", f"batch_size={256 // count}"
        command = [self.suites.build / "bench/ranks", count, EPOCHS]
        counts = json.loads(output_of([*command, *self.recipe(*settings).arguments]))
        # Each image must miss once. All other misses are laid on the second epoch.
        hits = 100 * (2 - counts["misses"] / counts["samples"])
        return {"hits": hits, "memory": counts["cache_bytes"], "time": counts["cpu_seconds"]}

    def ranks(self) -> Suite:
        unused: dict[int, dict[str, float]] = {1: {}, RANKS: {}}

        def figure(count: int, name: str) -> Figure:
            """The figures of a round are from one job, whichever is asked for first."""

            def take(_seconds: float) -> float:
                if name not in unused[count]:
                    unused[count] = self.job(count)
                return unused[count].pop(name)

            return Figure(take)

        contenders: dict[str, Contender] = {"hits": figure(RANKS, "hits")}
        for name in "memory", "time":
            contenders |= {name: figure(RANKS, name), f"{name} of one": figure(1, name)}
        return Suite(contenders, data=self.folder, resources=self.resources)


def second_run(suites: Any) -> Suite:
    return MachineCaches(suites, RUN_FILES).runs()


def ranks(suites: Any) -> Suite:
    return MachineCaches(suites, RANK_FILES).ranks()
