"""Writes files whole or not at all, and stores and loads the numbers that a fitted measure needs."""

import os
import shutil
import uuid
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rankwise.errors import InputError

PathLike = str | os.PathLike[str]
MODEL_FORMAT_VERSION = 1


def check_writable(path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Refuses an output path before the work that would fill it. `inputs` may hold anything."""
    target = Path(path)
    # Unlike Path's methods, these do not raise for a name that is too long or a folder that is closed.
    if os.path.isdir(target):  # noqa: PTH112
        raise InputError(f"Cannot write {target}: it is a folder. Give a file name.")
    if not os.path.isdir(target.parent):  # noqa: PTH112
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")
    if not os.access(Path(os.path.realpath(target)).parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {target}: its folder is read-only for you. Choose another.")
    if os.path.isfile(target) and any(_would_lose(target, source) for source in _texts_among(inputs)):  # noqa: PTH113
        raise InputError(f"Cannot write {target}: it is one of the inputs. Give the output another name.")


def _texts_among(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str | os.PathLike):
            yield os.fspath(value)
        elif isinstance(value, list | dict):
            inner = value.values() if isinstance(value, dict) else value
            yield from (os.fspath(one) for one in inner if isinstance(one, str | os.PathLike))


def _would_lose(target: Path, source: str) -> bool:
    """Whether the target is this input, or lies in this folder of inputs and is not a report."""
    holders = [] if target.suffix.lower() in (".html", ".htm") else target.resolve().parents
    for name in filter(None, (source, source.rpartition(":")[0])):  # As in "vectors.npz:key".
        with suppress(OSError, ValueError):
            if any(path.samefile(name) for path in (target, *holders)):
                return True
    return False


def check_folder(path: PathLike) -> None:
    if any(map(os.path.isfile, (Path(path), *Path(path).parents))):
        raise InputError(f"Cannot make the folder {path}: a file is in the way.")


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once the block has ended without an error."""
    check_writable(path)
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is not a regular file.")
        with draft.open("xb") as file:
            with suppress(OSError):  # A private file stays private when it is written again.
                shutil.copymode(target, draft)
            yield file
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def save_model(path: PathLike, kind: str, arrays: Mapping[str, ArrayLike]) -> None:
    """Writes an .npz without pickle. `kind` is the command that made it."""
    entries: dict[str, Any] = {"format_version": MODEL_FORMAT_VERSION, "kind": kind, **arrays}
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **entries)


def load_model(path: PathLike, kind: str, keys: tuple[str, ...]) -> dict[str, NDArray[Any]]:
    """The arrays `keys` of a model that `save_model` wrote."""
    try:
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as archive:
            version, made_by = int(archive["format_version"]), str(archive["kind"])
            readable = version <= MODEL_FORMAT_VERSION and made_by == kind
            arrays = {key: archive[key] for key in keys} if readable else {}
    except FileNotFoundError:
        raise InputError(f"{path}: no such model file.") from None
    except Exception as error:  # NumPy, zipfile and zlib each have their own errors for a damaged archive.
        raise InputError(f"{path} is not a model written by `rankwise {kind}`, or it is damaged.") from error
    if version > MODEL_FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than this rankwise reads "
            f"({MODEL_FORMAT_VERSION}). Upgrade rankwise."
        )
    if made_by != kind:
        raise InputError(
            f"{path} was written by `rankwise {made_by}`; this needs one from `rankwise {kind}`."
        )
    return arrays


def load_numbers(path: PathLike) -> NDArray[np.float64]:
    """The finite numbers in an .npy file, a .csv file without a header, or text with spaces between them."""
    suffix = Path(path).suffix.lower()
    try:
        with warnings.catch_warnings(action="error"):  # NumPy only warns of an empty file or complex numbers.
            if suffix == ".npy":
                values = np.load(path, allow_pickle=False)
            else:
                values = np.loadtxt(path, delimiter="," if suffix == ".csv" else None, encoding="utf-8-sig")
            numbers = np.asarray(values, dtype=np.float64)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file.") from None
    except (OSError, EOFError, TypeError, ValueError, Warning) as error:
        raise InputError(
            f"{path} must hold only numbers: as .npy, as .csv with commas and no header, or as UTF-8 text "
            f"with spaces. NumPy says: {error}"
        ) from error
    if not np.isfinite(numbers).all():
        raise InputError(f"{path} holds NaN or an infinity. Fix that value.")
    return numbers
