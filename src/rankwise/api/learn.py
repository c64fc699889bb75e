"""`learn`: can a learned measure beat the standard ones?"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from rankwise.analyses import labelled
from rankwise.analyses.learning.lmnn import LMNN, checked_dims
from rankwise.analyses.learning.result import LEARNED, Contest, LearnResult, save_weights, spec_of
from rankwise.analyses.retrieval.evaluation import Evaluation
from rankwise.analyses.retrieval.metrics import parse_metric
from rankwise.analyses.retrieval.quality import hold_against
from rankwise.api.evaluate import evaluate
from rankwise.checks import as_list, count_or_all, fraction, whole_number
from rankwise.compute.executor import local_executor
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.rows import Rows
from rankwise.errors import InputError, Note
from rankwise.io.collections import read_collection
from rankwise.limits import MAX_COVARIANCE_DIMENSIONS, MAX_TRAINING_VALUES
from rankwise.options import described
from rankwise.stats.splits import count_copies, duplicate_groups, hold_out, sample_in_order
from rankwise.storage import PathLike, check_writable

_METRICS = ("ap", "ndcg@10", "p@1")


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
    seed, share = whole_number(seed, "seed", least=0), fraction(held_out, "held_out")
    if share in (0, 1):
        raise InputError(f"held_out must lie between 0 and 1, such as 0.25, not {held_out}.")
    size = None if sample_items is None else whole_number(sample_items, "sample_items")
    judging = _judging_options(metrics, n_queries, seed, threads, memory)
    if out is not None:
        check_writable(out, [data, labels, ids])
    reading: dict[str, Any] = {"column": column, "id_column": id_column, "features": features}
    collection = read_collection(data, ids=ids, labels=labels, threads=threads, **reading)
    rows, dims = collection.rows, checked_dims(dims, collection.rows.dim, "dims")
    classes = labelled.classes_of(labelled.labels_of(collection), rows.source)
    train, test, notes = _split(rows, classes, share, size, seed)
    weights = LMNN(dims, random_state=seed % 2**32).fit(rows.take(train), classes[train]).components_
    held_ids = collection.ids.texts(test)
    evaluation = _judged(rows.take(test), weights, labels=classes[test], ids=held_ids, **judging)
    given = {"data": data, "labels": labels, "out": out, "ids": ids, "sample_items": size, **reading}
    result = LearnResult(
        _subject=f"{collection.description}; trained on {len(train):,}, judged on the other {len(test):,}",
        W=weights,
        n_train=len(train),
        held_out=tuple(collection.ids.texts(np.sort(test))),
        _contests=tuple(_contests(evaluation, seed)),
        evaluation=evaluation,
        _out=None if out is None else str(out),
        notes=labelled.distinct([*collection.notes, *notes, *_judging_notes(evaluation)]),
        settings={key: described(value) for key, value in given.items()}
        | {"dims": dims, "held_out": share, "metrics": list(evaluation.metrics)}
        | {"n_queries": n_queries, "seed": seed},
    )
    if out is not None:
        result.save(out)
    return result


def _judging_options(
    metrics: Any, n_queries: int | str, seed: int, threads: int | None, memory: str | int | None
) -> dict[str, Any]:
    """`evaluate` would refuse the same mistakes, but only after the training."""
    names = [parse_metric(part).name for name in as_list(metrics) for part in str(name).split(",")]
    local_executor(threads, memory)
    return {
        "metrics": names or _METRICS,
        "n_queries": count_or_all(n_queries, "n_queries") or "all",
        "seed": seed,
        "threads": threads,
        "memory": memory,
    }


def _split(
    rows: Rows, classes: Ints, share: float, size: int | None, seed: int
) -> tuple[Ints, Ints, list[Note]]:
    """The rows to train on and the rows to judge on."""
    if (count := min(rows.n, size or rows.n)) * rows.dim > MAX_TRAINING_VALUES:
        raise InputError(
            f"{rows.source}: {count:,} items × {rows.dim:,} are past the limit of "
            f"{MAX_TRAINING_VALUES:,} values. Draw a sample with "
            f"--sample-items {MAX_TRAINING_VALUES // rows.dim}."
        )
    groups = duplicate_groups(rows)
    chosen = sample_in_order(groups, classes, size, seed)
    held = hold_out(groups[chosen], classes[chosen], share, seed)
    train, test = chosen[~held], chosen[held]
    for side in (train, test):
        sizes = np.unique(classes[side], return_counts=True)[1]
        if len(sizes) < 2 or sizes.max() < 2:
            raise InputError(
                f"{rows.source}: too few items share a label to both train and judge. Each side needs two "
                "classes and a pair of one class; two classes of four distinct items would do."
            )
    notes = [labelled.sampled_note(count, rows.n, rows.source)] * (count < rows.n)
    if copies := count_copies(groups[chosen]):
        message = f"{labelled.copies_phrase(copies)}. No held-out item has a copy among those trained on."
        notes.append(Note("duplicates", message))
    return train, test, notes


def _judged(vectors: Array, weights: Floats, **options: Any) -> Evaluation:
    standard = ["l2", "cosine", *["mahalanobis"] * (vectors.shape[1] <= MAX_COVARIANCE_DIMENSIONS)]
    # Going through a model file judges exactly what `learned(path=...)` will later do.
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.npz"
        save_weights(path, weights)
        measures = {**{name: name for name in standard}, LEARNED: spec_of(path)}
        return evaluate(vectors, measures=measures, **options)


def _contests(evaluation: Evaluation, seed: int) -> Iterator[Contest]:
    """For each metric, the learned measure against the standard one that does best on it."""
    for name, per_query in evaluation.per_query.items():
        metric, values = parse_metric(name), per_query[~np.isnan(per_query[:, 0])]
        if len(values):
            means = values.mean(axis=0)
            rival = int(np.argmax(metric.sign * means[:-1]))
            learned = hold_against(values, rival, evaluation.measures, metric, evaluation.margin, seed)[-1]
            yield Contest(
                metric=name,
                rival=evaluation.measures[rival],
                rival_mean=float(means[rival]),
                learned_mean=float(means[-1]),
                quality=learned.quality,
            )


def _judging_notes(evaluation: Evaluation) -> Iterator[Note]:
    # The others speak of the held-out items as though they were all the data.
    yield from (note for note in evaluation.notes if note.code not in ("sampled_queries", "duplicates"))
    if "mahalanobis" not in evaluation.measures:
        message = f"mahalanobis is left out: it takes at most {MAX_COVARIANCE_DIMENSIONS:,} columns."
        yield Note("measure_left_out", message)
