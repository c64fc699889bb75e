"""All that grading finds, for the sentences, tables and charts to show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rankwise.analyses.retrieval.curves import CurveSet
from rankwise.analyses.retrieval.metrics import Metric
from rankwise.analyses.retrieval.quality import Difference
from rankwise.data.arrays import Floats
from rankwise.stats.verdicts import Recommendation, Verdict


@dataclass(frozen=True, eq=False)
class Summary:
    """A metric's mean over the queries and its 95% interval, each an array over the measures."""

    mean: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Quality:
    measures: Sequence[str]
    baseline: str
    query_ids: Sequence[str]
    """The judged queries."""
    metrics: Mapping[str, Summary]
    per_query: Mapping[str, Floats]
    """For each metric, queries × measures; NaN where it is undefined."""
    ties: str
    margin: float
    differences: Sequence[Difference]
    verdicts: Sequence[Verdict]
    recommendation: Recommendation
    empty_list_accuracy: float
    decisive: Metric
    """The first metric, on which the verdicts rest."""
    random_measures: frozenset[str]
    """The measures that are only a floor to read the others against."""
    curves: CurveSet
    shows_per_query: bool

    @property
    def n_queries(self) -> int:
        return len(self.query_ids)
