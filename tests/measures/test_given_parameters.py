"""Fractional degrees, weights and covariances from files, and alignment with scaling."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import rankwise as rw

ITEMS = np.random.default_rng(0).random((40, 3))


@pytest.mark.parametrize("degree", [0.5, 2.5])
def test_a_fractional_degree(degree):
    poly = (ITEMS @ ITEMS.T + 1) ** degree
    np.testing.assert_allclose(rw.scores(f"poly(degree={degree})", ITEMS, ITEMS), poly)
    normalised = poly / np.sqrt(np.outer(np.diag(poly), np.diag(poly)))
    np.testing.assert_allclose(rw.scores(f"npoly(degree={degree})", ITEMS, ITEMS), normalised)
    explained = rw.explain("dot", f"poly(degree={degree})", at=3)
    assert (explained.relation, explained.threshold) == ("conditional", pytest.approx(4**degree))
    assert rw.explain(f"poly(degree={degree},offset=0.3)", "dot", at=1).threshold == pytest.approx(0.7)


@pytest.mark.parametrize("k", [3, "all"])
@pytest.mark.parametrize("name", ["poly", "npoly"])
def test_a_negative_base_is_refused(name, k):
    with pytest.raises(rw.InputError, match="negative base"):
        rw.compare(9 * (ITEMS - 0.5), measures=["l2", f"{name}(degree=1.5)"], k=k)


@pytest.mark.parametrize(
    ("name", "text"), [("w.csv", "\ufeff2,0,0.5\r\n"), ("w.csv", "2\n0\n.5"), ("w.txt", "2 0\t0.5\n")]
)
def test_weights_multiply_each_column(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    spec, weighted = f'l1@weights(path="{tmp_path / name}")', ITEMS * [2, 0, 0.5]
    np.testing.assert_allclose(rw.scores(spec, ITEMS, ITEMS), cdist(weighted, weighted, "cityblock"))
    assert rw.explain(spec, "l1").relation == "different"


def test_a_given_covariance(tmp_path):
    covariance = np.array([[4, 1, 0], [1, 2, 0.5], [0, 0.5, 1]])
    np.save(tmp_path / "c.npy", covariance)
    spec = f'mahalanobis(covariance="{tmp_path / "c.npy"}")'
    expected = cdist(ITEMS, ITEMS, "mahalanobis", VI=np.linalg.inv(covariance))
    np.testing.assert_allclose(rw.scores(spec, ITEMS, ITEMS), expected, atol=1e-12)
    assert rw.explain(spec, "l2").relation == "different"


@pytest.mark.parametrize(
    ("spec", "text", "message"),
    [
        ("l2@weights(path={})", "0,5\n1,5\n2,5", r"shape \(3, 2\)"),
        ("l2@weights(path={})", "a,b,c\n1,2,3", "no header"),
        ("l2@weights(path={})", "", "only numbers"),
        ("l2@weights(path={})", "1,nan,3", "NaN"),
        ("mahalanobis(covariance={})", "1,0\n0,1", "is 3 × 3"),
        ("mahalanobis(covariance={})", "1,0.5,0\n0,1,0\n0,0,1", "no covariance"),
        ("mahalanobis(covariance={})", "1,2,0\n2,1,0\n0,0,1", "no covariance"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, spec, text, message):
    (tmp_path / "given.csv").write_text(text)
    with pytest.raises(rw.InputError, match=message):
        rw.scores(spec.format(f'"{tmp_path / "given.csv"}"'), ITEMS, ITEMS)


@pytest.mark.parametrize("scale", [1e-200, 0.1, 7])
def test_similarity_alignment_ignores_size(scale):
    points, other = ITEMS[:12, :2], ITEMS[12:20, :2]
    moved = scale * (points @ np.array([[0.6, 0.8], [-0.8, 0.6]]) + 3)
    assert rw.hausdorff(points, moved, align="similarity") < 1e-9
    apart = rw.hausdorff(other, points, align="similarity")
    assert rw.hausdorff(scale * points, other, align="similarity") == pytest.approx(apart, rel=1e-3)
    assert apart > 0.1
    assert rw.scores("hausdorff(align=similarity)", [[[5, 5]]], [[[0, 0], [0, 8]]]) == pytest.approx(1)
