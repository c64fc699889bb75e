"""Bytes into text."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, cast

from rankwise.dataset.readers.opening import read_bytes, reading, unpacked
from rankwise.errors import InputError, Note
from rankwise.limits import MAX_LINE_BYTES
from rankwise.storage import PathLike

_ANY_BYTES = "latin-1"
"""Decodes whatever the others refuse, so it marks a file in none of them."""
_ENCODINGS = ["utf-8", "windows-1252", _ANY_BYTES]
_CONTROL_CHARACTER = re.compile(r"[\x01-\x08\x0e-\x19]")
_LARGE_BYTES = 50_000_000
_CHARACTERS_A_PIECE = 1 << 22


def read_text(path: PathLike) -> tuple[str, tuple[Note, ...]]:
    """A file's text, without byte-order marks and with every line end as "\\n", and a note unless UTF-8."""
    text, notes = decode_text(read_bytes(path), path)
    # Files joined by `cat` have a mark at each seam.
    return text.replace("\ufeff", ""), notes


def decode_text(data: bytes, path: PathLike) -> tuple[str, tuple[Note, ...]]:
    """Returns the bytes as text, with any note on the encoding. Only a leading byte-order mark is dropped."""
    from bs4 import UnicodeDammit

    if data in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "", ()
    # The byte-order mark decides, and then this order. Detectors that judge how natural a text looks
    # misread or refuse short lists of ids, even in valid UTF-8.
    decoded = UnicodeDammit(data, user_encodings=_ENCODINGS)
    text = decoded.unicode_markup
    encoding = str(decoded.original_encoding)
    if text is None or "\0" in text or (encoding != "utf-8" and _CONTROL_CHARACTER.search(text)):
        raise InputError(
            f"{path} is binary, in a format that rankwise does not read (or text with zero bytes, as "
            "UTF-16 without a byte-order mark is). Save vectors as .npy, and tables as Parquet or CSV."
        )
    if encoding == _ANY_BYTES:
        raise InputError(
            f"{path} is text, but not in UTF-8, Windows-1252 or UTF-16 with a byte-order mark. "
            "Save it as UTF-8."
        )
    if "\r" in text:  # Far quicker than the search for two characters.
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    _refuse_long_lines(path, text)
    if encoding == "utf-8":
        return text, ()
    message = (
        f"{path} is not UTF-8, and was read as {encoding}. If its accented letters come out wrong, or its "
        "ids match no others, save it as UTF-8."
    )
    return text, (Note("encoding", message),)


def lines_of(text: str) -> Iterator[str]:
    """The lines, split at line feeds only: `str.splitlines` also breaks at characters that ids may hold."""
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def first_lines(text: str, count: int) -> list[str]:
    """The first lines that are neither blank nor comments."""
    return [line[1] for line in islice(re.finditer(r"^[ \t]*([^#\s].*)", text, re.MULTILINE), count)]


def is_large(path: Path) -> bool:
    with reading(path):
        return path.stat().st_size >= _LARGE_BYTES


def text_pieces(path: Path) -> Iterator[tuple[int, str]]:
    """A UTF-8 file of any size in pieces of whole lines, each with the number of its first line."""
    with unpacked(path) as file, reading(path, "UTF-8 text"):
        text = io.TextIOWrapper(cast(IO[bytes], file), "utf-8")
        line = 1
        while piece := text.read(_CHARACTERS_A_PIECE) + text.readline(MAX_LINE_BYTES + 2):
            _refuse_long_lines(path, piece, line)
            yield line, piece.replace("\ufeff", "")
            line += piece.count("\n")


def _refuse_long_lines(path: PathLike, text: str, first_line: int = 1) -> None:
    start = 0
    while len(text) - start > MAX_LINE_BYTES:
        end = text.rfind("\n", start, start + MAX_LINE_BYTES + 1)
        if end < 0:
            line = first_line + text.count("\n", 0, start)
            raise InputError(
                f"{path}, line {line} is past the limit of {MAX_LINE_BYTES:,} characters a line."
            )
        start = end + 1
