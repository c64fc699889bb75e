"""Notes that explain a comparison from the data: underflow, rounding, zero vectors, duplicates and hubs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from rankwise.analyses.theory.evidence import Evidence, is_constant
from rankwise.analyses.theory.identities import Quantity
from rankwise.analyses.theory.length_bound import Directions, differs_by_length
from rankwise.analyses.theory.list_statistics import ListStatistics
from rankwise.analyses.theory.proofs import Condition, Proof, prove
from rankwise.data.arrays import Floats
from rankwise.data.rows import Rows, draw_rows
from rankwise.errors import Note
from rankwise.measures import bases
from rankwise.measures.pairs import lengths_of
from rankwise.measures.profile import Profile
from rankwise.measures.scoring import BlockScorer, Fitted, Space, Vectors
from rankwise.wording import counted, listed, percent

Pair = tuple[int, int]

_SAMPLE_VALUES = 1 << 19
_SAMPLE_ITEMS = 1_000
_SAMPLE_QUERIES = 64
_NEARLY_CONSTANT = 0.02
"""The deviation of lengths, over their mean."""
_PLAIN_DOT, _PLAIN_L2 = Quantity(bases.DOT), Quantity(bases.SQUARED_L2)
_PLAIN_COSINE = Quantity(bases.COSINE, 0.0)


def underflows(fitted: Fitted) -> bool:
    return fitted.row.median_sigma is not None


def favours_long_vectors(fitted: Fitted) -> bool:
    return _is_on(fitted, _PLAIN_DOT)


def _is_on(fitted: Fitted, quantity: Quantity) -> bool:
    return fitted.measure.row is not None and Quantity.of(fitted.measure) == quantity


def boundary_ties(
    names: Sequence[str], statistics: Sequence[ListStatistics], depth: int | None, cut_ties: bool
) -> Iterator[Note]:
    tied = {name: one for name, one in zip(names, statistics, strict=True) if one.n_tied}
    if tied:
        most = max(tied, key=lambda name: tied[name].n_tied)
        others = f", and under {counted(len(tied) - 1, 'other')}" if len(tied) > 1 else ""
        effect = (
            "--cut-ties keeps its earlier rows, so the order of the rows matters"
            if cut_ties
            else f"Lists keep the whole tie, up to {max(one.longest for one in tied.values()):,} items. "
            f"--cut-ties keeps exactly {depth}"
        )
        share = percent(tied[most].n_tied / tied[most].n_lists)
        yield Note(
            "boundary_ties",
            f"A tie runs across rank {depth} under {most} for {share} of the queries{others}. {effect}.",
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Causes:
    """For the measures on one collection."""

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
        found = {(a, b): prove(self.measures[a].measure, self.measures[b].measure) for a, b in pairs}
        return {pair: proof for pair, proof in found.items() if proof}

    def holds(self, pair: Pair) -> bool:
        return pair in self.proofs and self.evidence.holds(self.proofs[pair], self.measures)

    def notes(self, threshold: float) -> Iterator[Note]:
        if self.evidence.items.are_point_sets:
            return
        yield from self._underflow()
        yield from self._rounding()
        yield from self._zero_vectors()
        if self.profile:
            yield from self._duplicates(self.profile)
            yield from self._constant_norms(self.profile)
            yield from self._length_bound(self.profile, threshold)
            yield from self._hubs(self.profile)
        yield from self._length_and_direction()

    def _least(self, pair: Pair) -> tuple[float, str]:
        """The pair's lowest degree, and where it has it."""
        depth = min(self.degrees, key=lambda depth: self.degrees[depth][pair])
        return float(self.degrees[depth][pair]), _at(depth)

    @cached_property
    def _sample(self) -> Vectors:
        items = self.evidence.items
        return _drawn(items, max(32, min(_SAMPLE_ITEMS, _SAMPLE_VALUES // items.dim)))

    @cached_property
    def _underflown(self) -> dict[int, str]:
        """The share of each kernel's scores that are 0, in words, where any are."""
        shares, items = {}, self.evidence.items
        for at, (fitted, seen) in enumerate(zip(self.measures, self.statistics, strict=True)):
            if not underflows(fitted):
                continue
            if seen.n_entries >= seen.n_lists * (items.n - 1) > 0:
                share, rough = seen.n_underflows / seen.n_entries, False
            else:
                queries = _drawn(self.evidence.queries, _SAMPLE_QUERIES, are_queries=True)
                sampled = float(np.mean(BlockScorer(queries, self._sample).scores(fitted) == 0))
                share, rough = max(sampled, seen.n_underflows / max(1, seen.n_lists) / items.n), True
            if share:
                shares[at] = (
                    f"about {percent(share)}" if rough and 0.001 <= share <= 0.999 else percent(share)
                )
        return shares

    def _underflow(self) -> Iterator[Note]:
        for at, share in self._underflown.items():
            fitted = self.measures[at]
            twin = "l1" if fitted.row.base is bases.L1 else "l2"
            partners = [
                pair
                for pair, proof in self.proofs.items()
                if at in pair and not proof.conditions and len(set(pair) & set(self._underflown)) == 1
            ]
            effect = "Lists that reach those zeros lose its order."
            if partners:
                degree, where = self._least(partners[0])
                twin = self.names[sum(partners[0]) - at]
                effect = f"Their degree is {_short_of_one(degree)} {where}."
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
            if self._least(pair)[0] < 1
            and not set(pair) & set(self._underflown)
            and self.holds(pair)
            and not self._broken_by_zero(proof)
        ]
        if short:
            worst = min(short, key=self._least)
            degree, where = self._least(worst)
            others = f" So it is with {counted(len(short) - 1, 'other pair')}." if len(short) > 1 else ""
            scope = " on this data" if self.proofs[worst].conditions else ""
            yield Note(
                "rounding",
                f"{self.names[worst[0]]} and {self.names[worst[1]]} are equivalent{scope}, yet their "
                f"degree is {_short_of_one(degree)} {where}. Rounding makes or splits ties between "
                f"scores that are equal or nearly so.{others}",
            )

    def _broken_by_zero(self, proof: Proof) -> bool:
        return any(not self.evidence.check(one, self.measures).holds for one in proof.fails_on_zero)

    def _zero_vectors(self) -> Iterator[Note]:
        """Counted as each measure sees them: a step can make a zero vector, and so can correlation."""
        by_space: dict[Space, list[str]] = {}
        for name, fitted in zip(self.names, self.measures, strict=True):
            if space := _needs_direction(fitted):
                by_space.setdefault(space, []).append(name)
        found: dict[str, list[str]] = {}
        for space, names in by_space.items():
            if counts := self._count_zero_vectors(space):
                found.setdefault(counts, []).extend(names)
        for counts, names in found.items():
            yield Note(
                "zero_vectors",
                f"Zero vectors under {listed(names)}: {counts}. They have no direction, so their cosine "
                "with everything is taken as 0, and @unit leaves them zero.",
            )

    def _count_zero_vectors(self, space: Space) -> str:
        counts = []
        for rows, words in ((self.evidence.items, ("item",)), (self.evidence.queries, ("query", "queries"))):
            lengths = self.evidence.lengths(rows, space)
            if zeros := int(np.count_nonzero(lengths == 0)):
                counts.append(counted(zeros, *words) + _among(len(lengths), rows.n))
        return listed(counts)

    def _duplicates(self, profile: Profile) -> Iterator[Note]:
        if profile.n_duplicates:
            count, seen = profile.n_duplicates, len(profile.norms)
            yield Note(
                "duplicates",
                f"{counted(count, 'item')}{_among(seen, self.evidence.items.n)} ({percent(count / seen)}) "
                f"{'repeats' if count == 1 else 'repeat'} an earlier one. Copies tie under every measure but "
                "random, and an item used as a query finds its own copies.",
            )

    def _constant_norms(self, profile: Profile) -> Iterator[Note]:
        pairs = [
            pair for pair, proof in self.proofs.items() if proof.conditions == (Condition("one_length", ()),)
        ]
        lengths = profile.norms[profile.norms > 0]
        if not pairs or len(lengths) < 2 or not np.isfinite(lengths).all():
            return
        names = listed([self.names[at] for at in sorted({at for pair in pairs for at in pair})])
        which = "items" + _among(len(profile.norms), self.evidence.items.n)
        which += f", apart from {counted(profile.n_zero, 'zero vector')}," if profile.n_zero else ""
        if is_constant(lengths):
            yield Note(
                "constant_norms",
                f"All {which} have length {lengths.max():.6g}, to within float32 rounding. Among vectors of "
                f"one length, {names} give the same order.",
            )
        elif (
            spread := float((lengths / lengths.max()).std() / (lengths / lengths.max()).mean())
        ) < _NEARLY_CONSTANT:
            yield Note(
                "constant_norms",
                f"The {which} have nearly one length: {np.median(lengths):.4g}, with a deviation of "
                f"{percent(spread)}. At exactly one length {names} would give the same order, as they do "
                "after @unit.",
            )

    def _length_bound(self, profile: Profile, threshold: float) -> Iterator[Note]:
        """For the first measure that the lengths alone keep in cosine's class."""
        at = self._plainest(_PLAIN_COSINE)
        if at is None or len(profile.norms) < self.evidence.items.n:
            return
        cosine = self.measures[at]
        joined = [
            other
            for other, fitted in enumerate(self.measures)
            if differs_by_length(fitted, cosine) and self._least((at, other))[0] >= threshold
        ]
        if not joined:
            return
        queries = _drawn(self.evidence.queries, _SAMPLE_QUERIES, are_queries=True)
        directions = Directions.of(
            queries.within(cosine.space).used_columns(), BlockScorer(queries, self._sample).base(cosine)
        )
        for other in joined:
            bound = directions.without_the_query().bound(self.measures[other], profile.norms, threshold)
            if bound and bound.degree >= threshold:
                yield Note("length_bound", bound.sentence(self.names[other], self.names[at]))
                return

    def _hubs(self, profile: Profile) -> Iterator[Note]:
        at = next((at for at, fitted in enumerate(self.measures) if favours_long_vectors(fitted)), None)
        norms = profile.norms
        if (
            at is None
            or not self.statistics[at].n_lists
            or len(norms) < self.evidence.items.n
            or is_constant(norms)
        ):
            return
        seen, few = self.statistics[at], max(self.hub_depth, len(norms) // 20)
        longest = norms >= np.partition(norms, -min(few, len(norms)))[-min(few, len(norms))]
        share = float(longest[seen.top_items].mean())
        if share >= max(0.25, 4 * longest.mean()):
            busiest = int(np.unique(seen.top_items, return_counts=True)[1].max())
            yield Note(
                "hubs",
                f"{self.names[at]} favours long vectors: the {int(longest.sum()):,} longest items "
                f"({percent(float(longest.mean()))}) fill {percent(share)} of its top {self.hub_depth}, and "
                f"one item is there for {percent(busiest / seen.n_lists)} of the queries.",
            )

    def _length_and_direction(self) -> Iterator[Note]:
        dot, cosine, l2 = (self._plainest(quantity) for quantity in (_PLAIN_DOT, _PLAIN_COSINE, _PLAIN_L2))
        if dot is None or cosine is None or l2 is None:
            return
        depth = max(
            self.degrees, key=lambda depth: self.degrees[depth][dot, cosine] - self.degrees[depth][dot, l2]
        )
        follows, strays = self.degrees[depth][dot, [cosine, l2]]
        if follows < max(0.7, strays + 0.05) or not (
            gaps := _length_gaps(self._sample, self.measures[dot].space)
        ):
            return
        alike, overall = gaps
        if alike < 0.8 * overall:
            cause = "Lengths vary less between items that point the same way than between clusters"
        else:
            cause = "Lengths vary about as much between items that point the same way as between any"
        yield Note(
            "length_and_direction",
            f"{self.names[dot]} follows {self.names[cosine]} (degree {follows:.2f} {_at(depth)}) more than "
            f"{self.names[l2]} ({strays:.2f}). {cause}: in a sample, an item's length typically differs by "
            f"{percent(alike)} from that of its nearest in direction, and by {percent(overall)} from another "
            "item's. dot is cosine times the lengths, so a longer item gains, where under l2 it "
            "mostly loses.",
        )

    def _plainest(self, quantity: Quantity) -> int | None:
        plain = (at for at, one in enumerate(self.measures) if one.row.keeps_gaps and _is_on(one, quantity))
        return next(plain, None)


def _needs_direction(fitted: Fitted) -> Space | None:
    """The vectors that the measure takes directions of."""
    if fitted.row.base is bases.COSINE and not fitted.values.get("offset"):
        space = fitted.space
        # A step that only rounds the items makes no zero vectors to speak of.
        while space.parent and space.step and space.step.step.items_only:
            space = space.parent
        return space
    return next(
        (space.parent for space in fitted.space.chain() if space.step and space.step.name == "unit"), None
    )


def _length_gaps(sample: Vectors, space: Space) -> tuple[float, float] | None:
    """The median relative gap in length to the nearest item in direction, and to any item."""
    values = np.unique(sample.within(space).used_columns(), axis=0)
    lengths = lengths_of(values)
    usable = (lengths > 0) & np.isfinite(lengths)
    if usable.sum() < 20:
        return None
    lengths = lengths[usable]
    directions = values[usable] / lengths[:, None]
    nearest = (directions @ directions.T - 3 * np.eye(len(lengths))).argmax(axis=1)
    gaps = np.abs(lengths[:, None] - lengths) / np.maximum(lengths[:, None], lengths)
    return float(np.median(gaps[np.arange(len(gaps)), nearest])), float(np.median(gaps[::8]))


def _drawn(rows: Rows, size: int, *, are_queries: bool = False) -> Vectors:
    return Vectors.of(rows, draw_rows(rows.n, size, 0), are_queries=are_queries)


def _at(depth: int | None) -> str:
    return "on whole lists" if depth is None else f"in the top {depth}"


def _among(seen: int, total: int) -> str:
    return "" if seen == total else f" among {seen:,} looked at"


def _short_of_one(degree: float) -> str:
    return f"{degree:.4f}" if degree < 0.99995 else f"1 − {1 - degree:.0e}"
