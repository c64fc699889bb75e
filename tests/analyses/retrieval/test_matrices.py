import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankwise as rw
from rankwise.compute.source import Request
from rankwise.data.ids import Ids
from rankwise.data.rows import ArrayRows
from rankwise.rankers.matrix import MatrixRankings


def fetched(matrix, depth, cut_ties):
    rankings = MatrixRankings({"m": ArrayRows(matrix, "m")}, Ids(matrix.shape[1]), Ids(len(matrix)))
    (block,) = rankings.fetch(Request(np.array([1, 0]), depth, cut_ties, 1 << 20))
    return block.lists[0]


@given(st.integers(0, 10**6), st.sampled_from([None, 1, 3, 30, 99]), st.booleans())
def test_lists_hold_the_items_with_fewer_than_k_better_ones(seed, depth, cut_ties):
    matrix = np.random.default_rng(seed).integers(12, size=(2, 40)).astype(np.uint8)
    lists = fetched(matrix, depth, cut_ties)
    for place, row in enumerate(matrix[::-1].astype(int)):
        ranked = np.argsort(-row, kind="stable")
        kept = ranked[:depth] if cut_ties else [i for i in ranked if (row > row[i]).sum() < (depth or 40)]
        assert set(lists.codes[lists.owners == place]) == set(kept)
        assert lists.scores[lists.owners == place].tolist() == row[kept].tolist()


@pytest.mark.parametrize(
    ("other", "message"),
    [(np.ones((3, 2)), "is 3 × 2"), (np.array([[1, 2, 3], [1, np.nan, 3]]), "row 1, column 1")],
)
def test_a_faulty_matrix_is_named(other, message):
    with pytest.raises(rw.InputError, match=f"'other'.*{message}"):
        rw.compare(scores={"one": np.ones((2, 3)), "other": other})
