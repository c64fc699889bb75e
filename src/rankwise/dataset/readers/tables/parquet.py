"""Parquet files, through pyarrow."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from rankwise.dataset.readers.tables.columnar import ColumnarFile


class ParquetFile(ColumnarFile):
    format_name = "Parquet"

    def _layout(self) -> tuple[Any, list[int]]:
        with self._open() as file:
            self._uuids = {column.path for column in file.schema if column.logical_type.type == "UUID"}
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            return file.schema_arrow, [group.num_rows for group in groups]

    def _open(self) -> Any:
        file = pa.OSFile(str(self.path))
        length = int.from_bytes(file.read_at(4, max(file.size() - 8, 0)), "little") + 8
        footer = file.read_at(min(length, file.size()), max(file.size() - length, 0))
        # Parquet's own types are all that is needed. The writer's Arrow types are hidden, because pyarrow
        # refuses a whole file for one that it lacks, such as polars' Int128.
        footer = footer.replace(b"ARROW:schema", b"ARROW:hidden")
        metadata = pq.read_metadata(pa.BufferReader(footer))
        # Without these options a whole row group is read at once, and one row group can be the whole file.
        return pq.ParquetFile(file, metadata=metadata, buffer_size=1 << 16, pre_buffer=False)

    def _batches(self, columns: Sequence[int], size: int, first_group: int) -> Iterator[Any]:
        names = [self._stored_names[column] for column in columns]
        groups = range(first_group, len(self.group_starts))
        for batch in self._open().iter_batches(size, groups, names, use_threads=False):
            if batch.schema.names != names:  # A name selects every column that has it.
                twins = (self._stored_names[:column].count(self._stored_names[column]) for column in columns)
                places = map(batch.schema.get_all_field_indices, names)
                batch = batch.select([found[twin] for found, twin in zip(places, twins, strict=True)])
            yield batch
