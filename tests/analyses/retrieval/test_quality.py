import numpy as np
import pytest

from rankwise.analyses.retrieval.metrics import parse_metric
from rankwise.analyses.retrieval.quality import default_margin, hold_against, recommend
from rankwise.data.candidate import Candidate, Cost

NDCG = parse_metric("ndcg@10")


def around(n, *shifts, spread=0.1):
    """A baseline, and candidates whose mean differences from it are exactly the shifts."""
    noise = np.random.default_rng(0).normal(size=(n, len(shifts))) * spread
    return 0.5 + np.column_stack([np.zeros(n), noise - noise.mean(axis=0) + shifts])


def held(values, metric=NDCG, seed=0):
    return hold_against(values, 0, list(map(str, range(values.shape[1]))), metric, 0.01, seed)


@pytest.mark.parametrize(
    ("n", "shift", "spread", "quality"),
    [
        (100, 0.05, 0.1, "better"),
        (100, -0.05, 0.1, "worse"),
        (100, 0, 0.1, "undecided"),
        (100, 0, 0.01, "as_good"),
        (100, -0.005, 0.001, "as_good"),
        (100, 0, 0, "as_good"),
        (4, 0.3, 0.01, "undecided"),
    ],
)
def test_verdicts(n, shift, spread, quality):
    values = around(n, shift, spread=spread)
    assert [one.quality for one in held(values)] == ["as_good", quality]
    assert held(1 - values, parse_metric("eer"))[1].quality == quality


@pytest.mark.parametrize("shift", [0, -0.015, 0.004])
def test_about_the_queries_needed_do_decide(shift):
    needed = held(around(60, shift))[1].queries_needed
    assert held(around(int(1.5 * needed), shift))[1].quality != "undecided"
    assert held(around(needed // 2, shift))[1].quality == "undecided"


def test_the_margin_shrinks_with_a_low_baseline():
    assert (default_margin(0.9), default_margin(0.1)) == (0.01, pytest.approx(0.003))


@pytest.mark.parametrize(("n", "systems", "trials"), [(12, 2, 1500), (40, 5, 400)])
def test_equally_good_systems_are_seldom_told_apart_and_intervals_cover(n, systems, trials):
    rng = np.random.default_rng(0)
    false_findings, covered = 0, []
    for trial in range(trials):
        difficulty = rng.beta(2, 2, size=(n, 1))
        differences = held(rng.binomial(10, difficulty, size=(n, systems)) / 10, seed=trial)[1:]
        false_findings += any(one.quality in ("better", "worse") for one in differences)
        covered += [one.low <= 1e-12 and one.high >= -1e-12 for one in differences]
    assert false_findings / trials <= 0.05
    assert 0.93 <= np.mean(covered) <= 0.97


def recommended(values, sizes, baseline=0):
    candidates = [Candidate(name, Cost(size), is_random=name == "random") for name, size in sizes.items()]
    qualities = [one.quality for one in hold_against(values, baseline, list(sizes), NDCG, 0.01, 0)]
    return recommend(values, baseline, candidates, qualities, NDCG, 0.01, 0)


def test_the_cheapest_that_is_as_good_as_the_best_is_recommended():
    values = around(200, 0.05, 0.047, 0, spread=0.005)
    choice = recommended(values, {"base": 64, "best": 64, "small": 16, "tiny": 2})
    assert choice.measure == "small"
    assert "as good as the best, best" in choice.reason


def test_an_undecided_candidate_is_not_recommended_for_being_cheap():
    assert recommended(around(30, -0.001), {"base": 64, "small": 16}).measure == "base"


@pytest.mark.parametrize(("lead", "is_doubted"), [(0.001, True), (0.1, False)])
def test_a_lead_that_is_not_significant_is_called_so(lead, is_doubted):
    assert ("could be chance" in recommended(around(50, lead), {"a": 8, "b": 8}).reason) == is_doubted


def test_among_equals_the_best_is_taken_then_the_baseline_and_never_random():
    assert recommended(around(50, 0.001, 0.3), {"a": None, "b": None, "random": None}).measure == "b"
    assert recommended(around(50, 0, spread=0), {"a": 8, "b": 8}, baseline=1).measure == "b"
