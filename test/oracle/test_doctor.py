"""stoker doctor, and the command on the CUDA double."""

import os

import numpy as np


def use_double(stoker):
    stoker.environment["LD_LIBRARY_PATH"] = str(stoker.build / "test/fake-cuda")
    stoker.environment["FAKE_CUDA_FAIL_LEAKS"] = "1"


def doctor(stoker):
    result = stoker.run("doctor")
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_without_a_gpu_it_says_why(stoker):
    stoker.environment["CUDA_VISIBLE_DEVICES"] = ""
    report = doctor(stoker)
    assert f"affinity allows {len(os.sched_getaffinity(0))}" in report
    assert "GPU: none to use: " in report
    assert all(topic in report for topic in ("memory: ", "NUMA: ", "JPEG"))
    assert "URLs: libcurl " in report and "compression: gzip, Snappy, Brotli, zstd, LZ4\n" in report


def test_it_tries_each_pin_mode(stoker):
    use_double(stoker)
    report = doctor(stoker)
    assert "GPU: 1 visible; cuda:0 is TEST DOUBLE" in report
    assert "pin register: works\npin staging: works\n" in report


def test_it_takes_only_a_url(stoker):
    assert stoker.run("doctor", "x").returncode == 2


def test_the_command_runs_pinned_and_on_a_device(stoker):
    np.save(stoker.folder / "x.npy", np.arange(400).reshape(100, 4))
    config = {"dataset": {"type": "arrays", "fields": {"x": "x.npy"}}, "batch_size": 8}
    plain = stoker.lines(config)
    use_double(stoker)
    assert stoker.lines(config, "pin=register") == plain
    assert stoker.lines(config, "pin=staging") == plain
    assert "device=cpu" in stoker.error(config, "device=cuda")
    assert stoker.run("check", config, "device=cuda").returncode == 0
    result = stoker.run("bench", config, "device=cuda", "--seconds", "0.1", "--json")
    assert result.returncode == 0, result.stderr
    assert '"register"' in result.stdout
