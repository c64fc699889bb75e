"""SciPy's sparse matrices, which stay sparse."""

import math
import warnings
from functools import partial
from pathlib import Path
from typing import Any

from rankwise.data.arrays import numeric
from rankwise.data.blocks import Sparse
from rankwise.data.rows import CompactRows, Rows
from rankwise.dataset.readers.arrays.archives import Archive
from rankwise.dataset.readers.opening import reading
from rankwise.dataset.readers.stored_rows import LoadedRows, check_shape
from rankwise.errors import InputError


def is_sparse(source: object) -> bool:
    return hasattr(source, "tocsr") and hasattr(source, "nnz")


def holds_sparse(archive: Archive) -> bool:
    return {"format", "shape", "data"} <= archive.arrays.keys()


class SparseRows(CompactRows):
    def __init__(self, matrix: Any, source: str) -> None:
        if matrix.ndim == 1:
            matrix = matrix.reshape((1, -1))
        check_shape(matrix.shape, source, is_dense=False)
        matrix = matrix.tocsr()
        numeric(matrix.data, source)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()  # The caller's own stays as it is.
            matrix.sum_duplicates()
        rows = Sparse(matrix.indptr, matrix.indices, matrix.data, matrix.shape[1])
        super().__init__(rows.with_values(rows.values), source)


def stored_sparse_rows(archive: Archive) -> Rows:
    """The rows of a file that `scipy.sparse.save_npz` wrote."""
    source, shape = str(archive.path), archive.arrays["shape"].values()
    if shape.shape != (2,) or shape.dtype.kind not in "iu" or shape.min() < 0:
        raise InputError(f"{source} is not a sparse matrix with one row an item.")
    stored = sum(math.prod(array.shape) for array in archive.arrays.values())
    if shape[0] > 1_000_000 + 100 * stored:
        raise InputError(f"{source} promises {shape[0]:,} rows, but holds values for hardly any.")
    load = partial(_load, archive.path.absolute(), source)
    return LoadedRows(archive.path, tuple(shape.tolist()), source, load, is_dense=False)


def _load(path: Path, source: str) -> Rows:
    from scipy.sparse import load_npz

    with reading(source, "a sparse matrix"), warnings.catch_warnings(action="ignore"):
        matrix = load_npz(path)
        if hasattr(matrix, "check_format"):  # SciPy's compiled code trusts the indices.
            matrix.check_format(full_check=True)
        return SparseRows(matrix, source)
