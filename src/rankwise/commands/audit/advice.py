"""The one recommendation of an audit, and what it means for each case."""

from collections.abc import Sequence
from dataclasses import dataclass

from rankwise.commands.audit.causes import VOID_ADVICE
from rankwise.commands.audit.outcome import Advice, Measurement, changes_between
from rankwise.engines.store import Store
from rankwise.experiment.criterion import Criterion
from rankwise.experiment.data_checks import Cause
from rankwise.wording import as_code, as_option, rounded_down


@dataclass(frozen=True)
class Adviser:
    """`filters`, `current` and `best` have an entry for each case."""

    store: Store
    k: int
    criterion: Criterion
    ceiling: float | None
    """The recall of a perfect index, where that is built for another measure."""
    filters: Sequence[str | None]
    current: Sequence[Measurement]
    best: Sequence[Measurement]
    has_swept: bool
    causes: Sequence[Cause]
    tune_command: str | None

    @property
    def uses_index(self) -> bool:
        return bool(self.store.index.description) and any(each.can_use_index for each in self.current)

    @property
    def _is_exact_by_design(self) -> bool:
        index = self.store.index
        return not (index.description or index.missing_advice)

    @property
    def _is_void(self) -> bool:
        """Whether a cause must be fixed before any setting means something."""
        return any(each.code in VOID_ADVICE for each in self.causes)

    def reaches(self, case: int) -> bool:
        trial = self.best[case]
        if self._is_void:
            return False
        is_finished = trial.n_queries == self.current[case].n_queries
        return (
            (self.uses_index or self._is_exact_by_design)
            and is_finished
            and self.criterion.passes(trial.bound)
        )

    def for_all(self) -> Advice:
        """Returns the advice for all cases, whose code starts with the fixes of any causes."""
        if not self.causes:
            return self._on_settings()
        fixes = [each.fix for each in self.causes if each.fix]
        if self._is_void:
            return Advice(
                None,
                "Fix that first, and audit again. No setting is advised until then.",
                "\n".join(fixes) or None,
            )
        advice = self._on_settings()
        code = "\n".join(filter(None, [*fixes, advice.code])) or None
        return Advice(
            advice.settings, f"Fix that first, and audit again. As things stand: {advice.reason}", code
        )

    def _on_settings(self) -> Advice:
        """Returns the settings for all cases. If none reach the target, the code is for the closest."""
        if not self.uses_index:
            return self._without_index()
        cases = range(len(self.filters))
        settings = self.best[0].settings
        code = self.store.configuration(self.k, settings, self.filters) or None
        if short := [case for case in cases if not self.reaches(case)]:
            return Advice(None, self._why_none(min(short, key=lambda case: self.best[case].recall)), code)
        return Advice(settings, self._why(cases), code)

    def for_case(self, case: int) -> Advice:
        """Returns the advice for one case, whose settings are those of `for_all`."""
        if self._is_void:
            return self.for_all()
        if not self.reaches(case):
            return Advice(None, self._why_none(case), None) if self.uses_index else self._without_index()
        settings = self.best[case].settings
        code = self.store.code(self.k, settings, self.filters[case])
        return Advice(settings, self._why([case]), code)

    def _without_index(self) -> Advice:
        index = self.store.index
        if index.description:
            instead = (
                f"No search uses the index: {self.current[0].why_unused}. "
                f"Give its filter with {as_option('where')}."
            )
        else:
            instead = index.missing_advice or "This store searches exactly."
        return Advice(None, f"There is no setting to advise. {instead}", None)

    def _why(self, cases: Sequence[int]) -> str:
        current = [self.current[case] for case in cases]
        best = [self.best[case] for case in cases]
        is_drawn = self.criterion.sample.n_drawn is not None
        are_several = len(cases) > 1
        scope = " in every case" * are_several + " for these stand-ins" * is_drawn
        if best[0] is current[0]:
            keep = "" if is_drawn or self.causes else ": keep your settings"
            return f"That meets the target of {self.criterion.target:g}{scope}{keep}."
        recall = rounded_down(min(trial.recall for trial in best), 3)
        ms, now = (_two_digits(max(trial.ms_median for trial in trials)) for trials in (best, current))
        bypassed = " The planner may then skip the index, but that recall holds with it too."
        return (
            f"Set {changes_between(current[0].settings, best[0].settings)} to reach a recall of "
            f"{recall:.3f}{' or more' * are_several}{scope}, at {'up to ' * are_several}{ms} ms a query "
            f"(now {now}).{bypassed * any(trial.is_both_ways for trial in best)}"
        )

    def _why_none(self, case: int) -> str:
        current = self.current[case]
        best = self.best[case]
        where = self.filters[case]
        sample = self.criterion.sample
        index = self.store.index
        with_best = f"with {changes_between(current.settings, best.settings) or 'your settings'}"
        under = (
            f" under the filter {as_code(where)}" if where else " with no filter" * (len(self.filters) > 1)
        )
        recall = f"{rounded_down(best.recall, 3):.3f}"
        if best.recall >= self.criterion.target:
            needed = self.criterion.queries_needed([best.trial])
            return (
                f"Recall{under} is {recall} {with_best}, but {sample.n_distinct:,} queries cannot show "
                f"that it reaches {self.criterion.target:g}; {sample.how_many(needed)}."
            )
        instead = (where and index.filter_advice) or index.rebuild_advice
        if self.ceiling is not None and self.ceiling < self.criterion.target:
            instead = "Build the index for the measure that you mean."
        is_the_index = self.tune_command and instead == index.rebuild_advice
        tuning = f" To find a better index, run: {self.tune_command}" if is_the_index else ""
        if not self.has_swept:
            return f"Recall{under} is below the target of {self.criterion.target:g}. {instead}{tuning}"
        on_some = "" if best.n_queries == current.n_queries else f" on {best.n_queries:,} of the queries"
        return (
            f"No search setting is shown to reach the target of {self.criterion.target:g}{under}. {instead} "
            f"Until then, about the best is {recall}{on_some}, {with_best}.{tuning}"
        )


def _two_digits(ms: float) -> str:
    return f"{ms:.2g}" if ms < 10 else f"{ms:,.0f}"
