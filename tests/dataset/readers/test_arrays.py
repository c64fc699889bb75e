"""Arrays, archives, images, sets of points and folders of shards."""

import io
import zipfile

import h5py
import numpy as np
import pytest
import scipy.sparse

from rankwise.dataset.readers.collections import read_collection
from rankwise.errors import InputError
from tests.dataset.readers import forms

pytestmark = pytest.mark.filterwarnings("error")
VECTORS = forms.VECTORS


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def promising(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return file.getvalue() + bytes(64)


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("X.npy", content)
    return file.getvalue()


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", ">i2", "u8", ">f2", "f4", ">f8", "g"])
@pytest.mark.parametrize("order", "CF")
def test_any_numeric_type_and_order(tmp_path, dtype, order):
    array = np.asarray(np.arange(24).reshape(2, 3, 4) % 5, dtype, order)
    np.save(path := tmp_path / "x.npy", array)
    for source in (path, array):
        np.testing.assert_array_equal(read_collection(source).rows.floats(), array.reshape(2, 12))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.npy", npy(VECTORS)[:-8], "1,088.*1,080.*cut short"),
        ("x.npy", npy(VECTORS) * 2, "More was written"),
        ("x.npy", promising((10**9, 10**5)), "promises"),
        ("x.npz", zipped(promising((10**9, 10**5))), "promises"),
        ("x-idx3", bytes([0, 0, 8, 3]) + b"\xff" * 20, "promises"),
        ("x.npy", npy(np.array([{}, {}])), "pickled"),
        ("x.npz", zipped(npy(np.array([[{}], [{}]]))), "pickled"),
        ("x.pkl", b"\x80\x04", "pickle"),
        ("x.npy", npy(np.empty((0, 3))), "is empty"),
        ("x.npy", npy(np.empty((3, 0))), "is empty"),
        ("x.npy", npy(np.arange(3)), "one row an item"),
        ("x.npy", npy(np.eye(2) * 1j), "real numbers are needed"),
        ("x.npy", npy(np.zeros((1, 1_000_001), bool)), "dimensions are past the limit"),
        ("x.npy", npy(np.array([[1, 2], [3, np.nan]])), "row 1, column 1 .* is NaN"),
        ("x.npy", b"", "Cannot read .* as a NumPy array"),
        ("x.fvecs", forms.vecs(VECTORS, "<f4")[:-1], "ends within row 23"),
        ("x.fvecs", forms.vecs([np.ones(1), np.ones(3)], "<f4"), "row 1 .* says it has 3 numbers"),
        ("x.fvecs", b"\xff\xff\xff\x7f", "dimensions are past the limit"),
        ("x.bin", bytes(range(256)), "binary, in a format that"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}|{message}"):
        read_collection(tmp_path / name).rows.floats()


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([[1, 2], [3]], {}, "not a rectangular array"),
        ([], {}, "is empty"),
        (None, {}, "one row an item"),
        ("absent.npy", {}, "absent.npy: no such file"),
        (VECTORS, {"labels": "absent.txt"}, "absent.txt: no such file"),
        (VECTORS, {"labels": "kind"}, "no such file of labels"),
        (VECTORS, {"column": "v"}, "no named columns"),
        (VECTORS, {"features": "hog"}, "features.*folder"),
    ],
)
def test_bad_arguments(source, options, message):
    with pytest.raises(InputError, match=message):
        read_collection(source, **options)


def test_one_vector_is_one_query():
    assert read_collection([1, 2, 3], role="queries").description == "1 query × 3"


def test_several_arrays_need_a_key(tmp_path):
    np.savez(path := tmp_path / "x.npz", docs=VECTORS, questions=VECTORS[:2], ids=forms.IDS)
    with pytest.raises(InputError, match=r"docs \(24, 5\) and questions \(2, 5\).*x.npz:docs"):
        read_collection(path)
    with pytest.raises(InputError, match="Did you mean 'docs'"):
        read_collection(f"{path}:doc")
    questions = read_collection(f"{path}:questions")
    assert (questions.name, questions.rows.n, questions.ids.are_row_numbers) == ("x:questions", 2, True)
    assert read_collection(f"{path}:docs", ids=f"{path}:ids").ids.texts() == forms.IDS


def test_ann_benchmarks(tmp_path):
    forms.write_hdf5(
        path := tmp_path / "x.hdf5", train=VECTORS, test=VECTORS[:2], neighbors=[[0, 5], [1, -1]]
    )
    collection = read_collection(path)
    assert (collection.rows.n, collection.queries.rows.n) == (24, 2)
    assert collection.neighbours.tolist() == [[0, 5], [1, -1]]
    assert read_collection(path, role="queries").rows.n == 2
    assert read_collection(f"{path}:train").queries is None


def test_neighbours_must_be_rows(tmp_path):
    forms.write_hdf5(path := tmp_path / "x.hdf5", train=VECTORS, test=VECTORS[:1], neighbors=[[24]])
    with pytest.raises(InputError, match="row numbers of `train`"):
        read_collection(path)


@pytest.mark.parametrize("chunks", [None, (10, 10)])
def test_an_unwritten_hdf5_array_is_refused(tmp_path, chunks):
    with h5py.File(path := tmp_path / "x.h5", "w") as file:
        file.create_dataset("x", (10**9, 100), "f4", chunks=chunks)
    with pytest.raises(InputError, match="promises the shape"):
        read_collection(path)


def test_sparse_rows_are_made_dense_a_block_at_a_time(tmp_path):
    scipy.sparse.save_npz(path := tmp_path / "x.npz", scipy.sparse.eye_array(200_000, format="csr"))
    rows = read_collection(path).rows
    assert next(rows.blocks())[1].nbytes < 20_000_000
    assert rows.take(np.array([199_999, 3])).argmax(axis=1).tolist() == [199_999, 3]


def test_sparse_indices_are_checked(tmp_path):
    parts = {"format": "csr", "shape": [2, 2], "data": [1.0], "indices": [10**6], "indptr": [0, 1, 1]}
    np.savez(path := tmp_path / "x.npz", **parts)
    with pytest.raises(InputError, match="as a sparse matrix"):
        read_collection(path).rows.floats()


def test_arrays_of_images_are_flattened_and_keep_their_pictures():
    colour = np.random.default_rng(0).integers(0, 256, (3, 6, 5, 3), dtype=np.uint8)
    colour[:, 0, 0] = 255
    grey = colour[..., 0]
    for images, picture in [
        (colour, colour[1]),
        (colour.transpose(0, 3, 1, 2), colour[1]),
        (colour / 255, colour[1]),
        (grey, grey[1]),
        (grey[..., None].astype(np.uint16) * 257, grey[1]),
    ]:
        collection = read_collection(images)
        np.testing.assert_array_equal(collection.rows.floats(), images.reshape(3, -1))
        np.testing.assert_array_equal(collection.thumbnail(1), picture, strict=True)
    assert read_collection(grey).description == "3 items × 30, flattened from 6 × 5"
    assert read_collection(VECTORS[:, None]).thumbnail is None


def test_sets_of_points(tmp_path):
    sets = [VECTORS[:2], VECTORS[2:7]]
    np.savez(path := tmp_path / "x.npz", cup=sets[0], mug=sets[1])
    for source in (sets, path):
        rows = read_collection(source, point_sets=True).rows
        assert [points.tolist() for points in rows.floats()] == [points.tolist() for points in sets]
    assert read_collection(path, point_sets=True).ids.texts() == ["cup", "mug"]
    stacked = read_collection(VECTORS.reshape(4, 6, 5), point_sets=True)
    assert (stacked.rows.n, stacked.rows.dim, stacked.rows.are_point_sets) == (4, 5, True)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([[[0, 0]], []], "set 1 is empty"),
        ([[[0, 0]], [[0, 0, 0]]], r"set 1 has the shape \(1, 3\)"),
        ([[[0, 0]], [[0, np.inf]]], "set 1, row 0, column 1 .* is infinite"),
        (VECTORS, "compares sets of points"),
        ({"v": VECTORS}, "compares sets of points"),
    ],
)
def test_bad_sets_of_points(source, message):
    with pytest.raises(InputError, match=message):
        read_collection(source, point_sets=True)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no images"),
        ({"1.npy": npy(VECTORS), "2.npy": npy(np.eye(2))}, "2.npy has 2 .*1.npy has 5"),
        ({"1.npy": npy(VECTORS), "2.npy": npy(VECTORS * np.inf)}, "2.npy, row 0, column 0"),
        ({"docs.npy": npy(VECTORS), "queries.npy": npy(VECTORS)}, "do not look like shards"),
        ({"1.npy": npy(VECTORS), "2.csv": b"1,2,3,4,5"}, "do not look like shards"),
        ({"1.csv": b"a,b\n1,2\n", "2.csv": b"b,a\n1,2\n"}, "has them in another order"),
        ({"1.csv": b"id,v\na,2\n", "2.csv": b"id,v\na,3\n"}, "'a'.*1.csv.*2.csv"),
        ({"1.csv": b"id,v\na,2\n", "2.csv": b"v\n3\n"}, "2.csv has no ids"),
    ],
)
def test_bad_folders(tmp_path, files, message):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_collection(tmp_path).rows.floats()


def test_a_folder_of_images_may_hold_a_list_and_one_of_shards_a_plot(tmp_path):
    from PIL import Image

    np.save(tmp_path / "part0.npy", VECTORS)
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    assert read_collection(tmp_path).rows.n == 24
    Image.new("RGB", (8, 8)).save(tmp_path / "b.png")
    collection = read_collection(tmp_path, labels={"b.png": "y", "a.png": "x"})
    assert collection.labels.tolist() == ["x", "y"]
