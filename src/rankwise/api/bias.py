"""`bias`: will results on this data set carry over?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rankwise.analyses import labelled
from rankwise.analyses.dataset_bias.classifiers import Classifier, Linear, Nearest
from rankwise.analyses.dataset_bias.experiments import cross_dataset, name_that_dataset
from rankwise.analyses.dataset_bias.pool import Pool
from rankwise.analyses.dataset_bias.result import BiasResult
from rankwise.analyses.retrieval.hits import Marker
from rankwise.analyses.retrieval.judgments import Classes
from rankwise.analyses.retrieval.metrics import parse_metric
from rankwise.checks import as_list, choice, whole_number
from rankwise.compute.executor import local_executor
from rankwise.compute.lists import Lists
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.collection import Collection
from rankwise.data.ids import Ids
from rankwise.errors import InputError, Note
from rankwise.io.collections import is_column_name, read_collection
from rankwise.io.naming import distinct_names
from rankwise.io.opening import is_path
from rankwise.limits import MAX_ITEM_CLASS_PAIRS, MAX_POOLED_ITEMS, MAX_SETS, refuse_past
from rankwise.measures.measure import MeasureLike, parse_measure, refuse_rescoring
from rankwise.options import described
from rankwise.stats.splits import count_copies, duplicate_groups, sample_in_order
from rankwise.wording import counted, listed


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
    sources = _named(data)
    seed, kind = whole_number(seed, "seed", least=0), choice(classifier, "classifier", ("1nn", "linear"))
    size = None if sample_items is None else whole_number(sample_items, "sample_items", least=2)
    if ignore_labels and labels is not None:
        raise InputError("--labels and --ignore-labels contradict each other. Give one of them.")
    model = _classifier(kind, measure, seed, threads)
    used = model.measure if isinstance(model, Nearest) else None
    reading: dict[str, Any] = {"column": column, "id_column": id_column, "features": features}
    point_sets = bool(used and used.takes_point_sets)
    sets = [
        _read(name, sources[name], labels=given, point_sets=point_sets, threads=threads, **reading)
        for name, given in zip(sources, _labels_by_set(labels, list(sources)), strict=True)
    ]
    if ignore_labels:
        sets = [replace(one, labels=None) for one in sets]
    settings = {
        "data": described(list(sources.values())),
        "labels": described(labels),
        "measure": used and used.name,
        "classifier": kind,
        "ignore_labels": ignore_labels,
        "sample_items": size,
        **reading,
        "seed": seed,
    }
    return _tested(sets, model, size, seed, settings)


def _named(data: Sequence[Any]) -> dict[str, Any]:
    if len(data) == 1 and isinstance(data[0], Mapping):
        sources = {str(name): source for name, source in data[0].items()}
    else:
        given = as_list(data[0]) if len(data) == 1 else data
        sources = dict(zip(distinct_names(given, "set "), given, strict=True))
    if len(sources) < 2:
        raise InputError("bias compares data sets, so give at least two.")
    refuse_past(MAX_SETS, len(sources), "data sets", "bias")
    return sources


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
            f"--labels was given {counted(len(given), 'time')} for {len(names)} sets. Give one file for each "
            "set, in their order, or one column's name for all."
        )
    return given


def _classifier(kind: str, measure: MeasureLike | None, seed: int, threads: int | None) -> Classifier:
    if kind == "linear":
        if measure is not None:
            raise InputError("The linear classifier uses no measure. Leave out -m, or use --classifier 1nn.")
        return Linear()
    parsed = parse_measure(measure or "l2")
    refuse_rescoring(parsed)
    return Nearest(parsed, local_executor(threads), seed)


def _read(name: str, source: Any, **options: Any) -> Collection:
    try:
        collection = read_collection(source, **options)
    except InputError as error:
        if is_path(source):
            raise
        raise InputError(f"{name}: {error}") from error
    if not is_path(source):
        collection.rows.source = name
    return replace(collection, name=name)


def _tested(
    sets: Sequence[Collection], model: Classifier, size: int | None, seed: int, settings: dict[str, Any]
) -> BiasResult:
    _check_sizes(sets, size)
    label_names, pool = _pooled(sets, size, seed)
    sizes, duplicates = np.bincount(pool.sets), _duplicates(pool)
    shared = _shared_classes(pool, label_names, sets)
    left_out = np.delete(label_names, shared).tolist()
    naming, transfers = name_that_dataset(pool, model, seed), []
    zeros = labelled.zero_vector_notes([model.measure] if isinstance(model, Nearest) else [], pool)
    if len(shared):
        pool = pool.part(np.isin(pool.classes, shared))
        pool = replace(pool, classes=np.searchsorted(shared, pool.classes))
        transfers = cross_dataset(pool, model, _average_precision, seed)
    notes = [*_notes(sets, sizes, left_out), *_duplicate_notes(sets, duplicates), *zeros, *model.notes]
    return BiasResult(
        _subject="; ".join(f"{one.name}: {one.description}" for one in sets),
        datasets=tuple(one.name for one in sets),
        _sizes=sizes,
        _classifier=model.name,
        _naming=naming,
        duplicates=duplicates,
        classes=tuple(label_names[shared].tolist()),
        left_out=tuple(left_out),
        _transfers=tuple(transfers),
        notes=labelled.distinct(notes),
        settings=settings,
    )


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


def _pooled(sets: Sequence[Collection], size: int | None, seed: int) -> tuple[Array, Pool]:
    """The labels that the pool's classes stand for (none unless every set has labels), and the pool."""
    wholes, lengths = [one.rows for one in sets], [one.rows.n for one in sets]
    owners, starts = np.repeat(np.arange(len(sets)), lengths), np.cumsum([0, *lengths])
    groups = duplicate_groups(*wholes)
    label_names, classes = np.array([], dtype=str), np.zeros_like(owners)
    if all(one.labels is not None for one in sets):
        label_names, classes = np.unique(
            np.concatenate(list(map(labelled.labels_of, sets))), return_inverse=True
        )
    rows = [
        sample_in_order(groups[owners == one], classes[owners == one], size, seed) for one in range(len(sets))
    ]
    kept = np.concatenate([start + some for start, some in zip(starts, rows, strict=False)])
    vectors = np.concatenate([whole.take(some) for whole, some in zip(wholes, rows, strict=True)])
    pool = Pool(wholes, vectors, owners[kept], np.concatenate(rows), classes[kept], groups[kept])
    return label_names, pool.in_order_of_values()


def _shared_classes(pool: Pool, label_names: Array, sets: Sequence[Collection]) -> Ints:
    if not len(label_names):
        return np.array([], dtype=np.int64)
    held = [np.unique(pool.classes[pool.sets == one]) for one in range(len(sets))]
    shared = np.flatnonzero(np.bincount(np.concatenate(held)) == len(sets))
    if len(shared) < 2:
        each = [
            f"{one.name} has {listed(label_names[own].tolist(), 3)}"
            for one, own in zip(sets, held, strict=True)
        ]
        raise InputError(
            f"The sets share {'one class only' if len(shared) else 'no class'}, and at least two are needed: "
            f"{'; '.join(each)}. Spell the labels alike, or give --ignore-labels to only name the sets."
        )
    refuse_past(MAX_ITEM_CLASS_PAIRS, pool.n * len(shared), "pairs of an item and a class", "The sets")
    return shared


def _duplicates(pool: Pool) -> Ints:
    groups = [pool.groups[pool.sets == one] for one in range(len(pool.wholes))]
    return np.array(
        [
            [count_copies(own) if own is other else np.isin(own, other).sum() for other in groups]
            for own in groups
        ]
    )


def _average_precision(positives: Floats, negatives: Floats) -> float:
    """The metric `ap`, as the mean over all orders of tied items."""
    scores, query = np.concatenate([positives, negatives]), np.zeros(1, dtype=np.int64)
    codes = np.arange(len(scores))
    marker = Marker(Classes(codes < len(positives), np.array([True]), None), Ids(len(codes)), len(codes))
    lists = Lists.from_entries(1, np.zeros_like(codes), codes, scores)
    return float(parse_metric("ap")(marker.hits(query, lists, "mean"))[0])


def _notes(sets: Sequence[Collection], sizes: Ints, left_out: Sequence[str]) -> list[Note]:
    notes = [note for one in sets for note in one.notes]
    for one, size in zip(sets, sizes.tolist(), strict=True):
        if size < one.rows.n:
            notes.append(labelled.sampled_note(size, one.rows.n, one.name))
    unlabelled = [one.name for one in sets if one.labels is None]
    if 0 < len(unlabelled) < len(sets):
        message = f"There are no labels for {listed(unlabelled)}, so the sets are only named. Give --labels."
        notes.append(Note("missing_labels", message))
    if left_out:
        message = f"Left out of the tests across sets, as not every set has them: {listed(left_out, 20)}."
        notes.append(Note("classes_left_out", message))
    return notes


def _duplicate_notes(sets: Sequence[Collection], counts: Ints) -> list[Note]:
    findings = [
        f"in {sets[own].name}, {labelled.copies_phrase(counts[own, own])}"
        if own == other
        else f"{sets[own].name} shares {counted(counts[own, other], 'row')} with {sets[other].name}"
        for own, other in np.argwhere(np.triu(counts))
    ]
    if not findings:
        return []
    message = f"Duplicates: {'; '.join(findings)}. Copies always stay in one fold."
    if np.triu(counts, 1).any():
        message += " Shared rows flatter the accuracy across sets, which is on whole sets."
    return [Note("duplicates", message)]
