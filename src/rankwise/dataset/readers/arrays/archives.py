"""Files that hold several named arrays: .npz, HDF5, .mat and safetensors."""

import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import Array
from rankwise.data.rows import Rows
from rankwise.dataset.readers.arrays.binary import npy_header, refuse_pickled
from rankwise.dataset.readers.arrays.matlab import matlab_arrays, matlab_shape
from rankwise.dataset.readers.arrays.tensors import tensor_arrays
from rankwise.dataset.readers.opening import reading
from rankwise.dataset.readers.stored_rows import SlicedRows, StoredArray
from rankwise.dataset.readers.tables import names
from rankwise.errors import InputError, needs_extra, unknown
from rankwise.limits import MAX_LOADED_BYTES, refuse_past


class Archive:
    def __init__(self, path: Path, kind: str) -> None:
        self.path, self._kind = path, kind
        self.arrays = _LISTERS[kind](path)

    def find(self, *wanted: str) -> str | None:
        """The first of these keys that the archive has, in any letter case."""
        keys = {names.plain(key): key for key in self.arrays}
        found = (name if name in self.arrays else keys.get(names.plain(name)) for name in wanted)
        return next((key for key in found if key is not None), None)

    def attribute(self, name: str) -> str:
        """An attribute of an HDF5 file as text; empty if there is none."""
        if self._kind != "hdf5":
            return ""
        with reading(self.path, "HDF5"), _open_hdf5(self.path) as file:
            value = file.attrs.get(name, "")
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)

    def key(self, name: str) -> str:
        found = self.find(name)
        if found is None:
            raise InputError(f"{self.path}: {unknown('array', name, self.arrays)}")
        return found


def _npz_arrays(path: Path) -> dict[str, StoredArray]:
    with reading(path, "an .npz archive"), zipfile.ZipFile(path) as archive:
        entries = (name for name in archive.namelist() if name.endswith(".npy"))
        return {name.removesuffix(".npy"): _NpzArray(path, archive, name) for name in entries}


class _NpzArray(StoredArray):
    def __init__(self, path: Path, archive: zipfile.ZipFile, entry: str) -> None:
        self.path, self.source = path.absolute(), f"{path}:{entry.removesuffix('.npy')}"
        self._entry, self._size = entry, archive.getinfo(entry).file_size
        with archive.open(entry) as file:
            self._header = npy_header(file, self.source)
        self.shape, self.dtype = self._header.shape, self._header.dtype
        if not self.dtype.hasobject:
            self._header.check_size(self._size, self.source)

    def values(self) -> Array:
        refuse_pickled(self._header, self.source)
        refuse_past(MAX_LOADED_BYTES, self._size, "bytes to read whole", self.source)
        with reading(self.source, "a NumPy array"), zipfile.ZipFile(self.path) as archive:
            return self._header.view(archive.read(self._entry))


def _open_hdf5(path: Path) -> Any:
    with needs_extra("formats", f"Reading {path}"):
        import h5py

    try:
        return h5py.File(path, "r", locking=False)
    except OSError:  # HDF5 refuses a file that this process already has open with other locking.
        return h5py.File(path, "r")


def _hdf5_arrays(path: Path) -> dict[str, StoredArray]:
    nodes: dict[str, Any] = {}
    with reading(path, "HDF5"), _open_hdf5(path) as file:
        file.visititems(nodes.__setitem__)
        datasets = (key for key, node in nodes.items() if getattr(node, "shape", None) is not None)
        return {key: _Hdf5Array(path, key, nodes[key]) for key in datasets}


class _Hdf5Array(StoredArray):
    def __init__(self, path: Path, key: str, node: Any) -> None:
        self.path, self.source, self._key = path.absolute(), f"{path}:{key}", key
        self.shape, self.dtype, self._size = node.shape, node.dtype, node.nbytes
        # MATLAB stores its arrays by column, so HDF5 sees their axes reversed.
        self._is_matlab = "MATLAB_class" in node.attrs
        if self._is_matlab:
            self.shape = matlab_shape(node.shape[::-1])
        if node.chunks:
            chunks = math.prod(-(-size // chunk) for size, chunk in zip(node.shape, node.chunks, strict=True))
            self._is_written = node.id.get_num_chunks() >= chunks
        else:  # Values kept in other files are not followed.
            self._is_written = not node.external and node.id.get_storage_size() >= node.nbytes

    def _check_written(self) -> None:
        if not self._is_written:
            raise InputError(
                f"{self.source} promises the shape {self.shape}, but the file does not hold "
                "all its values. Write it again."
            )

    def values(self) -> Array:
        self._check_written()
        refuse_past(MAX_LOADED_BYTES, self._size, "bytes to read whole", self.source)
        return self.part(())

    def part(self, rows: slice | tuple[()]) -> Array:
        with reading(self.source, "HDF5"), _open_hdf5(self.path) as file:
            if self._is_matlab:
                part = (
                    file[self._key][()] if len(self.shape) == 1 or rows == () else file[self._key][..., rows]
                )
                return np.asarray(part).T.reshape(-1, *self.shape[1:])
            return np.asarray(file[self._key][rows])

    def rows(self) -> Rows:
        self._check_written()
        return SlicedRows(self, self.part)


_LISTERS = {"npz": _npz_arrays, "hdf5": _hdf5_arrays, "mat": matlab_arrays, "safetensors": tensor_arrays}
