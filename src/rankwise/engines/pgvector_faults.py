"""What can be wrong with pgvector's indexes, shown by statements that only read, and the SQL of each fix."""

import re
from collections.abc import Sequence

from rankwise.data.arrays import Array
from rankwise.engines.pgvector_indexes import FORCED, MEASURES, VectorIndex, ordering, plan_nodes
from rankwise.engines.pgvector_table import VectorTable
from rankwise.engines.store import IndexFault, InvertedLists
from rankwise.wording import percent

_CANDIDATES = 40
_MOST_DEAD = 0.2
"""The share of an index's candidates that may be deleted rows. Autovacuum starts at about that."""
_MOST_INDEXED_DIMENSIONS = 2000
_PLAIN_CAST = re.compile(r"""\(*("[^"]+"|\w+)\)?::[\w.]*(vector|halfvec)\(\d+\)\)*""")
_STATISTICS = """
SELECT pg_is_in_recovery(), reltuples::float8, pg_stat_get_dead_tuples(indrelid)
FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = $1::oid AND relname = $2"""
_ITERATIVE_SCANS = "SELECT name FROM pg_settings WHERE name ~ '^(hnsw|ivfflat)[.]iterative_scan'"


def _one_pass(table: VectorTable) -> dict[str, object]:
    """Returns the settings under which a search takes the index's first candidates, and no others."""
    return FORCED | {name: "off" for (name,) in table.session.run(_ITERATIVE_SCANS)}


def _operator_class(table: VectorTable, kind: str, operator: str) -> str:
    measure = MEASURES[operator]
    prefix = "" if table.extension_schema == "public" else f"{table.extension_schema}."
    return f"{prefix}{kind}_{'ip' if measure == 'dot' else measure}_ops"


def missing_index_advice(table: VectorTable, operator: str) -> str:
    """Returns how to build an index, in a sentence or two."""
    ((width,),) = table.session.run(
        "SELECT atttypmod FROM pg_attribute WHERE attrelid = $1::oid AND attname = $2",
        table.oid,
        table.column_name,
    )
    operators = _operator_class(table, table.type, operator)
    if table.type == "vector" and width > _MOST_INDEXED_DIMENSIONS:
        operators = _operator_class(table, "halfvec", operator)
        return f"Build one with CREATE INDEX … USING hnsw (({table.column}::halfvec({width})) {operators})."
    if width > 0:
        return f"Build one with CREATE INDEX … USING hnsw ({table.column} {operators})."
    if table.is_langchains:
        return (
            "LangChain's queries use no index on an expression, and any other needs a column with a width. "
            f"Keep each width in a database of its own, ALTER the column's TYPE to vector(WIDTH), and CREATE "
            f"INDEX … USING hnsw ({table.column} {operators})."
        )
    partial = f" WHERE {table.scope}" if table.scope else ""
    expression = f"({table.column}::{table.type}(WIDTH))"
    return f"Build one with CREATE INDEX … USING hnsw ({expression} {operators}){partial}."


def wrong_operator_class(table: VectorTable, index: VectorIndex, operator: str) -> IndexFault:
    """Returns the fault of an index that cannot serve `operator`."""
    # The index's table may lie below a view, under another name for the column.
    target = table.table if table.oid == index.table_oid else table.session.quoted(index.schema, index.table)
    operators = _operator_class(table, index.operator_class.partition("_")[0], operator)
    key = f"({index.expression})" if index.is_on_expression else index.expression
    partial = f" WHERE {index.predicate}" if index.predicate else ""
    return IndexFault(
        "index_unused",
        f"A search by {MEASURES[operator]} ({operator}) scans all rows, since the index {index.name} is "
        f"built with {index.operator_class} and serves only {index.operator}.",
        f"Unless your queries order by {index.operator}, as those below do, build one with {operators}.",
        f"CREATE INDEX ON {target} USING hnsw ({key} {operators}){partial};",
    )


def dead_rows(table: VectorTable, indexes: Sequence[VectorIndex], queries: Array) -> IndexFault | None:
    """Returns the fault if deleted rows take the places of a graph's candidates.

    The statistics alone do not show it, as most updates leave the index alone. Nor do short scans alone,
    which a broken graph gives too.
    """
    session = table.session
    n_dead = {}
    is_replica = False
    for index in (one for one in indexes if one.method == "hnsw"):
        ((is_replica, n_live, count),) = session.run(_STATISTICS, index.table_oid, index.name)
        # A replica counts no dead rows. A small graph, as of one partition, has few candidates anyway.
        if n_live >= _CANDIDATES and (is_replica or count >= _MOST_DEAD / 2 * n_live):
            n_dead[index] = count
    if not (graphs := list(n_dead)):
        return None
    settings = _one_pass(table) | {"hnsw.ef_search": _CANDIDATES}
    rows = table.rows(graphs[0].predicate)
    explain = f"EXPLAIN (ANALYZE, FORMAT JSON) SELECT FROM {rows} ORDER BY {ordering(table, graphs[0])}"
    live: dict[VectorIndex, list[float]] = {}
    for query in queries:
        for node in plan_nodes(session.run(explain, table.literal(query), settings=settings)):
            for graph in (one for one in graphs if one.name == node.get("Index Name")):
                live.setdefault(graph, []).append(node["Actual Rows"] + node.get("Rows Removed by Filter", 0))
    means = {graph: sum(counts) / len(counts) for graph, counts in live.items()}
    clogged = [graph for graph, mean in means.items() if mean < (1 - _MOST_DEAD) * _CANDIDATES]
    if not clogged:
        return None
    worst = min(clogged, key=lambda graph: means[graph])
    counted = "" if is_replica else f" PostgreSQL counts {n_dead[worst]:,} dead rows in its table."
    return IndexFault(
        "dead_rows",
        f"Deleted or replaced rows take {percent(1 - means[worst] / _CANDIDATES)} of the candidates that the "
        f"index {worst.name} finds.{counted}",
        "Vacuum the table, once any old transaction has ended.",
        "\n".join(dict.fromkeys(f"VACUUM {session.quoted(one.schema, one.table)};" for one in clogged)),
    )


def inverted_lists(table: VectorTable, indexes: Sequence[VectorIndex]) -> InvertedLists | None:
    """Returns the lists of an IVFFlat index, if it holds just the rows that are audited, as they are."""
    session = table.session
    if len(indexes) != 1 or table.type == "bit":
        return None
    (index,) = indexes
    if index.method != "ivfflat" or index.predicate or index.table_oid != table.oid:
        return None
    if index.is_on_expression and not _PLAIN_CAST.fullmatch(index.expression):
        return None
    if session.run("SELECT row_security_active($1::oid)", table.oid) == [(True,)]:
        return None
    if table.scope and session.run(f"SELECT FROM {table.table} WHERE ({table.scope}) IS NOT TRUE LIMIT 1"):
        return None
    settings = _one_pass(table) | {"ivfflat.probes": 1}
    # With no LIMIT, a scan of one probe gives its whole list.
    statement = (
        "SELECT count(*), count(*) FILTER (WHERE id = ANY ($2)) FROM "
        f"(SELECT {table.id}::text AS id FROM {table.table} ORDER BY {ordering(table, index)}) AS list"
    )

    def probe(query: Array, ids: Sequence[str]) -> tuple[int, int]:
        ((n_rows, n_held),) = session.run(statement, table.literal(query), list(ids), settings=settings)
        return n_rows, n_held

    fix = f"REINDEX INDEX CONCURRENTLY {session.quoted(index.schema, index.name)};"
    return InvertedLists(index.lists, probe, fix)


def fix_for(table: VectorTable, cause: str, embedding: str) -> str:
    """Returns SQL that removes a fault of the data from the rows in scope."""
    name = table.table
    rebuild = f"VACUUM {name};\nREINDEX TABLE {name};"
    ((kind,),) = table.session.run("SELECT relkind::text FROM pg_class WHERE oid = $1::oid", table.oid)
    if kind in "vm" or (table.type == "bit" and cause != "duplicates"):  # A view's rows are made elsewhere.
        return ""
    if cause == "zero_vectors":
        return f"DELETE FROM {table.rows(f'{table.norm} = 0')};\nVACUUM {name};"
    if cause == "uneven_lengths":
        unit = f"l2_normalize({table.vector}){'::real[]' * table.is_array}"
        return f"UPDATE {name} SET {table.column} = {unit}{table.where()};\n{rebuild}"
    if cause == "duplicates":
        # Rows that differ in anything but their key and their dates may be meant, as for two tenants.
        alike = ", ".join(f"{column}::text" for column in table.content)
        return (
            f"DELETE FROM {name} WHERE (tableoid, ctid) IN (SELECT tableoid, ctid FROM (\n"
            f"  SELECT tableoid, ctid, row_number() OVER (PARTITION BY {alike} ORDER BY {table.id}) AS copy\n"
            f"  FROM {table.rows(f'{table.column} IS NOT NULL')}) AS copies WHERE copy > 1);\n{rebuild}"
        )
    return _embedding_again(table, embedding) if cause == "stale_vectors" and table.text else ""


def _embedding_again(table: VectorTable, embedding: str) -> str:
    """Returns Python inside a comment of SQL, so that the block around it still runs as pasted."""
    has_text = f"{table.text}::text ~ '[^[:space:]]'"
    select = f"SELECT {table.id}::text, {table.text}::text FROM {table.rows(has_text)}"
    update = f"UPDATE {table.table} SET {table.column} = $1::real[] WHERE {table.id} = $2"
    python = (
        "import psycopg\n"
        "with psycopg.connect(address, cursor_factory=psycopg.RawCursor) as connection:\n"
        f"    ids, texts = map(list, zip(*connection.execute({select!r})))\n"
        + "".join(f"    {line}\n" for line in embedding.splitlines())
        + f"    connection.cursor().executemany({update!r}, zip(vectors.tolist(), ids))\n"
    )
    # Only a name, inside a string, can hold what would end the comment or open another.
    python = python.replace("*/", r"\x2a/").replace("/*", r"/\x2a")
    return (
        f"/* SQL cannot embed. Run this in Python, with the `address` of a role that may write:\n{python}*/"
    )
