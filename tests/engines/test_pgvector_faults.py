"""Faults of pgvector's indexes and rows: the note, the printed fix, and then a clean audit."""

import numpy as np
import pytest

import rankwise as rw
from tests.engines.stores import postgres

RNG = np.random.default_rng(0)
TOPICS = RNG.normal(size=(40, 48)) + RNG.normal(size=48)
ITEMS, QUERIES = np.split(
    (TOPICS[RNG.integers(40, size=1560)] + 0.9 * RNG.normal(size=(1560, 48))).astype(np.float32), [1500]
)


def codes(result):
    return [each.code for each in result.causes]


@pytest.fixture
def table():
    address, connection = postgres()
    connection.execute(
        "CREATE TABLE faults (id int PRIMARY KEY, text text, v vector(48)) "
        "WITH (fillfactor = 20, autovacuum_enabled = off)"
    )

    def run(*statements, vectors=ITEMS):
        for statement in statements:
            if statement == "fill":
                with connection.cursor().copy("COPY faults FROM STDIN") as copy:
                    for row, vector in enumerate(vectors.tolist()):
                        copy.write_row((row, f"text {row}", str(vector)))
            else:
                connection.execute(statement)
        connection.execute("SELECT pg_stat_force_next_flush()")
        connection.execute("ANALYZE faults")

    with connection:
        yield f"{address}#faults", run
        connection.execute("DROP TABLE faults")


@pytest.mark.parametrize("key", ["v vector_cosine_ops", "(v::halfvec(48)) halfvec_l2_ops"])
def test_lists_made_before_the_rows_are_made_again(table, key):
    address, run = table
    run(f"CREATE INDEX ON faults USING ivfflat ({key}) WITH (lists = 40)", "fill")
    broken = rw.audit(address, queries=QUERIES, target=0.99)
    assert (codes(broken), broken.recommendation.settings) == (["stale_index"], None)
    run(broken.recommendation.code)
    cured = rw.audit(address, queries=QUERIES, target=0.99)
    assert codes(cured) == [] and cured.cases[0].current.recall > broken.cases[0].current.recall


@pytest.mark.parametrize("lists", [4, 150])
def test_sound_lists_that_need_more_probes_get_more_probes(table, lists):
    address, run = table
    index = f"CREATE INDEX ON faults USING ivfflat (v vector_l2_ops) WITH (lists = {lists})"
    run("fill", index, vectors=ITEMS + 2 * np.random.default_rng(1).normal(size=ITEMS.shape))
    result = rw.audit(address, queries=QUERIES, target=0.85)
    assert codes(result) == [] and result.recommendation.settings["ivfflat.probes"] > 1


def test_deleted_rows_are_vacuumed_and_other_dead_rows_are_no_cause(table):
    address, run = table
    run("fill", "CREATE INDEX ON faults USING hnsw (v vector_l2_ops)", "UPDATE faults SET text = 'new'")
    poor = rw.audit(address, queries=QUERIES, settings=["hnsw.ef_search=4"], target=0.8)
    assert codes(poor) == [] and poor.cases[0].current.recall < 0.8
    run("DELETE FROM faults WHERE id % 7 > 0")
    broken = rw.audit(address, queries=QUERIES, target=0.85)
    assert (codes(broken), broken.recommendation.settings) == (["dead_rows"], None)
    run(broken.recommendation.code)
    cured = rw.audit(address, queries=QUERIES, target=0.85)
    assert (codes(cured), cured.under(0.9)) == ([], [])


@pytest.mark.parametrize("key", ["v vector_l2_ops", "(v::halfvec(48)) halfvec_ip_ops"])
def test_an_index_for_another_measure_gets_the_right_one_beside_it(table, key):
    address, run = table
    run("fill", f"CREATE INDEX ON faults USING hnsw ({key})")
    broken = rw.audit(address, queries=QUERIES, measure="cosine", target=0.5)
    assert codes(broken) == ["index_unused"]
    run(broken.causes[0].fix)
    cured = rw.audit(address, queries=QUERIES, measure="cosine", target=0.5)
    assert (cured.notes, cured.under(0.9)) == ((), [])


def test_the_comment_in_the_sql_embeds_the_rows_again(table):
    def model(texts):
        return ITEMS[[int(text.split()[-1]) for text in texts]]

    address, run = table
    run("fill", 'ALTER TABLE faults RENAME text TO "a */ b /*"', vectors=np.roll(ITEMS[:300], 1, axis=0))
    options = {"queries": QUERIES, "model": model, "text_column": "a */ b /*"}
    broken = rw.audit(address, **options)
    run(broken.recommendation.code)
    assert codes(broken) == ["stale_vectors"]
    python = "\n".join(broken.causes[0].fix.splitlines()[1:-1])
    exec(python, {"address": address.partition("#")[0], "model": model})
    assert codes(rw.audit(address, **options)) == []
