"""Reranking: another system's best items, ordered again by a cross-encoder that reads query and text."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rankwise.boundary.inputs import Inputs
from rankwise.checks import whole_number
from rankwise.compute.executor import local_executor
from rankwise.compute.fold import ListKeeper, fold
from rankwise.compute.lists import Lists
from rankwise.compute.request import Request
from rankwise.data.candidate import Candidate
from rankwise.dataset.dataset import Dataset
from rankwise.encoders.cross_encoder import open_scorer
from rankwise.errors import InputError, Note
from rankwise.systems.planner import Plan
from rankwise.systems.system import System, SystemGroup
from rankwise.systems.texts import texts_of
from rankwise.wording import as_option, flag_of


class RerankedSystem(System):
    """Its lists are made beforehand, so that the model runs once, in one process, and shows its progress."""

    def __init__(self, first_stage: System, lists: Lists, depth: int, query_ms: float | None) -> None:
        cost = replace(first_stage.candidate.cost, reranked=depth, query_ms=query_ms)
        self.candidate = Candidate(f"rerank({first_stage.name})", cost, whole_lists=False, max_depth=depth)
        self._lists, self._depth = lists, depth

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        return self._lists.select(request.queries).top(request.depth, request.cut_ties)

    def longest_list(self, depth: int | None) -> int:
        return self._depth


def open_rerankers(dataset: Dataset, inputs: Inputs, others: Sequence[System]) -> SystemGroup:
    if inputs.text_search.rerank is None:
        return SystemGroup()
    depth = whole_number(inputs.text_search.rerank_depth, "rerank_depth")
    scorer = open_scorer(inputs.text_search.rerank, inputs.models, inputs.execution.threads)
    items, queries, notes = texts_of(dataset, as_option("rerank"))
    stages = [each for each in others if not each.candidate.is_random]
    tops = [_top(stage, depth, dataset, inputs) for stage in stages]
    # Candidates share many of their results, and each pair is scored once.
    entries = [top.owners.astype(np.int64) << 32 | top.codes for top in tops]
    distinct = np.unique(np.concatenate([np.empty(0, np.int64), *entries]))
    if not len(distinct):
        raise InputError(f"{flag_of('rerank')} has no results to order again.")
    longest = max(tops, key=lambda top: top.lengths.max())
    query = int(longest.lengths.argmax())
    outputs, milliseconds = scorer.score(
        [(queries[pair >> 32], items[pair & 0xFFFFFFFF]) for pair in distinct.tolist()],
        [(queries[query], items[code]) for code in longest.codes[longest.owners == query]],
    )
    scores, systems = outputs.values[:, 0].astype(np.float64), []
    for stage, top, pairs in zip(stages, tops, entries, strict=True):
        lists = Lists.from_entries(len(top), top.owners, top.codes, scores[np.searchsorted(distinct, pairs)])
        systems.append(RerankedSystem(stage, lists, depth, _query_ms(stage, milliseconds, dataset, inputs)))
    notes.extend(outputs.notes)
    if outputs.n_cut:
        some = f"{outputs.n_cut:,} of the {len(distinct):,} pairs of query and text"
        notes.append(Note("cut_texts", f"The reranker reads only the start of {some}, which are too long."))
    return SystemGroup(systems, description=f"the top {depth:,} reranked by {scorer.name}", notes=notes)


def _query_ms(stage: System, reranking: float | None, dataset: Dataset, inputs: Inputs) -> float | None:
    """The time of both stages; None if a model that may be part of them did not run."""
    first = stage.candidate.cost.query_ms
    is_untimed = inputs.models.model is not None and any(model.query_ms is None for model in dataset.models)
    if reranking is None or (first is None and is_untimed):
        return None
    return round((first or 0) + reranking, 2)


def _top(stage: System, depth: int, dataset: Dataset, inputs: Inputs) -> Lists:
    plan = Plan([stage], dataset.n_queries, dataset.same_id_items)
    executor = local_executor(inputs.execution.threads, inputs.execution.memory)
    lists: Lists = fold(plan, [ListKeeper(depth, cut_ties=True)], executor, cut_ties=True)[0]
    if unknown := dataset.item_ids.texts(lists.codes[lists.codes >= dataset.n_items][:1]):
        raise InputError(
            f"{flag_of('rerank')} needs the text of {unknown[0]!r}, which only {stage.name} names."
        )
    return lists
