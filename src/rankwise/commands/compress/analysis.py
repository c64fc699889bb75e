"""The analysis behind `compress`: tries an engine's forms, and takes the smallest that are safe."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from rankwise.boundary.dataset import open_dataset
from rankwise.boundary.inputs import Inputs
from rankwise.checks import choice, fraction, whole_number
from rankwise.commands.compress.outcome import Answer, Graded, TrendPoint
from rankwise.commands.compress.quality import ndcg_scorer, quality_rule
from rankwise.commands.compress.result import Compression
from rankwise.commands.compress.safety import Safety
from rankwise.commands.compress.schedule import options_of, rescoring_depths
from rankwise.commands.compress.search import Search
from rankwise.commands.compress.sentences import Wording
from rankwise.commands.compress.sizes import Sizes
from rankwise.commands.compress.trials import Bench
from rankwise.compute.executor import Executor, local_executor
from rankwise.dataset.dataset import Dataset
from rankwise.engines.form_registry import FORMS
from rankwise.engines.forms import BuildFailed, Setup
from rankwise.errors import InputError, Note
from rankwise.experiment.advice import most_rescored
from rankwise.experiment.quality.grading_rules import check_truth
from rankwise.experiment.quality.ground_truth import GroundTruth, find_ground_truth
from rankwise.measures.forms import METRICS
from rankwise.measures.measure import Measure, parse_measure
from rankwise.options import CompressionOptions, settings_of
from rankwise.reports.progress import progress
from rankwise.wording import as_option, flag_of

_STAND_INS = 1_000
_SHARES_OF_THE_TREND = (100, 10)


def compress_vectors(inputs: Inputs, options: CompressionOptions) -> Compression:
    engine = choice(options.engine, "engine", tuple(FORMS))
    k = whole_number(options.k, "k")
    target = fraction(options.target, "target")
    most = whole_number(options.max_rescore, "max_rescore", least=0)
    margin = None if options.margin is None else fraction(options.margin, "margin")
    forms = FORMS[engine]
    seed = inputs.seed
    execution = inputs.execution
    version = forms.version()
    executor = local_executor(execution.threads, execution.memory)
    asked = None if options.measure is None else _metric(options.measure)
    dataset = _open(inputs, executor)
    if k >= dataset.list_length:
        raise InputError(
            f"{as_option('k', '')}{k:,} asks for all {dataset.list_length:,} items, which any form would "
            "find. Give the number of results that your application asks for."
        )
    measure = asked or _metric(dataset.default_measure)
    dim = dataset.models[0].items.dim
    truth = _ground_truth(dataset, inputs, margin, executor)
    bench = Bench(dataset, measure, k, seed, executor, ndcg_scorer(dataset, truth, k) if truth else None)
    depths = rescoring_depths(k, min(most, most_rescored(dataset.n_items)))
    candidates = options_of(engine, forms, measure.name, dim)
    n_tests = sum(
        1 + len(depths) * each.quantizer.can_rescore for each in candidates if not each.quantizer.obstacle
    )
    rule = quality_rule(bench, truth, margin) if truth else None
    safety = Safety(target, dataset.query_sample, n_tests, seed, rule)
    sizes = Sizes(forms, dataset.n_items, dim, bench.baseline.cost.bytes or 0)
    search = Search(bench, candidates, depths, safety, sizes)
    with progress("Trying forms", 1) as advance:
        search.run(advance)
    trials = search.trials
    graded = search.graded
    wording = Wording(forms, safety, k, sizes)
    notes = (*(truth.notes if truth else ()), *_notes(inputs, dataset, k, most), *wording.notes())

    @cache
    def answer_with(form: Graded) -> Answer:
        setup = Setup(parse_measure(form.name), dim, k, seed)
        trend = (*_trend(bench, setup), TrendPoint(dataset.n_items, form.recall))
        return replace(wording.taken(form), code=forms.code(setup), trend=trend)

    def answer(*, rescoring: bool) -> Answer:
        usable = [form for form in graded if rescoring or not form.cost.rescored]
        smaller = [form for form in usable if sizes.saves_memory(form)]
        if safe := [form for form in smaller if form.safe]:
            return answer_with(min(safe, key=lambda form: (form.cost.order, -form.recall)))
        if usable and not smaller:
            return wording.none_smaller()
        names = {form.name for form in smaller}
        return wording.none_safe(smaller, [trial for trial in trials if trial.name in names])

    settings = settings_of(
        options, inputs.queries, inputs.reading, inputs.models, data=inputs.data, seed=seed
    )
    given = inputs.truth
    settings |= settings_of(qrels=given.qrels, labels=given.labels, query_labels=given.query_labels)
    read = f"{dataset.description}; ground truth: {truth.description}" if truth else dataset.description
    return Compression(
        engine=engine,
        engine_title=forms.title,
        engine_version=version,
        measure=measure.name,
        k=k,
        target=target,
        n_items=dataset.n_items,
        n_queries=dataset.n_queries,
        original_bytes=sizes.original_bytes,
        quality=rule,
        forms=sorted(graded, key=lambda form: (form.cost.bytes, form.name.partition("@rescore")[0])),
        skipped=list(search.skipped()),
        recommendation=answer(rescoring=True),
        without_originals=answer(rescoring=False),
        items_stand_in=dataset.query_items is not None,
        subject=f"{read}; {forms.library or forms.title} {version}",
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
    if queries.ignore_identical_ids and dataset.query_items is None:
        dataset.same_id_items = dataset.item_ids.codes(dataset.query_ids.texts())
    return dataset


def _ground_truth(
    dataset: Dataset, inputs: Inputs, margin: float | None, executor: Executor
) -> GroundTruth | None:
    """Only what was asked for: labels that came with the data would change the meaning of "safe" unseen."""
    check_truth(truth := inputs.truth)
    if any(given is not None for given in (truth.qrels, truth.labels, truth.query_labels)):
        return find_ground_truth(dataset, truth, executor, inputs.seed)
    if margin is not None:
        raise InputError(
            f"{flag_of('margin')} is a loss of quality, so it needs {as_option('qrels')} or "
            f"{as_option('labels')}. See {as_option('target')}."
        )
    return None


def _trend(bench: Bench, setup: Setup) -> Iterator[TrendPoint]:
    """What a user with only a sample would see, so the form is trained anew on each."""
    spec = setup.measure.name.partition("@rescore")[0]
    depths = [setup.shortlist] if setup.shortlist else []
    for size in (bench.dataset.n_items // share for share in _SHARES_OF_THE_TREND):
        if size > max(setup.k, setup.shortlist):
            try:
                trials = bench.on(bench.dataset.sampled(size, setup.seed)).run(spec, depths)
            except BuildFailed:
                raise
            except InputError:  # A sample may be too small to train on.
                continue
            yield TrendPoint(size, float(trials[-1].recall.mean()))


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
