"""The shapes in which PostgreSQL's tables hold vectors, and the filters that `--each` makes for them."""

import json
import time
import uuid

import numpy as np
import pytest

import rankwise as rw
from rankwise.commands.audit import strategy
from tests.engines.stores import DIM, ITEMS, QUERIES, N, fill, postgres

TENANTS = ["large"] * 14 + ["o'brien\\ %s $1 --"] * 4 + ["small"] * 2


@pytest.fixture(scope="module")
def server():
    address, connection = postgres()
    with connection:
        yield address, connection


@pytest.fixture
def langchain(server):
    """The tables as langchain-postgres creates them, with two collections of two widths."""
    address, connection = server
    connection.execute(
        "CREATE SCHEMA chain; "
        "CREATE TABLE chain.langchain_pg_collection (uuid uuid PRIMARY KEY, name varchar, cmetadata json); "
        "CREATE TABLE chain.langchain_pg_embedding (id varchar PRIMARY KEY, collection_id uuid, "
        "embedding vector, document varchar, cmetadata jsonb)"
    )
    for name, vectors in (("wide/one", ITEMS[:200]), ("narrow", np.tile(ITEMS[:100, :8], (2, 1)))):
        connection.execute(
            "INSERT INTO chain.langchain_pg_collection VALUES (%s, %s)", [key := uuid.uuid4(), name]
        )
        with connection.cursor().copy("COPY chain.langchain_pg_embedding FROM STDIN") as copy:
            for row, vector in enumerate(vectors.tolist()):
                metadata = json.dumps({"tenant": TENANTS[row % 20], "year": row % 2})
                copy.write_row((uuid.uuid4(), key, str(vector), "text", metadata))
    yield f"{address}#chain.langchain_pg_embedding"
    connection.execute("DROP SCHEMA chain CASCADE")


def sizes(result):
    return [case.n_matching for case in result.cases]


def test_one_collection_of_langchain_is_audited_with_its_own_filters(langchain):
    with pytest.raises(rw.InputError, match="narrow and wide/one"):
        rw.audit(langchain)
    result = rw.audit(f"{langchain}/wide/one", queries=QUERIES[:5], each="tenant")
    assert sizes(result) == [200, 20, 40, 140] and {case.current.recall for case in result.cases} == {1}
    assert (
        result.cases[1].filter
        == """jsonb_path_match(cmetadata, '$.tenant == $value', '{"value": "small"}')"""
    )
    assert sizes(rw.audit(f"{langchain}/wide/one", n_queries=5, each="cmetadata.year")) == [200, 100, 100]


def test_a_fix_leaves_other_collections_alone(langchain, server):
    server[1].execute(
        "UPDATE chain.langchain_pg_embedding SET embedding = embedding - embedding WHERE "
        "cmetadata ->> 'tenant' = 'small'"
    )
    for cause in rw.audit(f"{langchain}/narrow", n_queries=5).causes:
        for statement in cause.fix.split(";\n"):
            server[1].execute(statement)
    assert [rw.audit(f"{langchain}/{name}", n_queries=5).n_items for name in ("narrow", "wide/one")] == [
        90,
        200,
    ]


@pytest.mark.parametrize("each", ["Tenant", "key", "extra.key"])
def test_each_takes_a_column_or_a_key_and_its_values_stay_text(server, each):
    address, connection = server
    fill(connection, "tenants", None)
    connection.execute('ALTER TABLE tenants ADD "Tenant" text, ADD extra json')
    connection.execute('UPDATE tenants SET "Tenant" = (%s::text[])[(id - 7) / 3 %% 20 + 1]', [TENANTS])
    connection.execute("""UPDATE tenants SET extra = json_build_object('key', "Tenant")""")
    assert sizes(rw.audit(f"{address}#tenants", n_queries=5, each=each)) == [N, 150, 300, 1050]
    with pytest.raises(rw.InputError, match="nothing"):
        rw.audit(f"{address}#tenants", each="nothing")


def test_an_array_of_reals_is_searched_through_its_index(server):
    address, connection = server
    arrays = [str(row).replace("[", "{").replace("]", "}") for row in ITEMS.tolist()]
    fill(connection, "reals", f"hnsw ((v::vector({DIM})) vector_l2_ops)", "real[]", arrays)
    result = rw.audit(f"{address}#reals", queries=QUERIES[:30], target=0.7)
    assert (result.measure, result.notes, result.under(0.9)) == ("l2", (), [])
    connection.execute(f"{result.cases[0].recommendation.code} DEALLOCATE ALL; RESET ALL")


def test_a_column_of_several_widths_is_audited_a_part_at_a_time(server):
    address, connection = server
    values = [str((row[:8] if at % 10 == 3 else row).tolist()) for at, row in enumerate(ITEMS)]
    fill(connection, "widths", "hnsw ((v::vector(8)) vector_l2_ops) WHERE topic = 3", "vector", values)
    connection.execute(
        f"CREATE INDEX ON widths USING hnsw ((v::vector({DIM})) vector_ip_ops) WHERE topic = 4"
    )
    with pytest.raises(rw.InputError, match="COLUMN=VALUE"):
        rw.audit(f"{address}#widths")
    for topic, width, measure in ((3, 8, "l2"), (4, DIM, "dot")):
        result = rw.audit(f"{address}#widths/topic={topic}", queries=QUERIES[:20, :width], target=0.5)
        assert (result.n_items, result.measure, result.under(0.9)) == (N // 10, measure, [])


def test_the_index_of_a_table_that_inherits_is_found(server):
    address, connection = server
    connection.execute("DROP TABLE IF EXISTS ancestor CASCADE")
    fill(connection, "heir", "hnsw (v vector_l2_ops) WITH (m = 4, ef_construction = 16)")
    connection.execute("CREATE TABLE ancestor (LIKE heir); ALTER TABLE heir INHERIT ancestor")
    assert "heir" in rw.audit(f"{address}#ancestor", n_queries=5, target=0.1).index.description


@pytest.mark.parametrize("kind", ["vector", "bit"])
def test_row_level_security_gets_iterative_scans_and_an_idle_timeout_does_no_harm(server, kind, monkeypatch):
    address, connection = server
    queries = QUERIES > 0 if kind == "bit" else QUERIES
    bits = ["".join(row) for row in np.where(ITEMS > 0, "1", "0")] if kind == "bit" else None
    operators = "bit_hamming_ops" if bits else "vector_l2_ops"
    fill(connection, "secured", f"hnsw (v {operators})", f"{kind}({DIM})", bits)
    connection.execute(
        "CREATE ROLE tenant LOGIN PASSWORD 'x' IN ROLE pg_read_all_data; "
        "ALTER ROLE tenant SET idle_in_transaction_session_timeout = '200ms'; "
        "ALTER TABLE secured ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON secured USING (topic < 2)"
    )
    exact = strategy.exact_neighbours
    monkeypatch.setattr(strategy, "exact_neighbours", lambda *given: time.sleep(0.3) or exact(*given))
    try:
        result = rw.audit(
            f"{address.replace('postgres@', 'tenant:x@')}#secured",
            queries=queries,
            target=0.85,
            settings=["hnsw.scan_mem_multiplier=1.5"],
        )
    finally:
        connection.execute("DROP ROLE tenant")
    advised = result.recommendation.settings
    assert (result.n_items, result.causes) == (N // 5, ()) and result.cases[0].current.recall < 0.85
    assert (advised["hnsw.iterative_scan"], advised["hnsw.scan_mem_multiplier"]) == ("relaxed_order", 1.5)
