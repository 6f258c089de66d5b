"""An error about a file that a table names gives the row once, and the file once."""

import pytest
import stoker
from table_rig import EVERY_FORMAT, write

USES = [{"as": "image"}, {"as": "array", "dtype": "float32", "shape": [2]}]


@pytest.mark.parametrize("ending", EVERY_FORMAT)
@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("is_mixed", [False, True])
def test_a_file_that_is_missing(tmp_path, ending, use, is_mixed):
    path = write(tmp_path / f"a, b/t.{ending}", {"f": ["absent.x"]})
    table = {"type": "table", "path": str(path), "fields": {"f": use}}
    dataset = {"type": "mix", "datasets": [table | {"weight": 1}]} if is_mixed else table
    with pytest.raises(stoker.Error) as caught, stoker.Loader(dataset=dataset, workers=0) as loader:
        next(iter(loader))
    assert (str(caught.value).count(path.name), str(caught.value).count("absent.x")) == (1, 1)
