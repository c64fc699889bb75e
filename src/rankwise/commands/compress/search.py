"""Looks for the smallest safe forms. Where a full trial is slow, only a form that may win gets one."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain

from rankwise.commands.compress.outcome import FormResult, Sizes, Skipped
from rankwise.commands.compress.pilot import Estimate, Pilot
from rankwise.commands.compress.schedule import GOALS, FormSpec, FormStatus, Schedule, Statuses
from rankwise.commands.compress.trials import FormRunner
from rankwise.engines.forms import BuildFailed
from rankwise.errors import InputError
from rankwise.experiment.criterion import Criterion
from rankwise.experiment.trial import Trial
from rankwise.reports.progress import Advance

# Items × dimensions from which a pilot comes before each full trial.
_MANY_VALUES = 2_000_000
_PILOTS_A_TRIAL = 10


class FormSearch:
    """Pilots and rough bounds only steer it. No form is called safe but by the criterion, on a full trial."""

    def __init__(
        self,
        runner: FormRunner,
        specs: Sequence[FormSpec],
        depths: Sequence[int],
        criterion: Criterion,
        by_recall: Criterion,
        sizes: Sizes,
    ) -> None:
        self._sizes = sizes
        self._runner = runner
        self._specs = specs
        self._depths = depths
        self._criterion = criterion
        self._by_recall = by_recall
        items = runner.experiment.dataset.models[0].items
        self._pilot = Pilot(runner) if items.n * items.dim >= _MANY_VALUES else None
        self._unfit = {spec: f"{spec.quantizer.obstacle}." for spec in specs if spec.quantizer.obstacle}
        self._estimates: dict[FormSpec, Estimate] = {}
        self._trials: dict[FormSpec, list[Trial]] = {}
        self._statuses: dict[FormSpec, FormStatus] = {}
        """Of those with a full trial."""
        self._uncompressed = cache(self._try_uncompressed)
        self._may_be_safe = cache(
            lambda estimate, goal: by_recall.may_pass_by_estimate(estimate.recalls(goal))
        )
        self._schedule = Schedule(specs, self._pilot is not None, self._ceiling)
        self.results: list[FormResult] = []

    @property
    def trials(self) -> list[Trial]:
        return list(chain(*self._trials.values()))

    def run(self, advance: Advance) -> None:
        """The amounts that `advance` gets add up to at most 1."""
        left = 1.0
        # The rough bounds give way to real ones, which may call for more forms.
        while self._next():
            while spec := self._next():
                is_pilot = self._pilot is not None and spec not in self._estimates
                work = 1 if is_pilot or not self._pilot else _PILOTS_A_TRIAL
                share = left * work / max(work, self._work_left())
                try:
                    self._estimate(spec) if is_pilot else self._try(spec)
                except BuildFailed:
                    raise
                except InputError as error:
                    self._unfit[spec] = str(error)
                advance(share)
                left -= share
            self.results = self._results(self.trials)
            is_safe = {form.name: form.safe for form in self.results}
            for spec, trials in self._trials.items():
                self._statuses[spec] = self._status(
                    trials, [is_safe[trial.candidate.name] for trial in trials]
                )

    def _results(self, trials: Sequence[Trial]) -> list[FormResult]:
        if not trials:
            return []
        criterion = self._criterion
        by_quality = criterion is not self._by_recall
        recall_bounds = self._by_recall.bounds(trials)
        bounds = criterion.bounds(trials) if by_quality else recall_bounds
        return [
            FormResult(
                candidate=trial.candidate,
                recall=trial.mean("recall"),
                bound=max(0.0, float(recall_bound)),
                degree=trial.mean("degree"),
                safe=criterion.passes(bound),
                quality=trial.mean(criterion.metric) if by_quality else None,
                quality_bound=float(bound) if by_quality else None,
            )
            for trial, recall_bound, bound in zip(trials, recall_bounds, bounds, strict=True)
        ]

    def skipped(self) -> Iterator[Skipped]:
        known = self._known()
        for spec in self._specs:
            if spec in self._unfit:
                yield Skipped(spec.name, self._unfit[spec])
            elif spec not in self._trials:
                estimate = self._estimates.get(spec)
                rescored, alone = (
                    (estimate and self._doubt(estimate, goal)) or self._schedule.obstacle(spec, goal, known)
                    for goal in GOALS
                )
                both = alone if rescored == alone else f"rescored, {rescored}; alone, {alone}"
                figures = estimate and (estimate.bytes, estimate.recall(False), estimate.recall(True))
                yield Skipped(spec.name, f"Cannot win: {both}.", *(figures or ()))

    def _next(self) -> FormSpec | None:
        known = self._known()
        return self._schedule.next(known) or next(iter(self._finalists(known)), None)

    def _finalists(self, known: Statuses) -> list[FormSpec]:
        """Returns the forms that would be recommended if their pilot is right, quick and good ones first."""
        finalists = [spec for spec in self._estimates if self._schedule.leads(spec, known)]
        for goal in GOALS:
            # Where nothing looks safe, the verdict names the best form and the queries that it needs.
            smaller = {each: status for each, status in known.items() if status and status.saves_memory}
            if not any(status.is_safe(goal) for status in smaller.values()):
                recalls = {each: self._estimates[each].recall(goal) for each in smaller if self._pilot}
                finalists += sorted(recalls, key=recalls.__getitem__)[-1:]
        waiting = [spec for spec in finalists if spec not in self._trials]
        return sorted(
            waiting, key=lambda each: (each.quantizer.is_slow, -self._estimates[each].recall(False))
        )

    def _work_left(self) -> int:
        """Returns about how much work is left, counted in pilots, or in trials where there are none."""
        known = self._known()
        n_trials = max(len(self._finalists(known)), len(GOALS) - len(self._trials)) if self._pilot else 0
        return self._schedule.n_left(known) + _PILOTS_A_TRIAL * n_trials

    def _depths_of(self, spec: FormSpec) -> Sequence[int]:
        return self._depths if spec.quantizer.can_rescore else ()

    def _estimate(self, spec: FormSpec) -> None:
        assert self._pilot
        self._estimates[spec] = self._pilot.estimate(
            spec.name_in_pilot, max(self._depths_of(spec), default=0)
        )

    def _try(self, spec: FormSpec) -> None:
        self._trials[spec] = trials = self._runner.run(spec.name, self._depths_of(spec))
        self._statuses[spec] = self._status(trials, self._criterion.looks_safe(trials))

    def _try_uncompressed(self, prefix: str) -> Estimate | FormStatus:
        if self._pilot:
            return self._pilot.estimate(prefix, max(self._depths, default=0))
        trials = self._runner.run(prefix, self._depths[-1:])
        safe = self._criterion.looks_safe(trials)
        return FormStatus(trials[0].candidate.cost.bytes or 0, safe[0], any(safe))

    def _ceiling(self, prefix: str) -> FormStatus | None:
        try:
            status = self._uncompressed(prefix)
        except InputError:  # Each of its forms will be skipped with that reason.
            return None
        return self._estimated_status(status) if isinstance(status, Estimate) else status

    def _known(self) -> Statuses:
        estimated = {spec: self._estimated_status(estimate) for spec, estimate in self._estimates.items()}
        return {**estimated, **self._statuses, **dict.fromkeys(self._unfit)}

    def _estimated_status(self, estimate: Estimate) -> FormStatus:
        return FormStatus(
            estimate.bytes,
            not self._doubt(estimate, False),
            not self._doubt(estimate, True),
            is_estimated=True,
        )

    def _doubt(self, estimate: Estimate, rescoring: bool) -> str:
        """Returns why the pilot rules the form out, or "" if it does not."""
        if self._criterion is self._by_recall and not self._may_be_safe(estimate, rescoring):
            return "its pilot finds too little"
        # A pilot has too few queries to judge quality, but it can tell which of two forms finds more.
        failed = (
            self._estimates[each] for each, status in self._statuses.items() if not status.is_safe(rescoring)
        )
        if any(estimate.recall(rescoring) <= other.recall(rescoring) for other in failed):
            return "its pilot is no better than that of a form that is not safe"
        return ""

    def _status(self, trials: Sequence[Trial], safe: Sequence[bool]) -> FormStatus:
        saves_memory = self._sizes.saves_memory(trials[0].candidate)
        return FormStatus(trials[0].candidate.cost.bytes or 0, safe[0], any(safe), saves_memory=saves_memory)
