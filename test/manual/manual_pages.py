"""The manual's pages and their blocks of code."""

import os
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STOKER_BUILD", ROOT / "build"))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
GUIDES = [page for page in PAGES if page.parent.name == "guides"]
BLOCK = re.compile(r"^ *```([\w ]*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def blocks_of(page):
    """(language, code) for each, in order."""
    return BLOCK.findall(page.read_text())


def prose_of(page):
    return BLOCK.sub("", page.read_text())
