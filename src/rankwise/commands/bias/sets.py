"""The data sets: named, read with their labels, and pooled as one collection."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankwise.checks import as_list
from rankwise.data.arrays import Array, Ints
from rankwise.data.collection import Collection
from rankwise.data.rows import ArrayRows, Rows
from rankwise.dataset.readers.collections import read_collection
from rankwise.dataset.readers.labels import is_column_name
from rankwise.dataset.readers.naming import distinct_names
from rankwise.dataset.readers.opening import is_path
from rankwise.errors import InputError
from rankwise.limits import MAX_POOLED_ITEMS, MAX_SETS, refuse_past
from rankwise.stats.splits import duplicate_groups, sample_in_order
from rankwise.wording import as_option, counted, flag_of, listed


def name_sets(data: Sequence[Any]) -> dict[str, Any]:
    if len(data) == 1 and isinstance(data[0], Mapping):
        sources = {str(name): source for name, source in data[0].items()}
    else:
        given = as_list(data[0]) if len(data) == 1 else data
        sources = dict(zip(distinct_names(given, "set "), given, strict=True))
    if len(sources) < 2:
        raise InputError("bias compares data sets, so give at least two.")
    refuse_past(MAX_SETS, len(sources), "data sets", "bias")
    return sources


def read_sets(sources: Mapping[str, Any], labels: Any, **options: Any) -> Iterator[Collection]:
    """Each source as a collection under its name. `options` go to `read_collection`."""
    for (name, source), own in zip(sources.items(), _labels_by_set(labels, list(sources)), strict=True):
        try:
            collection = read_collection(source, labels=own, **options)
        except InputError as error:
            if is_path(source):
                raise
            raise InputError(f"{name}: {error}") from error
        if not is_path(source):
            collection.rows.source = name
        yield replace(collection, name=name)


def _labels_by_set(labels: Any, names: Sequence[str]) -> list[Any]:
    if isinstance(labels, Mapping):
        if set(map(str, labels)) != set(names):
            raise InputError(f"A dict of labels must have the sets' names as its keys: {listed(names)}.")
        by_name = {str(name): given for name, given in labels.items()}
        return [by_name[name] for name in names]
    given = as_list(labels) or [None]
    if len(given) == 1 and (given[0] is None or is_column_name(given[0])):
        return given * len(names)
    if len(given) != len(names):
        raise InputError(
            f"{flag_of('labels')} was given {counted(len(given), 'time')} for {len(names)} sets. Give one "
            "file for each set, in their order, or one column's name for all."
        )
    return given


@dataclass(eq=False)
class PooledSets(ArrayRows):
    """All sets' vectors together, with each one's set, its row there, its class and its duplicate group."""

    sources: Sequence[Rows]
    vectors: Array
    sets: Ints
    rows: Ints
    classes: Ints
    groups: Ints

    def __post_init__(self) -> None:
        self._array = self.vectors
        self.n = len(self.vectors)
        self.dim = self.sources[0].dim
        self.source = "the sets"
        self.are_point_sets = self.sources[0].are_point_sets

    def place(self, row: int) -> str:
        return self.sources[int(self.sets[row])].place(self.rows[row])

    def part(self, which: Array) -> "PooledSets":
        columns = ("vectors", "sets", "rows", "classes", "groups")
        return replace(self, **{name: getattr(self, name)[which] for name in columns})


def pool_sets(sets: Sequence[Collection], size: int | None, seed: int) -> tuple[Array, PooledSets]:
    """The names of the classes, and the pool. There are no classes unless every set has labels."""
    _check_sizes(sets, size)
    sources = [one.rows for one in sets]
    lengths = [one.rows.n for one in sets]
    owners = np.repeat(np.arange(len(sets)), lengths)
    starts = np.cumsum([0, *lengths])
    groups = duplicate_groups(*sources)
    label_names = np.array([], dtype=str)
    classes = np.zeros_like(owners)
    labels = [one.labels for one in sets if one.labels is not None]
    if len(labels) == len(sets):
        label_names, classes = np.unique(np.concatenate(labels), return_inverse=True)
    rows = [
        sample_in_order(groups[owners == one], classes[owners == one], size, seed) for one in range(len(sets))
    ]
    kept = np.concatenate([start + some for start, some in zip(starts, rows, strict=False)])
    vectors = np.concatenate([whole.take(some) for whole, some in zip(sources, rows, strict=True)])
    pool = PooledSets(sources, vectors, owners[kept], np.concatenate(rows), classes[kept], groups[kept])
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
            f"with {as_option('sample_items', '')}{MAX_POOLED_ITEMS // len(sets)} or fewer."
        )
