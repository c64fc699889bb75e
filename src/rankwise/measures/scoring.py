"""Scores blocks of queries against blocks of items under fitted measures, sharing all that can be."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.rows import Rows
from rankwise.errors import InputError, Note
from rankwise.measures import bases
from rankwise.measures.measure import BoundStep, Measure
from rankwise.measures.pairs import Pairs, Side
from rankwise.measures.row import Row
from rankwise.measures.steps import Transform

_BESIDE_L1 = bases.DOT.name, bases.COSINE.name, bases.SQUARED_L2.name


@dataclass(frozen=True, eq=False)
class Space:
    """Vectors after a chain of fitted steps. Measures with the same chain hold the same object."""

    dim: int
    bits: int = 32
    """Stored for each coordinate."""
    parent: "Space | None" = None
    step: BoundStep | None = None
    transform: Transform | None = None

    @property
    def bytes(self) -> int:
        return -(-self.dim * self.bits // 8)

    def chain(self) -> list["Space"]:
        """From the vectors as given up to this space."""
        return [*(self.parent.chain() if self.parent else []), self]


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    """A measure on one collection."""

    measure: Measure
    row: Row
    values: dict[str, Any]
    """The parameters, with what was fitted, the width `dim` and the `seed`."""
    given_space: Space
    """After the spec's steps: where the measure's domain must hold."""
    space: Space
    """After the measure's own preparation too: what its base sees."""
    notes: tuple[Note, ...] = ()

    @property
    def name(self) -> str:
        return self.measure.name

    @property
    def bytes(self) -> int:
        stored = self.space if self.row.prepare and self.row.prepare.bits else self.given_space
        return stored.bytes

    @cached_property
    def base_key(self) -> Hashable:
        """Equal for measures that are functions of the same values."""
        return self.space, self.row.base.name, self._base_arguments

    @cached_property
    def _base_arguments(self) -> tuple[Any, ...]:
        return tuple(self.values.get(name, default) for name, default in self.row.base.arguments)

    def base(self, pairs: Pairs) -> Floats:
        with np.errstate(all="ignore"):
            return self.row.base.compute(pairs, *self._base_arguments)

    def link(self, base: Floats) -> Floats:
        """The textbook scores."""
        with np.errstate(all="ignore"):
            return self.row.link(base, SimpleNamespace(**self.values)) if self.row.link else base

    def closeness(self, base: Floats) -> Floats:
        """The scores, negated for a distance so that larger is closer."""
        return self.link(base) if self.row.larger_is_closer else -self.link(base)


def bytes_a_row(measures: Iterable[Fitted]) -> int:
    """What a row takes in float64, in all the forms that the measures ask for."""
    return 8 * sum(space.dim for space in {space for fitted in measures for space in fitted.space.chain()})


@dataclass(frozen=True, eq=False)
class Vectors:
    """Some rows of a collection or of the queries, taken through steps as measures ask for them."""

    source: Rows
    rows: Ints
    raw: Array
    are_queries: bool = False
    _sides: dict[Space, Side] = field(default_factory=dict)
    _checked: set[Hashable] = field(default_factory=set)

    @classmethod
    def of(cls, source: Rows, rows: Ints | None = None, *, are_queries: bool = False) -> "Vectors":
        rows = np.arange(source.n) if rows is None else rows.astype(np.int64)
        return cls(source, rows, source.take(rows), are_queries)

    def part(self, start: int, stop: int) -> "Vectors":
        rows = slice(start, stop)
        sides = {space: Side(side.values[rows], side.rows[rows]) for space, side in self._sides.items()}
        return Vectors(self.source, self.rows[rows], self.raw[rows], self.are_queries, sides)

    def seen_by(self, fitted: Fitted) -> Side:
        domain = fitted.row.domain
        if domain and (key := (fitted.given_space, domain.name)) not in self._checked:
            values = self.within(fitted.given_space).values
            if (outside := domain.outside(values)).any():
                row, column = np.argwhere(outside)[0]
                raise InputError(
                    f"{self.place(row)}, column {column} (counted from 0) is {values[row, column]:g}, but "
                    f"{fitted.name} needs {domain.needs}. {domain.fix}, or take another measure."
                )
            self._checked.add(key)
        return self.within(fitted.space)

    def within(self, space: Space) -> Side:
        if space not in self._sides:
            self._sides[space] = self._transformed(space)
        return self._sides[space]

    def place(self, at: int) -> str:
        return self.source.place(self.rows[at])

    def _transformed(self, space: Space) -> Side:
        if not (space.parent and space.step and space.transform):
            return Side(self.source.checked(self.raw, self.rows), self.rows)
        before = self.within(space.parent)
        if self.are_queries and space.step.step.items_only:
            return before
        if space.step.step.refuses_zero_rows and not (filled := before.values.any(axis=1)).all():
            raise InputError(
                f"{self.place(int(filled.argmin()))} (counted from 0) is all zeros, so hellinger, "
                "jensenshannon and intersection cannot scale it to sum 1. Drop it, or take another measure."
            )
        with np.errstate(all="ignore"):
            values = space.transform.apply(before.values)
        if not (finite := np.isfinite(values)).all():
            raise InputError(
                f"{self.place(np.argwhere(~finite)[0, 0])} (counted from 0) has values too large for "
                f"@{space.step.name}. Scale the vectors first, for instance with @unit."
            )
        return Side(values, self.rows)


class BlockScorer:
    """One block of queries against one block of items."""

    def __init__(self, queries: Vectors, items: Vectors, to_come: Collection[Fitted] = ()) -> None:
        """`to_come` are the measures that will be asked for, if known."""
        self.queries, self.items, self._to_come = queries, items, to_come
        self._pairs: dict[Space, Pairs] = {}
        self._bases: dict[Hashable, Floats] = {}

    def base(self, fitted: Fitted) -> Floats:
        items, queries = self.items.seen_by(fitted), self.queries.seen_by(fitted)
        if fitted.base_key not in self._bases:
            if fitted.space not in self._pairs:
                wanted = {other.row.base.name for other in self._to_come if other.space is fitted.space}
                three_at_once = bases.L1.name in wanted and not wanted.isdisjoint(_BESIDE_L1)
                self._pairs[fitted.space] = Pairs(queries, items, three_at_once)
            pairs = self._pairs[fitted.space]
            self._bases[fitted.base_key] = self._finite(fitted.base(pairs), fitted)
        return self._bases[fitted.base_key]

    def scores(self, fitted: Fitted) -> Floats:
        """The textbook values."""
        return self._finite(fitted.link(self.base(fitted)), fitted)

    def closeness(self, fitted: Fitted) -> Floats:
        return self.scores(fitted) if fitted.row.larger_is_closer else -self.scores(fitted)

    def _finite(self, values: Floats, fitted: Fitted) -> Floats:
        if not (finite := np.isfinite(values)).all():
            query, item = np.argwhere(~finite)[0]
            raise not_finite(fitted, values[query, item], self.queries.place(query), self.items.place(item))
        return values


def not_finite(fitted: Fitted, score: float, query: str, item: str) -> InputError:
    if np.isnan(score) and fitted.values.get("degree", 1) % 1:
        return InputError(
            f"{fitted.name} has a negative base for {item} against the query in {query} (rows count from 0), "
            "and a fractional degree needs <x,y> + offset ≥ 0. Raise offset, or take a whole degree."
        )
    fault = "NaN, not a score," if np.isnan(score) else "an infinite score"
    return InputError(
        f"{fitted.name} gives {fault} for {item} against the query in {query} (rows count from 0). "
        "Scale the vectors, for instance with @unit, drop the row, or take another measure."
    )
