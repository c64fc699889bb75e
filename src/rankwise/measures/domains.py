"""The values on which a measure is defined."""

from collections.abc import Callable
from dataclasses import dataclass

from rankwise.data.arrays import Array, Floats


@dataclass(frozen=True)
class Domain:
    name: str
    outside: Callable[[Floats], Array]
    """Marks the values that do not belong."""
    needs: str
    fix: str


_TO_BINARY = "Add the step @binary, which keeps only whether a value is above 0"

NON_NEGATIVE = Domain("non-negative", lambda values: values < 0, "values of 0 or more", _TO_BINARY)
BINARY = Domain("binary", lambda values: (values != 0) & (values != 1), "values of 0 or 1", _TO_BINARY)
