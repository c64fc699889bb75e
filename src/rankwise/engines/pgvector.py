"""PostgreSQL with pgvector: its searches, their settings, and the SQL that sets them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rankwise.data.arrays import Array
from rankwise.engines import pgvector_faults
from rankwise.engines.pgvector_indexes import (
    FORCED,
    MEASURES,
    bypass,
    find_indexes,
    operators_of,
    ordering,
    plan_nodes,
)
from rankwise.engines.pgvector_table import VectorTable
from rankwise.engines.postgres import Session
from rankwise.engines.store import (
    Batch,
    Bypass,
    IndexFault,
    IndexInfo,
    InvertedLists,
    Search,
    Settings,
    Store,
    doublings,
)
from rankwise.errors import InputError

_EF_SEARCH = 20, 40, 100, 200, 400, 700, 1000
"""The last is the most that pgvector takes."""
_RESCORE = "rescore"
"""Not PostgreSQL's: how many results of an index on an expression are ordered again by the column itself."""
_BREADTH = {"hnsw": "hnsw.ef_search", "ivfflat": "ivfflat.probes"}


class PgvectorStore(Store):
    engine = "pgvector"
    is_live = True

    def open(self) -> None:
        self._session = Session(f"postgresql:{self.address.url}")
        self.resources.callback(self._session.close)
        self._run = self._session.run
        self._session.limit_statements()
        schemas = self._run(
            "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
        )
        if not schemas:
            raise InputError(f"{self.address.shown} lacks the extension pgvector. Is it the right database?")
        self._schema = schemas[0][0]
        self._session.settings["search_path"] = f"{self._run('SHOW search_path')[0][0]}, {self._schema}"
        self._table = table = VectorTable(self, self._session, self._schema)
        self.name = table.name
        self.remarks = f"vectors from `{table.column_name}`", f"ids from `{table.key}`"
        self._find_indexes()
        self._find_settings()

    def _find_indexes(self) -> None:
        table = self._table
        meant = self.options.measure
        usable = operators_of(table)
        self._indexes = find_indexes(table, meant)
        self._first = first = self._indexes[0] if self._indexes else None
        # The operator for the column itself: the index's, unless that is for another type.
        self._meant_operator = next((each for each in usable if MEASURES[each] == meant), None)
        asked = self._meant_operator or usable[0]
        self._operator = first.operator if first and first.operator in usable else asked
        unindexed = table.count(f"{table.norm} = 0") if first and first.operator == "<=>" else 0
        self.index = IndexInfo(
            MEASURES[self._operator],
            f"{first.method} index {first.name}" if first else None,
            unindexed,
            "They are all zeros, which a cosine index leaves out. Embed them again.",
            loses_unindexed=True,
            rebuild_advice="Build an HNSW index with a larger m and ef_construction.",
            filter_cause="pgvector applies a filter after the index has picked its candidates",
            filter_advice="Give the filter's column a B-tree index, or the filter a partial vector index, "
            "and audit again.",
            missing_advice="" if first else pgvector_faults.missing_index_advice(table, asked),
        )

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

    def count(self) -> int:
        return self._table.count()

    def batches(self) -> Iterator[Batch]:
        self._table.n_without_vector = 0
        yield from self._table.batches()
        self.n_without_vector = self._table.n_without_vector

    def ids(self) -> Iterable[object]:
        return self._table.matching(f"{self._table.column} IS NOT NULL")

    def reread(self, ids: Sequence[str]) -> Iterator[Batch]:
        return self._table.batches(f"{self._table.id}::text = ANY ($1)", list(ids))

    def matching(self, where: str) -> Iterable[object]:
        return self._table.matching(where)

    def texts(self, ids: Sequence[str]) -> dict[str, str]:
        return self._table.texts(ids)

    def value_counts(self, column: str) -> Mapping[Any, int]:
        return self._table.value_counts(column)

    def filter_for(self, column: str, value: Any) -> str:
        return self._table.filter_for(column, value)

    def _statement(self, k: int, settings: Settings, where: str | None) -> str:
        table = self._table
        rows = table.rows(where)
        order = f"{table.vector} {self._operator} $1::{table.query_type}"
        if self._first and self._first.is_on_expression:
            by_index = ordering(table, self._first)
            if depth := settings.get(_RESCORE):
                inner = (
                    f"SELECT {table.id}, {table.column} FROM {rows} ORDER BY {by_index} LIMIT {int(depth)}"
                )
                rows = f"({inner}) AS shortlist"
            else:
                order = by_index
        return f"SELECT {table.id}::text FROM {rows} ORDER BY {order} LIMIT {k}"

    def searcher(self, k: int, settings: Settings, where: str | None) -> Search:
        statement = self._statement(k, settings, where)
        in_force = _in_force(settings)
        self._run("SELECT 1", settings=in_force)  # Refuses a value that is out of range.
        return lambda query: [
            row[0] for row in self._run(statement, self._table.literal(query), settings=in_force)
        ]

    def forced_searcher(self, k: int, settings: Settings, where: str | None) -> Search:
        return self.searcher(k, {**settings, **FORCED}, where)

    def bypasses(self, queries: Array, k: int, settings: Settings, where: str | None) -> set[Bypass | None]:
        if not self._first:
            return {None}
        explain = f"EXPLAIN (FORMAT JSON, COSTS OFF) {self._statement(k, settings, where)}"

        def plan(query: Array, settings: Settings) -> list[dict[str, Any]]:
            rows = self._run(explain, self._table.literal(query), settings=_in_force(settings))
            return plan_nodes(rows)

        forced = plan(queries[0], {**settings, **FORCED})
        return {bypass(self._indexes, plan(query, settings), forced) for query in queries}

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
        query = [f"PREPARE search AS {self._statement(k, settings, where)};"] if _RESCORE in settings else []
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

    def index_faults(self, queries: Array, *, falls_short: bool) -> list[IndexFault]:
        if not self._first:
            return []
        if (meant := self._meant_operator) and meant != self._operator:
            return [pgvector_faults.wrong_operator_class(self._table, self._first, meant)]
        dead = falls_short and pgvector_faults.dead_rows(self._table, self._indexes, queries)
        return [dead] if dead else []

    def inverted_lists(self) -> InvertedLists | None:
        return pgvector_faults.inverted_lists(self._table, self._indexes)

    def fix_for(self, cause: str, embedding: str) -> str:
        return pgvector_faults.fix_for(self._table, cause, embedding)


def _in_force(settings: Settings) -> dict[str, Any]:
    """Those that are PostgreSQL's."""
    return {name: value for name, value in settings.items() if name != _RESCORE}


STORE = PgvectorStore
