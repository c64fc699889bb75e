import numpy as np
import pytest

import rankwise as rw
from rankwise.compute import kernels


def sets(count, seed, dim=5, whole=False):
    random = np.random.default_rng(seed)
    drawn = [random.normal(size=(random.integers(1, 21), dim)) for _ in range(count)]
    return [np.round(points) for points in drawn] if whole else drawn


def maxsim(queries, items):
    return np.array([[(query @ item.T).max(axis=1).sum() for item in items] for query in queries])


@pytest.mark.parametrize("dim", [1, 5, 700])
def test_scores_follow_the_definition_wherever_a_pair_stands(dim):
    queries, items = sets(7, 0, dim), sets(40, 1, dim)
    scores = rw.scores("maxsim", queries, items)
    np.testing.assert_allclose(scores, maxsim(queries, items), atol=1e-10)
    assert (rw.scores("maxsim", queries[:0:-1], items[::-1]) == scores[:0:-1, ::-1]).all()


@pytest.mark.parametrize("scale", [1, 1e-200, 1e-60, 1e60, 1e200])
@pytest.mark.parametrize("gap", [0, 1e-9, 1e-7, 1e-5, 1e-4, 1e-3])
def test_points_that_rough_dots_cannot_tell_apart(scale, gap):
    queries, items = sets(7, 0, 40), [scale * (points[0] + gap * points) for points in sets(30, 1, 40)]
    np.testing.assert_allclose(
        rw.scores("maxsim", queries, items) / scale, maxsim(queries, items) / scale, rtol=0, atol=1e-12
    )


@pytest.mark.parametrize("whole", [False, True])
def test_sets_longer_than_one_call_and_points_of_any_length(whole, monkeypatch):
    queries, items = sets(12, 0, whole=whole), sets(40, 1, whole=whole)
    items = [points * 10.0 ** -np.arange(len(points))[:, None] for points in items[:20]] + items[20:]
    at_once = rw.scores("maxsim", queries, items)
    np.testing.assert_allclose(at_once, maxsim(queries, items), rtol=0, atol=1e-12)
    monkeypatch.setattr(kernels.sets, "_POINTS_AT_ONCE", 7)
    monkeypatch.setattr(kernels.sets, "_DOTS_AT_ONCE", 1)
    assert (rw.scores("maxsim", queries, items) == at_once).all()


@pytest.mark.parametrize("step", ["binary", "int8", "unit", "center", "dims(2)"])
def test_a_step_treats_each_point_as_it_would_a_vector(step):
    queries, items = sets(3, 0), sets(9, 1)
    edges = np.cumsum([0, *map(len, items)])[:-1]
    dots = [rw.scores(f"dot@{step}", query, np.vstack(items)) for query in queries]
    expected = [np.maximum.reduceat(each, edges, axis=1).sum(axis=0) for each in dots]
    np.testing.assert_allclose(rw.scores(f"maxsim@{step}", queries, items), expected, atol=1e-10)


def test_a_search_keeps_ties_whole():
    queries, items = sets(5, 0, 2, whole=True), sets(80, 1, 2, whole=True)
    run = rw.search(items, "maxsim", queries=queries, k=4).run
    for found, scores in zip(run.values(), maxsim(queries, items), strict=True):
        assert found == {str(row): score for row, score in enumerate(scores) if score >= np.sort(scores)[-4]}


def test_quantised_sets_are_compared_with_their_bytes():
    items = [points[:1].repeat(2 + at % 2 * 2, axis=0) for at, points in enumerate(sets(60, 0, 16))]
    result = rw.compare(items, ["maxsim", "maxsim@int8", "maxsim@binary", "maxsim@binary@rescore(59)"], k=5)
    assert [each.bytes for each in result.verdicts] == [3 * 64, 3 * 16, 3 * 2, 3 * 2]
    assert result.degrees()[0, 3] == 1 > result.degrees()[0, 2]


def test_it_is_explained_and_an_overflow_is_refused():
    assert "maxsim" in rw.explain("maxsim").summary
    assert "maxsim@int8" in rw.explain("maxsim", "maxsim@int8", data=sets(30, 0)).summary
    with pytest.raises(rw.InputError, match="infinite score"):
        rw.scores("maxsim", [[[1e200]]], [[[1.0], [1e200]]])
