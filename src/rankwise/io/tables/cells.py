"""What a cell holds: a number, a vector, text or nothing."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from rankwise.data.arrays import Array

TEXT = np.dtypes.StringDType()
_NUMBER = re.compile(r"[+−-]?((\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII | re.IGNORECASE)
_WHOLE = re.compile(r"[+-]?\d{1,30}", re.ASCII)
_MISSING = frozenset(["", "na", "nan", "-nan", "n/a", "#n/a", "<na>", "null", "none", "\\n"])


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_whole(cell: str) -> bool:
    return bool(_WHOLE.fullmatch(cell))


def number(cell: str) -> float:
    """The value of a cell that `is_number`, with a comma as the decimal mark."""
    return float(cell.replace(",", ".").replace("−", "-"))


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_vector(cell: str) -> bool:
    """Whether it is like "[1,2,3]", "{1,2,3}", "[1. 2. 3.]" or, with at least three numbers, "1 2 3"."""
    start = vector_parts(cell[:200])[:3]
    fewest = {"[": 1, "{": 1, "(": 2}.get(cell[:1], 3)  # In accounts, (1.5) is a negative number.
    return len(start) >= fewest and all(map(is_number, start))


def vector_parts(cell: str) -> list[str]:
    inside = cell.strip("[]{}() ")
    return [part.strip() for part in inside.split(",")] if "," in inside else inside.split()


def is_word(cell: str) -> bool:
    return not (is_missing(cell) or is_number(cell) or is_vector(cell))


def spelled(value: object) -> str:
    """A typed value as a text file would hold it. 1 and 1.0 are the same, and a missing value is empty."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode().strip()  # JSON can hold half a surrogate pair.
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 1e18:
        return str(int(value))
    text = str(value)
    return "" if text in ("None", "nan", "NaT", "<NA>") else text


def as_text(values: Array) -> Array:
    if values.dtype.kind in "Tiu":
        return values if values.dtype.kind == "T" else values.astype(np.dtype(values.dtype.name)).astype(TEXT)
    return np.array([spelled(value) for value in values.tolist()], dtype=TEXT)


def as_column(values: Array | Sequence[Any]) -> Array:
    """Typed values as numbers, as text, or as vectors (a matrix, or an object array of sequences)."""
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "biuf" and not np.ma.is_masked(values):
            return np.asarray(values)
        values = values.tolist()
    kinds = set(map(type, values))
    if kinds & {list, tuple, np.ndarray, np.ma.MaskedArray}:
        return np.fromiter(values, dtype=object, count=len(values))
    if kinds == {float} or kinds == {bool}:
        return np.array(values)
    return np.array([spelled(value) for value in values], dtype=TEXT)


def counts_rows(texts: Array, start: int) -> bool:
    if texts[0] != str(start):
        return False
    return np.array_equal(texts, np.arange(start, start + len(texts)).astype(TEXT))


def shown(cell: object) -> str:
    """A cell for a message."""
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:40] + "…")


def first_repeat(texts: Array) -> tuple[int, int] | None:
    """The rows of the first text that comes twice. Sorted hashes take less room than a set."""
    hashes = np.fromiter(map(hash, texts), np.int64, len(texts))
    ordered = np.sort(hashes)
    seen: dict[str, int] = {}
    for row in np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])):
        if seen.setdefault(texts[row], int(row)) != row:
            return seen[texts[row]], int(row)
    return None
