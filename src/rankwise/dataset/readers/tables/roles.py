"""Which columns of a table are the vectors, the ids and the labels."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from rankwise.dataset.readers.read_options import NO_IDS, ReadOptions
from rankwise.dataset.readers.tables import cells, names
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.label_columns import could_be_labels, only_counts_rows
from rankwise.errors import InputError, Note
from rankwise.wording import as_option, listed


@dataclass(frozen=True)
class Roles:
    """The positions of a table's vector, id and label columns."""

    vectors: list[int]
    """One column with a vector in each cell, or one column a dimension."""
    in_cells: bool
    ids: int | None
    labels: int | None
    notes: tuple[Note, ...]


def assign_roles(table: InputTable, options: ReadOptions) -> Roles:
    options = options.for_columns(table.find)
    requested = _requested_columns(table, options.column) if options.column else []
    if options.role == "scores":  # The columns are named after items, whatever those names seem to say.
        requested = [
            j for j in range(len(table.header)) if j or (table.is_numeric(0) and not table.is_key(0))
        ]
    labels = table.column(options.label_column) if options.label_column else _label_column(table, requested)
    free = [j for j in range(len(table.header)) if j != labels]
    id_column = table.find(options.id_column) if options.id_column else None
    in_cells = [j for j in requested or free if j != id_column and table.holds_vectors(j)]
    if len(requested) > 1:  # Among several columns that were named, 0010 is a number.
        in_cells = [j for j in in_cells if not table.holds_bits(j)]
    taken = set(requested or in_cells)
    others = [j for j in free if j not in taken]
    ids = None
    notes: tuple[Note, ...] = ()
    if options.id_column != NO_IDS:
        ids = (
            table.column(options.id_column) if options.id_column else _id_column(table, others, options.role)
        )
        if ids is None and 0 in others and _looks_like_ids(table, vectors_known=bool(taken)):
            ids = 0
            notes = (
                _guess(
                    table, 0, "the ids", f"If it is a dimension, give {as_option('id_column', '')}{NO_IDS!r}."
                ),
            )
    if in_cells:
        column = _vector_column(table, requested or _without_extras(table, in_cells))
        if not requested:
            rest = [j for j in others if j != ids and not table.is_key(j)]
            refuse_short_lists(table, column, [j for j in rest if table.is_numeric(j)])
            if not names.mentions_vectors(table.header[column]):
                refuse_named_vectors(table, [j for j in rest if not table.is_numeric(j)], [column])
        return Roles([column], True, ids, labels, notes)
    if requested:
        return Roles([j for j in requested if j not in (ids, labels)] or requested, False, ids, labels, notes)
    dimensions, guesses = _dimensions(table, [j for j in others if j != ids])
    if not options.label_column and labels is not None and not could_be_labels(table, labels):
        others.append(labels)
    guesses += _left_out_by_name(table, [j for j in others if j != ids], dimensions)
    if len(dimensions) == 1 and len(table.header) > 1:
        name = table.header[dimensions[0]]
        message = (
            f"{table.source}: each vector is the one number in column {name}. If that is meant, "
            f"give {as_option('column', '')}{name!r}."
        )
        guesses += (Note("guessed_layout", message),)
    return Roles(dimensions, False, ids, labels, notes + guesses)


def _left_out_by_name(table: InputTable, free: list[int], dimensions: list[int]) -> tuple[Note, ...]:
    """A note on the columns of numbers that are no dimensions only because of their names."""
    left = [
        table.header[j]
        for j in sorted(set(free) - set(dimensions))
        if _has_other_role(table, j) and table.is_numeric(j) and not only_counts_rows(table, j)
    ]
    message = (
        f"{table.source}: the numbers in {listed(left, 3) if left else ''} were left out for being named "
        f"like ids or labels. To keep them, name all dimensions with {as_option('column')}."
    )
    return (Note("guessed_layout", message),) if left else ()


def _has_other_role(table: InputTable, column: int) -> bool:
    return table.is_key(column) or names.plain(table.header[column]) in names.LABEL_NAMES


def _requested_columns(table: InputTable, column: str) -> list[int]:
    """The columns that --column names, as "embedding", "a,b,c" or "first:last"."""
    if (position := table.find(column)) is not None:
        return [position]
    positions: list[int] = []
    for name in map(str.strip, column.split(",")):
        first, colon, last = name.partition(":")
        if colon and table.find(name) is None:
            positions += range(table.column(first), table.column(last) + 1)
        else:
            positions.append(table.column(name))
    if not positions:
        raise InputError(
            f"{table.source}: {as_option('column', '')}{column!r} names no columns. Put the first before "
            "the last."
        )
    return positions


def _label_column(table: InputTable, requested: list[int]) -> int | None:
    named = table.find(*names.LABEL_NAMES)
    column = table.find("y") if named is None else named
    if column is None or column in requested or not table.is_scalar(column):
        return None
    is_coordinate = named is None and (table.find("x") is not None or not could_be_labels(table, column))
    return None if is_coordinate else column


def _id_column(table: InputTable, free: list[int], role: str) -> int | None:
    """The column of ids: by name, or else a saved index, or else a first column of distinct words."""
    single = [j for j in free if table.is_scalar(j)]
    named = [j for j in names.id_candidates(table.header, role) if j in single]
    indexes = [j for j in single if table.is_index(j)]

    def is_distinct(column: int) -> bool:
        texts = table.text(column)
        return cells.first_repeat(texts) is None and bool((texts != "").all())

    id_named = [j for j in named if names.plain(table.header[j]).endswith(("id", "ids"))]
    if id_named:  # Duplicates there are a fault to report, not a reason to look elsewhere.
        is_certain = names.plain(table.header[id_named[0]]) in names.ID_NAMES[:2]
        return id_named[0] if is_certain else next(filter(is_distinct, id_named), id_named[0])
    own_indexes = [j for j in indexes if not cells.counts_rows(table.text(j), 0)]
    leading = [j for j in single if j not in indexes][:1]
    words = [
        j
        for j in leading
        if not table.is_numeric(j)
        and not _looks_like_data(table, j)
        and names.plain(table.header[j]) not in names.TEXT_NAMES
    ]
    return next(iter(own_indexes or list(filter(is_distinct, named + words)) or indexes), None)


def _looks_like_data(table: InputTable, column: int) -> bool:
    """Whether a column of text, however distinct its cells, seems to hold vectors or measurements."""

    def is_data(cell: str) -> bool:
        has_fraction = re.search(r"\d[.,]\d", cell)
        return cells.is_many_numbers(cell) or bool(has_fraction and cells.is_decorated_number(cell))

    return names.is_vector(table.header[column]) or table.mostly_text(column, is_data)


def _mostly_fractions(table: InputTable, columns: list[int]) -> bool:
    sample = columns[:: 1 + len(columns) // 20]
    return 5 * sum(table.is_whole(j) for j in sample) < len(sample)


def _looks_like_ids(table: InputTable, vectors_known: bool) -> bool:
    """Whether the first column has whole numbers that rise, or are distinct beside fractions."""
    if len(table.header) < 2 or table.n_rows < 3 or not table.is_numeric(0) or not table.is_whole(0):
        return False
    if table.has_header and (
        vectors_known or _name_pattern(table.header[0]) == _name_pattern(table.header[1])
    ):
        return False
    values = table.numbers(0, allow_empty=True)
    steps = np.diff(values)
    if values[0] in (0, 1) and (steps == 1).all():
        return table.n_rows > 4 or not table.has_header
    if not table.has_header and table.n_rows > 10 and (steps > 0).all():
        return True
    rest = [j for j in range(1, len(table.header)) if table.is_numeric(j)]
    stands_out = vectors_known or (not table.has_header and _mostly_fractions(table, rest))
    return stands_out and len(np.unique(values)) == len(values)


def _vector_column(table: InputTable, candidates: list[int]) -> int:
    if len(candidates) > 1:
        raise InputError(
            f"{table.source} has vectors in more than one of the columns "
            f"{listed([table.header[j] for j in candidates])}. Choose one with {as_option('column')}."
        )
    return candidates[0]


def _without_extras(table: InputTable, candidates: list[int]) -> list[int]:
    """The one dense column named like `embedding` if the rest are bits, sparse or nested; else all."""
    dense = [
        j for j in candidates if not ("." in table.header[j] or table.holds_bits(j) or table.holds_sparse(j))
    ]
    is_clear = len(dense) == 1 and names.plain(table.header[dense[0]]) in names.VECTOR_NAMES
    return dense if is_clear else candidates


def _name_pattern(name: str) -> str:
    """The name without its numbers: "dim_0" and "dim_1" both give "dim_#"."""
    return re.sub(r"\d+", "#", name)


def _dimensions(table: InputTable, free: list[int]) -> tuple[list[int], tuple[Note, ...]]:
    """The numeric columns, less those that stand out as something else, and a note for each doubt."""
    header = table.header
    unnamed = [j for j in free if not _has_other_role(table, j)]
    numeric = [j for j in unnamed if table.is_numeric(j)]
    unread = sorted(set(unnamed) - set(numeric))
    refuse_named_vectors(table, [j for j in unread if "#" not in _name_pattern(header[j])], numeric)
    if not numeric:
        refuse_skipped_numbers(table, unread, numeric)
        raise InputError(
            f"{table.source} has no column of numbers or of vectors among {listed(header)}. "
            f"Name the vectors with {as_option('column')}, and write numbers without units."
        )
    patterns = Counter(_name_pattern(header[j]) for j in numeric)
    series = {pattern for pattern, size in patterns.items() if size > 1 and "#" in pattern}
    if table.has_header and 2 * sum(patterns[pattern] for pattern in series) > len(numeric) > 3:
        # A column of the series that is all gaps or words is a fault to report, not one to leave out.
        numbered = [j for j in free if _name_pattern(header[j]) in series]
        outside = [j for j in numeric if _name_pattern(header[j]) not in series]
        fix = f"If it is one, name all dimensions with {as_option('column', '')}'first:last'."
        return numbered, tuple(_guess(table, j, "no dimension", fix) for j in outside[:5])
    if not table.has_header:
        numeric = [j for j in free if numeric[0] <= j <= numeric[-1]]
    unread = sorted(set(unread) - set(numeric))
    refuse_named_vectors(table, unread, numeric)
    refuse_skipped_numbers(table, unread, numeric)
    edges = [j for j in dict.fromkeys([numeric[0], numeric[-1]]) if len(numeric) > 2 and table.is_whole(j)]
    if not edges or not _mostly_fractions(table, [j for j in numeric if j not in edges]):
        return numeric, ()
    fix = (
        f"It alone holds whole numbers: if they are ids or labels, "
        f"name it with {as_option('id_column')} or {as_option('labels')}."
    )
    return numeric, tuple(_guess(table, j, "a dimension", fix) for j in edges)


def _guess(table: InputTable, column: int, role: str, fix: str) -> Note:
    """A note that says what a column was read as."""
    return Note("guessed_layout", f"{table.source}: column {table.header[column]} was read as {role}. {fix}")


_LONGER_THAN_A_NAME = 60
_FORMS = "a list of numbers, pgvector's sparsevec or bit string, or Spark's vector"


def refuse_named_vectors(table: InputTable, unread: list[int], chosen: list[int]) -> None:
    """Refuses a column that is named like vectors but holds none that can be read."""
    for j in unread:
        name = table.header[j]
        is_long = not table.is_scalar(j) or table.mostly_text(j, lambda cell: len(cell) > _LONGER_THAN_A_NAME)
        if names.is_vector(name) or (names.mentions_vectors(name) and is_long):
            raise _unread(table, j, "is named like vectors", chosen)


def refuse_skipped_numbers(table: InputTable, unread: list[int], dimensions: list[int]) -> None:
    """Refuses to take one column a dimension while another column looks like vectors or numbers."""
    for j in unread:
        if table.mostly(j, lambda cell: cells.is_many_numbers(str(cell)[:400]) or _nests_numbers(cell)):
            raise _unread(table, j, "holds many numbers in a cell", dimensions)
        is_text = table.mostly_text(j, bool)  # Lists, structs and empty columns are not.
        if len(dimensions) == 1 and (not is_text or table.mostly_text(j, _is_list_or_blob)):
            raise _unread(table, j, "may hold the vectors", dimensions)
        if table.mostly_text(j, cells.is_decorated_number):
            row = next(
                row
                for row, cell in enumerate(table.text(j))
                if cells.is_decorated_number(cell) and not cells.is_number(cell)
            )
            raise InputError(
                f"{table.place(row, j)}: {cells.quoted(table.text(j)[row])} is not a plain number. Write it "
                f"as in -1234.5, without a unit.{_how_to_leave_out(table, dimensions)}"
            )


def refuse_short_lists(table: InputTable, column: int, numeric: list[int]) -> None:
    """Refuses a column of lists, such as a size "(28, 28)", that is shorter than the numbers beside it."""
    name = table.header[column]
    beside = [table.header[j] for j in numeric]
    if len(beside) > table.vector_length(column) and names.plain(name) not in names.VECTOR_NAMES:
        raise InputError(
            f"{table.source} has short lists in column {name}, and numbers in {listed(beside, 3)}. "
            f"Say which are the vectors: {as_option('column', '')}{name!r} or "
            f"{as_option('column', '')}'{beside[0]}:{beside[-1]}'."
        )


def _nests_numbers(cell: object) -> bool:
    """Whether it is a list of lists of numbers, or a dict of many numbers, such as weights by token."""
    if isinstance(cell, cells.UnreadCell):
        return cell.nests_numbers
    if isinstance(cell, dict):
        return len(cell) > 9 and all(isinstance(value, int | float) for value in cell.values())
    return isinstance(cell, list) and any(map(cells.is_list_of_numbers, cell[:1]))


def _is_list_or_blob(cell: str) -> bool:
    """Whether it is a list or struct written out, or one long run of characters, as base64 is."""
    is_blob = len(cell) > _LONGER_THAN_A_NAME and cell.isascii() and not set(cell) & set(" .")
    return is_blob or (cell[0] in "[{" and cell[-1] in "]}")


def _unread(table: InputTable, column: int, reason: str, chosen: list[int]) -> InputError:
    start = cells.quoted(table.columns[column][0])
    return InputError(
        f"{table.source}: column {table.header[column]} {reason}, but starts with {start}, which is not "
        f"{_FORMS}. Save each vector as a list of numbers.{_how_to_leave_out(table, chosen)}"
    )


def _how_to_leave_out(table: InputTable, chosen: list[int]) -> str:
    if not chosen:
        return ""
    called = [table.header[j] for j in chosen]
    is_span = len(chosen) > 3 and chosen[-1] - chosen[0] == len(chosen) - 1
    value = f"{called[0]}:{called[-1]}" if is_span else ",".join(called[:6]) + (",…" if called[6:] else "")
    return f" To leave that column out, give {as_option('column', '')}{value!r}."
