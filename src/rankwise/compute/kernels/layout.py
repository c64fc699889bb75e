"""Arrays laid out for vector instructions."""

import math

import numpy as np
from numpy.typing import DTypeLike

from rankwise.data.arrays import Array

LINE_BYTES = 64


def zeros_on_a_cache_line(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """A vector that straddles two lines takes two loads."""
    size = math.prod(shape)
    space: Array = np.zeros(size + LINE_BYTES, dtype)
    return space[-space.ctypes.data % LINE_BYTES // space.itemsize :][:size].reshape(shape)
