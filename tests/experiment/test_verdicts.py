import math

import numpy as np
import pytest

from rankwise.data.candidate import Candidate
from rankwise.experiment.trial import Trial
from rankwise.experiment.verdicts import agreement_verdict, judge_agreement
from rankwise.stats.query_sample import QuerySample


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


def judged(degrees, certain=(), groups=None):
    values = np.column_stack([np.ones(len(degrees[0])), *degrees])
    queries = np.arange(len(values))
    trials = [
        Trial(Candidate(str(at)), queries, {"degree": each, "overlap": each})
        for at, each in enumerate(values.T)
    ]
    sample = QuerySample(queries if groups is None else groups)
    return judge_agreement(trials, np.isin(range(len(trials)), [0, *certain]), sample, 0.9, 0)


@pytest.mark.parametrize(("n", "verdict"), [(1, "undecided"), (27, "undecided"), (31, "same")])
def test_equal_lists_need_about_30_queries_unless_they_are_proved_equal(n, verdict):
    assert [each.verdict for each in judged([np.ones(n)])] == ["same", verdict]
    assert judged([np.ones(n)], certain=[1])[1].verdict == "same"


def test_more_candidates_need_more_queries_but_proved_ones_do_not_count():
    assert judged([np.ones(35)] * 6)[1].verdict == "undecided"
    assert judged([np.ones(35)] * 6, certain=range(2, 7))[1].verdict == "same"


def test_copies_of_a_query_count_once():
    assert judged([np.ones(60)], groups=np.arange(60) % 3)[1].verdict == "undecided"


def test_different_takes_an_upper_bound():
    assert [judged([np.full(n, 0.8)])[1].verdict for n in (2, 9)] == ["undecided", "different"]
