"""Which candidate to take, and the one table that shows why."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rankwise.data.candidate import Candidate
from rankwise.errors import DOUBTFUL_IDS, Note
from rankwise.render.view import Cell, Table
from rankwise.stats.query_sample import QuerySample
from rankwise.stats.verdicts import DegreeVerdict, Recommendation
from rankwise.wording import counted, listed

NEAR_CHANCE = "near_chance"
# Rescoring more of the collection than one item in this many saves little over searching the originals.
_ITEMS_A_RESCORED_ONE = 10


def doubts_among(notes: Sequence[Note]) -> list[Note]:
    """The notes that void a recommendation, the more telling kind first."""
    return [note for code in (DOUBTFUL_IDS, NEAR_CHANCE) for note in notes if note.code == code]


def withheld(doubts: Sequence[Note]) -> Recommendation:
    return Recommendation(None, f"{doubts[0].message} Nothing can be recommended until that is settled.")


def most_rescored(n_items: int) -> int:
    return n_items // _ITEMS_A_RESCORED_ONE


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
    saver = cheapest(safe, fallback)
    taken = fallback if saver is None else saver
    return Choice(taken, cheapest(undecided, taken))


def saving(chosen: Candidate, baseline: Candidate) -> str:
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


def cheaper_but_undecided(
    name: str, claim: str, sample: QuerySample, needed: int | None, *, looks_so: bool
) -> str:
    """`needed` queries would decide either way, so they can only show a claim that `looks_so` already."""
    cannot = "cannot show that" if looks_so else "cannot tell whether"
    queries = counted(sample.n_distinct, "query", "queries")
    return f"{name} is cheaper, but {queries} {cannot} it {claim}: {sample.how_many(needed)}."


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
    taken, queries = candidates[choice.taken], counted(sample.n_distinct, "query", "queries")
    if taken is base:
        cheaper = nothing_cheaper(base, [candidates[at] for at in same], "give the same results")
        reason = f"It is the baseline{cheaper if base.cost.bytes else ''}."
    else:
        reason = (
            f"It gives the same results as {base.name}, with 95% confidence over {queries}, "
            f"and takes {saving(taken, base)}."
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


def opening(paragraph: str, recommendation: Recommendation) -> str:
    """The first sentence of `decision`, which a name with a full stop in it must not cut short."""
    taken = f"Take {recommendation.measure}."
    return taken if paragraph.startswith(taken) else "".join(paragraph.partition(". ")[:2]).strip()


def at_a_glance(
    candidates: Sequence[Candidate],
    degrees: Sequence[DegreeVerdict],
    recommendation: Recommendation,
    title: str,
    quality: Mapping[str, Sequence[Cell]],
    caption: str = "",
) -> Table:
    """The columns that decide. `quality` holds those that ground truth adds, and `caption` explains them."""
    names, sizes = [each.name for each in candidates], [each.cost.bytes for each in candidates]
    columns: dict[str, Sequence[Cell]] = {"measure": names, **quality}
    if len(candidates) > 1:
        columns |= {
            "results": [each.verdict for each in degrees],
            "degree": [each.degree for each in degrees],
        }
        caption += " Degree: 1 for equal lists, 0 for reversed or disjoint ones."
    if not quality:
        columns["at least"] = [each.at_least for each in degrees]
        columns["at most"] = [each.at_most for each in degrees]
        columns["overlap"] = [each.overlap for each in degrees]
        caption += " Its bounds have 95% confidence. Overlap: the share of results in common."
    times = [each.cost.query_ms for each in candidates]
    if len(set(sizes)) > 1 or any(times):
        columns["bytes"] = sizes
    if any(times):
        columns["ms"] = times
        caption += " ms: to encode or rerank one query."
    return Table(
        name="at_a_glance",
        title=title,
        columns=list(columns),
        rows=list(zip(*columns.values(), strict=True)),
        formats={
            "quality": "words",
            "bound": "+.4f",
            "overlap": ".2f",
            "ms": ",.1f",
            **dict.fromkeys(("degree", "at least", "at most"), ".3f"),
        },
        caption=caption.strip(),
        marked=names.index(recommendation.measure) if recommendation.measure and len(names) > 1 else None,
    )
