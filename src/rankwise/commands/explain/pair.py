"""What `explain` says of two measures."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Literal

from rankwise.commands.explain.counterexamples import Counterexample, describe_collection, format_item
from rankwise.commands.explain.thresholds import Translation
from rankwise.errors import InputError
from rankwise.reports.tables import Table
from rankwise.reports.view import Axes, Block, Plot, Section, Text, View
from rankwise.results import Result
from rankwise.theory.length_bound import LengthBound
from rankwise.theory.offers import EngineAdvice
from rankwise.wording import as_option, counted, percent

Relation = Literal["always", "conditional", "different", "unknown"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PairExplanation(Result):
    """How two measures relate."""

    kind: ClassVar[str] = "explain"
    measures: tuple[str, str]
    relation: Relation
    link: str | None
    """The functions that join the two."""
    condition: str | None
    holds: bool | None
    """Whether the equivalence holds on the data; None where there is nothing to check, or too much."""
    counterexample: Counterexample | None
    translation: Translation | None
    length_bound: LengthBound | None
    """With data, for cosine and a measure that differs from it only through the items' lengths."""
    _charts: tuple[Plot, ...]
    _on_the_data: tuple[str, ...]
    _provisos: tuple[str, ...]
    _assuming: str
    _larger_is_closer: tuple[bool, bool]
    _advice: tuple[EngineAdvice, EngineAdvice]
    _subject: str

    @property
    def threshold(self) -> float | None:
        """`at` in the second measure's terms."""
        return self.translation.threshold if self.translation else None

    def plot_level_lines(self, ax: Axes | None = None) -> Axes:
        """Both measures' level lines around a query in the plane."""
        return self._plot(
            "level_lines", "two catalogue measures that are defined on any points of the plane", ax
        )

    def plot_length_and_angle(self, ax: Axes | None = None) -> Axes:
        """The items by their length and their angle to one query, with each measure's top k marked."""
        return self._plot("length_and_angle", f"vectors as {as_option('data')}", ax)

    def plot_scores(self, ax: Axes | None = None) -> Axes:
        """One measure's scores against the other's, for one query."""
        return self._plot("scores", as_option("data"), ax)

    def _plot(self, name: str, needs: str, ax: Axes | None) -> Axes:
        for chart in self._charts:
            if chart.name == name:
                return self._draw(chart, ax)
        raise InputError(f"This picture needs {needs}.")

    def _fields(self) -> dict[str, Any]:
        return {
            "measures": self.measures,
            "relation": self.relation,
            "link": self.link,
            "condition": self.condition,
            "holds": self.holds,
            "counterexample": self.counterexample and asdict(self.counterexample),
            "threshold": self.threshold,
            "translation": self.translation and asdict(self.translation),
            "length_bound": self.length_bound and asdict(self.length_bound),
            "engines": [advice.engines for advice in self._advice],
        }

    def _view(self, full: bool) -> View:
        tables = {advice.through: advice.table for advice in self._advice if advice.table}
        engines = [replace(table, name=f"engines_{name}") for name, table in tables.items() if table]
        sections = [Section("Counterexample", list(self._example()))]
        if full:
            sections.append(Section("In pictures", self._charts))
        sections += [Section(table.title, [table]) for table in engines]
        return View(
            title=" and ".join(self.measures),
            verdict=[self._relation(), *self._on_the_data, *self._translation(), *self._provisos],
            subject=self._subject,
            sections=[section for section in sections if section.blocks],
        )

    def _relation(self) -> str:
        both = " and ".join(self.measures)
        if self.relation == "always" and len(set(self.measures)) == 1:
            return f"Both are the same measure, {self.measures[0]}."
        if self.relation == "always":
            return f"{both} always give the same order: {self.link}."
        if self.relation == "conditional":
            return f"{both} give the same order when {self.condition}. Then {self.link}."
        if self.relation == "different":
            return f"{both} are different: they can put the same two items in different orders."
        return f"It is not known whether {both} give the same order."

    def _translation(self) -> Iterator[str]:
        if not (match := self.translation):
            return
        first, second = (
            f"{name} {'≥' if larger else '≤'}"
            for name, larger in zip(self.measures, self._larger_is_closer, strict=True)
        )
        given = f"{first} {match.at:g}"
        if match.threshold is None:
            yield f"None of {counted(match.n_pairs or 0, 'sampled pair')} has {given}: nothing to match."
        elif match.n_pairs and match.n_passing:
            yield (
                f"No function links their scores here. {given} passes {match.n_passing:,} of "
                f"{counted(match.n_pairs, 'sampled pair')} ({percent(match.n_passing / match.n_pairs)}); the "
                f"threshold that passes as many is {second} {match.threshold:.4g}. Between the two, "
                f"{counted(match.n_changed or 0, 'pair changes', 'pairs change')} sides."
            )
        else:
            yield f"{self._assuming}{given} is {second} {match.threshold:.4g}."

    def _example(self) -> Iterator[Block]:
        if not (example := self.counterexample):
            return
        if example.ids:
            yield Text("In this data: the query is {}, a is item {} and b is item {}.".format(*example.ids))
        else:
            query, a, b = map(format_item, (example.query, example.a, example.b))
            yield Text(
                f"The query is {query}, a is {a} and b is {b}.{describe_collection(example.collection)}"
            )
        rows = zip(self.measures, self._larger_is_closer, example.scores.tolist(), strict=True)
        yield Table(
            name="counterexample",
            title="Scores against the query",
            columns=("measure", "a", "b", "closer"),
            rows=[
                (name, a, b, "a tie" if a == b else "a" if (a > b) == larger else "b")
                for name, larger, (a, b) in rows
            ],
            formats={"a": ".8g", "b": ".8g"},
        )
