"""Checks the options of `compare`, `evaluate` and `search`, and runs each on its experiment."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from rankwise.boundary.chunks import refuse_several_chunkings
from rankwise.boundary.experiment import open_experiment
from rankwise.boundary.grading_rules import read_ground_truth
from rankwise.boundary.inputs import Inputs
from rankwise.checks import as_list, count_or_all, fraction, number, whole_number
from rankwise.commands.compare.measuring import AgreementRules
from rankwise.commands.compare.result import Comparison
from rankwise.commands.compare.strategy import compare
from rankwise.commands.evaluate.result import Evaluation
from rankwise.commands.evaluate.strategy import evaluate
from rankwise.commands.search import SearchResults, search, write_run
from rankwise.compute.discordance import Penalties
from rankwise.errors import InputError, Note
from rankwise.experiment.agreement.reducers import have_degree
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.relevance.metrics import parse_metrics
from rankwise.limits import MAX_DEPTHS, MAX_ITEMS, refuse_past
from rankwise.options import (
    SEARCH_MEASURE,
    AgreementOptions,
    CandidateOptions,
    DegreeOptions,
    ExecutionOptions,
    MetricOptions,
    QueryOptions,
    TruthOptions,
    settings_of,
)
from rankwise.wording import as_option, flag_of, listed

_LEAST_SAMPLE = 50


def compare_candidates(
    inputs: Inputs,
    agreement: AgreementOptions,
    degree: DegreeOptions,
    metrics: MetricOptions,
    client: Any = None,
) -> Comparison:
    rules = _rules(inputs, agreement, degree)
    inputs = replace(inputs, sample_items=rules.sample_items, depth=rules.least_finite or 10)
    finite = [each or (10 if degree.k is None else None) for each in rules.depths]
    inputs = replace(inputs, deepest=deepest_of(metrics, *finite))
    with open_experiment(_with_something_to_compare(inputs), client) as experiment:
        if None not in rules.depths or (rules.sample_items or 0) >= experiment.dataset.n_items - 1:
            rules = replace(rules, sample_items=None)
        _check_candidates(experiment, rules)
        result = compare(experiment, rules, read_ground_truth(experiment, inputs, metrics, is_needed=False))
    checked = {"k": [depth or "all" for depth in rules.depths], "rbo_p": rules.rbo_p}
    return replace(
        result, settings={**result.settings, **settings_of(agreement, degree, inputs.texts), **checked}
    )


def deepest_of(metrics: MetricOptions, *depths: int | None) -> int | None:
    """Returns how many results the metrics and the other `depths` look at, or None for whole lists."""
    cutoffs = [*depths, *(each.k for each in parse_metrics(metrics.metrics) if not each.counts_characters)]
    return None if None in cutoffs else max(filter(None, cutoffs))


def _with_something_to_compare(inputs: Inputs) -> Inputs:
    """Returns the inputs, with the common measures if there is only one model and nothing else."""
    model = inputs.models.model
    options = inputs.candidates
    is_one = len(model) == 1 if isinstance(model, list | tuple | dict) else model is not None
    if is_one and not inputs.has_rivals and options.measures is None and options.preset is None:
        return replace(inputs, candidates=replace(options, preset="common"))
    return inputs


def compare_digits(n_queries: int | str | None, seed: int) -> Comparison:
    from sklearn.datasets import load_digits

    digits = load_digits()
    execution = ExecutionOptions(seed)
    classic = CandidateOptions(preset="classic")
    labels = TruthOptions(labels=digits.target)
    queries = QueryOptions(n_queries=n_queries)
    inputs = Inputs(digits.images / 16, classic, queries, truth=labels, execution=execution)
    result = compare_candidates(inputs, AgreementOptions(), DegreeOptions(), MetricOptions())
    return replace(result, subject=f"scikit-learn's handwritten digits: {result.subject}")


def _rules(inputs: Inputs, agreement: AgreementOptions, degree: DegreeOptions) -> AgreementRules:
    rbo_p = degree.rbo_p
    size = degree.sample_items
    if rbo_p is not None and fraction(rbo_p, "rbo_p") in (0, 1):
        raise InputError(f"{flag_of('rbo_p')} must lie between 0 and 1, not {rbo_p}.")
    return AgreementRules(
        depths=_depths(degree.k, inputs),
        threshold=fraction(agreement.threshold, "threshold"),
        penalties=Penalties(fraction(degree.p, "p"), fraction(degree.p_missing, "p_missing")),
        cut_ties=bool(agreement.cut_ties),
        rbo_p=rbo_p or (None if inputs.candidates.runs is None else 0.9),
        sample_items=None if size is None else whole_number(size, "sample_items", least=_LEAST_SAMPLE),
        cutoff=None if degree.cutoff is None else number(degree.cutoff, "cutoff"),
    )


def _depths(k: object, inputs: Inputs) -> list[int | None]:
    if k is None:
        # A rescored list, a run, an engine's form and a search by keywords have no degree with whole lists.
        options = inputs.candidates
        is_mixed = options.runs is not None and (inputs.data is not None or options.scores is not None)
        is_mixed |= (
            inputs.text_search.is_asked
            or any(inputs.chunkings)
            or any(measure.form for measure in inputs.measures)
        )
        return [10] if is_mixed or str(options.preset).lower() == "compression" else [10, None]
    given = as_list(k.tolist() if isinstance(k, np.ndarray) else k)
    if not given:
        raise InputError("k is empty. Give at least one depth, such as 10 or 'all'.")
    refuse_past(MAX_DEPTHS, len(given), "depths", "One comparison")
    return list(dict.fromkeys(count_or_all(depth, "k") for depth in given))


def _check_candidates(experiment: Experiment, rules: AgreementRules) -> None:
    baseline = experiment.candidates[experiment.baseline]
    if len(experiment.systems) < 2:
        raise InputError(
            f"A comparison needs at least two {experiment.noun}, but there is only {baseline.name}."
        )
    if baseline.has_order and not have_degree(experiment.candidates, rules.least_finite)[experiment.baseline]:
        depth = baseline.max_depth or experiment.systems[experiment.baseline].longest_list(None)
        raise InputError(
            f"The baseline {baseline.name} has no degree beyond depth {depth}. "
            f"Use {as_option('k', '')}{depth} or less, or name another {as_option('baseline')}."
        )


def evaluate_candidates(
    inputs: Inputs, agreement: AgreementOptions, metrics: MetricOptions, client: Any = None
) -> Evaluation:
    threshold = fraction(agreement.threshold, "threshold")
    with open_experiment(replace(inputs, deepest=deepest_of(metrics, 10)), client) as experiment:
        ground_truth = read_ground_truth(experiment, inputs, metrics, is_needed=True)
        assert ground_truth
        return evaluate(experiment, *ground_truth, threshold, agreement.cut_ties)


def search_all(inputs: Inputs, k: int | str, cut_ties: bool, client: Any = None) -> SearchResults:
    depth = count_or_all(k, "k")
    with _one_system(replace(inputs, depth=depth or MAX_ITEMS, deepest=depth), client) as experiment:
        result = search(experiment, depth, cut_ties)
    settings = settings_of(inputs.queries, inputs.reading, data=inputs.data, seed=inputs.seed)
    settings |= settings_of(
        inputs.texts, inputs.models, inputs.text_search, inputs.chunks, runs=inputs.candidates.runs
    )
    return replace(result, settings={**settings, **result.settings})


def stream_search(
    inputs: Inputs, k: int | str, cut_ties: bool, write: Callable[[str], object]
) -> tuple[str, tuple[Note, ...]]:
    """Writes the run as it is found, and returns what was read and the notes."""
    depth = count_or_all(k, "k")
    with _one_system(replace(inputs, depth=depth or MAX_ITEMS, deepest=depth)) as experiment:
        return experiment.description, write_run(experiment, depth, cut_ties, write)


@contextmanager
def _one_system(inputs: Inputs, client: Any = None) -> Iterator[Experiment]:
    refuse_several_chunkings(inputs, "search")
    inputs = replace(inputs, wraps_in_place=True)
    has_no_vectors = inputs.text_search.bm25 and inputs.texts.texts is None
    runs = inputs.candidates.runs
    if inputs.candidates.measures is SEARCH_MEASURE and (
        inputs.models.model or has_no_vectors or runs is not None
    ):
        inputs = replace(inputs, candidates=CandidateOptions(runs=runs))
    with open_experiment(inputs, client) as experiment:
        if len(inputs.run_sources) == 1 and not (inputs.measures or inputs.text_search.bm25):
            # Any vectors only gave the queries, and the ids.
            experiment = replace(experiment, systems=experiment.systems[-1:])
        if len(experiment.systems) > 1:
            hint = (
                " For bm25 alone, give the texts in place of the vectors." if inputs.text_search.bm25 else ""
            )
            raise InputError(
                "A run holds one collection's results under one measure, but there are "
                f"{listed(experiment.names)}. Search once for each.{hint}"
            )
        yield experiment
