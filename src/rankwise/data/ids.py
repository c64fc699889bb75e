"""Ids are text. Inside, an item or a query is its code: its position among the ids."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from rankwise.data.arrays import TEXT, Array, Ints


class Ids:
    """Distinct ids: those of numbered rows, which are never spelled out all at once, and then texts."""

    def __init__(self, ids: int | Sequence[str] | Array) -> None:
        """From the ids, or from the number of rows."""
        self._n_numbered = ids if isinstance(ids, int) else 0
        self._texts = np.asarray([] if isinstance(ids, int) else ids, dtype=TEXT)

    def __len__(self) -> int:
        return self._n_numbered + len(self._texts)

    @property
    def are_row_numbers(self) -> bool:
        return self._n_numbered > 0

    def texts(self, codes: Ints | None = None) -> list[str]:
        """The ids of the given codes, or all."""
        codes = np.arange(len(self)) if codes is None else codes
        n = self._n_numbered
        if n:
            return [str(code) if code < n else self._texts[code - n] for code in codes.tolist()]
        return list(self._texts[codes].tolist())

    def take(self, codes: Ints) -> "Ids":
        return Ids(self.texts(codes))

    def first(self, count: int) -> "Ids":
        """Without those that `extended` added after `count`."""
        return Ids(count if self._n_numbered else self._texts[:count])

    def extended(self, more: Sequence[str] | Array) -> "Ids":
        """These ids, with the same codes, and then `more`."""
        longer = copy(self)
        longer._texts = np.concatenate([self._texts, np.asarray(more, dtype=TEXT)])
        return longer

    def codes(self, texts: Sequence[str]) -> Ints:
        """The code of each text, or -1. "007" is not row 7."""
        found = (
            {text: self._row_number(text) for text in texts} if self._n_numbered else dict.fromkeys(texts, -1)
        )
        for code, text in enumerate(self._texts, self._n_numbered):
            if text in found:
                found[text] = code
        return np.array([found[text] for text in texts], dtype=np.int64)

    def _row_number(self, text: str) -> int:
        plain = text.isascii() and text.isdigit() and len(text) < 19 and str(int(text)) == text
        return int(text) if plain and int(text) < self._n_numbered else -1
