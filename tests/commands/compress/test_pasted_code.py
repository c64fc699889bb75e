"""The code that `compress` prints, run as pasted on the real engines."""

import uuid
from contextlib import contextmanager

import faiss
import numpy as np
import pytest

import rankwise as rw
from rankwise.engines.form_registry import FORMS
from rankwise.engines.forms import Setup
from rankwise.measures.measure import parse_measure
from tests.commands.compress.edge_client import EdgeClient
from tests.commands.compress.test_compress import ITEMS, QUERIES, compressed, overlap, results_of
from tests.engines.stores import postgres


def code_of(spec):
    measure = parse_measure(spec)
    return FORMS[measure.form.engine].code(Setup(measure, 16, 10, 0))


def promises(result):
    """Both answers, each with the recall that it promises."""
    recalls = {form.name: form.recall for form in result.forms}
    return [(answer, recalls[answer.measure]) for answer in (result.recommendation, result.without_originals)]


def pasted(code, **names):
    exec(code, names)
    return names, [list(names["search"](query)) for query in QUERIES]


def test_faiss_builds_what_was_promised_and_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("originals.npy", ITEMS)
    for answer, recall in promises(compressed("faiss")):
        names, found = pasted(answer.code, vectors=np.load("originals.npy", mmap_mode="r"))
        assert overlap(found, results_of("cosine")) == pytest.approx(recall, abs=0.005)
        # FAISS pads its codes to blocks of 32.
        assert len(faiss.serialize_index(names["index"])) == pytest.approx(answer.memory_bytes, rel=0.04)
        assert answer.disk_bytes - answer.memory_bytes == ITEMS.nbytes * ("@rescore" in answer.measure)
    assert [file.name for file in tmp_path.iterdir()] == ["originals.npy"]
    assert (np.load("originals.npy") == ITEMS).all()


@pytest.mark.parametrize(
    "spec", ['cosine@pca(8)@faiss("SQ4")@rescore(20)', 'l2@faiss("RR16,RaBitQ2")', 'dot@dims(8)@faiss("SQ8")']
)
def test_the_code_for_faiss_gives_the_forms_results(spec, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert overlap(pasted(code_of(spec), vectors=ITEMS)[1], results_of(spec)) > 0.99
    assert not list(tmp_path.iterdir())


def in_qdrant(code, folder):
    client = EdgeClient(folder)
    found = pasted(code, vectors=ITEMS, client=client)[1]
    client.shard.close()
    return found


def test_qdrant_builds_what_was_promised(tmp_path):
    for place, (answer, recall) in enumerate(promises(compressed("qdrant"))):
        folder = tmp_path / str(place)
        assert overlap(in_qdrant(answer.code, folder), results_of("cosine")) == pytest.approx(
            recall, abs=0.015
        )
        codes = sum(file.stat().st_size for file in folder.rglob("quantized.data"))
        assert codes + 256 * 16 * 4 * ("pq(" in answer.measure) == answer.memory_bytes
        assert answer.disk_bytes - answer.memory_bytes == ITEMS.nbytes
        # Without a graph these files hold only an offset an item.
        assert sum(file.stat().st_size for file in folder.rglob("links*")) < 6 * len(ITEMS)


@pytest.mark.parametrize(
    "spec",
    [
        "dot@qdrant(turbo2)",
        "cosine@pca(8)@qdrant(turbo4)@rescore(40)",
        'cosine@qdrant("pq(16)")@rescore(20)',
        "l2@qdrant(int8)",
        "cosine@center@qdrant(binary)@rescore(40)",
        "dot@dims(8)@qdrant(float16)",
    ],
)
def test_the_code_for_qdrant_gives_the_forms_recall(spec, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found, exact = in_qdrant(code_of(spec), tmp_path / "shard"), results_of(parse_measure(spec).row.name)
    assert overlap(found, exact) == pytest.approx(overlap(results_of(spec), exact), abs=0.015)
    assert [file.name for file in tmp_path.iterdir()] == ["shard"]


@pytest.mark.filterwarnings("ignore:Local mode")
@pytest.mark.parametrize("spec", ["cosine@qdrant(turbo1)@rescore(40)", "l2@dims(8)@qdrant(int8)@rescore(40)"])
def test_qdrants_client_takes_the_code(spec):
    from qdrant_client import QdrantClient

    names = {"vectors": ITEMS, "client": QdrantClient(":memory:")}
    exec(code_of(spec), names)
    assert names["search"](ITEMS[7])[0] == 7


@contextmanager
def in_postgres(code, items=ITEMS, column="vector"):
    """A connection on which the code has run, and its search."""
    setting_up, query = code.split("\n\n")
    schema = f"forms_{uuid.uuid4().hex}"
    with postgres()[1] as connection:
        connection.execute(f"CREATE SCHEMA {schema}; SET search_path = {schema}, public")
        try:
            connection.execute(f"CREATE TABLE items (id bigint PRIMARY KEY, embedding {column}(16))")
            with connection.cursor().copy("COPY items FROM STDIN") as copy:
                for row, vector in enumerate(items.tolist()):
                    copy.write_row((row, str(vector)))
            connection.execute(setting_up)
            connection.execute(f"PREPARE search AS {query}")

            def search(vector):
                return [row for (row,) in connection.execute(f"EXECUTE search('{vector.tolist()}')")]

            yield connection, search
        finally:
            connection.execute(f"ROLLBACK; DROP SCHEMA {schema} CASCADE")


def test_pgvector_builds_what_was_promised():
    items = np.random.default_rng(1).normal(size=(2000, 16)).astype("float32")
    run = rw.search(items, "cosine", queries=QUERIES).run
    exact = [set(map(int, run[str(query)])) for query in range(len(QUERIES))]
    answers = promises(rw.compress(items, queries=QUERIES, engine="pgvector", target=0.5))
    assert ["@rescore" in answer.measure for answer, _ in answers] == [True, False]
    for answer, recall in answers:
        with in_postgres(answer.code, items) as (connection, search):
            assert overlap(map(search, QUERIES), exact) == pytest.approx(recall, abs=0.001)
            # The pages that hold rows, since PostgreSQL may add empty ones ahead of need.
            pages = "(SELECT count(DISTINCT (ctid::text::point)[0]) * 8192 FROM items)"
            sizes = f"SELECT pg_relation_size('item_codes'), pg_indexes_size('item_codes') + {pages}"
            codes, rest = connection.execute(sizes).fetchone()
        assert codes + 16 * 8 * ("@center" in answer.measure) == answer.memory_bytes
        assert codes + rest == pytest.approx(answer.disk_bytes, abs=2 * 8192)


@pytest.mark.parametrize(
    "spec",
    ["l2@dims(8)@pgvector(halfvec)", "dot@pgvector(halfvec)", "cosine@center@pgvector(bit)@rescore(80)"],
)
def test_the_sql_gives_the_forms_results(spec):
    with in_postgres(code_of(spec)) as (_, search):
        assert overlap(map(search, QUERIES), results_of(spec)) > 0.995


@pytest.mark.parametrize("column", ["vector", "halfvec"])
def test_the_codes_follow_their_table(column):
    with in_postgres(code_of("cosine@pgvector(bit)@rescore(40)"), column=column) as (connection, search):
        connection.execute(f"INSERT INTO items VALUES (1000, '{QUERIES[0].tolist()}'), (1001, NULL)")
        connection.execute(f"UPDATE items SET id = 2000, embedding = '{QUERIES[1].tolist()}' WHERE id = 5")
        connection.execute("DELETE FROM items WHERE id = 6")
        assert [search(query)[0] for query in QUERIES[:2]] == [1000, 2000]
        ids = [connection.execute(f"SELECT id FROM {table} ORDER BY id") for table in ("items", "item_codes")]
        assert ids[0].fetchall() == ids[1].fetchall()
