"""Ids are text. Inside, an item or a query is its code: its position among the ids."""

import unicodedata
from collections.abc import Sequence
from copy import copy
from hashlib import blake2b

import numpy as np

from rankwise.data.arrays import TEXT, Array, Ints


def composed(text: str) -> str:
    """Returns the text with each accented letter as one character, where Unicode has one."""
    return unicodedata.normalize("NFC", text)


class Ids:
    """Distinct ids: first any row numbers, which are stored only as a count, and then ids given as text."""

    def __init__(self, ids: int | Sequence[str] | Array) -> None:
        """Takes the ids, or a number of rows whose ids are "0", "1" and so on."""
        self._n_numbered = ids if isinstance(ids, int) else 0
        self._texts = np.asarray([] if isinstance(ids, int) else ids, dtype=TEXT)

    def __len__(self) -> int:
        return self._n_numbered + len(self._texts)

    @property
    def are_row_numbers(self) -> bool:
        return self._n_numbered > 0

    def texts(self, codes: Ints | None = None) -> list[str]:
        """Returns the ids of the given codes, or all ids."""
        codes = np.arange(len(self)) if codes is None else codes
        n = self._n_numbered
        if n:
            return [str(code) if code < n else self._texts[code - n] for code in codes.tolist()]
        return list(self._texts[codes].tolist())

    def take(self, codes: Ints) -> "Ids":
        return Ids(self.texts(codes))

    def first(self, count: int) -> "Ids":
        """Returns the first `count` ids, which undoes `extended`."""
        return Ids(count if self._n_numbered else self._texts[:count])

    def extended(self, more: Sequence[str] | Array) -> "Ids":
        """Returns these ids, with the same codes, followed by `more`."""
        longer = copy(self)
        longer._texts = np.concatenate([self._texts, np.asarray(more, dtype=TEXT)])
        return longer

    def codes(self, texts: Sequence[str]) -> Ints:
        """Returns the code of each id, or -1 for an unknown one. "007" is not row 7."""
        code_of = (
            {text: self._row_number(text) for text in texts} if self._n_numbered else dict.fromkeys(texts, -1)
        )
        for code, text in enumerate(self._texts, self._n_numbered):
            if text in code_of:
                code_of[text] = code
        self._match_accents(code_of)
        return np.array([code_of[text] for text in texts], dtype=np.int64)

    def _match_accents(self, code_of: dict[str, int]) -> None:
        """Fills in the codes of ids that differ only in how an accent is encoded, as on macOS."""
        unknown = {composed(text): text for text, code in code_of.items() if code < 0 and not text.isascii()}
        if not unknown:
            return
        for code, own in enumerate(self._texts, self._n_numbered):
            # Where both forms are asked for they stay two ids, or a list could hold an item twice.
            if not own.isascii() and own not in code_of and (text := unknown.pop(composed(own), None)):
                code_of[text] = code

    def _row_number(self, text: str) -> int:
        plain = text.isascii() and text.isdigit() and len(text) < 19 and str(int(text)) == text
        return int(text) if plain and int(text) < self._n_numbered else -1


def pair_hash(*texts: str) -> str:
    """Returns 16 hexadecimal digits that stand for these texts, in any process and any release."""
    return blake2b("\0".join(texts).encode(errors="replace"), digest_size=8).hexdigest()
