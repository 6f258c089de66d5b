"""The command as people use it: its output, exit statuses, resuming, and ranks under mpirun."""

import itertools
import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]


def rows(stoker, count, **options):
    np.save(stoker.folder / "x.npy", np.arange(count * 3, dtype=np.int32).reshape(count, 3))
    return {"dataset": {"type": "arrays", "fields": {"x": "x.npy"}}, **options}


def test_help_and_version(stoker):
    assert stoker.run("--version").stdout.startswith("stoker 0.")
    for arguments in (["--help"], ["dump", "-h"]):
        result = stoker.run(*arguments)
        assert result.returncode == 0
        assert all(name in result.stdout for name in ("bench", "dump", "check", "doctor"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Usage"),
        (["bnch"], "unknown command 'bnch'"),
        (["dump"], "a config file is needed"),
        (["dump", "absent.yaml"], "absent.yaml: No such file"),
        (["dump", "."], "Is a directory"),
        (["dump", "config.json", "--batches"], "needs a value"),
        (["dump", "config.json", "--batches", "-1"], "not '-1'"),
        (["bench", "config.json", "--seconds=nan"], "not 'nan'"),
        (["bench", "config.json", "--fast"], "unknown flag"),
        (["dump", "config.json", "shuffle"], "expected key=value"),
        (["dump", "config.json", "shufle=%n%s"], "did you mean 'shuffle'"),
        (["dump", "config.json", "dataset.type=array"], "did you mean 'arrays'"),
        (["dump", "config.json", "dataset.fields.x=gone.npy"], "gone.npy"),
    ],
)
def test_wrong_usage_exits_with_2(stoker, arguments, message):
    stoker.config(rows(stoker, 4))
    result = stoker.run(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_mistake_inside_the_dataset_has_its_line(stoker):
    (stoker.folder / "c.yaml").write_text("seed: 1\ndataset:\n  type: images\n  pth: a\n")
    assert "c.yaml:4: dataset.pth: unknown key" in stoker.error("c.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_config_opens_as_windows_editors_save_it(stoker, encoding):
    expected = stoker.lines(rows(stoker, 5, batch_size=2))
    text = "# café\r\ndataset:\r\n  type: arrays\r\n  fields: {x: x.npy}\r\nbatch_size: 2\r\n"
    (stoker.folder / "c.yaml").write_bytes(text.encode(encoding))
    assert stoker.lines("c.yaml") == expected


def test_dump_prints_a_line_a_batch_and_resumes(stoker):
    config = rows(stoker, 10, batch_size=4, shuffle=True)
    whole = stoker.lines(config, "--batches", 8)
    assert [line.split()[:3] for line in whole[:4]] == [
        ["0", "0", "4"],
        ["0", "1", "4"],
        ["0", "2", "2"],
        ["1", "0", "4"],
    ]
    assert len({line.split()[3] for line in whole}) == 8
    assert stoker.lines(config) == whole[:3]
    for cut in range(5):
        stoker.lines(config, "--batches", cut, "--save-state", "s.json")
        assert stoker.lines(config, "--resume=s.json", "--batches", 8 - cut) == whole[cut:]
    assert "seed 0" in stoker.error(config, "seed=1", "--resume", "s.json")


def test_a_state_may_be_rewritten_by_another_json_library(stoker):
    config = rows(stoker, 10, shuffle=True, seed=2**63 - 1)
    whole = stoker.lines(config)
    stoker.lines(config, "--batches", 3, "--save-state", "s.json")
    state = stoker.folder / "s.json"
    state.write_text(json.dumps(json.loads(state.read_text()), indent=4, sort_keys=True))
    assert stoker.lines(config, "--resume", state) == whole[3:]


def test_a_field_name_stays_inside_the_output_folder(stoker):
    config = rows(stoker, 1)
    config["dataset"]["fields"] = {"../../up%s": "x.npy"}
    assert set(stoker.batches(config)[0]) == {"..%2F..%2Fup%25s", "_index", "_valid"}


def test_bench_reports_what_scripts_rely_on(stoker):
    config = rows(stoker, 10, batch_size=5, pin="auto")
    result = stoker.run("bench", config, "--seconds", 0.2, "--step-ms", 10, "--json")
    figures = json.loads(result.stdout)
    assert figures["samples_per_s"] == pytest.approx(5 * figures["batches_per_s"], rel=1e-4)
    assert 0 < figures["batches_per_s"] <= 100
    assert min(figures[key] for key in ("cpu_s_per_sample", "first_batch_ms", "close_ms")) > 0
    assert figures["pin"] != "off" or "runs unpinned" in result.stderr
    assert "x int32 [5, 3]" in stoker.run("bench", config, "--seconds", 0).stdout


def picture_folder(stoker, sizes):
    (stoker.folder / "set/cat").mkdir(parents=True)
    for number, size in enumerate(sizes):
        Image.new("RGB", size, (number % 256, 0, 0)).save(
            stoker.folder / f"set/cat/{number:03}.png"
        )
    return {"dataset": {"type": "images", "path": "set"}, "batch_size": 2}


@pytest.mark.parametrize("options", [["workers=2"], ["workers=0"], ["workers=1", "start=spawn"]])
def test_bench_says_where_the_time_goes_and_writes_a_trace(stoker, options):
    stoker.needs("SPNG")
    config = {**picture_folder(stoker, [(90, 70)] * 6), "transforms": {"image": [{"resize": 32}]}}
    result = stoker.run("bench", config, *options, "--seconds=0.2", "--trace=t.json", "--json")
    figures = json.loads(result.stdout)
    shares = [figures[f"{part}_share"] for part in ("read", "decode", "transform", "idle")]
    assert min(shares[:3]) > 0 and sum(shares) <= 1.001
    assert figures["wait_p50_ms"] <= figures["wait_p99_ms"]
    assert figures["memory_bytes"] >= figures["slot_bytes"] and figures["verdict"].endswith(".")
    events = json.loads((stoker.folder / "t.json").read_text())
    tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    spans = [e for e in events if e["ph"] == "X"]
    assert {tracks[e["tid"]].split()[0] for e in spans} == {"trainer", "worker"}
    fills = [e["args"] for e in spans if e["name"] == "fill" and e["args"]["epoch"] == 0]
    assert sum(fill["rows"] for fill in fills) == 6
    for track in tracks:
        times = sorted((e["ts"], e["ts"] + e["dur"]) for e in spans if e["tid"] == track)
        assert all(0 <= a[0] <= a[1] <= b[0] + 1e-3 for a, b in itertools.pairwise(times))


def test_a_trace_that_cannot_be_written_is_an_error(stoker):
    assert "no/t.json: No such file" in stoker.error(rows(stoker, 4), "trace=no/t.json")


def test_images_are_stacked_if_they_share_a_size_and_ragged_if_not(stoker):
    config = picture_folder(stoker, [(5, 4), (5, 4)])
    assert stoker.batches(config)[0]["image"].shape == (2, 4, 5, 3)
    Image.new("RGB", (2, 3)).save(stoker.folder / "set/cat/0000.png")
    batch = stoker.batches(config)[0]
    assert batch["image_shapes"].tolist() == [[4, 5, 3], [3, 2, 3]]
    assert batch["image_offsets"].tolist() == [0, 60, 78]


def test_an_odd_size_that_opening_missed_names_the_cure(stoker):
    config = picture_folder(stoker, [(5, 4)] * 599 + [(4, 4)])
    message = stoker.error(config)
    assert "599.png" in message
    assert "collate: {image: ragged}" in message
    assert len(stoker.lines(config, "collate.image=ragged")) == 300


def test_check_lists_every_bad_sample(stoker):
    config = picture_folder(stoker, [(5, 4)] * 5) | {"tail": "drop", "shuffle": True}
    result = stoker.run("check", config)
    assert (result.returncode, "5 read, 0 bad" in result.stdout) == (0, True)
    assert "1 class from 'cat'" in result.stdout
    for name in ("001", "004"):
        (stoker.folder / f"set/cat/{name}.png").write_text("<html>")
    result = stoker.run("check", config)
    assert result.returncode == 1
    assert all(part in result.stdout for part in ("001.png", "004.png", "5 read, 2 bad"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["batch_transforms=[mixpu]"], "did you mean 'mixup'"),
        (["weights=absent.npy"], "absent.npy"),
        (["pack={length: 8}"], "pack"),
        (["rank=2", "world_size=2"], "rank"),
    ],
)
def test_check_refuses_what_training_would(stoker, settings, message):
    result = stoker.run("check", rows(stoker, 4), *settings)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_check_lists_bad_samples_though_the_config_does_not_open(stoker):
    config = picture_folder(stoker, [(5, 4)] * 5)
    (stoker.folder / "set/cat/001.png").write_text("<html>")
    result = stoker.run(
        "check",
        config,
        "memory_limit=1MiB",
        "batch_size=2",
        "batch_transforms=[mixup: {num_classes: 1000000}]",
    )
    assert result.returncode == 1 and "memory" in result.stderr
    assert "5 read, 1 bad" in result.stdout


def test_check_reads_both_parts_of_a_split(stoker):
    assert "10 read" in stoker.run("check", rows(stoker, 10), "split={validation: 0.2}").stdout


def test_check_describes_the_trainers_batches_and_warns_once(stoker):
    config = picture_folder(stoker, [(5, 4)] * 5) | {"batch_size": 2}
    (stoker.folder / "set/dog").mkdir()
    result = stoker.run("check", config, "batch_transforms=[mixup]")
    assert "label float32 [2, 2]" in result.stdout and "5 read, 0 bad" in result.stdout
    assert result.stderr.count("warning") == 1


def test_long_work_shows_progress_only_on_a_terminal(stoker):
    with tarfile.open(stoker.folder / "a.tar", "w") as shard:
        shard.addfile(tarfile.TarInfo("a.bin"))
    (stoker.folder / "slow.sh").write_text("sleep 0.5; cat a.tar")
    config = {"dataset": {"type": "tar", "path": "pipe:sh slow.sh", "fields": {"x": "bin"}}}
    assert stoker.run("check", config).stderr == ""
    screen, terminal = os.openpty()
    command = [stoker.build / "bin/stoker", "check", stoker.config(config)]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, timeout=120, check=True)
    os.close(terminal)
    assert os.read(screen, 1000) == b"checking: 1\r\x1b[K"
    os.close(screen)


def test_the_reference_page_is_current(stoker):
    page = (ROOT / "docs/reference/options.md").read_text()
    assert (
        stoker.run("options").stdout == page
    ), "run: build/bin/stoker options > docs/reference/options.md"


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
@pytest.mark.parametrize(
    ("samples", "tail"), [(23, "keep"), (2, "keep"), (23, "pad"), (23, "drop")]
)
def test_ranks_under_mpirun_share_out_one_order(stoker, samples, tail):
    config = rows(stoker, samples, batch_size=3, shuffle=True, tail=tail)
    order = [i for b in stoker.batches(config, "tail=keep") for i in b["_index"].tolist()]
    on_loopback = ["--host", "localhost:3"]
    script = '"$0" dump config.json rank=auto --out "rank$OMPI_COMM_WORLD_RANK"'
    subprocess.run(
        ["mpirun", "-n", "3", "--oversubscribe", *on_loopback, "sh", "-c", script]
        + [stoker.build / "bin/stoker"],
        cwd=stoker.folder,
        env=os.environ | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"},
        timeout=120,
        check=True,
    )
    ranks = [sorted((stoker.folder / f"rank{rank}").iterdir()) for rank in range(3)]
    steps = [
        [np.load(b / "_index.npy").tolist() for b in step] for step in zip(*ranks, strict=True)
    ]
    taken = [index for step in steps for batch in step for index in batch if index >= 0]
    assert taken == (order[:18] if tail == "drop" else order)
    last_sizes = {
        "keep": [2, 2, 1] if samples == 23 else [1, 1, 1],
        "pad": [3] * 3,
        "drop": [3] * 3,
    }
    assert [len(batch) for batch in steps[-1]] == last_sizes[tail]
