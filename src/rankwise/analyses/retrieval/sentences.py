"""What follows the decision in an evaluation's verdict."""

from collections.abc import Iterator, Sequence

from rankwise.analyses.retrieval.outcome import Quality
from rankwise.analyses.retrieval.quality import Difference
from rankwise.wording import counted, listed


def alone(result: Quality) -> str:
    """For one candidate, where there is nothing to decide."""
    summary, queries = result.metrics[result.decisive.name], counted(result.n_queries, "query", "queries")
    opening = f"{result.baseline} has {result.decisive.name} {summary.mean[0]:.4f} over {queries}."
    interval = (
        f" Its 95% interval is {summary.low[0]:.4f} to {summary.high[0]:.4f}." if result.n_queries > 1 else ""
    )
    return f"{opening} That is {result.meaning}.{interval}"


def the_others(result: Quality) -> str:
    """Who is worse, who is undecided, and whom a good mean hides."""
    paired = zip(result.differences, result.standings.paired.candidates, strict=True)
    others = [difference for difference, candidate in paired if not candidate.is_random]
    return " ".join([*_hurt(result, others), *_worse(result, others), *_undecided(result, others)])


def _hurt(result: Quality, others: Sequence[Difference]) -> Iterator[str]:
    taken = result.recommendation.measure
    praised = (each for each in others if each.hurt and (each.measure == taken or each.quality == "better"))
    if hurt := sorted(praised, key=lambda each: each.measure != taken):
        first = hurt[0]
        more = (
            f"; so does {listed([f'{each.measure} on {each.hurt:,}' for each in hurt[1:]], 4)}"
            if hurt[1:]
            else ""
        )
        queries = counted(first.hurt, "query", "queries")
        yield f"On {queries}, {first.measure} does at most half as well as {result.baseline}{more}."


def _worse(result: Quality, others: Sequence[Difference]) -> Iterator[str]:
    if names := [each.measure for each in others if each.quality == "worse"]:
        yield f"{listed(names)} {'is' if len(names) == 1 else 'are'} worse than {result.baseline}."


def _undecided(result: Quality, others: Sequence[Difference]) -> Iterator[str]:
    """Only where the baseline is still the one to match, and the decision has not spoken of them."""
    group = [each for each in others if each.quality == "undecided"]
    if group and result.standings.leader == result.standings.baseline and not result.recommendation.promising:
        sample = result.standings.paired.sample
        needed = min((each.queries_needed for each in group if each.queries_needed), default=None)
        names = listed([each.measure for each in group]) if len(group) < 4 else f"{len(group)} others"
        whether = f"{names} {'is' if len(group) == 1 else 'are'}"
        yield (
            f"{counted(sample.n_distinct, 'query', 'queries')} cannot tell whether {whether} as good as "
            f"{result.baseline}: {sample.how_many(needed, is_least=len(group) > 1)}."
        )
