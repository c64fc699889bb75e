"""Sparse rows beside SciPy, bits beside FAISS, the compression preset, and a tie of millions."""

import faiss
import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

import rankwise as rw
from benchmarks.common import least_seconds, report, timed, wordnet
from benchmarks.top_k import one_product

K, ROUNDS, N_TEXTS, N_WORDS, WORDS_A_TEXT = 10, 7, 20_000, 20_000, 100


def tf_idf(n, rng):
    """Of texts whose words follow Zipf's law."""
    frequencies = 1 / np.arange(1, N_WORDS + 1)
    words = rng.choice(N_WORDS, n * WORDS_A_TEXT, p=frequencies / frequencies.sum())
    texts = np.repeat(np.arange(n), WORDS_A_TEXT)
    counts = sparse.csr_array((np.ones(len(words)), (texts, words)), shape=(n, N_WORDS))
    return TfidfTransformer().fit_transform(counts)


def by_scipy(queries, items):
    return np.argpartition(-(queries @ items.T).toarray(), K, axis=1)[:, :K]


def by_faiss(queries, items):
    index = faiss.IndexBinaryFlat(items.shape[1])
    index.add(np.packbits(items > 0, axis=1))
    return index.search(np.packbits(queries > 0, axis=1), K)


def workload(label, ours, peer, target):
    seconds, theirs = least_seconds(ours, peer, rounds=ROUNDS)
    print(f"{label}: rankwise {seconds:.3f} s, the peer {theirs:.3f} s")
    report(f"{label}: times the peer's time", seconds / theirs, at_most=target)


def search(label, measure, queries, items, peer):
    workload(
        label,
        lambda: rw.search(items, queries=queries, measure=measure, k=K, cut_ties=True),
        lambda: peer(queries, items),
        target=1,
    )


def main():
    texts = tf_idf(N_TEXTS + 200, np.random.default_rng(0))
    search("TF-IDF cosine beside SciPy", "cosine", texts[:200], texts[200:], by_scipy)

    copies = np.ones((3_000_000, 8), np.float32)
    seconds, _ = timed(lambda: rw.compare(copies, ["l2", "dot"], k=K, n_queries=40))
    report("seconds for 40 queries on 3,000,000 items that all tie", seconds, at_most=60)

    (stored, stored_queries), (items, queries) = wordnet("float16"), wordnet()
    search("hamming@binary beside FAISS", "hamming@binary", queries, items, by_faiss)
    workload(
        "the compression preset beside one product",
        lambda: rw.compare(stored, queries=stored_queries, preset="compression"),
        lambda: one_product(queries, items),
        target=7,
    )


if __name__ == "__main__":
    main()
