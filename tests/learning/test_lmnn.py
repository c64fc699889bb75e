import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.utils.estimator_checks import check_estimator

import rankwise as rw
from tests.learning.samples import hidden_classes

pytestmark = pytest.mark.filterwarnings("error")


def fitted(X, y, dims=2, **options):
    return rw.LMNN(dims, **{"max_iter": 100, "random_state": 0, **options}).fit(X, y)


def nearest_is_of_its_class(vectors, labels):
    distances = cdist(vectors, vectors)
    np.fill_diagonal(distances, np.inf)
    return np.mean(labels[distances.argmin(axis=1)] == labels)


def test_it_passes_the_checks_of_scikit_learn():
    results = check_estimator(rw.LMNN(max_iter=2), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_it_finds_the_classes_under_noise_and_stops_by_itself():
    X, y = hidden_classes(600)
    model = rw.LMNN(2, random_state=0).fit(X[:400], y[:400])
    assert nearest_is_of_its_class(X[400:], y[400:]) < 0.6
    assert nearest_is_of_its_class(model.transform(X[400:]), y[400:]) > 0.95
    assert model.n_iter_ < 2000


def test_transform_is_the_product_with_w():
    X, y = hidden_classes(60)
    model = fitted(X, y, dims=None)
    assert model.components_.shape == (X.shape[1], X.shape[1])
    np.testing.assert_allclose(model.transform(X), X @ model.components_.T)


def test_a_seed_repeats_and_another_differs():
    X, y = hidden_classes(150)
    assert np.array_equal(fitted(X, y).components_, fitted(X, y).components_)
    assert not np.array_equal(fitted(X, y).components_, fitted(X, y, random_state=1).components_)


@pytest.mark.parametrize("reach", [6, 200])
def test_the_scale_and_offset_of_columns_do_not_matter(reach):
    X, y = hidden_classes(150)
    rescaled = (X + 1000) * np.logspace(-reach, reach, X.shape[1])
    expected = pdist(fitted(X, y).transform(X))
    np.testing.assert_allclose(pdist(fitted(rescaled, y).transform(rescaled)), expected, atol=0.02)


def test_constant_columns_get_no_weight():
    X, y = hidden_classes(150)
    rounding = np.where(y == 0, 0.1 + 0.2, 0.3)
    model = fitted(np.column_stack([np.zeros(150), np.full(150, 0.1), rounding, X]), y)
    assert not model.components_[:, :3].any()
    assert model.components_[:, 3:].all()


def test_classes_of_one_or_two_items_train():
    X = np.array([[0.0, 0], [0, 9], [1, 0], [1, 9], [2, 4]])
    projected = fitted(X, ["a", "a", "b", "b", "c"], dims=1).transform(X)
    assert cdist(projected, projected).argsort(axis=1)[:4, :2].sum(axis=1).tolist() == [1, 1, 5, 5]


def test_more_columns_than_rows_need_no_square_matrix():
    y = np.arange(12) % 3
    X = np.random.default_rng(0).normal(size=(12, 5_000))
    tracemalloc.start()
    model = fitted(X, y, dims=16, max_iter=10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000**2 * 4 / 2
    assert model.components_.shape == (16, 5_000)
    assert nearest_is_of_its_class(model.transform(X), y) == 1


@pytest.mark.parametrize("dtype", [np.uint8, np.bool_, np.float16, np.float32])
def test_any_type_of_number_gives_the_same_w(dtype):
    X, y = hidden_classes(60)
    signs = X > 0
    assert np.array_equal(fitted(signs.astype(dtype), y).components_, fitted(signs * 1.0, y).components_)


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        (np.eye(4), [1, 1, 1, 1], {}, "one class only"),
        (np.eye(4), [1, 2, 3, 4], {}, "No two items share a label"),
        (np.eye(4), [1, 1, 2], {}, "inconsistent numbers"),
        (np.eye(4), [0.5, 0.5, 1, 1], {}, "continuous"),
        (np.eye(4), ["a", "a", None, "b"], {}, "missing labels"),
        (np.ones((4, 4)), [1, 1, 2, 2], {}, "All rows are identical"),
        (np.eye(4) * np.nan, [1, 1, 2, 2], {}, "NaN"),
        (np.eye(4), [1, 1, 2, 2], {"dims": 5}, "only 4 columns"),
        (np.eye(4), [1, 1, 2, 2], {"max_iter": 0}, "max_iter"),
    ],
)
def test_bad_input_is_refused(X, y, options, message):
    with pytest.raises(rw.InputError, match=message):
        fitted(X, y, **options)


def test_vectors_of_another_width_are_refused():
    with pytest.raises(rw.InputError, match="3 features"):
        fitted(np.eye(4), [1, 1, 2, 2]).transform(np.eye(3))
