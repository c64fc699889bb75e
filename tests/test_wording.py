import numpy as np
import pytest

import rankwise as rw
from rankwise.wording import for_the_caller


@pytest.mark.parametrize(
    ("written", "in_python"),
    [
        ("Give --query-ids, or raise --memory.", "Give query_ids=, or raise memory=."),
        ("Use -k 10 or less, or --sample-items 20000.", "Use k=10 or less, or sample_items=20000."),
        ("--min-grade must be above 0.", "min_grade must be above 0."),
        ("--cut-ties keeps 10 (see --run FILE).", "cut_ties=True keeps 10 (see runs=FILE)."),
        ("A query's id '--ids' in a--b.txt; `rankwise learn --out`; --json", None),
    ],
)
def test_a_python_caller_reads_keywords(written, in_python):
    assert for_the_caller(written) == (in_python or written)


def test_each_caller_reads_its_own_names(cli, tmp_path):
    np.save(path := tmp_path / "items.npy", np.eye(3))
    assert "--n-queries must be" in cli("compare", path, "--n-queries", "0").err
    assert "with --queries" in cli("compare", path, "--json").json["notes"][-1]["message"]
    assert "with queries=" in rw.compare(path).notes[-1].message
    with pytest.raises(rw.InputError, match=r"^n_queries must be"):
        rw.compare(path, n_queries=0)
