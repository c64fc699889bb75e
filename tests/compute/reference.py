"""The definitions, written the slow and obvious way."""

from itertools import combinations

import numpy as np


def top(scores, k, cut_ties=False):
    """{item: score} of the items with fewer than k strictly better ones."""
    scores = scores if isinstance(scores, dict) else dict(enumerate(scores))
    if k in (None, "all"):
        return scores
    if cut_ties:
        return {item: scores[item] for item in sorted(scores, key=lambda item: (-scores[item], item))[:k]}
    return {item: s for item, s in scores.items() if sum(other > s for other in scores.values()) < k}


def degree_of_lists(a, b, p=0.5, p_missing=1.0):
    penalties = []
    for x, y in combinations(a.keys() | b.keys(), 2):
        if any(x not in each and y not in each for each in (a, b)):
            penalties.append(p_missing)
            continue
        in_a, in_b = (np.sign(each.get(x, -np.inf) - each.get(y, -np.inf)) for each in (a, b))
        penalties.append(0 if in_a == in_b else 1 if in_a == -in_b else p)
    return 1 - sum(penalties) / len(penalties) if penalties else 1.0


def degree(a, b, k=None, p=0.5, p_missing=1.0):
    return degree_of_lists(top(a, k), top(b, k), p, p_missing)


def overlap(a, b):
    return len(a.keys() & b.keys()) / max(len(a), len(b))


def codes(result):
    return [note["code"] for note in result["notes"]]
