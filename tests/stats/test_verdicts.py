import math

import pytest

from rankwise.data.candidate import Candidate, Cost
from rankwise.stats.verdicts import Verdict, agreement_verdict, recommend_by_agreement


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.1 + 0.6 - 1e-16, 0.8, "same"),
        (0.6, 0.7 - 1e-16, "undecided"),
        (0.5, 0.69, "different"),
        (math.nan, math.nan, None),
    ],
)
def test_agreement_survives_rounding(low, high, expected):
    assert agreement_verdict(low, high, 0.7) == expected


def recommended(rows, baseline):
    candidates = [Candidate(name, Cost(size), is_random=name == "random") for name, size, _ in rows]
    verdicts = [Verdict(name, agreement, None, size) for name, size, agreement in rows]
    return recommend_by_agreement(candidates, verdicts, baseline)


def test_the_cheapest_of_the_same_is_recommended():
    choice = recommended([("full", 64, "same"), ("int8", 16, "same"), ("bits", 2, "undecided")], 0)
    assert choice.measure == "int8"
    assert "16 bytes a vector instead of 64" in choice.reason


@pytest.mark.parametrize("size", [64, None])
def test_the_baseline_wins_among_equals(size):
    choice = recommended([("l2", size, "same"), ("cosine", size, "same")], 1)
    assert choice.measure == "cosine"
    assert "no evidence on quality" in choice.reason


def test_random_is_never_recommended():
    assert recommended([("l2", 64, "same"), ("random", 1, "same")], 0).measure == "l2"
    assert recommended([("l2", 64, "different"), ("random", 1, "same")], 1).measure is None
