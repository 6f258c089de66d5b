"""Lightning resumes each loader, from each kind of checkpoint, as if it had never stopped."""

import io
import os
import tarfile

import lightning
import numpy as np
import pytest
import stoker
import stoker.torch
import torch
from stoker.torch.stateful import StatefulDistributedSampler
from torch.utils import data

pytestmark = pytest.mark.filterwarnings("ignore")

SAMPLES, BATCH = 12, 4


class Noisy(data.Dataset):
    def __len__(self):
        return SAMPLES

    def __getitem__(self, index):
        return {"id": index, "noise": torch.rand(())}


class Unsized(data.IterableDataset):
    def __iter__(self):
        return map(Noisy().__getitem__, torch.randperm(SAMPLES).tolist())


class Endless:
    """A sampler that goes on across epochs."""

    given = 0

    def __iter__(self):
        while True:
            self.given += 1
            yield self.given * 5 % SAMPLES

    def __len__(self):
        return 2 * BATCH

    def state_dict(self):
        return {"given": self.given}

    def load_state_dict(self, state):
        self.given = state["given"]


class Restarting(data.IterableDataset):
    """It holds a loaded position until it is read. Each epoch has other ids."""

    given = start = epoch = 0

    def __iter__(self):
        self.epoch += not self.start
        self.given, self.start = self.start, 0
        while self.given < SAMPLES:
            self.given += 1
            yield {"id": 100 * self.epoch + self.given}

    def __len__(self):
        return SAMPLES

    def state_dict(self):
        return {"given": self.given, "epoch": self.epoch}

    def load_state_dict(self, state):
        self.given = self.start = state["given"]
        self.epoch = state["epoch"]


def native(**options):
    options = {"dataset": {"type": "arrays", "fields": {"id": "id.npy"}}, "shuffle": True} | options
    return stoker.Loader(framework="torch", batch_size=BATCH, workers=0, **options)


def write_shard():
    with tarfile.open("a.tar", "w") as shard:
        for i in range(SAMPLES):
            member = tarfile.TarInfo(f"{i}.cls")
            member.size = 2
            shard.addfile(member, io.BytesIO(b"%02d" % i))


def stream(**options):
    dataset = {"type": "tar", "path": "a.tar", "stream": True, "fields": {"id": "cls"}}
    return native(dataset=dataset, **options)


def installed(**options):
    stoker.torch.install(sample_seed=0)
    return data.DataLoader(Noisy(), BATCH, **options)


def dealt():
    return data.DistributedSampler(Noisy(), 1, 0)


def own():
    return torch.Generator().manual_seed(torch.initial_seed())


LOADERS = {
    "native": native,
    "stream": stream,
    "stream with epoch_steps": lambda: stream(epoch_steps=2),
    "two of other lengths": lambda: {"id": native(), "short": native(subset=range(8))},
    "replacement": lambda: stoker.torch.DataLoader(
        Noisy(), BATCH, True, sample_seed=0, generator=own()
    ),
    "workers": lambda: stoker.torch.DataLoader(
        Noisy(), BATCH, sampler=dealt(), sample_seed=0, num_workers=1
    ),
    "unsized": lambda: stoker.torch.DataLoader(Unsized(), BATCH, num_workers=1, generator=own()),
    "stateful": lambda: stoker.torch.StatefulDataLoader(
        Noisy(), BATCH, sampler=dealt(), sample_seed=0
    ),
    "stateful and dealt": lambda: stoker.torch.StatefulDataLoader(
        Noisy(), BATCH, sampler=StatefulDistributedSampler(Noisy(), 1, 0), sample_seed=0
    ),
    "stateful sampler": lambda: stoker.torch.StatefulDataLoader(
        Noisy(), BATCH, sampler=Endless(), sample_seed=0
    ),
    "stateful stream": lambda: stoker.torch.StatefulDataLoader(Restarting(), BATCH),
    "installed": lambda: installed(shuffle=True),
    "installed and dealt": lambda: installed(sampler=dealt()),
}
TRAINERS = {
    "epochs": {"max_epochs": 3},
    "steps": {"max_steps": 8},
    "validation": {"max_epochs": 3, "limit_val_batches": 1},
    "frequent validation": {"max_steps": 8, "limit_val_batches": 1, "val_check_interval": 1},
    "limited": {"max_epochs": 3, "limit_train_batches": 2},
}
HOOKS = "train_epoch_start", "train_batch_end", "validation_end", "train_epoch_end"


def plain(batch):
    return {k: plain(v) if isinstance(v, dict) else v.tolist() for k, v in batch.items()}


class Recorder(lightning.LightningModule):
    def __init__(self, make_loader):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.train_dataloader = make_loader
        self.seen = []

    def training_step(self, batch):
        self.seen.append((self.current_epoch, plain(batch)))
        return self.weight.sum()

    def val_dataloader(self):
        return [0]

    def validation_step(self, batch):
        pass

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def saver(paths):
    """Saves in every hook of the second epoch."""

    def saving_in(hook):
        def save(trainer, *_, **__):
            if trainer.current_epoch == 1:
                paths.append((f"{hook}-{trainer.global_step}.ckpt", trainer.global_step))
                trainer.save_checkpoint(paths[-1][0])

        return save

    hooks = {f"on_{hook}": saving_in(hook) for hook in HOOKS}
    return lightning.pytorch.callbacks.LambdaCallback(**hooks)


def fit(make_loader, seed, checkpoint=None, **options):
    torch.default_generator.manual_seed(seed)
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    usual = {"enable_checkpointing": False, "limit_val_batches": 0, "num_sanity_val_steps": 0}
    model = Recorder(make_loader)
    lightning.Trainer(accelerator="cpu", **quiet, **usual | options).fit(
        model, ckpt_path=checkpoint
    )
    return model.seen


@pytest.fixture(autouse=True)
def files(own_folder):
    np.save("id.npy", np.arange(SAMPLES))
    write_shard()


# Those with workers fork in every epoch, which is most of the cost.
FEWER = {"workers": ["validation", "limited"], "unsized": ["steps", "validation"]}
FEWER |= {name: ["steps", "validation", "limited"] for name in LOADERS if "stateful " in name}


@pytest.mark.parametrize(
    ("loader", "trainer"), [(name, each) for name in LOADERS for each in FEWER.get(name, TRAINERS)]
)
def test_every_checkpoint_resumes_exactly(loader, trainer):
    paths = []
    whole = fit(LOADERS[loader], 0, callbacks=saver(paths), **TRAINERS[trainer])
    assert len(paths) >= 4 and whole[0][1] != next(batch for epoch, batch in whole if epoch == 1)
    resumed = {path: fit(LOADERS[loader], 1, path, **TRAINERS[trainer]) for path, _ in paths}
    assert resumed == {path: whole[step:] for path, step in paths}


@pytest.mark.parametrize("loader", ["native", "replacement", "installed"])
def test_lightnings_own_checkpoint_resumes_twice(loader):
    whole = fit(LOADERS[loader], 0, max_epochs=3)
    pieces = []
    for epoch in range(3):
        last = f"{epoch - 1}.ckpt" if epoch else None
        keeper = lightning.pytorch.callbacks.ModelCheckpoint(
            ".", "{epoch}", auto_insert_metric_name=False, save_top_k=-1
        )
        options = {"max_epochs": epoch + 1, "callbacks": keeper, "enable_checkpointing": True}
        pieces += fit(LOADERS[loader], epoch, last, **options)
        assert os.path.exists(f"{epoch}.ckpt")
    assert pieces == whole


@pytest.mark.parametrize("loader", ["native", "installed and dealt"])
def test_a_loader_that_is_made_anew_each_epoch_goes_on(loader):
    reloading = fit(LOADERS[loader], 0, max_epochs=3, reload_dataloaders_every_n_epochs=1)
    assert reloading == fit(LOADERS[loader], 0, max_epochs=3)


def test_other_data_may_follow_an_epochs_end():
    fit(native, 0, callbacks=saver([]), max_epochs=2)
    with pytest.warns(stoker.LoaderWarning, match="seed.*begins epoch 2 afresh"):
        resumed = fit(lambda: native(seed=5), 0, "train_epoch_end-6.ckpt", max_epochs=3)
    assert resumed == fit(lambda: native(seed=5), 0, max_epochs=3)[6:]
