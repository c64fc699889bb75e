"""Files that hold several named arrays: .npz, HDF5, .mat and safetensors."""

import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import Array
from rankwise.data.rows import Rows
from rankwise.dataset.readers.arrays.binary import npy_header, refuse_pickled
from rankwise.dataset.readers.opening import reading
from rankwise.dataset.readers.stored_rows import SlicedRows, StoredArray
from rankwise.dataset.readers.tables import names
from rankwise.errors import InputError, needs_extra, unknown
from rankwise.limits import MAX_LOADED_BYTES, refuse_past

_NOT_NUMBERS = ("char", "cell", "struct", "object", "function", "opaque", "unknown")


def matlab_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape with one axis for a row or a column, since MATLAB's arrays have at least two."""
    return (shape[0] * shape[1],) if len(shape) == 2 and 1 in shape else shape


def matlab_arrays(path: Path) -> dict[str, StoredArray]:
    from scipy.io import whosmat

    with reading(path, "a MATLAB file"):
        return {key: MatlabArray(path, key, shape, kind) for key, shape, kind in whosmat(str(path))}


class MatlabArray(StoredArray):
    def __init__(self, path: Path, key: str, shape: tuple[int, ...], kind: str) -> None:
        super().__init__(path, key)
        self.is_sparse = kind == "sparse"
        self.shape = shape if self.is_sparse else matlab_shape(shape)
        self.dtype = np.dtype(object if kind in _NOT_NUMBERS else np.float64)

    def load(self) -> Any:
        """The array, or SciPy's sparse matrix."""
        from scipy.io import loadmat

        if not self.is_sparse:
            refuse_past(MAX_LOADED_BYTES, int(np.prod(self.shape)), "values to read whole", self.source)
        with reading(self.source, "a MATLAB array"):
            loaded = loadmat(str(self.path), variable_names=[self._key], squeeze_me=True)[self._key]
            if hasattr(loaded, "check_format"):  # SciPy's compiled code trusts the indices.
                loaded.check_format(full_check=True)
                return loaded
            array = np.reshape(loaded, self.shape)
        if array.dtype.kind in "cV":
            raise InputError(f"{self.source} is a struct or complex. Save a plain matrix of real numbers.")
        return array

    def values(self) -> Array:
        loaded = self.load()
        if not isinstance(loaded, np.ndarray):
            raise InputError(f"{self.source} is sparse, which only vectors may be. Save it with full().")
        return loaded


_TYPES = {
    **{f"{kind}{8 * size}": f"{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)},
    **{"F16": "f2", "F32": "f4", "F64": "f8", "BOOL": "?"},
    "BF16": "f4",  # NumPy lacks it, and float32 holds each of its values exactly.
}


def _open(path: Path) -> Any:
    with needs_extra("formats", f"Reading {path}"):
        import ml_dtypes  # noqa: F401  (It teaches NumPy bfloat16.)
        import safetensors

    opener: Any = safetensors.safe_open
    return opener(str(path), "numpy")


def tensor_arrays(path: Path) -> dict[str, StoredArray]:
    with reading(path, "safetensors"), _open(path) as file:
        keys = file.keys()
        return {key: _Tensor(path, key, file.get_slice(key)) for key in keys}


class _Tensor(StoredArray):
    def __init__(self, path: Path, key: str, tensor: Any) -> None:
        super().__init__(path, key)
        self.shape = tuple(tensor.get_shape())
        self._type = tensor.get_dtype()
        self.dtype = np.dtype(_TYPES.get(self._type, "V"))

    def values(self) -> Array:
        size = int(np.prod(self.shape)) * self.dtype.itemsize
        refuse_past(MAX_LOADED_BYTES, size, "bytes to read whole", self.source)
        return self.part(None)

    def part(self, rows: slice | None) -> Array:
        if self._type not in _TYPES:
            raise InputError(f"{self.source} has the type {self._type}, which is not read. Save it as F16.")
        if rows is not None:
            start, stop, _ = rows.indices(self.shape[0])
            if start >= stop:
                return np.empty((0, *self.shape[1:]), self.dtype)
        with reading(self.source, "safetensors"), _open(self.path) as file:
            values = file.get_tensor(self._key) if rows is None else file.get_slice(self._key)[start:stop]
            return np.asarray(values).astype(self.dtype, copy=False)

    def rows(self) -> Rows:
        return SlicedRows(self, self.part)


class Archive:
    def __init__(self, path: Path, kind: str) -> None:
        self.path = path
        self._kind = kind
        self.arrays = _LISTERS[kind](path)

    def find(self, *candidates: str) -> str | None:
        """The first of these keys that the archive has, in any letter case."""
        keys = {names.plain(key): key for key in self.arrays}
        matches = (name if name in self.arrays else keys.get(names.plain(name)) for name in candidates)
        return next((key for key in matches if key is not None), None)

    def attribute(self, name: str) -> str:
        """An attribute of an HDF5 file as text; empty if there is none."""
        if self._kind != "hdf5":
            return ""
        with reading(self.path, "HDF5"), _open_hdf5(self.path) as file:
            value = file.attrs.get(name, "")
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)

    def key(self, name: str) -> str:
        key = self.find(name)
        if key is None:
            raise InputError(f"{self.path}: {unknown('array', name, self.arrays)}")
        return key


def _npz_arrays(path: Path) -> dict[str, StoredArray]:
    with reading(path, "an .npz archive"), zipfile.ZipFile(path) as archive:
        entries = (name for name in archive.namelist() if name.endswith(".npy"))
        return {name.removesuffix(".npy"): _NpzArray(path, archive, name) for name in entries}


class _NpzArray(StoredArray):
    def __init__(self, path: Path, archive: zipfile.ZipFile, entry: str) -> None:
        super().__init__(path, entry.removesuffix(".npy"))
        self._entry = entry
        self._size = archive.getinfo(entry).file_size
        with archive.open(entry) as file:
            self._header = npy_header(file, self.source)
        self.shape = self._header.shape
        self.dtype = self._header.dtype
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
        super().__init__(path, key)
        self.shape = node.shape
        self.dtype = node.dtype
        self._size = node.nbytes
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
