"""The result of `judge`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from rankwise.commands.evaluate.tables import size_columns
from rankwise.commands.judge.session import meanings
from rankwise.data.candidate import Candidate
from rankwise.errors import DEFAULT_CHUNKS
from rankwise.experiment.gates import GateEvidence
from rankwise.experiment.recommendation import Recommendation, decision, headline
from rankwise.experiment.sampling.pool import SDCG
from rankwise.experiment.verdicts import DegreeVerdict, Difference, Verdict
from rankwise.reports.tables import Cell, table_by_columns
from rankwise.reports.view import Axes, Guide, Intervals, Section, Table, View
from rankwise.results import Result
from rankwise.wording import counted, listed


@dataclass(frozen=True)
class AssistantReport:
    name: str
    agreement: float
    """The correlation of its grades with the person's; NaN without those."""
    unchecked: list[float]
    """Each candidate's sdcg@10 by its grades alone."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Judging(Result):
    kind: ClassVar[str] = "judge"
    metric: ClassVar[str] = SDCG.name

    candidates: Sequence[Candidate]
    baseline: str
    n_queries: int
    n_pool: int
    """The pairs that the candidates weigh differently. No others need a grade."""
    n_judged: int
    judgments_needed: int | None
    """About how many more: 0 if none is of use, and None if not even all would settle a verdict."""
    differences: Sequence[Difference]
    verdicts: Sequence[Verdict]
    degrees: Sequence[DegreeVerdict]
    recommendation: Recommendation
    next_step: str
    assistant: AssistantReport | None
    model_labels: str | None
    """The assistant's grades as CSV."""
    subject: str

    @property
    def measures(self) -> list[str]:
        return [each.name for each in self.candidates]

    def gate_evidence(self) -> GateEvidence:
        worse = [each.measure for each in self.differences if each.quality == "worse"]
        failures = [f"worse than {self.baseline} on {self.metric}: {listed(worse)}."] * bool(worse)
        has_evidence = self.n_judged or all(each.quality != "undecided" for each in self.differences)
        return GateEvidence(
            failures=failures, notes=self.notes, cannot_pass="" if has_evidence else "nothing is graded yet."
        )

    def plot_differences(self, ax: Axes | None = None) -> Axes:
        """Draws each candidate's difference from the baseline, with its interval."""
        return self._draw(self._chart(), ax)

    def _chart(self) -> Intervals:
        known = [each for each in self.differences if not math.isnan(each.mean)]
        return Intervals(
            name="differences",
            title=f"Difference from {self.baseline}",
            caption=(
                "The estimate and its 95% interval, which allows for having looked at the grades many times."
            ),
            labels=[each.measure for each in known],
            values=[each.mean for each in known],
            low=[each.low for each in known],
            high=[each.high for each in known],
            x_label=f"difference in {self.metric}",
            guides=[Guide(0, self.baseline)],
        )

    def _verdict(self) -> Iterator[str]:
        if not self.n_pool:
            yield (
                f"{listed(self.measures)} return the same results on all "
                f"{counted(self.n_queries, 'query')}, so there is nothing to judge."
            )
            return
        yield " ".join(filter(None, [decision(self.recommendation), self.next_step]))
        if self.settings.get("sheet") and self.judgments_needed != 0:
            top_grade = self.settings["top_grade"]
            scale = "; ".join(f"{grade} {meaning}" for grade, meaning in enumerate(meanings(top_grade)))
            yield (
                f"Fill in the column `grade` of {self.settings['out']} from the top, save it, and run this "
                f"again. {scale}; ? if you cannot tell."
            )
        if assistant := self.assistant:
            if math.isnan(assistant.agreement):
                yield (
                    f"The grades of {assistant.name} are model-labelled and unchecked, and give no verdict "
                    "by themselves."
                )
            else:
                yield (
                    f"The model-labelled grades of {assistant.name} have a correlation of "
                    f"{assistant.agreement:.2f} with yours. They save work, and cannot bias the estimate."
                )
        yield from (note.message for note in self.notes if note.code == DEFAULT_CHUNKS)

    def _table(self) -> Table:
        differences = self.differences
        columns: dict[str, Sequence[Cell]] = {
            "candidate": self.measures,
            "quality": [
                "baseline" if each.measure == self.baseline else each.quality for each in differences
            ],
            "difference": [each.mean for each in differences],
            "low": [each.low for each in differences],
            "high": [each.high for each in differences],
            **({"unchecked": self.assistant.unchecked} if self.assistant else {}),
            **size_columns(self.candidates),
        }
        unchecked = f" Unchecked: {self.metric} by the model's grades alone." * bool(self.assistant)
        taken = self.recommendation.measure
        return table_by_columns(
            columns,
            name="differences",
            title=f"Against {self.baseline}, after {self.n_judged:,} of {counted(self.n_pool, 'judgment')}",
            formats={
                "quality": "words",
                "index MB": ",.2f",
                **dict.fromkeys(("difference", "low", "high"), "+.4f"),
            },
            caption=f"The difference in {self.metric}, and its 95% interval from low to high.{unchecked}",
            marked=self.measures.index(taken) if taken and self.recommendation.shown else None,
        )

    def _view(self, full: bool) -> View:
        verdict = list(self._verdict())
        charts = [self._chart()] if full and self.n_judged else []
        return View(
            title="Judging",
            headline=headline(verdict[0], self.recommendation),
            verdict=verdict,
            subject=self.subject,
            sections=[Section("At a glance" if full else "", [self._table(), *charts])],
            series=self.measures,
        )

    def _fields(self) -> dict[str, Any]:
        plain = ("measures", "baseline", "metric", "n_queries", "n_pool", "n_judged", "judgments_needed")
        return {
            **{name: getattr(self, name) for name in plain},
            "differences": [asdict(each) for each in self.differences],
            "verdicts": [asdict(each) for each in self.verdicts],
            "recommendation": asdict(self.recommendation),
            "assistant": self.assistant and asdict(self.assistant),
        }
