"""Lightning, Hugging Face's Trainer and Accelerate, each on two ranks with gloo."""

import contextlib
import io
import json
import os
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from trainer_cases import EPOCHS, EVALUATED, SAMPLES, STEPS, STOPS

DEADLINE = 900


def write_data(folder):
    np.save(folder / "id.npy", np.arange(SAMPLES))
    for shard in range(2):  # neither ends with an epoch, so that only a state can resume them
        with tarfile.open(folder / f"{shard}.tar", "w") as archive:
            for number in range(100 * shard, 100 * shard + 11):
                member = tarfile.TarInfo(f"{number}.cls")
                member.size = 3
                archive.addfile(member, io.BytesIO(b"%03d" % number))


@pytest.fixture(scope="module")
def results_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    write_data(folder)
    with subprocess.Popen(
        [sys.executable, Path(__file__).with_name("two_ranks.py")],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as launcher:
        try:
            output = launcher.communicate(timeout=DEADLINE)[0]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(launcher.pid, signal.SIGKILL)
    assert launcher.returncode == 0, output[-6000:]
    ranks = [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]
    return lambda job: [rank[job] for rank in ranks]


@pytest.mark.parametrize(
    "job",
    [
        *(f"lightning {name}" for name in ("Loader", "DataLoader", "StatefulDataLoader")),
        *(f"lightning bf16 {name}" for name in ("Loader", "DataLoader")),
        *(f"trainer {name}" for name in ("Loader", "DataLoader", "stream")),
        *(f"accelerate {name}" for name in ("Loader", "DataLoader", "StatefulDataLoader")),
    ],
)
def test_a_resumed_run_sees_the_batches_of_an_unbroken_one(results_of, job):
    ranks = results_of(job)
    for rank in ranks:
        assert len(rank["whole"]) == EPOCHS * STEPS
        assert rank["resumed"] == [rank["whole"]] * len(STOPS)
    epochs = [
        [id for rank in ranks for ids, _ in rank["whole"][start : start + STEPS] for id in ids]
        for start in range(0, EPOCHS * STEPS, STEPS)
    ]
    assert epochs[0] != epochs[1] != epochs[2]
    if "stream" not in job:
        assert [sorted(epoch) for epoch in epochs] == [list(range(SAMPLES))] * EPOCHS


@pytest.mark.parametrize(
    "job", ["gather Loader", "gather padded", "gather DataLoader", "predict Loader"]
)
def test_an_uneven_last_batch_counts_each_sample_once(results_of, job):
    assert results_of(job) == [[list(range(count)) for count in EVALUATED]] * 2


def test_gathering_inside_a_loop_over_one_of_accelerates_loaders(results_of):
    assert results_of("nested") == [[list(range(EVALUATED[0]))] * 3] * 2
