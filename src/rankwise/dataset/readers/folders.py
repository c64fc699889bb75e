"""The files in a folder and below it, and the labels that their sub-folders give them."""

import os
import posixpath
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import NoReturn

import numpy as np

from rankwise.data.arrays import Array
from rankwise.errors import InputError, Note
from rankwise.wording import listed


def files_by_name(root: Path, suffixes: Container[str]) -> dict[str, Path]:
    """Sorted, and without hidden ones. A name is the path from `root`, with "/" on every system."""
    paths = (path for path in _files_below(root) if path.suffix.lower() in suffixes)
    return dict(sorted((valid_unicode(path.relative_to(root).as_posix()), path) for path in paths))


def labels_from_folders(names: Sequence[str]) -> tuple[Array | None, list[Note]]:
    """Each file's sub-folder below the common parent, or None with fewer than two sub-folders."""
    folders = [posixpath.dirname(name) for name in names]
    if len(set(folders) - {""}) < 2:
        return None, []
    shared = posixpath.commonpath(folders)
    labels = [folder.removeprefix(shared).lstrip("/") or "." for folder in folders]
    loose = [name for name, label in zip(names, labels, strict=True) if label == "."]
    message = f"Files outside the sub-folders share the label '.': {listed(loose)}."
    return np.array(labels), [Note("unlabelled_images", message)] if loose else []


def valid_unicode(name: str) -> str:
    """The name as valid Unicode, which JSON, CSV and HTML need and a disk does not."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _files_below(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> NoReturn:
        raise InputError(f"Cannot list the folder {error.filename}: {error.strerror}.")

    for parent, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        here = Path(parent)
        # Linked folders are followed, unless they lead back up the way we came.
        above = {folder.resolve() for folder in (here, *here.parents)}
        folders[:] = [name for name in folders if _is_shown(name) and (here / name).resolve() not in above]
        yield from (here / name for name in files if _is_shown(name))


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"
