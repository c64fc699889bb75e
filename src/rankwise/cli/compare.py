"""`rankwise compare`."""

from rankwise.cli.options import (
    AgreementFlags,
    CandidateFlags,
    DegreeFlags,
    ExecutionFlags,
    FailIfWorse,
    MetricFlags,
    Output,
    QueryFlags,
    ReadingFlags,
    TextFlags,
    TruthFlags,
)
from rankwise.cli.output import deliver_gated, with_report_curves
from rankwise.options import (
    AgreementOptions,
    CandidateOptions,
    DegreeOptions,
    ExecutionOptions,
    MetricOptions,
    QueryOptions,
    ReadingOptions,
    TextOptions,
    TruthOptions,
)


def compare(
    *data: str,
    candidates: CandidateFlags = CandidateOptions(),
    degree: DegreeFlags = DegreeOptions(),
    agreement: AgreementFlags = AgreementOptions(),
    fail_under: float | None = None,
    queries: QueryFlags = QueryOptions(),
    reading: ReadingFlags = ReadingOptions(),
    truth: TruthFlags = TruthOptions(),
    metrics: MetricFlags = MetricOptions(),
    fail_if_worse: FailIfWorse = False,
    output: Output | None = None,
    texts: TextFlags = TextOptions(),
    execution: ExecutionFlags = ExecutionOptions(),
) -> int:
    """Which measures give the same search results, why, and which to take.

    Example: `rankwise compare docs.npy --queries queries.npy -m cosine -m dot -m cosine@int8`

    Args:
        data: A file or a folder, of vectors or of images. Several are the same items under several models.
        fail_under: Exit with 1 if a degree with the baseline, at the smallest depth, is under this.
    """
    from rankwise.analyses.comparison import compare as analysis
    from rankwise.analyses.comparison.gates import Gates
    from rankwise.rankers.inputs import Inputs

    inputs = Inputs(list(data) or None, candidates, queries, reading, truth, execution, texts)
    metrics, gates = with_report_curves(metrics, output), Gates(fail_if_worse, fail_under)
    return deliver_gated(output, lambda: analysis.compare(inputs, agreement, degree, metrics), gates.tripped)
