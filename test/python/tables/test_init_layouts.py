"""`stoker check PATH` on folders as the hub and Spark lay them out."""

import json
import subprocess

import pyarrow as pa
import pytest
import stoker
from servers.fixtures import BUILD
from table_rig import write

COMMAND = BUILD.resolve() / "bin/stoker"
README = """---
configs:
- {config_name: absent, data_files: absent/*}
- config_name: en
  data_files: [{split: train_sft, path: en/a*}, {split: test_sft, path: en/b*}]
- {config_name: de, data_files: de/*}
---
"""


def check(path):
    result = subprocess.run([COMMAND, "check", path, "--json"], capture_output=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("ending", ["parquet", "jsonl"])
def test_a_config_and_its_splits_are_chosen(tmp_path, ending):
    (tmp_path / "README.md").write_text(README)
    for name, count in ("en/a", 40), ("en/b", 35), ("de/a", 50):
        write(tmp_path / f"{name}.{ending}", {name[:2]: list(range(count))})
    found = check(tmp_path)
    assert (found["samples"], found["validation"]["samples"]) == (40, 35)


def test_sparks_json_with_its_partitions(tmp_path):
    for lang in "en", "test":
        path = write(tmp_path / f"lang={lang}/part-00000.c000.jsonl", {"id": list(range(20))})
        path.rename(path.with_suffix(".json"))
    (tmp_path / "_SUCCESS").touch()
    assert check(tmp_path)["classes"] == {"lang": {"en": 20, "test": 20}}


@pytest.mark.parametrize("later", [{"a": [1], "b": [None]}, {"a": [1]}])
def test_what_a_later_file_lacks_gets_a_default(tmp_path, later):
    write(tmp_path / "0.parquet", {"a": [1] * 3000, "b": ["x"] * 3000, "c": [1] * 2999 + [None]})
    write(tmp_path / "1.parquet", {**later, "c": [1]})
    assert check(tmp_path)["samples"] == 3001


@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_names_that_fields_cannot_have_together(tmp_path, ending):
    columns = {name: ["x", "y"] for name in ("a", "a.1", "a_offsets")}
    assert check(write(tmp_path / f"t.{ending}", columns))["samples"] == 2


def test_the_numbers_that_pandas_gives_columns_are_no_row(tmp_path):
    assert check(write(tmp_path / "t.csv", {str(i): [0.5] * 9 for i in range(5)}))["samples"] == 9


def test_null_lists_are_left_out_and_labels_in_lists_are_counted(tmp_path):
    tags = {"_type": "List", "feature": {"_type": "ClassLabel", "names": ["x", "y"]}}
    table = pa.table(
        {"v": [[1.0, 2.0], None, [3.0, 4.0]], "tags": [[1, 1, 0], [0], [1]]},
        metadata={"huggingface": json.dumps({"info": {"features": {"tags": tags}}})},
    )
    found = check(write(tmp_path / "t.parquet", table))
    assert (found["samples"], found["classes"]) == (2, {"tags": {"x": 1, "y": 3}})


def first_batch(path, folder):
    """With the config that `init` gives, and that config."""
    config = subprocess.run([COMMAND, "init", path], capture_output=True, check=True).stdout
    (folder / "config.yaml").write_bytes(config)
    options = {"workers": 0, "shuffle": False, "tail": "keep", "framework": "numpy"}
    with stoker.Loader(folder / "config.yaml", **options) as loader:
        return next(iter(loader)), config.decode()


@pytest.mark.parametrize(("ending", "width"), [("parquet", 1100), ("arrow", 1100), ("csv", 4200)])
def test_the_numbers_of_a_wide_table_become_one_vector(tmp_path, ending, width):
    columns = {f"x{i}": [i, None if i == 7 else 0.5] for i in range(width)}
    columns |= {"label": [3, 4], "note": ["a", None]}
    batch, _ = first_batch(write(tmp_path / f"k=a/t.{ending}", columns), tmp_path)
    assert batch["features"][0].tolist() == list(range(width))
    assert (batch["label"].tolist(), batch["note"]) == ([3, 4], ["a", ""])
    assert "k" in batch


def test_a_wide_table_of_nothing_but_nested_numbers(tmp_path):
    path = write(tmp_path / "t.parquet", {"s": [{str(i): i % 2 == 0 for i in range(1100)}]})
    assert first_batch(path, tmp_path)[0]["features"].tolist() == [[1, 0] * 550]


def test_columns_that_do_not_fit_are_counted(tmp_path):
    columns = {f"t{i}": pa.array([i], pa.timestamp("ms")) for i in range(1030)}
    batch, config = first_batch(write(tmp_path / "t.arrow", columns), tmp_path)
    assert len(batch) == 1023 and "# 7 more columns are left out" in config


def test_partitions_in_a_bucket(tmp_path, server):
    for lang in "en", "de":
        write(tmp_path / f"data/lang={lang}/0.jsonl", {"id": list(range(20))})
    assert check("s3://data")["classes"] == {"lang": {"de": 20, "en": 20}}
