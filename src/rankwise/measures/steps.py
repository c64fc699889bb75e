"""Steps change vectors before a measure sees them. Whatever they fit, they fit on the collection.

Each maps a row by itself, in a fixed order of operations, so that identical rows stay identical.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from rankwise.compute import kernels
from rankwise.compute.kernels.operations import DOT
from rankwise.data.arrays import Array, Floats
from rankwise.data.blocks import Bits, Block, Form, Sparse, dense
from rankwise.errors import InputError, Note
from rankwise.limits import MAX_COVARIANCE_DIMENSIONS, refuse_past
from rankwise.measures.bases import rescaled, rescaled_sparse
from rankwise.measures.parameters import Parameter, count, text
from rankwise.storage import load_model, load_numbers


def _are_bytes(values: Array, signed: bool) -> Array:
    least = -128 if signed else 0
    are_bytes: Array = (values >= least) & (values <= least + 255) & (values == np.rint(values))
    return are_bytes


def unpacked(block: Block, signed: bool) -> Bits:
    """Returns the bytes as bits. `signed` adds 128 first, as int8 always does and uint8 never."""
    values = dense(block)
    if values.dtype == np.int8:
        values = values.view(np.uint8) ^ 128
    elif values.dtype != np.uint8:
        if not (are_bytes := _are_bytes(values, signed)).all():
            raise InputError(
                f"@bits unpacks bytes, from 0 to 255 or from -128 to 127, but the vectors hold "
                f"{values[~are_bytes][0]:g}. To make bits of other numbers, use @binary."
            )
        values = (values + 128 if signed else values).astype(np.uint8)
    return Bits(values, 8 * values.shape[1])


def look_packed(sample: Array) -> bool:
    """Returns whether some rows, in their stored type, could be packed bits."""
    low = float(sample.min())
    high = float(sample.max())
    if sample.dtype in (np.uint8, np.int8):
        return low < 0 or high > 1
    return high - low >= 128 and bool(_are_bytes(sample.astype(np.float64), low < 0).all())


def packed_bits_note(name: str) -> Note:
    return Note(
        "packed_bits",
        f"{name} compares whole bytes here. If each byte packs 8 bits, as in binary embeddings, "
        f"use {name}@bits.",
    )


@dataclass(frozen=True)
class Columns:
    n: int
    dim: int
    blocks: Callable[[], Iterator[Floats]]
    """Of a fixed size, so that sums round alike whatever the memory budget or the file's format."""
    are_bits: bool = False

    @cached_property
    def range(self) -> tuple[Floats, Floats]:
        low = np.full(self.dim, np.inf)
        high = np.full(self.dim, -np.inf)
        for block in self.blocks():
            low = np.minimum(low, block.min(axis=0))
            high = np.maximum(high, block.max(axis=0))
        return low, high

    @cached_property
    def mean(self) -> Floats:
        # Summed from the least value, a constant column's mean is exactly that value.
        low = self.range[0]
        return low + self._average(lambda block: (block - low).sum(axis=0), self.n)

    @cached_property
    def deviation(self) -> Floats:
        # In units of a power of two near each column's range, which rounds nothing, no square is lost.
        _, units = np.frexp(self.range[1] - self.range[0])
        variance = self._average(
            lambda block: np.square(np.ldexp(block - self.mean, -units)).sum(axis=0), self.n
        )
        deviation: Floats = np.ldexp(np.sqrt(variance), units)
        return deviation

    @cached_property
    def covariance(self) -> Floats:
        refuse_past(
            MAX_COVARIANCE_DIMENSIONS, self.dim, "dimensions", "The covariance for @pca or mahalanobis"
        )

        if 0 < (self.range[1] - self.range[0]).max() < 1e-150:
            raise InputError("The values are too small for their covariance to fit in float64. Scale them.")

        def products(block: Floats) -> Floats:
            centred = block - self.mean
            return centred.T @ centred

        return self._average(products, max(1, self.n - 1))

    def _average(self, total_of: Callable[[Floats], Floats], divisor: int) -> Floats:
        average: Floats = np.asarray(sum(map(total_of, self.blocks()))) / divisor
        if not np.isfinite(average).all():
            raise InputError(
                "The values are too large for their mean or variance to fit in float64. Scale them."
            )
        return average


@dataclass(frozen=True)
class Transform:
    """A fitted step."""

    apply: Callable[[Any], Block]
    """Takes dense float64, or a block in one of its step's `forms`."""
    dim: int | None = None
    """The width that it gives, if that changes."""
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Suffix:
    """The declaration of anything that may follow an @ in a spec."""

    name: str
    meaning: str
    parameters: tuple[Parameter, ...] = ()
    items_only: bool = False


@dataclass(frozen=True, kw_only=True)
class Step(Suffix):
    fit: Callable[..., Transform]
    """Takes the collection's `Columns`, then the parameters by name."""
    bits: int | None = None
    """What it leaves of a coordinate's storage: at most so many bits, or a fresh float32 for 32."""
    refuses_zero_rows: bool = False
    forms: Mapping[Form, Form] = field(default_factory=dict, compare=False)
    """The forms that it takes as they are stored, with what it makes of each. Any other becomes dense."""


def _fixed(apply: Callable[[Any], Block]) -> Callable[[Columns], Transform]:
    return lambda columns: Transform(apply)


def _unit(values: Floats | Sparse) -> Block:
    if isinstance(values, Sparse):
        rows = values.with_values(rescaled_sparse(values))
        return rows.with_values(rows.values / np.sqrt(kernels.sparse.squared_norms(rows))[rows.owners])
    values = rescaled(values)
    norms = np.sqrt(kernels.tiles.squared_norms(values))[:, None]
    return values / np.where(norms == 0, 1, norms)


def _fit_center(columns: Columns) -> Transform:
    mean = columns.mean
    return Transform(lambda values: values - mean)


def _fit_zscore(columns: Columns) -> Transform:
    mean = columns.mean
    deviation = np.where(columns.deviation > 0, columns.deviation, np.inf)
    return Transform(lambda values: (values - mean) / deviation)


def _within_width(step: str, n: int, columns: Columns) -> None:
    if n > columns.dim:
        raise InputError(f"@{step}({n}) asks for more than the {columns.dim} dimensions that there are.")


def _fit_dims(columns: Columns, n: int) -> Transform:
    _within_width("dims", n, columns)
    return Transform(partial(_first_columns, n), n)


def _first_columns(n: int, block: Block) -> Block:
    if isinstance(block, Sparse):
        return replace(block.with_values(np.where(block.columns < n, block.values, 0)), dim=n)
    return Bits.first(n, block.packed) if isinstance(block, Bits) else np.ascontiguousarray(block[:, :n])


def _halves(block: Floats | Sparse) -> Block:
    values = (block.values if isinstance(block, Sparse) else block).astype(np.float16).astype(np.float64)
    return block.with_values(values) if isinstance(block, Sparse) else values


def _binary(block: Block) -> Block:
    if isinstance(block, Sparse):
        return block.with_values((block.values > 0).astype(np.float64))
    return block if isinstance(block, Bits) else Bits.of(block > 0)


def _fit_bits(columns: Columns) -> Transform:
    if columns.are_bits:
        return Transform(lambda block: block if isinstance(block, Bits) else Bits.of(dense(block) != 0))
    return Transform(partial(unpacked, signed=bool(columns.range[0].min() < 0)), 8 * columns.dim)


def _project(origin: Floats, panels: Floats, n: int, values: Floats) -> Floats:
    return np.ascontiguousarray(kernels.tiles.sums(DOT, panels, n, values - origin).T)


def _projection(origin: Floats, axes: Floats) -> Transform:
    return Transform(partial(_project, origin, kernels.tiles.panels_of(axes), len(axes)), len(axes))


def _fit_pca(columns: Columns, n: int) -> Transform:
    _within_width("pca", n, columns)
    axes = np.linalg.eigh(columns.covariance)[1].T[::-1][:n]
    # An axis's sign is arbitrary, and @binary would see it.
    signs = np.sign(axes[np.arange(n), np.abs(axes).argmax(axis=1)])
    return _projection(columns.mean, axes * signs[:, None])


def _fit_int8(columns: Columns) -> Transform:
    low, high = columns.range
    constant = low == high
    spacing = np.where(constant, 1, (high - low) / 255)

    def quantise(values: Floats) -> Floats:
        decoded = low + np.clip(np.rint((values - low) / spacing), 0, 255) * spacing
        return np.where(constant, values, decoded)

    return Transform(quantise)


def _fit_weights(columns: Columns, path: str) -> Transform:
    weights = load_numbers(path)
    if weights.size != columns.dim or weights.squeeze().ndim > 1:
        raise InputError(
            f"{path} holds numbers of the shape {weights.shape}, but @weights needs one row or column of "
            f"{columns.dim}: a weight for each coordinate."
        )
    return Transform(partial(np.multiply, weights.ravel()))


def _given_covariance(path: str, dim: int) -> Floats:
    matrix = np.atleast_2d(load_numbers(path))
    if matrix.shape != (dim, dim):
        raise InputError(
            f"{path} has the shape {matrix.shape}, but these vectors' covariance is {dim} × {dim}."
        )
    # Judged as correlations, with room for a matrix that was saved in float32.
    unit = np.sqrt(np.abs(np.diag(matrix)))
    unit[unit == 0] = 1
    scaled = matrix / unit / unit[:, None]
    if np.abs(scaled - scaled.T).max() > 1e-6 or np.linalg.eigvalsh(scaled)[0] < -1e-6 * dim:
        raise InputError(f"{path} is no covariance, which is symmetric and has no negative eigenvalue.")
    return (matrix + matrix.T) / 2


def _fit_mahalanobis(columns: Columns, shrinkage: float | None, covariance: str | None) -> Transform:
    matrix = columns.covariance if covariance is None else _given_covariance(covariance, columns.dim)
    return _whitening(columns, matrix, shrinkage)


def _whitening(columns: Columns, covariance: Floats, shrinkage: float | None) -> Transform:
    if shrinkage:
        even = np.trace(covariance) / columns.dim * np.eye(columns.dim)
        covariance = (1 - shrinkage) * covariance + shrinkage * even
    # The rank is judged on correlations, so that a column in small units is not taken for rounding error.
    deviation = np.sqrt(np.diag(covariance))
    unit = np.where(deviation > 0, deviation, 1)
    variances, axes = np.linalg.eigh(covariance / unit / unit[:, None])
    kept = variances > variances[-1] * max(columns.dim, 16) * 4 * np.finfo(float).eps
    rank = int(kept.sum())
    if rank == columns.dim:
        return _projection(columns.mean, (axes / np.sqrt(variances)).T / unit)
    basis, triangle = np.linalg.qr(deviation[:, None] * axes[:, kept] * np.sqrt(variances[kept]))
    whitening = np.linalg.solve(triangle, basis.T) if rank else np.zeros((1, columns.dim))
    note = Note(
        "singular_covariance",
        f"The covariance has rank {rank} of {columns.dim}, so mahalanobis uses its pseudo-inverse, which "
        "ignores the directions in which the items do not vary. mahalanobis(shrinkage=0.1) keeps them.",
    )
    return replace(_projection(columns.mean, whitening), notes=(note,))


def _fit_learned(columns: Columns, path: str) -> Transform:
    weights = load_model(path, "learn", ("W",))["W"]
    if (
        weights.ndim != 2
        or weights.dtype.kind not in "fiu"
        or not weights.size
        or not np.isfinite(weights).all()
    ):
        raise InputError(f"{path} is damaged: its W is not a matrix of finite numbers.")
    if weights.shape[1] != columns.dim:
        raise InputError(
            f"{path} was learned on vectors of width {weights.shape[1]}, but these have width {columns.dim}."
        )
    # Any origin gives the same distances; one among the items keeps small ones from cancelling.
    low, high = columns.range
    return _projection(low / 2 + high / 2, weights.astype(np.float64))


def _centred_rows(values: Floats) -> Floats:
    # Subtracting a value first leaves a constant row exactly zero. Scaling by the width keeps integers whole.
    values = values - values[:, :1]
    centred: Floats = values * values.shape[1] - values.sum(axis=1, keepdims=True)
    return centred


def _shares(values: Floats) -> Floats:
    values = rescaled(values)
    shares: Floats = values / values.sum(axis=1, keepdims=True)
    return shares


_N = Parameter("n", count, required=True)
_STAYS_SPARSE = {Form.SPARSE: Form.SPARSE}
_STAYS_COMPACT = {**_STAYS_SPARSE, Form.BITS: Form.BITS}

STEPS = {
    step.name: step
    for step in (
        Step(
            name="unit", meaning="unit length; a zero row stays zero", fit=_fixed(_unit), forms=_STAYS_SPARSE
        ),
        Step(name="center", meaning="each column's mean removed", fit=_fit_center),
        Step(name="zscore", meaning="centred, and divided by each column's deviation", fit=_fit_zscore),
        Step(
            name="dims",
            meaning="the first n coordinates",
            fit=_fit_dims,
            parameters=(_N,),
            forms=_STAYS_COMPACT,
        ),
        Step(name="pca", meaning="the first n principal components", fit=_fit_pca, parameters=(_N,), bits=32),
        Step(
            name="float16",
            meaning="rounded to half precision",
            fit=_fixed(_halves),
            forms=_STAYS_SPARSE,
            items_only=True,
            bits=16,
        ),
        Step(
            name="int8",
            meaning="the nearest of 256 even levels over each column's range",
            fit=_fit_int8,
            items_only=True,
            bits=8,
        ),
        Step(
            name="binary",
            meaning="1 where the value is above 0, else 0",
            fit=_fixed(_binary),
            forms={**_STAYS_COMPACT, Form.DENSE: Form.BITS},
            bits=1,
        ),
        Step(
            name="bits",
            meaning="each byte as 8 bits, the highest first; int8 has 128 added",
            fit=_fit_bits,
            forms=dict.fromkeys(Form, Form.BITS),
            bits=1,
        ),
        Step(
            name="weights",
            meaning="each column multiplied by its number in a file",
            fit=_fit_weights,
            parameters=(Parameter("path", text, required=True),),
        ),
    )
}
# It works on lists, not on vectors: see systems/rescore.py.
RESCORE = Suffix(
    name="rescore",
    meaning="the best n ordered again on the originals, by the same measure (bits: cosine) or by=SPEC; last",
    parameters=(_N, Parameter("by", text)),
)

# Unlike @float16, it rounds the queries too, as pgvector's halfvec does.
HALVES = replace(STEPS["float16"], name="halfvec", items_only=False)

# Steps that are part of a measure's own formula.
CENTRED_ROWS = Step(name="centred_rows", meaning="each row's mean removed", fit=_fixed(_centred_rows))
SHARES = Step(name="shares", meaning="rows scaled to sum 1", fit=_fixed(_shares), refuses_zero_rows=True)
ROOT_SHARES = replace(SHARES, name="root_shares", fit=_fixed(lambda values: np.sqrt(_shares(values))))
WHITENING = Step(name="whitening", meaning="unit covariance", fit=_fit_mahalanobis)
LEARNED = Step(name="learned", meaning="multiplied by a learned W", fit=_fit_learned, bits=32)
