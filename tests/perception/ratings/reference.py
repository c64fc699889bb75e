"""The definitions, one rating at a time. A panel is a list of (observer, stimulus, score)."""

import math
from collections import defaultdict
from fractions import Fraction
from itertools import combinations
from statistics import fmean, median

import rankwise as rw


def analyse(panel, **options):
    observers, stimuli, scores = map(list, zip(*panel, strict=True))
    return rw.ratings({"observer": observers, "stimulus": stimuli, "score": scores}, **options).to_dict()


def by_name(records, key):
    return {record["name"]: record[key] for record in records}


def codes(result):
    return [note["code"] for note in result["notes"]]


def grouped(pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def repeats(panel):
    return grouped(((observer, stimulus), Fraction(score)) for observer, stimulus, score in panel)


def votes(panel):
    return {pair: sum(scores) / len(scores) for pair, scores in repeats(panel).items()}


def scores(panel, bias=None, weight=None):
    terms = grouped(
        (stimulus, (vote - (bias[observer] if bias else 0), weight[observer] if weight else 1))
        for (observer, stimulus), vote in votes(panel).items()
    )
    return {stimulus: fmean(*zip(*pairs, strict=True)) for stimulus, pairs in terms.items()}


def biases(panel, score):
    differences = grouped(
        (observer, vote - score[stimulus]) for (observer, stimulus), vote in votes(panel).items()
    )
    return {observer: fmean(values) for observer, values in differences.items()}


def inconsistencies(panel, score, bias):
    squares = grouped(
        (observer, fmean((rating - score[stimulus] - bias[observer]) ** 2 for rating in ratings))
        for (observer, stimulus), ratings in repeats(panel).items()
    )
    return {observer: math.sqrt(fmean(values)) for observer, values in squares.items()}


def p913(panel):
    bias = biases(panel, scores(panel))
    score = scores(panel, bias)
    return score, bias, inconsistencies(panel, score, bias)


def p910(panel):
    _, bias, inconsistency = p913(panel)
    floor = median(inconsistency.values()) / 2
    score = scores(panel)
    for _ in range(2000):
        inconsistency = {
            name: max(value, floor) for name, value in inconsistencies(panel, score, bias).items()
        }
        weight = {name: value**-2 for name, value in inconsistency.items()} if floor > 1e-9 else None
        previous, score = score, scores(panel, bias, weight)
        bias = biases(panel, score)
        if max(abs(score[name] - previous[name]) for name in score) < 1e-9:
            break
    shift = fmean(bias.values())
    return (
        {name: value + shift for name, value in score.items()},
        {name: value - shift for name, value in bias.items()},
        inconsistency,
    )


def screened_out(panel):
    """In exact fractions, with both sides of each comparison squared."""
    above, below = defaultdict(int), defaultdict(int)
    for ratings in grouped(
        (stimulus, (observer, Fraction(score))) for observer, stimulus, score in panel
    ).values():
        n = len(ratings)
        mean = sum(score for _, score in ratings) / n
        m2, m4 = (sum((score - mean) ** power for _, score in ratings) / n for power in (2, 4))
        if m2:
            reach = (4 if 2 <= m4 / m2**2 <= 4 else 20) * m2 * n / (n - 1)
            for observer, score in ratings:
                if (score - mean) ** 2 >= reach:
                    (above if score > mean else below)[observer] += 1
    return {
        observer
        for observer, shown in grouped((observer, 1) for observer, _, _ in panel).items()
        if Fraction(far := above[observer] + below[observer], len(shown)) > Fraction(5, 100)
        and Fraction(abs(above[observer] - below[observer]), far) < Fraction(3, 10)
    }


def degree(a, b):
    """ImagePair by pair."""
    signs = [
        ((a[i] > a[j]) - (a[i] < a[j]), (b[i] > b[j]) - (b[i] < b[j]))
        for i, j in combinations(range(len(a)), 2)
    ]
    return 1 - fmean(abs(x - y) / 2 for x, y in signs) if signs else None


def degree_with_panel(panel, observer):
    cast = votes(panel)
    others = grouped((stimulus, vote) for (who, stimulus), vote in cast.items() if who != observer)
    shared = [stimulus for who, stimulus in cast if who == observer and stimulus in others]
    return degree(
        [cast[observer, stimulus] for stimulus in shared],
        [sum(others[stimulus]) / len(others[stimulus]) for stimulus in shared],
    )


def repeat_agreement(panel, observer):
    same = [
        a == b
        for (who, _), given in repeats(panel).items()
        if who == observer
        for a, b in combinations(given, 2)
    ]
    return fmean(same) if same else None
