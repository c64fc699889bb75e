"""The queries on which one candidate and its rivals disagree most, with their lists side by side."""

from collections.abc import Callable, Sequence

import numpy as np

from rankwise.commands.compare.outcome import Agreement
from rankwise.commands.evaluate.hurt import hurt_rows, praised_despite_harm
from rankwise.commands.examples import RESULTS_SHOWN, Captions, Example, side_by_side
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.experiment.quality.conclusion import Quality
from rankwise.experiment.relevance.judgments import GroundTruth
from rankwise.reports.view import Block, Text
from rankwise.wording import counted

_MOST_RIVALS = 8
_MOST_EXAMPLES = 12
_HURT_SHOWN = 2
_MOST_RANKS_KEPT = 100


def example_depth(depth: int | None) -> int:
    """Returns how far down an example looks for an item in the other list."""
    return min(depth or _MOST_RANKS_KEPT, _MOST_RANKS_KEPT)


def rivals_of(found: Agreement, reference: int, first: Sequence[int]) -> list[int]:
    """Returns candidates that differ from the reference: those in `first`, then one of each other class."""
    depth = found.shallowest
    shown = {reference, *first}
    classes = zip(depth.classes, found.representatives(depth), strict=True)
    others = (chosen for members, chosen in classes if shown.isdisjoint(members))
    rivals = (at for at in (*first, *others) if not found.candidates[at].is_random)
    return [at for at in dict.fromkeys(rivals) if depth.degree[reference, at] < 1]


def pick_examples(
    reference: int,
    rivals: Sequence[int],
    degrees: Floats,
    first_results: tuple[Ints, Ints],
    relevant: Callable[[int, Ints], Array] | None,
) -> list[Example]:
    """Returns each rival's worst queries, from the `degrees` with the reference as queries × candidates."""
    rivals = rivals[:_MOST_RIVALS]
    examples = []
    for rival in rivals:
        worst = np.argsort(degrees[:, rival], kind="stable")[: min(3, _MOST_EXAMPLES // len(rivals))]
        for query in worst[degrees[worst, rival] < 1].tolist():
            examples.append(_example(query, (reference, rival), degrees, first_results, relevant))
    return examples


def hurt_examples(
    quality: Quality, truth: GroundTruth, degrees: Floats, first_results: tuple[Ints, Ints]
) -> list[Example]:
    """Returns the queries that lose most under the first candidate that the verdict says hurts some.

    `degrees` are those with the baseline, as queries × candidates.
    """
    if quality.decisive.counts_characters:  # Lists of documents would not show what was lost.
        return []
    examples = []
    for candidate in praised_despite_harm(quality)[:1]:
        queries = truth.query_ids.codes([quality.query_ids[row] for row in hurt_rows(quality, candidate)])
        pair = quality.standings.baseline, candidate
        for query in queries[queries < len(degrees)][:_HURT_SHOWN].tolist():
            examples.append(_example(query, pair, degrees, first_results, truth.judgments.relevant))
    return examples


def _example(
    query: int,
    pair: tuple[int, int],
    degrees: Floats,
    first_results: tuple[Ints, Ints],
    relevant: Callable[[int, Ints], Array] | None,
) -> Example:
    filled = {at: first_results[0][query, at] >= 0 for at in pair}
    codes, ranks = ([part[query, at, kept] for at, kept in filled.items()] for part in first_results)
    marks = [relevant(query, each) if relevant else np.zeros(len(each), bool) for each in codes]
    return Example(query, pair, float(degrees[query, pair[1]]), codes, ranks, marks)


def example_blocks(
    found: Agreement, examples: Sequence[Example], n_rivals: int, captions: tuple[Captions, Captions]
) -> list[Block]:
    depth = example_depth(found.shallowest.k)
    left_out = n_rivals - len({one.candidates for one in examples})
    remarks = []
    if depth > RESULTS_SHOWN:
        remarks.append(f"Each list shows its first {RESULTS_SHOWN}, and the marks speak of the top {depth}.")
    if left_out:
        remarks.append(
            f"For lack of room, {counted(left_out, 'more class has', 'more classes have')} no example."
        )
    lists = [side_by_side(found.names, example, depth, *captions) for example in examples]
    return [Text(" ".join(remarks)), *lists] if remarks else [*lists]
