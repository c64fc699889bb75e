"""Formats that are a header and then plain numbers: .npy, IDX, .fvecs, .fbin and their kin."""

import math
import mmap
import re
import warnings
from dataclasses import dataclass
from io import BufferedIOBase, BytesIO
from pathlib import Path
from types import EllipsisType
from typing import IO, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rankwise.data.arrays import TEXT, Array, Ints
from rankwise.data.rows import ArrayRows, Rows
from rankwise.dataset.readers.opening import (
    is_compressed,
    read_bytes,
    read_chunks,
    reading,
    suffix_of,
    unpacked,
)
from rankwise.dataset.readers.read_options import NO_IDS, Contents, ReadOptions
from rankwise.dataset.readers.stored_rows import StoredArray, StoredRows, check_shape, flattened
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.table import unique_ids
from rankwise.errors import InputError
from rankwise.limits import MAX_DIMENSIONS, MAX_FIELD_BYTES, refuse_past
from rankwise.wording import as_option

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_VECS_TYPES = {".fvecs": "<f4", ".bvecs": "u1", ".ivecs": "<i4"}
_BIN_TYPES = {".fbin": "<f4", ".f16bin": "<f2", ".u8bin": "u1", ".i8bin": "i1", ".ibin": "<i4"}
_HEADER_BYTES = 1 << 16


@dataclass(frozen=True)
class ArrayHeader:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    offset: int
    fortran: bool = False

    def check_size(self, size: int, source: str) -> None:
        promised = self.offset + math.prod(self.shape) * self.dtype.itemsize
        if min(self.shape, default=0) < 0 or not self.dtype.itemsize:
            raise InputError(f"{source} has a damaged header. Save it again.")
        if promised != size:
            cause = "It is cut short" if promised > size else "More was written to it after the array"
            raise InputError(
                f"{source}: its header promises {promised:,} bytes for the shape {self.shape}, but it "
                f"holds {size:,}. {cause}: save or copy it again."
            )

    def view(self, buffer: bytes | Array) -> Array:
        return np.ndarray(self.shape, self.dtype, buffer, self.offset, order="F" if self.fortran else "C")


def npy_header(file: IO[bytes] | BufferedIOBase, source: str) -> ArrayHeader:
    with reading(source, "a NumPy array"), warnings.catch_warnings(action="ignore"):
        npy: Any = np.lib.format
        read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, fortran, dtype = read(file)
    return ArrayHeader(shape, dtype, file.tell(), fortran)


def refuse_pickled(header: ArrayHeader, source: str) -> None:
    if header.dtype.hasobject:
        raise InputError(
            f"{source} holds pickled Python objects, which could run code and are never loaded. "
            "Save a plain array: array.astype(float) for vectors, array.astype(str) for ids or labels."
        )


def _idx_header(file: BufferedIOBase) -> ArrayHeader:
    _, _, kind, axes = file.read(4)
    shape = np.frombuffer(file.read(4 * axes), ">u4", count=axes)
    return ArrayHeader(tuple(shape.tolist()), np.dtype(_IDX_TYPES[kind]), file.tell())


def _vecs_header(start: bytes, size: int, path: Path) -> ArrayHeader:
    """The layout of an .fvecs, .bvecs or .ivecs file, in which each vector follows its int32 length."""
    dim = int.from_bytes(start, "little", signed=True)
    if len(start) < 4 or dim <= 0:
        raise InputError(f"{path} is empty, or does not start with the length of its first vector.")
    refuse_past(MAX_DIMENSIONS, dim, "dimensions", str(path))
    record = np.dtype([("dim", "<i4"), ("vector", _VECS_TYPES[suffix_of(path)], (dim,))])
    if size % record.itemsize:
        raise InputError(
            f"{path} ends within row {size // record.itemsize} (counted from 0), for vectors of {dim:,} "
            "numbers. It is cut short, or its vectors differ in length."
        )
    return ArrayHeader((size // record.itemsize,), record, 0)


def _bin_header(start: bytes, path: Path) -> ArrayHeader:
    """The header of big-ann-benchmarks and DiskANN: the numbers of rows and of dimensions."""
    shape = np.frombuffer(start, "<u4", count=2)
    return ArrayHeader(tuple(shape.tolist()), np.dtype(_BIN_TYPES[suffix_of(path)]), shape.nbytes)


class BinaryFile(StoredArray):
    """A file with one array, which is memory-mapped unless it is compressed."""

    def __init__(self, path: Path, kind: str) -> None:
        super().__init__(path)
        self._kind = kind
        with unpacked(path) as stream:
            file = BytesIO(stream.read(_HEADER_BYTES))
            self._is_compressed = is_compressed(path)
            size = sum(map(len, read_chunks(path))) if self._is_compressed else path.stat().st_size
            if kind == "vecs":
                self._header = _vecs_header(file.read(4), size, path)
            elif kind == "bin":
                self._header = _bin_header(file.read(8), path)
                if suffix_of(path) == ".ibin" and size == 8 + 8 * math.prod(self._header.shape):
                    size = 8 + (size - 8) // 2  # In a ground truth, the distances follow the neighbours.
            else:
                self._header = npy_header(file, self.source) if kind == "npy" else _idx_header(file)
        refuse_pickled(self._header, self.source)
        self._header.check_size(size, self.source)
        element = self._header.dtype["vector"] if kind == "vecs" else self._header.dtype
        self.shape = self._header.shape + element.shape
        self.dtype = element.base

    def values(self, rows: slice | Ints | EllipsisType = ...) -> Array:
        with reading(self.source):
            stored = self._header.view(
                read_bytes(self.path) if self._is_compressed else np.memmap(self.path, mode="r")
            )
        if self._kind != "vecs":
            return stored[rows]
        records = stored[rows]
        wrong = np.flatnonzero(records["dim"] != self.shape[1])
        if wrong.size:
            raise InputError(
                f"{self.source}: row {np.arange(len(stored))[rows][wrong[0]]} (counted from 0) says it has "
                f"{records['dim'][wrong[0]]:,} numbers, but the first has {self.shape[1]:,}."
            )
        return records["vector"]

    def rows(self) -> Rows:
        return super().rows() if self._is_compressed else _MappedRows(self)


class _MappedRows(StoredRows):
    def __init__(self, file: BinaryFile) -> None:
        super().__init__(file.path, file.shape, file.source)
        self._file = file

    def read(self, start: int, stop: int) -> Array:
        return flattened(self._file.values(slice(start, stop)))

    def take(self, rows: Ints) -> Array:
        return flattened(self._file.values(rows))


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
    ids = unique_ids(table, 0, f"Give {as_option('id_column', '')}{NO_IDS!r} to go by row numbers.")
    return Contents(rows, ids, remarks=("binary word2vec", "ids from its words"))


def _words(data: bytes | mmap.mmap, source: str) -> tuple[list[str], Ints, int]:
    """The words, where each one's vector starts, and the vectors' length."""
    at = data.find(b"\n") + 1
    count, dim = map(int, data[:at].split())
    check_shape((count, dim), source)
    words = []
    offsets = []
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
