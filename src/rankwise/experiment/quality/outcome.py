"""All that grading finds, for the sentences, tables and charts to show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rankwise.commands.evaluate.curves import CurveSet
from rankwise.data.arrays import Floats
from rankwise.data.candidate import Candidate
from rankwise.experiment.quality.metrics import Metric
from rankwise.experiment.quality.quality import Difference
from rankwise.experiment.quality.recommending import Standings
from rankwise.experiment.verdicts import DegreeVerdict, Recommendation, Verdict
from rankwise.stats.query_sample import QuerySample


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
    standings: Standings
    query_sample: QuerySample
    """Of `query_ids`."""
    against_baseline: Sequence[DegreeVerdict]
    verdicts: Sequence[Verdict]
    recommendation: Recommendation
    openers: Sequence[str]
    """Paragraphs that come before the recommendation: outages, and then one-sided judgments."""
    identical: str
    """The sentence which says that all candidates return the same results, or nothing."""
    meaning: str
    """Of the first metric, in plain words."""
    ids_may_mismatch: bool
    """Whether wrong ids could be the cause of results at chance."""
    empty_list_accuracy: float
    curves: CurveSet
    shows_per_query: bool

    @property
    def n_queries(self) -> int:
        return len(self.query_ids)

    @property
    def candidates(self) -> Sequence[Candidate]:
        return self.standings.paired.candidates

    @property
    def decisive(self) -> Metric:
        """The first metric, on which the verdicts rest."""
        return self.standings.paired.metric

    @property
    def margin(self) -> float:
        return self.standings.paired.margin

    @property
    def differences(self) -> Sequence[Difference]:
        """From the baseline."""
        return tuple(self.standings.differences)

    @property
    def leader(self) -> str:
        return self.measures[self.standings.leader]
