"""Each metric for every query of a block, as its exact mean over the orders within ties.

In the comments a tie has m items, r of them relevant, below t items of which c are relevant.
"""

from collections.abc import Callable

import numpy as np

from rankwise.data.arrays import Array, Floats, Ints
from rankwise.experiment.quality.hits import Hits
from rankwise.experiment.quality.judgments import discounts


def ratio(numerator: Array, denominator: Array, otherwise: float = 0.0) -> Floats:
    result = np.full(len(numerator), otherwise)
    np.divide(numerator, denominator, out=result, where=denominator > 0)
    return result


def true_positives(hits: Hits, k: int | Ints) -> Floats:
    return hits.total(hits.relevant * hits.within(k) / hits.sizes)


def false_positives(hits: Hits, k: int) -> Floats:
    return np.minimum(hits.lengths, k) - true_positives(hits, k)


def false_negatives(hits: Hits, k: int) -> Floats:
    return hits.n_relevant - true_positives(hits, k)


def true_negatives(hits: Hits, k: int) -> Floats:
    return hits.n_irrelevant - false_positives(hits, k)


def precision(hits: Hits, k: int) -> Floats:
    return true_positives(hits, k) / k


def recall(hits: Hits, k: int) -> Floats:
    return ratio(true_positives(hits, k), hits.n_relevant)


def f1(hits: Hits, k: int) -> Floats:
    return 2 * true_positives(hits, k) / (k + hits.n_relevant)


def r_precision(hits: Hits) -> Floats:
    return ratio(true_positives(hits, hits.n_relevant[hits.owners]), hits.n_relevant)


def judged(hits: Hits, k: int) -> Floats:
    shown = np.minimum(hits.lengths, k)
    return ratio(
        shown if hits.judgments.exhaustive else hits.total(hits.graded * hits.within(k) / hits.sizes), shown
    )


def false_positive_rate(hits: Hits, k: int) -> Floats:
    return ratio(min(k, hits.n_items) - true_positives(hits, k), hits.n_irrelevant, np.nan)


def accuracy(hits: Hits, k: int) -> Floats:
    found = true_positives(hits, k)
    rightly_out = hits.n_irrelevant - (min(k, hits.n_items) - found)
    return ratio(found + rightly_out, hits.n_items + hits.n_outside, np.nan)


def _over_ranks(weight: Callable[[Array], Floats], above: Ints, count: Ints) -> Floats:
    """The sum of `weight` over the `count` ranks after `above`."""
    sums = weight(above + 1) * count
    if (tied := np.flatnonzero(count > 1)).size:
        last = above[tied] + count[tied]
        running = np.concatenate([[0.0], np.cumsum(weight(np.arange(1, last.max() + 1)))])
        sums[tied] = running[last] - running[above[tied]]
    return sums


def average_precision(hits: Hits, k: int | Ints | None = None) -> Floats:
    # Rank t+j is relevant with chance r/m, and then c+1+(j−1)·slope relevant items stand at or above it.
    count = hits.within(k)
    slope = ratio(hits.relevant - 1, hits.sizes - 1)
    rest = hits.relevant_above + 1 - slope * (hits.above + 1)
    precisions = slope * count + np.where(
        count > 1,
        rest * _over_ranks(lambda rank: 1 / rank, hits.above, count),
        rest * count / (hits.above + 1),
    )
    return ratio(hits.total(precisions * hits.relevant / hits.sizes), hits.n_relevant)


def map_at_r(hits: Hits) -> Floats:
    return average_precision(hits, hits.n_relevant[hits.owners])


def bpref(hits: Hits) -> Floats:
    """As trec_eval's: only judged irrelevant items count against a relevant one, R of them at most."""
    if hits.judgments.exhaustive:
        tied, n_irrelevant = hits.sizes - hits.relevant, hits.n_irrelevant
        above: Ints = hits.above - hits.relevant_above
    else:
        tied, n_irrelevant = hits.graded - hits.relevant, hits.judgments.n_judged_irrelevant[hits.queries]
        above = hits.before(tied)
    most = hits.n_relevant[hits.owners]
    # Of the g irrelevant items in its tie, any number from 0 to g is as likely to come first.
    uncapped = np.clip(most - above, 0, tied + 1)
    against = (uncapped * (above + (uncapped - 1) / 2) + (tied + 1 - uncapped) * most) / (tied + 1)
    shares = 1 - ratio(against, np.minimum(most, n_irrelevant[hits.owners]))
    return ratio(hits.total(hits.relevant * shares), hits.n_relevant)


def ndcg(hits: Hits, k: int | None = None) -> Floats:
    gains = hits.gain / hits.sizes * _over_ranks(discounts, hits.above, hits.within(k))
    return np.minimum(ratio(hits.total(gains), hits.judgments.ideal_gain(hits.queries, k)), 1.0)


def _at_first_relevant(hits: Hits, k: int | None, worth: Callable[[Array], Floats]) -> Floats:
    """The mean `worth` of the first relevant item's rank; 0 beyond rank k."""
    count = hits.within(k)
    ties = hits.first((hits.relevant > 0) & (count > 0))
    values = np.zeros(len(hits.queries))
    values[hits.owners[ties]] = worth(hits.above[ties] + 1)
    for tie in ties[hits.relevant[ties] < hits.sizes[ties]]:
        m, r = int(hits.sizes[tie]), int(hits.relevant[tie])
        # The chance of 40·m/r misses in a row is below e⁻⁴⁰.
        misses = np.arange(min(count[tie], m - r + 1, 40 * m // r))
        none_yet = np.cumprod(1 - r / (m - misses))
        values[hits.owners[tie]] = np.sum(-np.diff(none_yet, prepend=1) * worth(hits.above[tie] + 1 + misses))
    return values


def reciprocal_rank(hits: Hits, k: int | None = None) -> Floats:
    return _at_first_relevant(hits, k, lambda rank: 1 / rank)


def success(hits: Hits, k: int) -> Floats:
    return _at_first_relevant(hits, k, lambda rank: np.ones(len(rank)))


def _rank_sum(hits: Hits) -> Floats:
    """Of the relevant items. Those that the collection lacks stand after all that it holds."""
    outside = hits.n_outside * (hits.n_items + (hits.n_outside + 1) / 2)
    return hits.total(hits.relevant * (hits.above + (hits.sizes + 1) / 2)) + outside


def _swapped_pairs(hits: Hits) -> Floats:
    """Pairs of an irrelevant item above a relevant one."""
    return _rank_sum(hits) - hits.n_relevant * (hits.n_relevant + 1) / 2


def auc(hits: Hits) -> Floats:
    return 1 - ratio(_swapped_pairs(hits), hits.n_relevant * hits.n_irrelevant, np.nan)


def normalised_rank(hits: Hits) -> Floats:
    return ratio(_rank_sum(hits), (hits.n_items + hits.n_outside) * hits.n_relevant, np.nan)


def corrected_rank(hits: Hits) -> Floats:
    return ratio(_swapped_pairs(hits), (hits.n_items + hits.n_outside) * hits.n_relevant, np.nan)


def equal_error_rate(hits: Hits) -> Floats:
    # FP/N + TP/R − 1 rises along the list and is 0 at the point sought; times N·R it is a whole number.
    positives, negatives = hits.n_relevant[hits.owners], hits.n_irrelevant[hits.owners]
    before = (hits.above - hits.relevant_above) * positives + (hits.relevant_above - positives) * negatives
    rise = (hits.sizes - hits.relevant) * positives + hits.relevant * negatives
    missed = hits.n_relevant - hits.total(hits.relevant * np.clip(ratio(-before, rise), 0, 1))
    return ratio(missed, np.where(hits.n_irrelevant > 0, hits.n_relevant, 0), np.nan)
