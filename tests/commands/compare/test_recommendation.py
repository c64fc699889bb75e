"""The first sentence claims no more than the evidence shows, whatever the order of the arguments."""

from itertools import permutations

import faiss
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rankwise as rw
from benchmarks import verdicts as simulation
from rankwise.compute.lists import Lists
from rankwise.experiment.agreement.reducers import Copies

RNG = np.random.default_rng(0)
ITEMS = RNG.normal(size=(300, 16)) * RNG.uniform(0.5, 2, size=(300, 1))
QUERIES = RNG.normal(size=(60, 16))
QRELS = {f"q{query}": {"hit": 1} for query in range(40)}


def run_with_hit_at(ranks, filler="x"):
    """A run whose query i has the relevant item at `ranks[i]`, from 0. None leaves the query out."""
    return {
        f"q{query}": ["hit" if place == rank else f"{filler}{place}" for place in range(10)]
        for query, rank in enumerate(ranks)
        if rank is not None
    }


def codes(result):
    return [note.code for note in result.notes]


def decided(result):
    chosen = result.recommendation
    return chosen.measure, chosen.shown, chosen.contenders, chosen.promising


@settings(max_examples=12)
@given(st.integers(0, 2**32), st.sampled_from([8, 40]))
def test_no_order_of_runs_changes_the_recommendation(seed, n):
    rng, runs = np.random.default_rng(seed), {}
    for name in "abc":
        run = run_with_hit_at(rng.integers(rng.choice([2, 3, 14]), size=n), filler=rng.choice(["x", "y"]))
        runs[name] = {query: run[query] for query in rng.permutation(list(run))[: n - rng.integers(4)]}
    orders = [{name: runs[name] for name in order} for order in permutations(runs)]
    assert len({decided(rw.evaluate(runs=each, qrels=QRELS)) for each in orders}) == 1
    assert len({decided(rw.compare(runs=each, k=10)) for each in orders[::2]}) == 1


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.booleans())
def test_no_order_of_measures_changes_the_recommendation(seed, has_labels):
    rng = np.random.default_rng(seed)
    specs = ["cosine", "l2@unit", "dot", "l1", "cosine@int8", "cosine@float16", "hamming@binary"]
    labels = {"labels": ITEMS[:, :3].argmax(axis=1)} if has_labels else {}
    orders = list(permutations(map(str, rng.choice(specs, 3, replace=False))))
    items = ITEMS.round(int(rng.integers(3)))
    assert len({decided(rw.compare(items, list(order), k=10, **labels)) for order in orders[::2]}) == 1


@pytest.mark.parametrize("order", [["dot", "cosine"], ["cosine", "dot"]])
def test_without_ground_truth_being_first_wins_nothing(order):
    result = rw.compare(ITEMS, order, queries=QUERIES)
    assert decided(result)[:2] == (None, False)
    assert result.summary.startswith("Without ground truth") and "qrels" in result.recommendation.reason


@pytest.mark.parametrize(
    ("options", "opening", "incumbent"),
    [
        ({"measures": ["cosine", "dot"], "baseline": "dot"}, "Keep dot.", "dot"),
        ({"measures": ["hamming@binary", "cosine"]}, "Keep cosine.", "cosine"),
        ({"measures": ["cosine@float16", "cosine"]}, "Take cosine@float16.", "cosine"),
        ({"measures": ["l2@unit", "cosine", "dot@unit@float16"]}, "Take dot@unit@float16.", None),
        ({"measures": ["l2@unit", "l2"]}, "Without ground truth", None),
        ({"preset": "common"}, "Without ground truth", "cosine"),
    ],
)
def test_the_incumbent(options, opening, incumbent):
    result = rw.compare(ITEMS, queries=QUERIES, k=10, **options)
    assert opening in result.summary
    assert result.recommendation.incumbent == incumbent


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_chance_lead_opens_with_the_doubt(order):
    runs = {"a": run_with_hit_at([0, 1] * 20), "b": run_with_hit_at([1, 0] * 19 + [0, 0], "y")}
    result = rw.evaluate(runs={name: runs[name] for name in order}, qrels=QRELS)
    assert decided(result)[:2] == ("b", False)
    assert result.summary.startswith("b leads, but 40 queries")
    named = rw.evaluate(runs={name: runs[name] for name in order}, qrels=QRELS, baseline="a")
    assert named.summary.startswith("Keep a.") and not named.recommendation.shown


def test_a_winner_must_be_clear_of_all_to_be_taken():
    runs = {"poor": run_with_hit_at([5] * 40), "a": run_with_hit_at([0, 1] * 20, "y")}
    assert rw.evaluate(runs=runs, qrels=QRELS).summary.startswith("Take a.")
    runs["b"] = run_with_hit_at([1, 0] * 19 + [0, 0], "z")
    for baseline in (None, "poor"):
        result = rw.evaluate(runs=runs, qrels=QRELS, baseline=baseline)
        assert decided(result)[:2] == ("b", False) and "Take" not in result.summary


@pytest.mark.parametrize("truth", [{}, {"qrels": QRELS}])
def test_identical_lists_are_the_verdict(truth):
    run = run_with_hit_at([0, 3] * 20)
    result = rw.compare(runs={"a": run, "b": run}, **truth)
    assert result.summary.startswith("a and b return the same results on all 40 queries.")
    assert "cannot be told" not in result.summary


def write_run(path, run):
    lines = (f"{q} Q0 {item} {at} {-at} x\n" for q, items in run.items() for at, item in enumerate(items))
    path.write_text("".join(lines))
    return path


@pytest.mark.parametrize(("lacking", "rank", "code"), [(5, 1, 1), (3, 1, 1), (2, 1, 0), (3, 0, 0)])
def test_an_outage_trips_the_gate_unless_the_run_is_better_all_the_same(cli, tmp_path, lacking, rank, code):
    old = write_run(tmp_path / "old.run", run_with_hit_at([1] * 40))
    new = write_run(tmp_path / "new.run", run_with_hit_at([None] * lacking + [rank] * (40 - lacking)))
    (tmp_path / "qrels").write_text("".join(f"{query} 0 hit 1\n" for query in QRELS))
    outcome = cli("evaluate", "--run", old, "--run", new, "--qrels", tmp_path / "qrels", "--fail-if-worse")
    assert outcome.code == code
    assert outcome.out.startswith(f"new has no results for {lacking} of the 40") == bool(code)


def pooled_from_old(new):
    """Runs and qrels in which only the top 4 of `old` is judged. Its second result is relevant."""
    old = run_with_hit_at([1] * 40)
    qrels = {query: {item: int(item == "hit") for item in items[:4]} for query, items in old.items()}
    return {"old": old, "new": new}, qrels


@pytest.mark.parametrize("order", [["old", "new"], ["new", "old"]])
def test_one_sided_judgments_give_no_verdict_against_the_unjudged(order):
    runs, qrels = pooled_from_old(run_with_hit_at([6] * 40, "y"))
    result = rw.evaluate(runs={name: runs[name] for name in order}, qrels=qrels)
    assert result.recommendation.measure is None
    assert result.verdicts[1].quality == result.differences[1].quality == "undecided"
    assert codes(result)[0] == "uneven_judgments" and result.summary.startswith(result.notes[0].message)


def test_a_verdict_stands_if_the_unjudged_results_could_not_turn_it():
    runs, qrels = pooled_from_old(run_with_hit_at([9] * 40))
    runs["new"] = {query: ["x0", "x2", "x3", "new"] for query in qrels}
    result = rw.evaluate(runs=runs, qrels=qrels)
    assert (result.verdicts[1].quality, *decided(result)[:2]) == ("worse", "old", True)
    assert "uneven_judgments" in codes(result) and result.summary.startswith("Take old.")


def test_judgments_of_only_one_candidates_hits_are_named_in_the_first_paragraph():
    runs = {"old": run_with_hit_at([1] * 40), "new": run_with_hit_at([1, 11] * 20, "y")}
    result = rw.evaluate(runs=runs, qrels=QRELS)
    (note,) = (note for note in result.notes if note.code == "judgments_from_one")
    assert note.message.startswith("old ") and result.paragraphs()[0].endswith(note.message)


def test_against_exact_search_the_verdict_is_what_the_run_finds():
    found = np.argsort(-QUERIES @ (ITEMS / np.linalg.norm(ITEMS, axis=1)[:, None]).T)[:, 3:13]
    result = rw.evaluate(ITEMS, queries=QUERIES, truth="cosine", runs={"index": found})
    assert result.recommendation.measure is None
    assert result.summary.startswith("index finds 7 of the 10 nearest")


@pytest.mark.parametrize(("skipped", "verdict"), [(0, "same"), (7, "different")])
def test_an_exact_index_is_the_same_whichever_copies_it_returns(skipped, verdict):
    items = np.tile(ITEMS[:60], (7, 1)).astype(np.float32)
    index = faiss.IndexFlatL2(16)
    index.add(items[::-1])
    found = len(items) - 1 - index.search(QUERIES.astype(np.float32), 10 + skipped)[1][:, skipped:]
    for call, truth in ((rw.compare, {}), (rw.evaluate, {"truth": "l2"})):
        result = call(items, measures=["l2"], queries=QUERIES, runs={"index": found}, **truth)
        assert result.verdicts[1].agreement == verdict


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=9), st.randoms())
def test_normalised_copies_match_a_plain_loop(rows, random):
    groups, scores = np.array(rows).T
    codes = np.array(random.sample(range(len(rows)), random.randint(1, len(rows))))
    lists = Lists.from_entries(1, np.zeros_like(codes), codes, scores[codes].astype(float))
    expected, seen = {}, []
    for code in lists.codes:
        copies = np.flatnonzero(groups == groups[code])
        earlier = [scores[other] for other in seen if groups[other] == groups[code]]
        expected[copies[len(earlier)]] = (scores[code], -earlier.count(scores[code]))
        seen.append(code)
    found = Copies(groups).normalised(lists)
    levels = sorted(set(expected.values()))
    assert dict(zip(found.codes, np.unique(found.scores, return_inverse=True)[1], strict=True)) == {
        code: levels.index(key) for code, key in expected.items()
    }


def test_no_loss_on_250_queries_of_one_relevant_item_is_not_yet_as_good():
    # Five rivals that each fail on 2.4% of the 125 hits show no failure at all in one trial of five.
    values = np.tile([[1.0], [0.0]], (125, 6))
    assert {each.quality for each in simulation.evaluated(values, "m0").verdicts[1:]} == {"undecided"}
    assert simulation.evaluated(np.tile(values, (3, 1)), "m0").verdicts[1].quality == "as_good"


def test_a_run_of_distances_gets_no_recommendation():
    rising = {query: {f"x{at}": at for at in range(9)} | {"hit": 9} for query in QRELS}
    result = rw.evaluate(runs={"a": rising, "b": run_with_hit_at([4] * 40)}, qrels=QRELS)
    assert result.recommendation.measure is None and "inverted_scores" in codes(result)


def test_a_run_whose_queries_only_share_their_ids_with_items_is_doubted():
    ids = [str(row + 1) for row in range(len(ITEMS))]
    for asked, is_doubted in ((QUERIES, True), (ITEMS[:60], False)):
        nearest = np.argsort(-rw.scores("cosine", asked, ITEMS))[:, :11]
        run = {ids[query]: [ids[row] for row in rows] for query, rows in enumerate(nearest)}
        result = rw.compare(ITEMS, "cosine", ids=ids, runs={"index": run}, baseline="cosine")
        assert ("doubtful_ids" in codes(result)) == is_doubted == (result.recommendation.measure is None)


def test_in_a_matrix_of_a_collection_against_itself_no_query_finds_itself():
    unit, labels = ITEMS / np.linalg.norm(ITEMS, axis=1)[:, None], ITEMS[:, :3].argmax(axis=1)
    of_matrix = rw.evaluate(scores=unit @ unit.T, labels=labels, query_labels=labels, metrics="p@1")
    of_vectors = rw.evaluate(unit, measures="dot", labels=labels, n_queries="all", metrics="p@1")
    assert of_matrix.metrics["p@1"].mean == of_vectors.metrics["p@1"].mean < 1
