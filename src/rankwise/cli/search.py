"""`rankwise search`."""

from rankwise.cli.options import ExecutionFlags, Out, Output, QueryFlags, ReadingFlags
from rankwise.cli.output import deliver, stream
from rankwise.options import CandidateOptions, ExecutionOptions, QueryOptions, ReadingOptions


def search(
    data: str,
    /,
    *,
    measure: str = "cosine",
    k: str = "10",
    cut_ties: bool = False,
    out: Out = None,
    queries: QueryFlags = QueryOptions(),
    reading: ReadingFlags = ReadingOptions(),
    output: Output | None = None,
    execution: ExecutionFlags = ExecutionOptions(),
) -> None:
    """Write each query's exact nearest items as a TREC run.

    Larger scores come first, so a distance is negated. Notes go to standard error.

    Example: `rankwise search items.npy --queries queries.npy -m cosine -k 100 > cosine.run`

    Args:
        data: Vectors, or a folder of images.
        measure: A measure, such as cosine or 'l2@pca(32)'. See `rankwise measures`.
        k: How many results for each query, or 'all'. A tie across rank k is kept whole.
        cut_ties: Keep exactly k, earlier rows first.
        out: Write the run to this file, not to standard output.
    """
    from rankwise.analyses.search import searching
    from rankwise.rankers.inputs import Inputs
    from rankwise.storage import check_writable

    inputs = Inputs(data, CandidateOptions(measure), queries, reading, execution=execution)
    if out:
        check_writable(out, [data, *vars(queries).values()])
    if output in (None, Output()):
        stream(out, lambda write: searching.stream_search(inputs, k, cut_ties, write))
    elif (result := deliver(output, lambda: searching.search(inputs, k, cut_ties), out)) and out:
        result.to_trec(out)
