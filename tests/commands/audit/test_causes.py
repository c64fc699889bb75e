"""Each cause: a broken store in a real engine gets the note, and after the printed fix a clean audit."""

import json

import faiss
import numpy as np
import pytest

import rankwise as rw
from tests.engines.stores import postgres

RNG = np.random.default_rng(0)
CAUSES = {"foreign_queries", "stale_vectors", "zero_vectors", "duplicates", "uneven_lengths", "doubtful_ids"}


def embedded(n, seed):
    """Unit vectors as a model gives them: in few of their 64 dimensions, which differ from model to model."""
    vectors = RNG.normal(size=(n, 8)) @ np.random.default_rng(seed).normal(size=(8, 64))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


ITEMS, QUERIES = embedded(1500, seed=1), embedded(150, seed=1)
TEXTS = [f"text number {row}" for row in range(len(ITEMS))]


def model(texts):
    return np.array([(QUERIES if "question" in text else ITEMS)[int(text.split()[-1])] for text in texts])


def causes(result):
    return {note.code for note in result.notes} & CAUSES


@pytest.fixture
def table():
    address, connection = postgres()

    def fill(vectors, texts=TEXTS, operators="vector_cosine_ops"):
        connection.execute("DROP TABLE IF EXISTS causes")
        connection.execute(
            "CREATE TABLE causes (id int PRIMARY KEY, chunk_text text, added timestamp DEFAULT "
            "clock_timestamp(), v vector(64))"
        )
        with connection.cursor().copy("COPY causes (id, chunk_text, v) FROM STDIN") as copy:
            for row, pair in enumerate(zip(texts, vectors.tolist(), strict=True)):
                copy.write_row((row, pair[0], str(pair[1])))
        connection.execute(f"CREATE INDEX ON causes USING hnsw (v {operators})")
        return f"{address}#causes"

    with connection:
        yield fill, connection
        connection.execute("DROP TABLE causes")


@pytest.mark.parametrize(
    ("cause", "vectors", "texts", "operators", "n_left"),
    [
        ("duplicates", np.tile(ITEMS[:300], (5, 1)), TEXTS[:300] * 5, "vector_cosine_ops", 300),
        ("zero_vectors", ITEMS * (np.arange(1500) % 10 > 0)[:, None], TEXTS, "vector_l2_ops", 1350),
        ("uneven_lengths", ITEMS * RNG.uniform(1, 9, (1500, 1)), TEXTS, "vector_ip_ops", 1500),
    ],
)
def test_the_printed_sql_cures_the_data(table, cause, vectors, texts, operators, n_left):
    fill, connection = table
    address = fill(vectors, texts, operators)
    result = rw.audit(address, queries=QUERIES)
    assert causes(result) == {cause}
    assert result.summary.startswith(result.causes[0].evidence)
    assert "keep your settings" not in result.summary
    assert result.recommendation.code.startswith(result.causes[0].fix)
    assert cause != "duplicates" or "2 distinct results in 10" in result.summary
    for statement in result.causes[0].fix.split(";\n"):
        connection.execute(statement)
    again = rw.audit(address, queries=QUERIES)
    assert (causes(again), again.n_items) == (set(), n_left)


@pytest.mark.parametrize("are_swapped", [False, True])
def test_vectors_of_other_texts_trip_the_gate(table, are_swapped):
    fill, _ = table
    broken = np.roll(ITEMS, 1, axis=0) if are_swapped else np.vstack([ITEMS[:750], embedded(750, seed=2)])
    options = {"model": model, "queries": [f"question number {row}" for row in range(150)]}
    result = rw.audit(fill(broken), **options)
    assert causes(result) == {"stale_vectors"}
    assert not are_swapped or "paired wrongly" in result.summary
    assert result.under(0.1)
    assert causes(rw.audit(fill(broken), queries=QUERIES)) == set()
    healthy = rw.audit(fill(ITEMS), **options)
    assert (causes(healthy), healthy.under(0.9)) == (set(), [])


def saved(index, path, vectors=ITEMS):
    index.add(vectors)
    faiss.write_index(index, str(path))
    return f"faiss:{path}"


def test_queries_of_another_model_trip_the_gate_at_a_recall_of_1(tmp_path, cli):
    address = saved(faiss.IndexFlatIP(64), tmp_path / "flat")
    np.save(tmp_path / "other.npy", other := embedded(150, seed=2))
    outcome = cli("audit", address, "--queries", tmp_path / "other.npy", "--fail-under", "0.9", "--json")
    result = json.loads(outcome.out)
    assert (outcome.code, result["cases"][0]["current"]["recall"], result["causes"][0]["code"]) == (
        1,
        1,
        "foreign_queries",
    )
    assert (
        causes(rw.compare(ITEMS, queries=other))
        == causes(rw.compress(ITEMS, queries=other, engine="pgvector"))
        == {"foreign_queries"}
    )
    noise = RNG.normal(size=(1600, 64))
    assert (
        causes(rw.audit(address, queries=QUERIES))
        == causes(rw.compare(noise[100:], queries=noise[:100]))
        == set()
    )


def test_queries_of_a_topic_that_lies_in_one_part_of_the_file_are_not_foreign():
    items = embedded(20_000, seed=3)
    items[1000:2500] = ITEMS
    assert causes(rw.compare(items, queries=QUERIES, k=10)) == set()


@pytest.mark.parametrize("data", [np.roll(ITEMS, 1, axis=0), RNG.permutation(ITEMS)])
def test_data_in_another_order_is_not_blamed_on_the_index(tmp_path, data):
    address = saved(faiss.IndexHNSWFlat(64, 16), tmp_path / "graph")
    result = rw.audit(address, data=data, queries=QUERIES)
    assert (causes(result), result.recommendation.settings, result.cases[0].sweep) == (
        {"doubtful_ids"},
        None,
        (),
    )
    with pytest.raises(rw.InputError, match="ids"):
        result.under(0.9)
    assert causes(rw.audit(address, data=ITEMS, queries=QUERIES)) == set()


def test_a_poor_index_is_no_doubt_about_ids_but_repeated_ids_are(tmp_path):
    poor = faiss.index_factory(64, "PQ1x2np")
    poor.train(ITEMS)
    result = rw.audit(saved(poor, tmp_path / "poor"), data=ITEMS, queries=QUERIES)
    assert (result.cases[0].current.recall < 0.2, causes(result)) == (True, set())
    mapped = faiss.index_factory(64, "IDMap,Flat")
    mapped.add_with_ids(ITEMS, np.arange(1500) % 1000)
    faiss.write_index(mapped, str(tmp_path / "mapped"))
    assert causes(rw.audit(f"faiss:{tmp_path / 'mapped'}", data=ITEMS, queries=QUERIES)) == {"doubtful_ids"}


@pytest.mark.parametrize("name", ["wordnet", "cranfield"])
def test_healthy_vectors_raise_no_alarm(reference_data, name):
    items, queries = (np.load(reference_data / name / file) for file in ("docs.npy", "queries.npy"))
    result = rw.audit(lambda query, k: np.argsort(-items[:50] @ query)[:k], data=items, queries=queries[:100])
    assert causes(result) - {"doubtful_ids"} == set()
