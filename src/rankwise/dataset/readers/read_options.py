"""The options that every reader of vectors takes, and the contents that it returns."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from rankwise.data.arrays import Array
from rankwise.data.rows import Rows
from rankwise.errors import Note

NO_IDS = "none"
"""The value of --id-column that asks for row numbers as ids."""


@dataclass(frozen=True)
class ReadOptions:
    role: str = "items"
    column: str | None = None
    id_column: str | None = None
    label_column: str | None = None
    has_ids: bool = False
    """Ids come from elsewhere, so a file's own are neither read nor checked."""
    has_labels: bool = False
    point_sets: bool = False

    def for_columns(self, find: Callable[[str], object]) -> "ReadOptions":
        """These options, less a --column or --id-column that a file of queries does not have."""

        def kept(name: str | None) -> str | None:
            absent = (
                name and name != NO_IDS and find(re.split("[,:]", name)[0]) is None and find(name) is None
            )
            return None if absent and self.role == "queries" else name

        return replace(self, column=kept(self.column), id_column=kept(self.id_column))

    @property
    def wants_ids(self) -> bool:
        return not self.has_ids and self.id_column != NO_IDS


@dataclass(frozen=True)
class Contents:
    """What a reader found in a source: its vectors, and any ids, labels, queries and ground truth."""

    rows: Rows
    ids: Array | None = None
    labels: Array | None = None
    item_shape: tuple[int, ...] = ()
    """The shape of an item before it was flattened, if it had several axes."""
    dimensions: tuple[str, ...] = ()
    """The columns' names, for one column a dimension."""
    index_counts_rows: bool = False
    """It has no ids because its saved index only counts the rows."""
    remarks: tuple[str, ...] = ()
    """For the description: "ids from `doc_id`"."""
    notes: tuple[Note, ...] = ()
    queries: "Contents | None" = None
    neighbours: Array | None = None
    neighbour_distances: Array | None = None
    measure: str | None = None
