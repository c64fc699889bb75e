"""A query's result as NumPy arrays, a piece at a time, through Arrow's C stream interface.

Without pyarrow or pandas, DuckDB's own methods give either the whole result or Python objects.
The structures are those of https://arrow.apache.org/docs/format/CStreamInterface.html.
"""

import ctypes
from collections.abc import Generator
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_void_p
from typing import Any

import numpy as np

from rankwise.data.arrays import Array


class _ArrowArray(ctypes.Structure):
    pass


_ArrowArray._fields_ = [
    ("length", c_int64),
    ("null_count", c_int64),
    ("offset", c_int64),
    ("n_buffers", c_int64),
    ("n_children", c_int64),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(_ArrowArray))),
    ("dictionary", c_void_p),
    ("release", CFUNCTYPE(None, c_void_p)),
    ("private_data", c_void_p),
]


class _ArrowArrayStream(ctypes.Structure):
    _fields_ = (
        ("get_schema", c_void_p),
        ("get_next", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
        ("release", c_void_p),
        ("private_data", c_void_p),
    )


_pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def stream_values(relation: Any, dtype: np.dtype[Any]) -> Generator[Array]:
    """The values of a result whose one column has this type and no nulls."""
    capsule = relation.__arrow_c_stream__()  # It releases the stream when it is dropped.
    address = _pointer_in(capsule, b"arrow_array_stream")
    stream = _ArrowArrayStream.from_address(address)
    while True:
        batch = _ArrowArray()
        if stream.get_next(address, ctypes.addressof(batch)):
            raise RuntimeError((stream.get_last_error(address) or b"").decode(errors="replace"))
        if not batch.release:
            return
        try:
            column = batch.children[0].contents
            values = np.empty(batch.length, dtype)
            start = (column.buffers[1] or 0) + (batch.offset + column.offset) * dtype.itemsize
            ctypes.memmove(values.ctypes.data, start, values.nbytes)
        finally:
            batch.release(ctypes.addressof(batch))
        yield values
