"""The result of `compare`: agreement, its reasons and, with ground truth, quality."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

from rankwise.checks import count_or_all
from rankwise.commands.compare import charts, sentences, tables
from rankwise.commands.compare.cutoffs import Cutoffs
from rankwise.commands.compare.examples import example_blocks, example_depth
from rankwise.commands.compare.outcome import Agreement
from rankwise.commands.evaluate.result import HEADINGS, Evaluation, judging_sections
from rankwise.commands.evaluate.tables import glance_table
from rankwise.commands.examples import Captions, Example, side_by_side
from rankwise.data.arrays import Floats
from rankwise.data.candidate import Candidate
from rankwise.errors import DEFAULT_CHUNKS, InputError
from rankwise.experiment.agreement.summary import AtDepth
from rankwise.experiment.gates import GateEvidence, means_to_require
from rankwise.experiment.recommendation import (
    Recommendation,
    decision,
    doubts_among,
    headline,
    identical_lists,
)
from rankwise.experiment.verdicts import DegreeVerdict, Verdict
from rankwise.reports.tables import Cell
from rankwise.reports.view import Axes, Guide, Plot, Section, View
from rankwise.results import Result
from rankwise.theory.offers import EngineAdvice


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(Result):
    kind: ClassVar[str] = "compare"

    verdicts: Sequence[Verdict]
    recommendation: Recommendation
    evaluation: Evaluation | None
    agreement: Agreement
    engine_advice: EngineAdvice
    subject: str
    noun: str
    examples: Sequence[Example]
    hurt_examples: Sequence[Example]
    n_rivals: int
    """How many candidates would have examples, if there were room for all."""
    captions: tuple[Captions, Captions]
    """Of the queries, and of the items."""
    cutoffs: Cutoffs | None = None
    judge_command: str | None = None
    """Set if the verdict lacks ground truth, or has only one-sided judgments."""

    @property
    def measures(self) -> list[str]:
        return self.agreement.names

    @property
    def candidates(self) -> Sequence[Candidate]:
        return self.agreement.candidates

    @property
    def against_baseline(self) -> Sequence[DegreeVerdict]:
        return self.agreement.against_baseline

    def gate_evidence(self) -> GateEvidence:
        agreement = self.agreement
        evidence = GateEvidence(means=means_to_require(self.candidates, self.against_baseline, {}))
        degrees = dict(
            zip(self.measures, agreement.shallowest.degree[agreement.baseline].tolist(), strict=True)
        )
        return replace(
            self.evaluation.gate_evidence() if self.evaluation else evidence,
            main_figure=(f"the degree with {agreement.baseline_name}", degrees),
            notes=self.notes,
        )

    def degrees(self, k: int | str | None = None) -> Floats:
        """The square matrix over `measures`, at depth k or the smallest."""
        return self._at(k).degree.copy()

    def classes(self, k: int | str | None = None) -> list[list[str]]:
        """The measures that are interchangeable, at depth k or the smallest."""
        return [[self.measures[at] for at in members] for members in self._at(k).classes]

    def plot_heatmap(self, ax: Axes | None = None, *, k: int | str | None = None) -> Axes:
        """The degrees in dendrogram order, at depth k or the smallest."""
        return self._draw(charts.heatmap(self.agreement, self._at(k)), ax)

    def plot_dendrogram(self, ax: Axes | None = None, *, k: int | str | None = None) -> Axes:
        """The dendrogram with its cut, at depth k or the smallest."""
        if sum(map(len, self.classes(k))) < 2:
            raise InputError("Fewer than two measures have a degree at this depth. Give a smaller k.")
        return self._draw(charts.dendrogram(self.agreement, self._at(k)), ax)

    def plot_depths(self, ax: Axes | None = None) -> Axes:
        """Each measure's degree with the baseline, against depth."""
        return self._draw(charts.degree_by_depth(self.agreement), ax)

    def plot_bytes(self, ax: Axes | None = None) -> Axes:
        """Quality, or without ground truth agreement, against bytes a vector."""
        return self._draw(self._against_bytes(), ax)

    def _at(self, k: int | str | None) -> AtDepth:
        return self.agreement.shallowest if k is None else self.agreement.at(count_or_all(k, "k"))

    def _against_bytes(self) -> Plot:
        found = self.agreement
        graded = self.evaluation
        if graded is None:
            points = [(each.degree, each.at_least) for each in found.against_baseline]
            label = f"degree with {found.baseline_name}"
            guide = Guide(found.threshold, "threshold")
            return charts.against_bytes(found, "Agreement against size", label, points, guide)
        points = [(each.mean, each.bound) for each in graded.standings.against_leader]
        label = f"{graded.decisive.name}, less {graded.leader}'s"
        guide = Guide(-graded.decisive.sign * graded.standings.leader_margin, "margin")
        return charts.against_bytes(found, "Quality against size", label, points, guide)

    def _quality_columns(self) -> dict[str, Sequence[Cell]]:
        if self.evaluation is None:
            return {}
        name = self.evaluation.decisive.name
        verdicts = [each.quality for each in self.verdicts]
        return {"quality": verdicts, name: self.evaluation.metrics[name].mean.tolist()}

    def _without_ground_truth(self) -> list[str]:
        found = self.agreement
        chosen = decision(self.recommendation)
        identical = identical_lists(found.candidates, found.against_baseline, found.n_queries)
        if not identical or doubts_among(self.notes):
            return [chosen]
        if any((depth.degree < 1).any() for depth in found.depths):
            identical += f" That is in the {found.scope(found.shallowest)}: further down they differ."
        return [identical, chosen] if found.bytes_differ else [identical]

    def _verdict(self, full: bool) -> list[str]:
        graded = self.evaluation
        chosen = self.recommendation
        paragraphs = graded.paragraphs() if graded else self._without_ground_truth()
        mentioned = None if graded else chosen.promising
        paragraphs.append(sentences.conclusion(self.agreement, self.noun, mentioned=mentioned, full=full))
        paragraphs += [note.message for note in self.notes if note.code == DEFAULT_CHUNKS]
        paragraphs += [self.cutoffs.sentence] if self.cutoffs else []
        if self.engine_advice.sentence and (full or chosen.measure != self.agreement.baseline_name):
            paragraphs.append(self.engine_advice.sentence)
        return paragraphs

    def _sections(self, full: bool) -> list[Section]:
        found = self.agreement
        title = f"Against {found.baseline_name}, {found.scope(found.shallowest)}"
        if self.evaluation:
            depth = example_depth(found.shallowest.k)
            shown = self.hurt_examples if full else ()
            hurt = [side_by_side(found.names, each, depth, *self.captions) for each in shown]
            glance, *quality = self.evaluation.sections(full, title, hurt)
        else:
            table = glance_table(self.candidates, self.against_baseline, self.recommendation, title, {})
            glance = Section("At a glance" if full else "", [table])
            quality = []
        cutoffs = [Section("Score thresholds" if full else "", [self.cutoffs.table])] if self.cutoffs else []
        cutoffs += judging_sections(self.judge_command)
        if not full:
            return [glance, *cutoffs, Section("", charts.dendrograms(found, found.shallowest))]
        examples = example_blocks(found, self.examples, self.n_rivals, self.captions) if self.examples else []
        return [
            glance,
            *cutoffs,
            Section("Cost", [self._against_bytes()] if found.bytes_differ else []),
            *quality,
            Section(
                "Agreement",
                [tables.against_baseline(found, self._quality_columns()), charts.degree_by_depth(found)],
            ),
            *map(self._depth_section, found.depths, found.class_bases),
            Section("Where they disagree most", examples),
            Section("In your engine", [self.engine_advice.table] if self.engine_advice.table else []),
        ]

    def _depth_section(self, depth: AtDepth, bases: Sequence[str | None]) -> Section:
        found = self.agreement
        drawn = [charts.heatmap(found, depth), *charts.dendrograms(found, depth)]
        blocks = [tables.classes(found, depth, bases), *drawn, *tables.matrices(found, depth)]
        return Section(found.scope(depth).capitalize(), blocks)

    def _view(self, full: bool) -> View:
        verdict = self._verdict(full)
        return View(
            title=f"Comparison of {len(self.measures)} {self.noun}",
            headline=headline(verdict[0], self.recommendation),
            verdict=verdict,
            subject=self.subject,
            sections=self._sections(full),
            series=self.measures,
            headings=HEADINGS,
            main_table="verdicts",
            is_brief=not full,
        )

    def _fields(self) -> dict[str, Any]:
        found = self.agreement
        return {
            "measures": self.measures,
            "baseline": found.baseline_name,
            "n_items": found.n_items,
            "n_queries": found.n_queries,
            "depths": [
                self._depth_fields(*each) for each in zip(found.depths, found.class_bases, strict=True)
            ],
            "verdicts": [asdict(verdict) for verdict in self.verdicts],
            "recommendation": {**asdict(self.recommendation), "engines": self.engine_advice.engines},
            "judge_command": self.judge_command,
            **({"cutoffs": [asdict(each) for each in self.cutoffs.each]} if self.cutoffs else {}),
            **({"evaluation": self.evaluation.to_dict()} if self.evaluation else {}),
        }

    def _depth_fields(self, depth: AtDepth, bases: Sequence[str | None]) -> dict[str, Any]:
        names = self.measures
        return {
            **{key: value for key, value in vars(depth).items() if value is not None},
            "k": depth.k or "all",
            "classes": self.classes(depth.k or "all"),
            "representatives": [names[at] for at in self.agreement.representatives(depth)],
            "basis": bases,
        }
