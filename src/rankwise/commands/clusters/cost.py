"""The annotation cost: one click labels a cluster, and one click fixes each item that it gets wrong."""

from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Floats, Ints


def majority_total(clusters: Ints, classes: Ints) -> int:
    """The number of items in their cluster's largest class. Both arguments hold codes from 0."""
    n_classes = int(classes.max()) + 1
    cells, counts = np.unique(clusters.astype(np.int64) * n_classes + classes, return_counts=True)
    largest = np.zeros(int(clusters.max()) + 1, dtype=np.int64)
    np.maximum.at(largest, cells // n_classes, counts)
    return int(largest.sum())


def cost_of(clusters: Ints, classes: Ints) -> int:
    return len(np.unique(clusters)) + len(clusters) - majority_total(clusters, classes)


def costs_after_merges(merges: Ints, classes: Ints) -> Ints:
    """The cost after 0, 1, 2, ... of the merges, which are the first two columns of SciPy's linkage."""
    n = len(classes)
    tallies = {item: {label: 1} for item, label in enumerate(classes.tolist())}
    largest = [1] * n
    costs = [n]
    for left, right in merges.tolist():
        # Merging the smaller tally into the larger makes the whole pass O(n log n).
        small, large = sorted((tallies.pop(left), tallies.pop(right)), key=len)
        top = max(largest[left], largest[right])
        for label, count in small.items():
            large[label] = large.get(label, 0) + count
            top = max(top, large[label])
        tallies[len(largest)] = large
        largest.append(top)
        costs.append(costs[-1] - 1 + largest[left] + largest[right] - top)
    return np.array(costs)


@dataclass(frozen=True, eq=False)
class CostCurve:
    """Every cut of a hierarchy, from single items to one cluster."""

    n_clusters: Ints
    cost: Ints
    score: Floats
    """The measure's value, under the linkage, at the last merge before the cut. NaN for single items."""

    @property
    def cheapest(self) -> int:
        """Of equally cheap cuts, the one with the fewest clusters."""
        return int(np.flatnonzero(self.cost == self.cost.min())[-1])
