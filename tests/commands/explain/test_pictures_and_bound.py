import numpy as np
import pytest

import rankwise as rw
from tests.browser import browser, open_page  # noqa: F401

FAMILY = ["dot", "l2", "npoly", "npoly(degree=1,offset=9)", "poly"]


def uneven(seed, spread, n=40):
    """Few directions, so that cosines tie, and lengths that reach both ends of their range."""
    random = np.random.default_rng(seed)
    directions = random.integers(-2, 3, (n, 3)) + np.array([0.5, 0, 0])
    lengths = (1 + seed) * (1 + spread * random.choice([0, 0.5, 1], n))
    return directions * (lengths / np.linalg.norm(directions, axis=1))[:, None]


def charts(result):
    return {chart.name: chart for chart in result._charts}


@pytest.mark.parametrize("measure", FAMILY)
@pytest.mark.parametrize(("seed", "spread"), [(0, 0.01), (1, 0.2), (2, 3)])
def test_the_bound_counts_the_pairs_that_some_lengths_could_swap(measure, seed, spread):
    items, queries = uneven(seed, spread), uneven(seed + 1, 1, n=3)
    bound = rw.explain("cosine", measure, data=items, queries=queries).length_bound
    result = rw.compare(items, queries=queries, measures=["cosine", measure], k="all").to_dict()
    assert bound.degree <= result["depths"][0]["degree"][0][1] + 1e-12

    lengths = np.linalg.norm(items, axis=1)
    tried = np.linspace(lengths.min(), lengths.max(), 200)[:, None, None] * (items / lengths[:, None])
    scores = rw.scores(measure, queries, tried.reshape(-1, 3)).reshape(3, 200, -1) * (
        -1 if measure == "l2" else 1
    )
    apart = scores.min(axis=1)[:, :, None] > scores.max(axis=1)[:, None, :] + 1e-9
    assert bound.degree == pytest.approx(apart.sum() / (3 * 40 * 39 / 2), abs=0.002)


def test_lengths_may_grow_as_uneven_as_the_bound_allows():
    random = np.random.default_rng(0)
    directions = random.normal(size=(60, 5))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)

    def bound_at(ratio):
        items = directions * (20 * ratio ** np.linspace(-0.5, 0.5, 60))[:, None]
        return rw.explain("npoly", "cosine", data=items, queries=directions[:9] + 3).length_bound

    allowed = bound_at(1.5).ratio_allowed
    assert bound_at(allowed).degree >= 0.9 > bound_at(allowed * 1.05).degree
    assert rw.explain("npoly", "cosine", data=1e6 * uneven(0, 1)[:5]).length_bound.ratio_allowed == 1000


@pytest.mark.parametrize("measure", ["l1", "poly(degree=2)", "gaussian", "l2@center", "angular"])
def test_no_bound_is_claimed_for_other_measures(measure):
    assert rw.explain("cosine", measure, data=uneven(0, 0.2)).length_bound is None


def test_compare_says_why_npoly_follows_cosine():
    items = np.random.default_rng(0).normal(size=(80, 6)) * 30
    notes = rw.compare(items, measures=["cosine", "npoly", "dot"]).notes
    (message,) = [note.message for note in notes if note.code == "length_bound"]
    assert "npoly" in message
    assert "at least 0.9" in message


def test_level_lines_are_level():
    chart = charts(rw.explain("l1", "cosine"))["level_lines"]
    *lines, query, marks = (np.column_stack([one.x, one.y]) for one in chart.series)
    for name, points in zip(("l1", "cosine"), lines, strict=True):
        scores = rw.scores(name, query, points[points.sum(axis=1) > 1])[0]
        assert np.abs(scores[:, None] - rw.scores(name, query, marks)).min(axis=1).max() < 0.03
    with pytest.raises(rw.InputError, match="points of the plane"):
        rw.explain("jaccard", "dice").plot_level_lines()


def test_the_pictures_mark_each_top_k_of_the_whole_collection():
    items, query = np.random.default_rng(0).random((2000, 4)), np.array([[1.0, 2, 0, 1]])
    plots = charts(rw.explain("dot", "l2", data=items, queries=query, k=7))
    marked = [one for one in plots["length_and_angle"].series if "both" in one.label or "of dot" in one.label]
    top = items[np.argsort(-items @ query[0])[:7]]
    lengths = np.linalg.norm(top, axis=1)
    angles = np.degrees(np.arccos(top @ query[0] / lengths / np.linalg.norm(query)))
    assert sorted(np.concatenate([one.y for one in marked])) == pytest.approx(sorted(lengths))
    assert sorted(np.concatenate([one.x for one in marked])) == pytest.approx(sorted(angles))
    assert max(max(one.x) for one in plots["scores"].series) == pytest.approx(top[0] @ query[0])


def test_the_report_draws_the_plane_undistorted(cli, open_page, tmp_path):  # noqa: F811
    np.save(tmp_path / "items.npy", uneven(0, 1))
    cli("explain", "cosine", "l2", "--data", tmp_path / "items.npy", "-k", 3, "--html", tmp_path / "a.html")
    visit = open_page(tmp_path / "a.html")
    plane, *others = (area.bounding_box() for area in visit.page.locator(".rw-area").all())
    assert (plane["width"], len(others)) == (pytest.approx(plane["height"], abs=2), 2)
    assert (visit.errors, visit.requests) == ([], [])
