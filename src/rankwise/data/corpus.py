"""A corpus: texts or images that no model has turned into vectors yet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rankwise.data.arrays import Array, Ints
from rankwise.data.ids import Ids
from rankwise.errors import Note


@dataclass(frozen=True, kw_only=True, eq=False)
class Corpus:
    source: str
    """What messages call it."""
    ids: Ids
    texts: Sequence[str] = ()
    images: Sequence[Path] = ()
    """In place of texts."""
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

    def take(self, rows: Ints) -> "Corpus":
        """The given rows of a corpus of texts."""
        labels = None if self.labels is None else self.labels[rows]
        return replace(self, ids=self.ids.take(rows), texts=[self.texts[row] for row in rows], labels=labels)
