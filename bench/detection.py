"""The suites for detection: torchvision's reference recipes, at 640 pixels."""

import io
import json
import random
from pathlib import Path
from typing import Any

import workloads
from contenders import Contender, Peer, Suite
from PIL import Image, JpegImagePlugin

IMAGES, DISTINCT, BATCH = 1024, 128, 32
WIDTH, HEIGHT = 640, 480  # the commonest size in COCO, which has 7 objects an image
RECIPE = [
    "photometric_distort",
    {"zoom_out": {"fill": [123, 117, 104]}},
    "iou_crop",
    "random_flip",
    {"resize": [640, 640]},
    {"output": {"dtype": "float32", "layout": "chw"}},
]


def scene(photos: list[Any], draw: random.Random) -> bytes:
    """Parts of four photographs, cut and not scaled, and encoded as the first of them is."""
    whole, parts = Image.new("RGB", (WIDTH, HEIGHT)), draw.choices(photos, k=4)
    for place, photo in enumerate(parts):
        part = photo.crop((0, 0, WIDTH // 2, HEIGHT // 2))
        whole.paste(part, (place % 2 * part.width, place // 2 * part.height))
    out, sampling = io.BytesIO(), JpegImagePlugin.get_sampling(parts[0])
    whole.save(out, "JPEG", qtables=parts[0].quantization, subsampling=sampling)
    return out.getvalue()


def random_box(draw: random.Random) -> list[float]:
    share = 2 ** draw.uniform(-5, -0.5)
    width, height = (side * share * draw.uniform(0.6, 1.4) for side in (WIDTH, HEIGHT))
    return [draw.uniform(0, WIDTH - width), draw.uniform(0, HEIGHT - height), width, height]


def write_coco(folder: Path, files: list[bytes], count: int) -> None:
    draw, opened = random.Random(0), [Image.open(io.BytesIO(file)) for file in files]
    photos = [p for p in opened if p.mode == "RGB" and min(p.size) >= WIDTH // 2]
    scenes = [scene(photos, draw) for _ in range(DISTINCT)]
    folder.mkdir()
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number in range(count):
        name = f"{number:05}.jpg"
        (folder / name).write_bytes(workloads.with_comment(scenes[number % DISTINCT], number))
        images.append({"id": number, "file_name": name, "width": WIDTH, "height": HEIGHT})
        for _ in range(draw.randint(1, 13)):
            place = {"id": len(annotations), "image_id": number, "bbox": random_box(draw)}
            annotations.append({**place, "category_id": draw.randint(1, 80), "iscrowd": 0})
    categories = [{"id": number, "name": f"class {number}"} for number in range(1, 81)]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "instances.json").write_text(json.dumps(content))


def detection(suites: Any) -> Suite:
    files, count = workloads.photos_in(suites.options.photos), suites.scaled(IMAGES)
    folder = workloads.made_once(
        suites.data / workloads.name_for("coco", count, files),
        lambda path: write_coco(path, files, count),
    )
    transforms = {"image": RECIPE, "boxes": {"follow": "image", "min_size": 1}}
    stoker = suites.stoker(
        {"type": "coco", "path": folder / "instances.json", "root": folder},
        f"transforms={json.dumps(transforms)}",
        *(f"batch_size={BATCH}", f"workers={suites.workers}", "shuffle=true", "seek_cache=off"),
        f"cache_dir={suites.data}/cache",
    )

    def peer(name: str, loader: str, packages: str) -> Peer:
        arguments = [loader, packages, folder, BATCH, suites.workers]
        return Peer(suites.options.peers.resolve() / name, arguments)

    contenders: dict[str, Contender] = {
        "stoker": stoker,
        "DALI": peer("dali", "dali_detection", "nvidia.dali"),
        "torchvision v2": peer("pytorch", "torch_detection", "torch,torchvision"),
    }
    return Suite(contenders, "image", folder, least_seconds=3)
