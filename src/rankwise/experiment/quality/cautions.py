"""Notes on what a test set can and cannot show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from rankwise.compute.lists import Block
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.data.ids import Ids
from rankwise.errors import DOUBTFUL_IDS, Note
from rankwise.experiment.criterion import ROUNDING
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.quality.pool_bias import Gap
from rankwise.experiment.recommendation import NEAR_CHANCE
from rankwise.experiment.relevance.hits import HitFinder
from rankwise.experiment.relevance.judgments import Judgments
from rankwise.experiment.relevance.metrics import Metric
from rankwise.stats.bounds import FEW_QUERIES
from rankwise.wording import as_option, counted, listed, listed_with, percent

# As shares of the way from a random order to a perfect one.
_NEAR_PERFECT = 0.98
_NEAR_CHANCE = 0.2
_CLEAR_OF_CHANCE = 0.02
# By Markov's inequality, luck gives so many times the mean of a random order at most 5% of the time.
_TIMES_CHANCE = 20
_OUTAGE_SHARE = 0.02
_OUTAGE_QUERIES = 3

OUTAGE = "outage"
UNEVEN_JUDGMENTS = "uneven_judgments"
JUDGMENTS_FROM_ONE = "judgments_from_one"


def some_queries(ids: Sequence[str]) -> str:
    """Returns a count with a few of the ids, such as "2 queries (q1 and q7)"."""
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
            f"their end. Raise the n of @rescore(n) or {as_option('rerank_depth')}, or look less deep.",
        )


def unanswered(
    experiment: Experiment, query_ids: Ids | None = None, judged: Array | None = None
) -> Iterator[Note]:
    """Notes on queries that a run lacks. `query_ids` may end with judged ones that no run has."""
    query_ids = query_ids or experiment.dataset.query_ids
    for system in experiment.systems:
        if system.answered is not None:
            lacking = ~np.pad(system.answered, (0, len(query_ids) - len(system.answered)))
            if missing := query_ids.texts(np.flatnonzero(lacking if judged is None else lacking & judged)):
                effect = f"of {len(lacking):,}. Its list there counts as empty"
                if judged is not None:
                    effect = f"of the {judged.sum():,} that are judged, and scores 0 there"
                yield Note(
                    "missing_queries", f"{system.name} has no results for {some_queries(missing)} {effect}."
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


def outages(
    names: Sequence[str], baseline: int, finds: Array, lacks: Array, qualities: Sequence[str]
) -> Iterator[Note]:
    """A note for each run that has no results for many of the queries on which the baseline succeeds.

    `finds` marks those queries. `lacks` is queries × candidates.
    """
    for name, lacking, quality in zip(names, lacks[finds].sum(axis=0).tolist(), qualities, strict=True):
        is_many = lacking >= max(_OUTAGE_QUERIES, _OUTAGE_SHARE * finds.sum() - ROUNDING)
        if is_many and quality not in ("better", "as_good"):
            yield Note(
                OUTAGE,
                f"{name} has no results for {lacking:,} of the {finds.sum():,} queries on which "
                f"{names[baseline]} finds something relevant. Either it was down and its results need "
                "saving again, or its documents or settings have changed.",
            )


def uneven_judgments(names: Sequence[str], gap: Gap, *, changes_verdict: bool) -> Note:
    first = names[gap.pooled]
    second = names[gap.candidate]
    results = "first results" if gap.depth == 1 else f"top {gap.depth}"
    effect = "The verdict holds even if the unjudged ones are relevant."
    if changes_verdict:
        effect = (
            f"If its unjudged ones are relevant, the verdict changes. Judge {second}'s results too: "
            "`rankwise judge` asks for those that matter."
        )
    return Note(
        UNEVEN_JUDGMENTS,
        f"The judgments favour {first}: they cover {percent(gap.pooled_share)} of its {results}, but only "
        f"{percent(gap.share)} of {second}'s. {effect}",
    )


def judgments_from_one(names: Sequence[str], holds_all: Array) -> Iterator[Note]:
    """For judgments that list only relevant items. `holds_all` marks the candidates that return them all."""
    if holds_all.any() and not holds_all.all():
        sources = list(compress(names, holds_all))
        yield Note(
            JUDGMENTS_FROM_ONE,
            f"{listed_with(sources, 'returns', 'return')} every item that the judgments list, so they may "
            "have come from those results. If so, whatever else the others find counts as wrong: judge that "
            "too, with `rankwise judge`.",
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
    """Yields a note if all candidates are near perfect or near chance.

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
                else f"so no measure here stands in for that of {as_option('truth')}. Try others"
            )
            yield Note(NEAR_CHANCE, f"No result is clearly better than chance on {metric.name}, {cause}.")


@dataclass(frozen=True)
class ShiftProbe:
    """The reducer that counts a candidate's relevant results, as judged and under each shift of the ids."""

    judgments: Judgments
    shifted: Mapping[str, Judgments]
    """By the options that would give the right ids."""
    candidate: int
    depth: int

    def reduce(self, block: Block) -> Ints:
        lists = block.lists[self.candidate].top(self.depth, cut_ties=True)
        readings = (self.judgments, *self.shifted.values()) if self.shifted else ()
        return np.array([(each.find(block.queries, lists)[1] >= each.min_grade).sum() for each in readings])

    def combine(self, parts: Sequence[Ints]) -> Ints:
        return np.asarray(np.sum(parts, axis=0))

    def doubts(self, counts: Ints) -> Iterator[Note]:
        if self.shifted:
            given = int(counts[0])
            best = int(counts[1:].argmax())
            shifted = int(counts[1 + best])
            # Neighbouring rows can be alike, so a shift must gain much, and more than chance would.
            if shifted > 1.25 * given and shifted - given > 3 * (shifted + given) ** 0.5:
                yield Note(
                    DOUBTFUL_IDS,
                    "The ids probably do not match: the judgments fit far better if rows count from 1, not "
                    f"0. Give the right ids with {list(self.shifted)[best]}.",
                )
