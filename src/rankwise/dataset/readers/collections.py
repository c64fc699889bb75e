"""Reads a collection from wherever its vectors are kept."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import Array
from rankwise.data.collection import Collection
from rankwise.data.ids import Ids
from rankwise.data.rows import PointSets, Rows
from rankwise.dataset.readers import llama_index, shards
from rankwise.dataset.readers.arrays.archives import Archive
from rankwise.dataset.readers.arrays.binary import BinaryFile, word2vec_contents
from rankwise.dataset.readers.arrays.contents import archive_contents, array_contents, stored_contents
from rankwise.dataset.readers.arrays.sparse import (
    SparseRows,
    is_libsvm,
    is_matrix_market,
    is_sparse,
    libsvm_contents,
    matrix_market_contents,
)
from rankwise.dataset.readers.decoding import read_text
from rankwise.dataset.readers.labels import aligned_ids_and_labels, with_ids_and_labels
from rankwise.dataset.readers.opening import (
    ARCHIVES,
    ARRAY_FILES,
    COLUMNAR_FILES,
    format_of,
    is_path,
    short_name,
    split_key,
)
from rankwise.dataset.readers.read_options import NO_IDS, Contents, ReadOptions
from rankwise.dataset.readers.table_contents import columnar_contents, table_contents
from rankwise.dataset.readers.tables.frames import is_table
from rankwise.dataset.readers.tables.table import parse_table, read_table
from rankwise.engines.snapshot import is_store, read_store
from rankwise.errors import InputError, MissingFile, Note
from rankwise.storage import PathLike
from rankwise.wording import as_option, counted, flag_of

_CHANNELS = (1, 3, 4)


def read_collection(
    source: Any,
    *,
    role: str = "items",
    column: str | None = None,
    id_column: str | None = None,
    ids: Any = None,
    labels: Any = None,
    features: str | None = None,
    point_sets: bool = False,
    threads: int | None = None,
) -> Collection:
    """The "items" or the "queries" in a file, a folder, an array or a table.

    `ids` is a file or a sequence. `labels` is a file, a column's name, a sequence or a dict by id.
    """
    if type(source).__module__.startswith("h5py") and hasattr(source, "filename"):
        source.flush()
        source = source.filename
    ids, labels, label_column = aligned_ids_and_labels(source, ids, labels)
    options = ReadOptions(
        role, column, id_column, label_column, ids is not None, labels is not None, point_sets
    )
    if is_store(source):
        stored = read_store(source, role, column, id_column)
        _refuse_point_sets(stored.rows.source, options)
        if label_column or features or ids is not None:
            raise InputError(
                f"{stored.rows.source} has its own ids and vectors, so {as_option('ids')} and "
                f"{as_option('features')} do not apply, and {as_option('labels')} must be a file."
            )
        return _with_user_ids_and_labels(stored, None, labels, role)
    if is_path(source) and holds_images(split_key(source)[0]):
        from rankwise.dataset.readers.images.folder import read_image_folder

        _refuse_columns(str(source), options)
        _refuse_point_sets(str(source), options)
        return _with_user_ids_and_labels(
            read_image_folder(Path(source), features, threads), ids, labels, role
        )
    if is_path(source):
        collection = _collection(_name(source), _path_contents(source, options), role)
    else:
        collection = _collection(role, _memory_contents(source, options), role)
    if features is not None:
        raise InputError(
            f"{flag_of('features')} is for a folder of images, and {collection.rows.source} is not one."
        )
    return _with_user_ids_and_labels(collection, ids, labels, role)


def holds_images(path: Path) -> bool:
    if not path.is_dir():
        return False
    from rankwise.dataset.readers.images.files import list_images

    # The majority decides, since a plot may lie beside shards, and a list of labels beside photos.
    files = len(shards.list_shards(path))
    return len(list_images(path)) >= (max(files, 2) if files else 1)


def _refuse_columns(source: str, options: ReadOptions) -> None:
    if options.label_column:
        raise MissingFile(
            f"{options.label_column}: no such file of labels, and {source} has no named columns."
        )
    if options.role == "items" and (options.column or options.id_column not in (None, NO_IDS)):
        raise InputError(
            f"{source} has no named columns, so {as_option('column')} and {as_option('id_column')} do not "
            "apply to it."
        )


def _refuse_point_sets(source: str, options: ReadOptions) -> None:
    if options.point_sets:
        raise InputError(
            f"This measure compares sets of points, and {source} holds one vector an item. Give a list of "
            "(points, dim) arrays, an (n, points, dim) array, or an .npz with one array an item."
        )


def _memory_contents(source: Any, options: ReadOptions) -> Contents:
    name = f"the {options.role}"
    if hasattr(source, "iloc") and source.ndim == 1 and source.dtype.kind == "O" and not options.point_sets:
        source = source.to_frame("vector")  # A pandas column of vectors keeps its index.
    if is_table(source):
        _refuse_point_sets(name, options)
        contents = table_contents(read_table(source, name), options)
        if isinstance(source, Mapping) and len(contents.dimensions) == len(source) and not options.column:
            message = (
                f"Each value in the dict of {options.role} was read as a column. If it is one vector, "
                'pass {"id": list(d), "vector": list(d.values())}.'
            )
            return replace(contents, notes=(*contents.notes, Note("guessed_layout", message)))
        return contents
    _refuse_columns(name, options)
    if is_sparse(source):
        _refuse_point_sets(name, options)
        return Contents(SparseRows(source, name), remarks=("sparse",))
    return array_contents(source, name, options)


def _name(source: PathLike) -> str:
    path, key = split_key(source)
    return f"{short_name(path)}:{key}" if key else short_name(path)


def _path_contents(source: PathLike, options: ReadOptions) -> Contents:
    path, _ = split_key(source)
    if not path.is_dir():
        return _file_contents(source, options)
    _refuse_point_sets(str(path), options)
    if llama_index.is_storage_folder(path):
        return table_contents(llama_index.stored_vectors(path), options)
    return shards.folder_contents(path, lambda shard: _file_contents(shard, options))


def _file_contents(source: PathLike, options: ReadOptions) -> Contents:
    path, key = split_key(source)
    kind = format_of(path)
    if kind in ARCHIVES:
        return archive_contents(Archive(path, kind), key, options)
    if kind in ARRAY_FILES:
        _refuse_columns(str(path), options)
        return stored_contents(BinaryFile(path, kind), options)
    _refuse_point_sets(str(path), options)
    if kind in COLUMNAR_FILES:
        return columnar_contents(path, kind, options)
    if kind == "word2vec":
        _refuse_columns(str(path), options)
        return word2vec_contents(path, options)
    return _text_contents(path, options) if kind == "text" else table_contents(read_table(source), options)


def _text_contents(path: Path, options: ReadOptions) -> Contents:
    text, notes = read_text(path)
    if is_matrix_market(text):
        _refuse_columns(str(path), options)
        return matrix_market_contents(str(path), text)
    if is_libsvm(text):
        _refuse_columns(str(path), options)
        return replace(libsvm_contents(str(path), text), notes=notes)
    table = parse_table(str(path), text).with_notes(notes)
    del text  # Frees memory for the vectors.
    return table_contents(table, options)


def _collection(name: str, contents: Contents, role: str) -> Collection:
    rows = contents.rows
    shape = contents.item_shape
    count = counted(rows.n, "query", "queries") if role == "queries" else counted(rows.n, "item")
    size = (
        f"{count}, sets of points in {rows.dim:,} dimensions"
        if isinstance(rows, PointSets)
        else f"{count} × {rows.dim:,}"
    )
    flattening = [f"flattened from {' × '.join(map(str, shape))}"] if len(shape) > 1 else []
    return Collection(
        name,
        rows,
        Ids(rows.n if contents.ids is None else contents.ids),
        ", ".join([size, *flattening, *contents.remarks]),
        labels=contents.labels,
        thumbnail=partial(_thumbnail, rows, shape) if _is_image_shape(shape) else None,
        queries=_collection(name, contents.queries, "queries") if contents.queries else None,
        neighbours=contents.neighbours,
        neighbour_distances=contents.neighbour_distances,
        measure=contents.measure,
        dimensions=contents.dimensions,
        notes=contents.notes,
    )


def _with_user_ids_and_labels(collection: Collection, ids: Any, labels: Any, role: str) -> Collection:
    files = {"ids": ids, "labels": labels}
    remarks = [f"{what} from {Path(file).name}" for what, file in files.items() if is_path(file)]
    described = replace(collection, description=", ".join([collection.description, *remarks]))
    return with_ids_and_labels(described, ids, labels, role)


def _is_image_shape(shape: tuple[int, ...]) -> bool:
    """Whether the shape is (h, w), (h, w, channels) or (channels, h, w)."""
    if len(shape) == 3 and shape[2] in _CHANNELS:
        return min(shape[:2]) > 1
    if len(shape) == 3 and shape[0] in _CHANNELS:
        return min(shape[1:]) > 1
    return len(shape) == 2 and min(shape) > 1


def _thumbnail(rows: Rows, shape: tuple[int, ...], row: int) -> Array:
    image = rows.take(np.array([row])).reshape(shape)
    if image.ndim == 3:
        image = image if shape[2] in _CHANNELS else np.moveaxis(image, 0, 2)
        image = image[..., 0] if image.shape[2] == 1 else image[..., :3]
    if image.dtype == np.uint8 and image.max() > 31:
        return np.ascontiguousarray(image)
    # The range of other arrays is unknown (0 to 1, 0 to 16, z-scores), so each picture fills its own.
    values = np.nan_to_num(image.astype(np.float64)) / 2
    low = min(values.min(), 0)
    return np.rint((values - low) / (values.max() - low or 1) * 255).astype(np.uint8)
