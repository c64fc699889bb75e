"""Checks of option values, so that the same mistake gets the same message everywhere."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from rankwise.errors import InputError, unknown
from rankwise.wording import flag_of


def whole_number(value: object, name: str, *, least: int = 1) -> int:
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 20:
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{flag_of(name)} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def count_or_all(value: object, name: str) -> int | None:
    """Returns a positive count, or None for "all"."""
    if value is None or (isinstance(value, str) and value.strip().lower() == "all"):
        return None
    try:
        return whole_number(value, name)
    except InputError:
        raise InputError(
            f"{flag_of(name)} must be a whole number of at least 1 or 'all', not {value!r}."
        ) from None


def number(value: object, name: str, *, least: float = -math.inf, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{flag_of(name)} must be a finite number, not {value!r}.")
    if not least <= float(value) <= most:
        allowed = f"at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise InputError(f"{flag_of(name)} must be {allowed}, not {value}.")
    return float(value)


def fraction(value: object, name: str) -> float:
    return number(value, name, least=0, most=1)


def choice(value: object, name: str, choices: Collection[str]) -> str:
    """Returns the one of `choices` that the value names, in any letter case."""
    chosen = str(value).strip().lower()
    if chosen not in choices:
        raise unknown(name, str(value), choices)
    return chosen


def as_list(value: Any) -> list[Any]:
    """Returns the values of an option that takes one or several. None gives an empty list."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple | range) else [value]
