import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau

import rankwise as rw
from rankwise.compute import kernels
from rankwise.compute.discordance import Penalties, degrees
from rankwise.compute.lists import Lists
from tests.compute import reference


@pytest.mark.parametrize(
    ("a", "b", "options", "expected"),
    [
        ([6, 5, 4, 3, 2, 1], [5, 6, 1, 4, 3, 2], {}, 11 / 15),
        ([6, 5, 4, 3, 2, 1], [5, 6, 1, 4, 3, 2], {"k": 3}, 2 / 3),
        ([6, 5, 4, 3, 2, 1], [5, 6, 1, 4, 3, 2], {"k": 2}, 0),
        ([6, 5, 4, 3, 2, 1], [5, 6, 1, 4, 3, 2], {"k": 1}, 0),
        ([6, 5, 4, 3, 2, 1], [6, 2, 1, 5, 4, 3], {"k": 3}, 2 / 5),
        ([6, 5, 4, 3, 2, 1], [6, 2, 1, 5, 4, 3], {"k": 3, "p_missing": 0.5}, 1 / 2),
        ([1, 1, 2, 3, 3], [1, 2, 2, 3, 4], {"k": "all"}, 17 / 20),
        ([3, 2, 2, 1], [4, 3, 2, 1], {"k": 2}, 5 / 6),
        ([1, 2, 3], [5, 5, 5], {}, 1 / 2),
        ([5, 5, 5], [5, 5, 5], {}, 1),
        ([7], [3], {}, 1),
        ([0.0, -0.0, 1], [2, 2, 3], {}, 1),
        ([2**60, 2**60 + 1], [1, 2], {}, 1),
        ([1.7e308, -1.7e308, 5e-324, 0], [4, 1, 3, 2], {}, 1),
    ],
)
def test_known_degrees(a, b, options, expected):
    assert rw.degree(a, b, **options) == pytest.approx(expected, abs=1e-15)


@pytest.mark.filterwarnings("error")
def test_a_long_row_of_mostly_infinite_scores_sorts_without_a_warning():
    scores = np.where(np.arange(140_000) % 11, -np.inf, np.arange(140_000.0))
    assert np.array_equal(kernels.ordering.sort_rows(scores[None])[1][0], np.sort(scores)[::-1])


def test_counts_past_32_bits():
    a, b = np.repeat([[0, 0], [1, 1], [0, 1], [1, 0]], [60_000, 60_000, 40_000, 40_000], axis=0).T
    assert rw.degree(a, b) == pytest.approx(135999 / 199999, abs=1e-15)


@pytest.mark.parametrize("batch", range(4))
@given(
    seed=st.integers(0, 2**32), p=st.sampled_from([0, 0.3, 0.5, 1]), p_missing=st.sampled_from([0, 0.5, 1])
)
def test_equals_pair_by_pair_count(batch, seed, p, p_missing):
    rng = np.random.default_rng([batch, seed])
    n = rng.integers(1, [6, 20, 40, 90][batch])
    a, b = (rng.integers(rng.choice([1, 2, 5, n, 3 * n]), size=n).astype(float) for _ in "ab")
    for k in (None, 1, *rng.integers(1, n + 2, size=2)):
        assert rw.degree(a, b, k, p, p_missing) == pytest.approx(
            reference.degree(a, b, k, p, p_missing), abs=1e-12
        )


@given(seed=st.integers(0, 2**32))
def test_short_lists_are_counted_alike_without_the_kernels(seed):
    rng = np.random.default_rng(seed)
    runs = [
        [{item: rng.integers(3) for item in rng.permutation(9)[: rng.integers(8)]} for _ in range(4)]
        for _ in "abc"
    ]
    lists = [
        Lists.from_entries(
            4,
            *np.array([(at, *entry) for at, one in enumerate(run) for entry in one.items()], int)
            .reshape(-1, 3)
            .T,
        )
        for run in runs
    ]
    lists = [Lists(each.offsets, each.codes, each.scores.astype(float)) for each in lists]
    pairs = [(0, 1), (2, 0), (1, 1)]
    expected = [
        [reference.degree_of_lists(runs[a][at], runs[b][at], 0.3, 0.6) for a, b in pairs] for at in range(4)
    ]
    for loaded in (False, True):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(kernels, "are_loaded", lambda loaded=loaded: loaded)
            np.testing.assert_allclose(
                degrees(lists, pairs, 9, [False] * 3, Penalties(0.3, 0.6))[0], expected, atol=1e-12
            )


@pytest.mark.parametrize("n", [63, 64, 65, 1024, 2049, 32_767, 32_768, 32_769, 300_000])
def test_is_kendalls_tau_without_ties_at_every_size_of_counter(n):
    a, noise = np.random.default_rng(n).normal(size=(2, n))
    expected = (1 + kendalltau(a, a + noise).statistic) / 2
    assert rw.degree(a, a + noise) == pytest.approx(expected, abs=1e-12)
    assert rw.degree(a, -a) == 0


def test_counts_beyond_four_levels():
    n = 4_200_000
    codes = np.arange(n, dtype=np.int32)[None]
    assert kernels.inversions.count_inversions(codes, np.roll(codes, 1000)) == [1000 * (n - 1000)]


@pytest.mark.parametrize("levels", [3, 500, 40_000])
def test_long_lists_with_ties_match_a_contingency_table(levels):
    rng = np.random.default_rng(levels)
    a = rng.integers(levels, size=20_000)
    b = a + rng.integers(levels, size=len(a))

    def tied(*columns):
        counts = np.unique(np.c_[columns], axis=0, return_counts=True)[1]
        return (counts * (counts - 1) // 2).sum()

    pairs = len(a) * (len(a) - 1) // 2
    surplus = kendalltau(a, b).statistic * np.sqrt(float(pairs - tied(a)) * (pairs - tied(b)))
    assert rw.degree(a, b) == pytest.approx(0.5 + (surplus + tied(a, b)) / pairs / 2, abs=1e-12)


@pytest.mark.parametrize("levels", [(1, 1), (1, 5), (7, 40), (2, 1024), (2, 1025), (100, 100)])
def test_the_table_of_few_scores_gives_what_sorting_gives(monkeypatch, levels):
    rng = np.random.default_rng(levels)
    a, b = (rng.permutation(5000) % n * rng.choice([-1e-300, 0.1]) for n in levels)
    a = np.where(a == 0, rng.choice([0.0, -0.0], len(a)), a)
    from_table = rw.degree(a, b, p=0.3)
    monkeypatch.setattr(kernels.levels, "few_levels", lambda values: None)
    assert from_table == rw.degree(a, b, p=0.3)


@pytest.mark.parametrize("kind", ["long tails", "narrow with an outlier", "largest floats"])
def test_long_rows_sort_as_in_numpy(kind):
    noise = np.random.default_rng(0).normal(size=(1, 140_000))
    values = {"long tails": noise**9, "largest floats": np.tanh(noise) * 1.7e308}.get(kind, 1 + noise * 1e-12)
    values[0, :3] = 0.0, -0.0, 1e9
    codes, ordered = kernels.ordering.sort_rows(values)
    assert (np.sort(codes) == np.arange(values.shape[1])).all()
    assert (ordered == values[0, codes]).all()
    assert (ordered == -np.sort(-values)).all()


@given(seed=st.integers(0, 2**32), kind=st.sampled_from(["ties", "outlier", "last bits", "wide"]))
def test_sort_equals_numpy(seed, kind):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(2, rng.integers(1, 3000)))
    values = {"ties": values.round(), "last bits": 1 + values * 1e-15, "wide": values**51}.get(kind, values)
    if kind == "outlier":
        values[:, 0] = 1e200
    codes, ordered = kernels.ordering.sort_rows(values)
    assert (np.sort(codes) == np.arange(values.shape[1])).all()
    assert (ordered == np.take_along_axis(values, codes, axis=1)).all()
    assert (ordered == -np.sort(-values)).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [1, 2, 3]), "a has 2 scores and b has 3"),
        (([1, np.nan], [1, 2]), r"a\[1\] is NaN"),
        (([1, 2], [np.inf, 2]), r"b\[0\] is infinite"),
        (([], []), "non-empty"),
        (([[1, 2]], [[1, 2]]), "shape"),
        ((["x"], ["y"]), "real numbers"),
        (([1, 2], [1, 2], 0), "k must be"),
        (([1, 2], [1, 2], 1.5), "k must be"),
        (([1, 2], [1, 2], None, 2), "p must be from 0 to 1"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(rw.InputError, match=message):
        rw.degree(*arguments)
