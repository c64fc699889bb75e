"""Reranking: another system's best results, ordered again by a cross-encoder."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rankwise.compute.executor import Executor
from rankwise.compute.lists import Lists, Request
from rankwise.data.candidate import Candidate
from rankwise.dataset.dataset import Dataset
from rankwise.errors import InputError, Note
from rankwise.systems.planner import top_lists
from rankwise.systems.system import System
from rankwise.wording import flag_of

if TYPE_CHECKING:
    from rankwise.encoders.cross_encoder import FunctionScorer, PretrainedScorer


class RerankedSystem(System):
    """Its lists are made beforehand, so that the model runs once, in one process, and shows its progress."""

    def __init__(self, first_stage: System, lists: Lists, depth: int, query_ms: float | None) -> None:
        cost = replace(first_stage.candidate.cost, reranked=depth, query_ms=query_ms)
        self.candidate = Candidate(f"rerank({first_stage.name})", cost, whole_lists=False, max_depth=depth)
        self._lists = lists
        self._depth = depth

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        return self._lists.select(request.queries).top(request.depth, request.cut_ties)

    def longest_list(self, depth: int | None) -> int:
        return self._depth


def rerank(
    stages: Sequence[System],
    dataset: Dataset,
    items: Sequence[str],
    queries: Sequence[str],
    scorer: "PretrainedScorer | FunctionScorer",
    depth: int,
    executor: Executor,
) -> tuple[list[System], list[Note]]:
    """Returns each of `stages` with its top `depth` ordered again by a cross-encoder, and the notes on it."""
    tops = [top_lists(stage, dataset, depth, executor) for stage in stages]
    for stage, top in zip(stages, tops, strict=True):
        if unknown := dataset.item_ids.texts(top.codes[top.codes >= dataset.n_items][:1]):
            raise InputError(
                f"{flag_of('rerank')} needs the text of {unknown[0]!r}, which only {stage.name} names."
            )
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
    scores = outputs.values[:, 0].astype(np.float64)
    systems: list[System] = []
    for stage, top, pairs in zip(stages, tops, entries, strict=True):
        lists = Lists.from_entries(len(top), top.owners, top.codes, scores[np.searchsorted(distinct, pairs)])
        systems.append(RerankedSystem(stage, lists, depth, _query_ms(stage, milliseconds, dataset)))
    notes = list(outputs.notes)
    if outputs.n_cut:
        some = f"{outputs.n_cut:,} of the {len(distinct):,} pairs of query and text"
        notes.append(Note("cut_texts", f"The reranker reads only the start of {some}, which are too long."))
    return systems, notes


def _query_ms(stage: System, reranking: float | None, dataset: Dataset) -> float | None:
    """Returns the milliseconds of both stages, or None if a model that may be part of them did not run."""
    first = stage.candidate.cost.query_ms
    is_untimed = any(model.own_measure and model.query_ms is None for model in dataset.models)
    if reranking is None or (first is None and is_untimed):
        return None
    return round((first or 0) + reranking, 2)
