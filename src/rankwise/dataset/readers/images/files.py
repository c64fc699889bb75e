"""Image files: finding them, and reading them as a viewer would see them."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np

from rankwise.compute.executor import Resources, Threads
from rankwise.data.arrays import Array
from rankwise.data.pixels import on_white
from rankwise.dataset.readers.images.codecs import decode, decoder_settings, read_header
from rankwise.dataset.readers.opening import files_by_name, valid_unicode
from rankwise.errors import InputError, refuse_address
from rankwise.reports.progress import progress
from rankwise.storage import PathLike

_READABLE = "JPEG, PNG, WebP, TIFF, BMP, GIF, PNM, JPEG 2000 or AVIF"
SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".jp2", ".j2k", ".avif"),
    # Listed so that they are reported as unreadable, and not passed over.
    *(".heic", ".heif", ".jxl", ".exr"),
}


@dataclass(frozen=True)
class Picture:
    source: str
    """What messages call it."""
    pixels: Array
    """Upright and opaque, in the stored depth: grey (h, w) or RGB (h, w, 3)."""
    composited: bool = False
    """Whether it had transparent pixels, which now lie on white."""
    animated: bool = False
    """Whether the file has further frames or pages, which were not read."""


def list_images(folder: PathLike) -> dict[str, Path]:
    """The images in a folder and below it, by names such as "cats/01.jpg". A file lists itself."""
    root = Path(folder)
    if root.is_file():
        return {valid_unicode(root.name): root}
    return files_by_name(root, SUFFIXES)


def require_images(folder: PathLike) -> dict[str, Path]:
    """The images that `list_images` finds. Raises InputError if there are none."""
    if images := list_images(folder):
        return images
    raise InputError(f"{folder} holds no images ({_READABLE}).")


def read_image(path: PathLike, side: int | None = None) -> Picture:
    """The image in a file. With `side`, a JPEG may be decoded faster at no less than that size."""
    with _open(path) as file:
        header = read_header(file, side)
        pixels = decode(file, header, side)
    return opaque_picture(pixels, str(path), animated=header.animated)


def count_pixels(path: PathLike, side: int | None = None) -> int:
    """How many pixels `read_image` would decode, from the header alone; 0 for a file that it refuses."""
    try:
        with _open(path) as file:
            return read_header(file, side).n_pixels
    except InputError:
        return 0


def opaque_picture(
    pixels: Array, source: str, with_alpha: tuple[int, ...] = (2, 4), animated: bool = False
) -> Picture:
    """The checked pixels, composited on white if their number of channels is among `with_alpha`."""
    if not pixels.size:
        raise InputError(f"{source} has no pixels.")
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        row, column = np.argwhere(~np.isfinite(pixels))[0][:2]
        raise InputError(f"{source}: the pixel in row {row}, column {column} (counted from 0) is not finite.")
    if pixels.ndim != 3 or pixels.shape[2] not in with_alpha:
        return Picture(source, pixels, animated=animated)
    flat = on_white(pixels, source)
    return Picture(source, flat, not np.array_equal(np.atleast_3d(flat), pixels[..., :-1]), animated)


@contextmanager
def _open(path: PathLike) -> Iterator[BinaryIO]:
    """The open file. Any failure to read it inside the block becomes an InputError."""
    if not Path(path).is_file():
        refuse_address(path)
        raise InputError(f"{path}: no such image file.")
    with decoder_settings():
        try:
            with Path(path).open("rb") as file:
                yield file
        except (InputError, MemoryError):
            raise
        except PermissionError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        except Exception as error:  # Each format's parser has its own errors for a damaged file.
            raise InputError(f"{path} is damaged, cut short, or not a {_READABLE} image.") from error


Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


def map_images(
    work: Callable[[Task], Outcome],
    tasks: Sequence[Task],
    bytes_needed: Callable[[Task], int],
    resources: Resources,
    label: str,
) -> Generator[Outcome, None, None]:
    """`work(task)` for each task in order, on as many threads as the largest tasks fit in memory."""
    with progress(label, len(tasks)) as advance:
        workers = 1
        for_largest = sorted(map(bytes_needed, tasks), reverse=True)[: resources.workers]
        while workers < len(for_largest) and sum(for_largest[: workers + 1]) <= resources.memory:
            workers += 1
        for outcome in Threads(replace(resources, workers=workers)).map(
            lambda run, task: run(task), work, tasks
        ):
            advance(1)
            yield outcome
