import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

import rankwise as rw
from rankwise.commands.evaluate import strategy


def problem(seed, levels, shape=(5, 40)):
    rng = np.random.default_rng(seed)
    relevant = rng.random(shape) < 0.3
    relevant[:, :2] = True, False
    scores = np.floor((rng.random(shape) + 0.4 * relevant) * levels)
    return scores, relevant, {query: np.flatnonzero(row) for query, row in enumerate(relevant)}


@given(st.integers(0, 10**6), st.sampled_from([0.1, 2, 10, 10**6]))
def test_curves_match_scikit_learn(seed, levels):
    scores, relevant, qrels = problem(seed, levels)
    curves = rw.evaluate(scores=scores, qrels=qrels, curves=True, per_query=True).to_dict()["curves"]
    for query, row in enumerate(zip(relevant, scores, strict=True)):
        precision, recall, _ = precision_recall_curve(*row)
        best = [precision[:-1][recall[:-1] >= level - 1e-12].max() for level in curves["levels"]]
        assert curves["precision_by_query"][0][query] == pytest.approx(best)
        false, true, _ = roc_curve(*row)
        rates = np.interp(np.array(curves["levels"]) + 1e-12, false, true)
        assert curves["tpr_by_query"][0][query] == pytest.approx(rates, abs=1e-9)
    assert curves["tpr"][0] == pytest.approx(np.mean(curves["tpr_by_query"][0], axis=0))
    false, true, thresholds = roc_curve(relevant.ravel(), scores.ravel(), drop_intermediate=False)
    pooled = curves["pooled"][0]
    assert (pooled["threshold"], curves["pooled_exactly"]) == (thresholds[1:].tolist(), True)
    np.testing.assert_allclose([pooled["fpr"], pooled["recall"]], [false[1:], true[1:]])


def rates_at(threshold, scores, relevant):
    kept = scores >= threshold
    return {
        "precision": relevant[kept].mean(),
        "recall": kept[relevant].mean(),
        "fpr": kept[~relevant].mean(),
    }


def points(scores, qrels):
    result = rw.evaluate(scores=scores, qrels=qrels, at_precision=0.6, at_recall=0.8, at_fpr=0.1)
    return result.to_dict()["operating_points"]


@pytest.mark.parametrize("levels", [6, 1000])
def test_operating_points_are_the_best_thresholds(levels):
    scores, relevant, qrels = problem(0, levels)
    every = {threshold: rates_at(threshold, scores, relevant) for threshold in np.unique(scores)}
    precise, complete, careful = points(scores, qrels)
    for point in (precise, complete, careful):
        assert every[point["threshold"]].items() <= point.items()
    assert precise["recall"] == max(rates["recall"] for rates in every.values() if rates["precision"] >= 0.6)
    assert complete["threshold"] == max(key for key, rates in every.items() if rates["recall"] >= 0.8)
    assert careful["recall"] == max(rates["recall"] for rates in every.values() if rates["fpr"] <= 0.1)


@pytest.mark.parametrize("levels", [6, 10**6])
def test_thinned_lists_pool_closely(monkeypatch, levels):
    monkeypatch.setattr(strategy, "_LIMITS_IF_ASKED", (20, 20 * 500))
    scores, relevant, qrels = problem(0, levels, (20, 5000))
    for point in points(scores, qrels):
        for name, rate in rates_at(point["threshold"], scores, relevant).items():
            assert point[name] == pytest.approx(rate, abs=0.003)


def test_a_distance_keeps_its_own_terms_and_an_impossible_wish_gets_none():
    items, options = np.array([[1.0], [2], [4]]), {"queries": np.zeros((1, 1)), "measures": "l2"}
    result = rw.evaluate(items, qrels={0: [1]}, at_precision=0.9, at_recall=1, **options)
    impossible, found = result.to_dict()["operating_points"]
    assert impossible["threshold"] is None
    assert (found["keep"], found["threshold"], found["precision"]) == ("<=", 2, 0.5)


def test_a_large_top_k_job_is_not_forced_into_whole_lists(monkeypatch):
    monkeypatch.setattr(strategy, "_MOST_PAIRS", 10)
    scores, _, qrels = problem(0, 100)
    result = rw.evaluate(scores=scores, qrels=qrels, metrics="p@5")
    assert result.curves.depth == 5
    assert result.plot_precision_recall(Figure().subplots()).get_xlabel() == "recall"
    with pytest.raises(rw.InputError, match="curves=True"):
        result.plot_roc()
    assert rw.evaluate(scores=scores, qrels=qrels, metrics="p@5", curves="auto").curves.depth is None
