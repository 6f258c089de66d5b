"""The peers for video, each under PyTorch's DataLoader, with one thread in each worker.

The `training` recipe is examples/kinetics.yaml, and its steps are torchvision's. The `plain` one is
16 frames in a row as uint8, which each decoder scales to 224 x 224 as it converts them to RGB.
"""

import functools
import random
from collections.abc import Callable
from typing import Any

import numpy as np
from peers import MEAN, SIZE, STD, Batches, Job, data_loader

FRAMES = 16

# From a file, a stride, whether to scale, and the setting, to uint8 [frames, height, width, 3].
Reader = Callable[[str, int, bool, str], Any]


def random_numbers(count: int, stride: int) -> range:
    start = random.randrange(count - (FRAMES - 1) * stride)
    return range(start, start + FRAMES * stride, stride)


def torchcodec(file: str, stride: int, scales: bool, setting: str) -> Any:
    """It resizes with torchvision, since its own Resize corrupts the heap in version 0.10."""
    from torchcodec.decoders import VideoDecoder
    from torchvision.transforms.v2.functional import resize

    decoder = VideoDecoder(file, seek_mode=setting)
    frames = decoder.get_frames_at(list(random_numbers(len(decoder), stride))).data
    return (resize(frames, [SIZE, SIZE]) if scales else frames).permute(0, 2, 3, 1)


def decord(file: str, stride: int, scales: bool, setting: str) -> Any:
    import decord

    decord.bridge.set_bridge("torch")
    side = SIZE if scales else -1
    reader = decord.VideoReader(file, width=side, height=side, num_threads=1)
    return reader.get_batch(list(random_numbers(len(reader), stride)))


def spdl(file: str, stride: int, scales: bool, setting: str) -> Any:
    from spdl import io

    packets = io.demux_video(file)
    size = {"scale_width": SIZE, "scale_height": SIZE, "scale_mode": None} if scales else {}
    numbers = random_numbers(len(packets), stride)
    if setting == "sampled":
        filters = io.get_video_filter_desc(pix_fmt="rgb24", scale_algo="bilinear", **size)
        frames = io.sample_decode_video(packets, list(numbers), filter_desc=filters)
        return io.to_torch(io.convert_frames(frames)).squeeze(1)
    period = packets.frame_rate[1] / packets.frame_rate[0]
    window = max(numbers[0] - 0.5, 0) * period, (numbers[-1] + 0.5) * period
    filters = ",".join(
        [
            f"trim=start={window[0]}:end={window[1]},framestep={stride}",
            io.get_video_filter_desc(pix_fmt="rgb24", scale_algo="bilinear", **size),
        ]
    )
    frames = io.decode_packets(io.demux_video(file, timestamp=window), filter_desc=filters)
    return io.to_torch(io.convert_frames(frames))


def pyav(file: str, stride: int, scales: bool, setting: str) -> Any:
    """Trusts the header's count and rate, which is the quickest way."""
    import av
    import torch

    with av.open(file) as container:
        stream = container.streams.video[0]
        stream.thread_count = 1
        ticks = round(1 / (stream.average_rate * stream.time_base))
        numbers = random_numbers(stream.frames, stride)
        # Seeks go by the times of decoding, which are up to two frames earlier.
        container.seek(max(numbers[0] - 2, 0) * ticks, stream=stream)
        size = {"width": SIZE, "height": SIZE} if scales else {}
        converter, frames = av.video.reformatter.VideoReformatter(), []
        for frame in container.decode(stream):
            if round(frame.pts / ticks) in numbers:
                frames.append(
                    converter.reformat(frame, format="rgb24", threads=1, **size).to_ndarray()
                )
            if len(frames) == FRAMES:
                break
    return torch.from_numpy(np.stack(frames))


def clips(read: Reader, recipe: str, job: Job) -> Batches:
    import torch
    from torchvision.transforms import v2

    files = sorted(job.path.glob("*/*.mp4"))
    steps = v2.Compose(
        [
            v2.RandomResizedCrop(SIZE, scale=(0.3, 1), antialias=True),
            v2.RandomHorizontalFlip(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(MEAN.tolist(), STD.tolist(), inplace=True),
        ]
    )

    class Clips(torch.utils.data.Dataset):  # type: ignore[misc]
        def __len__(self) -> int:
            return len(files)

        def __getitem__(self, index: int) -> tuple[Any, int]:
            file, label = str(files[index]), int(files[index].parent.name)
            if recipe == "plain":
                return read(file, 1, True, job.setting), label
            return steps(read(file, 4, False, job.setting).permute(0, 3, 1, 2)), label

    return data_loader(Clips(), job)


LOADERS = {
    f"{read.__name__}_{recipe}_clips": functools.partial(clips, read, recipe)
    for read in (torchcodec, decord, spdl, pyav)
    for recipe in ("training", "plain")
}
