"""The machine's image caches, together with stores, formats, resuming and reduced decoding."""

import io
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import stoker
from PIL import Image

FILES, OTHERS = 8, ["tar", "parquet"]
CROP = {"image": [{"random_resized_crop": {"size": 16}}]}


def write_data(folder, seed):
    folder.mkdir(exist_ok=True)
    files = []
    for pixels in np.random.default_rng(seed).integers(0, 256, (FILES, 96, 128, 3), np.uint8):
        Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG")
        files.append(file.getvalue().ljust(16384, b"\0"))  # so that other data has the same size
    pq.write_table(pa.table({"image": files}), folder / "a.parquet", compression="none")
    with tarfile.open(folder / "a.tar", "w") as tar:
        for number, data in enumerate(files):
            (folder / f"{number}.jpg").write_bytes(data)
            tar.add(folder / f"{number}.jpg", f"{number}.jpg")


DATASETS = {
    "folder": lambda root: {"type": "images", "path": root, "flat": True, "ignore": OTHERS},
    "tar": lambda root: {"type": "tar", "path": f"{root}/a.tar", "fields": {"image": "jpg"}},
    "parquet": lambda root: {
        "type": "table",
        "path": f"{root}/a.parquet",
        "fields": {"image": {"as": "image"}},
    },
}


@pytest.fixture
def open_loader(tmp_path):
    write_data(tmp_path / "data", 0)
    usual = {"transforms": CROP, "batch_size": 2, "workers": 0, "shuffle": True}
    usual |= {"dataset": DATASETS["folder"](str(tmp_path / "data")), "cache_dir": tmp_path / "kept"}
    return lambda **options: stoker.Loader(**{**usual, **options})


def pixels_of(loader):
    return [batch["image"].tobytes() for batch in loader]


def run(open_loader, **options):
    """The statistics of an epoch, which must have the bytes that it has with no cache."""
    with open_loader(**{**options, "seek_cache": "off", "pixel_cache": "off"}) as plain:
        wanted = pixels_of(plain)
    with open_loader(**options) as loader:
        assert pixels_of(loader) == wanted
        return loader.stats


@pytest.mark.parametrize("kind", DATASETS)
def test_remote_data_is_served_until_it_changes(open_loader, server, tmp_path, kind):
    remote = {"dataset": DATASETS[kind]("s3://data"), "pixel_cache": "4MiB"}
    with open_loader(**remote) as holder:
        pixels_of(holder)
        assert run(open_loader, **remote, seed=1)["pixel_cache_hits"] == FILES
        write_data(tmp_path / "data", 1)
        assert run(open_loader, **remote)["pixel_cache_hits"] == 0


@pytest.mark.parametrize("kind", ["tar", "parquet"])
def test_tables_from_a_folder_serve_its_files_in_any_form(open_loader, tmp_path, kind):
    run(open_loader)
    dataset = DATASETS[kind](str(tmp_path / "data"))
    assert run(open_loader, dataset=dataset)["seek_cache_hits"] == FILES


def test_a_run_that_resumes_on_other_ranks_has_all_tables(open_loader):
    with open_loader() as loader:
        pixels_of(loader)
        state = loader.state_dict()
    with open_loader(rank=1, world_size=2, batch_size=1) as resumed:
        resumed.load_state_dict(state)
        pixels_of(resumed)
        assert resumed.stats["seek_cache_hits"] == resumed.stats["images"] == FILES // 2


@pytest.mark.parametrize("reduced_first", [False, True])
def test_reduced_and_full_pixels_are_kept_apart(open_loader, reduced_first):
    with open_loader(pixel_cache="4MiB", reduced_decoding=reduced_first) as holder:
        first = pixels_of(holder)
        run(open_loader, pixel_cache="4MiB", reduced_decoding=not reduced_first)
        assert (
            run(open_loader, pixel_cache="4MiB", reduced_decoding=reduced_first)["pixel_cache_hits"]
            == FILES
        )
    with open_loader(reduced_decoding=not reduced_first) as other:
        assert pixels_of(other) != first
