"""Lightning, Hugging Face's Trainer and Accelerate, each on two ranks with gloo."""

import contextlib

import pytest
import torch
from forked_ranks import on_ranks
from trainer_jobs import EPOCHS, EVALUATED, JOBS, SAMPLES, STEPS, write_data

pytestmark = pytest.mark.filterwarnings("ignore")


def run_jobs(names, folder):
    torch.distributed.init_process_group("gloo")
    results = {}
    with contextlib.chdir(folder):
        for name in names:
            print(name, flush=True)  # shown if it fails
            results[name] = JOBS[name](folder / name.replace(" ", "-"))
            torch.distributed.barrier()
    return results


@pytest.fixture(scope="module")
def results_of(request, tmp_path_factory):
    """One pair of ranks does the jobs of all the tests that were chosen."""
    names = [
        item.callspec.params["job"] for item in request.session.items if item.path == request.path
    ]
    folder = tmp_path_factory.mktemp("ranks")
    write_data(folder)
    ranks = on_ranks(2, lambda: run_jobs(names, folder))
    assert all(isinstance(rank, dict) for rank in ranks), ranks
    return lambda job: [rank[job] for rank in ranks]


def jobs(*starts):
    return pytest.mark.parametrize("job", [name for name in JOBS if name.startswith(starts)])


@jobs("lightning", "trainer", "accelerate")
def test_a_resumed_run_sees_the_batches_of_an_unbroken_one(results_of, job):
    ranks = results_of(job)
    for rank in ranks:
        assert len(rank["whole"]) == EPOCHS * STEPS
        assert rank["resumed"] == rank["whole"]
    epochs = [
        [id for rank in ranks for ids, _ in rank["whole"][start : start + STEPS] for id in ids]
        for start in range(0, EPOCHS * STEPS, STEPS)
    ]
    assert epochs[0] != epochs[1] != epochs[2]
    assert ranks[0]["whole"][0][0] != ranks[1]["whole"][0][0]
    if "stream" not in job:
        assert [sorted(epoch) for epoch in epochs] == [list(range(SAMPLES))] * EPOCHS


@jobs("gather", "predict")
def test_an_uneven_last_batch_counts_each_sample_once(results_of, job):
    assert results_of(job) == [[list(range(count)) for count in EVALUATED]] * 2


@jobs("evaluate")
def test_the_trainers_loss_and_metrics_count_each_sample_once(results_of, job):
    expected = [((count - 1) / 2, sum(range(count))) for count in EVALUATED]
    assert results_of(job) == [[pytest.approx(pair) for pair in expected]] * 2


@jobs("nested")
def test_gathering_inside_a_loop_over_one_of_accelerates_loaders(results_of, job):
    assert results_of(job) == [[list(range(EVALUATED[0]))] * 3] * 2
