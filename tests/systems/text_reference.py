"""BM25 and reciprocal rank fusion, straight from their definitions."""

import math

import numpy as np


def bm25(documents, queries, k1=1.2, b=0.75):
    """Queries × documents, from lists of words. Each term is rounded to float32, as an index holds it."""
    n, mean_length = len(documents), np.mean([len(words) for words in documents])
    scores = np.zeros((len(queries), n), np.float32)
    for row, query in zip(scores, queries, strict=True):
        for word in query:
            holders = sum(word in words for words in documents)
            idf = float(np.float32(math.log(1 + (n - holders + 0.5) / (holders + 0.5))))
            for at, words in enumerate(documents):
                count = words.count(word)
                row[at] += np.float32(idf * count / (count + k1 * (1 - b + b * len(words) / mean_length)))
    return scores.astype(float)


def fused(*lists):
    """From {item: score} for one query."""
    total = {}
    for scores in lists:
        for rank, item in enumerate(sorted(scores, key=lambda item: (-scores[item], item))[:100], 1):
            total[item] = total.get(item, 0) + 1 / (60 + rank)
    return total
