"""What every system promises, against its scores written out in full. A new system adds one of CASES."""

from dataclasses import dataclass, replace

import cloudpickle
import numpy as np
import pytest

import rankwise as rw
from rankwise.boundary.experiment import build_experiment
from rankwise.boundary.inputs import Inputs
from rankwise.compute.executor import local_executor
from rankwise.compute.fold import fold
from rankwise.compute.lists import Request
from rankwise.engines.function import FunctionStore
from rankwise.engines.store import StoreOptions
from rankwise.options import CandidateOptions, QueryOptions, TextOptions, TextSearchOptions
from rankwise.systems.documents import DocumentSystem
from rankwise.systems.exact import scan
from rankwise.systems.index import IndexSystem, SearchSettings
from rankwise.systems.live_index import LiveIndex
from rankwise.systems.system import System
from tests.compute import reference
from tests.systems import text_reference
from tests.systems.test_exact import Keep, as_dict

N = 60
IDS = [f"d{N - row}" for row in range(N)]


@dataclass
class World:
    """Few distinct values, so that ties are everywhere. Without `queries`, all items stand in."""

    items: np.ndarray
    queries: np.ndarray | None

    def scores(self, spec):
        """[{item: score}] for each query, larger first."""
        matrix = self.matrix(spec)
        is_own = np.eye(N, dtype=bool) if self.queries is None else np.zeros(matrix.shape, dtype=bool)
        return [
            {item: row[item] for item in range(N) if not own[item]}
            for row, own in zip(matrix, is_own, strict=True)
        ]

    def matrix(self, spec):
        scores = rw.scores(spec, self.items if self.queries is None else self.queries, self.items)
        return -scores if spec == "l1" else scores

    def open(self, indexes=(), text_search=None, **candidates):
        options = QueryOptions(self.queries, "all", ids=IDS)
        texts = TextOptions(
            *(None if rows is None else texts_of(rows) for rows in (self.items, self.queries))
        )
        asked = TextSearchOptions(**text_search or {})
        inputs = Inputs(self.items, CandidateOptions(**candidates), options, texts=texts, text_search=asked)
        experiment = build_experiment(inputs, local_executor())
        live = [LiveIndex(FunctionStore(each, StoreOptions()), experiment.dataset) for each in indexes]
        more = [IndexSystem("index", each, 6, SearchSettings()) for each in live]
        return replace(experiment, systems=[*experiment.systems, *more])


def texts_of(rows):
    return [" ".join(f"word{value + 2}" for value in row if value) for row in rows]


def exact(world, cut_ties):
    return {"measures": ["l1"]}, world.scores("l1")


def rescored(world, cut_ties):
    stages = zip(world.scores("dot@dims(1)"), world.scores("l1"), strict=True)
    lists = [{item: by[item] for item in reference.top(first, 7, cut_ties=True)} for first, by in stages]
    return {"measures": ["dot@dims(1)@rescore(7,by=l1)"]}, lists


def engine_form(world, cut_ties):
    return {"measures": ['dot@faiss("Flat")']}, world.scores("dot")


def run(world, cut_ties):
    lists = [reference.top(scores, 1 + query % 9) for query, scores in enumerate(world.scores("dot"))]
    names = IDS if world.queries is None else range(len(lists))
    nested = {name: {IDS[item]: s for item, s in one.items()} for name, one in zip(names, lists, strict=True)}
    return {"runs": [dict(reversed(nested.items()))]}, lists


def result_matrix(world, cut_ties):
    rows = np.array([list(reference.top(scores, 8, cut_ties=True)) for scores in world.scores("dot")])
    rows[::3, 5:] = -1
    return {"runs": [rows]}, [{item: -rank for rank, item in enumerate(row) if item >= 0} for row in rows]


def score_matrix(world, cut_ties):
    return {"scores": [world.matrix("dot")]}, world.scores("dot")


def index(world, cut_ties):
    def search(query, k):
        return [IDS[row] for row in np.argsort(-(world.items @ query), kind="stable")[:k]]

    firsts = [sorted(scores, key=lambda item: -scores[item]) for scores in world.scores("dot")]
    return {"indexes": [search]}, [{item: -rank for rank, item in enumerate(row)} for row in firsts]


def keywords(world, cut_ties):
    texts = texts_of(world.items)
    queries = texts if world.queries is None else texts_of(world.queries)
    matrix = text_reference.bm25([text.split() for text in texts], [text.split() for text in queries])
    allowed = world.scores("dot")
    lists = [
        {item: row[item] for item in some if row[item]} for row, some in zip(matrix, allowed, strict=True)
    ]
    return {"measures": ["l1"], "text_search": {"bm25": True}}, lists


def hybrid(world, cut_ties):
    lists = map(text_reference.fused, world.scores("l1"), keywords(world, cut_ties)[1])
    return {"measures": ["l1"], "text_search": {"hybrid": True}}, list(lists)


def reranked(world, cut_ties):
    def likeness(pairs):
        return [len(set(query.split()) & set(text.split())) for query, text in pairs]

    texts = texts_of(world.items)
    queries = texts if world.queries is None else texts_of(world.queries)
    lists = [
        {item: likeness([(query, texts[item])])[0] for item in reference.top(first, 7, cut_ties=True)}
        for query, first in zip(queries, world.scores("l1"), strict=True)
    ]
    return {"measures": ["l1"], "text_search": {"rerank": likeness, "rerank_depth": 7}}, lists


# Those on texts add a candidate for each other one, so test_texts.py puts them side by side.
SIDE_BY_SIDE = [exact, rescored, engine_form, run, result_matrix, score_matrix, index]
CASES = [*SIDE_BY_SIDE, keywords, hybrid, reranked]


@pytest.fixture(params=["given queries", "items as queries"])
def world(request):
    items, queries = np.split(np.random.default_rng(0).integers(-2, 3, size=(N + 11, 3)), [N])
    return World(items, queries if request.param == "given queries" else None)


def lists_from(system, request):
    """Without the planner: each system by itself."""
    inputs = [
        lists_from(inner, Request(request.queries, k, request.cut_ties, 1 << 20))
        for inner, k in system.inputs
    ]
    return system.rank(request, *inputs)


def kinds_of(system):
    return {type(system)}.union(*(kinds_of(inner) for inner, _ in system.inputs))


def test_every_system_has_a_case(world):
    tested = [kinds_of(world.open(**case(world, False)[0]).systems[-1]) for case in CASES]
    # It ranks other items than those that it searches, and has a reference in test_chunks.py.
    tested.append({DocumentSystem})
    assert set().union(*tested) == {kind for kind in System.__subclasses__() if "rankwise" in kind.__module__}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("depth", [1, 4, N + 1, None])
@pytest.mark.parametrize("cut_ties", [False, True])
def test_lists_are_right_for_any_queries_in_any_order(world, case, depth, cut_ties):
    given, expected = case(world, cut_ties)
    system, queries = world.open(**given).systems[-1], np.array([7, 0, 3])
    for each in (system, cloudpickle.loads(cloudpickle.dumps(system))):
        lists = lists_from(each, Request(queries, depth, cut_ties, 1 << 20)).top(depth, cut_ties)
        found = [as_dict(lists, row) for row in range(len(lists))]
        assert found == [reference.top(expected[query], depth, cut_ties) for query in queries]


@pytest.mark.parametrize("case", CASES)
def test_what_it_declares_is_true(world, case):
    experiment = world.open(**case(world, True)[0])
    system, dataset = experiment.systems[-1], experiment.dataset
    lengths = lists_from(system, Request(np.arange(dataset.n_queries), None, True, 1 << 20)).lengths
    assert system.candidate.whole_lists == (lengths == dataset.list_length).all() or case is index
    assert lengths.max() <= min(system.longest_list(None), system.candidate.max_depth or N)
    assert system.answered is None or (system.answered == (lengths > 0)).all()


@pytest.mark.parametrize("depth", [3, None])
@pytest.mark.parametrize(("threads", "memory", "work"), [(1, "1GB", 5e10), (3, "1GB", 1e5), (8, "1MB", 5e10)])
def test_all_side_by_side_give_what_each_gives_alone(world, depth, threads, memory, work, monkeypatch):
    monkeypatch.setattr(scan, "_WORK_A_TASK", work)
    given, expected = {}, []
    for options, lists in (case(world, False) for case in SIDE_BY_SIDE):
        expected.append(lists)
        for name, values in options.items():
            given[name] = [*given.get(name, []), *values]
    keep = Keep(depth, False)
    found = fold(world.open(**given).plan, [keep], local_executor(threads, memory))[keep]
    assert found == [[reference.top(one, depth) for one in lists] for lists in zip(*expected, strict=True)]


def test_a_first_stage_is_searched_once_for_all_that_wrap_it(world):
    plan = world.open(measures=["dot", "dot@rescore(5,by=l1)", "dot@rescore(9,by=l1)"]).plan
    assert [
        lists.lengths.tolist() for lists in plan.fetch_shard(Request(np.arange(2), 3, True, 1 << 20))
    ] == [[9, 9]]
