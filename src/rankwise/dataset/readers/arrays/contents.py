"""Collections that are arrays: in memory, in a binary file, or among the arrays of an archive."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rankwise.data.arrays import Array, numeric
from rankwise.data.rows import ArrayRows, PointSets
from rankwise.dataset.readers.arrays.archives import Archive, MatlabArray
from rankwise.dataset.readers.arrays.sparse import SparseRows, holds_sparse, stored_sparse_rows
from rankwise.dataset.readers.read_options import Contents, ReadOptions
from rankwise.dataset.readers.stored_rows import StoredArray, check_shape, flattened
from rankwise.dataset.readers.tables import names
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.label_columns import could_be_labels
from rankwise.dataset.readers.tables.table import labels_of_column, table_of_values, unique_ids
from rankwise.errors import InputError
from rankwise.wording import listed


def array_contents(values: Any, source: str, options: ReadOptions) -> Contents:
    if options.point_sets:
        return Contents(point_sets(values, [], source))
    array = numeric(_unwrapped(values, source), source)
    if array.ndim == 1 and options.role == "queries":
        array = array[np.newaxis]
    if array.ndim < 2 and array.size:
        raise InputError(
            f"{source} has the shape {array.shape}, but one row an item is needed. "
            "For one number an item, reshape it to (-1, 1)."
        )
    check_shape(array.shape, source)
    return Contents(ArrayRows(flattened(array), source), item_shape=array.shape[1:])


def stored_contents(array: StoredArray, options: ReadOptions) -> Contents:
    if isinstance(array, MatlabArray) and array.is_sparse and not options.point_sets:
        return Contents(SparseRows(array.load(), array.source), remarks=("sparse",))
    if len(array.shape) > 1 and array.dtype.kind in "biuf" and not options.point_sets:
        return Contents(array.rows(), item_shape=array.shape[1:])
    return array_contents(array.values(), array.source, options)


def archive_contents(archive: Archive, key: str | None, options: ReadOptions) -> Contents:
    options = options.for_columns(archive.find)
    key = key or options.column
    if key is None and holds_sparse(archive):
        return Contents(stored_sparse_rows(archive), remarks=("sparse",))
    if key is None and archive.find("train") and archive.find("test"):
        return _benchmark_contents(archive, options)
    matrices = [name for name, array in archive.arrays.items() if _could_be_vectors(name, array.shape)]
    if key is None and options.point_sets and all(len(archive.arrays[one].shape) == 2 for one in matrices):
        sets = point_sets([archive.arrays[one].values() for one in matrices], matrices, str(archive.path))
        ids = None if all(one.startswith("arr_") for one in matrices) else np.array(matrices, dtype="T")
        return _with_ids_and_labels(Contents(sets, ids=ids), archive, options, by_name=True)
    chosen = archive.key(key) if key else _only_array(archive, matrices)
    contents = _array_of(archive, chosen, options)
    # Beside several matrices, `y` or `ids` may belong to another one.
    by_name = len(matrices) < 2 or names.plain(chosen) == "x"
    return _with_ids_and_labels(contents, archive, options, by_name)


def point_sets(values: Any, keys: Sequence[str], source: str) -> PointSets:
    if not isinstance(values, list | tuple) and getattr(values, "dtype", None) != np.dtype(object):
        values = numeric(values, source)
        if values.ndim != 3:
            raise InputError(
                f"{source} has the shape {values.shape}, but this measure compares sets of points. Give a "
                "list of (points, dim) arrays, an (n, points, dim) array, or an .npz with one array an item."
            )
    sets: list[Array] = []
    for number, points in enumerate(values):
        place = f"{source}, set {keys[number] if keys else number}"
        array = numeric(points, place)
        if not array.size:
            raise InputError(f"{place} is empty. A set needs at least one point.")
        if array.ndim != 2 or (sets and array.shape[1] != sets[0].shape[1]):
            dim = sets[0].shape[1] if sets else "dim"
            raise InputError(f"{place} has the shape {array.shape}, but (points, {dim}) is needed.")
        sets.append(ArrayRows(array, place).floats())
    if not sets:
        raise InputError(f"{source} holds no sets of points.")
    return PointSets(sets, source)


def _unwrapped(values: Any, source: str) -> Any:
    """`values` in a form that NumPy stacks: a data frame's column of vectors becomes a list."""
    if not hasattr(values, "__array__"):
        return values
    try:
        array = np.asanyarray(values)
    except Exception as error:  # A tensor on a GPU, or one with a gradient, says how to convert it.
        raise InputError(f"Cannot make an array of {source}: {error}") from error
    return list(array) if array.dtype.kind == "O" and array.ndim == 1 else array


def _could_be_vectors(key: str, shape: tuple[int, ...]) -> bool:
    holds_ids_or_labels = shape[1:] == (1,) and names.plain(key) in (*names.ID_NAMES, *names.LABEL_KEYS)
    return len(shape) > 1 and not holds_ids_or_labels


def _only_array(archive: Archive, matrices: list[str]) -> str:
    candidates = matrices or list(archive.arrays)
    if len(candidates) == 1:
        return candidates[0]
    if not candidates:
        raise InputError(f"{archive.path} holds no NumPy arrays. If it is a zip file of data, unpack it.")
    shapes = [f"{key} {archive.arrays[key].shape}" for key in candidates]
    raise InputError(
        f"{archive.path} has the arrays {listed(shapes)}. "
        f"Name the one with the vectors, as in {archive.arrays[candidates[0]].source}."
    )


def _array_of(archive: Archive, key: str, options: ReadOptions) -> Contents:
    contents = stored_contents(archive.arrays[key], options)
    return replace(contents, remarks=(f"vectors from `{key}`",) if len(archive.arrays) > 1 else ())


def _with_ids_and_labels(
    contents: Contents, archive: Archive, options: ReadOptions, by_name: bool
) -> Contents:
    """The contents with the ids and labels that the archive keeps beside the vectors."""
    count = contents.rows.n
    remarks = list(contents.remarks)

    def chosen(given: str | None, usual: tuple[str, ...]) -> str | None:
        return archive.key(given) if given else archive.find(*usual) if by_name else None

    def values(key: str) -> InputTable:
        table = table_of_values(archive.arrays[key].source, archive.arrays[key].values())
        if table.n_rows != count:
            raise InputError(f"{table.source} has {table.n_rows:,} values for {count:,} rows.")
        return table

    if options.wants_ids and (key := chosen(options.id_column, names.ID_NAMES)):
        contents = replace(contents, ids=unique_ids(values(key), 0))
        remarks.append(f"ids from `{key}`")
    if not options.has_labels and (key := chosen(options.label_column, names.LABEL_KEYS)):
        fits = archive.arrays[key].shape in ((count,), (count, 1))
        if options.label_column or (fits and could_be_labels(values(key), 0)):
            contents = replace(contents, labels=labels_of_column(values(key), 0))
            remarks.append(f"labels from `{key}`")
    return replace(contents, remarks=tuple(remarks))


_BENCHMARK_MEASURES = {
    **{name: name for name in ("cosine", "dot", "l2", "hamming", "jaccard")},
    **{"euclidean": "l2", "angular": "cosine", "ip": "dot"},
}


def _benchmark_contents(archive: Archive, options: ReadOptions) -> Contents:
    """Items, queries and ground truth, from the arrays that ann-benchmarks writes."""
    train, test, neighbours = (archive.find(key) for key in ("train", "test", "neighbors"))
    assert train and test
    queries = _array_of(archive, test, replace(options, role="queries"))
    if options.role == "queries":
        return queries
    items = _with_ids_and_labels(_array_of(archive, train, options), archive, options, by_name=False)
    measure = _BENCHMARK_MEASURES.get(archive.attribute("distance").lower())
    remarks = (*items.remarks, *([f"made for {measure}"] if measure else []), f"queries from `{test}`")
    items = replace(items, queries=queries, measure=measure, remarks=remarks)
    if neighbours is None:
        return items
    truth = archive.arrays[neighbours].values()
    fits = truth.dtype.kind in "iu" and truth.ndim == 2 and len(truth) == queries.rows.n and truth.size
    if not fits or truth.min() < -1 or truth.max() >= items.rows.n:
        raise InputError(
            f"{archive.path}:{neighbours} must have a row for each query, with row numbers of `{train}`. "
            f"To read the items alone, give {archive.path}:{train}."
        )
    remarks = (*items.remarks, f"ground truth from `{neighbours}`")
    key = archive.find("distances")
    distances = archive.arrays[key].values() if key and archive.arrays[key].shape == truth.shape else None
    return replace(items, neighbours=truth.astype(np.int64), neighbour_distances=distances, remarks=remarks)
