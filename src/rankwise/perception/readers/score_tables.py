"""Objective scores beside opinion scores: one table, or two joined by name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankwise.data.arrays import Floats, Ints
from rankwise.dataset.readers.tables import names
from rankwise.dataset.readers.tables.table import InputTable
from rankwise.errors import InputError, Note, unknown
from rankwise.limits import MAX_MEASURES, refuse_past
from rankwise.perception.readers import opinion_headers as headers
from rankwise.perception.readers.stimulus_names import match_names, names_at, stimulus_names
from rankwise.perception.readers.tables import read_table_or_result, with_infinities
from rankwise.perception.statistics import with_ties
from rankwise.wording import as_option, counted, listed

LEARNED = "learned"
"""The name of the fitted measure."""
MAX_OBJECTIVE_SCORE = 1e100
"""The squares of larger numbers overflow in the fit."""
MAX_TYPES = 100
_OPINIONS = ("mos", "opinion", "score", "dmos")
_ID_WORDS = ("name", "group", *headers.STIMULUS, *headers.REFERENCE)
_FEWEST_ROWS = 3
_LEFT_OUT = {
    "opinions": "made from the opinions",
    "ids": "ids",
    "settings": "not scores",
    "constant": "empty or constant",
}


class _Column(NamedTuple):
    table: InputTable
    place: int

    @property
    def name(self) -> str:
        return self.table.header[self.place]


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreTable:
    opinion: str
    opinions: Floats
    scores: Mapping[str, Floats]
    """Each varies. A value may be infinite, or NaN where it is missing."""
    group: str | None
    groups: list[str] | None
    by: str | None
    types: list[str] | None
    """Each row's value in the column `by`."""
    likely_group: str | None
    """A column to suggest for `group`."""
    unmatched: Mapping[str, list[str]]
    """The names that only the scores have, and those that only the opinions have."""
    description: str
    notes: tuple[Note, ...]


def read_scores(
    sources: Sequence[object], opinion: str | None, group: str | None, by: str | None, columns: Sequence[str]
) -> ScoreTable:
    """The scores and opinions in `sources`: one table, or two in either order."""
    whats = ["the table", "the ratings"]
    tables = [read_table_or_result(source, what) for source, what in zip(sources, whats, strict=False)]
    opinion_names = [opinion] if opinion else list(_OPINIONS)
    if opinion and opinion.lower() == "mos" and any(map(_has_intervals, tables)):
        opinion_names.append("score")  # As `ratings` heads it.
    of_opinions, column = _find(opinion_names, tables[::-1], as_option("opinion"))
    of_scores = next((table for table in tables if table is not of_opinions), of_opinions)
    rows_of, unmatched, notes = _join(of_scores, of_opinions)
    opinions = _values(of_opinions, column, finite=True)[rows_of[of_opinions]]
    rated = ~np.isnan(opinions)
    n_stimuli = _rows_above_totals(of_opinions)
    if not rated.all():
        lacking = counted(int((~rated).sum()), "row")
        notes.append(Note("missing_opinions", f"Left out {lacking} without an opinion."))
    if n_stimuli < of_opinions.n_rows:
        notes.append(
            Note("left_out", f"{of_opinions.place(n_stimuli)}: left out as a summary, with any rows below.")
        )
    rated &= rows_of[of_opinions] < n_stimuli
    rows_of = {table: rows[rated] for table, rows in rows_of.items()}
    # Means of the same votes in another order differ in the last digit, and must still tie.
    opinions = with_ties(opinions[rated], np.abs(opinions[rated]).max(initial=0))
    _check_opinions(of_opinions, column, opinions)
    group_column = _find([group], list(rows_of), as_option("group")) if group else None
    if group_column == (of_opinions, column):
        raise InputError(
            f"{group} is the opinion itself. Give {as_option('group')} the column that names the sources."
        )
    type_column = _find([by], list(rows_of), as_option("by")) if by else None
    if type_column == (of_opinions, column):
        raise InputError(
            f"{by} is the opinion itself. Give {as_option('by')} the column that names each row's type."
        )
    types = (
        names_at(*type_column, rows_of[type_column.table], ". Give every row its type.")
        if type_column
        else None
    )
    refuse_past(MAX_TYPES, len(set(types or ())), "types", f"{as_option('by', '')}{by!r}")
    chosen, left_out = _choose(
        list(rows_of), columns, _Column(of_opinions, column), (group_column, type_column)
    )
    scores = _varying_scores(chosen, rows_of, opinions, left_out)
    likely = [
        table.header[reference]
        for table in rows_of
        if (reference := headers.find_reference(table)) is not None
    ]
    return ScoreTable(
        opinion=of_opinions.header[column],
        opinions=opinions,
        scores=scores,
        group=group_column.name if group_column else None,
        groups=names_at(*group_column, rows_of[group_column.table], ". Give every row its group.")
        if group_column
        else None,
        by=type_column.name if type_column else None,
        types=types,
        likely_group=next(iter(likely), None),
        unmatched=unmatched,
        description=(
            f"{counted(len(opinions), 'stimulus', 'stimuli')}: opinion from `{of_opinions.header[column]}`, "
            f"scores from {listed(list(scores), MAX_MEASURES)}"
        ),
        notes=(*(note for table in tables for note in table.notes), *notes, *_note_on(left_out)),
    )


def _has_intervals(table: InputTable) -> bool:
    return table.find("low", "high") is not None


def _rows_above_totals(table: InputTable) -> int:
    """The number of rows before any closing rows such as "Mean" and "Total"."""
    count = table.n_rows
    labels = table.columns[0]
    while count and headers.is_statistic(str(labels[count - 1])):
        count -= 1
    return count


def _find(candidates: Sequence[str], tables: Sequence[InputTable], option: str) -> _Column:
    for name in candidates:
        for table in tables:
            if (column := table.find(name)) is not None:
                return _Column(table, column)
    known = [name for table in tables for name in table.header]
    where = listed([table.source for table in tables])
    if len(candidates) > 1:
        raise InputError(f"{where}: which of {listed(known, 20)} holds the opinions? Name it with {option}.")
    raise InputError(f"{where}, {option}: {unknown('column', candidates[0], known)}")


def _join(
    of_scores: InputTable, of_opinions: InputTable
) -> tuple[dict[InputTable, Ints], dict[str, list[str]], list[Note]]:
    """Each table's matching rows, the names without a match, and notes on those."""
    if of_scores is of_opinions:
        return {of_opinions: np.arange(of_opinions.n_rows)}, {"scores": [], "opinions": []}, []
    ours = stimulus_names(of_scores)
    theirs = stimulus_names(of_opinions)
    matches = match_names(ours, theirs)
    if not matches:
        raise InputError(
            f"No name joins {of_scores.source} ({listed(ours, 3)}) to {of_opinions.source} "
            f"({listed(theirs, 3)}). Give each stimulus one name in both."
        )
    rows_of = {of_scores: np.array(list(matches)), of_opinions: np.array(list(matches.values()))}
    unmatched = {}
    notes = []
    for key, table, labels in (("scores", of_scores, ours), ("opinions", of_opinions, theirs)):
        unmatched[key] = [labels[row] for row in np.setdiff1d(np.arange(len(labels)), rows_of[table])]
        if alone := unmatched[key]:
            what = f"{counted(len(alone), 'name')} of {table.source} with no single match in the other table"
            notes.append(Note("unmatched_names", f"Left out {what}: {listed(alone)}."))
    return rows_of, unmatched, notes


def _check_opinions(table: InputTable, column: int, opinions: Floats) -> None:
    where = f"{table.source}, column {table.header[column]}"
    if len(opinions) < _FEWEST_ROWS:
        raise InputError(
            f"{where}: only {counted(len(opinions), 'stimulus has', 'stimuli have')} both scores and an "
            f"opinion. It takes at least {_FEWEST_ROWS}."
        )
    if not _varies(opinions):
        raise InputError(f"{where}: every opinion is {opinions[0]:g}, so there is nothing to predict.")


def _choose(
    tables: list[InputTable],
    requested: Sequence[str],
    opinion: _Column,
    labels: Sequence[_Column | None],
) -> tuple[list[_Column], dict[str, list[str]]]:
    """The columns of objective scores, and the other columns of numbers by why they are left out."""
    left_out: dict[str, list[str]] = {reason: [] for reason in _LEFT_OUT}
    if requested:
        headings = headers.split_at_commas(requested, tables)
        chosen = list(dict.fromkeys(_find([name], tables, as_option("columns")) for name in headings))
        if opinion in chosen:
            raise InputError(f"{opinion.name} is the opinion itself. Take it out of {as_option('columns')}.")
        return chosen, left_out
    table = tables[0]
    chosen = []
    for column, name in enumerate(table.header):
        if (table, column) in (opinion, *labels) or not table.is_numeric(column):
            continue
        if reason := _why_no_score(table, name):
            left_out[reason].append(name or "the index")
        else:
            chosen.append(_Column(table, column))
    return chosen, left_out


def _why_no_score(table: InputTable, name: str) -> str | None:
    word = names.plain(name)
    # As `ratings` and `quality --model` write them.
    ours = word == "predicted" or (word == "score" and _has_intervals(table))
    if ours or headers.is_made_from_opinions(name):
        return "opinions"
    if headers.is_serial(name) or headers.without_suffix(name) in _ID_WORDS:
        return "ids"
    return "settings" if word in ("peak", "fold", "split", LEARNED) else None


def _varying_scores(
    chosen: list[_Column],
    rows_of: Mapping[InputTable, Ints],
    opinions: Floats,
    left_out: dict[str, list[str]],
) -> dict[str, Floats]:
    source = next(iter(rows_of)).source
    refuse_past(
        MAX_MEASURES, len(chosen), f"columns of scores (choose some with {as_option('columns')})", source
    )
    scores = {}
    for table, column in chosen:
        name = table.header[column]
        values = with_ties(_values(table, column, finite=False)[rows_of[table]])
        if name in scores or name == LEARNED:
            raise InputError(f"{table.source}: the name {name} is already taken. Rename that column.")
        known = ~np.isnan(values)
        if known.sum() >= _FEWEST_ROWS and _varies(values[known]) and _varies(opinions[known]):
            scores[name] = values
        else:
            left_out["constant"].append(name)
    if not scores:
        reasons = "".join(f" {note.message}" for note in _note_on(left_out))
        raise InputError(f"{source} has no column of objective scores to set beside the opinions.{reasons}")
    return scores


def _varies(values: Floats) -> bool:
    return bool(values.min() < values.max())


def _values(table: InputTable, column: int, finite: bool) -> Floats:
    """The column, with NaN for gaps. A score may be infinite, as PSNR is for a perfect copy."""
    values = table.numbers(column, allow_empty=True) if finite else with_infinities(table, column)
    huge = np.isfinite(values) & (np.abs(values) > MAX_OBJECTIVE_SCORE)
    if huge.any():
        raise InputError(
            f"{table.place(int(huge.argmax()), column)} is past the limit of {MAX_OBJECTIVE_SCORE:g}."
        )
    return values


def _note_on(left_out: Mapping[str, list[str]]) -> Iterator[Note]:
    reasons = [
        f"{listed(columns, 12)} ({_LEFT_OUT[reason]})" for reason, columns in left_out.items() if columns
    ]
    if reasons:
        yield Note(
            "left_out",
            f"Not taken as scores: {'; '.join(reasons)}. Choose the scores with {as_option('columns')}.",
        )
