"""The top 10 of sparse rows beside SciPy, and of bits beside FAISS. An argument sets the number of texts."""

import sys

import faiss
import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

import rankwise as rw
from benchmarks.common import report, timed
from benchmarks.top_k import DIM, embeddings

K, ROUNDS, N_WORDS, WORDS_A_TEXT = 10, 3, 20_000, 100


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
    index = faiss.IndexBinaryFlat(DIM)
    index.add(np.packbits(items > 0, axis=1))
    return index.search(np.packbits(queries > 0, axis=1), K)


def workload(label, measure, queries, items, peer):
    ours, _ = timed(lambda: rw.search(items, queries=queries, measure=measure, k=K, cut_ties=True), ROUNDS)
    theirs, _ = timed(lambda: peer(queries, items), ROUNDS)
    print(f"{label}: rankwise {ours:.3f} s, the peer {theirs:.3f} s")
    report(f"{label}: times the peer's time", ours / theirs, at_most=1)


def main(n_items=20_000):
    rng = np.random.default_rng(0)
    texts = tf_idf(n_items + 200, rng)
    workload("TF-IDF cosine beside SciPy", "cosine", texts[:200], texts[200:], by_scipy)
    vectors = embeddings(5 * n_items + 1000, rng)
    workload("hamming@binary beside FAISS", "hamming@binary", vectors[:1000], vectors[1000:], by_faiss)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
