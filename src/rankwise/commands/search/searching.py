"""Searches with one system: all queries at once, or as a stream of lines."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rankwise.boundary.inputs import Inputs
from rankwise.checks import count_or_all
from rankwise.commands.search.found import Found, refuse_unfit_ids, search_notes
from rankwise.commands.search.result import SearchResults
from rankwise.compute.executor import Executor
from rankwise.compute.fold import ListKeeper, fold
from rankwise.compute.placement import open_executor
from rankwise.compute.request import BYTES_AN_ENTRY
from rankwise.data.arrays import Ints
from rankwise.errors import InputError, Note
from rankwise.experiment.experiment import open_experiment
from rankwise.experiment.quality.cautions import short_lists
from rankwise.options import SEARCH_MEASURE, CandidateOptions, settings_of
from rankwise.wording import as_option, listed


def search_all(inputs: Inputs, k: int | str, cut_ties: bool, client: Any = None) -> SearchResults:
    with open_executor(inputs.execution, client) as executor:
        job = _Search(inputs, ListKeeper(count_or_all(k, "k"), cut_ties), executor)
        found = job.find(np.arange(job.dataset.n_queries))
    settings = settings_of(inputs.queries, inputs.reading, data=inputs.data, seed=inputs.seed)
    settings |= settings_of(inputs.texts, inputs.models, inputs.text_search)
    return SearchResults(
        found=found,
        subject=job.experiment.description,
        notes=job.notes(found.tie_counts(job.keeper.depth)),
        settings={**settings, "measure": found.measure, "k": job.keeper.depth or "all", "cut_ties": cut_ties},
    )


def stream_search(
    inputs: Inputs, k: int | str, cut_ties: bool, write: Callable[[str], object]
) -> tuple[str, tuple[Note, ...]]:
    """Writes the run as it is found, in bounded memory, and gives what was read and the notes."""
    with open_executor(inputs.execution) as executor:
        job = _Search(inputs, ListKeeper(count_or_all(k, "k"), cut_ties), executor)
        refuse_unfit_ids(job.dataset.query_ids, job.dataset.item_ids)
        tie_counts = np.zeros(2, dtype=np.int64)
        for found in job.in_batches():
            tie_counts += found.tie_counts(job.keeper.depth)
            for lines in found.trec_lines():
                write(lines)
    return job.experiment.description, job.notes(tie_counts)


class _Search:
    def __init__(self, inputs: Inputs, keeper: ListKeeper, executor: Executor) -> None:
        inputs = replace(inputs, wraps_in_place=True)
        has_no_vectors = inputs.text_search.bm25 and inputs.texts.texts is None
        if inputs.candidates.measures is SEARCH_MEASURE and (inputs.models.model or has_no_vectors):
            inputs = replace(inputs, candidates=CandidateOptions())
        self.experiment, self.keeper, self._executor = open_experiment(inputs, executor), keeper, executor
        self.dataset = self.experiment.dataset
        if len(self.experiment.systems) > 1:
            for_bm25 = (
                " For bm25 alone, give the texts in place of the vectors." if inputs.text_search.bm25 else ""
            )
            raise InputError(
                "A run holds one collection's results under one measure, but there are "
                f"{listed(self.experiment.names)}. Search once for each.{for_bm25}"
            )

    def find(self, queries: Ints) -> Found:
        plan, dataset = self.experiment.plan, self.dataset
        (lists,) = fold(plan, [self.keeper], self._executor, queries=queries, cut_ties=self.keeper.cut_ties)
        return Found(self.experiment.names[0], dataset.query_ids.take(queries), dataset.item_ids, lists)

    def in_batches(self) -> Iterator[Found]:
        """Ties can make lists of any length, so a small first batch shows how long they run."""
        room, n_queries = self._executor.resources.memory // 4 // BYTES_AN_ENTRY, self.dataset.n_queries
        longest = self.experiment.plan.longest_list(self.keeper.depth if self.keeper.cut_ties else None)
        start, size = 0, max(1, room // longest)
        while start < n_queries:
            found = self.find(np.arange(start, min(start + size, n_queries)))
            yield found
            start, size = start + size, max(1, min(64 * size, room // int(found.lists.lengths.mean() + 1)))

    def notes(self, tie_counts: Ints) -> tuple[Note, ...]:
        depth = self.keeper.depth
        short = short_lists(self.experiment.candidates, depth, f"{as_option('k', '')}{depth or 'all'}")
        return (*search_notes(tie_counts, depth), *short, *self.experiment.notes)
