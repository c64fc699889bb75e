import math
from itertools import permutations

import numpy as np
import pytest

import rankwise as rw
from rankwise.measures.catalogue import ROWS
from scripts.catalogue_page import PAGE, page
from tests.commands.explain.samples import as_closeness, random_data

DATA = random_data(n=60)


def test_a_length_is_constant_within_float32_rounding_and_no_further():
    unit = DATA["signed"].astype(np.float32)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    result = rw.explain("cosine", "l2", data=unit)
    assert (result.holds, result.counterexample) == (True, None)
    unit[-1] *= 1.0001
    assert rw.explain("cosine", "l2", data=unit).holds is False


def test_only_the_items_need_one_length_but_then_no_function_links_the_scores():
    result = rw.explain("cosine", "l2", data=DATA["signed_one_length"], queries=DATA["positive"], at=0.3)
    assert (result.holds, result.translation.method) == (True, "quantiles")


def test_a_condition_is_checked_on_every_row():
    data = np.random.default_rng(0).integers(0, 2, (30_000, 4), dtype=np.uint8)
    assert rw.explain("l1", "l2", data=data).holds is True
    data[-1, 0] = 2
    assert "row 29999 holds 2" in rw.explain("l1", "l2", data=data).summary


def test_a_zero_vector_breaks_what_unit_would_give():
    data = np.concatenate([DATA["signed"], np.zeros((1, 8))])
    result = rw.explain("cosine", "l2@unit", data=data)
    assert (result.relation, result.holds) == ("always", False)
    assert "60" in result.counterexample.ids
    assert rw.explain("cosine", "dot@unit", data=data).holds is True


@pytest.mark.parametrize("second", ["l2", "chebyshev", lambda x, y: np.abs(x - y).max()])
def test_real_items_are_named_and_really_disagree(second):
    data, ids = DATA["signed"], [f"doc{row}" for row in range(60)]
    example = rw.explain("cosine", second, data=data, ids=ids).counterexample
    query, a, b = (data[ids.index(name)] for name in example.ids)
    assert len(set(example.ids)) == 3
    np.testing.assert_array_equal([query, a, b], [example.query, example.a, example.b])
    assert np.diff(rw.scores("cosine", [query], [a, b])) < 0 > np.diff(rw.scores(second, [query], [a, b]))


@pytest.mark.parametrize(
    ("first", "second", "at", "expected"),
    [
        ("cosine", "l2", 0.8, math.sqrt(0.4)),
        ("l2", "cosine", 1, 0.5),
        ("cosine", "l2", 1, 0),
        ("cosine", "angular", 0, 0.5),
        ("dot", "poly(degree=3,offset=1)", -3, -8),
        ("poly(degree=2,offset=1)", "dot", 9, 2),
        ("poly(degree=2,offset=1)", "poly(degree=4,offset=1)", 3, 9),
        ("gaussian(sigma=2)", "l2", math.exp(-0.5), 2),
        ("laplacian(sigma=2)", "l1", 1, 0),
        ("jaccard", "dice", 0.5, 2 / 3),
        ("matching", "rogers_tanimoto", 0.5, 1 / 3),
        ("l2", "hamming", 3, 9),
        ("intersection", "l1", 0.75, 0.5),
    ],
)
def test_thresholds_through_a_link(first, second, at, expected):
    assert rw.explain(first, second, at=at).threshold == pytest.approx(expected, rel=1e-12, abs=1e-12)


@pytest.mark.parametrize(
    ("kind", "specs"),
    [
        ("positive_one_length", ["cosine", "dot", "gaussian", "npoly", "poly(degree=2)", "npoly(degree=2)"]),
        ("binary", ["l1", "l2", "minkowski", "matching", "rogers_tanimoto"]),
        ("one_sum", ["intersection", "laplacian"]),
    ],
)
def test_a_translated_threshold_is_the_score_of_the_same_pair(kind, specs):
    data = DATA[kind]
    scores = {spec: rw.scores(spec, data[:1], data)[0, 1] for spec in specs}
    for first, second in permutations(specs, 2):
        result = rw.explain(first, second, data=data, at=scores[first])
        assert result.translation.method == "link"
        assert result.threshold == pytest.approx(scores[second], rel=1e-9), (first, second)


def test_thresholds_by_quantiles():
    data = DATA["signed"]
    result = rw.explain("cosine", "l1", data=data, at=0.5)
    others = ~np.eye(len(data), dtype=bool)
    before = rw.scores("cosine", data, data)[others] >= 0.5
    after = as_closeness("l1", rw.scores("l1", data, data)[others]) >= -result.threshold
    assert result.translation.n_passing == before.sum() == after.sum()
    assert result.translation.n_changed == (before != after).sum() > 0
    assert rw.explain("cosine", "l1", data=data, at=0.9999).threshold is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cosin"], "Did you mean 'cosine'"),
        (["cosine", "--at", "0.5"], "Name the second"),
        (["cosine", "l1", "--at", "0.5"], "needs --data"),
        (["cosine", "l2", "--at", "1.5"], "runs from -1 to 1"),
        (["l2", "cosine", "--at", "nan"], "finite"),
        (["gaussian", "l2", "--at", "0.5"], "sigma"),
        (["matching", "hamming", "--at", "0.5"], "width"),
        (["cosine", "l2", "--queries", "q.npy"], "--queries needs --data"),
        (["hamming@binary@rescore(40)", "cosine"], "rankwise compare"),
        (["learned(path='absent.npz')", "l2"], "no such model"),
    ],
)
def test_bad_usage(cli, arguments, message):
    outcome = cli("explain", *arguments)
    assert outcome.code == 2
    assert message in outcome.err


def test_data_outside_the_domain_is_refused_even_for_a_proved_pair():
    with pytest.raises(rw.InputError, match="@binary"):
        rw.explain("jaccard", "dice", data=DATA["positive"])


def test_the_command(cli, tmp_path):
    np.save(tmp_path / "v.npy", DATA["signed"])
    assert "l2 ≤ 0.6325" in cli("explain", "cosine", "l2", "--at", 0.8).out
    report = tmp_path / "report.html"
    two = cli("explain", "dot", "l2", "--data", tmp_path / "v.npy", "--json", "--html", report).json
    assert (two["kind"], two["relation"], two["holds"], two["threshold"]) == (
        "explain",
        "conditional",
        False,
        None,
    )
    assert two["counterexample"]["a"] in DATA["signed"].tolist()
    assert "does not hold" in report.read_text()
    one = cli("explain", "sqeuclidean", "--json").json
    assert (one["class"], one["axioms"]["triangle"]["holds"]) == ("dissimilarity", False)
    assert one["engines"]["FAISS"] == {"name": "METRIC_L2", "returns": "l2²"}
    sets = cli("explain", "hausdorff", "hausdorff(align=translation)", "--json").json
    assert np.ndim(sets["counterexample"]["query"]) == 2


def test_the_catalogue_is_listed(cli):
    assert [row["name"] for row in cli("measures", "--json").json["measures"]] == [row.name for row in ROWS]
    printed = cli("measures").out
    assert all(row.name in printed for row in ROWS)
    assert max(map(len, printed.splitlines())) <= 80


def test_the_catalogue_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "Run: python -m scripts.catalogue_page"


@pytest.mark.filterwarnings("error")
def test_very_small_and_very_large_values():
    tiny = DATA["signed"] * 1e-170
    assert rw.explain("cosine", "l1", data=tiny).counterexample.ids
    assert rw.explain("cosine", "l2@unit", data=tiny).holds is True
    with pytest.raises(rw.InputError, match=r"not a score|infinite score"):
        rw.explain("dot", "poly(degree=2)", data=DATA["signed"] * 1e200)
