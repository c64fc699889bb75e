"""The result of `trend`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import numpy as np

from rankwise.commands.evaluate.result import Evaluation, judging_sections
from rankwise.experiment.gates import GateEvidence
from rankwise.experiment.quality.cautions import JUDGMENTS_FROM_ONE
from rankwise.experiment.recommendation import doubts_among
from rankwise.experiment.verdicts import is_hurt
from rankwise.reports.labels import shortened
from rankwise.reports.tables import Cell, table_by_columns
from rankwise.reports.view import Axes, Guide, Plot, Section, Series, SideBySide, Table, View
from rankwise.results import Result
from rankwise.wording import as_option, counted, listed, percent, rounded_down

_MOST_BRIEF_ROWS = 12
_MOST_TICKS = 5
_MOST_POINTS = 40
_QUERIES_LISTED = 5


@dataclass(frozen=True)
class Change:
    """A run against an earlier one."""

    measure: str
    difference: float
    """In the metric. Without ground truth, the degree less 1."""
    p: float
    quality: str | None
    """better, as_good, worse or undecided; None without ground truth."""
    degree: float
    agreement: str | None = None
    bound: float | None = None
    """Only the last run has these two, against the first."""


def _since_the_first(change: Change) -> str | None:
    is_unchanged = change.quality == "undecided" and change.degree == 1 and not change.difference
    return "unchanged" if is_unchanged else change.quality


@dataclass(frozen=True)
class QueryChange:
    query: str
    first: float
    last: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Trend(Result):
    kind: ClassVar[str] = "trend"

    measures: Sequence[str]
    metric: str
    n_queries: int
    means: Sequence[float]
    low: Sequence[float]
    high: Sequence[float]
    verdicts: Sequence[Change]
    """Against the first run."""
    steps: Sequence[Change]
    """Against the run before."""
    changes: Sequence[QueryChange]
    """From the first run to the last, the largest loss first."""
    examples: Sequence[SideBySide]
    last: Evaluation | None
    """Of the first and the last run alone, if there is ground truth."""
    overlap: float
    subject: str

    @property
    def first_worse(self) -> str | None:
        return next((each.measure for each in self.verdicts if each.quality == "worse"), None)

    @property
    def changed(self) -> list[str]:
        return [each.query for each in self.changes]

    @property
    def tables(self) -> dict[str, Table]:
        """The tables by name, with the runs in time order."""
        return super().tables | {"runs": self._table(full=True)}

    def gate_evidence(self) -> GateEvidence:
        evidence = self.last.gate_evidence() if self.last else GateEvidence(notes=self.notes)
        degree = {self.measures[-1]: self.verdicts[-1].degree}
        return replace(evidence, main_figure=(f"the degree with {self.measures[0]}", degree))

    def plot_series(self, ax: Axes | None = None) -> Axes:
        """Draws each run's mean, with its interval."""
        return self._draw(self._series(), ax)

    def _quality(self, last: Evaluation) -> Iterator[str]:
        first, *_, newest = self.measures
        if doubts := doubts_among(self.notes):
            yield doubts[0].message
            return
        yield from last.openers
        final = last.differences[1]
        figures = (
            f"{self.metric} went from {self.means[0]:.4f} to {self.means[-1]:.4f} in {newest}, over "
            f"{counted(self.n_queries, 'query')}"
        )
        if last.identical:
            yield last.identical
        elif final.quality == "undecided":
            more = f" To settle it, {last.query_sample.how_many(final.queries_needed)}." * bool(
                final.queries_needed
            )
            yield f"It is undecided whether quality has fallen since {first}. {figures}.{more}"
        else:
            verb = {"worse": "fallen", "better": "risen", "as_good": "held"}[final.quality]
            yield f"Quality has {verb} since {first}. {figures}."
        sentences = []
        if self.first_worse and len(self.measures) > 2:
            sentences.append(f"The first run that is shown to be worse is {self.first_worse}.")
        if falls := [
            f"{each.measure} ({each.difference:+.4f})" for each in self.steps if each.quality == "worse"
        ]:
            sentences += [f"It fell clearly at {listed(falls, 4)}."] * (len(self.measures) > 2)
        elif final.quality == "worse" and len(self.measures) > 2:
            sentences.append("No single step is significant, so the loss came slowly.")
        if final.hurt:
            sentences.append(f"On {counted(final.hurt, 'query')}, {newest} does at most half as well.")
        sentences += [note.message for note in self.notes if note.code == JUDGMENTS_FROM_ONE]
        yield from filter(None, [" ".join(sentences)])

    def _drift(self) -> Iterator[str]:
        first, *_, newest = self.measures
        final = self.verdicts[-1]
        if not self.changes:
            yield f"{first} and {newest} return the same results on all {counted(self.n_queries, 'query')}."
            return
        state = {"same": "are nearly the same as in", "different": "have drifted since"}.get(
            final.agreement or "", "may have drifted since"
        )
        yield (
            f"The results {state} {first}. {newest} has a degree of {rounded_down(final.degree, 3):.3f} "
            f"with it, and keeps {percent(self.overlap)} of its top 10."
        )
        largest = min(self.steps[1:], key=lambda each: each.degree)
        step = f"The largest step was to {largest.measure}, with a degree of {largest.degree:.3f}. " * (
            len(self.measures) > 2
        )
        yield (
            f"{step}Different is not worse: give judgments with {as_option('qrels')}, or get them with "
            "`rankwise judge`."
        )

    def _table(self, full: bool) -> Table:
        n_runs = len(self.measures)
        rows = list(range(n_runs))
        if not full and n_runs > _MOST_BRIEF_ROWS:
            notable = sorted(
                rows[1:], key=lambda at: (self.steps[at].quality != "worse", -abs(self.steps[at].difference))
            )[:3]
            first_worse = [self.measures.index(self.first_worse)] if self.first_worse else []
            rows = sorted(
                {
                    *np.linspace(0, n_runs - 1, _MOST_BRIEF_ROWS - 4).astype(int).tolist(),
                    *notable,
                    *first_worse,
                }
            )
        columns: dict[str, Sequence[Cell]] = {"run": self.measures, self.metric: self.means}
        if self.last:
            columns["since the first"] = ["first", *map(_since_the_first, self.verdicts[1:])]
            columns["step"] = [None, *(each.difference for each in self.steps[1:])]
            columns["degree"] = [each.degree for each in self.verdicts]
        else:
            columns["with the one before"] = [None, *(each.degree for each in self.steps[1:])]
        return table_by_columns(
            {name: [cells[at] for at in rows] for name, cells in columns.items()},
            name="runs" if full else "at_a_glance",
            title="All runs" if len(rows) == n_runs else f"{len(rows)} of the {n_runs:,} runs",
            formats={
                "since the first": "words",
                "step": "+.4f",
                "degree": ".3f",
                "with the one before": ".3f",
            },
            caption="Degree: 1 for the same top 10 as in the first run, 0 for a reversed or disjoint one."
            + " Step: the change from the run before." * bool(self.last),
        )

    def _examples(self) -> list[SideBySide]:
        return [
            replace(
                example, title=f"Before and after: {self.metric} {change.first:.2f} and {change.last:.2f}"
            )
            for example, change in zip(self.examples, self.changes, strict=False)
        ]

    def _queries(self, full: bool) -> Table:
        changes = self.changes[: None if full else _QUERIES_LISTED]
        first = np.array([each.first for each in changes])
        last = np.array([each.last for each in changes])
        columns: dict[str, Sequence[Cell]] = {
            "query": [each.query for each in changes],
            "first run": first.tolist(),
            "last run": last.tolist(),
        }
        if self.last and self.last.differences[1].hurt:
            columns["hurt"] = is_hurt(last, first, self.last.decisive.sign).tolist()
        return table_by_columns(
            columns,
            name="changed",
            title=f"The queries that changed, of which there are {len(self.changes):,}",
            caption="Hurt: the last run does at most half as well." if "hurt" in columns else "",
        )

    def _series(self) -> Plot:
        places = np.arange(len(self.measures))
        ticks = np.unique(np.linspace(0, places[-1], _MOST_TICKS).round().astype(int)).tolist()
        style: Any = "line+points" if len(places) <= _MOST_POINTS else "line"
        return Plot(
            name="series",
            title=f"{self.metric} over time"
            if self.last
            else f"The degree with {self.measures[0]} over time",
            caption=(
                "The mean over the queries, with its 95% interval. Runs are compared query by query, so a "
                "change within the interval can still be significant."
            ),
            series=[
                Series(label=self.metric, x=places, y=self.means, low=self.low, high=self.high, style=style)
            ],
            x_label="run",
            y_label=self.metric,
            x_ticks={float(at): shortened(self.measures[at], 14) for at in ticks},
            guides=[Guide(self.means[0], "the first run")] if self.last else [],
        )

    def _view(self, full: bool) -> View:
        verdict = list(self._quality(self.last) if self.last else self._drift())
        is_long = len(self.measures) > _MOST_BRIEF_ROWS
        sections = judging_sections(self.last.judge_command if self.last else None)
        if full:
            sections.insert(0, Section("Over time", [self._series(), self._table(full=not is_long)]))
            sections += [Section("The queries that lost most", self._examples())] if self.examples else []
            sections += [Section("Changed queries", [self._queries(full)])] if self.changes else []
            if is_long:
                # A report cuts a long table short, and must not lose the newest runs.
                table = self._table(full)
                newest_first = replace(table, title="The newest first", rows=table.rows[::-1])
                sections.append(Section("Every run", [newest_first]))
        else:
            sections.insert(0, Section("", [self._table(full), *[self._queries(full)] * bool(self.changes)]))
        return View(
            title="Trend",
            headline=verdict[0].partition(". ")[0].removesuffix(".") + ".",
            verdict=verdict,
            subject=self.subject,
            sections=sections,
            main_table="runs",
            is_brief=not full,
        )

    def _fields(self) -> dict[str, Any]:
        plain = ("measures", "metric", "n_queries", "means", "low", "high", "first_worse", "changed")
        return {
            **{name: getattr(self, name) for name in plain},
            **{
                name: [asdict(each) for each in getattr(self, name)]
                for name in ("verdicts", "steps", "changes")
            },
            "judge_command": self.last and self.last.judge_command,
        }
