"""Copies of one vector are one result, whichever of them an index returns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankwise.compute.lists import Lists, offsets_of
from rankwise.data.arrays import Ints


@dataclass(frozen=True, eq=False)
class Copies:
    groups: Ints
    """For each item: a number that identical vectors share."""

    @cached_property
    def _members(self) -> tuple[Ints, Ints]:
        """The items ordered by group, and where each group starts."""
        return np.argsort(self.groups, kind="stable"), offsets_of(np.bincount(self.groups))

    def normalised(self, lists: Lists) -> Lists:
        """The lists with each vector's copies replaced by its earliest rows, in their order and untied."""
        members, starts = self._members
        groups = self.groups[lists.codes]
        order = np.lexsort((-lists.scores, groups, lists.owners))
        owners, groups, scores = lists.owners[order], groups[order], lists.scores[order]
        is_first_copy = (np.diff(owners, prepend=-1) != 0) | (np.diff(groups, prepend=-1) != 0)
        codes = members[starts[groups] + _steps_since(is_first_copy)]
        is_first_in_tie = is_first_copy.copy()
        is_first_in_tie[1:] |= scores[1:] != scores[:-1]
        place_in_tie = _steps_since(is_first_in_tie)
        levels = np.unique(scores, return_inverse=True)[1]
        untied = levels - place_in_tie / (place_in_tie.max(initial=0) + 1)
        return Lists.from_entries(len(lists), owners, codes, untied)


def _steps_since(is_start: np.ndarray) -> Ints:
    places = np.arange(len(is_start))
    steps: Ints = places - np.maximum.accumulate(np.where(is_start, places, 0))
    return steps
