"""Measures how far rankings agree, in the same pass as whatever else is wanted of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankwise.commands.compare.examples import example_depth
from rankwise.commands.compare.outcome import DepthCurve
from rankwise.compute.discordance import Penalties
from rankwise.compute.fold import Reduced, Reducer
from rankwise.data.arrays import Floats, Ints
from rankwise.experiment.agreement.reducers import (
    Degrees,
    DegreesByGroup,
    Depth,
    FirstResults,
    ListCensus,
    ListCounts,
)
from rankwise.experiment.agreement.summary import (
    SAMPLE_GROUPS,
    AtDepth,
    against_baseline,
    all_pairs,
    sampling_error,
    summarise,
)
from rankwise.experiment.experiment import Experiment
from rankwise.stats.resampling import bootstrap_interval

_CURVE_DEPTHS = (1, 3, 10, 30, 100, 300, 1000)
# The curve is drawn from all queries up to the first number, and else from the second.
_CURVE_QUERIES = 250
_CURVE_SAMPLE = 120


@dataclass(frozen=True, kw_only=True)
class AgreementRules:
    depths: Sequence[Depth]
    threshold: float
    penalties: Penalties
    cut_ties: bool
    rbo_p: float | None
    sample_items: int | None
    """Fewer than the items, or None."""
    cutoff: float | None

    @property
    def exact_depths(self) -> list[Depth]:
        """Returns the depths that are measured on all items, and not on a sample."""
        return [depth for depth in self.depths if depth or not self.sample_items]

    @property
    def least_finite(self) -> int | None:
        return min(filter(None, self.depths), default=None)


@dataclass(frozen=True, eq=False)
class Measured:
    depths: list[AtDepth]
    curve: DepthCurve
    by_pair: Floats
    """At the shallowest depth, as queries × (degree, overlap) × `all_pairs`."""
    sampling_error: Floats
    """Of each pair's degree there. It is 0 unless that comes from a sample of the items."""
    first_results: tuple[Ints, Ints] | None
    counts: ListCounts | None

    def degrees_with(self, reference: int) -> tuple[Floats, Floats]:
        """Returns `by_pair` and `sampling_error` for one candidate with each, itself included."""
        return self._row(self.by_pair, reference, 1.0), self._row(self.sampling_error, reference, 0.0)

    def _row(self, by_pair: Floats, reference: int, with_itself: float) -> Floats:
        pairs = all_pairs(len(self.depths[0].degree))
        others = by_pair[..., [at for at, pair in enumerate(pairs) if reference in pair]]
        return np.insert(others, reference, with_itself, axis=-1)


def measure_agreement(
    experiment: Experiment, rules: AgreementRules, others: Sequence[Reducer[Any]]
) -> tuple[Measured, Reduced]:
    """Returns the agreement, and the results of the `others` from the same pass. A sample takes its own."""
    exact = rules.exact_depths
    degrees = replace(against_baseline(experiment, exact, rules.cut_ties), penalties=rules.penalties)
    degrees = replace(degrees, pairs=all_pairs(len(experiment.systems)), rbo_p=rules.rbo_p)
    along = _curve_reducer(experiment, rules)
    shown = FirstResults(example_depth(rules.least_finite), rules.cut_ties)
    census = ListCensus(experiment.dataset, rules.least_finite, rules.cut_ties)
    reducers = [degrees, along, shown, census, *others] if exact else others
    reduced = experiment.run(*reducers, cut_ties=rules.cut_ties) if reducers else Reduced([])
    values = {depth: reduced[degrees][:, at] for at, depth in enumerate(exact)}
    by_group = None
    if None in rules.depths and None not in exact:
        values[None], by_group = _on_sample(experiment, degrees, rules)
    depths = [
        summarise(
            values[k], k, experiment.candidates, rules.threshold, experiment.seed, None if k else by_group
        )
        for k in rules.depths
    ]
    on_curve = reduced[along][:, :, 0] if exact else np.empty((1, 0, len(experiment.candidates)))
    curve = DepthCurve(
        list(filter(None, along.depths)),
        on_curve.mean(axis=0),
        *bootstrap_interval(on_curve, experiment.seed),
        len(on_curve) if exact else experiment.dataset.n_queries,
    )
    by_pair = values[rules.least_finite][:, :2]
    error = (
        np.zeros(by_pair.shape[-1]) if by_group is None or rules.least_finite else sampling_error(by_group)
    )
    first_results = reduced[shown] if exact else None
    return Measured(depths, curve, by_pair, error, first_results, reduced[census] if exact else None), reduced


def _curve_reducer(experiment: Experiment, rules: AgreementRules) -> Degrees:
    """Returns the reducer for the chart of degree by depth. It adds no depth, and looks at few queries."""
    asked = set(filter(None, rules.exact_depths))
    deepest = experiment.plan.longest_list(None) if None in rules.exact_depths else max(asked, default=0)
    depths = sorted(k for k in {*_CURVE_DEPTHS, *asked} if k <= deepest and k < experiment.dataset.n_items)
    reducer = against_baseline(experiment, depths, rules.cut_ties)
    n_queries = experiment.dataset.n_queries
    # Neighbouring queries, which share blocks, are much cheaper than scattered ones.
    only = None if n_queries <= _CURVE_QUERIES else _in_stretches(n_queries)
    return replace(reducer, penalties=rules.penalties, only=only)


def _in_stretches(n_queries: int, stretch: int = 20) -> frozenset[int]:
    starts = np.linspace(0, n_queries - stretch, _CURVE_SAMPLE // stretch).astype(int)
    return frozenset(int(start) + step for start in starts for step in range(stretch))


def _on_sample(experiment: Experiment, degrees: Degrees, rules: AgreementRules) -> list[Floats]:
    """Returns the whole-list degrees on a sample of the items, and those within groups of that sample."""
    assert rules.sample_items
    sample = experiment.sampled(rules.sample_items)
    whole = replace(
        degrees, n_items=sample.dataset.n_items, n_codes=sample.dataset.n_items, depths=[None], copies=None
    )
    groups = np.random.default_rng(experiment.seed).permutation(whole.n_items) % SAMPLE_GROUPS
    # Within a group a list may lack its query's own item, so the lists are not of one length.
    ragged = [replace(each, whole_lists=False, max_depth=None) for each in whole.candidates]
    by_group = DegreesByGroup(replace(whole, candidates=ragged, rbo_p=None), groups)
    reduced = sample.run(whole, by_group)
    return [reduced[whole][:, 0], reduced[by_group]]
