"""Sparse rows from formats that do not record their width, such as libsvm."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rankwise.data.collection import Collection
from rankwise.dataset.readers.arrays.sparse import SparseRows


class OpenWidthRows(SparseRows):
    """Rows that span just the indices in use, so another file of the same space may span others."""

    def __init__(self, as_indexed: Any, source: str, span: range | None = None) -> None:
        """Column i of the CSR matrix `as_indexed` is the file's index i."""
        self.as_indexed, self.span = as_indexed, span or range(as_indexed.shape[1])
        parts = (as_indexed.data, as_indexed.indices - self.span.start, as_indexed.indptr)
        super().__init__(type(as_indexed)(parts, (as_indexed.shape[0], len(self.span)), copy=True), source)


def stacked_open(parts: Sequence[OpenWidthRows], source: str) -> OpenWidthRows:
    """The rows of several files, one below the other."""
    from scipy.sparse import csr_array, vstack

    span, matrices = _common_span(parts), (part.as_indexed for part in parts)
    widened = [csr_array((one.data, one.indices, one.indptr), (one.shape[0], span.stop)) for one in matrices]
    return OpenWidthRows(vstack(widened, format="csr"), source, span)


def _common_span(rows: Sequence[OpenWidthRows]) -> range:
    return range(min(one.span.start for one in rows), max(one.span.stop for one in rows))


def in_one_space(collections: Sequence[Collection]) -> list[Collection]:
    """The collections, made to span the same indices if all have an open width."""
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
