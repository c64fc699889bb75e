"""Numbers on (query, item) pairs: a run's scores, or judgments' grades."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rankwise.data.arrays import TEXT, Array, Floats, Ints
from rankwise.data.ids import Ids
from rankwise.errors import Note
from rankwise.wording import listed

_IDS_AT_ONCE = 1 << 14
# Odd constants with about as many ones as zeros.
_MIXERS = np.array([[0x9E3779B97F4A7C15], [0xBF58476D1CE4E5B9]], dtype=np.uint64)


@dataclass(frozen=True, eq=False)
class IdColumn:
    """Millions of ids, repeats included, to be matched without a Python object for each."""

    texts: Array
    hashes: NDArray[np.uint64]
    """128 bits that stand for each id, as two rows."""

    @classmethod
    def of_bytes(cls, ids: Array) -> "IdColumn":
        """Returns the column of the ids in a fixed-width array of UTF-8."""
        width = -(-ids.itemsize // 8)
        words = ids.astype(f"S{8 * width}", copy=False).view(np.uint64).reshape(len(ids), width)
        hashes = np.zeros((2, len(ids)), dtype=np.uint64)
        # From the last word to the first, so that padding leaves no trace.
        for word in words.T[::-1]:
            hashes ^= word
            for _ in range(2):
                hashes *= _MIXERS
                hashes ^= hashes >> np.uint64(29)
        return cls(ids.astype(TEXT), hashes)

    @classmethod
    def of_texts(cls, ids: Sequence[str]) -> "IdColumn":
        pieces = (ids[first : first + _IDS_AT_ONCE] for first in range(0, len(ids) or 1, _IDS_AT_ONCE))
        encoded = (np.array([text.encode(errors="replace") for text in piece], dtype="S") for piece in pieces)
        return cls.joined([cls.of_bytes(piece) for piece in encoded])

    @classmethod
    def joined(cls, parts: Sequence["IdColumn"]) -> "IdColumn":
        if len(parts) == 1:
            return parts[0]
        return cls(np.concatenate([part.texts for part in parts]), np.hstack([part.hashes for part in parts]))

    def __len__(self) -> int:
        return len(self.texts)

    def has_id(self, text: str) -> bool:
        return bool((self.texts == text).any())

    def as_ids(self) -> "IdColumn":
        return self

    def locate(self, ids: Ids, n_rows: int) -> tuple[Ints, Ids]:
        """Returns each entry's code in `ids`, and `ids` with the unknown entries appended."""
        entries, distinct = self._distinct()
        if not len(ids):
            return entries, Ids(distinct)
        codes = ids.codes(distinct.tolist())
        unknown = codes < 0
        codes[unknown] = len(ids) + np.arange(unknown.sum())
        return codes[entries], ids.extended(distinct[unknown]) if unknown.any() else ids

    def where(self, keep: Array) -> "IdColumn":
        return IdColumn(self.texts[keep], self.hashes[:, keep])

    def _distinct(self) -> tuple[NDArray[np.int32], Array]:
        """Returns each entry's index among the distinct ids, and those ids in order of first appearance."""
        order = np.argsort(self.hashes[0])
        differs = [np.diff(half[order]) != 0 for half in self.hashes]
        if (differs[1] & ~differs[0]).any():
            order = np.lexsort(self.hashes)
            differs = [np.diff(half[order]) != 0 for half in self.hashes]
        starts = np.flatnonzero(np.concatenate([[True], differs[0] | differs[1]])[: len(order)])
        firsts = np.minimum.reduceat(order, starts)
        is_first = np.zeros(len(order), dtype=bool)
        is_first[firsts] = True
        codes = np.empty(len(order), dtype=np.int32)
        codes[order] = np.repeat(
            np.cumsum(is_first, dtype=np.int32)[firsts] - 1, np.diff(starts, append=len(order))
        )
        return codes, self.texts[is_first]


@dataclass(frozen=True, eq=False)
class RowNumbers:
    """Places in a collection, as FAISS returns them. Row 7 is the eighth item, whatever the items' ids."""

    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def has_id(self, text: str) -> bool:
        return False

    def as_ids(self) -> IdColumn:
        """Returns the numbers as text ids, for when there is no collection whose rows they could be."""
        return IdColumn.of_bytes(self.rows.astype("S"))

    def locate(self, ids: Ids, n_rows: int) -> tuple[Ints, Ids]:
        """Returns codes and ids as `IdColumn.locate`. The first `n_rows` of `ids` are the collection's."""
        codes = self.rows.astype(np.int64)
        outside = (codes < 0) | (codes >= n_rows)
        # Where ids count from 1, the row past the end must not be taken for the last item.
        prefix = "" if ids.are_row_numbers else "row "
        names = IdColumn.of_texts([f"{prefix}{row}" for row in self.rows[outside].tolist()])
        codes[outside], ids = names.locate(ids, n_rows) if len(names) else (0, ids)
        return codes, ids


Keys = IdColumn | RowNumbers


@dataclass(frozen=True, kw_only=True, eq=False)
class ScoredPairs:
    """A run's scores or judgments' grades: entry i gives `values[i]` to `items[i]` for query `queries[i]`.

    No pair comes twice, and larger values are better.
    """

    source: str
    query_keys: Keys
    """Each query once. `queries` are places among these."""
    queries: Ints
    items: Keys
    values: Floats
    notes: tuple[Note, ...] = ()
    read_as: str = ""
    """What was read as what, where the form leaves a choice: "scores from `sim`"."""

    def top(self, depth: int | None) -> "ScoredPairs":
        """Returns each query's best `depth` entries, and any that tie with the last of them."""
        counts = np.bincount(self.queries)
        if depth is None or counts.max(initial=0) <= depth or not isinstance(self.items, IdColumn):
            return self
        order = np.lexsort((-self.values, self.queries))
        lasts = np.cumsum(counts) - counts + np.minimum(counts, depth) - 1
        keep = self.values >= self.values[order[lasts]][self.queries]
        return replace(
            self, queries=self.queries[keep], items=self.items.where(keep), values=self.values[keep]
        )


def some_of(keys: Keys) -> str:
    """Returns the first three ids as a phrase for a message."""
    return listed((keys.rows if isinstance(keys, RowNumbers) else keys.texts)[:3].tolist())
