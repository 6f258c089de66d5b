"""Each message that the page quotes can be provoked."""

import ctypes.util
import json
import os
import re
import resource
import signal
import time
from pathlib import Path

import pytest
import stoker
from manual_data import picture, shard, write
from manual_pages import ROOT

IMAGES = {"type": "images", "path": "data/train"}
STREAM = {"type": "tar", "path": "shards/train-0000.tar", "fields": {"x": "cls"}, "stream": True}
COCO = {"type": "coco", "path": "resized.json", "root": "data/captioned"}
RESIZED = {
    "images": [{"id": 1, "file_name": "0.jpg", "width": 64, "height": 48}],
    "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 1, 9, 9]}],
    "categories": [{"id": 1, "name": "cat"}],
}
VIEWS = {name: {"from": "image", "steps": [{"center_crop": 8}]} for name in "ab"}
BOXES = {f"{name}_boxes": {"from": "boxes", "follow": name} for name in "ab"}


def on_labels(function):
    return {"label": stoker.Map(function, stoker.Field("int64"))}


MISTAKES = [
    {"batchsize": 2},
    {"dataset": IMAGES | {"path": "absent"}},
    {"batch_size": 100, "tail": "drop"},
    {"batch_size": 4, "transforms": {"image": [{"resize": [999, 999]}]}, "memory_limit": "1MiB"},
    {"transforms": {"image": [{"resize": [999, 999]}]}, "memory_limit": "16MiB"},
    {"transforms": {"image": [{"random_crop": 99}]}},
    {"dataset": {"type": "tokens", "path": "headerless.bin", "seq_len": 8}},
    {"dataset": {"type": "tokens", "path": "text.bin", "seq_len": 8}},
    {"dataset": STREAM | {"path": "cut.tar", "stream": False}},
    {"dataset": STREAM, "rank": 0, "world_size": 2},
    {"dataset": STREAM, "rank": 0, "world_size": 2, "epoch_steps": 1},
    {"dataset": STREAM | {"fields": {"x": "absent"}}},
    {"dataset": STREAM | {"pipe": "false {}"}},
    {"dataset": IMAGES | {"path": "damaged"}, "on_error": "replace", "batch_size": 3},
    {"dataset": COCO},
    {"dataset": COCO, "transforms": VIEWS},
    {"dataset": COCO, "transforms": VIEWS | BOXES},
    {"cache_dir": "x.npy/cache"},
    {"map": on_labels(lambda _: os.kill(os.getpid(), signal.SIGKILL))},
    {"map": on_labels(lambda _: time.sleep(3600)), "timeout": "1ms", "shutdown_grace": "1ms"},
]


def complaint(action, **options):
    try:
        with stoker.Loader({"dataset": IMAGES, "workers": 1}, **options) as loader:
            action(loader)
    except stoker.Error as error:
        return str(error)
    return ""


def read_in_a_child(loader):
    if (child := os.fork()) == 0:
        try:
            list(loader)
        except stoker.Error as error:
            Path("child.txt").write_text(str(error))
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    raise stoker.Error(Path("child.txt").read_text())


def refused_states():
    complaint(lambda loader: loader.save_state("saved.json"))
    for change in {"seed": 1}, {"dataset": IMAGES | {"path": "damaged"}}:
        yield complaint(lambda loader: loader.load_state("saved.json"), **change)


def from_the_environment(monkeypatch):
    for name, value in {"STOKER_SERVER": "absent", "RANK": "0", "WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    with pytest.warns(stoker.LoaderWarning) as warnings:
        complaint(len)
    return [str(warnings[0].message), complaint(len, start="spawn", rank=0)]


def open_two_budgets_under_a_limit():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**30, before[1]))
    try:
        complaint(lambda _: complaint(len, seek_cache="2MiB"), seek_cache="4MiB")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.usefixtures("among_the_data")
def test_every_quoted_message_is_real(caplog, monkeypatch):
    caplog.set_level("INFO", "stoker")
    write(Path("headerless.bin"), bytes(2000))
    write(Path("text.bin"), b"To be, or not to be\n")
    write(Path("resized.json"), json.dumps(RESIZED))
    write(Path("cut.tar"), shard([0])[:600])
    for number, content in enumerate([picture(0)[:-40], b"<html>", picture(0)]):
        write(Path(f"damaged/{number}.jpg"), content)
    said = [complaint(list, **options) for options in MISTAKES]
    open_two_budgets_under_a_limit()
    said += [complaint(read_in_a_child), *refused_states(), *from_the_environment(monkeypatch)]
    page = ROOT / "docs/reference/troubleshooting.md"
    quoted = set(re.findall(r'"(.*?)"', page.read_text()))
    assert len(quoted) > 20
    if ctypes.util.find_library("cuda"):
        quoted.remove("no CUDA driver")
    else:
        said.append(complaint(len, device="cuda", rank=0))
    everything = "\n".join([*said, *caplog.messages])
    assert {message for message in quoted if message not in everything} == set(), everything
