"""Photographs of 12 megapixels, with and without `reduced_decoding`."""

import io
import itertools
import random
from pathlib import Path
from typing import TYPE_CHECKING, Any

import workloads
from contenders import Contender, Peer, Stoker, Suite
from PIL import Image

if TYPE_CHECKING:
    from suites import Suites

SIZE = (4032, 3024)  # a telephone's
QUALITY = 85
MOSAICS = 16
FILES = 192
BATCH = 32  # so that the peer gives several batches in a round


def mosaic(tiles: list[Any], choices: random.Random) -> bytes:
    whole = Image.new("RGB", SIZE)
    lefts, tops = (range(0, side, step) for side, step in zip(SIZE, workloads.TILE, strict=True))
    for corner in itertools.product(lefts, tops):
        whole.paste(choices.choice(tiles), corner)
    out = io.BytesIO()
    whole.save(out, "JPEG", quality=QUALITY, subsampling="4:2:0")
    return out.getvalue()


def large_folder(data: Path, photos: Path, count: int) -> Path:
    sources = workloads.photos_in(photos)

    def write(path: Path) -> None:
        tiles = workloads.tiles_from([Image.open(io.BytesIO(jpeg)) for jpeg in sources])
        choices = random.Random(0)
        workloads.write_copies(path, [mosaic(tiles, choices) for _ in range(MOSAICS)], count)

    return workloads.made_once(data / workloads.name_for("large", count, sources), write)


def large_photos(suites: "Suites") -> Suite:
    folder = large_folder(suites.data, suites.options.photos, suites.scaled(FILES))

    def ours(*settings: str, warm: bool = False) -> Stoker:
        recipe = suites.recipe(f"dataset.path={folder}", *settings, warm=warm)
        recipe.arguments = [*recipe.arguments, f"batch_size={BATCH}"]
        return recipe

    arguments = ["dali_images", "nvidia.dali", folder, BATCH, suites.workers]
    dali = Peer(suites.options.peers.resolve() / "dali", arguments, ["exact IDCT", "fast IDCT"])
    contenders: dict[str, Contender] = {
        "reduced, no cache": ours("reduced_decoding=true", "seek_cache=off"),
        "DALI": dali,
        "reduced, seek tables": ours("reduced_decoding=true", warm=True),
        "in full, no cache": ours("seek_cache=off"),
    }
    return Suite(contenders, "image", folder)
