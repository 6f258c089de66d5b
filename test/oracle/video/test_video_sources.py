"""Videos from folders, tables, shards and URLs, with any workers, and resumed."""

import io
import tarfile

import numpy as np
import pytest
from video_files import clip_in, config, numbers_of

NAMES = ["edited.mp4", "hevc.mp4", "mpeg4-b.avi", "open.mkv", "open.mp4", "vp9.webm"]
STEPS = [{"clip": {"frames": 3, "stride": 4}}, {"random_resized_crop": 16}, "random_flip"]
FOLDER = {"type": "videos", "path": "data/clips"}
TABLE = {
    "type": "table",
    "path": "data/clips.csv",
    "fields": {"video": {"as": "video"}, "label": {"as": "int"}},
}
TAR = {
    "type": "tar",
    "path": "data/clips.tar",
    "fields": {"video": {"from": "vid", "as": "video"}, "label": "cls"},
}


def job(dataset, **options):
    return {
        "dataset": dataset,
        "transforms": {"video": STEPS},
        "batch_size": 2,
        "workers": 0,
        **options,
    }


@pytest.fixture(autouse=True)
def data(stoker, videos):
    rows = ["video,label"]
    for label in range(2):
        (stoker.folder / f"data/clips/{label}").mkdir(parents=True)
    with tarfile.open(stoker.folder / "data/clips.tar", "w") as tar:
        for i, name in enumerate(NAMES):
            content = (videos / name).read_bytes()
            (stoker.folder / f"data/clips/{i // 3}/{name}").write_bytes(content)
            rows.append(f"clips/{i // 3}/{name},{i // 3}")
            for ending, part in ("vid", content), ("cls", b"%d" % (i // 3)):
                member = tarfile.TarInfo(f"{i}.{ending}")
                member.size = len(part)
                tar.addfile(member, io.BytesIO(part))
    (stoker.folder / "data/clips.csv").write_text("\n".join(rows))


def test_every_source_gives_the_same_batches(stoker, server):
    expected = stoker.lines(job(FOLDER), "--batches=6")
    assert len(set(expected)) == 6
    as_bytes = TAR | {"fields": {"video": "vid", "label": "cls"}}
    remote = [each | {"path": f"s3://{each['path']}"} for each in (FOLDER, TABLE, TAR)]
    for dataset in TABLE, TAR, as_bytes, *remote:
        assert stoker.lines(job(dataset, workers=2), "--batches=6") == expected, dataset
    assert stoker.lines(job(FOLDER, workers=1, start="spawn"), "--batches=6") == expected


def test_a_stream_and_a_mix_give_whole_videos(stoker, frames):
    mix = {"type": "mix", "datasets": [d | {"weight": 1} for d in (FOLDER, TABLE, TAR)]}
    for dataset in TAR | {"stream": True}, mix:
        batches = stoker.batches({"dataset": dataset, "batch_size": 1, "workers": 1})
        known = {frames[name].tobytes() for name in NAMES}
        assert {clip_in(batch, "video").tobytes() for batch in batches} == known


def test_a_run_resumes_exactly(stoker):
    shuffled = job(FOLDER, shuffle=True)
    whole = stoker.lines(shuffled, "--batches=6")
    stoker.lines(shuffled, "--batches=2", "--save-state=state", "workers=2")
    assert stoker.lines(shuffled, "--batches=4", "--resume=state") == whole[2:]


def test_a_row_may_be_a_segment(stoker, videos, frames):
    rows = [f"{videos / 'open.mkv'},{times}" for times in ("0.48,0.2", "1.9,9", "0.01,0.1")]
    (stoker.folder / "parts.csv").write_text("\n".join(["video,at,length", *rows]))
    field = {"as": "video", "offset": "at", "duration": "length"}
    dataset = {"type": "table", "path": "parts.csv", "fields": {"video": field}}
    batches = stoker.batches({"dataset": dataset, "batch_size": 1})
    found = [numbers_of(clip_in(batch, "video"), frames["open.mkv"]) for batch in batches]
    assert found == [[12, 13, 14, 15, 16], [48, 49], [1, 2]]


def test_little_of_a_large_file_is_read(stoker, server, videos, frames):
    """It is also past the limit for files that are read whole."""
    size = 3 << 30
    with (stoker.folder / "data/large.mp4").open("wb") as file:
        end = file.write((videos / "open.mp4").read_bytes())
        file.write((size - end).to_bytes(4, "big") + b"free")
        file.truncate(size)
    (stoker.folder / "large.csv").write_text("video\ns3://data/large.mp4")
    views = {"video": [{"clip": {"frames": 2, "start": 30}}]}
    table = {"type": "table", "path": "large.csv", "fields": {"video": {"as": "video"}}}
    for each in (
        config(["data/large.mp4"], views),
        config(["s3://data/large.mp4"], views),
        config([], views, dataset=table),
    ):
        (batch,) = stoker.batches(each, "disk_cache=off")
        np.testing.assert_array_equal(batch["video"][0], frames["open.mp4"][30:32])
    assert server.counters()["body_bytes"] < 20 << 20


@pytest.mark.parametrize("path", ["data/clips", "data/clips.csv", "shard.tar"])
def test_init_proposes_clips(stoker, videos, path):
    with tarfile.open(stoker.folder / "shard.tar", "w") as tar:
        tar.add(videos / "plain.mp4", "0.mp4")
    (stoker.folder / "guess.yaml").write_text(stoker.run("init", path).stdout)
    (batch,) = stoker.batches("guess.yaml", "batch_size=1", "workers=0", "--batches=1")
    assert batch["video"].shape == (1, 16, 3, 224, 224)


def test_an_outage_while_decoding_is_no_bad_sample(stoker, server):
    server.set(faults="503", fault_share=1, match="hevc.mp4")
    remote = job(FOLDER | {"path": "s3://data/clips"}, on_error="replace", max_errors=100)
    message = stoker.error(remote, "retry_for=100ms")
    assert "hevc.mp4" in message and "503" in message and "replaced" not in message
