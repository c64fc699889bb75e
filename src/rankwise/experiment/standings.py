"""The recommendation where there is ground truth, with its reasons in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rankwise.experiment.criterion import default_margin
from rankwise.experiment.recommendation import (
    AgreementWith,
    Recommendation,
    can_be_taken,
    cheaper_but_undecided,
    cheapest_so_far,
    choose,
    nothing_cheaper,
    open_rivals,
    size_against,
    why_nothing,
)
from rankwise.experiment.verdicts import Difference, PairedTrials
from rankwise.wording import counted, listed, listed_with


@dataclass(frozen=True)
class Standings:
    """How the candidates stand: against the baseline, and against the leader."""

    paired: PairedTrials
    baseline: int
    differences: Sequence[Difference]
    incumbent: int | None
    against_incumbent: Sequence[Difference]
    """Empty without an incumbent."""
    leader: int
    """The best mean. With an incumbent: among those that are better than it, or else the incumbent."""
    against_leader: Sequence[Difference]
    leader_margin: float
    """The margin in `against_leader`."""
    best_first: Sequence[int]
    """All but random orders."""

    def significantly_below(self, reference: int) -> list[bool]:
        below = self.paired.significantly_below(reference)
        # Where the verdicts have settled a pair already, they stand, so that nothing contradicts them.
        if self.incumbent is not None and reference != self.incumbent:
            qualities = [each.quality for each in self.against_incumbent]
            below[self.incumbent] = qualities[reference] == "better"
            below |= [quality == "worse" for quality in qualities]
        return list(below)

    @property
    def contenders(self) -> list[int]:
        """The best mean, and then all that are not significantly below it."""
        if not self.best_first:
            return []
        best, *others = self.best_first
        below = self.significantly_below(best)
        return [best, *(at for at in others if not below[at])]


def rank_candidates(
    paired: PairedTrials, baseline: int, incumbent: int | None, *, has_default_margin: bool
) -> Standings:
    """Returns the standings. The baseline, which may merely be the first listed, has no say in who leads."""
    candidates = paired.candidates
    signed_means = paired.signed_means
    differences = paired.against(baseline)
    real = (at for at, each in enumerate(candidates) if not each.is_random)
    best_first = sorted(real, key=lambda at: (-signed_means[at], at != incumbent, candidates[at].name))
    usable = [at for at in best_first if can_be_taken(candidates[at], paired.sample.n_items)]
    leader = next(iter(usable), baseline) if incumbent is None else incumbent
    margin = default_margin(float(paired.values[:, leader].mean())) if has_default_margin else paired.margin

    def against(reference: int) -> Sequence[Difference]:
        is_known = reference == baseline and margin == paired.margin
        return differences if is_known else replace(paired, margin=margin).against(reference)

    against_leader = against(leader)
    against_incumbent = [] if incumbent is None else against_leader
    if better := [at for at in usable if against_incumbent and against_incumbent[at].quality == "better"]:
        leader = better[0]
        against_leader = against(better[0])
    return Standings(
        paired,
        baseline,
        differences,
        incumbent,
        against_incumbent,
        leader,
        against_leader,
        margin,
        best_first,
    )


def recommend(standings: Standings, meaning: str, agreement: AgreementWith) -> Recommendation:
    """Recommends the cheapest candidate that is as good as the leader. `meaning` explains the metric."""
    paired = standings.paired
    leader = standings.leader
    candidates = paired.candidates
    n_items = paired.sample.n_items
    names = [each.name for each in candidates]
    # Being as good as a random order is no merit.
    others = [] if candidates[leader].is_random else standings.best_first
    safe = [at for at in others if _is_safe(standings.against_leader[at], standings)]
    undecided = [at for at in others if standings.against_leader[at].quality == "undecided"]
    taken, cheaper_undecided = choose(candidates, n_items, leader, safe, undecided)
    contenders = tuple(names[at] for at in standings.contenders)
    if taken is None:
        return Recommendation(None, why_nothing(candidates[leader]), contenders)
    rivals = open_rivals(candidates, n_items, taken, standings.significantly_below(taken), agreement)
    reasons = [_why(standings, taken, safe, meaning)]
    if rivals and taken != standings.incumbent:
        reasons.insert(0, _doubt(standings, taken, rivals))
    if standings.incumbent is not None or taken != leader:
        reasons += _who_is_best(standings, taken, rivals if taken != standings.incumbent else [])
    else:
        reasons += _what_would_tell(standings, rivals, cheaper_undecided)
    promising = None
    if cheaper_undecided is not None:
        promising = names[cheaper_undecided]
        found = standings.against_leader[cheaper_undecided]
        looks_so = paired.metric.sign * found.mean >= -standings.leader_margin
        reasons.append(
            cheaper_but_undecided(
                promising,
                f"is as good as {names[leader]}",
                paired.sample,
                found.queries_needed,
                looks_so=looks_so,
            )
        )
    return Recommendation(names[taken], " ".join(reasons), contenders, promising, shown=not rivals)


def _is_safe(difference: Difference, standings: Standings) -> bool:
    # Even `better` needs a bound within the margin, since its test assumes no rare large losses.
    is_within = standings.paired.metric.sign * difference.bound >= -standings.leader_margin
    return difference.quality == "as_good" or (difference.quality == "better" and is_within)


def _doubt(standings: Standings, taken: int, rivals: Sequence[int]) -> str:
    """Returns the opening sentence for when the `rivals` might be a better choice."""
    paired = standings.paired
    candidates = standings.paired.candidates
    if taken != standings.leader:
        claim = f"be as good as {candidates[standings.leader].name}"
        return cheapest_so_far(candidates[taken], claim, paired.sample, [candidates[at] for at in rivals])
    name = candidates[taken].name
    queries = counted(paired.sample.n_distinct, "query")
    others = listed([candidates[at].name for at in standings.best_first if at in rivals], 3)
    if standings.incumbent is not None:
        beaten = candidates[standings.incumbent].name
        return f"{name} beats {beaten}, but {queries} cannot tell it from {others}."
    if paired.signed_means[taken] == paired.signed_means[list(rivals)].max():
        return f"{queries} cannot tell {name} from {others}."
    return f"{name} leads, but {queries} cannot tell it from {others}."


def _why(standings: Standings, taken: int, safe: Sequence[int], meaning: str) -> str:
    paired = standings.paired
    candidates = standings.paired.candidates
    leader = candidates[standings.leader]
    base = leader if standings.incumbent is None else candidates[standings.incumbent]
    metric = f"{paired.metric.name} ({meaning})"
    queries = counted(paired.sample.n_distinct, "query")
    if len(candidates) == 1:
        return "It is the only candidate."
    if taken != standings.leader:
        return (
            f"It takes {size_against(candidates[taken], base)}, and is as good as {leader.name} on "
            f"{metric}: {queries} show with 95% confidence that it loses no more than "
            f"{standings.leader_margin:.2g}."
        )
    cheaper = ""
    if any(each.cost.is_below(leader.cost) and not each.is_random for each in candidates):
        # In the table "as good" means as good as the baseline, so another leader needs other words.
        claim = "be as good" if standings.leader == standings.baseline else "match it"
        cheaper = nothing_cheaper(leader, [candidates[at] for at in safe], claim)
    if standings.incumbent is None:
        below = standings.significantly_below(taken)
        beaten = [candidates[at].name for at in standings.best_first if below[at]]
        if beaten:
            others = listed(beaten, 3)
            return f"Over {queries} it beats {others} on {metric} by more than chance explains{cheaper}."
        return f"{leader.name} scores {paired.values[:, taken].mean():.4f} on {metric}{cheaper}."
    if leader is not base:
        return f"Over {queries} it beats {base.name} on {metric} by more than chance explains{cheaper}."
    if any(each.quality == "better" for each in standings.against_incumbent):
        return f"Over {queries}, all that beat it on {metric} are random or rescore too much{cheaper}."
    return f"Over {queries}, nothing is shown to beat it on {metric}{cheaper}."


def _what_would_tell(standings: Standings, rivals: Sequence[int], promising: int | None) -> Iterator[str]:
    """Yields, for a leader with no incumbent, who comes close to it, and what would settle a rival."""
    paired = standings.paired
    candidates = paired.candidates
    leader = paired.candidates[standings.leader]
    close = [
        candidates[at]
        for at in standings.contenders
        if at != standings.leader and at not in rivals
        if can_be_taken(candidates[at], paired.sample.n_items)
    ]
    if dearer := [each.name for each in close if leader.cost.is_below(each.cost)]:
        yield f"{listed(dearer, 3)} may do as well, but at more cost."
    if same := [each.name for each in close if each.name not in dearer]:
        yield f"{listed_with(same, 'gives', 'give', 3)} the same results."
    if undecided := [
        standings.against_leader[at]
        for at in standings.best_first
        if at in rivals and at != promising and standings.against_leader[at].quality == "undecided"
    ]:
        more = paired.sample.how_many(undecided[0].queries_needed)
        yield f"More queries could settle {undecided[0].measure}: {more}."


def _who_is_best(standings: Standings, taken: int, mentioned: Sequence[int]) -> Iterator[str]:
    paired = standings.paired
    (best, *others) = standings.contenders
    names = [each.name for each in paired.candidates]
    opening = f"{'It' if best == taken else names[best]} has the best {paired.metric.name}"
    if best == taken and others and set(others) <= set(mentioned):
        yield f"{opening}."
    elif others:
        yield f"{opening}, but {listed([names[at] for at in others], len(others))} cannot be told from it."
    elif best == standings.leader != taken:
        yield f"{opening}, though its lead over {names[taken]} is too small to matter."
    elif len(names) > 2 or best != taken:
        yield f"{opening}, clear of all others."
