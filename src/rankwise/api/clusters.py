"""`clusters`: how many clicks would labelling take?"""

from typing import Any

from rankwise.analyses.clustering.analysis import judge_clusterings
from rankwise.analyses.clustering.assignments import cost_of_assignments
from rankwise.analyses.clustering.options import ClusteringOptions
from rankwise.analyses.clustering.result import ClustersResult
from rankwise.options import ExecutionOptions, ReadingOptions


def annotation_cost(assignments: Any, labels: Any) -> int:
    """The clicks that labelling takes: one for each cluster, and one for each item outside its largest class.

    Args:
        assignments: Each item's cluster: a sequence, a dict by id or a file. −1 marks noise, and each such
            item is a cluster of one.
        labels: Each item's class, in the same forms. Where both have ids, they are joined by id.
    """
    return cost_of_assignments(assignments, labels)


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
    options = ClusteringOptions(measures, preset, linkage, sample_items)
    reading, execution = ReadingOptions(column, id_column, features), ExecutionOptions(seed, threads)
    return judge_clusterings(data, assignments, labels, ids, options, reading, execution)
