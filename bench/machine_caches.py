"""The suites for `cache_scope: machine`: a second run, and the ranks of one machine."""

import contextlib
import json
import shutil
from pathlib import Path
from typing import Any

from contenders import CannotRun, Contender, Figure, Stoker, Suite, output_of

FILES, RANKS, EPOCHS = 4096, 8, 4


class MachineCaches:
    def __init__(self, suites: Any) -> None:
        self.suites = suites
        self.folder: Path = suites.photo_folder(FILES)
        self.cache: Path = suites.data / "machine-cache"
        self.resources = contextlib.ExitStack()
        self.resources.callback(shutil.rmtree, self.cache, ignore_errors=True)

    def epoch(self, *settings: str, after: int = 0) -> Stoker:
        recipe: Stoker = self.suites.recipe(f"dataset.path={self.folder}")
        arguments = [*recipe.arguments, f"cache_dir={self.cache}", "cache_scope=machine", *settings]
        return Stoker(recipe.program, arguments, ["--epochs=1", f"--warmup-epochs={after}"])

    def first_run(self, seconds: float) -> float:
        shutil.rmtree(self.cache, ignore_errors=True)
        return self.epoch().measure(seconds)

    def second_run(self, seconds: float) -> float:
        """With another seed, so that its crops are no more familiar than a later epoch's."""
        self.first_run(seconds)
        report = self.epoch("seed=1").report(seconds)
        if report["seek_cache_share"] < 0.9:
            raise CannotRun("it found no seek tables")
        return float(report["samples_per_s"])

    def runs(self) -> Suite:
        settings = "exact IDCT", "fast IDCT"
        contenders: dict[str, Contender] = {
            "second epoch": self.epoch("cache_scope=loader", after=1),
            "second run": Figure(self.second_run),
            "DALI": self.suites.peer("dali", "dali_images", "nvidia.dali", self.folder, *settings),
            "first run": Figure(self.first_run),
            "first run, keeping nothing": self.epoch("cache_scope=loader"),
        }
        return Suite(contenders, "image", self.folder, self.resources)

    def job(self, ranks: int) -> dict[str, float]:
        """The global batch is the same for any number of ranks."""
        settings = "pixel_cache=4GiB", "workers=1", f"batch_size={256 // ranks}"
        command = [self.suites.build / "bench/ranks", ranks, EPOCHS]
        counts = json.loads(output_of([*command, *self.epoch(*settings).arguments]))
        # Each image must miss once. All other misses are laid on the second epoch.
        hits = 100 * (2 - counts["misses"] / counts["samples"])
        return {"hits": hits, "memory": counts["cache_bytes"], "time": counts["cpu_seconds"]}

    def ranks(self) -> Suite:
        unused: dict[int, dict[str, float]] = {1: {}, RANKS: {}}

        def figure(ranks: int, name: str) -> Figure:
            """The figures of a round are from one job, whichever is asked for first."""

            def take(_seconds: float) -> float:
                if name not in unused[ranks]:
                    unused[ranks] = self.job(ranks)
                return unused[ranks].pop(name)

            return Figure(take)

        contenders: dict[str, Contender] = {"hits": figure(RANKS, "hits")}
        for name in "memory", "time":
            contenders |= {name: figure(RANKS, name), f"{name} of one": figure(1, name)}
        return Suite(contenders, data=self.folder, resources=self.resources)
