"""The verdicts on agreement within an experiment, and the proofs that can make one certain."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from rankwise.data.arrays import Floats, Ints
from rankwise.dataset.dataset import Dataset, Model
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.trial import Trial
from rankwise.experiment.verdicts import DegreeVerdict, judge_agreement
from rankwise.stats.bounds import rounded_up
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


@dataclass(frozen=True, eq=False)
class AgreementVerdicts:
    """Every candidate's verdict on agreement with any one of them, worked out when it is first needed."""

    experiment: Experiment
    threshold: float
    queries: Ints
    degrees_with: Callable[[int], tuple[Floats, Floats | float]]
    """For a reference: queries × (degree, overlap) × candidates, and the error from sampling the items."""
    proofs: Proofs
    _verdicts: dict[int, list[DegreeVerdict]] = field(default_factory=dict, init=False)

    def against(self, reference: int) -> list[DegreeVerdict]:
        """Returns each candidate's agreement with the one at `reference`."""
        if reference not in self._verdicts:
            self._verdicts[reference] = self._judge(reference)
        return self._verdicts[reference]

    def _judge(self, reference: int) -> list[DegreeVerdict]:
        experiment = self.experiment
        sample = experiment.dataset.query_sample
        values, sampling_error = self.degrees_with(reference)
        certain = [
            never_differs and (at == reference or self.proofs.are_equivalent(reference, at))
            for at, never_differs in enumerate((values[:, 0] == 1).all(axis=0).tolist())
        ]

        def judged(rows: Ints | slice) -> list[DegreeVerdict]:
            trials = [
                Trial(
                    each, self.queries[rows], {"degree": values[rows, 0, at], "overlap": values[rows, 1, at]}
                )
                for at, each in enumerate(experiment.candidates)
            ]
            return judge_agreement(
                trials, np.array(certain), sample, self.threshold, experiment.seed, sampling_error
            )

        verdicts = judged(slice(None))
        for at, verdict in enumerate(verdicts):
            # Two runs that lack a query have degree 1 there, which is no evidence that they are the same.
            rows = np.flatnonzero(experiment.answered_by(reference, at)[self.queries])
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
