"""How often a verdict is false, and how many queries a true one needs. Seeded, and not timed."""

from collections import Counter
from itertools import product

import numpy as np

from benchmarks.common import report
from rankwise.analyses.retrieval.quality import qualities_of, unseen_loss
from rankwise.stats.bounds import lower_bound
from rankwise.stats.paired import holm, permutation_test

MARGIN, THRESHOLD, LEVEL = 0.01, 0.9, 0.4
# Just past the margin and the threshold: the harm that is hardest to see.
LOSS, SHORTFALL = 1.001 * MARGIN, 1.001 * (1 - THRESHOLD)
MOST_TRIALS = 4000
KINDS = ("dense", "sparse", "rare but total")


def draw(kind, n, rivals, rng, loss=LOSS, shortfall=SHORTFALL):
    """A metric and a degree, each queries × (the baseline and its rivals), with just these mean losses."""
    base, shape = rng.beta(2, 3, size=(n, 1)), (n, rivals)
    if kind == "dense":
        # Every query moves, up or down, by about 0.1.
        mean = base * (1 - loss / LEVEL)
        values, degrees = (
            rng.beta(20 * mean, 20 * (1 - mean), shape),
            rng.beta(20 - 20 * shortfall, 20 * shortfall, shape),
        )
    elif kind == "sparse":
        # A fifth of the queries lose a part, and the others nothing.
        parts = (rng.random(shape) < 0.2) * rng.uniform(0, 10, shape)
        values, degrees = base * (1 - parts * loss / LEVEL), np.maximum(1 - parts * shortfall, 0)
    else:
        values, degrees = base * (rng.random(shape) >= loss / LEVEL), 1.0 * (rng.random(shape) >= shortfall)
    return np.hstack([base, values]), np.hstack([np.ones((n, 1)), degrees])


def verdicts(values, degrees):
    """Each rival's quality, and whether it is `same`, from arrays of queries × trials × candidates.

    All trials go through the bound and the test at once, as further columns.
    """
    (n, trials, size), rivals = values.shape, values.shape[2] - 1
    gains, levels = (values[..., 1:] - values[..., :1]).reshape(n, -1), values[..., 0].mean(axis=0)
    bounds = lower_bound(gains, unseen_loss(gains, np.repeat(levels, rivals)), size, rivals)
    p = np.concatenate([holm(each) for each in permutation_test(gains, size).reshape(trials, rivals)])
    same = lower_bound(degrees[..., 1:].reshape(n, -1), 0, size, rivals) >= THRESHOLD
    return qualities_of(p, gains.mean(axis=0), bounds, MARGIN).reshape(trials, rivals), same.reshape(
        trials, rivals
    )


def simulate(kind, n, n_candidates, trials, batch=0, **losses):
    rng = np.random.default_rng([KINDS.index(kind), n, n_candidates, batch])
    drawn = zip(*(draw(kind, n, n_candidates - 1, rng, **losses) for _ in range(trials)), strict=True)
    return [np.stack(each, axis=1) for each in drawn]


def error_rates(kind, n, n_candidates, trials, batch=0):
    """The shares of trials with any false `as_good`, any false `same`, and an unsafe recommendation."""
    quality, same = verdicts(*simulate(kind, n, n_candidates, trials, batch))
    # Every rival is cheaper than the baseline and unsafe, so one is recommended if any passes.
    errors = {
        "as_good": quality == "as_good",
        "same": same,
        "unsafe": np.isin(quality, ["as_good", "better"]),
    }
    return {name: wrong.any(axis=1).mean() for name, wrong in errors.items()}


def settled_rates(kind, n, n_candidates, trials):
    """A few hundred trials cannot tell 4% from 6%, so a cell with a high rate gets more beside them."""
    batches = [error_rates(kind, n, n_candidates, trials)]
    if max(batches[0].values()) > 0.03:
        batches += [
            error_rates(kind, n, n_candidates, trials, at) for at in range(1, -(-MOST_TRIALS // trials))
        ]
    return {name: np.mean([rates[name] for rates in batches]) for name in batches[0]}


def main():
    worst = Counter()
    for kind, (n_candidates, trials) in product(KINDS, {2: 4000, 7: 1000, 20: 300}.items()):
        cells = {n: settled_rates(kind, n, n_candidates, trials) for n in (10, 30, 100, 500)}
        for name in ("as_good", "same", "unsafe"):
            worst[name] = max(worst[name], *(rates[name] for rates in cells.values()))
            print(
                f"{kind}, {n_candidates} candidates, {name}:",
                {n: f"{rates[name]:.1%}" for n, rates in cells.items()},
                flush=True,
            )
    for name, rate in worst.items():
        report(f"The highest rate of false {name}", rate, at_most=0.05)
    for n_candidates, n in product((2, 7), (30, 50, 100, 150, 225, 300)):
        # Like int8: it loses a tenth of what is allowed.
        quality, same = verdicts(
            *simulate("sparse", n, n_candidates, 200, loss=LOSS / 10, shortfall=SHORTFALL / 10)
        )
        as_good = (quality == "as_good").mean()
        print(
            f"A safe rival among {n_candidates}, {n} queries: as good {as_good:.0%}, same {same.mean():.0%}"
        )


if __name__ == "__main__":
    main()
