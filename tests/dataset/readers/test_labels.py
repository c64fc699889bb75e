import gzip
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from rankwise.data.ids import Ids
from rankwise.dataset.readers.labels import read_ids, read_labels
from rankwise.errors import InputError
from tests.dataset.readers import forms

pytestmark = pytest.mark.filterwarnings("error")
IDS = Ids(["7", "007", "b", "NA"])
LABELS = ["big cat", "big cat", "small dog", "small dog"]


@pytest.fixture
def file(tmp_path):
    def write(content, name="list.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "content",
    [
        "big cat\nbig cat\nsmall dog\nsmall dog",
        "Label\nbig cat\nbig cat\nsmall dog\nsmall dog\n\n",
        "animal\nbig cat\nbig cat\nsmall dog\nsmall dog\n",
        "My labels\n\nlabel\nbig cat\nbig cat\nsmall dog\nsmall dog\n",
        ",0\n0,big cat\n1,big cat\n2,small dog\n3,small dog\n",
        "NA,small dog\n007,big cat\nb,small dog\n7,big cat\n",
        "NA small dog\n007 big cat\nb small dog\n7 big cat\n",
        "ref;animal\nNA;small dog\n007;big cat\nb;small dog\n7;big cat\n",
        "label,size,ID\nsmall dog,1,NA\nbig cat,1,007\nsmall dog,1,b\nbig cat,1,7\n,1,other\n",
        "".join(json.dumps({"_id": i, "label": c}) + "\n" for i, c in zip(IDS.texts(), LABELS, strict=True)),
    ],
)
def test_label_files(file, content):
    assert read_labels(file(content), IDS).tolist() == LABELS


def test_labels_in_memory():
    by_id = dict(zip(IDS.texts()[::-1], LABELS[::-1], strict=True))
    for source in [LABELS, np.array(LABELS), pd.Series(LABELS), by_id, pd.Series(by_id), {"label": LABELS}]:
        assert read_labels(source, IDS).tolist() == LABELS


def test_a_class_is_the_same_however_its_number_is_stored(file, tmp_path):
    classes = np.array([1, 1, 0, 2])
    np.save(tmp_path / "y.npy", classes[:, None].astype(">f4"))
    np.savez(tmp_path / "y.npz", X=np.eye(4), y=classes.astype(">i2"))
    np.savetxt(tmp_path / "y.txt", classes)
    idx = file(gzip.compress(forms.idx(classes, 0x08, "u1")), "labels-idx1-ubyte.gz")
    for source in [[1, 1.0, 0, 2], idx, *tmp_path.glob("y.*"), file("digit\n1\n1.0\n0\n2\n")]:
        assert read_labels(source, Ids(4)).tolist() == ["1", "1", "0", "2"]
    assert read_labels(["1.1", "1.10"]).tolist() == ["1.1", "1.10"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\nb\nb\n", "3 labels for 4 rows"),
        ("a\nb\na\nb\nb\n", "5 labels for 4 rows"),
        ("label\na\nb\nb\n", "3 labels.*'label'.*4 rows"),
        ("0\n1\n1\n2\n2\n", "first line.*header"),
        ("id,label\n7,a\nb,a\nNA,a\nx,a\n", "no row.*'007'"),
        ("id,label\n7,a\n007,a\nb,\nNA,a\n", "line 4, column label is empty"),
        ("id,label\n7,a\n007,a\n7,b\n", "line 4, column id.*'7'.*duplicate.*line 2"),
        ("id\n7\n007\nb\nNA\n", "has ids but no labels"),
        ("id,colour,shape\n7,a,b\n", "labels.*unclear"),
    ],
)
def test_faulty_label_files(file, content, message):
    with pytest.raises(InputError, match=message):
        read_labels(file(content), IDS)


def test_an_index_of_numbers_is_joined_only_where_that_is_clear():
    assert read_labels(pd.Series(["a", "b"], index=[9, 4]), Ids(2)).tolist() == ["a", "b"]
    assert read_labels(pd.Series(["a", "b"], index=[9, 4]), Ids(["4", "9"])).tolist() == ["b", "a"]
    shuffled = pd.Series(["a", "b"], index=[1, 0])
    with pytest.raises(InputError, match="by index or by position"):
        read_labels(shuffled, Ids(2))
    assert read_labels(shuffled.rename_axis("id"), Ids(2)).tolist() == ["b", "a"]


def test_accents_match_however_they_are_composed():
    assert read_labels({"caf\u00e9": "x"}, Ids(["cafe\u0301"])).tolist() == ["x"]


def test_labels_with_ids_never_fall_back_on_position(file):
    with pytest.raises(InputError, match="give ids="):
        read_labels(file("id,label\n1,a\n2,b\n3,b\n"), Ids(3))


@pytest.mark.parametrize("source", [np.eye(4), [1.0, np.nan, 2.0, 3.0], ["a", None, "b", "c"], 5, []])
def test_faulty_labels_in_memory(source):
    with pytest.raises(InputError, match="the labels"):
        read_labels(source, IDS)


@pytest.mark.parametrize(
    "content",
    [
        "7\n007\nb\nNA",
        " 7 \r\n\r\n007\r\nb\r\nNA\r\n",
        "doc_id\n7\n007\nb\nNA\n",
        ",0\n0,7\n1,007\n2,b\n3,NA\n",
    ],
)
def test_id_files(file, content):
    assert read_ids(file(content), 4).texts() == IDS.texts()


def test_ids_may_hold_separators(file):
    assert read_ids(file('Doe, J.\n"Roe", A.\n'), 2).texts() == ["Doe, J.", '"Roe", A.']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\nb\n", "2 ids for 3 rows"),
        ("id\na\nb\n", "2 ids under the header"),
        ("a\n\nb\na\n", "line 4.* of line 1"),
    ],
)
def test_faulty_id_files(file, content, message):
    with pytest.raises(InputError, match=message):
        read_ids(file(content), 3)


def test_arrays_with_plain_ids_load_no_heavy_library(file, tmp_path):
    np.save(tmp_path / "x.npy", np.eye(2))
    script = (
        "import sys; from rankwise.dataset.readers.collections import read_collection as read;"
        "read(sys.argv[1], ids=sys.argv[2], labels=sys.argv[2]);"
        "print({'pyarrow', 'scipy', 'h5py', 'pandas'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, tmp_path / "x.npy", file("a\nb\n")]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "set()\n"
