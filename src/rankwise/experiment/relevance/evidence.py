"""Evidence: the passages that answer a query, and how much of them lies in the text that is retrieved."""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.compute.fold import ListKeeper, fold
from rankwise.data.arrays import Ints
from rankwise.data.collection import Corpus
from rankwise.dataset.chunks import Chunks
from rankwise.experiment.experiment import Experiment
from rankwise.systems.planner import Plan
from rankwise.systems.system import ChunkSearch, System

Span = tuple[int, int, int]
"""A document's code, and a start and an end in its text. The end is excluded."""


@dataclass(frozen=True, eq=False)
class Evidence:
    passages: Mapping[int, Sequence[Sequence[Span]]]
    """For each query that has evidence: its passages, each with its occurrences, of which any will do."""
    documents: Corpus | None
    """Their texts, if they are known."""

    @classmethod
    def of(cls, passages: Mapping[int, Sequence[Sequence[Span]]], documents: Corpus | None) -> "Evidence":
        """Returns the evidence, in which a character counts once however many of its passages hold it."""
        distinct = {}
        for query, of_query in passages.items():
            single = merged(each[0] for each in of_query if len(each) == 1)
            repeated = dict.fromkeys(tuple(each) for each in of_query if len(each) > 1)
            distinct[query] = [*((span,) for span in single), *repeated]
        return cls(distinct, documents)

    def share(self, query: int, retrieved: Iterable[Span]) -> float:
        """Returns the share of the query's evidence characters that are retrieved, or NaN if it has none."""
        if query not in self.passages:
            return math.nan
        covered = merged(retrieved)
        weights = [each[0][2] - each[0][1] for each in self.passages[query]]
        shares = [
            max(
                sum(end - start for start, end in overlaps(span, covered)) / (span[2] - span[1])
                for span in each
            )
            for each in self.passages[query]
        ]
        return sum(map(operator.mul, shares, weights)) / sum(weights)

    def retrieved(
        self, experiment: Experiment, system: System, queries: Ints, budget: int
    ) -> list[list[Span]]:
        """Returns, for each of the query codes, the first `budget` characters that the system retrieves."""
        search = system.of_chunks
        if search is None:
            assert self.documents
            search = ChunkSearch(system, Chunks.whole(self.documents))
        chunks = search.chunks
        assert chunks.spans is not None
        starts, ends = chunks.spans.T
        lengths = ends - starts
        # A document that only a run names has no text here. It takes the room of an average one.
        unknown = (-1, 0, max(1, int(lengths.mean())))
        excluded = experiment.dataset.excluded_items
        spans: dict[int, list[Span]] = {}
        pending = queries
        depth = 2 * budget // unknown[2] + 2
        while len(pending):
            keeper = ListKeeper(depth, cut_ties=True)
            plan = Plan([search.system], experiment.dataset.n_queries)
            lists = fold(plan, [keeper], experiment.executor, queries=pending, cut_ties=True)[keeper]
            for query, codes in zip(
                pending.tolist(), np.split(lists.codes, lists.offsets[1:-1]), strict=True
            ):
                ranked = (
                    (int(chunks.documents[code]), int(starts[code]), int(ends[code]))
                    if code < len(lengths)
                    else unknown
                    for code in codes.tolist()
                )
                allowed = (
                    span
                    for span in ranked
                    if excluded is None or span == unknown or span[0] != excluded[query]
                )
                spans[query] = first_characters(allowed, budget)
            is_short = [
                sum(end - start for _, start, end in spans[query]) < budget for query in pending.tolist()
            ]
            pending = pending[np.array(is_short) & (lists.lengths == depth)]
            depth *= 4
        return [spans[query] for query in queries.tolist()]

    def chance_and_perfect(self, budget: int) -> tuple[float, float]:
        """Returns the mean share to expect of text that is drawn at random, and about the best possible."""
        total = sum(map(len, self.documents.texts)) if self.documents else math.inf
        sizes = [sum(each[0][2] - each[0][1] for each in passages) for passages in self.passages.values()]
        return min(1.0, budget / total), float(np.mean(np.minimum(budget / np.array(sizes), 1)))


def first_characters(spans: Iterable[Span], budget: int) -> list[Span]:
    """Returns the spans up to so many characters in all, with the last one cut. Overlap counts each time."""
    kept = []
    for document, start, end in spans:
        if budget <= 0:
            break
        kept.append((document, start, min(end, start + budget)))
        budget -= end - start
    return kept


def merged(spans: Iterable[Span]) -> list[Span]:
    """Returns the same characters in order, as spans that do not overlap."""
    disjoint: list[Span] = []
    for document, start, end in sorted(spans):
        if disjoint and disjoint[-1][0] == document and start < disjoint[-1][2]:
            disjoint[-1] = document, disjoint[-1][1], max(end, disjoint[-1][2])
        else:
            disjoint.append((document, start, end))
    return disjoint


def overlaps(span: Span, others: Iterable[Span]) -> list[tuple[int, int]]:
    """Returns the start and the end of each part of the span that one of the others covers."""
    parts = (
        (max(start, span[1]), min(end, span[2])) for document, start, end in others if document == span[0]
    )
    return [(start, end) for start, end in parts if start < end]
