import csv
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest, zscore
from sklearn.metrics import average_precision_score

import rankwise as rw
from rankwise.commands.bias.experiments import mean_accuracy
from rankwise.data.rows import ArrayRows
from rankwise.stats.splits import duplicate_groups, stratified_folds

pytestmark = pytest.mark.filterwarnings("error")


def tied_sets(seed, sizes=(14, 18, 11)):
    rng = np.random.default_rng(seed)
    return [rng.integers(5, size=(size, 2)) for size in sizes], [np.arange(size) % 3 for size in sizes]


def credit(train, targets, vector, target):
    distances = np.abs(train - vector).sum(axis=1)
    return np.mean(targets[distances == distances.min()] == target)


def pooled(sets, labels):
    owners = np.repeat(np.arange(len(sets)), list(map(len, sets)))
    vectors = np.concatenate(sets)
    return vectors, owners, np.concatenate(labels), duplicate_groups(ArrayRows(vectors, "pool"))


@settings(max_examples=6)
@given(st.integers(0, 1000))
def test_accuracies_equal_a_count_item_by_item(seed):
    sets, labels = tied_sets(seed)
    result = rw.bias(sets, labels=labels, measure="l1", threads=1).to_dict()
    X, owners, y, groups = pooled(sets, labels)
    naming_folds, class_folds = (
        stratified_folds(groups, strata, 5, 0) for strata in (owners, 3 * owners + y)
    )
    confusion, cross = np.zeros((2, 3, 3))
    for item, own in enumerate(owners):
        for other in range(3):
            train = naming_folds != naming_folds[item]
            confusion[own, other] += credit(X[train], owners[train], X[item], other)
            is_new = groups[item] not in groups[owners == other]
            train = (owners == other) & (is_new | (class_folds != class_folds[item]))
            cross[other, own] += credit(X[train], y[train], X[item], y[item]) / len(sets[own])
    np.testing.assert_allclose(result["name_that_dataset"]["confusion"], confusion)
    assert result["name_that_dataset"]["accuracy"] == pytest.approx(
        np.mean(confusion.diagonal() / [14, 18, 11])
    )
    np.testing.assert_allclose(result["cross"], cross)
    own, others = cross.diagonal(), (cross.sum(axis=1) - cross.diagonal()) / 2
    drops = [100 * (a - b) / a if a else None for a, b in zip(own, others, strict=True)]
    assert result["drop"] == pytest.approx(drops)


def test_negative_sets_equal_a_count_item_by_item():
    labels = [np.arange(30) % 3] * 2
    rng = np.random.default_rng(0)
    sets = [rng.normal(size=(30, 3)) + np.eye(3)[labels[0]] * gap for gap in (2, 1)]
    result = rw.bias(sets, labels=labels, measure="l1").to_dict()["negative_set"]
    X, owners, y, groups = pooled(sets, labels)
    folds = stratified_folds(groups, 3 * owners + y, 5, 0)
    distances = np.where(folds[:, None] == folds, np.inf, np.abs(X[:, None] - X).sum(axis=2))
    for one, label, swapped in np.ndindex(2, 3, 2):
        own, positive = owners == one, y == label
        lead = distances[:, own & ~positive].min(axis=1) - distances[:, own & positive].min(axis=1)
        judged = np.where(positive, own, own != swapped)
        expected = average_precision_score(positive[judged], lead[judged])
        assert result["by_class"][one][label][swapped] == pytest.approx(expected)


@pytest.mark.parametrize("classifier", ["1nn", "linear"])
def test_harder_negatives_lower_the_precision_and_more_negatives_do_not(classifier):
    def two_classes(count, gap):
        return (np.arange(count) % 2 * gap + np.random.default_rng(count).normal(size=count))[:, None]

    def drop(other):
        labels = [np.arange(len(one)) % 2 for one in (home, other)]
        return rw.bias(home, other, labels=labels, classifier=classifier).to_dict()["negative_set"]["drop"][0]

    home = two_classes(400, 3)
    assert abs(drop(two_classes(3000, 3))) < 4
    assert drop(two_classes(300, -3) + 3) > 30


@pytest.mark.parametrize("options", [{"measure": "l1"}, {"measure": "cosine@zscore"}, {"sample_items": 10}])
def test_the_order_of_rows_and_of_sets_changes_nothing(options):
    sets, labels = tied_sets(1)
    expected = rw.bias(sets, labels=labels, **options).to_dict()
    for order in list(permutations(range(3)))[1::2]:
        turned, turned_labels = ([some[one][::-1] for one in order] for some in (sets, labels))
        result = rw.bias(turned, labels=turned_labels, **options).to_dict()
        square = np.ix_(order, order)
        np.testing.assert_allclose(result["cross"], np.array(expected["cross"])[square])
        confusion = np.array(expected["name_that_dataset"]["confusion"])
        np.testing.assert_allclose(result["name_that_dataset"]["confusion"], confusion[square])
        by_class = np.array(expected["negative_set"]["by_class"])
        np.testing.assert_allclose(result["negative_set"]["by_class"], by_class[list(order)])


def test_a_set_and_its_copy_are_named_exactly_at_chance():
    vectors = np.random.default_rng(0).normal(size=(40, 3))
    result = rw.bias(vectors, vectors[::-1]).to_dict()
    assert result["name_that_dataset"]["confusion"] == [[20, 20], [20, 20]]
    assert result["duplicates"] == [[0, 40], [40, 0]]


def test_copies_within_a_set_are_no_help_in_naming_it_or_on_its_diagonal():
    rng = np.random.default_rng(0)
    sets = [np.repeat(rng.normal(size=(100, 5)), 4, axis=0) for _ in range(2)]
    result = rw.bias(sets, labels=[np.repeat(np.arange(100) % 2, 4)] * 2)
    fields = result.to_dict()
    assert fields["name_that_dataset"]["low"] < 0.5 < fields["name_that_dataset"]["high"]
    assert max(fields["self"]) < 0.7
    assert "in set 1, 300 rows repeat another" in result.notes[0].message


@pytest.mark.parametrize("classifier", ["1nn", "linear"])
def test_random_halves_are_at_chance_whatever_their_sizes_and_a_shift_is_found(classifier):
    vectors = np.random.default_rng(0).normal(size=(600, 4))
    assert rw.bias(vectors[:500], vectors[500:], classifier=classifier).summary.startswith(
        "The sets could not"
    )
    shifted = rw.bias(vectors[:500], vectors[500:] + 2, classifier=classifier).to_dict()
    assert shifted["name_that_dataset"]["low"] > 0.8


def test_the_interval_covers_chance_as_often_as_it_claims():
    sets, folds, covered = np.arange(120) % 2, np.arange(120) % 5, 0
    for values in np.random.default_rng(0).normal(size=(500, 120)):
        nearest = np.where(folds[:, None] == folds, np.inf, np.abs(values[:, None] - values)).argmin(axis=1)
        accuracy = mean_accuracy(sets[nearest] == sets, sets, np.arange(120))
        covered += accuracy.low <= 0.5 <= accuracy.high
    assert covered >= 475


def test_the_interval_is_wilsons_for_half_the_distinct_items():
    hits = np.repeat(np.arange(100) < 80, 3) * 1.0
    accuracy = mean_accuracy(hits, np.zeros(300, dtype=int), np.arange(300) // 3)
    assert (accuracy.low, accuracy.high) == pytest.approx(binomtest(40, 50).proportion_ci(method="wilson"))


def office_caltech(folder):
    sets, labels = {}, {}
    for name in ("amazon", "caltech", "dslr", "webcam"):
        with np.load(folder / "office_caltech" / f"{name}.npz") as archive:
            sets[name], labels[name] = zscore(archive["X"] / archive["X"].sum(axis=1)[:, None]), archive["y"]
    return sets, labels


def test_the_published_accuracies_across_office_and_caltech_come_out(reference_data):
    sets, labels = office_caltech(reference_data)
    result = rw.bias(sets, labels=labels).to_dict()
    with (reference_data / "office_caltech" / "published_1nn.csv").open() as file:
        published = {
            (row["train"], row["test"]): float(row["accuracy_percent"]) for row in csv.DictReader(file)
        }
    place = result["datasets"].index
    assert len(published) == 12
    assert {(a, b): round(100 * result["cross"][place(a)][place(b)], 1) for a, b in published} == published
    assert result["duplicates"][0][0] == 25


def test_two_random_halves_of_amazon_are_named_at_chance(reference_data):
    vectors = np.random.default_rng(0).permutation(office_caltech(reference_data)[0]["amazon"])
    accuracy = rw.bias(vectors[::2], vectors[1::2])._set_accuracy
    assert accuracy.low < 0.5 < accuracy.high


def test_rows_that_two_sets_share_do_not_answer_for_themselves(tmp_path):
    rng = np.random.default_rng(0)
    items, labels = rng.normal(size=(200, 4)), rng.integers(2, size=200)
    for name in ("a", "b"):
        np.savez(tmp_path / f"{name}.npz", X=items, y=labels)
    cross = rw.bias([tmp_path / "a.npz", tmp_path / "b.npz"]).cross
    assert cross[0, 1] == pytest.approx(cross[0, 0]) and cross.max() < 0.65
