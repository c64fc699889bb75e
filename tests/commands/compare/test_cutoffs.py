import numpy as np
import pytest

import rankwise as rw

SPECS = ["cosine", "l2", "l2@unit", "dot@int8", "hamming@binary", "l1"]
DISTANCES = ("l2", "l2@unit", "hamming@binary", "l1")


def closeness(spec, queries, items):
    return rw.scores(spec, queries, items).ravel() * (-1 if spec in DISTANCES else 1)


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(
    ("baseline", "cutoff"), [("cosine", 0.9), ("cosine", 0.3), ("cosine", -2), ("l1", 6)]
)
def test_cutoffs_are_those_of_all_pairs_written_out(tied, baseline, cutoff):
    values = np.random.default_rng(0).normal(size=(330, 5))
    items, queries = np.split(np.round(values) if tied else values, [300])
    result = rw.compare(items, SPECS, queries=queries, baseline=baseline, cutoff=cutoff, k=10, memory="1MB")
    base = closeness(baseline, queries, items) >= (-cutoff if baseline in DISTANCES else cutoff)
    for spec, found in zip(SPECS, result.to_dict()["cutoffs"], strict=True):
        scores = closeness(spec, queries, items)
        passed = scores >= found["threshold"] * (-1 if spec in DISTANCES else 1)
        possible = np.cumsum(np.unique(-scores, return_counts=True)[1])
        assert abs(passed.sum() - base.sum()) == np.abs(possible - base.sum()).min()
        assert (found["passed"], found["changed"]) == (passed.sum(), (passed != base).sum())
        assert found["kept"] == (passed & base).sum() / base.sum()


def test_the_verdict_says_which_cutoffs_are_equivalent(cli, tmp_path):
    np.save(tmp_path / "items.npy", np.random.default_rng(0).normal(size=(200, 8)))
    command = "compare", tmp_path / "items.npy", "-m", "cosine", "-m", "l2@unit", "-m", "hamming@binary"
    found = cli(*command, "--cutoff", 0.5, "--json").json
    assert found["cutoffs"][1]["threshold"] == pytest.approx(1, abs=0.002)
    assert [each["equivalent"] for each in found["cutoffs"]] == [True, True, False]
    assert "No score threshold is equivalent under hamming@binary." in found["summary"]
    assert "the best score under cosine" in cli(*command, "--cutoff", 1.5).err


def test_short_lists_may_have_no_matching_cutoff():
    items = np.random.default_rng(0).normal(size=(50, 4))
    found = rw.compare(items, ["cosine", "cosine@rescore(10)"], cutoff=-0.5, k=5).to_dict()["cutoffs"]
    assert (found[1]["threshold"], found[1]["kept"], found[1]["equivalent"]) == (None, None, False)
