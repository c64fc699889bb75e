"""Sparse rows and packed bits give what their dense forms give, and extreme sizes what ordinary ones do."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import rankwise as rw
from rankwise.data.rows import ArrayRows, PackedBits
from rankwise.dataset.readers.arrays.sparse import SparseRows
from rankwise.measures.fitting import fit_measures, score_matrix
from rankwise.measures.measure import parse_measure

ANY_WIDTH = [
    *("dot", "cosine", "l1", "l2", "chebyshev", "canberra", "hamming", "gaussian", "npoly", "dot@unit"),
    *("jaccard@binary", "ochiai@binary", "hamming@binary", "l2@float16"),
]


def thin(n, seed, dim=70):
    """Few distinct values, with copies and an empty row."""
    rng = np.random.default_rng(seed)
    rows = rng.choice([0.1, 0.3, -0.7, 2], (n, dim)) * (rng.random((n, dim)) < 0.12)
    rows[-3:], rows[3] = rows[:3], 0
    return rows


def widened(rows, width):
    narrow = sparse.coo_array(rows)
    columns = narrow.col.astype(np.int64) * (width // rows.shape[1])
    return sparse.csr_array((narrow.data, (narrow.row, columns)), shape=(len(rows), width))


def found(*arguments, **options):
    return rw.search(*arguments, **options).to_dict()["results"]


QUERIES, ITEMS = thin(13, 0), thin(403, 1)


@pytest.mark.parametrize("spec", [*ANY_WIDTH, "l1@dims(9)", "correlation", "minkowski", "cosine@int8"])
def test_sparse_scores_are_the_dense_ones(spec):
    expected = rw.scores(spec, QUERIES, ITEMS)
    queries, items = sparse.coo_array(QUERIES), sparse.csc_matrix(ITEMS)
    forms = [(queries, items), (QUERIES, items), (queries, ITEMS)]
    if spec in ANY_WIDTH:
        forms += [(widened(QUERIES, width), widened(ITEMS, width)) for width in (2**20, 2**40)]
    for pair in forms:
        assert np.array_equal(rw.scores(spec, *pair), expected)


@pytest.mark.parametrize("spec", ["chi2", "braycurtis", "hellinger"])
def test_sparse_histograms(spec):
    rows = np.abs(ITEMS[4:40])
    assert np.array_equal(rw.scores(spec, *[sparse.csr_array(rows)] * 2), rw.scores(spec, rows, rows))


def test_repeated_unsorted_and_zero_entries_are_tidied_in_a_copy():
    matrix = sparse.csr_array(([0.5, 1.0, 0.5, 0.0], [2, 0, 2, 1], [0, 4]), shape=(1, 3))
    assert rw.scores("jaccard", [[1, 0, 1]], matrix).item() == 1
    assert matrix.indices.tolist() == [2, 0, 2, 1]


@pytest.mark.parametrize("spec", ["cosine", "l2", "dice@binary", "hamming@binary@rescore(20)"])
def test_a_wide_sparse_file_gives_the_dense_top(spec, tmp_path):
    sparse.save_npz(tmp_path / "items.npz", widened(ITEMS, 2**24))
    wide = found(tmp_path / "items.npz", queries=widened(QUERIES, 2**24), measure=spec, k=5, memory="1MB")
    assert wide == found(ITEMS, queries=QUERIES, measure=spec, k=5)


@pytest.mark.parametrize("rows", [ITEMS, ITEMS[ITEMS.any(axis=1)]])
def test_a_wide_sparse_comparison_is_the_dense_one_in_little_memory(rows):
    options = {"measures": ["cosine", "dot", "l1", "l2", "poly(degree=2)", "l2@unit"], "n_queries": 30}
    expected, items = rw.compare(rows, **options), widened(rows, 2**24)
    rw.compare(items, **options)  # Loads the kernels.
    tracemalloc.start()
    wide = rw.compare(items, **options)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * 2**24 / 4
    assert wide.to_dict()["depths"] == expected.to_dict()["depths"]
    assert "duplicates" in {note.code for note in wide.notes}
    assert [note.code for note in wide.notes] == [note.code for note in expected.notes]


@pytest.mark.parametrize(("spec", "named"), [("l2@center", "@center"), ("hellinger", "hellinger")])
def test_what_needs_dense_vectors_is_refused_past_the_limit(spec, named):
    with pytest.raises(rw.InputError, match=f"1,048,576 .*{named} .*dense"):
        rw.scores(spec, *[widened(ITEMS, 2**20)] * 2)


def test_explain_takes_sparse_rows_up_to_the_limit():
    both = [rw.explain("dot", "cosine", data=rows).to_dict() for rows in (ITEMS, sparse.csr_array(ITEMS))]
    assert both[0]["counterexample"] == both[1]["counterexample"]
    with pytest.raises(rw.InputError, match="explain needs dense"):
        rw.explain("dot", "cosine", data=widened(ITEMS, 2**24))


@pytest.mark.parametrize(("spec", "value", "fault"), [("dot", np.nan, "NaN"), ("jaccard", 3, "3")])
def test_a_bad_sparse_value_is_placed(spec, value, fault):
    with pytest.raises(rw.InputError, match=f"row 2, column 1 .* is {fault}"):
        rw.scores(spec, [[1, 0]], sparse.csr_array([[1, 0], [0, 0], [0, value]]))


@pytest.mark.parametrize("spec", ["hamming", "jaccard", "matching", "cosine", "l2", "chebyshev", "minkowski"])
def test_packed_bits_score_as_their_zeros_and_ones(spec):
    ones = thin(60, 2, dim=136) != 0
    expected, packed = rw.scores(spec, ones * 1.0, ones * 1.0), np.packbits(ones, axis=1)
    signed = (packed.astype(int) - 128).astype(np.int8)
    for pair in [(packed, packed), (packed, signed), (signed * 1.0, signed * 1.0), (ones, ones)]:
        assert np.array_equal(rw.scores(f"{spec}@bits", *pair), expected)
    rows = PackedBits(packed, 131, "bits")
    (fitted,) = fit_measures([parse_measure(spec)], rows)
    assert fitted.bytes == 17
    for queries in (rows, ArrayRows(ones[:, :131], "ones")):
        assert np.array_equal(score_matrix(fitted, queries, rows), rw.scores(spec, *[ones[:, :131]] * 2))


def test_the_screened_top_of_bits_keeps_every_tie():
    rng = np.random.default_rng(0)
    queries, items = (rng.integers(0, 256, (n, 3), dtype=np.uint8) for n in (9, 5000))
    unpacked = [np.unpackbits(each, axis=1) * 2.0 for each in (items, queries)]
    expected = found(unpacked[0], queries=unpacked[1], measure="hamming", k=7)
    assert found(items, queries=queries, measure="hamming@bits", k=7) == expected


def test_bytes_under_hamming_get_a_note():
    zeros, items = np.zeros((1, 3), np.uint8), np.uint8([[255, 0, 0], [1, 1, 1]])
    assert rw.scores("hamming", zeros, items).tolist() == [[1, 3]]
    assert rw.scores("hamming@bits", zeros, items).tolist() == [[8, 3]]
    for spec, is_noted in (("hamming", True), ("hamming@bits", False)):
        notes = rw.search(items, queries=zeros, measure=spec).notes
        assert ("packed_bits" in [note.code for note in notes]) == is_noted
    with pytest.raises(rw.InputError, match=r"hold 0\.5"):
        rw.scores("hamming@bits", [[0.5]], [[1]])


def test_a_sparse_vector_costs_its_values_and_their_columns():
    rows = SparseRows(sparse.csr_array([[1.0, -1, 1, 0], [0, 0, 0, 2]]), "rows")
    fitted = fit_measures([parse_measure(spec) for spec in ("dot", "dot@float16", "dot@binary")], rows)
    assert [one.bytes for one in fitted] == [16, 12, 6]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("scale", [2.0**-700, 2.0**700, 2.0**1019])
@pytest.mark.parametrize(
    ("spec", "power"),
    [("l2", 1), ("minkowski(p=2)", 1), ("chi2", 1), ("gaussian", 0), ("canberra", 0), ("braycurtis", 0)],
)
def test_distances_hold_at_any_scale(spec, power, scale, form):
    rows = np.random.default_rng(0).integers(0, 3, (8, 4)) * 3.0 + [0, 0, 0, 20]
    scaled = rw.scores(spec, form(rows * scale), form(rows * scale))
    np.testing.assert_allclose(scaled / scale**power, rw.scores(spec, rows, rows), rtol=1e-13)


def test_tiny_gaps_keep_their_order():
    assert rw.scores("l2", [[0]], [[1e-200], [2e-200]]).tolist() == [[1e-200, 2e-200]]
    assert rw.scores("l2@zscore", [[0]], [[-1e-200], [1e-200]]).tolist() == [[1, 1]]
    items = np.column_stack([np.r_[np.ones(5), np.arange(2, 400)], np.arange(403) * 1e-200])
    for k in (3, "all"):
        result = rw.compare(items, queries=np.array([[1.0, 0]]), measures=["l1", "l2"], k=k)
        assert np.min(result.to_dict()["depths"][0]["degree"]) == 1


def test_packed_bits_are_not_rescored_by_the_cosine_of_their_bytes():
    packed = np.random.default_rng(0).integers(256, size=(60, 2), dtype=np.uint8)
    with pytest.raises(rw.InputError, match="no originals"):
        rw.search(packed, queries=packed, measure="hamming@bits@rescore(20)")
    rescored = found(packed, queries=packed, measure="hamming@bits@rescore(60,by=jaccard@bits)", k=3)
    assert rescored == found(packed, queries=packed, measure="jaccard@bits", k=3)
