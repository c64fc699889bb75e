"""Small pieces of English for verdicts and notes."""

import math
from collections.abc import Sequence
from threading import Event

ON_COMMAND_LINE = Event()
"""Set while a command runs. Unlike a context variable, it holds in the command's worker threads too."""
SINGULAR_FLAGS = {"measures": "measure", "metrics": "metric", "runs": "run", "settings": "set"}
"""A flag that repeats is in the singular, where its keyword argument is in the plural."""
SHORT_FLAGS = {"k": "-k", "measure": "-m", "measures": "-m"}

_PLURALS = {"query": "queries", "class": "classes"}


def as_option(keyword: str, value: object = None) -> str:
    """Returns an option as the user writes it: `--query-ids FILE` in a shell, `query_ids=FILE` in Python.

    The `value` True marks a switch. With an empty one, the caller adds the value.
    """
    if not ON_COMMAND_LINE.is_set():
        return f"{keyword}={'' if value is None else value}"
    flag = SHORT_FLAGS.get(keyword) or flag_of(keyword)
    return flag if value is None or value is True else f"{flag} {value}"


def flag_of(keyword: str) -> str:
    """Returns "--held-out" for held_out on the command line. In Python, or if no keyword, the name stays."""
    is_option = keyword.isidentifier() and ON_COMMAND_LINE.is_set()
    return f"--{SINGULAR_FLAGS.get(keyword, keyword).replace('_', '-')}" if is_option else keyword


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """Returns a count with its noun: "1 query", "1,200 queries"."""
    return f"{count:,} {singular if count == 1 else plural or _PLURALS.get(singular, singular + 's')}"


def as_code(text: str) -> str:
    """Returns the text as it was typed, in backticks, which a report shows as code."""
    return f"`` {text} ``" if "`" in text else f"`{text}`"


def listed(names: Sequence[object], most: int = 6) -> str:
    """Returns the names as a phrase: "a, b and c", or "a, b and 5 more"."""
    words = [str(name) for name in names[:most]]
    if len(names) > most:
        words.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def listed_with(names: Sequence[object], singular: str, plural: str, most: int = 6) -> str:
    """Returns the names with the form of a verb that fits: "a is", "a and b are"."""
    return f"{listed(names, most)} {singular if len(names) == 1 else plural}"


def rounded_down(value: float, decimals: int) -> float:
    """Returns the value rounded down, so that a lower bound never seems to meet a target that it misses."""
    return math.floor(round(value * 10.0**decimals, 6)) / 10.0**decimals


def percent(share: float) -> str:
    """Returns a share as a percentage, which reads 0% or 100% only for exactly 0 or 1."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def size_of(n_bytes: float) -> str:
    """Returns a size in words, such as "3.9 MB"."""
    for unit in ("bytes", "kB", "MB", "GB"):
        if n_bytes < 999.5:
            return f"{n_bytes:.3g} {unit}"
        n_bytes /= 1000
    return f"{n_bytes:,.1f} TB"


def duration_of(seconds: float) -> str:
    """Returns a time in words, such as "40 s" or "3.5 minutes"."""
    unit, size = ("s", 1) if seconds < 100 else ("minutes", 60) if seconds < 6000 else ("hours", 3600)
    return f"{float(f'{seconds / size:.2g}'):g} {unit}"


def two_digits(value: float) -> str:
    return f"{value:.2g}" if value < 10 else f"{value:,.0f}"
