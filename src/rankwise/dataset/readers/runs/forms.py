"""The forms in which runs and judgments come, each turned into the same unchecked entries."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from rankwise.data.arrays import TEXT, Array, Floats, Ints
from rankwise.data.pairs import IdColumn, RowNumbers
from rankwise.dataset.readers.runs.lines import Lines, is_number, split_lines
from rankwise.dataset.readers.tables import names
from rankwise.dataset.readers.tables.header import naming_second_header
from rankwise.dataset.readers.tables.table import InputTable
from rankwise.errors import InputError, Note
from rankwise.limits import MAX_FIELD_BYTES, refuse_past
from rankwise.wording import counted, listed


@dataclass(frozen=True, kw_only=True, eq=False)
class Entries:
    """The (query, item, value) triples of a run or of qrels, not yet checked."""

    source: str
    query_ids: Iterable[str]
    queries: Ints
    items: IdColumn
    values: Floats
    origins: Ints
    """Each entry's line, row or position."""
    describe: Callable[[int], str]
    """An origin in words."""
    first_ranks: Floats | None = None
    """The rank column of the first entries."""
    rows: Ints | None = None
    """For a matrix: `items` as the row numbers that they are."""
    notes: tuple[Note, ...] = ()
    read_as: str = ""
    """What was read as what, where the form leaves a choice."""

    def where(self, keep: Array) -> "Entries":
        return replace(
            self,
            queries=self.queries[keep],
            items=self.items.where(keep),
            values=self.values[keep],
            origins=self.origins[keep],
            first_ranks=None,
        )

    def place(self, entry: int) -> str:
        return self.describe(int(self.origins[entry]))


def _spellings(*words: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word.replace("_", joint) for word in words for joint in ("_", "-", "", " ")))


_QUERY = _spellings("query_id", "q_id", "topic_id", "question_id", "query", "topic", "question")
_ITEM = _spellings(
    *("doc_id", "corpus_id", "document_id", "item_id", "doc_no", "p_id", "passage_id"),
    *("doc", "document", "item", "passage"),
)
# Scores are the wrong way round throughout a file or not at all, so its start is enough to tell.
_RANKS_TO_READ = 5000
HIGHEST_GRADE = 1e100
"""Sums of gains must stay finite."""


@dataclass(frozen=True, kw_only=True)
class PairFormat:
    """The layout of a run or of qrels: its column names, its TREC fields and its words in messages."""

    entries: str
    value: str
    value_names: tuple[str, ...]
    places: Mapping[int, tuple[int, int, int]]
    """By a line's number of fields: where the query, the item and the value stand."""
    is_ranked: bool
    expected: str

    @property
    def names(self) -> tuple[str, ...]:
        return (*_QUERY, *_ITEM, *self.value_names)

    @property
    def nested(self) -> str:
        return f"{{query: {{document: {self.value}}}}} or {{query: [documents]}}"

    def width_for(self, fields: int) -> int:
        return fields if fields in self.places else max(self.places)


RUN = PairFormat(
    entries="results",
    value="score",
    value_names=("score", "similarity", "sim"),
    places={6: (0, 2, 4)},
    is_ranked=True,
    expected="A run has lines of `query Q0 document rank score tag`, or columns query_id, doc_id and score.",
)
QRELS = PairFormat(
    entries="judgments",
    value="grade",
    value_names=("relevance", "grade", "rel", "label", "score"),
    places={4: (0, 2, 3), 3: (0, 1, 2)},
    is_ranked=False,
    expected="Qrels have lines of `query 0 document grade` or of `query document grade`.",
)
_RANKS_ONLY = replace(
    RUN,
    value="rank",
    places={3: (0, 1, 2)},
    is_ranked=False,
    expected="A run with three fields has lines of `query document rank`, as for MS MARCO.",
)
_RANK_FIELD = 3


def from_lines(text: str, layout: PairFormat, width: int, source: str) -> Entries:
    """The entries in TREC lines of `width` fields."""
    query, item, value = layout.places[width]
    known: dict[str, int] = {}
    # Filled in place: joining batches afterwards would hold a large run twice.
    capacity = min(text.count("\n"), len(text) // (2 * width)) + 1
    queries = np.empty(capacity, np.int32)
    items = IdColumn(np.empty(capacity, TEXT), np.empty((2, capacity), np.uint64))
    values = np.empty(capacity)
    origins = np.empty(capacity, np.int64)
    first_ranks = None
    count = 0
    for lines in split_lines(text, source):
        _check_fields(lines, layout, width)
        if layout.is_ranked and not count:
            first_ranks = _first_ranks(lines)
        batch = slice(count, count + len(lines.numbers))
        queries[batch] = _query_codes(lines.field(query), known)
        ids = IdColumn.of_bytes(lines.field(item))
        items.texts[batch] = ids.texts
        items.hashes[:, batch] = ids.hashes
        values[batch] = lines.floats(value, layout.value)
        origins[batch] = lines.numbers
        count = batch.stop
    return Entries(
        source=source,
        first_ranks=first_ranks,
        query_ids=known,
        queries=queries[:count],
        items=IdColumn(items.texts[:count], items.hashes[:, :count]),
        values=values[:count],
        origins=origins[:count],
        describe=lambda number: f"{source}, line {number}",
    )


def from_ranks(text: str, source: str) -> Entries:
    """The entries in lines of `query document rank`."""
    return _by_rank(from_lines(text, _RANKS_ONLY, 3, source))


def _by_rank(entries: Entries) -> Entries:
    """The entries with their values taken as ranks. Those must count up, or they could be scores."""
    order = np.argsort(entries.queries, kind="stable")
    ranks = entries.values[order]
    is_first = np.diff(entries.queries[order], prepend=-1) != 0
    is_rank = np.where(is_first, (ranks == 0) | (ranks == 1), ranks > np.roll(ranks, 1))
    is_rank &= ranks == np.floor(ranks)
    if not is_rank.all() or is_first.all():
        raise InputError(
            f"{entries.place(min(order[~is_rank], default=0))}: 3 fields, and the third does not count up "
            "within its query, so it may be a rank or a score. Put a header above the lines, with the "
            "columns query_id, doc_id and rank or score."
        )
    return replace(entries, values=-entries.values, read_as="ranks from column 3")


def _check_fields(lines: Lines, layout: PairFormat, width: int) -> None:
    """Refuses a line with the wrong number of fields, or with a space in an id."""
    # Whatever follows a run's sixth field is ignored.
    wrong = lines.counts < width if layout.is_ranked else lines.counts != width
    if wrong.any():
        line = int(wrong.argmax())
        fields = counted(int(lines.counts[line]), "field")
        raise InputError(f"{lines.place(line)}: {fields} where {width} are expected. {layout.expected}")
    # A space in an id shifts the rank into the score's place, and the score into the tag's.
    longer = np.flatnonzero(lines.counts > width)
    if not longer.size:
        return
    tags = replace(lines, firsts=lines.firsts[longer], numbers=lines.numbers[longer]).field(width - 1)
    for line, tag in zip(longer.tolist(), tags.tolist(), strict=True):
        if is_number(tag.decode().replace(",", ".")):
            raise InputError(
                f"{lines.place(line)}: an id seems to hold a space, which TREC's lines cannot. "
                "Save the run as CSV with the columns query_id, doc_id and score."
            )


def _first_ranks(lines: Lines) -> Floats | None:
    with suppress(ValueError):
        return lines.field(_RANK_FIELD, _RANKS_TO_READ).astype(np.float64)
    return None


def _query_codes(ids: Array, known: dict[str, int]) -> Ints:
    """Each id's code, adding new ids to `known`. Consecutive equal ids are looked up once."""
    starts = np.flatnonzero(np.concatenate([[True], ids[1:] != ids[:-1]])[: len(ids)])
    texts = ids[starts].astype(TEXT).tolist()
    codes = np.array([known.setdefault(text, len(known)) for text in texts], dtype=np.int32)
    return np.repeat(codes, np.diff(starts, append=len(ids)))


def from_table(table: InputTable, layout: PairFormat) -> Entries:
    def are_names(row: list[str]) -> bool:
        written = {cell.lower() for cell in row}
        return all(written.intersection(usual) for usual in (_QUERY, _ITEM, layout.value_names))

    table = table.under_names(are_names)
    with naming_second_header(table):
        return _from_columns(table, layout)


def _from_columns(table: InputTable, layout: PairFormat) -> Entries:
    if layout.is_ranked and not table.has_header and len(table.header) == 3:
        return _by_rank(from_table(table, _RANKS_ONLY))
    rank = table.find("rank") if layout.is_ranked else None
    # A distance, and else a rank, stands in for a score, with smaller values first.
    distance = table.find("distance", "_distance", "dist") if layout.is_ranked else None
    query, item, value = pair_columns(table, layout, rank if distance is None else distance)
    for column in (query, item):
        if (empty := np.flatnonzero(table.text(column) == "")).size:
            raise InputError(f"{table.place(int(empty[0]), column)}: the id is empty. Fix or drop the row.")
    known: dict[str, int] = {}
    return Entries(
        source=table.source,
        query_ids=known,
        queries=_query_codes(table.text(query), known),
        items=_id_column(table.text(item).tolist(), table.source),
        values=-table.numbers(value) if value in (rank, distance) else table.numbers(value),
        origins=np.arange(table.n_rows),
        describe=table.place,
        notes=table.notes,
        read_as=f"{'rank' if value == rank else layout.value}s from `{table.header[value]}`"
        if table.has_header
        else "",
        first_ranks=table.numbers(rank) if rank is not None and table.is_numeric(rank) else None,
    )


def pair_columns(table: InputTable, layout: PairFormat, fallback: int | None = None) -> tuple[int, int, int]:
    """The columns of the queries, the items and the values. `fallback` stands in for the last."""
    query, item, value = (table.find(*usual) for usual in (_QUERY, _ITEM, layout.value_names))
    value = fallback if value is None else value
    if query is not None and item is not None and value is not None:
        return query, item, value
    places = layout.places.get(len(table.header))
    # In training triples, the third column is another document.
    if places and not names.is_surely_id(table.header[places[2]]):
        named = zip((query, item, value), places, strict=True)
        if all(column in (None, place) for column, place in named):
            return places
    has = f"the columns {listed(table.header)}" if table.has_header else counted(len(table.header), "column")
    order = ", where larger is better; or distance in its place" if layout.is_ranked else ""
    raise InputError(f"{table.source} has {has}. It needs query_id, doc_id and {layout.value}{order}.")


def from_dict(nested: Mapping[Any, Any], layout: PairFormat, source: str) -> Entries:
    known: dict[str, int] = {}
    codes = []
    items = []
    values = []
    for query, results in nested.items():
        (text,) = _texts([query], source)
        where = f"{source}, query {text}"
        codes.append(known.setdefault(text, len(known)))
        values.append(_values(results, layout, where))
        items += _texts(results, where)
    queries = np.repeat(np.array(codes, dtype=np.int32), [len(some) for some in values])
    return Entries(
        source=source,
        query_ids=known,
        queries=queries,
        items=_id_column(items, source),
        values=np.concatenate([np.empty(0), *values]),
        origins=np.arange(len(items)),
        describe=lambda entry: f"{source}, query {list(known)[queries[entry]]}, document {items[entry]}",
    )


def _values(results: object, layout: PairFormat, where: str) -> Floats:
    if isinstance(results, Mapping):
        try:
            return np.fromiter(map(float, results.values()), np.float64, len(results))
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{where}: a {layout.value} is not a number ({error}).") from None
    if isinstance(results, list | tuple | np.ndarray) or (isinstance(results, Set) and not layout.is_ranked):
        return -np.arange(len(results), dtype=np.float64) if layout.is_ranked else np.ones(len(results))
    raise InputError(f"{where} holds a {type(results).__name__}. Give {layout.nested}.")


def _texts(ids: Iterable[object], where: str) -> list[str]:
    for one in ids:
        if not isinstance(one, str | Integral):
            raise InputError(f"{where}: {one!r} is no id. An id is text or a whole number.")
    return list(map(str, ids))


def _id_column(texts: Sequence[str], source: str) -> IdColumn:
    refuse_past(MAX_FIELD_BYTES, max(map(len, texts), default=0), "characters of an id", source)
    return IdColumn.of_texts(texts)


def absent_results(source: str, count: int) -> tuple[Note, ...]:
    message = f"{source} has {counted(count, 'result')} with the id -1, which means absent."
    return (Note("absent_results", message),) if count else ()


def from_matrix(matrix: Array, layout: PairFormat, source: str, columns: int | None) -> Entries:
    """The entries of a matrix whose row i holds query i's neighbours, nearest first; -1 is absent."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "iu":
        raise InputError(
            f"{source} is an array of {matrix.dtype.name} with the shape {matrix.shape}. "
            f"As {layout.entries}, an array holds each query's neighbours as a row of whole numbers."
        )
    matrix = matrix[:, :columns]
    origins = np.flatnonzero(matrix != -1)
    queries, ranks = np.divmod(origins, matrix.shape[1])
    return Entries(
        source=source,
        query_ids=list(map(str, range(len(matrix)))),
        queries=queries,
        items=RowNumbers(matrix[queries, ranks]).as_ids(),
        rows=matrix[queries, ranks],
        notes=absent_results(source, matrix.size - len(origins)) if layout.is_ranked else (),
        values=-ranks.astype(np.float64) if layout.is_ranked else np.ones(len(ranks)),
        origins=origins,
        describe=lambda at: f"{source}, row {at // matrix.shape[1]}, column {at % matrix.shape[1]}",
    )
