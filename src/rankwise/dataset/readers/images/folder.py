"""A folder of images as a collection: one vector an image, and sub-folders as labels."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from rankwise.checks import choice
from rankwise.compute.executor import local_executor
from rankwise.data.arrays import Array
from rankwise.data.collection import Collection
from rankwise.data.ids import Ids
from rankwise.data.pixels import for_screen, shrunk
from rankwise.data.rows import ArrayRows
from rankwise.dataset.readers.images.files import count_pixels, map_images, read_image, require_images
from rankwise.dataset.readers.opening import labels_from_folders
from rankwise.encoders.image_features import DECODED_SIDE, FEATURES, ImageFeature
from rankwise.errors import InputError, Note
from rankwise.storage import PathLike
from rankwise.wording import counted, listed

_THUMBNAIL_SIDE = 96
_DECODING_MEMORY = "600MB"
# WebP is the costliest format to decode.
_BYTES_A_PIXEL = 20


def read_image_folder(
    folder: PathLike, features: str | None = None, threads: int | None = None
) -> Collection:
    """One vector an image, with its path as its id. Unreadable images are skipped, with a note."""
    feature = FEATURES[choice(features or "color", "features", FEATURES)]
    files = require_images(folder)
    vectors, failures = _extract_all(files, feature, threads)
    names = [name for name in files if name not in failures]
    if not names:
        raise InputError(f"{folder}: no image could be read. {next(iter(failures.values()))}")
    labels, notes = labels_from_folders(names)
    if failures:
        skipped = f"Skipped {counted(len(failures), 'unreadable image')}: {listed(list(failures), most=20)}."
        notes.insert(0, Note("unreadable_images", f"{skipped} {next(iter(failures.values()))}"))
    description = f"{counted(len(names), 'image')} as {feature.description} ({vectors.shape[1]:,} values)"
    if labels is not None:
        description += f", {len(set(labels)):,} labels from sub-folders"
    return Collection(
        name=Path(folder).resolve().name,
        rows=ArrayRows(vectors, str(folder)),
        ids=Ids(names),
        description=description,
        labels=labels,
        thumbnail=partial(_thumbnail, [files[name].absolute() for name in names]),
        notes=tuple(notes),
    )


def _extract_all(
    files: dict[str, Path], feature: ImageFeature, threads: int | None
) -> tuple[Array, dict[str, str]]:
    """The vectors of the images that could be read, and by name what is wrong with the others."""
    blank = feature.extract(np.zeros((1, 1), np.uint8))
    vectors = np.empty((len(files), len(blank)), blank.dtype)
    failures: dict[str, str] = {}
    outcomes = map_images(
        partial(_extract, feature),
        list(files.values()),
        lambda path: _BYTES_A_PIXEL * count_pixels(path, DECODED_SIDE),
        local_executor(threads, _DECODING_MEMORY).resources,
        "Reading images",
    )
    for place, (name, outcome) in enumerate(zip(files, outcomes, strict=True)):
        if isinstance(outcome, str):
            failures[name] = outcome
        else:
            vectors[place - len(failures)] = outcome
    return vectors[: len(files) - len(failures)], failures


def _extract(feature: ImageFeature, path: Path) -> Array | str:
    try:
        pixels = read_image(path, DECODED_SIDE).pixels
    except InputError as error:
        return str(error)
    return feature.extract(for_screen(pixels))


def _thumbnail(paths: Sequence[Path], row: int) -> Array:
    return shrunk(for_screen(read_image(paths[row], _THUMBNAIL_SIDE).pixels), _THUMBNAIL_SIDE)
