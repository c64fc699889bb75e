"""Builds a hierarchy from a measure's scores, and finds its cuts."""

import numpy as np
from scipy.cluster import hierarchy

from rankwise.commands.clusters.cost import CostCurve, costs_after_merges
from rankwise.commands.clusters.tree_top import TreeTop
from rankwise.compute.executor import Executor
from rankwise.data.arrays import Floats, Ints
from rankwise.data.rows import Rows
from rankwise.errors import InputError
from rankwise.measures.measure import Measure
from rankwise.measures.scoring import BlockScorer, Fitted, Vectors
from rankwise.reports.progress import progress
from rankwise.wording import as_option

# Centroid and median linkage can merge below an earlier merge, so they have no cuts by height.
LINKAGES = ("average", "complete", "single", "weighted", "ward")
_EUCLIDEAN = ("l2", "mahalanobis", "learned", "hellinger")
_ROWS_A_TILE, _COLUMNS_A_TILE = 256, 512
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
) -> tuple[Ints, CostCurve, TreeTop]:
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
    top = TreeTop.of(tree, int(cuts[curve.cheapest]), fitted.row.larger_is_closer)
    tree[:, 2] = np.arange(1, items.n)
    return hierarchy.fcluster(tree, cuts[curve.cheapest], "distance") - 1, curve, top


def _dissimilarities(fitted: Fitted, items: Rows, executor: Executor) -> Floats:
    """The scores of all pairs i < j in SciPy's condensed form, filled a band of rows at a time.

    Tiles are small and go straight to their place: the allocator keeps what threads have freed, and that
    would add to the peak when SciPy makes its copy.
    """
    n, vectors = items.n, Vectors.of(items)
    vectors.seen_by(fitted)  # Takes them through the steps once, for all tiles.

    def fill(values: Floats, top: int) -> int:
        band, filled = vectors.part(top, top + _ROWS_A_TILE), 0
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
