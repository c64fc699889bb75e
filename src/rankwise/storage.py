"""Writes files whole or not at all, and stores and loads the numbers that a fitted measure needs."""

import errno
import os
import shutil
import uuid
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import Context, ContextVar
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rankwise.errors import InputError

PathLike = str | os.PathLike[str]
MODEL_FORMAT_VERSION = 1

_DRAFTS: ContextVar[dict[Path, Path | None] | None] = ContextVar("drafts", default=None)
"""Within `all_or_none`: for each target the finished file that will replace it, or None to remove it."""


def check_writable(path: PathLike) -> None:
    """Refuses a path where no file can be written."""
    target = Path(path)
    # Unlike Path's methods, these do not raise for a name that is too long or a folder that is closed.
    if os.path.isdir(target):  # noqa: PTH112
        raise InputError(f"Cannot write {target}: it is a folder. Give a file name.")
    if not os.path.isdir(target.parent):  # noqa: PTH112
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")
    if not os.access(Path(os.path.realpath(target)).parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {target}: its folder is read-only for you. Choose another.")


def check_folder(path: PathLike) -> None:
    if any(map(os.path.isfile, (Path(path), *Path(path).parents))):
        raise InputError(f"Cannot make the folder {path}: a file is in the way.")


@contextmanager
def all_or_none() -> Iterator[dict[Path, Path | None]]:
    """Holds back every file that is written or removed within, until the block ends without an error."""
    if (drafts := _DRAFTS.get()) is not None:
        yield drafts
        return
    drafts = {}
    outside = _DRAFTS.set(drafts)
    try:
        yield drafts
        _put_in_place(drafts)
    finally:
        _DRAFTS.reset(outside)
        for draft in filter(None, drafts.values()):
            draft.unlink(missing_ok=True)


def _put_in_place(drafts: Mapping[Path, Path | None]) -> None:
    moves = [(draft, target) for target, draft in drafts.items() if draft]
    earlier = {}
    if len(moves) != 1 or len(drafts) != 1:
        # All old files leave before any new one comes, so that not even a killed process leaves a mix.
        earlier = {target: _hidden_beside(target) for target in drafts if target.is_file()}
    with ExitStack() as undo:
        for source, destination in (*earlier.items(), *moves):
            with _writing(source if source in drafts else destination):
                source.replace(destination)
            undo.callback(destination.replace, source)
        undo.pop_all()
    for old in earlier.values():
        old.unlink()


def _hidden_beside(target: Path) -> Path:
    return target.with_name(f".{uuid.uuid4().hex}.tmp")


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def _claim(drafts: dict[Path, Path | None], target: Path, draft: Path | None) -> None:
    if target in drafts:
        raise InputError(f"{target} is named for two outputs. Give one of them another name.")
    drafts[target] = draft


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Yields an open file that replaces `path` only once the block has ended without an error."""
    check_writable(path)
    target = Path(os.path.realpath(path))
    draft = _hidden_beside(target)
    with all_or_none() as drafts, _writing(path):
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is not a regular file.")
        _claim(drafts, target, draft)
        with draft.open("xb") as file:
            with suppress(OSError):  # A private file stays private when it is written again.
                shutil.copymode(target, draft)
            yield file


def write_durably(path: Path, content: bytes, *, append: bool = False) -> None:
    """Replaces the file, or adds to it, and returns once that is on disk.

    `all_or_none` does not hold it back.
    """
    if not append:
        # In a context of its own, which knows of no block around it.
        Context().run(_replace_durably, path, content)
        return
    with _writing(path), path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            if file.write(content) < len(content):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise


def _replace_durably(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Refuses a second process that would write this file meanwhile."""
    from filelock import FileLock, Timeout

    target = Path(os.path.realpath(path))
    lock = FileLock(target.with_name(f".{target.name}.lock"), blocking=False)
    with ExitStack() as held:
        with _writing(path):
            try:
                held.enter_context(lock)
            except Timeout:
                raise InputError(
                    f"Another rankwise is writing {path}. Use that one, or stop it first."
                ) from None
        yield


def remove(path: Path) -> None:
    """Removes a file if it is there; of a link, only the link."""
    with all_or_none() as drafts:
        _claim(drafts, path.parent.resolve() / path.name, None)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def save_model(path: PathLike, kind: str, arrays: Mapping[str, ArrayLike]) -> None:
    """Writes an .npz without pickle. `kind` is the command that made it."""
    entries: dict[str, Any] = {"format_version": MODEL_FORMAT_VERSION, "kind": kind, **arrays}
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **entries)


def load_model(path: PathLike, kind: str, keys: tuple[str, ...]) -> dict[str, NDArray[Any]]:
    """Returns the arrays named in `keys`, from a file that `save_model` wrote."""
    try:
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as archive:
            version = int(archive["format_version"])
            made_by = str(archive["kind"])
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
    """Returns the numbers in an .npy file, a .csv file without a header, or space-separated text."""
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
