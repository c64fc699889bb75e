"""Arrow's file and stream formats, through pyarrow. Feather is the former; Hugging Face saves the latter."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa

from rankwise.dataset.readers.tables.columnar import ColumnarFile


class ArrowFile(ColumnarFile):
    format_name = "Arrow"

    def _open(self, columns: Sequence[int] = ()) -> Any:
        """A reader of these columns, or of all. The file is memory-mapped."""
        file, options = pa.memory_map(str(self.path)), pa.ipc.IpcReadOptions(included_fields=list(columns))
        is_stream = file.read_at(6, 0) != b"ARROW1"
        return (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(file, options=options)

    def _groups(self, columns: Sequence[int], first: int) -> Iterator[Any]:
        reader = self._open(columns)
        if isinstance(reader, pa.ipc.RecordBatchStreamReader):
            return islice(reader, first, None)
        return map(reader.get_batch, range(first, reader.num_record_batches))

    def _layout(self) -> tuple[Any, list[int]]:
        schema = self._open().schema
        self._uuids = {one.name for one in schema if getattr(one.type, "extension_name", "") == "arrow.uuid"}
        return schema, [len(group) for group in self._groups([0], 0)]

    def _batches(self, columns: Sequence[int], size: int, first_group: int) -> Iterator[Any]:
        for group in self._groups(columns, first_group):
            group.validate(full=True)  # Arrow's compiled code trusts the offsets.
            for start in range(0, len(group), size):
                yield group.slice(start, size)
