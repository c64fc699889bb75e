"""`compress`: an engine's forms with falling bytes, of which the smallest safe one is recommended."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

from rankwise.commands.compress.outcome import (
    FormRecommendation,
    FormResult,
    QualityTarget,
    Sizes,
    TrendPoint,
)
from rankwise.commands.compress.result import Compression
from rankwise.commands.compress.schedule import form_specs, rescoring_depths
from rankwise.commands.compress.search import FormSearch
from rankwise.commands.compress.sentences import Wording
from rankwise.commands.compress.trials import FormRunner
from rankwise.compute.lists import Lists
from rankwise.data.arrays import Floats, Ints
from rankwise.dataset.chunks import Chunks
from rankwise.dataset.dataset import Dataset
from rankwise.engines.form_registry import FORMS
from rankwise.engines.forms import BuildFailed, Setup
from rankwise.errors import InputError, Note
from rankwise.experiment.criterion import Criterion
from rankwise.experiment.data_checks import data_causes
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.quality.conclusion import grade_lists
from rankwise.experiment.recommendation import cheapest, doubts_among, most_rescored
from rankwise.experiment.relevance.judgments import GroundTruth
from rankwise.experiment.trial import Judge
from rankwise.measures.measure import parse_measure
from rankwise.reports.progress import progress

_SHARES_OF_THE_TREND = (100, 10)


@dataclass(frozen=True, kw_only=True)
class CompressionRules:
    """The options of `compress`, checked."""

    engine: str
    k: int
    target: float
    max_rescore: int
    margin: float | None


def compress(
    experiment: Experiment,
    rules: CompressionRules,
    truth: GroundTruth | None,
    documents: Dataset,
    chunks: Chunks | None,
) -> Compression:
    """Returns the trials of the forms of the experiment's one system, which must be an exact search.

    `truth` judges the `documents`. They are the experiment's own items, unless those are their `chunks`.
    """
    dataset = experiment.dataset
    forms = FORMS[rules.engine]
    k = rules.k
    dim = dataset.models[0].items.dim
    runner = FormRunner(experiment, k)
    exact = runner.system.candidate
    depths = rescoring_depths(k, min(rules.max_rescore, most_rescored(dataset.n_items)))
    specs = form_specs(rules.engine, forms, exact.name, dim)
    n_tests = sum(
        1 + len(depths) * each.quantizer.can_rescore for each in specs if not each.quantizer.obstacle
    )
    by_recall = Criterion("recall", rules.target, dataset.query_sample, experiment.seed, n_tests)
    criterion = _by_quality(runner, truth, documents, chunks, by_recall, rules.margin) if truth else by_recall
    sizes = Sizes(forms, dataset.n_items, dim, exact.cost.bytes or 0)
    search = FormSearch(runner, specs, depths, criterion, by_recall, sizes)
    with progress("Trying forms", 1) as advance:
        search.run(advance)
    quality = None
    if criterion.reference:
        quality = QualityTarget(
            criterion.metric, criterion.reference.mean(criterion.metric), -criterion.target
        )
    sample = criterion.sample_of(criterion.reference) if criterion.reference else dataset.query_sample
    wording = Wording(criterion, sample, rules.target, quality, k, sizes)

    @cache
    def recommend_form(form: FormResult) -> FormRecommendation:
        setup = Setup(parse_measure(form.name), dim, k, experiment.seed)
        trend = (*_trend(experiment, setup), TrendPoint(dataset.n_items, form.recall))
        return replace(wording.taken(form), code=forms.code(setup), trend=trend)

    def recommend(*, rescoring: bool) -> FormRecommendation:
        usable = [form for form in search.results if rescoring or not form.cost.rescored]
        smaller = [form for form in usable if sizes.saves_memory(form.candidate)]
        safe = sorted((form for form in smaller if form.safe), key=lambda form: -form.recall)
        if (at := cheapest([form.candidate for form in safe], range(len(safe)))) is not None:
            return recommend_form(safe[at])
        if usable and not smaller:
            return wording.none_smaller()
        names = {form.name for form in smaller}
        return wording.none_safe(smaller, [trial for trial in search.trials if trial.candidate.name in names])

    causes = data_causes(
        dataset, experiment.seed, (runner.exact.top, experiment.executor) if exact.name == "dot" else None
    )
    read = f"{dataset.description}; ground truth: {truth.description}" if truth else dataset.description
    return Compression(
        engine=rules.engine,
        engine_title=forms.title,
        engine_version=forms.version(),
        measure=exact.name,
        k=k,
        target=rules.target,
        n_items=dataset.n_items,
        n_queries=dataset.n_queries,
        original_bytes=sizes.original_bytes,
        quality=quality,
        forms=sorted(search.results, key=lambda form: (form.cost.bytes, form.name.partition("@rescore")[0])),
        skipped=list(search.skipped()),
        recommendation=recommend(rescoring=True),
        without_originals=recommend(rescoring=False),
        items_stand_in=dataset.query_items is not None,
        subject=f"{read}; {forms.library or forms.title} {forms.version()}",
        notes=(
            *(truth.notes if truth else ()),
            *experiment.notes,
            *(each.note for each in causes),
            *_notes(dataset, rules),
        ),
        settings=experiment.settings,
    )


def _by_quality(
    runner: FormRunner,
    truth: GroundTruth,
    documents: Dataset,
    chunks: Chunks | None,
    by_recall: Criterion,
    margin: float | None,
) -> Criterion:
    """Returns the criterion of being as good as exact search, and has the runner grade by it too.

    Ground truth that does not fit the vectors is refused, since by it the poorest form would lose nothing.
    """
    exact = chunks.to_documents(runner.exact.top) if chunks else runner.exact.top
    grading, graded = grade_lists(
        replace(runner.experiment, dataset=documents), truth, runner.k, {"exact": exact}
    )
    metric = graded.decisive.name
    if not graded.per_query[metric].any():
        raise InputError(
            f"Exact search finds nothing relevant in any top {runner.k}, so no loss could be seen. "
            "Check that the ids of the ground truth match those of the vectors."
        )
    if doubts := doubts_among(graded.notes):
        raise InputError(f"{doubts[0].message} Or leave the ground truth out, to judge forms by recall.")
    runner.judges.append(_DocumentJudge(grading.judge, chunks) if chunks else grading.judge)
    reference = runner.graded(runner.system.candidate, runner.exact.top)
    return replace(
        by_recall, metric=metric, target=-(graded.margin if margin is None else margin), reference=reference
    )


@dataclass(frozen=True)
class _DocumentJudge:
    """Grades a list of chunks by their documents."""

    judge: Judge
    chunks: Chunks

    def grade(self, queries: Ints, lists: Lists) -> Mapping[str, Floats]:
        return self.judge.grade(queries, self.chunks.to_documents(lists))


def _trend(experiment: Experiment, setup: Setup) -> Iterator[TrendPoint]:
    """Yields the form's recall on samples of the items. It is trained anew on each, as a user's would be."""
    spec = setup.measure.name.partition("@rescore")[0]
    depths = [setup.shortlist] if setup.shortlist else []
    for size in (experiment.dataset.n_items // share for share in _SHARES_OF_THE_TREND):
        if size > max(setup.k, setup.shortlist):
            try:
                trials = FormRunner(experiment.sampled(size), setup.k).run(spec, depths)
            except BuildFailed:
                raise
            except InputError:  # A sample may be too small to train on.
                continue
            yield TrendPoint(size, trials[-1].mean("recall"))


def _notes(dataset: Dataset, rules: CompressionRules) -> Iterator[Note]:
    if rules.max_rescore > max(rules.k, allowed := most_rescored(dataset.n_items)):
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
    yield Note(
        "exhaustive_search",
        f"Every item was searched, as the code does. {FORMS[rules.engine].index_remark} "
        "`rankwise audit` measures the loss.",
    )
