"""Scores blocks of queries against blocks of items under fitted measures, sharing all that can be."""

import math
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.blocks import Bits, Block, Form, Sparse, dense, form_of
from rankwise.data.rows import Rows
from rankwise.errors import InputError, Note
from rankwise.measures import bases, extremes
from rankwise.measures.measure import BoundStep, Measure
from rankwise.measures.pairs import Pairs, Side
from rankwise.measures.row import Domain, Row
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
    form: Form = Form.DENSE
    n_stored: float = 0
    """For sparse rows: how many values an item has, on average."""
    n_points: float = 1
    """For point sets: how many vectors an item has, on average."""

    @property
    def bytes(self) -> int:
        if self.form is Form.SPARSE:  # A column's number with each value, or in place of a bit.
            return max(1, math.ceil(self.n_stored * (self.bits // 8 + (4 if self.dim <= 2**32 else 8))))
        return math.ceil(self.n_points * -(-self.dim * self.bits // 8))

    @property
    def width(self) -> int:
        """The memory that a row takes while it is scored, counted in float64 values."""
        if self.form is Form.SPARSE:
            return 2 + math.ceil(3 * self.n_stored)
        return 2 + self.dim // 16 if self.form is Form.BITS else math.ceil(self.n_points * self.dim)

    def chain(self) -> list["Space"]:
        """Returns the spaces after each step, from the vectors as given up to this one."""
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

    @property
    def width(self) -> int:
        """The memory that a row takes, as `Space.width`, but dense if the base needs it so."""
        return self.space.width if self.space.form in self.row.base.takes else self.space.dim

    def for_pairs(self, pairs: Pairs) -> "Fitted":
        """Returns this measure, or its `unsquared` form if squared l2 is out of range on the pairs."""
        if self.row.link_of_l2 and extremes.squares_out_of_range(pairs) is not None:
            return self.unsquared
        return self

    @cached_property
    def unsquared(self) -> "Fitted":
        """This measure with a base of its own, which is right even if squared l2 is out of range."""
        if not self.row.link_of_l2:
            return self
        base = replace(
            self.row.base,
            name=f"{self.row.name} {self.values}",
            compute=partial(_unsquared_scores, self),
            larger_is_closer=self.row.larger_is_closer,
        )
        return replace(self, row=replace(self.row, base=base, link=None, link_of_l2=None, link_falls=False))

    @cached_property
    def base_key(self) -> Hashable:
        """A key that is equal for measures that can share their base's values."""
        return self.space, self.row.base.name, self._base_arguments

    @cached_property
    def _base_arguments(self) -> tuple[Any, ...]:
        return tuple(self.values.get(name, default) for name, default in self.row.base.arguments)

    def base(self, pairs: Pairs) -> Floats:
        with np.errstate(all="ignore"):
            return self.row.base.compute(pairs, *self._base_arguments)

    def link(self, base: Floats) -> Floats:
        """Returns the measure's scores from its base's values. Distances are not negated."""
        with np.errstate(all="ignore"):
            return self.row.link(base, SimpleNamespace(**self.values)) if self.row.link else base

    def closeness(self, base: Floats) -> Floats:
        """Returns the scores, negated for a distance so that larger is closer."""
        return self.link(base) if self.row.larger_is_closer else -self.link(base)


def _unsquared_scores(fitted: Fitted, pairs: Pairs) -> Floats:
    scores = fitted.link(fitted.base(pairs))
    lost = extremes.squares_out_of_range(pairs)
    if lost is None or not fitted.row.link_of_l2:
        return scores
    return np.where(lost, fitted.row.link_of_l2(extremes.l2(pairs), SimpleNamespace(**fitted.values)), scores)


def bytes_a_row(measures: Collection[Fitted], rows: Rows | None = None, against: Rows | None = None) -> int:
    """Returns the bytes that an item takes while it is scored, in all the forms that the measures need.

    Given `rows`, what one of those takes when it is scored `against` others, whose form may differ.
    """
    spaces = {space for fitted in measures for space in fitted.space.chain()}
    if rows and against and rows.form is not against.form:
        are_sparse_items = rows.form is Form.SPARSE and any(one.form is Form.SPARSE for one in spaces)
        if not are_sparse_items:
            return 8 * sum(space.dim for space in spaces)
    made_dense = {fitted.space for fitted in measures if fitted.space.form not in fitted.row.base.takes} | {
        space.parent
        for space in spaces
        if space.parent and space.step and space.parent.form not in space.step.step.forms
    }
    return 8 * sum(space.dim if space in made_dense else space.width for space in spaces)


@dataclass(frozen=True, eq=False)
class Vectors:
    """Some rows of a collection or of the queries, taken through steps as measures ask for them."""

    source: Rows
    rows: Ints
    stored: Block
    are_queries: bool = False
    _sides: dict[Space, Side] = field(default_factory=dict)
    _checked: set[Hashable] = field(default_factory=set)

    @classmethod
    def of(cls, source: Rows, rows: Ints | None = None, *, are_queries: bool = False) -> "Vectors":
        rows = np.arange(source.n) if rows is None else rows.astype(np.int64)
        return cls(source, rows, source.as_stored(rows), are_queries)

    @property
    def raw(self) -> Array:
        """The rows before any step, dense and in their stored type."""
        return self.stored if isinstance(self.stored, np.ndarray) else self.source.take(self.rows)

    def part(self, start: int, stop: int) -> "Vectors":
        if start == 0 and stop >= len(self.rows):
            return self
        rows = slice(start, stop)
        sides = {space: Side(side.block[rows], side.rows[rows]) for space, side in self._sides.items()}
        return Vectors(self.source, self.rows[rows], self.stored[rows], self.are_queries, sides)

    def seen_by(self, fitted: Fitted) -> Side:
        domain = fitted.row.domain
        if domain and (key := (fitted.given_space, domain.name)) not in self._checked:
            if outside := outside_of(domain, self.within(fitted.given_space)):
                row, column, value = outside
                raise InputError(
                    f"{self.place(row)}, column {column} (counted from 0) is {value:g}, but "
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
            return Side(self.source.finite(self.stored, self.rows), self.rows)
        before = self.within(space.parent)
        if self.are_queries and space.step.step.items_only:
            return before
        if self.source.are_point_sets:
            return self._point_by_point(before, space.step.name, space.transform)
        if space.step.step.refuses_zero_rows and not (filled := before.values.any(axis=1)).all():
            raise InputError(
                f"{self.place(int(filled.argmin()))} (counted from 0) is all zeros, so hellinger, "
                "jensenshannon and intersection cannot scale it to sum 1. Drop it, or take another measure."
            )
        with np.errstate(all="ignore"):
            takes_block = form_of(before.block) in space.step.step.forms
            side = Side(space.transform.apply(before.block if takes_block else before.values), self.rows)
        if not (isinstance(side.block, Bits) or np.isfinite(side.entries).all()):
            row = int(np.isfinite([side.per_row(np.maximum), side.per_row(np.minimum)]).all(axis=0).argmin())
            raise InputError(
                f"{self.place(row)} (counted from 0) has values too large for "
                f"@{space.step.name}. Scale the vectors first, for instance with @unit."
            )
        return side

    def _point_by_point(self, before: Side, step: str, transform: Transform) -> Side:
        points, edges = before.points()
        with np.errstate(all="ignore"):
            points = np.asarray(dense(transform.apply(points)), dtype=np.float64)
        if not (finite := np.isfinite(points).all(axis=1)).all():
            row = int(np.searchsorted(edges, finite.argmin(), side="right")) - 1
            raise InputError(f"{self.place(row)} (counted from 0) has values too large for @{step}.")
        return Side(np.fromiter(np.split(points, edges[1:-1]), dtype=object), self.rows)


def outside_of(domain: Domain, side: Side) -> tuple[int, int, float] | None:
    """Returns the row, column and value of the first entry outside the domain, or None. Bits are inside."""
    block = side.block
    if isinstance(block, Bits) or not (outside := domain.outside(side.entries)).any():
        return None
    at = int(outside.argmax())
    if isinstance(block, Sparse):
        return int(block.owners[at]), int(block.columns[at]), float(block.values[at])
    row, column = divmod(at, block.shape[1])
    return row, column, float(side.values.flat[at])


class BlockScorer:
    """One block of queries against one block of items."""

    def __init__(self, queries: Vectors, items: Vectors, to_come: Collection[Fitted] = ()) -> None:
        """`to_come` are the measures that will be asked for, if known."""
        self.queries = queries
        self.items = items
        self._to_come = to_come
        self._pairs: dict[Space, Pairs] = {}
        self._bases: dict[Hashable, Floats] = {}

    def pairs(self, fitted: Fitted) -> Pairs:
        items = self.items.seen_by(fitted)
        queries = self.queries.seen_by(fitted)
        if fitted.space not in self._pairs:
            wanted = {other.row.base.name for other in self._to_come if other.space is fitted.space}
            three_at_once = bases.L1.name in wanted and not wanted.isdisjoint(_BESIDE_L1)
            self._pairs[fitted.space] = Pairs(queries, items, three_at_once)
        return self._pairs[fitted.space]

    def base(self, fitted: Fitted) -> Floats:
        pairs = self.pairs(fitted)
        if fitted.base_key not in self._bases:
            self._bases[fitted.base_key] = self._finite(fitted.base(pairs), fitted)
        return self._bases[fitted.base_key]

    def scores(self, fitted: Fitted) -> Floats:
        """Returns the measure's scores as queries × items. Distances are not negated."""
        fitted = fitted.for_pairs(self.pairs(fitted))
        return self._finite(fitted.link(self.base(fitted)), fitted) if fitted.row.link else self.base(fitted)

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
