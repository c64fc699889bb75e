"""The rows of a PostgreSQL table with vectors: which columns hold what, and how they are read."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import psycopg

from rankwise.data.arrays import Array
from rankwise.engines.postgres import Session
from rankwise.engines.store import TEXT_COLUMNS, Batch, Store
from rankwise.errors import InputError, unknown
from rankwise.wording import as_option

_LANGCHAIN_TABLE = "langchain_pg_embedding"
_ARRAYS = ("_float4", "_float8")
_VECTOR_COLUMNS = """
SELECT c.oid, n.nspname, c.relname, pg_table_is_visible(c.oid), a.attname, t.typname
FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_type t ON t.oid = a.atttypid
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE t.typname IN ('vector', 'halfvec', 'bit', '_float4', '_float8') AND c.relkind IN ('r', 'p', 'm', 'v')
  AND NOT a.attisdropped AND n.nspname <> 'pg_catalog'
ORDER BY 2, 3, a.attnum"""
_ALL_COLUMNS = """
SELECT attname, t.typname, t.typcategory = 'D',
       EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary
               AND indnkeyatts = 1 AND indkey[0] = attnum)
FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""


class VectorTable:
    """`table`, `column`, `id` and `text` are quoted for SQL."""

    def __init__(self, store: Store, session: Session, extension_schema: str) -> None:
        self._store = store
        self.session = session
        self.extension_schema = extension_schema
        self.n_without_vector = 0
        part = self._find_vectors()
        self._find_other_columns()
        self.is_langchains = self._own_name == _LANGCHAIN_TABLE and "collection_id" in self._types
        self.scope: str | None = None
        """The condition for the part of the table that the address names."""
        if self.is_langchains:
            self._choose_collection(part)
        elif part is not None:
            self._choose_part(part)

    def _find_vectors(self) -> str | None:
        """Chooses the table and its column, and returns what follows the table's name and a slash."""
        store = self._store
        asked = store.address.table
        rows = self.session.run(_VECTOR_COLUMNS)
        part = None
        if asked and "/" in asked and not any(asked in (row[2], f"{row[1]}.{row[2]}") for row in rows):
            asked, _, part = asked.partition("/")
        tables: dict[str, list[Any]] = {}
        for row in rows:
            _, schema, table, is_visible, *_ = row
            is_short = is_visible and asked != f"{schema}.{table}"
            tables.setdefault(table if is_short else f"{schema}.{table}", []).append(row)
        # Arrays hold much else, so they count only where they are named, or there is nothing else.
        typed = [name for name in tables if any(row[5] not in _ARRAYS for row in tables[name])]
        choices = list(tables) if asked else typed or list(tables)
        self.name = store.choose("table with vectors", asked, choices, "after a # at the end of the address")
        columns = {row[4]: row for row in tables[self.name]}
        typed = [name for name, row in columns.items() if row[5] not in _ARRAYS]
        choices = list(columns) if store.options.column else typed or list(columns)
        self.column_name = store.choose(
            "vector column", store.options.column, choices, f"with {as_option('column')}"
        )
        self.oid, self._schema, self._own_name, _, _, kind = columns[self.column_name]
        self.table = self.session.quoted(self._schema, self._own_name)
        self.column = self.session.quoted(self.column_name)
        self.is_array = kind in _ARRAYS
        self.type: str = "vector" if self.is_array else kind
        self.vector = f"{self.column}::vector" if self.is_array else self.column
        """The column as a value of `type`."""
        self.query_type = "varbit" if kind == "bit" else self.type
        self.norm = f"{'vector_norm' if self.type == 'vector' else 'l2_norm'}({self.vector})"
        return part

    def _find_other_columns(self) -> None:
        store = self._store
        quoted = self.session.quoted
        columns = self.session.run(_ALL_COLUMNS, self.oid)
        self._types = {name: kind for name, kind, *_ in columns}
        names = list(self._types)
        self.key = next((name for name, *_, is_key in columns if is_key), "id" if "id" in names else "ctid")
        # The other columns that tell rows apart: a copy gets a key and a date of its own.
        self.content = [quoted(name) for name, _, is_date, is_key in columns if not (is_date or is_key)]
        if store.options.id_column:
            self.key = store.choose("column", store.options.id_column, names, "")
        self.id = quoted(self.key)
        self.content = [name for name in self.content if name != self.id]
        self.text = next((quoted(name) for name in TEXT_COLUMNS if name in names), None)
        if store.options.text_column:
            self.text = quoted(store.choose("column", store.options.text_column, names, ""))

    def _choose_collection(self, name: str | None) -> None:
        """LangChain keeps all collections in one table, and searches only one."""
        collections = self.session.quoted(self._schema, "langchain_pg_collection")
        ids = dict(self.session.run(f"SELECT name, uuid::text FROM {collections} ORDER BY name"))
        name = self._store.choose("collection", name, list(ids), f"as in #{self.name}/COLLECTION")
        self.scope = f"collection_id = {self.session.literal(ids[name])}"
        self.name = name

    def _choose_part(self, part: str) -> None:
        column, equals, value = part.partition("=")
        if not equals:
            raise InputError(f"Name a part of {self.name} as #{self.name}/COLUMN=VALUE.")
        self.scope = self.filter_for(self._store.choose("column", column, list(self._types), ""), value)

    def where(self, *conditions: str | None) -> str:
        """Returns the clause for the rows in scope that meet these conditions."""
        # The line break ends a comment that a user's filter may have.
        parts = [f"({each}\n)" if "--" in each else f"({each})" for each in (self.scope, *conditions) if each]
        return f" WHERE {' AND '.join(parts)}" if parts else ""

    def rows(self, *conditions: str | None) -> str:
        """Returns what follows FROM."""
        return self.table + self.where(*conditions)

    def literal(self, query: Array) -> str:
        if self.type == "bit":
            return "".join(np.where(query, "1", "0"))
        # Nine digits hold any float32, and take a third of the time of Python's own 17.
        return f"[{','.join(['%.9g'] * len(query))}]" % tuple(query.tolist())

    def count(self, condition: str | None = None) -> int:
        return int(self.session.run(f"SELECT count(*) FROM {self.rows(condition)}")[0][0])

    def batches(self, condition: str | None = None, *values: object) -> Iterator[Batch]:
        statement = f"SELECT {self.id}::text, {self.type}_send({self.vector}) FROM {self.rows(condition)}"
        widths: set[bytes] = set()
        for rows in self.session.stream(statement, *values):
            kept = [row for row in rows if row[1] is not None]
            self.n_without_vector += len(rows) - len(kept)
            if not kept:
                continue
            ids, vectors = zip(*kept, strict=True)
            shown = self._store.address.shown
            if None in ids:
                raise InputError(f"{shown} has rows without an id. Use another {as_option('id_column')}.")
            widths.update(value[:4] for value in vectors)
            if len(widths) > 1:
                raise InputError(
                    f"{shown} has vectors of several widths, so of several models. Name the rows of one, "
                    f"as in #{self._own_name}/COLUMN=VALUE."
                )
            yield ids, self._decoded(vectors)

    def _decoded(self, values: Sequence[bytes]) -> Array:
        """Each value is four bytes that hold its length, and then big-endian numbers or packed bits."""
        data = np.frombuffer(b"".join(values), np.uint8).reshape(len(values), -1)[:, 4:]
        if self.type == "bit":
            return np.unpackbits(data, axis=1, count=int.from_bytes(values[0][:4])).view(bool)
        size = 4 if self.type == "vector" else 2
        return data.view(f">f{size}").astype(f"f{size}")

    def matching(self, where: str) -> Iterable[object]:
        statement = f"SELECT {self.id}::text FROM {self.rows(where)}"
        return (row[0] for rows in self.session.stream(statement) for row in rows)

    def texts(self, ids: Sequence[str]) -> dict[str, str]:
        if not self.text:
            return {}
        rows = self.rows(f"{self.id}::text = ANY ($1)")
        try:
            return dict(self.session.run(f"SELECT {self.id}::text, {self.text}::text FROM {rows}", list(ids)))
        except psycopg.errors.InsufficientPrivilege:  # A role may be given the vectors and not the texts.
            return {}

    def _column_and_key(self, name: str) -> tuple[str, str | None]:
        """Returns the column, and the key in it, that COLUMN, COLUMN.KEY or a bare KEY of JSON names."""
        if name in self._types:
            return name, None
        documents = [column for column, kind in self._types.items() if kind in ("json", "jsonb")]
        column, _, key = name.partition(".")
        if column in documents:
            return column, key
        for column in documents:
            has_key = f"{self.session.quoted(column)} -> $1::text IS NOT NULL"
            if self.session.run(f"SELECT FROM {self.rows(has_key)} LIMIT 1", name):
                return column, name
        raise unknown("column or key of JSON" if documents else "column", name, list(self._types))

    def _is_asked_by_path(self, column: str, key: str | None) -> bool:
        """LangChain asks for a key of jsonb in a form that PostgreSQL plans otherwise than `->>`."""
        return key is not None and self.is_langchains and self._types[column] == "jsonb"

    def value_counts(self, name: str) -> dict[str, int]:
        column, key = self._column_and_key(name)
        value = self.session.quoted(column)
        conditions = [f"{self.column} IS NOT NULL"]
        if self._is_asked_by_path(column, key):
            value += f" -> {self.session.literal(key)}"
            conditions.append(f"jsonb_typeof({value}) IN ('string', 'number', 'boolean')")
        elif key is not None:
            value += f" ->> {self.session.literal(key)}"
        statement = f"SELECT ({value})::text, count(*) FROM {self.rows(*conditions)} GROUP BY 1"
        return {value: count for rows in self.session.stream(statement) for value, count in rows}

    def filter_for(self, name: str, value: str) -> str:
        literal = self.session.literal
        column, key = self._column_and_key(name)
        ((quoted,),) = self.session.run("SELECT quote_ident($1)", column)
        if key is None:
            return f"{quoted} = {literal(value)}"
        if not self._is_asked_by_path(column, key):
            return f"{quoted} ->> {literal(key)} = {literal(value)}"
        path = f"$.{key if key.isidentifier() else json.dumps(key)} == $value"
        variables = f'{{"value": {value}}}'
        return f"jsonb_path_match({quoted}, {literal(path)}, {literal(variables)})"
