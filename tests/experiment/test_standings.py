import re

import numpy as np
import pytest

from benchmarks import verdicts as simulation
from rankwise.data.candidate import Candidate, Cost
from rankwise.experiment.criterion import default_margin, unseen_loss
from rankwise.experiment.relevance.metrics import parse_metric
from rankwise.experiment.standings import rank_candidates, recommend
from rankwise.experiment.trial import trials_of
from rankwise.experiment.verdicts import DegreeVerdict, PairedTrials
from rankwise.stats.query_sample import QuerySample
from rankwise.stats.resampling import bootstrap_interval, holm, permutation_test

NDCG = parse_metric("ndcg@10")


def around(n, *shifts, spread=0.1):
    """A baseline, and candidates whose mean differences from it are exactly the shifts."""
    noise = np.random.default_rng(0).normal(size=(n, len(shifts))) * spread
    return 0.5 + np.column_stack([np.zeros(n), noise - noise.mean(axis=0) + shifts])


def paired(values, costs=None, metric=NDCG, seed=0):
    costs = costs or dict.fromkeys(map(str, range(values.shape[1])))
    candidates = [
        Candidate(name, cost if isinstance(cost, Cost) else Cost(cost), is_random=name == "random")
        for name, cost in costs.items()
    ]
    queries = np.arange(len(values))
    trials = trials_of(candidates, queries, metric.name, values)
    return PairedTrials(trials, metric, 0.01, QuerySample(queries, n_items=1000), seed)


def ranked(values):
    return rank_candidates(values, 0, 0, has_default_margin=False)


def unknown_agreement(reference):
    return [DegreeVerdict()] * 9


def held(values, metric=NDCG, seed=0):
    return paired(values, metric=metric, seed=seed).against(0)


@pytest.mark.parametrize(
    ("n", "shift", "spread", "quality"),
    [
        (100, 0.05, 0.1, "better"),
        (100, -0.05, 0.1, "worse"),
        (100, 0, 0.1, "undecided"),
        (100, 0, 0, "undecided"),
        (200, 0, 0.01, "as_good"),
        (400, -0.005, 0.001, "as_good"),
        (100, -0.005, 0.001, "undecided"),
        (4, 0.3, 0.01, "undecided"),
    ],
)
def test_verdicts(n, shift, spread, quality):
    values = around(n, shift, spread=spread)
    assert [one.quality for one in held(values)] == ["as_good", quality]
    assert held(1 - values, parse_metric("eer"))[1].quality == quality


@pytest.mark.parametrize(
    ("kind", "harm"), [("dense", 0), ("dense", 0.8), ("sparse", 0.3), ("rare but total", 0.4)]
)
def test_the_queries_needed_give_about_an_80_percent_chance(kind, harm):
    rng = np.random.default_rng(2)
    pilot = simulation.draw(kind, 100, 1, rng, harm)[0]
    needed = held(pilot)[1].queries_needed
    more = pilot[rng.integers(100, size=(needed, 400))]
    quality, _ = simulation.verdicts(more, more)
    assert 0.73 <= (quality != "undecided").mean() <= 0.95


@pytest.mark.parametrize("kind", simulation.KINDS)
@pytest.mark.parametrize(
    ("n", "n_candidates", "trials"), [(10, 2, 500), (30, 20, 40), (100, 7, 200), (500, 2, 1000)]
)
def test_false_claims_of_safety_stay_at_5_percent(kind, n, n_candidates, trials):
    assert max(simulation.error_rates(kind, n, n_candidates, trials).values()) <= 0.05


def test_the_simulation_judges_as_the_product_does():
    values, degrees = simulation.simulate("sparse", 200, 3, 12, harm=0.3)
    simulated, _ = simulation.verdicts(values, degrees)
    assert {"as_good", "undecided"} <= set(simulated.flat)
    for trial, qualities in enumerate(simulated.tolist()):
        standings = ranked(paired(values[:, trial], {"0": 9, "1": 8, "2": 7}, seed=3))
        assert [each.quality for each in standings.differences[1:]] == qualities
        assert (recommend(standings, "", unknown_agreement).measure != "0") == ("as_good" in qualities)


def test_the_imagined_query_loses_a_typical_value_above_0():
    reference = np.array([[0.0], [0.0], [0.6], [0.8]])
    gains = np.array([[0, 0], [0, 0], [0, 0], [-0.1, -0.8]])
    assert unseen_loss(gains, reference).tolist() == pytest.approx([-0.7, -0.8])
    assert unseen_loss(np.array([[-0.2], [0.0]]), np.array([[0.2], [0.8]])).tolist() == pytest.approx([-0.68])
    assert unseen_loss(0 * gains, 0 * reference).tolist() == [-1, -1]


def test_hurt_and_helped_count_halvings():
    values = np.array([[0.8, 0.4], [0.8, 0.41], [0, 0], [0.1, 0], [0, 0.1]])
    assert [(each.hurt, each.helped) for each in held(values)] == [(0, 0), (2, 1)]
    assert (held(values, parse_metric("eer"))[1].hurt, held(values, parse_metric("eer"))[1].helped) == (1, 2)


def test_the_margin_shrinks_with_a_low_baseline():
    assert (default_margin(0.9), default_margin(0.1)) == (0.01, pytest.approx(0.003))


@pytest.mark.parametrize(("n", "systems", "trials"), [(12, 2, 1500), (40, 5, 400)])
def test_equally_good_systems_are_seldom_told_apart_and_intervals_cover(n, systems, trials):
    rng = np.random.default_rng(0)
    values = rng.binomial(10, rng.beta(2, 2, size=(n, trials, 1)), size=(n, trials, systems)) / 10
    # All trials go through the test and the bootstrap at once, as further columns.
    gains = values[..., 1:] - values[..., :1]
    p = np.array([holm(each) for each in permutation_test(gains.reshape(n, -1), 0).reshape(trials, -1)])
    low, high = bootstrap_interval(gains, 0)
    assert (p <= 0.05).any(axis=1).mean() <= 0.05
    assert 0.93 <= np.mean((low <= 1e-12) & (high >= -1e-12)) <= 0.97
    for trial in np.argsort(p.min(axis=1))[:: trials // 25]:
        for one, *expected in zip(held(values[:, trial])[1:], p[trial], low[trial], high[trial], strict=True):
            assert [one.p, one.low, one.high] == pytest.approx(expected)
            assert one.p <= 0.05 or one.quality not in ("better", "worse")


def recommended(values, costs):
    return recommend(ranked(paired(values, costs)), "meaning", unknown_agreement)


def test_the_cheapest_that_is_as_good_as_the_leader_is_recommended():
    values = around(600, 0.05, 0.047, 0, spread=0.005)
    choice = recommended(values, {"base": 64, "best": 128, "small": 16, "tiny": 2})
    assert (choice.measure, choice.contenders, choice.promising) == ("small", ("best",), None)
    assert "16 bytes a vector instead of 64" in choice.reason


def test_an_undecided_candidate_is_promising_and_not_recommended():
    choice = recommended(around(30, -0.001, -0.001), {"base": 64, "small": 16, "smaller": 8})
    assert (choice.measure, choice.promising) == ("base", "smaller")
    assert re.search(r"30 queries cannot show .* about \d", choice.reason)


@pytest.mark.parametrize(("lead", "taken", "contenders"), [(0.001, "a", ("b", "a")), (0.1, "b", ("b",))])
def test_nobody_leaves_the_baseline_for_a_chance_lead(lead, taken, contenders):
    choice = recommended(around(50, lead), {"a": 8, "b": 8})
    assert (choice.measure, choice.contenders) == (taken, contenders)
    assert ("a cannot be told" in choice.reason) == (taken == "a")


@pytest.mark.parametrize(
    ("costs", "taken"),
    [
        ([None, 8], "a"),
        ([8, None], "a"),
        ([Cost(8, 32, rescored=40), Cost(8, 32, rescored=20)], "b"),
        ([64, Cost(8, 32, rescored=100)], "b"),
        ([64, Cost(8, 32, rescored=101)], "a"),
    ],
)
def test_cheaper_means_known_to_take_fewer_bytes_or_to_rescore_less(costs, taken):
    assert recommended(around(300, 0, spread=0), dict(zip("ab", costs, strict=True))).measure == taken


def test_random_is_never_recommended():
    assert recommended(around(50, 0.001, 0.3), {"a": 8, "b": 8, "random": 1}).measure == "a"
    assert recommended(around(300, 0, spread=0), {"random": 8, "b": 1}).measure is None


def test_more_queries_are_not_said_to_clear_a_candidate_that_looks_worse():
    choice = recommended(around(30, -0.03), {"base": 64, "small": 16})
    assert "cannot tell whether" in choice.reason
