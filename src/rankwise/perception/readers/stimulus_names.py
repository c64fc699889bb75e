"""Names of stimuli: reading them, and finding the same one in another table."""

import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from rankwise.data.arrays import Ints
from rankwise.dataset.readers.images.files import SUFFIXES
from rankwise.dataset.readers.tables.table import InputTable, unique_ids
from rankwise.errors import InputError
from rankwise.perception.readers import opinion_headers as headers

_MEDIA = SUFFIXES | {".mp4", ".mkv", ".mov", ".avi", ".webm", ".yuv", ".y4m"}
_FORMULA_ESCAPE = re.compile(r"'(?=\s*[=+\-@])")


def unescaped(name: str) -> str:
    """The name without the apostrophe that keeps a spreadsheet from running "-3dB.png" as a formula."""
    return name[1:].strip() if _FORMULA_ESCAPE.match(name) else name


def names_in(table: InputTable, column: int) -> list[str]:
    return [unescaped(name) for name in table.text(column).tolist()]


def names_at(table: InputTable, column: int, rows: Ints, if_empty: str = "") -> list[str]:
    """The names in these rows. If `if_empty` is given, an empty one is refused with that ending."""
    texts = names_in(table, column)
    chosen = [texts[row] for row in rows.tolist()]
    if if_empty and "" in chosen:
        raise InputError(f"{table.place(int(rows[chosen.index('')]), column)} is empty{if_empty}")
    return chosen


def stimulus_names(table: InputTable) -> list[str]:
    """The distinct name of each row of a table with one row a stimulus."""
    column = table.find("name")
    if column is None:
        column = headers.find_role(table, headers.STIMULUS, None, "the header `name`")
    if column is None and (headers.is_serial(table.header[0]) or not table.is_numeric(0)):
        column = 0
    if column is None:
        raise InputError(f"{table.source} has no column that names the stimuli. Give it the header `name`.")
    return [unescaped(name) for name in unique_ids(table, column, "Give each stimulus one row.").tolist()]


def is_media(name: str) -> bool:
    return posixpath.splitext(name)[1].lower() in _MEDIA


def stem(name: str) -> str:
    """The name without its extension, if that is a known one: "clip_59.94fps" has none."""
    return posixpath.splitext(name)[0] if is_media(name) else name


def _loose(name: str) -> str:
    """The stem without what differs between systems: Unicode normalisation, case and backslashes."""
    return unicodedata.normalize("NFC", stem(name)).casefold().replace("\\", "/")


SPELLINGS: tuple[Callable[[str], str], ...] = (str, stem, _loose)
"""The ways to compare two names, from the strictest on."""


def unique_spellings(names: Sequence[str], spell: Callable[[str], str]) -> dict[str, int]:
    """Each name's position by `spell(name)`, leaving out spellings that several names share."""
    spellings = [spell(name) for name in names]
    counts = Counter(spellings)
    return {spelling: place for place, spelling in enumerate(spellings) if counts[spelling] == 1}


def match_names(names: Sequence[str], others: Sequence[str]) -> dict[int, int]:
    """A map from positions in `names` to their matches in `others`, whatever the extension, case or folder.

    A looser spelling joins only where it leaves no doubt: beside "a.jpg" and "a.webp", "a" joins neither.
    """
    matches: dict[int, int] = {}
    for spell in SPELLINGS:
        theirs = unique_spellings(others, spell)
        for spelling, place in unique_spellings(names, spell).items():
            if spelling in theirs:
                matches.setdefault(place, theirs[spelling])
        if len(matches) == min(len(names), len(others)):
            return dict(sorted(matches.items()))
    back = _sole_partners(others, names)
    by_path = {place: other for place, other in _sole_partners(names, others).items() if other in back}
    return dict(sorted((by_path | matches).items()))


def tails(name: str) -> list[str]:
    """The path, and what is left of it without each further leading folder: "a/b/c", "b/c" and "c"."""
    parts = name.replace("\\", "/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _sole_partners(names: Sequence[str], others: Sequence[str]) -> dict[int, int]:
    """For each name, the only other whose path ends in it or is its end: "test/jpeg/a" and "jpeg/a"."""
    whole = defaultdict(list)
    ending_in = defaultdict(list)
    for place, other in enumerate(others):
        path, *shorter = tails(_loose(other))
        whole[path].append(place)
        for tail in shorter:
            ending_in[tail].append(place)
    partners = {}
    for place, name in enumerate(names):
        own = tails(_loose(name))
        fitting = [*ending_in[own[0]][:2], *(other for tail in own for other in whole[tail][:2])]
        if len(fitting) == 1:
            partners[place] = fitting[0]
    return partners
