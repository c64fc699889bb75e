"""Which columns of a table hold the texts, their ids and their labels."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from rankwise.data.arrays import Ints
from rankwise.data.collection import Corpus
from rankwise.data.ids import Ids
from rankwise.dataset.readers.opening import suffix_of
from rankwise.dataset.readers.read_options import NO_IDS, ReadOptions
from rankwise.dataset.readers.tables import cells, names
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.label_columns import could_be_labels, only_counts_rows
from rankwise.dataset.readers.tables.table import labels_of_column, unique_ids
from rankwise.dataset.readers.texts.langchain import METADATA
from rankwise.dataset.readers.texts.tables import HoldsVectors
from rankwise.errors import InputError, Note
from rankwise.wording import as_option, listed

MOST_NUMBERS_BESIDE_TEXTS = 8
"""So many columns of numbers may be a year, a price and the like. More are dimensions."""
_PROSE_NAMES = ("answer", "summary", "abstract", "description", "body", "content")
_NOT_PROSE = {
    *names.LABEL_NAMES,
    *("parent", "source", "file", "filename", "path", "url", "link", "doc", "document", "title", "name"),
    *("author", "tag", "topic", "type", "date", "license", "licence", "metadata", "query"),
}
"""Words in the names of columns that tell about an item."""
_FILE_NAME = re.compile(r"\w\.[A-Za-z]{2,4}$")


def corpus_of_table(
    table: InputTable, options: ReadOptions, may_hold_vectors: bool, first_shard: InputTable | None = None
) -> Corpus:
    """The table's texts. Where the values decide which columns hold those, a first shard's decide for all."""
    options = options.for_columns(table.find)
    every = [j for j, name in enumerate(table.header) if not name.startswith(METADATA)]
    numeric = [j for j in every if table.is_numeric(j) and not table.is_key(j)]
    if not may_hold_vectors and (
        len(numeric) > MOST_NUMBERS_BESIDE_TEXTS or any(map(table.holds_vectors, every))
    ):
        raise HoldsVectors(f"{table.source} holds vectors")
    texts = _text_columns(
        first_shard if first_shard and first_shard.header == table.header else table, options
    )
    key = id_column(table, options, texts)
    label = _label_column(table, options)
    roles: dict[str, Sequence[int | None]] = {"read": texts, "ids": [key], "labels": [label]}
    remarks = [
        f"{role} from {listed([table.describe_column(j) for j in columns if j is not None])}"
        for role, columns in roles.items()
        if None not in columns and (table.has_header or len(every) > 1)
    ]
    joined = texts_in(table, texts)
    notes = list(table.encoding_notes)
    notes += [] if options.column else title_only_notes(table, texts)
    notes += _notes_on_row_numbers(table, joined) if key is None and options.wants_ids else []
    fix = f"Make the ids distinct, or give another {as_option('id_column')} (or `{NO_IDS}`)."
    return Corpus(
        source=table.source,
        ids=Ids(table.n_rows if key is None else unique_ids(table, key, fix)),
        texts=joined,
        is_joined=len(texts) > 1,
        n_stripped=_n_stripped(table, texts, joined),
        labels=None if label is None else labels_of_column(table, label),
        remarks=tuple(remarks),
        notes=tuple(notes),
        has_numbers=bool(set(numeric) - {label}) or any(map(names.mentions_vectors, table.header)),
    )


def texts_in(table: InputTable, columns: Sequence[int], joint: str = " ") -> list[str]:
    """Each row's cells joined into one text, as BEIR does. A title that opens its text is not repeated."""
    parts: list[list[str]] = [table.text(column).tolist() for column in columns]
    if len(parts) == 1:
        return parts[0]
    rows = zip(*parts, strict=True)
    return [joint.join(filter(None, row[1:] if row[1].startswith(row[0]) else row)) for row in rows]


def _n_stripped(table: InputTable, columns: Sequence[int], joined: Sequence[str]) -> Ints:
    """The white space that was stripped from the cell that opens each text."""
    counts = np.zeros(table.n_rows, np.int64)
    for j in columns:
        for row in np.flatnonzero(table.n_stripped.get(j, 0)).tolist():
            if (cell := table.columns[j][row]) and joined[row].startswith(cell):
                counts[row] = table.n_stripped[j][row]
    return counts


def obvious_text_columns(table: InputTable, role: str) -> list[int]:
    """The positions of the title and the text by name, and of items' other prose; or []."""
    named = [j for j in (table.find("title"), table.find(*names.text_names(role))) if j is not None]
    if not table.has_header:
        return named
    if not named and len(prose := _prose_columns(table)) == 1:
        named = prose
    if role == "queries":  # An answer beside a question would give the search away.
        return named
    return named + [j for j in range(len(table.header)) if j not in named and _is_further_prose(table, j)]


def _is_further_prose(table: InputTable, column: int) -> bool:
    """Whether the column holds more of each item's own text, and not facts about it such as its source."""
    name = names.plain(table.header[column])
    if table.columns[column].dtype.kind != "T" or table.is_key(column) or table.is_numeric(column):
        return False
    if table.holds_vectors(column):
        return False
    if name in _PROSE_NAMES:
        return table.mostly_text(column, cells.is_word)
    is_asked_of_it = name == "question" and table.find("query_id", "question_id", "qid") is not None
    if is_asked_of_it or not _NOT_PROSE.isdisjoint(name.removesuffix("s").split("_")):
        return False
    sample = [cell for cell in table.columns[column][:200].tolist() if cell]
    return 2 * len(set(sample)) > len(sample) and table.mostly_text(column, _is_sentence)


def _is_sentence(cell: str) -> bool:
    start = cell[:200]
    if start[0] in "[{" or _FILE_NAME.search(cell[-6:]) or 2 * sum(map(str.isalpha, start)) <= len(start):
        return False
    return len(start.split()) >= 5 or any(mark in start for mark in "。，？")


def title_only_notes(table: InputTable, texts: Sequence[int]) -> Iterator[Note]:
    """A note if only the titles are read, while another column may hold the texts."""
    others = [table.header[j] for j in _prose_columns(table) if j not in texts]
    if others and list(texts) == [table.find("title")]:
        yield Note(
            "guessed_layout",
            f"{table.source}: only the titles were read, and not {listed(others, 3)}. To read a column with "
            "them, name it `text`.",
        )


def id_column(table: InputTable, options: ReadOptions, texts: Sequence[int]) -> int | None:
    if not options.wants_ids:
        return None
    if options.id_column:
        return table.column(options.id_column)
    free = [j for j in range(len(table.header)) if j not in texts and table.is_scalar(j)]
    if not table.has_header:
        return 0 if 0 in free else None
    # LangChain dumps an id that was never set, and metadata that chunks share.
    free = [j for j in free if not table.header[j].startswith(METADATA)]
    if "page_content" in table.header:
        free = [j for j in free if (table.text(j) != "").any()]
    indexes = [j for j in free if table.is_index(j) and not only_counts_rows(table, j)]
    return next((j for j in [*names.id_candidates(table.header, options.role), *indexes] if j in free), None)


def _prose_columns(table: InputTable) -> list[int]:
    """The columns whose cells mostly have several words, and that are not named like ids or labels."""

    def is_prose(cell: str) -> bool:
        return " " in cell and cells.is_word(cell) and 2 * sum(map(str.isalpha, cell[:99])) > len(cell[:99])

    return [
        j
        for j, name in enumerate(table.header)
        if not (table.is_key(j) or names.plain(name) in names.LABEL_NAMES) and table.mostly_text(j, is_prose)
    ]


def _text_columns(table: InputTable, options: ReadOptions) -> list[int]:
    if options.column:
        requested = [options.column] if table.find(options.column) is not None else options.column.split(",")
        return [table.column(name.strip()) for name in requested]
    if evident := obvious_text_columns(table, options.role):
        taken = {table.find(name) for name in (options.id_column, options.label_column) if name}
        return [j for j in evident if j not in taken] or evident
    width = len(table.header)
    after_ids = range(1 if width > 1 else 0, width)
    starts_with_prose = width > 1 and 0 in _prose_columns(table)
    if not starts_with_prose and all(table.is_numeric(j) or table.holds_vectors(j) for j in after_ids):
        raise HoldsVectors(f"{table.source} holds numbers")
    starts_with_ids = names.is_id(table.header[0]) if table.has_header else not starts_with_prose
    if width == 1 or (width == 2 and starts_with_ids):
        _refuse_ids_as_texts(table, width - 1, options.role)
        _refuse_unclear_header(table, width - 1)
        return [width - 1]
    raise InputError(
        f"{table.source} has the columns {listed(table.header)}. Name the one with the texts with "
        f"{as_option('column')}."
    )


def _refuse_ids_as_texts(table: InputTable, column: int, role: str) -> None:
    """Refuses queries whose only candidate for a text is named like ids or labels, or is a series."""
    if role != "queries" or not table.is_scalar(column):
        return
    top = table.text(column)[:100].tolist()
    name = table.header[column] if table.has_header else top[0]
    stems = {re.sub(r"\d+", "0", cell) for cell in top}
    is_series = len(top) > 1 and len(stems) == 1 and bool(re.fullmatch(r"\S*0\S*", stems.pop()))
    is_table = table.has_header or _is_spreadsheet(table)
    is_named_so = names.is_surely_id(name) or (table.has_header and names.plain(name) in names.LABEL_NAMES)
    if (is_named_so and (table.has_header or " " not in name)) or (is_series and is_table):
        raise InputError(
            f"{table.source} has no column of texts: {table.describe_column(column)} holds ids or labels, "
            f"such as {cells.quoted(top[-1])}. Add a column `query`, or name the texts with "
            f"{as_option('column')}."
        )


def _is_spreadsheet(table: InputTable) -> bool:
    return suffix_of(Path(table.source)) in (".csv", ".tsv", ".xlsx")


def _notes_on_row_numbers(table: InputTable, texts: Sequence[str]) -> Iterator[Note]:
    """Notes on why the rows' numbers, which serve as ids, may not be the ids that were meant."""
    if table.lines is not None and _is_spreadsheet(table):
        breaks = sum(
            np.strings.count(table.text(j), "\n") for j in range(len(table.header)) if table.is_scalar(j)
        )
        if (gaps := np.flatnonzero(np.diff(table.lines) > 1 + np.asarray(breaks)[:-1])).size:
            yield Note(
                "guessed_layout",
                f"{table.place(gaps[0] + 1)} follows an empty row, which got no number. If judgments or "
                "runs count that row, add a column `id`.",
            )
    starts = [text.partition(" ")[0] for text in texts[:100]]
    if len(table.header) == 1 and all(map(cells.is_whole, starts)) and len(set(starts)) == len(starts) > 1:
        yield Note(
            "guessed_layout",
            f"{table.source}: the number that opens each line was read as part of its text. If it is an "
            "id, put a tab after it.",
        )


def _refuse_unclear_header(table: InputTable, column: int) -> None:
    """Refuses a spreadsheet whose first row, a word or two above sentences, may be a header or a text."""
    if table.has_header or not _is_spreadsheet(table):
        return
    first, *rest = table.text(column)[:100].tolist()
    words = first.split()
    could_be_name = (
        first.isidentifier() or first == "0" or (len(words) < 4 and any(map(names.is_text, words)))
    )
    if could_be_name and rest and all(" " in text for text in rest if text):
        raise InputError(
            f"{table.place(0)} may be a header. If it is, give {as_option('column', '')}{first!r}; "
            f"if it is a text, {as_option('column', '')}'{column + 1}'."
        )


def _label_column(table: InputTable, options: ReadOptions) -> int | None:
    if options.label_column:
        return table.column(options.label_column)
    column = None if options.has_labels else table.find(*names.LABEL_NAMES)
    is_usable = column is not None and table.is_scalar(column) and could_be_labels(table, column)
    return column if is_usable else None
