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
    """How the candidates stand: against the baseline, and against the leader."""

    paired: PairedValues
    baseline: int
    differences: Sequence[Difference]
    leader: int
    """The best mean among those that are better than the baseline; if none is, the baseline."""
    against_leader: Sequence[Difference]
    best_first: Sequence[int]
    """All but random orders."""

    @property
    def contenders(self) -> list[int]:
        """The best mean, and then all that are not significantly below it."""
        if not self.best_first:
            return []
        best, qualities = self.best_first[0], [each.quality for each in self.differences]
        below = self.paired.significantly_below(best)
        # Where the verdicts have settled a pair already, they stand, so that nothing contradicts them.
        below[self.baseline] = qualities[best] == "better"
        return [at for at in self.best_first if at == best or not (below[at] or qualities[at] == "worse")]


def rank_candidates(paired: PairedValues, baseline: int) -> Standings:
    candidates, signed_means, differences = paired.candidates, paired.signed_means, paired.against(baseline)
    real = (at for at, each in enumerate(candidates) if not each.is_random)
    best_first = sorted(real, key=lambda at: (-signed_means[at], at != baseline, candidates[at].name))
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
    contenders = tuple(names[at] for at in standings.contenders)
    if choice.taken is None:
        return Recommendation(None, advice.why_nothing(base), contenders)
    reasons = [_why(standings, choice.taken, safe, meaning), *_who_is_best(standings, choice.taken)]
    promising = None
    if choice.promising is not None:
        promising, found = names[choice.promising], standings.against_leader[choice.promising]
        claim, looks_so = f"is as good as {names[leader]}", paired.metric.sign * found.mean >= -paired.margin
        reasons.append(
            advice.cheaper_but_undecided(
                promising, claim, paired.sample, found.queries_needed, looks_so=looks_so
            )
        )
    return Recommendation(names[choice.taken], " ".join(reasons), contenders, promising)


def _is_safe(difference: Difference, paired: PairedValues) -> bool:
    """Even `better` needs a bound within the margin here, since its test assumes no rare large losses."""
    bound = paired.metric.sign * difference.bound
    return difference.quality == "as_good" or (difference.quality == "better" and bound >= -paired.margin)


def _why(standings: Standings, taken: int, safe: Sequence[int], meaning: str) -> str:
    paired, candidates = standings.paired, standings.paired.candidates
    base, leader = candidates[standings.baseline], candidates[standings.leader]
    metric = f"{paired.metric.name} ({meaning})"
    queries = counted(paired.sample.n_distinct, "query")
    if len(candidates) == 1:
        return "It is the only candidate."
    if taken != standings.leader:
        return (
            f"It takes {advice.size_against(candidates[taken], base)}, and is as good as {leader.name} on "
            f"{metric}: {queries} show with 95% confidence that it loses no more than {paired.margin:.2g}."
        )
    cheaper = ""
    if any(each.cost.is_below(leader.cost) and not each.is_random for each in candidates):
        # In the table "as good" means as good as the baseline, so another leader needs other words.
        claim = "be as good" if leader is base else "match it"
        cheaper = advice.nothing_cheaper(leader, [candidates[at] for at in safe], claim)
    if leader is not base:
        return f"Over {queries} it beats {base.name} on {metric} by more than chance explains{cheaper}."
    if any(each.quality == "better" for each in standings.differences):
        return f"Over {queries}, all that beat it on {metric} are random or rescore too much{cheaper}."
    return f"Over {queries}, nothing is shown to beat it on {metric}{cheaper}."


def _who_is_best(standings: Standings, taken: int) -> Iterator[str]:
    paired, (best, *others) = standings.paired, standings.contenders
    names = [each.name for each in paired.candidates]
    opening = f"{'It' if best == taken else names[best]} has the best {paired.metric.name}"
    if others:
        yield f"{opening}, but {listed([names[at] for at in others], len(others))} cannot be told from it."
    elif best == standings.leader != taken:
        yield f"{opening}, though its lead over {names[taken]} is too small to matter."
    elif len(names) > 2 or best != taken:
        yield f"{opening}, clear of all others."
