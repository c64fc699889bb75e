"""Turns qrels, class labels or exact neighbours into judgments on a dataset's queries and items."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, product
from pathlib import Path

import numpy as np

from rankwise.boundary.golden_set import match_golden_set
from rankwise.boundary.runs import chunk_hint, doubts_about_ids
from rankwise.compute.executor import Executor
from rankwise.compute.lists import spans
from rankwise.data.arrays import Array, Ints
from rankwise.data.collection import Collection, Corpus
from rankwise.data.ids import Ids
from rankwise.data.pairs import Keys, RowNumbers, ScoredPairs, some_of
from rankwise.dataset.dataset import Dataset
from rankwise.dataset.golden_set import GoldenSet
from rankwise.dataset.judgment_file import is_judgment_file
from rankwise.dataset.readers.runs.reading import read_qrels
from rankwise.errors import InputError, Note
from rankwise.experiment.neighbours import exact_neighbours
from rankwise.experiment.quality.cautions import some_queries
from rankwise.experiment.relevance.evidence import Evidence
from rankwise.experiment.relevance.judgments import Classes, Grades, GroundTruth, Judgments
from rankwise.measures.measure import parse_measure
from rankwise.options import TruthOptions
from rankwise.systems.exact.system import ExactSystem
from rankwise.systems.planner import top_lists
from rankwise.systems.specs import systems_of
from rankwise.wording import as_option, counted, flag_of, listed


def find_ground_truth(
    dataset: Dataset, options: TruthOptions, executor: Executor, seed: int
) -> GroundTruth | None:
    """Returns the ground truth that the options name, else any that came with the data, else None."""
    k = int(options.truth_k)
    file = dataset.items
    if is_judgment_file(options.qrels):
        raise InputError(
            f"{options.qrels} holds a sample of grades from `rankwise judge`, which cannot grade other "
            "results."
        )
    if options.qrels is not None:
        from rankwise.dataset.readers.golden_sets import read_golden_set

        if golden := read_golden_set(options.qrels):
            return _from_golden_set(dataset, golden, float(options.min_grade), k)
        return _from_qrels(dataset, read_qrels(options.qrels, k), float(options.min_grade), k)
    if options.truth is not None:
        return _from_measure(dataset, options, executor, seed)
    were_asked_for = options.labels is not None or options.query_labels is not None
    if dataset.qrels and not were_asked_for:
        return _from_qrels(dataset, read_qrels(dataset.qrels, k), float(options.min_grade), k)
    # A file's neighbours hold for its own queries only.
    if file and file.neighbours is not None and file.queries is dataset.queries and not were_asked_for:
        return _from_file(dataset, file, k)
    if dataset.labels is not None and dataset.query_labels is not None:
        return _from_labels(dataset, dataset.labels, dataset.query_labels)
    if were_asked_for:
        lacking = as_option("labels") if dataset.labels is None else as_option("query_labels")
        raise InputError(f"Both the items and the queries need labels. Give {lacking} too.")
    return None


def _from_golden_set(dataset: Dataset, golden: GoldenSet, min_grade: float, k: int) -> GroundTruth:
    qrels, passages = match_golden_set(golden, dataset)
    truth = _from_qrels(dataset, qrels, min_grade, k)
    codes = truth.query_ids.codes(list(passages)).tolist()
    by_query = {code: each for code, each in zip(codes, passages.values(), strict=True) if code >= 0}
    if not by_query:
        return truth
    texts = dataset.texts.texts
    description = f"{truth.description}, {counted(sum(map(len, by_query.values())), 'passage')} of evidence"
    return replace(
        truth,
        evidence=Evidence.of(by_query, texts if isinstance(texts, Corpus) else None),
        description=description,
    )


def _from_measure(dataset: Dataset, options: TruthOptions, executor: Executor, seed: int) -> GroundTruth:
    """Returns the nearest items under --truth. Of several models, the first gives them."""
    if not dataset.models:
        raise InputError(
            f"{flag_of('truth')} needs vectors to search. Give them as DATA, or give {as_option('qrels')}."
        )
    measure = parse_measure(options.truth)
    model = dataset.models[0]
    k = int(options.truth_k)
    (system,), _ = systems_of(model, {measure.name: measure}, seed)
    of_model = f" in {model.items.source}" if len(dataset.models) > 1 else ""
    description = f"the {k:,} nearest under {measure.name}{of_model}"
    if isinstance(system, ExactSystem):
        is_float64 = model.items.compact is None and model.items.read(0, 1).dtype == np.float64
        (neighbours,) = exact_neighbours(system, dataset, k, executor, as_float32=not is_float64)
        return GroundTruth(neighbours, dataset.query_ids, description, n_exact=k, measure=measure.name)
    lists = top_lists(system, dataset, k, executor, cut_ties=False)
    return replace(_from_neighbours(dataset, lists.owners, lists.codes, k, description), measure=measure.name)


def _from_file(dataset: Dataset, file: Collection, k: int) -> GroundTruth:
    neighbours = file.neighbours
    distances = file.neighbour_distances
    assert neighbours is not None
    if k > neighbours.shape[1]:
        raise InputError(
            f"{file.rows.source} holds {neighbours.shape[1]:,} neighbours a query. "
            f"Lower {as_option('truth_k')} from {k:,}."
        )
    is_hit = np.broadcast_to(np.arange(neighbours.shape[1]) < k, neighbours.shape)
    if distances is not None:
        is_hit = is_hit | (distances == distances[:, [k - 1]])
    if dataset.excluded_items is not None:
        is_hit = is_hit & (neighbours != dataset.excluded_items[:, None])
    queries, ranks = np.nonzero(is_hit & (neighbours >= 0))
    return _from_neighbours(
        dataset, *_with_copies(dataset, queries, neighbours[queries, ranks]), k, f"the file's {k:,} nearest"
    )


def _with_copies(dataset: Dataset, queries: Ints, items: Ints) -> tuple[Ints, Ints]:
    """Stored neighbours, and the copies of their rows, which tie with them under any measure."""
    if (groups := dataset.duplicate_groups) is None:
        return queries, items
    inside = (items >= 0) & (items < dataset.n_items)
    by_group = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)
    owners, wanted = np.unique([queries[inside], groups[items[inside]]], axis=1)
    copies = by_group[spans(np.cumsum(sizes)[wanted] - sizes[wanted], sizes[wanted])]
    owners = np.repeat(owners, sizes[wanted])
    others = slice(None) if dataset.excluded_items is None else copies != dataset.excluded_items[owners]
    return np.append(owners[others], queries[~inside]), np.append(copies[others], items[~inside])


def _from_labels(dataset: Dataset, labels: Array, query_labels: Array) -> GroundTruth:
    classes = Classes(labels, query_labels, dataset.query_items)
    if not classes.n_relevant.any():
        raise InputError(
            f"No query shares its label with another item: the queries have "
            f"{listed(query_labels[:3].tolist())}, the items {listed(labels[:3].tolist())}. "
            "Labels must name classes, spelled alike on both sides."
        )
    description = f"labels of {counted(classes.n_classes, 'class')}"
    return GroundTruth(classes, dataset.query_ids, description)


def _from_neighbours(dataset: Dataset, queries: Ints, items: Ints, k: int, description: str) -> GroundTruth:
    shape = (dataset.n_queries, dataset.n_items)
    n_unknown = len(dataset.item_ids) - dataset.n_items
    grades = Grades(
        shape, queries, items, np.ones(len(items)), exhaustive=True, n_unknown=n_unknown, most_relevant=k
    )
    return GroundTruth(grades, dataset.query_ids, description, n_exact=k)


def _from_qrels(dataset: Dataset, qrels: ScoredPairs, min_grade: float, k: int) -> GroundTruth:
    query_codes, strangers = dataset.find_queries(qrels.query_keys)
    items = dataset.find_items(qrels.items)
    _refuse_unmatched(qrels.source, "query", qrels.query_keys, query_codes, dataset.query_ids)
    _refuse_unmatched(qrels.source, "document", qrels.items, items, dataset.item_ids)
    query_ids = dataset.query_ids
    if not (dataset.has_collection or dataset.has_fixed_queries):
        # The queries are those that runs name, so any other is one that they failed to answer.
        query_codes[query_codes < 0] = len(query_ids) + np.arange(len(strangers))
        query_ids = query_ids.extended(strangers)
    queries = query_codes[qrels.queries]
    keep = queries >= 0
    are_neighbours = isinstance(qrels.items, RowNumbers)
    # A dropped item stays judged, as in BEIR, but is no exact neighbour: exact search could not find it.
    if (left_out := dataset.excluded_items if are_neighbours else dataset.query_items) is not None:
        keep &= (items < 0) | (items != np.pad(left_out, (0, len(strangers)), constant_values=-1)[queries])
    shape = (len(query_ids), dataset.n_items)
    n_unknown = len(dataset.item_ids) - dataset.n_items
    queries = queries[keep]
    items = items[keep]
    values = qrels.values[keep]
    most = None
    description = f"{counted(len(values), 'judgment')} from {Path(qrels.source).name}"
    description += f", {qrels.read_as}" if qrels.read_as else ""
    if are_neighbours:
        most = np.bincount(queries, minlength=len(query_ids))
        queries, items = _with_copies(dataset, queries, items)
        values = np.ones(len(items))
    graded = partial(
        Grades, shape, min_grade=min_grade, exhaustive=are_neighbours, n_unknown=n_unknown, most_relevant=most
    )
    grades = graded(queries, items, values)
    if not grades.judged[: dataset.n_queries].any():
        raise InputError(f"{qrels.source} judges nothing that the queries could find, other than themselves.")
    notes = [*qrels.notes, *doubts_about_ids(dataset, qrels, Path(qrels.source).name)]
    notes += (
        _not_in_the_data(dataset, grades, strangers)
        if dataset.has_collection or dataset.has_fixed_queries
        else ()
    )
    notes += _unanswerable(dataset, queries[values >= min_grade], items[values >= min_grade], query_ids)
    shifted = {
        fix: graded(np.maximum(queries - by_query, 0), np.maximum(items - by_item, -1), values)
        for fix, (by_item, by_query) in ({} if are_neighbours else _shifts(dataset, qrels)).items()
    }
    n_exact = min(k, int(grades.n_relevant.max())) if are_neighbours else None
    return GroundTruth(
        grades, query_ids, description, (*notes, *_unjudged(grades, query_ids)), n_exact, shifted
    )


def _unanswerable(dataset: Dataset, queries: Ints, items: Ints, query_ids: Ids) -> Iterator[Note]:
    """Yields a note on the queries whose relevant documents, which are these pairs, are all without text."""
    if isinstance(corpus := dataset.texts.texts, Corpus):
        is_empty = np.isin(items, np.flatnonzero([not text for text in corpus.texts]))
        if hopeless := query_ids.texts(np.setdiff1d(queries[is_empty], queries[~is_empty])):
            yield Note(
                "unanswerable_queries",
                f"No search can answer {some_queries(hopeless)}: the relevant documents have no text.",
            )


def _shifts(dataset: Dataset, qrels: ScoredPairs) -> dict[str, tuple[int, int]]:
    """Returns each possible offset of (item ids, query ids), keyed by the options that would fix it."""
    # A store's own ids may count from 0 too, and no option replaces those.
    for_items = as_option("ids") if dataset.item_ids.are_row_numbers else "judgments that count from 0"
    sides = {
        for_items: (dataset.item_ids, qrels.items),
        as_option("query_ids"): (dataset.query_ids, qrels.query_keys),
    }
    may_be_off = [
        dataset.has_collection and _count_from_zero(ids) and not keys.has_id("0")
        for ids, keys in sides.values()
    ]
    shifts = product(*(range(1 + is_possible) for is_possible in may_be_off))
    return {listed(list(compress(sides, shift))): (shift[0], shift[1]) for shift in shifts if any(shift)}


def _count_from_zero(ids: Ids) -> bool:
    return ids.texts(np.array([0, len(ids) - 1])) == ["0", str(len(ids) - 1)]


def _refuse_unmatched(source: str, what: str, judged: Keys, codes: Ints, ranked: Ids) -> None:
    if (codes < 0).all():
        option = as_option("query_ids") if what == "query" else as_option("ids")
        fix = f"Give the ids with {option}" if ranked.are_row_numbers else "Use the same ids in both"
        raise InputError(
            f"{source} and the rankings have no {what} id in common: it has ids such as "
            f"{some_of(judged)}, they have {listed(ranked.texts(np.arange(min(3, len(ranked)))))}. "
            f"{fix}.{chunk_hint(what)}"
        )


def _not_in_the_data(dataset: Dataset, judgments: Judgments, queries: Sequence[str]) -> Iterator[Note]:
    if queries:
        were_drawn = dataset.query_items is not None
        where = "the items drawn as queries" if were_drawn else "the given queries"
        hint = (
            f" See {as_option('queries')} and {as_option('n_queries')}."
            if were_drawn
            else _hint(dataset.query_ids, as_option("query_ids"))
        )
        yield Note(
            "missing_queries", f"Judged, but not among {where}, so left out: {some_queries(queries)}.{hint}"
        )
    if dataset.has_collection and (outside := int(judgments.n_outside.sum())):
        yield Note(
            "missing_documents",
            f"The collection lacks {outside:,} of the {judgments.n_relevant.sum():,} documents judged "
            f"relevant. They count as relevant and never found.{_hint(dataset.item_ids, as_option('ids'))}",
        )


def _hint(ids: Ids, option: str) -> str:
    # Judgments that count from 1 miss only one row number, so even a small mismatch deserves this hint.
    hint = f" Without {option}, ids are row numbers from 0: check that the judgments count so."
    return hint if ids.are_row_numbers else ""


def _unjudged(judgments: Judgments, query_ids: Ids) -> Iterator[Note]:
    if unjudged := query_ids.texts(np.flatnonzero(~judgments.judged)):
        yield Note("unjudged_queries", f"The metrics leave out {some_queries(unjudged)} without judgments.")
