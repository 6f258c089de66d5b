"""install(), and the frameworks that build or rebuild loaders. Names show whose workers ran."""

import io
import tarfile
import warnings

import pytest
import stoker.torch
import torch
from stoker.torch import DataLoader
from torch.utils.data import DataLoader as ImportedEarlier
from torch.utils.data import DistributedSampler
from torch_kit import Items, Stream, assert_same, noisy, process_name

pytestmark = pytest.mark.filterwarnings("ignore")

WORKERS = {"stoker-w0", "stoker-w1"}
NAMES = Items(4, process_name)


def makers(loader):
    return {name for batch in loader for name in batch}


def test_install_reaches_earlier_imports_subclasses_and_loaders_and_is_undone():
    class Subclass(ImportedEarlier):
        pass

    before = dict(vars(ImportedEarlier))
    existing = ImportedEarlier(NAMES, num_workers=2)
    stoker.torch.install()
    with stoker.torch.install(timeout=60):
        assert makers(existing) == makers(Subclass(NAMES, num_workers=2)) == WORKERS
        assert makers(ImportedEarlier(NAMES)) == {process_name()}
    assert vars(ImportedEarlier) == before and not makers(existing) & WORKERS


def test_installed_defaults():
    expected = list(DataLoader(Items(4, noisy), sample_seed=3))
    stoker.torch.install(num_workers=2, persistent_workers=True, sample_seed=3, max_restarts=1)
    assert makers(loader := ImportedEarlier(NAMES)) == WORKERS and loader.persistent_workers
    assert_same(list(ImportedEarlier(Items(4, noisy), num_workers=0)), expected)
    assert_same(list(DataLoader(Items(4, noisy))), expected)
    assert len(list(ImportedEarlier(Stream(2, 1)))) == 3
    with pytest.raises(TypeError, match="'batch_size'; it takes sample_seed"):
        stoker.torch.install(batch_size=2)
    with pytest.raises(ValueError, match="needs sample_seed"):
        stoker.torch.install(max_restarts=2)


def test_lightning_rebuilds_a_loader_with_its_keywords():
    from lightning.fabric.utilities.data import _replace_dunder_methods
    from lightning.pytorch.utilities.data import _update_dataloader

    def make():
        return DataLoader(NAMES, 2, num_workers=2, sample_seed=3, max_restarts=2, device="cpu")

    with _replace_dunder_methods(ImportedEarlier, "dataset"):  # as around train_dataloader()
        watched = make()
    for loader in (make(), watched):
        twin = _update_dataloader(loader, DistributedSampler(NAMES, 1, 0))
        assert (twin.sample_seed, twin.max_restarts, twin.device) == (3, 2, "cpu")
        assert twin.batch_size == 2 and makers(twin) == WORKERS


@pytest.mark.parametrize("kind", [DataLoader, ImportedEarlier])
def test_accelerate(kind):
    accelerate = pytest.importorskip("accelerate")
    accelerator = accelerate.Accelerator()
    stoker.torch.install()
    loader = accelerator.prepare(kind(NAMES, shuffle=True, num_workers=2))
    assert makers(loader) == makers(accelerator.skip_first_batches(loader, 1)) == WORKERS


@pytest.mark.parametrize("workers", [0, 2])
def test_accelerate_skips_batches_and_keeps_the_seeds(workers):
    accelerator = pytest.importorskip("accelerate").Accelerator()
    stoker.torch.install(sample_seed=0)
    whole, resumed = (
        accelerator.prepare(ImportedEarlier(Items(10, noisy), 3, num_workers=workers))
        for _ in range(2)
    )
    expected = [list(whole) for _ in range(2)][1]
    resumed.set_epoch(1)
    assert_same(list(accelerator.skip_first_batches(resumed, 2)), expected[2:])


def test_accelerate_skips_the_batches_of_packed_lanes():
    accelerate = pytest.importorskip("accelerate")
    options = {"dataset": [[n] * n for n in range(1, 9)], "pack": {"length": 8}, "job_lanes": 1}
    whole, skipped = (stoker.Loader(**options, workers=0) for _ in range(2))
    expected = [batch["input"].tolist() for batch in whole][2:]
    rest = [batch["input"].tolist() for batch in accelerate.skip_first_batches(skipped, 2)]
    assert rest == expected != []


def test_the_hugging_face_trainer_resumes_exactly(tmp_path):
    transformers = pytest.importorskip("transformers")
    stoker.torch.install(sample_seed=0)

    class Recorder(torch.nn.Linear):
        def forward(self, id, noise):
            self.seen.append((id.tolist(), noise.tolist()))
            return {"loss": self.weight.sum()}

    def train(workers, checkpoint=None):
        arguments = transformers.TrainingArguments(
            tmp_path,
            num_train_epochs=2,
            per_device_train_batch_size=2,
            dataloader_num_workers=workers,
            save_steps=1,
            save_strategy="no" if checkpoint else "steps",
            report_to="none",
        )
        model = Recorder(1, 1)
        model.seen = []
        rows = Items(12, lambda index: {"id": index, "noise": torch.rand(1)})
        transformers.Trainer(model, arguments, train_dataset=rows).train(checkpoint)
        return model.seen

    whole = train(0)
    for step in 6, 11:  # from the last, the workers fetch all the rest ahead
        assert train(2, str(tmp_path / f"checkpoint-{step}")) == whole[step:]


@pytest.mark.parametrize("tail", ["drop", "pad"])
def test_the_hugging_face_trainer_is_not_given_padding_without_a_word(tmp_path, tail):
    transformers = pytest.importorskip("transformers")
    arguments = transformers.TrainingArguments(tmp_path, report_to="none")
    with (
        stoker.Loader(dataset=[{"x": 1}] * 3, batch_size=2, tail=tail, workers=0) as loader,
        warnings.catch_warnings(record=True, action="always") as heard,
    ):
        trainer = transformers.Trainer(torch.nn.Linear(1, 1), arguments, train_dataset=loader)
        assert trainer.get_train_dataloader() is loader
    assert any("`tail: pad`" in str(warning.message) for warning in heard) == (tail == "pad")


@pytest.mark.parametrize("streams", [False, True])
def test_a_hugging_face_dataset(streams):
    datasets = pytest.importorskip("datasets")
    rows = datasets.Dataset.from_dict({"x": [[i, i + 0.5] for i in range(20)]})
    if streams:
        rows = rows.to_iterable_dataset(num_shards=4).shuffle(seed=0, buffer_size=3)

    def read(kind):
        def collate(samples):
            return torch.utils.data.default_collate(samples), process_name()

        loader = kind(rows.with_format("torch"), 3, num_workers=2, collate_fn=collate)
        return zip(*loader, strict=True)

    batches, names = read(DataLoader)
    assert_same(batches, next(read(ImportedEarlier)))
    assert set(names) <= WORKERS and sum(len(batch["x"]) for batch in batches) == 20


@pytest.mark.parametrize("workers", [0, 2])
def test_a_hugging_face_stream_resumes_from_its_own_state(workers):
    datasets = pytest.importorskip("datasets")

    def make():
        rows = datasets.Dataset.from_dict({"x": range(20)}).to_iterable_dataset(num_shards=4)
        return stoker.torch.StatefulDataLoader(rows, 3, num_workers=workers, collate_fn=list)

    stopped, resumed = make(), make()
    batches = iter(stopped)
    head = [next(batches) for _ in range(3)]
    resumed.load_state_dict(stopped.state_dict())
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*read again")
        rest = list(resumed)
    assert rest == list(batches) and sum(map(len, head + rest)) == 20


@pytest.mark.parametrize("multi_epochs", [False, True])
def test_timm(multi_epochs):
    timm_data = pytest.importorskip("timm.data")
    stoker.torch.install()
    dataset = Items(8, lambda _: (torch.ones(3, 4, 4).byte().numpy(), process_name() in WORKERS))
    options = {"device": torch.device("cpu"), "use_multi_epochs_loader": multi_epochs}
    loader = timm_data.create_loader(dataset, (3, 4, 4), 2, num_workers=2, **options)
    assert torch.cat([is_ours for _, is_ours in loader]).tolist() == [1] * 8


def test_webdataset(tmp_path):
    webdataset = pytest.importorskip("webdataset")
    stoker.torch.install()
    for shard in range(2):
        with tarfile.open(tmp_path / f"{shard}.tar", "w") as archive:
            member = tarfile.TarInfo(f"{shard}.txt")
            member.size = 1
            archive.addfile(member, io.BytesIO(b"x"))
    shards = webdataset.WebDataset(f"{tmp_path}/{{0..1}}.tar", shardshuffle=False)
    assert makers(webdataset.WebLoader(shards.map(process_name), num_workers=2)) == WORKERS


@pytest.mark.parametrize(
    ("name", "needs"),
    [("lightning", "lightning"), ("accelerate", "accelerate"), ("hugging_face", "transformers")],
)
def test_the_examples_learn_from_stokers_batches(name, needs, tmp_path, monkeypatch):
    pytest.importorskip(needs)
    import blobs

    monkeypatch.chdir(tmp_path)
    example = __import__(f"with_{name}")
    workers = []

    def spy(model, batch):
        children = torch.multiprocessing.active_children()
        workers.append({process_name(pid=child.pid) for child in children})
        return blobs.loss_of(model, batch)

    monkeypatch.setattr(example, "loss_of", spy)
    model = example.main().cpu()
    # A framework that reads ahead has ended the workers by an epoch's last step.
    assert len(workers) == 32 and all(names == WORKERS for names in workers[2:15])
    assert blobs.loss_of(model, next(iter(DataLoader(blobs.Blobs(200), 200)))) < 0.4
