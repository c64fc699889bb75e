"""Runs the experiments on dataset bias, and gathers their result and notes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rankwise.checks import choice, whole_number
from rankwise.commands import labelled
from rankwise.commands.bias.experiments import (
    Classifier,
    LinearClassifier,
    NearestNeighbour,
    cross_dataset,
    name_that_dataset,
)
from rankwise.commands.bias.result import BiasResult
from rankwise.commands.bias.sets import PooledSets, name_sets, pool_sets, read_sets
from rankwise.compute.executor import local_executor
from rankwise.data.arrays import Array, Ints
from rankwise.data.collection import Collection
from rankwise.dataset.readers.arrays.sparse import in_one_space
from rankwise.errors import InputError, Note
from rankwise.limits import MAX_ITEM_CLASS_PAIRS, refuse_past
from rankwise.measures.measure import MeasureLike, parse_measure, refuse_rescoring
from rankwise.options import BiasOptions, ExecutionOptions, ReadingOptions, settings_of
from rankwise.stats.splits import count_copies
from rankwise.wording import as_option, counted, flag_of, listed


def measure_bias(
    data: Sequence[Any],
    labels: Any,
    ignore_labels: bool,
    options: BiasOptions,
    reading: ReadingOptions,
    execution: ExecutionOptions,
) -> BiasResult:
    sources = name_sets(data)
    seed = whole_number(execution.seed, "seed", least=0)
    kind = choice(options.classifier, "classifier", ("1nn", "linear"))
    size = labelled.sample_size(options.sample_items, least=2)
    if ignore_labels and labels is not None:
        raise InputError(
            f"{flag_of('labels')} and {as_option('ignore_labels', True)} contradict each other. Give one of "
            "them."
        )
    model = _classifier(kind, options.measure, seed, execution.threads)
    measure = model.measure
    point_sets = bool(measure and measure.takes_point_sets)
    read = read_sets(sources, labels, point_sets=point_sets, threads=execution.threads, **vars(reading))
    sets = in_one_space(list(read))
    if ignore_labels:
        sets = [replace(one, labels=None) for one in sets]

    label_names, pool = pool_sets(sets, size, seed)
    sizes = np.bincount(pool.sets)
    duplicates = _duplicates(pool)
    shared = _shared_classes(pool, label_names, sets)
    left_out = np.delete(label_names, shared).tolist()
    naming, confusion = name_that_dataset(pool, model, seed)
    transfers = []
    zeros = labelled.zero_vector_notes([measure] if measure else [], pool)
    if len(shared):
        pool = pool.part(np.isin(pool.classes, shared))
        pool = replace(pool, classes=np.searchsorted(shared, pool.classes))
        transfers = cross_dataset(pool, model, seed)
    notes = [*_notes(sets, sizes, left_out), *_duplicate_notes(sets, duplicates), *zeros, *model.notes]
    return BiasResult(
        _subject="; ".join(f"{one.name}: {one.description}" for one in sets),
        datasets=tuple(one.name for one in sets),
        _sizes=sizes,
        _classifier=model.name,
        _set_accuracy=naming,
        _confusion=confusion,
        duplicates=duplicates,
        classes=tuple(label_names[shared].tolist()),
        left_out=tuple(left_out),
        _transfers=tuple(transfers),
        notes=tuple(dict.fromkeys(notes)),
        settings=settings_of(data=list(sources.values()), labels=labels, measure=measure and measure.name)
        | settings_of(classifier=kind, ignore_labels=ignore_labels, sample_items=size)
        | settings_of(reading, seed=seed),
    )


def _classifier(kind: str, measure: MeasureLike | None, seed: int, threads: int | None) -> Classifier:
    if kind == "linear":
        if measure is not None:
            raise InputError(
                f"The linear classifier uses no measure. Leave out {as_option('measure')}, or use "
                f"{as_option('classifier', '')}'1nn'."
            )
        return LinearClassifier()
    parsed = parse_measure(measure or "l2")
    refuse_rescoring(parsed)
    return NearestNeighbour(parsed, local_executor(threads), seed)


def _shared_classes(pool: PooledSets, label_names: Array, sets: Sequence[Collection]) -> Ints:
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
            f"{'; '.join(each)}. Spell the labels alike, or give {as_option('ignore_labels', True)} to only "
            "name the sets."
        )
    refuse_past(MAX_ITEM_CLASS_PAIRS, pool.n * len(shared), "pairs of an item and a class", "The sets")
    return shared


def _duplicates(pool: PooledSets) -> Ints:
    groups = [pool.groups[pool.sets == one] for one in range(len(pool.sources))]
    return np.array(
        [
            [count_copies(own) if own is other else np.isin(own, other).sum() for other in groups]
            for own in groups
        ]
    )


def _notes(sets: Sequence[Collection], sizes: Ints, left_out: Sequence[str]) -> list[Note]:
    notes = [note for one in sets for note in one.notes]
    for one, size in zip(sets, sizes.tolist(), strict=True):
        if size < one.rows.n:
            notes.append(labelled.sampled_note(size, one.rows.n, one.name))
    unlabelled = [one.name for one in sets if one.labels is None]
    if 0 < len(unlabelled) < len(sets):
        message = (
            f"There are no labels for {listed(unlabelled)}, so the sets "
            f"are only named. Give {as_option('labels')}."
        )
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
        message += " Across sets, a shared row is judged with its copies held out."
    return [Note("duplicates", message)]
