"""The checks that fail a CI job."""

import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from rankwise.checks import as_list, fraction
from rankwise.data.arrays import Floats
from rankwise.data.candidate import Candidate
from rankwise.errors import InputError, Note
from rankwise.experiment.criterion import ROUNDING
from rankwise.experiment.recommendation import NEAR_CHANCE, doubts_among
from rankwise.experiment.relevance.metrics import DEFAULT_METRICS, parse_metric
from rankwise.experiment.verdicts import DegreeVerdict
from rankwise.options import Default, MetricOptions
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
        """Returns the names whose means do not meet it, each with its mean, or "" if all do."""
        holds, slack = _COMPARISONS[self.comparison]
        short = [
            f"{name} ({_shown(mean)})" for name, mean in means.items() if not holds(mean, self.limit + slack)
        ]
        return listed(short)


def _shown(mean: float) -> str:
    return "none at this depth" if math.isnan(mean) else f"{mean:.4f}"


@dataclass(frozen=True, kw_only=True)
class GateEvidence:
    """All that the gates need of a result."""

    means: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """For --require: by metric, each candidate's mean."""
    main_figure: tuple[str, Mapping[str, float]] | None = None
    """For --fail-under: what the figure is called, and its value for each candidate or case."""
    faults: Sequence[str] = ()
    """For --fail-under too: what is broken whatever that figure is."""
    failures: Sequence[str] | None = None
    """For --fail-if-worse: a sentence for each. None if no candidate is held against a baseline."""
    notes: Sequence[Note] = ()
    ids_may_mismatch: bool = True
    """Whether wrong ids could be the cause of results at chance."""
    cannot_pass: str = ""
    """Why the result is no evidence that all is well, though it can show that something is not."""


class Gates:
    def __init__(
        self,
        fail_if_worse: bool = False,
        require: Sequence[str] | None = None,
        fail_under: float | None = None,
    ) -> None:
        self._if_worse = fail_if_worse
        self._required = list(map(Requirement.parse, require or ()))
        self._least = None if fail_under is None else fraction(fail_under, "--fail-under")
        self._metrics = [each.name for each in self._required if each.name not in _OF_AGREEMENT]

    def with_required(self, options: MetricOptions) -> MetricOptions:
        """Returns the options with the required metrics last, where they decide no verdict."""
        names = [*(as_list(options.metrics) or map(Default, DEFAULT_METRICS)), *self._metrics]
        return replace(options, metrics=names) if self._metrics else options

    def tripped(self, evidence: GateEvidence) -> list[str]:
        """Returns the reason for each gate that trips.

        Raises:
            InputError: If the result cannot be trusted to pass a gate, or a gate could never trip on it.
        """
        if not (self._if_worse or self._required or self._least is not None):
            return []
        # Nothing can be worse than a baseline at chance, but a mean at chance is true if the ids are.
        is_void_at_chance = self._if_worse or (bool(self._metrics) and evidence.ids_may_mismatch)
        for doubt in doubts_among(evidence.notes):
            if doubt.code != NEAR_CHANCE or is_void_at_chance:
                raise InputError(f"{doubt.message} No gate can pass or fail until that is settled.")
        reasons = list(self._reasons(evidence))
        if evidence.cannot_pass and not reasons:
            raise InputError(f"The gate cannot pass: {evidence.cannot_pass}")
        return reasons

    def _reasons(self, evidence: GateEvidence) -> Iterator[str]:
        if self._if_worse:
            if evidence.failures is None:
                raise InputError(
                    "--fail-if-worse needs ground truth, a baseline and something to hold against it."
                )
            yield from evidence.failures
        if self._least is not None and evidence.main_figure:
            yield from evidence.faults
            name, values = evidence.main_figure
            for case, value in values.items():
                if not value >= self._least - ROUNDING:
                    yield f"{name} is {_shown(value)}, under {self._least:g} ({case})."
        for each in self._required:
            if each.name not in evidence.means:
                raise InputError(
                    f"To require a {each.name}, give a baseline and something to hold against it."
                )
            if short := each.misses(evidence.means[each.name]):
                yield f"{each.name} {each.comparison} {each.limit:g} does not hold for {short}."


def means_to_require(
    candidates: Sequence[Candidate], degrees: Sequence[DegreeVerdict], metrics: Mapping[str, Floats]
) -> dict[str, dict[str, float]]:
    """Returns `GateEvidence.means`: those of the metrics and of agreement, for all but random orders."""
    means = {name: values.tolist() for name, values in metrics.items()}
    if len(candidates) > 1:
        means |= {name: [getattr(each, name) for each in degrees] for name in _OF_AGREEMENT}
    return {
        name: {each.name: mean for each, mean in zip(candidates, values, strict=True) if not each.is_random}
        for name, values in means.items()
    }
