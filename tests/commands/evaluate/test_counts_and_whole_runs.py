import numpy as np
import pytest

import rankwise as rw

RANDOM = np.random.default_rng(0)
SCORES, OTHER = RANDOM.random((2, 12, 20))
QRELS = {str(query): {str(item): 1 for item in RANDOM.choice(20, 4, replace=False)} for query in range(12)}
WHOLE = ["anr", "auc", "eer", "tn@5"]


def run_of(scores):
    return {
        str(query): {str(item): score for item, score in enumerate(row)} for query, row in enumerate(scores)
    }


def test_the_counts_add_up_and_follow_the_shares():
    names = ["tp@5", "fp@5", "fn@5", "tn@5", "r@5"]
    values = rw.evaluate(scores={"a": SCORES}, qrels=QRELS, metrics=names).per_query
    tp, fp, fn, tn, recall = (values[name] for name in names)
    for total, expected in ((tp + fp, 5), (tp + fn, 4), (tp + fp + fn + tn, 20), (tp, 4 * recall)):
        np.testing.assert_allclose(total, expected)


def test_a_short_list_has_no_false_positives_past_its_end():
    result = rw.evaluate(
        runs={"a": {"q": {"x": 2, "y": 1}}}, qrels={"q": {"x": 1, "z": 1}}, metrics="tp@9,fp@9,fn@9"
    )
    assert [result.metrics[name].mean[0] for name in ("tp@9", "fp@9", "fn@9")] == [1, 1, 1]


@pytest.mark.parametrize(("named", "share"), [("fp@5", "p@5"), ("tn@5,ap", "ap")])
def test_no_verdict_rests_on_a_count(named, share):
    with_count, alone = (
        rw.evaluate(scores={"a": SCORES, "b": OTHER}, qrels=QRELS, metrics=names).to_dict()
        for names in (named, share)
    )
    assert list(with_count["metrics"]) == [share, named[:4]]
    for key in ("differences", "verdicts", "recommendation", "margin"):
        assert with_count[key] == alone[key]


def test_a_run_of_the_whole_collection_is_graded_as_its_score_matrix():
    options = {"qrels": QRELS, "metrics": WHOLE, "curves": True}
    run, matrix = (
        rw.evaluate(runs={"a": run_of(SCORES)}, **options),
        rw.evaluate(scores={"a": SCORES}, **options),
    )
    for name in WHOLE:
        assert run.metrics[name].mean == pytest.approx(matrix.metrics[name].mean)
    assert run.to_dict()["curves"]["tpr"][0] == pytest.approx(matrix.to_dict()["curves"]["tpr"][0])


@pytest.mark.parametrize(
    ("run", "qrels"),
    [
        (run_of(SCORES) | {"0": {"1": 1.0}}, QRELS),
        (run_of(SCORES[:-1]), QRELS),
        (run_of(SCORES[:, :10]), QRELS),
        (run_of(SCORES[:1]), {"0": QRELS["0"]}),
    ],
)
def test_a_run_that_may_lack_something_is_refused(run, qrels):
    with pytest.raises(rw.InputError, match="whole collection"):
        rw.evaluate(runs={"a": run}, qrels=qrels, metrics="auc")


def test_the_break_even_point_is_marked_at_rprec():
    result = rw.evaluate(scores={"a": SCORES, "b": OTHER}, qrels=QRELS, metrics="break_even")
    marks = result.plot_precision_recall().get_lines()[-1]
    np.testing.assert_allclose(marks.get_data(), [result.metrics["rprec"].mean] * 2)
