"""One data set, saved in every form, gives one result."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse

import rankwise as rw
from rankwise.dataset.readers.collections import read_collection
from tests.dataset.readers import forms

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    return {name: forms.saved(folder, name) for name in forms.FILES}


def assert_is_the_data_set(collection, named):
    np.testing.assert_array_equal(collection.rows.floats(), forms.VECTORS)
    assert collection.ids.texts() == (forms.IDS if named else [str(row) for row in range(24)])
    assert (collection.labels.tolist() == forms.LABELS) if named else collection.labels is None
    assert collection.description.startswith("24 items × 5")


@pytest.mark.parametrize("name", forms.FILES)
def test_every_file_holds_the_same_collection(saved, name):
    assert_is_the_data_set(read_collection(saved[name]), name in forms.WITH_IDS_AND_LABELS)


@pytest.mark.parametrize("name", forms.FRAMES)
def test_every_frame_holds_the_same_collection(name):
    assert_is_the_data_set(read_collection(forms.FRAMES[name]()), named=True)


class ArrayLike:
    def __array__(self, dtype=None, copy=None):
        return forms.VECTORS


@pytest.mark.parametrize("make", [np.ndarray.tolist, scipy.sparse.csc_array, lambda _: ArrayLike()])
def test_every_array_holds_the_same_collection(make):
    assert_is_the_data_set(read_collection(make(forms.VECTORS)), named=False)


def test_a_column_of_vectors_is_a_collection():
    vectors = forms.VECTORS.tolist()
    for column in (forms.pd.Series(vectors), forms.pl.Series(vectors), forms.pa.chunked_array([vectors])):
        assert_is_the_data_set(read_collection(column), named=False)
    assert read_collection(forms.pd.Series(vectors, index=forms.IDS)).ids.texts() == forms.IDS


def test_an_array_that_refuses_to_convert_is_bad_input():
    class Tensor:
        def __array__(self, dtype=None, copy=None):
            raise RuntimeError("Detach it first.")

    with pytest.raises(rw.InputError, match=r"the items.*Detach"):
        read_collection(Tensor())


def test_every_file_gives_the_same_comparison(saved):
    def depths(data):
        return rw.compare(data, measures=["cosine", "l1"], k=[3, "all"], threads=1).to_dict()["depths"]

    expected = depths(forms.VECTORS)
    assert expected[0]["degree"][0][1] < 1
    assert [name for name, path in saved.items() if depths(path) != expected] == []


STREAMED = [
    name for name in forms.BARE if "csv" not in name and not name.endswith(("txt", "xlsx", "jsonl", "mat"))
]
STREAMED += [
    "lists.parquet",
    "fixed.parquet",
    "wide.parquet",
    "parquet_shards",
    "wide.feather",
    "lists.arrow",
    "arrays.arrows",
]


@pytest.mark.parametrize("name", STREAMED)
def test_stored_rows_read_like_an_array_from_any_thread(saved, name):
    rows = read_collection(saved[name]).rows

    def check(seed):
        random = np.random.default_rng(seed)
        start, stop = sorted(random.integers(0, 25, 2).tolist())
        np.testing.assert_array_equal(rows.read(start, stop), forms.VECTORS[start:stop])
        seen = [
            (first + row, *values)
            for first, block in rows.blocks(start, stop)
            for row, values in enumerate(block)
        ]
        assert seen == [(row, *forms.VECTORS[row]) for row in range(start, stop)]
        picked = random.integers(0, 24, 3 * seed)
        np.testing.assert_array_equal(rows.take(picked), forms.VECTORS[picked])
        assert rows.take(picked).dtype.isnative

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(check, range(6)))


@pytest.mark.parametrize("name", STREAMED)
def test_stored_rows_pickle_as_absolute_paths(saved, name, monkeypatch, tmp_path):
    monkeypatch.chdir(saved[name].parent)
    rows = read_collection(name).rows
    sent = pickle.dumps(rows)
    rows.read(0, 3)
    assert len(pickle.dumps(rows)) == len(sent)
    assert rows.paths and all(path.is_absolute() and path.is_file() for path in rows.paths)
    monkeypatch.chdir(tmp_path)
    np.testing.assert_array_equal(pickle.loads(sent).floats(), forms.VECTORS)


@pytest.mark.parametrize(("suffix", "dtype"), [(".bvecs", "u1"), (".ivecs", "<i4")])
def test_whole_number_vecs(tmp_path, suffix, dtype):
    values = np.array([[0, 200, 3], [255, 1, 7]])
    (path := tmp_path / f"base{suffix}").write_bytes(forms.vecs(values, dtype))
    assert read_collection(path).rows.floats().tolist() == values.tolist()
