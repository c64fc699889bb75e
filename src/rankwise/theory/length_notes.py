"""Notes on how the vectors' lengths make dot, cosine and l2 agree or differ."""

from collections.abc import Iterator

import numpy as np

from rankwise.errors import Note
from rankwise.measures import bases
from rankwise.measures.pairs import lengths_of
from rankwise.measures.profile import Profile
from rankwise.measures.scoring import BlockScorer, Fitted, Space, Vectors
from rankwise.theory.causes import Causes, among, at_depth
from rankwise.theory.evidence import is_constant
from rankwise.theory.length_bound import Directions, differs_by_length
from rankwise.theory.proofs import Condition, Quantity
from rankwise.wording import counted, listed, percent

_NEARLY_CONSTANT = 0.02
"""The deviation of lengths, over their mean."""
_PLAIN_DOT = Quantity(bases.DOT)
_PLAIN_L2 = Quantity(bases.SQUARED_L2)
_PLAIN_COSINE = Quantity(bases.COSINE, 0.0)


def favours_long_vectors(fitted: Fitted) -> bool:
    return _is_on(fitted, _PLAIN_DOT)


def _is_on(fitted: Fitted, quantity: Quantity) -> bool:
    return fitted.measure.row is not None and Quantity.of(fitted.measure) == quantity


def length_notes(causes: Causes, threshold: float) -> Iterator[Note]:
    if causes.profile:
        yield from _constant_norms(causes, causes.profile)
        yield from _length_bound(causes, causes.profile, threshold)
        yield from _hubs(causes, causes.profile)
    yield from _length_and_direction(causes)


def _constant_norms(causes: Causes, profile: Profile) -> Iterator[Note]:
    pairs = [
        pair for pair, proof in causes.proofs.items() if proof.conditions == (Condition("one_length", ()),)
    ]
    lengths = profile.norms[profile.norms > 0]
    if not pairs or len(lengths) < 2 or not np.isfinite(lengths).all():
        return
    names = listed([causes.names[at] for at in sorted({at for pair in pairs for at in pair})])
    which = "items" + among(len(profile.norms), causes.evidence.items.n)
    which += f", apart from {counted(profile.n_zero, 'zero vector')}," if profile.n_zero else ""
    scaled = lengths / lengths.max()
    if is_constant(lengths):
        yield Note(
            "constant_norms",
            f"All {which} have length {lengths.max():.6g}, to within float32 rounding. Among vectors of "
            f"one length, {names} give the same order.",
        )
    elif (spread := float(scaled.std() / scaled.mean())) < _NEARLY_CONSTANT:
        yield Note(
            "constant_norms",
            f"The {which} have nearly one length: {np.median(lengths):.4g}, with a deviation of "
            f"{percent(spread)}. At exactly one length {names} would give the same order, as they do "
            "after @unit.",
        )


def _length_bound(causes: Causes, profile: Profile, threshold: float) -> Iterator[Note]:
    """A note on the first measure whose agreement with cosine follows from the items' lengths alone."""
    at = _first_ranking_by(causes, _PLAIN_COSINE)
    if at is None or len(profile.norms) < causes.evidence.items.n:
        return
    cosine = causes.measures[at]
    joined = [
        other
        for other, fitted in enumerate(causes.measures)
        if differs_by_length(fitted, cosine) and causes.least_degree((at, other))[0] >= threshold
    ]
    if not joined:
        return
    queries = causes.sampled_queries
    directions = Directions.of(
        queries.within(cosine.space).used_columns(), BlockScorer(queries, causes.sampled_items).base(cosine)
    )
    for other in joined:
        bound = directions.without_the_query().bound(causes.measures[other], profile.norms, threshold)
        if bound and bound.degree >= threshold:
            yield Note("length_bound", bound.sentence(causes.names[other], causes.names[at]))
            return


def _hubs(causes: Causes, profile: Profile) -> Iterator[Note]:
    at = next((at for at, fitted in enumerate(causes.measures) if favours_long_vectors(fitted)), None)
    norms = profile.norms
    if at is None or len(norms) < causes.evidence.items.n or is_constant(norms):
        return
    seen = causes.statistics[at]
    few = min(max(causes.hub_depth, len(norms) // 20), len(norms))
    if not seen.n_lists:
        return
    longest = norms >= np.partition(norms, -few)[-few]
    share = float(longest[seen.top_items].mean())
    if share >= max(0.25, 4 * longest.mean()):
        busiest = int(np.unique(seen.top_items, return_counts=True)[1].max())
        yield Note(
            "hubs",
            f"{causes.names[at]} favours long vectors: the {int(longest.sum()):,} longest items "
            f"({percent(float(longest.mean()))}) fill {percent(share)} of its top {causes.hub_depth}, and "
            f"one item is there for {percent(busiest / seen.n_lists)} of the queries.",
        )


def _length_and_direction(causes: Causes) -> Iterator[Note]:
    dot, cosine, l2 = (
        _first_ranking_by(causes, quantity) for quantity in (_PLAIN_DOT, _PLAIN_COSINE, _PLAIN_L2)
    )
    if dot is None or cosine is None or l2 is None:
        return
    depth = max(
        causes.degrees, key=lambda depth: causes.degrees[depth][dot, cosine] - causes.degrees[depth][dot, l2]
    )
    follows, strays = causes.degrees[depth][dot, [cosine, l2]]
    if follows < max(0.7, strays + 0.05):
        return
    if not (gaps := _length_gaps(causes.sampled_items, causes.measures[dot].space)):
        return
    alike, overall = gaps
    if alike < 0.8 * overall:
        cause = "Lengths vary less between items that point the same way than between clusters"
    else:
        cause = "Lengths vary about as much between items that point the same way as between any"
    names = causes.names
    yield Note(
        "length_and_direction",
        f"{names[dot]} follows {names[cosine]} (degree {follows:.2f} {at_depth(depth)}) more than "
        f"{names[l2]} ({strays:.2f}). {cause}: in a sample, an item's length typically differs by "
        f"{percent(alike)} from that of its nearest in direction, and by {percent(overall)} from another "
        "item's. dot is cosine times the lengths, so a longer item gains, where under l2 it mostly loses.",
    )


def _first_ranking_by(causes: Causes, quantity: Quantity) -> int | None:
    """The position of the first measure that ranks by this quantity and keeps its gaps, or None."""
    plain = (at for at, one in enumerate(causes.measures) if one.row.keeps_gaps and _is_on(one, quantity))
    return next(plain, None)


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
