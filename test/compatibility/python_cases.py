"""The states that only Python writes. Add cases freely, but never change what one reads.

A case has `save()`, which gives a state, and `resume(state)`, which gives the batches that follow.
Both run in a folder that `sample_data.write_all` has filled.
"""

import itertools
import random
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import lightning
import stoker
import stoker.torch
import torch
import transformers
from forked_ranks import on_ranks
from stoker.torch import DataLoader, StatefulDataLoader
from stoker.torch.stateful import StatefulDistributedSampler
from torch.utils import data

SAMPLES, BATCH = 12, 2


class Case(NamedTuple):
    save: Callable
    resume: Callable


class Numbers:
    """`draw` shows each sample's seed."""

    def __init__(self, first=0):
        self.first = first

    def __len__(self):
        return SAMPLES

    def __getitem__(self, index):
        return {"id": self.first + index, "draw": random.getrandbits(16)}


class Stream(data.IterableDataset):
    def __iter__(self):
        worker = data.get_worker_info()
        return ({"id": 100 * (worker.id if worker else 0) + n} for n in range(SAMPLES))


class Counter(data.IterableDataset):
    """It counts on across epochs, so only its own state can resume it."""

    given = 0

    def __iter__(self):
        worker = data.get_worker_info()
        while True:
            self.given += 1
            yield {"id": 100 * (worker.id if worker else 0) + self.given}
            if self.given % SAMPLES == 0:
                return

    def state_dict(self):
        return {"given": self.given}

    def load_state_dict(self, state):
        self.given = state["given"]


def plain(batch):
    return {name: value.tolist() for name, value in batch.items()}


def epochs_of(loader):
    """As a program would go on, with each epoch's end marked."""
    while True:
        yield from map(plain, loader)
        yield "end"
        if hasattr(sampler := getattr(loader, "sampler", None), "set_epoch"):
            sampler.set_epoch(sampler.epoch + 1)


def by_hand(make, make_other=None, steps=3):
    def save():
        torch.manual_seed(1)
        running = epochs_of(loader := make())
        list(itertools.islice(running, steps))
        return loader.state_dict()

    def resume(state):
        torch.manual_seed(2)
        loader = (make_other or make)()
        loader.load_state_dict(state)
        return list(itertools.islice(epochs_of(loader), 8))

    return Case(save, resume)


def own(dataset, **options):
    return stoker.Loader(dataset=dataset, batch_size=BATCH, shuffle=True, workers=0, **options)


def versioned(**options):
    return own({"dataset": Numbers(), "version": "a"}, **options)


def mixed(*names):
    sources = [{"dataset": Numbers(100 * ord(name)), "name": name, "weight": 1} for name in names]
    return own({"type": "mix", "datasets": sources}, epoch_steps=5)


def shuffled(kind, **options):
    return kind(Numbers(), BATCH, shuffle=True, sample_seed=5, **options)


def dealt(kind, sampler, rank, ranks):
    return kind(Numbers(), BATCH, sampler=sampler(Numbers(), ranks, rank), sample_seed=5)


def stream(**options):
    fields = {"id": {"from": "number", "as": "int"}}
    dataset = {"type": "table", "path": "rows-*.csv", "stream": True, "fields": fields}
    return own(dataset, framework="torch", epoch_steps=5, cache_dir="off", **options)


class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.seen = []

    def training_step(self, batch):
        self.seen.append([self.current_epoch, plain(batch)])
        return self.weight.sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0)


def under_lightning(make, ranks=1):
    """The state is a whole checkpoint, which one rank resumes."""

    def fit(steps, checkpoint=None, **options):
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        trainer = lightning.Trainer(
            accelerator="cpu", max_steps=steps, enable_checkpointing=False, **quiet, **options
        )
        trainer.fit(Module(), make(), ckpt_path=checkpoint)
        return trainer

    def save_on_a_rank():
        def save_now(trainer, *_):
            if trainer.global_step == 3:
                trainer.save_checkpoint("saved.ckpt")

        torch.manual_seed(1)
        saver = lightning.pytorch.callbacks.LambdaCallback(on_train_batch_end=save_now)
        fit(4, callbacks=saver, devices=ranks, strategy="ddp" if ranks > 1 else "auto")

    def save():
        assert on_ranks(ranks, save_on_a_rank) == [None] * ranks
        return torch.load("saved.ckpt")

    def resume(state):
        torch.manual_seed(2)
        torch.save(state, "kept.ckpt")
        return fit(10, "kept.ckpt").lightning_module.seen

    return Case(save, resume)


class Model(torch.nn.Linear):
    def __init__(self):
        super().__init__(1, 1, bias=False)
        self.seen = []

    def forward(self, id):
        self.seen.append(id.tolist())
        return {"loss": self.weight.sum()}


def under_the_trainer(make):
    """The state is stoker's files of a checkpoint, by their names."""
    folder = Path("trainer/checkpoint-7")

    def train(steps, checkpoint=None):
        quiet = {"report_to": "none", "disable_tqdm": True}
        arguments = transformers.TrainingArguments(
            folder.parent, use_cpu=True, max_steps=steps, save_steps=7, label_names=[], **quiet
        )
        trainer = transformers.Trainer(Model(), arguments, train_dataset=make())
        trainer.train(checkpoint)
        return trainer.model.seen

    def save():
        train(7)
        return {file.name: file.read_text() for file in folder.glob("stoker*")}

    def resume(state):
        for name in save():
            (folder / name).unlink()
        for name, text in state.items():
            (folder / name).write_text(text)
        return train(13, str(folder))

    return Case(save, resume)


CASES = {
    "dataset": by_hand(versioned, lambda: versioned(rank=1, world_size=2)),
    "dataset_mix": by_hand(lambda: mixed("a", "b"), lambda: mixed("c", "a")),
    "loader": by_hand(
        lambda: shuffled(DataLoader, num_workers=1), lambda: shuffled(DataLoader, num_workers=2)
    ),
    "loader_at_an_end": by_hand(lambda: shuffled(DataLoader), steps=SAMPLES // BATCH),
    "loader_on_3_ranks": by_hand(
        lambda: dealt(DataLoader, data.DistributedSampler, 0, 2),
        lambda: dealt(DataLoader, data.DistributedSampler, 2, 3),
        steps=5,
    ),
    "loader_of_a_stream": by_hand(lambda: DataLoader(Stream(), BATCH)),
    "stateful": by_hand(lambda: shuffled(StatefulDataLoader)),
    "stateful_on_2_ranks": by_hand(
        lambda: dealt(StatefulDataLoader, StatefulDistributedSampler, 1, 2), steps=5
    ),
    "stateful_with_workers": by_hand(
        lambda: shuffled(StatefulDataLoader, num_workers=1, snapshot_every_n_steps=2)
    ),
    "stateful_stream": by_hand(lambda: StatefulDataLoader(Counter(), BATCH), steps=9),
    "stateful_stream_with_workers": by_hand(
        lambda: StatefulDataLoader(Counter(), BATCH, num_workers=2)
    ),
    "lightning": under_lightning(lambda: shuffled(DataLoader)),
    "lightning_from_2_ranks": under_lightning(lambda: stream(job_lanes=4, rank="auto"), ranks=2),
    "trainer": under_the_trainer(stream),
}
