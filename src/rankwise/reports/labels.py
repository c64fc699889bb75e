"""Users' text made safe to show, and broken into lines."""

import re
from collections.abc import Sequence

# Control characters but the newline, marks that reorder or break a line, and what UTF-8 or XML cannot hold.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_BREAKS = re.compile(r"(?<=[/_])|(?<=[(,])(?!\d)|(?=@\D)")
# Where a name may be broken, from the best place on: words, a spec's steps, its arguments, and hyphens.
_WORDS = re.compile(r"(?<=[^←] )")
_STEPS = re.compile(r"(?=@)")
_HYPHENS = re.compile(r"(?<=-)(?!\d)")


def escape_controls(text: str) -> str:
    """Returns the text with control characters escaped, so that they show and do nothing."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return escape_controls(text).replace("\n", r"\n")


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def split_at_breaks(name: str) -> list[str]:
    """Returns the pieces of a spec or a path, split wherever a line may end inside it."""
    return [part for part in _BREAKS.split(name) if part]


def wrap(text: str, width: int) -> list[str]:
    """Returns lines of at most `width` terminal cells. A word is broken only if no line could hold it."""
    # Every result imports this module, and those that print nothing need not wait for rich.
    from rich.console import Console
    from rich.text import Text

    return [line.plain.rstrip() for line in Text(text).wrap(Console(), width)]


def wrap_name(name: str, width: int) -> list[str]:
    """Returns lines of at most `width` terminal cells, broken at the best places that a spec offers."""
    from rich.cells import cell_len, chop_cells

    def pieces(text: str, breaks: Sequence[re.Pattern[str]]) -> list[str]:
        if cell_len(text.rstrip()) <= width:
            return [text]
        if not breaks:
            return chop_cells(text, width)
        return [piece for part in breaks[0].split(text) if part for piece in pieces(part, breaks[1:])]

    lines = [""]
    for piece in pieces(name, (_WORDS, _STEPS, _BREAKS, _HYPHENS)):
        if lines[-1] and cell_len(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]
