"""The verdicts on agreement with the baseline, and the proofs that can make one certain."""

from dataclasses import replace
from functools import cache

import numpy as np

from rankwise.data.arrays import Floats, Ints
from rankwise.dataset.dataset import Dataset, Model
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.verdicts import DegreeVerdict, judge_agreement
from rankwise.stats.bounds import rounded_up
from rankwise.stats.query_sample import QuerySample
from rankwise.theory.evidence import Evidence
from rankwise.theory.proofs import prove

# A condition that would need a longer look than this is left unproved.
_MOST_VALUES_READ = 1 << 24


class Proofs:
    """Which candidates are equivalent. Theory speaks only of exact searches, and only within one model."""

    def __init__(self, experiment: Experiment) -> None:
        self._systems = experiment.systems
        self.evidence = {model: _evidence(experiment.dataset, model) for model in experiment.dataset.models}
        self.are_equivalent = cache(self._are_equivalent)

    def _are_equivalent(self, a: int, b: int) -> bool:
        one = self._systems[a].exact
        other = self._systems[b].exact
        if not (one and other and one.model is other.model):
            return False
        proof = prove(one.fitted.measure, other.fitted.measure)
        return proof is not None and self.evidence[one.model].holds(proof, [one.fitted, other.fitted])


def _evidence(dataset: Dataset, model: Model) -> Evidence:
    profile = dataset.profile if model is dataset.models[0] else None
    norms = profile.norms if profile and len(profile.norms) == model.items.n else None
    return Evidence(model.items, model.queries, most_values=_MOST_VALUES_READ, norms=norms)


def judge_degrees(
    experiment: Experiment,
    reference: int,
    values: Floats,
    sample: QuerySample,
    proofs: Proofs,
    threshold: float,
    seed: int,
    sampling_error: Floats | float = 0.0,
    queries: Ints | None = None,
) -> list[DegreeVerdict]:
    """`values` are with the `reference`, as queries × (degree, overlap) × candidates.

    `queries` are their codes, unless they are all of the dataset's.
    """
    degrees = values[:, 0]
    overlaps = values[:, 1]
    never_differ = (degrees == 1).all(axis=0).tolist()
    certain = [
        same and (at == reference or proofs.are_equivalent(reference, at))
        for at, same in enumerate(never_differ)
    ]

    def judged(rows: Ints) -> list[DegreeVerdict]:
        given = degrees[rows], overlaps[rows], experiment.candidates, np.array(certain), sample.take(rows)
        return judge_agreement(*given, threshold, seed, sampling_error)

    verdicts = judged(np.arange(len(values)))
    codes = slice(None) if queries is None else queries
    for at, verdict in enumerate(verdicts):
        # Two runs that lack a query have degree 1 there, which is no evidence that they are the same.
        rows = np.flatnonzero(experiment.answered_by(reference, at)[codes])
        if verdict.verdict == "same" and not certain[at] and len(rows) < len(values):
            shown = judged(rows)[at] if len(rows) else DegreeVerdict(at_least=0.0)
            if shown.verdict != "same":
                needed = shown.queries_needed
                if needed and not sample.n_drawn:
                    needed = rounded_up(needed * len(values) / len(rows))
                verdicts[at] = replace(
                    verdict, verdict="undecided", at_least=shown.at_least, queries_needed=needed
                )
    return verdicts
