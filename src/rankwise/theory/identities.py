"""How the base quantities relate to each other and to steps. With the rows' links, these give all proofs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from rankwise.measures import bases, steps
from rankwise.measures.measure import Measure

Kind = Literal["one_length", "binary", "one_sum", "no_zero", "unfolded"]
"""Conditions on data. "unfolded": no dot product is so low that an even power of it rises again."""


@dataclass(frozen=True)
class Quantity:
    """A base, on vectors that went through some steps."""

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
        """The values that it can take."""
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
STEPS_THAT_MERGE_NO_ITEMS = ("center", "zscore")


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
