"""Proves two measures equivalent by reducing both to the same quantity."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rankwise.measures import bases
from rankwise.measures.measure import Measure
from rankwise.measures.row import BINARY
from rankwise.theory.identities import ESTABLISHED_BY, Identity, Kind, Quantity, identities

_WORDS: dict[Kind, str] = {
    "one_length": "all vectors have one length",
    "binary": "all values are 0 or 1",
    "one_sum": "all rows have one sum",
    "no_zero": "no vector is zero",
}
_SIZES = {"one_length": "r the common length", "one_sum": "s the common sum"}
_KINDS_OF_DATA = {"one_length", "binary", "one_sum"}


@dataclass(frozen=True)
class Condition:
    kind: Kind
    steps: tuple[str, ...]
    """The condition must hold of the vectors after these steps."""
    offset: float = 0.0
    """For "unfolded": what is added to a dot product to keep it from being negative."""

    @property
    def established(self) -> bool:
        """Whether the last step guarantees the condition."""
        return bool(self.steps) and ESTABLISHED_BY.get(self.steps[-1]) == self.kind

    def __str__(self) -> str:
        shift = f" {'+' if self.offset > 0 else '−'} {abs(self.offset):g}" if self.offset else ""
        after = f" after @{'@'.join(self.steps)}" if self.steps else ""
        return _WORDS.get(self.kind, f"<x,y>{shift} ≥ 0 throughout") + after


@dataclass(frozen=True)
class Reduction:
    """A measure, rewritten through identities as a function of a simpler quantity."""

    measure: Measure
    through: tuple[Identity, ...] = ()

    @cached_property
    def end(self) -> Quantity:
        return self.through[-1].of if self.through else Quantity.of(self.measure)

    @property
    def fold(self) -> float | None:
        """Where the measure's function of its base turns back, as an even power does at 0. None if never."""
        assert self.measure.row
        return self.measure.row.folds_at(self.measure.values)

    def conditions(self, unfolded: bool) -> Iterator[Condition]:
        if unfolded and self.fold is not None:
            start = Quantity.of(self.measure)
            yield Condition("unfolded", start.steps, -self.fold or self.measure.values.get("offset", 0.0))
        yield from (Condition(identity.when, identity.of.steps) for identity in self.through if identity.when)

    def formula(self) -> str:
        """The measure in terms of t, the quantity at the end."""
        assert self.measure.row
        formula = self.measure.row.link_formula
        for name, value in self.measure.values.items():
            if isinstance(value, int | float):
                formula = _put(formula, name, f"{value:g}")
        for identity in self.through:
            bare = "t" in (formula, identity.formula)
            formula = _put(formula, "t", identity.formula if bare else f"({identity.formula})")
        return formula.replace("+ -", "− ")


def _put(formula: str, name: str, value: str) -> str:
    return re.sub(rf"(?<![a-z]){name}(?![a-z])", value, formula)


@dataclass(frozen=True)
class Proof:
    first: Reduction
    second: Reduction

    @property
    def mirrored(self) -> bool:
        """Whether both links turn at the same value, so that the data may lie on either side of it."""
        same = Quantity.of(self.first.measure) == Quantity.of(self.second.measure)
        return same and self.first.fold == self.second.fold

    @cached_property
    def premises(self) -> tuple[Condition, ...]:
        routes = (self.first, self.second)
        return tuple(dict.fromkeys(one for route in routes for one in route.conditions(not self.mirrored)))

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """What the data must meet. With none, the measures are always equivalent."""
        return tuple(premise for premise in self.premises if not premise.established)

    @property
    def is_worth_stating(self) -> bool:
        """False if the proof needs two kinds of data at once, or 0/1 data that neither measure is for."""
        kinds = {condition.kind for condition in self.conditions} & _KINDS_OF_DATA
        routes = (self.first, self.second)
        if "binary" in kinds and any(identity.incidental for route in routes for identity in route.through):
            return len(kinds) == 1 and any(
                one.measure.row and one.measure.row.domain is BINARY for one in routes
            )
        return len(kinds) < 2

    @property
    def fails_on_zero(self) -> tuple[Condition, ...]:
        """The premises that @unit meets for all but zero vectors, where that changes the order."""
        starts = [Quantity.of(route.measure) for route in (self.first, self.second)]
        # dot and cosine agree that a zero vector scores 0.
        if all(start.base in (bases.DOT, bases.COSINE) and not start.argument for start in starts):
            return ()
        return tuple(one for one in self.premises if one.established and one.kind == "one_length")

    def link(self) -> str:
        """The functions that join the two."""
        meeting = str(self.first.end)
        symbol = meeting if meeting.isidentifier() else "t"
        formulas = {route.measure.name: route.formula() for route in (self.first, self.second)}
        if any(one.established and one.kind == "one_length" for one in self.premises):
            formulas = {
                name: one.replace("2r²", "2").replace("r²·", "").replace("r²", "1")
                for name, one in formulas.items()
            }
        if len(formulas) > 1:
            formulas.pop(meeting, None)
        equations = " and ".join(f"{name} = {_put(one, 't', symbol)}" for name, one in formulas.items())
        where = [f"t = {meeting}"] if symbol == "t" else []
        where += [_SIZES[one.kind] for one in self.conditions if one.kind in _SIZES]
        return equations + (f", with {' and '.join(where)}" if where else "")


def reductions(measure: Measure) -> list[Reduction]:
    """All reductions of a measure, shortest first. A user's function and a rescored list have none."""
    found = [Reduction(measure)] if measure.row and not measure.rescore else []
    for route in found:
        found += [Reduction(measure, (*route.through, identity)) for identity in identities(route.end)]
    return found


def prove(first: Measure, second: Measure) -> Proof | None:
    """The proof that asks least of the data."""
    others = reductions(second)
    proofs = [Proof(one, other) for one in reductions(first) for other in others if one.end == other.end]
    stated = [proof for proof in proofs if proof.is_worth_stating]
    return min(stated, key=lambda proof: (len(proof.conditions), len(proof.premises)), default=None)
