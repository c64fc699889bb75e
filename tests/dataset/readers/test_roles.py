"""Which columns become vectors, ids and labels, and how the description says so."""

import numpy as np
import pandas as pd
import pytest

from rankwise.dataset.readers.collections import read_collection
from rankwise.errors import InputError
from tests.dataset.readers import forms

pytestmark = pytest.mark.filterwarnings("error")
VECTORS = forms.VECTORS
NUMBERS = np.arange(24)[::-1] * 7 + 100
CLASSES = np.arange(24) % 3


@pytest.fixture(params=["frame", "csv", "parquet"])
def read(request, tmp_path):
    """Reads the vectors with some columns before them, from each kind of table."""

    def invoke(before, **options):
        frame = pd.DataFrame({**before, **dict(zip(forms.DIMS, VECTORS.T, strict=True))})
        if request.param == "frame":
            return read_collection(frame, **options)
        getattr(frame, f"to_{request.param}")(path := tmp_path / f"t.{request.param}", index=False)
        return read_collection(path, **options)

    return invoke


def headerless(tmp_path, *columns, **options):
    (path := tmp_path / "t.csv").write_text(forms.text(zip(*columns, strict=True)))
    return read_collection(path, **options)


@pytest.mark.parametrize("name", ["id", "ID", "doc_id", "docId", "_id", "product_id", "Unnamed: 0", "index"])
def test_numeric_ids_are_no_dimension(read, name):
    collection = read({name: NUMBERS})
    assert collection.rows.dim == 5 and collection.ids.texts()[:2] == ["261", "254"]
    assert "ids from" in collection.description


@pytest.mark.parametrize("name", ["label", "Class", "target", "y", "class_id"])
def test_numeric_labels_are_no_dimension(read, name):
    collection = read({name: CLASSES * 1.0})
    assert collection.rows.dim == 5 and collection.labels[:3].tolist() == ["0", "1", "2"]


def test_the_description_says_what_was_read_as_what(read):
    collection = read(
        {"shop_id": CLASSES, "doc_id": NUMBERS, "kind": forms.LABELS, "year": CLASSES}, labels="kind"
    )
    assert (collection.rows.n, collection.rows.dim) == (24, 5)
    assert collection.ids.texts() == [str(number) for number in NUMBERS]
    assert collection.labels.tolist() == list(forms.LABELS)
    assert all(f"`{name}`" in collection.description for name in ("doc_id", "kind", "shop_id", "year"))
    assert collection.notes[0].code == "guessed_layout" and "year" in collection.notes[0].message


def test_a_regression_target_is_neither_label_nor_dimension(read):
    collection = read({"target": VECTORS[:, 0]})
    assert collection.labels is None and collection.rows.dim == 5


def test_options_settle_the_columns(read):
    collection = read({"ref": NUMBERS, "year": CLASSES}, column="year, dim_1:dim_2", id_column="REF")
    np.testing.assert_array_equal(collection.rows.floats(), np.column_stack([CLASSES, VECTORS[:, 1:3]]))
    assert collection.ids.texts()[0] == "261" and not collection.notes


def test_queries_need_not_have_the_items_columns(read):
    assert read({"qid": NUMBERS}, role="queries", id_column="doc_id").ids.texts()[0] == "261"
    with pytest.raises(InputError, match="Unknown column 'doc_id'"):
        read({"qid": NUMBERS}, id_column="doc_id")


def test_duplicate_ids_give_both_places(read):
    with pytest.raises(InputError, match=r"(row 3|line 5).*'0'.*duplicate.*(row 0|line 2)"):
        read({"id": CLASSES})
    assert read({"id": CLASSES}, id_column="none").ids.are_row_numbers
    assert read({"id": CLASSES}, ids=forms.IDS).ids.texts() == forms.IDS


def test_a_numbered_column_with_no_numbers_is_a_fault(read):
    with pytest.raises(InputError, match="column dim_9"):
        read({"dim_9": ["?"] * 24})


def test_y_beside_x_is_a_coordinate():
    assert read_collection({"x": [1, 5, 2], "y": [3, 4, 4]}).rows.dim == 2


def test_every_column_of_a_score_matrix_is_an_item():
    scores = pd.DataFrame(VECTORS[:2], index=["q1", "q2"], columns=["d1", "d2", "d3", "target", "user_id"])
    collection = read_collection(scores, role="scores")
    assert collection.rows.dim == 5 and collection.ids.texts() == ["q1", "q2"] and collection.labels is None


def test_two_vector_columns_are_ambiguous():
    table = {"title": VECTORS, "body": VECTORS[:, :2], "tags": [["a"]] * 24}
    with pytest.raises(InputError, match=r"title and body.*column="):
        read_collection(table)
    assert read_collection(table, column="body").rows.dim == 2


@pytest.mark.parametrize("first", [np.arange(24), np.arange(1, 25), NUMBERS])
def test_a_headerless_first_column_of_whole_numbers_is_the_ids(tmp_path, first):
    collection = headerless(tmp_path, first, *VECTORS.T)
    assert collection.rows.dim == 5 and collection.ids.texts() == [str(number) for number in first]
    assert collection.notes[0].code == "guessed_layout" and "column 1" in collection.notes[0].message
    assert headerless(tmp_path, first, *VECTORS.T, id_column="none").rows.dim == 6


def test_a_headerless_column_of_classes_gets_a_note_until_it_is_named(tmp_path):
    assert "column 6 was read as a dimension" in headerless(tmp_path, *VECTORS.T, CLASSES).notes[0].message
    named = headerless(tmp_path, *VECTORS.T, CLASSES, labels="6")
    assert named.rows.dim == 5 and not named.notes


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("[1,2]", "has 2 .*has 3"),
        ("[1,x,3]", "has 'x' among its numbers"),
        ("[1,,3]", "has '' among its numbers"),
        ("[1,nan,3]", ".*NaN"),
        ("[1. ... 3.]", ".*shortened"),
        ("[1,2,3", "has a bracket without its partner"),
        ("", "holds no vector"),
    ],
)
def test_a_faulty_vector_in_a_cell(tmp_path, cell, message):
    (path := tmp_path / "t.tsv").write_text(f"id\tv\na\t[1,2,3]\nb\t{cell}\nc\t[4,5,6]\n")
    with pytest.raises(InputError, match=f"line 3, column v {message}"):
        read_collection(path)


def test_thousands_of_columns(tmp_path):
    values = np.random.default_rng(0).random((3, 3000))
    pd.DataFrame(values).to_csv(path := tmp_path / "t.csv")
    np.testing.assert_array_equal(read_collection(path).rows.floats(), values)


def test_a_row_of_totals_is_no_item():
    with pytest.raises(InputError, match=r"row 2 .*sums up"):
        read_collection({"name": ["a", "b", "Total"], "u": [1, 2, 3], "v": [4, 4, 8]})
    assert read_collection({"name": ["a", "b", "total"], "u": [1, 2, 3], "v": [4, 4, 7]}).rows.n == 3
