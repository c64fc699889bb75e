"""The top of a hierarchy, drawn with its cheapest cut."""

from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Floats
from rankwise.reports.view import Guide, Plot, Series
from rankwise.wording import counted

_FEWEST_BRANCHES, _MOST_BRANCHES = 20, 120


@dataclass(frozen=True, eq=False)
class TreeTop:
    merges: Floats
    """The last rows of SciPy's linkage."""
    n_items: int
    n_clusters: int
    """At the cut."""
    cut: float
    floor: float
    """The height at which the drawn branches end."""
    is_negated: bool
    """Whether the heights are a similarity's, negated."""

    @classmethod
    def of(cls, linkage: Floats, n_merges: int, is_negated: bool) -> "TreeTop":
        """For the cut after `n_merges` merges. It reaches a little below the cut, where there is room."""
        n = len(linkage) + 1
        branches = min(n, int(np.clip(1.5 * (n - n_merges), _FEWEST_BRANCHES, _MOST_BRANCHES)))
        heights = linkage[:, 2]
        margin = 0.05 * (np.ptp(heights[n - branches :]) or 1)
        levels = np.r_[heights[0] - margin, heights, heights[-1] + margin]
        cut, floor = float(levels[n_merges : n_merges + 2].mean()), float(heights[n - branches] - margin)
        return cls(linkage[n - branches :].copy(), n, n - n_merges, cut, floor, is_negated)

    def chart(self, name: str) -> Plot:
        first = 2 * self.n_items - 1 - len(self.merges)
        children = {first + at: (int(a), int(b)) for at, (a, b) in enumerate(self.merges[:, :2])}
        places: dict[int, tuple[float, float]] = {}
        waiting = [max(children)]
        while waiting:
            if (node := waiting.pop()) in children:
                waiting += reversed(children[node])
            else:
                places[node] = len(places) + 1, self.floor
        n_branches = len(places)
        above: list[tuple[float, float]] = []
        below: list[tuple[float, float]] = []
        for (node, pair), height in zip(children.items(), self.merges[:, 2], strict=True):
            left, right = (places[child] for child in pair)
            places[node] = (left[0] + right[0]) / 2, height
            strokes = above if height > self.cut else below
            strokes += [left, (left[0], height), (right[0], height), right, (np.nan, np.nan)]
        caption = f"The {self.n_items:,} items in {n_branches} branches."
        if self.n_clusters > n_branches:
            caption += " The cut lies further down, where they have split again."
        return Plot(
            name="tree",
            title=f"The top of the tree under {name}",
            caption=caption,
            series=[
                Series(label=label, x=[x for x, _ in strokes], y=[y for _, y in strokes])
                for label, strokes in (("between clusters", above), ("within a cluster", below))
                if strokes
            ],
            x_label="branches",
            x_ticks={},
            y_label=f"−{name}" if self.is_negated else name,
            guides=[Guide(self.cut, f"cheapest cut: {counted(self.n_clusters, 'cluster')}")],
        )
