"""The causes that an audit names: false alarms, how much must be broken, and the time that the checks take.

Needs RANKWISE_REFERENCE_DATA, Fashion-MNIST, and the extras `faiss` and `models`. With
RANKWISE_TEST_POSTGRES it checks pgvector's indexes too. An argument sets the number of draws.
"""

import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import faiss
import numpy as np
import psycopg
import pyarrow.parquet as pq

import rankwise as rw
from benchmarks.audit import table_of
from benchmarks.common import fashion_mnist, reference_data, report, timed, wordnet
from rankwise.commands.audit import strategy

MINILM, E5 = "sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"
SHARES = 0.002, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 1
N_TEXTS = 2000
N_QUERIES = 200
DOT, L2 = faiss.METRIC_INNER_PRODUCT, faiss.METRIC_L2


def saved(path, items, factory="Flat", metric=DOT, training=None):
    index = faiss.index_factory(items.shape[1], factory, metric)
    if isinstance(index, faiss.IndexIVF):
        index.cp.min_points_per_centroid = 1  # Or it warns.
        index.cp.max_points_per_centroid = 50  # As in pgvector.
    index.train(items if training is None else training)
    index.add(items)
    faiss.write_index(index, str(path))
    return f"faiss:{path}"


def causes(address, queries, **options):
    return [each.code for each in rw.audit(address, queries=queries, **options).causes]


def embedded():
    """Some of wordnet's texts, and their vectors and those of its queries under each model."""
    folder = reference_data("wordnet")
    items, queries = wordnet()
    rows = np.sort(np.random.default_rng(0).choice(len(items), N_TEXTS, replace=False))
    texts = pq.read_table(folder / "docs.parquet")["text"].take(rows).to_pylist()
    words = (folder / "query_ids.txt").read_text().split()[::5]
    e5 = rw.embed(texts, E5).vectors, rw.embed(words, E5, role="queries").vectors
    return texts, {MINILM: (items[rows], queries[::5]), E5: tuple(np.float32(each) for each in e5)}


def healthy_sets(by_model):
    cranfield = (np.load(reference_data("cranfield") / name) for name in ("docs.npy", "queries.npy"))
    pixels = fashion_mnist("t10k")[0].astype(np.float32)
    return {
        "wordnet": (wordnet()[0], by_model[MINILM][1], DOT),
        # These are not normalised, so by inner product they would rightly get `uneven_lengths`.
        "Cranfield": (
            *(np.float32(each / np.linalg.norm(each, axis=1, keepdims=True)) for each in cranfield),
            DOT,
        ),
        "Fashion-MNIST": (pixels[N_QUERIES:], pixels[:N_QUERIES], L2),
        "e5-small-v2": (*by_model[E5], DOT),
    }


def false_alarms_and_time(path, sets):
    spent = []

    def timing(check):
        def timed_check(*arguments, **options):
            start = time.perf_counter()
            value = check(*arguments, **options)
            spent.append(time.perf_counter() - start)
            return value

        return timed_check

    alarms = []
    shares = []
    with ExitStack() as stack:
        for name in ("causes_in_data", "causes_in_index"):
            stack.enter_context(patch.object(strategy, name, timing(getattr(strategy, name))))
        for name, (items, queries, metric) in sets.items():
            for factory in ("IVF16,Flat", f"IVF{int(len(items) ** 0.5)},Flat", "HNSW8"):
                address = saved(path, items, factory, metric)
                if not shares:
                    causes(address, queries[:50])  # Loads the kernels.
                spent.clear()
                seconds, named = timed(lambda address=address, queries=queries: causes(address, queries))
                alarms += named
                shares.append(sum(spent) / (seconds - sum(spent)))
                print(f"{name}, {factory}: {named or 'no cause'}; checks {sum(spent):.2f} of {seconds:.2f} s")
    report(f"False alarms in {len(shares)} healthy FAISS indexes", len(alarms), at_most=0)
    report("The most that the checks add to an audit's time", max(shares), at_most=0.2)


def foreign(path, by_model):
    for own, other in ((MINILM, E5), (E5, MINILM)):
        named = causes(saved(path, by_model[own][0]), by_model[other][1])
        report(f"Queries of {other} against items of {own}, caught", "foreign_queries" in named, at_least=1)


def detection(path, texts, by_model, n_draws):
    """For each cause, the share of draws in which it is named, by the share of rows that are broken."""
    print("Broken share:".ljust(30), *(f"{share:>6.1%}" for share in (0, *SHARES)))
    row_of = {text: row for row, text in enumerate(texts)}
    for own, other in ((MINILM, E5), (E5, MINILM)):
        print(own)
        for cause in ("zero_vectors", "duplicates", "uneven_lengths", "stale_vectors", "foreign_queries"):
            rates = []
            for share in (0, *SHARES):
                hits = 0
                for seed in range(n_draws):
                    items, queries = broken(cause, share, seed, by_model[own], by_model[other])
                    options = {"target": 0.1, "seed": seed}
                    if cause == "stale_vectors":  # The model's vectors are at hand.
                        options["texts"] = texts
                        options["model"] = lambda some, own=own: by_model[own][0][
                            [row_of[each] for each in some]
                        ]
                    hits += cause in causes(saved(path, items), queries, **options)
                rates.append(hits / n_draws)
            print(f"  {cause}".ljust(30), *(f"{rate:>6.1f}" for rate in rates), flush=True)


def broken(cause, share, seed, own, other):
    """Items and queries, of which this share has the fault."""
    rng = np.random.default_rng(seed)
    items, queries = (each.copy() for each in own)
    order = rng.permutation(len(items))
    rows, others = np.split(order, [min(round(share * len(items)), len(items) - 20)])
    if cause == "zero_vectors":
        items[rows] = 0
    elif cause == "duplicates":
        items[rows] = items[rng.choice(others, len(rows))]
    elif cause == "uneven_lengths":
        items[rows] *= rng.uniform(1, 3, (len(rows), 1))
    elif cause == "stale_vectors":
        items[rows] = other[0][rows]
    else:
        rows = rng.permutation(len(queries))[: round(share * len(queries))]
        queries[rows] = other[1][rows]
    return items, queries[:100]


def pgvectors_indexes(address, sets):
    store = f"{address}#benchmark"
    with psycopg.connect(address, autocommit=True) as connection:
        for name, (items, queries, metric) in sets.items():
            items = items[:: -(-len(items) // 5000)]
            queries = queries[:100]
            operators = "vector_l2_ops" if metric == L2 else "vector_cosine_ops"
            with table_of(connection, items):
                connection.execute("ALTER TABLE benchmark SET (autovacuum_enabled = off)")
                connection.execute("CREATE TEMP TABLE kept AS SELECT * FROM benchmark ORDER BY random()")
                named = {}
                for share in (0, 0.03, 0.25, 1):
                    n_early = round(share * len(items))
                    connection.execute(
                        f"TRUNCATE benchmark; INSERT INTO benchmark SELECT * FROM kept LIMIT {n_early}; "
                        f"CREATE INDEX lists ON benchmark USING ivfflat (v {operators}) WITH (lists = 50); "
                        f"INSERT INTO benchmark SELECT * FROM kept OFFSET {n_early}; ANALYZE benchmark"
                    )
                    named[f"{share:.0%}"] = causes(store, queries, target=0.9)
                    connection.execute("DROP INDEX lists")
                print(f"{name}, by the share of rows that IVFFlat was built on: {named}", flush=True)
                connection.execute("DROP TABLE kept")
                if name != "Cranfield":
                    continue
                connection.execute(f"CREATE INDEX ON benchmark USING hnsw (v {operators})")
                named = {}
                for percent in (0, 10, 30, 50, 70, 90):
                    connection.execute(f"DELETE FROM benchmark WHERE id * 37 % 100 < {percent}")
                    connection.execute("SELECT pg_stat_force_next_flush()")
                    result = rw.audit(store, queries=queries)
                    named[f"{percent}%"] = (
                        result.cases[0].current.recall,
                        [each.code for each in result.causes],
                    )
                print(f"{name}, HNSW's recall and causes by the share of rows deleted: {named}", flush=True)


def main(n_draws):
    texts, by_model = embedded()
    sets = healthy_sets(by_model)
    with TemporaryDirectory() as folder:
        path = Path(folder, "index")
        foreign(path, by_model)
        false_alarms_and_time(path, sets)
        detection(path, texts, by_model, n_draws)
    if address := os.environ.get("RANKWISE_TEST_POSTGRES"):
        pgvectors_indexes(address, sets)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
