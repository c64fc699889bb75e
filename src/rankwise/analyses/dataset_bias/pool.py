"""The items of all sets as one collection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.data.arrays import Array, Ints
from rankwise.data.collection import Collection
from rankwise.data.rows import ArrayRows, Rows
from rankwise.errors import InputError
from rankwise.limits import MAX_POOLED_ITEMS
from rankwise.stats.splits import duplicate_groups, sample_in_order


@dataclass(eq=False)
class Pool(ArrayRows):
    """Beside each item's vector: its set, its row there, its class and its group of duplicates."""

    sources: Sequence[Rows]
    vectors: Array
    sets: Ints
    rows: Ints
    classes: Ints
    groups: Ints

    def __post_init__(self) -> None:
        self._array, self.n, self.dim = self.vectors, len(self.vectors), self.sources[0].dim
        self.source, self.are_point_sets = "the sets", self.sources[0].are_point_sets

    def place(self, row: int) -> str:
        return self.sources[int(self.sets[row])].place(self.rows[row])

    def part(self, which: Array) -> "Pool":
        columns = ("vectors", "sets", "rows", "classes", "groups")
        return replace(self, **{name: getattr(self, name)[which] for name in columns})


def pool_sets(sets: Sequence[Collection], size: int | None, seed: int) -> tuple[Array, Pool]:
    """The names of the classes, and the pool. There are no classes unless every set has labels."""
    _check_sizes(sets, size)
    sources, lengths = [one.rows for one in sets], [one.rows.n for one in sets]
    owners, starts = np.repeat(np.arange(len(sets)), lengths), np.cumsum([0, *lengths])
    groups = duplicate_groups(*sources)
    label_names, classes = np.array([], dtype=str), np.zeros_like(owners)
    labels = [one.labels for one in sets if one.labels is not None]
    if len(labels) == len(sets):
        label_names, classes = np.unique(np.concatenate(labels), return_inverse=True)
    rows = [
        sample_in_order(groups[owners == one], classes[owners == one], size, seed) for one in range(len(sets))
    ]
    kept = np.concatenate([start + some for start, some in zip(starts, rows, strict=False)])
    vectors = np.concatenate([whole.take(some) for whole, some in zip(sources, rows, strict=True)])
    pool = Pool(sources, vectors, owners[kept], np.concatenate(rows), classes[kept], groups[kept])
    # In the order of their values, so that not even rounding depends on the order of the rows or the sets.
    return label_names, pool.part(np.lexsort((pool.classes, pool.groups)))


def _check_sizes(sets: Sequence[Collection], size: int | None) -> None:
    first = sets[0].rows
    for rows in (one.rows for one in sets):
        if rows.dim != first.dim:
            raise InputError(
                f"{first.source} has vectors of width {first.dim:,}, but {rows.source} of width "
                f"{rows.dim:,}. Describe all sets by the same features."
            )
    if (total := sum(min(one.rows.n, size or one.rows.n) for one in sets)) > MAX_POOLED_ITEMS:
        raise InputError(
            f"The sets' {total:,} items are past the limit of {MAX_POOLED_ITEMS:,}. Draw a sample of each "
            f"with --sample-items {MAX_POOLED_ITEMS // len(sets)} or fewer."
        )
