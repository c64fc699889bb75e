"""The result of `audit`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from rankwise.commands.audit.causes import FAIL_THE_GATE
from rankwise.commands.audit.outcome import Advice, Case, Measurement, SearchQuality
from rankwise.engines.store import IndexInfo
from rankwise.errors import DOUBTFUL_IDS, Note
from rankwise.experiment.criterion import ROUNDING
from rankwise.experiment.data_checks import Cause
from rankwise.experiment.gates import GateEvidence, Gates
from rankwise.reports.tables import Table
from rankwise.reports.view import Axes, Code, Guide, Plot, Section, Series, SideBySide, View
from rankwise.results import Result
from rankwise.wording import as_code, as_option, listed, percent, rounded_down

_FORMATS = {"recall": ".3f", "bound": ".3f", "degree": ".3f", "ms": ".2f", "ms p95": ".2f"}
_LOSS = {
    "better": "The index's answers are better than exact search's",
    "as_good": "The index's answers are as good as exact search's",
    "worse": "What the index misses makes its answers worse",
    "undecided": "These queries cannot tell whether what the index misses makes its answers worse",
}


def _cells(trial: Measurement, names: list[str]) -> list[float]:
    """Recall and its bound are rounded down, as in the verdict, so that neither seems to meet the target."""
    cells = {name: getattr(trial, name) for name in names}
    return [rounded_down(cell, 3) if name in ("recall", "bound") else cell for name, cell in cells.items()]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AuditResult(Result):
    """How much of the exact top k a store's index finds: `cases` has the unfiltered one, then each filter."""

    kind = "audit"
    engine: str
    measure: str
    index: IndexInfo
    n_items: int
    n_queries: int
    k: int
    target: float
    causes: tuple[Cause, ...]
    cases: tuple[Case, ...]
    recommendation: Advice
    """One for all cases."""
    faults: tuple[Note, ...]
    """Further notes that come before recall."""
    quality: tuple[SearchQuality, ...]
    examples: tuple[SideBySide, ...]
    has_drawn_queries: bool
    subject: str

    def under(self, least: float) -> list[str]:
        """Returns a sentence for each case in which the current mean recall is below `least`, worst first.

        Raises:
            InputError: If none is, but the audit is no evidence that the index is good enough.
        """
        return Gates(fail_under=least).tripped(self.gate_evidence())

    def gate_evidence(self) -> GateEvidence:
        if doubts := [each.note for each in self.causes if each.code == DOUBTFUL_IDS]:
            return GateEvidence(notes=doubts)
        faults = [each.evidence for each in self.causes if each.code in FAIL_THE_GATE]
        if self.index.missing_advice and not faults:
            return GateEvidence(cannot_pass=f"the table has no index. {self.index.missing_advice}")
        cannot_pass = ""
        if self.index.description and not any(case.current.can_use_index for case in self.cases):
            cannot_pass = f"no search uses the index, as {self.cases[0].current.why_unused}."
        elif self.index.description and self.has_drawn_queries:
            cannot_pass = (
                "items stand in for queries, which flatters an index. Give real ones with "
                f"{as_option('queries')}."
            )
        recalls = {case.name: case.current.recall for case in self._worst_first}
        return GateEvidence(main_figure=("recall", recalls), faults=faults, cannot_pass=cannot_pass)

    def plot_latency(self, ax: Axes | None = None) -> Axes:
        """Draws recall against latency, for every setting that was tried."""
        return self._draw(self._latency(), ax)

    def plot_spread(self, ax: Axes | None = None) -> Axes:
        """Draws how the current settings' recall is spread over the queries."""
        return self._draw(self._spread(), ax)

    def _fields(self) -> dict[str, Any]:
        return {
            **{
                name: getattr(self, name)
                for name in ("engine", "measure", "n_items", "n_queries", "k", "target")
            },
            "index": self.index.description,
            "causes": [asdict(each) for each in self.causes],
            "cases": [case.to_dict() for case in self.cases],
            "recommendation": vars(self.recommendation),
            "quality": [vars(each) for each in self.quality],
        }

    def _view(self, full: bool) -> View:
        verdict = list(self._verdict())
        sections = [Section("Recall", [self._current()])]
        if self.recommendation.code:
            sections.append(Section("To paste", [Code(self.recommendation.code)]))
        if full:
            sections.append(Section("Charts", [self._latency(), self._spread()]))
            sweeps = [self._sweep(number, case) for number, case in enumerate(self.cases) if case.sweep]
            sections += [Section("The settings that were tried", sweeps)] if sweeps else []
            sections += [Section("The worst queries", self.examples)] if self.examples else []
        return View(
            title="Audit of an index",
            headline="".join(verdict[0].partition(". ")[:2]).strip()
            if self.causes or self.faults
            else self._finds(self._worst_first[0]),
            verdict=verdict,
            subject=self.subject,
            sections=sections,
            series=[case.name for case in self.cases],
            is_brief=not full and any(case.sweep for case in self.cases),
        )

    @property
    def _worst_first(self) -> list[Case]:
        return sorted(self.cases, key=lambda case: case.current.recall)

    def _n_found(self, case: Case, recall: float) -> str:
        """Returns how many of the nearest items are found, rounded down so that no loss is hidden."""
        return f"{rounded_down(recall * min(self.k, case.n_matching), 1):g}"

    def _finds(self, case: Case) -> str:
        trial = case.current
        found = f"{self._n_found(case, trial.recall)} of the {min(self.k, case.n_matching):,} nearest items"
        if trial.empty:
            found += f", and nothing at all for {percent(trial.empty / self.n_queries)} of the queries"
        if not self.index.description:
            under = f" with the filter {as_code(case.filter)}" if case.filter else ""
            return f"There is no approximate index, and a full scan{under} finds {found}."
        given = [f"the filter {as_code(case.filter)}" if case.filter else "no filter"] * (len(self.cases) > 1)
        given += ["items standing in for queries"] * self.has_drawn_queries
        who = "a search without the index" if trial.why_unused and not trial.is_both_ways else "your index"
        return (
            f"With {listed(given)}, {who} finds {found}." if given else f"{who.capitalize()} finds {found}."
        )

    def _explained(self, case: Case) -> str:
        trial = case.current
        sentences = [self._finds(case)]
        is_worse = trial.recall < min(self.target, self.cases[0].current.recall - 0.02)
        if case.filter and is_worse and self.index.filter_cause:
            share = percent(case.n_matching / self.n_items)
            sentences.append(f"The filter passes {share} of the rows, and {self.index.filter_cause}.")
        if trial.is_both_ways and trial.recall_as_planned is not None:
            sentences.append(
                f"The planner skips the index here and finds {self._n_found(case, trial.recall_as_planned)}, "
                "but your application's query may be planned otherwise, so the lower figure counts."
            )
        return " ".join(sentences)

    def _in_force(self) -> str:
        settings = {**self.index.build_settings, **self.cases[0].current.settings}
        if not settings or not self.index.description:
            return ""
        named = [f"{name} = {value}" for name, value in settings.items() if value is not None]
        if unset := [name for name, value in settings.items() if value is None]:
            named.append(f"no value for {listed(unset)}")
        return f"The settings in force: {', '.join(named)}."

    def _verdict(self) -> Iterator[str]:
        yield from (each.note.message for each in self.causes)
        if self.faults:
            yield " ".join(note.message for note in self.faults)
        worst, *others = self._worst_first
        yield self._explained(worst)
        if others and self.index.description:
            yield " ".join(map(self._explained, others))
        yield self.recommendation.reason
        if in_force := self._in_force():
            yield in_force
        if self.quality:
            exact, current, *chosen = self.quality
            after = "".join(f", and {each.mean:.4f} with the recommended settings" for each in chosen)
            unfiltered = "with no filter, " if len(self.cases) > 1 else ""
            yield (
                f"{_LOSS[current.verdict]}: {unfiltered}{exact.metric} is {current.mean:.4f}, against "
                f"{exact.mean:.4f} for exact search{after}."
            )
        if self.has_drawn_queries and self.index.description:
            yield (
                "Items stood in for queries, which flatters an index: real ones can find far less. "
                f"Give yours with {as_option('queries')} before you rely on this."
            )

    def _current(self) -> Table:
        numbers = ["recall", "bound", "degree", "short", "empty", "poor", "ms_median", "ms_p95"]
        return Table(
            name="recall",
            title=f"Your settings, against the exact top {self.k:,} under {self.measure}",
            columns=["case", *numbers[:-2], "ms", "ms p95"],
            rows=[[case.name, *_cells(case.current, numbers)] for case in self.cases],
            formats=_FORMATS,
            caption="bound: recall is at least this, with 95% confidence. degree: 1 for the same items in "
            "the same order. short, empty, poor: how many queries got too few results (none included), "
            "none, or at most half "
            "of the right ones. ms: the median time of a query.",
        )

    def _sweep(self, number: int, case: Case) -> Table:
        trials = [case.current, *case.sweep]
        numbers = ["n_queries", "recall", "bound", "short", "empty", "ms_median"]
        has_pilots = any(trial.n_queries < self.n_queries for trial in trials)
        return Table(
            name=f"sweep_{number}" if number else "sweep",
            title=f"With the filter {as_code(case.filter)}" if case.filter else "With no filter",
            columns=["settings", "queries", *numbers[1:-1], "ms"],
            rows=[[case.changes(one), *_cells(one, numbers)] for one in trials],
            formats=_FORMATS,
            caption="Settings with fewer queries were given up early." if has_pilots else "",
            marked=trials.index(case.chosen) if case.chosen else None,
        )

    def _latency(self) -> Plot:
        series = []
        for case in self.cases:
            trials = [case.current, *case.sweep]
            x = [one.ms_median for one in trials]
            y = [one.recall for one in trials]
            series.append(
                Series(label=case.name, x=x, y=y, low=[one.bound for one in trials], high=y, style="points")
            )
        return Plot(
            name="latency",
            title="Recall against latency",
            caption="A point for each setting that was tried, with a bar down to its bound.",
            series=series,
            x_label="median milliseconds a query",
            y_label="recall",
            log_x=True,
            guides=[Guide(self.target, "target")],
        )

    def _spread(self) -> Plot:
        steps = min(self.k, 20)
        levels = np.linspace(0, 1, steps + 1)
        # Rounded down, so that only a whole list counts as 1.
        bins = [(case.current.trial.values["recall"] * steps + ROUNDING).astype(int) for case in self.cases]
        shares = [np.bincount(each, minlength=steps + 1) / self.n_queries for each in bins]
        return Plot(
            name="spread",
            title="Recall over the queries, with the current settings",
            series=[
                Series(label=case.name, x=levels, y=share, style="line+points")
                for case, share in zip(self.cases, shares, strict=True)
            ],
            x_label="recall",
            y_label="share of the queries",
            y_limits=(0, 1),
        )
