import decimal
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rankwise.dataset.readers.collections import read_collection
from rankwise.dataset.readers.tables.columnar import ParquetFile
from rankwise.dataset.readers.tables.table import read_table
from rankwise.errors import InputError
from tests.dataset.readers import forms

pytestmark = pytest.mark.filterwarnings("error")


def written(path, columns, **options):
    pq.write_table(pa.table(columns), path, **options)
    return path


@pytest.fixture(scope="module")
def one_row_group(tmp_path_factory):
    """Larger than one batch."""
    values = np.arange(60_000 * 21, dtype=np.float32).reshape(-1, 21)
    column = pa.FixedSizeListArray.from_arrays(values.ravel(), 21)
    path = tmp_path_factory.mktemp("parquet") / "x.parquet"
    return values, written(path, {"v": column}, use_dictionary=False)


def test_shards_of_one_row_group_share_a_pass(one_row_group, monkeypatch):
    values, path = one_row_group
    rows = read_collection(path).rows
    passes = []
    batches = ParquetFile.batches
    monkeypatch.setattr(ParquetFile, "batches", lambda *given: passes.append(1) or batches(*given))
    for start, stop in [(0, 20_000), (20_000, 30_000), (35_000, 60_000)]:
        blocks = [block for _, block in rows.blocks(start, stop)]
        np.testing.assert_array_equal(np.concatenate(blocks), values[start:stop], strict=True)
    assert len(passes) == 1


@pytest.mark.parametrize("count", [300, 200_000])
def test_take_keeps_order_and_repeats(one_row_group, count):
    values, path = one_row_group
    picked = np.random.default_rng(0).integers(0, len(values), count)
    np.testing.assert_array_equal(read_collection(path).rows.take(picked), values[picked])


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ([1.0], r"row 300 .*has 1 .*has 2"),
        (None, "row 300 .* has 0 numbers"),
        ([1.0, None], "row 300, column 1 .* is NaN"),
    ],
)
def test_a_late_fault_is_found_as_its_block_passes(tmp_path, last, message):
    rows = read_collection(written(tmp_path / "x.parquet", {"v": [[1.0, 2.0]] * 300 + [last]})).rows
    with pytest.raises(InputError, match=message):
        for first, block in rows.blocks():
            rows.checked(block, range(first, first + len(block)))


def test_any_numeric_column_and_any_name(tmp_path):
    columns = {
        'a"; DROP': pa.array([1, 2], pa.uint8()),
        "A b": [True, False],
        "c": [decimal.Decimal("0.5"), decimal.Decimal("1.5")],
        "d": np.array([0.25, 3], np.float16),
        "picture": [{"bytes": b"\0"}] * 2,
        "id": [2**62 + 1, 2**62],
    }
    collection = read_collection(written(tmp_path / "x.parquet", columns))
    assert collection.rows.floats().tolist() == [[1, 1, 0.5, 0.25], [2, 0, 1.5, 3]]
    assert collection.ids.texts() == [str(2**62 + 1), str(2**62)]


def test_a_name_is_not_a_pattern(tmp_path):
    for name, value in [("a*.parquet", 1.0), ("ab.parquet", 2.0), ("[a]b.parquet", 3.0)]:
        written(tmp_path / name, {"v": [[value]]})
    assert read_collection(tmp_path / "a*.parquet").rows.floats().tolist() == [[1]]
    assert read_collection(tmp_path / "[a]b.parquet").rows.floats().tolist() == [[3]]


def test_partitions_are_shards_and_no_dimension(tmp_path):
    pd.DataFrame(forms.VECTORS, columns=forms.DIMS).assign(year=[9] * 12 + [10] * 12).to_parquet(
        tmp_path, partition_cols=["year"]
    )
    np.testing.assert_array_equal(read_collection(tmp_path).rows.floats(), forms.VECTORS)


def test_gaps_in_a_table(tmp_path):
    table = read_table(written(tmp_path / "x.parquet", {"name": ["a", None], "score": [4, None]}))
    assert table.text(0).tolist() == ["a", ""]
    np.testing.assert_array_equal(table.numbers(1, allow_empty=True), [4, np.nan])


@pytest.mark.parametrize(
    ("values", "ids"),
    [
        (pa.array([1, 10**9], pa.timestamp("ns")), ["1970-01-01 00:00:00.000000001", "1970-01-01 00:00:01"]),
        (
            pa.array([0, 120], pa.timestamp("ms", "CET")),
            ["1970-01-01 00:00:00+00", "1970-01-01 00:00:00.12+00"],
        ),
        (pa.array([b"a", b"\xff\0"]), ["a", r"\xFF\x00"]),
        (pa.array(["None", " b "]).dictionary_encode(), ["None", "b"]),
        (pa.array([1, 2**64 - 1], pa.uint64()), ["1", str(2**64 - 1)]),
    ],
)
def test_ids_of_any_type(tmp_path, values, ids):
    path = written(tmp_path / "x.parquet", {"id": values, "v": [[1.0], [2.0]]})
    assert read_collection(path).ids.texts() == ids


def test_a_type_that_pyarrow_lacks_does_not_spoil_the_file(tmp_path):
    frame = pl.DataFrame({"v": forms.VECTORS, "id": forms.IDS, "hash": pl.Series(range(24), dtype=pl.Int128)})
    frame.write_parquet(tmp_path / "x.parquet")
    np.testing.assert_array_equal(read_collection(tmp_path / "x.parquet").rows.floats(), forms.VECTORS)


def test_columns_that_share_a_name_keep_their_places(tmp_path):
    pq.write_table(pa.table([[0.5], [1.5], [2.5]], names=["a", "b", "a"]), tmp_path / "x.parquet")
    assert read_collection(tmp_path / "x.parquet").rows.floats().tolist() == [[0.5, 1.5, 2.5]]


@pytest.mark.parametrize("group_size", [7_000, 60_000])
def test_threads_read_any_ranges_of_a_pickled_file(one_row_group, tmp_path, group_size):
    values, path = one_row_group
    pq.write_table(pq.read_table(path), tmp_path / "x.parquet", row_group_size=group_size)
    pickled = pickle.dumps(read_collection(tmp_path / "x.parquet").rows)
    assert len(pickled) < 2000
    starts, stops = np.sort(np.random.default_rng(0).integers(0, len(values), (2, 20)), axis=0).tolist()
    with ThreadPoolExecutor(3) as pool:
        blocks = pool.map(pickle.loads(pickled).read, starts, stops)
    for start, stop, block in zip(starts, stops, blocks, strict=True):
        np.testing.assert_array_equal(block, values[start:stop])
