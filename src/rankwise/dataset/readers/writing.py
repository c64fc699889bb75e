"""Writes vectors with their ids, in forms that rankwise and other programs read."""

from pathlib import Path

import numpy as np

from rankwise.data.arrays import Array
from rankwise.data.ids import Ids
from rankwise.errors import InputError
from rankwise.storage import PathLike, remove, replacing, write_text

FORMAT_VERSION = 1


def vector_files(path: PathLike, ids: Ids) -> list[Path]:
    """The files that `write_vectors` would write: an .npy has its ids beside it."""
    target = Path(path)
    if target.suffix.lower() not in (".npy", ".parquet"):
        raise InputError(f"Cannot write {target}: vectors go in a file that ends in .npy or .parquet.")
    if target.suffix.lower() == ".parquet" or ids.are_row_numbers:
        return [target]
    if any("\n" in name or "\r" in name for name in ids.texts()):
        raise InputError(f"Cannot write {target}: an id holds a line break. Write a .parquet file.")
    return [target, ids_file(target)]


def ids_file(path: PathLike) -> Path:
    """Where the ids of an .npy file go."""
    return Path(path).with_suffix(".ids.txt")


def write_vectors(path: PathLike, vectors: Array, ids: Ids, labels: Array | None) -> None:
    """Writes all of `vector_files` or none, and removes ids that an earlier .npy left beside it."""
    target, *beside = vector_files(path, ids)
    with replacing(target) as file:
        if target.suffix.lower() == ".parquet":
            import pyarrow as pa
            import pyarrow.parquet as pq

            columns = {"id": ids.texts(), **({} if labels is None else {"label": labels.tolist()})}
            lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
            metadata = {"rankwise_format_version": str(FORMAT_VERSION)}
            pq.write_table(pa.table({**columns, "embedding": lists}, metadata=metadata), file)
            return
        np.save(file, vectors, allow_pickle=False)
        if beside:
            write_text(ids_file(target), "".join(f"{name}\n" for name in ids.texts()))
        else:
            remove(ids_file(target))
