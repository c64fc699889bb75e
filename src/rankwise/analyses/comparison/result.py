"""The result of `compare`: agreement, its reasons and, with ground truth, quality."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from rankwise.analyses.advice import at_a_glance, decision, opening
from rankwise.analyses.agreement import figures, sentences
from rankwise.analyses.agreement.cutoffs import Cutoffs
from rankwise.analyses.agreement.examples import Captions, Example, example_blocks
from rankwise.analyses.agreement.outcome import Agreement
from rankwise.analyses.agreement.summary import AtDepth
from rankwise.analyses.retrieval.evaluation import Evaluation
from rankwise.analyses.theory.offers import EngineAdvice
from rankwise.checks import count_or_all
from rankwise.data.arrays import Floats
from rankwise.data.candidate import Candidate
from rankwise.errors import InputError
from rankwise.render.view import Axes, Cell, Guide, Plot, Section, View
from rankwise.results import Result
from rankwise.stats.verdicts import DegreeVerdict, Recommendation, Verdict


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
    n_rivals: int
    """That could have had examples."""
    captions: tuple[Captions, Captions]
    """Of the queries, and of the items."""
    cutoffs: Cutoffs | None = None

    @property
    def measures(self) -> list[str]:
        return self.agreement.names

    @property
    def candidates(self) -> Sequence[Candidate]:
        return self.agreement.candidates

    @property
    def against_baseline(self) -> Sequence[DegreeVerdict]:
        return self.agreement.against_baseline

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
        found, graded = self.agreement, self.evaluation
        if graded is None:
            means, bounds = zip(
                *((each.degree, each.at_least) for each in found.against_baseline), strict=True
            )
            title, label, guide = (
                "Agreement against size",
                f"degree with {found.names[found.baseline]}",
                Guide(found.threshold, "threshold"),
            )
        else:
            means, bounds = zip(
                *((each.mean, each.bound) for each in graded.standings.against_leader), strict=True
            )
            title, label = "Quality against size", f"{graded.decisive.name}, less {graded.leader}'s"
            guide = Guide(-graded.decisive.sign * graded.margin, "margin")
        return figures.against_bytes(found, title, label, means, bounds, guide)

    def _quality_columns(self) -> dict[str, Sequence[Cell]]:
        if self.evaluation is None:
            return {}
        name = self.evaluation.decisive.name
        verdicts = [each.quality for each in self.verdicts]
        return {"quality": verdicts, name: self.evaluation.metrics[name].mean.tolist()}

    def _verdict(self, full: bool) -> list[str]:
        graded, chosen = self.evaluation, self.recommendation
        paragraphs = graded.paragraphs() if graded else [decision(chosen)]
        spoken_of = None if graded else chosen.promising
        paragraphs.append(sentences.conclusion(self.agreement, self.noun, spoken_of=spoken_of, full=full))
        paragraphs += [self.cutoffs.sentence] if self.cutoffs else []
        is_news = chosen.measure != self.measures[self.agreement.baseline]
        return [*paragraphs, self.advice.sentence] if self.advice and (full or is_news) else paragraphs

    def _sections(self, full: bool) -> list[Section]:
        found = self.agreement
        title = f"Against {found.names[found.baseline]}, {found.scope(found.shallowest)}"
        if self.evaluation:
            glance, *quality = self.evaluation.sections(full, title)
        else:
            table = at_a_glance(self.candidates, self.against_baseline, self.recommendation, title, {})
            glance, quality = Section("At a glance" if full else "", [table]), []
        cutoffs = [Section("Cut-offs" if full else "", [self.cutoffs.table])] if self.cutoffs else []
        if not full:
            return [glance, *cutoffs, Section("", figures.dendrograms(found, found.shallowest))]
        examples = example_blocks(found, self.examples, self.n_rivals, self.captions) if self.examples else []
        return [
            glance,
            *cutoffs,
            Section("Compression", [self._against_bytes()] if figures.bytes_differ(found) else []),
            *quality,
            Section(
                "Agreement",
                [figures.against_baseline(found, self._quality_columns()), figures.degree_by_depth(found)],
            ),
            *figures.depth_sections(found),
            Section("Where they disagree most", examples),
            Section("In your engine", [self.advice.table] if self.advice.table else []),
        ]

    def _view(self, full: bool) -> View:
        verdict = self._verdict(full)
        return View(
            title=f"Comparison of {len(self.measures)} {self.noun}",
            headline=opening(verdict[0], self.recommendation),
            verdict=verdict,
            subject=self.subject,
            sections=self._sections(full),
            series=self.measures,
            main_table="verdicts",
            is_brief=not full,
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
            **({"cutoffs": [asdict(each) for each in self.cutoffs.each]} if self.cutoffs else {}),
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
