"""What the pages point at is there."""

import re

from manual_pages import PAGES, ROOT, blocks_of, prose_of


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", prose_of(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def test_links_lead_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) - {target for target, _ in links_of(PAGES[0])} == set()


def test_paths_in_the_source_exist():
    named = re.findall(r"`((\w+)/[\w./-]*)`", "".join(map(prose_of, PAGES)))
    paths = {path for path, top in named if top != "build" and (ROOT / top).is_dir()}
    assert "storage/store.h" in paths
    assert {path for path in paths if not (ROOT / path).exists()} == set()


def test_make_targets_exist():
    makefiles = [ROOT / "Makefile", *ROOT.glob("*/rules.mk"), *ROOT.glob("*/*/rules.mk")]
    rules = "".join(file.read_text() for file in makefiles)
    named = set()
    for page in PAGES:
        code = "".join(code for _, code in blocks_of(page))
        named.update(re.findall(r"`(?:sudo )?make ([a-z][\w-]*)", prose_of(page)))
        named.update(re.findall(r"^(?:sudo )?make ([a-z][\w-]*)", code, re.MULTILINE))
    assert "demo" in named
    assert named - set(re.findall(r"^([\w-]+):", rules, re.MULTILINE)) == set()


def test_c_names_are_in_the_header():
    def c_names(text):
        return set(re.findall(r"\b(?:stoker|STOKER)_\w*[^\W_]\b", text))

    declared = c_names((ROOT / "include/stoker.h").read_text())
    variables = {"STOKER_FFMPEG_MODULE", "STOKER_SERVER", "STOKER_SIMD"}
    assert c_names("".join(map(prose_of, PAGES))) - declared - variables == set()
