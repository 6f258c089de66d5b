"""The Python states that releases have saved go on with the batches that followed them then."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[2] / "compatibility"))

import python_states  # noqa: E402
import sample_data  # noqa: E402
from python_states import CASES, FROZEN  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    sample_data.write_all(folder)
    return folder


@pytest.fixture(autouse=True)
def in_work(own_folder, work, monkeypatch):
    monkeypatch.chdir(work)


@pytest.mark.parametrize("name", sorted({*CASES, *(file.stem for file in FROZEN.glob("*.txt"))}))
def test_a_kept_state_gives_its_batches(name):
    """A case that is not frozen yet must at least repeat itself."""
    file = FROZEN / f"{name}.txt"
    text = file.read_text() if file.exists() else python_states.record(name)
    kept, now = python_states.kept_and_now(name, text)
    assert len(kept) >= 6 and now == kept
