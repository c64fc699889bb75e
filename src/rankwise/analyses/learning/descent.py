"""Mini-batch gradient descent on standardised rows, stopped when unseen items gain no more."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np
from sklearn.utils.extmath import randomized_svd

from rankwise.analyses.learning.triplets import Batch, Sampler, loss_and_gradient
from rankwise.data.arrays import Array, Ints

_PAIRS_A_BATCH = 128
_ROWS_FOR_START = 2_000
_STEP = 0.05
"""As a share of a typical starting weight, so that it suits any width."""
_WATCHED_SHARE = 0.1
_FEWEST_WATCHED, _MOST_WATCHED = 10, 2_000
_WATCHED_BATCHES = 16
_PATIENCE = 400
"""Steps without a gain of `_LEAST_GAIN`, after which training stops."""
_LEAST_GAIN = 0.005


def descend(
    rows: Array, classes: Ints, groups: Ints, *, dims: int, max_steps: int, rng: np.random.Generator
) -> tuple[Array, int]:
    """The weights at the best check, and the steps run. `groups` is equal for identical rows."""
    training, watching = _samplers(classes, groups, rng)
    watch_seed = rng.integers(2**32)
    best = weights = _principal_start(rows, dims, rng)
    path = _adam(weights, (training.draw(rows, _PAIRS_A_BATCH, rng) for _ in count()))
    lowest, step, last_gain = np.inf, 0, 0
    while True:
        disorder = _disorder(weights, rows, watching, np.random.default_rng(watch_seed))
        if disorder < lowest - _LEAST_GAIN:
            last_gain = step
        if disorder <= lowest:
            best, lowest = weights, disorder
        if step == max_steps or step - last_gain >= _PATIENCE:
            return best, step
        # Checks come often at first, because small data starts to overfit within a few dozen steps.
        steps = min(max(10, step // 2), 100, max_steps - step)
        weights = next(islice(path, steps - 1, None))
        step += steps


def _samplers(classes: Ints, groups: Ints, rng: np.random.Generator) -> tuple[Sampler, Sampler]:
    """One to train on, and one whose anchors training never sees, unless there are too few to spare."""
    everything = np.arange(len(classes))
    # Drawn by row, not by group number, which changes with the scale of the columns.
    firsts = np.sort(np.unique(groups, return_index=True)[1])
    chosen = rng.permutation(firsts)[: min(int(_WATCHED_SHARE * len(firsts)), _MOST_WATCHED)]
    watched = np.isin(groups, groups[chosen])
    training = Sampler(classes, everything[~watched], everything)
    watching = Sampler(classes, everything, everything[watched])
    if training.n_anchors and watching.n_anchors >= _FEWEST_WATCHED:
        return training, watching
    whole = Sampler(classes, everything, everything)
    return whole, whole


def _principal_start(rows: Array, dims: int, rng: np.random.Generator) -> Array:
    """Principal axes, scaled so that a typical squared distance is a few margins."""
    sample = rows[rng.permutation(len(rows))[:_ROWS_FOR_START]]
    _, spreads, axes = randomized_svd(sample, dims, n_iter=2, random_state=int(rng.integers(2**32)))
    weights = np.zeros((dims, rows.shape[1]), dtype=rows.dtype)
    # Axes beyond the rank of the data are rounding noise. Their rows stay 0.
    rank = np.count_nonzero(spreads > 1e-4 * spreads[0])
    if rank:
        weights[:rank] = axes[:rank] / np.sqrt(spreads[:rank, None])
        weights *= np.sqrt(2 * len(sample) / spreads[:rank].sum())
    return weights


def _adam(weights: Array, batches: Iterator[Batch]) -> Iterator[Array]:
    """After each step of Adam, the average of the recent weights, which is steadier than the last."""
    size = _STEP * float(np.sqrt(np.square(weights).mean()))
    average, mean, square = weights, np.zeros_like(weights), np.zeros_like(weights)
    for step, batch in enumerate(batches, start=1):
        _, gradient = loss_and_gradient(weights, batch)
        mean += (gradient - mean) / min(step, 10)
        square += (np.square(gradient) - square) / min(step, 100)
        weights = weights - size * mean / (np.sqrt(square) + 1e-6)
        average = average + (weights - average) * 4 / (step + 3)
        yield average


def _disorder(weights: Array, rows: Array, sampler: Sampler, rng: np.random.Generator) -> float:
    """The mean log rank of p among the n. Unlike the loss, it ignores the scale of W, as search does."""
    ranks = []
    for _ in range(_WATCHED_BATCHES):
        batch = sampler.draw(rows, _PAIRS_A_BATCH, rng)
        gaps = batch.gaps(batch.rows @ weights.T)[: batch.n_pairs]
        ranks.append(1 + np.count_nonzero(gaps >= 0, axis=1))
    return float(np.log(ranks).mean())
