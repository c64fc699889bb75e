"""Looks for the smallest safe forms. Where a full trial is slow, only a form that may win gets one."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain

from rankwise.commands.compress.outcome import Graded, Skipped
from rankwise.commands.compress.pilot import Estimate, Pilot
from rankwise.commands.compress.safety import Safety
from rankwise.commands.compress.schedule import GOALS, Known, Option, Schedule, Standing
from rankwise.commands.compress.sizes import Sizes
from rankwise.commands.compress.trials import Bench, Trial
from rankwise.engines.forms import BuildFailed
from rankwise.errors import InputError
from rankwise.reports.progress import Advance

# Items × dimensions from which a pilot comes before each full trial.
_MANY_VALUES = 2_000_000
_PILOTS_A_TRIAL = 10


class Search:
    """Pilots and rough bounds only steer it. No form is called safe but by `Safety.grade` on a full trial."""

    def __init__(
        self, bench: Bench, options: Sequence[Option], depths: Sequence[int], safety: Safety, sizes: Sizes
    ) -> None:
        self._sizes = sizes
        self._bench = bench
        self._options = options
        self._depths = depths
        self._safety = safety
        items = bench.dataset.models[0].items
        self._pilot = Pilot(bench) if items.n * items.dim >= _MANY_VALUES else None
        self._unfit = {
            option: f"{option.quantizer.obstacle}." for option in options if option.quantizer.obstacle
        }
        self._estimates: dict[Option, Estimate] = {}
        self._trials: dict[Option, list[Trial]] = {}
        self._standings: dict[Option, Standing] = {}
        """Of those with a full trial."""
        self._uncompressed = cache(self._try_uncompressed)
        self._may_be_safe = cache(lambda estimate, goal: safety.may_be_safe(estimate.recalls(goal)))
        self._schedule = Schedule(options, self._pilot is not None, self._ceiling)
        self.graded: list[Graded] = []

    @property
    def trials(self) -> list[Trial]:
        return list(chain(*self._trials.values()))

    def run(self, advance: Advance) -> None:
        """The amounts that `advance` gets add up to at most 1."""
        left = 1.0
        # The rough bounds give way to real ones, which may call for more forms.
        while self._next():
            while option := self._next():
                is_pilot = self._pilot is not None and option not in self._estimates
                work = 1 if is_pilot or not self._pilot else _PILOTS_A_TRIAL
                share = left * work / max(work, self._work_left())
                try:
                    self._estimate(option) if is_pilot else self._try(option)
                except BuildFailed:
                    raise
                except InputError as error:
                    self._unfit[option] = str(error)
                advance(share)
                left -= share
            self.graded = self._safety.grade(self.trials)
            is_safe = {form.name: form.safe for form in self.graded}
            for option, trials in self._trials.items():
                self._standings[option] = self._standing(trials, [is_safe[trial.name] for trial in trials])

    def skipped(self) -> Iterator[Skipped]:
        known = self._known()
        for option in self._options:
            if option in self._unfit:
                yield Skipped(option.name, self._unfit[option])
            elif option not in self._trials:
                estimate = self._estimates.get(option)
                rescored, alone = (
                    (estimate and self._doubt(estimate, goal)) or self._schedule.obstacle(option, goal, known)
                    for goal in GOALS
                )
                both = alone if rescored == alone else f"rescored, {rescored}; alone, {alone}"
                found = estimate and (estimate.bytes, estimate.recall(False), estimate.recall(True))
                yield Skipped(option.name, f"Cannot win: {both}.", *(found or ()))

    def _next(self) -> Option | None:
        known = self._known()
        return self._schedule.next(known) or next(iter(self._finalists(known)), None)

    def _finalists(self, known: Known) -> list[Option]:
        """Those with only a pilot that would be an answer if it is right. The quick and the best first."""
        finalists = [option for option in self._estimates if self._schedule.leads(option, known)]
        for goal in GOALS:
            # Where nothing looks safe, the verdict names the best form and the queries that it needs.
            smaller = {each: found for each, found in known.items() if found and found.saves_memory}
            if not any(standing.is_safe(goal) for standing in smaller.values()):
                recalls = {each: self._estimates[each].recall(goal) for each in smaller if self._pilot}
                finalists += sorted(recalls, key=recalls.__getitem__)[-1:]
        waiting = [option for option in finalists if option not in self._trials]
        return sorted(
            waiting, key=lambda each: (each.quantizer.is_slow, -self._estimates[each].recall(False))
        )

    def _work_left(self) -> int:
        """In pilots, or in trials where there are none."""
        known = self._known()
        n_trials = max(len(self._finalists(known)), len(GOALS) - len(self._trials)) if self._pilot else 0
        return self._schedule.n_left(known) + _PILOTS_A_TRIAL * n_trials

    def _depths_of(self, option: Option) -> Sequence[int]:
        return self._depths if option.quantizer.can_rescore else ()

    def _estimate(self, option: Option) -> None:
        assert self._pilot
        self._estimates[option] = self._pilot.estimate(
            option.name_in_pilot, max(self._depths_of(option), default=0)
        )

    def _try(self, option: Option) -> None:
        self._trials[option] = trials = self._bench.run(option.name, self._depths_of(option))
        self._standings[option] = self._standing(trials, self._safety.look_safe(trials))

    def _try_uncompressed(self, prefix: str) -> Estimate | Standing:
        if self._pilot:
            return self._pilot.estimate(prefix, max(self._depths, default=0))
        trials = self._bench.run(prefix, self._depths[-1:])
        safe = self._safety.look_safe(trials)
        return Standing(trials[0].cost.bytes or 0, safe[0], any(safe))

    def _ceiling(self, prefix: str) -> Standing | None:
        try:
            found = self._uncompressed(prefix)
        except InputError:  # Each of its forms will be skipped with that reason.
            return None
        return self._hoped(found) if isinstance(found, Estimate) else found

    def _known(self) -> Known:
        hoped = {option: self._hoped(estimate) for option, estimate in self._estimates.items()}
        return {**hoped, **self._standings, **dict.fromkeys(self._unfit)}

    def _hoped(self, estimate: Estimate) -> Standing:
        return Standing(
            estimate.bytes, not self._doubt(estimate, False), not self._doubt(estimate, True), is_hoped=True
        )

    def _doubt(self, estimate: Estimate, rescoring: bool) -> str:
        """Why the pilot rules it out; empty if it does not."""
        if not self._may_be_safe(estimate, rescoring):
            return "its pilot finds too little"
        # A pilot has too few queries to judge quality, but it can tell which of two forms finds more.
        failed = (
            self._estimates[each] for each, found in self._standings.items() if not found.is_safe(rescoring)
        )
        if any(estimate.recall(rescoring) <= other.recall(rescoring) for other in failed):
            return "its pilot is no better than that of a form that is not safe"
        return ""

    def _standing(self, trials: Sequence[Trial], safe: Sequence[bool]) -> Standing:
        saves_memory = self._sizes.saves_memory(trials[0])
        return Standing(trials[0].cost.bytes or 0, safe[0], any(safe), saves_memory=saves_memory)
