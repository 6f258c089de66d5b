"""The peers that read from a bucket, each in its own format and as its documentation advises.

`job.path` is a folder of tar shards, and it and its siblings are the server's buckets. Each peer
starts with an empty cache, and has the decoder and transforms of the other PyTorch peers.
"""

import os
import shutil
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from peers import Batches, Job, decode_with_torchvision, first_fields, torchvision_recipe


def decoder() -> Callable[[bytes], Any]:
    import torch

    recipe = torchvision_recipe()
    return lambda data: recipe(
        decode_with_torchvision(torch.frombuffer(bytearray(data), dtype=torch.uint8))
    )


def samples_in(shard: Path) -> Iterator[dict[str, Any]]:
    with tarfile.open(shard) as tar:
        contents = (file.read() for file in map(tar.extractfile, tar) if file)
        for image, label in zip(contents, contents, strict=True):
            yield {"image": image, "label": int(label)}


def converted(job: Job, ending: str, write: Callable[[Path], object]) -> tuple[str, str]:
    """The URL of the converted data, and an empty folder for the cache."""
    from workloads import made_once  # it needs Pillow, which not every peer has

    bucket = made_once(job.path.with_name(f"{job.path.name}-{ending}"), lambda p: write(p / "data"))
    cache = job.path.with_name(f"cache-of-{ending}")
    shutil.rmtree(cache, ignore_errors=True)
    return f"s3://{bucket.name}/data", str(cache)


def webdataset_from_bucket(job: Job) -> Batches:
    import webdataset

    folder = f"{os.environ['AWS_ENDPOINT_URL']}/{job.path.name}"
    shards = [f"{folder}/{shard.name}" for shard in sorted(job.path.glob("*.tar"))]
    samples = webdataset.WebDataset(shards, shardshuffle=False, resampled=True).shuffle(1000)
    batches = samples.to_tuple("jpg", "cls").map_tuple(decoder(), int).batched(job.batch_size)
    return first_fields(webdataset.WebLoader(batches, batch_size=None, num_workers=job.workers))


def streaming_from_bucket(job: Job) -> Batches:
    import streaming
    from streaming.base.util import clean_stale_shared_memory

    def write(path: Path) -> None:
        with streaming.MDSWriter(out=str(path), columns={"image": "bytes", "label": "int"}) as out:
            for shard in sorted(job.path.glob("*.tar")):
                for sample in samples_in(shard):
                    out.write(sample)

    decode = decoder()

    class Images(streaming.StreamingDataset):  # type: ignore[misc]
        def get_item(self, *arguments: Any) -> Any:
            sample = super().get_item(*arguments)
            return decode(sample["image"]), sample["label"]

    remote, local = converted(job, "mds", write)
    clean_stale_shared_memory()
    images = Images(remote=remote, local=local, shuffle=True, batch_size=job.batch_size)
    options = {"num_workers": job.workers, "persistent_workers": True, "drop_last": True}
    return first_fields(streaming.StreamingDataLoader(images, job.batch_size, **options))


def litdata_from_bucket(job: Job) -> Batches:
    import litdata

    def write(path: Path) -> None:
        shards = sorted(job.path.glob("*.tar"))
        options = {"chunk_bytes": "64MB", "num_workers": 1, "start_method": "fork"}
        litdata.optimize(samples_in, shards, str(path), **options)

    # It has no setting for an endpoint without TLS.
    litdata.streaming.downloader._OBSTORE_CLIENT_OPTIONS["allow_http"] = True
    decode = decoder()
    remote, local = converted(job, "litdata", write)
    images = litdata.StreamingDataset(
        remote,
        cache_dir=local,
        shuffle=True,
        drop_last=True,
        storage_options={"endpoint_url": os.environ["AWS_ENDPOINT_URL"]},
        transform=lambda sample: (decode(sample["image"]), sample["label"]),
    )
    loader = litdata.StreamingDataLoader(images, batch_size=job.batch_size, num_workers=job.workers)
    return first_fields(loader)
