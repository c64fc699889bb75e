"""Small pieces of English for verdicts and notes."""

import math
import re
from collections.abc import Sequence
from threading import Event

ON_COMMAND_LINE = Event()
"""Set while a command runs. Unlike a context variable, it holds in the command's worker threads too."""
SINGULAR_FLAGS = {"measures": "measure", "metrics": "metric", "runs": "run", "settings": "set"}
"""A flag that repeats is in the singular, where its keyword argument is in the plural."""

_PLURALS = {"query": "queries", "class": "classes"}
_KEYWORDS = {"m": "measures", **{flag: keyword for keyword, flag in SINGULAR_FLAGS.items()}}
_SWITCHES = (
    "cut_ties",
    "curves",
    "per_query",
    "skip_unmatched",
    "ignore_labels",
    "ignore_identical_ids",
    "bm25",
    "hybrid",
    "trust_remote_code",
    "screen",
)
# Quoted text, which stays as it is; or a flag, with its value if that is a number, a placeholder or quoted.
_FLAG = re.compile(
    r"""(?<!\w)(['`"]).*?\1|(?<![^\s(])(?:--(?!json|fail-|format|figures|full|table|require)([a-z][a-z0-9-]*)|-([km])\b)"""
    r"""(?: (\d[\w.]*(?<!\.)|[A-Z]{3,}\b|'[^']*'))?"""
)


def for_the_caller(message: str) -> str:
    """Messages name options by their flags. A Python caller reads `query_ids=` for `--query-ids`."""

    def as_keyword(match: re.Match[str]) -> str:
        if not (flag := match[2] or match[3]):
            return match[0]
        keyword = _KEYWORDS.get(flag, flag.replace("-", "_"))
        if keyword in _SWITCHES:
            return f"{keyword}=True{match[0][len(flag) + 2 :]}"
        return f"{keyword}={match[4] or ''}" if match.start() or match[4] else keyword

    return message if ON_COMMAND_LINE.is_set() else _FLAG.sub(as_keyword, message)


def flag_of(keyword: str) -> str:
    """ "--held-out" for held_out. A name that is no keyword, such as "gaussian's sigma", stays."""
    is_option = keyword.isidentifier() and ON_COMMAND_LINE.is_set()
    return f"--{SINGULAR_FLAGS.get(keyword, keyword).replace('_', '-')}" if is_option else keyword


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """ "1 query", "1,200 queries"."""
    return f"{count:,} {singular if count == 1 else plural or _PLURALS.get(singular, singular + 's')}"


def listed(names: Sequence[object], most: int = 6) -> str:
    """ "a, b and c", or "a, b and 5 more"."""
    words = [str(name) for name in names[:most]]
    if len(names) > most:
        words.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def listed_with(names: Sequence[object], singular: str, plural: str, most: int = 6) -> str:
    """The names and the form of a verb that fits: "a is", "a and b are"."""
    return f"{listed(names, most)} {singular if len(names) == 1 else plural}"


def rounded_down(value: float, decimals: int) -> float:
    """A bound that is rounded up would promise too much, and could seem to meet a target that it misses."""
    return math.floor(round(value * 10.0**decimals, 6)) / 10.0**decimals


def percent(share: float) -> str:
    """Never rounds a share that is neither none nor all to 0% or 100%."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"
