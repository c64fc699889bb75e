"""Fits measures to a collection: their steps, and a kernel's width where none is given."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankwise.compute.blas import one_blas_thread
from rankwise.data.arrays import Floats
from rankwise.data.blocks import Form, Sparse
from rankwise.data.rows import Rows, draw_rows, refuse_dense
from rankwise.errors import InputError, Note
from rankwise.limits import MAX_BITS, refuse_past
from rankwise.measures import extremes
from rankwise.measures.bases import HAMMING, RANDOM, Base
from rankwise.measures.measure import BoundStep, Measure, refuse_rescoring
from rankwise.measures.row import Row
from rankwise.measures.scoring import BlockScorer, Fitted, Space, Vectors, bytes_a_row
from rankwise.measures.steps import Columns, look_packed, packed_bits_note

_VALUES_PER_BLOCK = 1 << 20
_MEDIAN_SAMPLE = 1_000
_PACKED_SAMPLE_ROWS = 100


def fit_measures(measures: Sequence[Measure], items: Rows, seed: int = 0) -> list[Fitted]:
    """Returns each measure fitted to the items. Steps that measures have in common are fitted once."""
    fitter = _Fitter(items, seed)
    # LAPACK's rounding depends on its number of threads.
    with one_blas_thread(), np.errstate(all="ignore"):
        return [fitter.fit(measure) for measure in measures]


def score_matrix(fitted: Fitted, queries: Rows, items: Rows) -> Floats:
    """Returns the measure's scores as queries × items. Distances are not negated."""
    query_vectors = Vectors.of(queries, are_queries=True)
    scores = np.empty((queries.n, items.n))
    width = bytes_a_row([fitted], items, queries) // 8
    for block in blocks_of(items, max(16, _VALUES_PER_BLOCK // 4 // max(width, queries.n))):
        scores[:, block.rows[0] : block.rows[-1] + 1] = BlockScorer(query_vectors, block).scores(fitted)
    return scores


def blocks_of(items: Rows, size: int, shard: range | None = None) -> Iterator[Vectors]:
    shard = shard or range(items.n)
    if (compact := items.compact) is not None:
        for first in shard[::size]:
            stop = min(first + size, shard.stop)
            yield Vectors(items, np.arange(first, stop), compact[first:stop])
        return
    for first, block in items.even_blocks(size, shard.start, shard.stop):
        yield Vectors(items, np.arange(first, first + len(block)), block)


def space_of(rows: Rows) -> Space:
    """Returns the `Space` of the vectors before any step."""
    n_stored = len(rows.compact.values) / rows.n if isinstance(rows.compact, Sparse) else 0
    n_points = sum(map(len, rows.read(0, rows.n))) / rows.n if rows.are_point_sets else 1
    return Space(rows.dim, rows.bits, form=rows.form, n_stored=n_stored, n_points=n_points)


class _Fitter:
    def __init__(self, items: Rows, seed: int) -> None:
        self._items = items
        self._seed = seed
        self._raw = space_of(items)
        self._spaces: dict[tuple[Space, str], Space] = {}
        self._columns: dict[Space, Columns] = {}

    def fit(self, measure: Measure) -> Fitted:
        refuse_rescoring(measure)
        self._check_kind_of_items(measure)
        row = measure.row
        notes = []
        if row is None:
            assert measure.function
            refuse_dense(self._raw.dim, self._items.source, measure.name)
            row, note = row_of_function(
                measure.name, measure.function, self._sample(12).within(self._raw).values
            )
            notes.append(note)
        given_space = self._raw
        for step in measure.steps:
            given_space = self._after(given_space, step, f"@{step.name}")
        space = (
            self._after(given_space, BoundStep(row.prepare, measure.values), measure.name)
            if row.prepare
            else given_space
        )
        if space.form is Form.BITS:
            refuse_past(MAX_BITS, space.dim, "bits", self._items.source)
        if space.form not in row.base.takes:
            refuse_dense(space.dim, self._items.source, measure.name)
        on_bytes = row.name == HAMMING.name and space is self._raw and space.form is Form.DENSE
        if on_bytes and look_packed(self._items.read(0, min(self._items.n, _PACKED_SAMPLE_ROWS))):
            notes.append(packed_bits_note(row.name))
        fitted = Fitted(
            measure=measure,
            row=row,
            values={**measure.values, "dim": space.dim, "seed": self._seed},
            given_space=given_space,
            space=space,
            notes=(*notes, *(space.transform.notes if space.transform else ())),
        )
        return self._with_median_sigma(fitted) if row.median_sigma and not measure.values["sigma"] else fitted

    def _check_kind_of_items(self, measure: Measure) -> None:
        if measure.takes_point_sets and not self._items.are_point_sets:
            raise InputError(
                f"{measure.name} compares point sets: give a list of arrays, or an .npz with one array each."
            )
        suits = measure.takes_point_sets or measure.function or (measure.row and measure.row.base is RANDOM)
        if self._items.are_point_sets and not suits:
            raise InputError(
                f"{measure.name} compares vectors, but {self._items.source} holds point sets. "
                "Use hausdorff or maxsim."
            )

    def _after(self, space: Space, bound: BoundStep, called: str) -> Space:
        if (space, bound.name) not in self._spaces:
            form = bound.step.forms.get(space.form, Form.DENSE)
            form = Form.DENSE if self._items.are_point_sets else form
            if space.form is not Form.DENSE and form is not space.form:
                refuse_dense(space.dim, self._items.source, called)
            transform = bound.step.fit(self._columns_of(space), **bound.values)
            bits = 32 if bound.step.bits == 32 else min(space.bits, bound.step.bits or space.bits)
            after = Space(
                transform.dim or space.dim, bits, space, bound, transform, form, n_points=space.n_points
            )
            self._spaces[space, bound.name] = self._counted(after) if form is Form.SPARSE else after
        return self._spaces[space, bound.name]

    def _counted(self, space: Space) -> Space:
        """Returns the sparse space with `n_stored` set to the mean number of nonzero values in a row."""
        blocks = blocks_of(self._items, max(1, _VALUES_PER_BLOCK // self._raw.width))
        return replace(
            space, n_stored=sum(len(block.within(space).entries) for block in blocks) / self._items.n
        )

    def _columns_of(self, space: Space) -> Columns:
        def blocks() -> Iterator[Floats]:
            size = max(1, int(_VALUES_PER_BLOCK / self._items.dim / space.n_points))
            for side in (block.within(space) for block in blocks_of(self._items, size)):
                yield side.points()[0] if self._items.are_point_sets else side.values

        n_vectors = round(self._items.n * space.n_points)
        return self._columns.setdefault(space, Columns(n_vectors, space.dim, blocks, space.bits == 1))

    def _sample(self, size: int) -> Vectors:
        return Vectors.of(self._items, draw_rows(self._items.n, size, self._seed))

    def _with_median_sigma(self, fitted: Fitted) -> Fitted:
        assert fitted.row.median_sigma
        sample = self._sample(_MEDIAN_SAMPLE)
        scoring = BlockScorer(sample, sample)
        above = np.triu_indices(len(sample.rows), 1)
        if fitted.for_pairs(scoring.pairs(fitted)) is fitted:
            distances = fitted.row.median_sigma(scoring.base(fitted)[above])
        else:
            distances = extremes.l2(scoring.pairs(fitted))[above]
        # Where most items are copies of one another the median is 0, which is no width.
        apart = distances[distances > 0]
        sigma = float(np.median(distances) or np.median(apart)) if len(apart) else 1.0
        note = Note(
            "median_sigma", f"{fitted.name} uses sigma={sigma:.6g}, the median distance between items."
        )
        return replace(fitted, values={**fitted.values, "sigma": sigma}, notes=(*fitted.notes, note))


Function = Callable[..., Any]


def row_of_function(name: str, function: Function, sample: Floats) -> tuple[Row, Note]:
    """Returns a catalogue row for a user's function, and a note on whether larger scores are closer.

    Calls on `sample` show whether it takes vectors or matrices, and whether it is a distance.
    """
    score = partial(_by_matrix if _takes_matrices(function, sample) else _by_pair, name, function)
    larger_is_closer = getattr(function, "larger_is_closer", None)
    if larger_is_closer is None:
        values = score(sample, sample)
        rounding = 1e-6 * values.max()
        larger_is_closer = not (
            rounding > 0 and max(np.abs(np.diag(values)).max(), -values.min()) <= rounding
        )
    base = Base(
        f"function {id(function)}",
        lambda pairs: score(pairs.queries.values, pairs.items.values),
        bool(larger_is_closer),
        cost=2_000,
    )
    reading = "a similarity: larger" if larger_is_closer else "a distance: smaller"
    note = Note(
        "function", f"{name} is read as {reading} is closer. Its attribute larger_is_closer sets this."
    )
    return Row(name=name, formula="a function", base=base), note


def _takes_matrices(function: Function, sample: Floats) -> bool:
    # Neither count is the width, so that no function of two vectors gives this shape by accident.
    counts = (4, 5) if sample.shape[-1] in (2, 3) else (2, 3)
    queries, items = (sample[np.arange(count) % len(sample)] for count in counts)
    try:
        return np.shape(function(queries, items)) == counts
    except Exception:  # Whatever a function of two vectors raises when it is given matrices.
        return False


def _by_matrix(name: str, function: Function, queries: Floats, items: Floats) -> Floats:
    return _as_scores(name, function(queries.copy(), items.copy()), (len(queries), len(items)))


def _by_pair(name: str, function: Function, queries: Floats, items: Floats) -> Floats:
    items = items.copy()
    values = [[function(query, item) for item in items] for query in queries.copy()]
    return _as_scores(name, values, (len(queries), len(items)))


def _as_scores(name: str, values: object, shape: tuple[int, int]) -> Floats:
    try:
        return np.ascontiguousarray(values, dtype=np.float64).reshape(shape)
    except (TypeError, ValueError):
        raise InputError(
            f"The measure {name} must return one number for two vectors, "
            "or a queries × items matrix for two matrices."
        ) from None
