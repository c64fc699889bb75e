"""A column that looks like the vectors is read or refused, and never passed over for a stray number."""

import base64

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rankwise as rw
from rankwise.data.rows import PackedBits
from rankwise.dataset.readers.arrays.sparse import SparseRows
from rankwise.dataset.readers.collections import read_collection
from rankwise.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")
IDS = ["a", "b", "c"]
VECTORS = [[1.0, 0.0, 0.5], [0.25, 2.0, 0.0], [0.0, -1.5, 3.0]]
# As psql's \copy wrote them from pgvector's bit(8) and sparsevec(6).
BITS = ["00101100", "00101101", "11010000"]
SPARSEVECS = ["{1:0.5,4:2}/6", "{}/6", "{6:-1e-07}/6"]
# The type that Spark gives its vectors in Parquet.
SPARK = pa.struct(
    {"type": pa.int8(), "size": pa.int32(), "indices": pa.list_(pa.int32()), "values": pa.list_(pa.float64())}
)
WRITERS = {
    "t.csv": lambda frame, path: frame.to_csv(path, index=False),
    "t.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "t.feather": lambda frame, path: frame.to_feather(path),
    "frame": None,
}


@pytest.fixture(params=WRITERS)
def read(request, tmp_path):
    """Reads columns beside ids, from each kind of table."""

    def invoke(columns, **options):
        frame = pd.DataFrame({"id": IDS, **columns})
        if request.param == "frame":
            return read_collection(frame, **options)
        WRITERS[request.param](frame, tmp_path / request.param)
        return read_collection(tmp_path / request.param, **options)

    return invoke


def values(collection):
    return collection.rows.floats().tolist()


@pytest.mark.parametrize(
    "spell",
    [
        lambda vector: str(list(np.float32(vector))),
        lambda vector: repr(np.float32(vector)),
        lambda vector: f"tensor({vector}, device='cuda:0')",
        lambda vector: str([f"tensor({value})" for value in vector]).replace("'", ""),
    ],
)
def test_vectors_as_python_prints_them(read, spell):
    assert values(read({"n_tokens": [10, 20, 30], "v": list(map(spell, VECTORS))})) == VECTORS


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("embedding", base64.b64encode(np.float32([1, 2]).tobytes()).decode()),
        ("title_emb", None),
        ("embedding_ada", base64.b64encode(np.arange(30, dtype="f4").tobytes()).decode()),
        ("payload", base64.b64encode(np.arange(30, dtype="f4").tobytes()).decode()),
        ("v", "0.5;0.25;1.5"),
        ("v", "(6,[0,3],[0.5,2.0])"),
        ("v", [[0.5, 1.5], [2.5, 3.5]]),
        ("v", {"the": 0.5, "cat": 1.5}),
        ("v", ["red", "green"]),
        ("v", None),
    ],
)
def test_what_may_be_the_vectors_is_not_passed_over(read, name, cell):
    columns = {"n_tokens": [10, 20, 30], name: [cell] * 3}
    with pytest.raises(InputError, match=f"column {name}"):
        read(columns)
    assert values(read(columns, column="n_tokens")) == [[10], [20], [30]]


def test_token_ids_do_not_stand_in_for_an_embedding_that_cannot_be_read(read):
    with pytest.raises(InputError, match=r"column embedding.*named"):
        read({"tokens": [[1, 2]] * 3, "embedding": ["AAAA"] * 3})


def test_unread_vectors_do_not_become_the_ids():
    with pytest.raises(InputError, match="column v holds many numbers"):
        read_collection({"v": ["0.5;0.25", "0.1;0.2"], "n_tokens": [1, 2]})


def test_one_number_beside_ids_labels_and_prose_is_read_with_a_note(read):
    columns = {"text": ["On 2 cats."] * 3, "label": list("xyx"), "embedding_model": ["m"] * 3, "n": [1, 2, 4]}
    collection = read(columns)
    assert values(collection) == [[1], [2], [4]]
    assert collection.notes[0].code == "guessed_layout" and "column n" in collection.notes[0].message
    assert not read(columns, column="n").notes


def test_tags_and_dates_beside_dimensions_are_left_out(read):
    columns = {
        "u": [1.5, 2.5, 3.5],
        "v": [0.5] * 3,
        "tags": [["a"]] * 3,
        "at": ["2024-01-02 10:00:00.5+00:00"] * 3,
    }
    assert read(columns).description.endswith("`tags` and `at` left out")


def test_numbers_left_out_for_their_name_get_a_note(read):
    collection = read({"u": [1.5, 2.5, 3.5], "v": [0.5] * 3, "key": [5, 7, 5], "target": [0.1, 0.2, 0.3]})
    assert collection.rows.dim == 2
    assert collection.notes[0].code == "guessed_layout" and "key and target" in collection.notes[0].message


@pytest.mark.parametrize("cell", ["5%", "$1.20", "1,234.5", "1 234,5", "3 kg", "1.0D-03", "np.float64(0.5)"])
def test_numbers_in_another_notation_are_not_left_out(read, cell):
    with pytest.raises(InputError, match=r"column w: .* is not a plain number.*column='u,v'"):
        read({"u": [1.5, 2.5, 3.5], "v": [0.5] * 3, "w": [cell] * 3})


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0.05-", "1.5-", "2-"], [-0.05, -1.5, -2]),
        ([True, False, True], [1, 0, 1]),
        (["TRUE", "FALSE", "FALSE"], [1, 0, 0]),
        (["t", "f", "t"], [1, 0, 1]),
    ],
)
def test_trailing_minus_signs_and_truth_values(read, cells, expected):
    assert read({"u": [1.5, 2.5, 3.5], "w": cells}).rows.floats()[:, 1].tolist() == expected


@pytest.mark.parametrize("header", [True, False])
def test_a_file_of_nothing_but_truth_values(tmp_path, header):
    ones = np.random.default_rng(0).random((5, 4)) > 0.5
    pd.DataFrame(ones).to_csv(tmp_path / "t.csv", index=False, header=header)
    assert values(read_collection(tmp_path / "t.csv")) == ones.tolist()


@pytest.mark.parametrize("name", ["embedding", "b"])
def test_strings_of_bits(read, name):
    collection = read({"n_tokens": [10, 20, 30], name: BITS})
    assert isinstance(collection.rows, PackedBits) and "bits" in collection.description
    assert values(collection) == [list(map(int, bits)) for bits in BITS]


def test_hamming_distances_of_bit_strings(saved_as):
    path = saved_as("bits.tsv", "".join(f"{one}\t{bits}\n" for one, bits in zip(IDS, BITS, strict=True)))
    assert rw.search(path, measure="hamming", k=2).run["a"] == {"b": -1, "c": -6}


def test_bits_that_fill_no_whole_byte_or_lost_their_zeros(read):
    assert values(read({"embedding": ["101", "001", "110"]})) == [[1, 0, 1], [0, 0, 1], [1, 1, 0]]
    with pytest.raises(InputError, match=r"8 bits.*has 6"):
        read({"embedding": [bits.lstrip("0") for bits in BITS]})


def test_padded_ids_and_round_numbers_are_no_bits():
    collection = read_collection({"id": ["0000", "0001"], "u": ["1000", "1100"], "v": ["10", "11"]})
    assert values(collection) == [[1000, 10], [1100, 11]]


def test_sparsevec(read):
    collection = read({"n_tokens": [10, 20, 30], "s": SPARSEVECS})
    assert isinstance(collection.rows, SparseRows)
    assert values(collection) == [[0.5, 0, 0, 2, 0, 0], [0] * 6, [0, 0, 0, 0, 0, -1e-7]]


def test_sparsevec_without_a_header(saved_as):
    path = saved_as("s.tsv", "".join(f"{one}\t{cell}\n" for one, cell in zip(IDS, SPARSEVECS, strict=True)))
    assert read_collection(path).ids.texts() == IDS


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        ("{0:1}/6", "outside its width"),
        ("{7:1}/6", "outside its width"),
        ("{1:1,1:2}/6", "an index twice"),
        ("{1:nan}/6", "NaN"),
        ("{1:x}/6", "something other"),
        ("{1:1}/7", "the width 7"),
        ("", "no sparse vector"),
    ],
)
def test_a_faulty_sparsevec(saved_as, cell, fault):
    with pytest.raises(InputError, match=f"line 4, column s .*{fault}"):
        read_collection(saved_as("s.tsv", f"id\ts\na\t{SPARSEVECS[0]}\nb\t{{}}/6\nc\t{cell}\n"))


def test_a_dense_embedding_comes_before_its_sparse_and_binary_twins(read):
    assert values(read({"embedding": VECTORS, "s": SPARSEVECS, "b": BITS})) == VECTORS
    with pytest.raises(InputError, match="more than one"):
        read({"size": VECTORS, "s": SPARSEVECS})


@pytest.mark.parametrize("dense_rows", [0, 1, 3])
def test_sparks_vectors(tmp_path, dense_rows):
    structs = [
        {"type": 1, "values": vector}
        if row < dense_rows
        else {"type": 0, "size": 3, "indices": np.flatnonzero(vector), "values": list(filter(None, vector))}
        for row, vector in enumerate(VECTORS)
    ]
    table = pa.table({"id": IDS, "n": [1, 2, 3], "features": pa.array(structs, SPARK)})
    pq.write_table(table, tmp_path / "t.parquet")
    for source in (tmp_path / "t.parquet", table, pl.from_arrow(table), table.to_pandas()):
        collection = read_collection(source)
        assert values(collection) == VECTORS and isinstance(collection.rows, SparseRows) == (dense_rows < 3)


HITS = [
    {"_id": one, "_score": 1.0, "_source": {"kind": "x", "embedding": vector}}
    for one, vector in zip(IDS, VECTORS, strict=True)
]


@pytest.mark.parametrize("name", ["t.jsonl", "t.parquet", "t.feather"])
@pytest.mark.parametrize("column", [None, "_source.embedding"])
def test_vectors_within_a_struct(tmp_path, name, column):
    WRITERS[name](pd.DataFrame(HITS), tmp_path / name)
    for source in (tmp_path / name, HITS, pl.DataFrame(HITS)):
        collection = read_collection(source, column=column, labels="_source.kind")
        assert (values(collection), collection.ids.texts(), collection.labels.tolist()) == (
            VECTORS,
            IDS,
            ["x"] * 3,
        )
        assert "vectors from `_source.embedding`" in collection.description


def test_responses_that_wrap_their_rows(saved_as):
    chroma = {
        **{"ids": IDS, "embeddings": VECTORS, "documents": list("xyz"), "uris": None, "data": None},
        **{"included": ["embeddings", "documents"], "metadatas": [{"page": 1}, None, {"page": 2}]},
    }
    data = [{"object": "embedding", "index": at, "embedding": vector} for at, vector in enumerate(VECTORS)]
    openai = {"object": "list", "data": data, "model": "m", "usage": {"prompt_tokens": 8, "total_tokens": 8}}
    elastic = {"took": 3, "hits": {"total": {"value": 3}, "max_score": 1.0, "hits": HITS}}
    for response, ids in ((chroma, IDS), (openai, ["0", "1", "2"]), (elastic, IDS)):
        for source in (response, saved_as("r.json", response)):
            collection = read_collection(source)
            assert (values(collection), collection.ids.texts()) == (VECTORS, ids)
    assert values(read_collection({**chroma, "embeddings": np.array(VECTORS)})) == VECTORS
    with pytest.raises(InputError, match="differ in length"):
        read_collection({**chroma, "ids": IDS[:2]})
    with pytest.raises(InputError, match="embeddings"):
        read_collection(saved_as("r.json", {**chroma, "embeddings": None}))


@pytest.mark.parametrize("with_ids", [False, True])
def test_a_series_follows_a_shuffled_frame_by_index(with_ids):
    frame = pd.DataFrame({"e": VECTORS, **({"id": IDS} if with_ids else {})})
    labels = pd.Series(["x", "y", "z"])
    assert read_collection(frame.iloc[[2, 0, 1]], labels=labels).labels.tolist() == ["z", "x", "y"]
    collection = read_collection(frame.iloc[[2, 1]], labels=labels, ids=pd.Series(IDS))
    assert (collection.ids.texts(), collection.labels.tolist()) == (["c", "b"], ["z", "y"])
    assert read_collection(frame.iloc[[2, 0, 1]], labels=list(labels)).labels.tolist() == ["x", "y", "z"]
