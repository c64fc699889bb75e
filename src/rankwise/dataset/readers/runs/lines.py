"""Lines of fields with white space between, as TREC writes runs and qrels, split a megabyte at a time."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Array, Floats, Ints
from rankwise.errors import InputError
from rankwise.limits import MAX_FIELD_BYTES

_CHARACTERS_AT_ONCE = 1 << 20
_EVERY_OTHER_BIT = bytes([0b01010101])


@dataclass(frozen=True)
class Lines:
    """A batch of a file's lines, split into fields. Empty lines and comments are left out."""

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

    def _field_edges(self, index: int, most: int | None = None) -> Ints:
        """The start and stop of that field in each line, or in the first `most`. A long field is refused."""
        edges = self.edges.take(self.firsts[:most] + index, axis=0)
        lengths = edges[:, 1] - edges[:, 0]
        if lengths.max() > MAX_FIELD_BYTES:
            raise InputError(
                f"{self.place(int(lengths.argmax()))}: a field of {lengths.max():,} bytes is past the limit "
                f"of {MAX_FIELD_BYTES:,}."
            )
        return edges

    def field(self, index: int, most: int | None = None) -> Array:
        """That field of every line, or of the first `most`, as fixed-width bytes."""
        starts, stops = self._field_edges(index, most).T
        lengths = stops - starts
        width = int(lengths.max())
        # A view in which item i is the `width` bytes from byte i on.
        windows: Array = np.ndarray(len(self.data) - width, f"S{width}", self.data, strides=1)
        fields: Array = windows[starts]
        if lengths.min() < width:
            characters = fields.view(np.uint8).reshape(-1, width)
            characters *= np.tri(width + 1, width, -1, dtype=np.uint8).take(lengths, axis=0)
        return fields

    def floats(self, index: int, what: str) -> Floats:
        """That field of every line as float64. `what` names it in the error for a value that is no number."""
        import pyarrow as pa

        # As Arrow's offsets, the edges give the fields in place and the text between them, marked as null.
        edges = self._field_edges(index)
        buffers = [pa.py_buffer(part) for part in (_EVERY_OTHER_BIT * len(edges), edges, self.data)]
        strings = pa.Array.from_buffers(pa.large_string(), edges.size - 1, buffers)
        with suppress(pa.ArrowInvalid):
            # Arrow's own allocator would keep megabytes after the call.
            values = strings.cast(pa.float64(), memory_pool=pa.system_memory_pool())
            return np.frombuffer(values.buffers()[1], count=len(values))[::2].copy()
        texts = [field.decode() for field in self.field(index).tolist()]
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


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return "_" not in text  # Python would read 1_0 as ten.


def _has_decimal_comma(text: str) -> bool:
    whole, comma, fraction = text.lstrip("+-").partition(",")
    return bool(comma) and (len(fraction) != 3 or len(whole) > 3 or whole == "0")


def split_lines(text: str, source: str) -> Iterator[Lines]:
    """The text's lines in batches of about a megabyte."""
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
