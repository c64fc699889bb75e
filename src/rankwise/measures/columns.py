"""Statistics of a collection's columns, each from one pass, for steps to fit on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankwise.data.arrays import Floats
from rankwise.errors import InputError
from rankwise.limits import MAX_COVARIANCE_DIMENSIONS, refuse_past


@dataclass(frozen=True)
class Columns:
    n: int
    dim: int
    blocks: Callable[[], Iterator[Floats]]
    """Of a fixed size, so that sums round alike whatever the memory budget or the file's format."""
    are_bits: bool = False

    @cached_property
    def range(self) -> tuple[Floats, Floats]:
        low, high = np.full(self.dim, np.inf), np.full(self.dim, -np.inf)
        for block in self.blocks():
            low, high = np.minimum(low, block.min(axis=0)), np.maximum(high, block.max(axis=0))
        return low, high

    @cached_property
    def mean(self) -> Floats:
        # Summed from the least value, a constant column's mean is exactly that value.
        low = self.range[0]
        return low + self._average(lambda block: (block - low).sum(axis=0), self.n)

    @cached_property
    def deviation(self) -> Floats:
        # In units of a power of two near each column's range, which rounds nothing, no square is lost.
        _, units = np.frexp(self.range[1] - self.range[0])
        variance = self._average(
            lambda block: np.square(np.ldexp(block - self.mean, -units)).sum(axis=0), self.n
        )
        deviation: Floats = np.ldexp(np.sqrt(variance), units)
        return deviation

    @cached_property
    def covariance(self) -> Floats:
        refuse_past(
            MAX_COVARIANCE_DIMENSIONS, self.dim, "dimensions", "The covariance for @pca or mahalanobis"
        )

        if 0 < (self.range[1] - self.range[0]).max() < 1e-150:
            raise InputError("The values are too small for their covariance to fit in float64. Scale them.")

        def products(block: Floats) -> Floats:
            centred = block - self.mean
            return centred.T @ centred

        return self._average(products, max(1, self.n - 1))

    def _average(self, total_of: Callable[[Floats], Floats], divisor: int) -> Floats:
        average: Floats = np.asarray(sum(map(total_of, self.blocks()))) / divisor
        if not np.isfinite(average).all():
            raise InputError(
                "The values are too large for their mean or variance to fit in float64. Scale them."
            )
        return average
