"""The peers' loaders, each set up as its own documentation advises.

Each gives the first field of its batches without end, and is spared the ends of epochs where it
would pause there. A library is imported only when it runs, in an environment of its own.
"""

import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

SIZE = 224
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)
AREA = (0.08, 1.0)
ASPECT = (3 / 4, 4 / 3)
CLASSES = 10

Batches = Iterator[Any]


@dataclass
class Job:
    path: Path
    batch_size: int
    workers: int
    setting: str  # which of the peer's ways to try


def first_fields(loader: Iterable[Any]) -> Batches:
    return (batch[0] for _ in itertools.count() for batch in loader)


def labelled_files(folder: Path) -> list[tuple[str, int]]:
    files = sorted([*folder.glob("*/*.jpg"), *folder.glob("*/*.png")])
    return [(str(file), int(file.parent.name[-1])) for file in files]


def shuffled_forever(items: list[Any]) -> Iterator[Any]:
    while True:
        yield from random.sample(items, len(items))


def data_loader(dataset: Any, job: Job, collate: Any = None) -> Batches:
    from torch.utils.data import DataLoader, RandomSampler

    sampler = RandomSampler(dataset, num_samples=10**12)
    options = {"sampler": sampler, "num_workers": job.workers, "collate_fn": collate}
    return first_fields(DataLoader(dataset, job.batch_size, **options))


def torchvision_recipe(augmented: bool = False, from_pillow: bool = False) -> Any:
    import torch
    from torchvision.transforms import InterpolationMode, v2

    steps = [v2.RandomResizedCrop(SIZE, antialias=True), v2.RandomHorizontalFlip()]
    if augmented:
        steps.append(v2.TrivialAugmentWide(interpolation=InterpolationMode.BILINEAR))
    if augmented or from_pillow:
        steps.append(v2.ToImage())
    steps += [
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize(MEAN.tolist(), STD.tolist(), inplace=True),
    ]
    return v2.Compose(steps + [v2.RandomErasing(p=0.1, inplace=True)] * augmented)


def decode_with_torchvision(source: Any) -> Any:
    from torchvision import io

    return io.decode_image(source, mode=io.ImageReadMode.RGB)


def torch_images(job: Job) -> Batches:
    from torchvision.datasets import ImageFolder

    if job.setting == "Pillow":
        return data_loader(ImageFolder(job.path, torchvision_recipe(from_pillow=True)), job)
    folder = ImageFolder(job.path, torchvision_recipe(), loader=decode_with_torchvision)
    return data_loader(folder, job)


def torch_augmented(job: Job) -> Batches:
    from torch.utils.data import default_collate
    from torchvision.datasets import ImageFolder
    from torchvision.transforms import v2

    decoder = {} if job.setting == "Pillow" else {"loader": decode_with_torchvision}
    folder = ImageFolder(job.path, torchvision_recipe(augmented=True), **decoder)
    mix = v2.RandomChoice(
        [v2.MixUp(alpha=0.2, num_classes=CLASSES), v2.CutMix(alpha=1.0, num_classes=CLASSES)]
    )
    return data_loader(folder, job, lambda samples: mix(*default_collate(samples)))


def torch_rows(job: Job) -> Batches:
    import torch

    return data_loader(torch.utils.data.TensorDataset(torch.from_numpy(np.load(job.path))), job)


def webdataset_images(job: Job) -> Batches:
    import torch
    import webdataset

    recipe = torchvision_recipe()

    # Faster than the package's own "pil" and "torchrgb8" decoders.
    def decode(data: bytes) -> Any:
        return recipe(decode_with_torchvision(torch.frombuffer(bytearray(data), dtype=torch.uint8)))

    shards = sorted(str(shard) for shard in job.path.glob("*.tar"))
    samples = webdataset.WebDataset(shards, shardshuffle=False, resampled=True).shuffle(1000)
    batches = samples.to_tuple("jpg", "cls").map_tuple(decode, int).batched(job.batch_size)
    return first_fields(webdataset.WebLoader(batches, batch_size=None, num_workers=job.workers))


def dali_images(job: Job) -> Batches:
    from nvidia.dali import Pipeline, fn, types

    pipeline = Pipeline(batch_size=job.batch_size, num_threads=job.workers, device_id=None)
    with pipeline:
        files, labels = fn.readers.file(file_root=str(job.path), random_shuffle=True)
        images = fn.decoders.image_random_crop(
            files,
            device="cpu",
            random_area=AREA,
            random_aspect_ratio=ASPECT,
            use_fast_idct=job.setting == "fast IDCT",
        )
        images = fn.resize(images, size=[SIZE, SIZE], interp_type=types.INTERP_TRIANGULAR)
        images = fn.crop_mirror_normalize(
            images,
            dtype=types.FLOAT,
            output_layout="CHW",
            mean=(255 * MEAN).tolist(),
            std=(255 * STD).tolist(),
            mirror=fn.random.coin_flip(),
        )
        pipeline.set_outputs(images, labels)
    pipeline.build()
    return (pipeline.run()[0] for _ in itertools.count())


def random_box(width: int, height: int) -> tuple[int, int, int, int]:
    """Left, top, width and height, for the peers that have no random resized crop."""
    for _ in range(10):
        area = width * height * random.uniform(*AREA)
        aspect = math.exp(random.uniform(*map(math.log, ASPECT)))
        w, h = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
        if 0 < w <= width and 0 < h <= height:
            return random.randint(0, width - w), random.randint(0, height - h), w, h
    side = min(width, height)
    return (width - side) // 2, (height - side) // 2, side, side


def normalized(crops: Iterable[Any], count: int) -> Any:
    """A float32 batch from uint8 CHW crops, each finished while it is in the processor's cache."""
    scale, shift = (1 / (255 * STD))[:, None, None], (MEAN / STD)[:, None, None]
    batch = np.empty((count, 3, SIZE, SIZE), np.float32)
    for row, crop in zip(batch, crops, strict=True):
        row[...] = np.ascontiguousarray(crop)
        row *= scale
        row -= shift
    return batch


def crop_with_opencv(file: str) -> Any:
    import cv2

    cv2.setNumThreads(0)
    image = cv2.imread(file, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)
    x, y, w, h = random_box(image.shape[1], image.shape[0])
    crop = cv2.resize(image[y : y + h, x : x + w], (SIZE, SIZE), interpolation=cv2.INTER_AREA)
    return (cv2.flip(crop, 1) if random.getrandbits(1) else crop).transpose(2, 0, 1)


def crop_with_ffmpeg(file: str) -> Any:
    import spdl.io

    packets = spdl.io.demux_image(Path(file).read_bytes())
    x, y, w, h = random_box(packets.width, packets.height)
    flip = "hflip," if random.getrandbits(1) else ""
    steps = f"crop={w}:{h}:{x}:{y},scale={SIZE}:{SIZE}:flags=bilinear,{flip}format=rgb24"
    frame = spdl.io.decode_packets(packets, filter_desc=steps)
    return spdl.io.to_numpy(spdl.io.convert_frames(frame)).transpose(2, 0, 1)


CROPPERS: dict[str, Callable[[str], Any]] = {
    "OpenCV": crop_with_opencv,
    "FFmpeg": crop_with_ffmpeg,
}


def batch_maker(decoder: str) -> Callable[[Any], Any]:
    def make(items: Any) -> Any:
        images = normalized((CROPPERS[decoder](file) for file, _ in items), len(items))
        return images, np.array([label for _, label in items])

    return make


def spdl_images(job: Job) -> Batches:
    from spdl.pipeline import PipelineBuilder

    builder = PipelineBuilder().add_source(shuffled_forever(labelled_files(job.path)))
    builder.aggregate(job.batch_size).pipe(batch_maker(job.setting), concurrency=job.workers)
    pipeline = builder.add_sink(2 * job.workers).build(num_threads=job.workers)
    with pipeline.auto_stop():
        yield from first_fields(pipeline)


def grain_images(job: Job) -> Batches:
    import grain

    decoder, _, parallelism = job.setting.partition(" in ")
    files = grain.MapDataset.source(labelled_files(job.path)).shuffle(seed=0).repeat()
    batches = files.batch(job.batch_size, batch_fn=list).map(batch_maker(decoder))
    if parallelism == "threads":
        return first_fields(
            batches.to_iter_dataset(grain.ReadOptions(job.workers, 2 * job.workers))
        )
    processes = grain.MultiprocessingOptions(job.workers, per_worker_buffer_size=2)
    return first_fields(batches.to_iter_dataset(grain.ReadOptions(0, 0)).mp_prefetch(processes))


def mlx_images(job: Job) -> Batches:
    import mlx.data

    files = [{"image": file.encode(), "label": label} for file, label in labelled_files(job.path)]
    stream = (
        mlx.data.buffer_from_vector(files)
        .shuffle()
        .to_stream()
        .repeat(-1)
        .load_image("image")
        .image_random_area_crop("image", AREA, ASPECT)
        .image_resize("image", SIZE, SIZE)
        .image_random_h_flip("image", 0.5)
        .batch(job.batch_size)
        .key_transform("image", lambda x: normalized(x.transpose(0, 3, 1, 2), len(x)))
        .prefetch(2 * job.workers, job.workers)
    )
    return (batch["image"] for batch in stream)


def ffcv_file(job: Job) -> Path:
    """Converted at full size, with its default JPEG quality."""
    from ffcv.fields import IntField, RGBImageField
    from ffcv.writer import DatasetWriter
    from torchvision.datasets import ImageFolder
    from workloads import made_once

    def write(path: Path) -> None:
        fields = {"image": RGBImageField(write_mode=job.setting), "label": IntField()}
        writer = DatasetWriter(str(path), fields, num_workers=job.workers)
        writer.from_indexed_dataset(ImageFolder(job.path))

    return made_once(job.path.with_name(f"{job.path.name}-{job.setting}.beton"), write)


def ffcv_images(job: Job) -> Batches:
    from ffcv import transforms
    from ffcv.fields import decoders
    from ffcv.loader import Loader, OrderOption

    image = [
        decoders.RandomResizedCropRGBImageDecoder((SIZE, SIZE), AREA, ASPECT),
        transforms.RandomHorizontalFlip(),
        transforms.NormalizeImage(255 * MEAN, 255 * STD, np.float32),
        transforms.ToTensor(),
        transforms.ToTorchImage(),
    ]
    count = len(labelled_files(job.path))
    loader = Loader(
        str(ffcv_file(job)),
        job.batch_size,
        num_workers=job.workers,
        os_cache=True,
        order=OrderOption.SEQUENTIAL,
        indices=np.concatenate([np.random.permutation(count) for _ in range(100)]),
        pipelines={"image": image, "label": [decoders.IntDecoder(), transforms.ToTensor()]},
    )
    # Like stoker's pixel cache, the raw file gets an epoch in which to map its pages.
    skipped = count // job.batch_size if job.setting == "raw" else 0
    return itertools.islice(first_fields(loader), skipped, None)
