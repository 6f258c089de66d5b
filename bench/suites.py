"""The kinds of work. A suite's contenders take turns, and are compared with each other only."""

import argparse
import functools
import json
import sys
from collections.abc import Callable
from pathlib import Path

import footprint
import machine_caches
import video
import workloads
from bucket import Bucket
from contenders import CannotRun, Contender, Figure, Loop, Peer, Stoker, Suite
from detection import detection
from large_photos import large_photos
from one_line import one_line
from parquet import Parquet
from png_photos import png_photos
from replacement import replacement
from speech import Speech
from targets import ONE_LINE, REPLACEMENT, TOKENIZERS
from text import Text

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
IMAGE_BATCH = 64


class Suites:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.build: Path = options.build.resolve()
        self.data: Path = (options.data or self.build / "bench/data").resolve()
        self.data.mkdir(parents=True, exist_ok=True)
        self.workers: int = options.workers

    def scaled(self, count: int) -> int:
        """In whole batches, so that a first epoch leaves no image out of the caches."""
        return max(round(count * self.options.scale / IMAGE_BATCH), 1) * IMAGE_BATCH

    def photo_folder(self, count: int = 2048) -> Path:
        return workloads.photo_folder(self.data, self.options.photos, self.scaled(count))

    def recipe(self, *settings: str, name: str = "imagenet", warm: bool = False) -> Stoker:
        common = [f"workers={self.workers}", f"batch_size={IMAGE_BATCH}"]
        # So that no round is warmed by an earlier one.
        common += [f"cache_dir={self.data}/cache", "cache_scope=loader"]
        arguments = [EXAMPLES / f"{name}.yaml", *settings, *common]
        return Stoker(self.build / "bin/stoker", arguments, ["--warmup-epochs=1"] * warm)

    def stoker(self, dataset: object, *settings: str, step_ms: int = 0) -> Stoker:
        config = self.data / "empty.yaml"
        config.write_text("{}\n")
        arguments = [config, f"dataset={json.dumps(dataset, default=str)}", *settings]
        return Stoker(self.build / "bin/stoker", arguments, [f"--step-ms={step_ms}"])

    def peer(self, name: str, loader: str, packages: str, path: Path, *settings: str) -> Peer:
        peers = self.options.peers.resolve()
        arguments = [loader, packages, path, IMAGE_BATCH, self.workers]
        ffmpeg = peers / "pytorch/lib" if name == "spdl" else None
        return Peer(peers / name, arguments, settings or [""], ffmpeg)

    def images(self, folder: Path) -> Suite:
        path, peer = f"dataset.path={folder}", self.peer
        grain_settings = "OpenCV in threads", "OpenCV in processes"
        contenders: dict[str, Contender] = {
            "no cache": self.recipe(path, "seek_cache=off"),
            "DALI": peer("dali", "dali_images", "nvidia.dali", folder, "exact IDCT", "fast IDCT"),
            "seek tables": self.recipe(path, warm=True),
            "FFCV, JPEG": peer("ffcv", "ffcv_images", "ffcv", folder, "jpg"),
            "pixel cache": self.recipe(path, "pixel_cache=4GiB", warm=True),
            "FFCV, raw": peer("ffcv", "ffcv_images", "ffcv", folder, "raw"),
            "mlx-data": peer("mlx-data", "mlx_images", "mlx-data", folder),
            "SPDL": peer("spdl", "spdl_images", "spdl", folder, "OpenCV", "FFmpeg"),
            "Grain": peer("grain", "grain_images", "grain", folder, *grain_settings),
            "PyTorch": peer("pytorch", "torch_images", "torch,torchvision", folder),
        }
        return Suite(contenders, "image", folder)

    def photos(self) -> Suite:
        return self.images(self.photo_folder())

    def web(self) -> Suite:
        sources = self.options.photos, self.options.web_shard
        return self.images(workloads.web_folder(self.data, *sources, self.scaled(768)))

    def python_bytes(self) -> Suite:
        folder, root = self.photo_folder(), EXAMPLES.parent
        script = [
            "env",
            f"PYTHONPATH={root}/python",
            sys.executable,
            root / "bench/python_bytes.py",
        ]
        kinds = {"stoker": "python", "stoker on a folder": "native"}
        loops = {name: Loop([*script, kind, folder, self.workers]) for name, kind in kinds.items()}
        return Suite(dict(loops), data=folder)

    def shards(self) -> Suite:
        folder = self.photo_folder()
        shards = workloads.shards_of(folder)
        tar = "dataset={type: tar, fields: {image: jpg, label: cls}}"
        contenders: dict[str, Contender] = {
            "shards": self.recipe(tar, f"dataset.path={shards}/*.tar", "seek_cache=off"),
            "stoker on a folder": self.recipe(f"dataset.path={folder}", "seek_cache=off"),
            "webdataset": self.peer("webdataset", "webdataset_images", "webdataset", shards),
        }
        return Suite(contenders, "image", folder)

    def augmented(self) -> Suite:
        folder = self.photo_folder()
        ours = self.recipe(f"dataset.path={folder}", "seek_cache=off", name="imagenet_augmented")
        theirs = self.peer("pytorch", "torch_augmented", "torchvision", folder, "tensors", "Pillow")
        return Suite({"stoker": ours, "torchvision v2": theirs}, "image", folder)

    def rows(self, path: Path, batch_size: int, pytorch_workers: dict[str, int]) -> Suite:
        settings = (
            f"batch_size={batch_size}",
            f"workers={self.workers}",
            "shuffle=true",
            "tail=drop",
        )
        ours = self.stoker({"type": "arrays", "fields": {"x": path}}, *settings)
        suite = Suite({"stoker": ours}, "x", path)
        for name, workers in pytorch_workers.items():
            arguments = ["torch_rows", "torch", path, batch_size, workers]
            suite.contenders[name] = Peer(self.options.peers.resolve() / "pytorch", arguments)
        return suite

    def large_rows(self) -> Suite:
        count, row_bytes, batch_size = self.scaled(4096), 150_528, 256
        path = workloads.random_rows(self.data, count, row_bytes)
        suite = self.rows(path, batch_size, {"PyTorch": self.workers})
        command = [self.build / "bench/copy_rows", path, count, row_bytes, batch_size, self.workers]
        suite.contenders["bare memcpy loops"] = Loop(command)
        return suite

    def small_rows(self) -> Suite:
        path = workloads.random_rows(self.data, 60_000, 784)
        return self.rows(path, 64, {"PyTorch": self.workers, "PyTorch with no workers": 0})

    def tokens(self) -> Suite:
        path, length, batch_size = workloads.random_tokens(self.data, self.scaled(10**8)), 1024, 32
        dataset = {"type": "tokens", "path": path, "seq_len": length, "dtype": "uint16"}
        settings = "dataset.output_dtype=int32", f"batch_size={batch_size}"
        loop = Loop([self.build / "bench/read_tokens", path, length, batch_size])
        return Suite(
            {
                "stoker": self.stoker(dataset, *settings),
                "a read-and-widen loop": loop,
                "shuffled": self.stoker(dataset, *settings, "shuffle=true"),
            },
            data=path,
        )

    def packing(self) -> Suite:
        corpus = workloads.random_documents(self.data, self.scaled(10**8))

        def rows(*settings: str) -> Stoker:
            common = "batch_size=32", "shuffle=true", f"workers={self.workers}"
            return self.stoker({"type": "tokens", "path": corpus}, *common, *settings)

        packed = "dataset.documents=true", "pack.length=2048"
        contenders: dict[str, Contender] = {
            "best fit": rows(*packed),
            "plain windows": rows("dataset.seq_len=2048"),
            "split": rows(*packed, "pack.method=split"),
        }
        return Suite(contenders, data=corpus)

    def plugin(self, name: str, count: int, *settings: str, step_ms: int = 0) -> Stoker:
        library = self.build / f"bench/{name}.so"
        dataset = {"type": "plugin", "library": library, "options": {"count": count}}
        return self.stoker(dataset, "shuffle=true", *settings, step_ms=step_ms)

    def sleeper(
        self, workers: int, count: int = 10**9, rows: int = 256, step_ms: int = 0
    ) -> Stoker:
        settings = f"batch_size={rows}", f"workers={workers}"
        return self.plugin("sleeper", count, *settings, step_ms=step_ms)

    def cold(self) -> Suite:
        count = 8192
        folder = self.photo_folder(count)

        def first_epoch(prepare: Callable[[Path], None], *settings: str) -> Figure:
            recipe = self.recipe(f"dataset.path={folder}", "seek_cache=off", *settings)

            def take(seconds: float) -> float:
                prepare(folder)
                rate = recipe.measure(seconds)
                if rate * seconds * 1.5 > self.scaled(count):  # with the warm-up
                    raise CannotRun("the run may have passed the first epoch; lower --seconds")
                return rate

            return Figure(take)

        drop = workloads.drop_from_page_cache
        return Suite(
            {
                "cold": first_epoch(drop),
                "cold, with no read-ahead": first_epoch(drop, "read_ahead=false"),
                "files in the page cache": first_epoch(workloads.read_into_page_cache),
            }
        )

    def slow_reads(self) -> Suite:
        settings = f"batch_size={IMAGE_BATCH}", f"workers={self.workers}"
        return Suite(
            {
                "stoker": self.plugin("slow_store", 10**7, *settings),
                "no read-ahead": self.plugin("slow_store", 10**7, *settings, "read_ahead=false"),
            }
        )

    def scaling(self) -> Suite:
        return Suite(
            {
                "64 workers": self.sleeper(64),
                "64 times one worker": Figure(lambda s: 64 * self.sleeper(1).measure(s)),
                "short epochs": self.sleeper(64, count=4 * 256),
            }
        )

    def costs(self) -> Suite:
        def brief(stoker: Stoker, key: str) -> Figure:
            return Figure(lambda seconds: float(stoker.report(seconds / 5)[key]))

        def busy_trainer(seconds: float) -> float:
            report = self.sleeper(self.workers, rows=4, step_ms=500).report(seconds)
            return float(100 * report["cpu_s_per_sample"] * report["samples_per_s"])

        recipe = self.recipe(f"dataset.path={self.photo_folder()}", "seek_cache=off")
        return Suite(
            {
                "64 workers": brief(self.sleeper(64), "slot_bytes"),
                "8 workers": brief(self.sleeper(8), "slot_bytes"),
                "open": brief(self.sleeper(self.workers), "open_ms"),
                "busy trainer": Figure(busy_trainer),
                "memory": Figure(lambda s: footprint.megabytes_beyond_slots(recipe, s / 2)),
            }
        )


def tokenizing(name: str, suites: Suites) -> Suite:
    return Text(suites).alone(name)


SUITES: dict[str, Callable[[Suites], Suite]] = {
    "photos": Suites.photos,
    "web": Suites.web,
    "png": png_photos,
    "large-photos": large_photos,
    "second-run": machine_caches.second_run,
    "ranks": machine_caches.ranks,
    "shards": Suites.shards,
    "augmented": Suites.augmented,
    "detection": detection,
    **{f"native-{name}": functools.partial(one_line, recipe=name) for name in ONE_LINE},
    **{f"replacement-{name}": functools.partial(replacement, name) for name in REPLACEMENT},
    "large-rows": Suites.large_rows,
    "small-rows": Suites.small_rows,
    "tokens": Suites.tokens,
    "packing": Suites.packing,
    "cold": Suites.cold,
    "slow-reads": Suites.slow_reads,
    "bucket": lambda suites: Bucket(suites).rates(),
    "bucket-peers": lambda suites: Bucket(suites).peers(),
    "bucket-starts": lambda suites: Bucket(suites).starts(),
    "bucket-counts": lambda suites: Bucket(suites).counts(),
    "parquet-snappy": lambda suites: Parquet(suites).text("snappy"),
    "parquet-zstd": lambda suites: Parquet(suites).text("zstd"),
    "parquet-images": lambda suites: Parquet(suites).images(),
    "parquet-opening": lambda suites: Parquet(suites).opening(),
    **{f"text-{name}": functools.partial(tokenizing, name) for name in TOKENIZERS},
    "text-packed": lambda suites: Text(suites).packed(),
    "speech": lambda suites: Speech(suites).from_flac(),
    "speech-features": lambda suites: Speech(suites).features(),
    "video": lambda suites: video.clips(suites, "training"),
    "video-plain": lambda suites: video.clips(suites, "plain"),
    "python-bytes": Suites.python_bytes,
    "scaling": Suites.scaling,
    "costs": Suites.costs,
}
