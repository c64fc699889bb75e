"""What `learn`, `clusters` and `bias` share: labels as classes, and notes."""

from collections.abc import Iterable, Sequence

import numpy as np

from rankwise.data.arrays import Array, Ints
from rankwise.data.collection import Collection
from rankwise.data.rows import Rows
from rankwise.errors import InputError, Note
from rankwise.measures import bases
from rankwise.measures.measure import Measure
from rankwise.wording import counted, listed


def labels_of(collection: Collection) -> Array:
    if collection.labels is None:
        raise InputError(
            f"{collection.rows.source}: no labels. Give --labels with a file or a column's name."
        )
    return collection.labels


def classes_of(labels: Array, where: str) -> Ints:
    """Each label's code, in the labels' alphabetical order."""
    names, classes = np.unique(labels, return_inverse=True)
    if len(names) < 2:
        raise InputError(f"{where}: the labels hold one class only, {names[0]!r}. At least two are needed.")
    return classes


def sampled_note(size: int, count: int, where: str) -> Note:
    return Note("sampled_items", f"{where}: the figures are for {size:,} items drawn from {count:,}.")


def zero_vector_notes(measures: Sequence[Measure], rows: Rows) -> list[Note]:
    names = [measure.name for measure in measures if measure.row and measure.row.base is bases.COSINE]
    count = sum(int((~block.any(axis=1)).sum()) for _, block in rows.blocks()) if names else 0
    message = (
        f"{counted(count, 'row is', 'rows are')} all zeros. Under {listed(names)} a zero vector scores 0."
    )
    return [Note("zero_vectors", message)] if count else []


def copies_phrase(count: int) -> str:
    """ "1 row repeats another", "25 rows repeat another"."""
    return f"{counted(count, 'row repeats', 'rows repeat')} another"


def distinct(notes: Iterable[Note]) -> tuple[Note, ...]:
    return tuple(dict.fromkeys(notes))
