"""Asks the index with the current settings, and then with costlier ones until one reaches the target."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rankwise.analyses.audit.outcome import Advice, Case, Trial, changes_between
from rankwise.analyses.audit.truth import Truth
from rankwise.compute.lists import Lists
from rankwise.engines.store import Settings, Store
from rankwise.rankers.dataset import Dataset
from rankwise.rankers.index import IndexRanker
from rankwise.render.progress import progress
from rankwise.stats.bounds import lower_bound, queries_needed, reaches_with

_QUERIES_A_STEP = 250
_LEAST_GAIN = 0.002
"""A series of settings has levelled off when two steps together gain less recall than this."""


@dataclass(frozen=True)
class Sweep:
    store: Store
    dataset: Dataset
    k: int
    target: float
    seed: int
    unknown_ids: set[str] = field(default_factory=set)

    @property
    def _asked(self) -> int:
        """An item that stands in for a query finds itself, which does not count."""
        return self.k + (self.dataset.own_items is not None)

    def case(self, where: str | None, truth: Truth, settings: Settings, ceiling: float | None) -> Case:
        """`ceiling` is the recall of a perfect index, where that is built for another measure."""
        ladders = self.store.ladders(self._asked, settings, where) if self.store.index.description else []
        n_tests = 1 + sum(map(len, ladders))
        trials = [self._trial(where, truth, settings, n_tests)]
        if trials[0].bound < self.target and trials[0].recall < 1:
            for ladder in ladders:
                self._climb([{**settings, **step} for step in ladder], trials, where, truth, n_tests)
        chosen = self._fastest(trials)
        if chosen:
            code = self.store.code(self.k, chosen.settings, where)
            advice = Advice(chosen.settings, self._why(trials[0], chosen), code)
        else:
            advice = Advice(None, self._why_none(trials, n_tests, ceiling), None)
        return Case(where, truth.n_matching, trials[0], tuple(trials[1:]), chosen, advice)

    def _fastest(self, trials: Sequence[Trial]) -> Trial | None:
        enough = (trial for trial in trials if trial.bound >= self.target)
        return min(enough, key=lambda trial: trial.ms_median, default=None)

    def _climb(
        self, ladder: Sequence[Settings], trials: list[Trial], where: str | None, truth: Truth, n_tests: int
    ) -> None:
        """Adds to `trials`, and stops as soon as going on would only load the server."""
        recalls: list[float] = []
        for settings in ladder:
            trial = next((each for each in trials if each.settings == settings), None)
            if trial is None:
                trials.append(trial := self._trial(where, truth, settings, n_tests))
            recalls.append(trial.recall)
            best = self._fastest(trials)
            is_level = len(recalls) > 2 and 0 < recalls[-1] < recalls[-3] + _LEAST_GAIN
            if trial.recall == 1 or is_level or (best and trial.ms_median >= best.ms_median):
                return

    def _trial(self, where: str | None, truth: Truth, settings: Settings, n_tests: int) -> Trial:
        store, request, parts = self.store, truth.request, []
        with store.asking("search"), progress("Asking the index", len(request.queries)) as advance:
            first = self.dataset.models[0].queries.read(0, 1)[0]
            why_unused = store.why_unused(first, self._asked, settings, where)
            index = IndexRanker(
                store.name, self.dataset, store.searcher(self._asked, settings, where), self.k
            )
            for queries in np.split(
                request.queries, range(_QUERIES_A_STEP, len(request.queries), _QUERIES_A_STEP)
            ):
                parts.append(index.rank(replace(request, queries=queries)))
                advance(len(queries))
        self.unknown_ids.update(index.unknown)
        graded = truth.grade(Lists.concatenated(parts))
        lengths, recall = graded.found.lengths, graded.recall
        bound = lower_bound(self.dataset.query_sample.distinct(recall[:, None]), 0.0, self.seed, n_tests)[0]
        median, p95 = np.percentile(1000 * index.seconds, [50, 95]).tolist()
        return Trial(
            settings,
            float(recall.mean()),
            float(bound),
            float(graded.degree.mean()),
            short=int(((lengths > 0) & (lengths < truth.lists.lengths)).sum()),
            empty=int((lengths == 0).sum()),
            poor=int((recall <= 0.5).sum()),
            ms_median=median,
            ms_p95=p95,
            graded=graded,
            why_unused=why_unused,
        )

    def _why(self, current: Trial, chosen: Trial) -> str:
        if chosen is current:
            return f"That meets the target of {self.target:g}: keep your settings."
        passed_by = " The engine then scans without the index." if chosen.why_unused else ""
        return (
            f"Set {changes_between(current.settings, chosen.settings)} to reach a recall of "
            f"{chosen.recall:.3f}, at {chosen.ms_median:.2g} ms a query "
            f"(now {current.ms_median:.2g}).{passed_by}"
        )

    def _why_none(self, trials: Sequence[Trial], n_tests: int, ceiling: float | None) -> str:
        best, sample = max(trials, key=lambda trial: trial.recall), self.dataset.query_sample
        with_best = f"with {changes_between(trials[0].settings, best.settings) or 'your settings'}"
        if best.recall >= self.target:
            reaches = reaches_with(
                sample.distinct(best.graded.recall[:, None])[:, 0], 0.0, self.target, n_tests
            )
            needed = sample.to_ask_for(queries_needed(sample.n_distinct, reaches))
            return (
                f"Recall is {best.recall:.3f} {with_best}, but {sample.n_distinct:,} queries cannot show "
                f"that it reaches {self.target:g}; {sample.how_many(needed)}."
            )
        instead = self.store.index.rebuild_advice
        if ceiling is not None and ceiling < self.target:
            instead = "Build the index for the measure that you mean."
        return (
            f"No setting reaches the target of {self.target:g}: the best is {best.recall:.3f}, "
            f"{with_best}. {instead}"
        )
