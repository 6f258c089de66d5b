"""What one of two ranks does under each trainer. A job returns what that rank saw.

A job that resumes returns its unbroken run and, for each step at which it stops another, that
run's batches together with those of the run that resumed it.
"""

import contextlib
import functools

import accelerate
import lightning
import stoker
import stoker.torch
import torch
import transformers
from accelerate import skip_first_batches
from trainer_cases import BATCH, EPOCHS, EVALUATED, SAMPLES, STOPS
from transformers import Trainer, TrainingArguments

transformers.logging.set_verbosity_error()


class Noisy(torch.utils.data.Dataset):
    def __init__(self, length=SAMPLES):
        self.length = length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return {"id": index, "noise": torch.rand(())}


def add_noise(sample):
    return {"id": sample, "noise": torch.rand(())}


def native(**options):
    usual = {"dataset": {"type": "arrays", "fields": {"id": "id.npy"}}, "shuffle": True}
    usual |= {"map": {"id": add_noise}, "batch_size": BATCH, "workers": 1, "rank": "auto"}
    return stoker.Loader(framework="torch", **usual | options)


def stream():
    dataset = {"type": "tar", "path": "{0..1}.tar", "stream": True, "fields": {"id": "cls"}}
    return native(dataset=dataset, epoch_steps=SAMPLES // BATCH // 2)


def replacement(kind=stoker.torch.DataLoader):
    return kind(Noisy(), BATCH, shuffle=True, num_workers=1, sample_seed=0)


LOADERS = {
    "Loader": native,
    "stream": stream,
    "DataLoader": replacement,
    "StatefulDataLoader": functools.partial(replacement, stoker.torch.StatefulDataLoader),
}


def rows(batch):
    return [batch["id"].tolist(), batch["noise"].tolist()]


def stop_and_resume(run):
    """`run(stop, resumed)` ends after step `stop`, and starts from the checkpoint of `resumed`."""
    pieces = [run(stop, None) + run(None, stop) for stop in STOPS]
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
        return {"loss": self.weight.sum()} if self.training else {"logits": id}


class StopAt(transformers.TrainerCallback):
    def __init__(self, step):
        self.step = step

    def on_step_end(self, args, state, control, **_):
        if state.global_step == self.step:
            control.should_save = control.should_training_stop = True


def make_trainer(folder, **options):
    arguments = TrainingArguments(
        folder,
        use_cpu=True,
        ddp_backend="gloo",
        num_train_epochs=EPOCHS,
        per_device_train_batch_size=BATCH,
        per_device_eval_batch_size=BATCH,
        dataloader_num_workers=1,
        label_names=[],
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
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
                if len(seen) == stop:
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
        if name != "stream":  # of which Lightning saves only rank 0's state
            yield f"lightning {name}", under_lightning, make, "32-true"
            yield f"accelerate {name}", under_accelerate, make
    for name in "Loader", "DataLoader":
        yield f"lightning bf16 {name}", under_lightning, LOADERS[name], "bf16-true"
    for name, make in ("Loader", native), ("stream", stream), ("DataLoader", Noisy):
        yield f"trainer {name}", under_the_trainer, make
    yield "gather Loader", gathering, first_samples
    yield "gather padded", gathering, functools.partial(first_samples, tail="pad")
    yield "gather DataLoader", gathering, lambda n: stoker.torch.DataLoader(Noisy(n), BATCH)
    yield "predict Loader", predicting, first_samples
    yield "nested", evaluating_between_steps


JOBS = {name: functools.partial(*job) for name, *job in job_table()}
