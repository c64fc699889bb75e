"""How often a verdict is false, and how many queries a true one needs. Seeded, and not timed."""

from collections import Counter
from itertools import product

import numpy as np

import rankwise as rw
from benchmarks.common import report
from rankwise.experiment.criterion import default_margin, unseen_loss
from rankwise.experiment.verdicts import qualities_of
from rankwise.stats.bounds import lower_bound
from rankwise.stats.resampling import holm, permutation_test

THRESHOLD = 0.9
# As a share of the margin, and of 1 less the threshold: the harm that is hardest to see.
JUST_PAST = 1.001
MOST_TRIALS = 4000
LIMIT = 0.05 + 2 * (0.05 * 0.95 / MOST_TRIALS) ** 0.5
# Each kind of values, with the baseline's true mean.
KINDS = {"dense": 0.4, "sparse": 0.4, "rare but total": 0.4, "0 or 1": 0.5, "mostly 0": 0.1}


def draw(kind, n, rivals, rng, harm=JUST_PAST):
    """A metric and a degree, each as queries × (the baseline and its rivals).

    On average a rival loses `harm` times what is allowed.
    """
    lost = harm * default_margin(KINDS[kind]) / KINDS[kind]
    shortfall, shape = harm * (1 - THRESHOLD), (n, rivals)
    base = rng.beta(2, 3, size=(n, 1))
    if kind == "0 or 1":
        base = 1.0 * (rng.random((n, 1)) < KINDS[kind])
    elif kind == "mostly 0":
        base *= rng.random((n, 1)) < 0.25
    if kind == "dense":
        # Every query moves, up or down, by about 0.1.
        values = rng.beta(20 * base * (1 - lost), 20 * (1 - base * (1 - lost)), shape)
        degrees = rng.beta(20 - 20 * shortfall, 20 * shortfall + 1e-9, shape)
    elif kind == "sparse":
        # A fifth of the queries lose a part, and the others nothing.
        parts = (rng.random(shape) < 0.2) * rng.uniform(0, 10, shape)
        values, degrees = base * (1 - parts * lost), np.maximum(1 - parts * shortfall, 0)
    else:
        values, degrees = base * (rng.random(shape) >= lost), 1.0 * (rng.random(shape) >= shortfall)
    return np.hstack([base, values]), np.hstack([np.ones((n, 1)), degrees])


def verdicts(values, degrees, margin=0.01):
    """Each rival's quality, and whether it is `same`, from arrays of queries × trials × candidates.

    All trials go through the bound and the test at once, as further columns.
    """
    n, trials, size = values.shape
    rivals, shape = size - 1, (trials, size - 1)
    gains = (values[..., 1:] - values[..., :1]).reshape(n, -1)
    bounds = lower_bound(gains, unseen_loss(gains, np.repeat(values[..., 0], rivals, axis=1)), size, rivals)
    p = np.concatenate([holm(each) for each in permutation_test(gains, size).reshape(shape)])
    same = lower_bound(degrees[..., 1:].reshape(n, -1), 0, size, rivals) >= THRESHOLD
    return qualities_of(p, gains.mean(axis=0), bounds, margin).reshape(shape), same.reshape(shape)


def simulate(kind, n, n_candidates, trials, batch=0, harm=JUST_PAST):
    rng = np.random.default_rng([list(KINDS).index(kind), n, n_candidates, batch])
    drawn = zip(*(draw(kind, n, n_candidates - 1, rng, harm) for _ in range(trials)), strict=True)
    return [np.stack(each, axis=1) for each in drawn]


def error_rates(kind, n, n_candidates, trials, batch=0):
    """The shares of trials with any false `as_good`, any false `same`, and an unsafe recommendation."""
    quality, same = verdicts(*simulate(kind, n, n_candidates, trials, batch), default_margin(KINDS[kind]))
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


def evaluated(values, baseline):
    """`rw.evaluate` on models whose p@1 is `values`, of 0 or 1. The first model is wider than the others."""
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    relevant = np.arange(len(values)) % len(angles)
    # A query points at its relevant item, or away from it.
    asked = (angles[relevant] + np.linspace(0.01, 0.05, len(values)))[:, None] + np.pi * (1 - values)

    def vectors(at, angles):
        return np.column_stack([np.cos(angles), np.sin(angles), np.zeros((len(angles), 0 if at else 2))])

    models = {f"m{at}": at for at in range(values.shape[1])}
    return rw.evaluate(
        {name: vectors(at, angles) for name, at in models.items()},
        queries={name: vectors(at, asked[:, at]) for name, at in models.items()},
        qrels={query: {int(item): 1} for query, item in enumerate(relevant)},
        metrics="p@1",
        margin=0.01,
        baseline=baseline,
        threads=1,
    )


def public_error_rates(n, n_candidates, trials, baseline):
    """As `error_rates` for values of 0 or 1, but of whole calls."""
    wrong = Counter()
    for values in simulate("0 or 1", n, n_candidates, trials)[0].transpose(1, 0, 2):
        result = evaluated(values, baseline)
        wrong["as_good"] += any(each.quality == "as_good" for each in result.verdicts[1:])
        wrong["unsafe"] += result.recommendation.shown and result.recommendation.measure != "m0"
    return {name: count / trials for name, count in wrong.items()}


def main():
    worst = Counter()
    for kind, (n_candidates, trials) in product(KINDS, {2: 4000, 7: 1000, 20: 300}.items()):
        cells = {n: settled_rates(kind, n, n_candidates, trials) for n in (10, 30, 100, 300, 500, 700)}
        for name in ("as_good", "same", "unsafe"):
            worst[name] = max(worst[name], *(rates[name] for rates in cells.values()))
            shown = {n: f"{rates[name]:.1%}" for n, rates in cells.items()}
            print(f"{kind}, {n_candidates} candidates, {name}:", shown, flush=True)
    for name, rate in worst.items():
        report(f"The highest rate of false {name}", rate, at_most=LIMIT)
    for n, n_candidates in ((250, 6), (300, 2), (700, 2)):
        for name, rate in public_error_rates(n, n_candidates, 1000, "m0").items():
            report(f"rw.evaluate, {n} queries, {n_candidates} models: false {name}", rate, at_most=LIMIT)
    for kind, n_candidates in product(("sparse", "0 or 1", "mostly 0"), (2, 7)):
        for n in (30, 50, 100, 150, 225, 300, 500, 700, 1000):
            # Like int8: it loses a tenth of what is allowed.
            drawn = simulate(kind, n, n_candidates, 200, harm=0.1)
            quality, same = verdicts(*drawn, default_margin(KINDS[kind]))
            shares = f"as good {(quality == 'as_good').mean():.0%}, same {same.mean():.0%}"
            print(f"A safe rival among {n_candidates}, {kind}, {n} queries: {shares}")


if __name__ == "__main__":
    main()
