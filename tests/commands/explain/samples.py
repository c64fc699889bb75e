"""Specs that cover every row, and random data of each kind."""

import numpy as np

from rankwise.measures.catalogue import ROWS
from rankwise.measures.measure import parse_measure

# learned needs a file and hausdorff and maxsim point sets, so they have tests of their own.
SPECS = [
    *(row.name for row in ROWS if row.name not in ("learned", "hausdorff", "maxsim")),
    *("minkowski(p=1)", "minkowski(p=2)", "minkowski(p=inf)", "minkowski(p=0.5)", "gaussian(sigma=5)"),
    *("poly(degree=2)", "poly(degree=4)", "poly(degree=2,offset=-1)", "npoly(degree=2)", "npoly(degree=5)"),
    *("npoly(offset=0)", "npoly(degree=2,offset=0)", "l2@unit", "dot@unit", "l2@center", "l1@binary"),
    *("hamming@binary", "hellinger@unit", "correlation@unit", "cosine@center", "l2@zscore"),
]


def random_data(n=30, dim=8, seed=0):
    random = np.random.default_rng(seed)
    signed, positive = random.normal(size=(n, dim)), random.uniform(0.1, 1, (n, dim))
    binary = (random.random((n, dim)) < 0.5).astype(float)
    binary[:, 0] = 1
    two_ones = random.permuted(np.tile(np.arange(dim - 1) < 2, (n, 1)), axis=1)
    directions = signed / np.linalg.norm(signed, axis=1, keepdims=True)
    opposed = np.stack([directions, -directions], axis=1).reshape(-1, dim)[:n]
    return {
        "signed": signed,
        "positive": positive,
        "large": positive + 1,
        "binary": binary,
        "three_ones": np.column_stack([np.ones(n), two_ones]),
        "signed_one_length": 2 * directions,
        "positive_one_length": 3 * positive / np.linalg.norm(positive, axis=1, keepdims=True),
        "small_one_length": 0.5 * directions,
        "around_a_centre": 5 + opposed,
        "one_sum": 4 * positive / positive.sum(axis=1, keepdims=True),
    }


def within_domain(spec, data):
    measure = parse_measure(spec)
    return not (measure.row.domain and measure.row.domain.outside(data).any())


def as_closeness(spec, scores):
    return scores if parse_measure(spec).row.larger_is_closer else -scores
