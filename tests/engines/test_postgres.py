"""What an audit may approve in PostgreSQL, and how it behaves beside other sessions."""

import threading
import time

import numpy as np
import psycopg
import pytest

import rankwise as rw
from rankwise.commands.audit import strategy
from rankwise.engines.pgvector import PgvectorStore
from rankwise.engines.pgvector_table import VectorTable
from tests.engines.stores import DIM, IDS, ITEMS, QUERIES, TOPICS, N, fill, postgres, relay

GRAPH = "hnsw (v vector_l2_ops) WITH (m = 8, ef_construction = 32)"


def recall_of(search, passing=None):
    rows, hits = np.arange(N) if passing is None else np.flatnonzero(passing), 0
    for query in QUERIES:
        exact = IDS[rows[np.argsort(((ITEMS[rows] - query) ** 2).sum(axis=1))[:10]]]
        hits += len(set(exact.tolist()) & {int(row[0]) for row in search(query.tolist())})
    return hits / 10 / len(QUERIES)


def searching(connection, table, where="true"):
    return lambda query: connection.execute(
        f"SELECT id FROM {table} WHERE {where} ORDER BY v <-> '{query}' LIMIT 10"
    )


def notes_of(result):
    return {note.code: note.message for note in result.notes}


def before_the_searches(monkeypatch, action):
    """Once the rows are read, which is when an audit finds the exact answers."""
    exact_neighbours = strategy.exact_neighbours

    def acting(*arguments):
        action()
        return exact_neighbours(*arguments)

    monkeypatch.setattr(strategy, "exact_neighbours", acting)


@pytest.fixture(scope="module")
def server():
    address, connection = postgres()
    fill(connection, "served", GRAPH)
    with connection:
        yield address, connection


@pytest.fixture
def application(server):
    """The address of a role that is no superuser, and whose settings go with it."""
    address, connection = server
    connection.execute("DROP ROLE IF EXISTS application; CREATE ROLE application LOGIN PASSWORD 'x'")
    connection.execute("GRANT pg_read_all_data TO application")
    yield address.replace("postgres@", "application:x@")
    connection.execute("DROP ROLE application")


def test_one_block_of_code_gives_new_connections_the_recall_of_every_case(application):
    filters = {"topic < 5": TOPICS < 5, "topic > 2": TOPICS > 2}
    result = rw.audit(
        f"{application}#served",
        queries=QUERIES,
        where=list(filters),
        target=0.85,
        settings=["hnsw.ef_search=10"],
    )
    worst = min(result.cases, key=lambda case: case.current.recall)
    assert worst.filter == "topic < 5" and result.summary.startswith("With the filter `topic < 5`")
    assert "hnsw.ef_search = 10" in result.summary and "keep" not in result.summary
    advice = result.to_dict()["recommendation"]
    assert all(case.recommendation.settings == advice["settings"] for case in result.cases)
    with psycopg.connect(application, autocommit=True) as pasted_into:
        pasted_into.execute(advice["code"])
        with psycopg.connect(application) as later:
            for connection in (pasted_into, later):
                for case in result.cases:
                    search = searching(connection, "served", case.filter or "true")
                    assert recall_of(search, filters.get(case.filter)) == pytest.approx(case.chosen.recall)
                    assert case.chosen.recall >= 0.85


def test_code_is_given_for_the_servers_own_default(server):
    result = rw.audit(f"{server[0]}#served", queries=QUERIES[:30], target=0.7)
    assert "keep" in result.summary and "SET hnsw.ef_search = 40;" in result.recommendation.code


@pytest.mark.parametrize(
    "index",
    [
        f"hnsw ((v::halfvec({DIM})) halfvec_l2_ops)",
        f"hnsw ((binary_quantize(v)::bit({DIM})) bit_hamming_ops)",
    ],
)
def test_the_code_for_an_index_on_an_expression_holds_the_query(server, application, index):
    fill(server[1], "expressed", index)
    result = rw.audit(f"{application}#expressed", queries=QUERIES, measure="l2", target=0.6)
    with psycopg.connect(application, autocommit=True) as connection:
        connection.execute(result.recommendation.code)
        recall = recall_of(lambda query: connection.execute(f"EXECUTE search_1('{query}')"))
        plan = connection.execute(f"EXPLAIN EXECUTE search_1('{[1] * DIM}')").fetchall()
    # Ties among bits are broken as the index breaks them, in both.
    assert recall == pytest.approx(result.cases[0].chosen.recall) and recall >= 0.6
    assert "Index Scan" in str(plan)


def test_where_the_planner_skips_the_index_the_lower_recall_counts(server):
    address, connection = server
    where, passing = "topic % 10 = 6", TOPICS == 6
    result = rw.audit(f"{address}#served", queries=QUERIES, where=where, target=0.85)
    case = result.cases[1]
    assert case.current.recall_as_planned == recall_of(searching(connection, "served", where), passing) == 1
    with connection.transaction():
        connection.execute("SET LOCAL enable_seqscan = off")
        search = searching(connection, "served", where)
        assert case.current.recall == pytest.approx(recall_of(search, passing))
        # The advice holds when the index is used, too.
        connection.execute(case.recommendation.code.replace("SET ", "SET LOCAL "))
        assert case.chosen.recall == pytest.approx(recall_of(search, passing)) and case.chosen.recall >= 0.85
    assert case.current.recall < 0.7 and len(result.under(0.7)) == 1


def test_settings_that_work_only_by_dropping_the_index_are_not_advised(server, monkeypatch):
    # With so few candidates and tuples to scan, only a plan without the index can fill a list.
    monkeypatch.setattr("rankwise.engines.pgvector._EF_SEARCH", (20, 40))
    options = {"where": "id % 100 = 7", "settings": ["hnsw.max_scan_tuples=1"], "target": 0.8}
    result = rw.audit(f"{server[0]}#served", queries=QUERIES[:50], **options)
    assert [trial.recall_as_planned for trial in result.cases[1].sweep] == [1]
    assert result.recommendation.settings is None and "B-tree" in result.recommendation.reason


def test_a_plan_by_an_index_on_the_filters_column_counts(server):
    result = rw.audit(f"{server[0]}#served", queries=QUERIES, where="id < 67", target=0.8)
    current = result.cases[1].current
    assert current.recall == 1 and current.recall_by_index < 0.5 and not result.under(0.8)
    assert "served_pkey" in notes_of(result)["index_unused"]


def test_every_querys_plan_is_checked(server, monkeypatch):
    bypasses, planned = PgvectorStore.bypasses, []
    monkeypatch.setattr(
        PgvectorStore,
        "bypasses",
        lambda store, some, *rest: planned.extend(some) or bypasses(store, some, *rest),
    )
    rw.audit(f"{server[0]}#served", queries=QUERIES, target=0.1)
    assert sorted(map(tuple, planned)) == sorted(map(tuple, QUERIES))


@pytest.mark.parametrize("index", [None, "hnsw (v vector_l2_ops) WHERE topic = 1"])
def test_no_gate_passes_where_no_index_is_used(server, index, cli, tmp_path):
    fill(server[1], "scanned", index)
    np.save(tmp_path / "queries.npy", QUERIES[:5])
    command = ["audit", f"{server[0]}#scanned", "--queries", tmp_path / "queries.npy"]
    advice = cli(*command, "--json").json["recommendation"]
    assert advice["settings"] is advice["code"] is None
    outcome = cli(*command, "--fail-under", 0.95)
    assert outcome.code == 2 and "index" in outcome.err and "no setting" in outcome.out


def test_an_index_is_found_below_views_that_nest_and_rename(server):
    address, connection = server
    connection.execute("CREATE VIEW renaming AS SELECT id, v AS embedding FROM served")
    try:
        connection.execute("CREATE VIEW nesting AS SELECT * FROM renaming")
        result = rw.audit(f"{address}#nesting", queries=QUERIES[:5], target=0.1)
    finally:
        connection.execute("DROP VIEW renaming CASCADE")
    assert result.measure == "l2" and not {"no_index", "index_unused"} & set(notes_of(result))


def test_no_lock_is_held_between_statements(server, monkeypatch):
    address, connection = server
    bypasses, n_locked = PgvectorStore.bypasses, []

    def lock():
        with connection.transaction():
            n_locked.append(connection.execute("LOCK served NOWAIT"))

    before_the_searches(monkeypatch, lock)
    monkeypatch.setattr(PgvectorStore, "bypasses", lambda *given: (bypasses(*given), lock())[0])
    rw.audit(f"{address}#served", queries=QUERIES, where="topic < 5", target=0.1)
    assert len(n_locked) == 5


def test_the_long_read_gives_way_to_alter_table(server, monkeypatch):
    address, connection = server
    monkeypatch.setattr("rankwise.engines.postgres.BATCH_ROWS", 100)
    monkeypatch.setattr("rankwise.engines.postgres._SECONDS_BETWEEN_LOOKS", 0)
    decoded, batches = VectorTable._decoded, []
    with psycopg.connect(address, autocommit=True) as other:
        altering = threading.Thread(
            target=other.execute, args=["ALTER TABLE served ALTER topic SET DEFAULT 0"]
        )

        def reading(store, values):
            batches.append(values)
            altering.start()
            while not connection.execute("SELECT pg_blocking_pids(%s)", [other.info.backend_pid]).fetchone()[
                0
            ]:
                time.sleep(0.01)
            return decoded(store, values)

        monkeypatch.setattr(VectorTable, "_decoded", reading)
        with pytest.raises(rw.InputError, match="gave way"):
            rw.audit(f"{address}#served", queries=QUERIES)
        altering.join()
    assert len(batches) == 1


@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO busy SELECT -id, topic, text, v FROM busy WHERE topic < 3",
        "DELETE FROM busy WHERE topic = 1",
        "UPDATE busy SET v = v + v WHERE topic = 1",
        "UPDATE busy SET topic = 9 WHERE topic = 1",
    ],
)
def test_rows_that_change_during_an_audit_are_named_as_the_cause(server, change, monkeypatch):
    fill(server[1], "busy", "ivfflat (v vector_l2_ops) WITH (lists = 2)")
    before_the_searches(monkeypatch, lambda: server[1].execute(change))
    with pytest.raises(rw.InputError, match="during the audit"):
        rw.audit(f"{server[0]}#busy", queries=QUERIES[:20], where="topic < 5", target=0.1)


def test_a_trickle_of_new_rows_gets_a_note(server, monkeypatch):
    fill(server[1], "busy", "ivfflat (v vector_l2_ops) WITH (lists = 1)")
    insert = f"INSERT INTO busy VALUES (0, 0, '', '{(QUERIES[0] * 1.4).tolist()}')"
    before_the_searches(monkeypatch, lambda: server[1].execute(insert))
    result = rw.audit(f"{server[0]}#busy", queries=QUERIES, target=0.1)
    assert 0.995 <= result.cases[0].current.recall < 1 and "rows_changed" in notes_of(result)


def test_a_backend_that_stalls_is_given_up(server, monkeypatch):
    """The server may run elsewhere, so a relay of ours stands still in its place."""
    address, connection = server
    monkeypatch.setattr("rankwise.engines.postgres._STATEMENT_SECONDS", 0.5)
    monkeypatch.setattr("rankwise.engines.postgres.CONNECT_SECONDS", 1)
    host, port = connection.info.host, connection.info.port
    with relay(f"{host}/.s.PGSQL.{port}" if host.startswith("/") else (host, port)) as (ours, stall):
        before_the_searches(monkeypatch, stall)
        through = f"{address}{'&' if '?' in address else '?'}host=127.0.0.1&port={ours}"
        with pytest.raises(rw.InputError, match=r"no answer within 1\.5 s"):
            rw.audit(f"{through}#served", queries=QUERIES)
