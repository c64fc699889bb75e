"""Rescoring: another system's best items, ordered again by a measure on the original vectors."""

from copy import copy
from dataclasses import replace

from rankwise.compute.lists import Lists, Request
from rankwise.dataset.dataset import Dataset
from rankwise.measures.measure import Measure
from rankwise.systems.exact.system import ExactSystem
from rankwise.systems.system import System


class RescoredSystem(System):
    def __init__(self, name: str, first_stage: System, depth: int, by: ExactSystem, spec: Measure) -> None:
        model = by.exact.model
        is_whole = first_stage.candidate.whole_lists and depth >= model.items.n - (
            model.query_items is not None
        )
        self.candidate = replace(
            first_stage.candidate,
            name=name,
            cost=replace(
                first_stage.candidate.cost, rescored=depth, disk_bytes=by.exact.fitted.space.chain()[0].bytes
            ),
            larger_is_closer=by.candidate.larger_is_closer,
            whole_lists=is_whole,
            max_depth=None if is_whole else depth,
        )
        self.inputs = ((first_stage, depth),)
        self._depth = depth
        self._by = by
        self.measure = spec
        self.aliases = (spec.name,)
        self.paths = by.paths

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        lists = inputs[0].top(self._depth, cut_ties=True)  # Exactly so many, as engines take.
        scores = self._by.score(request.queries, lists, request.memory)
        return Lists.from_entries(len(lists), lists.owners, lists.codes, scores)

    def longest_list(self, depth: int | None) -> int:
        return self._by.longest_list(self._depth)

    def on_sample(self, sample: Dataset) -> System:
        smaller = copy(self)
        smaller.inputs = ((self.inputs[0][0].on_sample(sample), self._depth),)
        smaller._by = self._by.on_sample(sample)
        return smaller
