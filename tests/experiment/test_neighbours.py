"""Recall has one rule, whichever command measures it."""

import faiss
import numpy as np
import pytest

import rankwise as rw
from rankwise.boundary.experiment import build_experiment
from rankwise.boundary.inputs import Inputs
from rankwise.commands.compress.trials import FormRunner
from rankwise.compute.executor import local_executor
from rankwise.compute.lists import Lists
from rankwise.experiment.neighbours import exact_neighbours
from rankwise.options import CandidateOptions, QueryOptions


@pytest.mark.parametrize("copies", [15, 40])
def test_a_flat_index_finds_all_among_float32_near_duplicates_in_every_command(tmp_path, copies):
    rng = np.random.default_rng(0)
    originals = rng.normal(size=(1200 // copies, 64))
    items = np.repeat(originals, copies, axis=0) * (1 + 1e-7 * rng.normal(size=(1200, 64)))
    items, queries = items.astype(np.float32), rng.normal(size=(60, 64)).astype(np.float32)
    index = faiss.IndexFlatIP(64)
    index.add(items)
    faiss.write_index(index, str(tmp_path / "flat.index"))
    rows = index.search(queries, 10)[1]
    exact = np.argsort(-(queries.astype(float) @ items.astype(float).T), axis=1)[:, :10]
    assert np.mean([len(set(one) & set(other)) for one, other in zip(rows, exact, strict=True)]) < 9.5

    assert rw.audit(f"faiss:{tmp_path / 'flat.index'}", queries=queries).cases[0].current.recall == 1
    flat = 'dot@faiss("Flat")'
    evaluated = rw.evaluate(items, flat, queries=queries, runs=rows, truth="dot", metrics="r@10")
    assert evaluated.metrics["r@10"].mean.tolist() == pytest.approx([1, 1])
    inputs = Inputs(items, CandidateOptions("dot"), QueryOptions(queries))
    (trial,) = FormRunner(build_experiment(inputs, local_executor()), 10).run(flat, [])
    assert trial.mean("recall") == 1


@pytest.mark.parametrize("seed", range(10))
def test_recall_equals_a_count_of_results_that_reach_the_kth_score(seed):
    rng = np.random.default_rng(seed)
    items, queries = rng.integers(-1, 2, size=(90, 3)), rng.integers(-1, 2, size=(12, 3))
    k, allowed = int(rng.integers(1, 8)), rng.random(90) < 0.6
    experiment = build_experiment(
        Inputs(items, CandidateOptions("l1"), QueryOptions(queries)), local_executor()
    )
    judges = exact_neighbours(experiment.systems[0], experiment.dataset, k, experiment.executor, [allowed])
    distances = np.abs(queries[:, None] - items).sum(axis=2)
    rows = np.argsort(distances + 3 * rng.random(distances.shape), axis=1)[:, :k]
    lists = Lists(np.arange(13) * k, rows.ravel().astype(np.int32), np.tile(-np.arange(k, dtype=float), 12))
    for judge, mask in zip(judges, (np.ones(90, bool), allowed), strict=True):
        expected = [
            sum(mask[item] and row[item] <= np.sort(row[mask])[k - 1] for item in top) / k
            for row, top in zip(distances, rows, strict=True)
        ]
        assert judge.grade(np.arange(12), lists)["recall"].tolist() == pytest.approx(expected)
