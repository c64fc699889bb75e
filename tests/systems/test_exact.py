"""Every way of getting lists from vectors, against a full score matrix."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rankwise as rw
from rankwise.boundary.experiment import build_experiment
from rankwise.boundary.inputs import Inputs
from rankwise.compute import kernels
from rankwise.compute.executor import local_executor
from rankwise.compute.fold import fold
from rankwise.measures.measure import parse_measure
from rankwise.options import CandidateOptions, QueryOptions
from rankwise.systems.exact import scan, screen, top_lists

SPECS = [
    "l1",
    "l2",
    "dot",
    "cosine",
    "angular",
    "gaussian(sigma=0.1)",
    "poly(degree=2)",
    "cosine@int8",
    "random",
]


class Keep:
    def __init__(self, depth, cut_ties):
        self.depth, self.cut_ties = depth, cut_ties

    def reduce(self, block):
        tops = [lists.top(self.depth, self.cut_ties) for lists in block.lists]
        return [[as_dict(lists, row) for lists in tops] for row in range(len(block.queries))]

    def combine(self, parts):
        return [row for part in parts for row in part]


def as_dict(lists, row):
    entries = slice(*lists.offsets[row : row + 2])
    assert (np.diff(lists.scores[entries]) <= 0).all()
    return dict(zip(lists.codes[entries].tolist(), lists.scores[entries].tolist(), strict=True))


def lists_of(items, queries, specs, depth, cut_ties=False, threads=1, memory=None):
    executor = local_executor(threads, memory)
    experiment = build_experiment(Inputs(items, CandidateOptions(specs), QueryOptions(queries, 9)), executor)
    keep = Keep(depth, cut_ties)
    return fold(experiment.plan, [keep], executor, cut_ties=cut_ties)[keep], experiment.dataset.query_items


def closeness(spec, queries, items):
    return rw.scores(spec, queries, items) * (1 if parse_measure(spec).row.larger_is_closer else -1)


def top(scores, depth, cut_ties, without=None):
    order = [item for item in np.argsort(-scores, kind="stable").tolist() if item != without]
    if depth is not None and depth < len(order):
        order = (
            order[:depth]
            if cut_ties
            else [item for item in order if scores[item] >= scores[order[depth - 1]]]
        )
    return {item: scores[item] for item in order}


def awkward(kind, rng, shape):
    noise = rng.normal(size=shape)
    return {
        "plain": noise.astype(np.float32),
        "ties": noise.round().astype(np.int8),
        "copies": noise[rng.integers(40, size=shape[0])],
        "below float32": noise[rng.integers(40, size=shape[0])] + 1e-9 * noise,
        "far from the origin": 1e6 + noise,
        "uneven lengths": noise * 10.0 ** rng.integers(-30, 30, size=(shape[0], 1)),
        "slightly uneven lengths": noise * 10.0 ** rng.integers(-3, 3, size=(shape[0], 1)),
        "zeros": noise * (rng.random((shape[0], 1)) > 0.1),
        "ever closer": noise * np.linspace(9, 0.1, shape[0])[:, None],
    }[kind]


KINDS = ["plain", "ties", "copies", "below float32", "far from the origin", "uneven lengths"]
KINDS += ["slightly uneven lengths", "zeros", "ever closer"]


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=6)
@given(seed=st.integers(0, 2**32))
def test_lists_equal_the_sorted_score_matrix(kind, seed):
    rng = np.random.default_rng(seed)
    data = awkward(kind, rng, (rng.choice([50, 700, 4500]), rng.choice([1, 3, 17])))
    items, queries = (data[9:], data[:9]) if rng.random() < 0.5 else (data, None)
    depth, cut_ties = rng.choice([1, 10, 60, None]), rng.random() < 0.3
    specs = SPECS if queries is not None else SPECS[:-1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scan, "_WORK_A_TASK", rng.choice([5e10, 2e7]))
        patch.setattr(scan, "_MOST_WIDENED", int(rng.choice([1e4, 1e9])))
        got, own = lists_of(
            items, queries, specs, depth, cut_ties, rng.choice([1, 3]), rng.choice(["1MB", "1GB"])
        )
    for at, spec in enumerate(specs):
        for query, scores in enumerate(closeness(spec, items[own] if queries is None else queries, items)):
            assert got[query][at] == top(scores, depth, cut_ties, None if own is None else own[query]), spec


@pytest.mark.parametrize("in_integers", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_either_screen_is_exact_over_many_blocks(monkeypatch, kind, in_integers):
    monkeypatch.setattr(kernels.integers, "DOTS_BEAT_BLAS", in_integers)
    monkeypatch.setattr(top_lists, "_BYTES_A_SMALL_BLOCK", 0)
    monkeypatch.setattr(top_lists, "_ITEMS_A_BLOCK", 333)
    queries, items = np.split(awkward(kind, np.random.default_rng(1), (5013, 33)), [13])
    specs = ["dot", "cosine", "l2", "hamming@binary"]
    got, _ = lists_of(items, queries, specs, 3)
    for at, spec in enumerate(specs):
        assert [row[at] for row in got] == [top(row, 3, False) for row in closeness(spec, queries, items)], (
            spec
        )


def test_the_screen_spares_most_exact_scores(monkeypatch):
    scored, exact_scores = [], screen.Screen._exact_scores

    def counting(self, fitted, owners, *rest):
        scored.append(len(owners))
        return exact_scores(self, fitted, owners, *rest)

    monkeypatch.setattr(screen.Screen, "_exact_scores", counting)
    monkeypatch.setattr(top_lists, "_BYTES_A_SMALL_BLOCK", 0)
    lists_of(np.random.default_rng(0).normal(size=(20_000, 16)), None, ["l1", "l2", "dot", "cosine"], 10)
    assert len(scored) == 4 * 10
    assert sum(scored) < 4 * 9 * 60


@pytest.mark.parametrize("depth", [3, None])
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("n", [12, 500])
def test_rescoring_orders_exactly_n_items_with_earlier_rows_first_in_a_tie(depth, threads, n):
    items, queries = np.split(np.random.default_rng(0).normal(size=(310, 8)), [300])
    got, _ = lists_of(items, queries, [f"hamming@binary@rescore({n},by=l2)"], depth, threads=threads)
    for (found,), rough, exact in zip(
        got, closeness("hamming@binary", queries, items), closeness("l2", queries, items), strict=True
    ):
        shortlist = sorted(top(rough, n, True), key=lambda item: -exact[item])
        assert found == {item: exact[item] for item in shortlist[:depth]}


def test_a_query_is_left_out_by_identity_and_its_copy_stays():
    got, _ = lists_of(np.array([[1, 2], [1, 2], [5, 5]]), None, ["l2"], 1)
    assert [list(lists) for (lists,) in got] == [[1], [0], [0, 1]]


def test_a_depth_beyond_the_collection_gives_all_of_it():
    assert lists_of(np.array([[1], [2]]), np.array([[0]]), ["l1"], 3)[0] == [[{0: -1, 1: -2}]]


def test_ties_that_cannot_fit_name_the_option_that_helps():
    items, options = np.ones((700_000, 1), np.int8), {"k": 10, "n_queries": 3, "memory": "10MB"}
    with pytest.raises(rw.InputError, match="cut_ties=True"):
        rw.compare(items, ["l2", "dot"], **options)
    assert (
        rw.compare(items, ["l2", "dot"], cut_ties=True, **options).to_dict()["depths"][0]["degree"][0][1] == 1
    )


def test_whole_lists_run_on_as_many_threads_as_fit():
    items = np.random.default_rng(0).normal(size=(400_000, 1))
    assert rw.compare(items, k="all", n_queries=2, threads=64, memory="200MB").degrees()[0, 1] == 1


def test_whole_lists_that_cannot_fit_name_the_options_that_help():
    with pytest.raises(rw.InputError, match=r"memory='.*GB'.* sample_items="):
        rw.compare(np.ones((700_000, 1), np.int8), memory="10MB")
