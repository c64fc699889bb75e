"""Clusters vectors under each measure, and scores the cheapest cut of each hierarchy."""

from typing import Any

import numpy as np

from rankwise.checks import choice, whole_number
from rankwise.commands import labelled
from rankwise.commands.clusters.assignments import judge_assignments
from rankwise.commands.clusters.hierarchy import LINKAGES, cheapest_cut, check_linkage
from rankwise.commands.clusters.result import ClustersResult, clusters_result, score_clustering
from rankwise.compute.executor import local_executor
from rankwise.data.rows import Subset
from rankwise.dataset.readers.collections import read_collection
from rankwise.errors import InputError, Note
from rankwise.limits import MAX_LINKED_ITEMS
from rankwise.measures.catalogue import PRESETS
from rankwise.measures.fitting import fit_measures
from rankwise.measures.measure import Measure, parse_measures, refuse_rescoring
from rankwise.options import ClusteringOptions, ExecutionOptions, ReadingOptions, settings_of
from rankwise.wording import as_option, flag_of


def judge_clusterings(
    data: Any,
    assignments: Any,
    labels: Any,
    ids: Any,
    options: ClusteringOptions,
    reading: ReadingOptions,
    execution: ExecutionOptions,
) -> ClustersResult:
    settings = settings_of(data=data, labels=labels, assignments=assignments, ids=ids)
    if (data is None) == (assignments is None):
        raise InputError(
            f"Give either vectors to cluster or {as_option('assignments')} to judge, with "
            f"{as_option('labels')}."
        )
    if data is None:
        if unused := [key for key, value in (vars(options) | vars(reading)).items() if value is not None]:
            option = flag_of(unused[0])
            raise InputError(
                f"{option} is for clustering vectors, and has no use with {as_option('assignments')}."
            )
        return judge_assignments(assignments, labels, ids, settings)
    linkage = choice(options.linkage or "average", "linkage", LINKAGES)
    measures = _measures(options.measures, options.preset, linkage)
    size = labelled.sample_size(options.sample_items, least=2)
    seed = whole_number(execution.seed, "seed", least=0)
    executor = local_executor(execution.threads)
    settings |= settings_of(options, reading, linkage=linkage, sample_items=size, seed=seed)
    settings["measures"] = [measure.name for measure in measures]

    point_sets = any(measure.takes_point_sets for measure in measures)
    collection = read_collection(
        data, ids=ids, labels=labels, point_sets=point_sets, threads=execution.threads, **vars(reading)
    )
    rows = collection.rows
    if (count := min(rows.n, size or rows.n)) > MAX_LINKED_ITEMS:
        raise InputError(
            f"{rows.source}: {count:,} items are past the limit of {MAX_LINKED_ITEMS:,} for a hierarchy. "
            f"Draw a sample with {as_option('sample_items', '')}{MAX_LINKED_ITEMS}, or cluster them "
            f"elsewhere and give {as_option('assignments')}."
        )
    classes = labelled.classes_of(collection.labels, rows.source)
    # SciPy settles tied merges by position, so the rows go in an order that their values alone decide.
    chosen, _, notes = labelled.draw_items(rows, classes, size, seed, ", which makes clustering look easier.")
    items = Subset(rows, chosen)
    classes = classes[chosen]
    in_file_order = np.argsort(chosen)
    notes = [*collection.notes, *notes, *labelled.zero_vector_notes(measures, items)]
    cuts = []
    for fitted in fit_measures(measures, items, seed):
        codes, curve, top = cheapest_cut(fitted, items, classes, linkage, executor)
        cuts.append((fitted.name, codes[in_file_order], curve, top))
        notes += fitted.notes
        if fitted.row.median_sigma and curve.score[-1] == 0:
            message = f"{fitted.name} underflows to 0, so its last merges tie. Give it a larger sigma."
            notes.append(Note("underflow", message))
    results = [
        score_clustering(name, codes, classes[in_file_order], curve, top) for name, codes, curve, top in cuts
    ]
    subject = f"{collection.description}; {linkage} linkage"
    return clusters_result(results, collection.ids.take(np.sort(chosen)), classes, subject, notes, settings)


def _measures(measures: Any, preset: str | None, linkage: str) -> list[Measure]:
    specs = () if preset is None else PRESETS[choice(preset, "preset", PRESETS)]
    if specs is PRESETS["compression"]:
        raise InputError(
            "The compression preset rescores short lists, so it makes no hierarchy. Use "
            f"{as_option('measures')}."
        )
    by_name = {measure.name: measure for measure in (*parse_measures(specs), *parse_measures(measures))}
    parsed = list(by_name.values() or parse_measures("l2" if linkage == "ward" else PRESETS["common"]))
    for measure in parsed:
        refuse_rescoring(measure)
        check_linkage(linkage, measure)
    return parsed
