"""What follows the decision in an evaluation's verdict."""

from collections.abc import Iterator, Sequence

from rankwise.commands.evaluate.hurt import praised_despite_harm
from rankwise.experiment.quality.conclusion import Quality
from rankwise.experiment.recommendation import cannot_tell
from rankwise.experiment.verdicts import Difference
from rankwise.wording import counted, listed, listed_with


def alone(result: Quality) -> str:
    """For one candidate, where there is nothing to decide."""
    summary = result.metrics[result.decisive.name]
    queries = counted(result.n_queries, "query")
    opening = f"{result.baseline} has {result.decisive.name} {summary.mean[0]:.4f} over {queries}."
    interval = (
        f" Its 95% interval is {summary.low[0]:.4f} to {summary.high[0]:.4f}." if result.n_queries > 1 else ""
    )
    return f"{opening} That is {result.meaning}.{interval}"


def the_others(result: Quality) -> str:
    """Which candidates hurt some queries despite a good mean, which are worse, and which are undecided."""
    paired = zip(result.differences, result.candidates, strict=True)
    others = [difference for difference, candidate in paired if not candidate.is_random]
    return " ".join([*_hurt(result), *_worse(result, others), *_undecided(result, others)])


def _hurt(result: Quality) -> Iterator[str]:
    if hurt := [result.differences[at] for at in praised_despite_harm(result)]:
        first = hurt[0]
        rest = [f"{each.measure} on {each.hurt:,}" for each in hurt[1:]]
        queries = counted(first.hurt or 0, "query")
        more = f"; so does {listed(rest, 4)}" if rest else ""
        yield f"On {queries}, {first.measure} does at most half as well as {result.baseline}{more}."


def _worse(result: Quality, others: Sequence[Difference]) -> Iterator[str]:
    if names := [each.measure for each in others if each.quality == "worse"]:
        yield f"{listed_with(names, 'is', 'are')} worse than {result.baseline}."


def _undecided(result: Quality, others: Sequence[Difference]) -> Iterator[str]:
    """Yields a sentence on the undecided candidates, if the baseline leads and none was called promising."""
    group = [each for each in others if each.quality == "undecided"]
    standings = result.standings
    is_open = standings.leader == standings.baseline == standings.incumbent
    if group and is_open and not result.recommendation.promising:
        names = [each.measure for each in group]
        subject = listed_with(names, "is", "are") if len(group) < 4 else f"{len(group)} others are"
        needed = [each.queries_needed for each in group]
        yield cannot_tell(f"{subject} as good as {result.baseline}", result.standings.paired.sample, needed)
