"""The shapes of lists, tensors and images."""

import numpy as np
import pyarrow as pa
import pytest
import stoker
from table_rig import TYPED, column, open_table, write

GROUPS = 300  # more than are all measured


def shape_of(path):
    with open_table(path) as loader:
        return tuple(next(iter(loader))["v"].shape[1:]) or "ragged"


@pytest.mark.parametrize("ending", TYPED)
@pytest.mark.parametrize(
    ("usual", "odd", "shape"),
    [
        ([1, 2, 3], [4, 5, 6], (3,)),
        ([1, 2, 3], [1, 2], "ragged"),
        ([1, 2, 3], [], "ragged"),
        ([[1, 2]], [[1, 2], [3, 4]], (2,)),
        ([[1, 2]], [[1, 2, 3]], "ragged"),
    ],
)
def test_one_odd_list_in_a_large_table_is_no_bad_sample(tmp_path, ending, usual, odd, shape):
    rows = [odd if i == 77 else usual for i in range(2 * GROUPS)]
    path = write(tmp_path / f"t.{ending}", {"v": rows}, rows=2)
    assert shape_of(path) == shape
    assert column(path, "v") == rows


@pytest.mark.parametrize("ending", TYPED)
@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 2, 3, 1)])
def test_a_tensor_has_its_shape(tmp_path, ending, axes):
    stored = np.arange(5 * 24, dtype="int16").reshape(5, 2, 3, 4)
    kind = pa.fixed_shape_tensor(pa.int16(), [2, 3, 4], permutation=[a - 1 for a in axes[1:]])
    flat = pa.FixedSizeListArray.from_arrays(stored.ravel(), 24)
    tensors = pa.ExtensionArray.from_storage(kind, flat)
    expected = stored.transpose(axes).tolist()
    lists = pa.ListArray.from_arrays([0, 2, 2, 3, 4, 5], tensors)
    path = write(tmp_path / f"t.{ending}", {"v": tensors, "many": lists})
    assert column(path, "v") == expected
    assert column(path, "many")[:3] == [expected[:2], [], expected[2:3]]
    assert column(path, "v", fields={"v": "many.0"}, where={"v.0": 0}) == expected[:1]
    other = write(tmp_path / f"u.{ending}", {"v": flat, "many": lists})
    with pytest.raises(stoker.ConfigError, match="other shapes of tensors"):
        column([path, other], "v")
