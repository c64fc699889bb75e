"""Files that hold several named arrays: .npz and HDF5."""

import math
import zipfile
from abc import ABC, abstractmethod
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import Array
from rankwise.data.rows import ArrayRows, Rows
from rankwise.errors import InputError, needs_extra, unknown
from rankwise.io.arrays.binary import ArrayHeader, npy_header, refuse_pickled
from rankwise.io.arrays.stored_rows import LoadedRows, StoredRows, flattened
from rankwise.io.opening import reading
from rankwise.io.tables import names
from rankwise.limits import MAX_LOADED_BYTES, refuse_past


class Archive(ABC):
    path: Path
    shapes: dict[str, tuple[int, ...]]
    dtypes: dict[str, np.dtype[Any]]

    @abstractmethod
    def array(self, key: str) -> Array: ...

    @abstractmethod
    def rows(self, key: str) -> Rows: ...

    def source(self, key: str) -> str:
        return f"{self.path}:{key}"

    def find(self, *wanted: str) -> str | None:
        """The first of these keys that it has, in any letter case."""
        keys = {names.plain(key): key for key in self.shapes}
        found = (name if name in self.shapes else keys.get(names.plain(name)) for name in wanted)
        return next((key for key in found if key is not None), None)

    def key(self, name: str) -> str:
        found = self.find(name)
        if found is None:
            raise InputError(f"{self.path}: {unknown('array', name, self.shapes)}")
        return found


def open_archive(path: Path, kind: str) -> Archive:
    return Npz(path) if kind == "npz" else Hdf5(path)


class Npz(Archive):
    def __init__(self, path: Path) -> None:
        self.path, self._absolute = path, path.absolute()
        self._headers: dict[str, ArrayHeader] = {}
        with reading(path, "an .npz archive"), zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                if entry.filename.endswith(".npy"):
                    key = entry.filename.removesuffix(".npy")
                    with archive.open(entry) as file:
                        self._headers[key] = header = npy_header(file, self.source(key))
                    if not header.dtype.hasobject:
                        header.check_size(entry.file_size, self.source(key))
        self.shapes = {key: header.shape for key, header in self._headers.items()}
        self.dtypes = {key: header.dtype for key, header in self._headers.items()}

    def array(self, key: str) -> Array:
        refuse_pickled(self._headers[key], self.source(key))
        with reading(self.source(key), "a NumPy array"), zipfile.ZipFile(self._absolute) as archive:
            size = archive.getinfo(f"{key}.npy").file_size
            refuse_past(MAX_LOADED_BYTES, size, "bytes to read whole", self.source(key))
            return self._headers[key].view(archive.read(f"{key}.npy"))

    def rows(self, key: str) -> Rows:
        refuse_pickled(self._headers[key], self.source(key))
        return LoadedRows(self.path, self.shapes[key], self.source(key), partial(self._load, key))

    def _load(self, key: str) -> Rows:
        return ArrayRows(flattened(self.array(key)), self.source(key))


def _open_hdf5(path: Path) -> Any:
    with needs_extra("formats", f"Reading {path}"):
        import h5py

    return h5py.File(path, "r", locking=False)


class Hdf5(Archive):
    def __init__(self, path: Path) -> None:
        self.path, self.shapes, self.dtypes = path, {}, {}
        self._unwritten: set[str] = set()
        with reading(path, "HDF5"), _open_hdf5(path) as file:
            file.visititems(self._enter)

    def _enter(self, key: str, node: Any) -> None:
        if getattr(node, "shape", None) is None:
            return
        self.shapes[key], self.dtypes[key] = node.shape, node.dtype
        if node.chunks:
            chunks = math.prod(-(-size // chunk) for size, chunk in zip(node.shape, node.chunks, strict=True))
            written = node.id.get_num_chunks() >= chunks
        else:  # Values kept in other files are not followed.
            written = not node.external and node.id.get_storage_size() >= node.nbytes
        if not written:
            self._unwritten.add(key)

    def _check_written(self, key: str) -> None:
        if key in self._unwritten:
            raise InputError(
                f"{self.source(key)} promises the shape {self.shapes[key]}, but the file does not hold "
                "all its values. Write it again."
            )

    def array(self, key: str) -> Array:
        self._check_written(key)
        with reading(self.source(key), "HDF5"), _open_hdf5(self.path) as file:
            refuse_past(MAX_LOADED_BYTES, file[key].nbytes, "bytes to read whole", self.source(key))
            return np.asarray(file[key][()])

    def rows(self, key: str) -> Rows:
        self._check_written(key)
        return _Hdf5Rows(self, key)


class _Hdf5Rows(StoredRows):
    def __init__(self, archive: Hdf5, key: str) -> None:
        super().__init__(archive.path, archive.shapes[key], archive.source(key))
        self._key = key

    def read(self, start: int, stop: int) -> Array:
        with reading(self.source, "HDF5"), _open_hdf5(self.paths[0]) as file:
            return flattened(file[self._key][start:stop])
