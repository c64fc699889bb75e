"""word2vec's binary format: a line with the two sizes, then each word, a space and its float32 values."""

import mmap
import re
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rankwise.data.arrays import TEXT, Array, Ints
from rankwise.data.rows import ArrayRows, Rows
from rankwise.dataset.readers.opening import is_compressed, read_bytes, reading
from rankwise.dataset.readers.read_options import NO_IDS, Contents, ReadOptions
from rankwise.dataset.readers.stored_rows import StoredRows, check_shape
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.values import own_ids
from rankwise.errors import InputError
from rankwise.limits import MAX_FIELD_BYTES
from rankwise.wording import as_option


def word2vec_contents(path: Path, options: ReadOptions) -> Contents:
    with reading(path, "binary word2vec"), path.open("rb") as file:
        whole = read_bytes(path) if is_compressed(path) else None
        data = whole or mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        words, offsets, dim = _words(data, str(path))
    rows: Rows = _Word2vecRows(path, offsets, dim)
    if whole:
        rows = ArrayRows(_vectors(np.frombuffer(whole, np.uint8), offsets, dim), str(path))
    if not options.wants_ids:
        return Contents(rows, remarks=("binary word2vec",))
    table = InputTable(str(path), ("word",), [np.array(words, TEXT)])
    ids = own_ids(table, 0, f"Give {as_option('id_column', '')}{NO_IDS!r} to go by row numbers.")
    return Contents(rows, ids, remarks=("binary word2vec", "ids from its words"))


def _words(data: bytes | mmap.mmap, source: str) -> tuple[list[str], Ints, int]:
    """The words, where each one's vector starts, and the vectors' length."""
    at = data.find(b"\n") + 1
    count, dim = map(int, data[:at].split())
    check_shape((count, dim), source)
    words, offsets = [], []
    for _ in range(count):
        space = data.find(b" ", at, at + MAX_FIELD_BYTES)
        if space < 0 or space + 1 + 4 * dim > len(data):
            break
        words.append(data[at:space].lstrip(b"\n").decode(errors="backslashreplace"))
        offsets.append(space + 1)
        at = space + 1 + 4 * dim
    if len(words) < count or re.search(rb"\S", data[at : at + MAX_FIELD_BYTES]):
        raise InputError(
            f"{source} does not hold the {count:,} words with {dim:,} float32 values each that its first "
            "line promises. Save or copy it again."
        )
    return words, np.array(offsets), dim


def _vectors(data: Array, offsets: Ints, dim: int) -> Array:
    return np.asarray(sliding_window_view(data, 4 * dim)[offsets]).view("<f4")


class _Word2vecRows(StoredRows):
    def __init__(self, path: Path, offsets: Ints, dim: int) -> None:
        super().__init__(path, (len(offsets), dim), str(path))
        self._offsets = offsets

    def read(self, start: int, stop: int) -> Array:
        return self.take(np.arange(start, min(stop, self.n)))

    def take(self, rows: Ints) -> Array:
        with reading(self.source):
            return _vectors(np.memmap(self.paths[0], mode="r"), self._offsets[rows], self.dim)
