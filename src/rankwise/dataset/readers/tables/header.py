"""Finds the table in a text file or a sheet: its separator, the title above it, and its header.

The standard library splits text, as it keeps every cell as written, counts lines and skips none.
"""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, pairwise, takewhile

import numpy as np

from rankwise.data.arrays import TEXT
from rankwise.dataset.readers.decoding import lines_of
from rankwise.dataset.readers.opening import NoRowsError, reading
from rankwise.dataset.readers.tables import cells, names
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.errors import InputError, Note
from rankwise.limits import MAX_DIMENSIONS, MAX_LINE_BYTES, refuse_past
from rankwise.wording import counted, listed

Row = list[str]
_QUOTED = re.compile(r'"[^"]*"')
_HEAD_ROWS = 60
_CELLS_A_PIECE = 1 << 18


def guess_separator(sample: str, separators: str) -> str:
    """The header's separator, or the first that most lines hold outside quotes, or a tab for one column."""
    lines = [line.strip(" ") for line in _QUOTED.sub("_", sample).rstrip("\n").split("\n")]
    body = lines[len(lines) // 3 :]  # Titles are at the top.
    usual = [mark for mark in separators if 2 * sum(mark in line for line in body) > len(body)]
    # Under the header `id,vector`, the cell 0.5;0.2 is one value.
    in_header = next((mark for mark in usual if mark in lines[0]), " ")
    is_even = in_header != " " and len({line.count(in_header) for line in lines}) == 1
    if is_even and any(names.is_known(cell) for cell in lines[0].split(in_header)):
        return in_header
    return next(iter(usual), "\t")


def table_of_rows(
    source: str, numbered: Iterable[tuple[int, Row]], separator: str | None = None
) -> InputTable:
    """The table in (line number, cells) pairs. No row that holds data is ever skipped."""
    rows = ((line, row) for line, row in numbered if any(row))
    head = list(islice(rows, _HEAD_ROWS))
    if not head:
        raise InputError(f"{source} is empty.")
    if separator == " " and (dim := _word_vector_length([row for _, row in head])):
        head = [(line, _with_whole_word(row, dim)) for line, row in head]
        rows = ((line, _with_whole_word(row, dim)) for line, row in rows)
    top = _without_comment_marks([row for _, row in head], separator)
    width = _width(top)
    refuse_past(MAX_DIMENSIONS, width, "columns", source)
    start = _title_rows(top, width, separator)
    first = top[start]
    below = top[start + 1 :]
    if _lacks_index_name(first, below, width):
        first = ["", *first]
    _check_width(source, head[start][0], first, width)
    has_header = _is_header(first[:width], below)
    notes = _numbers_note(source, first[:width], below)
    header = first[:width] if has_header else [str(number + 1) for number in range(width)]
    body: Iterable[tuple[int, Row]] = chain(head[start + has_header :], rows)
    if has_header and _has_fractions(below):
        body = _refusing_header(source, body, first)
    lines, columns = _columns(source, body, width)
    if (announced := _announced_rows(top, width, separator)) not in (None, len(lines)):
        raise InputError(f"{source}, line 1 promises {announced:,} rows, but {len(lines):,} follow.")
    kept = [j for j in range(width) if (has_header and header[j]) or (columns[j] != "").any()]
    return InputTable(
        source,
        tuple(header[j] for j in kept),
        [columns[j] for j in kept],
        has_header,
        lines,
        separator,
        notes=notes,
    )


def _word_vector_length(rows: list[Row]) -> int | None:
    """The number of dimensions if most rows are a word and then numbers, as in GloVe's files; or None."""
    lengths = Counter(
        len(row) - 1
        for row in rows
        if len(row) > 2 and not cells.is_number(row[0]) and all(map(cells.is_number, row[1:5] + row[-1:]))
    )
    return next((length for length, count in lengths.most_common(1) if 3 * count >= len(rows)), None)


def _with_whole_word(row: Row, dim: int) -> Row:
    """The row with a word such as "new town" in one cell. A number too many stays, to be refused."""
    if len(row) <= dim + 1 or cells.is_number(row[-dim - 1]) or not all(map(cells.is_number, row[-dim:])):
        return row
    return [" ".join(row[:-dim]), *row[-dim:]]


def _refusing_header(source: str, rows: Iterable[tuple[int, Row]], header: Row) -> Iterator[tuple[int, Row]]:
    """The rows, refusing a repeat of the header: in joined files, a numeric one would pass for an item."""
    for line, row in rows:
        if row == header:
            raise InputError(f"{source}, line {line} repeats the header. Delete it.")
        yield line, row


def _columns(source: str, rows: Iterable[tuple[int, Row]], width: int) -> tuple[Sequence[int], np.ndarray]:
    """The line numbers and the columns. Cells are packed as they come, since Python strings are large."""
    lines = array("q")
    pieces = []
    pending: Row = []
    for line, row in rows:
        if len(row) != width:
            _check_width(source, line, row, width)
        lines.append(line)
        pending += row[:width]
        if len(pending) >= _CELLS_A_PIECE:
            pieces.append(np.array(pending, dtype=TEXT))
            pending = []
    if not lines:
        raise NoRowsError(f"{source} has a header but no rows.")
    return lines, np.concatenate([*pieces, np.array(pending, dtype=TEXT)]).reshape(-1, width).T


def _check_width(source: str, line: int, row: Row, width: int) -> None:
    if len(row) < width or any(row[width:]):
        raise InputError(
            f"{source}, line {line}, column {min(len(row), width) + 1}: the row has "
            f"{counted(len(row), 'cell')} where others have {width:,}. Fix or drop it."
        )


def _without_comment_marks(rows: list[Row], separator: str | None) -> list[Row]:
    """The rows without the "#" that numpy.savetxt puts before a header."""
    if separator == " ":
        return [row[1:] if row[0] == "#" and not _is_data(row[1:]) and row[1:] else row for row in rows]
    return [[row[0].removeprefix("# "), *row[1:]] for row in rows]


def _width(rows: list[Row]) -> int:
    """The usual number of cells, less those that a separator at the end of every line adds."""
    lengths = Counter(map(len, rows[len(rows) // 3 :]))
    usual = max(lengths, key=lambda length: (lengths[length], length))
    return max(j + 1 for row in rows if len(row) == usual for j, cell in enumerate(row) if cell)


def _is_data(row: Row) -> bool:
    filled = [cell for cell in row if not cells.is_missing(cell)]
    return 2 * sum(map(cells.is_word, filled)) <= len(filled)


def _title_rows(rows: list[Row], width: int, separator: str | None) -> int:
    """How many rows stand above the table. A short row that could be data stays, to be refused."""

    def is_full(row: Row) -> bool:
        return len(row) >= width and bool(row[width - 1]) and not any(row[width:])

    start = next((number for number, row in enumerate(rows) if is_full(row)), 0)
    if separator == " ":  # A title can have as many words as the table has columns.
        wordy = takewhile(lambda n: all(map(cells.is_word, rows[n])), range(start, len(rows) - 1))
        start = next((n for n in wordy if is_full(rows[n]) and _is_data(rows[n + 1])), start)
    if start == 0 or _is_header(rows[start][:width], rows[start + 1 :]):
        return start
    if start == 1 and _announced_rows(rows, width, separator) is not None:
        return 1
    for number, row in enumerate(rows[:start]):
        is_sentence = separator == " " or sum(map(bool, row)) == 1
        if _is_data(row) or not is_sentence or _lacks_index_name(row, rows[number + 1 :], width):
            return number
    return start


def _announced_rows(rows: list[Row], width: int, separator: str | None) -> int | None:
    """The number of rows, if the first line gives it and the dimensions, as in word2vec's text format."""
    announces = (
        separator == " " and width > 2 and rows[0][1:] == [str(width - 1)] and cells.is_whole(rows[0][0])
    )
    return int(rows[0][0]) if announces else None


def _lacks_index_name(first: Row, below: list[Row], width: int) -> bool:
    """Whether `first` is a header as R writes it, with no name for the column of row names."""
    if len(first) != width - 1 or len(first) < 2 or not below or not all(map(cells.is_word, first)):
        return False
    row_names = [row[0] for row in below]
    return all(map(cells.is_word, row_names)) or row_names == [str(n + 1) for n in range(len(below))]


def _is_header(first: Row, below: list[Row]) -> bool:
    return has_names(first, below) or _is_numbered(first, below)


def has_names(first: Row, below: list[Row]) -> bool:
    """Whether `first` has words above numbers, or a usual column name that is not a value below."""
    words = numbers = 0
    for j, cell in enumerate(first):
        column = [row[j] for row in below if len(row) > j and not cells.is_missing(row[j])][:20]
        if cells.is_word(cell) and cell not in column:
            if names.is_known(cell) and not (j == 0 and _is_data(first[1:]) and _has_fractions([first])):
                return True
            words += bool(column) and 2 * sum(map(cells.is_word, column)) < len(column)
        numbers += cells.is_number(cell) or cells.is_vector(cell) or cells.is_sparse_vector(cell)
    return words > numbers or (not below and not numbers and len(first) > 1)


def _counts_up(row: Row) -> list[int]:
    """The row's numbers if they are whole and rise; else an empty list."""
    numbers = [cell for cell in row if cells.is_number(cell)]
    run = [int(cell) for cell in numbers] if all(map(cells.is_whole, numbers)) else []
    return run if all(a < b for a, b in pairwise(run)) else []


def _is_numbered(first: Row, below: list[Row]) -> bool:
    """Whether `first` is a header of numbers, such as the 0, 1, 2 that pandas gives to unnamed columns."""
    run = _counts_up(first)
    if not run or not below:
        return False
    is_count = run[0] in (0, 1) and run[-1] - run[0] == len(run) - 1
    if not first[0] and all(row[0] for row in below):
        return is_count or len(run) > 2
    if _has_fractions(below):
        return len(run) > 2 or run == [0, 1]
    return is_count and len(run) > (3 if run[0] == 0 else 7)


def _has_fractions(rows: list[Row]) -> bool:
    numbers = [cell for row in rows[:20] for cell in row[:200] if cells.is_number(cell)]
    return 2 * sum(map(cells.is_whole, numbers)) < len(numbers)


def _numbers_note(source: str, first: Row, below: list[Row]) -> tuple[Note, ...]:
    """A note on how the first row was read, if it could be either a header or data."""
    if not first[0] or has_names(first, below):
        return ()
    if _is_numbered(first, below):
        verdict = "a header. If it is data, put a row of column names above it."
    elif below and len(first) > 1 and _counts_up(first) == list(range(len(first))):
        verdict = "data. If it is a header, delete it."
    else:
        return ()
    return (Note("guessed_layout", f"{source}: the first row ({listed(first, 4)}) was read as {verdict}"),)


@contextmanager
def naming_second_header(table: InputTable) -> Iterator[None]:
    """Adds the likely cause to an error within, if the table's first row looks like more of its header."""
    try:
        yield
    except InputError as error:
        if not _has_second_header(table):
            raise
        line = table.place(0).removeprefix(f"{table.source}, ")
        raise type(error)(
            f"{error} The header may have two rows, down to {line}: if so, keep one row with the "
            "columns' names."
        ) from error


def _has_second_header(table: InputTable) -> bool:
    if table.lines is None or table.n_rows < 2:
        return False
    first = table.first_row
    if not first[0] and len(set(table.header) - {""}) < len(table.header):  # Headings of merged cells.
        return True
    below = ([cells.cell_text(cell) for cell in column[1:_HEAD_ROWS]] for column in table.columns)
    tops = [
        top
        for top, column in zip(first, below, strict=True)
        if any(map(cells.is_number, column)) and not any(map(cells.is_word, column))
    ]
    return any(map(cells.is_word, tops)) and not any(map(cells.is_number, tops))


SEPARATORS = "\t;|, "
"""In order of precedence: decimal commas stand between semicolons, and spaces after commas."""


def table_of_text(source: str, text: str, separators: str = SEPARATORS) -> InputTable:
    sample = "".join(islice(filter(str.strip, lines_of(text)), 60))
    separator = separators if len(separators) == 1 else guess_separator(sample, separators)
    return table_of_rows(source, _split(source, lines_of(text), separator, sample), separator)


def _split(source: str, lines: Iterable[str], separator: str, sample: str) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    if separator == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    # Word vectors have a row for the quotation mark, and quote nothing.
    quotes = separator != " " or '"' in sample.partition("\n")[0] or sample.count('"') > 20
    reader = csv.reader(
        chain(lines, ["\n", "\n"]),
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
    )
    start = line = 1
    row: list[str] = []
    with reading(source, "a table"):
        for following in reader:
            yield start, [cell.strip() for cell in row]
            row = following
            start = line
            line = reader.line_num + 1
    if row:  # It swallowed the empty lines added above.
        raise InputError(f"{source}, line {start}: a quotation mark is never closed. Close or remove it.")
