"""Reads and scores clusterings that were made elsewhere."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.commands import labelled
from rankwise.commands.clusters.hierarchy import cost_of
from rankwise.commands.clusters.result import ClustersResult, clusters_result, score_clustering
from rankwise.data.arrays import Array, Ints
from rankwise.data.ids import Ids
from rankwise.dataset.readers.labels import read_ids, read_label_table, read_labels
from rankwise.dataset.readers.naming import distinct_names
from rankwise.dataset.readers.opening import has_known_suffix, is_path
from rankwise.dataset.readers.tables import names
from rankwise.dataset.readers.tables.label_columns import may_start_with_header, only_counts_rows
from rankwise.dataset.readers.tables.table import InputTable, unique_ids
from rankwise.errors import InputError, Note
from rankwise.wording import as_option, counted, flag_of

_NOISE = re.compile(r"[-−]0*1([.,]0*)?([eE][-+]?0+)?")
"""−1, however the number is spelled."""


def cost_of_assignments(assignments: Any, labels: Any) -> int:
    ids = common_ids([assignments], labels)
    clusters, _ = _cluster_codes(read_labels(assignments, ids, "assignments"))
    return cost_of(clusters, np.unique(read_labels(labels, ids), return_inverse=True)[1])


def judge_assignments(
    assignments: Any, labels: Any, given_ids: Any, settings: dict[str, Any]
) -> ClustersResult:
    if labels is None:
        raise InputError(f"{flag_of('assignments')} needs {as_option('labels')} to be judged against.")
    sources = _clusterings(assignments)
    notes: list[Note] = []
    ids = common_ids(sources, labels, given_ids, notes)
    classes = labelled.classes_of(
        read_labels(labels, ids, notes=notes), str(labels) if is_path(labels) else "labels"
    )
    results = []
    for name, source in zip(distinct_names(sources, "clustering "), sources, strict=True):
        codes, noise = _cluster_codes(read_labels(source, ids, "assignments", notes))
        results.append(score_clustering(name, codes, classes))
        if noise:
            marked = counted(noise, "item")
            notes.append(Note("noise", f"{name} marks {marked} as noise (−1). Each is a cluster of one."))
    matching = "row" if ids.are_row_numbers else "id"
    subject = f"{len(ids):,} items in {classes.max() + 1:,} classes, matched to their clusters by {matching}"
    return clusters_result(results, ids, classes, subject, notes, settings)


def _clusterings(assignments: Any) -> list[Any]:
    """A list of the clusterings given. A flat list of cluster labels is one clustering."""

    def is_clustering(part: object) -> bool:
        if isinstance(part, str):
            return has_known_suffix(Path(part))
        return isinstance(part, os.PathLike) or hasattr(part, "__len__")

    is_list = isinstance(assignments, list | tuple) and assignments and all(map(is_clustering, assignments))
    return list(assignments) if is_list else [assignments]


def _cluster_codes(texts: Array) -> tuple[Ints, int]:
    """Each item's cluster code, and the number of noise items. Each of those gets a cluster of its own."""
    names, codes = np.unique(texts, return_inverse=True)
    noise = np.flatnonzero(
        np.isin(codes, [code for code, name in enumerate(names) if _NOISE.fullmatch(name)])
    )
    codes[noise] = len(names) + np.arange(len(noise))
    return np.unique(codes, return_inverse=True)[1], len(noise)


def common_ids(
    assignments: Sequence[object], given_labels: object, ids: object = None, notes: list[Note] | None = None
) -> Ids:
    """The ids by which assignments and labels are matched: `ids`, the first assignments' or row numbers."""
    sources = [*((source, "assignments") for source in assignments), (given_labels, "labels")]
    tables = [_with_id_column(source, what) for source, what in sources]
    keyed = [(table, column) for table, column in tables if column is not None]
    plain = [table for table, column in tables if column is None]
    if ids is not None:
        return read_ids(ids, (plain or [tables[0][0]])[0].n_rows, notes)
    if not plain:
        return Ids(unique_ids(*keyed[0]))
    if not keyed and all(map(may_start_with_header, plain)):
        raise InputError(
            f"{plain[0].source} and {plain[-1].source} both start with a word that never comes again, so "
            "that line may be a header. Make the headers `cluster` and `label`."
        )
    shortest = min(plain, key=lambda table: table.n_rows)
    rows = Ids(shortest.n_rows)
    for (source, what), (table, column) in zip(sources, tables, strict=True):
        if column is None and table.n_rows > len(rows):
            try:  # The extra line may be a header.
                read_labels(source, rows, what)
            except InputError as error:
                raise InputError(f"{error} The number of rows is that of {shortest.source}.") from None
    for table, column in keyed:
        # A data frame's shuffled index may or may not count the other side's rows.
        if names.is_index(table.header[column]) or (rows.codes(table.text(column).tolist()) < 0).any():
            raise InputError(
                f"There are ids in {table.source} but none in {plain[0].source}, so it is unclear which rows "
                "belong together. Give ids in both or in neither, or give the missing ones with "
                f"{as_option('ids')}."
            )
    return rows


def _with_id_column(source: object, what: str) -> tuple[InputTable, int | None]:
    table, column, _ = read_label_table(source, what)
    return table, None if column is None or only_counts_rows(table, column) else column
