"""LanceDB tables. One that is open stays at the version that it was opened at."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import lancedb
import numpy as np

from rankwise.data.arrays import Array
from rankwise.engines.python_fixes import RowCode
from rankwise.engines.store import (
    BATCH_ROWS,
    TEXT_COLUMNS,
    Batch,
    IndexInfo,
    Search,
    Settings,
    Store,
    doublings,
    single_values,
)
from rankwise.errors import InputError
from rankwise.wording import as_option

_MEASURES = ("l2", "cosine", "dot")
_ROW_ID = "_rowid"
_NO_LIMIT = 0


class LancedbStore(Store):
    engine = "lancedb"

    def open(self) -> None:
        if self.address.is_remote:
            raise InputError(f"Only a local folder of LanceDB can be read, so not {self.address.shown}.")
        folder = self.existing()
        self.name = self.choose_table("table", sorted(each.stem for each in folder.glob("*.lance")))
        self._table = lancedb.connect(folder).open_table(self.name)
        schema = self._table.schema
        vectors = [
            field.name
            for field in schema
            if hasattr(field.type, "list_size")
            and np.dtype(field.type.value_type.to_pandas_dtype()).kind == "f"
        ]
        self._column = self.choose(
            "column of float vectors", self.options.column, vectors, f"with {as_option('column')}"
        )
        self._id = "id" if "id" in schema.names else _ROW_ID
        if self.options.id_column:
            self._id = self.choose("column", self.options.id_column, schema.names, "")
        self.remarks = f"vectors from `{self._column}`", f"ids from `{self._id}`"
        self._text = next((name for name in TEXT_COLUMNS if name in schema.names and name != self._id), None)
        if self.options.text_column:
            self._text = self.choose("column", self.options.text_column, schema.names, "")
        self.defaults = dict.fromkeys(
            ["nprobes", "minimum_nprobes", "maximum_nprobes", "search_effort", "refine_factor", "ef"]
        )
        found = [
            self._table.index_stats(one.name)
            for one in self._table.list_indices()
            if one.columns == [self._column]
        ]
        found.sort(key=lambda one: one.distance_type != self.options.measure)
        if not found:
            self._distance = self.options.measure if self.options.measure in _MEASURES else "l2"
            self.index = IndexInfo(self._distance, None, missing_advice="Build one with table.create_index.")
            return
        self._kind = found[0].index_type
        self._distance = found[0].distance_type
        self.index = IndexInfo(
            self._distance,
            f"{self._kind} index",
            found[0].num_unindexed_rows,
            "LanceDB scans such rows in full, which costs time. table.optimize() adds them.",
            rebuild_advice="Build it with more sub-vectors, or as IVF_HNSW_SQ.",
            filter_cause="the partitions nearest to a query hold few of the rows that pass",
        )

    def _selecting(self, query: Any, *columns: str) -> Any:
        if self._id == _ROW_ID:
            return query.select(list(columns)).with_row_id(True)
        return query.select(list(dict.fromkeys([self._id, *columns])))

    def _scanned(self, where: str | None, *columns: str) -> Any:
        query = self._selecting(self._table.search(), *columns).limit(None)
        return (query if where is None else query.where(where)).to_batches(BATCH_ROWS)

    def batches(self) -> Iterator[Batch]:
        self.n_without_vector = 0
        for batch in self._scanned(None, self._column):
            kept = batch.filter(batch[self._column].is_valid())
            self.n_without_vector += len(batch) - len(kept)
            if kept[self._id].null_count:
                raise InputError(
                    f"{self.address.shown} has rows without an id. Use another {as_option('id_column')}."
                )
            vectors = kept[self._column]
            values = vectors.flatten().to_numpy(zero_copy_only=False)
            yield kept[self._id].to_pylist(), values.reshape(len(kept), vectors.type.list_size)

    def count(self) -> int:
        return int(self._table.count_rows())

    def matching(self, where: str) -> Iterable[object]:
        return (each for batch in self._scanned(where) for each in batch[self._id].to_pylist())

    def _path(self, name: str) -> list[str]:
        """Returns the column, and the field of it that COLUMN.FIELD names, as in LangChain's metadata."""
        schema = self._table.schema
        paths = {field.name: [field.name] for field in schema}
        for field in schema:
            if hasattr(field.type, "get_field_index"):  # A struct.
                paths |= {f"{field.name}.{each.name}": [field.name, each.name] for each in field.type}
        return paths[self.choose("column", name, list(paths), "")]

    def value_counts(self, column: str) -> Mapping[Any, int]:
        name, *field = self._path(column)
        values = (each for batch in self._scanned(None, name) for each in batch[name].to_pylist())
        return Counter(single_values((each or {}).get(field[0]) if field else each for each in values))

    def filter_for(self, column: str, value: Any) -> str:
        place = ".".join("`" + name.replace("`", "``") + "`" for name in self._path(column))
        return f"{place} = " + (
            "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)
        )

    def _calls(self, k: int, settings: Settings, where: str | None) -> dict[str, Any]:
        """The methods of a query, each with its argument."""
        calls = {"distance_type": self._distance, "where": where, **settings, "limit": k}
        return {name: value for name, value in calls.items() if value is not None}

    def searcher(self, k: int, settings: Settings, where: str | None) -> Search:
        calls = self._calls(k, settings, where)

        def search(vector: Array) -> list[object]:
            query = self._table.search(vector, vector_column_name=self._column)
            for name, value in calls.items():
                query = getattr(query, name)(value)
            return list(self._selecting(query, "_distance").to_arrow()[self._id].to_pylist())

        return search

    def settings_to_try(self, k: int, current: Settings, is_filtered: bool) -> Sequence[Sequence[Settings]]:
        # `nprobes` is also a limit. Unless the user has set it, a search goes on until its list is full.
        is_fixed = current["nprobes"] and not current["minimum_nprobes"] and current["search_effort"] is None
        name = "nprobes" if is_fixed else "minimum_nprobes"
        probes: list[Settings] = [{}]
        for count in (each for each in (50, 200, 1000) if each > (current[name] or 0)):
            most = current["maximum_nprobes"]
            is_limit_kept = (most or 0) >= count or (name == "nprobes" and most is None)
            probes.append({name: count, "maximum_nprobes": most if is_limit_kept else _NO_LIMIT})
        factors = [current["refine_factor"], *doublings(current["refine_factor"] or 1, 40, 5)]
        settings_to_try: list[list[Settings]] = []
        for probing in probes:
            steps = [{**probing, "refine_factor": factor} for factor in factors]
            if "HNSW" in self._kind:  # The graph must yield all that is refined.
                steps = [
                    {**step, "ef": max(current["ef"] or 0, 4 * k * (step["refine_factor"] or 1))}
                    for step in steps
                ]
            settings_to_try.append(list(steps))
        return settings_to_try

    def code(self, k: int, settings: Settings, where: str | None) -> str:
        calls = "".join(f".{name}({value!r})" for name, value in self._calls(k, settings, where).items())
        return f"table.search(query, vector_column_name={self._column!r}){calls}"

    def texts(self, ids: Sequence[str]) -> dict[str, str]:
        column = self._text
        wanted = set(ids)
        texts: dict[str, str] = {}
        for batch in self._scanned(None, column) if column else ():
            pairs = zip(map(str, batch[self._id].to_pylist()), batch[column].to_pylist(), strict=True)
            texts |= {key: str(text or "") for key, text in pairs if key in wanted}
        return texts

    def fix_for(self, cause: str, embedding: str) -> str:
        column = repr(self._column)
        text = f"row[{self._text!r}]" if self._text else "None"
        read = (
            "records = table.search().with_row_id(True).limit(None).to_list()\n"
            "records = {row.pop('_rowid'): row for row in records}\n"
            "rows = [\n"
            f"    (key, row[{column}], {text}, {{**row, {self._id!r}: None}})\n"
            f"    for key, row in records.items() if row[{column}] is not None\n"
            "]"
        )
        delete = """table.delete(f"_rowid IN ({', '.join(map(str, batch))})")"""
        add = f"table.add([{{**records[key], {column}: each}} for key, each in zip(batch, new.tolist())])"
        return RowCode(
            read=read,
            delete=delete,
            update=f"{add}\n{delete}",
            finish="# Then call table.create_index again, as you did at first.",
            has_texts=bool(self._text),
            batch_rows=10_000,
        ).fix_for(cause, embedding)


STORE = LancedbStore
