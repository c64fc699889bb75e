"""Asks the index with costlier settings, until some reach the target in every case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.commands.audit.trials import PILOT, OpenTrial
from rankwise.data.arrays import Floats
from rankwise.engines.store import Settings

_STEPS, _LEAST_GAIN = 3, 0.002
"""A ladder has levelled off when so many steps together gain less recall than this."""
_ABOUT_THE_BEST = 0.01
"""The recall that settings which miss the target anyway may give up for speed."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """One set of search settings with a trial for each case, since an application has one configuration."""

    trials: Sequence[OpenTrial]

    @property
    def settings(self) -> Settings:
        return self.trials[0].settings

    @property
    def worst_recall(self) -> float:
        return min(float(trial.recall.mean()) for trial in self.trials)

    @property
    def is_perfect(self) -> bool:
        return self.worst_recall == 1

    @property
    def is_finished(self) -> bool:
        return all(trial.is_finished for trial in self.trials)

    @property
    def is_past_pilot(self) -> bool:
        return self.is_finished or len(self.trials[0].recall) >= PILOT

    @property
    def ms(self) -> float:
        return sum(trial.ms_median for trial in self.trials)

    def reaches(self, target: float) -> bool:
        return all(trial.reaches(target) for trial in self.trials)

    def ask_more(self) -> None:
        for trial in self.trials:
            trial.ask_more()

    def finish(self) -> None:
        for trial in self.trials:
            trial.finish()


@dataclass
class _Climb:
    """How far one ladder of settings has been tried."""

    ahead: Iterator[Settings]
    tried: list[Attempt]

    @property
    def is_over(self) -> bool:
        last = self.tried[-1]
        if last.is_perfect or len(self.tried) <= _STEPS:
            return last.is_perfect
        pairs = zip(self.tried[-1 - _STEPS].trials, last.trials, strict=True)
        return all(_has_levelled(earlier.recall, later.recall) for earlier, later in pairs)


def _has_levelled(earlier: Floats, later: Floats) -> bool:
    shared = min(len(earlier), len(later))
    return bool(0 < later[:shared].mean() < earlier[:shared].mean() + _LEAST_GAIN)


def sweep(current: Attempt, settings_to_try: Sequence[Sequence[Settings]], target: float) -> list[Attempt]:
    """All that was tried, the current settings first.

    The fastest settings that are still open always get the next queries. So slow ones are hardly asked unless
    all faster ones fail, and the first to succeed is the fastest.
    """
    tried = [current]
    if current.reaches(target) or current.is_perfect:
        return tried
    climbs = [_Climb(iter(ladder), []) for ladder in settings_to_try]
    climbs = [climb for climb in climbs if _step_up(climb, tried)]
    while climbs:
        climb = min(climbs, key=lambda each: each.tried[-1].ms)
        attempt = climb.tried[-1]
        if attempt.reaches(target):
            break
        if all(trial.may_yet_reach(target) for trial in attempt.trials):
            attempt.ask_more()
        elif climb.is_over or not _step_up(climb, tried):
            climbs = [each for each in climbs if each is not climb]
    return [attempt for attempt in tried if attempt.is_past_pilot]


def _step_up(climb: _Climb, tried: list[Attempt]) -> bool:
    """Starts on the ladder's next settings, if it has any."""
    if (step := next(climb.ahead, None)) is None:
        return False
    settings = {**tried[0].settings, **step}
    attempt = next((each for each in tried if each.settings == settings), None)
    if attempt is None:
        tried.append(attempt := Attempt([trial.with_settings(settings) for trial in tried[0].trials]))
        attempt.ask_more()
    climb.tried.append(attempt)
    return True


def best_of(tried: Sequence[Attempt], target: float) -> Attempt:
    """The fastest settings that are shown to reach the target, or else those that come closest."""
    if enough := [attempt for attempt in tried if attempt.reaches(target)]:
        return min(enough, key=lambda attempt: attempt.ms)
    # Whether more queries would show that the target is met cannot rest on a few of them.
    for attempt in sorted(tried, key=lambda each: -each.worst_recall):
        if attempt.worst_recall >= target:
            attempt.finish()
        if attempt.worst_recall >= target:
            return attempt
    # A case that is out of reach must not cost the others their target.
    recalls = np.array([[trial.recall.mean() for trial in attempt.trials] for attempt in tried])
    shortfalls = np.maximum(target - recalls, 0).sum(axis=1)
    close = np.flatnonzero(shortfalls <= shortfalls.min() + _ABOUT_THE_BEST).tolist()
    best = tried[min(close, key=lambda at: tried[at].ms) if close[0] else 0]
    for trial in best.trials:
        if trial.recall.mean() >= target:
            trial.finish()
    return best
