"""Why a comparison came out as it did: which classes are proved, and notes on the causes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

from rankwise.analyses.agreement.summary import AtDepth
from rankwise.analyses.theory.causes import Causes, boundary_ties, favours_long_vectors, underflows
from rankwise.analyses.theory.evidence import Evidence
from rankwise.analyses.theory.glance import Glance, Glimpse
from rankwise.analyses.theory.offers import EngineAdvice, advise
from rankwise.api.source import Source
from rankwise.compute.fold import Reducer
from rankwise.errors import Note
from rankwise.rankers.exact.vectors import VectorRankings
from rankwise.stats.verdicts import Recommendation

Mark = Literal["proved", "proved for this data", "observed"]

# A condition that would need a longer look than this is left unproved.
_MOST_VALUES_READ = 1 << 24


@dataclass(frozen=True)
class Findings:
    notes: tuple[Note, ...]
    marks: list[list[Mark | None]]
    """For each depth, for each class. None for a class of one."""


class Reasons:
    def __init__(self, source: Source, depth: int | None, cut_ties: bool) -> None:
        """`depth` is the smallest finite one."""
        self._source, self._cut_ties = source, cut_ties
        measures = list(enumerate(source.measures))
        self._glance = Glance(
            depth,
            kernels=[at for at, fitted in measures if underflows(fitted)],
            with_hubs=[at for at, fitted in measures if favours_long_vectors(fitted)][:1],
        )

    @property
    def reducers(self) -> list[Reducer]:
        return [self._glance]

    def finish(self, results: Sequence[Any], depths: Sequence[AtDepth]) -> Findings:
        """From what `fold` gave for `reducers`, or from nothing if they did not run."""
        glimpses = results[0] if results else [Glimpse()] * len(self._source.rankings.candidates)
        models = self._causes_by_model(glimpses, depths)
        notes = [
            *(note for _, causes in models for note in causes.notes()),
            *boundary_ties(self._source.rankings.names, glimpses, self._glance.depth, self._cut_ties),
        ]
        marks = [[_mark(members, models) for members in depth.classes] for depth in depths]
        return Findings(tuple(notes), marks)

    def _causes_by_model(
        self, glimpses: Sequence[Glimpse], depths: Sequence[AtDepth]
    ) -> list[tuple[range, Causes]]:
        """Each with its candidates. Nothing can be proved across models, or of runs."""
        rankings, found = self._source.rankings, []
        for at, model in enumerate(rankings.models if isinstance(rankings, VectorRankings) else ()):
            own = slice(at * len(model.measures), (at + 1) * len(model.measures))
            profile = None if at else self._source.profile
            norms = profile.norms if profile and len(profile.norms) == model.items.n else None
            causes = Causes(
                names=rankings.names[own],
                measures=model.measures,
                glimpses=glimpses[own],
                degrees={depth.k: depth.degree[own, own] for depth in depths},
                evidence=Evidence(model.items, model.queries, most_values=_MOST_VALUES_READ, norms=norms),
                profile=profile,
                hub_depth=self._glance.hub_depth,
            )
            found.append((range(own.start, own.stop), causes))
        return found


def _mark(members: Sequence[int], models: Sequence[tuple[range, Causes]]) -> Mark | None:
    if len(members) == 1:
        return None
    for candidates, causes in models:
        if all(member in candidates for member in members):
            pairs = list(combinations(sorted(member - candidates.start for member in members), 2))
            if all(pair in causes.proofs for pair in pairs) and all(map(causes.holds, pairs)):
                conditional = any(causes.proofs[pair].conditions for pair in pairs)
                return "proved for this data" if conditional else "proved"
    return "observed"


def advice_for(source: Source, recommendation: Recommendation) -> EngineAdvice:
    """Empty for a run or a score matrix."""
    fitted = dict(zip(source.rankings.names, source.measures, strict=False)).get(recommendation.measure or "")
    return advise(fitted.measure) if fitted else EngineAdvice()
