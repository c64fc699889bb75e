"""From each query's degrees to means, intervals, classes and verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rankwise.compute.discordance import Pair
from rankwise.data.arrays import Floats
from rankwise.data.candidate import Candidate
from rankwise.experiment.agreement.classes import cut, link
from rankwise.experiment.agreement.reducers import Copies, Degrees, Depth, have_degree
from rankwise.experiment.experiment import Experiment
from rankwise.stats.resampling import bootstrap_interval

SAMPLE_GROUPS = 10
_STUDENT_T_FOR_GROUPS = 2.262


def all_pairs(n: int) -> list[Pair]:
    return list(combinations(range(n), 2))


def against_baseline(experiment: Experiment, depths: Sequence[Depth], cut_ties: bool = False) -> Degrees:
    """The reducer for the baseline with every candidate, itself included."""
    return Degrees(
        candidates=experiment.candidates,
        n_items=experiment.dataset.n_items,
        n_codes=len(experiment.dataset.item_ids),
        depths=depths,
        pairs=[(experiment.baseline, other) for other in range(len(experiment.systems))],
        cut_ties=cut_ties,
        copies=_copies(experiment),
    )


def _copies(experiment: Experiment) -> Copies | None:
    dataset = experiment.dataset
    if (
        all(each.whole_lists for each in experiment.candidates)
        or (groups := dataset.duplicate_groups) is None
    ):
        return None
    # Items that only runs name are copies of nothing.
    return Copies(np.append(groups, np.arange(dataset.n_items, len(dataset.item_ids))))


def sampling_error(by_group: Floats) -> Floats:
    """Returns the 95% margin of a degree from a sample of the items, given the output of `DegreesByGroup`."""
    error: Floats = _STUDENT_T_FOR_GROUPS * by_group.mean(axis=0).std(axis=0, ddof=1) / SAMPLE_GROUPS**0.5
    return error


@dataclass(frozen=True, kw_only=True, eq=False)
class AtDepth:
    """Square matrices over the candidates, NaN for one that has no degree at this depth."""

    k: Depth
    degree: Floats
    std: Floats
    low: Floats
    high: Floats
    overlap: Floats
    rbo: Floats | None
    linkage: Floats
    classes: list[list[int]]

    @property
    def key(self) -> str:
        """Returns the suffix of the names of this depth's tables and charts."""
        return "all" if self.k is None else f"top_{self.k}"


def summarise(
    values: Floats,
    k: Depth,
    candidates: Sequence[Candidate],
    threshold: float,
    seed: int,
    by_group: Floats | None = None,
) -> AtDepth:
    """Returns the matrices of degrees and the classes at one depth.

    `values` come from `Degrees` for `all_pairs`, and `by_group` from `DegreesByGroup` for a sample.
    """
    reaches = np.array(have_degree(candidates, k))

    def square(by_pair: Floats, diagonal: float = 1.0) -> Floats:
        matrix = np.diag(np.where(reaches, diagonal, np.nan))
        rows, columns = np.triu_indices(len(candidates), 1)
        matrix[rows, columns] = matrix[columns, rows] = by_pair
        return matrix

    means = values.mean(axis=0)
    low, high = bootstrap_interval(values[:, 0], seed)
    if by_group is not None:
        sampling = sampling_error(by_group)
        low = np.maximum(0, means[0] - np.hypot(means[0] - low, sampling))
        high = np.minimum(1, means[0] + np.hypot(high - means[0], sampling))
    degree = square(means[0])
    merges = link(degree, [each.name for each in candidates])
    return AtDepth(
        k=k,
        degree=degree,
        std=square(values[:, 0].std(axis=0, ddof=min(1, len(values) - 1)), 0.0),
        low=square(np.minimum(low, means[0])),
        high=square(np.maximum(high, means[0])),
        overlap=square(means[1]),
        rbo=square(means[2]) if len(means) > 2 else None,
        linkage=merges,
        classes=cut(merges, degree, threshold),
    )


def representative(members: Sequence[int], candidates: Sequence[Candidate], baseline: int) -> int:
    """The baseline if it is among them, else the cheapest, and of equals the one given first."""
    return min(members, key=lambda at: (candidates[at].is_random, at != baseline, candidates[at].cost.order))
