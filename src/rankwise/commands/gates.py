"""The checks that fail a CI job."""

import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from rankwise.checks import fraction
from rankwise.commands.compare.result import Comparison
from rankwise.commands.evaluate.result import Evaluation
from rankwise.errors import InputError, Note
from rankwise.experiment.advice import NEAR_CHANCE, doubts_among
from rankwise.experiment.quality.cautions import OUTAGE
from rankwise.experiment.quality.metrics import parse_metric, parse_metrics
from rankwise.experiment.verdicts import ROUNDING
from rankwise.options import MetricOptions
from rankwise.wording import listed

_OF_AGREEMENT = ("degree", "overlap")
_REQUIREMENT = re.compile(r"\s*([^<>]+?)\s*(>=|<=|>|<)\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*")
# Each comparison, and the rounding that is not held against a mean.
_COMPARISONS: dict[str, tuple[Callable[[float, float], bool], float]] = {
    ">=": (operator.ge, -ROUNDING),
    "<=": (operator.le, ROUNDING),
    ">": (operator.gt, ROUNDING),
    "<": (operator.lt, -ROUNDING),
}


@dataclass(frozen=True)
class Requirement:
    name: str
    comparison: str
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        if not (match := _REQUIREMENT.fullmatch(text.replace("≥", ">=").replace("≤", "<="))):
            raise InputError(
                f"Cannot read the requirement {text!r}. Write a metric, degree or overlap, then >=, <=, > "
                "or < and a number, in quotes so that the shell leaves it whole: 'r@10>=0.95'."
            )
        name = match[1].lower()
        return cls(name if name in _OF_AGREEMENT else parse_metric(name).name, match[2], float(match[3]))

    def misses(self, means: Mapping[str, float]) -> str:
        """The candidates whose means do not meet it, each with its mean. Empty if all do."""
        holds, slack = _COMPARISONS[self.comparison]
        short = [
            f"{name} ({'none at this depth' if math.isnan(mean) else f'{mean:.4f}'})"
            for name, mean in means.items()
            if not holds(mean, self.limit + slack)
        ]
        return listed(short)


class Gates:
    def __init__(
        self, fail_if_worse: bool, require: Sequence[str] | None, fail_under: float | None = None
    ) -> None:
        self._if_worse = fail_if_worse
        self._required = list(map(Requirement.parse, require or ()))
        self._least_degree = None if fail_under is None else fraction(fail_under, "--fail-under")
        self._metrics = [each.name for each in self._required if each.name not in _OF_AGREEMENT]

    def with_required(self, options: MetricOptions) -> MetricOptions:
        """The required metrics come after those that were asked for, so they decide no verdict."""
        names = [*(metric.name for metric in parse_metrics(options.metrics)), *self._metrics]
        return replace(options, metrics=names) if self._metrics else options

    def tripped(self, result: Comparison | Evaluation) -> list[str]:
        """The reason for each gate that trips. One that cannot be trusted is an error, and never passes."""
        evaluation = result.evaluation if isinstance(result, Comparison) else result
        self._refuse_doubts(result.notes, ids_may_mismatch=not evaluation or evaluation.ids_may_mismatch)
        reasons = list(_worse(evaluation)) if self._if_worse else []
        if isinstance(result, Comparison) and (least := self._least_degree) is not None:
            degrees = result.agreement.shallowest.degree[result.agreement.baseline].tolist()
            if short := Requirement("degree", ">=", least).misses(
                dict(zip(result.measures, degrees, strict=True))
            ):
                reasons.append(f"a degree under {least:g} with {result.agreement.baseline_name}: {short}.")
        return [*reasons, *(reason for each in self._required for reason in _unmet(each, result, evaluation))]

    def _refuse_doubts(self, notes: Sequence[Note], *, ids_may_mismatch: bool) -> None:
        has_any = self._if_worse or bool(self._required) or self._least_degree is not None
        # Nothing can be worse than a baseline at chance, but a mean at chance is true if the ids are.
        void_at_chance = self._if_worse or (bool(self._metrics) and ids_may_mismatch)
        for doubt in doubts_among(notes):
            if void_at_chance if doubt.code == NEAR_CHANCE else has_any:
                raise InputError(f"{doubt.message} No gate can pass or fail until that is settled.")


def _worse(evaluation: Evaluation | None) -> Iterator[str]:
    if evaluation is None or len(evaluation.measures) == 1:
        # A gate that can never trip would pass a CI job in silence.
        raise InputError("--fail-if-worse needs ground truth, a baseline and something to hold against it.")
    yield from (note.message for note in evaluation.notes if note.code == OUTAGE)
    paired = zip(evaluation.candidates, evaluation.verdicts, strict=True)
    if worse := [each.name for each, verdict in paired if verdict.quality == "worse" and not each.is_random]:
        yield f"worse than {evaluation.baseline} on {evaluation.decisive.name}: {listed(worse)}."


def _unmet(
    required: Requirement, result: Comparison | Evaluation, evaluation: Evaluation | None
) -> Iterator[str]:
    if required.name not in _OF_AGREEMENT:
        assert evaluation  # Asking for a metric without ground truth was refused.
        means = evaluation.metrics[required.name].mean.tolist()
    elif len(result.candidates) > 1:
        means = [getattr(each, required.name) for each in result.against_baseline]
    else:
        raise InputError(f"To require a {required.name}, give a baseline and something to hold against it.")
    paired = zip(result.candidates, means, strict=True)
    if short := required.misses({each.name: mean for each, mean in paired if not each.is_random}):
        yield f"{required.name} {required.comparison} {required.limit:g} does not hold for {short}."
