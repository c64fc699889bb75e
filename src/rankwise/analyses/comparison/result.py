"""The result of `compare`: agreement, its reasons and, with ground truth, quality."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from rankwise.analyses.agreement import figures, sentences
from rankwise.analyses.agreement.examples import Captions, Example, side_by_side
from rankwise.analyses.agreement.outcome import Agreement
from rankwise.analyses.agreement.summary import AtDepth
from rankwise.analyses.retrieval.evaluation import Evaluation
from rankwise.analyses.retrieval.sentences import quality as quality_sentences
from rankwise.analyses.theory.offers import EngineAdvice
from rankwise.checks import count_or_all
from rankwise.data.arrays import Floats
from rankwise.errors import InputError
from rankwise.render.view import Axes, Cell, Guide, Plot, Section, View
from rankwise.results import Result
from rankwise.stats.verdicts import Recommendation, Verdict


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(Result):
    kind: ClassVar[str] = "compare"

    verdicts: Sequence[Verdict]
    recommendation: Recommendation
    evaluation: Evaluation | None
    agreement: Agreement
    advice: EngineAdvice
    subject: str
    noun: str
    examples: Sequence[Example]
    captions: tuple[Captions, Captions]
    """Of the queries, and of the items."""

    @property
    def measures(self) -> list[str]:
        return self.agreement.names

    def degrees(self, k: int | str | None = None) -> Floats:
        """The square matrix over `measures`, at depth k or the smallest."""
        return self._at(k).degree.copy()

    def classes(self, k: int | str | None = None) -> list[list[str]]:
        """The measures that are interchangeable, at depth k or the smallest."""
        return [[self.measures[at] for at in members] for members in self._at(k).classes]

    def plot_heatmap(self, ax: Axes | None = None, *, k: int | str | None = None) -> Axes:
        """The degrees in dendrogram order, at depth k or the smallest."""
        return self._draw(figures.heatmap(self.agreement, self._at(k)), ax)

    def plot_dendrogram(self, ax: Axes | None = None, *, k: int | str | None = None) -> Axes:
        """The dendrogram with its cut, at depth k or the smallest."""
        if sum(map(len, self.classes(k))) < 2:
            raise InputError("Fewer than two measures have a degree at this depth. Give a smaller k.")
        return self._draw(figures.dendrogram(self.agreement, self._at(k)), ax)

    def plot_depths(self, ax: Axes | None = None) -> Axes:
        """Each measure's degree with the baseline, against depth."""
        return self._draw(figures.degree_by_depth(self.agreement), ax)

    def plot_bytes(self, ax: Axes | None = None) -> Axes:
        """Quality, or without ground truth agreement, against bytes a vector."""
        return self._draw(self._against_bytes(), ax)

    def _at(self, k: int | str | None) -> AtDepth:
        return self.agreement.shallowest if k is None else self.agreement.at(count_or_all(k, "k"))

    def _against_bytes(self) -> Plot:
        found, base = self.agreement, self.agreement.baseline
        if self.evaluation is None:
            at = found.shallowest
            guide = Guide(found.threshold, "threshold")
            return figures.against_bytes(found, "degree", at.degree[base], at.low[base], at.high[base], guide)
        metric = self.evaluation.decisive
        summary = self.evaluation.metrics[metric.name]
        guide = Guide(summary.mean[base] - metric.sign * self.evaluation.margin, "margin")
        return figures.against_bytes(found, metric.name, summary.mean, summary.low, summary.high, guide)

    def _quality_columns(self) -> dict[str, Sequence[Cell]]:
        if self.evaluation is None:
            return {}
        name = self.evaluation.decisive.name
        verdicts = [each.quality for each in self.verdicts]
        return {"quality": verdicts, name: self.evaluation.metrics[name].mean.tolist()}

    def _verdict(self) -> list[str]:
        measure, reason = self.recommendation.measure, self.recommendation.reason
        paragraphs = [
            *sentences.conclusion(self.agreement, self.noun),
            " ".join(quality_sentences(self.evaluation)) if self.evaluation else "",
            reason if measure is None else f"Take {measure}. {reason}",
            self.advice.sentence,
        ]
        return list(filter(None, paragraphs))

    def _view(self, full: bool) -> View:
        found = self.agreement
        sections = [
            Section("At a glance", [figures.against_baseline(found, self._quality_columns(), full)]),
            *figures.depth_sections(found, full),
        ]
        if full:
            sections.append(Section("Agreement by depth", [figures.degree_by_depth(found)]))
        if self.evaluation:
            sections += self.evaluation.sections(full)
        if full and figures.bytes_differ(found):
            sections.append(Section("Compression", [self._against_bytes()]))
        if full and self.examples:
            lists = [side_by_side(found, example, *self.captions) for example in self.examples]
            sections.append(Section("Where they disagree most", lists))
        if full and self.advice.table:
            sections.append(Section("In your engine", [self.advice.table]))
        return View(
            title=f"Comparison of {len(self.measures)} {self.noun}",
            verdict=self._verdict(),
            subject=self.subject,
            sections=sections,
            series=self.measures,
        )

    def _fields(self) -> dict[str, Any]:
        found = self.agreement
        return {
            "measures": self.measures,
            "baseline": self.measures[found.baseline],
            "n_items": found.n_items,
            "n_queries": found.n_queries,
            "depths": [self._depth_fields(*each) for each in zip(found.depths, found.marks, strict=True)],
            "verdicts": [asdict(verdict) for verdict in self.verdicts],
            "recommendation": {**asdict(self.recommendation), "engines": self.advice.engines},
            **({"evaluation": self.evaluation.to_dict()} if self.evaluation else {}),
        }

    def _depth_fields(self, depth: AtDepth, marks: Sequence[str | None]) -> dict[str, Any]:
        names = self.measures
        return {
            **{key: value for key, value in vars(depth).items() if value is not None},
            "k": depth.k or "all",
            "classes": self.classes(depth.k or "all"),
            "representatives": [names[at] for at in self.agreement.representatives(depth)],
            "basis": marks,
        }
