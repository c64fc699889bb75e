"""The state of judging: which pairs have an answer, which to ask next, and whether that is enough."""

from collections.abc import Iterator

import numpy as np

from rankwise.commands.judge.pairs import PoolPairs
from rankwise.data.arrays import Floats
from rankwise.dataset.judgment_file import CANNOT_TELL, JudgmentFile
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.sampling.estimates import SampledGrades, looks
from rankwise.wording import percent

# A gap in the order costs what the worst grades there would. Past this share, it is better to stop before it.
_MOST_GAPS = 0.05


def meanings(top_grade: int) -> list[str]:
    """Returns what each grade from 0 up means, for people and for models."""
    lowest = "Irrelevant: it is of no use for the query"
    related = "Related: it is on the topic, but does not answer the query"
    partly = "Useful: it answers the query in part, or unclearly"
    highest = "Perfect: it answers the query fully"
    scales = {
        1: [lowest, "Relevant: it answers the query"],
        2: [lowest, partly, highest],
        3: [lowest, related, partly, highest],
    }
    return scales.get(top_grade) or [
        lowest,
        *(f"{percent(grade / top_grade)} of a full answer" for grade in range(1, top_grade)),
        highest,
    ]


class Session:
    """Pairs are known by their places in the pool's order."""

    def __init__(
        self, experiment: Experiment, pairs: PoolPairs, file: JudgmentFile, hints: Floats, budget: int | None
    ) -> None:
        self.pairs = pairs
        self.file = file
        self.hints = hints
        self.size = pairs.pool.size
        self.budget = self.size if budget is None else min(budget, self.size)
        self.experiment = experiment
        self._looks = looks(self.size)
        self._settles: dict[int, bool] = {}
        self.gains = np.full(self.size, np.nan)
        self.is_answered = np.zeros(self.size, bool)
        stored, self.n_outdated = pairs.gains_in(file)
        for at, gain in stored.items():
            if at < self.size:
                self.gains[at] = gain
                self.is_answered[at] = True

    @property
    def n_judged(self) -> int:
        return int(np.count_nonzero(self.is_answered))

    def unanswered(self) -> Iterator[int]:
        """Yields the pairs to ask, the most important first."""
        return map(int, np.flatnonzero(~self.is_answered))

    def record(self, at: int, grade: int | None, judged_by: str) -> None:
        """Stores a grade. None means that the judge cannot tell."""
        self.file.record(
            self.pairs.key(at), self.pairs.pair(at), CANNOT_TELL if grade is None else str(grade), judged_by
        )
        self._refresh(at)

    def retract(self, at: int, judged_by: str) -> None:
        self.file.retract(self.pairs.key(at), judged_by)
        self._refresh(at)

    def _refresh(self, at: int) -> None:
        gain = self.file.gain(self.pairs.key(at))
        self.is_answered[at] = gain is not None
        self.gains[at] = np.nan if gain is None else gain
        self._settles = {n: settles for n, settles in self._settles.items() if n <= at}

    @property
    def n_usable(self) -> int:
        """Returns how many of the first pairs form a fair sample, with all but a few of them answered."""
        answered = np.flatnonzero(self.is_answered)
        is_fair = np.arange(1, len(answered) + 1) >= (1 - _MOST_GAPS) * (answered + 1)
        return int(answered[is_fair][-1]) + 1 if is_fair.any() else 0

    def _sample(self, n: int, *, is_last: bool = False) -> SampledGrades:
        experiment = self.experiment
        return SampledGrades(
            self.pairs.pool,
            self.gains[:n].copy(),
            self.hints,
            experiment.dataset.query_sample,
            experiment.seed,
            is_last,
        )

    def _deciding_look(self) -> int | None:
        """Returns the number of grades at which the verdict was reached, if it was."""
        n_usable = self.n_usable
        # The one before the latest counts too, since answers may come in after the end.
        for n in [0, *(n for n in self._looks if n <= n_usable)][:-3:-1]:
            if n not in self._settles:
                self._settles[n] = self._sample(n).settles(self.experiment.baseline)
            if self._settles[n]:
                return n
        return None

    @property
    def is_settled(self) -> bool:
        """Whether more grades are of no use."""
        return self.n_judged == self.size or self._deciding_look() is not None

    @property
    def is_over(self) -> bool:
        return self.n_judged >= self.budget or self.is_settled

    def evidence(self) -> SampledGrades:
        """Returns the grades that the verdict rests on."""
        if self.n_usable < self.size and (n := self._deciding_look()) is not None:
            return self._sample(n)
        return self._sample(self.n_usable, is_last=self.n_judged >= self.budget)
