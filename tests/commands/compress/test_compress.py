"""compress against the real engines."""

import math
import re
import signal
import subprocess
import sys
import time
from functools import cache
from tempfile import gettempdir
from types import SimpleNamespace

import numpy as np
import pytest

import rankwise as rw
from rankwise.engines import qdrant_forms

RNG = np.random.default_rng(0)
ITEMS, QUERIES = np.split((RNG.normal(size=(700, 16)) + 0.3).astype("float32"), [400])


def results_of(spec):
    run = rw.search(ITEMS, spec, queries=QUERIES, cut_ties=True).run
    return [set(map(int, run[str(query)])) for query in range(len(QUERIES))]


@cache
def compressed(engine):
    return rw.compress(ITEMS, queries=QUERIES, engine=engine, target=0.9, threads=1)


def overlap(lists, others):
    return np.mean([len(set(one) & other) for one, other in zip(lists, others, strict=True)]) / 10


@pytest.mark.parametrize("engine", ["faiss", "qdrant", "pgvector"])
def test_the_smallest_safe_forms_are_taken_and_search_gives_their_recall(engine):
    result = compressed(engine).to_dict()
    assert all(form["safe"] == (form["bound"] >= 0.9) for form in result["forms"])
    for key, most in (("recommendation", 40), ("without_originals", 0)):
        safe = {form["name"]: form for form in result["forms"] if form["safe"] and form["rescored"] <= most}
        taken = safe[result[key]["measure"]]
        assert taken["bytes"] == min(form["bytes"] for form in safe.values())
        recall = overlap(results_of(taken["name"]), results_of("cosine"))
        assert recall == pytest.approx(taken["recall"], abs=0.01)


def test_with_ground_truth_quality_decides_and_is_what_evaluate_gives():
    labels, query_labels = (np.sign(each[:, 0] - 0.3) for each in (ITEMS, QUERIES))
    given = {"queries": QUERIES, "labels": labels, "query_labels": query_labels}
    result = rw.compress(ITEMS, engine="pgvector", margin=0.05, **given)
    assert all(form.safe == (form.quality_bound >= -0.05) for form in result.forms)
    (taken,) = (form for form in result.forms if form.name == result.recommendation.measure)
    assert taken.recall < result.target
    graded = rw.evaluate(ITEMS, taken.name, metrics="ndcg@10", cut_ties=True, **given)
    assert taken.quality == pytest.approx(graded.metrics["ndcg@10"].mean[0])


@pytest.mark.parametrize(
    ("shift", "cause"), [(1, "if rows count from 1"), (7, "No result is clearly better than chance")]
)
def test_ground_truth_that_does_not_fit_the_vectors_makes_no_form_safe(shift, cause):
    lists = enumerate(results_of("cosine"))
    qrels = {str(query): {str(item % (400 - shift) + shift): 1 for item in found} for query, found in lists}
    qrels = {query: items | ({"0": 0} if shift > 1 else {}) for query, items in qrels.items()}
    with pytest.raises(rw.InputError, match=cause):
        rw.compress(ITEMS, queries=QUERIES, qrels=qrels, engine="pgvector", margin=0.05)


def test_no_bound_is_shown_rounded_up():
    result = rw.compress(ITEMS, queries=QUERIES, engine="pgvector")
    table = result._table("forms", "", result.forms, full=True)
    shown = [row[table.columns.index("at least")] for row in table.rows]
    assert shown == [math.floor(form.bound * 1000) / 1000 for form in result.forms]


def test_copies_of_a_failing_query_hold_the_bound_down():
    bits = 'cosine@pgvector("bit")'
    exact, rough = results_of("cosine"), results_of(bits)
    worst = np.argmin([len(one & other) for one, other in zip(exact, rough, strict=True)])
    result = rw.compress(
        ITEMS, queries=np.vstack([QUERIES, QUERIES[[worst] * 900]]), engine="pgvector", target=0.2
    )
    assert all(form.bound <= form.recall for form in result.forms)
    assert [form.safe for form in result.forms if form.name == bits] == [False]


def test_queries_with_nothing_relevant_are_no_evidence_of_safety():
    nearest = [min(found) for found in results_of("cosine")]
    qrels = {str(query): {str(item): int(query < 20)} for query, item in enumerate(nearest)}
    result = rw.compress(ITEMS, queries=QUERIES, qrels=qrels, engine="pgvector", margin=0.002)
    assert not any(form.safe for form in result.forms)


def test_forms_that_the_data_does_not_suit_are_skipped_with_the_reason():
    result = rw.compress(RNG.normal(size=(60, 17)), target=0.5, threads=1)
    reasons = {each.name: each.reason for each in result.skipped}
    assert reasons['cosine@faiss("PQ2x4fs")'] == "17 dimensions do not divide into 2 equal parts."
    assert reasons['cosine@faiss("PQ1np")'].startswith("FAISS cannot train 'PQ1np' on 60 items")
    assert "Items stood in for queries" in result.summary


def test_a_form_that_saves_nothing_is_never_taken():
    result = rw.compress(ITEMS.astype("float16"), queries=QUERIES, engine="pgvector")
    assert [form.safe for form in result.forms if form.name == 'cosine@pgvector("halfvec")'] == [True]
    assert result.recommendation.measure is result.without_originals.measure is None
    assert result.summary.startswith("Keep")


def test_a_form_whose_codebooks_outweigh_the_saving_is_not_taken():
    items = RNG.normal(size=(40, 64)).astype("float32")
    result = rw.compress(items, queries=RNG.normal(size=(100, 64)), k=1, target=0.1, max_rescore=0, threads=1)
    assert any(form.safe and form.cost.fixed_bytes > items.nbytes for form in result.forms)
    assert result.recommendation.memory_bytes < items.nbytes


@pytest.mark.parametrize("k", [400, 100_000_000])
def test_asking_for_every_item_is_refused(k):
    with pytest.raises(rw.InputError, match="all 400 items"):
        rw.compress(ITEMS, queries=QUERIES, k=k)


def test_drawn_queries_limit_the_first_sentence():
    assert rw.compress(ITEMS, engine="pgvector", target=0.9).summary.startswith("For queries like your items")


def test_a_full_temporary_folder_is_named_and_skips_no_form(monkeypatch):
    monkeypatch.setattr(qdrant_forms, "disk_usage", lambda folder: SimpleNamespace(free=5_000_000))
    with pytest.raises(rw.InputError, match=rf"\d+ MB .* {re.escape(gettempdir())}.* 5 MB"):
        rw.compress(ITEMS, queries=QUERIES, engine="qdrant")


@pytest.mark.parametrize(
    ("stop", "ending"), [(signal.SIGINT, (130, b"Interrupted.\n")), (signal.SIGKILL, (-9, b""))]
)
def test_a_stopped_process_leaves_no_temporary_files(stop, ending, tmp_path, monkeypatch):
    np.save(tmp_path / "items.npy", RNG.normal(size=(20_000, 32)).astype("float32"))
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    command = [sys.executable, "-m", "rankwise", "compress", tmp_path / "items.npy", "--engine", "qdrant"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not list(temporary.glob("rankwise-*/*")):
            time.sleep(0.01)
        process.send_signal(stop)
        errors = process.communicate(timeout=120)[1]
    deadline = time.monotonic() + 30 * (stop == signal.SIGKILL)
    while list(temporary.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert (process.returncode, errors, list(temporary.iterdir())) == (*ending, [])


def test_qdrants_int8_keeps_most_results():
    assert 0.9 < overlap(results_of('cosine@qdrant("int8")'), results_of("cosine")) < 1


@pytest.mark.parametrize(
    "spec",
    ['dot@faiss("foo")', 'dot@faiss("PQ7")', 'dot@qdrant("int4")', "dot@pgvector(int8)", "l1@faiss(SQ8)"],
)
def test_a_bad_form_gets_a_message(spec):
    with pytest.raises(rw.InputError):
        results_of(spec)
