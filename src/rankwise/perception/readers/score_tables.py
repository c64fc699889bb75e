"""Objective scores beside opinion scores: one table, or two joined by name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.data.arrays import Floats, Ints
from rankwise.errors import InputError, Note, unknown
from rankwise.io.tables import names
from rankwise.io.tables.table import InputTable
from rankwise.limits import MAX_MEASURES, refuse_past
from rankwise.perception.readers import opinion_headers as headers
from rankwise.perception.readers.stimulus_names import match_names, names_at, read_rows, stimulus_names
from rankwise.wording import counted, listed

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
    tables = [read_rows(source, what) for source, what in zip(sources, whats, strict=False)]
    wanted = [opinion] if opinion else list(_OPINIONS)
    if opinion and opinion.lower() == "mos" and any(map(_has_intervals, tables)):
        wanted.append("score")  # As `ratings` heads it.
    judged, column = _find(wanted, tables[::-1], "--opinion")
    measured = next((table for table in tables if table is not judged), judged)
    sides, unmatched, notes = _join(measured, judged)
    opinions = _values(judged, column, finite=True)[sides[judged]]
    rated, n_stimuli = ~np.isnan(opinions), _rows_above_totals(judged)
    if not rated.all():
        lacking = counted(int((~rated).sum()), "row")
        notes.append(Note("missing_opinions", f"Left out {lacking} without an opinion."))
    if n_stimuli < judged.n_rows:
        notes.append(
            Note("left_out", f"{judged.place(n_stimuli)}: left out as a summary, with any rows below.")
        )
    rated &= sides[judged] < n_stimuli
    sides, opinions = {table: rows[rated] for table, rows in sides.items()}, opinions[rated]
    _check_opinions(judged, column, opinions)
    grouped = _find([group], list(sides), "--group") if group else None
    if grouped == (judged, column):
        raise InputError(f"{group} is the opinion itself. Give --group the column that names the sources.")
    typed = _find([by], list(sides), "--by") if by else None
    if typed == (judged, column):
        raise InputError(f"{by} is the opinion itself. Give --by the column that names each row's type.")
    types = names_at(*typed, sides[typed[0]], ". Give every row its type.") if typed else None
    refuse_past(MAX_TYPES, len(set(types or ())), "types", f"--by {by!r}")
    chosen, left_out = _choose(list(sides), columns, (judged, column), (grouped, typed))
    scores = _varying_scores(chosen, sides, opinions, left_out)
    likely = [table.header[found] for table in sides if (found := headers.find_reference(table)) is not None]
    return ScoreTable(
        opinion=judged.header[column],
        opinions=opinions,
        scores=scores,
        group=grouped[0].header[grouped[1]] if grouped else None,
        groups=names_at(*grouped, sides[grouped[0]], ". Give every row its group.") if grouped else None,
        by=typed[0].header[typed[1]] if typed else None,
        types=types,
        likely_group=next(iter(likely), None),
        unmatched=unmatched,
        description=(
            f"{counted(len(opinions), 'stimulus', 'stimuli')}: opinion from `{judged.header[column]}`, "
            f"scores from {listed(list(scores), MAX_MEASURES)}"
        ),
        notes=(*(note for table in tables for note in table.notes), *notes, *_note_on(left_out)),
    )


def _has_intervals(table: InputTable) -> bool:
    return table.find("low", "high") is not None


def _rows_above_totals(table: InputTable) -> int:
    """The number of rows before any closing rows such as "Mean" and "Total"."""
    count, labels = table.n_rows, table.columns[0]
    while count and headers.is_statistic(str(labels[count - 1])):
        count -= 1
    return count


def _find(wanted: Sequence[str], tables: Sequence[InputTable], option: str) -> tuple[InputTable, int]:
    for name in wanted:
        for table in tables:
            if (column := table.find(name)) is not None:
                return table, column
    known = [name for table in tables for name in table.header]
    where = listed([table.source for table in tables])
    if len(wanted) > 1:
        raise InputError(f"{where}: which of {listed(known, 20)} holds the opinions? Name it with {option}.")
    raise InputError(f"{where}, {option}: {unknown('column', wanted[0], known)}")


def _join(
    measured: InputTable, judged: InputTable
) -> tuple[dict[InputTable, Ints], dict[str, list[str]], list[Note]]:
    """Each table's rows, side by side; the names that did not join; and notes on those."""
    if measured is judged:
        return {judged: np.arange(judged.n_rows)}, {"scores": [], "opinions": []}, []
    ours, theirs = stimulus_names(measured), stimulus_names(judged)
    matches = match_names(ours, theirs)
    if not matches:
        raise InputError(
            f"No name joins {measured.source} ({listed(ours, 3)}) to {judged.source} ({listed(theirs, 3)}). "
            "Give each stimulus one name in both."
        )
    sides = {measured: np.array(list(matches)), judged: np.array(list(matches.values()))}
    unmatched, notes = {}, []
    for key, table, labels in (("scores", measured, ours), ("opinions", judged, theirs)):
        unmatched[key] = [labels[row] for row in np.setdiff1d(np.arange(len(labels)), sides[table])]
        if alone := unmatched[key]:
            what = f"{counted(len(alone), 'name')} of {table.source} with no single match in the other table"
            notes.append(Note("unmatched_names", f"Left out {what}: {listed(alone)}."))
    return sides, unmatched, notes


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
    asked: Sequence[str],
    opinion: tuple[InputTable, int],
    labels: Sequence[tuple[InputTable, int] | None],
) -> tuple[list[tuple[InputTable, int]], dict[str, list[str]]]:
    """The columns of objective scores, and the other columns of numbers by why they are left out."""
    left_out: dict[str, list[str]] = {reason: [] for reason in _LEFT_OUT}
    if asked:
        wanted = headers.split_at_commas(asked, tables)
        chosen = list(dict.fromkeys(_find([name], tables, "--columns") for name in wanted))
        if opinion in chosen:
            raise InputError(
                f"{opinion[0].header[opinion[1]]} is the opinion itself. Take it out of --columns."
            )
        return chosen, left_out
    table, chosen = tables[0], []
    for column, name in enumerate(table.header):
        if (table, column) in (opinion, *labels) or not table.is_numeric(column):
            continue
        if reason := _reason_against(table, name):
            left_out[reason].append(name or "the index")
        else:
            chosen.append((table, column))
    return chosen, left_out


def _reason_against(table: InputTable, name: str) -> str | None:
    word = names.plain(name)
    # As `ratings` and `quality --model` write them.
    ours = word == "predicted" or (word == "score" and _has_intervals(table))
    if ours or headers.is_made_from_opinions(name):
        return "opinions"
    if headers.is_serial(name) or headers.without_suffix(name) in _ID_WORDS:
        return "ids"
    return "settings" if word in ("peak", "fold", "split", LEARNED) else None


def _varying_scores(
    chosen: list[tuple[InputTable, int]],
    sides: Mapping[InputTable, Ints],
    opinions: Floats,
    left_out: dict[str, list[str]],
) -> dict[str, Floats]:
    source = next(iter(sides)).source
    refuse_past(MAX_MEASURES, len(chosen), "columns of scores (choose some with --columns)", source)
    scores = {}
    for table, column in chosen:
        name, values = table.header[column], _values(table, column, finite=False)[sides[table]]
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


def with_infinities(table: InputTable, column: int) -> Floats:
    """The column with its infinities, which are blanked while the table parses the other cells."""
    cells = table.columns[column]
    if cells.dtype.kind == "f" and cells.ndim == 1:
        return cells.astype(np.float64)
    texts = table.text(column)
    infinite = np.isin(np.strings.lower(np.strings.lstrip(texts, "+-")), ["inf", "infinity", "∞"])
    blanked = replace(table, header=(table.header[column],), columns=[np.where(infinite, "", texts)])
    signs = np.where(np.strings.startswith(texts, "-"), -1, 1)
    return np.where(infinite, signs * np.inf, blanked.numbers(0, allow_empty=True))


def _note_on(left_out: Mapping[str, list[str]]) -> Iterator[Note]:
    reasons = [f"{listed(found, 12)} ({_LEFT_OUT[reason]})" for reason, found in left_out.items() if found]
    if reasons:
        yield Note(
            "left_out", f"Not taken as scores: {'; '.join(reasons)}. Choose the scores with --columns."
        )
