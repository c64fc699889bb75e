"""Formats beyond those that hold the common data set of forms.py, written by their own tools."""

import gzip
import io
import pickle
import sqlite3
import tarfile
from contextlib import closing

import faiss
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.datasets import dump_svmlight_file

import rankwise as rw
from rankwise.dataset.readers.arrays.sparse import SparseRows
from rankwise.dataset.readers.collections import read_collection
from rankwise.errors import InputError
from tests.dataset.readers import forms
from tests.dataset.readers.forms import IDS, LABELS, VECTORS


def test_libsvm_has_dimensions_and_a_label(saved_as):
    collection = read_collection(saved_as("t", "0 1:1.0 2:0.1\n1 1:0.5 2:0.25\n"))
    assert isinstance(collection.rows, SparseRows)
    assert (collection.rows.floats().tolist(), collection.labels.tolist()) == (
        [[1, 0.1], [0.5, 0.25]],
        ["0", "1"],
    )
    with pytest.raises(InputError, match="as libsvm lines"):
        read_collection(saved_as("t", "0 1:1.0 2:0.1\n1 1:0.5 2:x\n"))


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_queries_that_use_fewer_indices_than_the_items(tmp_path, zero_based):
    queries = VECTORS[:3] * [0, 1, 1, 1, 0]
    for name, matrix in (("items", VECTORS), ("queries", queries)):
        targets = np.linspace(0, 1, len(matrix))
        dump_svmlight_file(matrix, targets, str(tmp_path / name), zero_based=zero_based, comment="Vectors")
    result = rw.search(tmp_path / "items", queries=tmp_path / "queries", measure="dot")
    assert result.run == rw.search(VECTORS, queries=queries, measure="dot").run


def test_libsvm_with_a_hashed_width_stays_sparse(saved_as):
    items = saved_as("items.svm", "0 5:1 2000000:2\n1 5:3\n0 77:1 2000000:4\n")
    rows = read_collection(items).rows
    assert (rows.dim, rows.compact.values.tolist()) == (2_000_000, [1, 2, 3, 1, 4])
    result = rw.search(items, queries=saved_as("queries.svm", "0 5:1 2000000:1 2000001:9\n"), measure="dot")
    assert result.run == {"0": {"2": 4, "0": 3, "1": 3}}


def test_libsvm_shards_that_use_different_indices(saved_as, tmp_path):
    saved_as("part1.svm", "0 0:1 1:2\n")
    saved_as("part2.svm", "1 1:3 2:4\n")
    assert read_collection(tmp_path).rows.floats().tolist() == [[1, 2, 0], [0, 3, 4]]


@pytest.mark.parametrize("name", ["words.bin", "words.bin.gz", "words"])
def test_binary_word2vec(tmp_path, name):
    from gensim.models import KeyedVectors

    words = KeyedVectors(5)
    words.add_vectors(IDS, VECTORS)
    words.save_word2vec_format(str(path := tmp_path / name), binary=True)
    collection = read_collection(path)
    assert collection.ids.texts() == IDS
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(collection.rows)).floats(), VECTORS)
    np.testing.assert_array_equal(collection.rows.read(20, 30), VECTORS[20:])
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="again"):
        read_collection(path)


@pytest.mark.parametrize("first", [True, False])
def test_a_word_with_spaces(saved_as, first):
    words = ["new town", "the", ". . .", "cat"] if first else ["the", "new town"]
    text = "".join(f"{word} 0.5 0.1 0.2\n" for word in words)
    collection = read_collection(saved_as("glove.txt", text))
    assert (collection.ids.texts(), collection.rows.floats().tolist()) == (
        words,
        [[0.5, 0.1, 0.2]] * len(words),
    )
    with pytest.raises(InputError, match="cells where others have"):
        read_collection(
            saved_as("glove.txt", text + "dog 0.5 0.1 0.2\nrat 0.5 0.1 0.2 0.3\nox 0.5 0.1 0.2\n")
        )


@pytest.mark.parametrize(("suffix", "dtype"), [(".u8bin", "u1"), (".i8bin", "i1"), (".ibin", "<i4")])
def test_whole_number_bins(saved_as, suffix, dtype):
    values = np.array([[0, 200, 3], [255, 1, 7]]).astype(dtype)
    distances = np.ones(6, "<f4").tobytes() if suffix == ".ibin" else b""
    block = read_collection(saved_as(f"base{suffix}", forms.big_ann(values, dtype) + distances)).rows.read(
        0, 2
    )
    assert block.tolist() == values.tolist() and block.dtype == values.dtype


def test_hugging_face_data_sets(tmp_path):
    import datasets

    def check(folder):
        collection = read_collection(folder)
        assert (collection.ids.texts(), collection.labels.tolist()) == (IDS, LABELS)
        np.testing.assert_array_equal(collection.rows.floats(), VECTORS)

    data = datasets.Dataset.from_dict(forms.listed())
    data.save_to_disk(tmp_path / "one", num_shards=3)
    datasets.load_from_disk(tmp_path / "one").map(dict)  # It leaves a cache among the shards.
    check(tmp_path / "one")
    datasets.DatasetDict(train=data, test=data).save_to_disk(tmp_path / "two")
    check(tmp_path / "two" / "test")
    with pytest.raises(InputError, match=r"splits.*train.*test"):
        read_collection(tmp_path / "two")
    (tmp_path / "hub" / "data").mkdir(parents=True)
    data.to_parquet(tmp_path / "hub" / "data" / "train-00000-of-00001.parquet")
    check(tmp_path / "hub")
    data.to_parquet(tmp_path / "hub" / "data" / "validation-00000-of-00001.parquet")
    with pytest.raises(InputError, match="look like shards"):
        read_collection(tmp_path / "hub")


def test_matlab_7_3_stores_its_arrays_by_column(tmp_path):
    with h5py.File(path := tmp_path / "t.mat", "w", userblock_size=512) as file:
        for key, array in (("X", VECTORS), ("y", np.arange(24.0)[:, None] % 2)):
            file.create_dataset(key, data=array.T).attrs["MATLAB_class"] = np.bytes_("double")
    path.write_bytes(b"MATLAB 7.3 MAT-file".ljust(512) + path.read_bytes()[512:])
    collection = read_collection(path)
    np.testing.assert_array_equal(collection.rows.take(np.array([7, 2])), VECTORS[[7, 2]])
    assert collection.labels[:3].tolist() == ["0", "1", "0"]


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_an_hdf5_file_that_the_caller_has_open(tmp_path, mode):
    with h5py.File(forms.saved(tmp_path, "named.h5"), mode) as file:
        for source in (tmp_path / "named.h5", file, file["vectors"]):
            np.testing.assert_array_equal(read_collection(source).rows.floats(), VECTORS)


def test_bytes_in_parquet_stay_bytes(tmp_path):
    values = np.array([[0, 200], [255, 1]], np.uint8)
    pd.DataFrame({"e": list(values)}).to_parquet(tmp_path / "t.parquet")
    block = read_collection(tmp_path / "t.parquet").rows.read(0, 2)
    assert block.tolist() == values.tolist() and block.dtype == np.uint8


@pytest.mark.parametrize("name", ["clean.csv", "packed.csv.gz", "records.json", "lists.parquet", "named.npz"])
def test_standard_input(cli, tmp_path, monkeypatch, name):
    path = forms.saved(tmp_path, name)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    piped = cli("search", "-", "-k", 2)
    assert (piped.code, piped.out) == (0, cli("search", path, "-k", 2).out)
    assert "stdin: 24 items × 5" in piped.err


def _sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("create table t (x)")


def _tar(path):
    with tarfile.open(path, "w:gz") as archive:
        archive.add(__file__, "t.py")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (_sqlite, "an SQLite database"),
        (_tar, "an archive"),
        (lambda path: faiss.write_index(faiss.IndexFlatL2(4), str(path)), "a FAISS index"),
        (lambda path: path.write_bytes(pickle.dumps(VECTORS)), "a pickle"),
        (lambda path: path.write_bytes(pickle.dumps(scipy.sparse.eye(2), protocol=2)), "a pickle"),
        (lambda path: forms.wide().to_orc(path), "ORC"),
        (lambda path: path.write_bytes(gzip.compress(forms.wide().to_parquet())), "Unpack it first"),
        (VECTORS.tofile, "is binary"),
        (lambda path: path.write_bytes(bytes(range(1, 256))), "is binary"),
    ],
)
def test_a_binary_format_that_is_not_read_says_so(tmp_path, write, message):
    write(tmp_path / "data")
    with pytest.raises(InputError, match=message) as caught:
        read_collection(tmp_path / "data")
    assert "UTF-8" not in str(caught.value)


@pytest.mark.parametrize(
    ("encoding", "notes"), [("utf-8", 0), ("utf-8-sig", 0), ("cp1252", 3), ("utf-16", 3)]
)
def test_any_encoding_but_utf8_gets_a_note(saved_as, encoding, notes):
    texts = {"t.csv": forms.text(), "ids.txt": "\n".join(IDS), "labels.txt": "é\n" * 24}
    data, ids, labels = (saved_as(name, text.encode(encoding)) for name, text in texts.items())
    assert [note.code for note in read_collection(data, ids=ids, labels=labels).notes] == ["encoding"] * notes


@pytest.mark.parametrize(
    "command",
    [
        ["search"],
        ["compare", "-m", "cosine", "-m", "l2"],
        ["evaluate"],
        ["clusters"],
        ["explain", "cosine", "l2", "--data"],
    ],
)
def test_commands_say_what_they_read(cli, tmp_path, command):
    path, said = forms.saved(tmp_path, "lists.jsonl"), "vectors from `embedding`, ids from `doc_id`"
    assert said in cli(*command, path, "--json").json["read"]
    plain, as_csv = cli(*command, path), cli(*command, path, "--format", "csv")
    assert said in " ".join((plain.err if command == ["search"] else plain.out).split())
    assert said in as_csv.err and said not in as_csv.out
