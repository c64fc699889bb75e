"""The result of `evaluate`, which `compare` includes when it has ground truth."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from rankwise.commands.evaluate import charts, sentences, tables
from rankwise.commands.evaluate.curves import LEVELS, QualityAndCurves
from rankwise.errors import DEFAULT_CHUNKS, InputError
from rankwise.experiment.gates import GateEvidence, means_to_require
from rankwise.experiment.quality.cautions import JUDGMENTS_FROM_ONE, OUTAGE
from rankwise.experiment.recommendation import decision, doubts_among, headline
from rankwise.reports.tables import Table
from rankwise.reports.view import Axes, Block, Code, Section, SideBySide, View
from rankwise.results import Result
from rankwise.theory.offers import EngineAdvice
from rankwise.wording import listed

HEADINGS = {"measure": "candidate"}
"""A candidate may be a run or a model too. Programs read the column by the name that was released."""


def judging_sections(command: str | None) -> list[Section]:
    return [Section("To settle it by judging", [Code(command)])] if command else []


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Evaluation(QualityAndCurves, Result):
    kind: ClassVar[str] = "evaluate"

    subject: str
    has_named_metrics: bool
    evidence_examples: Sequence[SideBySide] = ()
    hurt_queries: Table | None = None
    judge_command: str | None = None
    """Set if the judgments are one-sided, or a sample."""
    engine_advice: EngineAdvice | None = None

    def gate_evidence(self) -> GateEvidence:
        means = {name: summary.mean for name, summary in self.metrics.items()}
        failures = [note.message for note in self.notes if note.code == OUTAGE]
        verdicts = zip(self.candidates, self.verdicts, strict=True)
        if worse := [
            each.name for each, verdict in verdicts if verdict.quality == "worse" and not each.is_random
        ]:
            failures.append(f"worse than {self.baseline} on {self.decisive.name}: {listed(worse)}.")
        return GateEvidence(
            means=means_to_require(self.candidates, self.against_baseline, means),
            failures=failures if len(self.candidates) > 1 else None,
            notes=self.notes,
            ids_may_mismatch=self.ids_may_mismatch,
        )

    def paragraphs(self) -> list[str]:
        """Returns the verdict: what opens it, the decision with its reasons, and then what else matters."""
        chosen = decision(self.recommendation)
        if doubts_among(self.notes):
            return [chosen]
        if len(self.measures) == 1:
            return [sentences.alone(self)]
        openers = [each for each in self.openers if not chosen.startswith(each)]
        first, *rest = filter(None, [*openers, self.identical, chosen])
        if (
            self.identical
            and self.recommendation.measure
            and len({each.cost.size for each in self.candidates}) == 1
        ):
            return [f"{first} {sentences.alone(self)}"]
        hints = [note.message for note in self.notes if note.code == JUDGMENTS_FROM_ONE]
        others = sentences.the_others(self) if self.recommendation.measure else ""
        return list(filter(None, [" ".join([first, *hints]), *rest, others]))

    def glance(self, title: str = "") -> list[Table]:
        """Returns the one table that decides, and any that an option asked for."""
        asked = [*([tables.per_query(self)] if self.shows_per_query else []), *tables.operating_points(self)]
        if len(self.measures) == 1:
            return [tables.means(self), *asked]
        title = title or f"Against {self.baseline}"
        return [tables.at_a_glance(self, title, all_metrics=self.has_named_metrics), *asked]

    def sections(self, full: bool, title: str = "", hurt_examples: Sequence[Block] = ()) -> list[Section]:
        if not full:
            return [Section("", self.glance(title))]
        quality: list[Block] = [*tables.quality(self), *charts.quality(self), tables.intervals(self)]
        curves: list[Block] = [*tables.operating_points(self), *charts.curves(self)]
        glance = self.glance(title)[:1] if len(self.measures) > 1 else []
        parts: dict[str, Sequence[Block]] = {
            "At a glance": glance,
            "Chunk size": list(charts.chunk_size(self)),
            "Quality": quality,
            "Hurt queries": [self.hurt_queries, *hurt_examples] if self.hurt_queries else [],
            "Evidence": self.evidence_examples,
            "Curves": curves,
        }
        return [Section(name, blocks) for name, blocks in parts.items() if blocks]

    @property
    def main_table(self) -> str:
        """Returns the name of the table that --format prints: the per-query values, if asked for."""
        return "per_query" if self.shows_per_query else "metrics"

    def plot_metric(self, ax: Axes | None = None, *, name: str | None = None) -> Axes:
        """Each measure's mean and interval, of the named metric or the first."""
        if name is not None and name not in self.metrics:
            raise InputError(f"{name} was not computed. Choices: {', '.join(self.metrics)}.")
        return self._draw(charts.metric(self, name or self.decisive.name), ax)

    def plot_differences(self, ax: Axes | None = None) -> Axes:
        """Each measure's difference from the baseline, against the margin."""
        return self._draw(charts.differences(self), ax)

    def plot_precision_recall(self, ax: Axes | None = None, *, pooled: bool = False) -> Axes:
        """Draws precision against recall: averaged over the queries, or pooled over one score threshold."""
        return self._draw(charts.precision_recall(self, pooled), ax)

    def plot_roc(self, ax: Axes | None = None, *, pooled: bool = False) -> Axes:
        """Draws the ROC curves: averaged over the queries, or pooled over one score threshold."""
        chart = charts.roc(self, pooled)
        if not chart.series:
            raise InputError("A ROC curve needs whole lists: vectors or score matrices, with curves=True.")
        return self._draw(chart, ax)

    def _view(self, full: bool) -> View:
        verdict = [*self.paragraphs(), *(note.message for note in self.notes if note.code == DEFAULT_CHUNKS)]
        sections = self.sections(full)
        sections[1:1] = judging_sections(self.judge_command)
        if self.engine_advice and self.engine_advice.table:
            verdict += (
                [self.engine_advice.sentence] if full or self.recommendation.measure != self.baseline else []
            )
            sections += [Section("In your engine", [self.engine_advice.table])] if full else []
        return View(
            title="Evaluation",
            headline=headline(verdict[0], self.recommendation),
            verdict=verdict,
            subject=self.subject,
            sections=sections,
            series=self.measures,
            headings=HEADINGS,
            main_table=self.main_table,
            is_brief=not full,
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
            "judge_command": self.judge_command,
        }
        if self.engine_advice is not None:
            fields["recommendation"]["engines"] = self.engine_advice.engines
        if self.shows_per_query:
            values = {name: values.T for name, values in self.per_query.items()}
            fields["per_query"] = {"queries": self.query_ids, "metrics": values}
        if self.settings["curves"] is True:
            fields["curves"] = self._curve_fields()
        if self.curves.wanted:
            fields["operating_points"] = [asdict(point) for point in self.curves.operating_points]
        return fields

    def _metric_fields(self, name: str) -> dict[str, Any]:
        beside = {"returning_nothing": self.empty_list_accuracy} if name.startswith("accuracy") else {}
        return {**vars(self.metrics[name]), **beside}

    def _curve_fields(self) -> dict[str, Any]:
        each = self.curves.each
        fields = {
            "depth": self.curves.depth or "all",
            "queries": self.curves.query_ids,
            "levels": LEVELS,
            "precision": [curves.precision for curves in each],
            "tpr": [curves.true_positive_rate for curves in each],
            "pooled": [vars(curves.pooled.thinned()) for curves in each],
            "pooled_exactly": self.curves.pooled_exactly,
        }
        if self.shows_per_query:
            fields["precision_by_query"] = [curves.precisions for curves in each]
            fields["tpr_by_query"] = [curves.true_positive_rates for curves in each]
        return fields
