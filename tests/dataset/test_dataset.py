import numpy as np
import pytest

from rankwise.boundary.dataset import open_dataset
from rankwise.boundary.inputs import Inputs
from rankwise.compute.executor import local_executor


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("seed", range(3))
def test_rows_share_a_group_exactly_if_they_are_equal(seed, dtype):
    rng = np.random.default_rng(seed)
    distinct = rng.normal(size=(900, 600)).astype(dtype)
    distinct[0] = 0  # It takes another way to its length, and must not take its block's rows along.
    distinct[1:50] = -distinct[50:99]  # Other rows of the same length.
    rows = rng.permutation(np.append(np.arange(900), rng.integers(1, 900, 150)))
    groups = open_dataset(Inputs(distinct[rows]), local_executor(2)).duplicate_groups
    assert np.array_equal(groups[:, None] == groups, rows[:, None] == rows)
