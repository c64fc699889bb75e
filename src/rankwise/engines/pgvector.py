"""PostgreSQL with pgvector."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import psycopg

from rankwise.data.arrays import Array
from rankwise.engines.postgres import Session
from rankwise.engines.store import (
    TEXT_COLUMNS,
    Batch,
    Bypass,
    IndexInfo,
    Search,
    Settings,
    Store,
    doublings,
)
from rankwise.errors import InputError
from rankwise.wording import as_option

_MEASURES = {"<=>": "cosine", "<->": "l2", "<#>": "dot", "<+>": "l1", "<~>": "hamming", "<%>": "jaccard"}
_EF_SEARCH = 20, 40, 100, 200, 400, 700, 1000
"""The last is the most that pgvector takes."""
_RESCORE = "rescore"
"""Not PostgreSQL's: how many results of an index on an expression are ordered again by the column itself."""
_BREADTH = {"hnsw": "hnsw.ef_search", "ivfflat": "ivfflat.probes"}
_FORCED = {"enable_sort": "off", "enable_seqscan": "off", "jit": "off"}
"""Any plan but the index's must sort. The price put on that would otherwise start the JIT compiler."""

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
_TELLING_COLUMNS = """
SELECT attname FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped AND t.typcategory <> 'D' ORDER BY attnum"""

# A table may be served by the indexes of its partitions, and a view by those of its tables. Plans name all
# of those ($3), but for a partial index and one on an expression.
_INDEXES = """
SELECT c.relname, m.amname, o.oprname, pg_get_indexdef(c.oid, 1, true), i.indexprs IS NOT NULL,
       pg_get_expr(i.indpred, i.indrelid, true), c.reloptions, t.relname
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am m ON m.oid = c.relam
JOIN pg_class t ON t.oid = i.indrelid JOIN pg_opclass oc ON oc.oid = i.indclass[0]
JOIN pg_amop ao ON ao.amopfamily = oc.opcfamily AND ao.amoppurpose = 'o'
JOIN pg_operator o ON o.oid = ao.amopopr
LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attname = $2
WHERE c.oid = ANY ($3::text[]::regclass[])
   OR i.indisvalid AND m.amname IN ('hnsw', 'ivfflat') AND i.indrelid IN (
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
    table: str

    @property
    def ordering(self) -> tuple[str, str]:
        """What it orders by. The tables under a view may each have their own name for the column."""
        return self.expression if self.is_on_expression else "", self.operator

    @property
    def lists(self) -> int:
        return int(dict(option.split("=") for option in self.options or ()).get("lists", 100))


class PgvectorStore(Store):
    engine = "pgvector"
    is_live = True

    def open(self) -> None:
        self._session = Session(f"postgresql:{self.address.url}")
        self.resources.callback(self._session.close)
        self._run = self._session.run
        self._quoted = self._session.quoted
        self._session.limit_statements()
        self._find_columns()
        self._find_indexes()
        self._find_settings()

    def _find_columns(self) -> None:
        schemas = self._run(
            "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
        )
        if not schemas:
            raise InputError(f"{self.address.shown} lacks the extension pgvector. Is it the right database?")
        self._schema = schemas[0][0]
        self._session.settings["search_path"] = f"{self._run('SHOW search_path')[0][0]}, {self._schema}"
        tables: dict[str, list[Any]] = {}
        for row in self._run(_COLUMNS):
            _, schema, table, is_visible, *_ = row
            is_short = is_visible and self.address.table != f"{schema}.{table}"
            tables.setdefault(table if is_short else f"{schema}.{table}", []).append(row)
        self.name = self.choose_table("table with vectors", list(tables))
        columns = {row[4]: row for row in tables[self.name]}
        chosen = self.choose(
            "vector column", self.options.column, list(columns), f"with {as_option('column')}"
        )
        self._oid, schema, table, _, self._column_name, self._type = columns[chosen]
        self._table, self._column = self._quoted(schema, table), self._quoted(chosen)
        is_key = dict(self._run(_ALL_COLUMNS, self._oid))
        key = next((name for name in is_key if is_key[name]), "id" if "id" in is_key else "ctid")
        if self.options.id_column:
            key = self.choose("column", self.options.id_column, list(is_key), "")
        self._id = self._quoted(key)
        self._text = next((self._quoted(name) for name in TEXT_COLUMNS if name in is_key), None)
        if self.options.text_column:
            self._text = self._quoted(self.choose("column", self.options.text_column, list(is_key), ""))
        self.remarks = f"vectors from `{chosen}`", f"ids from `{key}`"

    def _find_indexes(self) -> None:
        meant = self.options.measure
        usable = ("<~>", "<%>") if self._type == "bit" else ("<=>", "<->", "<#>", "<+>")
        planned = [name for operator in usable for name in self._indexes_for(operator)]
        rows = self._run(_INDEXES, self._oid, self._column_name, planned)
        found = [_VectorIndex(*row) for row in rows if row[2] in _MEASURES]
        found.sort(
            key=lambda one: (_MEASURES[one.operator] != meant, bool(one.predicate), one.is_on_expression)
        )
        self._first = first = found[0] if found else None
        self._indexes = [one for one in found if one.ordering == found[0].ordering]
        # The operator for the column itself: the index's, unless that is for another type.
        asked = next((each for each in usable if _MEASURES[each] == meant), usable[0])
        self._operator = first.operator if first and first.operator in usable else asked
        unindexed = 0
        if first and first.operator == "<=>":
            norm = "vector_norm" if self._type == "vector" else "l2_norm"
            ((unindexed,),) = self._run(
                f"SELECT count(*) FROM {self._table} WHERE {norm}({self._column}) = 0"
            )
        self.index = IndexInfo(
            _MEASURES[self._operator],
            f"{first.method} index {first.name}" if first else None,
            unindexed,
            "They are all zeros, which a cosine index leaves out. Embed them again.",
            loses_unindexed=True,
            rebuild_advice="Build an HNSW index with a larger m and ef_construction.",
            filter_cause="pgvector applies a filter after the index has picked its candidates",
            filter_advice="Give the filter's column a B-tree index, or the filter a partial vector index, "
            "and audit again.",
            missing_advice="" if first else "Build one with CREATE INDEX … USING hnsw.",
        )

    def _indexes_for(self, operator: str) -> list[str]:
        """The full names of the indexes by which the planner can order the column under this operator."""
        order = f"{self._column} {operator} (SELECT NULL::{self._query_type})"
        explain = f"EXPLAIN (VERBOSE, FORMAT JSON) SELECT FROM {self._table} ORDER BY {order} LIMIT 1"
        try:
            nodes = _nodes(self._run(explain, settings=_FORCED)[0][0][0]["Plan"])
        except psycopg.errors.UndefinedFunction:  # An operator that this version of pgvector lacks.
            return []
        return [self._quoted(node["Schema"], node["Index Name"]) for node in nodes if "Order By" in node]

    def _find_settings(self) -> None:
        # The cast loads the extension, which declares its settings.
        listed = self._run(
            "SELECT name, vartype, setting, setting <> boot_val FROM pg_settings "
            "WHERE name ~ '^(hnsw|ivfflat)[.]' AND '[1]'::vector IS NOT NULL"
        )
        methods = {one.method for one in self._indexes}
        self.defaults = {
            name: {"integer": int, "real": float}.get(kind, str)(value)
            for name, kind, value, _ in listed
            if name.partition(".")[0] in methods or not methods
        } | ({_RESCORE: None} if self._first and self._first.is_on_expression else {})
        self._configured = {name for name, *_, is_changed in listed if is_changed}

    @property
    def _query_type(self) -> str:
        return "varbit" if self._type == "bit" else str(self._type)

    def count(self) -> int:
        return int(self._run(f"SELECT count(*) FROM {self._table}")[0][0])

    def batches(self) -> Iterator[Batch]:
        self.n_without_vector = 0
        return self._batches("")

    def reread(self, ids: Sequence[str]) -> Iterator[Batch]:
        return self._batches(f" WHERE {self._id}::text = ANY ($1) AND {self._column} IS NOT NULL", list(ids))

    def _batches(self, clause: str, *values: object) -> Iterator[Batch]:
        statement = f"SELECT {self._id}::text, {self._type}_send({self._column}) FROM {self._table}{clause}"
        for rows in self._session.stream(statement, *values):
            kept = [row for row in rows if row[1] is not None]
            self.n_without_vector += len(rows) - len(kept)
            if kept:
                ids, vectors = zip(*kept, strict=True)
                if None in ids:
                    raise InputError(
                        f"{self.address.shown} has rows without an id. Use another {as_option('id_column')}."
                    )
                yield ids, self._decoded(vectors)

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
        return (row[0] for rows in self._session.stream(statement) for row in rows)

    def _statement(self, k: int, settings: Settings, where: str | None) -> str:
        query = f"$1::{self._query_type}"
        rows = f"{self._table}{_clause(where)}"
        order = f"{self._column} {self._operator} {query}"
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

    def searcher(self, k: int, settings: Settings, where: str | None) -> Search:
        statement = self._statement(k, settings, where)
        in_force = _in_force(settings)
        self._run("SELECT 1", settings=in_force)  # Refuses a value that is out of range.
        return lambda query: [row[0] for row in self._run(statement, self._literal(query), settings=in_force)]

    def forced_searcher(self, k: int, settings: Settings, where: str | None) -> Search:
        return self.searcher(k, {**settings, **_FORCED}, where)

    def bypasses(self, queries: Array, k: int, settings: Settings, where: str | None) -> set[Bypass | None]:
        if not self._first:
            return {None}
        explain = f"EXPLAIN (FORMAT JSON, COSTS OFF) {self._statement(k, settings, where)}"

        def plan(query: Array, settings: Settings) -> list[dict[str, Any]]:
            rows = self._run(explain, self._literal(query), settings=_in_force(settings))
            return _nodes(rows[0][0][0]["Plan"])

        forced = plan(queries[0], {**settings, **_FORCED})
        return {self._bypass(plan(query, settings), forced) for query in queries}

    def _bypass(self, planned: list[dict[str, Any]], forced: list[dict[str, Any]]) -> Bypass | None:
        names = {one.name for one in self._indexes}
        tables = {one.table for one in self._indexes}
        # Counted, since the planner may use the index of one partition and scan another.
        used, usable = (sum(node.get("Index Name") in names for node in plan) for plan in (planned, forced))
        if used >= max(usable, 1):
            return None
        if not usable:
            predicate = self._indexes[0].predicate
            partial = f"it is partial, and serves only queries with WHERE {predicate}"
            return Bypass(partial if predicate else "it cannot serve this query", can_force=False)
        scanned = {node["Relation Name"] for node in planned if node["Node Type"] == "Seq Scan"}
        others = [node["Index Name"] for node in planned if "Index Cond" in node]
        if others and not scanned & tables:
            return Bypass(f"the planner takes the index {others[-1]} for the filter", by_filter_index=True)
        return Bypass("the planner expects a full scan to be cheaper")

    def settings_to_try(self, k: int, current: Settings, is_filtered: bool) -> Sequence[Sequence[Settings]]:
        settings_to_try: list[list[Settings]] = []
        for method, one in {one.method: one for one in self._indexes if one.method in _BREADTH}.items():
            is_graph = method == "hnsw"
            name = _BREADTH[method]
            scan = f"{method}.iterative_scan"
            now = int(current[name])
            values = [each for each in _EF_SEARCH if each > now] if is_graph else doublings(now, one.lists)
            # An iterative scan (pgvector 0.8) goes on until the list is full, and else costs nothing.
            is_short = current.get(scan) == "off" and (is_filtered or (is_graph and k > now))
            iterative = {scan: "relaxed_order"} if is_short else {}
            settings_to_try.append(
                [{name: value, **iterative} for value in ([now, *values] if is_short else values)]
            )
            if one.is_on_expression:
                depths = doublings(int(current[_RESCORE] or k), _EF_SEARCH[-1], k)
                wider = [max(now, depth) for depth in depths] if is_graph else [now, *values]
                pairs = zip(depths, [*wider, *wider[-1:] * len(depths)], strict=False)
                settings_to_try.append(
                    [{name: value, _RESCORE: depth, **iterative} for depth, value in pairs]
                )
        return settings_to_try

    def _assignments(self, settings: Settings, always: set[str]) -> list[str]:
        return [
            f"{name} = {self._session.literal(value)};"
            for name, value in _in_force(settings).items()
            if name in always or value != self.defaults[name]
        ]

    def code(self, k: int, settings: Settings, where: str | None) -> str:
        lines = [f"SET {each}" for each in self._assignments(settings, set(_BREADTH.values()))]
        query = [f"{self._statement(k, settings, where)};"] if _RESCORE in settings else []
        return "\n".join([*lines, *query])

    def configuration(self, k: int, settings: Settings, filters: Sequence[str | None]) -> str:
        # What was configured for the role that audits need not hold for the application's.
        assignments = self._assignments(settings, {*_BREADTH.values(), *self._configured})
        database = self._run("SELECT quote_ident(current_database())")[0][0]
        lines = [
            "-- Run this as your application's role. It holds for new connections.",
            f"SELECT '[1]'::{self._schema}.vector;  -- Loads pgvector's settings.",
            *(f"ALTER ROLE CURRENT_USER IN DATABASE {database} SET {each}" for each in assignments),
            "-- For a connection that is open. For one transaction, write SET LOCAL.",
            *(f"SET {each}" for each in assignments),
        ]
        lines = lines if assignments else []
        if _RESCORE in settings:
            lines.append("-- The index is on an expression, and serves only queries of this form.")
            for number, where in enumerate(filters, 1):
                lines.append(f"PREPARE search_{number} AS {self._statement(k, settings, where)};")
        return "\n".join(lines)

    def fix_for(self, cause: str, setting_ids: str, model: str | None) -> str:
        table = self._table
        column = self._column
        norm = "vector_norm" if self._type == "vector" else "l2_norm"
        if cause == "zero_vectors" and self._type != "bit":
            return f"DELETE FROM {table} WHERE {norm}({column}) = 0;\nVACUUM {table};"
        if cause == "uneven_lengths":
            return (
                f"UPDATE {table} SET {column} = l2_normalize({column});\nVACUUM {table};\nREINDEX TABLE "
                f"{table};"
            )
        if cause != "duplicates":
            return ""
        # Rows that differ in anything but their key and their dates may be meant, as for two tenants.
        others = [self._quoted(name) for (name,) in self._run(_TELLING_COLUMNS, self._oid)]
        alike = ", ".join(f"{name}::text" for name in others if name != self._id)
        return (
            f"DELETE FROM {table} WHERE (tableoid, ctid) IN (SELECT tableoid, ctid FROM (\n"
            f"  SELECT tableoid, ctid, row_number() OVER (PARTITION BY {alike} ORDER BY {self._id}) AS copy\n"
            f"  FROM {table} WHERE {column} IS NOT NULL) AS copies WHERE copy > 1);\nVACUUM "
            f"{table};\nREINDEX TABLE {table};"
        )

    def texts(self, ids: Sequence[str]) -> dict[str, str]:
        if not self._text:
            return {}
        statement = f"SELECT {self._id}::text, {self._text}::text FROM {self._table}"
        try:
            return dict(self._run(f"{statement} WHERE {self._id}::text = ANY($1)", list(ids)))
        except psycopg.errors.InsufficientPrivilege:  # A role may be given the vectors and not the texts.
            return {}


def _clause(where: str | None) -> str:
    """The line break ends a comment that the filter may have."""
    return "" if where is None else f" WHERE ({where}\n)"


def _in_force(settings: Settings) -> dict[str, Any]:
    """Those that are PostgreSQL's."""
    return {name: value for name, value in settings.items() if name != _RESCORE}


def _nodes(plan: dict[str, Any]) -> list[dict[str, Any]]:
    return [plan, *(node for part in plan.get("Plans", ()) for node in _nodes(part))]


STORE = PgvectorStore
