"""Ranks that are forked from this process, so that none has to import a framework again."""

import functools
import multiprocessing
import os
import pickle
import tempfile
import time
from pathlib import Path

import accelerate
import torch
import torch.distributed as dist

DEADLINE = 600


def _run(job, rank, count, folder):
    """In the environment that torchrun gives, but the ranks meet through a file."""
    os.environ |= {"RANK": str(rank), "LOCAL_RANK": str(rank)}
    os.environ |= {"WORLD_SIZE": str(count), "LOCAL_WORLD_SIZE": str(count)}
    os.environ |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0", "OMP_NUM_THREADS": "1"}
    torch.set_num_threads(1)
    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
    store = dist.FileStore(f"{folder}/store", count)
    dist.init_process_group = functools.partial(
        dist.init_process_group, store=store, rank=rank, world_size=count
    )
    Path(folder, str(rank)).write_bytes(pickle.dumps(job()))


def on_ranks(count, job):
    """What `job()` returns on each rank, or else that rank's exit code."""
    context, end = multiprocessing.get_context("fork"), time.monotonic() + DEADLINE
    with tempfile.TemporaryDirectory() as folder:
        ranks = [context.Process(target=_run, args=(job, n, count, folder)) for n in range(count)]
        for rank in ranks:
            rank.start()
        try:
            for rank in ranks:  # one that fails closes its connections, which ends the others
                rank.join(max(end - time.monotonic(), 0))
        finally:
            for rank in ranks:
                rank.kill()
                rank.join()
        return [
            rank.exitcode or pickle.loads(Path(folder, str(n)).read_bytes())
            for n, rank in enumerate(ranks)
        ]
