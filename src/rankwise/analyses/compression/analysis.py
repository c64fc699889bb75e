"""The analysis behind `compress`: tries an engine's forms, and takes the smallest that are safe."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np

from rankwise.analyses.advice import doubts_among, most_rescored, withheld
from rankwise.analyses.compression.outcome import Answer, Graded, Skipped, TrendPoint
from rankwise.analyses.compression.result import Compression
from rankwise.analyses.compression.safety import QualityRule, Safety
from rankwise.analyses.compression.schedule import Option, Schedule, Standing, options_of, rescoring_depths
from rankwise.analyses.compression.sentences import Wording
from rankwise.analyses.compression.trials import Bench, Trial
from rankwise.analyses.retrieval.grading_rules import check_truth
from rankwise.analyses.retrieval.ground_truth import GroundTruth, find_ground_truth
from rankwise.analyses.retrieval.hits import HitFinder
from rankwise.analyses.retrieval.metrics import parse_metric
from rankwise.analyses.retrieval.per_query import MetricScorer
from rankwise.analyses.retrieval.quality import default_margin
from rankwise.checks import choice, fraction, whole_number
from rankwise.compute.executor import Executor, local_executor
from rankwise.engines.form_registry import FORMS
from rankwise.engines.forms import Setup
from rankwise.errors import InputError, Note
from rankwise.measures.forms import METRICS
from rankwise.measures.measure import Measure, parse_measure
from rankwise.options import CompressionOptions, settings_of
from rankwise.rankers.dataset import Dataset
from rankwise.rankers.inputs import Inputs
from rankwise.rankers.opening import open_dataset
from rankwise.render.progress import progress

_STAND_INS = 1_000
# Items × dimensions from which every form takes long enough to be skipped where it cannot win.
_MANY_VALUES = 2_000_000
_SHARES_OF_THE_TREND = (100, 10)


def compress_vectors(inputs: Inputs, options: CompressionOptions) -> Compression:
    engine = choice(options.engine, "engine", tuple(FORMS))
    k, target = whole_number(options.k, "k"), fraction(options.target, "target")
    most = whole_number(options.max_rescore, "max_rescore", least=0)
    margin = None if options.margin is None else fraction(options.margin, "margin")
    forms, seed, execution = FORMS[engine], inputs.seed, inputs.execution
    version, executor = forms.version(), local_executor(execution.threads, execution.memory)
    asked = None if options.measure is None else _metric(options.measure)
    dataset = _open(inputs, executor)
    measure, dim = asked or _metric(dataset.default_measure), dataset.models[0].items.dim
    truth = _ground_truth(dataset, inputs, margin, executor)
    bench = Bench(dataset, measure, k, seed, executor, _scorer(dataset, truth, k) if truth else None)
    depths = rescoring_depths(k, min(most, most_rescored(dataset.n_items)))
    candidates = options_of(engine, forms, measure.name, dim)
    n_tests = sum(1 + len(depths) * each.offer.can_rescore for each in candidates if not each.offer.obstacle)
    rule = _quality_rule(bench, truth, k, margin) if truth else None
    safety = Safety(target, dataset.query_sample, n_tests, seed, rule)
    trials, graded, skipped = _search(bench, candidates, depths, safety, measure.name)
    wording = Wording(forms, safety, k, dataset.n_items, bench.baseline.cost.bytes or 0)
    notes = (*(truth.notes if truth else ()), *_notes(inputs, dataset, k, most), *wording.notes())

    @cache
    def answer_with(form: Graded) -> Answer:
        setup = Setup(parse_measure(form.name), dim, k, seed)
        trend = (*_trend(dataset, measure, setup, executor), TrendPoint(dataset.n_items, form.recall))
        return replace(wording.taken(form, setup), code=forms.code(setup), trend=trend)

    def answer(*, rescoring: bool) -> Answer:
        if doubts := doubts_among(notes):
            return Answer(measure=None, reason=withheld(doubts).reason)
        usable = [form for form in graded if rescoring or not form.cost.rescored]
        if safe := [form for form in usable if form.safe]:
            return answer_with(min(safe, key=lambda form: (form.cost.order, -form.recall)))
        names = {form.name for form in usable}
        return wording.none_safe(usable, [trial for trial in trials if trial.name in names])

    settings = settings_of(
        options, inputs.queries, inputs.reading, inputs.models, data=inputs.data, seed=seed
    )
    given = inputs.truth
    settings |= settings_of(qrels=given.qrels, labels=given.labels, query_labels=given.query_labels)
    return Compression(
        engine=engine,
        engine_title=forms.title,
        engine_version=version,
        measure=measure.name,
        k=k,
        target=target,
        n_items=dataset.n_items,
        n_queries=dataset.n_queries,
        original_bytes=wording.original_bytes,
        quality=rule,
        forms=sorted(graded, key=lambda form: (form.cost.bytes, form.name.partition("@rescore")[0])),
        skipped=skipped,
        recommendation=answer(rescoring=True),
        without_originals=answer(rescoring=False),
        items_stand_in=dataset.own_items is not None,
        subject=f"{dataset.description}; ground truth: {truth.description}" if truth else dataset.description,
        notes=notes,
        settings={**settings, "measure": measure.name},
    )


def _metric(spec: str) -> Measure:
    if (measure := parse_measure(spec)).name not in METRICS:
        raise InputError(
            f"compress takes cosine, dot or l2, with no steps, not {measure.name}. "
            "`rankwise compare` takes any spec."
        )
    return measure


def _open(inputs: Inputs, executor: Executor) -> Dataset:
    if inputs.data is None:
        raise InputError("There is nothing to compress. Give vectors (DATA).")
    queries = inputs.queries
    wanted = _STAND_INS if queries.n_queries is None else queries.n_queries
    dataset = open_dataset(replace(inputs, queries=replace(queries, n_queries=wanted)), executor)
    if len(dataset.models) > 1:
        raise InputError("compress takes one model's vectors. `rankwise compare` takes several.")
    if queries.ignore_identical_ids and dataset.own_items is None:
        dataset.dropped_items = dataset.item_ids.codes(dataset.query_ids.texts())
    return dataset


def _ground_truth(
    dataset: Dataset, inputs: Inputs, margin: float | None, executor: Executor
) -> GroundTruth | None:
    """Only what was asked for: labels that came with the data would change the meaning of "safe" unseen."""
    check_truth(truth := inputs.truth)
    if any(given is not None for given in (truth.qrels, truth.labels, truth.query_labels)):
        return find_ground_truth(dataset, truth, executor, inputs.seed)
    if margin is not None:
        raise InputError("--margin is a loss of quality, so it needs --qrels or --labels. See --target.")
    return None


def _scorer(dataset: Dataset, truth: GroundTruth, k: int) -> MetricScorer:
    finder = HitFinder(truth.judgments, dataset.item_ids, dataset.list_length)
    return MetricScorer(finder, [parse_metric(f"ndcg@{k}")], "mean", cut_ties=True)


def _quality_rule(bench: Bench, truth: GroundTruth, k: int, margin: float | None) -> QualityRule:
    exact = np.asarray(bench.baseline.quality)
    if not exact.any():
        raise InputError(
            f"Exact search finds nothing relevant in any top {k}, so no loss could be seen. "
            "Check that the ids of the ground truth match those of the vectors."
        )
    sample = bench.dataset.query_sample.take(
        np.flatnonzero(truth.judgments.judged[: bench.dataset.n_queries])
    )
    return QualityRule(f"ndcg@{k}", exact, sample, default_margin(exact.mean()) if margin is None else margin)


def _search(
    bench: Bench, options: Sequence[Option], depths: Sequence[int], safety: Safety, metric: str
) -> tuple[list[Trial], list[Graded], list[Skipped]]:
    def standing(trials: Sequence[Trial], safe: Sequence[bool]) -> Standing:
        return Standing(trials[0].cost.bytes or 0, safe[0], any(safe))

    @cache
    def ceiling(prefix: str) -> Standing | None:
        trials = [] if prefix == metric else bench.run(prefix, depths[-1:])
        return standing(trials, safety.look_safe(trials)) if trials else None

    items = bench.dataset.models[0].items
    schedule = Schedule(options, items.n * items.dim >= _MANY_VALUES, ceiling)
    reasons = {option: f"{option.offer.obstacle}." for option in options if option.offer.obstacle}
    known: dict[Option, Standing | None] = dict.fromkeys(reasons)
    tried: dict[Option, list[Trial]] = {}
    graded: dict[str, Graded] = {}
    with progress("Trying forms", 1) as advance:
        done = 0.0
        # The guesses that steer the search give way to real bounds, which may call for more forms.
        while schedule.next(known):
            while option := schedule.next(known):
                try:
                    tried[option] = trials = bench.run(
                        option.name, depths if option.offer.can_rescore else ()
                    )
                    known[option] = standing(trials, safety.look_safe(trials))
                except InputError as error:
                    known[option], reasons[option] = None, str(error)
                advance(share := (1 - done) / (1 + schedule.n_left(known)))
                done += share
            graded = {form.name: form for form in safety.grade(list(chain(*tried.values())))}
            for option, trials in tried.items():
                known[option] = standing(trials, [graded[trial.name].safe for trial in trials])
    for option in options:
        if option not in known:
            rescored, alone = schedule.obstacles(option, known)
            both = alone if rescored == alone else f"rescored, {rescored}; alone, {alone}"
            reasons[option] = f"Slow, and cannot win: {both}."
    skipped = [Skipped(option.name, reasons[option]) for option in options if option in reasons]
    return list(chain(*tried.values())), list(graded.values()), skipped


def _trend(dataset: Dataset, measure: Measure, setup: Setup, executor: Executor) -> Iterator[TrendPoint]:
    """What a user with only a sample would see, so the form is trained anew on each."""
    spec, depths = setup.measure.name.partition("@rescore")[0], [setup.shortlist] if setup.shortlist else []
    for size in (dataset.n_items // share for share in _SHARES_OF_THE_TREND):
        if size > max(setup.k, setup.shortlist):
            # A sample may be too small to train on.
            with suppress(InputError):
                bench = Bench(dataset.sampled(size, setup.seed), measure, setup.k, setup.seed, executor)
                yield TrendPoint(size, float(bench.run(spec, depths)[-1].recall.mean()))


def _notes(inputs: Inputs, dataset: Dataset, k: int, most: int) -> Iterator[Note]:
    was_asked = inputs.queries.n_queries is not None
    yield from (note for note in dataset.notes if was_asked or note.code != "n_queries_ignored")
    if most > max(k, allowed := most_rescored(dataset.n_items)):
        yield Note(
            "rescores_much",
            f"No form rescores more than {allowed:,} items, a tenth of the collection. "
            "Beyond that, searching the originals costs little more.",
        )
    if (n_distinct := dataset.query_sample.n_distinct) < dataset.n_queries:
        yield Note(
            "duplicate_queries",
            f"Only {n_distinct:,} of the {dataset.n_queries:,} queries differ from each other. Copies "
            "count once in bounds, and every time in means.",
        )
