"""`rankwise evaluate`."""

from typing import TYPE_CHECKING

import rankwise as rw
from rankwise.cli import options
from rankwise.cli.grading import Truth
from rankwise.cli.options import Output, Queries, Reading, Running
from rankwise.cli.output import deliver

if TYPE_CHECKING:
    from rankwise.analyses.retrieval.evaluation import Evaluation


def evaluate(
    *data: str,
    measures: options.Measures = None,
    preset: options.Preset = None,
    runs: options.Runs = None,
    scores: options.Scores = None,
    baseline: options.Baseline = None,
    threshold: options.Threshold = 0.9,
    cut_ties: options.CutTies = False,
    truth: Truth | None = None,
    queries: Queries | None = None,
    reading: Reading | None = None,
    output: Output | None = None,
    running: Running | None = None,
) -> int:
    """Grade measures or runs against ground truth, and say which to take.

    Example: `rankwise evaluate items.npy --labels labels.txt -m cosine -m l2`

    Or: `rankwise evaluate --run old.run --run new.run --qrels qrels.txt --metric ap`

    Args:
        data: Vectors, or a folder of images. Several files are the same items under several models.
    """
    truth = truth or Truth()

    def analyse() -> "Evaluation":
        result = rw.evaluate(
            list(data) or None,
            measures=measures,
            preset=preset,
            runs=runs,
            scores=scores,
            baseline=baseline,
            threshold=threshold,
            cut_ties=cut_ties,
            **truth.arguments(output),
            **vars(queries or Queries()),
            **vars(reading or Reading()),
            **vars(running or Running()),
        )
        truth.check_gate(result)
        return result

    return truth.gate(deliver(output, analyse))
