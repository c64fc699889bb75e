import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from rankwise import InputError
from rankwise.compute.lists import Lists
from rankwise.data.ids import Ids
from rankwise.experiment.relevance.hits import HitFinder
from rankwise.experiment.relevance.judgments import Classes, Grades
from rankwise.experiment.relevance.metrics import parse_metric, parse_metrics
from tests.experiment.relevance import reference

NAMES = ["d10", "d2", "d9", "é", "D1", "z"]
OUTSIDE = ["far", "further"]
scores = st.fixed_dictionaries(dict.fromkeys(NAMES, st.integers(0, 3)))
grades = st.dictionaries(st.sampled_from(NAMES + OUTSIDE), st.sampled_from([-1, 0, 0.5, 1, 1, 2]), min_size=1)
blocks = st.lists(st.tuples(scores, grades), min_size=1, max_size=3)


def lists_of(matrix):
    matrix = np.asarray(matrix, dtype=float)
    owners, codes = np.indices(matrix.shape).reshape(2, -1)
    return Lists.from_entries(len(matrix), owners, codes, matrix.ravel())


def hits_of(block, rule, min_grade=1):
    ids = Ids(NAMES)
    entries = [(row, *entry) for row, (_, judged) in enumerate(block) for entry in judged.items()]
    queries, items, values = zip(*entries, strict=True)
    shape = (len(block), len(ids))
    judgments = Grades(
        shape, np.array(queries), ids.codes(items), np.array(values, float), min_grade=min_grade
    )
    lists = lists_of([[scored[name] for name in NAMES] for scored, _ in block])
    return HitFinder(judgments, ids, len(ids)).hits(np.arange(len(block)), lists, rule)


@settings(max_examples=120)
@given(blocks, st.integers(1, 7), st.sampled_from([1, 2]))
def test_every_rule_equals_an_enumeration_of_all_orders(block, k, min_grade):
    hits = {rule: hits_of(block, rule, min_grade) for rule in ("mean", "best", "worst", "trec")}
    for row, (scored, judged) in enumerate(block):
        every = [reference.metrics(order, judged, k, min_grade) for order in reference.orders(scored)]
        by_id = sorted(scored, key=lambda item: (scored[item], item.encode()), reverse=True)
        for name, trec in reference.metrics(by_id, judged, k, min_grade).items():
            metric, values = parse_metric(name), [one[name] for one in every]
            worst, best = [np.min(values), np.max(values)][:: metric.sign]
            for rule, expected in {
                "mean": np.mean(values),
                "best": best,
                "worst": worst,
                "trec": trec,
            }.items():
                assert metric(hits[rule])[row] == pytest.approx(expected, nan_ok=True, abs=1e-12), (
                    name,
                    rule,
                )


@pytest.mark.parametrize("levels", [1, 2, 20, 10**9])
def test_auc_and_eer_match_scikit_learn(levels):
    rng = np.random.default_rng(levels)
    labels, matrix = rng.integers(4, size=300), rng.integers(levels, size=(4, 300))
    marker = HitFinder(Classes(labels, np.arange(4), None), Ids(300), 300)
    hits = marker.hits(np.arange(4), lists_of(matrix), "mean")
    for row, scored in enumerate(matrix):
        false, true, _ = roc_curve(labels == row, scored)
        assert parse_metric("auc")(hits)[row] == pytest.approx(roc_auc_score(labels == row, scored))
        assert parse_metric("eer")(hits)[row] == pytest.approx(np.interp(1, false + true, false))


def test_a_long_tie_has_its_closed_form():
    n = 70_000
    marker = HitFinder(Classes(np.arange(n) == 5, np.array([True]), None), Ids(n), n)
    hits = marker.hits(np.array([0]), lists_of(np.zeros((1, n))), "mean")
    for name in ("rr", "ap"):
        assert parse_metric(name)(hits)[0] == pytest.approx(np.mean(1 / np.arange(1, n + 1)))


def test_perfect_lists_score_exactly_one():
    marker = HitFinder(Classes(np.arange(900) < 700, np.array([True]), None), Ids(900), 900)
    hits = marker.hits(np.array([0]), lists_of([-np.arange(900)]), "mean")
    assert {parse_metric(name)(hits)[0] for name in ("ap", "ndcg", "ndcg@10", "auc", "rprec")} == {1}


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("MAP", "ap"),
        ("recip_rank", "rr"),
        ("P_10", "p@10"),
        ("P.5", "p@5"),
        ("NDCG_cut_10", "ndcg@10"),
        ("map_cut.100", "ap@100"),
        ("Rprec", "rprec"),
        (" MRR@10", "rr@10"),
        ("f1_3", "f1@3"),
    ],
)
def test_aliases(typed, name):
    assert parse_metric(typed).name == name


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("ndgc@10", "Did you mean 'ndcg'"),
        ("p", "needs a cutoff"),
        ("ndcg_cut", "needs a cutoff"),
        ("ndcg@0", "needs a cutoff"),
        ("ndcg@-1", "needs a cutoff"),
        ("ndcg@1.5", "needs a cutoff"),
        ("auc@10", "takes no cutoff"),
    ],
)
def test_bad_names(typed, message):
    with pytest.raises(InputError, match=message):
        parse_metric(typed)


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        *[
            ("ndcg_at_10", "ndcg@10"),
            ("map_at_100", "ap@100"),
            ("precision_at_5", "p@5"),
            ("mrr_at_3", "rr@3"),
        ],
        *[("P(rel=2)@10", "p(rel=2)@10"), ("AP(rel=2)", "ap(rel=2)"), ("Bpref", "bpref"), ("MAP@R", "map@r")],
    ],
)
def test_the_spellings_of_mteb_and_ir_measures(spelling, name):
    assert parse_metric(spelling).name == parse_metric(name).name == name


@pytest.mark.parametrize("spelling", ["nDCG(dcg='exp-log2')@10", "P(rel=2,judged_only=True)@5", "P(rel=0)@5"])
def test_a_parameter_that_would_change_the_value_is_never_passed_over(spelling):
    with pytest.raises(InputError, match="has a parameter that rankwise lacks"):
        parse_metrics(spelling)


@given(
    st.lists(scores, min_size=1, max_size=2), st.sets(st.sampled_from(NAMES), min_size=3), st.integers(1, 7)
)
def test_any_of_a_tie_in_the_truth_will_do_but_only_two_count(block, tied, k):
    ids, hit = Ids(NAMES), sorted(tied)
    queries, items = np.repeat(np.arange(len(block)), len(hit)), np.tile(ids.codes(hit), len(block))
    judgments = Grades((len(block), 6), queries, items, np.ones(len(items)), exhaustive=True, most_relevant=2)
    lists = lists_of([[scored[name] for name in NAMES] for scored in block])
    hits = {
        rule: HitFinder(judgments, ids, 6).hits(np.arange(len(block)), lists, rule)
        for rule in ("trec", "mean")
    }

    def expected(order):
        return reference.metrics(
            order, dict.fromkeys(order, 0) | dict.fromkeys([x for x in order if x in tied][:2], 1), k
        )

    for row, scored in enumerate(block):
        every = list(map(expected, reference.orders(scored)))
        for name, value in expected(
            sorted(scored, key=lambda item: (scored[item], item.encode()), reverse=True)
        ).items():
            metric = parse_metric(name)
            assert metric(hits["trec"])[row] == pytest.approx(value), name
            if metric.k and k <= 2:
                assert metric(hits["mean"])[row] == pytest.approx(np.mean([one[name] for one in every])), name
