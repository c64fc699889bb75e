"""The options on ground truth that `evaluate` and `compare` share, and their gate."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from rankwise.cli.options import TRUTH, Output
from rankwise.cli.output import trip_gate
from rankwise.errors import InputError
from rankwise.wording import listed

if TYPE_CHECKING:
    from rankwise.analyses.retrieval.evaluation import Evaluation


@Parameter(name="*", group=TRUTH)
@dataclass(frozen=True, kw_only=True)
class Truth:
    qrels: str | None = None
    """Judgments: TREC or BEIR qrels, a table, or a matrix of exact neighbours."""
    truth: str | None = None
    """A measure whose nearest items count as relevant, such as cosine."""
    truth_k: int = 10
    """How many exact neighbours count as relevant."""
    labels: str | None = None
    """A file or a column of class labels. Items of the query's class are relevant."""
    query_labels: str | None = None
    """The same for --queries."""
    metrics: Annotated[list[str] | None, Parameter(name="--metric")] = None
    """ndcg, ap or rr, with or without @k; p@k, r@k, f1@k, success@k, judged@k, fpr@k, accuracy@k; rprec,
    auc, eer, anr, anr_corrected; or trec_eval's name. Repeat it for several: the first decides the verdicts.
    Default: ndcg@10, p@10, r@10, rr@10."""
    ties: str | None = None
    """The order of tied items: mean, trec, best or worst. Default: trec for runs, else mean."""
    min_grade: float = 1
    """The lowest grade that is relevant."""
    margin: float | None = None
    """The loss that still counts as good. Default: 0.01, or 3% of the baseline's mean if that is less."""
    per_query: bool = False
    """Give every query's values too."""
    curves: bool = False
    """Rank whole lists for precision-recall and ROC curves, and put them in the JSON."""
    at_precision: float | None = None
    """Find the score threshold that gives this precision."""
    at_recall: float | None = None
    """Find the score threshold that gives this recall."""
    at_fpr: float | None = None
    """Find the score threshold that keeps the false-positive rate at or below this."""
    fail_if_worse: bool = False
    """Exit with 1 if any measure but random is worse than the baseline."""

    def arguments(self, output: Output | None) -> dict[str, Any]:
        """The keyword arguments of the Python function."""
        arguments = {name: value for name, value in vars(self).items() if name != "fail_if_worse"}
        if output and (output.html or output.figures) and not self.curves:
            arguments["curves"] = "auto"
        return arguments

    def check_gate(self, evaluation: "Evaluation | None") -> None:
        """Before anything is printed. A gate that can never trip would pass a CI job in silence."""
        if self.fail_if_worse and (evaluation is None or len(evaluation.measures) == 1):
            raise InputError(
                "--fail-if-worse needs ground truth, a baseline and something to hold against it."
            )

    def gate(self, evaluation: "Evaluation | None") -> int:
        """The exit code."""
        if not (self.fail_if_worse and evaluation):
            return 0
        worse = [one.measure for one in evaluation.verdicts if one.quality == "worse"]
        worse = [name for name in worse if name not in evaluation._random]
        if not worse:
            return 0
        return trip_gate(f"worse than {evaluation.baseline} on {evaluation._decisive.name}: {listed(worse)}.")
