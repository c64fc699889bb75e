"""The order of a dendrogram's leaves, its merges and its classes, for every renderer."""

from dataclasses import dataclass

import numpy as np

from rankwise.reports.view import Dendrogram

ROUNDING = 1e-9
_ROUND_HEIGHTS = (0.1, 0.2, 0.5)


@dataclass(frozen=True)
class Tree:
    order: list[int]
    """The leaves from top to bottom, as in SciPy's `leaves_list`."""
    merges: list[tuple[int, int, float]]
    """The upper node, the lower node and the height. SciPy numbers the leaves, then the merges."""
    gaps: list[float]
    """The degree at which each leaf in `order` joins the one below it."""
    threshold: float

    @classmethod
    def of(cls, chart: Dendrogram) -> "Tree":
        linkage = np.nan_to_num(np.asarray(chart.linkage, dtype=float).reshape(-1, 4), nan=2.0).tolist()
        merges = [(int(upper), int(lower), height) for upper, lower, height, _ in linkage]
        orders = [[leaf] for leaf in range(len(chart.labels))]
        gaps: list[list[float]] = [[] for _ in orders]
        for upper, lower, height in merges:
            orders.append(orders[upper] + orders[lower])
            gaps.append([*gaps[upper], 1 - height, *gaps[lower]])
        return cls(orders[-1], merges, gaps[-1], chart.threshold)

    def holds(self, degree: float) -> bool:
        return degree >= self.threshold - ROUNDING

    @property
    def classes(self) -> list[list[int]]:
        classes = [self.order[:1]]
        for leaf, gap in zip(self.order[1:], self.gaps, strict=True):
            if not self.holds(gap):
                classes.append([])
            classes[-1].append(leaf)
        return classes

    @property
    def max_height(self) -> float:
        """The round height at which the axis ends: past the last merge and the cut."""
        needed = 1 - min([self.threshold, *self.gaps])
        return next((height for height in _ROUND_HEIGHTS if needed + ROUNDING < height), 1.0)
