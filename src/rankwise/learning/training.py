"""Fits the matrix W of a large-margin measure to labelled vectors, by mini-batch gradient descent."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

import numpy as np
from sklearn.utils.extmath import randomized_svd

from rankwise.checks import whole_number
from rankwise.compute.blas import one_blas_thread
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.rows import ArrayRows, Rows
from rankwise.errors import InputError
from rankwise.stats.splits import duplicate_groups


@dataclass(frozen=True)
class TripletBatch:
    """A mini-batch of same-class pairs: row i of the first half goes with row i of the second.

    Either item of a pair is a q with the other as its p, and every row of another class is an n. So one
    projection of a few hundred rows serves tens of thousands of triplets. Unpaired rows follow, as n alone.
    """

    rows: Array
    classes: Ints
    n_pairs: int

    @property
    def partners(self) -> Ints:
        return np.roll(np.arange(2 * self.n_pairs), self.n_pairs)

    def gaps(self, projected: Array) -> Array:
        """‖W(q−p)‖² − ‖W(q−n)‖² for each q (rows) and n (columns); −∞ where n is of q's class."""
        paired = 2 * self.n_pairs
        # ‖Wq‖² is common to both terms, and cancels.
        distances = np.square(projected).sum(axis=1) - 2 * projected[:paired] @ projected.T
        gaps: Array = distances[np.arange(paired), self.partners][:, None] - distances
        gaps[self.classes[:paired, None] == self.classes] = -np.inf
        return gaps


def loss_and_gradient(weights: Array, batch: TripletBatch) -> tuple[float, Array]:
    """The sum of max(0, 1 + ‖W(q−p)‖² − ‖W(q−n)‖²) over the batch's triplets, and its gradient in W."""
    projected = batch.rows @ weights.T
    losses = np.maximum(1 + batch.gaps(projected), 0)
    paired = np.arange(len(losses))
    # pull[i, j] is the factor of ‖W(xᵢ−xⱼ)‖² in the sum, so the gradient is 2·W·Xᵀ·(its Laplacian)·X.
    pull = np.zeros((len(projected), len(projected)), dtype=projected.dtype)
    pull[: len(losses)] -= losses > 0
    pull[paired, batch.partners] = -pull[: len(losses)].sum(axis=1)
    pull = pull + pull.T
    forces = pull.sum(axis=1)[:, None] * projected - pull @ projected
    return float(losses.sum()), 2 * forces.T @ batch.rows


class TripletSampler:
    """Draws batches from the items `pool`, of which those in `anchors` may start a pair."""

    def __init__(self, classes: Ints, pool: Ints, anchors: Ints) -> None:
        self._classes = classes
        self._by_class = pool[np.argsort(classes[pool], kind="stable")]
        self._sizes = np.bincount(classes[pool], minlength=int(classes.max()) + 1)
        self._starts = np.cumsum(self._sizes) - self._sizes
        sizes = self._sizes[classes[self._by_class]]
        # As places in `_by_class`. An item alone in its class has no p, and one in the only class no n.
        self._anchors = np.flatnonzero(np.isin(self._by_class, anchors) & (sizes > 1) & (sizes < len(pool)))
        self.n_anchors = len(self._anchors)

    def draw(self, rows: Array, n_pairs: int, rng: np.random.Generator) -> TripletBatch:
        q = rng.choice(self._anchors, n_pairs)
        own = self._classes[self._by_class[q]]
        start = self._starts[own]
        size = self._sizes[own]
        p = start + (q - start + rng.integers(1, size)) % size
        # A few n are drawn outright: rare classes, and classes of one item, are in few pairs or none.
        n = ((start + rng.integers(size, len(self._by_class))) % len(self._by_class))[: max(1, n_pairs // 8)]
        items = self._by_class[np.concatenate([q, p, n])]
        return TripletBatch(rows[items], self._classes[items], n_pairs)


DEFAULT_DIMS = 32
MAX_STEPS = 10_000
# A column that varies by less than this share of its size holds only rounding error.
_CONSTANT = 1e-13
_PAIRS_A_BATCH = 128
_ROWS_FOR_START = 2_000
_LEARNING_RATE = 0.05
"""As a share of a typical starting weight, so that it suits any width."""
_VALIDATION_SHARE = 0.1
_MIN_VALIDATION_ITEMS = 10
_MAX_VALIDATION_ITEMS = 2_000
_VALIDATION_BATCHES = 16
_PATIENCE = 400
"""Steps without a gain of `_LEAST_GAIN`, after which training stops."""
_LEAST_GAIN = 0.005


def fit_weights(
    vectors: Array, classes: Ints, dims: int, state: np.random.RandomState, max_steps: int = MAX_STEPS
) -> tuple[Floats, int]:
    """W, of shape (dims, width), and the number of mini-batches that were run."""
    rows = ArrayRows(vectors, "X")
    rng = np.random.default_rng(state.randint(2**31))
    standard, scales = _standardised(rows)
    # The products are too small for threads to pay, and their rounding would depend on the count.
    with one_blas_thread():
        weights, steps = _descend(standard, classes, duplicate_groups(rows), dims, max_steps, rng)
    return weights / scales, steps


def checked_dims(dims: object, width: int, name: str) -> int:
    n_dims = min(DEFAULT_DIMS, width) if dims is None else whole_number(dims, name)
    if n_dims > width:
        raise InputError(f"{name} is {n_dims:,}, but the vectors have only {width:,} columns. Ask for fewer.")
    return n_dims


def class_codes(labels: Array) -> Ints:
    if labels.dtype.kind == "f" and (labels != np.floor(labels)).any():
        raise InputError("y holds continuous values. LMNN needs class labels.")
    try:
        _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    except TypeError as error:
        raise InputError(
            "y has missing labels, or mixes text with numbers. Give labels of one type."
        ) from error
    if len(sizes) < 2:
        raise InputError("The labels hold one class only. Learning needs at least two.")
    if sizes.max() < 2:
        raise InputError("No two items share a label. Learning needs a class with at least two items.")
    return classes


def _standardised(rows: Rows) -> tuple[Array, Floats]:
    """The rows as float32 z-scores, and what each column was divided by: ∞ for a constant one."""
    low = np.min([block.min(axis=0) for _, block in rows.blocks()], axis=0).astype(np.float64)
    high = np.max([block.max(axis=0) for _, block in rows.blocks()], axis=0).astype(np.float64)
    # Bringing each column into [−1, 1] first keeps squares from overflowing and underflowing.
    middle = low / 2 + high / 2
    half_range = high / 2 - low / 2
    constant = half_range <= np.maximum(_CONSTANT * np.abs(middle), 1e-300)
    if constant.all():
        raise InputError("All rows are identical, so there is nothing to learn from.")
    half_range[constant] = np.inf
    mean = sum(((block - middle) / half_range).sum(axis=0) for _, block in rows.blocks()) / rows.n
    standard = np.empty((rows.n, rows.dim), dtype=np.float32)
    for first, block in rows.blocks():
        standard[first : first + len(block)] = (block - middle) / half_range - mean
    deviation = np.sqrt(np.einsum("ij,ij->j", standard, standard, dtype=np.float64) / rows.n)
    deviation[constant] = 1
    standard /= deviation
    return standard, half_range * deviation


def _descend(
    rows: Array, classes: Ints, groups: Ints, dims: int, max_steps: int, rng: np.random.Generator
) -> tuple[Array, int]:
    """The weights that validate best, and the number of steps run. `groups` is equal for identical rows."""
    training, validation = _samplers(classes, groups, rng)
    validation_seed = rng.integers(2**32)
    best = weights = _pca_weights(rows, dims, rng)
    path = _adam(weights, (training.draw(rows, _PAIRS_A_BATCH, rng) for _ in count()))
    lowest = np.inf
    step = 0
    last_gain = 0
    while True:
        log_rank = _mean_log_rank(weights, rows, validation, np.random.default_rng(validation_seed))
        if log_rank < lowest - _LEAST_GAIN:
            last_gain = step
        if log_rank <= lowest:
            best = weights
            lowest = log_rank
        if step == max_steps or step - last_gain >= _PATIENCE:
            return best, step
        # Checks come often at first, because small data starts to overfit within a few dozen steps.
        steps = min(max(10, step // 2), 100, max_steps - step)
        weights = next(islice(path, steps - 1, None))
        step += steps


def _samplers(classes: Ints, groups: Ints, rng: np.random.Generator) -> tuple[TripletSampler, TripletSampler]:
    """Samplers for training and for validation. They share items only if there are too few to set aside."""
    everything = np.arange(len(classes))
    # Drawn by row, not by group number, which changes with the scale of the columns.
    firsts = np.sort(np.unique(groups, return_index=True)[1])
    chosen = rng.permutation(firsts)[: min(int(_VALIDATION_SHARE * len(firsts)), _MAX_VALIDATION_ITEMS)]
    set_aside = np.isin(groups, groups[chosen])
    training = TripletSampler(classes, everything[~set_aside], everything)
    validation = TripletSampler(classes, everything, everything[set_aside])
    if training.n_anchors and validation.n_anchors >= _MIN_VALIDATION_ITEMS:
        return training, validation
    whole = TripletSampler(classes, everything, everything)
    return whole, whole


def _pca_weights(rows: Array, dims: int, rng: np.random.Generator) -> Array:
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


def _adam(weights: Array, batches: Iterator[TripletBatch]) -> Iterator[Array]:
    """After each step of Adam, the average of the recent weights, which is steadier than the last."""
    size = _LEARNING_RATE * float(np.sqrt(np.square(weights).mean()))
    average = weights
    mean = np.zeros_like(weights)
    square = np.zeros_like(weights)
    for step, batch in enumerate(batches, start=1):
        _, gradient = loss_and_gradient(weights, batch)
        mean += (gradient - mean) / min(step, 10)
        square += (np.square(gradient) - square) / min(step, 100)
        weights = weights - size * mean / (np.sqrt(square) + 1e-6)
        average = average + (weights - average) * 4 / (step + 3)
        yield average


def _mean_log_rank(weights: Array, rows: Array, sampler: TripletSampler, rng: np.random.Generator) -> float:
    """The mean log rank of p among the n. Unlike the loss, it ignores the scale of W, as search does."""
    ranks = []
    for _ in range(_VALIDATION_BATCHES):
        batch = sampler.draw(rows, _PAIRS_A_BATCH, rng)
        gaps = batch.gaps(batch.rows @ weights.T)[: batch.n_pairs]
        ranks.append(1 + np.count_nonzero(gaps >= 0, axis=1))
    return float(np.log(ranks).mean())
