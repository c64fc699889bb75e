from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist

import rankwise as rw
from rankwise.commands.clusters.hierarchy import costs_after_merges

pytestmark = pytest.mark.filterwarnings("error")
# Two coordinates and a label, on a grid so small that ties and duplicates are everywhere.
tables = (
    st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=2, max_size=25)
    .map(np.array)
    .filter(lambda table: len(set(table[:, 2])) > 1)
)
linkages = st.sampled_from(["average", "complete", "single", "weighted", "ward"])


def recount(clusters, labels):
    members = [
        [label for c, label in zip(clusters, labels, strict=True) if c == one] for one in set(clusters)
    ]
    return sum(1 + len(some) - max(Counter(some).values()) for some in members)


def only_result(vectors, labels, measure="l2", **options):
    return rw.clusters(vectors, labels=labels, measures=[measure], threads=1, **options).results[0]


def test_a_cluster_costs_a_click_and_one_for_each_stranger():
    labels = list("aaabbbca")
    assert rw.annotation_cost([0, 0, 0, 0, 1, 1, 2, 2], labels) == 5
    assert rw.annotation_cost(range(8), labels) == 8
    assert rw.annotation_cost(list("xxxxyyzz"), labels) == 5


@pytest.mark.parametrize("noise", [-1, -1.0, "-1", "−1", "-1E+00"])
def test_each_item_of_noise_is_a_cluster(noise):
    assert rw.annotation_cost([noise] * 3 + [type(noise)(0)] * 2, list("aaabb")) == 4


def test_ids_on_both_sides_are_joined():
    clusters, labels = {"p": 0, "q": 0, "r": 1, "s": 1}, {"p": "a", "r": "b", "q": "a", "s": "b"}
    assert rw.annotation_cost(clusters, labels) == 2
    assert rw.annotation_cost(pd.Series(clusters), pd.Series(labels)) == 2


@pytest.mark.parametrize(
    ("clusters", "labels", "message"),
    [
        ([0, 0, 1], list("ab"), "3 assignments for 2 rows"),
        ([0, 0], list("abb"), "3 labels for 2 rows"),
        ({"p": 0, "q": 1}, list("ab"), "Give ids in both"),
        ([0, 0, 1], pd.Series(list("aba"), index=[2, 0, 1]), "Give ids in both"),
        ({"p": 0, "q": 1}, {"p": "a", "r": "b"}, "no row for 1 id"),
        ([], [], "empty"),
    ],
)
def test_labels_that_do_not_match_are_refused(clusters, labels, message):
    with pytest.raises(rw.InputError, match=message):
        rw.annotation_cost(clusters, labels)


@given(tables)
def test_the_cost_of_assignments_equals_a_recount(table):
    assert rw.annotation_cost(table[:, 0], table[:, 2]) == recount(table[:, 0], table[:, 2])


@given(tables, linkages)
def test_one_pass_equals_a_recount_after_every_merge(table, method):
    merges, labels = linkage(pdist(table[:, :2]), method)[:, :2].astype(int), table[:, 2]
    clusters = np.arange(len(table))
    expected = [recount(clusters, labels)]
    for new, merge in enumerate(merges, len(table)):
        clusters[np.isin(clusters, merge)] = new
        expected.append(recount(clusters, labels))
    assert costs_after_merges(merges, labels).tolist() == expected


@given(tables)
def test_the_curve_has_one_cut_for_each_height(table):
    # Only under single linkage do ties leave the clusters at each height beyond doubt.
    tree, labels = linkage(pdist(table[:, :2], "cityblock"), "single"), table[:, 2]
    heights = np.unique(tree[:, 2])
    cuts = [np.arange(len(table)), *(fcluster(tree, height, "distance") for height in heights)]
    curve = only_result(table[:, :2], labels, "l1", linkage="single").curve
    assert curve.cost.tolist() == [recount(cut, labels) for cut in cuts]
    assert curve.n_clusters.tolist() == [len(set(cut)) for cut in cuts]
    assert curve.score[1:].tolist() == heights.tolist()


@pytest.mark.parametrize(
    ("measure", "metric", "method"),
    [("l2", "euclidean", "ward"), ("cosine", "cosine", "average"), ("cosine", "cosine", "complete")],
)
def test_the_curve_is_that_of_scipys_own_hierarchy(measure, metric, method):
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=600)
    vectors = rng.normal(size=(600, 4)) + 2 * np.eye(4)[labels]
    tree = linkage(pdist(vectors, metric), method)
    curve = only_result(vectors, labels, measure, linkage=method).curve
    assert curve.cost.tolist() == costs_after_merges(tree[:, :2].astype(int), labels).tolist()
    np.testing.assert_allclose(curve.score[1:], 1 - tree[:, 2] if measure == "cosine" else tree[:, 2])


@given(tables, linkages, st.randoms())
def test_row_order_changes_nothing_and_the_cheapest_cut_is_as_reported(table, method, random):
    measure = "l2" if method == "ward" else random.choice(["l1", "dot", "cosine"])
    order = random.sample(range(len(table)), len(table))
    first, second = (only_result(t[:, :2], t[:, 2], measure, linkage=method) for t in (table, table[order]))
    assert first.curve.cost.tolist() == second.curve.cost.tolist()
    assert first.cost == first.curve.cost.min() == recount(first.assignments, table[:, 2])
    assert first.n_clusters == first.curve.n_clusters[first.curve.cost == first.cost].min()


@pytest.mark.parametrize("method", ["average", "complete", "single", "weighted", "ward"])
def test_items_all_equally_far_apart_have_no_cut_between_none_and_all(method):
    curve = only_result(0.1 * np.eye(30), np.arange(30) // 10, linkage=method).curve
    assert curve.n_clusters.tolist() == [30, 1]


def test_tiny_similarities_keep_their_order():
    vectors = np.array([[0], [15], [35], [51]])
    result = only_result(vectors, list("aabb"), "gaussian(sigma=1)", linkage="single")
    assert result.curve.cost.tolist() == [4, 3, 2, 3]
