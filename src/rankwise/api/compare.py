"""`rw.compare`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from rankwise.analyses.agreement.examples import Example, Faces, pick_examples
from rankwise.analyses.agreement.measuring import Question, measure_agreement
from rankwise.analyses.agreement.outcome import Agreement
from rankwise.analyses.retrieval.cautions import few_queries
from rankwise.api.arguments import options_among
from rankwise.api.comparison import Comparison
from rankwise.api.grading import GradingOptions, prepare_grading
from rankwise.api.reasons import Reasons, advice_for
from rankwise.api.sources import Source, SourceOptions, open_source
from rankwise.checks import as_list, count_or_all, fraction, whole_number
from rankwise.compute.discordance import Penalties
from rankwise.compute.executor import Executor, open_executor
from rankwise.data.arrays import Ints
from rankwise.errors import InputError, Note
from rankwise.io.texts import read_texts
from rankwise.limits import MAX_DEPTHS, refuse_past
from rankwise.options import described
from rankwise.stats.verdicts import Verdict, recommend_by_agreement

_LEAST_SAMPLE = 50


def compare(
    data: Any = None,
    measures: Any = None,
    *,
    preset: str | None = None,
    queries: Any = None,
    n_queries: int | str | None = None,
    k: int | str | Sequence[int | str] | None = None,
    threshold: float = 0.9,
    baseline: Any = None,
    p: float = 0.5,
    p_missing: float = 1.0,
    cut_ties: bool = False,
    sample_items: int | None = None,
    runs: Any = None,
    scores: Any = None,
    rbo_p: float | None = None,
    ids: Any = None,
    query_ids: Any = None,
    column: str | None = None,
    id_column: str | None = None,
    features: str | None = None,
    texts: Any = None,
    query_texts: Any = None,
    qrels: Any = None,
    truth: Any = None,
    truth_k: int = 10,
    labels: Any = None,
    query_labels: Any = None,
    metrics: str | Sequence[str] | None = None,
    ties: str | None = None,
    min_grade: float = 1,
    margin: float | None = None,
    per_query: bool = False,
    curves: bool | Literal["auto"] = False,
    at_precision: float | None = None,
    at_recall: float | None = None,
    at_fpr: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    client: Any = None,
) -> Comparison:
    """Which measures give the same search results on these vectors, why, and which to take.

    Args:
        data: Vectors, one a row: an array, a data frame, a file or a folder. A list or a dict of several
            holds the same items under several models.
        measures: Specs such as "cosine@int8", or functions; a dict names them. Default: the common preset.
        preset: common, classic, compression, histogram or sets. `measures` are added to it.
        queries: Query vectors, one set for each model. Without them, items are drawn as queries.
        n_queries: How many items to draw, or "all". Default: 200.
        k: One depth or several, where "all" is whole lists. Default: 10 and "all"; for compression, 10.
        threshold: The degree from which two measures count as the same.
        baseline: What the others are held against. Default: the first, or cosine in a preset.
        p: The penalty for a pair that is tied in one list only.
        p_missing: The penalty for a pair of which one list holds neither item.
        cut_ties: Cut lists at exactly k, earlier rows first, instead of keeping a tie across rank k whole.
        sample_items: Estimate whole-list degrees from so many items. A top k stays exact.
        runs: Instead of `data`: run files or nested dicts, in a list or in a dict by name.
        scores: Instead of `data`: queries × items matrices, larger first, in a list or in a dict by name.
        rbo_p: Gives rank-biased overlap too, with this persistence. Default: 0.9 for runs, else none.
        ids, query_ids: A file or a sequence. Default: the id column, or row numbers from 0.
        column, id_column: Where a table holds its vectors and its ids, if that is not plain.
        features: For a folder of images: color, pixels or hog.
        texts, query_texts: What the report shows for each id: a file, a sequence or a dict.
        qrels, truth, truth_k, labels, query_labels, metrics, ties, min_grade, margin, per_query, curves,
            at_precision, at_recall, at_fpr: Ground truth, as for `evaluate`, whose result is then included.
        seed: Makes every random draw repeatable.
        threads: Default: all cores.
        memory: Working memory, such as "512MB". Default: "2GB".
        scheduler, client: Run on a Dask cluster, by its address or through a `distributed.Client`.
    """
    given = locals()
    question = Question(
        depths=_depths(k, preset),
        threshold=fraction(threshold, "threshold"),
        penalties=Penalties(fraction(p, "p"), fraction(p_missing, "p_missing")),
        cut_ties=bool(cut_ties),
        rbo_p=_persistence(rbo_p, default=None if runs is None else 0.9),
        sample_items=None
        if sample_items is None
        else whole_number(sample_items, "sample_items", least=_LEAST_SAMPLE),
        seed=whole_number(seed, "seed", least=0),
    )
    source_options = options_among(
        SourceOptions, {**given, "sample_items": question.sample_items, "depth": question.least_finite or 10}
    )
    with open_executor(threads, memory, scheduler, client) as executor:
        source = open_source(source_options, executor)
        return _compared(source, question, options_among(GradingOptions, given), executor, texts, query_texts)


def _depths(k: object, preset: str | None) -> list[int | None]:
    default: list[object] = [10] if str(preset).lower() == "compression" else [10, "all"]
    given = default if k is None else as_list(k.tolist() if isinstance(k, np.ndarray) else k)
    if not given:
        raise InputError("k is empty. Give at least one depth, such as 10 or 'all'.")
    refuse_past(MAX_DEPTHS, len(given), "depths", "One comparison")
    return list(dict.fromkeys(count_or_all(depth, "k") for depth in given))


def _persistence(rbo_p: float | None, default: float | None) -> float | None:
    if rbo_p is not None and fraction(rbo_p, "rbo_p") in (0, 1):
        raise InputError(f"rbo_p must lie between 0 and 1, not {rbo_p}.")
    return rbo_p or default


def _compared(
    source: Source,
    question: Question,
    options: GradingOptions,
    executor: Executor,
    texts: Any,
    query_texts: Any,
) -> Comparison:
    rankings, noun = source.rankings, source.noun
    if len(rankings.candidates) < 2:
        raise InputError(f"A comparison needs at least two {noun}, but there is only {rankings.names[0]}.")
    if None not in question.depths or (question.sample_items or 0) >= len(rankings.item_ids) - 1:
        question = replace(question, sample_items=None)
    _refuse_short_baseline(source, question)
    grading = prepare_grading(
        source, options, executor, seed=question.seed, cut_ties=question.cut_ties,
        whole_lists=None in question.exact_depths,
    )  # fmt: skip
    reasons = Reasons(source, question.least_finite, question.cut_ties)
    # With a sample and no top k, nothing may make a pass over the whole collection for a note's sake.
    explaining = reasons.reducers if question.exact_depths else []
    others = [*explaining, *(grading.reducers if grading else [])]
    measured, results = measure_agreement(rankings, source.baseline, question, others, executor)
    findings = reasons.finish(results[: len(explaining)], measured.depths)
    found = Agreement(
        candidates=rankings.candidates,
        baseline=source.baseline,
        n_items=len(rankings.item_ids),
        n_queries=len(rankings.query_ids),
        threshold=question.threshold,
        depths=measured.depths,
        marks=findings.marks,
        curve=measured.curve,
        lengths=measured.lengths,
    )
    evaluation = grading.finish(results[len(explaining) :], found.verdicts) if grading else None
    if evaluation:
        verdicts, recommendation = evaluation.verdicts, evaluation.recommendation
    else:
        paired = zip(rankings.candidates, found.verdicts, strict=True)
        verdicts = tuple(Verdict(each.name, agreement, None, each.bytes) for each, agreement in paired)
        recommendation = recommend_by_agreement(rankings.candidates, verdicts, source.baseline)
    examples = []
    if measured.first_results:
        relevant = grading.relevant if grading else None
        examples = pick_examples(found, measured.with_baseline, measured.first_results, relevant)
    notes = evaluation.notes if evaluation else few_queries(found.n_queries)
    return Comparison(
        verdicts=verdicts,
        recommendation=recommendation,
        evaluation=evaluation,
        notes=tuple(dict.fromkeys([*findings.notes, *notes, *_sampling(question, found), *source.notes])),
        settings={
            **source.settings,
            **_settings(question),
            **(evaluation.settings if evaluation else {}),
            "texts": described(texts),
            "query_texts": described(query_texts),
        },
        _agreement=found,
        _advice=advice_for(source, recommendation),
        _subject=evaluation._subject if evaluation else source.subject,
        _noun=noun,
        _examples=examples,
        _faces=_faces(source, examples, texts, query_texts),
    )


def _refuse_short_baseline(source: Source, question: Question) -> None:
    baseline = source.rankings.candidates[source.baseline]
    if not baseline.reaches(question.least_finite):
        raise InputError(
            f"The baseline {baseline.name} has no degree beyond depth {baseline.reach}. "
            f"Use -k {baseline.reach} or less, or name another --baseline."
        )


def _sampling(question: Question, found: Agreement) -> Iterator[Note]:
    if question.sample_items:
        yield Note(
            "sampled_items",
            f"Whole-list degrees come from {question.sample_items:,} of the {found.n_items:,} items. "
            "Their intervals include that sampling.",
        )


def _settings(question: Question) -> dict[str, Any]:
    return {
        "k": [depth or "all" for depth in question.depths],
        "threshold": question.threshold,
        "p": question.penalties.tied,
        "p_missing": question.penalties.missing,
        "cut_ties": question.cut_ties,
        "rbo_p": question.rbo_p,
    }


def _faces(source: Source, examples: Sequence[Example], texts: Any, query_texts: Any) -> tuple[Faces, Faces]:
    """Of the queries and of the items, with only the texts that the examples show."""
    rankings, own = source.rankings, source.rankings.own_items
    asked = np.array([example.query for example in examples], dtype=np.int64)
    shown = np.concatenate(
        [asked[:0] if own is None else own[asked], *(c for each in examples for c in each.codes)]
    )
    picture = source.items.thumbnail if source.items else None
    items = _with_texts(Faces(rankings.item_ids, source.labels, picture), texts, shown)
    queries = Faces(
        rankings.query_ids, source.query_labels, source.queries.thumbnail if source.queries else None
    )
    if own is not None:
        queries = replace(
            queries, texts=items.texts, thumbnail=picture and (lambda query: picture(int(own[query])))
        )
    return _with_texts(queries, query_texts, asked), items


def _with_texts(faces: Faces, texts: Any, codes: Ints) -> Faces:
    if texts is None:
        return faces
    return replace(faces, texts=read_texts(texts, faces.ids, faces.ids.texts(np.unique(codes))))
