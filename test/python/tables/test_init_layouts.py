"""`stoker check PATH` on folders as the hub and Spark lay them out."""

import json
import subprocess

import pyarrow as pa
import pytest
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
