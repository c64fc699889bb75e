"""Asks an index with one set of search settings and one filter, a growing share of the queries at a time."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from rankwise.commands.audit.outcome import Measurement
from rankwise.data.arrays import Floats, Ints
from rankwise.engines.store import Bypass, Settings
from rankwise.experiment.criterion import Criterion
from rankwise.experiment.neighbours import ExactNeighbours
from rankwise.experiment.trial import Trial
from rankwise.systems.index import IndexSystem

PILOT = 50
"""The fewest queries on which settings are given up."""
_QUERIES_TO_TIME = 10


class CaseTrial:
    """All trials ask the queries in one `order`, so any two can be compared on their first ones.

    Where the planner skips the index, each query is also forced through it, and the lower recall counts: an
    application's own query may be planned otherwise.
    """

    def __init__(
        self,
        system: IndexSystem,
        exact: ExactNeighbours,
        criterion: Criterion,
        order: Ints,
        current: "CaseTrial | None" = None,
    ) -> None:
        """`current` is the trial of the user's own settings, unless this is that trial."""
        self.system = system
        self._exact = exact
        self._criterion = criterion
        self._order = order
        self._current = current
        self._planned = self._forced = Trial(system.candidate, order[:0], {"recall": np.empty(0)})
        self._plans: set[Bypass | None] = set()
        self._was_forced = self._skips_scans = False

    def with_settings(self, values: Settings) -> "CaseTrial":
        """Returns a new trial of the same case under other search settings."""
        system = self.system.with_settings(replace(self.system.settings, values=values))
        return CaseTrial(system, self._exact, self._criterion, self._order, self)

    @property
    def _counts_as_planned(self) -> bool:
        """A plan by an index on the filter's column does, unless it is new settings that lead to it."""
        is_by_filter = all(plan and plan.by_filter_index for plan in self._plans)
        return is_by_filter and (self._current is None or self._current._counts_as_planned)

    @property
    def _counted(self) -> Trial:
        if self._counts_as_planned:
            return self._planned
        if self._skips_scans:
            return self._forced
        return min(self._planned, self._forced, key=lambda trial: trial.values["recall"].sum())

    @property
    def recall(self) -> Floats:
        """Of each query so far."""
        return self._counted.values["recall"]

    @property
    def is_finished(self) -> bool:
        return len(self.recall) == len(self._order)

    def milliseconds(self, percentile: float = 50) -> float:
        """Returns the time of a query as the engine plans it."""
        assert self._planned.seconds is not None
        return 1000 * float(np.percentile(self._planned.seconds, percentile))

    def ask_more(self) -> None:
        """Asks enough queries to time the settings, then a pilot, and then as many again each time."""
        done = len(self.recall)
        self._ask(self._order[done : max(PILOT, 2 * done) if done else _QUERIES_TO_TIME])

    def finish(self) -> None:
        if not self.is_finished:
            self._ask(self._order[len(self.recall) :])

    def _ask(self, queries: Ints) -> None:
        system = self.system
        so_far = self._planned.values["recall"]
        # Full scans are dear. Once a pilot has shown that they lose nothing, only the index's recall is open.
        self._skips_scans = self._was_forced and len(so_far) >= PILOT and so_far.min() == 1
        plans = system.index.bypasses(queries, system.k, system.settings)
        self._plans |= plans
        # Where the plan counts, the other figure is only for a note on the current settings.
        needs_both = self._current is None or not self._counts_as_planned
        must_force = needs_both and any(plan and plan.can_force for plan in plans)
        if not self._skips_scans:
            latest = self._graded(system, queries)
            self._planned = self._planned.extended(latest)
        if must_force or self._skips_scans:
            latest = self._graded(system.with_settings(replace(system.settings, force_index=True)), queries)
            self._was_forced = True
        self._forced = self._forced.extended(latest)

    def _graded(self, system: IndexSystem, queries: Ints) -> Trial:
        response = system.search(queries)
        n_unknown = np.zeros(len(queries)) + response.n_unknown
        values = {**self._exact.grade(queries, response.lists), "n_unknown": n_unknown}
        return Trial(system.candidate, queries, values, response.lists, response.seconds)

    @property
    def passes(self) -> bool:
        return self.is_finished and self._criterion.passes(self.result.bound)

    @property
    def may_yet_pass(self) -> bool:
        """Whether the other queries are worth asking."""
        if self.is_finished or len(self.recall) < PILOT:
            return not self.is_finished
        return self._criterion.may_pass_when_finished(self.recall)

    @cached_property
    def result(self) -> Measurement:
        """The figures, once no more queries will be asked."""
        trial = self._counted.in_query_order()
        assert trial.lists is not None
        exact = self._exact.top_matching(trial.queries, trial.lists)
        lengths = trial.lists.lengths
        return Measurement(
            self.system.settings.values,
            trial.mean("recall"),
            float(self._criterion.bounds([trial])[0]),
            trial.mean("degree"),
            short=int((lengths < exact.lengths).sum()),
            empty=int((lengths == 0).sum()),
            poor=int((trial.values["recall"] <= 0.5).sum()),
            ms_median=self.milliseconds(),
            ms_p95=self.milliseconds(95),
            n_queries=len(trial.queries),
            trial=trial,
            lists=trial.lists,
            exact=exact,
            why_unused=min((plan.reason for plan in self._plans if plan), default=None),
            recall_as_planned=self._planned.mean("recall") if self._was_forced else None,
            recall_by_index=self._forced.mean("recall") if self._was_forced else None,
            is_both_ways=self._was_forced and not self._counts_as_planned,
            can_use_index=any(plan is None or plan.can_force for plan in self._plans),
        )
