"""An ordinary training script's input, with torch's DataLoader or with stoker's and native=True.

    one_line_script.py FOLDER BATCH_SIZE WORKERS

It first answers with its versions. For each line `RECIPE LOADER EPOCHS` that it then reads, it
builds a new loader and answers with what each epoch gave. An epoch is timed whole, from before its
workers start until they have ended.
"""

import gc
import json
import resource
import sys
import time
from itertools import islice
from typing import Any

import stoker.torch
import timm.data
import torch
from peer_process import BATCHES_DESCRIBED, describe, version_of
from PIL import ImageDraw
from torchvision import transforms
from torchvision.datasets import ImageFolder


def cut_out(image: Any) -> Any:
    left, top = torch.randint(0, 224 - 32, (2,)).tolist()
    ImageDraw.Draw(image).rectangle((left, top, left + 31, top + 31), fill=(124, 116, 104))
    return image


def imagenet(*own_steps: Any) -> Any:
    """As in imagenet/main.py of PyTorch's examples."""
    geometry = transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()
    normalize = transforms.Normalize(mean=[0.485, 0.456, 0.406], std=[0.229, 0.224, 0.225])
    return transforms.Compose([*geometry, *own_steps, transforms.ToTensor(), normalize])


RAND_AUGMENT = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.25, "re_mode": "pixel"}
RECIPES = {
    "imagenet": imagenet(),
    "python-step": imagenet(cut_out),
    "timm": timm.data.create_transform(224, is_training=True),
    "timm-rand": timm.data.create_transform(224, is_training=True, **RAND_AUGMENT),
}


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def make_loader(recipe: str, kind: str) -> Any:
    folder, batch_size, workers = sys.argv[1:]
    dataset = ImageFolder(folder, RECIPES[recipe])
    options: dict[str, Any] = {
        "batch_size": int(batch_size),
        "shuffle": True,
        "num_workers": int(workers),
    }
    if kind == "torch":
        return torch.utils.data.DataLoader(dataset, **options)
    # With caches of its own, so that a first epoch is not warmed by an earlier round.
    return stoker.torch.DataLoader(dataset, **options, native=True, cache_scope="loader")


def time_epoch(loader: Any) -> dict[str, float]:
    start, cpu = time.perf_counter(), cpu_seconds()
    count = sum(len(labels) for _, labels in loader)
    seconds = time.perf_counter() - start
    return {"rate": count / seconds, "per_cpu_second": count / (cpu_seconds() - cpu)}


def main() -> None:
    print(json.dumps(version_of("torch,torchvision,timm")), flush=True)
    for line in sys.stdin:
        recipe, kind, epochs = line.split()
        loader = make_loader(recipe, kind)
        answer: Any = [time_epoch(loader) for _ in range(int(epochs))]
        if not answer:
            answer = describe(images for images, _ in islice(loader, BATCHES_DESCRIBED))
        del loader
        gc.collect()
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
