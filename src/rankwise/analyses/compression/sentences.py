"""Why a form is taken, or why none is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rankwise.analyses.compression.outcome import Answer, Graded
from rankwise.analyses.compression.safety import Safety
from rankwise.analyses.compression.trials import Trial
from rankwise.engines.forms import Forms, Setup
from rankwise.errors import Note
from rankwise.wording import counted, rounded_down


def size_of(n_bytes: float) -> str:
    """ "3.9 MB"."""
    for unit in ("bytes", "kB", "MB", "GB"):
        if n_bytes < 999.5:
            return f"{n_bytes:.3g} {unit}"
        n_bytes /= 1000
    return f"{n_bytes:,.1f} TB"


@dataclass(frozen=True)
class Wording:
    forms: Forms
    safety: Safety
    k: int
    n_items: int
    original_bytes: int

    @property
    def _queries(self) -> str:
        return counted(self.safety.deciding_sample.n_distinct, "query", "queries")

    def taken(self, form: Graded, setup: Setup) -> Answer:
        size, rescored, given = form.cost.bytes or 0, form.cost.rescored, self.original_bytes
        memory = self.n_items * size + form.fixed_bytes + setup.step_bytes
        keeps_originals = bool(rescored) or self.forms.keeps_originals(setup.form)
        disk = memory + keeps_originals * self.n_items * self.forms.original_bytes(setup.dim, given)
        why = ", with the originals for rescoring" if rescored else ""
        if keeps_originals and not rescored:
            why = f", since {self.forms.title} still stores the originals"
        saving = (
            f" instead of {given:,}: {size_of(memory)} of memory instead of {size_of(self.n_items * given)}"
        )
        if size >= given:
            saving = (
                f", which saves nothing on the {given:,} that yours take now: {size_of(memory)} of memory"
            )
        reason = f"It takes {counted(size, 'byte')} a vector{saving}, and {size_of(disk)} of disk{why}. "
        reason += self._keeps(form)
        return Answer(measure=form.name, reason=reason, memory_bytes=memory, disk_bytes=disk)

    def _keeps(self, form: Graded) -> str:
        finds = f"It finds {form.recall * self.k:.2f} of the {self.k} nearest items"
        confidence = f"with 95% confidence over {self._queries}"
        if not (rule := self.safety.quality):
            return f"{finds}, and at least {rounded_down(form.bound * self.k, 2):.2f} {confidence}."
        return (
            f"Its {rule.metric} is {form.quality:.4f} against {rule.baseline.mean():.4f}, and it loses "
            f"no more than {rule.margin:.2g}, {confidence}. {finds}."
        )

    def none_safe(self, forms: Sequence[Graded], trials: Sequence[Trial]) -> Answer:
        if not forms:
            return Answer(measure=None, reason=f"None of {self.forms.title}'s forms suits these vectors.")
        rule, target = self.safety.quality, self.safety.target
        goal = (
            f"lose no more than {rule.margin:.2g} of {rule.metric}"
            if rule
            else f"reach a recall of {target:g}"
        )
        if needed := self.safety.queries_needed(trials):
            more = self.safety.deciding_sample.how_many(needed)
            reason = f"Over {self._queries}, no form can be shown to {goal}: {more}."
        else:
            best = max(forms, key=lambda form: (form.quality or 0, form.recall))
            value = f"{best.quality:.4f} against {rule.baseline.mean():.4f}" if rule else f"{best.recall:.3f}"
            reason = f"No form is shown to {goal}. The best, {best.name}, has {value}."
        if rule and (reaching := [form for form in forms if form.bound >= target]):
            smallest = min(reaching, key=lambda form: form.cost.order)
            reason += f" Judged by recall alone, {smallest.name} reaches {target:g}."
        return Answer(measure=None, reason=reason)

    def notes(self) -> Iterator[Note]:
        yield Note(
            "exhaustive_search",
            f"Every item was searched. {self.forms.index_remark} `rankwise audit` measures the loss.",
        )
