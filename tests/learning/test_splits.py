import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rankwise.data.rows import ArrayRows
from rankwise.stats.splits import count_copies, duplicate_groups, hold_out, stratified_folds

labelled_rows = st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=40).map(np.array)


def groups_of(*arrays):
    return duplicate_groups(*(ArrayRows(np.asarray(array), "rows") for array in arrays))


@given(labelled_rows)
def test_groups_are_equal_exactly_where_rows_are(rows):
    groups = groups_of(rows)
    assert np.array_equal(groups[:, None] == groups, (rows[:, None] == rows).all(axis=2))
    assert count_copies(groups) == len(rows) - len({tuple(row) for row in rows})


def test_equal_values_are_duplicates_whatever_their_type_or_sign_of_zero():
    assert len(set(groups_of(np.uint8([[0, 1]]), np.float32([[-0.0, 1]]), [[False, True]]))) == 1


@given(labelled_rows, st.integers(0, 99), st.sampled_from([(stratified_folds, 3), (hold_out, 0.3)]))
def test_splits_keep_duplicates_together_and_ignore_row_order_and_class_numbers(table, seed, way):
    split, size = way
    groups, classes = groups_of(table[:, :2]), table[:, 2]
    sides = split(groups, classes, size, seed)
    assert all(len(set(sides[groups == group])) == 1 for group in groups)
    order = np.random.default_rng(seed).permutation(len(table))
    assert np.array_equal(split(groups_of(table[order, :2]), 3 - classes[order], size, seed), sides[order])


def test_folds_share_out_every_class():
    classes = np.repeat([0, 1, 2], [50, 10, 5])
    folds = stratified_folds(np.arange(65), classes, 5, seed=0)
    assert all(np.bincount(classes[folds == fold]).tolist() == [10, 2, 1] for fold in range(5))


def test_a_share_of_each_class_is_held_out_and_small_classes_stay_whole():
    classes = np.repeat(np.arange(10), [40, 4, *[2] * 8])
    held = np.bincount(classes[hold_out(np.arange(60), classes, 0.25, seed=0)], minlength=10)
    assert held[:2].tolist() == [10, 2]
    assert sorted(held[2:]) == [0] * 6 + [2] * 2
