"""Finds the ratings in one table, long or wide."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Floats, Ints
from rankwise.dataset.readers.tables import names
from rankwise.dataset.readers.tables.header import naming_second_header
from rankwise.dataset.readers.tables.table import InputTable
from rankwise.errors import InputError, Note
from rankwise.perception.options import RatingLayout
from rankwise.perception.readers import opinion_headers as headers
from rankwise.perception.readers.stimulus_names import is_media, names_at, names_in, unescaped
from rankwise.wording import as_option, listed

ROWS = ("stimuli", "observers")
_TIMES = {"timestamp", "time", "date", "start_time", "completion_time"}
_CONDITIONS = {
    *("presentation", "repeat", "repetition", "session", "trial", "order", "timestamp", "time", "duration"),
    *("age", "gender", "sex", "group"),
    *("level", "bitrate", "qp", "crf", "fps", "width", "height", "resolution"),
    *("mse", "snr", "psnr", "ssim", "ms_ssim", "vmaf"),
}
_UNNAMED = ", but the row has a rating. Fill it in, or drop the row."


@dataclass(frozen=True, eq=False, kw_only=True)
class Sheet:
    """A table's ratings, without its gaps. Each has an observer, a stimulus, a score and its cell."""

    table: InputTable
    observers: list[str]
    stimuli: list[str]
    scores: Floats
    rows: Ints
    columns: Ints
    references: list[str] | None
    shape: str
    """How it was read, in words."""
    notes: tuple[Note, ...] = ()

    def place(self, rating: int) -> str:
        return self.table.place(int(self.rows[rating]), int(self.columns[rating]))


def read_sheet(table: InputTable, layout: RatingLayout, owner: str, alone: bool) -> Sheet:
    """One table's ratings. `owner` is the observer if it names none; `alone` means it is the only table."""
    table = _with_first_row_as_header(table)
    with naming_second_header(table):
        return _sheet_of(table, layout, owner, alone)


def _sheet_of(table: InputTable, layout: RatingLayout, owner: str, alone: bool) -> Sheet:
    observer = headers.find_role(
        table, headers.OBSERVER, layout.observer_column, as_option("observer_column")
    )
    stimulus = headers.find_role(
        table, headers.STIMULUS, layout.stimulus_column, as_option("stimulus_column")
    )
    if layout.rows:
        return _wide(table, layout, layout.rows, stimulus if layout.rows == "stimuli" else observer)
    score = headers.find_role(table, headers.SCORE, layout.score_column, as_option("score_column"))
    if score is not None:
        stimulus = _likely_stimulus_column(table, observer) if stimulus is None else stimulus
        if stimulus is None or len({observer, stimulus, score}) < 3:
            raise InputError(
                f"{table.source} needs a column for the stimuli. Name it with {as_option('stimulus_column')}."
            )
        if observer is None:
            _check_one_observer(table, stimulus, alone)
        return _long(table, observer, stimulus, score, owner)
    if observer is not None and stimulus is not None:
        raise InputError(
            f"{table.source} has no column `score` among {listed(table.header)}. "
            f"Name the ratings with {as_option('score_column')}."
        )
    if observer is None and stimulus is None:
        return _wide(table, layout, _orientation(table), None)
    if stimulus is None:
        return _wide(table, layout, "observers", observer)
    return _wide(table, layout, "stimuli", stimulus)


def _with_first_row_as_header(table: InputTable) -> InputTable:
    """The table with a first row such as "observer,1,2,3" as its header, though it looks like data.

    The row above it, if there is one, only groups the columns.
    """
    if table.lines is None or table.n_rows < 2:
        return table
    roles = (*headers.OBSERVER, *headers.STIMULUS)
    first = table.first_row
    if headers.without_suffix(first[0]) not in roles:
        return table
    if table.has_header and headers.without_suffix(table.header[0]) in roles and first[0] != table.header[0]:
        return table
    if table.has_header and len(set(first)) < len(first):
        raise InputError(
            f"{table.place(0)} is the second of two rows of a header, and repeats a name. Keep one row, with "
            "a name of its own for each column."
        )
    return table.with_first_row_as_header()


def _likely_stimulus_column(table: InputTable, observer: int | None) -> int | None:
    """The column that names the stimuli of a long table under a general header, such as `name`."""
    column = table.find("name", "id")
    return 0 if column is None and observer is None and len(table.header) == 2 else column


def _check_one_observer(table: InputTable, stimulus: int, alone: bool) -> None:
    if table.find("mos", "ci", "std", "low") is not None:
        raise InputError(
            f"{table.source} holds scores that are already averaged. Give each observer's own ratings, or "
            "give this table to `rankwise perceive`."
        )
    numbered = table.find("presentation", "repeat", "repetition") is not None
    if alone and not numbered and len(set(names_in(table, stimulus))) < table.n_rows:
        raise InputError(
            f"{table.source} rates a stimulus more than once, but has no column `observer` among "
            f"{listed(table.header)}. Name it with {as_option('observer_column')}, or add it."
        )


def _long(table: InputTable, observer: int | None, stimulus: int, score: int, owner: str) -> Sheet:
    scores = table.numbers(score, allow_empty=True)
    rows = np.flatnonzero(~np.isnan(scores))
    whose = "one observer's" if observer is None else f"observers from `{table.header[observer]}`"
    return Sheet(
        table=table,
        observers=[owner] * len(rows) if observer is None else names_at(table, observer, rows, _UNNAMED),
        stimuli=names_at(table, stimulus, rows, _UNNAMED),
        scores=scores[rows],
        rows=rows,
        columns=np.full(len(rows), score),
        references=_references(table, rows, (observer, stimulus)),
        shape=f"one rating a row in `{table.header[score]}`, {whose}",
    )


def _wide(table: InputTable, layout: RatingLayout, kind: str, named_by: int | None) -> Sheet:
    named_by = _row_names(table) if named_by is None else named_by
    labels = [str(row) for row in range(table.n_rows)] if named_by is None else names_in(table, named_by)
    by_stimulus = kind == "stimuli"
    reference = headers.find_reference(table) if by_stimulus else None
    ignored = map(table.column, headers.split_at_commas(layout.ignore or (), [table]))
    rated, left_out = _rating_columns(table, {named_by, reference, *ignored})
    if layout.rows is None and (len(rated) < 2 or (len(rated) < 3 and len(set(labels)) < len(labels))):
        raise _unclear(table)
    summaries = _summaries(labels)
    scores = np.column_stack([table.numbers(column, allow_empty=True) for column in rated])
    scores[[label in summaries for label in labels]] = np.nan
    rows, places = np.nonzero(~np.isnan(scores))
    down = [labels[row] for row in rows] if named_by is None else names_at(table, named_by, rows, _UNNAMED)
    heads = [unescaped(table.header[column]) for column in rated]
    across = [heads[place] for place in places]
    left_out += [f"the row `{label}`" for label in summaries]
    note = Note("left_out", f"{table.source}: not read as ratings: {listed(left_out, 12)}.")
    return Sheet(
        table=table,
        observers=across if by_stimulus else down,
        stimuli=down if by_stimulus else across,
        scores=scores[rows, places],
        rows=rows,
        columns=np.array(rated)[places],
        references=_references(table, rows, (named_by,)) if by_stimulus else None,
        shape=f"{kind} in rows" + ("" if table.has_header else ", no header"),
        notes=(note,) if left_out else (),
    )


def _row_names(table: InputTable) -> int | None:
    if (named := table.find("name")) is not None:
        return named
    if headers.is_serial(table.header[0]):
        return 0
    texts = [column for column in range(len(table.header)) if _is_text(table, column)]
    # A form's export begins with a time stamp, which two observers can share.
    return min(texts, key=lambda column: names.plain(table.header[column]) in _TIMES, default=None)


def _is_text(table: InputTable, column: int) -> bool:
    return not table.is_numeric(column) and bool((table.text(column) != "").any())


def _rating_columns(table: InputTable, taken: set[int | None]) -> tuple[list[int], list[str]]:
    """The columns of a wide table that hold ratings, and the others that nothing accounts for."""
    summaries = _summaries(table.header)
    rated = []
    left_out = []
    for column, name in enumerate(table.header):
        if column in taken:
            continue
        describes = name in summaries or headers.is_serial(name) or names.plain(name) in _CONDITIONS
        if describes or not table.is_numeric(column):
            left_out.append(f"the column `{name}`")
        else:
            rated.append(column)
    if not rated:
        raise InputError(
            f"{table.source} has no ratings in {listed(table.header)}. Give each observer's own, as numbers."
        )
    return rated, left_out


def _summaries(labels: Iterable[str]) -> list[str]:
    """The labels that name a summary, such as "Mean". "Max" without "Min" is an observer."""
    words = {label: names.plain(label) for label in labels}
    extremes = {"min", "max"} if {"min", "max"} <= set(words.values()) else set()
    return [label for label, word in words.items() if word in extremes or headers.is_statistic(word)]


def _orientation(table: InputTable) -> str:
    """What the rows are, "stimuli" or "observers", judged from the names of rows and columns."""
    named_by = _row_names(table)
    down = [] if named_by is None else names_in(table, named_by)
    across = [name for column, name in enumerate(table.header) if column != named_by]

    def mostly(labels: list[str], test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(label)) for label in labels) > len(labels)

    by_stimulus = mostly(down, is_media) or mostly(across, headers.is_observers_column)
    by_observer = mostly(across, is_media) or mostly(down, headers.is_numbered_observer)
    if by_stimulus == by_observer:
        raise _unclear(table)
    return "stimuli" if by_stimulus else "observers"


def _unclear(table: InputTable) -> InputError:
    columns = f"The columns are {listed(table.header)}" if table.has_header else "It has no header"
    return InputError(
        f"{table.source}: cannot tell who rated what. {columns}. For a wide table, say what its rows are "
        f"with {as_option('rows', '')}'stimuli' or {as_option('rows', '')}'observers'. For one rating a "
        f"row, give {as_option('observer_column')}, {as_option('stimulus_column')} and "
        f"{as_option('score_column')}."
    )


def _references(table: InputTable, rows: Ints, taken: tuple[int | None, ...]) -> list[str] | None:
    column = headers.find_reference(table)
    return None if column is None or column in taken else names_at(table, column, rows)
