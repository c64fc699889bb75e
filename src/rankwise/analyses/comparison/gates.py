"""The checks that fail a CI job."""

from collections.abc import Iterator

from rankwise.analyses.comparison.result import Comparison
from rankwise.analyses.retrieval.evaluation import Evaluation
from rankwise.checks import fraction
from rankwise.errors import InputError
from rankwise.wording import listed


class Gates:
    def __init__(self, fail_if_worse: bool, fail_under: float | None = None) -> None:
        self._if_worse = fail_if_worse
        self._least_degree = None if fail_under is None else fraction(fail_under, "--fail-under")

    def tripped(self, result: Comparison | Evaluation) -> list[str]:
        """The reason for each gate that trips."""
        evaluation = result.evaluation if isinstance(result, Comparison) else result
        reasons = list(_worse(evaluation)) if self._if_worse else []
        if isinstance(result, Comparison) and (least := self._least_degree) is not None:
            short, baseline = result.agreement.under(least), result.settings["baseline"]
            reasons += [f"a degree under {least:g} with {baseline}: {listed(short)}."] if short else []
        return reasons


def _worse(evaluation: Evaluation | None) -> Iterator[str]:
    if evaluation is None or len(evaluation.measures) == 1:
        # A gate that can never trip would pass a CI job in silence.
        raise InputError("--fail-if-worse needs ground truth, a baseline and something to hold against it.")
    worse = [one.measure for one in evaluation.verdicts if one.quality == "worse"]
    if worse := [name for name in worse if name not in evaluation.random_measures]:
        yield f"worse than {evaluation.baseline} on {evaluation.decisive.name}: {listed(worse)}."
