"""`compress` at full size. Parts: table, held_out, speed and memory; without an argument, speed and memory.

All but memory read `wordnet` from the folder RANKWISE_REFERENCE_DATA.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import rankwise as rw
from benchmarks.common import fashion_mnist, report, timed
from rankwise.measures.measure import parse_measure

# Recall alone and with 100 rescored, as measured through the engines' own interfaces.
KNOWN = {
    'faiss("SQ8")': (0.994, 1),
    'faiss("SQ4")': (0.923, 1),
    'faiss("RR384,RaBitQ")': (0.700, 0.990),
    'faiss("PQ96x4fs")': (0.681, 0.987),
    'qdrant("int8")': (0.979, 1),
    'qdrant("turbo1")': (0.700, 0.993),
    'qdrant("binary")': (0.554, 0.908),
    'pgvector("bit")': (0.553, 0.908),
}


def wordnet():
    folder = Path(os.environ["RANKWISE_REFERENCE_DATA"], "wordnet")
    return [np.load(folder / name).astype("float32") for name in ("docs.npy", "queries.npy")]


def recalls(items, queries, specs):
    graded = rw.evaluate(items, specs, queries=queries, truth="cosine", metrics="r@10", cut_ties=True)
    return graded.metrics["r@10"].mean


def table():
    for step, known in KNOWN.items():
        found = recalls(*wordnet(), [f"cosine@{step}", f"cosine@{step}@rescore(100)"])
        report(f"{step}, off by", np.abs(found - known).max(), at_most=0.01)


def held_out():
    fashion = fashion_mnist("train")[0], fashion_mnist("t10k")[0][:1000]
    for items, queries in (wordnet(), fashion):
        for engine in ("faiss", "qdrant", "pgvector"):
            result = rw.compress(items, queries=queries[::2], engine=engine)
            for spec in filter(None, {result.recommendation.measure, result.without_originals.measure}):
                report(f"{items.shape} {spec}", recalls(items, queries[1::2], [spec])[0], at_least=0.95)


def plain_faiss(items, queries, specs):
    """One form, built once and searched at each depth."""
    import faiss

    first = specs[0]
    dim = first.steps[0].values["n"] if first.steps else items.shape[1]
    cut = f"PCA{dim}," if first.steps and first.steps[0].step.name == "pca" else ""
    if not cut:
        items, queries = items[:, :dim].copy(), queries[:, :dim].copy()
    index = faiss.index_factory(items.shape[1], f"{cut}{first.form.name},RFlat", faiss.METRIC_INNER_PRODUCT)
    index.train(items[np.random.default_rng(0).choice(len(items), 10_000, replace=False)])
    index.add(items)
    for spec in specs:
        index.k_factor = spec.rescore.depth / 10 if spec.rescore else 1
        index.search(queries, 10)


def speed():
    items, queries = wordnet()
    ours, result = timed(lambda: rw.compress(items, queries=queries))
    print(f"compress: {ours:.0f} s. {result.summary}", flush=True)
    forms, loop = {}, 0
    for form in result.forms:
        forms.setdefault(form.name.partition("@rescore")[0], []).append(parse_measure(form.name))
    for specs in forms.values():
        loop += timed(lambda specs=specs: plain_faiss(items, queries, specs))[0]
        if loop > 3 * ours:
            print("The loop was stopped once it had taken three times as long.")
            break
    report("the plain loop's time over ours", loop / ours, at_least=3)


def memory(n=1_000_000):
    rng = np.random.default_rng(0)
    mixing = rng.standard_normal((48, 384), dtype="float32")
    with tempfile.TemporaryDirectory() as folder:
        for part in range(10):
            np.save(Path(folder, f"{part}.npy"), rng.standard_normal((n // 10, 48), dtype="float32") @ mixing)
        command = [sys.executable, "-m", "rankwise", "compress", folder, "--n-queries", "300"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    report("peak GB", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6, at_most=2)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (table, held_out, speed, memory)}
    for name in sys.argv[1:] or ["memory", "speed"]:
        parts[name]()
