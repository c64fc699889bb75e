"""An evaluation's conclusion in plain words."""

from collections.abc import Sequence

from rankwise.analyses.retrieval.outcome import Quality
from rankwise.analyses.retrieval.quality import Difference
from rankwise.wording import counted, listed

_MOST_NAMED = 4
_CLAIMS = {"better": "better than", "as_good": "as good as", "worse": "worse than"}


def choice(result: Quality) -> list[str]:
    """Nothing where there is nothing to choose from."""
    measure, reason = result.recommendation.measure, result.recommendation.reason
    if len(result.measures) == 1:
        return []
    return [reason if measure is None else f"Take {measure}. {reason}"]


def quality(result: Quality) -> list[str]:
    metric = result.decisive.name
    others = [difference for difference in result.differences if difference.measure != result.baseline]
    if not others:
        summary = result.metrics[metric]
        interval = (
            f" (95% interval {summary.low[0]:.4f} to {summary.high[0]:.4f})" if result.n_queries > 1 else ""
        )
        queries = counted(result.n_queries, "query", "queries")
        return [f"{result.baseline} has {metric} {summary.mean[0]:.4f}{interval} over {queries}."]
    claims = [
        f"{_names(group)} {claim} {result.baseline}"
        for verdict, claim in _CLAIMS.items()
        if (group := [difference for difference in others if difference.quality == verdict])
    ]
    undecided = [difference for difference in others if difference.quality == "undecided"]
    found = [f"On {metric}, {'; '.join(claims)}."] if claims else []
    return [*found, *([_undecided(undecided, result)] if undecided else [])]


def _names(group: Sequence[Difference]) -> str:
    names = [f"{difference.measure} ({difference.mean:+.4f})" for difference in group]
    return f"{listed(names, _MOST_NAMED)} {'is' if len(group) == 1 else 'are'}"


def _undecided(group: Sequence[Difference], result: Quality) -> str:
    opening = (
        f"{counted(result.n_queries, 'query', 'queries')} cannot tell whether {_names(group)} as good as "
        f"{result.baseline} on {result.decisive.name}"
    )
    needed = sorted({difference.queries_needed for difference in group if difference.queries_needed})
    if not needed:
        return f"{opening}. With a margin above 0, more queries could."
    amount = f"{needed[0]:,}" if len(needed) == 1 else f"{needed[0]:,} to {needed[-1]:,}"
    return f"{opening}: it would take about {amount}."
