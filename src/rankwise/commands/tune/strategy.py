"""`tune`: indexes on growing samples, of which the fastest safe one that fits is recommended."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rankwise.commands.tune.forecast import MOST_GROWTH
from rankwise.commands.tune.result import IndexRecommendation, Tuning
from rankwise.commands.tune.search import IndexResult, IndexSearch
from rankwise.engines.builders.builder import Builder, Workload
from rankwise.errors import InputError, Note
from rankwise.experiment.criterion import Criterion
from rankwise.experiment.data_checks import data_causes
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.recommendation import cheapest
from rankwise.reports.progress import progress
from rankwise.wording import as_option, counted, duration_of, listed, rounded_down, size_of, two_digits

# Exact search needs no build and no tuning, and loses nothing. That is worth a little time.
_SMALL_COLLECTION = 5_000
_MS_FOR_EXACTNESS = 0.2


@dataclass(frozen=True, kw_only=True)
class TuningRules:
    """The options of `tune`, checked."""

    engine: str
    workload: Workload
    target: float
    for_items: int
    max_bytes: int | None
    deadline: float
    """By `time.monotonic`."""
    audit_options: str
    """What `audit` needs beside the address, to check the index."""


def tune(experiment: Experiment, builder: Builder, rules: TuningRules) -> Tuning:
    dataset = experiment.dataset
    max_bytes = rules.max_bytes or math.inf
    search = IndexSearch(
        experiment, builder, rules.workload, rules.for_items, rules.target, max_bytes, rules.deadline
    )
    with progress("Building indexes", 1) as advance:
        search.run(advance)
    results = search.results
    if not results:
        raise InputError(
            f"No index could be tried. {next(iter(search.skipped.values()))} Raise {as_option('minutes')}, "
            "or give fewer vectors."
        )
    chosen = _choose([each for each in results if each.safe and each.bytes <= max_bytes], rules.for_items)
    if search.gives_memory_alone:
        recommendation = IndexRecommendation(reason=_memory_alone(results, dataset.n_items, rules))
    elif chosen is None:
        recommendation = IndexRecommendation(reason=_why_none(results, search.criterion, rules))
    else:
        code = builder.code(chosen.recipe, chosen.settings, rules.workload)
        if not chosen.recipe.is_exact:
            code += (
                f"{builder.comment} Then check it on the whole collection:\n{builder.comment} "
                f"{_audit_command(builder, chosen, rules)}\n"
            )
        reason = _why(chosen, results, search.criterion, builder, rules)
        recommendation = IndexRecommendation(
            name=chosen.name,
            build=chosen.recipe.build,
            settings=chosen.settings,
            bytes=chosen.bytes,
            reason=reason,
            code=code,
        )
    untried = [Note("not_tried", f"{label}: {reason}") for label, reason in search.skipped.items()]
    if len(untried) > 3:
        untried = [
            Note(
                "not_tried",
                f"Not tried, or not on all the data: {listed(list(search.skipped), 20)}. "
                f"{untried[-1].message}",
            )
        ]
    return Tuning(
        engine=rules.engine,
        engine_title=builder.title,
        n_items=dataset.n_items,
        for_items=rules.for_items,
        n_queries=dataset.n_queries,
        k=rules.workload.k,
        target=rules.target,
        indexes=sorted(results, key=lambda each: (not each.safe, each.ms_median or 0, each.bytes)),
        chosen=chosen,
        recommendation=recommendation,
        items_stand_in=dataset.query_items is not None,
        subject=experiment.description,
        notes=(*untried, *(each.note for each in data_causes(dataset, experiment.seed)), *experiment.notes),
        settings=experiment.settings,
    )


def _choose(fitting: Sequence[IndexResult], for_items: int) -> IndexResult | None:
    # A forecast from a smaller sample counts only where the time allowed nothing better.
    most = max((each.measured_on for each in fitting if not each.recipe.is_exact), default=0)
    fitting = [each for each in fitting if each.recipe.is_exact or each.measured_on == most]
    if (at := cheapest([each.candidate for each in fitting], range(len(fitting)), by_time=True)) is None:
        return None
    exact = next((each for each in fitting if each.recipe.is_exact), None)
    if exact and (
        for_items <= _SMALL_COLLECTION
        or (exact.ms_median or 0) <= (fitting[at].ms_median or 0) + _MS_FOR_EXACTNESS
    ):
        return exact
    return fitting[at]


def _audit_command(builder: Builder, chosen: IndexResult, rules: TuningRules) -> str:
    settings = dict(chosen.settings)
    if chosen.recipe.build.get("type") == "bit":
        settings["rescore"] = settings["hnsw.ef_search"]
    flags = "".join(f" --set {name}={value}" for name, value in settings.items())
    return f"rankwise audit {builder.address} {rules.audit_options}{flags}"


def _why(
    chosen: IndexResult,
    results: Sequence[IndexResult],
    criterion: Criterion,
    builder: Builder,
    rules: TuningRules,
) -> str:
    k = rules.workload.k
    takes = (
        f"Forecast for {rules.for_items:,} items, from {chosen.measured_on:,}: it will take"
        if chosen.forecast
        else "It takes"
    )
    cost = f"{takes} {size_of(chosen.bytes)} of memory and {two_digits(chosen.ms_median or 0)} ms a query"
    if chosen.recipe.is_exact:
        return (
            f"{cost}, needs no build, and finds all of the {k:,} nearest items. "
            f"{_more_queries(results, criterion, chosen) or 'An index would save little.'}"
        )
    queries = counted(criterion.sample.n_distinct, "query")
    certainty = f"and {rounded_down(chosen.bound or 0, 3):.3f} at least" + (
        "" if chosen.forecast else f", with 95% confidence over {queries}"
    )
    exact = next((each for each in results if each.recipe.is_exact), None)
    against = f" Exact search would take about {two_digits(exact.ms_median or 0)} ms." if exact else ""
    return (
        f"{cost}, and {duration_of(chosen.build_seconds or 0)} to build. Its recall of the exact top {k:,} "
        f"{'should be' if chosen.forecast else 'is'} {chosen.recall:.3f}, {certainty}.{against} "
        f"{builder.memory_remark}"
    ).strip()


def _more_queries(results: Sequence[IndexResult], criterion: Criterion, exact: IndexResult | None) -> str:
    """Returns why no index is taken, unless one is safe and merely saves too little."""
    if any(each.safe for each in results if each is not exact and not each.recipe.is_exact):
        return ""
    hopeful = [each.trial for each in results if each.trial and (each.recall or 0) >= criterion.target]
    if not hopeful:
        return f"No index that was tried reaches a recall of {criterion.target:g}."
    more = criterion.sample.how_many(criterion.queries_needed(hopeful))
    return (
        f"{counted(criterion.sample.n_distinct, 'query')} cannot show that an index reaches "
        f"{criterion.target:g}: {more}."
    )


def _why_none(results: Sequence[IndexResult], criterion: Criterion, rules: TuningRules) -> str:
    max_bytes = rules.max_bytes or math.inf
    marked = {True: " (a forecast)", False: ""}
    sentences = []
    if safe := [each for each in results if each.safe]:
        smallest = min(safe, key=lambda each: each.bytes)
        sentences.append(
            f"The smallest that reaches {rules.target:g} is {smallest.name}, with "
            f"{size_of(smallest.bytes)}{marked[smallest.forecast]}."
        )
    if fitting := [each for each in results if each.bytes <= max_bytes]:
        best = max(fitting, key=lambda each: each.recall or 0)
        sentences.append(
            f"Of those that fit, {best.name} comes nearest, with a recall of {best.recall:.3f} in "
            f"{size_of(best.bytes)}{marked[best.forecast]}."
        )
        sentences += [_more_queries(fitting, criterion, None)] * ((best.recall or 0) >= rules.target)
    else:
        smallest = min(results, key=lambda each: each.bytes)
        sentences.append(
            f"The smallest of all, {smallest.name}, takes "
            f"{size_of(smallest.bytes)}{marked[smallest.forecast]}."
        )
    return " ".join(sentences)


def _memory_alone(results: Sequence[IndexResult], n_items: int, rules: TuningRules) -> str:
    least, most = (size_of(pick(each.bytes for each in results)) for pick in (min, max))
    return (
        f"{rules.for_items:,} items are over {MOST_GROWTH} times the {n_items:,} at hand, so only memory is "
        f"forecast: from {least} to {most}. For settings, give at least "
        f"{-(-rules.for_items // MOST_GROWTH):,} vectors."
    )
