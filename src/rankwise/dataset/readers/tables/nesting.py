"""Finds the rows and columns in nested dicts, as search engines and embedding services return them."""

from collections.abc import Iterator, Mapping
from typing import Any

from rankwise.dataset.readers.tables import cells, names

_DEEPEST = 8
_CELLS_TO_LOOK_AT = 200


def unnested(name: Any, values: Any, depth: int = 0) -> Iterator[tuple[Any, Any]]:
    """(name, values) of the column, or of each `name.field` if its cells are structs that hold a vector."""
    top = values[:_CELLS_TO_LOOK_AT] if values.dtype.kind == "O" else ()
    structs = [struct for cell in top if (struct := _struct(cell)) and not cells.is_sparse_vector(struct)]
    if not any(_holds_vector(struct, depth) for struct in structs):
        yield name, values
        return
    records = [_struct(cell) for cell in values]
    for key in dict.fromkeys(key for struct in structs for key in struct):
        field = cells.as_column([record.get(key) for record in records])
        yield from unnested(f"{name}.{key}", field, depth + 1)


def _struct(cell: Any) -> dict[Any, Any]:
    """The cell as a dict, also from within a list of one. Empty for any other cell."""
    inner = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
    return inner if isinstance(inner, dict) else {}


def _holds_vector(cell: Any, depth: int = 0) -> bool:
    if cells.is_list_of_numbers(cell) or cells.is_sparse_vector(cell):
        return True
    return depth < _DEEPEST and any(_holds_vector(value, depth + 1) for value in _struct(cell).values())


def wrapped_records(document: Mapping[Any, Any], depth: int = 0) -> list[Any] | None:
    """The one list of records with vectors in a response: OpenAI's `data`, Elasticsearch's `hits.hits`."""
    record_lists = []
    for key, value in document.items():
        if cells.is_list(value) and len(value):
            if cells.is_list_of_numbers(value[0]) or (names.is_vector(str(key)) and not depth):
                return None
            if isinstance(value, list) and isinstance(value[0], dict) and _is_record(value[0]):
                record_lists.append(value)
            elif not depth and names.is_id(str(key)):
                return None
        elif isinstance(value, dict) and depth < _DEEPEST and (inner := wrapped_records(value, depth + 1)):
            record_lists.append(inner)
    return record_lists[0] if len(record_lists) == 1 else None


def _is_record(cell: dict[Any, Any]) -> bool:
    has_vector = _holds_vector(cell) or any(names.is_vector(str(key)) for key in cell)
    return has_vector and not cells.is_sparse_vector(cell)


def row_columns(document: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """The dict without keys that describe a whole response, such as those beside Chroma's `embeddings`."""
    vectors = (value for key, value in document.items() if names.is_vector(str(key)) and cells.is_list(value))
    count = next((len(value) for value in vectors if len(value) and cells.is_list(value[0])), None)
    if count is None:
        return document

    def is_column(name: str, value: Any) -> bool:
        if value is None or isinstance(value, str | Mapping) or not hasattr(value, "__len__"):
            return False
        # Ids or labels of another length are a fault to report.
        return len(value) == count or names.is_id(name) or names.plain(name) in names.LABEL_KEYS

    return {key: value for key, value in document.items() if is_column(str(key), value)}
