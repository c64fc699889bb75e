"""The metrics as the textbook has them, on one list without ties."""

import math
from itertools import groupby, permutations, product


def orders(scores):
    """Every order of {item: score} that keeps the larger scores first."""
    ranked = sorted(scores, key=lambda item: -scores[item])
    ties = [list(tie) for _, tie in groupby(ranked, key=scores.get)]
    return [[item for tie in order for item in tie] for order in product(*map(permutations, ties))]


def over(numerator, denominator, otherwise=0.0):
    return numerator / denominator if denominator else otherwise


def dcg(grades):
    return sum(max(grade, 0) / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))


def metrics(ranking, grades, k, min_grade=1):
    relevant = {item for item, grade in grades.items() if grade >= min_grade}
    ranks = [rank for rank, item in enumerate(ranking, 1) if item in relevant]
    top = [rank for rank in ranks if rank <= k]
    total, negatives = len(relevant), len(ranking) - len(ranks)
    whole = ranking + sorted(relevant - set(ranking))
    all_ranks = [rank for rank, item in enumerate(whole, 1) if item in relevant]
    right_pairs = sum(item not in relevant for rank in all_ranks for item in whole[rank:])
    gains, ideal = [grades.get(item, 0) for item in ranking], sorted(grades.values(), reverse=True)
    p, r = len(top) / k, over(len(top), total)
    false = len(ranking[:k]) - len(top)
    irrelevant = {item for item, grade in grades.items() if 0 <= grade < min_grade}
    above = [len(irrelevant.intersection(ranking[:rank])) for rank in ranks]
    return {
        "bpref": over(sum(1 - over(min(n, total), min(total, len(irrelevant))) for n in above), total),
        "map@r": over(sum(found / rank for found, rank in enumerate(ranks, 1) if rank <= total), total),
        f"tp@{k}": len(top),
        f"fp@{k}": false,
        f"fn@{k}": total - len(top),
        f"tn@{k}": negatives - false,
        f"p@{k}": p,
        f"r@{k}": r,
        f"f1@{k}": over(2 * p * r, p + r),
        f"success@{k}": float(bool(top)),
        f"judged@{k}": over(sum(grades.get(item, -1) >= 0 for item in ranking[:k]), len(ranking[:k])),
        f"fpr@{k}": over(false, negatives, math.nan),
        f"accuracy@{k}": (len(top) + negatives - false) / len(whole),
        "ap": over(sum(found / rank for found, rank in enumerate(ranks, 1)), total),
        f"ap@{k}": over(sum(found / rank for found, rank in enumerate(top, 1)), total),
        "rprec": over(sum(rank <= total for rank in ranks), total),
        "rr": 1 / ranks[0] if ranks else 0,
        f"rr@{k}": 1 / top[0] if top else 0,
        "ndcg": over(dcg(gains), dcg(ideal)),
        f"ndcg@{k}": over(dcg(gains[:k]), dcg(ideal[:k])),
        "auc": over(right_pairs, total * negatives, math.nan),
        "anr": over(sum(all_ranks), len(whole) * total, math.nan),
        "anr_corrected": over(sum(all_ranks) - total * (total + 1) / 2, len(whole) * total, math.nan),
    }
