"""Notes that explain a comparison from the data: ties, underflow, rounding, zero vectors and duplicates."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from rankwise.compute.lists import Block, Lists
from rankwise.data.arrays import Floats, Ints
from rankwise.data.rows import draw_rows
from rankwise.errors import Note
from rankwise.measures import bases
from rankwise.measures.profile import Profile
from rankwise.measures.scoring import BlockScorer, Fitted, Space, Vectors
from rankwise.theory.evidence import Evidence
from rankwise.theory.proofs import Proof, prove
from rankwise.wording import as_option, counted, listed, percent

HUB_DEPTH = 10


@dataclass(frozen=True)
class ListStatistics:
    """Counts over one candidate's lists."""

    n_lists: int = 0
    n_entries: int = 0
    n_tied: int = 0
    """Lists in which a tie runs across the depth."""
    longest: int = 0
    """Of the lists at that depth."""
    n_underflows: int = 0
    top_items: Ints = field(default_factory=lambda: np.empty(0, int))
    """The items at the top of all lists."""


@dataclass(frozen=True)
class ListCounter:
    """A reducer that gives `ListStatistics` for each candidate."""

    depth: int | None
    kernels: Sequence[int]
    """The candidates whose scores can underflow."""
    with_hubs: Sequence[int]
    """Those whose top items are wanted."""

    @property
    def hub_depth(self) -> int:
        return min(self.depth or HUB_DEPTH, HUB_DEPTH)

    def reduce(self, block: Block) -> list[ListStatistics]:
        return [self._count(at, lists) for at, lists in enumerate(block.lists)]

    def _count(self, at: int, lists: Lists) -> ListStatistics:
        n_tied = _count_ties_across(lists, self.depth) if self.depth else 0
        top = lists.top(self.hub_depth, cut_ties=True).codes if at in self.with_hubs else np.empty(0, int)
        return ListStatistics(
            n_lists=len(lists),
            n_entries=len(lists.codes),
            n_tied=n_tied,
            longest=int(lists.top(self.depth).lengths.max()) if n_tied else 0,
            n_underflows=_count_zeros(lists) if at in self.kernels else 0,
            top_items=top,
        )

    def combine(self, parts: Sequence[list[ListStatistics]]) -> list[ListStatistics]:
        return [
            ListStatistics(
                n_lists=sum(one.n_lists for one in each),
                n_entries=sum(one.n_entries for one in each),
                n_tied=sum(one.n_tied for one in each),
                longest=max(one.longest for one in each),
                n_underflows=sum(one.n_underflows for one in each),
                top_items=np.concatenate([one.top_items for one in each]),
            )
            for each in zip(*parts, strict=True)
        ]


def _count_ties_across(lists: Lists, depth: int) -> int:
    if depth >= len(lists.codes):
        return 0
    beyond = lists.offsets[:-1][lists.lengths > depth] + depth
    return int(np.count_nonzero(lists.scores[beyond] == lists.scores[beyond - 1]))


def _count_zeros(lists: Lists) -> int:
    """The number of scores that are 0. A kernel's are never negative, so its zeros end each list."""
    ends = zip(lists.offsets[:-1].tolist(), lists.offsets[1:].tolist(), strict=True)
    return sum(
        stop - bisect_left(range(stop), True, lo=start, key=lambda at: lists.scores[at] == 0)
        for start, stop in ends
        if stop > start and lists.scores[stop - 1] == 0
    )


Pair = tuple[int, int]

_SAMPLE_VALUES = 1 << 19
_SAMPLE_ITEMS = 1_000
_SAMPLE_QUERIES = 64


def underflows(fitted: Fitted) -> bool:
    """Whether the measure is a kernel whose scores can underflow to 0."""
    return fitted.row.median_sigma is not None


def boundary_ties(
    names: Sequence[str], statistics: Sequence[ListStatistics], depth: int | None, cut_ties: bool
) -> Iterator[Note]:
    """A note if a tie runs across rank `depth` in any system's lists."""
    tied = {name: one for name, one in zip(names, statistics, strict=True) if one.n_tied}
    if tied:
        most = max(tied, key=lambda name: tied[name].n_tied)
        others = f", and under {counted(len(tied) - 1, 'other')}" if len(tied) > 1 else ""
        effect = (
            f"{as_option('cut_ties', True)} keeps its earlier rows, so the order of the rows matters"
            if cut_ties
            else f"Lists keep the whole tie, up to {max(one.longest for one in tied.values()):,} items. "
            f"{as_option('cut_ties', True)} keeps exactly {depth}"
        )
        share = percent(tied[most].n_tied / tied[most].n_lists)
        yield Note(
            "boundary_ties",
            f"A tie runs across rank {depth} under {most} for {share} of the queries{others}. {effect}.",
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Causes:
    """Explains why measures agree or differ on one collection, from proofs and statistics of their lists."""

    names: Sequence[str]
    measures: Sequence[Fitted]
    statistics: Sequence[ListStatistics]
    degrees: Mapping[int | None, Floats]
    """By depth."""
    evidence: Evidence
    profile: Profile | None
    hub_depth: int

    @cached_property
    def proofs(self) -> dict[Pair, Proof]:
        pairs = combinations(range(len(self.measures)), 2)
        proofs = {(a, b): prove(self.measures[a].measure, self.measures[b].measure) for a, b in pairs}
        return {pair: proof for pair, proof in proofs.items() if proof}

    def holds(self, pair: Pair) -> bool:
        return pair in self.proofs and self.evidence.holds(self.proofs[pair], self.measures)

    def notes(self) -> Iterator[Note]:
        yield from self._underflow()
        yield from self._rounding()
        yield from self._zero_vectors()
        if self.profile:
            yield from self._duplicates(self.profile)

    def least_degree(self, pair: Pair) -> tuple[float, str]:
        """The pair's lowest equivalence degree over the depths, and that depth in words."""
        depth = min(self.degrees, key=lambda depth: self.degrees[depth][pair])
        return float(self.degrees[depth][pair]), at_depth(depth)

    @cached_property
    def sampled_items(self) -> Vectors:
        items = self.evidence.items
        size = max(32, min(_SAMPLE_ITEMS, _SAMPLE_VALUES // items.dim))
        return Vectors.of(items, draw_rows(items.n, size, 0))

    @cached_property
    def sampled_queries(self) -> Vectors:
        queries = self.evidence.queries
        return Vectors.of(queries, draw_rows(queries.n, _SAMPLE_QUERIES, 0), are_queries=True)

    @cached_property
    def _underflow_shares(self) -> dict[int, str]:
        """The share of each kernel's scores that are 0, in words, where any are."""
        shares = {}
        items = self.evidence.items
        for at, (fitted, seen) in enumerate(zip(self.measures, self.statistics, strict=True)):
            if not underflows(fitted):
                continue
            if seen.n_entries >= seen.n_lists * (items.n - 1) > 0:
                share = seen.n_underflows / seen.n_entries
                rough = False
            else:
                queries = self.sampled_queries
                sampled = float(np.mean(BlockScorer(queries, self.sampled_items).scores(fitted) == 0))
                share = max(sampled, seen.n_underflows / max(1, seen.n_lists) / items.n)
                rough = True
            if share:
                shares[at] = (
                    f"about {percent(share)}" if rough and 0.001 <= share <= 0.999 else percent(share)
                )
        return shares

    def _underflow(self) -> Iterator[Note]:
        for at, share in self._underflow_shares.items():
            fitted = self.measures[at]
            twin = "l1" if fitted.row.base is bases.L1 else "l2"
            partners = [
                pair
                for pair, proof in self.proofs.items()
                if at in pair and not proof.conditions and len(set(pair) & set(self._underflow_shares)) == 1
            ]
            effect = "Lists that reach those zeros lose its order."
            if partners:
                degree, where = self.least_degree(partners[0])
                twin = self.names[sum(partners[0]) - at]
                effect = f"Their degree is {_format_degree(degree)} {where}."
                if degree == 1:
                    effect = f"Their degree is still 1 {where}, but deeper lists would fall short."
            yield Note(
                "underflow",
                f"{self.names[at]} is equivalent to {twin} on paper, but in float64 {share} of its scores "
                f"underflow to 0, and tie. {effect} Raise sigma, or rank by {twin}.",
            )

    def _rounding(self) -> Iterator[Note]:
        short = [
            pair
            for pair, proof in self.proofs.items()
            if self.least_degree(pair)[0] < 1
            and not set(pair) & set(self._underflow_shares)
            and self.holds(pair)
            and not self._broken_by_zero(proof)
        ]
        if short:
            worst = min(short, key=self.least_degree)
            degree, where = self.least_degree(worst)
            others = f" So it is with {counted(len(short) - 1, 'other pair')}." if len(short) > 1 else ""
            scope = " on this data" if self.proofs[worst].conditions else ""
            yield Note(
                "rounding",
                f"{self.names[worst[0]]} and {self.names[worst[1]]} are equivalent{scope}, yet their "
                f"degree is {_format_degree(degree)} {where}. Rounding makes or splits ties between "
                f"scores that are equal or nearly so.{others}",
            )

    def _broken_by_zero(self, proof: Proof) -> bool:
        return any(not self.evidence.check(one, self.measures).holds for one in proof.fails_on_zero)

    def _zero_vectors(self) -> Iterator[Note]:
        """Notes on zero vectors, counted after each measure's steps, which can make new ones."""
        by_space: dict[Space, list[str]] = {}
        for name, fitted in zip(self.names, self.measures, strict=True):
            if space := _normalised_space(fitted):
                by_space.setdefault(space, []).append(name)
        by_counts: dict[str, list[str]] = {}
        for space, names in by_space.items():
            if counts := self._count_zero_vectors(space):
                by_counts.setdefault(counts, []).extend(names)
        for counts, names in by_counts.items():
            yield Note(
                "zero_vectors",
                f"Zero vectors under {listed(names)}: {counts}. They have no direction, so their cosine "
                "with everything is taken as 0, and @unit leaves them zero.",
            )

    def _count_zero_vectors(self, space: Space) -> str:
        counts = []
        for rows, word in ((self.evidence.items, "item"), (self.evidence.queries, "query")):
            lengths = self.evidence.lengths(rows, space)
            if zeros := int(np.count_nonzero(lengths == 0)):
                counts.append(counted(zeros, word) + among(len(lengths), rows.n))
        return listed(counts)

    def _duplicates(self, profile: Profile) -> Iterator[Note]:
        if profile.n_duplicates:
            count = profile.n_duplicates
            seen = len(profile.norms)
            yield Note(
                "duplicates",
                f"{counted(count, 'item')}{among(seen, self.evidence.items.n)} ({percent(count / seen)}) "
                f"{'repeats' if count == 1 else 'repeat'} an earlier one. Copies tie under every measure but "
                "random, and an item used as a query finds its own copies.",
            )


def _normalised_space(fitted: Fitted) -> Space | None:
    """The space in which the measure normalises vectors, or None if it never does."""
    if fitted.row.base is bases.COSINE and not fitted.values.get("offset"):
        space = fitted.space
        # A step that only rounds the items makes no zero vectors to speak of.
        while space.parent and space.step and space.step.step.items_only:
            space = space.parent
        return space
    return next(
        (space.parent for space in fitted.space.chain() if space.step and space.step.name == "unit"), None
    )


def at_depth(depth: int | None) -> str:
    return "on whole lists" if depth is None else f"in the top {depth}"


def among(seen: int, total: int) -> str:
    return "" if seen == total else f" among {seen:,} looked at"


def _format_degree(degree: float) -> str:
    return f"{degree:.4f}" if degree < 0.99995 else f"1 − {1 - degree:.0e}"
