"""Random splits that keep identical rows on one side, so that nothing is tested on its own copy."""

from hashlib import blake2b
from itertools import pairwise

import numpy as np

from rankwise.data.arrays import Array, Ints
from rankwise.data.blocks import Form, Sparse
from rankwise.data.rows import Rows, draw_rows

# Up to this width sparse rows are digested as dense ones, so that both forms are split alike.
_WIDEST_AS_DENSE = 1 << 16


def duplicate_groups(*parts: Rows) -> Ints:
    """A group number for each row of the concatenated parts, equal only for identical rows.

    The numbers follow from the rows' values alone, so the splits below do not depend on row order.
    """
    digests = bytearray()
    stay_sparse = all(rows.form is Form.SPARSE and rows.dim > _WIDEST_AS_DENSE for rows in parts)
    for rows in parts:
        if stay_sparse and isinstance(sparse := rows.compact, Sparse):
            for start, stop in pairwise(sparse.offsets):
                entries = np.array([sparse.columns[start:stop], sparse.values[start:stop]], np.float64)
                digests += blake2b(entries.tobytes(), digest_size=16).digest()
            continue
        for first, block in rows.blocks():
            values = rows.checked(block, range(first, first + len(block))) + 0.0  # −0 becomes 0.
            for row in values:
                digests += blake2b(row.tobytes(), digest_size=16).digest()
    return np.unique(np.frombuffer(digests, "V16"), return_inverse=True)[1]


def count_copies(groups: Ints) -> int:
    """The number of rows that repeat an earlier one."""
    return len(groups) - len(np.unique(groups))


def sample_in_order(groups: Ints, classes: Ints, size: int | None, seed: int) -> Ints:
    """`size` rows drawn at random, or all, in an order that follows from their values and classes alone."""
    order = np.lexsort((classes, groups))
    if size is None or size >= len(order):
        return order
    return order[draw_rows(len(order), size, seed)]


def stratified_folds(groups: Ints, classes: Ints, n_folds: int, seed: int) -> Ints:
    """Each row's fold. Every class is spread evenly over the folds."""
    place, _ = _shuffled_by_class(groups, classes, seed)
    return place % n_folds


def hold_out(groups: Ints, classes: Ints, share: float, seed: int) -> Array:
    """A mask of the test rows: about `share` of each class, with two distinct items or more on either side.

    A class too small for that goes whole to one side, where its items still have each other.
    """
    place, sizes = _shuffled_by_class(groups, classes, seed)
    held = np.clip(np.rint(share * sizes), 2, sizes - 2).astype(np.int64)
    small = np.flatnonzero(sizes < 4)
    held[small] = 0
    whole = small[: min(int(np.ceil(share * len(small))), len(small) - 1)]
    held[whole] = sizes[whole]
    ends = np.repeat(np.cumsum(sizes) - sizes + held, sizes)
    marked: Array = place < ends[place]
    return marked


def _shuffled_by_class(groups: Ints, classes: Ints, seed: int) -> tuple[Ints, Ints]:
    """Each row's place in a random order of the groups, class by class; and the groups in each class.

    Groups whose rows disagree on the class form a class of their own. How classes are numbered has no effect.
    """
    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    class_of_group = classes[first].astype(np.int64)
    class_of_group[groups[classes != class_of_group[groups]]] = classes.max() + 1
    shuffled = np.random.default_rng(seed).permutation(len(first))
    _, appears, which = np.unique(class_of_group[shuffled], return_index=True, return_inverse=True)
    line = shuffled[np.argsort(appears[which], kind="stable")]
    return np.argsort(line)[groups], np.bincount(which)[np.argsort(appears)]
