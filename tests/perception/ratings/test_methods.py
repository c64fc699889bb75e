import csv

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

import rankwise as rw
from tests.perception.ratings import reference
from tests.perception.ratings.reference import analyse, by_name, codes

METHODS = ["mos", "bt500", "p913", "p910"]
panels = st.lists(
    st.tuples(st.sampled_from("abcde"), st.sampled_from("wxyz"), st.integers(1, 5)), min_size=1, max_size=40
)
UNSETTLED = [("a", "w", 1), ("b", "y", 1), ("c", "w", 1), ("c", "w", 4), ("c", "y", 2)]


def panel_of(matrix):
    """Rows are stimuli."""
    return [(f"o{j}", f"s{i}", score) for i, row in enumerate(matrix) for j, score in enumerate(row)]


def with_erratic_observer(seed, n_observers=20, n_stimuli=40):
    random = np.random.default_rng(seed)
    truth = random.uniform(2.5, 3.5, (n_stimuli, 1))
    matrix = np.clip(np.rint(truth + random.normal(0, 0.7, (n_stimuli, n_observers))), 1, 5)
    matrix[:, 0] = random.choice([1, 5], n_stimuli)
    return panel_of(matrix.astype(int).tolist())


@pytest.mark.parametrize("method", METHODS)
def test_unanimous_observers(method):
    result = analyse(panel_of([[5, 5, 5], [3, 3, 3], [1, 1, 1]]), method=method)
    assert [(one["score"], one["low"], one["high"], one["grade"]) for one in result["stimuli"]] == [
        (5, 5, 5, "excellent"),
        (3, 3, 3, "fair"),
        (1, 1, 1, "bad"),
    ]
    for one in result["observers"]:
        assert (one["rejected"], one["bias"], one["inconsistency"], one["degree"]) == (False, 0, 0, 1)


def test_few_observers_get_a_student_interval_and_a_note():
    result = analyse(panel_of([[5, 4, 3]]))
    (only,) = result["stimuli"]
    assert (only["low"], only["score"], only["high"]) == pytest.approx(
        (4 - 2.48414, 4, 4 + 2.48414), abs=1e-5
    )
    assert codes(result) == ["few_observers"]
    assert codes(analyse(panel_of([[3] * 14]))) == ["few_observers"]
    assert codes(analyse(panel_of([[3] * 15]))) == []
    assert codes(analyse(panel_of([[3] * 15, [3] * 14]))) == ["few_observers"]


@pytest.mark.parametrize("method", METHODS)
def test_one_observer_has_no_interval(method):
    result = analyse([("ann", "a", 4), ("ann", "a", 5), ("ann", "b", 1)], method=method)
    assert [(one["score"], one["low"], one["high"]) for one in result["stimuli"]] == [
        (4.5, None, None),
        (1, None, None),
    ]


def test_repeats_neither_narrow_the_interval_nor_add_weight():
    once = panel_of([[5, 4, 3]])
    assert analyse(once + once[:1] * 5)["stimuli"] == analyse(once)["stimuli"]


@given(panels)
def test_mos_and_observers_follow_the_definitions(panel):
    result = analyse(panel)
    assert by_name(result["stimuli"], "score") == pytest.approx(reference.scores(panel))
    for one in result["stimuli"]:
        votes = [float(vote) for (_, name), vote in reference.votes(panel).items() if name == one["name"]]
        if len(votes) > 1:
            margin = stats.t.ppf(0.975, len(votes) - 1) * np.std(votes, ddof=1) / len(votes) ** 0.5
            assert one["high"] - one["score"] == pytest.approx(margin)
    for one in result["observers"]:
        assert one["degree"] == pytest.approx(reference.degree_with_panel(panel, one["name"]))
        assert one["repeat_agreement"] == pytest.approx(reference.repeat_agreement(panel, one["name"]))


@pytest.mark.parametrize("method", ["p913", "p910"])
@settings(max_examples=25)
@given(panel=panels)
@example(panel=UNSETTLED)
def test_bias_removal_follows_the_definitions(method, panel):
    score, bias, inconsistency = getattr(reference, method)(panel)
    result = analyse(panel, method=method)
    assert by_name(result["stimuli"], "score") == pytest.approx(score, abs=1e-6)
    assert by_name(result["observers"], "bias") == pytest.approx(bias, abs=1e-6)
    assert by_name(result["observers"], "inconsistency") == pytest.approx(inconsistency, abs=1e-6)


def test_scores_that_did_not_settle_still_match_the_biases():
    result = analyse(UNSETTLED, method="p910")
    assert "not_settled" in codes(result)
    biases = reference.biases(UNSETTLED, by_name(result["stimuli"], "score"))
    assert by_name(result["observers"], "bias") == pytest.approx(biases, abs=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_screening_follows_the_definition(seed):
    panel = with_erratic_observer(seed, n_observers=8 + seed, n_stimuli=20)
    del panel[:: 7 + seed]
    rejected = reference.screened_out(panel)
    result = analyse(panel, method="bt500")
    assert {one["name"] for one in result["observers"] if one["rejected"]} == rejected
    kept = [rating for rating in panel if rating[0] not in rejected]
    assert by_name(result["stimuli"], "score") == pytest.approx(reference.scores(kept))


def test_only_bt500_rejects_but_every_method_warns():
    panel = [*with_erratic_observer(1), ("o0", "alone", 3)]
    plain, screened = analyse(panel), analyse(panel, method="bt500")
    assert [plain["observers"][0][key] for key in ("rejected", "fails_screening")] == [False, True]
    assert "method='bt500'" in plain["summary"]
    assert screened["observers"][0]["rejected"]
    assert [screened["stimuli"][-1][key] for key in ("score", "grade", "n")] == [None, None, 0]
    assert "unrated_stimuli" in codes(screened)
    assert plain["stimuli"][0]["methods"]["bt500"] == screened["stimuli"][0]["score"]


def test_a_panel_that_all_fails_is_kept():
    high = [5, 3, 3, 3, 3, 3, 3, 3, 3, 3, 2, 2, 2, 4, 4]
    rows = [np.roll(row, turn).tolist() for row in (high, 6 - np.array(high)) for turn in range(15)]
    result = analyse(panel_of(rows), method="bt500")
    assert all(one["fails_screening"] and not one["rejected"] for one in result["observers"])
    assert codes(result) == ["all_rejected"]


def test_the_floor_keeps_one_observer_from_taking_all_the_weight():
    result = analyse(panel_of([[3, 4, 2], [4, 3, 5], [2, 3, 1], [3, 2, 4]]), method="p910")
    assert "inconsistency_floor" in codes(result)
    assert by_name(result["observers"], "inconsistency") == pytest.approx({"o0": 0.5, "o1": 1, "o2": 1})


def test_an_erratic_observer_whom_the_screening_misses_is_named():
    result = analyse(panel_of([[5] * 4 + [1], [1] * 4 + [5], [3, 3, 3, 3, 3]]))
    assert not any(one["fails_screening"] for one in result["observers"])
    assert "o4 is over twice as inconsistent" in result["summary"]


def test_observers_with_nothing_in_common_get_a_note():
    assert "split_panel" in codes(analyse([("a", "x", 1), ("b", "x", 2), ("c", "y", 5)]))


@pytest.mark.parametrize(
    ("scale", "scores", "grades"),
    [
        ("1-5", [1.49, 1.5, 3.49, 3.5, 4.5], ["bad", "poor", "fair", "good", "excellent"]),
        ("0-100", [0, 20, 59.9, 60, 100], ["bad", "poor", "fair", "good", "excellent"]),
    ],
)
def test_grades(scale, scores, grades):
    result = analyse(panel_of([[score] * 3 for score in scores]), scale=scale)
    assert [one["grade"] for one in result["stimuli"]] == grades


@pytest.mark.parametrize(
    ("name", "rejected"), [("nflx_public", []), ("nflx_public_4outliers", ["s27", "s30"])]
)
def test_published_values(reference_data, name, rejected):
    def published(part, column):
        with (reference_data / "ratings" / f"{name}.expected_{part}.csv").open() as file:
            header, *rows = csv.reader(file)
        return pytest.approx({row[0]: float(row[header.index(column)]) for row in rows}, abs=1e-6)

    path = reference_data / "ratings" / f"{name}.ratings.csv"
    mos, bt500, p913, p910 = (rw.ratings(path, method=method).to_dict() for method in METHODS)
    assert by_name(mos["stimuli"], "score") == published("stimuli", "mos")
    assert by_name(mos["stimuli"], "dmos") == published("stimuli", "dmos")
    assert by_name(p913["stimuli"], "score") == published("stimuli", "bias_removed")
    assert by_name(p913["observers"], "bias") == published("observers", "p913_bias")
    assert by_name(p910["stimuli"], "score") == published("stimuli", "p910e")
    assert by_name(p910["observers"], "bias") == published("observers", "p910e_bias")
    assert by_name(p910["observers"], "inconsistency") == published("observers", "p910e_inconsistency")
    assert [one["name"] for one in bt500["observers"] if one["rejected"]] == rejected
