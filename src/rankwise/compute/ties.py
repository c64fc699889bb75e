"""Where the ties of a block of lists start and stop."""

import numpy as np

from rankwise.compute.lists import Lists
from rankwise.data.arrays import Ints


def tie_edges(lists: Lists) -> Ints:
    """The first entry of each run of equal scores within a list, and then the number of entries."""
    starts = np.ones(len(lists.scores) + 1, dtype=bool)
    np.not_equal(lists.scores[1:], lists.scores[:-1], out=starts[1:-1])
    starts[lists.offsets] = True
    return np.flatnonzero(starts)


def ties_around(lists: Lists, entries: Ints) -> tuple[Ints, Ints]:
    """For each given entry, the first entry of its tie and the one after the last."""
    edges = tie_edges(lists)
    if len(edges) > len(lists.scores):
        return entries, entries + 1
    ties = np.searchsorted(edges, entries, side="right")
    return edges[ties - 1], edges[ties]
