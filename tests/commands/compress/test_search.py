"""Pilots and the skipping of forms, held against full trials of every form."""

import numpy as np
import pytest

import rankwise as rw
from rankwise.boundary.experiment import build_experiment
from rankwise.boundary.inputs import Inputs
from rankwise.commands.compress import search
from rankwise.commands.compress.pilot import Pilot
from rankwise.commands.compress.schedule import FormSpec, FormStatus, Schedule
from rankwise.commands.compress.trials import FormRunner
from rankwise.compute.executor import local_executor
from rankwise.engines.forms import Quantizer
from rankwise.options import CandidateOptions, QueryOptions
from tests.commands.compress.test_compress import ITEMS, QUERIES, compressed, overlap, results_of

ANSWERS = ("recommendation", "without_originals")


@pytest.fixture
def with_pilots(monkeypatch):
    """`compress`, as if the collection were large."""

    def compress(**options):
        monkeypatch.setattr(search, "_MANY_VALUES", 0)
        return rw.compress(ITEMS, threads=1, **{"queries": QUERIES, **options})

    return compress


@pytest.mark.parametrize("are_drawn", [False, True])
def test_a_pilot_is_close_for_a_good_form_and_rules_out_a_poor_one(are_drawn):
    items, executor = np.random.default_rng(0).normal(size=(30_200, 16)), local_executor(1)
    asked = QueryOptions(n_queries=200) if are_drawn else QueryOptions(items[:200])
    runner = FormRunner(
        build_experiment(Inputs(items[200:], CandidateOptions("cosine"), asked), executor), 10
    )
    pilot = Pilot(runner)
    for spec in ('cosine@faiss("SQ6")', 'cosine@faiss("SQ4")', "cosine@dims(12)"):
        estimate = pilot.estimate(spec, 100)
        for rescoring, trial in enumerate(runner.run(spec, [100])):
            estimated, real = estimate.recall(rescoring), trial.mean("recall")
            # A poor form may be flattered, as long as it still looks poor.
            assert real - 0.02 < estimated < (real + 0.01 if real > 0.9 else 0.9)


def test_pilots_find_the_same_answers_with_few_trials_and_the_same_bounds(with_pilots, tmp_path):
    whole = compressed("faiss").to_dict()
    piloted = with_pilots(target=0.9)
    quick = piloted.to_dict()
    assert [quick[key] for key in ANSWERS] == [whole[key] for key in ANSWERS]
    assert len(quick["forms"]) < len(whole["forms"]) / 2
    bounds = {form["name"]: form["bound"] for form in whole["forms"]}
    assert all(form["bound"] == bounds[form["name"]] for form in quick["forms"])

    def listed(result):
        return sorted(
            each["name"] for each in result["forms"] + result["skipped"] if "@res" not in each["name"]
        )

    assert listed(quick) == listed(whole)
    skipped = {each["name"]: each for each in quick["skipped"]}
    assert skipped['cosine@faiss("SQfp16")']["reason"] == "Cannot win: a smaller form is safe."
    assert skipped['cosine@faiss("SQfp16")']["estimated_recall"] > 0.99
    assert skipped['cosine@faiss("PQ1x4fs")']["reason"] == "Cannot win: its pilot finds too little."
    piloted.to_html(tmp_path / "report.html")
    assert "estimated by a pilot" in (tmp_path / "report.html").read_text()


def test_qdrants_product_quantiser_has_its_pilot_in_faiss_and_its_trial_in_qdrant(with_pilots):
    result = with_pilots(engine="qdrant", target=0.9)
    (taken,) = (form for form in result.forms if form.name == result.recommendation.measure)
    assert taken.name.startswith('cosine@qdrant("pq(')
    assert taken.recall == pytest.approx(overlap(results_of(taken.name), results_of("cosine")), abs=0.015)
    assert result.recommendation.memory_bytes == 400 * taken.cost.bytes + 256 * 16 * 4
    (poor,) = (each for each in result.skipped if each.name == 'cosine@qdrant("pq(16)")')
    assert poor.bytes == 4
    assert poor.estimated_recall == pytest.approx(
        overlap(results_of(poor.name), results_of("cosine")), abs=0.05
    )


def test_with_too_few_queries_the_search_ends_early_and_asks_for_more(with_pilots):
    result = with_pilots(queries=QUERIES[:20])
    assert result.recommendation.measure is None
    assert "Over 20 queries, no smaller form" in result.recommendation.reason
    assert len(result.skipped) > sum(not form.cost.rescored for form in result.forms)


def test_with_ground_truth_a_pilot_below_the_target_rules_nothing_out(with_pilots):
    labels, query_labels = (np.sign(each[:, 0] - 0.3) for each in (ITEMS, QUERIES))
    result = with_pilots(labels=labels, query_labels=query_labels, margin=0.07, max_rescore=0)
    (taken,) = (form for form in result.forms if form.name == result.recommendation.measure)
    assert taken.quality_bound >= -0.07
    assert taken.recall < 0.8


@pytest.mark.parametrize(
    ("size", "prefix", "obstacle"),
    [
        (101, "dot", "a smaller form is safe"),
        (99, "dot", "it is slow to train and would save less than 5%"),
        (30, "dot", "a larger form of its kind falls short"),
        (30, "dot@dims(8)", "dot@dims(8) falls short even uncompressed"),
        (60, "dot", ""),
    ],
)
def test_a_slow_form_is_tried_only_if_it_can_win(size, prefix, obstacle):
    safe, poor = (
        FormSpec("dot", "safe", Quantizer("", "SQ", 100)),
        FormSpec("dot", "poor", Quantizer("", "PQ", 40, True)),
    )
    slow = FormSpec(prefix, "slow", Quantizer("", "PQ", size, is_slow=True))
    known = {safe: FormStatus(100, True, True), poor: FormStatus(40, False, False)}
    schedule = Schedule([safe, poor, slow], False, lambda _: FormStatus(32, False, False))
    assert schedule.obstacle(slow, True, known).startswith(obstacle)
    assert schedule.next(known) is (None if obstacle else slow)
