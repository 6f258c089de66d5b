"""What the project aims for, in terms of the suites' contenders."""

from dataclasses import dataclass

OURS = ("no cache", "seek tables", "pixel cache")
JPEG_PEERS = ("DALI", "FFCV, JPEG", "mlx-data", "SPDL", "Grain", "PyTorch")
IMAGE_PEERS = (*JPEG_PEERS, "FFCV, raw")
PNG_PEERS = ("DALI", "SPDL", "PyTorch")
IMAGE_SETS = {"photos": "ImageNet photographs", "web": "Larger web photographs"}


@dataclass
class Ratio:
    work: str
    suite: str
    ours: str
    against: tuple[str, ...]  # the fastest of them counts
    least: float | None


@dataclass
class Limit:
    what: str
    contender: str
    unit: str
    bound: float
    divisor: str = ""  # another contender
    suite: str = "costs"
    is_floor: bool = False


def image_ratios(suite: str) -> list[Ratio]:
    rows = []
    for ours, least in zip(OURS, (5, 6, 25), strict=True):
        work = f"{IMAGE_SETS[suite]}, {ours}"
        others = IMAGE_PEERS[1:] if ours == "pixel cache" else JPEG_PEERS[1:]
        rows += [Ratio(work, suite, ours, ("DALI",), least), Ratio(work, suite, ours, others, 1)]
        if ours == "no cache":
            rows.append(Ratio(work, suite, ours, ("PyTorch",), 2.6))
    return rows


@dataclass
class Tokenizer:
    work: str
    least: float  # against `tokenizers`
    peers: tuple[str, ...]  # the others that can load it


TOKENIZERS = {
    "gpt2": Tokenizer("GPT-2", 1.5, ("gigatoken", "fastokens", "tokie", "kitoken")),
    "llama3": Tokenizer("GPT-2 with Llama 3's pattern", 1.5, ("gigatoken", "fastokens")),
    "smollm2": Tokenizer("SmolLM2", 1.5, ("fastokens", "tokie", "kitoken")),
    "mistral": Tokenizer("Mistral 7B", 5, ("gigatoken", "tokie", "kitoken")),
    "bert": Tokenizer("BERT", 5, ("tokie", "kitoken")),
    "t5": Tokenizer("T5", 5, ("tokie", "kitoken")),
    "xlm-roberta": Tokenizer("XLM-R", 5, ("tokie", "kitoken")),
}


def tokenizer_ratios() -> list[Ratio]:
    rows = []
    for name, each in TOKENIZERS.items():
        for state, ending in ("cold", ""), ("warm", ", warm"):
            start = f"Tokenizing MB/s: {each.work}, {state}", f"text-{name}", "stoker" + ending
            rows.append(Ratio(*start, ("tokenizers" + ending,), each.least))
            rows.append(Ratio(*start, tuple(peer + ending for peer in each.peers), 1))
    return rows


def large_photo_ratios() -> list[Ratio]:
    leasts = {"reduced, no cache": 8, "reduced, seek tables": 8, "in full, no cache": None}
    return [
        Ratio(f"12 megapixels, decoded {ours}", "large-photos", ours, ("DALI",), least)
        for ours, least in leasts.items()
    ]


LARGE, SMALL = "Shuffled rows of 150 KB, batch 256", "Shuffled rows of 784 bytes, batch 64"
TOKENS, WIDEN = "Tokens as int32, 32 x 1,024", ("a read-and-widen loop",)
PACKED = "Documents packed into 32 x 2,048"
COLD = "ImageNet photographs, page cache dropped"
BUCKET_PEERS = ("webdataset", "MosaicML streaming", "litdata")
DETECTION = "Detection at 640, no cache"
FIRST_RUN = "ImageNet photographs, first epoch, writing seek tables"
SECOND_RUN = "ImageNet photographs, first epoch of a second run"
RANKS = "8 ranks with cached pixels"
SLEEPS = "Samples that sleep 1 ms, 64 workers"

DATASETS = ("datasets, mapped", "datasets, streaming")
PYARROW = ("pyarrow in order, use_threads", "pyarrow in order, a thread a file")
IN_PARQUET = "Parquet: ImageNet photographs, no cache"


def parquet_ratios(codec: str) -> list[Ratio]:
    work, suite = f"Parquet: shuffled texts of 3 KB, {codec}", f"parquet-{codec}"
    return [
        Ratio(work, suite, "stoker", DATASETS, 5),
        *(Ratio(work, suite, "stoker", (peer,), 1) for peer in PYARROW),
    ]


# The recipes of one_line_script.py, with the least ratio in a first epoch.
ONE_LINE = {
    "imagenet": ("PyTorch's ImageNet recipe, first epoch", 5),
    "python-step": ("that recipe with one Python step", 3),
    "timm": ("timm's default training recipe", 5),
    "timm-rand": ("timm's with RandAugment and erasing", None),
}
LATER = "`native=True`: PyTorch's ImageNet recipe, second epoch"

CLIPS, VIDEO_PEERS = (
    "Clips of 16 frames at 224 from H.264",
    ("torchcodec", "decord", "SPDL", "PyAV"),
)

# The cases of replacement_script.py, with the least steady ratio.
REPLACEMENT = {
    "large-arrays": ("arrays of 150 KB, batch 256", 4),
    "large-tensors": ("tensors of 150 KB, batch 256", 4),
    "small-arrays": ("arrays of 784 bytes, batch 64", 3),
    "small-tensors": ("tensors of 784 bytes, batch 64", 6),
    "decoding": ("JPEGs through Pillow and torchvision", 1),
}


def replacement_ratios(name: str) -> list[Ratio]:
    work, least = REPLACEMENT[name]
    start = f"Only the import changed: {work}", f"replacement-{name}"
    return [
        Ratio(*start, "stoker", ("PyTorch",), least),
        Ratio(*start, "stoker, whole run", ("PyTorch, whole run",), None),
    ]


RATIOS = [
    *(
        Ratio(f"`native=True`: {work}", f"native-{name}", "stoker", ("PyTorch",), least)
        for name, (work, least) in ONE_LINE.items()
    ),
    Ratio(LATER, "native-imagenet", "stoker, later", ("PyTorch, later",), 7),
    *(row for name in REPLACEMENT for row in replacement_ratios(name)),
    *image_ratios("photos"),
    *image_ratios("web"),
    *(Ratio(f"PNG photographs, {ours}", "png", ours, PNG_PEERS, 2) for ours in OURS[:2]),
    *large_photo_ratios(),
    Ratio(SECOND_RUN, "second-run", "second run", ("DALI",), 6),
    Ratio(SECOND_RUN, "second-run", "second run", ("second epoch",), 0.95),
    Ratio(FIRST_RUN, "second-run", "first run", ("first run, keeping nothing",), None),
    Ratio("Tar shards, no cache", "shards", "shards", ("stoker on a folder",), 1),
    Ratio("Tar shards, no cache", "shards", "shards", ("webdataset",), 2.5),
    Ratio("Augmented recipe, no cache", "augmented", "stoker", ("torchvision v2",), 2.5),
    Ratio(DETECTION, "detection", "stoker", ("torchvision v2",), 4),
    Ratio(DETECTION, "detection", "stoker", ("DALI",), 2.5),
    Ratio(LARGE, "large-rows", "stoker", ("PyTorch",), 8),
    Ratio(LARGE, "large-rows", "stoker", ("bare memcpy loops",), 0.85),
    Ratio(SMALL, "small-rows", "stoker", ("PyTorch",), 100),
    Ratio(SMALL, "small-rows", "stoker", ("PyTorch with no workers",), None),
    Ratio(f"{TOKENS}, default options", "tokens", "stoker", WIDEN, 1),
    Ratio(f"{TOKENS}, shuffled", "tokens", "shuffled", WIDEN, 1.2),
    Ratio(f"{PACKED}, best fit", "packing", "best fit", ("plain windows",), 0.7),
    Ratio(f"{PACKED}, split", "packing", "split", ("plain windows",), 0.7),
    Ratio(COLD, "cold", "cold", ("cold, with no read-ahead",), None),
    Ratio(COLD, "cold", "cold", ("files in the page cache",), None),
    Ratio("Reads that take 5 ms", "slow-reads", "stoker", ("no read-ahead",), None),
    Ratio("Bucket: indexed tar shards", "bucket", "shards", ("local shards",), 0.9),
    Ratio("Bucket: streamed tar shards", "bucket", "stream", ("local shards",), 0.9),
    Ratio("Bucket: single JPEGs", "bucket", "folder", ("local folder",), 0.8),
    Ratio("Bucket: shards, second epoch", "bucket", "shards again", ("local shards",), 0.97),
    Ratio("Bucket: single JPEGs, second epoch", "bucket", "folder again", ("local folder",), 0.97),
    *(Ratio("Bucket: indexed tar shards", "bucket-peers", "stoker", (p,), 4) for p in BUCKET_PEERS),
    *parquet_ratios("snappy"),
    *parquet_ratios("zstd"),
    Ratio(IN_PARQUET, "parquet-images", "local Parquet", ("stoker on a folder",), 0.9),
    Ratio(IN_PARQUET, "parquet-images", "local Parquet", DATASETS, 5),
    Ratio(
        "Parquet: those from a bucket", "parquet-images", "from a bucket", ("local Parquet",), 0.85
    ),
    Ratio(f"{CLIPS}, training recipe", "video", "stoker", VIDEO_PEERS, 1.5),
    Ratio(f"{CLIPS}, in a row, as uint8", "video-plain", "stoker", VIDEO_PEERS, 1.5),
    *tokenizer_ratios(),
    Ratio("Parquet text to packed rows of 2,048", "text-packed", "stoker", ("datasets",), 4),
    Ratio(
        "A Python dataset of JPEG bytes", "python-bytes", "stoker", ("stoker on a folder",), 0.85
    ),
    Ratio("FLAC to Whisper's features", "speech", "stoker", ("transformers",), 3),
    Ratio("The features alone, on one core", "speech-features", "stoker", ("torch.stft",), 3),
    Ratio(SLEEPS, "scaling", "64 workers", ("64 times one worker",), 0.9),
    Ratio(f"{SLEEPS}, epochs of 4 batches", "scaling", "short epochs", ("64 workers",), 0.95),
]

LIMITS = [
    Limit(f"{RANKS}: hits in the second epoch", "hits", "%", 99, suite="ranks", is_floor=True),
    Limit(f"{RANKS}: the caches' memory, against 1", "memory", "x", 1.01, "memory of one", "ranks"),
    Limit(f"{RANKS}: CPU time of 4 epochs, against 1", "time", "x", 1.25, "time of one", "ranks"),
    Limit("Parquet: opening 1,000 files", "first", " ms", 1000, suite="parquet-opening"),
    Limit("Parquet: opening them again", "again", " ms", 100, suite="parquet-opening"),
    Limit("Slot memory of 64 workers, against that of 8", "64 workers", "x", 1, "8 workers"),
    Limit("Opening 10^9 shuffled samples", "open", " ms", 50),
    Limit("Processor time while the trainer takes 500 ms a step", "busy trainer", "% of a core", 1),
    Limit("Memory of the image run beyond its slots", "memory", " MB a worker", 30),
    *(
        Limit(f"Bucket: first batch of {what}", name, " s", 1, suite="bucket-starts")
        for name, what in [
            ("shards", "shards with an index"),
            ("resumed", "those, resumed three quarters into the epoch"),
            ("folder", "single JPEGs with an index"),
            ("stream", "shards with no index"),
        ]
    ),
    *(
        row
        for end, what in [("", "indexed shards"), (" of a stream", "streamed shards")]
        for row in [
            Limit(
                f"Bucket: what 8 ranks fetch of {what} in an epoch",
                f"ranks{end}",
                "x",
                1.3,
                suite="bucket-counts",
            ),
            Limit(
                f"Bucket: fewest classes in a batch of 256, from 64 {what} of one class each",
                f"classes{end}",
                "",
                16,
                suite="bucket-counts",
                is_floor=True,
            ),
        ]
    ),
    Limit(
        "Bucket: batches changed by faults and a 20 s outage",
        "faults",
        "",
        0,
        suite="bucket-counts",
    ),
]
