"""The Hausdorff distance between point sets, as they lie or after the best motion that a search finds."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankwise.checks import choice
from rankwise.data.arrays import Array, Floats, numeric
from rankwise.errors import InputError
from rankwise.limits import MAX_ALIGNED_DIMENSIONS, refuse_past

ALIGNMENTS = ("translation", "rigid", "similarity")

# Up to this many pairs of points, all their distances cost less than two tree searches.
_FEW_PAIRS = 20_000
_SUBSAMPLE_POINTS = 256
_STARTS_REFINED = 3
_STARTING_ANGLES_2D = 12
_FITTING_ROUNDS = 30
_SHRINKING_ROUNDS = 60
_PATIENCE = 8

Motion = tuple[Floats, Floats]
"""A rotation and a shift: points @ rotation + shift."""


def hausdorff(a: ArrayLike, b: ArrayLike, align: str | None = None) -> float:
    """Returns the Hausdorff distance: the furthest that a point of either set lies from the other set.

    Args:
        a: An array of points × coordinates. A flat array holds points on a line.
        b: The other set, with as many coordinates and any number of points.
        align: "translation" or "rigid" (translation and rotation, never a mirror image) moves one set
            onto the other first. That is a local search from several starts: the value is the distance
            after a real motion, never above the unaligned one, but a better motion may exist.
            "similarity" first scales each set to a root-mean-square radius of 1, and then moves it rigidly,
            so the value is in units of that radius.
    """
    first = _points(a, "a")
    second = _points(b, "b")
    if first.shape[1] != second.shape[1]:
        raise InputError(
            f"The points of a have {first.shape[1]} coordinates and those of b have {second.shape[1]}. "
            "Give one point a row."
        )
    return _distance(_PointSet(first), _PointSet(second), _alignment(align))


def hausdorff_matrix(queries: Array, items: Array, align: str | None = None) -> Floats:
    """Returns the distances as queries × items, from object arrays of finite float64 point sets."""
    align = _alignment(align)
    query_sets = [_PointSet(points) for points in queries]
    distances = np.empty((len(queries), len(items)))
    for column, points in enumerate(items):
        item = _PointSet(points)
        distances[:, column] = [_distance(query, item, align) for query in query_sets]
    return distances


def _alignment(align: str | None) -> str | None:
    return None if align is None else choice(align, "alignment", ALIGNMENTS)


def _points(values: ArrayLike, name: str) -> Floats:
    points = numeric(list(values) if isinstance(values, set | frozenset) else values, name)
    if points.size == 0:
        raise InputError(f"{name} is empty. The Hausdorff distance needs at least one point in each set.")
    if points.ndim not in (1, 2):
        raise InputError(f"{name} has shape {points.shape}. Give one point a row.")
    if not np.isfinite(points).all():
        row = np.argwhere(~np.isfinite(points))[0, 0]
        raise InputError(f"{name}: point {row} (counted from 0) is NaN or infinite. Fix or drop it.")
    return np.asarray(points, dtype=np.float64).reshape(len(points), -1)


class _PointSet:
    def __init__(self, points: Floats) -> None:
        self.points = points
        self.size = float(np.abs(points).max())

    @cached_property
    def distinct(self) -> Floats:
        """The points sorted and without repeats, so that their given order cannot change a result."""
        return np.unique(self.points + 0.0, axis=0)

    @cached_property
    def tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.distinct)

    @cached_property
    def shape(self) -> "_PointSet":
        """The set centred, at a root-mean-square radius of 1. A free scale would shrink sets to a point."""
        points = self.distinct / (self.size or 1.0)
        centred = points - points.mean(axis=0)
        return _PointSet(centred / (np.sqrt((centred**2).sum(axis=1).mean()) or 1.0))


def _distance(a: _PointSet, b: _PointSet, align: str | None) -> float:
    if align == "similarity":
        return _distance(a.shape, b.shape, "rigid")
    size = max(a.size, b.size)
    if size and not 1e-100 < size < 1e100:
        # Squares would overflow or vanish, and scaling by a power of two is exact.
        exponent = math.frexp(size)[1] - 1
        a, b = (_PointSet(np.ldexp(one.points, -exponent)) for one in (a, b))
        return _distance(a, b, align) * 2.0**exponent
    if align is None:
        return _unaligned(a, b)
    refuse_past(MAX_ALIGNED_DIMENSIONS, a.points.shape[1], "coordinates", "Aligning point sets")
    # The search always moves the same one of the two, which makes it symmetric.
    a, b = sorted((a, b), key=lambda one: (len(one.distinct), one.distinct.tobytes()))
    return min(_unaligned(a, b), _aligned(a, b, rotate=align == "rigid" and a.points.shape[1] > 1))


def _unaligned(a: _PointSet, b: _PointSet) -> float:
    from scipy.spatial.distance import cdist

    if len(a.points) * len(b.points) <= _FEW_PAIRS:
        distances = cdist(a.points, b.points)
        return float(max(distances.min(axis=0).max(), distances.min(axis=1).max()))
    return float(max(b.tree.query(a.distinct)[0].max(), a.tree.query(b.distinct)[0].max()))


def _aligned(moving: _PointSet, fixed: _PointSet, rotate: bool) -> float:
    """Returns the least distance found by iterated closest points, refined from the best few starts."""
    fitted = [
        _fit(moving, fixed, start, rotate) for start in _starts(moving.distinct, fixed.distinct, rotate)
    ]
    fitted.sort(key=lambda outcome: outcome[0])
    return min(_shrink(moving, fixed, motion, rotate) for _, motion in fitted[:_STARTS_REFINED])


def _starts(moving: Floats, fixed: Floats, rotate: bool) -> Iterator[Motion]:
    identity = np.eye(moving.shape[1])
    yield identity, np.zeros(len(identity))
    yield identity, (fixed.min(axis=0) + fixed.max(axis=0) - moving.min(axis=0) - moving.max(axis=0)) / 2
    for rotation in [identity, *(_rotations(moving, fixed) if rotate else ())]:
        yield rotation, fixed.mean(axis=0) - moving.mean(axis=0) @ rotation


def _rotations(moving: Floats, fixed: Floats) -> Iterator[Floats]:
    """Yields rotations to start from: those that match principal axes, or points far from the centre."""
    centred = [points - points.mean(axis=0) for points in (moving, fixed)]
    source, target = (np.linalg.eigh(points.T @ points)[1][:, ::-1] for points in centred)
    dim = len(source)
    for signs in itertools.product((1, -1), repeat=min(dim - 1, 4)):
        flips = np.array([*signs, *[1] * (dim - len(signs))], dtype=np.float64)
        flips[-1] = np.sign(np.linalg.det((source * flips) @ target.T))
        yield (source * flips) @ target.T
    # A regular shape has no principal axes to go by.
    yield _best_rotation(_landmarks(centred[0]).T @ _landmarks(centred[1]))
    if dim == 2:
        for angle in np.linspace(0, 2 * np.pi, _STARTING_ANGLES_2D, endpoint=False)[1:]:
            yield np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def _landmarks(centred: Floats) -> Floats:
    """Returns orthonormal directions: to the furthest point, then the furthest from that line, and so on."""
    frame = []
    ahead = np.zeros(len(centred))  # Among equally far points, prefers the side of the earlier landmarks.
    for _ in range(centred.shape[1] - 1):
        furthest = centred[np.argmax((centred**2).sum(axis=1) + 1e-6 * ahead)]
        ahead += centred @ furthest
        frame.append(furthest / (np.linalg.norm(furthest) or 1.0))
        centred = centred - np.outer(centred @ frame[-1], frame[-1])
    return np.array(frame)


def _best_rotation(covariance: Floats) -> Floats:
    """Returns the least-squares rotation by Kabsch's algorithm, never a reflection."""
    left, _, right = np.linalg.svd(covariance)
    left[:, -1] *= np.sign(np.linalg.det(left @ right))
    return np.asarray(left @ right)


def _pairs(
    moving: _PointSet, fixed: _PointSet, motion: Motion, most: int | None
) -> tuple[Floats, Floats, Floats]:
    """Returns each point paired with its nearest in the other set, as (moving, fixed, distances)."""
    rotation, shift = motion
    sources, targets = (
        one.distinct[:: -(-len(one.distinct) // most) if most else 1] for one in (moving, fixed)
    )
    gaps, ahead = fixed.tree.query(sources @ rotation + shift)
    gaps_back, behind = moving.tree.query((targets - shift) @ rotation.T)
    return (
        np.concatenate([sources, moving.distinct[behind]]),
        np.concatenate([fixed.distinct[ahead], targets]),
        np.concatenate([gaps, gaps_back]),
    )


def _least_squares(sources: Floats, targets: Floats, weights: Floats, rotate: bool) -> Motion:
    source_centre = weights @ sources / weights.sum()
    target_centre = weights @ targets / weights.sum()
    rotation = np.eye(sources.shape[1])
    if rotate:
        rotation = _best_rotation(((sources - source_centre).T * weights) @ (targets - target_centre))
    return rotation, target_centre - source_centre @ rotation


def _fit(moving: _PointSet, fixed: _PointSet, motion: Motion, rotate: bool) -> tuple[float, Motion]:
    """Returns the least Hausdorff distance, and its motion, met in iterated closest points on a subsample."""
    best = (math.inf, motion)
    previous = math.inf
    for _ in range(_FITTING_ROUNDS):
        sources, targets, gaps = _pairs(moving, fixed, motion, _SUBSAMPLE_POINTS)
        if gaps.max() < best[0]:
            best = float(gaps.max()), motion
        if (squares := float(gaps @ gaps)) >= 0.999 * previous:
            break
        previous = squares
        motion = _least_squares(sources, targets, np.ones(len(gaps)), rotate)
    return best


def _shrink(moving: _PointSet, fixed: _PointSet, motion: Motion, rotate: bool) -> float:
    """Returns the least Hausdorff distance met in Lawson's reweighted least squares, from `motion` on."""
    best = math.inf
    stalled = 0
    weights = np.ones(len(moving.distinct) + len(fixed.distinct))
    for _ in range(_SHRINKING_ROUNDS):
        sources, targets, gaps = _pairs(moving, fixed, motion, None)
        stalled = stalled + 1 if gaps.max() > (1 - 1e-5) * best else 0
        best = min(best, float(gaps.max()))
        if best <= 1e-14 * fixed.size or stalled == _PATIENCE:
            break
        # The floor lets a pair that was close count again once it is the furthest.
        weights = weights * (gaps / gaps.max()) + 1e-6 * weights.max()
        weights /= weights.max()
        motion = _least_squares(sources, targets, weights, rotate)
    return best
