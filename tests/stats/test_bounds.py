import numpy as np
import pytest
from scipy.stats import beta

from rankwise.stats.bounds import lower_bound


@pytest.mark.parametrize(("n", "n_tests"), [(1, 1), (12, 1), (80, 6)])
def test_it_is_the_quantile_of_dirichlet_weighted_means(n, n_tests):
    rng = np.random.default_rng(n)
    values, worst = rng.integers(5, size=(n, 2)) / 4, np.array([0, -0.5])
    means = rng.dirichlet(np.ones(n + 1), 100_000) @ np.vstack([values, worst])
    level = (means < lower_bound(values, worst, 0, n_tests)).mean(axis=0)
    assert level == pytest.approx(0.05 / n_tests, rel=0.2)


@pytest.mark.parametrize(("n", "failures"), [(30, 0), (200, 6), (9000, 0), (9000, 40)])
def test_on_failures_and_successes_it_is_clopper_and_pearsons(n, failures):
    (bound,) = lower_bound((np.arange(n) >= failures)[:, None], 0, 0)
    assert 1 - bound == pytest.approx(1 - beta.ppf(0.05, n - failures, failures + 1), rel=0.08)


def test_a_column_gets_the_same_bound_wherever_it_stands():
    values = np.random.default_rng(0).random((300, 9))
    values[:, 8], values[5, 4] = values[:, 0], np.nan
    bounds = lower_bound(values, 0, 0)
    assert bounds[0] == bounds[8] == pytest.approx(lower_bound(values[:, :1], 0, 0)[0], abs=1e-14)
    assert np.isnan(bounds).tolist() == [at == 4 for at in range(9)]
