"""LangChain's documents, as objects or as dumped, in the shape of any other table of texts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rankwise.dataset.readers.tables.cells import as_column
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.frames import table_of_records

METADATA = "metadata."
"""What the names of the columns from `metadata` start with."""


def as_records(source: Any) -> Any:
    """Returns a list of `Document` objects as dicts, and anything else as it is."""
    if isinstance(source, list | tuple) and source and all(hasattr(one, "page_content") for one in source):
        return [
            {key: getattr(one, key, None) for key in ("id", "page_content", "metadata")} for one in source
        ]
    return source


def with_document_fields(table: InputTable) -> InputTable:
    """Returns a table of documents with a column for each key of `metadata`, and any other as it is."""
    if {"lc", "kwargs"} <= set(table.header):  # As `langchain_core.load.dumps` writes them.
        records = table.columns[table.column("kwargs")].tolist()
        table = replace(table_of_records(table.source, records), lines=table.lines, notes=table.notes)
    if "page_content" not in table.header or "metadata" not in table.header:
        return table
    structs = [cell if isinstance(cell, Mapping) else {} for cell in table.columns[table.column("metadata")]]
    keys = list(dict.fromkeys(key for struct in structs[:200] for key in struct))
    return replace(
        table,
        header=(*table.header, *(f"{METADATA}{key}" for key in keys)),
        columns=[*table.columns, *(as_column([struct.get(key) for struct in structs]) for key in keys)],
    )
