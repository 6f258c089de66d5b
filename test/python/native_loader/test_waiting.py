"""Signals, threads and exits. Stopped workers make a wait that only the test can end."""

import contextlib
import fcntl
import gc
import os
import signal
import threading
import time

import pytest
import stoker
from native_rig import DEADLINE, is_gone, numbers, order, pictures, run_python, wait_until


@contextlib.contextmanager
def stalled(tmp_path, **options):
    with stoker.Loader(numbers(tmp_path), workers=1, shutdown_grace="10ms", **options) as loader:
        wait_until(lambda: all(loader.worker_pids))
        (worker,) = loader.worker_pids
        os.kill(worker, signal.SIGSTOP)
        wait_until(lambda: ") T " in open(f"/proc/{worker}/stat").read())  # noqa: SIM115
        loader.seek(1000)
        yield loader, lambda: os.kill(worker, signal.SIGCONT)


@contextlib.contextmanager
def soon(action):
    """It runs on another thread, which it could not if the wait held the GIL."""
    timer = threading.Timer(0.1, action)
    timer.start()
    yield
    timer.join()


def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


def test_ctrl_c_ends_a_wait_and_loses_nothing(tmp_path):
    with stalled(tmp_path, status_interval="1h") as (loader, resume):
        batches = iter(loader)
        with pytest.raises(KeyboardInterrupt), soon(press_ctrl_c):
            next(batches)
        resume()
        assert order(batches) == list(range(20))


@pytest.mark.parametrize("on_error", ["fail", "replace"])
def test_ctrl_c_inside_map_without_workers_loses_nothing(tmp_path, on_error):
    sleeps = [DEADLINE]

    def slow(y):
        if y == 3 and sleeps:
            time.sleep(sleeps.pop())
        return y + 1

    functions = {"y": stoker.Map(slow, stoker.Field("int64"))}
    with stoker.Loader(numbers(tmp_path), workers=0, map=functions, on_error=on_error) as loader:
        batches = iter(loader)
        with pytest.raises(KeyboardInterrupt), soon(press_ctrl_c):
            next(batches)
        assert [y for batch in batches for y in batch["y"]] == list(range(1, 21))


def test_ctrl_c_ends_the_wait_for_an_index(tmp_path):
    config = pictures(tmp_path)[0] | {"cache_dir": tmp_path / "cache"}
    stoker.Loader(config).close()
    (index,) = (tmp_path / "cache").glob("*.index")
    index.unlink()
    with open(f"{index}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(KeyboardInterrupt), soon(press_ctrl_c):
            stoker.Loader(config)
    assert not index.exists()


def test_a_signal_handler_can_save_the_state_and_close(tmp_path):
    """As a job does when it is preempted."""
    states = []

    def on_signal(*_):
        states.append(loader.state_dict())
        with pytest.raises(RuntimeError, match="while it waits"):
            loader.seek(0)
        loader.close()

    previous = signal.signal(signal.SIGUSR1, on_signal)
    with stalled(tmp_path) as (loader, _):
        send = soon(lambda: os.kill(os.getpid(), signal.SIGUSR1))
        with pytest.raises(ValueError, match="closed"), send:
            next(iter(loader))
    signal.signal(signal.SIGUSR1, previous)
    assert [state["place"]["epoch"] for state in states] == [1000]


def test_another_thread_can_close(tmp_path):
    with stalled(tmp_path) as (loader, _):
        (worker,) = loader.worker_pids
        with soon(loader.close), pytest.raises(ValueError, match="closed"):
            next(iter(loader))
        wait_until(lambda: is_gone(worker))  # closing waits only so long for a stuck one


def test_a_timeout_loses_nothing(tmp_path):
    with stalled(tmp_path, timeout="100ms") as (loader, resume):
        batches, seen = iter(loader), []
        with pytest.raises(TimeoutError, match="100 ?ms") as caught:
            next(batches)
        assert isinstance(caught.value, stoker.Error) and loader.stats["wait_seconds"] > 0
        resume()
        while len(seen) < 5:
            with contextlib.suppress(TimeoutError):
                seen.append(next(batches))
        assert order(seen) == list(range(20))


def test_threads_can_share_an_iterator(tmp_path):
    with stoker.Loader(numbers(tmp_path, 2000)) as loader:
        batches, seen = iter(loader), []
        threads = [threading.Thread(target=lambda: seen.extend(order(batches))) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert sorted(seen) == list(range(2000))


def test_a_dropped_loader_leaves_nothing_even_from_a_cycle(tmp_path):
    class Trainer:
        def __init__(self):
            self.loader = stoker.Loader(numbers(tmp_path), map={"y": self.double})

        def double(self, y):
            return 2 * y

    gc.collect()
    descriptors = set(os.listdir("/proc/self/fd"))
    trainer = Trainer()
    next(iter(trainer.loader))
    wait_until(lambda: all(trainer.loader.worker_pids))  # noqa: F821
    workers = trainer.loader.worker_pids
    del trainer
    gc.collect()
    assert all(map(is_gone, workers)) and set(os.listdir("/proc/self/fd")) == descriptors


def test_a_program_can_fork_and_exit_with_all_still_open(tmp_path):
    numbers(tmp_path)
    code = f"""
import os, sys, stoker
dataset = dict(type="arrays", fields=dict(y={str(tmp_path / "y.npy")!r}))
loader = stoker.Loader(dataset=dataset, workers=1)
batches = iter(loader)
kept = next(batches)
if os.fork() == 0:
    try:
        next(batches)
    except stoker.ConfigError:
        sys.exit(0)
    sys.exit(1)
assert os.wait()[1] == 0 and [int(b["y"][0]) for b in batches] == list(range(1, 20))
print(*loader.worker_pids)
"""
    assert is_gone(int(run_python("-c", code)))
