"""Holds the lists of an IVF index against lists that are made afresh from its rows.

Sizes alone do not show stale lists: centres drawn at random can share the rows out evenly, and still part
each row from its neighbours.
"""

import numpy as np

from rankwise.compute.blas import one_blas_thread
from rankwise.compute.lists import Lists
from rankwise.data.arrays import Array, Ints
from rankwise.data.rows import Rows, draw_rows
from rankwise.experiment.data_checks import Cause
from rankwise.systems.live_index import LiveIndex
from rankwise.wording import percent

_FEWEST_QUERIES = 20
_QUERIES = 50
_ROWS_PER_LIST = 20
_MOST_TRAINING_ROWS = 20_000
_ROWS_FOR_SIZES = 1000
_MOST_NEIGHBOURS = 10
_ROUNDS = 3
_BLOCK = 1000
# Our lists get little training, so a sound index needs about as many rows as they do, or fewer.
_MOST_EXTRA_WORK = 2


def stale_index(index: LiveIndex, top: Lists, seed: int) -> Cause | None:
    """Returns the cause if fresh lists find as many of the exact `top` in a fraction of the rows."""
    model = index.model
    items = model.items
    lists = index.store.inverted_lists()
    if (
        not lists
        or len(top) < _FEWEST_QUERIES
        or not 1 < 2 * lists.count <= min(items.n, _MOST_TRAINING_ROWS)
    ):
        return None
    queries = draw_rows(len(top), _QUERIES, seed)
    top = top.select(queries).top(_MOST_NEIGHBOURS)
    neighbours = np.split(top.codes.astype(np.int64), top.offsets[1:-1])
    probed = [
        lists.probe(vector, index.dataset.item_ids.texts(rows))
        for vector, rows in zip(model.queries.take(queries), neighbours, strict=True)
    ]
    n_rows, n_held = np.sum(probed, axis=0)
    share_read = n_rows / len(queries) / items.n
    recall = n_held / len(top.codes)

    def read(rows: Rows, which: Ints) -> Array:
        vectors = np.array(rows.take(which), np.float32)
        if index.store.index.measure != "l2":
            vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-30)[:, None]
        return vectors

    rng = np.random.default_rng(seed)
    with one_blas_thread():
        n_training = min(_ROWS_PER_LIST * lists.count, _MOST_TRAINING_ROWS)
        centres = _centres(read(items, draw_rows(items.n, n_training, seed)), lists.count, rng)
        # Counted on other rows, since those that placed the centres are spread too evenly among them.
        others = read(items, draw_rows(items.n, max(_ROWS_FOR_SIZES, 2 * lists.count), seed + 1))
        sizes = np.bincount(_nearest(others, centres), minlength=lists.count) / len(others)
        order = _distances(read(model.queries, queries), centres).argsort(axis=1)
        holders = _nearest(read(items, top.codes.astype(np.int64)), centres)
    # By the number of probes, from none on.
    fresh_shares = np.append(0, sizes[order].cumsum(axis=1).mean(axis=0))
    ranks = order.argsort(axis=1)[top.owners, holders]
    fresh_recalls = np.append(0, np.bincount(ranks, minlength=lists.count).cumsum() / len(ranks))
    needed = float(np.interp(min(recall, 0.99), fresh_recalls, fresh_shares))
    if not n_rows or share_read <= _MOST_EXTRA_WORK * needed:
        return None
    return Cause(
        "stale_index",
        f"The index's {lists.count:,} lists do not fit its rows, as when it was built before they were "
        f"added. One probe reads {percent(share_read)} of the rows to find {percent(recall)} of the nearest "
        f"items, for which fresh lists would read {percent(needed)}.",
        "Build it again.",
        lists.fix,
    )


def _distances(vectors: Array, centres: Array) -> Array:
    """Returns the squared distances, less each vector's own squared length."""
    distances: Array = (centres * centres).sum(axis=1) - 2 * (vectors @ centres.T)
    return distances


def _nearest(vectors: Array, centres: Array) -> Ints:
    blocks = np.split(vectors, range(_BLOCK, len(vectors), _BLOCK))
    return np.concatenate([_distances(block, centres).argmin(axis=1) for block in blocks])


def _centres(vectors: Array, count: int, rng: np.random.Generator) -> Array:
    """Returns the centres after a few rounds of k-means. scikit-learn takes longer to load than these do."""
    centres: Array = vectors[rng.choice(len(vectors), count, replace=False)]
    for _ in range(_ROUNDS):
        nearest = _nearest(vectors, centres)
        for centre in np.unique(nearest):
            centres[centre] = vectors[nearest == centre].mean(axis=0)
    return centres
