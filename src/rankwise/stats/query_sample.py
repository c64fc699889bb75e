"""The queries behind some per-query values: which of them are copies, and how to get more."""

from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Floats, Ints
from rankwise.stats.bounds import rounded_up
from rankwise.wording import as_option


@dataclass(frozen=True, eq=False)
class QuerySample:
    groups: Ints
    """For each row of values: a number that identical queries share."""
    n_drawn: int | None = None
    """How many items were drawn as queries, if they were."""
    n_items: int = 0

    @property
    def n_distinct(self) -> int:
        return len(np.unique(self.groups))

    def take(self, rows: Ints) -> "QuerySample":
        return QuerySample(self.groups[rows], self.n_drawn, self.n_items)

    def distinct(self, values: Floats) -> Floats:
        """A row for each distinct query, the mean of its copies: a copy is no further evidence."""
        _, firsts, groups, sizes = np.unique(
            self.groups, return_index=True, return_inverse=True, return_counts=True
        )
        if len(firsts) == len(values):
            return values
        sums = np.zeros((len(firsts), values.shape[1]))
        np.add.at(sums, groups, values)
        means: Floats = (sums / sizes[:, None])[np.argsort(firsts)]
        return means

    def to_ask_for(self, needed: int | None) -> int | None:
        """The number of queries to draw to get `needed` distinct ones, since some are copies or unjudged."""
        return rounded_up(needed * self.n_drawn / self.n_distinct) if needed and self.n_drawn else needed

    def how_many(self, needed: int | None, *, is_least: bool = False) -> str:
        """A clause that says how many queries would settle a verdict. `is_least` adds "or more"."""
        more = " or more" if is_least else ""
        if needed is None:
            return "it is so close a call that more queries may not help"
        if self.n_drawn is None:
            return f"that would take about {needed:,}{more}"
        if needed > self.n_items:
            return f"that would take about {needed:,}{more}, and there are only {self.n_items:,} items"
        return f"that would take {as_option('n_queries', '')}{needed}{more}"
