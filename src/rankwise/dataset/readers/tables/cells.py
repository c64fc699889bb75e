"""What a cell holds: a number, a vector, text or nothing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankwise.data.arrays import TEXT, Array, Ints

_DIGITS = r"(\d+([.,]\d*)?|[.,]\d+)"
_NUMBER = re.compile(
    rf"[+−-]?({_DIGITS}(e[+-]?\d+)?|inf|infinity)|{_DIGITS}[−-]|true|false", re.ASCII | re.IGNORECASE
)
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
_GROUPED = r"(\d+|\d{1,3}([\s,.']\d{3})+)([.,]\d+)?"
_DECORATED = re.compile(
    rf"[-+−–(]?\s?[$€£¥]?\s?-?{_GROUPED}([dD][+-]\d+|\s?[-+%$€£¥)]|\s[a-zA-Zµ°]{{1,3}})?|[\w.]+\(-?[\d.e-]+\)"
)
# How Python prints arrays and their elements: "array([1., 2.], dtype=float32)", "np.float32(1.0)".
_PRINTED_ARRAY = re.compile(r"^(array|tensor|DenseVector)\(\s*(?=\[)|(?<=\])(,\s*\w+=[^\[\]]*)?\)$")
_PRINTED_NUMBER = re.compile(r"(?:np\.\w+|tensor|Decimal)\('?([^()']*)'?\)|np\.(True|False)_")
_NUMBER_IN_TEXT = re.compile(r"(?<![\w.])\d+(\.\d*)?(?:e[+-]?\d+)?(?![\w.])")
_SPARSEVEC = re.compile(r"\{([^{}]*)\}/(\d{1,10})")
_WHOLE = re.compile(r"[+-]?\d{1,30}", re.ASCII)
_MISSING = frozenset(["", "na", "nan", "-nan", "n/a", "#n/a", "<na>", "null", "none", "\\n"])


@dataclass(frozen=True)
class UnreadCell:
    """Stands for a list or struct that was left in its file."""

    type_name: str
    nests_numbers: bool

    def __str__(self) -> str:
        return self.type_name


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_whole(cell: str) -> bool:
    return bool(_WHOLE.fullmatch(cell))


def number(cell: str) -> float:
    """The value of a cell that `is_number`. A comma is the decimal mark, and a minus sign may come last."""
    text = cell.replace(",", ".").replace("−", "-").lower()
    if text in _TRUTH_VALUES:
        return _TRUTH_VALUES[text]
    return -float(text[:-1]) if text.endswith("-") else float(text)


def is_decorated_number(cell: str) -> bool:
    """Whether it is a number, perhaps with a unit or grouped digits: "5%", "$1,200.50", "3 kg"."""
    return is_number(cell) or bool(_DECORATED.fullmatch(cell))


def is_many_numbers(cell: str) -> bool:
    """Whether it is mostly numbers, in whatever notation, and more of them than a date and time has."""
    start = _bare(cell[:400])
    fractions = _NUMBER_IN_TEXT.findall(start)
    is_long = len(fractions) > 9 or sum(map(bool, fractions)) > 1
    return is_long and sum(map(str.isdigit, start)) > sum(map(str.isalpha, start))


def sparsevec_parts(cell: str) -> tuple[str, int] | None:
    """The entries and the width of pgvector's "{1:0.5,4:2}/6", or None for any other cell."""
    match = _SPARSEVEC.fullmatch(cell)
    return (match[1], int(match[2])) if match else None


def is_sparse_vector(cell: object) -> bool:
    """Whether it is pgvector's sparsevec, or a struct of `indices` and `values` as Spark writes."""
    if isinstance(cell, dict):
        return {"indices", "values"} <= cell.keys()
    return isinstance(cell, str) and sparsevec_parts(cell) is not None


def is_list(cell: object) -> bool:
    return isinstance(cell, list | tuple) or (isinstance(cell, np.ndarray) and cell.ndim > 0)


def is_list_of_numbers(cell: Any) -> bool:
    """Whether it is a list whose first element is a number."""
    if not is_list(cell) or not len(cell):
        return False
    return isinstance(cell[0], int | float | np.number | np.bool) or is_number(str(cell[0]))


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_vector(cell: str) -> bool:
    """Whether it is like "[1,2,3]", "{1,2,3}", "[1. 2. 3.]" or, with at least three numbers, "1 2 3"."""
    cell = _bare(cell[:200])
    start = vector_parts(cell)[:3]
    fewest = {"[": 1, "{": 1, "(": 2}.get(cell[:1], 3)  # In accounts, (1.5) is a negative number.
    return len(start) >= fewest and all(map(is_number, start))


def _bare(cell: str) -> str:
    """The cell without the names of types that Python prints around numbers."""
    if "(" not in cell and "np." not in cell:
        return cell
    return _PRINTED_NUMBER.sub(r"\1\2", _PRINTED_ARRAY.sub("", cell))


def vector_parts(cell: str) -> list[str]:
    inside = _bare(cell).strip("[]{}() ")
    return [part.strip() for part in inside.split(",")] if "," in inside else inside.split()


def is_word(cell: str) -> bool:
    return not (is_missing(cell) or is_number(cell) or is_vector(cell) or is_sparse_vector(cell))


def cell_text(value: object) -> str:
    """A typed value as a text file would hold it. 1 and 1.0 are the same, and a missing value is empty."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode().strip()  # JSON can hold half a surrogate pair.
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 1e18:
        return str(int(value))
    text = str(value)
    return "" if text in ("None", "nan", "NaT", "<NA>") else text


def leading_space(columns: Mapping[int, Iterable[object]]) -> dict[int, Ints]:
    """For each column that has any: the characters of white space that open each of its cells."""
    counts = {
        j: np.fromiter(
            (len(one) - len(one.lstrip()) if isinstance(one, str) else 0 for one in column), np.int64
        )
        for j, column in columns.items()
    }
    return {j: column for j, column in counts.items() if column.any()}


def as_text(values: Array) -> Array:
    if values.dtype.kind in "Tiu":
        return values if values.dtype.kind == "T" else values.astype(np.dtype(values.dtype.name)).astype(TEXT)
    return np.array([cell_text(value) for value in values.tolist()], dtype=TEXT)


def as_column(values: Array | Sequence[Any]) -> Array:
    """Typed values as numbers, as text, or as vectors (a matrix, or an object array of lists or dicts)."""
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "biuf" and not np.ma.is_masked(values):
            return np.asarray(values)
        values = values.tolist()
    kinds = set(map(type, values))
    if kinds & {list, tuple, dict, np.ndarray, np.ma.MaskedArray}:
        return np.fromiter(values, dtype=object, count=len(values))
    if kinds == {float} or kinds == {bool}:
        return np.array(values)
    return np.array([cell_text(value) for value in values], dtype=TEXT)


def counts_rows(texts: Array, start: int) -> bool:
    """Whether the texts are the numbers `start`, `start` + 1 and so on."""
    if texts[0] != str(start):
        return False
    return np.array_equal(texts, np.arange(start, start + len(texts)).astype(TEXT))


def quoted(cell: object) -> str:
    """The cell in quotes and cut to 40 characters, for a message."""
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:40] + "…")


def first_repeat(texts: Array) -> tuple[int, int] | None:
    """The two rows of the first text that comes twice, or None. Sorted hashes take less room than a set."""
    hashes = np.fromiter(map(hash, texts), np.int64, len(texts))
    ordered = np.sort(hashes)
    seen: dict[str, int] = {}
    for row in np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])):
        if seen.setdefault(texts[row], int(row)) != row:
            return seen[texts[row]], int(row)
    return None
