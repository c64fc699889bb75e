"""Text into rows of cells.

The standard library splits it, as it keeps every cell as written, counts lines and skips none.
"""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from rankwise.dataset.readers.decoding import lines_of
from rankwise.dataset.readers.opening import reading
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.layout.header import guess_separator, table_of_rows
from rankwise.errors import InputError
from rankwise.limits import MAX_LINE_BYTES

SEPARATORS = "\t;|, "
"""In order of precedence: decimal commas stand between semicolons, and spaces after commas."""


def table_of_text(source: str, text: str, separators: str = SEPARATORS) -> InputTable:
    sample = "".join(islice(filter(str.strip, lines_of(text)), 60))
    separator = guess_separator(sample, separators)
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
            row, start, line = following, line, reader.line_num + 1
    if row:  # It swallowed the empty lines added above.
        raise InputError(f"{source}, line {start}: a quotation mark is never closed. Close or remove it.")
