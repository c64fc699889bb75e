"""Which candidate to take, and the sentences that say why."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from rankwise.data.candidate import Candidate, Incumbent
from rankwise.errors import DOUBTFUL_IDS, Note
from rankwise.experiment.verdicts import DegreeVerdict
from rankwise.stats.query_sample import QuerySample
from rankwise.wording import as_option, counted, listed, size_of

NEAR_CHANCE = "near_chance"
SAMPLED_JUDGMENTS = "sampled_judgments"
_NO_GROUND_TRUTH = "Without ground truth there is no evidence on quality."
AgreementWith = Callable[[int], Sequence[DegreeVerdict]]
"""Gives every candidate's agreement with the one at an index."""


@dataclass(frozen=True)
class Recommendation:
    measure: str | None
    """None when nothing can be recommended."""
    reason: str
    """Whole sentences. They follow "Keep NAME." or "Take NAME.", or else open with the doubt."""
    contenders: tuple[str, ...] = ()
    """The best mean first, and then all that are not significantly below it."""
    promising: str | None = None
    """The cheapest undecided candidate that would be taken if it passed."""
    shown: bool = False
    """Whether every other candidate is significantly worse, dearer or the same."""
    incumbent: str | None = None
    """The candidate that the user is taken to have today, if any."""


def cheapest(
    candidates: Sequence[Candidate],
    among: Iterable[int],
    *,
    to_beat: Candidate | None = None,
    by_time: bool = False,
) -> int | None:
    """Returns the index of the cheapest of those `among` the candidates, and of equals the first.

    That is the smallest, or `by_time` the fastest. It is None if none is known to be cheaper than `to_beat`.
    """
    cheaper = [at for at in among if to_beat is None or candidates[at].cost.is_below(to_beat.cost)]
    if by_time:
        return min(cheaper, key=lambda at: candidates[at].cost.query_ms or 0, default=None)
    return min(cheaper, key=lambda at: candidates[at].cost.order, default=None)


def choose(
    candidates: Sequence[Candidate], n_items: int, leader: int, safe: Sequence[int], undecided: Sequence[int]
) -> tuple[int | None, int | None]:
    """Returns the candidate to take, and the cheapest undecided one that would be taken if it passed.

    The first is the cheapest of the `safe` if that is strictly cheaper than the leader, and else the leader.
    """
    usable = [at for at, each in enumerate(candidates) if can_be_taken(each, n_items)]

    def cheaper_than(rival: int | None, among: Sequence[int]) -> int | None:
        to_beat = None if rival is None else candidates[rival]
        return cheapest(candidates, (at for at in among if at in usable), to_beat=to_beat)

    taken = leader if leader in usable else None
    if (cheaper := cheaper_than(taken, safe)) is not None:
        taken = cheaper
    return taken, cheaper_than(taken, undecided)


def doubts_among(notes: Sequence[Note]) -> list[Note]:
    """Returns the notes that void a recommendation, those on ids first."""
    return [
        note
        for code in (DOUBTFUL_IDS, "inverted_scores", SAMPLED_JUDGMENTS, NEAR_CHANCE)
        for note in notes
        if note.code == code
    ]


def withheld(doubts: Sequence[Note]) -> Recommendation:
    return Recommendation(None, f"{doubts[0].message} Nothing can be recommended until that is settled.")


def most_rescored(n_items: int) -> int:
    """Returns how many items may be rescored. More saves little over searching the originals."""
    return n_items // 10


def rescores_much(candidate: Candidate, n_items: int) -> bool:
    return candidate.cost.rescored > most_rescored(candidate.cost.n_vectors or n_items)


def can_be_taken(candidate: Candidate, n_items: int) -> bool:
    return not (candidate.is_random or rescores_much(candidate, n_items))


def rescoring_notes(candidates: Sequence[Candidate], n_items: int) -> Iterator[Note]:
    if names := [each.name for each in candidates if rescores_much(each, n_items)]:
        yield Note(
            "rescores_much",
            f"Not recommended, for rescoring more than a tenth of the {n_items:,} items: {listed(names)}.",
        )


def size_against(chosen: Candidate, baseline: Candidate) -> str:
    """Returns a phrase such as "384 bytes a vector instead of 1,536"."""
    cost = chosen.cost
    usual = baseline.cost.size
    if cost.size is None:
        return "an unknown amount of memory"
    size = f"{size_of(cost.size)} of memory" if cost.total_bytes else f"{counted(cost.size, 'byte')} a vector"
    if usual and usual != cost.size:
        size += f" instead of {size_of(usual)}" if cost.total_bytes else f" instead of {usual:,}"
    return f"{size}, with the originals on disk for rescoring" if cost.rescored else size


def nothing_cheaper(taken: Candidate, safe: Sequence[Candidate], claim: str) -> str:
    """Returns the clause which says why no cheaper one is taken. Any of the `safe` rescores too much."""
    if any(each.cost.is_below(taken.cost) and not each.is_random for each in safe):
        return f", and all that are cheaper and shown to {claim} rescore too much"
    return f", and nothing cheaper is shown to {claim}"


def cannot_tell(claim: str, sample: QuerySample, needed: Sequence[int | None]) -> str:
    """Returns the sentence that the queries cannot settle a claim. `needed` has a count a candidate."""
    more = sample.how_many(min(filter(None, needed), default=None), is_least=len(needed) > 1)
    return f"{counted(sample.n_distinct, 'query')} cannot tell whether {claim}: {more}."


def cheaper_but_undecided(
    name: str, claim: str, sample: QuerySample, needed: int | None, *, looks_so: bool
) -> str:
    """Returns the sentence on a cheaper, undecided candidate. It is hopeful only if its mean `looks_so`."""
    cannot = "cannot show that" if looks_so else "cannot tell whether"
    more = sample.how_many(needed)
    return f"{name} is cheaper, but {counted(sample.n_distinct, 'query')} {cannot} it {claim}: {more}."


def why_nothing(baseline: Candidate) -> str:
    fault = "is a random order" if baseline.is_random else "rescores too much of the collection"
    return f"Nothing can be recommended. The baseline {fault}, and no other is shown to be a good choice."


def open_rivals(
    candidates: Sequence[Candidate], n_items: int, taken: int, worse: Sequence[bool], agreement: AgreementWith
) -> list[int]:
    """Returns the indexes of those that might be better than `taken`: not `worse`, dearer or the same."""
    cost = candidates[taken].cost
    return [
        at
        for at, each in enumerate(candidates)
        if at != taken and can_be_taken(each, n_items) and not (worse[at] or cost.is_below(each.cost))
        if not (agreement(taken)[at].verdict == "same" or agreement(taken)[at].is_identical)
    ]


def identical_lists(candidates: Sequence[Candidate], degrees: Sequence[DegreeVerdict], n_queries: int) -> str:
    """Returns the sentence that all candidates give identical lists, or "" if they do not."""
    if len(candidates) < 2 or not all(each.is_identical for each in degrees):
        return ""
    queries = f"all {n_queries:,} queries" if n_queries > 1 else "the one query"
    return f"{listed([each.name for each in candidates])} return the same results on {queries}."


def recommend_by_agreement(
    candidates: Sequence[Candidate],
    agreement: AgreementWith,
    incumbent: Incumbent | None,
    sample: QuerySample,
    threshold: float,
    classes: Sequence[Sequence[int]],
) -> Recommendation:
    """Returns the recommendation without ground truth. `classes` are the groups of candidates that agree."""
    if incumbent and incumbent.why != "preset":
        found = _same_as_incumbent(candidates, agreement, incumbent, sample, threshold)
    else:
        found = _cheapest_if_all_agree(candidates, agreement, incumbent, sample, classes)
    return replace(found, incumbent=candidates[incumbent.index].name if incumbent else None)


def _cheapest_if_all_agree(
    candidates: Sequence[Candidate],
    agreement: AgreementWith,
    incumbent: Incumbent | None,
    sample: QuerySample,
    classes: Sequence[Sequence[int]],
) -> Recommendation:
    usable = [at for at, each in enumerate(candidates) if can_be_taken(each, sample.n_items)]
    if len(usable) < 2 or any(agreement(a)[b].verdict != "same" for a in usable for b in usable):
        groups = (sorted(candidates[at].name for at in members) for members in classes if len(members) > 1)
        alike = "".join(f" {listed(names, 4)} agree on these queries." for names in sorted(groups)[:3])
        return Recommendation(
            None,
            (
                f"Without ground truth there is no telling which is best.{alike} To find out, give judgments "
                f"with {as_option('qrels', 'FILE')}, or class labels with {as_option('labels', 'FILE')}. "
                "`rankwise judge` asks you for the fewest judgments that decide."
            ),
        )
    usual = incumbent.index if incumbent else None
    taken = min(usable, key=lambda at: (candidates[at].cost.order, at != usual, candidates[at].name))
    dearest = max((candidates[at] for at in usable), key=lambda each: each.cost.size or 0)
    is_cheaper = candidates[taken].cost.is_below(dearest.cost)
    cost = f"it takes {size_against(candidates[taken], dearest)}" if is_cheaper else "any of them will do"
    reason = (
        f"All give the same results, with 95% confidence over {counted(sample.n_distinct, 'query')}, and "
        f"{cost}. {_NO_GROUND_TRUTH}"
    )
    return Recommendation(candidates[taken].name, reason, shown=True)


def _same_as_incumbent(
    candidates: Sequence[Candidate],
    agreement: AgreementWith,
    incumbent: Incumbent,
    sample: QuerySample,
    threshold: float,
) -> Recommendation:
    """Recommends the cheapest candidate that gives the same results as the incumbent."""
    base = candidates[incumbent.index]
    degrees = agreement(incumbent.index)
    # Agreeing with a random order means nothing.
    verdicts = [None if base.is_random else each.verdict for each in degrees]
    same, undecided = (
        [at for at, given in enumerate(verdicts) if given == one] for one in ("same", "undecided")
    )
    chosen, cheaper_undecided = choose(candidates, sample.n_items, incumbent.index, same, undecided)
    if chosen is None:
        return Recommendation(None, why_nothing(base))
    taken = candidates[chosen]
    queries = counted(sample.n_distinct, "query")
    # To differ from the original is a loss. To differ from another measure may be a gain.
    is_loss = taken is not base or incumbent.why == "original"
    worse = [is_loss and verdict == "different" for verdict in verdicts]
    rivals = open_rivals(candidates, sample.n_items, chosen, worse, agreement)
    if taken is base:
        role = "the baseline" if incumbent.why == "named" else "the original"
        cheaper = nothing_cheaper(base, [candidates[at] for at in same], "give the same results")
        reasons = [f"It is {role}{cheaper if base.cost.bytes else ''}."]
    else:
        claim = f"give the same results as {base.name}"
        reasons = [cheapest_so_far(taken, claim, sample, [candidates[at] for at in rivals])] if rivals else []
        reasons.append(
            f"It gives the same results as {base.name}, with 95% confidence over {queries}, "
            f"and takes {size_against(taken, base)}."
        )
    promising = None
    if cheaper_undecided is not None:
        promising = candidates[cheaper_undecided].name
        found = degrees[cheaper_undecided]
        looks_so = found.degree >= threshold
        reasons.append(
            cheaper_but_undecided(
                promising, "gives the same results", sample, found.queries_needed, looks_so=looks_so
            )
        )
    reason = " ".join([*reasons, _NO_GROUND_TRUTH])
    return Recommendation(taken.name, reason, promising=promising, shown=not rivals)


def cheapest_so_far(taken: Candidate, claim: str, sample: QuerySample, rivals: Sequence[Candidate]) -> str:
    """Returns the opening sentence for when the cheapest safe candidate is not clear of its `rivals`."""
    names = listed(sorted(each.name for each in rivals), 3)
    return (
        f"{taken.name} is the cheapest that is shown to {claim}, but "
        f"{counted(sample.n_distinct, 'query')} cannot rule out {names}."
    )


def decision(recommendation: Recommendation) -> str:
    """Returns the paragraph that gives the recommendation. It says "Take" only of what is shown."""
    return " ".join(filter(None, [_imperative(recommendation), recommendation.reason]))


def headline(paragraph: str, recommendation: Recommendation) -> str:
    """Returns the verdict's first sentence. A full stop within the recommended name does not end it."""
    if (imperative := _imperative(recommendation)) and paragraph.startswith(imperative):
        return imperative
    return "".join(paragraph.partition(". ")[:2]).strip()


def _imperative(recommendation: Recommendation) -> str:
    if recommendation.measure is not None and recommendation.measure == recommendation.incumbent:
        return f"Keep {recommendation.measure}."
    return f"Take {recommendation.measure}." if recommendation.shown else ""
