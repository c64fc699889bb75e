"""Formats that are a header and then plain numbers: .npy, IDX, .fvecs, .fbin and their kin."""

import math
import warnings
from dataclasses import dataclass
from io import BufferedIOBase, BytesIO
from pathlib import Path
from types import EllipsisType
from typing import IO, Any

import numpy as np

from rankwise.data.arrays import Array, Ints
from rankwise.data.rows import Rows
from rankwise.dataset.readers.opening import (
    is_compressed,
    pieces_of,
    read_bytes,
    reading,
    suffix_of,
    unpacked,
)
from rankwise.dataset.readers.stored_rows import StoredArray, StoredRows, flattened
from rankwise.errors import InputError
from rankwise.limits import MAX_DIMENSIONS, refuse_past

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
    """These formats have no header: each vector comes after its length, as a 32-bit integer."""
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
        self.path, self.source, self._kind = path.absolute(), str(path), kind
        with unpacked(path) as stream:
            file, self._is_compressed = BytesIO(stream.read(_HEADER_BYTES)), is_compressed(path)
            size = sum(map(len, pieces_of(path))) if self._is_compressed else path.stat().st_size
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
        self.shape, self.dtype = self._header.shape + element.shape, element.base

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
