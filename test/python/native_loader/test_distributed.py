"""The examples, under torchrun with gloo on the loopback interface."""

import collections
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from native_rig import DEADLINE, ROOT, is_gone, pictures, texts, wait_until

EXAMPLES = ROOT / "examples/python"
SAMPLES = 145  # so that the last step leaves one of two ranks with only padding


def torchrun(ranks, *arguments):
    command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return subprocess.run(
        [*command, *arguments],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=2 * DEADLINE,
    )


@pytest.fixture
def job(tmp_path):
    config, pixels = pictures(tmp_path, SAMPLES)
    steps = [{"output": {"dtype": "float32", "layout": "chw"}}]
    config |= {"transforms": {"image": steps}, "shuffle": True, "batch_size": 8, "workers": 1}
    (tmp_path / "job.json").write_text(json.dumps(config, default=str))
    images = torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255
    labels = (torch.arange(SAMPLES) >= SAMPLES // 2).long()
    model = runpy.run_path(EXAMPLES / "train_distributed.py")["make_model"](2)
    return (tmp_path / "job.json", tmp_path / "checkpoint.pt"), images, labels, model


def test_a_job_killed_on_two_ranks_resumes_on_one_and_sees_each_sample_once(tmp_path, job):
    files, images, labels, model = job

    def train(ranks, fatal_step):
        log, watcher = tmp_path / f"{ranks}.log", Path(__file__).with_name("watched_rank.py")
        result = torchrun(
            ranks, watcher, log, fatal_step, EXAMPLES / "train_distributed.py", *files
        )
        assert log.exists(), result.stderr
        return result, [json.loads(line) for line in log.read_text().splitlines()]

    killed, before = train(2, "1:7")
    assert killed.returncode != 0 and "SIGKILL" in killed.stderr
    workers = {pid for *_, pids in before for pid in pids} - {0}
    assert len(workers) == 2
    wait_until(lambda: all(map(is_gone, workers)))
    resumed, after = train(1, "never")
    assert resumed.returncode == 0, resumed.stderr
    assert after[0][:2] == [1, 5]

    steps = collections.defaultdict(list)
    for epoch, step, samples, _ in [entry for entry in before if entry[:2] < [1, 5]] + after:
        steps[epoch, step] += samples
    for epoch in 0, 1:
        seen = [sample for step in range(10) for sample in steps[epoch, step]]
        assert sorted(seen) == list(range(SAMPLES))

    # The weights are those of one unbroken process that took these steps without stoker.
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for _, rows in sorted(steps.items()):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images[rows]), labels[rows], reduction="sum")
        (loss / 16).backward()
        optimizer.step()
    torch.testing.assert_close(torch.load(files[1])["model"], model.state_dict())


def test_validation_counts_every_row_once(job):
    files, images, labels, model = job
    torch.save({"model": model.state_dict()}, files[1])
    result = torchrun(2, EXAMPLES / "validate_distributed.py", *files)
    right = (model(images).argmax(dim=1) == labels).sum()
    assert result.returncode == 0 and f"{right} of {SAMPLES} right" in result.stdout, result.stderr


def test_accelerate_gathers_every_row_once(tmp_path):
    pytest.importorskip("accelerate")
    # On three ranks the last step has 2, 1 and 1 samples, or 1, 1 and a row of padding.
    jobs = [(16, "keep"), (14, "keep"), (16, "pad")]
    config = texts(tmp_path, map(str, range(16))) | {"batch_size": 4, "workers": 0}
    paths = [tmp_path / f"{number}.json" for number in range(len(jobs))]
    for path, (count, tail) in zip(paths, jobs, strict=True):
        job = config | {"subset": list(range(count)), "tail": tail}
        path.write_text(json.dumps(job, default=str))
    result = torchrun(3, Path(__file__).with_name("accelerate_rank.py"), *paths)
    assert result.returncode == 0, result.stderr
    expected = [[list(range(count)), list(map(str, range(count)))] for count, _ in jobs]
    assert json.loads(result.stdout.splitlines()[-1]) == expected
