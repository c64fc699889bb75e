"""The result of `evaluate`, which `compare` includes when it has ground truth."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from rankwise.analyses.retrieval import charts, sentences, tables
from rankwise.analyses.retrieval.curves import LEVELS, CurveSet
from rankwise.analyses.retrieval.metrics import Metric
from rankwise.analyses.retrieval.quality import Difference
from rankwise.data.arrays import Floats
from rankwise.errors import InputError
from rankwise.render.view import Block, Section, Table, View
from rankwise.results import Result
from rankwise.stats.verdicts import Recommendation, Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Advice(Protocol):
    """How to get the recommended measure from search engines."""

    @property
    def sentence(self) -> str: ...

    @property
    def table(self) -> Table | None: ...

    @property
    def engines(self) -> dict[str, dict[str, str]]: ...


@dataclass(frozen=True, eq=False)
class Summary:
    """A metric's mean over the queries and its 95% interval, each an array over the measures."""

    mean: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Evaluation(Result):
    kind: ClassVar[str] = "evaluate"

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
    _returning_nothing: float
    """The accuracy of an empty list."""
    _decisive: Metric
    """The first metric, on which the verdicts rest."""
    _random: frozenset[str]
    """The measures that are only a floor to read the others against."""
    _curves: CurveSet
    _subject: str
    _advice: Advice | None = None

    @property
    def n_queries(self) -> int:
        return len(self.query_ids)

    def _sections(self, full: bool) -> list[Section]:
        quality: list[Block] = list(tables.quality(self))
        curves: list[Block] = list(tables.operating_points(self))
        if full:
            quality += [*charts.quality(self), tables.intervals(self)]
            curves += charts.curves(self)
        return [
            Section(title, blocks) for title, blocks in (("Quality", quality), ("Curves", curves)) if blocks
        ]

    def plot_metric(self, ax: "Axes | None" = None, *, name: str | None = None) -> "Axes":
        """Each measure's mean and interval, of the named metric or the first."""
        if name is not None and name not in self.metrics:
            raise InputError(f"{name} was not computed. Choices: {', '.join(self.metrics)}.")
        return self._draw(charts.metric(self, name or self._decisive.name), ax)

    def plot_differences(self, ax: "Axes | None" = None) -> "Axes":
        """Each measure's difference from the baseline, against the margin."""
        return self._draw(charts.differences(self), ax)

    def plot_precision_recall(self, ax: "Axes | None" = None, *, pooled: bool = False) -> "Axes":
        """Averaged over the queries, or pooled over one score threshold."""
        return self._draw(charts.precision_recall(self, pooled), ax)

    def plot_roc(self, ax: "Axes | None" = None, *, pooled: bool = False) -> "Axes":
        """Averaged over the queries, or pooled over one score threshold."""
        chart = charts.roc(self, pooled)
        if not chart.series:
            raise InputError("A ROC curve needs whole lists: vectors or score matrices, with curves=True.")
        return self._draw(chart, ax)

    def _view(self, full: bool) -> View:
        verdict, sections = [*sentences.choice(self), *sentences.quality(self)], self._sections(full)
        if self._advice and self._advice.table:
            verdict.append(self._advice.sentence)
            sections += [Section("In your engine", [self._advice.table])] * full
        return View(
            title="Evaluation",
            verdict=verdict,
            subject=self._subject,
            sections=sections,
            series=self.measures,
        )

    def _fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "measures": self.measures,
            "n_queries": self.n_queries,
            "metrics": {name: self._metric_fields(name) for name in self.metrics},
            "baseline": self.baseline,
            "ties": self.ties,
            "margin": self.margin,
            "differences": [asdict(difference) for difference in self.differences],
            "verdicts": [asdict(verdict) for verdict in self.verdicts],
            "recommendation": asdict(self.recommendation),
        }
        if self._advice is not None:
            fields["recommendation"]["engines"] = self._advice.engines
        if self.settings["per_query"]:
            values = {name: values.T for name, values in self.per_query.items()}
            fields["per_query"] = {"queries": self.query_ids, "metrics": values}
        if self.settings["curves"] is True:
            fields["curves"] = self._curve_fields()
        if self._curves.wanted:
            fields["operating_points"] = [asdict(point) for point in self._curves.operating_points]
        return fields

    def _metric_fields(self, name: str) -> dict[str, Any]:
        beside = {"returning_nothing": self._returning_nothing} if name.startswith("accuracy") else {}
        return {**vars(self.metrics[name]), **beside}

    def _curve_fields(self) -> dict[str, Any]:
        each = self._curves.each
        fields = {
            "depth": self._curves.depth or "all",
            "queries": self._curves.query_ids,
            "levels": LEVELS,
            "precision": [curves.precision for curves in each],
            "tpr": [curves.true_positive_rate for curves in each],
            "pooled": [vars(curves.pooled.thinned()) for curves in each],
            "pooled_exactly": self._curves.pooled_exactly,
        }
        if self.settings["per_query"]:
            fields["precision_by_query"] = [curves.precisions for curves in each]
            fields["tpr_by_query"] = [curves.true_positive_rates for curves in each]
        return fields
