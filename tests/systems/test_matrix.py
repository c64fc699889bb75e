import numpy as np
import pytest

import rankwise as rw


@pytest.mark.parametrize(
    ("other", "message"),
    [(np.ones((3, 2)), "is 3 × 2"), (np.array([[1, 2, 3], [1, np.nan, 3]]), "row 1, column 1")],
)
def test_a_faulty_matrix_is_named(other, message):
    with pytest.raises(rw.InputError, match=f"'other'.*{message}"):
        rw.compare(scores={"one": np.ones((2, 3)), "other": other})
