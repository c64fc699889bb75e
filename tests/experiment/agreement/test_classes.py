import csv
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

import rankwise as rw
from rankwise.experiment.agreement.classes import link


def as_sets(classes):
    return {frozenset(members) for members in classes}


@given(seed=st.integers(0, 2**32), n=st.integers(2, 30), levels=st.sampled_from([1, 2, 4, 1024]))
def test_the_linkage_is_scipys_with_any_ties(seed, n, levels):
    distances = np.random.default_rng(seed).integers(levels, size=n * (n - 1) // 2) / levels
    merges = link(1 - squareform(distances), [f"{at:02}" for at in range(n)])
    assert np.array_equal(merges, linkage(distances, method="complete"))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_degree_at_the_threshold_passes(dtype):
    assert rw.quasi_classes(np.array([[1, 0.7], [0.7, 1]], dtype), ["a", "b"], 0.7) == [["a", "b"]]
    assert rw.quasi_classes(np.array([[1, 0.6999], [0.6999, 1]], dtype), ["a", "b"], 0.7) == [["a"], ["b"]]


@given(seed=st.integers(0, 2**32))
def test_members_all_agree_whatever_the_order(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 9)
    degrees = np.triu(rng.choice([0.5, 0.9, 0.95, 1], size=(n, n)), 1)
    degrees = degrees + degrees.T + np.eye(n)
    names, order = np.array(list("abcdefgh"[:n])), rng.permutation(n)
    classes = rw.quasi_classes(degrees, names.tolist())
    assert sorted(name for members in classes for name in members) == names.tolist()
    for members in classes:
        assert all(degrees[ord(x) - 97, ord(y) - 97] >= 0.9 for x, y in combinations(members, 2))
    assert as_sets(rw.quasi_classes(degrees[np.ix_(order, order)], names[order].tolist())) == as_sets(classes)


def test_an_undefined_measure_joins_no_class():
    degrees = [[1, 1, np.nan], [1, 1, np.nan], [np.nan] * 3]
    assert rw.quasi_classes(degrees, ["a", "b", "c"], 0) == [["a", "b"]]


@pytest.mark.parametrize(
    ("degrees", "names", "message"),
    [
        ([[1, 0.5]], "ab", "square"),
        ([[1, 0.5], [0.6, 1]], "ab", "mirror"),
        ([[1, 50], [50, 1]], "ab", "not from 0 to 1"),
        ([[1, 0.5], [0.5, 1]], "aa", "distinct"),
    ],
)
def test_bad_input(degrees, names, message):
    with pytest.raises(rw.InputError, match=message):
        rw.quasi_classes(degrees, list(names))


@pytest.mark.parametrize(
    ("table", "threshold", "expected"),
    [
        ("whole_lists", 0.75, [[8], [2, 3, 6], [0, 1, 4, 5, 7]]),
        ("whole_lists", 0.9, [[8], [2, 3, 6], [0], [1, 4, 5, 7]]),
        ("top_10", 0.5, [[8], [2, 6], [0, 1, 3, 4, 5, 7]]),
        ("top_10", 0.9, [[8], [0], [1, 4, 5], [2, 6], [3], [7]]),
    ],
)
def test_published_classes(reference_data, table, threshold, expected):
    header, *rows = csv.reader(
        (reference_data / "published_degrees" / f"{table}.csv").read_text().splitlines()
    )
    names = header[1:]
    classes = rw.quasi_classes([list(map(float, row[1:])) for row in rows], names, threshold)
    assert as_sets(classes) == as_sets([names[at] for at in members] for members in expected)
