"""Exact search as a system."""

from rankwise.compute.lists import Lists, Request
from rankwise.data.candidate import Candidate, Cost
from rankwise.dataset.dataset import Dataset, Model
from rankwise.measures import bases
from rankwise.measures.scoring import Fitted
from rankwise.systems.exact.scan import Scan
from rankwise.systems.system import ExactSearch, System


class ExactSystem(System):
    exact: ExactSearch

    def __init__(self, name: str, model: Model, fitted: Fitted) -> None:
        self.candidate = Candidate(
            name,
            Cost(fitted.bytes, 0, query_ms=model.query_ms),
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

    def longest_list(self, depth: int | None) -> int:
        n_items = self.exact.model.items.n
        return min(depth or n_items, n_items)

    def on_sample(self, sample: Dataset) -> "ExactSystem":
        """The measure stays as it was fitted on all items."""
        (model,) = (model for model in sample.models if model.name == self.exact.model.name)
        return ExactSystem(self.name, model, self.exact.fitted)
