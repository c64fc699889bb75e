"""Lines of fields with white space between, as TREC writes runs and qrels, split a megabyte at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Array, Floats, Ints
from rankwise.errors import InputError
from rankwise.limits import MAX_FIELD_BYTES

_CHARACTERS_AT_ONCE = 1 << 20
_MOST_EXACT_DIGITS = 15
_POWERS_OF_TEN = np.array([10**power for power in range(_MOST_EXACT_DIGITS)], dtype=np.float64)


@dataclass(frozen=True)
class Lines:
    """Some lines that are neither empty nor comments."""

    source: str
    data: Array
    edges: Ints
    """Where each field starts and stops in `data`, a row for each."""
    firsts: Ints
    """Each line's first field."""
    counts: Ints
    """Its number of fields."""
    numbers: Ints
    """Its number in the file."""

    def place(self, line: int) -> str:
        return f"{self.source}, line {self.numbers[line]}"

    def field(self, index: int, most: int | None = None) -> Array:
        """That field of every line, or of the first `most`, as fixed-width bytes."""
        starts, stops = self.edges.take(self.firsts[:most] + index, axis=0).T
        lengths = stops - starts
        width = int(lengths.max())
        if width > MAX_FIELD_BYTES:
            raise InputError(
                f"{self.place(int(lengths.argmax()))}: a field of {width:,} bytes is past the limit of "
                f"{MAX_FIELD_BYTES:,}."
            )
        # A view in which item i is the `width` bytes from byte i on.
        windows: Array = np.ndarray(len(self.data) - width, f"S{width}", self.data, strides=1)
        fields: Array = windows[starts]
        if lengths.min() < width:
            characters = fields.view(np.uint8).reshape(-1, width)
            characters *= np.tri(width + 1, width, -1, dtype=np.uint8).take(lengths, axis=0)
        return fields

    def floats(self, index: int, what: str) -> Floats:
        """That field as numbers."""
        fields = self.field(index)
        if (values := _short_decimals(fields)) is not None:
            return values
        try:
            # Python would read 1_0 as ten.
            if b"_" not in fields.tobytes():
                return fields.astype(np.float64)
        except ValueError:
            pass
        texts = [field.decode() for field in fields.tolist()]
        # 1,234 is a fraction or a thousand; any other use of the comma settles which.
        if any(_has_decimal_comma(text) for text in texts):
            texts = [text.replace(",", ".") for text in texts]
        for line, text in enumerate(texts):
            if not is_number(text):
                raise InputError(
                    f"{self.place(line)}: the {what} {text[:40]!r} is not a number. Write it as in 1234.5, "
                    "or start the line with # if it is a comment."
                )
        return np.array(texts, dtype=np.float64)


def _short_decimals(fields: Array) -> Floats | None:
    """Several times faster than the general way; None unless all are short and plain, like -12.5.

    Up to 15 digits make an exact float64, as does the power of ten, so their quotient is rounded correctly.
    """
    if fields.itemsize > _MOST_EXACT_DIGITS:
        return None
    characters = np.ascontiguousarray(fields.view(np.uint8).reshape(len(fields), -1).T)
    digits = characters - np.uint8(ord("0"))
    is_digit = digits < 10
    is_point = characters == ord(".")
    is_negative = characters[0] == ord("-")
    is_known = is_digit | is_point | (characters == 0)
    is_known[0] |= is_negative
    if not (
        is_known.all() and is_digit.any(axis=0).all() and is_point.sum(axis=0, dtype=np.uint8).max() <= 1
    ):
        return None
    whole, decimals, past_point = (np.zeros(len(fields), dtype) for dtype in (np.float64, np.uint8, bool))
    for digit, counts, point in zip(digits * is_digit, is_digit, is_point, strict=True):
        whole *= counts * np.uint8(9) + np.uint8(1)
        whole += digit
        past_point |= point
        decimals += counts & past_point
    return np.where(is_negative, -whole, whole) / _POWERS_OF_TEN[decimals]


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return "_" not in text


def _has_decimal_comma(text: str) -> bool:
    whole, comma, fraction = text.lstrip("+-").partition(",")
    return bool(comma) and (len(fraction) != 3 or len(whole) > 3 or whole == "0")


def split_lines(text: str, source: str) -> Iterator[Lines]:
    start = lines_before = 0
    while start < len(text):
        stop = text.find("\n", start + _CHARACTERS_AT_ONCE) + 1 or len(text)
        # The padding lets a window of any allowed width start at the last field.
        data = np.frombuffer(f" {text[start:stop]}\n{' ' * MAX_FIELD_BYTES}".encode(), dtype=np.uint8)
        is_blank = data <= ord(" ")
        edges = (np.flatnonzero(is_blank[1:] != is_blank[:-1]) + 1).reshape(-1, 2)
        fields_so_far = np.searchsorted(edges[:, 0], np.flatnonzero(data == ord("\n")))
        counts = np.diff(fields_so_far, prepend=0)
        firsts = fields_so_far - counts
        kept = np.flatnonzero(counts)
        kept = kept[data[edges[firsts[kept], 0]] != ord("#")]
        if len(kept):
            yield Lines(source, data, edges, firsts[kept], counts[kept], lines_before + kept + 1)
        start = stop
        lines_before = lines_before + len(counts) - 1
