"""PostgreSQL with pgvector. Everything runs in one read-only transaction, and so sees one snapshot."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from rankwise.data.arrays import Array
from rankwise.engines.store import (
    BATCH_ROWS,
    CONNECT_SECONDS,
    TEXT_COLUMNS,
    Batch,
    Index,
    Search,
    Settings,
    Store,
    doublings,
)
from rankwise.errors import InputError

_MEASURES = {"<=>": "cosine", "<->": "l2", "<#>": "dot", "<+>": "l1", "<~>": "hamming", "<%>": "jaccard"}
_EF_SEARCH = 20, 40, 100, 200, 400, 700, 1000
"""The last is the most that pgvector takes."""
_RESCORE = "rescore"
"""Not PostgreSQL's: how many results of an index on an expression are ordered again by the column itself."""

_COLUMNS = """
SELECT c.oid, n.nspname, c.relname, pg_table_is_visible(c.oid), a.attname, t.typname
FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_type t ON t.oid = a.atttypid
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE t.typname IN ('vector', 'halfvec', 'bit') AND c.relkind IN ('r', 'p', 'm', 'v') AND NOT a.attisdropped
ORDER BY 2, 3, a.attnum"""
_ALL_COLUMNS = """
SELECT attname, EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary
                        AND indnkeyatts = 1 AND indkey[0] = attnum)
FROM pg_attribute WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped"""
# A table may be served by the indexes of its partitions, and a view by those of its tables.
_INDEXES = """
SELECT c.relname, m.amname, o.oprname, pg_get_indexdef(c.oid, 1, true), i.indexprs IS NOT NULL,
       pg_get_expr(i.indpred, i.indrelid, true), c.reloptions
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am m ON m.oid = c.relam
JOIN pg_opclass oc ON oc.oid = i.indclass[0]
JOIN pg_amop ao ON ao.amopfamily = oc.opcfamily AND ao.amoppurpose = 'o'
JOIN pg_operator o ON o.oid = ao.amopopr
JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attname = $2
WHERE i.indisvalid AND m.amname IN ('hnsw', 'ivfflat') AND i.indrelid IN (
    SELECT $1::oid UNION SELECT relid FROM pg_partition_tree($1::oid)
    UNION SELECT refobjid FROM pg_depend JOIN pg_rewrite r ON r.oid = objid AND classid = r.tableoid
          JOIN pg_class v ON v.oid = r.ev_class WHERE v.oid = $1::oid AND v.relkind = 'v')
  AND (i.indkey[0] = a.attnum OR i.indexprs::text ~ (':varattno ' || a.attnum || ' '))
ORDER BY i.indrelid <> $1::oid, 1"""


@dataclass(frozen=True)
class _VectorIndex:
    name: str
    method: str
    operator: str
    expression: str
    is_on_expression: bool
    predicate: str | None
    options: list[str] | None

    @property
    def lists(self) -> int:
        return int(dict(option.split("=") for option in self.options or ()).get("lists", 100))


class PgvectorStore(Store):
    engine = "pgvector"

    def open(self) -> None:
        given = conninfo_to_dict(f"postgresql:{self.address.location}")
        options: dict[str, Any] = {
            "connect_timeout": CONNECT_SECONDS,
            "fallback_application_name": "rankwise",
        }
        options |= given | self.address.secrets
        # A prepared statement would keep its plan when the settings change.
        self._connection = psycopg.connect(
            **options,
            prepare_threshold=None,
            cursor_factory=psycopg.RawCursor,
        )
        self.resources.callback(self._connection.close)
        self._cursor_numbers = count()
        self._connection.read_only = True
        self._connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        if self._run("SHOW statement_timeout") == [("0",)]:
            self._set("statement_timeout", "120s")
        self._set("lock_timeout", f"{CONNECT_SECONDS}s")
        self._find_columns()
        self._find_indexes()

    def _run(self, statement: str, *values: object) -> list[Any]:
        """Binary results need the extended protocol, in which the server refuses a second statement."""
        return self._connection.execute(statement.encode(), values, binary=True).fetchall()

    def _set(self, name: str, value: object) -> None:
        self._run("SELECT set_config($1, $2, true)", name, str(value))

    def _quoted(self, *names: str) -> str:
        return sql.Identifier(*names).as_string(self._connection)

    def _find_columns(self) -> None:
        schemas = self._run(
            "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
        )
        if not schemas:
            raise InputError(f"{self.address.shown} lacks the extension pgvector. Is it the right database?")
        self._set("search_path", f"{self._run('SHOW search_path')[0][0]}, {schemas[0][0]}")
        tables: dict[str, list[Any]] = {}
        for row in self._run(_COLUMNS):
            _, schema, table, is_visible, *_ = row
            is_short = is_visible and self.address.table != f"{schema}.{table}"
            tables.setdefault(table if is_short else f"{schema}.{table}", []).append(row)
        self.name = self.choose_table("table with vectors", list(tables))
        columns = {row[4]: row for row in tables[self.name]}
        chosen = self.choose("vector column", self.wanted.column, list(columns), "with --column")
        self._oid, schema, table, _, self._column_name, self._type = columns[chosen]
        self._table, self._column = self._quoted(schema, table), self._quoted(chosen)
        is_key = dict(self._run(_ALL_COLUMNS, self._oid))
        key = next((name for name in is_key if is_key[name]), "id" if "id" in is_key else "ctid")
        if self.wanted.id_column:
            key = self.choose("column", self.wanted.id_column, list(is_key), "")
        self._id = self._quoted(key)
        self._text = next((self._quoted(name) for name in TEXT_COLUMNS if name in is_key), None)
        self.remarks = f"vectors from `{chosen}`", f"ids from `{key}`"

    def _find_indexes(self) -> None:
        found = [_VectorIndex(*row) for row in self._run(_INDEXES, self._oid, self._column_name)]
        meant, is_bits = self.wanted.measure, self._type == "bit"
        found.sort(
            key=lambda one: (_MEASURES[one.operator] != meant, bool(one.predicate), one.is_on_expression)
        )
        self._first = first = found[0] if found else None
        self._indexes = [
            one for one in found if (one.expression, one.operator) == (found[0].expression, found[0].operator)
        ]
        # The operator for the column itself: the index's, unless that is for another type.
        usable = ("<~>", "<%>") if is_bits else ("<=>", "<->", "<#>", "<+>")
        asked = next((each for each in usable if _MEASURES[each] == meant), usable[0])
        self._operator = first.operator if first and first.operator in usable else asked
        self._run("SELECT '[1]'::vector::text")  # Loads the extension, which declares its settings.
        listed = self._run("SELECT name, setting FROM pg_settings WHERE name ~ '^(hnsw|ivfflat)[.]'")
        methods = {one.method for one in self._indexes}
        self.defaults = {
            name: int(value) if value.isdigit() else value
            for name, value in listed
            if name.partition(".")[0] in methods or not methods
        } | ({_RESCORE: None} if first and first.is_on_expression else {})
        unindexed = 0
        if first and first.operator == "<=>":
            norm = "vector_norm" if self._type == "vector" else "l2_norm"
            ((unindexed,),) = self._run(
                f"SELECT count(*) FROM {self._table} WHERE {norm}({self._column}) = 0"
            )
        self.index = Index(
            _MEASURES[self._operator],
            f"{first.method} index {first.name}" if first else None,
            unindexed,
            "They are all zeros, which a cosine index leaves out. Embed them again.",
            "Build an HNSW index with a larger m and ef_construction.",
            "pgvector applies a filter after the index has picked its candidates",
            "Give the filter a partial index, or search exactly with SET LOCAL enable_indexscan = off.",
        )

    def _streamed(self, statement: str) -> Iterator[list[Any]]:
        """Each fetch is a statement of its own, so a large table does not meet the timeout."""
        with self._connection.cursor(f"rankwise_{next(self._cursor_numbers)}", binary=True) as cursor:
            cursor.execute(statement.encode())
            while rows := cursor.fetchmany(BATCH_ROWS):
                yield rows

    def batches(self) -> Iterator[Batch]:
        self.n_without_vector = 0
        statement = f"SELECT {self._id}::text, {self._type}_send({self._column}) FROM {self._table}"
        for rows in self._streamed(statement):
            kept = [row for row in rows if row[1] is not None]
            self.n_without_vector += len(rows) - len(kept)
            if kept:
                ids, values = zip(*kept, strict=True)
                if None in ids:
                    raise InputError(f"{self.address.shown} has rows without an id. Use another --id-column.")
                yield ids, self._decoded(values)

    def _decoded(self, values: Sequence[bytes]) -> Array:
        """Each value is four bytes that hold its length, and then big-endian numbers or packed bits."""
        if len({value[:4] for value in values}) > 1:
            raise InputError(f"{self.address.shown} has vectors of several widths, so of several models.")
        data = np.frombuffer(b"".join(values), np.uint8).reshape(len(values), -1)[:, 4:]
        if self._type == "bit":
            return np.unpackbits(data, axis=1, count=int.from_bytes(values[0][:4])).view(bool)
        size = 4 if self._type == "vector" else 2
        return data.view(f">f{size}").astype(f"f{size}")

    def matching(self, where: str) -> Iterable[object]:
        statement = f"SELECT {self._id}::text FROM {self._table}{_clause(where)}"
        return (row[0] for rows in self._streamed(statement) for row in rows)

    def _statement(self, k: int, settings: Settings, where: str | None) -> str:
        query = f"$1::{'varbit' if self._type == 'bit' else self._type}"
        rows, order = f"{self._table}{_clause(where)}", f"{self._column} {self._operator} {query}"
        if (first := self._first) and first.is_on_expression:
            # Such an index serves only its own expression, which the query must go through too.
            same = f"(SELECT {first.expression} FROM (SELECT {query} AS {self._column}) AS query)"
            by_index = f"{first.expression} {first.operator} {same}"
            if depth := settings.get(_RESCORE):
                inner = (
                    f"SELECT {self._id}, {self._column} FROM {rows} ORDER BY {by_index} LIMIT {int(depth)}"
                )
                rows = f"({inner}) AS shortlist"
            else:
                order = by_index
        return f"SELECT {self._id}::text FROM {rows} ORDER BY {order} LIMIT {k}"

    def _literal(self, query: Array) -> str:
        if self._type == "bit":
            return "".join(np.where(query, "1", "0"))
        return str(query.tolist())

    def _apply(self, settings: Settings) -> None:
        for name, value in {**self.defaults, **settings}.items():
            if name != _RESCORE:
                self._set(name, value)

    def searcher(self, k: int, settings: Settings, where: str | None) -> Search:
        self._apply(settings)
        statement = self._statement(k, settings, where)
        return lambda query: [row[0] for row in self._run(statement, self._literal(query))]

    def why_unused(self, query: Array, k: int, settings: Settings, where: str | None) -> str | None:
        self._apply(settings)
        explain = f"EXPLAIN (FORMAT JSON) {self._statement(k, settings, where)}"
        used = set(_index_names(self._run(explain, self._literal(query))[0][0][0]["Plan"]))
        if not self._first or any(one.name in used for one in self._indexes):
            return None
        if self._first.predicate:
            return f"it is partial, and serves only queries with WHERE {self._first.predicate}"
        return "the planner expects a scan to be cheaper, as it is for few rows"

    def ladders(self, k: int, current: Settings, where: str | None) -> Sequence[Sequence[Settings]]:
        ladders: list[list[Settings]] = []
        for method, one in {one.method: one for one in self._indexes}.items():
            is_graph = method == "hnsw"
            name, scan = f"{method}.{'ef_search' if is_graph else 'probes'}", f"{method}.iterative_scan"
            now = int(current[name])
            values = [each for each in _EF_SEARCH if each > now] if is_graph else doublings(now, one.lists)
            # An iterative scan (pgvector 0.8) goes on until the list is full, and else costs nothing.
            if current.get(scan) == "off" and (where or (is_graph and k > now)):
                ladders.append([{name: value, scan: "relaxed_order"} for value in [now, *values]])
            else:
                ladders.append([{name: value} for value in values])
            if one.is_on_expression:
                depths = doublings(int(current[_RESCORE] or k), _EF_SEARCH[-1], k)
                wider = [max(now, depth) for depth in depths] if is_graph else [now, *values]
                pairs = zip(depths, [*wider, *wider[-1:] * len(depths)], strict=False)
                ladders.append([{name: value, _RESCORE: depth} for depth, value in pairs])
        return ladders

    def code(self, k: int, settings: Settings, where: str | None) -> str:
        changed = {name: value for name, value in settings.items() if value != self.defaults[name]}
        lines = [
            f"SET {name} = {sql.Literal(value).as_string(self._connection)};"
            for name, value in changed.items()
            if name != _RESCORE
        ]
        return "\n".join(
            [*lines, f"{self._statement(k, settings, where)};"] if _RESCORE in changed else lines
        )

    def texts(self, ids: Sequence[str]) -> dict[str, str]:
        if not self._text:
            return {}
        statement = f"SELECT {self._id}::text, {self._text}::text FROM {self._table}"
        try:
            with self._connection.transaction():
                return dict(self._run(f"{statement} WHERE {self._id}::text = ANY($1)", list(ids)))
        except psycopg.errors.InsufficientPrivilege:  # A role may be given the vectors and not the texts.
            return {}


def _clause(where: str | None) -> str:
    """The line break ends a comment that the filter may have."""
    return "" if where is None else f" WHERE ({where}\n)"


def _index_names(plan: dict[str, Any]) -> Iterator[str]:
    yield plan.get("Index Name", "")
    for part in plan.get("Plans", ()):
        yield from _index_names(part)


STORE = PgvectorStore
