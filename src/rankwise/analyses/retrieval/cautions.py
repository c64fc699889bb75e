"""Notes on what a test set can and cannot show."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rankwise.analyses.advice import NEAR_CHANCE
from rankwise.analyses.retrieval.hits import HitFinder
from rankwise.analyses.retrieval.metrics import Metric
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.data.ids import Ids
from rankwise.errors import Note
from rankwise.rankers.lineup import Lineup
from rankwise.stats.bounds import FEW_QUERIES
from rankwise.wording import counted, listed, percent

# As shares of the way from a random order to a perfect one.
_NEAR_PERFECT = 0.98
_NEAR_CHANCE = 0.2
_CLEAR_OF_CHANCE = 0.02
# By Markov's inequality, luck gives so many times the mean of a random order at most 5% of the time.
_TIMES_CHANCE = 20


def some_queries(ids: Sequence[str]) -> str:
    """ "2 queries (q1 and q7)"."""
    return f"{counted(len(ids), 'query')} ({listed(ids, 3)})"


def few_queries(n: int, which: str = "") -> Iterator[Note]:
    if n < FEW_QUERIES:
        yield Note(
            "few_queries",
            f"With {counted(n, f'{which}query', f'{which}queries')}, only large differences can show. "
            "To show that two are alike takes a hundred queries or more.",
        )


def short_lists(candidates: Sequence[Candidate], depth: int | None, asker: str) -> Iterator[Note]:
    if short := [each.name for each in candidates if not each.reaches(depth)]:
        yield Note(
            "short_lists",
            f"{asker} looks deeper than the lists of {listed(short)} go, and finds nothing past "
            "their end. Raise the n of @rescore(n) or --rerank-depth, or look less deep.",
        )


def unanswered(lineup: Lineup, query_ids: Ids | None = None, judged: Array | None = None) -> Iterator[Note]:
    """Notes on queries that a run lacks. `query_ids` may end with judged ones that no run has."""
    query_ids = query_ids or lineup.dataset.query_ids
    for ranker in lineup.rankers:
        if ranker.answered is not None:
            lacking = ~np.pad(ranker.answered, (0, len(query_ids) - len(ranker.answered)))
            if missing := query_ids.texts(np.flatnonzero(lacking if judged is None else lacking & judged)):
                effect = f"of {len(lacking):,}. Its list there counts as empty"
                if judged is not None:
                    effect = f"of the {judged.sum():,} that are judged, and scores 0 there"
                yield Note(
                    "missing_queries", f"{ranker.name} has no results for {some_queries(missing)} {effect}."
                )


def nothing_relevant(ids: Ids, queries: Ints, n_relevant: Ints) -> Iterator[Note]:
    if empty := ids.texts(queries[n_relevant[queries] == 0]):
        yield Note(
            "nothing_relevant", f"Nothing is relevant to {some_queries(empty)}. Such a query scores 0."
        )


def undefined(per_query: Mapping[str, Floats]) -> Iterator[Note]:
    counts = {name: int(np.isnan(values[:, 0]).sum()) for name, values in per_query.items()}
    for count in sorted(set(counts.values()) - {0}):
        yield Note(
            "undefined_metric",
            f"{counted(count, 'query')} without both relevant and irrelevant items had to be left "
            f"out of {listed([name for name in counts if counts[name] == count])}.",
        )


def tie_sensitive(names: Sequence[str], room: Floats, metric: Metric, margin: float) -> Iterator[Note]:
    if moved := [f"{size:.2g} for {name}" for name, size in zip(names, room, strict=True) if size > margin]:
        yield Note(
            "tie_sensitive",
            f"The order of tied items can move {metric.name} by more than the margin: by {listed(moved, 3)}.",
        )


def uneven_judgments(names: Sequence[str], shares: Floats, metric: Metric) -> Iterator[Note]:
    """`shares` are the means of `metric`, which is judged@k."""
    most, least = int(shares.argmax()), int(shares.argmin())
    # Where even the most judged list is mostly unjudged, the judgments were not pooled from it.
    if shares[most] >= 0.8 and shares[most] - shares[least] >= 0.2:
        yield Note(
            "uneven_judgments",
            f"The judgments may favour {names[most]}: they cover {percent(shares[most])} of its first "
            f"{metric.k} results, but {percent(shares[least])} of {names[least]}'s. Judge the rest, or "
            "use --metric 'bpref'.",
        )


def chance_and_perfect(finder: HitFinder, queries: Ints, metric: Metric) -> tuple[float, float]:
    """The metric's mean for lists in a random order, and for the best possible ones."""
    chance = float(metric(finder.one_tie(queries, of_relevant_only=False)).mean())
    if metric.family.name == "ndcg":
        return chance, float((finder.judgments.gain[queries] > 0).mean())
    return chance, float(metric(finder.one_tie(queries, of_relevant_only=True)).mean())


def too_easy_or_hard(
    metric: Metric,
    means: Array,
    worse_ends: Array,
    extremes: tuple[float, float],
    *,
    has_collection: bool,
    ids_may_mismatch: bool,
) -> Iterator[Note]:
    """When all measures are near perfect or near chance.

    `worse_ends` are those of the means' intervals, and `extremes` come from `chance_and_perfect`.
    """
    chance_at_most, perfect = extremes
    # Among only the items that runs name, a random order does better than it would in the collection.
    chance = chance_at_most if has_collection else 0.0
    if np.isclose(perfect, chance):
        yield Note(
            NEAR_CHANCE,
            f"Any order gets the same {metric.name} here. The test set needs both relevant and irrelevant "
            "items, and a cutoff that leaves some out.",
        )
        return
    skill, sure_skill = ((values - chance) / (perfect - chance) for values in (means, worse_ends))
    if len(means) > 1 and skill.min() >= _NEAR_PERFECT:
        yield Note(
            "near_perfect",
            f"All are near the best possible {metric.name} ({perfect:.4f}). Harder queries or a deeper "
            "metric might show larger differences.",
        )
    elif skill.max() < _NEAR_CHANCE and sure_skill.max() < _CLEAR_OF_CHANCE:
        if metric.sign > 0 and means.max() > _TIMES_CHANCE * chance_at_most:
            low = f"Every {metric.name} is low, though the best is far above chance."
            hint = "check that the ids and the order of the rows match the ground truth"
            yield Note("low_scores", f"{low} Unless the task is hard, {hint}." if ids_may_mismatch else low)
        else:
            cause = (
                "so the ids or the order of the rows may not match the ground truth. Check both"
                if ids_may_mismatch
                else "so no measure here stands in for that of --truth. Try others"
            )
            yield Note(NEAR_CHANCE, f"No result is clearly better than chance on {metric.name}, {cause}.")
