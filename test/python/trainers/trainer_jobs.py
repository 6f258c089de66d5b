"""What one of two ranks does under each trainer. A job returns what that rank saw.

A job that resumes returns the batches of an unbroken run, and those of one that it stopped twice.
"""

import contextlib
import functools
import io
import tarfile

import accelerate
import lightning
import numpy as np
import stoker
import stoker.torch
import torch
import transformers
from accelerate import skip_first_batches
from transformers import Trainer, TrainingArguments

SAMPLES, BATCH, EPOCHS = 16, 2, 3
STEPS = SAMPLES // BATCH // 2  # in an epoch
STOPS = STEPS + 2, 2 * STEPS  # in the middle of the second epoch, and at its end
EVALUATED = 5, 7, 8  # the last step leaves a rank with no sample, with fewer, and with as many


def write_data(folder):
    np.save(folder / "id.npy", np.arange(SAMPLES))
    for shard in range(2):  # neither ends with an epoch, so that only a state can resume them
        with tarfile.open(folder / f"{shard}.tar", "w") as archive:
            for number in range(100 * shard, 100 * shard + 11):
                member = tarfile.TarInfo(f"{number}.cls")
                member.size = 3
                archive.addfile(member, io.BytesIO(b"%03d" % number))


class Noisy(torch.utils.data.Dataset):
    def __init__(self, length=SAMPLES):
        self.length = length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return {"id": index, "noise": torch.rand(())}


class Counting(torch.utils.data.IterableDataset):
    """Each rank counts on from a number of its own, which only its own state holds."""

    def __init__(self):
        self.next = 1000 * torch.distributed.get_rank()

    def __len__(self):
        return STEPS * BATCH

    def __iter__(self):
        while True:
            self.next += 1
            yield {"id": self.next, "noise": torch.ones(())}
            if self.next % len(self) == 0:
                return

    def state_dict(self):
        return {"next": self.next}

    def load_state_dict(self, state):
        self.next = state["next"]


ADD_NOISE = stoker.Map(
    lambda id: {"id": id, "noise": torch.rand(())},
    returns={"id": stoker.Field("int64"), "noise": stoker.Field("float32")},
)


def native(**options):
    usual = {"dataset": {"type": "arrays", "fields": {"id": "id.npy"}}, "shuffle": True}
    usual |= {"map": {"id": ADD_NOISE}, "batch_size": BATCH, "workers": 1, "rank": "auto"}
    return stoker.Loader(framework="torch", **usual | options)


def stream(**options):
    dataset = {"type": "tar", "path": "{0..1}.tar", "stream": True, "fields": {"id": "cls"}}
    return native(dataset=dataset, epoch_steps=STEPS, workers=0, **options)


def replacement(kind=stoker.torch.DataLoader, workers=1):
    return kind(Noisy(), BATCH, shuffle=True, num_workers=workers, sample_seed=0)


# A fork is most of what a job costs, so only the first two have a worker.
LOADERS = {
    "Loader": native,
    "DataLoader": replacement,
    "bf16 Loader": lambda: native(workers=0),
    "bf16 DataLoader": lambda: replacement(workers=0),
    "StatefulDataLoader": lambda: replacement(stoker.torch.StatefulDataLoader, workers=0),
    "stream": stream,
    "stream in job lanes": lambda: stream(job_lanes=2),
    "stream with a state": lambda: stoker.torch.StatefulDataLoader(Counting(), BATCH),
}


def rows(batch):
    return [batch["id"].tolist(), batch["noise"].tolist()]


def stop_and_resume(run):
    """`run(stop, resumed)` ends after step `stop`, and starts from the checkpoint of `resumed`."""
    pieces = run(STOPS[0], None) + run(STOPS[1], STOPS[0]) + run(None, STOPS[1])
    return {"whole": run(None, None), "resumed": pieces}


class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.seen = []

    def training_step(self, batch):
        assert batch["noise"].dtype == self.weight.dtype
        if isinstance(batch, stoker.Batch):
            assert batch.valid.all() and batch.epoch == self.current_epoch
        self.seen.append(rows(batch))
        return self.weight.sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def under_lightning(make_loader, precision, folder):
    def run(stop, resumed):
        at_epoch_end = stop == STOPS[1]
        saver = lightning.pytorch.callbacks.ModelCheckpoint(
            folder, "{step}", save_top_k=-1, every_n_train_steps=None if at_epoch_end else stop or 0
        )
        trainer = lightning.Trainer(
            accelerator="cpu",
            strategy="ddp",
            devices=2,
            precision=precision,
            max_epochs=EPOCHS,
            max_steps=stop or -1,
            callbacks=saver if stop else None,
            enable_checkpointing=bool(stop),
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        module = Module()
        trainer.fit(module, make_loader(), ckpt_path=resumed and folder / f"step={resumed}.ckpt")
        return module.seen

    return stop_and_resume(run)


class Model(torch.nn.Linear):
    def __init__(self):
        super().__init__(1, 1, bias=False)
        self.seen = []

    def forward(self, id, noise, labels=None):
        self.seen.append(rows({"id": id, "noise": noise}))
        if self.training:
            return {"loss": self.weight.sum()}
        return {"logits": id} if labels is None else {"loss": labels.double().mean(), "logits": id}


class StopAt(transformers.TrainerCallback):
    def __init__(self, step):
        self.step = step

    def on_step_end(self, args, state, control, **_):
        if state.global_step == self.step:
            control.should_save = control.should_training_stop = True


def make_trainer(folder, settings=None, **options):
    arguments = TrainingArguments(
        folder,
        use_cpu=True,
        ddp_backend="gloo",
        num_train_epochs=EPOCHS,
        per_device_train_batch_size=BATCH,
        per_device_eval_batch_size=BATCH,
        dataloader_num_workers=1,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        **settings or {"label_names": []},
    )
    return Trainer(Model(), arguments, **options)


def under_the_trainer(make_data, folder):
    def run(stop, resumed):
        trainer = make_trainer(folder, train_dataset=make_data(), callbacks=[StopAt(stop)])
        trainer.train(resumed and str(folder / f"checkpoint-{resumed}"))
        torch.distributed.barrier()
        return trainer.model.seen

    with stoker.torch.install(sample_seed=0) if make_data is Noisy else contextlib.nullcontext():
        return stop_and_resume(run)


def make_accelerator():
    accelerate.state.AcceleratorState._reset_state()
    accelerate.state.GradientState._reset_state()
    torch.manual_seed(0)
    config = accelerate.DataLoaderConfiguration(use_seedable_sampler=True)
    return accelerate.Accelerator(cpu=True, dataloader_config=config)


def under_accelerate(make_loader, folder):
    def run(stop, resumed):
        loader = make_accelerator().prepare(make_loader())
        first_epoch, skipped = divmod(resumed or 0, len(loader))
        seen = []
        for epoch in range(first_epoch, EPOCHS):
            loader.set_epoch(epoch)
            for batch in skip_first_batches(loader, skipped) if skipped else loader:
                seen.append(rows(batch))
                if (resumed or 0) + len(seen) == stop:
                    return seen
            skipped = 0
        return seen

    return stop_and_resume(run)


def gathering(make_loader, folder):
    def gather(count):
        accelerator = make_accelerator()
        batches = accelerator.prepare(make_loader(count))
        return torch.cat([accelerator.gather_for_metrics(b["id"]) for b in batches]).tolist()

    return [gather(count) for count in EVALUATED]


def gathering_texts(folder):
    """With a number that has no rows, and from a whole batch."""

    def gather(count):
        accelerator, texts = make_accelerator(), []
        for batch in first_samples(count, map=lambda sample: sample | {"text": str(sample["id"])}):
            own = accelerator.gather_for_metrics(batch.pop("text"))
            whole, ones = accelerator.gather_for_metrics((batch, torch.ones(())))
            assert ones.tolist() == [1, 1] and whole["id"].tolist() == list(map(int, own))
            texts += own
        return list(map(int, texts))

    return [gather(count) for count in EVALUATED]


def evaluating(by_batch, folder):
    """The mean of the ids as the loss, and their sum as a metric."""

    def evaluate(count):
        parts = []

        def add_up(results, compute_result=True):
            parts.append(int(results.predictions.sum()))
            return {"sum": sum(parts)} if compute_result else None

        settings = {"label_names": ["labels"], "batch_eval_metrics": by_batch}
        trainer = make_trainer(folder, settings, compute_metrics=add_up)
        labelled = first_samples(
            count,
            map=lambda sample: sample | {"labels": sample["id"], "noise": 0.0},
        )
        metrics = trainer.evaluate(labelled)
        return metrics["eval_loss"], metrics["eval_sum"]

    return [evaluate(count) for count in EVALUATED]


def predicting(make_data, folder):
    trainer = make_trainer(folder)
    return [trainer.predict(make_data(count)).predictions.tolist() for count in EVALUATED]


def evaluating_between_steps(folder):
    """With stoker's loader, in the middle of one that Accelerate has built."""
    accelerator = make_accelerator()
    outer = accelerator.prepare(torch.utils.data.DataLoader(range(EVALUATED[0]), BATCH))
    inner, results, own = first_samples(EVALUATED[0]), [], []
    for numbers in outer:
        results += [torch.cat([accelerator.gather_for_metrics(b["id"]) for b in inner]).tolist()]
        own += accelerator.gather_for_metrics(numbers).tolist()
    return [*results, own]


def first_samples(count, **options):
    return native(subset=range(count), shuffle=False, workers=0, **options)


def job_table():
    for name, make in LOADERS.items():
        precision = "bf16-true" if "bf16" in name else "32-true"
        yield f"lightning {name}", under_lightning, make, precision
    for name in "Loader", "DataLoader", "StatefulDataLoader":
        yield f"accelerate {name}", under_accelerate, LOADERS[name]
    for name, make in ("Loader", native), ("stream", stream), ("DataLoader", Noisy):
        yield f"trainer {name}", under_the_trainer, make
    yield "gather Loader", gathering, first_samples
    yield "gather padded", gathering, functools.partial(first_samples, tail="pad")
    yield "gather DataLoader", gathering, lambda n: stoker.torch.DataLoader(Noisy(n), BATCH)
    yield "gather texts", gathering_texts
    yield "evaluate at the end", evaluating, False
    yield "evaluate by batch", evaluating, True
    yield "predict Loader", predicting, first_samples
    yield "nested", evaluating_between_steps


JOBS = {name: functools.partial(*job) for name, *job in job_table()}
