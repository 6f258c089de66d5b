"""The peers' loaders for detection, with the `ssd` recipe of torchvision's references."""

import collections
import itertools
import json
from typing import Any

from peers import Batches, Job, data_loader, decode_with_torchvision

SIDE = 640
FILL = (123, 117, 104)


class CocoBoxes:
    """What `CocoDetection` and its wrapper for v2 give, with the annotations converted once."""

    def __init__(self, job: Job, recipe: Any) -> None:
        content = json.loads((job.path / "instances.json").read_text())
        self.job, self.recipe, self.images = job, recipe, content["images"]
        self.objects = collections.defaultdict(list)
        for each in content["annotations"]:
            x, y, width, height = each["bbox"]
            self.objects[each["image_id"]].append(
                ((x, y, x + width, y + height), each["category_id"])
            )

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> Any:
        import torch
        from torchvision import tv_tensors

        entry = self.images[index]
        file, size = self.job.path / entry["file_name"], (entry["height"], entry["width"])
        image = tv_tensors.Image(decode_with_torchvision(str(file)))
        corners, labels = zip(*self.objects[entry["id"]], strict=True)
        boxes = tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=size)
        return self.recipe(image, {"boxes": boxes, "labels": torch.tensor(labels)})


def torch_detection(job: Job) -> Batches:
    import torch
    from torch.utils.data import default_collate
    from torchvision.transforms import v2

    def collate(samples: list[Any]) -> Any:
        images, targets = zip(*samples, strict=True)
        return default_collate([image.as_subclass(torch.Tensor) for image in images]), targets

    torch.manual_seed(0)
    steps = [
        v2.RandomPhotometricDistort(),
        v2.RandomZoomOut(fill=FILL),
        v2.RandomIoUCrop(),
        v2.RandomHorizontalFlip(),
        v2.Resize((SIDE, SIDE), antialias=True),
        v2.SanitizeBoundingBoxes(),
        v2.ToDtype(torch.float32, scale=True),
    ]
    return data_loader(CocoBoxes(job, v2.Compose(steps)), job, collate)


def dali_detection(job: Job) -> Batches:
    """It is spared the canvas, since one padded slice both zooms out and crops. All its changes of
    colour are one pass, and it does not shuffle the channels."""
    from nvidia.dali import Pipeline, fn, types

    def sometimes(low: float, high: float, otherwise: float) -> Any:
        return otherwise + fn.random.coin_flip() * (
            fn.random.uniform(range=(low, high)) - otherwise
        )

    pipeline = Pipeline(batch_size=job.batch_size, num_threads=job.workers, device_id=None, seed=0)
    with pipeline:
        files, boxes, labels = fn.readers.coco(
            file_root=str(job.path),
            annotations_file=str(job.path / "instances.json"),
            ratio=True,
            ltrb=True,
            random_shuffle=True,
        )
        images = fn.decoders.image(files, device="cpu")
        images = fn.color_twist(
            images,
            brightness=sometimes(0.875, 1.125, 1),
            contrast=sometimes(0.5, 1.5, 1),
            saturation=sometimes(0.5, 1.5, 1),
            hue=sometimes(-18, 18, 0),
        )
        zoom, place = sometimes(1, 4, 1), fn.random.uniform(range=(0, 1), shape=[2])
        boxes = fn.bbox_paste(boxes, ratio=zoom, paste_x=place[0], paste_y=place[1], ltrb=True)
        corner, shape, boxes, labels = fn.random_bbox_crop(
            boxes,
            labels,
            aspect_ratio=[0.5, 2],
            thresholds=[0, 0.1, 0.3, 0.5, 0.7, 0.9],
            scaling=[0.3, 1],
            bbox_layout="xyXY",
            allow_no_crop=True,
            num_attempts=40,
            all_boxes_above_threshold=False,
        )
        corner, shape = corner * zoom - place * (zoom - 1), shape * zoom
        images = fn.slice(images, corner, shape, out_of_bounds_policy="pad", fill_values=FILL)
        images = fn.resize(images, size=[SIDE, SIDE], interp_type=types.INTERP_TRIANGULAR)
        flip = fn.random.coin_flip()
        images = fn.crop_mirror_normalize(
            images, dtype=types.FLOAT, output_layout="CHW", std=[255] * 3, mirror=flip
        )
        pipeline.set_outputs(images, fn.bb_flip(boxes, ltrb=True, horizontal=flip), labels)
    pipeline.build()
    return (pipeline.run()[0] for _ in itertools.count())
