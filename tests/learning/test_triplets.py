import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankwise.learning.training import TripletSampler, loss_and_gradient


def batch_of(seed, sizes, n_pairs=6, width=5):
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    everything = np.arange(len(classes))
    rows = rng.normal(size=(len(classes), width))
    return TripletSampler(classes, everything, everything).draw(rows, n_pairs, rng), rng.normal(
        size=(3, width)
    ) / 2


def loss_triplet_by_triplet(weights, batch):
    def distance(a, b):
        return np.sum((weights @ (batch.rows[a] - batch.rows[b])) ** 2)

    pairs = [(i, i + batch.n_pairs) for i in range(batch.n_pairs)]
    return sum(
        max(0, 1 + distance(q, p) - distance(q, n))
        for q, p in pairs + [pair[::-1] for pair in pairs]
        for n in range(len(batch.rows))
        if batch.classes[n] != batch.classes[q]
    )


class_sizes = st.lists(st.integers(1, 4), min_size=2, max_size=5).filter(lambda sizes: max(sizes) > 1)


@given(st.integers(0, 1000), class_sizes)
def test_the_loss_is_the_sum_over_triplets(seed, sizes):
    batch, weights = batch_of(seed, sizes)
    assert loss_and_gradient(weights, batch)[0] == pytest.approx(loss_triplet_by_triplet(weights, batch))


@pytest.mark.parametrize("seed", range(5))
def test_the_gradient_matches_finite_differences(seed):
    batch, weights = batch_of(seed, [4, 3, 2, 1])
    expected = np.zeros_like(weights)
    for entry in np.ndindex(weights.shape):
        nudge = np.zeros_like(weights)
        nudge[entry] = 1e-6
        above, below = (loss_triplet_by_triplet(weights + sign * nudge, batch) for sign in (1, -1))
        expected[entry] = (above - below) / 2e-6
    assert np.abs(expected).max() > 1
    np.testing.assert_allclose(loss_and_gradient(weights, batch)[1], expected, rtol=1e-5, atol=1e-5)


@given(st.integers(0, 1000), class_sizes)
def test_a_pair_is_two_different_items_of_one_class(seed, sizes):
    batch, _ = batch_of(seed, sizes, n_pairs=16)
    q, p, n = np.split(np.arange(len(batch.rows)), [16, 32])
    assert (batch.classes[q] == batch.classes[p]).all()
    assert (batch.rows[q] != batch.rows[p]).all()
    assert (batch.classes[n] != batch.classes[q[: len(n)]]).all()
