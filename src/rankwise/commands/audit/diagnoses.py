"""The notes of an audit."""

from collections.abc import Iterator, Sequence

from rankwise.commands.audit.outcome import Case
from rankwise.engines.store import IndexInfo
from rankwise.errors import Note
from rankwise.wording import as_code, counted, listed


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
        under = f" with the filter {as_code(case.filter)}" if case.filter else ""
        if trial.why_unused:
            forced = trial.recall_by_index
            through = "" if forced is None else f" Forced through the index, recall is {forced:.3f}."
            yield Note("index_unused", f"The index is not used{under}: {trial.why_unused}.{through}")
        if trial.is_both_ways:
            under += ", forced through the index,"
        if trial.short or trial.empty:
            counts = {
                "nothing": trial.empty,
                f"fewer than {min(k, case.n_matching):,} results": trial.short - trial.empty,
            }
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
    codes = {"missing_vectors", "unknown_ids"}
    if index.loses_unindexed:
        codes.add("unindexed_rows")
    if ceiling is not None and ceiling < 1:
        codes.add("measure_mismatch")
    return tuple(note for note in notes if note.code in codes)
