import numpy as np
import pytest

import rankwise as rw


@pytest.mark.parametrize("measure", ["l2", "cosine"])
@pytest.mark.parametrize(("n", "n_classes"), [(4, 2), (90, 3), (300, 30)])
def test_the_cut_crosses_one_branch_for_each_cluster(measure, n, n_classes):
    random, labels = np.random.default_rng(n), np.arange(n) % n_classes
    items = random.normal(size=(n_classes, 8))[labels] + 0.2 * random.normal(size=(n, 8))
    result = rw.clusters(items, labels=labels, measures=measure)
    chart = result._view(full=True).blocks[-1]
    heights, cut = np.concatenate([line.y for line in chart.series]), chart.guides[0].value
    assert np.sum((heights[:-1] - cut) * (heights[1:] - cut) < 0) == result.results[0].n_clusters


def test_the_tree_of_a_named_measure():
    result = rw.clusters(np.eye(4) + 1, labels=list("aabb"), measures=["l2", "cosine"])
    assert result.plot_tree(name="cosine").get_ylabel() == "−cosine"
    with pytest.raises(rw.InputError, match="cosin"):
        result.plot_tree(name="cosin")
