"""Each sample keeps its own target, across shards and across the sources of a mix."""

import numpy as np


def test_globs_pair_shards_by_their_numbers(stoker):
    for n in range(11):
        np.save(stoker.folder / f"x{n}.npy", np.full(2, n))
        np.save(stoker.folder / f"y{n:02}.npy", np.full(2, n))
    dataset = {"type": "arrays", "fields": {"x": "x*.npy", "y": "y*.npy"}}
    (batch,) = stoker.batches({"dataset": dataset, "batch_size": 22})
    in_text_order = np.repeat(sorted(range(11), key=str), 2).tolist()
    assert batch["x"].tolist() == batch["y"].tolist() == in_text_order


def test_a_mix_warns_when_it_sorts_numbered_classes_as_text(stoker):
    (stoker.folder / "a.csv").write_text("c\n8\n9\n")
    (stoker.folder / "b.csv").write_text("c\n10\n11\n")

    def messages(**keys):
        source = {"type": "table", "weight": 1, "fields": {"c": {"as": "class", **keys}}}
        sources = [{**source, "path": path} for path in ("a.csv", "b.csv")]
        result = stoker.run("dump", {"dataset": {"type": "mix", "datasets": sources}})
        assert result.returncode == 0, result.stderr
        return result.stderr

    assert '`classes: "{8..11}"` in every source' in messages()
    assert "sorted as text" not in messages(classes="{8..11}")
