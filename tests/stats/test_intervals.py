import numpy as np
import pytest
from scipy import stats

from rankwise.stats.resampling import bootstrap_interval


@pytest.mark.parametrize("n", [1, 2, 7, 5000])
def test_constant_columns_are_exact_and_undefined_ones_stay_so(n):
    values = np.tile([0.1, 0.7, 0.0, np.nan, np.inf], (n, 1))
    for end in bootstrap_interval(values, 0):
        np.testing.assert_array_equal(end, [0.1, 0.7, 0.0, np.nan, np.nan])


def test_ends_keep_the_trailing_shape():
    rng = np.random.default_rng(0)
    assert bootstrap_interval(rng.random((9, 2, 3)), 0)[0].shape == (2, 3)
    assert bootstrap_interval(rng.random(9), 0)[0].shape == ()
    assert np.isnan(bootstrap_interval(np.empty((0, 2)), 0)).all()


@pytest.mark.parametrize("n", [50, 4321])
def test_equal_columns_get_equal_ends_wherever_they_stand(n):
    values = np.tile(np.random.default_rng(0).random((n, 1)), (1, 301))
    low, high = bootstrap_interval(values, 3)
    assert len(set(low)) == len(set(high)) == 1


@pytest.mark.parametrize("n", [200, 9001])
def test_ends_are_close_to_students_on_normal_data(n):
    values = np.sort(np.random.default_rng(1).normal(size=n))
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    np.testing.assert_allclose(bootstrap_interval(values, 0), expected, atol=0.2 * stats.sem(values))


@pytest.mark.parametrize("n", [12, 30, 200])
@pytest.mark.parametrize("shape", [(2, 2), (0.7, 1.4), (8, 1)])
def test_intervals_cover_about_95_percent(n, shape):
    values = np.random.default_rng(n).beta(*shape, size=(n, 2000))
    low, high = bootstrap_interval(values, 0)
    truth = shape[0] / sum(shape)
    assert 0.92 <= np.mean((low <= truth) & (truth <= high)) <= 0.97
