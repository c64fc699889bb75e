"""The recommendation where there is ground truth, with its reasons in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rankwise.analyses import advice
from rankwise.analyses.retrieval.quality import Difference, PairedValues
from rankwise.errors import Note
from rankwise.stats.verdicts import Recommendation
from rankwise.wording import counted, listed


@dataclass(frozen=True)
class Standings:
    """How the candidates stand: against the baseline, and against the one that is to be matched."""

    paired: PairedValues
    baseline: int
    differences: Sequence[Difference]
    leader: int
    """The best mean among those that are better than the baseline; if none is, the baseline."""
    against_leader: Sequence[Difference]
    best_first: Sequence[int]
    """All but random orders."""


def rank_candidates(paired: PairedValues, baseline: int) -> Standings:
    candidates, merits, differences = paired.candidates, paired.merits, paired.against(baseline)
    real = (at for at, each in enumerate(candidates) if not each.is_random)
    best_first = sorted(real, key=lambda at: (-merits[at], at != baseline, candidates[at].name))
    usable = (at for at in best_first if advice.can_be_taken(candidates[at], paired.sample.n_items))
    leader = next((at for at in usable if differences[at].quality == "better"), baseline)
    against_leader = differences if leader == baseline else paired.against(leader)
    return Standings(paired, baseline, differences, leader, against_leader, best_first)


def recommend(standings: Standings, meaning: str, doubts: Sequence[Note] = ()) -> Recommendation:
    """The cheapest candidate that is as good as the leader. `meaning` explains the metric."""
    paired, leader = standings.paired, standings.leader
    names, base = [each.name for each in paired.candidates], paired.candidates[standings.baseline]
    if doubts:
        return advice.withheld(doubts)
    # Being as good as a random order is no merit.
    rivals = [] if paired.candidates[leader].is_random else standings.best_first
    safe = [at for at in rivals if _is_safe(standings.against_leader[at], paired)]
    undecided = [at for at in rivals if standings.against_leader[at].quality == "undecided"]
    choice = advice.choose(paired.candidates, paired.sample.n_items, leader, safe, undecided)
    contenders = tuple(names[at] for at in _contenders(standings))
    if choice.taken is None:
        return Recommendation(None, advice.why_nothing(base), contenders)
    reasons = [_why(standings, choice.taken, meaning), *_who_is_best(contenders, names[choice.taken], paired)]
    promising = None if choice.promising is None else names[choice.promising]
    if choice.promising is not None:
        more = paired.sample.how_many(standings.against_leader[choice.promising].queries_needed)
        queries = counted(paired.sample.n_distinct, "query", "queries")
        reasons.append(
            f"{promising} is cheaper, but {queries} cannot show that it is as good as "
            f"{names[leader]}: {more}."
        )
    return Recommendation(names[choice.taken], " ".join(reasons), contenders, promising)


def _is_safe(difference: Difference, paired: PairedValues) -> bool:
    """One that beats the leader passes only if its bound does, since that test assumes no rare losses."""
    bound = paired.metric.sign * difference.bound
    return difference.quality == "as_good" or (difference.quality == "better" and bound >= -paired.margin)


def _contenders(standings: Standings) -> list[int]:
    if not standings.best_first:
        return []
    best, qualities = standings.best_first[0], [each.quality for each in standings.differences]
    below = standings.paired.significantly_below(best)
    # Where the verdicts have settled a pair already, they stand, so that nothing contradicts them.
    below[standings.baseline] = qualities[best] == "better"
    return [at for at in standings.best_first if at == best or not (below[at] or qualities[at] == "worse")]


def _why(standings: Standings, taken: int, meaning: str) -> str:
    paired, candidates = standings.paired, standings.paired.candidates
    base, leader = candidates[standings.baseline], candidates[standings.leader]
    metric, queries = (
        f"{paired.metric.name} ({meaning})",
        counted(paired.sample.n_distinct, "query", "queries"),
    )
    if len(candidates) == 1:
        return "It is the only candidate."
    if taken != standings.leader:
        return (
            f"It takes {advice.saving(candidates[taken], base)}, and is as good as "
            f"{leader.name} on {metric}: "
            f"{queries} show with 95% confidence that it loses no more than {paired.margin:.2g}."
        )
    has_cheaper = any(each.cost.is_below(leader.cost) and not each.is_random for each in candidates)
    cheaper = ", and nothing cheaper is shown to be as good" if has_cheaper else ""
    if leader is base:
        if any(each.quality == "better" for each in standings.differences):
            return f"Over {queries}, all that beat it on {metric} are random or rescore too much{cheaper}."
        return f"Over {queries}, nothing is shown to beat it on {metric}{cheaper}."
    return f"Over {queries} it beats {base.name} on {metric} by more than chance explains{cheaper}."


def _who_is_best(contenders: Sequence[str], taken: str, paired: PairedValues) -> Iterator[str]:
    best, *others = contenders
    opening = f"{'It' if best == taken else best} has the best {paired.metric.name}"
    if others:
        yield f"{opening}, but {listed(others, len(others))} cannot be told from it."
    elif len(paired.candidates) > 2 or best != taken:
        yield f"{opening}, clear of all others."
