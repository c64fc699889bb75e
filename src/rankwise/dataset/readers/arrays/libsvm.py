"""libsvm's and SVMlight's lines, `label index:value index:value`, through scikit-learn."""

import io
import re

import numpy as np

from rankwise.dataset.readers.arrays.open_width import OpenWidthRows
from rankwise.dataset.readers.decoding import first_lines
from rankwise.dataset.readers.opening import reading
from rankwise.dataset.readers.read_options import Contents
from rankwise.dataset.readers.tables import cells
from rankwise.errors import InputError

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
