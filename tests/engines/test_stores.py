"""One battery over every engine, and then what is particular to PostgreSQL."""

from dataclasses import replace

import chromadb
import numpy as np
import pytest

import rankwise as rw
from rankwise.commands.audit import strategy
from rankwise.dataset.readers.collections import read_collection
from rankwise.engines.snapshot import open_store
from rankwise.engines.store import StoreOptions
from tests.engines.stores import (
    BUILDERS,
    DIM,
    IDS,
    ITEMS,
    OTHER_QUERIES,
    QUERIES,
    TOPICS,
    N,
    chroma,
    chroma_server,
    fill,
    lancedb,
    loopback_port,
    postgres,
    relay,
)


@pytest.fixture(scope="module", params=[*BUILDERS, chroma_server])
def built(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    if request.param is chroma_server:
        with chroma_server(folder) as port:
            yield chroma(folder, port)
    else:
        yield replace(request.param(folder), folder=folder)


@pytest.fixture(scope="module")
def audited(built):
    return rw.audit(built.address, queries=QUERIES, where=built.where, target=0.85)


def recount(built, queries, is_filtered, code=""):
    rows, hits = np.flatnonzero(TOPICS == 6) if is_filtered else np.arange(N), 0
    for query in queries:
        exact = IDS[rows[np.argsort(((ITEMS[rows] - query) ** 2).sum(axis=1))[:10]]]
        hits += len(set(exact.tolist()) & set(built.search(query, is_filtered, code)))
    return hits / 10 / len(queries)


def codes_of(result):
    return {note.code for note in result.notes}


def test_a_store_is_data_in_the_order_of_its_ids(built):
    collection = read_collection(built.address)
    assert collection.ids.texts() == list(map(str, IDS))
    assert np.array_equal(collection.rows.read(0, N), ITEMS)


def test_recall_equals_a_recount_through_the_client(built, audited):
    assert [case.n_matching for case in audited.cases] == ([N, N // 10] if built.where else [N])
    for case in audited.cases:
        as_planned = case.current.recall_as_planned or case.current.recall
        assert as_planned == pytest.approx(recount(built, QUERIES, bool(case.filter)))


def test_the_code_to_paste_gets_what_was_promised(built, audited):
    advice = audited.recommendation
    if audited.engine == "qdrant":  # Its local mode is exact by design.
        assert advice.settings is advice.code is None and audited.under(1) == []
        return
    for case in audited.cases:
        # What lasts beyond a connection of PostgreSQL is tested with a role of its own.
        code = case.recommendation.code if audited.engine == "pgvector" else advice.code
        promised = case.chosen or case.current
        as_planned = promised.recall_as_planned or promised.recall
        assert recount(built, QUERIES, bool(case.filter), code) == pytest.approx(as_planned)
        if audited.engine == "chroma" and case.current.bound < 0.85:
            assert advice.settings is None and "cannot vary ef_search" in advice.reason
        else:
            assert promised.settings == (advice.settings or {}) and promised.n_queries == len(QUERIES)
            assert recount(built, OTHER_QUERIES, bool(case.filter), code) >= 0.85


def test_an_audit_changes_no_file(built):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in built.folder.rglob("*")}

    before = files() if built.folder else None
    assert "sampled_queries" in codes_of(rw.audit(built.address, n_queries=5, target=0.1))
    assert before is None or files() == before


def test_mistakes_get_one_message(built, audited, cli):
    for arguments in (
        [f"{built.address}x"],
        [built.address, "--where", "no such"],
        [built.address, "--set", "x=1"],
        *([built.address, "--set", f"{name}=much"] for name in audited.cases[0].current.settings),
    ):
        outcome = cli("audit", *arguments)
        assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1), outcome.err


@pytest.mark.parametrize("scheme", ["faiss", "lancedb", "chroma", "qdrant", "milvus"])
def test_a_missing_path_is_not_created(scheme, tmp_path, cli):
    assert cli("audit", f"{scheme}:{tmp_path}/missing").code == cli("audit", f"{scheme}:{tmp_path}").code == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("is_listening", [False, True])
@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:hunter2@127.0.0.1:{}/db?connect_timeout=2#docs",
        "chroma:http://127.0.0.1:{}?token=hunter2#docs",
        "qdrant:http://127.0.0.1:{}?api_key=hunter2#docs",
        "milvus:http://me:hunter2@127.0.0.1:{}#docs",
    ],
)
def test_a_store_that_does_not_answer_gets_one_message(address, is_listening, cli, monkeypatch):
    for engine in ("chroma", "qdrant", "milvus"):
        monkeypatch.setattr(f"rankwise.engines.{engine}.CONNECT_SECONDS", 0.5)
    with loopback_port(is_listening) as port:
        outcome = cli("audit", address.format(port))
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1), outcome.err
    assert f"127.0.0.1:{port}" in outcome.err and "hunter2" not in outcome.err


def test_a_key_from_the_environment_is_never_shown(cli, monkeypatch):
    # The client refuses a header with a line break in it, and quotes the header.
    monkeypatch.setenv("QDRANT_API_KEY", "hunter2\nhunter3\n")
    with loopback_port(is_listening=True) as port:
        outcome = cli("audit", f"qdrant:http://127.0.0.1:{port}")
    assert outcome.code == 2 and "header" in outcome.err and "hunter" not in outcome.err


def test_a_chroma_server_that_stalls_or_is_written_to(tmp_path, monkeypatch):
    exact_neighbours = strategy.exact_neighbours
    monkeypatch.setattr("rankwise.engines.chroma._ANSWER_SECONDS", 2)
    with chroma_server(tmp_path) as port, relay(("127.0.0.1", port)) as (ours, stall):
        chroma(tmp_path, port)
        client = chromadb.HttpClient(
            "127.0.0.1", port, settings=chromadb.Settings(anonymized_telemetry=False)
        )
        collection = client.get_collection("docs", embedding_function=None)
        for action, message in (
            (lambda: collection.delete(where={"topic": 1}), "during the audit"),
            (stall, "no answer within 2 s"),
        ):
            monkeypatch.setattr(
                strategy, "exact_neighbours", lambda *given, act=action: (act(), exact_neighbours(*given))[1]
            )
            with pytest.raises(rw.InputError, match=message):
                rw.audit(f"chroma:http://127.0.0.1:{ours}", queries=QUERIES[:20])


def test_rows_are_counted_and_a_servers_can_be_read_again(built):
    with open_store(built.address, StoreOptions()) as store:
        assert store.count() == N
        if store.engine in ("pgvector", "chroma", "qdrant", "milvus"):
            ((ids, vectors),) = store.reread(["10", "11", "7"])
            found = dict(zip(map(int, ids), vectors.tolist(), strict=True))
            assert found == {7: ITEMS[0].tolist(), 10: ITEMS[1].tolist()}


def test_a_table_of_lancedb_without_an_index_passes_no_gate(tmp_path):
    result = rw.audit(lancedb(tmp_path, has_index=False).address, queries=QUERIES[:5])
    assert result.recommendation.settings is None and result.summary.startswith(
        "There is no approximate index"
    )
    with pytest.raises(rw.InputError, match="no index"):
        result.under(0.95)


def test_a_role_that_only_reads_is_enough_and_its_password_is_never_shown(cli, tmp_path):
    address, connection = postgres()
    fill(connection, "guarded", "hnsw (v vector_cosine_ops)")
    connection.execute("INSERT INTO guarded VALUES (1, 0, '', NULL), (2, 0, '', array_fill(0, ARRAY[24]))")
    connection.execute("DROP ROLE IF EXISTS only_reads; CREATE ROLE only_reads LOGIN PASSWORD 'hunter2'")
    connection.execute("GRANT SELECT ON guarded TO only_reads")
    store, report = f"{address.replace('postgres@', 'only_reads:hunter2@')}#guarded", tmp_path / "report.html"
    for command in (["audit", store], ["compare", store, store, "-k", 5]):
        outcome = cli(*command, "--n-queries", 20, "--json", "--html", report)
        assert "missing_vectors" in {note["code"] for note in outcome.json["notes"]}
        assert "hunter2" not in outcome.out + outcome.err + report.read_text()
    assert "unindexed_rows" in codes_of(rw.audit(store, n_queries=5))
    for command in (
        ["audit", store.replace("hunter2", "hunter22")],
        ["audit", "x", store],
        ["quality", store, store],
    ):
        outcome = cli(*command)
        assert outcome.code == 2 and "hunter2" not in outcome.err
    connection.execute("DROP OWNED BY only_reads; DROP ROLE only_reads")


def test_a_filter_cannot_write():
    address, connection = postgres()
    fill(connection, "kept", None)
    connection.execute("CREATE SEQUENCE IF NOT EXISTS counter")
    for where in ("true); COMMIT; DELETE FROM kept WHERE (true", "nextval('counter') > 0"):
        with pytest.raises(rw.InputError, match="Cannot apply the filter"):
            rw.audit(f"{address}#kept", where=where)
    assert connection.execute("SELECT count(*) FROM kept").fetchone() == (N,)
    assert "no_index" in codes_of(rw.audit(f"{address}#kept", n_queries=5))


@pytest.mark.parametrize(
    ("column", "index", "measure"),
    [
        (f"halfvec({DIM})", "hnsw (v halfvec_ip_ops)", "dot"),
        (f"bit({DIM})", "hnsw (v bit_hamming_ops)", "hamming"),
        (f"vector({DIM})", f"hnsw ((v::halfvec({DIM})) halfvec_l2_ops)", "l2"),
        (f"vector({DIM})", f"hnsw ((binary_quantize(v)::bit({DIM})) bit_hamming_ops)", "cosine"),
    ],
)
def test_each_kind_of_index_is_used(column, index, measure):
    address, connection = postgres()
    bits = ["".join(row) for row in np.where(ITEMS > 0, "1", "0")] if measure == "hamming" else None
    fill(connection, "kinds", index, column, bits)
    result = rw.audit(f"{address}#kinds", n_queries=40, target=0.7)
    assert result.measure == measure and "index_unused" not in codes_of(result)
    assert result.cases[0].chosen.recall > 0.7


def test_a_view_and_a_partitioned_table_are_served_by_the_indexes_below_them():
    address, connection = postgres()
    connection.execute("DROP TABLE IF EXISTS parent CASCADE; DROP VIEW IF EXISTS seen")
    fill(connection, "child", "hnsw (v vector_l2_ops)")
    connection.execute("CREATE VIEW seen AS SELECT * FROM child")
    connection.execute("CREATE TABLE parent (LIKE child) PARTITION BY RANGE (id)")
    connection.execute("ALTER TABLE parent ATTACH PARTITION child DEFAULT")
    for name in ("seen", "parent"):
        result = rw.audit(f"{address}#{name}", n_queries=5, target=0.1)
        assert result.measure == "l2" and not {"no_index", "index_unused"} & codes_of(result)


def test_a_filter_with_fewer_than_k_rows_is_held_to_those():
    address, connection = postgres()
    fill(connection, "few", None)
    result = rw.audit(f"{address}#few", queries=QUERIES[:5], where=["id = 7", "id < 14"])
    assert [(case.n_matching, case.current.recall, case.current.short) for case in result.cases[1:]] == [
        (1, 1, 0),
        (3, 1, 0),
    ]
    with pytest.raises(rw.InputError, match="lets no row through"):
        rw.audit(f"{address}#few", where="id = 8")


def test_a_partial_index_serves_only_its_filter():
    address, connection = postgres()
    fill(connection, "partial", "hnsw (v vector_l2_ops) WHERE topic < 8")
    whole, filtered = rw.audit(f"{address}#partial", n_queries=10, where="topic < 8", target=0.1).cases
    assert "partial" in whole.current.why_unused and filtered.current.why_unused is None
