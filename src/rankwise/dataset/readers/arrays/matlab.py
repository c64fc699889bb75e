"""MATLAB's .mat files up to version 7, through SciPy. Version 7.3 is HDF5."""

from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import Array
from rankwise.dataset.readers.opening import reading
from rankwise.dataset.readers.stored_rows import StoredArray
from rankwise.errors import InputError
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
        self.path, self.source, self._key = path.absolute(), f"{path}:{key}", key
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
