"""The examples on each page work in the order in which they stand, and print what is shown."""

import contextlib
import os
import sys
from pathlib import Path

import pytest
from manual_data import write
from manual_pages import BUILD, GUIDES, PAGES, ROOT, blocks_of
from manual_readers import GuideReader, ReferenceReader

OTHER_PAGES = [page for page in PAGES if page not in GUIDES and blocks_of(page)]
PKG_CONFIG = f"""Name: stoker
Description: the build under test
Version: 0
Cflags: -I{ROOT}/include -Wall -Wextra -Werror
Libs: -L{BUILD}/lib -lstoker -Wl,-rpath,{BUILD}/lib
"""


@pytest.fixture
def as_if_installed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("build").symlink_to(BUILD)
    write(tmp_path / ".pkgconfig/stoker.pc", PKG_CONFIG)
    monkeypatch.setenv("PKG_CONFIG_PATH", str(tmp_path / ".pkgconfig"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for programs in Path(sys.executable).parent, BUILD / "bin":
        monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)


@pytest.fixture
def with_a_bucket(tmp_path_factory, start_server, setenv):
    """A server that serves a folder, and an `aws` command that copies into it."""
    root = tmp_path_factory.mktemp("buckets")
    (root / "my-bucket").mkdir()
    write(
        root / "bin/aws",
        f'#!/bin/bash\nto=${{@: -1}}\ncp -r "${{@: -2:1}}" "{root}/${{to#s3://}}"\n',
    )
    (root / "bin/aws").chmod(0o755)
    setenv(PATH=f"{root}/bin{os.pathsep}{os.environ['PATH']}", **start_server(root=root).variables)


@pytest.fixture
def with_a_model(monkeypatch):
    """As if the user had downloaded it before."""
    cache = str(ROOT / "build/tokenizers/hub")
    monkeypatch.setenv("HF_HUB_CACHE", cache)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", cache)


def read(page, reader):
    with contextlib.closing(reader):
        for language, code in blocks_of(page):
            print(f"From {page.relative_to(ROOT)}:\n{code}")
            reader.follow(language, code)


@pytest.mark.usefixtures("as_if_installed")
@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_a_guide_can_be_followed(page, request):
    if "s3://my-bucket" in page.read_text():
        request.getfixturevalue("with_a_bucket")
    if any(name in page.read_text() for name in ("HuggingFaceTB/", "openai/whisper", "google-t5/")):
        request.getfixturevalue("with_a_model")
    read(page, GuideReader())


@pytest.mark.usefixtures("among_the_data")
@pytest.mark.parametrize("page", OTHER_PAGES, ids=lambda page: page.name)
def test_the_examples_work(page):
    read(page, ReferenceReader())
