"""Trains a measure on some labelled items, and evaluates it beside the standard ones on the rest."""

from collections.abc import Iterator
from contextvars import Context
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from rankwise.boundary.inputs import Inputs
from rankwise.boundary.similarity import evaluate_candidates
from rankwise.checks import count_or_all, fraction, whole_number
from rankwise.commands import labelled
from rankwise.commands.evaluate.result import Evaluation
from rankwise.compute.executor import local_executor
from rankwise.data.arrays import Floats, Ints
from rankwise.data.rows import Rows
from rankwise.dataset.readers.collections import read_collection
from rankwise.errors import InputError, Note
from rankwise.experiment.relevance.metrics import parse_metric, parse_metrics
from rankwise.experiment.trial import trials_of
from rankwise.experiment.verdicts import PairedTrials
from rankwise.learning.result import LEARNED, LearnedAgainstBest, LearnResult, save_weights, spec_of
from rankwise.learning.training import checked_dims, class_codes, fit_weights
from rankwise.limits import MAX_COVARIANCE_DIMENSIONS, MAX_TRAINING_VALUES
from rankwise.options import (
    AgreementOptions,
    CandidateOptions,
    ExecutionOptions,
    LearningOptions,
    MetricOptions,
    QueryOptions,
    ReadingOptions,
    TruthOptions,
    settings_of,
)
from rankwise.outputs import check_output
from rankwise.stats.splits import hold_out
from rankwise.storage import PathLike
from rankwise.wording import as_option, flag_of

_METRICS = ("ap", "ndcg@10", "p@1")


def learn_measure(
    data: Any,
    labels: Any,
    ids: Any,
    out: PathLike | None,
    metrics: Any,
    n_queries: int | str,
    options: LearningOptions,
    reading: ReadingOptions,
    execution: ExecutionOptions,
) -> LearnResult:
    seed = whole_number(execution.seed, "seed", least=0)
    share = fraction(options.held_out, "held_out")
    if share in (0, 1):
        raise InputError(
            f"{flag_of('held_out')} must lie between 0 and 1, such as 0.25, not {options.held_out}."
        )
    size = labelled.sample_size(options.sample_items, least=1)
    # The evaluation would refuse the same mistakes, but only after the training.
    judging = MetricOptions([metric.name for metric in parse_metrics(metrics, _METRICS)])
    local_executor(execution.threads, execution.memory)
    asked = QueryOptions(n_queries=count_or_all(n_queries, "n_queries") or "all")
    if out is not None:
        check_output(out, data=data, labels=labels, ids=ids)

    collection = read_collection(data, ids=ids, labels=labels, threads=execution.threads, **vars(reading))
    rows = collection.rows
    dims = checked_dims(options.dims, collection.rows.dim, "dims")
    classes = labelled.classes_of(collection.labels, rows.source)
    train, test, notes = _split(rows, classes, share, size, seed)
    state = np.random.RandomState(seed % 2**32)
    weights, _ = fit_weights(rows.take(train), class_codes(classes[train]), dims, state)
    asked = replace(asked, ids=collection.ids.texts(test))
    truth = TruthOptions(labels=classes[test])
    evaluation = _evaluate(
        Inputs(rows.take(test), queries=asked, truth=truth, execution=execution), weights, judging
    )
    result = LearnResult(
        _subject=f"{collection.description}; trained on {len(train):,}, judged on the other {len(test):,}",
        W=weights,
        n_train=len(train),
        held_out=tuple(collection.ids.texts(np.sort(test))),
        _against_best=tuple(_against_best(evaluation, seed)),
        evaluation=evaluation,
        _out=None if out is None else str(out),
        notes=tuple(dict.fromkeys([*collection.notes, *notes, *_evaluation_notes(evaluation)])),
        settings=settings_of(data=data, labels=labels, out=out, ids=ids, sample_items=size, **vars(reading))
        | {"dims": dims, "held_out": share, "metrics": list(evaluation.metrics)}
        | {"n_queries": n_queries, "seed": seed},
    )
    if out is not None:
        result.save(out)
    return result


def _split(
    rows: Rows, classes: Ints, share: float, size: int | None, seed: int
) -> tuple[Ints, Ints, list[Note]]:
    """The rows to train on and the rows to judge on."""
    if (count := min(rows.n, size or rows.n)) * rows.dim > MAX_TRAINING_VALUES:
        raise InputError(
            f"{rows.source}: {count:,} items × {rows.dim:,} are past the limit of "
            f"{MAX_TRAINING_VALUES:,} values. Draw a sample with "
            f"{as_option('sample_items', '')}{MAX_TRAINING_VALUES // rows.dim}."
        )
    reassurance = ". No held-out item has a copy among those trained on."
    chosen, groups, notes = labelled.draw_items(rows, classes, size, seed, reassurance)
    held = hold_out(groups, classes[chosen], share, seed)
    train = chosen[~held]
    test = chosen[held]
    for side in (train, test):
        sizes = np.unique(classes[side], return_counts=True)[1]
        if len(sizes) < 2 or sizes.max() < 2:
            raise InputError(
                f"{rows.source}: too few items share a label to both train and judge. Each side needs two "
                "classes and a pair of one class; two classes of four distinct items would do."
            )
    return train, test, notes


def _evaluate(inputs: Inputs, weights: Floats, metrics: MetricOptions) -> Evaluation:
    standard = ["l2", "cosine"]
    if weights.shape[1] <= MAX_COVARIANCE_DIMENSIONS:
        standard.append("mahalanobis")
    # Going through a model file judges exactly what `learned(path=...)` will later do.
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.npz"
        Context().run(save_weights, path, weights)  # At once, not with the command's outputs.
        measures = {**{name: name for name in standard}, LEARNED: spec_of(path)}
        result = evaluate_candidates(
            replace(inputs, candidates=CandidateOptions(measures, baseline="l2")), AgreementOptions(), metrics
        )
    return replace(result, settings={**result.settings, "measures": {**measures, LEARNED: LEARNED}})


def _against_best(evaluation: Evaluation, seed: int) -> Iterator[LearnedAgainstBest]:
    """For each metric, the learned measure against the standard one that does best on it."""
    for name, per_query in evaluation.per_query.items():
        metric = parse_metric(name)
        defined = np.flatnonzero(~np.isnan(per_query[:, 0]))
        if len(defined):
            values = per_query[defined]
            means = values.mean(axis=0)
            rival = int(np.argmax(metric.sign * means[:-1]))
            trials = trials_of(evaluation.candidates, defined, name, values)
            paired = PairedTrials(trials, metric, evaluation.margin, evaluation.query_sample, seed)
            quality = paired.against(rival)[-1].quality
            if metric == evaluation.decisive:
                quality = _as_the_contenders_have_it(quality, evaluation)
            yield LearnedAgainstBest(
                metric=name,
                rival=evaluation.measures[rival],
                rival_mean=float(means[rival]),
                learned_mean=float(means[-1]),
                quality=quality,
            )


def _as_the_contenders_have_it(quality: str, evaluation: Evaluation) -> str:
    """Returns the verdict `quality`, but "better" exactly when the learned measure is the only contender.

    Holm's correction depends on the reference, so a second test could contradict the first.
    """
    if [evaluation.measures[at] for at in evaluation.standings.contenders] == [LEARNED]:
        return "better"
    return "undecided" if quality == "better" else quality


def _evaluation_notes(evaluation: Evaluation) -> Iterator[Note]:
    # The two notes left out speak of the held-out items as though they were all the data.
    yield from (note for note in evaluation.notes if note.code not in ("sampled_queries", "duplicates"))
    if "mahalanobis" not in evaluation.measures:
        message = f"mahalanobis is left out: it takes at most {MAX_COVARIANCE_DIMENSIONS:,} columns."
        yield Note("measure_left_out", message)
