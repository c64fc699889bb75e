"""Workload D: `rw.degree` on 1,000,000 scores, beside `scipy.stats.kendalltau`."""

from functools import partial

import numpy as np
from scipy.stats import kendalltau

import rankwise as rw
from benchmarks.common import least_seconds, report


def main():
    a, noise = np.random.default_rng(0).normal(size=(2, 1_000_000))
    b = a + noise
    assert abs(rw.degree(a, b) - (1 + kendalltau(a, b).statistic) / 2) < 1e-12
    pairs = {"normal scores": (a, b), "heavy ties": (a.round(1), b.round(1)), "long tails": (a**9, b**9)}
    for kind, pair in pairs.items():
        ours, theirs = least_seconds(partial(rw.degree, *pair), partial(kendalltau, *pair), rounds=9)
        print(f"{kind}: rankwise {ours * 1e3:.0f} ms; SciPy {theirs * 1e3:.0f} ms")
        report(f"D, {kind}: times as fast as kendalltau", theirs / ours, at_least=5)


if __name__ == "__main__":
    main()
