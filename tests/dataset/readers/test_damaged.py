"""Whatever happens to a file, reading it gives a result or an InputError. A whole file gives its data."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rankwise.data.ids import Ids
from rankwise.dataset.readers.collections import read_collection
from rankwise.dataset.readers.labels import read_ids, read_labels
from rankwise.dataset.readers.texts.by_id import read_texts
from rankwise.errors import InputError
from tests.dataset.readers import forms

pytestmark = pytest.mark.filterwarnings("error")
NAMES = [
    *(
        "clean.csv",
        "semicolons.csv",
        "utf16.txt",
        "packed.csv.gz",
        "savetxt.txt",
        "pandas.csv",
        "pgvector.tsv",
    ),
    *("lists.jsonl", "records.json", "bare_lists.jsonl", "sheet.xlsx", "lists.parquet", "wide.parquet"),
    *("plain.npy", "plain.npz", "named.npz", "csr.npz", "base.fvecs", "vectors-idx2", "chunked.hdf5"),
    *("wide.feather", "lists.arrow", "bfloat16.safetensors", "base.fbin", "lists.jsonl.zst"),
]
PIECES = [
    *',,,;\t|  \n\n\n\n"[]{}#:',
    "1",
    "0",
    "2",
    "2.5",
    "1,5",
    "nan",
    "1e999",
    "a",
    "id",
    "label",
    '"v"',
    "null",
]


def damaged(content, random):
    """Cut short, or with a few bytes changed, dropped or repeated, most often at either end."""
    data = bytearray(content)
    for _ in range(random.integers(1, 4)):
        place = int(len(data) * random.beta(0.4, 0.6))
        match random.integers(6):
            case 0:
                del data[place:]
            case 1:
                del data[place : place + random.integers(1, 9)]
            case 2:
                data[place:place] = data[place : place + random.integers(1, 30)]
            case 3:
                data[place : place + 1] = PIECES[random.integers(len(PIECES))].encode()
            case _:
                data[place : place + 1] = random.bytes(1)
    return bytes(data)


def read_in_every_way(path, count):
    with suppress(InputError):
        collection = read_collection(path)
        values = collection.rows.floats()
        assert np.isfinite(values).all()
        assert values.shape == (len(collection.ids), collection.rows.dim)
    with suppress(InputError):
        assert len(read_labels(path, Ids(count))) == count
    with suppress(InputError):
        assert len(read_ids(path, count)) == count
    with suppress(InputError):
        assert set(read_texts(path, Ids(count), ["0"])) <= {"0"}


@pytest.mark.parametrize("name", NAMES)
def test_damaged_files(tmp_path, name):
    whole = forms.saved(tmp_path, name)
    np.testing.assert_array_equal(read_collection(whole).rows.floats(), forms.VECTORS)
    content = whole.read_bytes()
    random = np.random.default_rng(0)
    for number in range(25):
        (path := tmp_path / f"{number}-{name}").write_bytes(damaged(content, random))
        read_in_every_way(path, 24)


@pytest.mark.parametrize(
    "name",
    [
        "plain.npy",
        "plain.npz",
        "lists.parquet",
        "vectors-idx2",
        "packed.csv.gz",
        "packed.csv.bz2",
        "packed.csv.xz",
        "lists.jsonl.zst",
        "base.fbin",
        "float32.safetensors",
        "lists.arrow",
    ],
)
def test_a_file_that_records_its_size_is_refused_when_cut_short(tmp_path, name):
    path = forms.saved(tmp_path, name)
    content = path.read_bytes()
    assert read_collection(path).rows.n == 24
    for size in (9, len(content) // 2, len(content) - 1):
        path.write_bytes(content[:size])
        with pytest.raises(InputError):
            read_collection(path).rows.floats()


def test_a_damaged_number_spoils_only_what_needs_it(tmp_path):
    (path := tmp_path / "t.csv").write_text("id,x,z,label,text\na,0.5,1,cat,one\nb,1.#5,2,dog,two\n")
    with pytest.raises(InputError, match="line 3, column x"):
        read_collection(path)
    ids = read_ids(path, 2)
    assert ids.texts() == ["a", "b"]
    assert read_labels(path, ids).tolist() == ["cat", "dog"]
    assert read_texts(path, ids, ["b"]) == {"b": "two"}


def test_half_a_surrogate_pair_in_json(tmp_path):
    (path := tmp_path / "t.jsonl").write_text('{"v": [1, 2]}\n{"v": "\\ud800"}\n')
    with pytest.raises(InputError, match="line 2, column v has"):
        read_collection(path)


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.integers(1, 3))
def test_any_text(tmp_path, content, count):
    (path := tmp_path / "t.txt").write_text(content)
    read_in_every_way(path, count)
