import numpy as np
import pytest
from scipy.spatial.distance import cdist

import rankwise as rw
from rankwise.measures.catalogue import ROWS
from rankwise.measures.measure import parse_measure

RNG = np.random.default_rng(0)
SIGNED = RNG.normal(size=(11, 70)), RNG.normal(size=(103, 70))
POSITIVE = tuple(np.maximum(each, 0) for each in SIGNED)
BINARY = tuple((each > 0).astype(float) for each in SIGNED)


def shares(rows):
    return rows / rows.sum(axis=1, keepdims=True)


def by_pair(formula):
    return lambda queries, items: np.array([[formula(q, x) for x in items] for q in queries])


def poly(x, y):
    return (x @ y + 2) ** 5


FORMULAS = {
    "l1": (SIGNED, lambda q, x: cdist(q, x, "cityblock")),
    "l2": (SIGNED, cdist),
    "sqeuclidean": (SIGNED, lambda q, x: cdist(q, x, "sqeuclidean")),
    "chebyshev": (SIGNED, lambda q, x: cdist(q, x, "chebyshev")),
    **{
        f"minkowski(p={p})": (SIGNED, lambda q, x, p=p: cdist(q, x, "minkowski", p=p))
        for p in (0.5, 1, 1.5, 2, 2.7, 3, 70, np.inf)
    },
    "dot": (SIGNED, lambda q, x: q @ x.T),
    "cosine": (SIGNED, lambda q, x: 1 - cdist(q, x, "cosine")),
    "correlation": (SIGNED, lambda q, x: 1 - cdist(q, x, "correlation")),
    "angular": (SIGNED, lambda q, x: np.arccos(1 - cdist(q, x, "cosine")) / np.pi),
    "gaussian(sigma=7)": (SIGNED, lambda q, x: np.exp(-(cdist(q, x) ** 2) / 98)),
    "gaussian": (
        SIGNED,
        lambda q, x: np.exp(-((cdist(q, x) / np.median(cdist(x, x)[np.triu_indices(103, 1)])) ** 2) / 2),
    ),
    "laplacian(sigma=30)": (SIGNED, lambda q, x: np.exp(-cdist(q, x, "cityblock") / 30)),
    "poly(degree=5,offset=2)": (SIGNED, by_pair(poly)),
    "npoly(degree=5,offset=2)": (SIGNED, by_pair(lambda q, x: poly(q, x) / np.sqrt(poly(q, q) * poly(x, x)))),
    "mahalanobis": (SIGNED, lambda q, x: cdist(q, x, "mahalanobis", VI=np.linalg.inv(np.cov(x.T)))),
    "chi2": (POSITIVE, by_pair(lambda q, x: np.sum((q - x) ** 2 / np.where(q + x > 0, q + x, 1)))),
    "hellinger": (POSITIVE, lambda q, x: cdist(np.sqrt(shares(q)), np.sqrt(shares(x))) / np.sqrt(2)),
    "jensenshannon": (POSITIVE, lambda q, x: cdist(q, x, "jensenshannon")),
    "intersection": (POSITIVE, lambda q, x: np.minimum(shares(q)[:, None], shares(x)).sum(axis=2)),
    "canberra": (POSITIVE, lambda q, x: cdist(q, x, "canberra")),
    "braycurtis": (SIGNED, lambda q, x: cdist(q, x, "braycurtis")),
    "hamming": (POSITIVE, lambda q, x: 70 * cdist(q, x, "hamming")),
    "hamming@binary": (BINARY, lambda q, x: 70 * cdist(q, x, "hamming")),
    "jaccard": (BINARY, lambda q, x: 1 - cdist(q, x, "jaccard")),
    "dice": (BINARY, lambda q, x: 1 - cdist(q > 0, x > 0, "dice")),
    "sokal_sneath": (BINARY, lambda q, x: 1 - cdist(q > 0, x > 0, "sokalsneath")),
    "ochiai": (BINARY, lambda q, x: 1 - cdist(q, x, "cosine")),
    "matching": (BINARY, lambda q, x: 1 - cdist(q, x, "hamming")),
    "rogers_tanimoto": (BINARY, lambda q, x: 1 - cdist(q > 0, x > 0, "rogerstanimoto")),
    "dot@unit": (SIGNED, lambda q, x: 1 - cdist(q, x, "cosine")),
    "dot@center": (SIGNED, lambda q, x: (q - x.mean(0)) @ (x - x.mean(0)).T),
    "l2@zscore": (SIGNED, lambda q, x: cdist(q / x.std(0), x / x.std(0))),
    "l2@dims(9)": (SIGNED, lambda q, x: cdist(q[:, :9], x[:, :9])),
    "l2@pca(4)": (SIGNED, lambda q, x: cdist(*(a @ np.linalg.svd(x - x.mean(0))[2][:4].T for a in (q, x)))),
    "l2@float16": (SIGNED, lambda q, x: cdist(q, x.astype(np.float16))),
    "l2@int8": (
        SIGNED,
        lambda q, x: cdist(q, x.min(0) + np.rint((x - x.min(0)) / np.ptp(x, 0) * 255) / 255 * np.ptp(x, 0)),
    ),
}
ON_VECTORS = [row.name for row in ROWS if row.name not in ("hausdorff", "maxsim", "learned", "random")]


def test_every_row_has_a_reference():
    assert {parse_measure(spec).row.name for spec in FORMULAS} == set(ON_VECTORS)


@pytest.mark.parametrize("spec", FORMULAS)
def test_equals_the_formula(spec):
    data, formula = FORMULAS[spec]
    np.testing.assert_allclose(rw.scores(spec, *data), formula(*data), rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize("spec", [*FORMULAS])
def test_copies_tie_wherever_they_stand_and_whichever_queries_come_too(spec):
    (queries, items), rng = FORMULAS[spec][0], np.random.default_rng(1)
    which = rng.permutation(np.r_[np.zeros(1003, int), np.arange(103)])
    scores = rw.scores(spec, queries, items[which])
    assert (scores[:, which == 0] == scores[:, [which.argmin()]]).all()
    assert (rw.scores(spec, queries[9:10], items[which]) == scores[9]).all()


@pytest.mark.parametrize(
    ("spec", "query", "items", "expected"),
    [
        ("l2", [1e9], [[1e9 + 3], [1e9 + 1], [1e9 + 2]], [3, 1, 2]),
        ("cosine", [1, 2], [[1, 2], [3, 6], [7, 14], [0, 0]], [1, 1, 1, 0]),
        ("cosine", [1e200, 0], [[1e-200, 0], [-1e300, 0], [0, 5e-324]], [1, -1, 0]),
        ("correlation", [1, 2, 3], [[0.1, 0.1, 0.1], [2, 4, 6]], [0, 1]),
        ("minkowski(p=200)", [0, 0], [[200, 0], [100, 0], [0.001, 0]], [200, 100, 0.001]),
        ("dot", np.float16([1, 1]), np.float16([[1, 2**-12], [1, 2**-11]]), [1 + 2**-12, 1 + 2**-11]),
        ("l1", np.uint8([10]), np.uint8([[250], [0]]), [240, 10]),
        ("poly(degree=2,offset=1)", [1], [[-4], [0], [1]], [9, 1, 4]),
        ("jaccard", [0, 0], [[0, 0], [0, 1]], [1, 0]),
        ("ochiai", [0, 0], [[0, 0], [0, 1]], [1, 0]),
        ("dot@unit", [1, 0], [[0, 0], [1e-300, 0]], [0, 1]),
        ("l1@zscore", [9, 1], [[0.1, 1], [0.1, 3], [0.1, 1], [0.1, 3]], [0, 2, 0, 2]),
        ("l1@int8", [0, 0], [[0.25, 0], [0.25, 255], [0.25, 7.4]], [0.25, 255.25, 7.25]),
    ],
)
def test_exact_values(spec, query, items, expected):
    assert rw.scores(spec, np.array([query]), np.array(items))[0].tolist() == expected


def test_chi2_is_symmetric():
    both = [[4, 0], [1, 3]]
    np.testing.assert_allclose(rw.scores("chi2", both, both), [[0, 4.8], [4.8, 0]])


def test_cosine_ties_multiples_of_large_integers():
    rng = np.random.default_rng(0)
    items = rng.integers(1, 3000, size=20) * np.arange(1, 500)[:, None]
    scores = rw.scores("cosine", rng.integers(30_000, size=(30, 20)), items)
    assert (scores == scores[:, :1]).all()


def test_jensen_shannon_keeps_tiny_distances_in_order():
    gaps = np.array([3e-9, 1e-9, 2e-9])
    scores = rw.scores("jensenshannon", [[0.5, 0.5]], np.c_[0.5 + gaps, 0.5 - gaps])
    np.testing.assert_allclose(scores[0], gaps / np.sqrt(2), rtol=1e-6)


def test_mahalanobis_of_a_singular_covariance():
    items = np.array([[0, 0], [1, 3], [2, 6], [3, 9]])
    assert rw.scores("mahalanobis", items, items)[0, 1] == pytest.approx(np.sqrt(3 / 5))
    outside = cdist([[5, 1]], items, "mahalanobis", VI=np.linalg.pinv(np.cov(items.T)))
    np.testing.assert_allclose(rw.scores("mahalanobis", [[5, 1]], items), outside)
    assert "singular_covariance" in [note.code for note in rw.compare(items, ["l2", "mahalanobis"]).notes]


def test_mahalanobis_ignores_the_units_of_columns():
    units = 10.0 ** np.linspace(-9, 9, 70)
    np.testing.assert_allclose(
        rw.scores("mahalanobis", *(each * units for each in SIGNED)),
        rw.scores("mahalanobis", *SIGNED),
        rtol=1e-9,
    )


@pytest.mark.parametrize(
    ("spec", "items", "message"),
    [
        ("chi2", [[1, 2], [3, -4]], r"row 1, column 1 .* -4.* chi2 .*@binary"),
        ("jaccard", [[1, 0], [1, 1], [2, 0]], r"row 2, column 0 .*@binary"),
        ("hellinger", [[1, 2], [0, 0]], r"row 1 .* all zeros"),
        (
            "poly(degree=400)",
            [[0, 0], [50, 50]],
            r"poly\(degree=400,offset=1\) .*infinite .*row 1",
        ),
        ("l2@float16", [[1, 2], [1e6, 0]], r"row 1 .* too large for @float16"),
        ("l2@dims(3)", [[1, 2], [3, 4]], "2 dimensions"),
        ("l2", [[1, 2], [3, np.nan]], r"row 1, column 1 .* NaN"),
        ("l2", [[1, 2, 3]], "widths differ"),
        ("l2@rescore(3)", [[1, 2]], "Leave out @rescore"),
    ],
)
def test_bad_data_is_named(spec, items, message):
    with pytest.raises(rw.InputError, match=message):
        rw.scores(spec, [[1, 1]], items)
