"""The vector indexes of a PostgreSQL table, and the plans that use them or pass them by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import psycopg

from rankwise.engines.pgvector_table import VectorTable
from rankwise.engines.store import Bypass

MEASURES = {"<=>": "cosine", "<->": "l2", "<#>": "dot", "<+>": "l1", "<~>": "hamming", "<%>": "jaccard"}
FORCED = {"enable_sort": "off", "enable_seqscan": "off", "jit": "off"}
"""Any plan but the index's must sort. The price put on that would otherwise start the JIT compiler."""

# A table may be served by the indexes of its partitions, and a view by those of its tables. Plans name all
# of those ($3), but for a partial index and one on an expression.
_INDEXES = """
SELECT c.relname, m.amname, o.oprname, pg_get_indexdef(c.oid, 1, true), i.indexprs IS NOT NULL,
       pg_get_expr(i.indpred, i.indrelid, true), c.reloptions, t.relname, n.nspname, t.oid, oc.opcname
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am m ON m.oid = c.relam
JOIN pg_class t ON t.oid = i.indrelid JOIN pg_opclass oc ON oc.oid = i.indclass[0]
JOIN pg_amop ao ON ao.amopfamily = oc.opcfamily AND ao.amoppurpose = 'o'
JOIN pg_operator o ON o.oid = ao.amopopr JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attname = $2
WHERE c.oid = ANY ($3::text[]::regclass[])
   OR i.indisvalid AND m.amname IN ('hnsw', 'ivfflat') AND i.indrelid IN (
    SELECT $1::oid UNION SELECT relid FROM pg_partition_tree($1::oid)
    UNION SELECT refobjid FROM pg_depend JOIN pg_rewrite r ON r.oid = objid AND classid = r.tableoid
          JOIN pg_class v ON v.oid = r.ev_class WHERE v.oid = $1::oid AND v.relkind = 'v')
  AND (i.indkey[0] = a.attnum OR i.indexprs::text ~ (':varattno ' || a.attnum || ' '))
ORDER BY i.indrelid <> $1::oid, 1"""


@dataclass(frozen=True)
class VectorIndex:
    name: str
    method: str
    operator: str
    expression: str
    is_on_expression: bool
    predicate: str | None
    options: list[str] | None
    table: str
    schema: str
    table_oid: int
    operator_class: str

    @property
    def ordering(self) -> tuple[str, str]:
        """What it orders by. The tables under a view may each have their own name for the column."""
        return self.expression if self.is_on_expression else "", self.operator

    @property
    def lists(self) -> int:
        return int(dict(option.split("=") for option in self.options or ()).get("lists", 100))


def operators_of(table: VectorTable) -> tuple[str, ...]:
    """Returns the operators that can order the column itself."""
    return ("<~>", "<%>") if table.type == "bit" else ("<=>", "<->", "<#>", "<+>")


def find_indexes(table: VectorTable, meant: str | None) -> list[VectorIndex]:
    """Returns the index that fits the measure best, and then the others that order rows as it does."""
    planned = [name for operator in operators_of(table) for name in _planned_indexes(table, operator)]
    rows = table.session.run(_INDEXES, table.oid, table.column_name, planned)
    indexes = [VectorIndex(*row) for row in rows if row[2] in MEASURES]
    if table.is_langchains:  # Its queries order by the bare column.
        indexes = [one for one in indexes if not one.is_on_expression]

    def serves_other_rows(one: VectorIndex) -> bool:
        if not (one.predicate and table.scope):
            return False
        return not table.session.run(f"SELECT FROM {table.rows(one.predicate)} LIMIT 1")

    indexes = [one for one in indexes if not serves_other_rows(one)]
    indexes.sort(key=lambda one: (MEASURES[one.operator] != meant, bool(one.predicate), one.is_on_expression))
    return [one for one in indexes if one.ordering == indexes[0].ordering]


def _planned_indexes(table: VectorTable, operator: str) -> list[str]:
    """Returns the full names of the indexes by which the planner can order the column under this operator."""
    order = f"{table.vector} {operator} (SELECT NULL::{table.query_type})"
    explain = f"EXPLAIN (VERBOSE, FORMAT JSON) SELECT FROM {table.rows()} ORDER BY {order} LIMIT 1"
    try:
        nodes = plan_nodes(table.session.run(explain, settings=FORCED))
    except psycopg.errors.UndefinedFunction:  # An operator that this version of pgvector lacks.
        return []
    return [table.session.quoted(node["Schema"], node["Index Name"]) for node in nodes if "Order By" in node]


def ordering(table: VectorTable, index: VectorIndex) -> str:
    """Returns what to order by, for the index to serve the query $1."""
    query = f"$1::{table.query_type}"
    if index.is_on_expression:  # It serves only its own expression, which the query must go through too.
        same = f"(SELECT {index.expression} FROM (SELECT {query} AS {table.column}) AS query)"
        return f"{index.expression} {index.operator} {same}"
    return f"{table.column} {index.operator} {query}"


def plan_nodes(explained: list[Any]) -> list[dict[str, Any]]:
    """Returns all nodes in the rows of an EXPLAIN (FORMAT JSON)."""

    def below(plan: dict[str, Any]) -> list[dict[str, Any]]:
        return [plan, *(node for part in plan.get("Plans", ()) for node in below(part))]

    return below(explained[0][0][0]["Plan"])


def bypass(
    indexes: Sequence[VectorIndex], planned: list[dict[str, Any]], forced: list[dict[str, Any]]
) -> Bypass | None:
    """Returns why the `planned` nodes do not use the indexes, or None if they do."""
    names = {one.name for one in indexes}
    tables = {one.table for one in indexes}
    # Counted, since the planner may use the index of one partition and scan another.
    used, usable = (sum(node.get("Index Name") in names for node in plan) for plan in (planned, forced))
    if used >= max(usable, 1):
        return None
    if not usable:
        predicate = indexes[0].predicate
        partial = f"it is partial, and serves only queries with WHERE {predicate}"
        return Bypass(partial if predicate else "it cannot serve this query", can_force=False)
    scanned = {node["Relation Name"] for node in planned if node["Node Type"] == "Seq Scan"}
    others = [node["Index Name"] for node in planned if "Index Cond" in node]
    if others and not scanned & tables:
        return Bypass(f"the planner takes the index {others[-1]} for the filter", by_filter_index=True)
    return Bypass("the planner expects a full scan to be cheaper")
