"""SciPy's sparse matrices, which stay sparse."""

import io
import math
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import numeric
from rankwise.data.blocks import Sparse
from rankwise.data.collection import Collection
from rankwise.data.rows import ArrayRows, CompactRows, Rows
from rankwise.dataset.readers.arrays.archives import Archive
from rankwise.dataset.readers.decoding import first_lines
from rankwise.dataset.readers.opening import reading
from rankwise.dataset.readers.read_options import Contents
from rankwise.dataset.readers.stored_rows import LoadedRows, check_shape
from rankwise.dataset.readers.tables import cells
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
    source = str(archive.path)
    shape = archive.arrays["shape"].values()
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


class OpenWidthRows(SparseRows):
    """Sparse rows from a file that states no width, so their columns are the range of indices in use."""

    def __init__(self, as_indexed: Any, source: str, span: range | None = None) -> None:
        """Column i of the CSR matrix `as_indexed` is the file's index i."""
        self.as_indexed = as_indexed
        self.span = span or range(as_indexed.shape[1])
        parts = (as_indexed.data, as_indexed.indices - self.span.start, as_indexed.indptr)
        super().__init__(type(as_indexed)(parts, (as_indexed.shape[0], len(self.span)), copy=True), source)


def stack_open_width(parts: Sequence[OpenWidthRows], source: str) -> OpenWidthRows:
    """The rows of several files, one below the other."""
    from scipy.sparse import csr_array, vstack

    span = _common_span(parts)
    matrices = (part.as_indexed for part in parts)
    widened = [csr_array((one.data, one.indices, one.indptr), (one.shape[0], span.stop)) for one in matrices]
    return OpenWidthRows(vstack(widened, format="csr"), source, span)


def _common_span(rows: Sequence[OpenWidthRows]) -> range:
    return range(min(one.span.start for one in rows), max(one.span.stop for one in rows))


def in_one_space(collections: Sequence[Collection]) -> list[Collection]:
    """The collections, widened to the same columns if all are sparse and state no width."""
    rows = [each.rows for each in collections if isinstance(each.rows, OpenWidthRows)]
    if len(rows) < len(collections) or len({one.span for one in rows}) < 2:
        return list(collections)
    span = _common_span(rows)
    return [
        replace(
            each,
            rows=OpenWidthRows(one.as_indexed, one.source, span),
            description=each.description.replace(f"× {one.dim:,}", f"× {len(span):,}", 1),
        )
        for each, one in zip(collections, rows, strict=True)
    ]


_LINE = re.compile(r"([-+\d.,eE]+[ \t]+)?(qid:\d+[ \t]+)?\d+:[-+\d.eE]+([ \t]+\d+:|[ \t]*(#|$))")


def is_libsvm(text: str) -> bool:
    # A row of zeros is only its label.
    filled = [line for line in first_lines(text, 20) if not cells.is_number(line.partition("#")[0].strip())]
    return bool(filled) and 2 * sum(bool(_LINE.match(line)) for line in filled) > len(filled)


def libsvm_contents(source: str, text: str) -> Contents:
    from sklearn.datasets import load_svmlight_file

    with reading(source, "libsvm lines (`label index:value …`, with rising indices)"):
        matrix, targets = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True, multilabel=True)
    if (faults := np.flatnonzero(~np.isfinite(matrix.data))).size:
        row = np.searchsorted(matrix.indptr, faults[0], side="right") - 1
        raise InputError(f"{source}, row {row} (counted from 0) has a NaN or infinite value. Fix or drop it.")
    first = int(matrix.indices.min(initial=1))
    rows = OpenWidthRows(matrix, source, range(first, matrix.shape[1]))
    remarks = ("sparse", f"libsvm lines with indices from {first}")
    if not all(len(target) == 1 and target[0].is_integer() for target in targets):
        return Contents(rows, remarks=(*remarks, "their targets left out"))
    labels = cells.as_text(np.array(targets)[:, 0])
    return Contents(rows, labels=labels, remarks=(*remarks, "labels from column 1"))


def is_matrix_market(text: str) -> bool:
    return text[:14].lower() == "%%matrixmarket"


def matrix_market_contents(source: str, text: str) -> Contents:
    from scipy.io import mminfo, mmread

    data = f"%%MatrixMarket{text[14:]}\n".encode()
    with reading(source, "a Matrix Market file"), warnings.catch_warnings(action="ignore"):
        n_rows, _, n_entries, *_ = mminfo(io.BytesIO(data))
        if n_entries > len(data) or n_rows > 1_000_000 + 100 * n_entries:
            raise InputError(f"{source} promises more rows or values than it holds.")
        matrix = mmread(io.BytesIO(data))
    if is_sparse(matrix):
        return Contents(SparseRows(matrix, source), remarks=("sparse",))
    check_shape(matrix.shape, source)
    return Contents(ArrayRows(numeric(matrix, source), source))
