"""Kills busy workers at random instants, and compares the batches with an undisturbed run's.

    kills.py KILLS [SEED]

A kill counts only if the loader reports that this very process died of SIGKILL on a sample. Every
other round starts with empty caches, and the next one reads what the killed workers left there.
"""

import contextlib
import itertools
import logging
import os
import random
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import stoker
from batch_digest import digest_of
from fault_scenes import DOCUMENTS, TEXT_MIX, columns, images, mix, tar, text, tokenized
from servers.store_server import StoreServer

KILLS_IN_A_ROUND, WORKERS, PREFETCH = 50, 2, 3
LONGEST_DELAY = 0.0005
COMMON = {"batch_size": 8, "shuffle": True, "workers": WORKERS, "prefetch": PREFETCH}
COMMON["timeout"] = "60s"
DEATH = re.compile(r"\(pid (\d+)\) was killed by SIGKILL( on sample)?")


class Photos:
    def __init__(self):
        self.paths = sorted(Path("photos").glob("*/*"))

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, n):
        return {"image": self.paths[n], "noise": np.random.random(1 + n % 5), "label": n % 7}


class Documents:
    def __len__(self):
        return 600

    def __getitem__(self, n):
        return {"tokens": np.arange(n, n + 1 + n * 7 % 90)}


def jitter(pixels):
    return pixels // random.randint(1, 3)


def keep_most(sample):
    return sample if sample["label"] > 0 else None


def scenes():
    """For each kind of data, the configs that take turns."""
    packed = {"pack": {"length": 512}, "epoch_steps": 20}
    small_cache = {"disk_cache": "1MiB"}
    steps = {"image": [{"random_resized_crop": 16}, jitter]}
    return {
        "local": [
            images("photos"),
            images("photos") | {"pixel_cache": "32MiB", "reduced_decoding": True},
            tar("shards/*.tar"),
            tar("packed/*.tar.zst", shuffle_buffer=20) | {"job_lanes": 2},
        ],
        "remote": [
            images("s3://data/photos"),
            tar("s3://data/shards/*.tar", shuffle_buffer=20),
            tar("s3://data/shards/*.tar", stream=False) | small_cache,
            columns("s3://data/parquet") | small_cache,
        ],
        "Parquet": [columns("parquet"), columns("parquet") | {"job_lanes": 4}],
        "packed text": [
            tokenized(TEXT_MIX, "bpe") | packed,
            tokenized(text("web.jsonl"), "unigram") | packed | {"job_lanes": "off"},
            tokenized(text("code.jsonl.zst", stream=True), "wordpiece") | packed,
        ],
        "Python": [
            {"dataset": Photos(), "transforms": steps, "map": keep_most, "start": "fork"},
            {"dataset": mix({"dataset": Documents()}, DOCUMENTS), "job_lanes": 2, "start": "fork"}
            | packed,
        ],
    }


def digests_of(loader):
    return (digest_of(batch) for _ in itertools.count() for batch in loader)


class Deaths(logging.Handler):
    """For each worker that the loader has reported as killed, whether it was on a sample."""

    def __init__(self):
        super().__init__()
        self.unclaimed = {}

    def __enter__(self):
        logging.getLogger("stoker").addHandler(self)
        return self.unclaimed

    def __exit__(self, *_):
        logging.getLogger("stoker").removeHandler(self)

    def emit(self, record):
        death = DEATH.search(record.getMessage())
        assert death, f"no kill explains this: {record.getMessage()}"
        self.unclaimed[int(death[1])] = bool(death[2])


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # a thread may end
        threads = os.listdir(f"/proc/{pid}/task")
        return any(b") R " in Path(f"/proc/{pid}/task/{t}/stat").read_bytes() for t in threads)


def strike(pids, dice):
    """Kills a worker that runs, and at times all, since the others may be waiting for its pages."""
    for _ in range(10):
        time.sleep(dice.uniform(0, LONGEST_DELAY))
        if victim := next(filter(is_running, dice.sample(pids, len(pids))), None):
            victims = pids if dice.random() < 0.2 else [victim]
            for pid in victims:
                os.kill(pid, signal.SIGKILL)
            return victims
    return []


def read_with_kills(loader, kills, dice):
    stream, digests, counts = digests_of(loader), [], Counter()

    def await_strike(victims):
        while not victims.done() or any(pid not in deaths for pid in victims.result()):
            digests.append(next(stream))
        return victims.result()

    # From a thread, so that the instant has nothing to do with the trainer's.
    with Deaths() as deaths, ThreadPoolExecutor(1) as killer:
        while counts["landed"] < kills:
            # Each is killed at most once. Its successor is left to get past the samples that were
            # under way, since three deaths on one sample would rightly make it a bad one.
            pids = [pid for pid in loader.worker_pids if pid]
            while pids and (victims := await_strike(killer.submit(strike, pids, dice))):
                counts.update("landed" if deaths.pop(pid) else "other" for pid in victims)
                pids = [pid for pid in pids if pid not in victims]
            digests += itertools.islice(stream, PREFETCH + 1)
            assert not deaths, "someone else has killed a worker"
    return digests, counts


def open_loader(config, seed, cache, start="spawn"):
    return stoker.Loader(**COMMON | {"seed": seed, "cache_dir": cache, "start": start} | config)


def soak_config(config, kills, seed):
    """Gives the counts of the kills, and of the batches that were compared and that differed."""
    total, rounds, dice = Counter(), [], random.Random(seed)
    with TemporaryDirectory() as caches:
        while (left := kills - total["landed"]) > 0:
            # A spawned server is small, and forks at a fraction of the cost.
            start = "spawn" if (seed + len(rounds)) % 5 else "fork"
            with open_loader(config, seed, f"{caches}/{len(rounds) // 2}", start) as loader:
                digests, counts = read_with_kills(loader, min(left, KILLS_IN_A_ROUND), dice)
            rounds.append(digests)
            total += counts
        with open_loader(config, seed, f"{caches}/undisturbed") as loader:
            right = list(itertools.islice(digests_of(loader), max(map(len, rounds))))
    same = [a == b for digests in rounds for a, b in zip(digests, right, strict=False)]
    if not all(same):
        print(f"{same.count(False)} batches differ with the seed {seed} and {config}")
    return total + Counter(batches=len(same), wrong=same.count(False))


def soak(kind, kills, seed):
    start, configs, total = time.monotonic(), scenes()[kind], Counter()
    for number, config in enumerate(configs):
        total += soak_config(config, -(-kills // len(configs)), seed + number)
    print(
        f"{kind}: {total['landed']} kills on a sample, and {total['other']} others; "
        f"{total['wrong']} of {total['batches']} batches differ; {time.monotonic() - start:.0f} s",
        flush=True,
    )
    return total["wrong"] == 0


def soak_all(kills, seed):
    """In the folder of the data. One loader keeps about one processor busy."""
    kinds = sorted(scenes(), key=lambda kind: kind != "Python")  # the slowest goes first
    with ProcessPoolExecutor(min(len(kinds), len(os.sched_getaffinity(0)))) as pool:
        runs = [pool.submit(soak, kind, -(-kills // len(kinds)), seed) for kind in kinds]
    return all(run.result() for run in runs)


def main(kills, seed=1):
    sys.setswitchinterval(1e-4)  # or the killer would wait for whole batches
    with TemporaryDirectory() as root:
        writer = Path(__file__).with_name("fault_data.py")
        subprocess.run([sys.executable, "-B", writer, f"{root}/data", "kills"], check=True)
        os.chdir(f"{root}/data")
        with StoreServer(os.environ["STOKER_BUILD"], root=root) as server:
            os.environ.update(server.variables)
            return soak_all(kills, seed)


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
