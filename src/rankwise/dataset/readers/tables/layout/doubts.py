"""Refuses a table in which another column than those chosen may hold the vectors, or a part of them."""

from rankwise.dataset.readers.tables import cells, names
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.errors import InputError
from rankwise.wording import as_option, listed

_LONGER_THAN_A_NAME = 60
_FORMS = "a list of numbers, pgvector's sparsevec or bit string, or Spark's vector"


def refuse_named_vectors(table: InputTable, unread: list[int], chosen: list[int]) -> None:
    """Refuses a column that is named like vectors but holds none that can be read."""
    for j in unread:
        name = table.header[j]
        is_long = not table.is_scalar(j) or table.mostly_text(j, lambda cell: len(cell) > _LONGER_THAN_A_NAME)
        if names.is_vector(name) or (names.mentions_vectors(name) and is_long):
            raise _unread(table, j, "is named like vectors", chosen)


def refuse_passed_over(table: InputTable, unread: list[int], dimensions: list[int]) -> None:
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
                f"{table.place(row, j)}: {cells.shown(table.text(j)[row])} is not a plain number. Write it "
                f"as in -1234.5, without a unit.{_how_to_leave_out(table, dimensions)}"
            )


def refuse_short_lists(table: InputTable, column: int, numeric: list[int]) -> None:
    """Refuses a column of lists, such as a size "(28, 28)", that is shorter than the numbers beside it."""
    name, beside = table.header[column], [table.header[j] for j in numeric]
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
    start = cells.shown(table.columns[column][0])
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
