"""Shards, indexed and streamed, against tarfile."""

import gzip
import io
import os
import random
import subprocess
import tarfile

import numpy as np
import pytest
from PIL import Image
from ragged import bytes_of, rows_of, values_of

MODES = {
    "indexed": {},
    "streamed": {"stream": True},
    "piped": {"pipe": "gzip -c {}"},
}


def write_shard(path, members, form=tarfile.PAX_FORMAT):
    with tarfile.open(path, "w", format=form) as tar:
        for name, content in members:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            info.mtime = 1.5 if form == tarfile.PAX_FORMAT else 1
            tar.addfile(info, io.BytesIO(content))


def tarfile_samples(paths):
    samples = {}
    for path in paths:
        with tarfile.open(path) as tar:
            for member in tar:
                if member.isdir():
                    continue
                folder, slash, name = member.name.rpartition("/")
                stem, extension = name.split(".", 1)
                content = tar.extractfile(member).read()
                if extension.endswith(".gz"):
                    extension, content = extension[:-3], gzip.decompress(content)
                key = folder + slash + stem
                samples.setdefault((path, key), {"__key__": key.encode()})[extension] = content
    return list(samples.values())


def config(path, fields, mode="indexed", dataset=None, **rest):
    dataset = {"type": "tar", "path": path, "fields": fields, **MODES[mode], **(dataset or {})}
    return {"dataset": dataset, "batch_size": 7, **rest}


def assert_matches_tarfile(stoker, paths, extensions, mode):
    fields = {f"f{i}": {"from": e, "as": "bytes"} for i, e in enumerate(extensions)}
    batches = stoker.batches(config(paths, fields, mode), "lanes=1")
    expected = tarfile_samples(paths)
    for name, extension in zip(fields, extensions, strict=True):
        assert bytes_of(batches, name) == [sample[extension] for sample in expected]


@pytest.mark.parametrize("mode", MODES)
def test_all_three_formats_with_long_names_and_scattered_members(stoker, mode):
    rng = random.Random(2)
    paths = []
    for form in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        longest = 90 if form == tarfile.USTAR_FORMAT else 700
        members = []
        for i in range(30):
            key = rng.choice(["", "./", "v1.2/", "d" * 150 + "/"])
            key += rng.choice(["", "猫 é", "x" * longest]) + str(i)
            size = rng.choice([0, 1, 511, 512, 513, 4096, 70000])
            members.append((f"{key}.bin", rng.randbytes(size)))
            members.append((f"{key}.txt.gz", gzip.compress(key.encode())))
        rng.shuffle(members)
        paths.append(stoker.folder / f"{form}.tar")
        write_shard(paths[-1], members, form)
    assert_matches_tarfile(stoker, paths, ["__key__", "bin", "txt"], mode)


@pytest.mark.parametrize("form", ["gnu", "posix"])
def test_hard_links_and_sparse_files_from_gnu_tar(stoker, form):
    data = stoker.folder / "data"
    data.mkdir()
    first = data / ("a" * 120 + ".bin")
    first.write_bytes(b"linked")
    os.link(first, data / "b.bin")
    path = stoker.folder / "a.tar"
    command = ["tar", f"--format={form}", "--sort=name", "--sparse", "-cf", path, "-C", data, "."]
    subprocess.run(command, check=True)
    assert_matches_tarfile(stoker, [path], ["__key__", "bin"], "indexed")
    assert "b.bin: a link" in stoker.error(config(path, {"x": "bin"}, "streamed"))

    with open(data / "aa.bin", "wb") as sparse:
        for hole in range(30):
            sparse.seek(hole << 17)
            sparse.write(b"x")
    (data / "c.bin").write_bytes(b"last")
    subprocess.run(command, check=True)
    with tarfile.open(path) as tar:
        if not tar.getmember("./aa.bin").issparse():
            pytest.skip("this file system has no holes")
    assert "aa.bin: a link or a sparse file" in stoker.error(config(path, {"x": "bin"}))
    batches = stoker.batches(config(path, {"x": "bin"}, on_error="replace", max_errors=1))
    assert values_of(batches, "_valid") == [False, True, True, True]
    assert bytes_of(batches, "x")[1:] == [b"linked", b"linked", b"last"]


@pytest.mark.parametrize("mode", MODES)
def test_images_arrays_and_labels_arrive_decoded(stoker, mode):
    stoker.needs("SPNG")
    rng = np.random.default_rng(3)
    images = rng.integers(0, 256, (9, 4, 4, 3), dtype=np.uint8)
    arrays = [np.asfortranarray(rng.random((i + 1, 3)).astype(">f4")) for i in range(9)]
    members = []
    for i in range(9):
        image, array = io.BytesIO(), io.BytesIO()
        Image.fromarray(images[i]).save(image, "PNG")
        np.save(array, arrays[i])
        members += [(f"{i}.{'png' if i % 2 else 'JPG'}", image.getvalue())]
        members += [(f"{i}.npy", array.getvalue()), (f"{i}.cls", b"%d\n" % i)]
    write_shard(stoker.folder / "a.tar", members)
    fields = {"image": "jpg;png", "x": "npy", "label": "cls"}
    crop = {"image": [{"center_crop": {"size": 4}}]}
    batches = stoker.batches(config("a.tar", fields, mode, transforms=crop))
    assert values_of(batches, "image") == images.tolist()
    assert values_of(batches, "label") == list(range(9))
    assert [row.tolist() for row in rows_of(batches, "x")] == [a.tolist() for a in arrays]


@pytest.fixture
def numbered(stoker):
    for shard in range(5):
        numbers = range(40 * shard, 40 * shard + 40)
        write_shard(stoker.folder / f"{shard}.tar", [(f"{i}.cls", b"%d" % i) for i in numbers])
    return "{0..4}.tar"


@pytest.mark.parametrize("mode", MODES)
def test_a_shuffled_epoch_is_the_same_for_any_workers_and_resumes(stoker, numbered, mode):
    shuffled = config(numbered, {"x": "cls"}, mode, {"shuffle_buffer": 16}, shuffle=True)
    labels = values_of(stoker.batches(shuffled), "x")
    assert sorted(labels) == list(range(200)) != labels
    whole = stoker.lines(shuffled, "workers=0", "--batches", 40)
    assert stoker.lines(shuffled, "workers=3", "--batches", 11, "--save-state", "s") == whole[:11]
    assert stoker.lines(shuffled, "workers=2", "--batches", 29, "--resume", "s") == whole[11:]


def test_a_command_that_fails_after_a_whole_archive_fails_the_run(stoker, numbered):
    (stoker.folder / "fetch").write_text('cat "$1"; test "$1" != 3.tar || { echo no >&2; exit 9; }')
    message = stoker.error(config(f"pipe:sh fetch {numbered}", {"x": "cls"}))
    assert "pipe:sh fetch 3.tar: the command failed with exit status 9; it said: no" in message


def test_a_gzipped_member_past_the_limit_is_refused(stoker):
    write_shard(stoker.folder / "a.tar", [("a.txt.gz", gzip.compress(bytes(1 << 22)) * 65)])
    message = stoker.error(config("a.tar", {"x": "txt"}))
    assert "a.txt (compressed): decompresses to more than the limit of 256" in message


@pytest.mark.parametrize("mode", ["indexed", "streamed"])
@pytest.mark.parametrize(
    ("pattern", "extensions"),
    [
        ("cc12m/*.tar", ["jpg", "json", "txt"]),
        ("clip-retrieval/*.tar", ["jpg"]),
        ("webdataset/sample.tgz", ["png", "cls"]),
        ("webdataset/compressed.tar", ["txt"]),
    ],
)
def test_real_shards(stoker, real_data, pattern, extensions, mode):
    paths = sorted((real_data / "tar").glob(pattern))
    assert_matches_tarfile(stoker, paths, ["__key__", *extensions], mode)


@pytest.mark.parametrize("tail", ["keep", "drop"])
def test_no_stand_in_covers_for_a_failed_command(stoker, tail):
    write_shard(stoker.folder / "0.tar", [("a.bin", b"a")])
    options = {"on_error": "replace", "max_errors": 100, "batch_size": 4, "tail": tail}
    dataset = {"type": "tar", "path": "pipe:cat {0..1}.tar", "fields": {"x": "bin"}}
    message = stoker.error({"dataset": dataset, **options})
    assert "1.tar" in message
    assert "exit status 1" in message
