"""Whole lists of vectors under measures. Measures on one base share its scoring and its sort."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

import numpy as np

from rankwise.compute import kernels
from rankwise.compute.lists import Lists
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.dataset.dataset import Model
from rankwise.measures.scoring import BlockScorer, Fitted, Vectors, not_finite

# Lists are sorted and reduced a few queries at a time, while they are still in the cache.
_ENTRIES_A_BATCH = 320_000


def batches(n_queries: int, n_items: int) -> list[slice]:
    # An even number, since inversions are counted two queries at a time.
    size = max(1, _ENTRIES_A_BATCH // n_items // 2 * 2)
    return [slice(start, start + size) for start in range(0, n_queries, size)]


def whole_lists(
    model: Model,
    measures: Sequence[Fitted],
    queries: Ints,
    blocks: Callable[[], Iterable[Vectors]],
    buffer: Floats,
) -> Iterator[dict[Fitted, Lists]]:
    """Every measure's lists for each of the `batches`.

    `buffer` is for the values of the measures' bases: bases × queries × items.
    """
    own = model.own_of(queries)
    asked, scored_as = model.query_vectors(queries), {each: each for each in measures}
    while (bases := _closeness_of_bases(list(scored_as.values()), asked, blocks(), buffer)) is None:
        scored_as = {each: each.unsquared for each in measures}
        buffer = np.empty((len({each.base_key for each in scored_as.values()}), *buffer.shape[1:]))
    if own is not None:
        for values in bases.values():
            # Just below all others it sorts last, to be dropped, without stretching the sort's grid.
            values[np.arange(len(queries)), own] = np.nextafter(values.min(axis=1), -np.inf)
    for batch in batches(len(queries), model.items.n):
        orders = {key: _sorted(values[batch], drop_last=own is not None) for key, values in bases.items()}
        yield {
            each: _linked(model, used, queries[batch], *orders[used.base_key])
            for each, used in scored_as.items()
        }


def _closeness_of_bases(
    measures: Sequence[Fitted], queries: Vectors, blocks: Iterable[Vectors], buffer: Floats
) -> dict[Hashable, Floats] | None:
    """None if a squared l2 turns out to be out of range."""
    signs = {fitted.base_key: 1 if fitted.row.base.larger_is_closer else -1 for fitted in measures}
    bases = dict(zip(signs, buffer, strict=True))
    for items in blocks:
        scoring = BlockScorer(queries, items, measures)
        if any(fitted.for_pairs(scoring.pairs(fitted)) is not fitted for fitted in measures):
            return None
        # Every measure asks, since each has its own domain to check.
        for key, values in {fitted.base_key: scoring.base(fitted) for fitted in measures}.items():
            np.multiply(values, signs[key], bases[key][:, items.rows[0] : items.rows[-1] + 1])
    return bases


def _sorted(closeness: Floats, drop_last: bool) -> tuple[Array, Floats]:
    """The codes end to end, as all measures on the base will hold them, and the values by row."""
    codes, ordered = kernels.ordering.sort_rows(closeness)
    width = codes.shape[1] - drop_last
    return codes[:, :width].ravel(), np.ascontiguousarray(ordered[:, :width])


def _linked(model: Model, fitted: Fitted, queries: Ints, codes: Array, ordered: Floats) -> Lists:
    scores = ordered
    if fitted.row.link:
        scores = fitted.closeness(ordered if fitted.row.base.larger_is_closer else -ordered)
        # A link may fold, as an even power does, or wobble in its last bit.
        in_order = (scores[:, :-1] >= scores[:, 1:]).all()
        if not np.isfinite(scores[:, [0, -1]] if in_order else scores).all():
            query, at = np.argwhere(~np.isfinite(scores))[0]
            item = codes.reshape(scores.shape)[query, at]
            raise not_finite(
                fitted, scores[query, at], model.queries.place(queries[query]), model.items.place(item)
            )
        if not in_order:
            order, scores = kernels.ordering.sort_rows(scores)
            codes = np.take_along_axis(codes.reshape(order.shape), order, axis=1).ravel()
    return Lists(np.arange(len(scores) + 1) * scores.shape[1], codes, scores.ravel())
