"""What `learn`, `clusters` and `bias` share: class codes, the sample of items, and notes."""

from collections.abc import Sequence

import numpy as np

from rankwise.checks import whole_number
from rankwise.data.arrays import Array, Ints
from rankwise.data.rows import Rows
from rankwise.errors import InputError, Note
from rankwise.measures import bases
from rankwise.measures.measure import Measure
from rankwise.stats.splits import count_copies, duplicate_groups, sample_in_order
from rankwise.wording import as_option, counted, listed


def classes_of(labels: Array | None, where: str) -> Ints:
    """Each label's code, in the labels' alphabetical order."""
    if labels is None:
        raise InputError(f"{where}: no labels. Give {as_option('labels')} with a file or a column's name.")
    names, classes = np.unique(labels, return_inverse=True)
    if len(names) < 2:
        raise InputError(f"{where}: the labels hold one class only, {names[0]!r}. At least two are needed.")
    return classes


def sample_size(sample_items: object, least: int) -> int | None:
    return None if sample_items is None else whole_number(sample_items, "sample_items", least=least)


def draw_items(
    rows: Rows, classes: Ints, size: int | None, seed: int, after_copies: str
) -> tuple[Ints, Ints, list[Note]]:
    """The drawn rows, their groups of duplicates, and notes. `after_copies` ends the note on duplicates."""
    groups = duplicate_groups(rows)
    chosen = sample_in_order(groups, classes, size, seed)
    notes = [sampled_note(len(chosen), rows.n, rows.source)] if len(chosen) < rows.n else []
    if copies := count_copies(groups[chosen]):
        notes.append(Note("duplicates", copies_phrase(copies) + after_copies))
    return chosen, groups[chosen], notes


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
    """A phrase such as "25 rows repeat another"."""
    return f"{counted(count, 'row repeats', 'rows repeat')} another"
