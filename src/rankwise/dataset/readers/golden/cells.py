"""What the cells of a golden set hold: lists, names of documents, and grades in words."""

import ast
import json
import re
import warnings
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from typing import Any

from rankwise.dataset.readers.tables import cells, names

_STRING = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_STRINGS = re.compile(rf"[\[({{]\s*+(?:(?:{_STRING.pattern})\s*+,?\s*+)*+[\])}}]", re.DOTALL)
_OPENS_LIST = re.compile(r"""\[\s*['"{]""")
_SUFFIX = r"\.(?:pdf|docx?|md|txt|rst|x?html?|pptx?|xlsx?|csv|json|xml|png|jpe?g)(?:#[\w=-]+)?"
_AFTER_FILE = re.compile(rf"({_SUFFIX}) *[;|,] *", re.IGNORECASE)
_FILE = re.compile(rf"{_SUFFIX}$", re.IGNORECASE)
_NOT, _PARTLY, _RELEVANT, _HIGHLY = range(4)
_LEVELS = {
    **dict.fromkeys(["no", "n", "f", "not_relevant", "irrelevant", "non_relevant", "nonrelevant"], _NOT),
    **dict.fromkeys(["partial", "partly", "partially", "somewhat", "marginal"], _PARTLY),
    **{f"{word}_relevant": _PARTLY for word in ("partly", "partially", "somewhat", "marginally", "slightly")},
    **dict.fromkeys(["yes", "y", "t", "relevant"], _RELEVANT),
    **{f"{word}_relevant": _HIGHLY for word in ("highly", "very", "perfectly")},
}


class BadCell(ValueError):
    """What is wrong with a cell, as a clause that follows its place."""


def is_blank(value: object) -> bool:
    return cells.cell_text(value) == ""


def elements(cell: Any) -> list[Any]:
    """Returns the elements of a list, also of one written as JSON or by Python; or else the cell alone."""
    if isinstance(cell, str) and cell[:1] in ("[", "(", "{"):
        cell = _parsed(cell)
    if cells.is_list(cell) or isinstance(cell, Set):
        return sorted(cell, key=str) if isinstance(cell, Set) else list(cell)
    return [] if is_blank(cell) else [cell]


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_float=str)  # The id 1.10 is not 1.1.
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        # NumPy prints no commas, and Python would join such neighbours into one string.
        if _STRINGS.fullmatch(text):
            return [ast.literal_eval(one.replace("\n", "\\n")) for one in _STRING.findall(text)]
        if re.match(r"""(\[\s*)?\{\s*['"]""", text):
            return ast.literal_eval(text)
    if _OPENS_LIST.match(text) and (text.endswith("]") or "]" not in text):
        raise BadCell("opens as a list, but is none. Is it cut short, or is a quotation mark missing?")
    return text


def is_scalar(value: object) -> bool:
    return not (cells.is_list(value) or isinstance(value, Mapping | Set))


class NameSplitter:
    """Splits a column's cells into names of documents, which may themselves hold commas."""

    def __init__(self, header: str, texts: Sequence[str]) -> None:
        self._is_plural = header.lower().rstrip(")").endswith("s")
        self._whole_cells = set(texts) - {""}
        # Where every cell has it equally often, as in "report|3", the mark is a part of the ids.
        self._marks = [
            mark
            for mark in ";|,"
            if self._is_plural
            or len(self._whole_cells) < 2
            or len({text.count(mark) for text in self._whole_cells}) > 1
        ]
        self.doubtful: list[str] = []
        """The names that were kept whole, though they could be lists."""

    def split(self, text: str) -> list[str]:
        if text[0] + text[-1] in ("[]", "{}") and text[0] not in text[1:]:
            return re.findall(r"[^,\s][^,]*(?<!\s)" if "," in text else r"\S+", text[1:-1])
        lines = _AFTER_FILE.sub("\\1\n", text).split("\n")
        return [name for line in lines if line.strip() for name in self._split_line(line.strip())]

    def _split_line(self, text: str) -> list[str]:
        if _FILE.search(text):
            return [text]
        if "://" in text:
            return re.split(r"\s*[;|,\s]\s*(?=\w+://)", text)
        if self._is_plural and re.fullmatch(r"[\d ]+", text):
            return text.split()
        for mark in self._marks:
            parts = [part.strip() for part in text.split(mark) if part.strip()]
            if mark in text and (mark != "," or self._are_names(parts)):
                return parts
        if re.search("[;|,]", text):
            self.doubtful.append(text)
        return [text]

    def _are_names(self, parts: Sequence[str]) -> bool:
        """Whether what stands between commas are names, and not the halves of one such as "Smith, John"."""
        if all(part in self._whole_cells for part in parts):
            return True
        if any(" " in part for part in parts):
            return False
        return self._is_plural or all(re.search(r"\d", part) for part in parts)


def is_grade_word(text: str) -> bool:
    return names.plain(text) in _LEVELS


def grades_of_words(texts: Set[str]) -> dict[str, int]:
    """Returns the grade of each text that is a word for one. The lowest grade of relevance is 1."""
    levels = {text: _LEVELS[names.plain(text)] for text in sorted(texts) if is_grade_word(text)}
    shift = 0 if _PARTLY in levels.values() else 1
    return {text: max(level - shift, 0) for text, level in sorted(levels.items(), key=lambda pair: pair[1])}
