import pytest

pytest.register_assert_rewrite("objects_rig")
