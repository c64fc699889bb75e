"""`bias`: will results on this data set carry over?"""

from typing import Any

from rankwise.analyses.dataset_bias.analysis import measure_bias
from rankwise.analyses.dataset_bias.options import BiasOptions
from rankwise.analyses.dataset_bias.result import BiasResult
from rankwise.measures.measure import MeasureLike
from rankwise.options import ExecutionOptions, ReadingOptions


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
        ignore_labels: Only name the sets, even if they hold labels.
        sample_items: Use at most this many items of each set, drawn at random.
        column: The column that holds the vectors.
        id_column: The column that holds the ids.
        features: For folders of images: color, pixels or hog.
        seed: Makes the folds and the samples repeatable.
        threads: Threads for 1-NN. Default: all cores.
    """
    options, reading = (
        BiasOptions(measure, classifier, sample_items),
        ReadingOptions(column, id_column, features),
    )
    return measure_bias(data, labels, ignore_labels, options, reading, ExecutionOptions(seed, threads))
