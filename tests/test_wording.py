import numpy as np
import pytest

import rankwise as rw
from rankwise.wording import ON_COMMAND_LINE, as_option


@pytest.mark.parametrize(
    ("option", "flag", "keyword"),
    [
        (["query_ids"], "--query-ids", "query_ids="),
        (["k", 10], "-k 10", "k=10"),
        (["runs", "FILE"], "--run FILE", "runs=FILE"),
        (["cut_ties", True], "--cut-ties", "cut_ties=True"),
    ],
)
def test_an_option_is_spelled_for_its_caller(option, flag, keyword, monkeypatch):
    assert as_option(*option) == keyword
    monkeypatch.setattr(ON_COMMAND_LINE, "is_set", lambda: True)
    assert as_option(*option) == flag


def test_each_caller_reads_its_own_names(cli, tmp_path):
    np.save(path := tmp_path / "items.npy", np.eye(3))
    assert "--n-queries" in cli("compare", path, "--n-queries", "0").err
    assert "--queries" in cli("compare", path, "--json").json["notes"][-1]["message"]
    assert "queries=" in rw.compare(path).notes[-1].message
    with pytest.raises(rw.InputError, match=r"^n_queries "):
        rw.compare(path, n_queries=0)
