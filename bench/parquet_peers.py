"""Other readers of Parquet, as in peers.py. For text, a batch is its rows' lengths."""

import importlib
import itertools
import queue
import threading
from typing import Any

import numpy as np
from peers import Batches, Job, data_loader, decode_with_torchvision, torchvision_recipe


def load(job: Job, columns: list[str], streaming: bool) -> Any:
    datasets = importlib.import_module("datasets")  # or mypy takes it for our own folder

    files = sorted(map(str, job.path.iterdir()))
    cache = str(job.path.with_name(f"converted-{job.path.name}"))
    options = {"split": "train", "columns": columns, "cache_dir": cache, "streaming": streaming}
    return datasets.load_dataset("parquet", data_files=files, **options)


def datasets_loader(dataset: Any, job: Job, collate: Any) -> Batches:
    from torch.utils.data import DataLoader

    if job.setting != "streaming":
        return data_loader(dataset, job, collate)
    endless = dataset.shuffle(seed=0).repeat(None)
    loader = DataLoader(endless, job.batch_size, num_workers=job.workers, collate_fn=collate)
    return (batch[0] for batch in loader)


def datasets_text(job: Job) -> Batches:
    dataset = load(job, ["text"], job.setting == "streaming")
    batches = datasets_loader(dataset, job, lambda rows: [[row["text"] for row in rows]])
    return (np.fromiter(map(len, texts), np.int64) for texts in batches)


def datasets_images(job: Job) -> Batches:
    """torchvision's decoder is faster than the feature's own, which is Pillow."""
    import torch

    datasets = importlib.import_module("datasets")  # or mypy takes it for our own folder

    recipe = torchvision_recipe()

    def collate(rows: list[Any]) -> Any:
        files = (torch.frombuffer(bytearray(r["image"]["bytes"]), dtype=torch.uint8) for r in rows)
        samples = zip(map(decode_with_torchvision, files), rows, strict=True)
        return torch.utils.data.default_collate([(recipe(i), row["label"]) for i, row in samples])

    dataset = load(job, ["image", "label"], job.setting == "streaming")
    undecoded = dataset.cast_column("image", datasets.Image(decode=False))
    return datasets_loader(undecoded, job, collate)


def pyarrow_text(job: Job) -> Batches:
    """In order. Its own threads share out columns, so for one column only a thread a file helps."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    pa.set_cpu_count(job.workers)
    files = sorted(job.path.iterdir())
    threads = 1 if job.setting == "use_threads" else job.workers
    ready: queue.Queue[Any] = queue.Queue(2 * threads)

    def read(first: int) -> None:
        for file in itertools.cycle(files[first::threads]):
            reader = pq.ParquetFile(file, memory_map=True, pre_buffer=False)
            for batch in reader.iter_batches(4 * job.batch_size, None, ["text"], threads == 1):
                ready.put(pc.binary_length(batch["text"]).to_numpy().astype(np.int64))

    for first in range(threads):
        threading.Thread(target=read, args=[first], daemon=True).start()
    while True:
        lengths = ready.get()
        yield from np.split(lengths, range(job.batch_size, len(lengths), job.batch_size))
