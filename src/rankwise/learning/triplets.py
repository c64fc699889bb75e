"""Batches of triplets (q, p, n), and the large-margin loss on them."""

from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Array, Ints


@dataclass(frozen=True)
class TripletBatch:
    """Pairs of one class: row i of the first half with row i of the second.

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
        start, size = self._starts[own], self._sizes[own]
        p = start + (q - start + rng.integers(1, size)) % size
        # A few n are drawn outright: rare classes, and classes of one item, are in few pairs or none.
        n = ((start + rng.integers(size, len(self._by_class))) % len(self._by_class))[: max(1, n_pairs // 8)]
        items = self._by_class[np.concatenate([q, p, n])]
        return TripletBatch(rows[items], self._classes[items], n_pairs)
