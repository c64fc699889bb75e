"""Why a form is taken, or why none is."""

from collections.abc import Sequence
from dataclasses import dataclass

from rankwise.commands.compress.outcome import FormRecommendation, FormResult, QualityTarget, Sizes
from rankwise.experiment.criterion import Criterion
from rankwise.experiment.trial import Trial
from rankwise.stats.query_sample import QuerySample
from rankwise.wording import counted, rounded_down, size_of


@dataclass(frozen=True)
class Wording:
    criterion: Criterion
    sample: QuerySample
    """The queries that decide."""
    target: float
    quality: QualityTarget | None
    k: int
    sizes: Sizes

    @property
    def _queries(self) -> str:
        return counted(self.sample.n_distinct, "query", "queries")

    def taken(self, form: FormResult) -> FormRecommendation:
        memory = self.sizes.memory(form.candidate)
        disk = self.sizes.disk(form.candidate)
        why = ", with the originals for rescoring" if form.cost.rescored else ""
        if disk > memory and not form.cost.rescored:
            why = f", since {self.sizes.forms.title} still stores the originals"
        reason = (
            f"It takes {counted(form.cost.bytes or 0, 'byte')} a vector instead of "
            f"{self.sizes.original_bytes:,}: {size_of(memory)} of memory instead of "
            f"{size_of(self.sizes.uncompressed)}, and {size_of(disk)} of disk{why}. {self._keeps(form)}"
        )
        return FormRecommendation(measure=form.name, reason=reason, memory_bytes=memory, disk_bytes=disk)

    def none_smaller(self) -> FormRecommendation:
        now = size_of(self.sizes.uncompressed)
        return FormRecommendation(
            measure=None, reason=f"No form takes less memory than the {now} that they take now."
        )

    def _keeps(self, form: FormResult) -> str:
        finds = f"It finds {form.recall * self.k:.2f} of the {self.k} nearest items"
        confidence = f"with 95% confidence over {self._queries}"
        if not (rule := self.quality):
            return f"{finds}, and at least {rounded_down(form.bound * self.k, 2):.2f} {confidence}."
        return (
            f"Its {rule.metric} is {form.quality:.4f} against {rule.exact:.4f}, and it loses "
            f"no more than {rule.margin:.2g}, {confidence}. {finds}."
        )

    def none_safe(self, forms: Sequence[FormResult], trials: Sequence[Trial]) -> FormRecommendation:
        if not forms:
            return FormRecommendation(
                measure=None, reason=f"None of {self.sizes.forms.title}'s forms suits these vectors."
            )
        rule = self.quality
        target = self.target
        goal = (
            f"lose no more than {rule.margin:.2g} of {rule.metric}"
            if rule
            else f"reach a recall of {target:g}"
        )
        promising = [
            trial
            for trial, mean in zip(trials, self.criterion.means(trials), strict=True)
            if mean > self.criterion.target
        ]
        if needed := promising and self.criterion.queries_needed(promising):
            more = self.sample.how_many(needed)
            reason = f"Over {self._queries}, no smaller form can be shown to {goal}: {more}."
        else:
            best = max(forms, key=lambda form: (form.quality or 0, form.recall))
            value = f"{best.quality:.4f} against {rule.exact:.4f}" if rule else f"{best.recall:.3f}"
            reason = f"No smaller form is shown to {goal}. The best, {best.name}, has {value}."
        if rule and (reaching := [form for form in forms if form.bound >= target]):
            smallest = min(reaching, key=lambda form: form.cost.order)
            reason += f" Judged by recall alone, {smallest.name} reaches {target:g}."
        return FormRecommendation(measure=None, reason=reason)
