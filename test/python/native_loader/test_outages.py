"""A store that stays down, and comes back."""

import os
import signal
import threading
import time

import numpy as np
import pytest
import stoker
from native_rig import DEADLINE
from servers.stand_in import file_answer

GROUPINGS = {
    "windows": ({"seq_len": 4096}, {"batch_size": 4}),
    "packs": ({"documents": True, "eos": 0}, {"batch_size": 4, "pack": {"length": 4096}}),
}


@pytest.fixture
def tokens(tmp_path):
    (tmp_path / "data").mkdir()
    np.random.default_rng(0).integers(2000, size=2**19, dtype="<u2").tofile(tmp_path / "data/x.bin")

    def open_loader(root, grouping="windows", **options):
        cut, batches = GROUPINGS[grouping]
        dataset = {"type": "tokens", "path": f"{root}/data/x.bin", "dtype": "uint16", **cut}
        order = {"shuffle": True, "job_lanes": "off"}
        return stoker.Loader(dataset=dataset, disk_cache="off", **batches, **order, **options)

    return open_loader


@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize("workers", [0, 2])
def test_next_can_be_called_again_with_nothing_lost(tokens, server, tmp_path, grouping, workers):
    with tokens(tmp_path, grouping, workers=0) as local:
        expected = [batch["input"].tobytes() for batch in local]
    options = {"retry_for": "50ms", "on_error": "replace", "read_ahead": False, "prefetch": 2}
    tokens(server.url, grouping, workers=0).close()  # keeps the index, so that no bytes are at hand
    with tokens(server.url, grouping, workers=workers, **options) as loader:
        batches, found, outages = iter(loader), [], []
        server.set(outage="503")
        while len(found) < len(expected):
            try:
                found.append(next(batches)["input"].tobytes())
            except stoker.OutageError as error:
                outages.append(str(error))
                server.set(outage="503" if len(outages) < 2 else "off")
        assert found == expected
        assert len(outages) >= 2
        assert all(f"{server.url}/data/x.bin" in text and "503" in text for text in outages)
        stats = loader.stats
        assert (stats["replaced_samples"], stats["failed_batches"]) == (0, 0)
        assert stats["retries"] > 0


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("job_lanes", ["off", 2])
def test_a_refusal_loses_nothing_either(stand_in, stream, job_lanes):
    """A job whose credentials expire saves its state on the way out."""
    names = "".join(f"{n}\n" for n in ["file", *range(12)]).encode()
    denied = set()

    def answer(request):
        data = names if request.path.endswith(".csv") else request.path.encode()
        return (403, {}, b"") if request.path in denied else file_answer(request, data, "tag")

    fields = {"x": {"from": "file", "as": "bytes"}}
    path = stand_in(answer).url + "/{a,b}.csv"
    dataset = {"type": "table", "path": path, "fields": fields, "stream": stream}
    config = {"dataset": dataset, "batch_size": 4, "workers": 0, "job_lanes": job_lanes}
    config |= {"cache_dir": "off", "on_error": "replace", "read_ahead": False}
    with stoker.Loader(config) as loader:
        expected = [batch["x"].tobytes() for batch in loader]
    with stoker.Loader(config) as loader:
        batches, found = iter(loader), []
        denied.update(["/7", "/b.csv"])
        with pytest.raises(stoker.Error, match="HTTP 403"):
            while True:
                found.append(next(batches)["x"].tobytes())
        state = loader.state_dict()
        denied.clear()
        assert found + [batch["x"].tobytes() for batch in batches] == expected
        loader.load_state_dict(state)
        assert found + [batch["x"].tobytes() for batch in loader] == expected


@pytest.mark.parametrize("workers", [0, 2])
def test_ctrl_c_and_close_end_the_wait(tokens, server, tmp_path, workers):
    with tokens(tmp_path, workers=0) as local:
        local.seek(5)
        expected = next(iter(local))["input"].tobytes()
    loader = tokens(server.url, workers=workers, on_error="replace", prefetch=1, read_ahead=False)
    server.set(outage="503")
    loader.seek(5)
    batches, started = iter(loader), time.monotonic()
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        next(batches)
    server.set(outage="off")
    assert next(batches)["input"].tobytes() == expected
    server.set(outage="stall", stall_ms=600_000)
    loader.seek(9)
    time.sleep(0.05)
    loader.close()
    assert time.monotonic() - started < DEADLINE
