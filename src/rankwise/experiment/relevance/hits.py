"""Where a block's judged items stand, under a rule for ties. Every metric is a formula on this."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankwise.compute.lists import Lists, offsets_of, spans, ties_around
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.ids import Ids
from rankwise.experiment.relevance.judgments import Judgments

TIE_RULES = {
    "mean": "the mean over all their orders",
    "trec": "ordered by id, descending, as trec_eval does",
    "best": "the most relevant first",
    "worst": "the most relevant last",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Hits:
    """The ties that hold a judged item, in the lists' order. An item that ties with nothing is a tie of one.

    All orders within a tie are equally likely; the rules other than `mean` leave only ties of one.
    """

    judgments: Judgments
    queries: Ints
    lengths: Ints
    """Of each query's list."""
    n_items: int
    """The length of a whole list."""
    owners: Ints
    """For each tie: its query's index in `queries`. The fields below have one entry for each tie too."""
    above: Ints
    """Items ranked above the tie."""
    sizes: Ints
    graded: Ints
    relevant: Ints
    gain: Floats

    @cached_property
    def n_relevant(self) -> Ints:
        return self.judgments.n_relevant[self.queries]

    @cached_property
    def n_outside(self) -> Ints:
        return self.judgments.n_outside[self.queries]

    @cached_property
    def n_irrelevant(self) -> Ints:
        return self.n_items - (self.n_relevant - self.n_outside)

    @cached_property
    def offsets(self) -> Ints:
        """Where each query's ties start."""
        return np.searchsorted(self.owners, np.arange(len(self.queries) + 1, dtype=self.owners.dtype))

    @cached_property
    def relevant_above(self) -> Ints:
        return self.before(self.relevant)

    @cached_property
    def capped(self) -> "Hits":
        """These hits, with no more of them for a query than it has relevant items.

        Any item that ties with the k-th exact neighbour is a hit, but only k hits count. A tie that holds
        more than are left to count shrinks in proportion.
        """
        if not self.judgments.has_tied_neighbours:
            return self
        room = np.maximum((self.n_relevant - self.n_outside)[self.owners] - self.relevant_above, 0)
        kept = np.flatnonzero(np.minimum(self.relevant, room))
        counting = np.minimum(self.relevant, room)[kept]
        return replace(
            self,
            owners=self.owners[kept],
            above=self.above[kept],
            sizes=np.rint(self.sizes[kept] * counting / self.relevant[kept]).astype(np.int64),
            graded=counting,
            relevant=counting,
            gain=counting.astype(np.float64),
        )

    def before(self, per_tie: Ints) -> Ints:
        """For each tie: the sum over the earlier ties of its query."""
        running = offsets_of(per_tie)
        earlier: Ints = running[:-1] - np.repeat(running[self.offsets[:-1]], np.diff(self.offsets))
        return earlier

    def total(self, per_tie: Array) -> Floats:
        """Returns each query's sum of the values of its ties."""
        return np.bincount(self.owners, per_tie, len(self.queries)).astype(np.float64)

    def within(self, k: int | Ints | None) -> Ints:
        """How many of each tie's ranks are among the first k."""
        return self.sizes if k is None else np.clip(k - self.above, 0, self.sizes)

    def first(self, wanted: Array) -> Ints:
        """Each query's first tie at which `wanted` holds, for the queries that have one."""
        ties = np.flatnonzero(wanted)
        return ties[np.diff(self.owners[ties], prepend=-1) > 0]


@dataclass(frozen=True)
class HitFinder:
    """Finds the hits in lists over one collection."""

    judgments: Judgments
    item_ids: Ids
    n_items: int

    def hits(self, queries: Ints, lists: Lists, rule: str) -> Hits:
        entries, grades = self.judgments.find(queries, lists)
        starts, stops = ties_around(lists, entries)
        if (tied := np.flatnonzero(stops - starts > 1)).size:
            if grades.min() < grades.max():
                # Ties come in no promised order; this one makes sums of grades repeatable, and suits `best`.
                order = tied[np.lexsort((grades[tied] * (1 if rule == "worst" else -1), starts[tied]))]
                entries[tied] = entries[order]
                grades[tied] = grades[order]
            if rule != "mean":
                places = self._untied(lists, entries[tied], starts[tied], stops[tied], rule)
                order = np.argsort(places)
                starts[tied] = places[order]
                grades[tied] = grades[tied[order]]
                stops = starts + 1
        firsts = np.flatnonzero(np.diff(starts, prepend=-1))
        starts = starts[firsts]
        stops = stops[firsts]
        owners = np.repeat(np.arange(len(lists)), np.diff(np.searchsorted(starts, lists.offsets)))
        return Hits(
            judgments=self.judgments,
            queries=queries,
            lengths=lists.lengths,
            n_items=self.n_items,
            owners=owners,
            above=starts - lists.offsets[owners],
            sizes=stops - starts,
            graded=np.diff(firsts, append=len(grades)),
            relevant=np.add.reduceat(grades >= self.judgments.min_grade, firsts, dtype=np.int64),
            gain=np.add.reduceat(grades, firsts),
        )

    def one_tie(self, queries: Ints, *, of_relevant_only: bool) -> Hits:
        """Lists that start with one tie: of the relevant items, which is perfect, or of all, as by chance."""
        relevant = (self.judgments.n_relevant - self.judgments.n_outside)[queries]
        owners = np.flatnonzero(relevant)
        return Hits(
            judgments=self.judgments,
            queries=queries,
            lengths=np.full(len(queries), self.n_items),
            n_items=self.n_items,
            owners=owners,
            above=np.zeros_like(owners),
            sizes=relevant[owners] if of_relevant_only else np.full(len(owners), self.n_items),
            graded=relevant[owners],
            relevant=relevant[owners],
            gain=self.judgments.gain[queries[owners]],
        )

    def _untied(self, lists: Lists, entries: Ints, starts: Ints, stops: Ints, rule: str) -> Ints:
        """The place that the rule gives each entry."""
        firsts = np.flatnonzero(np.diff(starts, prepend=-1))
        counts = np.diff(firsts, append=len(starts))
        if rule != "trec":
            return spans(starts[firsts] if rule == "best" else stops[firsts] - counts, counts)
        sizes = (stops - starts)[firsts]
        members = spans(starts[firsts], sizes)
        codes, which = np.unique(lists.codes[members], return_inverse=True)
        texts = self.item_ids.texts(codes)
        # Python orders text by code point, which is the order of its UTF-8 bytes.
        id_ranks = np.argsort(sorted(range(len(texts)), key=texts.__getitem__, reverse=True))
        places = np.empty_like(members)
        places[np.argsort(np.repeat(np.arange(len(sizes)), sizes) * len(texts) + id_ranks[which])] = members
        return places[np.searchsorted(members, entries)]


def counts_by_depth(hits: Hits, depth: int) -> Floats:
    """Returns how many results, judged ones and relevant ones each top 1 to `depth` holds in all queries.

    The shape is 3 × `depth`. A tie's judged items are spread evenly over its ranks.
    """
    near = np.flatnonzero(hits.above < depth)
    starts = hits.above[near]
    sizes = hits.sizes[near]

    def by_rank(per_tie: Ints) -> Floats:
        shares = per_tie[near] / sizes
        ends = np.minimum(starts + sizes, depth)
        return np.cumsum(np.bincount(starts, shares, depth + 1) - np.bincount(ends, shares, depth + 1))

    results = len(hits.lengths) - np.cumsum(np.bincount(np.minimum(hits.lengths, depth), minlength=depth + 1))
    return np.cumsum([results, by_rank(hits.graded), by_rank(hits.relevant)], axis=1)[:, :depth]
