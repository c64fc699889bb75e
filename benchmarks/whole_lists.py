"""Workload A: the classic preset on 18,724 Fashion-MNIST images, beside a SciPy script."""

import resource
from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import kendalltau
from threadpoolctl import threadpool_limits

import rankwise as rw
from benchmarks.common import fashion_mnist, report, timed

N_ITEMS, N_QUERIES, PEER_QUERIES, ROUNDS = 18_724, 1_000, 48, 3


def peer_scores(queries, items):
    dot = queries @ items.T
    own, others = np.einsum("ij,ij->i", queries, queries)[:, None], np.einsum("ij,ij->i", items, items)
    squared = np.maximum(own + others - 2 * dot, 0)
    poly = (dot + 1) ** 3
    return [
        -cdist(queries, items, "cityblock"),
        -np.sqrt(squared),
        dot,
        dot / np.sqrt(own * others),
        np.exp(-squared / 2),
        np.exp(-squared / 200),
        poly,
        poly / np.sqrt((own + 1) ** 3 * (others + 1) ** 3),
        np.random.default_rng(0).random(dot.shape),
    ]


def peer(queries, items):
    scores = peer_scores(queries, items)
    taus = [
        [kendalltau(a, b).statistic for a, b in zip(*pair, strict=True)] for pair in combinations(scores, 2)
    ]
    return scores, taus


def tied_pairs(*columns):
    counts = np.unique(columns[0] + 1j * columns[-1], return_counts=True)[1]
    return (counts * (counts - 1) // 2).sum()


def as_degree(tau, a, b):
    """τ-b leaves tied pairs out. The degree counts one tied in one list as half, in both as agreeing."""
    pairs = len(a) * (len(a) - 1) // 2
    surplus = tau * np.sqrt(float(pairs - tied_pairs(a)) * (pairs - tied_pairs(b)))
    return 0.5 + (surplus + tied_pairs(a, b)) / pairs / 2


def check(scores, taus, queries, items):
    ours = np.array(
        rw.compare(items, queries=queries, preset="classic", k="all").to_dict()["depths"][0]["degree"]
    )
    gaps = {}
    for (a, b), each in zip(combinations(range(len(scores)), 2), taus, strict=True):
        gaps[a, b] = abs(np.mean(list(map(as_degree, each, scores[a], scores[b]))) - ours[a, b])
    # The two draw different random orders.
    report(
        "A: largest gap from SciPy's degrees", max(gap for (_, b), gap in gaps.items() if b < 8), at_most=1e-6
    )
    assert max(gaps.values()) < 0.005


def main():
    items, queries = fashion_mnist("train")[0][:N_ITEMS] / 255, fashion_mnist("t10k")[0][:N_QUERIES] / 255

    def ours(threads):
        return timed(lambda: rw.compare(items, queries=queries, preset="classic", threads=threads))[0]

    rw.compare(items[:100], preset="classic")
    one, two, theirs, peak = [], [], [], None
    for _ in range(ROUNDS):
        one.append(ours(1))
        peak = peak or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        two.append(ours(2))
        with threadpool_limits(1):
            seconds, answers = timed(lambda: peer(queries[:PEER_QUERIES], items))
        theirs.append(seconds)
    rate, peer_rate = N_QUERIES / min(one), PEER_QUERIES / min(theirs)
    print(f"queries a second: {rate:.1f}, on two threads {N_QUERIES / min(two):.1f}; SciPy {peer_rate:.2f}")
    report("A: times SciPy's rate, one thread each", rate / peer_rate, at_least=30)
    report("A: two threads over one", min(one) / min(two), at_least=1.7)
    report("A: peak GB on one thread, with the data", peak / 1e9, at_most=1)
    check(*answers, queries[:PEER_QUERIES], items)


if __name__ == "__main__":
    main()
