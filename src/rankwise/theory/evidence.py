"""Whether the conditions of a proof hold on a collection."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from rankwise.compute.kernels.operations import DOT
from rankwise.data.arrays import Floats
from rankwise.data.blocks import Form
from rankwise.data.rows import Rows
from rankwise.measures.fitting import blocks_of, space_of
from rankwise.measures.pairs import Pairs, Side
from rankwise.measures.row import BINARY
from rankwise.measures.scoring import Fitted, Space, Vectors, outside_of
from rankwise.theory.proofs import Condition, Proof

# What normalising in float32 leaves of a common length or sum, with room to spare.
FLOAT32_ROUNDING = 32 * float(np.finfo(np.float32).eps)
_VALUES_A_BLOCK = 1 << 18
_MOST_PRODUCTS = 2e10


@dataclass(frozen=True)
class ConditionCheck:
    holds: bool | None
    """None when it holds on the rows that were looked at, but those were not all."""
    figure: str
    size: float | None = None
    """The common length or sum, if the queries share it too."""


def is_constant(values: Floats) -> bool:
    return bool(0 < values.max() < np.inf and np.ptp(values) <= FLOAT32_ROUNDING * values.max())


class Evidence:
    """Checks the conditions of proofs on a collection and its queries, and caches the answers."""

    def __init__(
        self, items: Rows, queries: Rows, *, most_values: int | None = None, norms: Floats | None = None
    ) -> None:
        """Each check reads at most `most_values` values. `norms` are the items' lengths, if known."""
        self.items = items
        self.queries = queries
        self._norms = norms
        width = space_of(items).width if items.form is Form.SPARSE else items.dim
        self._most_rows = max(1, most_values // width) if most_values else max(items.n, queries.n)
        self._checks: dict[Condition, ConditionCheck] = {}

    def holds(self, proof: Proof, measures: Sequence[Fitted]) -> bool:
        return all(self.check(condition, measures).holds for condition in proof.conditions)

    def check(self, condition: Condition, measures: Sequence[Fitted]) -> ConditionCheck:
        """Whether the condition holds. One of `measures` must have the steps that it speaks of."""
        if condition not in self._checks:
            with np.errstate(all="ignore"):
                self._checks[condition] = self._check(condition, _space_after(condition.steps, measures))
        return self._checks[condition]

    def lengths(self, rows: Rows, space: Space) -> Floats:
        """The L2 norms of the rows in this space, for as many rows as `most_values` allows."""
        if rows is self.items and space.parent is None and self._norms is not None:
            return self._norms
        return self._of_rows(Side.lengths, rows, space)

    def _check(self, condition: Condition, space: Space) -> ConditionCheck:
        if condition.kind == "one_length":
            return self._one_length(space)
        if condition.kind == "one_sum":
            return self._one_sum(space)
        if condition.kind == "unfolded":
            return self._unfolded(space, condition.offset)
        return self._binary(space) if condition.kind == "binary" else self._no_zero(space)

    def _one_length(self, space: Space) -> ConditionCheck:
        lengths = self.lengths(self.items, space)
        if not is_constant(lengths):
            return ConditionCheck(
                False, f"the items' lengths run from {lengths.min():.6g} to {lengths.max():.6g}"
            )
        # A query's length changes no order within its list, unless it is zero.
        query_lengths = self.lengths(self.queries, space)
        if not query_lengths.all():
            return ConditionCheck(
                False, f"{self.queries.place(int(query_lengths.argmin()))} is a zero vector"
            )
        size = float(lengths.mean())
        shared = is_constant(np.append(query_lengths, size))
        figure = f"all {'vectors' if shared else 'items'} have length {size:.6g}"
        return ConditionCheck(len(lengths) == self.items.n or None, figure, size if shared else None)

    def _one_sum(self, space: Space) -> ConditionCheck:
        both = (self.items, self.queries)
        sums = np.concatenate(
            [self._of_rows(lambda side: side.per_row(np.add), rows, space) for rows in both]
        )
        if not is_constant(sums):
            return ConditionCheck(False, f"the sums run from {sums.min():.6g} to {sums.max():.6g}")
        return ConditionCheck(self._saw_all, f"all rows sum to {sums.mean():.6g}", float(sums.mean()))

    def _binary(self, space: Space) -> ConditionCheck:
        for vectors in chain(self._blocks(self.items, space), self._blocks(self.queries, space)):
            if outlier := outside_of(BINARY, vectors.within(space)):
                return ConditionCheck(False, f"{vectors.place(outlier[0])} holds {outlier[2]:g}")
        return ConditionCheck(self._saw_all, "all values are 0 or 1")

    def _no_zero(self, space: Space) -> ConditionCheck:
        for rows in (self.items, self.queries):
            if not (lengths := self.lengths(rows, space)).all():
                return ConditionCheck(False, f"{rows.place(int(lengths.argmin()))} is a zero vector")
        return ConditionCheck(self._saw_all, "no vector is zero")

    def _unfolded(self, space: Space, offset: float) -> ConditionCheck:
        both = (self.items, self.queries)
        if offset >= 0 and all(
            self._of_rows(lambda side: side.per_row(np.minimum), rows, space).min() >= 0 for rows in both
        ):
            return ConditionCheck(self._saw_all, "no value is negative")
        bound = math.prod(float(self.lengths(rows, space).max()) for rows in both)
        if bound <= offset * (1 + FLOAT32_ROUNDING):
            return ConditionCheck(self._saw_all, f"the lengths keep every dot product within ±{bound:.6g}")
        least = math.inf
        work = 0
        for queries in self._blocks(self.queries, space):
            for items in self._blocks(self.items, space):
                if work > _MOST_PRODUCTS:
                    return ConditionCheck(None, f"the least of the dot products tried is {least:.6g}")
                least = min(least, float(_dots(queries.within(space), items.within(space)).min()))
                work += len(queries.rows) * len(items.rows) * (space.width + 32)
                if least + offset < 0:
                    return ConditionCheck(False, f"a dot product is as low as {least:.6g}")
        return ConditionCheck(self._saw_all, f"the least dot product is {least:.6g}")

    @property
    def _saw_all(self) -> bool | None:
        return max(self.items.n, self.queries.n) <= self._most_rows or None

    def _of_rows(self, summary: Callable[[Side], Floats], rows: Rows, space: Space) -> Floats:
        return np.concatenate([summary(vectors.within(space)) for vectors in self._blocks(rows, space)])

    def _blocks(self, rows: Rows, space: Space) -> Iterator[Vectors]:
        stays_sparse = rows.form is space.form is Form.SPARSE
        width = space.chain()[0].width if stays_sparse else max(rows.dim, space.dim)
        size = max(1, min(2048, _VALUES_A_BLOCK // width))
        for block in blocks_of(rows, size, range(min(rows.n, self._most_rows))):
            yield block if rows is self.items else Vectors(rows, block.rows, block.stored, are_queries=True)


def _dots(queries: Side, items: Side) -> Floats:
    is_dense = isinstance(items.block, np.ndarray)
    return queries.values @ items.values.T if is_dense else Pairs(queries, items).sums(DOT)


def _space_after(steps: tuple[str, ...], measures: Sequence[Fitted]) -> Space:
    return next(
        fitted.given_space.chain()[len(steps)]
        for fitted in measures
        if tuple(step.name for step in fitted.measure.steps)[: len(steps)] == steps
    )
