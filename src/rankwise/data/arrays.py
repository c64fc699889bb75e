"""Array types, and the conversion of what users pass as numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankwise.errors import InputError

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
TEXT = np.dtypes.StringDType()


def numeric(values: object, source: str) -> Array:
    """Returns `values` as an array of real numbers in their own type, without a copy where possible."""
    if np.ma.is_masked(values):
        raise InputError(f"{source} has masked values. Fill or drop them.")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{source} is not a rectangular array of numbers.") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{source} holds {array.dtype.name} values; real numbers are needed.")
    return array
