"""Notes on what a test set can and cannot show."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rankwise.analyses.retrieval.hits import Marker
from rankwise.analyses.retrieval.metrics import Metric
from rankwise.analyses.retrieval.quality import FEW_QUERIES
from rankwise.compute.source import Candidate
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.ids import Ids
from rankwise.errors import Note
from rankwise.wording import counted, listed

# As shares of the way from a random order to a perfect one.
_NEAR_PERFECT = 0.98
_NEAR_CHANCE = 0.2
_CLEAR_OF_CHANCE = 0.02


def some_queries(ids: Sequence[str]) -> str:
    """ "2 queries (q1 and q7)"."""
    return f"{counted(len(ids), 'query', 'queries')} ({listed(ids, 3)})"


def few_queries(n: int, which: str = "") -> Iterator[Note]:
    if n < FEW_QUERIES:
        yield Note(
            "few_queries",
            f"With {counted(n, f'{which}query', f'{which}queries')}, intervals and verdicts are rough, and "
            f"only large differences can show. Use {FEW_QUERIES} or more.",
        )


def short_lists(candidates: Sequence[Candidate], depth: int | None, asker: str) -> Iterator[Note]:
    if short := [each.name for each in candidates if not each.reaches(depth)]:
        yield Note(
            "short_lists",
            f"{asker} looks deeper than the rescored lists of {listed(short)} go, and finds nothing past "
            "their end. Raise the n of @rescore(n), or look less deep.",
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
            f"{counted(count, 'query', 'queries')} without both relevant and irrelevant items had to be left "
            f"out of {listed([name for name in counts if counts[name] == count])}.",
        )


def tie_sensitive(names: Sequence[str], room: Floats, metric: Metric, margin: float) -> Iterator[Note]:
    if moved := [f"{size:.2g} for {name}" for name, size in zip(names, room, strict=True) if size > margin]:
        yield Note(
            "tie_sensitive",
            f"The order of tied items matters: between --ties best and --ties worst, {metric.name} moves by "
            f"{listed(moved)}, which is more than the margin of {margin:.2g}.",
        )


def out_of_range(
    marker: Marker, queries: Ints, metric: Metric, means: Array, surely: Array, *, knows_chance: bool
) -> Iterator[Note]:
    """When all measures are near perfect or near chance. `surely` is the worse end of each interval."""
    if metric.family.name == "judged":
        return
    chance = float(metric(marker.one_tie(queries, of_relevant_only=False)).mean()) if knows_chance else 0.0
    if metric.family.name == "ndcg":
        perfect = float((marker.judgments.gain[queries] > 0).mean())
    else:
        perfect = float(metric(marker.one_tie(queries, of_relevant_only=True)).mean())
    if np.isclose(perfect, chance):
        yield Note(
            "near_chance",
            f"Any order gets the same {metric.name} here ({chance:.4f}), so this test set cannot tell "
            "measures apart. It needs both relevant and irrelevant items, and a cutoff that leaves some out.",
        )
        return
    skill, sure_skill = ((values - chance) / (perfect - chance) for values in (means, surely))
    if len(means) > 1 and skill.min() >= _NEAR_PERFECT:
        yield Note(
            "near_perfect",
            f"Every measure is near the best possible {metric.name} ({perfect:.4f}), so this test set cannot "
            "tell them apart. Harder queries or a deeper metric might.",
        )
    elif skill.max() < _NEAR_CHANCE and sure_skill.max() < _CLEAR_OF_CHANCE:
        yield Note(
            "near_chance",
            f"No measure is clearly better than chance ({metric.name} {chance:.4f}), so this test set cannot "
            "tell them apart. Check that the ground truth matches the ids and the order of the rows.",
        )
