import json
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import stoker
from native_rig import BUILD, numbers, order, pictures, texts


def take(loader, count):
    batches = iter(loader)
    return [next(batches) for _ in range(count)]


def test_a_ramp_goes_on_in_the_same_iterator_and_resumes(tmp_path):
    config = texts(tmp_path, [f"line {n}" for n in range(40)]) | {"batch_size": 2}
    with stoker.Loader(config) as loader, stoker.Loader(config) as resumed:
        seen = []
        for batch in loader:
            assert batch["text"] == [f"line {n}" for n in batch.index]
            seen.append(batch.index.tolist())
            if batch.step in (1, 3):
                loader.set_batch_size(4 * batch.step)
                state = loader.state_dict()
        assert list(map(len, seen)) == [2, 2, 4, 4, 12, 12, 4]
        assert sum(seen, []) == list(range(40))
        resumed.load_state_dict(state)
        assert (resumed.batch_size, resumed.schema["n"].shape) == (12, (12,))
        assert [(b.step, b.index.tolist()) for b in resumed] == list(enumerate(seen))[4:]
        with pytest.raises(ValueError, match="batch size to 0"):
            loader.set_batch_size(0)


def test_spawned_workers_follow_a_ramp(tmp_path):
    with stoker.Loader(numbers(tmp_path), start="spawn") as loader:
        loader.set_batch_size(15)
        assert [batch["y"].tolist() for batch in loader] == [[*range(15)], [*range(15, 20)]]


def mix(folder, **weights):
    for name in weights:
        np.save(folder / f"{name}.npy", np.full((50, 3), ord(name[0])))
    sources = [
        {"type": "arrays", "fields": {"x": f"{folder}/{name}.npy"}, "name": name, "weight": weight}
        for name, weight in weights.items()
    ]
    return {"dataset": {"type": "mix", "datasets": sources}, "batch_size": 8, "shuffle": True}


def test_statistics_and_the_bench_give_each_source(tmp_path):
    config = mix(tmp_path, web=3, code=1)
    with stoker.Loader(config) as loader:
        take(loader, 5)
        assert loader.stats["sources"] == {
            "web": {"samples": 30, "tokens": 90, "passes": 0.6},
            "code": {"samples": 10, "tokens": 30, "passes": 0.2},
        }
    (tmp_path / "mix.json").write_text(json.dumps(config | {"epoch_steps": 10}))
    command = [BUILD / "bin/stoker", "bench", tmp_path / "mix.json", "--epochs=1", "--json"]
    sources = json.loads(subprocess.check_output(command))["sources"]
    assert sources["web"]["samples"] == 3 * sources["code"]["samples"] > 0


def refusal(config, state):
    with stoker.Loader(config) as loader, pytest.raises(stoker.StateError) as refused:
        loader.load_state_dict(state)
    return str(refused.value)


def state_of(config):
    with stoker.Loader(config) as loader:
        return loader.state_dict()


def test_a_refused_state_names_the_file_among_many(tmp_path):
    def write(name, rows):
        np.save(tmp_path / f"part-{name}.npy", np.zeros(rows, "int64"))

    for number in range(30):
        write(number, 4)
    config = {"dataset": {"type": "arrays", "fields": {"x": f"{tmp_path}/part-*.npy"}}}
    state = state_of(config)
    write(7, 5)
    assert "the file part-7.npy had 160 bytes and now has 168" in refusal(config, state)
    write(7, 4)
    write("new", 4)
    assert "the file part-new.npy is new" in refusal(config, state)
    (tmp_path / "part-new.npy").unlink()
    (tmp_path / "part-12.npy").unlink()
    assert "the file part-12.npy (160 bytes) is gone" in refusal(config, state)
    for number in range(12):
        write(number, 5)
    assert "30 files of 4800 bytes in all, and there are now 29 of 4736" in refusal(config, state)


def test_a_refused_state_names_an_image_or_a_table(tmp_path):
    config, _ = pictures(tmp_path)
    state = state_of(config | {"cache_dir": "off"})
    (tmp_path / "pictures/dog/004.png").unlink()
    assert "the file dog/004.png (" in refusal(config | {"cache_dir": "off"}, state)
    state = state_of(texts(tmp_path, ["a"]))
    assert "rows.jsonl had 22 bytes and now has 23" in refusal(texts(tmp_path, ["ab"]), state)


def test_ranks_keep_to_their_own_row_groups_and_still_mix_them(tmp_path):
    rows, groups = 12800, 128
    path = tmp_path / "sorted.parquet"
    pq.write_table(pa.table({"n": np.arange(rows)}), path, row_group_size=rows // groups)
    config = {"dataset": {"type": "table", "path": path}, "shuffle": True, "workers": 0}
    parts = []
    for rank in range(8):
        with stoker.Loader(config, batch_size=32, rank=rank, world_size=8) as loader:
            parts.append(np.array(order(loader)))
    assert sorted(np.concatenate(parts)) == list(range(rows))
    group_of = np.stack(parts) * groups // rows
    assert sum(len(set(part)) for part in group_of) <= groups + 8
    steps = group_of.reshape(8, -1, 32).swapaxes(0, 1).reshape(-1, 256)
    assert min(len(set(step)) for step in steps) >= 64
