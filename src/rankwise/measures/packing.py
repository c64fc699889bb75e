"""Bytes that hold eight bits each, as sentence-transformers' `binary` and `ubinary` vectors do."""

import numpy as np

from rankwise.data.arrays import Array
from rankwise.data.blocks import Bits, Block, dense
from rankwise.errors import InputError, Note


def _are_bytes(values: Array, signed: bool) -> Array:
    least = -128 if signed else 0
    are_bytes: Array = (values >= least) & (values <= least + 255) & (values == np.rint(values))
    return are_bytes


def unpacked(block: Block, signed: bool) -> Bits:
    """The bytes as bits. `signed` says whether 128 is to be added, where their own type does not."""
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
    """Whether some rows, in their stored type, could be packed bits."""
    low, high = float(sample.min()), float(sample.max())
    if sample.dtype in (np.uint8, np.int8):
        return low < 0 or high > 1
    return high - low >= 128 and bool(_are_bytes(sample.astype(np.float64), low < 0).all())


def packed_bits_note(name: str) -> Note:
    return Note(
        "packed_bits",
        f"{name} compares whole bytes here. If each byte packs 8 bits, as in binary embeddings, "
        f"use {name}@bits.",
    )
