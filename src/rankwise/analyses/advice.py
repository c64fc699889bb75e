"""Which candidate to take, and the sentences that say why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rankwise.data.candidate import Candidate
from rankwise.errors import DOUBTFUL_IDS, Note
from rankwise.stats.query_sample import QuerySample
from rankwise.stats.verdicts import DegreeVerdict, Recommendation
from rankwise.wording import counted, listed

NEAR_CHANCE = "near_chance"


def doubts_among(notes: Sequence[Note]) -> list[Note]:
    """The notes that void a recommendation, those on ids first."""
    return [note for code in (DOUBTFUL_IDS, NEAR_CHANCE) for note in notes if note.code == code]


def withheld(doubts: Sequence[Note]) -> Recommendation:
    return Recommendation(None, f"{doubts[0].message} Nothing can be recommended until that is settled.")


def most_rescored(n_items: int) -> int:
    """Rescoring more than a tenth of the collection saves little over searching the originals."""
    return n_items // 10


def rescores_much(candidate: Candidate, n_items: int) -> bool:
    return candidate.cost.rescored > most_rescored(n_items)


def can_be_taken(candidate: Candidate, n_items: int) -> bool:
    return not (candidate.is_random or rescores_much(candidate, n_items))


def rescoring_notes(candidates: Sequence[Candidate], n_items: int) -> Iterator[Note]:
    if names := [each.name for each in candidates if rescores_much(each, n_items)]:
        yield Note(
            "rescores_much",
            f"Not recommended, for rescoring more than a tenth of the {n_items:,} items: {listed(names)}.",
        )


@dataclass(frozen=True)
class Choice:
    taken: int | None
    promising: int | None


def choose(
    candidates: Sequence[Candidate], n_items: int, leader: int, safe: Sequence[int], undecided: Sequence[int]
) -> Choice:
    """The cheapest of the `safe`, if it is strictly cheaper than the leader; of equals, the first listed."""

    def cheapest(among: Sequence[int], rival: int | None) -> int | None:
        usable = (at for at in among if can_be_taken(candidates[at], n_items))
        cheaper = (
            at for at in usable if rival is None or candidates[at].cost.is_below(candidates[rival].cost)
        )
        return min(cheaper, key=lambda at: candidates[at].cost.order, default=None)

    fallback = leader if can_be_taken(candidates[leader], n_items) else None
    cheaper = cheapest(safe, fallback)
    taken = fallback if cheaper is None else cheaper
    return Choice(taken, cheapest(undecided, taken))


def size_against(chosen: Candidate, baseline: Candidate) -> str:
    """ "384 bytes a vector instead of 1,536"."""
    cost, usual = chosen.cost, baseline.cost.bytes
    if cost.bytes is None:
        return "an unknown amount of memory"
    instead = f" instead of {usual:,}" if usual and usual != cost.bytes else ""
    originals = ", with the originals on disk for rescoring" if cost.rescored else ""
    return f"{counted(cost.bytes, 'byte')} a vector{instead}{originals}"


def nothing_cheaper(taken: Candidate, safe: Sequence[Candidate], claim: str) -> str:
    """Ends the reason for taking the leader. Any of the `safe` that is cheaper was ruled out by rescoring."""
    if any(each.cost.is_below(taken.cost) and not each.is_random for each in safe):
        return f", and all that are cheaper and shown to {claim} rescore too much"
    return f", and nothing cheaper is shown to {claim}"


def cannot_tell(claim: str, sample: QuerySample, needed: Sequence[int | None]) -> str:
    """`needed` has the queries that would decide, for each candidate that the claim is about."""
    more = sample.how_many(min(filter(None, needed), default=None), is_least=len(needed) > 1)
    return f"{counted(sample.n_distinct, 'query')} cannot tell whether {claim}: {more}."


def cheaper_but_undecided(
    name: str, claim: str, sample: QuerySample, needed: int | None, *, looks_so: bool
) -> str:
    """More queries could decide either way. Only if the mean `looks_so` are they said to show the claim."""
    cannot, more = "cannot show that" if looks_so else "cannot tell whether", sample.how_many(needed)
    return f"{name} is cheaper, but {counted(sample.n_distinct, 'query')} {cannot} it {claim}: {more}."


def why_nothing(baseline: Candidate) -> str:
    fault = "is a random order" if baseline.is_random else "rescores too much of the collection"
    return f"Nothing can be recommended. The baseline {fault}, and no other is shown to be a good choice."


def recommend_by_agreement(
    candidates: Sequence[Candidate],
    degrees: Sequence[DegreeVerdict],
    baseline: int,
    sample: QuerySample,
    threshold: float,
) -> Recommendation:
    """The cheapest candidate that gives the same results as the baseline."""
    base = candidates[baseline]
    # Agreeing with a random order means nothing.
    verdicts = [None if base.is_random else each.verdict for each in degrees]
    same, undecided = (
        [at for at, given in enumerate(verdicts) if given == one] for one in ("same", "undecided")
    )
    choice = choose(candidates, sample.n_items, baseline, same, undecided)
    if choice.taken is None:
        return Recommendation(None, why_nothing(base))
    taken, queries = candidates[choice.taken], counted(sample.n_distinct, "query")
    if taken is base:
        cheaper = nothing_cheaper(base, [candidates[at] for at in same], "give the same results")
        reason = f"It is the baseline{cheaper if base.cost.bytes else ''}."
    else:
        reason = (
            f"It gives the same results as {base.name}, with 95% confidence over {queries}, "
            f"and takes {size_against(taken, base)}."
        )
    promising = None
    if choice.promising is not None:
        promising, found = candidates[choice.promising].name, degrees[choice.promising]
        reason += " " + cheaper_but_undecided(
            promising,
            "gives the same results",
            sample,
            found.queries_needed,
            looks_so=found.degree >= threshold,
        )
    reason += " Without ground truth there is no evidence on quality."
    return Recommendation(taken.name, reason, promising=promising)


def decision(recommendation: Recommendation) -> str:
    """The paragraph that opens a verdict."""
    measure, reason = recommendation.measure, recommendation.reason
    return reason if measure is None else f"Take {measure}. {reason}"


def headline(paragraph: str, recommendation: Recommendation) -> str:
    """The verdict's first sentence. A full stop within the recommended name does not end it."""
    taken = f"Take {recommendation.measure}."
    return taken if paragraph.startswith(taken) else "".join(paragraph.partition(". ")[:2]).strip()
