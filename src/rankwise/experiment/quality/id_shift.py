"""Finds judgments that count from 1 while rows count from 0. Nearly all ids then match, wrongly."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.compute.request import Block
from rankwise.data.arrays import Ints
from rankwise.errors import DOUBTFUL_IDS, Note
from rankwise.experiment.quality.judgments import Judgments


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
            given, best = int(counts[0]), int(counts[1:].argmax())
            shifted = int(counts[1 + best])
            # Neighbouring rows can be alike, so a shift must gain much, and more than chance would.
            if shifted > 1.25 * given and shifted - given > 3 * (shifted + given) ** 0.5:
                yield Note(
                    DOUBTFUL_IDS,
                    "The ids probably do not match: the judgments fit far better if rows count from 1, not "
                    f"0. Give the right ids with {list(self.shifted)[best]}.",
                )
