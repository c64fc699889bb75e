"""`rankwise evaluate`."""

from rankwise.cli.options import (
    AgreementFlags,
    CandidateFlags,
    ExecutionFlags,
    FailIfWorse,
    MetricFlags,
    Output,
    QueryFlags,
    ReadingFlags,
    TruthFlags,
)
from rankwise.cli.output import deliver_gated, with_report_curves
from rankwise.options import (
    AgreementOptions,
    CandidateOptions,
    ExecutionOptions,
    MetricOptions,
    QueryOptions,
    ReadingOptions,
    TruthOptions,
)


def evaluate(
    *data: str,
    candidates: CandidateFlags = CandidateOptions(),
    agreement: AgreementFlags = AgreementOptions(),
    truth: TruthFlags = TruthOptions(),
    metrics: MetricFlags = MetricOptions(),
    fail_if_worse: FailIfWorse = False,
    queries: QueryFlags = QueryOptions(),
    reading: ReadingFlags = ReadingOptions(),
    output: Output | None = None,
    execution: ExecutionFlags = ExecutionOptions(),
) -> int:
    """Grade measures or runs against ground truth, and say which to take.

    Example: `rankwise evaluate items.npy --labels labels.txt -m cosine -m l2`

    Or: `rankwise evaluate docs.npy --queries queries.npy --truth cosine --run index.run`

    Args:
        data: Vectors, or a folder of images. Several files are the same items under several models.
    """
    from rankwise.analyses.comparison import evaluate as analysis
    from rankwise.analyses.comparison.gates import Gates
    from rankwise.rankers.inputs import Inputs

    inputs = Inputs(list(data) or None, candidates, queries, reading, truth, execution)
    metrics, gates = with_report_curves(metrics, output), Gates(fail_if_worse)
    return deliver_gated(output, lambda: analysis.evaluate(inputs, agreement, metrics), gates.tripped)
