"""Exact search as a system."""

from itertools import pairwise

import numpy as np

from rankwise.compute.lists import Lists, Request
from rankwise.data.arrays import Floats, Ints
from rankwise.data.candidate import Candidate, Cost
from rankwise.dataset.dataset import Dataset, Model
from rankwise.measures import bases
from rankwise.measures.scoring import BlockScorer, Fitted, Vectors, bytes_a_row
from rankwise.systems.exact.scan import Scan
from rankwise.systems.system import ExactSearch, System


class ExactSystem(System):
    exact: ExactSearch

    def __init__(self, name: str, model: Model, fitted: Fitted) -> None:
        self.candidate = Candidate(
            name,
            Cost(fitted.bytes, 0, query_ms=model.query_ms, tokens=model.n_tokens),
            larger_is_closer=fitted.row.larger_is_closer,
            is_random=fitted.row.base is bases.RANDOM,
        )
        self.exact = ExactSearch(model, fitted)
        self.measure = fitted.measure
        self.aliases = fitted.name, fitted.measure.function
        self.paths = (*model.items.paths, *model.queries.paths)

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        batches = Scan([self.exact]).fetch(request, {self.exact: request.depth})
        return Lists.concatenated([found[self.exact] for _, found in batches])

    def score(self, queries: Ints, lists: Lists, memory: int) -> Floats:
        """Returns the exact score of each entry of these queries' lists, larger for closer."""
        model = self.exact.model
        fitted = self.exact.fitted
        scores = np.empty(len(lists.codes))
        size = max(1, memory // (4 * bytes_a_row([fitted], model.items, model.queries)))
        # Entries are visited in the order of the file, so that it is read once however it is stored.
        in_file_order = np.argsort(lists.codes)
        for first in range(0, len(scores), size):
            entries = np.sort(in_file_order[first : first + size])
            owners, starts = np.unique(lists.owners[entries], return_index=True)
            query_vectors = model.query_vectors(queries[owners])
            items = Vectors.of(model.items, lists.codes[entries])
            for at, (start, stop) in enumerate(pairwise([*starts, len(entries)])):
                scorer = BlockScorer(query_vectors.part(at, at + 1), items.part(start, stop))
                scores[entries[start:stop]] = scorer.closeness(fitted)[0]
        return scores

    def longest_list(self, depth: int | None) -> int:
        n_items = self.exact.model.items.n
        return min(depth or n_items, n_items)

    def on_sample(self, sample: Dataset) -> "ExactSystem":
        """The measure stays as it was fitted on all items."""
        (model,) = (model for model in sample.models if model.name == self.exact.model.name)
        return ExactSystem(self.name, model, self.exact.fitted)
