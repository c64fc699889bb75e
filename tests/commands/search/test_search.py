import io

import numpy as np
import pytest
import pytrec_eval
from scipy.spatial.distance import cdist

import rankwise as rw
from rankwise.dataset.readers.runs.reading import read_run


@pytest.fixture
def files(tmp_path):
    rng = np.random.default_rng(0)
    for name, n in (("items", 300), ("queries", 50)):
        np.save(tmp_path / f"{name}.npy", rng.normal(size=(n, 5)))
    return tmp_path / "items.npy", tmp_path / "queries.npy"


def test_the_run_is_exact_and_trec_eval_reads_it(cli, files):
    printed = cli("search", files[0], "--queries", files[1], "-m", "l2", "-k", 7)
    run = pytrec_eval.parse_run(io.StringIO(printed.out))
    assert len(run) == 50
    for query, distances in enumerate(cdist(np.load(files[1]), np.load(files[0]))):
        nearest = np.argsort(distances)[:7]
        assert list(run[str(query)]) == list(map(str, nearest))
        np.testing.assert_allclose(list(run[str(query)].values()), -distances[nearest])
    assert run == rw.search(files[0], queries=files[1], measure="l2", k=7).run


def test_batches_the_file_and_python_give_the_same_run(cli, files, tmp_path):
    options = [files[0], "--n-queries", "all", "-k", "all"]
    assert cli("search", *options, "--memory", "1MB", "--out", tmp_path / "streamed").out == ""
    rw.search(files[0], n_queries="all", k="all").to_trec(tmp_path / "whole")
    assert (
        (tmp_path / "streamed").read_text() == (tmp_path / "whole").read_text() == cli("search", *options).out
    )
    assert len(read_run(tmp_path / "whole", "run").values) == 300 * 299


def test_close_scores_keep_their_order_when_read_back(tmp_path):
    result = rw.search(np.array([[1.0], [1 + 2e-16], [1 - 2e-16]]), queries=np.ones((1, 1)), measure="dot")
    result.to_trec(tmp_path / "run")
    assert read_run(tmp_path / "run", "run").values.tolist() == [1 + 2e-16, 1, 1 - 2e-16]
    assert "close_scores" in [note.code for note in result.notes]


def test_a_tie_across_rank_k_is_kept_unless_cut():
    items, options = np.array([[1], [0], [1], [1]]), {"queries": np.zeros((1, 1)), "measure": "l1", "k": 2}
    whole = rw.search(items, **options)
    assert list(whole.run["0"]) == ["1", "0", "2", "3"]
    assert "boundary_ties" in [note.code for note in whole.notes]
    assert str(rw.search(items, **options, cut_ties=True).run) == "{'0': {'1': 0.0, '0': -1.0}}"


@pytest.mark.parametrize("unfit", ["a b", "#a", "-1"])
def test_ids_that_would_break_the_format_are_refused_before_any_output(cli, tmp_path, unfit):
    (tmp_path / "items.csv").write_text(f"id,x,y\nok,1,2\n{unfit},3,4\n")
    refused = cli("search", tmp_path / "items.csv")
    assert (refused.code, refused.out, repr(unfit) in refused.err) == (2, "", True)
    assert cli("search", tmp_path / "items.csv", "--json").json["results"][0]["ids"] == [unfit]


def test_the_run_never_replaces_an_input(cli, files):
    before = files[1].read_bytes()
    assert cli("search", files[0], "--queries", files[1], "--out", files[1]).code == 2
    assert files[1].read_bytes() == before
