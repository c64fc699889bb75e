"""`learn`: can a learned measure beat the standard ones?"""

from collections.abc import Sequence
from typing import Any

from rankwise.analyses.learning.analysis import learn_measure
from rankwise.analyses.learning.options import LearningOptions
from rankwise.analyses.learning.result import LearnResult
from rankwise.options import ExecutionOptions, ReadingOptions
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
    options, reading = (
        LearningOptions(dims, held_out, sample_items),
        ReadingOptions(column, id_column, features),
    )
    execution = ExecutionOptions(seed, threads, memory)
    return learn_measure(data, labels, ids, out, metrics, n_queries, options, reading, execution)
