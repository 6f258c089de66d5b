"""Runs every job of trainer_jobs.py in one pair of ranks, so that the imports are paid for once.

It works in the current folder, and each rank leaves its results there as RANK.json.
"""

import json
import multiprocessing
import os
import sys
import traceback
from pathlib import Path

import torch
from trainer_jobs import JOBS


def run_rank(rank):
    os.environ |= {"RANK": str(rank), "LOCAL_RANK": str(rank)}
    store = torch.distributed.FileStore("store", 2)
    torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
    results = {}
    for name, job in JOBS.items():
        if sys.argv[1:] and not any(part in name for part in sys.argv[1:]):
            continue
        folder = Path(name.replace(" ", "-"))
        folder.mkdir(exist_ok=True)
        try:
            results[name] = job(folder)
        except Exception:  # the ranks are out of step from here on
            sys.exit(f"{name}: {traceback.format_exc()}")
        Path(f"{rank}.json").write_text(json.dumps(results))
        torch.distributed.barrier()
    torch.distributed.destroy_process_group()


def main():
    os.environ |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo"}
    os.environ |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}  # asked for, but never used
    context = multiprocessing.get_context("fork")
    ranks = [context.Process(target=run_rank, args=(rank,)) for rank in range(2)]
    for rank in ranks:
        rank.start()
    for rank in ranks:  # one that fails closes its connections, which ends the other
        rank.join()
    return any(rank.exitcode for rank in ranks)


if __name__ == "__main__":
    sys.exit(main())
