"""Parquet, through DuckDB. Columns are referred to by position, so no name from a file enters a query."""

import glob
import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import duckdb
import numpy as np

from rankwise.data.arrays import Array
from rankwise.errors import InputError
from rankwise.io.opening import NoRowsError, reading
from rankwise.io.tables.cells import TEXT, as_column
from rankwise.io.tables.columns import InputTable
from rankwise.limits import MAX_DIMENSIONS, MAX_ITEMS, refuse_past

_NUMBER = r"(FLOAT|DOUBLE|BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|DECIMAL\(\d+,\d+\))"


@cache
def _database() -> duckdb.DuckDBPyConnection:
    """Each query runs on the thread that asks, and nothing is downloaded, spilled to disk or cached."""
    database = duckdb.connect(
        config={
            "threads": 1,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_file_cache": False,
            "temp_directory": "",
        }
    )
    # Prefetching holds a whole row group in memory, and one row group can be the whole file.
    return database.execute("SET GLOBAL disable_parquet_prefetching = true")


def _cursor() -> duckdb.DuckDBPyConnection:
    return _database().cursor().execute("SET enable_progress_bar = false")


class ParquetFile:
    def __init__(self, path: Path) -> None:
        self.path, self.source = path.absolute(), str(path)
        with reading(path, "Parquet"):
            scan = self.scan()
            self.names: tuple[str, ...] = tuple(scan.columns[:-1])
            self.types = [str(kind) for kind in scan.types[:-1]]
            groups = self._run("SELECT DISTINCT row_group_id, row_group_num_rows FROM parquet_metadata(?)")
            sizes = [size for _, size in sorted(groups.fetchall())]
            self.n_rows = sum(sizes)
        if self.n_rows <= 0:
            raise NoRowsError(f"{path} is empty.")
        refuse_past(MAX_ITEMS, self.n_rows, "rows", self.source)
        refuse_past(MAX_DIMENSIONS, len(self.names), "columns", self.source)
        self.group_starts = np.cumsum([0, *sizes[:-1]])
        with reading(path, "Parquet"):
            self._find_index()

    def scan(self) -> duckdb.DuckDBPyRelation:
        """Its columns, and then `file_row_number`."""
        self.path.stat()
        return _cursor().read_parquet(
            glob.escape(str(self.path)), file_row_number=True, hive_partitioning=False
        )

    def holds_numbers(self, column: int) -> bool:
        return bool(re.fullmatch(_NUMBER, self.types[column]))

    def holds_lists(self, column: int) -> bool:
        return bool(re.fullmatch(_NUMBER + r"\[\d*\]", self.types[column]))

    def _find_index(self) -> None:
        """pandas saves an index of evenly spaced numbers only as a range. Here it is a last column."""
        self._index: str | None = None
        self._counted: dict[int, str] = {}
        entries = dict(self._run("SELECT key, value FROM parquet_kv_metadata(?)").fetchall())
        for index in json.loads(entries.get(b"pandas", "{}")).get("index_columns", [])[:1]:
            if index in self.names:
                self._index = index
            elif isinstance(index, dict) and index["name"] not in (None, *self.names):
                numbers = range(index["start"], index["stop"], index["step"])
                if len(numbers) == self.n_rows:
                    self._index = str(index["name"])
                    self._counted[len(self.names)] = (
                        f"({numbers.start}) + ({numbers.step}) * (row_number() OVER () - 1)"
                    )
                    self.names, self.types = (*self.names, self._index), [*self.types, "BIGINT"]

    def table(self, columns: Sequence[int] | None = None, most_rows: int | None = None) -> InputTable:
        columns = range(len(self.names)) if columns is None else columns
        count = min(self.n_rows, most_rows or self.n_rows)
        fields = ", ".join(f"{self._plain(column)} AS c{column}" for column in columns)
        with reading(self.source, "Parquet"):
            result = self._run(
                f"SELECT {fields} FROM read_parquet(?, hive_partitioning = false) LIMIT {count}"
            )
            if len(columns) == 1 and self.types[columns[0]] in ("VARCHAR", "UUID"):
                values = [_texts(result)]
            else:
                values = [as_column(np.asanyarray(column)) for column in result.fetchnumpy().values()]
        if len(values[0]) != count:
            raise self.cut_short()
        return InputTable(
            self.source, tuple(self.names[j].strip() for j in columns), values, index=self._index
        )

    def cut_short(self) -> InputError:
        return InputError(f"{self.source} does not hold the {self.n_rows:,} rows it promises. Save it again.")

    def _plain(self, column: int) -> str:
        """SQL for a column as numbers, lists of numbers or text. Pictures and the like are left empty."""
        if column in self._counted:
            return self._counted[column]
        kind = self.types[column]
        if self.holds_numbers(column) or self.holds_lists(column):
            return f"#{column + 1}" + ("::DOUBLE" + "[]" * self.holds_lists(column)) * kind.startswith(
                "DECIMAL"
            )
        is_nested = kind.endswith("]") or kind.startswith(("STRUCT", "MAP"))
        return "''" if is_nested else f"coalesce(trim(#{column + 1}::VARCHAR), '')"

    def _run(self, query: str) -> duckdb.DuckDBPyConnection:
        return _cursor().execute(query, [glob.escape(str(self.path))])


def _texts(result: duckdb.DuckDBPyConnection) -> Array:
    """In pieces, so that millions of ids are never Python strings all at once."""
    pieces = iter(lambda: result.fetchmany(1 << 16), [])
    return np.concatenate(
        [np.array([], TEXT), *(np.array([row[0] for row in piece], TEXT) for piece in pieces)]
    )
