"""Asks the index with costlier settings, until some reach the target in every case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from rankwise.commands.audit.trials import PILOT, CaseTrial
from rankwise.data.arrays import Floats
from rankwise.data.candidate import Candidate, Cost
from rankwise.engines.store import Settings
from rankwise.experiment.recommendation import cheapest

_STEPS = 3
_LEAST_GAIN = 0.002
"""A series has levelled off when so many steps together gain less recall than this."""
_ABOUT_THE_BEST = 0.01
"""The recall that settings which miss the target anyway may give up for speed."""


@dataclass(frozen=True, eq=False)
class SettingsTrial:
    """One set of search settings with a trial for each case, since an application has one configuration."""

    cases: Sequence[CaseTrial]

    @property
    def settings(self) -> Settings:
        return self.cases[0].system.settings.values

    @property
    def worst_recall(self) -> float:
        return min(float(case.recall.mean()) for case in self.cases)

    @property
    def is_perfect(self) -> bool:
        return self.worst_recall == 1

    @property
    def is_finished(self) -> bool:
        return all(case.is_finished for case in self.cases)

    @property
    def is_past_pilot(self) -> bool:
        return self.is_finished or len(self.cases[0].recall) >= PILOT

    @property
    def candidate(self) -> Candidate:
        """Its cost is the time of one query in each case."""
        candidate = self.cases[0].system.candidate
        return replace(candidate, cost=Cost(query_ms=sum(case.milliseconds() for case in self.cases)))

    @property
    def passes(self) -> bool:
        return all(case.passes for case in self.cases)

    def ask_more(self) -> None:
        for case in self.cases:
            case.ask_more()

    def finish(self) -> None:
        for case in self.cases:
            case.finish()


@dataclass
class _Series:
    """How far one series of settings, from cheap to costly, has been tried."""

    ahead: Iterator[Settings]
    tried: list[SettingsTrial]

    @property
    def is_over(self) -> bool:
        last = self.tried[-1]
        if last.is_perfect or len(self.tried) <= _STEPS:
            return last.is_perfect
        pairs = zip(self.tried[-1 - _STEPS].cases, last.cases, strict=True)
        return all(_has_levelled(earlier.recall, later.recall) for earlier, later in pairs)


def _has_levelled(earlier: Floats, later: Floats) -> bool:
    shared = min(len(earlier), len(later))
    return bool(0 < later[:shared].mean() < earlier[:shared].mean() + _LEAST_GAIN)


def sweep(current: SettingsTrial, settings_to_try: Sequence[Sequence[Settings]]) -> list[SettingsTrial]:
    """Returns the trials of all settings that had at least a pilot, the current ones first.

    The fastest settings that are still open always get the next queries. So slow ones are hardly asked unless
    all faster ones fail, and the first to succeed is the fastest.
    """
    tried = [current]
    if current.passes or current.is_perfect:
        return tried
    open_series = [_Series(iter(steps), []) for steps in settings_to_try]
    open_series = [series for series in open_series if _step_up(series, tried)]
    while open_series:
        series = open_series[_fastest([each.tried[-1] for each in open_series])]
        trial = series.tried[-1]
        if trial.passes:
            break
        if all(case.may_yet_pass for case in trial.cases):
            trial.ask_more()
        elif series.is_over or not _step_up(series, tried):
            open_series = [each for each in open_series if each is not series]
    return [trial for trial in tried if trial.is_past_pilot]


def _step_up(series: _Series, tried: list[SettingsTrial]) -> bool:
    """Starts on the series' next settings, and returns whether it had any."""
    if (step := next(series.ahead, None)) is None:
        return False
    settings = {**tried[0].settings, **step}
    trial = next((each for each in tried if each.settings == settings), None)
    if trial is None:
        tried.append(trial := SettingsTrial([case.with_settings(settings) for case in tried[0].cases]))
        trial.ask_more()
    series.tried.append(trial)
    return True


def best_of(tried: Sequence[SettingsTrial], target: float) -> SettingsTrial:
    """Returns the fastest settings that are shown to reach the target, or else those that come closest."""
    if enough := [trial for trial in tried if trial.passes]:
        return enough[_fastest(enough)]
    # Whether more queries would show that the target is met cannot rest on a few of them.
    for trial in sorted(tried, key=lambda each: -each.worst_recall):
        if trial.worst_recall >= target:
            trial.finish()
        if trial.worst_recall >= target:
            return trial
    # A case that is out of reach must not cost the others their target.
    recalls = np.array([[case.recall.mean() for case in trial.cases] for trial in tried])
    shortfalls = np.maximum(target - recalls, 0).sum(axis=1)
    close = list(compress(tried, shortfalls <= shortfalls.min() + _ABOUT_THE_BEST))
    best = close[0 if close[0] is tried[0] else _fastest(close)]
    for case in best.cases:
        if case.recall.mean() >= target:
            case.finish()
    return best


def _fastest(trials: Sequence[SettingsTrial]) -> int:
    return cheapest([trial.candidate for trial in trials], range(len(trials)), by_time=True) or 0
