"""What `explain` says of one measure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from rankwise.commands.explain.axioms import MOST_ITEMS, AxiomStatus, check_axioms, class_of
from rankwise.commands.explain.counterexamples import describe_collection, format_item
from rankwise.commands.explain.sample import FittedData, sample_square
from rankwise.errors import InputError
from rankwise.measures.catalogue import LEGEND
from rankwise.measures.measure import Measure
from rankwise.measures.row import BINARY
from rankwise.reports.tables import Table
from rankwise.reports.view import Section, Text, View
from rankwise.results import Result
from rankwise.theory.offers import EngineAdvice, advise
from rankwise.wording import counted, listed


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MeasureExplanation(Result):
    """What kind of measure one is."""

    kind: ClassVar[str] = "explain"
    measure: str
    formula: str
    larger_is_closer: bool
    _statuses: tuple[AxiomStatus, ...]
    _remarks: tuple[str, ...]
    _advice: EngineAdvice
    _subject: str

    @property
    def measure_class(self) -> str:
        """distance, quasi-distance, dissimilarity or similarity."""
        return class_of(frozenset(one.name for one in self._statuses if one.holds), self.larger_is_closer)

    @property
    def axioms(self) -> dict[str, dict[str, Any]]:
        """Returns for each axiom whether it `holds`, the `basis` for that, and a `counterexample` or None."""
        return {
            one.name: {
                "holds": one.holds,
                "basis": one.basis,
                "counterexample": one.violation and one.violation.fields,
            }
            for one in self._statuses
        }

    def _fields(self) -> dict[str, Any]:
        return {
            "measure": self.measure,
            "formula": self.formula,
            "larger_is_closer": self.larger_is_closer,
            "class": self.measure_class,
            "axioms": self.axioms,
            "engines": self._advice.engines,
        }

    def _view(self, full: bool) -> View:
        table = Table(
            name="axioms",
            title="Axioms",
            columns=("axiom", "meaning", "holds"),
            rows=[(one.name, one.statement, _answer(one)) for one in self._statuses],
        )
        sections = [Section("Axioms", [table, *map(Text, self._violations())])]
        if engines := self._advice.table:
            sections.append(Section(engines.title, [engines, Text(self._advice.sentence)]))
        failing = [one.name for one in self._statuses if one.holds is False]
        closer = "larger" if self.larger_is_closer else "smaller"
        verdict = f"{self.measure} is a {self.measure_class}: {closer} is closer." + (
            f" Of the axioms below, it lacks {listed(failing)}." if failing else ""
        )
        return View(
            title=self.measure,
            verdict=[verdict, f"Formula: {self.formula}.", *self._remarks],
            subject=self._subject,
            sections=sections,
        )

    def _violations(self) -> Iterator[str]:
        symbol = "s" if self.larger_is_closer else "d"
        for status in self._statuses:
            if violation := status.violation:
                items = [
                    f"{letter} = {f'item {violation.ids[letter]}' if violation.ids else format_item(item)}"
                    for letter, item in violation.items.items()
                ]
                scores = [
                    f"{symbol}({pair[0]},{pair[1]}) = {score:.6g}" for pair, score in violation.scores.items()
                ]
                yield (
                    f"Against {status.name}: with {listed(items)}, {listed(scores)}."
                    + describe_collection(violation.collection)
                )


def explain_measure(
    measure: Measure, data: FittedData | None, seed: int, settings: Mapping[str, Any]
) -> MeasureExplanation:
    row = data.fitted[0].row if data else measure.row
    if row is None:
        raise InputError(f"A function can only be tested: give data for {measure.name} to run on.")
    sample = sample_square(data, MOST_ITEMS, seed) if data else None
    remarks = [LEGEND if row.domain is BINARY else "", f"It needs {row.domain.needs}." if row.domain else ""]
    remarks += [f"@{step.name}: {step.step.meaning}." for step in measure.steps]
    if measure.function and sample:
        remarks.append(
            f"It was tested on all triples of {counted(len(sample.item_ids), 'item')}, which proves nothing."
        )
    return MeasureExplanation(
        measure=measure.name,
        formula=row.formula,
        larger_is_closer=row.larger_is_closer,
        _statuses=tuple(check_axioms(measure, row.larger_is_closer, sample, seed)),
        _remarks=tuple(filter(None, [*remarks, row.proviso])),
        _advice=advise(measure),
        _subject=data.subject if data else "",
        notes=data.notes if data else (),
        settings=settings,
    )


def _answer(status: AxiomStatus) -> str:
    if status.basis == "tested":
        return "on the items tested" if status.holds else "not known"
    return "yes" if status.holds else "no"
