"""Builds a hierarchy from a measure's scores, and finds its cuts."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy

from rankwise.compute.executor import Executor
from rankwise.data.arrays import Floats, Ints
from rankwise.data.rows import Rows
from rankwise.errors import InputError
from rankwise.measures.measure import Measure
from rankwise.measures.scoring import BlockScorer, Fitted, Vectors
from rankwise.reports.progress import progress
from rankwise.reports.view import Guide, Plot, Series
from rankwise.wording import as_option, counted


def majority_total(clusters: Ints, classes: Ints) -> int:
    """The number of items in their cluster's largest class. Both arguments hold codes from 0."""
    n_classes = int(classes.max()) + 1
    cells, counts = np.unique(clusters.astype(np.int64) * n_classes + classes, return_counts=True)
    largest = np.zeros(int(clusters.max()) + 1, dtype=np.int64)
    np.maximum.at(largest, cells // n_classes, counts)
    return int(largest.sum())


def cost_of(clusters: Ints, classes: Ints) -> int:
    """The clicks that labelling takes: one for each cluster, and one for each item outside its majority."""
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
        """The position of the cheapest cut; among equals, the one with the fewest clusters."""
        return int(np.flatnonzero(self.cost == self.cost.min())[-1])


_FEWEST_BRANCHES = 20
_MOST_BRANCHES = 120


@dataclass(frozen=True, eq=False)
class Dendrogram:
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
    def of(cls, linkage: Floats, n_merges: int, is_negated: bool) -> "Dendrogram":
        """The top of the tree, down to a little below the cut that follows `n_merges` merges."""
        n = len(linkage) + 1
        branches = min(n, int(np.clip(1.5 * (n - n_merges), _FEWEST_BRANCHES, _MOST_BRANCHES)))
        heights = linkage[:, 2]
        margin = 0.05 * (np.ptp(heights[n - branches :]) or 1)
        levels = np.r_[heights[0] - margin, heights, heights[-1] + margin]
        cut = float(levels[n_merges : n_merges + 2].mean())
        floor = float(heights[n - branches] - margin)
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


# Centroid and median linkage can merge below an earlier merge, so they have no cuts by height.
LINKAGES = ("average", "complete", "single", "weighted", "ward")
_EUCLIDEAN = ("l2", "mahalanobis", "learned", "hellinger")
_ROWS_A_TILE = 256
_COLUMNS_A_TILE = 512
# Linkages that average can give heights that are equal on paper different last bits.
_ROUNDING = 1e-12


def check_linkage(linkage: str, measure: Measure) -> None:
    if linkage == "ward" and not (measure.row and measure.row.name in _EUCLIDEAN):
        raise InputError(
            f"Ward's linkage needs a Euclidean distance ({', '.join(_EUCLIDEAN)}), and {measure.name} is "
            f"none. Take another {as_option('linkage')}; for cosine's order under ward, use l2@unit."
        )


def cheapest_cut(
    fitted: Fitted, items: Rows, classes: Ints, linkage: str, executor: Executor
) -> tuple[Ints, CostCurve, Dendrogram]:
    """Each item's cluster at the cheapest cut, the cost at every cut, and the top of the tree."""
    tree = hierarchy.linkage(_dissimilarities(fitted, items, executor), linkage)
    heights = tree[:, 2]
    tolerance = 0 if linkage in ("single", "complete") else _ROUNDING
    # A cut is a number of merges. None falls among merges of one height, which stand in no true order.
    rises = np.diff(heights) > tolerance * np.abs(heights[1:])
    cuts = np.flatnonzero([True, *rises, True])
    curve = CostCurve(
        n_clusters=items.n - cuts,
        cost=costs_after_merges(tree[:, :2].astype(np.int64), classes)[cuts],
        score=np.append(np.nan, -heights if fitted.row.larger_is_closer else heights)[cuts],
    )
    top = Dendrogram.of(tree, int(cuts[curve.cheapest]), fitted.row.larger_is_closer)
    tree[:, 2] = np.arange(1, items.n)
    return hierarchy.fcluster(tree, cuts[curve.cheapest], "distance") - 1, curve, top


def _dissimilarities(fitted: Fitted, items: Rows, executor: Executor) -> Floats:
    """The scores of all pairs i < j in SciPy's condensed form, filled a band of rows at a time.

    Tiles are small and go straight to their place: the allocator keeps what threads have freed, and that
    would add to the peak when SciPy makes its copy.
    """
    n = items.n
    vectors = Vectors.of(items)
    vectors.seen_by(fitted)  # Takes them through the steps once, for all tiles.

    def fill(values: Floats, top: int) -> int:
        band = vectors.part(top, top + _ROWS_A_TILE)
        filled = 0
        i = band.rows[:, None]
        for left in range(top, n, _COLUMNS_A_TILE):
            columns = vectors.part(left, left + _COLUMNS_A_TILE)
            # A similarity is negated. Subtracting it from a constant would round small scores into ties.
            scores = -BlockScorer(band, columns).closeness(fitted)
            above = i < columns.rows
            places = i * (2 * n - i - 3) // 2 + columns.rows - 1
            values[places[above]] = scores[above]
            filled += int(above.sum())
        return filled

    condensed = np.empty(n * (n - 1) // 2)
    with progress(f"Scoring under {fitted.name}", len(condensed)) as advance:
        for filled in executor.map(fill, condensed, range(0, n, _ROWS_A_TILE)):
            advance(filled)
    return condensed
