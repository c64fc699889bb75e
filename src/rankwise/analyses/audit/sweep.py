"""Asks the index with the current settings, and then with costlier ones until one reaches the target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rankwise.analyses.audit.outcome import Advice, Case, Trial, changes_between
from rankwise.analyses.audit.trials import PILOT, Asker, OpenTrial
from rankwise.analyses.audit.truth import Truth
from rankwise.engines.store import Settings
from rankwise.stats.bounds import queries_needed, reaches_with
from rankwise.wording import rounded_down

_STEPS, _LEAST_GAIN = 3, 0.002
"""A ladder has levelled off when so many steps together gain less recall than this."""
_MOST_OF_A_GAIN = 0.8
"""The share of the best settings' gain in recall that makes faster ones worth naming."""


@dataclass
class _Climb:
    """How far one ladder of settings has been tried."""

    ahead: Iterator[Settings]
    tried: list[OpenTrial]

    @property
    def is_over(self) -> bool:
        last = self.tried[-1]
        if last.recall.min() == 1:
            return True
        if len(self.tried) <= _STEPS:
            return False
        earlier = self.tried[-1 - _STEPS]
        shared = min(len(last.recall), len(earlier.recall))
        return bool(0 < last.recall[:shared].mean() < earlier.recall[:shared].mean() + _LEAST_GAIN)


@dataclass(frozen=True)
class Sweep:
    asker: Asker
    target: float

    def case(self, where: str | None, truth: Truth, settings: Settings, ceiling: float | None) -> Case:
        """`ceiling` is the recall of a perfect index, where that is built for another measure."""
        store = self.asker.store
        ladders = store.ladders(self.asker.asked_for, settings, where) if store.index.description else []
        # Every setting that may be tried counts, so that no bound gains from when the sweep stops.
        n_tests = 1 + sum(map(len, ladders))
        tried = [OpenTrial(self.asker, where, truth, settings, n_tests)]
        tried[0].finish()
        if not tried[0].reaches(self.target) and tried[0].recall.min() < 1:
            self._climb(ladders, tried)
        trials = [each.result for each in tried if each.is_finished or len(each.recall) >= PILOT]
        enough = (each.result for each in tried if each.reaches(self.target))
        if chosen := min(enough, key=lambda trial: trial.ms_median, default=None):
            code = store.code(self.asker.k, chosen.settings, where)
            advice = Advice(chosen.settings, self._why(trials[0], chosen), code)
        else:
            advice = Advice(None, self._why_none(trials, where, n_tests, ceiling), None)
        return Case(where, truth.n_matching, trials[0], tuple(trials[1:]), chosen, advice)

    def _climb(self, ladders: Sequence[Sequence[Settings]], tried: list[OpenTrial]) -> None:
        """Adds to `tried`. The fastest settings that are still open always get the next queries.

        So slow ones are hardly asked unless all faster ones fail, and the first to succeed is the fastest.
        """
        climbs = [_Climb(iter(ladder), []) for ladder in ladders]
        climbs = [climb for climb in climbs if self._step_up(climb, tried)]
        while climbs:
            climb = min(climbs, key=lambda each: each.tried[-1].ms_median)
            trial = climb.tried[-1]
            if trial.reaches(self.target):
                return
            if trial.may_yet_reach(self.target):
                trial.ask_more()
            elif climb.is_over or not self._step_up(climb, tried):
                climbs = [each for each in climbs if each is not climb]
        # Whether more queries would show that the target is met cannot rest on a few of them.
        for trial in sorted(tried, key=lambda each: -each.recall.mean()):
            if trial.recall.mean() >= self.target:
                trial.finish()
            if trial.recall.mean() >= self.target:
                return

    def _step_up(self, climb: _Climb, tried: list[OpenTrial]) -> bool:
        """Starts on the ladder's next settings, if it has any."""
        if (step := next(climb.ahead, None)) is None:
            return False
        settings = {**tried[0].settings, **step}
        trial = next((each for each in tried if each.settings == settings), None)
        if trial is None:
            tried.append(trial := tried[0].with_settings(settings))
            trial.ask_more()
        climb.tried.append(trial)
        return True

    def _why(self, current: Trial, chosen: Trial) -> str:
        if chosen is current:
            return f"That meets the target of {self.target:g}: keep your settings."
        passed_by = " The engine then scans without the index." if chosen.why_unused else ""
        return (
            f"Set {changes_between(current.settings, chosen.settings)} to reach a recall of "
            f"{chosen.recall:.3f}, at {_two_digits(chosen.ms_median)} ms a query "
            f"(now {_two_digits(current.ms_median)}).{passed_by}"
        )

    def _why_none(
        self, trials: Sequence[Trial], where: str | None, n_tests: int, ceiling: float | None
    ) -> str:
        sample, index = self.asker.dataset.query_sample, self.asker.store.index
        finished = [trial for trial in trials if trial.n_queries == trials[0].n_queries]
        near = [trial for trial in finished if trial.recall >= self.target]
        best = max(near or trials, key=lambda trial: trial.recall)
        with_best = f"with {changes_between(trials[0].settings, best.settings) or 'your settings'}"
        if near:
            recalls = sample.distinct(best.graded.recall[:, None])[:, 0]
            reaches = reaches_with(recalls, 0.0, self.target, n_tests)
            needed = sample.to_ask_for(queries_needed(sample.n_distinct, reaches))
            return (
                f"Recall is {best.recall:.3f} {with_best}, but {sample.n_distinct:,} queries cannot show "
                f"that it reaches {self.target:g}; {sample.how_many(needed)}."
            )
        instead = (where and index.filter_advice) or index.rebuild_advice
        if ceiling is not None and ceiling < self.target:
            instead = "Build the index for the measure that you mean."
        if len(trials) == 1:
            return f"That is under the target of {self.target:g}. {instead}"
        on_some = "" if best in finished else f" on {best.n_queries:,} of the queries"
        return (
            f"No setting reaches the target of {self.target:g}: the best is "
            f"{rounded_down(best.recall, 3):.3f}{on_some}, {with_best}. {_stopgap(trials, best)}{instead}"
        )


def _stopgap(trials: Sequence[Trial], best: Trial) -> str:
    """A sentence on much faster settings that bring most of the best one's gain, if there are any."""
    current = trials[0]
    gain = best.recall - current.recall
    close = (trial for trial in trials if trial.recall >= current.recall + _MOST_OF_A_GAIN * gain)
    fastest = min(close, key=lambda trial: trial.ms_median)
    if gain < 0.1 or 1.5 * fastest.ms_median > best.ms_median:
        return ""
    changes = changes_between(current.settings, fastest.settings)
    return f"You get about {fastest.recall:.2f} with just {changes}. "


def _two_digits(ms: float) -> str:
    return f"{ms:.2g}" if ms < 10 else f"{ms:,.0f}"
