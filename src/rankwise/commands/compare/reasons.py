"""Why a comparison came out as it did: which classes are proved, and notes on the causes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from rankwise.errors import Note
from rankwise.experiment.agreement.judging import Proofs
from rankwise.experiment.agreement.summary import AtDepth
from rankwise.experiment.experiment import Experiment
from rankwise.theory.causes import Causes, ListCounter, ListStatistics, boundary_ties, underflows
from rankwise.theory.length_notes import favours_long_vectors, length_notes

Basis = Literal["proved", "proved for this data", "observed"]


@dataclass(frozen=True)
class Findings:
    notes: tuple[Note, ...]
    class_bases: list[list[Basis | None]]
    """For each depth, for each class. None for a class of one."""


class Reasons:
    def __init__(self, experiment: Experiment, proofs: Proofs, depth: int | None, cut_ties: bool) -> None:
        """`depth` is the smallest finite one."""
        self._experiment = experiment
        self._proofs = proofs
        self._cut_ties = cut_ties
        self._searches = {at: system.exact for at, system in enumerate(experiment.systems) if system.exact}
        kernels = [at for at, search in self._searches.items() if underflows(search.fitted)]
        by_dot = [at for at, search in self._searches.items() if favours_long_vectors(search.fitted)]
        self.reducer = ListCounter(depth, kernels, with_hubs=by_dot[:1])

    def finish(
        self, counted: Sequence[ListStatistics] | None, depths: Sequence[AtDepth], threshold: float
    ) -> Findings:
        """Returns the notes and the classes' proofs. `counted` is the result of `reducer`, if that ran."""
        statistics = counted or [ListStatistics()] * len(self._experiment.systems)
        models = self._causes_by_model(statistics, depths)
        notes: list[Note] = []
        for _, causes in models:
            if not causes.evidence.items.are_point_sets:
                notes += *causes.notes(), *length_notes(causes, threshold)
        notes += boundary_ties(self._experiment.names, statistics, self.reducer.depth, self._cut_ties)
        return Findings(tuple(notes), [[_basis(members, models) for members in at.classes] for at in depths])

    def _causes_by_model(
        self, statistics: Sequence[ListStatistics], depths: Sequence[AtDepth]
    ) -> list[tuple[list[int], Causes]]:
        """Returns, for each model, the indexes of its exact searches and their `Causes`."""
        dataset = self._experiment.dataset
        found = []
        for model in dataset.models:
            own = [at for at, search in self._searches.items() if search.model is model]
            profile = dataset.profile if model is dataset.models[0] else None
            causes = Causes(
                names=[self._experiment.names[at] for at in own],
                measures=[self._searches[at].fitted for at in own],
                statistics=[statistics[at] for at in own],
                degrees={depth.k: depth.degree[np.ix_(own, own)] for depth in depths},
                evidence=self._proofs.evidence[model],
                profile=profile,
                hub_depth=self.reducer.hub_depth,
            )
            found.append((own, causes))
        return found


def _basis(members: Sequence[int], models: Sequence[tuple[list[int], Causes]]) -> Basis | None:
    if len(members) == 1:
        return None
    for candidates, causes in models:
        if set(members) <= set(candidates):
            pairs = list(combinations(sorted(map(candidates.index, members)), 2))
            if all(map(causes.holds, pairs)):
                conditional = any(causes.proofs[pair].conditions for pair in pairs)
                return "proved for this data" if conditional else "proved"
    return "observed"
