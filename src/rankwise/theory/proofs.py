"""Proves two measures equivalent by reducing both to the same quantity."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from rankwise.measures import bases, steps
from rankwise.measures.measure import Measure
from rankwise.measures.row import BINARY

Kind = Literal["one_length", "binary", "one_sum", "no_zero", "unfolded"]
"""Conditions on data. "unfolded": no dot product is so low that an even power of it rises again."""


@dataclass(frozen=True)
class Quantity:
    """A base measure, such as dot or cosine, with its argument and the steps applied before it."""

    base: bases.Base
    argument: object = None
    preparation: str = ""
    """The name of the measure's own step."""
    fitted_with: tuple[object, ...] = ()
    """The parameters of that step."""
    steps: tuple[str, ...] = ()

    @classmethod
    def of(cls, measure: Measure) -> "Quantity":
        row = measure.row
        assert row
        arguments = [measure.values.get(name, default) for name, default in row.base.arguments]
        return cls(
            row.base,
            arguments[0] if len(arguments) == 1 else tuple(arguments) or None,
            row.prepare.name if row.prepare else "",
            tuple(measure.values.values()) if row.prepare else (),
            tuple(step.name for step in measure.steps),
        )

    @property
    def span(self) -> tuple[float, float]:
        """The lowest and the highest value that it can take."""
        if self.base is bases.COSINE:
            return -1.0, 1.0
        if self.base in (bases.JACCARD, bases.OCHIAI, bases.INTERSECTION):
            return 0.0, 1.0
        return -math.inf if self.base.larger_is_closer else 0.0, math.inf

    def __str__(self) -> str:
        if self.base is bases.COSINE and self.argument:
            symbol = f"npoly(degree=1,offset={self.argument:g})"
        else:
            symbol = "sqeuclidean" if self.base is bases.SQUARED_L2 else self.base.name
        own = [self.preparation] if self.preparation and self.base is not bases.INTERSECTION else []
        return "@".join([symbol, *self.steps]) + "".join(f" of the {name.replace('_', ' ')}" for name in own)


@dataclass(frozen=True)
class Identity:
    """One quantity as a function of another that keeps the order of closeness."""

    of: Quantity
    formula: str = "t"
    function: Callable[[float, float], float] = lambda t, size: t
    """It takes the other's value, and the length r or the sum s that all vectors share."""
    when: Kind | None = None
    incidental: bool = False
    """For a measure not meant for 0/1 data: only stated where the data can be nothing else."""


# Bases that see only differences between vectors.
_OF_DIFFERENCES = (bases.L1, bases.SQUARED_L2, bases.CHEBYSHEV, bases.MINKOWSKI, bases.HAMMING)
_SCALE_FREE = (steps.SHARES.name, steps.ROOT_SHARES.name)
_ON_SETS = {
    (bases.CHI2, ""): Identity(Quantity(bases.HAMMING)),
    (bases.CANBERRA, ""): Identity(Quantity(bases.HAMMING)),
    (bases.BRAYCURTIS, ""): Identity(
        Quantity(bases.JACCARD), "(1 − t) / (1 + t)", lambda t, _: (1 - t) / (1 + t)
    ),
    (bases.SQUARED_L2, steps.ROOT_SHARES.name): Identity(
        Quantity(bases.OCHIAI), "2 − 2·t", lambda t, _: 2 - 2 * t
    ),
}
ESTABLISHED_BY: dict[str, Kind] = {"unit": "one_length", "binary": "binary"}
INJECTIVE_STEPS = ("center", "zscore")


def identities(quantity: Quantity) -> Iterator[Identity]:
    if quantity.steps and _ignores(quantity, quantity.steps[-1]):
        yield Identity(replace(quantity, steps=quantity.steps[:-1]))
    if quantity.base is bases.INTERSECTION and quantity.preparation == steps.SHARES.name:
        l1 = Quantity(bases.L1, steps=quantity.steps)
        yield Identity(l1, "1 − t / 2s", lambda t, s: 1 - t / (2 * s), "one_sum")
    if not quantity.preparation:
        yield from _between_plain_bases(quantity)
    if on_sets := _ON_SETS.get((quantity.base, quantity.preparation)):
        yield replace(on_sets, of=replace(on_sets.of, steps=quantity.steps), when="binary", incidental=True)


def _ignores(quantity: Quantity, step: str) -> bool:
    if quantity.preparation in _SCALE_FREE or (quantity.base is bases.COSINE and not quantity.argument):
        return step == "unit"
    return step == "center" and quantity.base in _OF_DIFFERENCES


def _between_plain_bases(quantity: Quantity) -> Iterator[Identity]:
    base = quantity.base
    cosine = Quantity(bases.COSINE, 0.0, steps=quantity.steps)
    hamming = Quantity(bases.HAMMING, steps=quantity.steps)
    if base in (bases.L1, bases.SQUARED_L2):
        yield Identity(hamming, when="binary")
    if base is bases.SQUARED_L2:
        yield Identity(cosine, "2r²·(1 − t)", lambda t, r: 2 * r * r * (1 - t), "one_length")
    elif base is bases.DOT:
        yield Identity(cosine, "r²·t", lambda t, r: r * r * t, "one_length")
    elif base is bases.OCHIAI:
        yield Identity(cosine, when="no_zero")
    elif base is bases.COSINE and isinstance(offset := quantity.argument, float) and offset:
        formula = f"(r²·t + {offset:g}) / (r² + {offset:g})"
        yield Identity(cosine, formula, lambda t, r: (r * r * t + offset) / (r * r + offset), "one_length")
    elif base is bases.MINKOWSKI and isinstance(p := quantity.argument, float):
        plain = {1.0: bases.L1, 2.0: bases.SQUARED_L2, math.inf: bases.CHEBYSHEV}.get(p)
        of = Quantity(plain, steps=quantity.steps) if plain else hamming
        if p in (1, math.inf):
            yield Identity(of)
        else:
            yield Identity(of, f"t^(1/{p:g})", lambda t, _: t ** (1 / p), None if plain else "binary")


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
        """The value of the base at which the measure stops being monotone, as x² does at 0; or None."""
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
        """Returns False if the proof needs two kinds of data, or 0/1 data that neither measure is for."""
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
        """The equations that relate the two measures, as text."""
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
    routes = [Reduction(measure)] if measure.row and not measure.rescore else []
    for route in routes:
        routes += [Reduction(measure, (*route.through, identity)) for identity in identities(route.end)]
    return routes


def prove(first: Measure, second: Measure) -> Proof | None:
    """A proof that the two measures give the same order, with the fewest conditions; or None."""
    others = reductions(second)
    proofs = [Proof(one, other) for one in reductions(first) for other in others if one.end == other.end]
    stated = [proof for proof in proofs if proof.is_worth_stating]
    return min(stated, key=lambda proof: (len(proof.conditions), len(proof.premises)), default=None)
