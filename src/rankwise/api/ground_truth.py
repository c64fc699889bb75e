"""Turns qrels, class labels or exact neighbours into judgments on a source's queries and items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rankwise.analyses.retrieval.cautions import some_queries
from rankwise.analyses.retrieval.judgments import Classes, Grades, Judgments
from rankwise.analyses.retrieval.search import Keeping
from rankwise.api.grading_options import Plan
from rankwise.api.sources import Source
from rankwise.compute.executor import Executor
from rankwise.compute.fold import fold
from rankwise.compute.source import Rankings
from rankwise.data.arrays import Array, Ints
from rankwise.data.ids import Ids
from rankwise.data.pairs import Pairs
from rankwise.errors import InputError, Note
from rankwise.io.runs.trec import read_qrels
from rankwise.measures.fitting import fit_measures
from rankwise.measures.measure import parse_measure
from rankwise.rankers.exact.vectors import VectorRankings
from rankwise.rankers.run import RunRankings
from rankwise.wording import counted, listed


@dataclass(frozen=True)
class GroundTruth:
    judgments: Judgments
    query_ids: Ids
    """The rankings' queries, and then the judged ones that no run answers."""
    description: str
    notes: tuple[Note, ...] = ()


def find_ground_truth(
    source: Source, plan: Plan, executor: Executor, *, seed: int, cut_ties: bool
) -> GroundTruth | None:
    """What was asked for by name goes before what merely came with the data."""
    rankings = source.rankings
    if plan.qrels is not None:
        return _from_qrels(rankings, read_qrels(plan.qrels, plan.truth_k), plan.min_grade)
    if plan.truth is not None:
        return _from_measure(rankings, plan, executor, seed, cut_ties)
    were_asked_for = any(source.settings.get(name) is not None for name in ("labels", "query_labels"))
    file = source.items
    # A file's neighbours hold for its own queries only.
    if file and file.neighbours is not None and file.queries is source.queries and not were_asked_for:
        return _from_file(rankings, file.neighbours, plan.truth_k, file.rows.source)
    if source.labels is not None and source.query_labels is not None:
        return _from_labels(rankings, source.labels, source.query_labels)
    if were_asked_for:
        lacking = "--labels" if source.labels is None else "--query-labels"
        raise InputError(f"Both the items and the queries need labels. Give {lacking} too.")
    return None


def _from_measure(
    rankings: Rankings, plan: Plan, executor: Executor, seed: int, cut_ties: bool
) -> GroundTruth:
    """Of several models, the first gives the truth."""
    if not isinstance(rankings, VectorRankings):
        raise InputError("--truth needs vectors to search. With runs or score matrices, give --qrels.")
    measure, model = parse_measure(plan.truth), rankings.models[0]
    models = [replace(model, measures=tuple(fit_measures([measure], model.items, seed)))]
    exact = VectorRankings(models, [measure.name], rankings.item_ids, rankings.query_ids, rankings.own_items)
    (lists,) = fold(exact, [Keeping(plan.truth_k, cut_ties)], executor, cut_ties=cut_ties)
    of_model = f" in {model.items.source}" * (len(rankings.models) > 1)
    description = f"the {plan.truth_k:,} nearest under {measure.name}{of_model}"
    return _from_neighbours(rankings, lists.owners, lists.codes, description)


def _from_file(rankings: Rankings, neighbours: Ints, k: int, source: str) -> GroundTruth:
    if k > neighbours.shape[1]:
        raise InputError(
            f"{source} holds {neighbours.shape[1]:,} neighbours a query. Lower --truth-k from {k:,}."
        )
    queries, ranks = np.nonzero(neighbours[:, :k] >= 0)
    return _from_neighbours(rankings, queries, neighbours[queries, ranks], f"the file's {k:,} nearest")


def _from_labels(rankings: Rankings, labels: Array, query_labels: Array) -> GroundTruth:
    classes = Classes(labels, query_labels, rankings.own_items)
    if not classes.n_relevant.any():
        raise InputError(
            f"No query shares its label with another item: the queries have "
            f"{listed(query_labels[:3].tolist())}, the items {listed(labels[:3].tolist())}. "
            "Labels must name classes, spelled alike on both sides."
        )
    description = f"labels of {counted(classes.n_classes, 'class', 'classes')}"
    return GroundTruth(classes, rankings.query_ids, description)


def _from_neighbours(rankings: Rankings, queries: Ints, items: Ints, description: str) -> GroundTruth:
    shape = (len(rankings.query_ids), len(rankings.item_ids))
    grades = Grades(shape, queries, items, np.ones(len(items)), exhaustive=True)
    return GroundTruth(grades, rankings.query_ids, description)


def _from_qrels(rankings: Rankings, qrels: Pairs, min_grade: float) -> GroundTruth:
    distinct, item_ids = qrels.items.coded()
    query_codes = _shared_codes(qrels.source, "query", qrels.query_ids, rankings.query_ids)
    items = _shared_codes(qrels.source, "document", item_ids.texts(), rankings.item_ids)[distinct]
    strangers = [text for text, code in zip(qrels.query_ids, query_codes, strict=True) if code < 0]
    query_ids = rankings.query_ids
    if isinstance(rankings, RunRankings):
        query_codes[query_codes < 0] = len(query_ids) + np.arange(len(strangers))
        query_ids = Ids([*query_ids.texts(), *strangers])
    queries = query_codes[qrels.queries]
    keep = queries >= 0
    if rankings.own_items is not None:
        keep &= items != rankings.own_items[queries]
    shape = (len(query_ids), len(rankings.item_ids))
    grades = Grades(shape, queries[keep], items[keep], qrels.values[keep], min_grade=min_grade)
    if not grades.judged[: len(rankings.query_ids)].any():
        raise InputError(f"{qrels.source} judges nothing that the queries could find, other than themselves.")
    if isinstance(rankings, RunRankings):
        notes = _unanswered(rankings, grades, query_ids)
    else:
        notes = _not_in_the_data(rankings, grades, strangers)
    description = f"{counted(int(keep.sum()), 'judgment')} from {Path(qrels.source).name}"
    return GroundTruth(grades, query_ids, description, (*qrels.notes, *notes, *_unjudged(grades, query_ids)))


def _shared_codes(source: str, what: str, judged: Sequence[str], ranked: Ids) -> Ints:
    codes = ranked.codes(judged)
    if (codes < 0).all():
        option = "--query-ids" if what == "query" else "--ids"
        mend = f"Give the ids with {option}" if ranked.are_row_numbers else "Use the same ids in both"
        examples = ranked.texts(np.arange(min(3, len(ranked))))
        raise InputError(
            f"{source} and the rankings have no {what} id in common: it has ids such as "
            f"{listed(judged[:3])}, they have {listed(examples)}. {mend}."
        )
    return codes


def _unanswered(rankings: RunRankings, judgments: Judgments, query_ids: Ids) -> Iterator[Note]:
    for name, answered in zip(rankings.names, rankings.answered, strict=True):
        lacking = judgments.judged & ~np.pad(answered, (0, len(query_ids) - len(answered)))
        if missing := query_ids.texts(np.flatnonzero(lacking)):
            yield Note(
                "missing_queries",
                f"{name} has no results for {some_queries(missing)} of the {judgments.judged.sum():,} that "
                "are judged, and scores 0 there.",
            )


def _not_in_the_data(rankings: Rankings, judgments: Judgments, queries: Sequence[str]) -> Iterator[Note]:
    if queries:
        were_drawn = rankings.own_items is not None
        where = "the items drawn as queries" if were_drawn else "the given queries"
        hint = " See --queries and --n-queries." if were_drawn else _hint(rankings.query_ids, "--query-ids")
        yield Note(
            "missing_queries", f"Judged, but not among {where}, so left out: {some_queries(queries)}.{hint}"
        )
    if outside := int(judgments.n_outside.sum()):
        yield Note(
            "missing_documents",
            f"The collection lacks {outside:,} of the {judgments.n_relevant.sum():,} documents judged "
            f"relevant. They count as relevant and never found.{_hint(rankings.item_ids, '--ids')}",
        )


def _hint(ids: Ids, option: str) -> str:
    """Judgments that count from 1 match all row numbers but one, and all wrongly."""
    return (
        f" Without {option}, ids are row numbers from 0: check that the judgments count so."
        * ids.are_row_numbers
    )


def _unjudged(judgments: Judgments, query_ids: Ids) -> Iterator[Note]:
    if unjudged := query_ids.texts(np.flatnonzero(~judgments.judged)):
        yield Note("unjudged_queries", f"The metrics leave out {some_queries(unjudged)} without judgments.")
