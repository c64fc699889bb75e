"""What `explain` says of one measure."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from rankwise.analyses.theory.axioms import Breach, Finding, class_of
from rankwise.analyses.theory.offers import EngineAdvice
from rankwise.analyses.theory.spelling import spell_item, spell_items
from rankwise.render.view import Section, Table, Text, View
from rankwise.results import Result
from rankwise.wording import listed


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MeasureExplanation(Result):
    """What kind of measure one is."""

    kind: ClassVar[str] = "explain"
    measure: str
    formula: str
    larger_is_closer: bool
    _findings: tuple[Finding, ...]
    _remarks: tuple[str, ...]
    _advice: EngineAdvice
    _subject: str

    @property
    def measure_class(self) -> str:
        """distance, quasi-distance, dissimilarity or similarity."""
        return class_of(
            frozenset(one.axiom.name for one in self._findings if one.holds), self.larger_is_closer
        )

    @property
    def axioms(self) -> dict[str, dict[str, Any]]:
        """By name: whether it `holds`, the `basis` for that, and a `counterexample` or None."""
        return {
            one.axiom.name: {"holds": one.holds, "basis": one.basis, "counterexample": _as_dict(one.breach)}
            for one in self._findings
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
            rows=[(one.axiom.name, one.axiom.statement, _answer(one)) for one in self._findings],
        )
        sections = [Section("Axioms", [table, *map(Text, self._breaches())])]
        if engines := self._advice.table:
            sections.append(Section(engines.title, [engines, Text(self._advice.sentence)]))
        failing = [one.axiom.name for one in self._findings if one.holds is False]
        closer = "larger" if self.larger_is_closer else "smaller"
        verdict = f"{self.measure} is a {self.measure_class}: {closer} is closer." + (
            f" It fails {listed(failing)}." if failing else ""
        )
        return View(
            title=self.measure,
            verdict=[verdict, f"Formula: {self.formula}.", *self._remarks],
            subject=self._subject,
            sections=sections,
        )

    def _breaches(self) -> Iterator[str]:
        symbol = "s" if self.larger_is_closer else "d"
        for finding in self._findings:
            if breach := finding.breach:
                items = [
                    f"{letter} = {f'item {breach.ids[letter]}' if breach.ids else spell_item(item)}"
                    for letter, item in breach.items.items()
                ]
                scores = [
                    f"{symbol}({pair[0]},{pair[1]}) = {score:.6g}" for pair, score in breach.scores.items()
                ]
                yield (
                    f"Against {finding.axiom.name}: with {listed(items)}, {listed(scores)}."
                    + spell_items(breach.collection)
                )


def _answer(finding: Finding) -> str:
    if finding.basis == "tested":
        return "on the items tested" if finding.holds else "not known"
    return "yes" if finding.holds else "no"


def _as_dict(breach: Breach | None) -> dict[str, Any] | None:
    if breach is None:
        return None
    return {**breach.items, "scores": breach.scores, "ids": breach.ids, "collection": breach.collection}
