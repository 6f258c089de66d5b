"""The distributed examples train real models, are killed on two ranks, and go on with one."""

import collections
import json
import os
import runpy
import signal
import sys
from pathlib import Path

import pytest
import stoker
import torch
import train_distributed
import with_torchrun
from forked_ranks import on_ranks
from native_rig import is_gone, pictures, wait_until
from torch_kit import process_name

SAMPLES = 145  # so that the last step leaves one of two ranks with only padding


def note(**record):
    with open("steps.log", "a") as log:
        log.write(json.dumps(record) + "\n")


def take_notes():
    lines = Path("steps.log").read_text().splitlines()
    os.remove("steps.log")
    return [json.loads(line) for line in lines]


def run_example(name):
    sys.argv = [name, "job.json", "checkpoint.pt"]
    runpy.run_module(name, run_name="__main__")


@pytest.fixture
def job(tmp_path):
    config, pixels = pictures(tmp_path, SAMPLES)
    steps = [{"output": {"dtype": "float32", "layout": "chw"}}]
    config |= {"transforms": {"image": steps}, "shuffle": True, "batch_size": 8, "workers": 1}
    Path("job.json").write_text(json.dumps(config, default=str))
    images = torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255
    labels = (torch.arange(SAMPLES) >= SAMPLES // 2).long()
    return images, labels, train_distributed.make_model(2)


def train_with_a_loader(fatal_step):
    class Watched(stoker.Loader):
        def __iter__(self):
            for batch in super().__iter__():
                if (batch.epoch, batch.step) == fatal_step and self.rank == 0:
                    os.kill(os.getpid(), signal.SIGKILL)
                rows = batch.index[batch.valid].tolist()
                note(step=[batch.epoch, batch.step], rows=rows, pids=self.worker_pids)
                yield batch

    stoker.Loader = Watched
    run_example("train_distributed")


def test_a_loader_sees_each_sample_once(job):
    images, labels, model = job
    assert on_ranks(2, lambda: train_with_a_loader((1, 7)))[0] == -signal.SIGKILL
    before = take_notes()
    workers = {pid for record in before for pid in record["pids"]} - {0}
    assert len(workers) == 2
    wait_until(lambda: all(map(is_gone, workers)))
    assert on_ranks(1, lambda: train_with_a_loader(None)) == [None]
    after = take_notes()
    assert after[0]["step"] == [1, 5]

    steps = collections.defaultdict(list)
    for record in [record for record in before if record["step"] < [1, 5]] + after:
        steps[tuple(record["step"])] += record["rows"]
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
    torch.testing.assert_close(torch.load("checkpoint.pt")["model"], model.state_dict())


def test_validation_counts_every_row_once(job, capfd):
    images, labels, model = job
    torch.save({"model": model.state_dict()}, "checkpoint.pt")
    assert on_ranks(2, lambda: run_example("validate_distributed")) == [None, None]
    right = (model(images).argmax(dim=1) == labels).sum()
    assert f"{right} of {SAMPLES} right" in capfd.readouterr().out


STEPS_IN_EPOCH, SAVED_AT, KILLED_AT = 16, 21, 24
ALL_STEPS = range(999)


def train_with_the_replacement(fatal_step):
    steps, train = 0, with_torchrun.train

    class Traced(with_torchrun.Blobs):
        def __getitem__(self, index):
            return {**super().__getitem__(index), "id": index, "maker": process_name()}

    class Watched(with_torchrun.DataLoader):
        def __iter__(self):
            nonlocal steps
            batches = super().__iter__()
            for batch in batches:
                assert set(batch["maker"]) <= {"stoker-w0", "stoker-w1"}
                steps += len(self.dataset) == 512
                pids = [worker.pid for worker in batches._workers]
                note(step=steps, length=len(self.dataset), rows=batch["id"].tolist(), pids=pids)
                if steps == fatal_step:
                    os.kill(os.getpid(), signal.SIGKILL)
                yield batch

    def validate_and_train(model, *arguments):
        if fatal_step:  # this run never reaches its own validation
            assert with_torchrun.validate(model, Traced(201))[1] == 201
        train(model, *arguments)

    vars(with_torchrun).update(Blobs=Traced, DataLoader=Watched, train=validate_and_train)
    with_torchrun.main("checkpoint.pt")


def rows(records, length, steps=ALL_STEPS):
    chosen = [r for r in records if r["length"] == length and r["step"] in steps]
    return [index for record in chosen for index in record["rows"]]


def test_the_replacement_sees_each_sample_once(capfd):
    assert -signal.SIGKILL in on_ranks(2, lambda: train_with_the_replacement(KILLED_AT))
    before = take_notes()
    wait_until(lambda: all(is_gone(pid) for record in before for pid in record["pids"]))
    assert sorted(rows(before, 201)) == list(range(201))
    assert sorted(rows(before, 512, range(STEPS_IN_EPOCH + 1))) == list(range(512))

    assert on_ranks(1, lambda: train_with_the_replacement(None)) == [None]
    trained = rows(before, 512, range(STEPS_IN_EPOCH + 1, SAVED_AT + 1))
    assert sorted(trained + rows(take_notes(), 512)) == list(range(512))
    right, _, rest = capfd.readouterr().out.partition(" ")
    assert int(right) > 180 and rest.startswith("of 201 validation rows")
