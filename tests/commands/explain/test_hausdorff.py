import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import directed_hausdorff
from scipy.stats import special_ortho_group

import rankwise as rw
from rankwise.measures.hausdorff import hausdorff_matrix

grid_points = st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3)), min_size=1, max_size=8)
SQUARE = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]])
CUBE = np.array([[x, y, z] for x in (0, 1.0) for y in (0, 1) for z in (0, 1)])


def by_definition(a, b):
    def directed(sources, targets):
        return max(min(np.linalg.norm(np.subtract(s, t)) for t in targets) for s in sources)

    return max(directed(a, b), directed(b, a))


@given(grid_points, grid_points)
def test_equals_the_definition(a, b):
    assert rw.hausdorff(a, b) == by_definition(a, b)


def test_counts_both_directions():
    assert rw.hausdorff({(0, 0)}, {(0, 0), (3, 4)}) == rw.hausdorff([(0, 0), (3, 4)], [(0, 0)]) == 5


def test_large_sets_need_no_table_of_all_pairs():
    a, b = np.random.default_rng(0).normal(size=(2, 20_000, 3))
    tracemalloc.start()
    value = rw.hausdorff(a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert value == pytest.approx(max(directed_hausdorff(a, b)[0], directed_hausdorff(b, a)[0]), rel=1e-14)
    assert peak < 20e6


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_squares_neither_overflow_nor_vanish(scale):
    assert rw.hausdorff([[0, 0]], [[3 * scale, 4 * scale]]) / scale == pytest.approx(5)


@pytest.mark.parametrize(
    ("a", "b", "align", "message"),
    [
        ([], [[0, 0]], None, "a is empty"),
        ([[0, 0]], np.empty((0, 2)), None, "b is empty"),
        ([[0, 0]], [[0, 0, 0]], None, "2 coordinates"),
        ([[0, 0], [np.nan, 1]], [[0, 0]], None, "point 1"),
        ([[0, 0], [1]], [[0, 0]], None, "rectangular"),
        (np.zeros((2, 2, 2)), [[0, 0]], None, "one point a row"),
        ([[0, 0]], [[0, 0]], "rigd", "Did you mean 'rigid'"),
        (np.eye(17), np.eye(17), "rigid", "past the limit"),
    ],
)
def test_bad_input(a, b, align, message):
    with pytest.raises(rw.InputError, match=message):
        rw.hausdorff(a, b, align=align)


@pytest.mark.parametrize("dim", [2, 3, 5])
@pytest.mark.parametrize("seed", range(3))
def test_alignment_undoes_a_motion(dim, seed):
    random = np.random.default_rng(seed)
    a = random.normal(size=(40, dim))
    turned = random.permutation(a) @ special_ortho_group.rvs(dim, random_state=seed)
    assert rw.hausdorff(a, a + 50, align="translation") < 1e-9
    assert rw.hausdorff(a, turned + 50, align="translation") > 0.1
    assert rw.hausdorff(a, turned + 50, align="rigid") < 1e-9


@pytest.mark.parametrize("shape", [SQUARE, CUBE])
def test_regular_shapes_align(shape):
    turned = shape @ special_ortho_group.rvs(shape.shape[1], random_state=1) + 3
    assert rw.hausdorff(shape, turned, align="rigid") < 1e-9


def test_a_mirror_image_is_not_a_rigid_motion():
    triangle = np.array([[0, 0], [4, 0], [0, 1.0]])
    assert rw.hausdorff(triangle, triangle * [1, -1], align="rigid") > 0.1


def test_alignment_minimises_the_largest_gap_and_not_the_mean():
    # The best place for one point is the centre of the smallest circle around the others.
    assert rw.hausdorff([0], [10, 11, 12, 13, 20], align="translation") == pytest.approx(5)
    triangle = [[0, 0], [6, 0], [3, 4], [3, 3.5], [3, 3.9]]
    assert rw.hausdorff([[9, 9]], triangle, align="translation") == pytest.approx(25 / 8, rel=1e-3)


@pytest.mark.parametrize("align", ["translation", "rigid"])
def test_alignment_is_symmetric_never_worse_and_blind_to_the_order_of_points(align):
    random = np.random.default_rng(0)
    for _ in range(4):
        a, b = random.normal(size=(2, 9, 2))
        value = rw.hausdorff(a, b, align=align)
        assert value == rw.hausdorff(b, np.concatenate([a[::-1], a[:2]]), align=align)
        assert value <= rw.hausdorff(a, b)


@pytest.mark.parametrize("align", [None, "translation"])
def test_the_matrix_holds_each_pair(align):
    random = np.random.default_rng(0)
    sets = np.fromiter((random.normal(size=(size, 2)) for size in (1, 5, 200, 150)), dtype=object)
    expected = [[rw.hausdorff(query, item, align) for item in sets] for query in sets[1:3]]
    assert hausdorff_matrix(sets[1:3], sets, align).tolist() == expected
