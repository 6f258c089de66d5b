"""The performance page shows what was measured, and says under which conditions."""

import json

import pytest
from manual_pages import ROOT


@pytest.fixture
def publish(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    import publish

    return publish


@pytest.fixture
def results():
    return json.loads((ROOT / "docs/performance.json").read_text())


def test_the_tables_follow_from_the_kept_rounds(publish, results):
    assert publish.markdown(results) in (ROOT / "docs/performance.md").read_text()


def test_a_suite_from_another_machine_and_a_failed_peer_are_named(publish, results):
    results["shards"]["conditions"] = "stoker 9 on a laptop, 4 workers, 1 rounds of 2 s, 2030-01-01"
    results["shards"]["contenders"]["webdataset"] = {"failed": "it is not installed"}
    page = publish.markdown(results)
    assert "stoker 9 on a laptop, 4 workers, in rounds of 2 s (`shards`)" in page
    assert "In `shards`, webdataset did not run: it is not installed" in page
