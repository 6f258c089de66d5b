"""JAX compiles for each shape, and ragged fields have a new one in almost every batch."""

import json

import numpy as np
import pytest
import stoker
from native_rig import in_own_process

ROWS = [[row + 0.5] * (row + 1) for row in range(80)]


@in_own_process
def test_ragged_fields_do_not_compile_for_each_shape(tmp_path):
    import jax
    from stoker._jax import Jax

    events = []
    jax.monitoring.register_event_duration_secs_listener(lambda name, *_, **__: events.append(name))

    def compilations():
        count = sum("backend_compile" in name for name in events)
        events.clear()
        return count

    lines = [json.dumps({"x": row, "ids": list(map(int, row))}) + "\n" for row in ROWS]
    (tmp_path / "rows.jsonl").write_text("".join(lines))
    fields = {
        "x": {"from": "x", "as": "array", "dtype": "float32"},
        "ids": {"from": "ids", "as": "array", "dtype": "int64"},
    }
    dataset = {"type": "table", "path": tmp_path / "rows.jsonl", "fields": fields}
    config = {"dataset": dataset, "batch_size": 2, "workers": 0}
    expected = list(stoker.Loader(config))

    with pytest.warns(stoker.LoaderWarning, match="32 shapes.*round_ragged=True"):
        exact = list(stoker.Loader(config, framework="jax"))
    assert [batch["ids"].shape for batch in exact] == [batch["ids"].shape for batch in expected]
    assert compilations() == 0

    total = jax.jit(lambda batch: batch["x"].sum())
    for batch, plain in zip(
        stoker.Loader(config, framework="jax", round_ragged=True), expected, strict=True
    ):
        assert float(total(batch)) == plain["x"].sum()
        np.testing.assert_array_equal(batch["ids_offsets"], plain["ids_offsets"])
        np.testing.assert_array_equal(np.asarray(batch["ids"])[: len(plain["ids"])], plain["ids"])
    assert compilations() == 7  # for 4, 8 and so on to 256 values

    # What a GPU batch goes through.
    framework = Jax(round_ragged=False)
    for name, dtype in ("x", "float32"), ("ids", "int64"):
        convert = framework.varying_converter(name, dtype, "cuda:0", is_ragged=True)
        copies = [convert(batch[name]) for batch in stoker.Loader(config, framework="dlpack")]
        for copy, plain in zip(copies, expected, strict=True):
            np.testing.assert_array_equal(copy, plain[name])
    framework.close()
    assert compilations() == 0


def test_only_jax_rounds():
    with pytest.raises(stoker.ConfigError, match='round_ragged needs framework="jax"'):
        stoker.Loader(round_ragged=True)
