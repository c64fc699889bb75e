"""`compress` at full size. Parts: table, held_out, speed and memory; without an argument, speed and memory.

All but memory read `wordnet` from the folder RANKWISE_REFERENCE_DATA. Times are CPU seconds on one thread.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import rankwise as rw
from benchmarks.common import fashion_mnist, report, wordnet
from rankwise.measures.measure import parse_measure

DEPTHS = ("", "@rescore(20)", "@rescore(40)", "@rescore(100)")
# Recall at those depths, as measured through the engines' own interfaces.
KNOWN = {
    'faiss("SQ8")': (0.994, 1, 1, 1),
    'faiss("SQ6")': (0.978, 1, 1, 1),
    'faiss("SQ4")': (0.923, 0.999, 1, 1),
    'faiss("RR384,RaBitQ4")': (0.949, 1, 1, 1),
    'faiss("RR384,RaBitQ2")': (0.850, 0.982, 0.998, 1),
    'faiss("RR384,RaBitQ")': (0.700, 0.877, 0.954, 0.990),
    'faiss("PQ96np")': (0.838, 0.974, 0.999, 1),
    'faiss("PQ48np")': (0.693, 0.869, 0.952, 0.990),
    'faiss("PQ96x4fs")': (0.681, 0.861, 0.945, 0.987),
    'qdrant("int8")': (0.979, 1, 1, 1),
    'qdrant("turbo4")': (0.951, 1, 1, 1),
    'qdrant("turbo2")': (0.844, 0.983, 0.998, 1),
    'qdrant("turbo1")': (0.700, 0.877, 0.952, 0.993),
    'qdrant("binary2")': (0.646, 0.815, 0.907, 0.968),
    'qdrant("binary")': (0.554, 0.707, 0.813, 0.908),
    'pgvector("bit")': (0.553, 0.706, 0.814, 0.908),
}


def cpu_seconds(work, *arguments, **options):
    start = time.process_time()
    value = work(*arguments, **options)
    return time.process_time() - start, value


def recalls(items, queries, specs):
    graded = rw.evaluate(
        items, specs, queries=queries, truth="cosine", metrics="r@10", cut_ties=True, threads=1
    )
    return graded.metrics["r@10"].mean


def table():
    data = wordnet()
    for step, known in KNOWN.items():
        found = recalls(*data, [f"cosine@{step}{depth}" for depth in DEPTHS])
        report(f"{step}, off by", np.abs(found - known).max(), at_most=0.01)


def held_out():
    fashion = fashion_mnist("train")[0], fashion_mnist("t10k")[0][:1000]
    for name, (items, queries) in {"wordnet": wordnet(), "Fashion-MNIST": fashion}.items():
        for engine in ("faiss", "qdrant", "pgvector"):
            seconds, result = cpu_seconds(rw.compress, items, queries=queries[::2], engine=engine, threads=1)
            print(f"{name}, {engine}: chosen in {seconds:.0f} s")
            for spec in dict.fromkeys([result.recommendation.measure, result.without_originals.measure]):
                if spec:
                    report(f"  {spec}", recalls(items, queries[1::2], [spec])[0], at_least=0.95)


def plain_faiss(items, queries, spec, depths):
    """One form, built once and searched at each depth."""
    import faiss

    faiss.omp_set_num_threads(1)
    dim = spec.steps[0].values["n"] if spec.steps else items.shape[1]
    cut = f"PCA{dim}," if "@pca" in spec.name else ""
    if not cut:
        items, queries = items[:, :dim].copy(), queries[:, :dim].copy()
    index = faiss.index_factory(items.shape[1], f"{cut}{spec.form.name},RFlat", faiss.METRIC_INNER_PRODUCT)
    index.train(items[np.random.default_rng(0).choice(len(items), 10_000, replace=False)])
    index.add(items)
    for depth in depths:
        index.k_factor = max(1, depth / 10)
        index.search(queries, 10)


def speed():
    items, queries = wordnet()
    ours, result = cpu_seconds(rw.compress, items, queries=queries, threads=1)
    print(f"compress: {ours:.0f} s. {result.summary}", flush=True)
    names = [form.name for form in (*result.forms, *result.skipped) if "@rescore" not in form.name]
    depths, loop = sorted({form.cost.rescored for form in result.forms}), 0
    for done, name in enumerate(names, 1):
        loop += cpu_seconds(plain_faiss, items, queries, parse_measure(name), depths)[0]
        if loop > 3 * ours or done == len(names):
            print(
                f"The plain loop: {loop:.0f} s for {done} of the {len(names)} forms. It stops at the target."
            )
            break
    report("the plain loop's time over ours", loop / ours, at_least=3)


def memory(n=1_000_000):
    rng = np.random.default_rng(0)
    # Every direction matters, so that forms of the whole width are built.
    scales = np.linspace(1, 0.3, 384, dtype="float32")
    with tempfile.TemporaryDirectory() as folder:
        for part in range(10):
            np.save(
                Path(folder, f"{part}.npy"), rng.standard_normal((n // 10, 384), dtype="float32") * scales
            )
        command = [sys.executable, "-m", "rankwise", "compress", folder, "--n-queries", "300", "--json"]
        result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    answers = [result[key]["measure"] for key in ("recommendation", "without_originals")]
    print(f"{n:,} × 384, on all threads: {usage.ru_utime + usage.ru_stime:.0f} s for {answers}")
    report("peak GB", usage.ru_maxrss / 1e6, at_most=2)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (table, held_out, speed, memory)}
    for name in sys.argv[1:] or ["memory", "speed"]:
        parts[name]()
