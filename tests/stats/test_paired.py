import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rankwise.stats.resampling import holm, permutation_test


@given(st.lists(st.integers(-3, 3), min_size=2, max_size=9))
def test_few_queries_get_the_exact_p_value_whatever_rounding_does(tenths):
    exact = stats.permutation_test(
        (np.array(tenths, dtype=float),),
        lambda x, axis: np.abs(x.sum(axis)),
        permutation_type="samples",
        alternative="greater",
    )
    assert permutation_test(np.array(tenths)[:, None] * 0.1, 0)[0] == pytest.approx(exact.pvalue)


@pytest.mark.parametrize("n", [100, 9000])
def test_many_queries_agree_with_the_t_test(n):
    noise = np.random.default_rng(n).normal(size=(n, 1))
    differences = noise - noise.mean() + np.array([0.5, 2, 3]) / np.sqrt(n)
    np.testing.assert_allclose(
        permutation_test(differences, 0), stats.ttest_1samp(differences, 0).pvalue, atol=0.012
    )


def test_a_sampled_p_value_is_never_zero():
    assert 0 < permutation_test(np.ones((100, 1)), 0)[0] < 1e-4


def test_holm():
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.6, 0.5])), [0.12, 0.05, 0.12, 1, 1])
