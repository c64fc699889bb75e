"""What readers return: a collection of vectors, or a corpus of texts or images, with ids and labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rankwise.data.arrays import Array, Ints
from rankwise.data.ids import Ids
from rankwise.data.rows import Rows
from rankwise.errors import Note
from rankwise.wording import counted


@dataclass(frozen=True)
class Collection:
    name: str
    """Short, for tables: the file's stem."""
    rows: Rows
    ids: Ids
    description: str
    """What was read as what: "1,400 items × 384, ids from `doc_id`"."""
    labels: Array | None = None
    """One text label a row."""
    thumbnail: Callable[[int], Array] | None = None
    """For images: a row's picture as uint8, grey (h, w) or RGB (h, w, 3)."""
    queries: "Collection | None" = None
    """Queries that the same file holds."""
    neighbours: Ints | None = None
    """Each of those queries' exact neighbours, as rows, nearest first; -1 is absent."""
    neighbour_distances: Array | None = None
    """Their distances, which show their ties."""
    measure: str | None = None
    """The measure that the file says it was made for."""
    encoding_ms: float | None = None
    """What a model took to make one of the vectors."""
    dimensions: tuple[str, ...] = ()
    """The columns' names, for a table with one column a dimension."""
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Corpus:
    source: str
    """What messages call it."""
    ids: Ids
    texts: Sequence[str] = ()
    images: Sequence[Path] = ()
    """In place of texts."""
    is_joined: bool = False
    """Whether each text is several columns, such as a title and a body, so that offsets into one do not fit.
    """
    n_stripped: Ints | None = None
    """For each text: the white space that was stripped from its start, which offsets into it count."""
    read_pixels: Callable[[Path], Array] | None = None
    """An image as uint8, grey or RGB."""
    labels: Array | None = None
    thumbnail: Callable[[int], Array] | None = None
    remarks: tuple[str, ...] = ()
    """For the description: "ids from `doc_id`"."""
    notes: tuple[Note, ...] = ()
    has_numbers: bool = False
    """Whether its table has further columns that could be meant as vectors."""

    def __len__(self) -> int:
        return len(self.ids)

    def describe(self, role: str = "items") -> str:
        noun = "query" if role == "queries" else "image" if self.images else "text"
        return ", ".join([counted(len(self), noun), *self.remarks])

    def take(self, rows: Ints) -> "Corpus":
        """Returns a corpus of only the given rows. It is for texts, not images."""
        labels = None if self.labels is None else self.labels[rows]
        n_stripped = None if self.n_stripped is None else self.n_stripped[rows]
        texts = [self.texts[row] for row in rows]
        return replace(self, ids=self.ids.take(rows), texts=texts, labels=labels, n_stripped=n_stripped)
