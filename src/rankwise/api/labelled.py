"""The public functions on labelled data."""

from collections.abc import Sequence
from typing import Any

from rankwise.commands.bias.analysis import measure_bias
from rankwise.commands.bias.result import BiasResult
from rankwise.commands.clusters.analysis import judge_clusterings
from rankwise.commands.clusters.assignments import cost_of_assignments
from rankwise.commands.clusters.result import ClustersResult
from rankwise.learning.analysis import learn_measure
from rankwise.learning.result import LearnResult
from rankwise.measures.measure import MeasureLike
from rankwise.options import BiasOptions, ClusteringOptions, ExecutionOptions, LearningOptions, ReadingOptions
from rankwise.storage import PathLike


def learn(
    data: Any,
    *,
    labels: Any = None,
    out: PathLike | None = None,
    dims: int | None = None,
    held_out: float = 0.25,
    metrics: str | Sequence[str] | None = None,
    n_queries: int | str = 1000,
    sample_items: int | None = None,
    ids: Any = None,
    column: str | None = None,
    id_column: str | None = None,
    features: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: str | int | None = None,
) -> LearnResult:
    """Learns ‖W(x−y)‖ from class labels, and holds it against l2, cosine and mahalanobis on unseen items.

    Args:
        data: The vectors: an array, a data frame or a path.
        labels: Each item's class: a sequence, a dict by id, a file or a column of `data`.
            Default: the labels that `data` holds.
        out: Where to save W, for the measure `learned(path=...)`.
        dims: The rows of W. Default: 32, or the vectors' width if that is less.
        held_out: The share of each class that is kept from training, to judge on.
        metrics: What to judge by; the first decides. Default: ap, ndcg@10 and p@1.
        n_queries: How many held-out items to draw as queries, or "all".
        sample_items: Use only this many items, drawn at random.
        ids: The items' ids, as a file or a sequence.
        column: The column of `data` that holds the vectors.
        id_column: The column of `data` that holds the ids.
        features: For a folder of images: color, pixels or hog.
        seed: Makes the split and the training repeatable.
        threads: Threads to judge with. Default: all cores.
        memory: Working memory for judging, such as "512MB". Default: 2GB.
    """
    options = LearningOptions(dims, held_out, sample_items)
    reading = ReadingOptions(column, id_column, features)
    execution = ExecutionOptions(seed, threads, memory)
    return learn_measure(data, labels, ids, out, metrics, n_queries, options, reading, execution)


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
    reading = ReadingOptions(column, id_column, features)
    execution = ExecutionOptions(seed, threads)
    return judge_clusterings(data, assignments, labels, ids, options, reading, execution)


def bias(
    *data: Any,
    labels: Any = None,
    measure: MeasureLike | None = None,
    classifier: str = "1nn",
    ignore_labels: bool = False,
    sample_items: int | None = None,
    column: str | None = None,
    id_column: str | None = None,
    features: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> BiasResult:
    """Tests whether sets can be told apart and, with labels, whether training on one holds on the others.

    Args:
        data: Two or more sets of vectors of one width, each an array, a data frame or a path: one by one,
            as a list, or as a dict by name.
        labels: The classes of each set's items, as a list or a dict like `data`; or one column's name.
            Default: the labels that the sets hold, such as `y` in an .npz.
        measure: What 1-NN finds the nearest item by. Default: l2.
        classifier: "1nn", or "linear" for logistic regression.
        ignore_labels: Only test whether the sets can be told apart, even if they hold labels.
        sample_items: Use at most this many items of each set, drawn at random.
        column: The column that holds the vectors.
        id_column: The column that holds the ids.
        features: For folders of images: color, pixels or hog.
        seed: Makes the folds and the samples repeatable.
        threads: Threads for 1-NN. Default: all cores.
    """
    options = BiasOptions(measure, classifier, sample_items)
    reading = ReadingOptions(column, id_column, features)
    return measure_bias(data, labels, ignore_labels, options, reading, ExecutionOptions(seed, threads))
