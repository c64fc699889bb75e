"""`clusters`: how many clicks would labelling take?"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.analyses import labelled
from rankwise.analyses.clustering.cost import cost_of
from rankwise.analyses.clustering.hierarchy import LINKAGES, cheapest_cut, check_linkage
from rankwise.analyses.clustering.result import Clustering, ClustersResult, judge
from rankwise.checks import choice, whole_number
from rankwise.compute.executor import Executor, local_executor
from rankwise.data.arrays import Array, Ints
from rankwise.data.collection import Collection
from rankwise.data.ids import Ids
from rankwise.data.rows import Subset
from rankwise.errors import InputError, Note
from rankwise.io.assignments import common_ids
from rankwise.io.collections import read_collection
from rankwise.io.labels import read_labels
from rankwise.io.naming import distinct_names
from rankwise.io.opening import has_known_suffix, is_path
from rankwise.limits import MAX_LINKED_ITEMS
from rankwise.measures.fitting import fit_measures
from rankwise.measures.measure import Measure, parse_measures, refuse_rescoring
from rankwise.measures.presets import PRESETS
from rankwise.options import described
from rankwise.stats.splits import count_copies, duplicate_groups, sample_in_order
from rankwise.wording import counted

_NOISE = re.compile(r"[-−]0*1([.,]0*)?([eE][-+]?0+)?")
"""−1, however the number is spelled."""


def annotation_cost(assignments: Any, labels: Any) -> int:
    """The clicks that labelling takes: one for each cluster, and one for each item outside its largest class.

    Args:
        assignments: Each item's cluster: a sequence, a dict by id or a file. −1 marks noise, and each such
            item is a cluster of one.
        labels: Each item's class, in the same forms. Where both have ids, they are joined by id.
    """
    ids = common_ids([assignments], labels)
    clusters, _ = _cluster_codes(read_labels(assignments, ids, "assignments"))
    return cost_of(clusters, np.unique(read_labels(labels, ids), return_inverse=True)[1])


def clusters(
    data: Any = None,
    *,
    labels: Any = None,
    assignments: Any = None,
    measures: Any = None,
    preset: str | None = None,
    linkage: str | None = None,
    sample_items: int | None = None,
    ids: Any = None,
    column: str | None = None,
    id_column: str | None = None,
    features: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> ClustersResult:
    """Judges clusterings by the clicks that labelling the items through them would take.

    Args:
        data: Vectors to build a hierarchy of under each measure: an array, a data frame or a path.
        labels: Each item's class: a sequence, a dict by id, a file or a column of `data`.
            Default: the labels that `data` holds.
        assignments: In place of `data`, each item's cluster, in the same forms as `labels`; or a list of
            such. −1 marks noise.
        measures: Specs or functions, or a dict that names them. Default: l1, l2, dot and cosine; l2 for ward.
        preset: A set of measures, put before `measures`: common, classic, histogram or sets.
        linkage: average (the default), complete, single, weighted or ward.
        sample_items: Build the hierarchies of this many items, drawn at random. Needed past 20,000.
        ids: The items' ids, as a file or a sequence, for whichever input has none.
        column: The column of `data` that holds the vectors.
        id_column: The column of `data` that holds the ids.
        features: For a folder of images: color, pixels or hog.
        seed: Makes the sample repeatable.
        threads: Threads to score with. Default: all cores.
    """
    reading: dict[str, Any] = {"column": column, "id_column": id_column, "features": features}
    building = {
        "measures": measures,
        "preset": preset,
        "linkage": linkage,
        "sample_items": sample_items,
        **reading,
    }
    settings = {"data": data, "labels": labels, "assignments": assignments, "ids": ids}
    settings = {key: described(value) for key, value in settings.items()}
    if (data is None) == (assignments is None):
        raise InputError("Give either vectors to cluster or --assignments to judge, with --labels.")
    if data is None:
        if unused := [key for key, value in building.items() if value is not None]:
            option = "--measure" if unused[0] == "measures" else f"--{unused[0].replace('_', '-')}"
            raise InputError(f"{option} is for clustering vectors, and has no use with --assignments.")
        return _given(_several(assignments), labels, ids).result(settings)
    linkage = choice(linkage or "average", "linkage", LINKAGES)
    parsed = _measures(measures, preset, linkage)
    size = None if sample_items is None else whole_number(sample_items, "sample_items", least=2)
    seed, executor = whole_number(seed, "seed", least=0), local_executor(threads)
    point_sets = any(measure.takes_point_sets for measure in parsed)
    collection = read_collection(
        data, ids=ids, labels=labels, point_sets=point_sets, threads=threads, **reading
    )
    settings |= building | {
        "measures": [measure.name for measure in parsed],
        "linkage": linkage,
        "seed": seed,
    }
    return _built(collection, parsed, linkage, size, seed, executor).result(settings)


def _measures(measures: Any, preset: str | None, linkage: str) -> list[Measure]:
    specs = () if preset is None else PRESETS[choice(preset, "preset", PRESETS)]
    if specs is PRESETS["compression"]:
        raise InputError("The compression preset rescores short lists, so it makes no hierarchy. Use -m.")
    by_name = {measure.name: measure for measure in (*parse_measures(specs), *parse_measures(measures))}
    parsed = list(by_name.values() or parse_measures("l2" if linkage == "ward" else PRESETS["common"]))
    for measure in parsed:
        refuse_rescoring(measure)
        check_linkage(linkage, measure)
    return parsed


@dataclass(frozen=True)
class _Judged:
    results: Sequence[Clustering]
    ids: Ids
    classes: Ints
    subject: str
    notes: Sequence[Note]

    def result(self, settings: dict[str, Any]) -> ClustersResult:
        return ClustersResult(
            _subject=self.subject,
            results=tuple(self.results),
            ids=tuple(self.ids.texts()),
            n_classes=len(np.unique(self.classes)),
            one_cluster_cost=cost_of(np.zeros_like(self.classes), self.classes),
            notes=labelled.distinct(self.notes),
            settings=settings,
        )


def _several(assignments: Any) -> list[Any]:
    """Tells a list of clusterings from a list of the clusters of one."""

    def is_clustering(part: object) -> bool:
        if isinstance(part, str):
            return has_known_suffix(Path(part))
        return isinstance(part, os.PathLike) or hasattr(part, "__len__")

    is_list = isinstance(assignments, list | tuple) and assignments and all(map(is_clustering, assignments))
    return list(assignments) if is_list else [assignments]


def _cluster_codes(texts: Array) -> tuple[Ints, int]:
    """With a cluster of its own for each item marked as noise; and the number of those."""
    names, codes = np.unique(texts, return_inverse=True)
    noise = np.flatnonzero(
        np.isin(codes, [code for code, name in enumerate(names) if _NOISE.fullmatch(name)])
    )
    codes[noise] = len(names) + np.arange(len(noise))
    return np.unique(codes, return_inverse=True)[1], len(noise)


def _given(sources: Sequence[Any], labels: Any, given_ids: Any) -> _Judged:
    if labels is None:
        raise InputError("--assignments needs --labels to be judged against.")
    ids = common_ids(sources, labels, given_ids)
    classes = labelled.classes_of(read_labels(labels, ids), str(labels) if is_path(labels) else "labels")
    results, notes = [], []
    for name, source in zip(distinct_names(sources, "clustering "), sources, strict=True):
        codes, noise = _cluster_codes(read_labels(source, ids, "assignments"))
        results.append(judge(name, codes, classes))
        if noise:
            marked = counted(noise, "item")
            notes.append(Note("noise", f"{name} marks {marked} as noise (−1). Each is a cluster of one."))
    matching = "row" if ids.are_row_numbers else "id"
    subject = f"{len(ids):,} items in {classes.max() + 1:,} classes, matched to their clusters by {matching}"
    return _Judged(results, ids, classes, subject, notes)


def _built(
    collection: Collection,
    measures: Sequence[Measure],
    linkage: str,
    size: int | None,
    seed: int,
    executor: Executor,
) -> _Judged:
    rows = collection.rows
    if (count := min(rows.n, size or rows.n)) > MAX_LINKED_ITEMS:
        raise InputError(
            f"{rows.source}: {count:,} items are past the limit of {MAX_LINKED_ITEMS:,} for a hierarchy. "
            f"Draw a sample with --sample-items {MAX_LINKED_ITEMS}, or cluster them elsewhere and give "
            "--assignments."
        )
    classes, groups = labelled.classes_of(labelled.labels_of(collection), rows.source), duplicate_groups(rows)
    # SciPy settles tied merges by position, so the rows go in an order that their values alone decide.
    chosen = sample_in_order(groups, classes, size, seed)
    items, in_file_order = Subset(rows, chosen), np.argsort(chosen)
    notes = [*collection.notes, *([labelled.sampled_note(count, rows.n, rows.source)] * (count < rows.n))]
    if copies := count_copies(groups[chosen]):
        notes.append(
            Note("duplicates", f"{labelled.copies_phrase(copies)}, which makes clustering look easier.")
        )
    notes += labelled.zero_vector_notes(measures, items)
    cuts, chosen_classes = [], classes[chosen]
    for fitted in fit_measures(measures, items, seed):
        assignments, curve = cheapest_cut(fitted, items, chosen_classes, linkage, executor)
        cuts.append((fitted.name, assignments[in_file_order], curve))
        notes += fitted.notes
        if fitted.row.median_sigma and curve.score[-1] == 0:
            message = f"{fitted.name} underflows to 0, so its last merges tie. Give it a larger sigma."
            notes.append(Note("underflow", message))
    results = [judge(name, codes, chosen_classes[in_file_order], curve) for name, codes, curve in cuts]
    subject = f"{collection.description}; {linkage} linkage"
    return _Judged(results, collection.ids.take(chosen[in_file_order]), chosen_classes, subject, notes)
