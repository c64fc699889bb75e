"""`audit`: one live index against exact search, under each filter, with rising search settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.commands.audit import diagnoses
from rankwise.commands.audit.advice import Adviser
from rankwise.commands.audit.causes import VOID_ADVICE, Embedder, causes_in_data, causes_in_index
from rankwise.commands.audit.changes import check_rows
from rankwise.commands.audit.examples import worst_queries
from rankwise.commands.audit.outcome import Advice, Case, SearchQuality
from rankwise.commands.audit.result import AuditResult
from rankwise.commands.audit.sweep import SettingsTrial, best_of, sweep
from rankwise.commands.audit.trials import CaseTrial
from rankwise.data.arrays import Array
from rankwise.errors import DOUBTFUL_IDS, InputError, Note
from rankwise.experiment.criterion import Criterion
from rankwise.experiment.data_checks import Cause
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.neighbours import ExactNeighbours, exact_neighbours
from rankwise.experiment.quality.conclusion import grade_lists
from rankwise.experiment.recommendation import doubts_among
from rankwise.experiment.relevance.judgments import GroundTruth
from rankwise.measures.fitting import fit_measures
from rankwise.measures.measure import Measure, parse_measure
from rankwise.systems.exact.system import ExactSystem
from rankwise.systems.index import IndexSystem
from rankwise.systems.live_index import LiveIndex
from rankwise.wording import as_code, counted


@dataclass(frozen=True, kw_only=True)
class AuditRules:
    """The options of `audit`, checked."""

    measure: Measure
    is_measure_meant: bool
    """Whether the user named it, so that it is no accident."""
    filters: Sequence[str]
    target: float
    embedder: Embedder | None
    tune_command: str | None
    """None if `tune` cannot build in this engine."""


def audit(experiment: Experiment, rules: AuditRules, truth: GroundTruth | None) -> AuditResult:
    """Returns the audit of the experiment's one system, which must be a live index."""
    system, index = _live(experiment)
    dataset = experiment.dataset
    store = index.store
    measure = rules.measure
    masks = [_allowed(index, where) for where in rules.filters]
    exact = _exact_neighbours(experiment, measure, system.k, masks)
    ceiling = None
    if measure.name != (built_for := parse_measure(store.index.measure)).name:
        (perfect,) = _exact_neighbours(experiment, built_for, system.k)
        ceiling = float(exact[0].grade(np.arange(dataset.n_queries), perfect.top)["recall"].mean())
    by_filter = dict(zip([None, *rules.filters], exact, strict=True))
    checks_lengths = measure.name == "dot" and not rules.is_measure_meant
    in_data, check_notes = causes_in_data(
        experiment, index, exact[0], rules.embedder, checks_lengths=checks_lengths
    )
    cases, recommendation, causes, change_notes = _measure(experiment, by_filter, in_data, rules, ceiling)
    examples, text_notes = worst_queries(cases, dataset, store)
    quality, quality_notes = _grade_answers(experiment, truth, cases[0], system.k) if truth else ((), ())
    notes = [
        *(each.note for each in causes),
        *diagnoses.index_notes(store.index, measure.name, ceiling),
        *diagnoses.case_notes(cases, system.k),
        *(change_notes or diagnoses.unknown_ids(index.unknown_ids)),
        *check_notes,
        *dataset.notes,
        *quality_notes,
        *text_notes,
    ]
    return AuditResult(
        engine=store.engine,
        measure=measure.name,
        index=store.index,
        n_items=dataset.n_items,
        n_queries=dataset.n_queries,
        k=system.k,
        target=rules.target,
        causes=causes,
        cases=cases,
        recommendation=recommendation,
        faults=diagnoses.faults_among(notes, store.index, ceiling),
        quality=quality,
        examples=examples,
        has_drawn_queries=dataset.query_items is not None,
        subject=f"{dataset.description}; {store.index.description or 'no index'}",
        notes=tuple(notes),
        settings={},
    )


def _live(experiment: Experiment) -> tuple[IndexSystem, LiveIndex]:
    (system,) = experiment.systems
    assert isinstance(system, IndexSystem) and isinstance(system.index, LiveIndex)
    return system, system.index


def _allowed(index: LiveIndex, where: str) -> Array:
    """Returns, for each item, whether the filter lets it through."""
    allowed = index.matching(where)
    # An item that stands in for a query cannot be its own answer.
    if (count := int(allowed.sum())) <= (index.dataset.query_items is not None):
        rows = counted(count, "row")
        raise InputError(
            f"The filter {as_code(where)} lets {rows} with a vector through, which is too few to audit."
        )
    return allowed


def _exact_neighbours(
    experiment: Experiment, measure: Measure, k: int, masks: Sequence[Array] = ()
) -> list[ExactNeighbours]:
    (model,) = experiment.dataset.models
    system = ExactSystem(measure.name, model, fit_measures([measure], model.items, experiment.seed)[0])
    return exact_neighbours(system, experiment.dataset, k, experiment.executor, masks)


def _measure(
    experiment: Experiment,
    exact: Mapping[str | None, ExactNeighbours],
    causes: Sequence[Cause],
    rules: AuditRules,
    ceiling: float | None,
) -> tuple[tuple[Case, ...], Advice, tuple[Cause, ...], list[Note]]:
    """Returns a case for each filter in `exact`, the advice, all causes, and a note if rows changed
    meanwhile.
    """
    target = rules.target
    system, index = _live(experiment)
    seed = experiment.seed
    store = index.store
    dataset = index.dataset
    plain, for_filters = (
        store.settings_to_try(index.limit(system.k), system.settings.values, is_filtered)
        if store.index.description
        else []
        for is_filtered in (False, True)
    )
    # Every setting that may be tried counts, so that no bound gains from when the sweep stops. Cases do not:
    # a recommendation is wrong if one case misses the target, and that case's bound must then be wrong.
    n_tests = 1 + max(sum(map(len, series)) for series in (plain, for_filters))
    criterion = Criterion("recall", target, dataset.query_sample, seed, n_tests)
    # Shuffled, since a file's first queries are often alike.
    order = np.random.default_rng(seed).permutation(dataset.n_queries)
    first = SettingsTrial(
        [
            CaseTrial(
                system.with_settings(replace(system.settings, where=where)), neighbours, criterion, order
            )
            for where, neighbours in exact.items()
        ]
    )
    first.finish()
    current = [case.result for case in first.cases]
    # Where not even a perfect index would reach the target, a low recall says nothing of this one.
    attainable = target if ceiling is None or ceiling >= target else 0
    causes = (*causes_in_index(index, current[0], exact[None], attainable, seed), *causes)
    codes = {each.code for each in causes}
    has_ids_right = DOUBTFUL_IDS not in codes
    if index.unknown_ids and has_ids_right:  # A refusal should come before the sweep.
        check_rows(index, exact, current)
    # Row-level security and views filter too, and only their short lists show it.
    is_filtered = len(exact) > 1 or current[0].short > 0
    tried = sweep(first, (for_filters if is_filtered else plain) if codes.isdisjoint(VOID_ADVICE) else [])
    best = [case.result for case in best_of(tried, target).cases]
    notes = check_rows(index, exact, current, best) if has_ids_right else []
    adviser = Adviser(
        store,
        system.k,
        criterion,
        ceiling,
        list(exact),
        current,
        best,
        has_swept=len(tried) > 1,
        causes=causes,
        tune_command=rules.tune_command,
    )
    with store.asking("search"):
        cases = tuple(
            Case(
                where,
                dataset.n_items if neighbours.allowed is None else int(neighbours.allowed.sum()),
                current[at],
                sweep=tuple(each.cases[at].result for each in tried[1:]),
                chosen=best[at] if adviser.reaches(at) else None,
                recommendation=adviser.for_case(at),
            )
            for at, (where, neighbours) in enumerate(exact.items())
        )
        return cases, adviser.for_all(), causes, notes


def _grade_answers(
    experiment: Experiment, truth: GroundTruth, case: Case, k: int
) -> tuple[tuple[SearchQuality, ...], tuple[Note, ...]]:
    """Returns the quality of exact search, of the current settings and of any advised ones, and the notes."""
    lists = {"exact": case.current.exact, "current": case.current.lists}
    if case.chosen and case.chosen is not case.current:
        lists["recommended"] = case.chosen.lists
    _, graded = grade_lists(experiment, truth, k, lists)
    metric = graded.decisive.name
    rows = zip(lists, graded.metrics[metric].mean.tolist(), graded.differences, strict=True)
    # By judgments that do not fit the vectors, any index is as good as exact search, or better.
    in_doubt = bool(doubts_among(graded.notes))
    qualities = (
        SearchQuality(
            name, metric, mean, gap.bound, "undecided" if in_doubt and name != "exact" else gap.quality
        )
        for name, mean, gap in rows
    )
    return tuple(qualities), graded.notes
