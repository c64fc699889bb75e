"""Workloads B and C: the top 10 of 1,000,000 × 384 float32 vectors, beside FAISS's flat search."""

import os
from pathlib import Path

import faiss
import numpy as np
from threadpoolctl import threadpool_info

import rankwise as rw
from benchmarks.common import least_seconds, report, timed

N_ITEMS, DIM, K = 1_000_000, 384, 10
METRICS = {"dot": faiss.METRIC_INNER_PRODUCT, "cosine": faiss.METRIC_INNER_PRODUCT}
METRICS |= {"l2": faiss.METRIC_L2, "l1": faiss.METRIC_L1}


def embeddings(n, rng):
    """Clustered, and of uneven lengths, as real ones are."""
    centres = np.random.default_rng(0).standard_normal((200, DIM), np.float32)
    vectors = rng.standard_normal((n, DIM), np.float32)
    vectors += centres[rng.integers(len(centres), size=n)]
    vectors *= rng.uniform(0.9, 1.1, size=(n, 1)).astype(np.float32)
    return vectors


def peer(name, queries, items):
    """Only the search is timed, not filling the index or normalising for cosine."""
    index = faiss.IndexFlat(DIM, METRICS[name])
    index.add(items / np.linalg.norm(items, axis=1, keepdims=True) if name == "cosine" else items)
    seconds, (_, found) = timed(lambda: index.search(queries, K))
    return seconds, found


def one_product(queries, items):
    out = np.empty((len(queries), 4000), np.float32)
    for start in range(0, len(items), 4000):
        block = items[start : start + 4000]
        np.matmul(queries, block.T, out=out if len(block) == 4000 else None)


def workload(label, measures, queries, items, target):
    def compare():
        return rw.compare(items, measures, queries=queries, k=K)

    result = compare()
    ours, product = least_seconds(compare, lambda: one_product(queries, items), rounds=3)
    searches = {name: peer(name, queries, items) for name in measures}
    theirs = sum(seconds for seconds, _ in searches.values())
    each = ", ".join(f"{name} {seconds:.1f}" for name, (seconds, _) in searches.items())
    print(
        f"{label}: rankwise {ours:.1f} s; FAISS {theirs:.1f} s ({each}); one float32 product {product:.1f} s"
    )
    report(f"{label}: share of FAISS's time", ours / theirs, at_most=target)
    if "l1" not in measures:
        report(f"{label}: times one product", ours / product, at_most=1)
    from_peer = rw.compare(runs={name: found for name, (_, found) in searches.items()}, k=K)
    degrees = [np.array(each.to_dict()["depths"][0]["degree"]) for each in (result, from_peer)]
    report(
        f"{label}: largest gap from the degrees of FAISS's lists",
        np.abs(np.subtract(*degrees)).max(),
        at_most=1e-3,
    )


def main():
    rng = np.random.default_rng(1)
    items, queries = embeddings(N_ITEMS, rng), embeddings(1_000, rng)
    # FAISS brings its own BLAS, which may not know the processor, and then flatters us.
    libraries = (each for each in threadpool_info() if each["user_api"] == "blas")
    kernels = {Path(each["filepath"]).parent.name: each.get("architecture") for each in libraries}
    print(f"{os.cpu_count()} threads each. BLAS kernels: {kernels}")
    workload("B", ["dot", "cosine", "l2"], queries, items, 0.6)
    workload("C", ["dot", "cosine", "l2", "l1"], queries[:500], items, 1 / 3)


if __name__ == "__main__":
    main()
