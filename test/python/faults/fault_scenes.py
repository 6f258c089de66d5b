"""Configs over the files of fault_data.py. A server gives their folder as the bucket `data`."""

CROP = {"image": [{"random_resized_crop": 16}, "random_flip"]}
TAR_FIELDS = {"image": "jpg", "label": "cls", "kind": "json.kind"}
COLUMNS = {"image": {}, "text": {}, "kind": {"as": "class"}, "ids": {}, "box": {"as": "text"}}
PAIRS = {"image": {"from": "file_name", "as": "image"}, "kind": {"as": "class"}}
COCO = {"type": "coco", "path": "coco/annotations/instances_train.json"}
SEGMENT = {"from": "file", "as": "audio", "offset": "offset", "duration": "duration"}


def images(path, **keys):
    return {"dataset": {"type": "images", "path": path, **keys}, "transforms": CROP}


def tar(path, **keys):
    return {
        "dataset": {"type": "tar", "path": path, "fields": TAR_FIELDS, **keys},
        "transforms": CROP,
    }


def table(path, **keys):
    return {"dataset": {"type": "table", "path": path, **keys}}


def columns(path, **keys):
    return table(path, fields=COLUMNS, **keys) | {"transforms": CROP}


def text(path, **keys):
    return {"type": "table", "path": path, "fields": {"text": {"as": "text"}}, **keys}


def tokenized(dataset, tokenizer):
    step = {"tokenize": {"tokenizer": tokenizer, "eos": "<s>"}}
    return {"dataset": dataset, "transforms": {"text": [step]}}


def mix(*sources, **keys):
    named = [{"weight": n + 1, "name": f"s{n}", **source} for n, source in enumerate(sources)]
    return {"type": "mix", "datasets": named, **keys}


def sound(field, *steps):
    config = table("sounds/segments.jsonl", fields={"sound": field})
    return config | {"transforms": {"sound": ["mono", {"resample": 16000}, *steps]}}


def steps(config, *image_steps, **entries):
    return config | {"transforms": {"image": list(image_steps), **entries}}


TEXT_MIX = mix(text("web.jsonl"), text("code.jsonl.zst", stream=True), weigh="tokens")
DOCUMENTS = {"type": "tokens", "path": "tokens.bin", "dtype": "uint16", "documents": True, "eos": 0}
SCHEDULE = [{"at": 3, "weights": {"s0": 5}}]
PACKED = {"pack": {"length": 16}, "epoch_steps": 2}
AUGMENTATIONS = [
    {"rand_augment": {"num_ops": 4}},
    {"one_of": {"choices": [["equalize", "autocontrast"], {"gaussian_blur": {"kernel_size": 3}}]}},
    {"random_affine": {"degrees": 20, "interpolation": "bicubic"}},
    {"color_jitter": {"hue": 0.1, "contrast": 0.2}},
    {"resize": [16, 16]},
    "aug_mix",
    {"normalize": {"mean": 0.5, "std": 0.2}},
    "random_erasing",
]
VIEWS = {"views": {"from": "image", "count": 2, "steps": [{"random_crop": 8}, "trivial_augment"]}}

LOCAL = {
    "image_caches": images("photos") | {"pixel_cache": "4MiB", "weights": "balanced"},
    "image_workers": images("photos") | {"pixel_cache": "4MiB", "workers": 2, "prefetch": 4},
    "spawned": images("photos") | {"workers": 1, "start": "spawn"},
    "reduced_decoding": steps(images("photos"), {"resize": [3, 3]}) | {"reduced_decoding": True},
    "rare_images": images("rare", flat=True, captions="txt", background="white"),
    "augmentation": steps(images("photos"), *AUGMENTATIONS, **VIEWS)
    | {"batch_transforms": ["mixup_or_cutmix"]},
    "aspect_buckets": steps(images("photos"), {"fit": "bucket"})
    | {"bucket": {"resolution": 16, "multiple": 4}},
    "tar": tar("shards/*.tar") | {"split": {"validation": 0.3}},
    "zstd_lanes": tar("packed/{0..1}.tar.zst") | {"job_lanes": 2},
    "pipe": tar("shards/{0..1}.tar", pipe="cat {}"),
    "parquet": columns("parquet", where={"number": {"min": 1}, "year": [2020, 2021]}),
    "parquet_workers": columns("parquet") | {"workers": 1},
    "arrow": columns("arrow/*.arrow"),
    "repository": table("repository"),
    "tfrecord": table("a.tfrecord") | {"transforms": CROP},
    "tfrecord_stream": table("a.tfrecord.gz", stream=True, fields=["ids", "text"]),
    "image_table": table("pairs/train/metadata.csv", fields=PAIRS) | {"transforms": CROP},
    "bpe_packed": tokenized(text("web.jsonl"), "bpe") | PACKED | {"job_lanes": "off"},
    "wordpiece_buckets": tokenized(text("web.jsonl"), "wordpiece")
    | {"bucket": {"budget": 256}, "job_lanes": 2, "epoch_steps": 2},
    "unigram_mix": tokenized(TEXT_MIX, "unigram") | PACKED,
    "mix_workers": tokenized(TEXT_MIX, "bpe") | PACKED | {"workers": 1},
    "token_mix": {"dataset": mix(DOCUMENTS, DOCUMENTS, schedule=SCHEDULE)} | PACKED,
    "coco": steps(
        {"dataset": COCO | {"masks": True, "keypoints": True}},
        *("photometric_distort", "zoom_out", "iou_crop", "random_flip", {"letterbox": 16}),
        keypoints={"flip_pairs": "names"},
    ),
    "yolo": steps(
        {"dataset": {"type": "yolo", "path": "yolo/data.yaml", "masks": True}},
        *({"mosaic": 32}, {"random_rotation": 10}),
    ),
    "segments": sound(SEGMENT, {"log_mel": {"preset": "kaldi"}}, "spec_augment"),
    "whisper": sound({"from": "file", "as": "audio"}, {"fixed_length": 1600}, "speed", "log_mel"),
    "video": {
        "dataset": {"type": "videos", "path": "videos"},
        "transforms": {"video": [{"clip": {"frames": 2}}, {"random_resized_crop": 8}]},
    },
}

REMOTE = {
    "s3_images": images("s3://data/photos"),
    "s3_stream": tar("s3://data/packed/*.tar.zst"),
    "s3_parquet": columns("s3://data/parquet") | {"workers": 1},
    "s3_no_cache": tar("s3://data/shards/{0..1}.tar", stream=False) | {"cache_dir": "off"},
    "s3_arrays": {"dataset": {"type": "arrays", "path": "s3://data/arrays/a.npz"}},
    "s3_tokens": {"dataset": DOCUMENTS | {"path": "s3://data/tokens.bin"}} | PACKED,
    "s3_yolo": {"dataset": {"type": "yolo", "path": "s3://data/yolo/data.yaml"}},
    "gcs": {"dataset": text("gs://data/web*.jsonl")},
    "hub": tokenized({"type": "table", "path": "hf://datasets/a/b", "fields": ["text"]}, "a/c"),
}

PUBLISHED = ["image_caches", "tar", "parquet", "coco"]
GUESSED = ["photos", "shards", "parquet", "pairs", "web.jsonl", "a.tfrecord", "arrays", "coco"]
GUESSED += ["yolo", "sounds", "repository", "s3://data/rare"]
