"""The notes of an audit."""

from collections.abc import Iterator, Sequence

import numpy as np

from rankwise.commands.audit.outcome import Case
from rankwise.compute.blas import one_blas_thread
from rankwise.data.arrays import Array, Floats
from rankwise.data.rows import Rows, draw_rows
from rankwise.engines.store import IndexInfo
from rankwise.errors import Note
from rankwise.wording import counted, listed, percent


def index_notes(index: IndexInfo, measure: str, ceiling: float | None) -> Iterator[Note]:
    if index.description is None:
        yield Note("no_index", "There is no approximate index: every search scans all rows.")
    if ceiling is not None:
        cost = (
            f"Even a perfect index would have a recall of {ceiling:.3f}."
            if ceiling < 1
            else "On these queries both give the same results."
        )
        yield Note(
            "measure_mismatch", f"The store searches by {index.measure}, but you mean {measure}. {cost}"
        )
    if index.unindexed:
        rows = counted(index.unindexed, "row is", "rows are")
        yield Note("unindexed_rows", f"{rows} not in the index. {index.unindexed_advice}")


def case_notes(cases: Sequence[Case], k: int) -> Iterator[Note]:
    for case in cases:
        trial = case.current
        under = f" with the filter {case.filter!r}" if case.filter else ""
        if trial.why_unused:
            forced = trial.recall_by_index
            through = "" if forced is None else f" Forced through the index, recall is {forced:.3f}."
            yield Note("index_unused", f"The index is not used{under}: {trial.why_unused}.{through}")
        if trial.is_both_ways:
            under += ", forced through the index,"
        if trial.short or trial.empty:
            counts = {"nothing": trial.empty, f"fewer than {min(k, case.n_matching):,} results": trial.short}
            returns = " and ".join(f"{what} for {count:,}" for what, count in counts.items() if count)
            yield Note(
                "short_lists",
                f"The search{under} returns {returns} of the {trial.n_queries:,} queries, with no error.",
            )


def unknown_ids(ids: set[str]) -> Iterator[Note]:
    if ids:
        yield Note(
            "unknown_ids",
            f"The index returned {counted(len(ids), 'id')} that the vectors lack ({listed(sorted(ids), 3)}). "
            "They count as missing results.",
        )


def faults_among(notes: Sequence[Note], index: IndexInfo, ceiling: float | None) -> tuple[Note, ...]:
    """The notes on faults in the data, which no search setting cures."""
    codes = {"mixed_vectors", "missing_vectors", "unknown_ids"}
    if index.loses_unindexed:
        codes.add("unindexed_rows")
    if ceiling is not None and ceiling < 1:
        codes.add("measure_mismatch")
    return tuple(note for note in notes if note.code in codes)


_SAMPLE = 1000
_LEAST_GROUP = 20
_UNIT_TOLERANCE = 0.002
_NEIGHBOURS = 5
_UNRELATED = 1.25
"""The most that cosines between two groups may vary, as a multiple of what unrelated directions give."""


def mixed_vectors(items: Rows, seed: int) -> Iterator[Note]:
    vectors = items.floats(draw_rows(items.n, _SAMPLE, seed))
    lengths = np.linalg.norm(vectors, axis=1)
    vectors = vectors[lengths > 0]
    lengths = lengths[lengths > 0]
    if len(vectors) < 2 * _LEAST_GROUP:
        return
    if evidence := _by_length(lengths) or _by_direction(vectors / lengths[:, None]):
        yield Note(
            "mixed_vectors", f"The vectors may come from two models: of {len(vectors):,} drawn, {evidence}."
        )


def _by_length(lengths: Floats) -> str | None:
    is_unit = np.abs(lengths - 1) < _UNIT_TOLERANCE
    others = lengths[~is_unit]
    # Lengths that merely spread around 1 have as many just outside the tolerance as within it.
    n_near = np.count_nonzero(np.abs(others - 1) < 10 * _UNIT_TOLERANCE)
    if min(is_unit.sum(), len(others)) < _LEAST_GROUP or n_near > min(is_unit.sum(), len(others)) / 2:
        return None
    return f"{percent(float(is_unit.mean()))} have length 1, and the rest about {np.median(others):.3g}"


def _by_direction(units: Floats) -> str | None:
    """Two models' spaces are unrelated: their vectors are never neighbours, and about at right angles."""
    cosines = units @ units.T
    np.fill_diagonal(cosines, -np.inf)
    nearest = np.argpartition(-cosines, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    side = _weakest_cut(nearest)
    if min(side.sum(), (~side).sum()) < _LEAST_GROUP:
        return None
    crossing = float(np.mean(side[nearest] != side[:, None]))
    across = float(np.sqrt(np.mean(cosines[side][:, ~side] ** 2) * units.shape[1]))
    if crossing > 0.01 or across > _UNRELATED:
        return None
    return f"{percent(float(min(side.mean(), 1 - side.mean())))} lie at right angles to the rest"


def _weakest_cut(nearest: Array) -> Array:
    """The two sides of the neighbour graph, by the sign of its second eigenvector."""
    links = np.zeros((len(nearest), len(nearest)))
    np.put_along_axis(links, nearest, 1, axis=1)
    # A faint link between all keeps the graph in one piece, so that the eigenvector is defined.
    links = links + links.T + 0.1 / len(links)
    scale = links.sum(axis=1) ** -0.5
    with one_blas_thread():  # On a busy machine, its threads would wait for each other for seconds.
        side: Array = np.linalg.eigh(links * scale * scale[:, None])[1][:, -2] > 0
    return side
