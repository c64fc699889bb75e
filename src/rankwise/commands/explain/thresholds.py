"""One measure's score threshold in another's terms."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np

from rankwise.commands.explain.sample import ScoredSample
from rankwise.errors import InputError
from rankwise.measures import bases
from rankwise.theory.proofs import Proof, Reduction
from rankwise.wording import as_option, flag_of


@dataclass(frozen=True, kw_only=True)
class Translation:
    at: float
    threshold: float | None
    """None when no sampled pair reaches `at`."""
    method: Literal["link", "quantiles"]
    n_pairs: int | None = None
    n_passing: int | None = None
    """Under the first measure."""
    n_changed: int | None = None
    """The pairs that pass under one measure and not under the other."""


def exact_threshold(proof: Proof, at: float, values: Sequence[Mapping[str, Any]], size: float) -> Translation:
    """The exact equivalent of the threshold `at`. `size` is the common length or sum of the vectors.

    `values` holds the parameters of each measure.
    """
    routes = (proof.first, proof.second)
    values = _completed(routes, values)
    first, second = (partial(_score_of, *each, size) for each in zip(routes, values, strict=True))
    low, high = proof.first.end.span
    if proof.first.end.base is bases.HAMMING:
        high = values[0].get("dim", high)
    elif any(premise.kind == "one_sum" for premise in proof.premises):
        high = 2 * size
    for route in routes:
        if route.fold is not None:
            low = max(low, _inverse(partial(_base_of, route, size), route.fold, low, high))
    least, most = sorted((first(low), first(high)))
    if not least - 1e-12 <= at <= most + 1e-12:
        name = proof.first.measure.name
        raise InputError(
            f"{as_option('at', '')}{at:g} is out of reach: here {name} runs from {least:g} to {most:g}."
        )
    return Translation(at=at, threshold=second(_inverse(first, at, low, high)) + 0.0, method="link")


def quantile_threshold(sample: ScoredSample, at: float) -> Translation:
    """The second measure's threshold that passes as many sampled pairs as `at` does under the first."""
    first, second = (values[~np.isnan(values)] for values in sample.closeness)
    signs = [1 if fitted.row.larger_is_closer else -1 for fitted in sample.measures]
    passing = first >= signs[0] * at
    n_passing = int(passing.sum())
    threshold = None
    n_changed = 0
    if n_passing:
        bar = float(np.partition(second, -n_passing)[-n_passing])
        threshold = signs[1] * bar + 0.0
        n_changed = int(np.count_nonzero(passing != (second >= bar)))
    return Translation(
        at=at,
        threshold=threshold,
        method="quantiles",
        n_pairs=len(first),
        n_passing=n_passing,
        n_changed=n_changed,
    )


def _completed(
    routes: Sequence[Reduction], values: Sequence[Mapping[str, Any]]
) -> Sequence[Mapping[str, Any]]:
    """The parameters that the links need. Refuses a link that needs a sigma or a width from data."""
    by_width = ["width" in route.formula() for route in routes]
    for route, given, needs_width in zip(routes, values, by_width, strict=True):
        if given.get("sigma", 1) is None:
            raise InputError(
                f"{flag_of('at')} needs {route.measure.name}'s sigma: write it in the spec, or give "
                f"{as_option('data')}."
            )
        if needs_width and "dim" not in given and not all(by_width):
            raise InputError(
                f"{route.measure.name} depends on the vectors' width, so {as_option('at')} needs "
                f"{as_option('data')}."
            )
    # Where both links go by the width, it cancels.
    return [{"dim": 1, **given} for given in values] if all(by_width) else values


def _base_of(route: Reduction, size: float, t: float) -> float:
    """The measure's own base, from the quantity `t` at the route's end."""
    for identity in reversed(route.through):
        t = identity.function(t, size)
    return t


def _score_of(route: Reduction, values: Mapping[str, Any], size: float, t: float) -> float:
    assert route.measure.row
    with np.errstate(all="ignore"):
        base = np.array([_base_of(route, size, np.float64(t))])
        link = route.measure.row.link
        return float((link(base, SimpleNamespace(**values)) if link else base)[0])


def _inverse(function: Callable[[float], float], target: float, low: float, high: float) -> float:
    """The float at which a monotone function comes nearest to `target`, found by bisection."""
    rising = function(low) < function(high)
    below = _ordinal(low)
    above = _ordinal(high)
    while above - below > 1:
        middle = (below + above) // 2
        below, above = (middle, above) if (function(_float(middle)) < target) == rising else (below, middle)
    nearest = min(_float(below), _float(above), key=lambda t: abs(function(t) - target))
    # Several floats may give the target, and the round one is the answer on paper.
    tidy = round(nearest, 12)
    return tidy if abs(function(tidy) - target) <= abs(function(nearest) - target) else nearest


def _ordinal(value: float) -> int:
    bits = int(np.float64(abs(value)).view(np.int64))
    return -bits if value < 0 else bits


def _float(ordinal: int) -> float:
    return math.copysign(float(np.int64(abs(ordinal)).view(np.float64)), ordinal)
