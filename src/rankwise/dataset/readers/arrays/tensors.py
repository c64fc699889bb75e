"""safetensors files, through the safetensors library."""

from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import Array
from rankwise.data.rows import Rows
from rankwise.dataset.readers.opening import reading
from rankwise.dataset.readers.stored_rows import SlicedRows, StoredArray
from rankwise.errors import InputError, needs_extra
from rankwise.limits import MAX_LOADED_BYTES, refuse_past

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
        self.path, self.source, self._key = path.absolute(), f"{path}:{key}", key
        self.shape, self._type = tuple(tensor.get_shape()), tensor.get_dtype()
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
